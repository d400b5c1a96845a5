"""Builds a function's fast kernel behind its first call, which a draft of that kernel serves."""

import contextlib
import sys
import threading
from collections.abc import Callable

_turn = threading.Lock()
"""One build at a time, so that the program keeps its cores."""


def is_welcome() -> bool:
    """A pool kills its workers when it is done, which would leave the compiler's files behind."""
    multiprocessing = sys.modules.get("multiprocessing")
    return not (multiprocessing and multiprocessing.parent_process())


def start(build: Callable[[], None]) -> None:
    """Python waits for the thread before it exits, so the kernel reaches the disk cache."""

    def work() -> None:
        with _turn:
            build()

    # With no thread to be had, the first call that needs the kernel builds it.
    with contextlib.suppress(RuntimeError):
        threading.Thread(target=work, name="foldwork-build", daemon=False).start()


def after_fork_in_child() -> None:
    """The thread whose turn it was is not in this process."""
    global _turn
    _turn = threading.Lock()
