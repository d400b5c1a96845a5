"""What can go wrong."""

import inspect
import os
import traceback
import warnings


class Error(Exception):
    """The base of Foldwork's exceptions. Raised as itself, it is a bug in Foldwork."""


class ProgramError(Error):
    """The program's text is at fault. The message is its diagnostics, each with an excerpt."""


class UsageError(Error, ValueError, TypeError):
    """A name, an option, or the type or the shape of an argument is wrong."""


class SplitError(UsageError):
    """The program cannot be run in pieces. The message says why."""


class MachineError(Error, RuntimeError):
    """A tool such as the C compiler is missing or fails, or a kernel has run out of memory."""


class FoldworkWarning(UserWarning):
    """Something doubtful, which does not stop the work."""


def warn(message: str) -> None:
    """Blames the nearest caller outside this package."""
    folders = (os.path.dirname(frame.f_code.co_filename) for frame, _ in traceback.walk_stack(inspect.currentframe()))
    level = next((n for n, folder in enumerate(folders, 1) if folder != os.path.dirname(__file__)), 1)
    warnings.warn(message.removeprefix("warning: "), FoldworkWarning, stacklevel=level)
