"""The keywords of `schedule` and `view`."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ._errors import UsageError

Project = Sequence[int] | Literal["all"] | None
Sides = Sequence[int] | int | None


class Schedule(NamedTuple):
    """A schedule and an array, as the native module takes them."""

    tau: list[int] | None
    offsets: list[tuple[str, int]]
    search: bool
    free: bool
    project: list[int] | None
    project_all: bool
    array: list[int] | None
    chain: bool
    flux: bool


def choose(
    tau: Sequence[int] | None,
    search: bool,
    project: Project,
    *,
    offsets: Mapping[str, int] | None = None,
    free: bool = False,
    array: Sides = None,
    chain: bool = False,
    flux: bool = True,
) -> Schedule:
    is_all = isinstance(project, str) and project == "all"
    return Schedule(
        tau=_whole_numbers("tau", tau),
        offsets=list((offsets or {}).items()),
        search=search,
        free=free,
        project=None if is_all else _whole_numbers("project", project),
        project_all=is_all,
        array=_whole_numbers("array", array),
        chain=chain,
        flux=flux,
    )


def _whole_numbers(keyword: str, given: Any) -> list[int] | None:
    if given is None:
        return None
    try:
        return [operator.index(entry) for entry in (given if hasattr(given, "__len__") else [given])]
    except TypeError:
        raise UsageError(f"`{keyword}` takes whole numbers, not {given!r}") from None
