"""The peer: OpenBLAS from the `scipy-openblas32` wheel, on one thread."""

import ctypes
import functools
import os
from pathlib import Path
from typing import Any

import numpy as np
import scipy_openblas32

from common import Array, Timer, c_timer


@functools.cache
def library() -> ctypes.CDLL:
    if "OPENBLAS_CORETYPE" in os.environ:
        raise SystemExit("unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE, which would slow the peer")
    path = Path(scipy_openblas32.get_lib_dir()) / scipy_openblas32.get_library(fullname=True)
    loaded = ctypes.CDLL(str(path))
    loaded.scipy_openblas_set_num_threads(1)
    loaded.scipy_openblas_get_config.restype = ctypes.c_char_p
    return loaded


def description() -> str:
    return str(library().scipy_openblas_get_config().decode())


def timer(routine: str, dtype: Any, *arguments: float | str | Array) -> Timer:
    """Times a Fortran routine, in whose name `?` stands for `s` or `d`."""

    def reference(argument: float | str | Array) -> Array:
        if isinstance(argument, str):
            return np.frombuffer(argument.encode(), np.uint8)
        if isinstance(argument, int | float):
            return np.array([argument], np.int32 if isinstance(argument, int) else dtype)
        return argument

    name = routine.replace("?", "s" if np.dtype(dtype) == np.float32 else "d")
    return c_timer(library()[f"scipy_{name}_"], *map(reference, arguments))
