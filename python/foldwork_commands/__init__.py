"""The `foldwork` and `dfactl` commands, which are in the package's compiled module.

They stand outside that package because importing it imports numpy, which takes longer than most commands do.
"""

import os
import signal
import sys
from importlib import machinery, util
from typing import Any


def foldwork() -> int:
    return int(_start().foldwork_command(sys.argv))


def dfactl() -> int:
    return int(_start().dfactl_command(sys.argv))


def _start() -> Any:
    """Leaves the process as a Rust program finds it, and gives the compiled module."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A standard stream that is closed must not become the next file that is opened.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)

    package = util.find_spec("foldwork")
    spec = package and machinery.PathFinder.find_spec("foldwork._native", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ModuleNotFoundError("foldwork's compiled module is missing: install the package again")
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
