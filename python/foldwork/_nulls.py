"""A null is NaN, which only a float can be."""

import numpy as np

from ._errors import UsageError
from ._values import Array


def keep_digits(name: str, floats: Array, cause: str = "nulls") -> Array:
    """Gives back floats that were integers, unless they may no longer be those integers."""
    largest = max(np.fmax.reduce(floats, None, initial=0), -np.fmin.reduce(floats, None, initial=0))
    if largest >= 2**53:
        raise UsageError(
            f"`{name}` has {cause}, which need float64, and integers of 2**53 or more, whose digits float64 loses: "
            "make it integers alone, or cast it to floats yourself"
        )
    return floats
