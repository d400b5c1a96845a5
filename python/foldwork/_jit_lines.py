"""`axis=` and `out=` for `foldwork.jit`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _native
from ._errors import UsageError
from ._lines import Keywords, Lines, deliver, each_result
from ._writing import is_addressable


def call(
    dispatcher: Callable[..., Any],
    function: _native.Function,
    values: Mapping[str, Any],
    originals: Sequence[Any],
    ranks: Mapping[str, int],
    keywords: Keywords,
    plain: Callable[[Sequence[Any]], Any],
) -> Any:
    """`values` are converted from the `originals`, and `plain` makes a call with no keywords of ours."""
    out = keywords.out or ()
    if keywords.has_axis:
        results = _along(dispatcher, function, values, originals, Lines(values, ranks, keywords.axis), out, plain)
    elif function.written(list(values.values())):
        results = plain(originals)
    else:
        results = function.run_lines(dispatcher, list(values.values()), originals, [], 0, out)
    if keywords.out is None:
        return results
    if isinstance(results, tuple):
        return tuple(deliver(results, out))
    return deliver([] if results is None else [results], out)[0]


def _along(
    dispatcher: Callable[..., Any],
    function: _native.Function,
    values: Mapping[str, Any],
    originals: Sequence[Any],
    lines: Lines,
    out: Sequence[Any],
    plain: Callable[[Sequence[Any]], Any],
) -> Any:
    names, arranged = list(values), list(lines.values.values())
    ranks = [lines.ranks.get(name) for name in names]
    written = function.written([_sample(value, rank) for value, rank in zip(arranged, ranks, strict=True)])
    for place in written:
        _check_written(names[place], arranged[place], originals[place], lines)
    # An integer is built into a kernel's sizes and checks, and overlap decides the order of its stores.
    has_integers = any(rank == 0 and value.dtype.kind != "f" for value, rank in zip(arranged, ranks, strict=True))
    if not lines.shape or has_integers or any(_overlaps(arranged, place) for place in written):
        return _line_by_line(values, originals, lines, plain)
    ready = [_storable(value) if place in written else value for place, value in enumerate(arranged)]
    try:
        results = function.run_lines(dispatcher, ready, originals, ranks, lines.axis, list(map(lines.offer, out)))
    except UsageError:
        # Such as a result whose size only a run shows. Nothing has run, and if the call is wrong, that
        # on a line says why.
        written = []
        return _line_by_line(values, originals, lines, plain)
    finally:
        for place in written:
            arranged[place][...] = ready[place]
    return each_result(results, lambda result: result if _is_among(result, originals) else lines.restore(result))


def _sample(value: Any, rank: int | None) -> Any:
    """Something of the type and the rank that the function is to see."""
    return value if rank is None else np.zeros((0,) * rank, value.dtype)[()]


def _check_written(name: str, array: Any, original: Any, lines: Lines) -> None:
    if not array.flags.writeable:
        raise UsageError(f"the function writes to `{name}`, which is read-only")
    if array.size and not np.may_share_memory(array, original):
        raise UsageError(f"the function writes to `{name}`, so that must be an array whose lines need no copy")
    others = array.shape[: lines.axis] + array.shape[lines.axis + 1 :]
    if lines.shape and (name not in lines.ranks or sorted(others) != sorted(lines.shape)):
        raise UsageError(f"the function writes to `{name}`, so that must have a line for each of the others")


def _overlaps(values: Sequence[Any], place: int) -> bool:
    others = (value for n, value in enumerate(values) if n != place and isinstance(value, np.ndarray))
    return any(np.may_share_memory(values[place], other) for other in others)


def _storable(array: Any) -> Any:
    dtype = np.float32 if array.dtype.char == "e" else array.dtype.newbyteorder("=")
    return array.astype(dtype, "C", copy=not is_addressable(array))


def _is_among(result: Any, originals: Sequence[Any]) -> bool:
    return isinstance(result, np.ndarray) and any(result is original for original in originals)


def _line_by_line(
    values: Mapping[str, Any], originals: Sequence[Any], lines: Lines, plain: Callable[[Sequence[Any]], Any]
) -> Any:
    if 0 in lines.shape:
        raise UsageError("there are no lines, and only a call on one would show the shapes of the results")
    pairs = list(zip(values, originals, strict=True))
    calls = [
        plain([lines.line(name, index) if name in lines.ranks else original for name, original in pairs])
        for index in np.ndindex(lines.shape)
    ]
    return _gather(calls, lines)


def _gather(results: Sequence[Any], lines: Lines) -> Any:
    if isinstance(results[0], tuple):
        return tuple(_gather(each, lines) for each in zip(*results, strict=True))
    if results[0] is None or (not lines.shape and not np.ndim(results[0])):
        return results[0]
    return lines.gather(results)
