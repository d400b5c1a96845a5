"""Write a reduction as its plain sequential definition, and run it as a SIMD, multi-threaded kernel.

>>> import foldwork, numpy as np
>>> iamax = foldwork.compile("iamax")
>>> int(iamax(np.array([1.0, -5.0, 3.0, -2.0])))
1
"""

import os

from . import _background, _native
from ._compile import catalog, compile
from ._device import DeviceArray, to_device
from ._errors import Error, FoldworkWarning, MachineError, ProgramError, SplitError, UsageError
from ._jit import Function, jit
from ._kernel import Kernel
from ._page import Page
from ._stream import State, Stream

__all__ = [
    "DeviceArray",
    "Error",
    "FoldworkWarning",
    "Function",
    "Kernel",
    "MachineError",
    "Page",
    "ProgramError",
    "SplitError",
    "State",
    "Stream",
    "UsageError",
    "catalog",
    "compile",
    "jit",
    "to_device",
]
__version__: str = _native.VERSION

# Tracebacks, help() and pickles then use the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__

os.register_at_fork(
    before=_native.before_fork, after_in_parent=_native.after_fork_in_parent, after_in_child=_native.after_fork_in_child
)
os.register_at_fork(after_in_child=_background.after_fork_in_child)
