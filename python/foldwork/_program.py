"""Kernels from `.sure`, `.mlir` and `.py` programs."""

import contextlib
import functools
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _device, _frames, _native
from ._call import Call
from ._errors import Error, UsageError
from ._kernel import Format, Kernel, Recipe, restore
from ._lines import Keywords, Lines, deliver, is_arranged
from ._page import Page
from ._schedule import Project, Sides, choose
from ._stream import Stream
from ._values import Array, convert, convert_all, is_lazy, results, tuple_type

if TYPE_CHECKING:
    from typing_extensions import Self


class Program(_native.Program, Kernel):
    """A call goes straight to the compiled base class, which uses `_convert_and_call` and `_tuple`."""

    def __new__(cls, recipe: Recipe) -> "Self":
        options = _native.Options(*recipe.options)
        return super().__new__(cls, recipe.file_name, recipe.text, options, recipe.transposed, recipe.definitions)

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._tuple = tuple_type(self.outputs)

    def _convert_and_call(self, /, *args: Any, **kwargs: Any) -> Any:
        if _frames.has_any(args, kwargs):
            return _frames.call(Call.of(self, args, kwargs))
        given = dict(kwargs)
        keywords = Keywords.take(kwargs, self._keywords)
        values = self._name(args, kwargs)
        if not keywords and any(isinstance(value, _device.DeviceArray) for value in values.values()):
            return results(self.outputs, _device.call(self, values))
        if any(map(is_lazy, values.values())):
            from . import _dask, _dask_lines

            return _dask_lines.call(Call.of(self, args, given)) if keywords else _dask.call(self, values)
        values = convert_all(values)
        if keywords:
            return results(self.outputs, deliver(self._along(values, keywords), keywords.out))
        by_columns = {name: value for name, value in values.items() if _is_column_major(value)}
        if by_columns and not self._is_function and self._reads_columns(by_columns):
            turned = restore(Program, self._recipe._replace(transposed=tuple(by_columns)))
            # If the call is wrong, the plain one says so with the axes in the user's order.
            with contextlib.suppress(UsageError):
                return turned(**values | {name: array.T for name, array in by_columns.items()})
        if not self._is_function:
            values |= {name: np.ascontiguousarray(array) for name, array in by_columns.items()}
        return results(self.outputs, self._run(values, None, ()))

    def _along(self, values: dict[str, Any], keywords: Keywords) -> list[Any]:
        out = keywords.out or ()
        if not keywords.has_axis:
            return self._run(values, None, out)
        if is_arranged(values, self._ranks, keywords.axis):
            return self._run(values, keywords.axis, out)
        lines = Lines(values, self._ranks, keywords.axis)
        outputs = self._run(lines.values, lines.axis if lines.shape else None, list(map(lines.offer, out)))
        return list(map(lines.restore, outputs))

    @functools.cached_property
    def _keywords(self) -> frozenset[str]:
        return frozenset([*self.inputs, *self.parameters])

    @functools.cached_property
    def _ranks(self) -> dict[str, int]:
        return {each.name: 0 if set(each.fixed_extents) <= {1} else each.rank for each in self._inputs()}

    @property
    def _is_function(self) -> bool:
        return bool(self._recipe.definitions) or self._recipe.file_name.lower().endswith(".py")

    def _reads_columns(self, arrays: Mapping[str, Array]) -> bool:
        """Where an output is a matrix too, a copy costs less than walking the two in different orders."""
        ranks = {tensor.name: tensor.rank for tensor in self._inputs()}
        return all(ranks.get(name) == array.ndim for name, array in arrays.items()) and all(
            tensor.rank < 2 for tensor in self._outputs()
        )

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(tensor.name for tensor in self._inputs())

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(tensor.name for tensor in self._outputs())

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self._parameters())

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        return self._explain(convert_all(self._name(args, kwargs)))

    def emit(self, format: Format = "c", /, *args: Any, **kwargs: Any) -> str:
        return self._emit(format, convert_all(self._name(args, kwargs)))

    def view(
        self,
        /,
        *args: Any,
        tau: Sequence[int] | None = None,
        search: bool = False,
        project: Sequence[int] | None = None,
        array: Sides = None,
        chain: bool = False,
        flux: bool = True,
        **kwargs: Any,
    ) -> Page:
        chosen = choose(tau, search, project, array=array, chain=chain, flux=flux)
        return Page(self._view(self._elements(args, kwargs), chosen))

    def schedule(
        self,
        /,
        *args: Any,
        tau: Sequence[int] | None = None,
        offsets: Mapping[str, int] | None = None,
        search: bool = False,
        free: bool = False,
        project: Project = None,
        array: Sides = None,
        chain: bool = False,
        flux: bool = True,
        **kwargs: Any,
    ) -> dict[str, Any]:
        chosen = choose(tau, search, project, offsets=offsets, free=free, array=array, chain=chain, flux=flux)
        report: dict[str, Any] = json.loads(self._schedule(self._elements(args, kwargs), chosen))
        return report

    def _elements(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        values = self._name(args, kwargs)
        if any(map(is_lazy, values.values())):
            raise UsageError("a view or a schedule reads the elements, so it takes no Dask array")
        return convert_all(values)

    def stream(self, /, *, axis: int | str = 0, length: int | None = None, **kwargs: Any) -> Stream:
        return Stream(self, axis, length, {name: convert(name, value) for name, value in kwargs.items()})

    def _for_states(self, values: Mapping[str, Any]) -> "Program":
        """The kernel whose states merge with those that were stored beside this one."""
        recipe = self._recipe
        if recipe.promotes or recipe.options.precision or recipe.file_name.lower().endswith(".mlir"):
            return self
        types = {value.dtype.char for value in values.values() if hasattr(value, "dtype")}
        precision = "f32" if types & {"e", "f"} and "d" not in types else "f64"
        kernel = restore(Program, recipe._replace(options=recipe.options._replace(precision=precision)))
        assert isinstance(kernel, Program)
        return kernel

    def _check(self) -> None:
        self._verify()

    def _repr_html_(self) -> str | None:
        """A notebook shows the view, if there is one, and otherwise `repr`."""
        try:
            return self.view()._repr_html_()
        except Error:
            return None

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(each.name + each.extents for each in tensors) for tensors in (self._inputs(), self._outputs())
        )
        return f"<foldwork.Kernel {self._recipe.file_name}: ({inputs}) -> {outputs}>"


def _is_column_major(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.flags.f_contiguous and not value.flags.c_contiguous
