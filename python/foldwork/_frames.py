"""Which arguments belong to pandas, polars, Arrow or xarray. No library is imported to find that out."""

import functools
import importlib
import operator
import sys
from collections.abc import Iterable
from typing import Any

from ._call import Call

_CLASSES = {
    "pandas": ("Series", "DataFrame", "Index", "api.extensions.ExtensionArray"),
    "polars": ("Series", "DataFrame"),
    "pyarrow": ("Array", "ChunkedArray", "RecordBatch", "Table"),
    "xarray": ("DataArray", "Dataset", "Variable"),
}


@functools.lru_cache(maxsize=256)
def _library_name(kind: type) -> str | None:
    """Whoever has an object of a library has imported it."""
    for name, classes in _CLASSES.items():
        if sys.modules.get(name) and issubclass(kind, operator.attrgetter(*classes)(sys.modules[name])):
            return name
    return None


def library_name(value: object) -> str | None:
    kind: type = type(value)
    return _library_name(kind)


@functools.cache
def _module(name: str) -> Any:
    return importlib.import_module(f"._{name}", __package__)


def library(value: object) -> Any:
    """This package's module for the library of a column or a frame, which has one."""
    return _module(str(library_name(value)))


def has_any(args: Iterable[Any], kwargs: dict[str, Any]) -> bool:
    return any(map(library_name, (*args, *kwargs.values())))


def call(this: Call) -> Any:
    """Makes a call that `has_any`, and gives the results their labels."""
    has_dimensions = "xarray" in map(library_name, this.values.values())
    return _module("xarray" if has_dimensions else "tables").call(this)


def elements(name: str, value: Any) -> Any:
    """A labelled value as a numpy or a Dask array. Any other stays as it is."""
    owner = library_name(value)
    return value if owner is None else _module("xarray" if owner == "xarray" else "tables").elements(name, value)
