"""The whole `foldwork` process: start-up, compilation, reading text and mapped files."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from common import Timer, binary, foldwork, print_table, python_timer, race

ROWS = 2_000_000


def command(*arguments: str | Path) -> Timer:
    return python_timer(partial(foldwork, *arguments))


def first_run(folder: Path, program: str) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as cache:
        environment = os.environ | {"XDG_CACHE_HOME": cache}
        subprocess.run([binary(), "run", program], env=environment, check=True, capture_output=True)


def start_up(folder: Path) -> None:
    np.save(folder / "small.npy", np.arange(1000, dtype=np.float32))
    timers = {
        "`run iamax`, empty cache": python_timer(partial(first_run, folder, "iamax")),
        "`run iamax small.npy`, cached": command("run", "iamax", folder / "small.npy"),
        "`check iamax` at N = 10^12": command("check", "iamax", "--set", "N=1e12", "--set", "X=1"),
        "`/bin/true`": python_timer(partial(subprocess.run, "/bin/true")),
    }
    print_table(["Process", "ms"], [[name, f"{1e3 * best:.1f}"] for name, best in race(timers).items()])


def text(folder: Path) -> None:
    x = np.random.default_rng(1).standard_normal(ROWS).tolist()
    files: list[tuple[str, Iterable[str], int, str]] = [
        ("one column, 17 digits", (repr(v) for v in x), 0, ","),
        ("one column, 3 decimals", (f"{v:.3f}" for v in x), 0, ","),
        ("one column, small integers", (str(int(1000 * v)) for v in x), 0, ","),
        ("one of four columns", (f"2024-01-01,{n},{v:.6f},ok" for n, v in enumerate(x)), 2, ","),
        ("decimal commas", (f"{n};{v:.6f}".replace(".", ",") for n, v in enumerate(x)), 1, ";"),
    ]
    path, rows = folder / "table.csv", []
    for name, lines, column, separator in files:
        path.write_text("\n".join(lines))
        timers = {"ours": command("run", "sum", f"{path}:{column}", "--threads", "1")}
        if separator == ",":
            timers["numpy"] = python_timer(partial(np.loadtxt, path, delimiter=",", usecols=column))
        speeds = {who: f"{path.stat().st_size / best / 1e6:.0f}" for who, best in race(timers, rounds=3).items()}
        rows.append([name, speeds["ours"], speeds.get("numpy", "")])
    print_table(["Text", "`foldwork run sum`, MB/s", "`numpy.loadtxt`, MB/s"], rows)


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def from_disk(path: Path, timer: Timer) -> float:
    evict(path)
    return timer()


def mapped(folder: Path) -> None:
    """How a file was written decides the size of its pages in the cache, and so the cost of mapping it."""
    path = folder / "large.npy"
    x = np.random.default_rng(1).standard_normal(1 << 29, dtype=np.float32)
    np.save(path, x)
    assert foldwork("run", "iamax", path) == f"I = {np.abs(x).argmax()}\n"
    del x
    timers = {
        "`run iamax`": command("run", "iamax", path),
        "`--threads 1`": command("run", "iamax", path, "--threads", "1"),
        "numpy": python_timer(lambda: np.abs(np.load(path, mmap_mode="r")).argmax()),
        "`cat`": python_timer(partial(subprocess.run, ["cat", path], stdout=subprocess.DEVNULL)),
    }

    def row(name: str, timers: dict[str, Timer]) -> list[str]:
        return [name, *(f"{path.stat().st_size / best / 1e9:.1f}" for best in race(timers, rounds=3).values())]

    os.sync()
    rows = [row("in the page cache, after `numpy.save`", timers)]
    subprocess.run(["dd", f"if={path}", f"of={folder / 'copy'}", "bs=4k", "conv=fsync", "status=none"], check=True)
    (folder / "copy").replace(path)
    rows.append(row("in the page cache, written 4 KiB at a time", timers))
    rows.append(row("on disk", {name: partial(from_disk, path, timer) for name, timer in timers.items()}))
    print_table(["2 GiB of f32, GB/s", *timers], rows)
    path.unlink()


def heap(folder: Path) -> None:
    """Samples the memory that is not the file's own pages. The file is sparse, so it takes no disk."""
    path = folder / "sparse.npy"
    np.lib.format.open_memmap(path, "w+", np.float32, (1 << 31,))[-1] = 1
    peak = 0
    with subprocess.Popen([binary(), "run", "iamax", path], stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.01)
        answer = process.communicate()[0].strip()
    print_table(["8 GiB file", "Peak heap and stacks, MB"], [[f"`run iamax`: {answer}", f"{peak / 1e3:.1f}"]])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start_up, text, mapped, heap)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(scratch))
