"""Image filters against OpenCV, Halide and plain C; their scaling, compile time and memory.

    python bench/filters.py [peers] [jpeg] [threads] [memory] [FILTER.mfg ...]

With no argument it runs the four named parts. For each filter given, it prints the time to compile
and to run it. $CC may name a compiler and a `-march`.
"""

import ctypes
import functools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

import halide_filters
from common import NATIVE, ROOT, Array, aligned, binary, compile_c, foldwork, kernel, print_table, python_timer, race

FULL_HD, UHD_8K = (1920, 1080), (7680, 4320)
PARAMETERS: dict[str, float] = {"gaussian_blur": 4, "sobel": 1.0, "exposure": 1.0}

Peers = dict[str, Callable[[], object]]


def picture(size: tuple[int, int]) -> Array:
    """Smooth, opaque colour with noise on it."""
    rng = np.random.default_rng(0)
    smooth = cv2.resize(rng.integers(0, 224, (18, 32, 4), dtype=np.uint8), size)
    return aligned((smooth + rng.integers(0, 32, smooth.shape, dtype=np.uint8)) | np.array([0, 0, 0, 255], np.uint8))


@functools.cache
def plain_c() -> ctypes.CDLL:
    return compile_c((ROOT / "bench" / "filters.c").read_text(), f"-O3 {NATIVE}")


def c_call(function: Callable[..., object], name: str, image: Array, out: Array) -> Callable[[], object]:
    """Calls a function with the signature of the filter `name`."""
    given = [PARAMETERS[name]] if name in PARAMETERS else []
    scalars = [ctypes.c_float(value) if isinstance(value, float) else value for value in given]
    return functools.partial(function, *image.shape[1::-1], *scalars, image.ctypes, out.ctypes)


def processor_seconds(call: Callable[[], object]) -> float:
    """Unlike the time on the clock, it leaves out what other processes take."""
    start = time.thread_time()
    call()
    return time.thread_time() - start


def child_seconds(*arguments: str) -> float:
    """The processor time of a command, in the system and out of it."""
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    foldwork(*arguments)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def peers_of(name: str, image: Array, out: Array) -> Peers:
    if name == "histogram_median":
        return {"plain C at -O3": c_call(plain_c().histogram_median, name, image, out)}
    if name.startswith("median"):
        return {"cv2.medianBlur": functools.partial(cv2.medianBlur, image, int(name[-1]), out)}
    return {
        f"Halide: {schedule}": functools.partial(peer, image, PARAMETERS[name], out)
        for schedule, peer in halide_filters.schedules(name).items()
    }


def peers() -> None:
    cv2.setNumThreads(1)
    image = picture(FULL_HD)
    ours, theirs = aligned(image), aligned(image)
    targets = {"histogram_median": 50, "median3": 1 / 3, "median7": 2} | dict.fromkeys(PARAMETERS, 0.8)
    rows = []
    for name, target in targets.items():
        run = c_call(getattr(kernel(name), f"fw_{name}"), name, image, ours)
        rivals = peers_of(name, image, theirs)
        assert run() == 0
        for label, rival in rivals.items():
            theirs.fill(0)
            rival()
            # Halide has an `exp` and a `pow` of its own.
            allowed = int(name in ("gaussian_blur", "exposure"))
            assert cv2.absdiff(ours, theirs).max() <= allowed, f"{name} differs from {label}"
        calls = {"": run} | rivals
        times = race({label: functools.partial(processor_seconds, calls[label]) for label in calls}, 2.0, 2)
        best = min(rivals, key=times.__getitem__)
        figures = [f"{times[''] * 1e3:.2f}", best, f"{times[best] * 1e3:.2f}", f"{times[best] / times['']:.2f}"]
        rows.append([name, *figures, f"{target:.2g}"])
    print_table(["Filter", "ms", "Fastest peer", "ms", "Speed over the peer's", "Target"], rows)


def arguments(folder: Path, *program: str) -> list[str | Path]:
    return ["run", *program, folder / "in.npy", "--out", folder / "out.npy", "--force", "--json"]


def seconds(folder: Path, part: str, threads: int, *program: str) -> float:
    return float(json.loads(foldwork(*arguments(folder, *program), "--threads", str(threads)))["seconds"][part])


def jpeg(folder: Path) -> None:
    """From file to file, through a 3x3 median. Our time is that of the whole process."""
    source, ours, theirs = (str(folder / f"{name}.jpg") for name in ("in", "ours", "theirs"))
    cv2.setNumThreads(1)
    cv2.imwrite(source, picture(FULL_HD)[..., :3])

    def read(path: str) -> Array:
        return np.asarray(cv2.imread(path))

    timers: dict[str, Callable[[], float]] = {
        "ours": functools.partial(child_seconds, "run", "median3", source, "--out", ours, "--threads", "1"),
        "theirs": lambda: processor_seconds(lambda: cv2.imwrite(theirs, cv2.medianBlur(read(source), 3))),
    }
    times = race(timers, 4.0)
    assert cv2.PSNR(read(ours), read(theirs)) > 40
    row = [
        f"{times['ours'] * 1e3:.1f}",
        f"{times['theirs'] * 1e3:.1f}",
        f"{times['ours'] / times['theirs']:.2f}",
        "1.5",
    ]
    print_table(["JPEG to JPEG, ms", "OpenCV, ms", "Time over OpenCV's", "Target"], [row])


def threads(folder: Path) -> None:
    np.save(folder / "in.npy", picture(FULL_HD))

    def arithmetic(count: int) -> None:
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(plain_c().arithmetic, [ctypes.c_int64(20_000_000 // count)] * count))

    rows = []
    for program in (["median7"], ["equalise"], ["gaussian_blur", "--set", "radius=30"]):
        timers = {f"ours {n}": functools.partial(seconds, folder, "kernel", n, *program) for n in (1, 2)}
        times = race(timers | {f"loop {n}": python_timer(functools.partial(arithmetic, n)) for n in (1, 2)}, 4.0)
        ours, loop = (times[f"{who} 1"] / times[f"{who} 2"] for who in ("ours", "loop"))
        rows.append(
            [" ".join(program), f"{times['ours 1'] * 1e3:.1f}", f"{ours:.2f}", f"{loop:.2f}", f"{ours / loop:.0%}"]
        )
    print_table(["Filter", "ms on one thread", "Gain from two", "A plain loop's gain", "Share"], rows)


def memory(folder: Path) -> None:
    np.save(folder / "in.npy", picture(UHD_8K))
    rows = []
    # Bytes for each pixel in the input, the result and the filter's own tensors.
    for name, size in {"median3": 8, "box_blur": 24, "gaussian_blur": 40, "equalise": 9}.items():
        timed = ["time", "--format=%M", binary(), *arguments(folder, name)]
        peak = int(subprocess.run(timed, check=True, capture_output=True, text=True).stderr.split()[-1])
        rows.append([name, f"{size * UHD_8K[0] * UHD_8K[1] / 2**20:.0f}", f"{peak / 2**10:.0f}"])
    print_table(["Filter", "Its tensors, MiB", "Peak of the whole process, MiB"], rows)


def given(folder: Path, paths: list[str]) -> None:
    np.save(folder / "in.npy", picture(FULL_HD))
    rows = []
    for path in paths:
        compiling = seconds(folder, "compile", 1, path)
        running = race({"": functools.partial(seconds, folder, "kernel", 1, path)}, 0.5, 2)[""]
        lines = len(Path(path).read_text().splitlines())
        rows.append([Path(path).stem, str(lines), f"{compiling:.1f}", f"{running * 1e3:.1f}"])
    print_table(["Filter", "Lines", "Seconds to compile", "ms on one thread"], rows)


def main() -> None:
    wanted = sys.argv[1:] or ["peers", "jpeg", "threads", "memory"]
    binary()
    with tempfile.TemporaryDirectory() as scratch:
        # An empty cache, so that each filter is really compiled.
        os.environ["XDG_CACHE_HOME"] = scratch
        if "peers" in wanted:
            peers()
        for part in (jpeg, threads, memory):
            if part.__name__ in wanted:
                part(Path(scratch))
        if paths := [word for word in wanted if word.endswith(".mfg")]:
            given(Path(scratch), paths)


if __name__ == "__main__":
    main()
