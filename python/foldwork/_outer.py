"""A function's source and the outer names that it reads, as the plain tuples that the compiler takes."""

import builtins
import dis
import inspect
import math
import sys
import time
import types
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._errors import UsageError

Tagged = tuple[str, Any]
Named = tuple[tuple[str, Tagged], ...]
Watch = tuple[Any, str, Any]
"""A dict and a key, or an object and an attribute, with what that held. The holder itself stands for nothing."""

_LIBRARIES = ("builtins", "math", "numpy", "numba")
_MAX_DEPTH = 100
_STARTED = time.time()
_sources: "weakref.WeakKeyDictionary[types.FunctionType, tuple[types.CodeType, int, str]]" = weakref.WeakKeyDictionary()


class Definition(NamedTuple):
    file: str
    line: int
    text: str
    names: Named
    defaults: Named


class Snapshot:
    """A function and all that it calls, with their outer names as they are now."""

    def __init__(self, function: types.FunctionType) -> None:
        self.watches: list[Watch] = []
        self.classes: dict[tuple[int, str], type[BaseException]] = {}
        """The exceptions that each function can name."""
        self._functions = [function]
        # Each definition may add the functions that it calls.
        self.definitions = tuple(self._define(place, each) for place, each in enumerate(self._functions))

    def _define(self, place: int, function: types.FunctionType) -> Definition:
        code = self._read(function, "__code__")
        names = [(name, self._outer(value, place, name, code)) for name, value in self._names(function)]
        self._read(function, "__defaults__")
        positional = zip(code.co_varnames[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1], strict=False)
        keywords = self._read(function, "__kwdefaults__") or {} if code.co_kwonlyargcount else {}
        defaults = [(name, self._outer(value, place, name, code)) for name, value in (*positional, *keywords.items())]
        return Definition(code.co_filename, *source_of(function), tuple(names), tuple(defaults))

    def _read(self, holder: Any, key: str) -> Any:
        try:
            value = holder[key] if isinstance(holder, dict) else getattr(holder, key)
        except (KeyError, ValueError):
            value = holder
        self.watches.append((holder, sys.intern(key), value))
        return value

    def _names(self, function: types.FunctionType) -> Iterator[tuple[str, Any]]:
        loaded = {each.argval for each in dis.get_instructions(function.__code__) if each.opname == "LOAD_GLOBAL"}
        places = [(name, function.__globals__, name) for name in sorted(loaded)]
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, holder, key in (*places, *((name, cell, "cell_contents") for name, cell in cells)):
            if (value := self._read(holder, key)) is not holder:
                yield name, value

    def _outer(self, value: Any, place: int, name: str, code: types.CodeType, depth: int = 0) -> Tagged:
        if depth > _MAX_DEPTH:
            return "other", "tuple that is nested too deeply"
        if isinstance(value, tuple):
            return "tuple", tuple(self._outer(item, place, name, code, depth + 1) for item in value)
        if isinstance(value, type) and issubclass(value, BaseException):
            self.classes[place, name] = value
        if known := _constant(value) or _imported(value):
            return known
        if isinstance(value, types.ModuleType):
            return "namespace", tuple(self._members(value, place, name, code))
        function = getattr(value, "py_func", value)
        if not isinstance(function, types.FunctionType) or not _has_source(function):
            return "other", type(value).__name__
        if function not in self._functions:
            self._functions.append(function)
        return "function", self._functions.index(function)

    def _members(self, module: types.ModuleType, place: int, path: str, code: types.CodeType) -> Iterator[Any]:
        """Those that the function may name."""
        for name in sorted((vars(module).keys() & code.co_names) - set(path.split("."))):
            yield name, self._outer(self._read(vars(module), name), place, f"{path}.{name}", code)


def _constant(value: Any) -> Tagged | None:
    if value is None:
        return "none", None
    if isinstance(value, str):
        return "text", value
    if not isinstance(value, int | float | np.bool_ | np.integer | np.floating):
        return None
    array = np.asarray(value, np.float32 if isinstance(value, np.float16) else None)
    if array.dtype.hasobject or array.itemsize > 8:
        return "other", f"{type(value).__name__} beyond 64 bits"
    return "number", (array.dtype.name, not isinstance(value, np.generic), array.view(f"u{array.itemsize}").item())


def _imported(value: Any) -> Tagged | None:
    if isinstance(value, np.dtype) and value.isnative:
        return "imported", f"numpy.{value.name}"
    if isinstance(value, types.ModuleType):
        return ("imported", value.__name__) if value.__name__.partition(".")[0] in _LIBRARIES else None
    name = getattr(value, "name" if type(value).__module__.startswith("numba.core.types") else "__name__", None)
    modules = (builtins, math, np, sys.modules.get("numba")) if isinstance(name, str) else ()
    found = (module for module in modules if module and vars(module).get(str(name)) is value)
    return next((("imported", f"{module.__name__}.{name}") for module in found), None)


def source_of(function: types.FunctionType) -> tuple[int, str]:
    """The first line and the text. They are kept, since the file may be edited while Python runs."""
    code = function.__code__
    if function not in _sources or _sources[function][0] is not code:
        if code.co_name == "<lambda>":
            raise UsageError("a lambda cannot be compiled: define the function with `def`")
        try:
            lines, first = inspect.getsourcelines(code)
        except OSError:
            raise UsageError(
                f"Python has not kept the source of `{code.co_name}`: define it in a file or in a notebook"
            ) from None
        if _was_edited(code):
            raise UsageError(f"{code.co_filename} has changed since Python read `{code.co_name}`: import it again")
        _sources[function] = code, first, "".join(lines)
    return _sources[function][1:]


def _was_edited(code: types.CodeType) -> bool:
    """Only a recent file is held against the code, which an import hook such as pytest's may have rewritten."""
    path = Path(code.co_filename)
    if not path.is_file() or path.stat().st_mtime < _STARTED:
        return False
    try:
        found = [compile(path.read_bytes(), path, "exec", dont_inherit=True)]
    except SyntaxError:
        return True
    for each in found:
        found.extend(inner for inner in each.co_consts if isinstance(inner, types.CodeType))
    return code not in found


def _has_source(function: types.FunctionType) -> bool:
    try:
        source_of(function)
    except UsageError:
        return _was_edited(function.__code__) and function.__code__.co_name != "<lambda>"
    return True
