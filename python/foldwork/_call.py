"""A call of a kernel or of a compiled function, taken apart so that it can be made on other values."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import ProgramError, UsageError

if TYPE_CHECKING:
    from ._jit import Function
    from ._program import Program

Sizes = tuple[frozenset[str] | None, ...]
"""For each axis of an array, the sizes that its extent is made of. None if the program's text does not tell."""


@dataclass(frozen=True)
class Call:
    kernel: Program | Function
    values: dict[str, Any]
    """The program's own arguments, by name."""
    options: dict[str, Any]
    """Those of `axis`, `dim` and `out` that are given, with no underscore."""

    @staticmethod
    def of(kernel: Program | Function, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Call:
        own = dict(kwargs)
        spellings = {name: _spelling(kernel, name) for name in ("axis", "dim", "out")}
        options = {name: own.pop(spelling) for name, spelling in spellings.items() if spelling in own}
        if options.get("out") is None:
            options.pop("out", None)
        if isinstance(kernel, _native.Dispatcher):
            given = [*kernel.__signature__.parameters][: len(args)] + [*own]
            bound = kernel._bind(args, own)
            return Call(kernel, {name: bound[name] for name in given}, options)
        if unknown := own.keys() - kernel._keywords:
            # In Python's own words, by which polars learns to leave out a keyword of its own.
            known = ", ".join(sorted(kernel._keywords))
            raise UsageError(f"the program got an unexpected keyword argument '{min(unknown)}'; it has {known}")
        values = kernel._name(args, own)
        return Call(kernel, {name: values[name] for name in kernel._ranks if name in values} | values, options)

    def run(self, changes: Mapping[str, Any], /, **options: Any) -> Any:
        """Makes the call with some values changed, and with these options alone."""
        return run(self.kernel, {**self.values, **changes}, **options)

    @property
    def program(self) -> Program:
        return self.kernel._kernel if isinstance(self.kernel, _native.Dispatcher) else self.kernel

    @property
    def is_function(self) -> bool:
        return isinstance(self.kernel, _native.Dispatcher) or self.kernel._is_function

    @functools.cached_property
    def ranks(self) -> dict[str, int]:
        return self.kernel._ranks() if isinstance(self.kernel, _native.Dispatcher) else self.kernel._ranks

    @functools.cached_property
    def _declared(self) -> tuple[dict[str, Sizes], list[Sizes]]:
        # A function may compile only for the types that it is called with.
        with contextlib.suppress(ProgramError):
            return _declared_sizes(self.program)
        return {}, []

    def input_sizes(self, name: str, rank: int) -> Sizes:
        return _of_rank(self._declared[0].get(name, ()), rank)

    def result_sizes(self, place: int, rank: int) -> Sizes:
        """`place` counts the `leaves` of the call's value."""
        outputs = self._declared[1]
        return _of_rank(outputs[place] if place < len(outputs) else (), rank)


def run(kernel: Program | Function, values: Mapping[str, Any], /, **options: Any) -> Any:
    ours = {_spelling(kernel, name): value for name, value in options.items()}
    if isinstance(kernel, _native.Dispatcher):
        bound = inspect.BoundArguments(kernel.__signature__, values)  # type: ignore[arg-type]
        return kernel(*bound.args, **bound.kwargs, **ours)
    return kernel(**values, **ours)


def _spelling(kernel: Program | Function, option: str) -> str:
    own = kernel.__signature__.parameters if isinstance(kernel, _native.Dispatcher) else kernel._keywords
    return option + "_" * (option in own)


@functools.lru_cache(maxsize=64)
def _declared_sizes(program: Program) -> tuple[dict[str, Sizes], list[Sizes]]:
    def names(extent: str) -> frozenset[str] | None:
        return None if extent == "?" else frozenset(re.findall(r"\b[^\W\d][\w.]*(?![\w(])", extent) or [extent])

    def sizes(tensor: _native.Tensor) -> Sizes:
        return tuple(map(names, tensor.extents[1:-1].split("]["))) if tensor.rank else ()

    return {each.name: sizes(each) for each in program._inputs()}, list(map(sizes, program._outputs()))


def _of_rank(sizes: Sizes, rank: int) -> Sizes:
    return sizes if len(sizes) == rank else (None,) * rank


def may_match(first: frozenset[str] | None, second: frozenset[str] | None) -> bool:
    """Whether two axes that are equally long may be so by design: the bins of a histogram are so only by chance."""
    return first is None or second is None or not first.isdisjoint(second)


def leaves(value: Any) -> list[Any]:
    """The numbers and arrays in a call's value, which may be a tuple, also of tuples."""
    if isinstance(value, tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


def with_leaves(value: Any, new: Sequence[Any]) -> Any:
    """The same tuples, named or not, around other leaves."""

    def rebuild(part: Any, rest: Iterator[Any]) -> Any:
        if not isinstance(part, tuple):
            return None if part is None else next(rest)
        return tuple.__new__(type(part), [rebuild(item, rest) for item in part])

    return rebuild(value, iter(new))
