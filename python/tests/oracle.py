"""CPython as the judge of a compiled function."""

import importlib.util
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import foldwork


def load(path: Path, text: str | None = None) -> types.ModuleType:
    if text is not None:
        path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module


CASES = Path(__file__).parents[2] / "bench" / "cases"
LOOPS = load(CASES / "loops.py")


def workloads(size: int) -> Any:
    """Without importing their peers."""
    text = (CASES / "workloads.py").read_text().replace("import bottleneck", "")
    exec(text, names := {"__name__": __name__})
    return names["workloads"](size)


def plain(value: Any) -> Any:
    """A form in which equal values have equal bits, but for those of a NaN."""
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, repr(value.tolist())
    return repr(value.item() if isinstance(value, np.generic) else value)


def outcome(function: Callable[..., Any], arguments: list[Any]) -> Any:
    """Its result or the class of its exception, and its arguments as it leaves them."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            return plain(function(*arguments)), plain(arguments)
    except foldwork.Error:
        raise
    except (ArithmeticError, LookupError, ValueError, AssertionError, NameError) as error:
        return type(error), plain(arguments)
