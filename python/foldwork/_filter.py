"""Kernels from MFG image filters."""

import ast
import operator
import re
import sys
from typing import Any, NoReturn

import numpy as np

from . import _native
from ._device import DeviceArray
from ._errors import SplitError, UsageError, warn
from ._kernel import Format, Kernel, Recipe
from ._values import Array, is_lazy, to_array


class Filter(Kernel):
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        options = _native.Options(*recipe.options)
        self._filter = _native.Filter(recipe.file_name, recipe.text, dict(recipe.files), options)
        self._defaults = dict(self._filter.parameters())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Array | DeviceArray:
        own = {name: kwargs.pop(name) for name in self._defaults if name in kwargs}
        # The filter's own names come first. An underscore after one reaches the host's.
        host = {name.removesuffix("_"): value for name, value in kwargs.items()}
        images = [*args, host.pop("image")] if "image" in host else args
        if len(images) != 1:
            raise UsageError(f"a filter takes one image, not {len(images)}; other layers are `layers={{1: above}}`")
        layers = dict(host.pop("layers", {}))
        layers |= {int(name[5:]): host.pop(name) for name in list(host) if re.fullmatch(r"layer-?\d{1,9}", name)}
        seed = operator.index(host.pop("seed", 0))
        if not 0 <= seed < 2**32:
            raise UsageError(f"the seed is from 0 to 2**32 - 1, not {seed}")
        fore, back = (_spell(host.pop(name)) if name in host else None for name in ("fore", "back"))
        depth = host.pop("depth", None)
        if depth not in (None, 8, 16):
            raise UsageError(f"the depth is 8 or 16, not {depth!r}")
        setup = (
            [(name, _spell(value)) for name, value in (own | host).items()],
            [(layer, _image(f"layer{layer}", image)) for layer, image in layers.items()],
            (seed, fore, back, depth),
        )
        result: Array | DeviceArray
        if isinstance(images[0], DeviceArray):
            described, prints = _native.apply_on_device(self._filter, images[0]._resident, setup)
            result = DeviceArray(*described)
        else:
            result, prints = self._filter.apply(_image("image", images[0]), setup)
        for text, value in prints:
            print(f"{text} = {value}", file=sys.stderr)
        return result

    @property
    def inputs(self) -> tuple[str, ...]:
        return "image", *(f"layer{layer}" for layer in self._filter.layers() if layer)

    @property
    def outputs(self) -> tuple[str, ...]:
        return ("image",)

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: ast.literal_eval(default) for name, default in self._defaults.items()}

    # One kernel serves all images and settings, so the arguments make no difference to these two.
    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        return self._filter.explain()

    def emit(self, format: Format = "c", /, *args: Any, **kwargs: Any) -> str:
        return self._filter.emit(format)

    def view(self, /, *args: Any, **kwargs: Any) -> NoReturn:
        raise UsageError("only a .sure program is a system of recurrences")

    def stream(self, /, **kwargs: Any) -> NoReturn:
        raise _unsplittable()

    def _check(self) -> None:
        for warning in self._filter.warnings():
            warn(warning)

    def __repr__(self) -> str:
        arguments = [*self.inputs, *(f"{name}={value}" for name, value in self.parameters.items())]
        return f"<foldwork.Kernel {self._recipe.file_name}: ({', '.join(arguments)}) -> image>"


def _unsplittable() -> SplitError:
    return SplitError("a filter cannot be split, since it may read any pixel: give it a whole image in memory")


def _image(name: str, value: Any) -> Array:
    if is_lazy(value):
        raise _unsplittable()
    image = to_array(name, value)
    if image.dtype.char not in "BH" or image.shape[2:] != (4,):
        raise UsageError(
            f"`{name}` must be height x width x 4, RGBA, of uint8 or uint16, not {image.shape} of {image.dtype}"
        )
    return image.astype(image.dtype.newbyteorder("="), copy=False)


def _spell(value: Any) -> str:
    """A setting as the command line takes it."""
    if isinstance(value, str):
        return value
    numbers = ",".join(str(number).removesuffix(".0") for number in np.ravel(value).tolist())
    # Brackets keep a number from being taken for a dropdown's label.
    return f"[{numbers}]" if numbers.isdecimal() else numbers
