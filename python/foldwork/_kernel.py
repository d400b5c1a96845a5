"""What kernels of every language have in common."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ._errors import UsageError
from ._page import Page
from ._schedule import Project, Sides
from ._stream import Stream

Format = Literal["c", "rvv", "llvm", "wgsl", "ir"]


class Options(NamedTuple):
    order: str | None
    target: str
    precision: str | None
    threads: int | None
    vlen: int | None
    lmul: int | None
    function: str | None


class Recipe(NamedTuple):
    """All that a kernel is made from, and all that is pickled of it. A new field goes last, with a default."""

    file_name: str
    text: str
    options: Options
    files: tuple[tuple[str, bytes], ...] = ()
    transposed: tuple[str, ...] = ()
    """The inputs that it takes with their axes reversed."""
    promotes: bool = False
    """False in a pickle from 0.1.0, whose stored states hold floats whatever the data was."""
    definitions: tuple[Any, ...] = ()
    """Of a Python function, in the place of the text."""


class Kernel(ABC):
    """A program, ready to be called. `foldwork.compile` makes one.

    Any number of threads may call it at once. It pickles as its source, and compiles where it arrives.
    """

    _recipe: Recipe

    @abstractmethod
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the program, and gives a scalar, an array, or a named tuple of several.

        Positional arrays take the inputs in declared order. Keywords give inputs, and set
        parameters. With a Dask array among the inputs, the result is lazy.

        With `axis=`, a program of vectors runs on each line along that axis of larger arrays; xarray's
        take `dim=`. `out=` takes the arrays to fill. Each has an underscore at its end if the program
        has the name too.

        The columns and frames of pandas, polars and Arrow give results of their own kind.

        A filter takes and gives an RGBA image, of shape height x width x 4.
        """

    @property
    def source(self) -> str:
        """The program's text."""
        return self._recipe.text

    @property
    @abstractmethod
    def inputs(self) -> tuple[str, ...]:
        """The names of the inputs, in declared order."""

    @property
    @abstractmethod
    def outputs(self) -> tuple[str, ...]:
        """The names of the outputs, in declared order."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """The parameters that keywords can set, with their defaults."""

    @abstractmethod
    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """Says what each fold is and how it was split, or why it was not, for a call with these arguments."""

    @abstractmethod
    def emit(self, format: Format = "c", /, *args: Any, **kwargs: Any) -> str:
        """The text of the kernel that a call with these arguments would run."""

    @abstractmethod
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
        """Draws a recurrence and its schedules, at the sizes and on the data of these arguments.

        Args:
            tau: A linear schedule, in place of the program's own.
            search: Find legal schedules; with `tau`, find only the offsets.
            project: The direction along which to project the system onto a systolic array.
            array: The sides of a fixed array, or the length of a line, on which it runs tile after tile.
            chain: Let a value be read at its own point in the step that computes it.
            flux: Keep the flux rule.
        """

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
        """What `foldwork schedule --json` reports of a recurrence, at the sizes of these arguments.

        An illegal schedule is no error: `legal` is false. The keywords are those of `view`, and:

        Args:
            offsets: Variables that are computed so many steps later than `tau` says.
            free: Take the free schedule, even if the program has a tau.
            project: May also be "all", to compare the sensible directions.
        """
        raise UsageError("only a .sure program is a system of recurrences")

    @abstractmethod
    def stream(self, /, *, axis: int | str = 0, length: int | None = None, **kwargs: Any) -> Stream:
        """Starts a run on data that comes in pieces.

        Args:
            axis: The axis of the first input along which the pieces join, or the name of its size.
            length: The whole extent along that axis, if it is known.
            kwargs: Parameters, and the inputs that do not come in pieces.
        """

    @abstractmethod
    def _check(self) -> None:
        """Raises the program's errors, and warns of its doubts."""

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (type(self), self._recipe)


@functools.lru_cache(maxsize=64)
def restore(kind: Callable[[Recipe], Kernel], recipe: Recipe) -> Kernel:
    """A worker gets the same kernel with each task, and compiles it once."""
    return kind(recipe)
