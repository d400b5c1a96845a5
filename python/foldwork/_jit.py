"""`foldwork.jit`: Python functions as programs."""

import builtins
import contextlib
import functools
import inspect
import numbers
import types
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from . import _frames, _jit_lines, _native
from ._call import Call
from ._device import DeviceArray
from ._errors import UsageError
from ._kernel import Format, Options, Recipe, restore
from ._lines import Keywords, Lines
from ._outer import Definition, Snapshot, Watch
from ._program import Program
from ._stream import Stream
from ._values import is_lazy, to_array
from ._writing import writable

Order = Literal["sequential", "tree", "any"]
Target = Literal["cpu", "interp", "rvv", "gpu"]


class _Current(NamedTuple):
    """What the compiled base class reads at each call."""

    function: _native.Function
    defaults: tuple[Any, ...]
    watches: tuple[Watch, ...]


class Function(_native.Dispatcher):
    """A compiled Python function. `foldwork.jit` makes one.

    Any number of threads may call it at once. It pickles as its source, with its outer names as they are then.
    """

    py_func: Any = None
    """The function as it was written. One that has been through a pickle has none."""

    _current: _Current | None = None
    _definitions: tuple[Definition, ...] = ()
    _classes: Mapping[tuple[int, str], type[BaseException]]
    __name__: str
    __signature__: inspect.Signature

    def __init__(self, options: Options) -> None:
        self._options = options

    def _refresh(self) -> _Current:
        if self._current and _native.is_unchanged(self._current.watches):
            return self._current
        definitions, watches = self._definitions, []
        if self.py_func:
            snapshot = Snapshot(self.py_func)
            definitions, watches, self._classes = snapshot.definitions, snapshot.watches, snapshot.classes
            self.__signature__ = inspect.signature(self.py_func, follow_wrapped=False)
        parameters = self.__signature__.parameters.values()
        if self._current and definitions == self._definitions:
            function = self._current.function
        else:
            keywords = ["" if each.kind is each.POSITIONAL_ONLY else each.name for each in parameters]
            positional = sum(each.kind is not each.KEYWORD_ONLY for each in parameters)
            function = _native.Function(definitions, _native.Options(*self._options), keywords, positional)
        current = _Current(function, tuple(each.default for each in parameters), tuple(watches))
        self._definitions, self._current = definitions, current
        return current

    def _bind(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        try:
            bound = self.__signature__.bind(*args, **kwargs)
        except TypeError as error:
            raise UsageError(f"{self.__name__}() {error}") from None
        bound.apply_defaults()
        return bound.arguments

    def _convert_and_call(self, /, *args: Any, **kwargs: Any) -> Any:
        function = self._refresh().function
        if _frames.has_any(args, kwargs):
            return _frames.call(Call.of(self, args, kwargs))
        if any(map(is_lazy, (*args, *kwargs.values()))):
            from . import _dask_lines

            return _dask_lines.call_function(Call.of(self, args, kwargs))
        keywords = Keywords.take(kwargs, self.__signature__.parameters)
        given = self._bind(args, kwargs)
        # A kernel writes to no argument, so a function that does runs on the host's arrays.
        is_on_device = any(isinstance(value, DeviceArray) for value in given.values())
        if is_on_device and not keywords and given.keys().isdisjoint(self._kernel.outputs):
            return self._kernel(*args, **kwargs)
        if keywords is None:
            return self._run(function, given)
        values = {name: _convert(name, value) for name, value in given.items()}
        return _jit_lines.call(
            self,
            function,
            values,
            list(given.values()),
            self._ranks() if keywords.has_axis else {},
            keywords,
            lambda arguments: self._run(function, dict(zip(given, arguments, strict=True))),
        )

    def _ranks(self) -> dict[str, int]:
        """Those that the function's text suggests. What is None by default is taken for a vector."""
        parameters = self.__signature__.parameters
        return {each.name: each.rank or int(parameters[each.name].default is None) for each in self._kernel._inputs()}

    def _run(self, function: _native.Function, given: Mapping[str, Any]) -> Any:
        values = [_convert(name, value) for name, value in given.items()]
        written = function.written(values)
        for place, (name, value) in enumerate(given.items()):
            if place in written and values[place].size and not np.may_share_memory(values[place], value):
                raise UsageError(
                    f"the function writes to `{name}`, so that must be an array of a type that it can store"
                )
        with writable(list(given), values, written) as ready:
            return function.run(self, ready, list(given.values()))

    def _exception(self, place: int, name: str, message: str, file: str, line: int, is_explicit: bool) -> BaseException:
        """What a kernel's fault stands for. The user's own message is kept as it is."""
        kind = self._classes.get((place, name)) or getattr(builtins, name, None)
        if not (isinstance(kind, type) and issubclass(kind, BaseException)):
            return NameError(f"`{name}` is not an exception ({file}, line {line})")
        error = kind(*filter(None, [message])) if is_explicit else kind(f"{message} ({file}, line {line})")
        # A frame at the user's own line, for the traceback.
        with contextlib.suppress(kind):
            code = compile("\n" * (line - 1) + "raise error", file, "exec")
            exec(code.replace(co_name=self.__name__ if place == 0 else "<inlined>"), {"error": error})  # noqa: S102
        return error

    @property
    def _kernel(self) -> Program:
        """The function as a kernel like any other, whose ranks follow from its subscripts."""
        self._refresh()
        first = self._definitions[0]
        kernel = restore(
            Program, Recipe(first.file, first.text, self._options, promotes=True, definitions=self._definitions)
        )
        assert isinstance(kernel, Program)
        return kernel

    def _show(self, format: str | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        function = self._refresh().function
        if not args and not kwargs:
            return self._kernel._emit(format, {}) if format else self._kernel.explain()
        keywords = Keywords.take(kwargs, self.__signature__.parameters)
        values = {name: _convert(name, value) for name, value in self._bind(args, kwargs).items()}
        if not (keywords and keywords.has_axis):
            return function.show(list(values.values()), [], 0, format)
        lines = Lines(values, self._ranks(), keywords.axis)
        return function.show(list(lines.values.values()), list(map(lines.ranks.get, values)), lines.axis, format)

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """Says how each loop runs, and why, for a call with these arguments."""
        return self._show(None, args, kwargs)

    def emit(self, format: Format = "c", /, *args: Any, **kwargs: Any) -> str:
        """The text of the kernel that a call with these arguments would run."""
        return self._show(format, args, kwargs)

    def stream(self, /, *, axis: int | str = 0, length: int | None = None, **kwargs: Any) -> Stream:
        """Starts a run on data that comes in pieces, as `Kernel.stream` does."""
        return self._kernel.stream(axis=axis, length=length, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        self._refresh()
        bare = [each.replace(annotation=each.empty) for each in self.__signature__.parameters.values()]
        about = {name: getattr(self, name) for name in ("__module__", "__name__", "__qualname__", "__doc__")}
        state = {**about, "__signature__": inspect.Signature(bare), "_classes": self._classes}
        return Function, (self._options,), {**state, "_definitions": self._definitions}

    def __repr__(self) -> str:
        return f"<foldwork.Function {self.__name__}{self.__signature__}>"


def _convert(name: str, value: Any) -> Any:
    """A plain array, a number or None."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool | np.generic):
        if not -(2**63) <= int(value) < 2**64:
            raise UsageError(f"`{name}` does not fit 64 bits: give a float")
        return int(value)
    if isinstance(value, str):
        raise UsageError(f"`{name}` is a string, which cannot be an argument: make it a number, or an outer name")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, np.generic):
        return float(value)
    array = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else to_array(name, value)
    return array if array.ndim else array[()]


@overload
def jit(
    function: Callable[..., Any], /, *, order: Order | None = ..., threads: int | None = ..., target: Target = ...
) -> Function: ...
@overload
def jit(
    *, order: Order | None = ..., threads: int | None = ..., target: Target = ...
) -> Callable[[Callable[..., Any]], Function]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    order: Order | None = None,
    threads: int | None = None,
    target: Target = "cpu",
) -> Any:
    """Compiles a function of plain loops, at its first call for each set of types. It is also a decorator.

    The result gives what the function gives under CPython, with the few exceptions that the manual lists.
    Nothing falls back to running Python: what cannot be compiled is a `ProgramError` at its line.

    Args:
        function: One that `def` made, in a file or in a notebook.
        order: How far float arithmetic may be regrouped. By default "tree". "sequential" gives CPython's bits.
        threads: By default all cores.
        target: What runs the kernel.
    """
    if threads is not None and not 0 < threads < 2**32:
        raise UsageError(f"threads cannot be {threads}")
    options = Options(order, target, None, threads, None, None, None)
    _native.Options(*options)
    if function is None:
        return functools.partial(jit, order=order, threads=threads, target=target)
    plain = getattr(function, "py_func", function)
    if not isinstance(plain, types.FunctionType):
        raise UsageError(f"jit takes a function that `def` made, not a {type(function).__name__}")
    compiled = Function(options)
    functools.update_wrapper(compiled, plain)
    compiled.py_func, compiled.__signature__ = plain, inspect.signature(plain, follow_wrapped=False)
    # This reads the source now, before the file can change.
    Snapshot(plain)
    return compiled
