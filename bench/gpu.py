"""The GPU target with its data on the device, against PyTorch where that is installed.

    python bench/gpu.py [LOG2_OF_LENGTH]

It needs only numpy and the `foldwork` binary, in the folder `$FOLDWORK_BIN`, and checks each result before it reports a time.
"""

import functools
import importlib
import importlib.util
import json
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from common import Array, foldwork, print_table

RUNS = 200
SOFTWARE_RUNS = 2
SOFTMAX_ROW = 4096
UHD_4K = (2160, 3840, 4)

# PyTorch has no one kernel for iamax, so its peer is argmax, which has less to do.
PEERS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "asum": ("vector_norm(x, 1)", lambda torch, x: torch.linalg.vector_norm(x, 1)),
    "iamax": ("argmax(x)", lambda torch, x: torch.argmax(x)),
    "softmax": ("softmax(x, 1)", lambda torch, x: torch.softmax(x, 1)),
}


def on_gpu(runs: int, *arguments: str | Path) -> Any:
    os.environ["FOLDWORK_GPU_RUNS"] = str(runs)
    return json.loads(foldwork("run", *arguments, "--target", "gpu", "--json"))


@functools.cache
def torch_on_gpu() -> Any:
    """PyTorch, if it is installed and has a device."""
    torch = importlib.util.find_spec("torch") and importlib.import_module("torch")
    return torch if torch and (torch.cuda.is_available() or torch.backends.mps.is_available()) else None


def cuda_seconds(torch: Any, call: Callable[[], object]) -> float:
    """The calls are queued back to back, so that the device never waits for Python."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(RUNS + 1)]
    events[0].record()
    for event in events[1:]:
        call()
        event.record()
    torch.cuda.synchronize()
    return float(min(events[n].elapsed_time(events[n + 1]) for n in range(RUNS))) / 1000


def metal_seconds(torch: Any, call: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        call()
        torch.mps.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_columns(name: str, x: Array, seconds: float) -> list[str]:
    if not (torch := torch_on_gpu()):
        return ["not installed, or no device", "", ""]
    label, peer = PEERS[name]
    device, timer = ("cuda", cuda_seconds) if torch.cuda.is_available() else ("mps", metal_seconds)
    best = timer(torch, functools.partial(peer, torch, torch.from_numpy(x).to(device)))
    return [f"`{label}`", f"{x.nbytes / best / 1e9:.1f}", f"{best / seconds:.0%}"]


def folds(folder: Path, runs: int, log2: int) -> None:
    x = np.random.default_rng(0).standard_normal(1 << log2, dtype=np.float32)
    np.save(folder / "x.npy", x)
    sizes = np.abs(x)
    answers = {"asum": (float(sizes.sum(dtype=np.float64)), 2.0**-14), "iamax": (float(sizes.argmax()), 0.0)}
    rows = []
    for name, (expected, tolerance) in answers.items():
        report = on_gpu(runs, name, folder / "x.npy")
        [[found]] = report["outputs"].values()
        if not math.isclose(found, expected, rel_tol=tolerance):
            sys.exit(f"{name} gave {found}, not {expected}")
        seconds = report["seconds"]["kernel"]
        own = [f"{seconds * 1e3:.3f}", f"{x.nbytes / seconds / 1e9:.1f}"]
        rows.append([f"{name} of 2^{log2} f32", *own, *peer_columns(name, x, seconds)])
    print_table(["Fold", "ms", "GB/s", "PyTorch", "its GB/s", "Share (target 85%)"], rows)


def softmax(folder: Path, runs: int, log2: int) -> None:
    x = np.random.default_rng(0).standard_normal(1 << log2, dtype=np.float32).reshape(-1, SOFTMAX_ROW)
    np.save(folder / "x.npy", x)
    sample = slice(None, None, max(1, len(x) // 64))
    powers = np.exp(x[sample], dtype=np.float64)
    rows = []
    for order in "tree", "any":
        report = on_gpu(runs, "softmax", folder / "x.npy", "--order", order, "--out", folder / "p.npy")
        found = np.load(folder / "p.npy", mmap_mode="r")[sample]
        if not np.allclose(found, powers / powers.sum(1, keepdims=True), rtol=2.0**-14, atol=0):
            sys.exit(f"softmax in {order} order differs from numpy's")
        seconds = report["seconds"]["kernel"]
        own = [f"{seconds * 1e3:.3f}", f"{x.nbytes / seconds / 1e9:.1f}"]
        rows.append([f"{len(x)} x {SOFTMAX_ROW} f32, {order} order", *own, *peer_columns("softmax", x, seconds)])
    print_table(["Row softmax", "ms", "GB/s of input", "PyTorch", "its GB/s", "Share (target 80%)"], rows)


def median(folder: Path, runs: int) -> None:
    image, found, expected = (folder / f"{name}.npy" for name in ("image", "gpu", "cpu"))
    np.save(image, np.random.default_rng(0).integers(0, 256, UHD_4K, dtype=np.uint8))
    seconds = on_gpu(runs, "histogram_median", image, "--out", found)["seconds"]
    foldwork("run", "histogram_median", image, "--out", expected)
    if not np.array_equal(np.load(found), np.load(expected)):
        sys.exit("the weighted median differs from the CPU's")
    times = [f"{seconds[part] * 1e3:.3f}" for part in ("kernel", "transfer")]
    print_table(["Filter", "Kernel, ms (target 1 on an H100)", "Transfer, ms"], [["weighted median at 4K", *times]])


def main(log2: int = 28) -> None:
    adapter = on_gpu(1, "asum", "--type", "f32")["adapter"]
    is_software = "software" in adapter
    print(f"Adapter: {adapter}{'. These are not GPU figures.' if is_software else ''}\n")
    runs = SOFTWARE_RUNS if is_software else RUNS
    with tempfile.TemporaryDirectory() as folder:
        folds(Path(folder), runs, log2)
        softmax(Path(folder), runs, log2)
        median(Path(folder), runs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
