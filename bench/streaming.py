"""Inputs that are read a piece at a time: peak memory, and speed beside `wc -l` on the same bytes."""

import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from common import binary, foldwork, print_table


def measure(source: str | None, command: list[str], folder: Path) -> tuple[float, float]:
    """The seconds that a command takes, perhaps at the end of a pipe, and its peak resident MB."""
    start, peak = time.perf_counter(), 0
    with (
        subprocess.Popen(source or ":", shell=True, cwd=folder, stdout=subprocess.PIPE) as writer,
        subprocess.Popen(command, cwd=folder, stdin=writer.stdout, stdout=subprocess.DEVNULL) as reader,
    ):
        while reader.poll() is None:
            status = Path(f"/proc/{reader.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.005)
    assert reader.returncode == 0
    return time.perf_counter() - start, peak / 1e3


def main(folder: Path) -> None:
    x = np.random.default_rng(1).standard_normal(1 << 26, dtype=np.float32)
    np.save(folder / "part.npy", x)
    x.tofile(folder / "part.raw")
    with (folder / "head.raw").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (16 << 26,)})
    few = x[: 1 << 20].tolist()
    (folder / "column.txt").write_text("".join(f"{v:.6f}\n" for v in few))
    (folder / "row.txt").write_text("".join(f"{v:.2f}," for v in few))
    table = "".join(f"2024-01-01,{n},{v:.6f},ok\n" for n, v in enumerate(few)).encode()
    with (folder / "table.csv").open("wb") as file:
        file.writelines([b"day,id,volts,state\n", *[table] * 66])

    parts = ["part.npy"] * 16
    joined = " ".join(f"--in X={part}" for part in parts)
    cases = [
        ("`iamax` of a piped `.npy`", "iamax -", ["head.raw", *["part.raw"] * 16]),
        ("`sum` of 16 `.npy` files", f"sum {joined}", parts),
        ("`variance` of them, in two passes", f"variance {joined}", parts),
        ("`sum` of a piped column of text", "sum -", ["column.txt"] * 210),
        ("`sum` of one piped row of text", "sum -", ["row.txt"] * 360),
        ("`mean` of one of a CSV's four columns", "mean table.csv:volts", ["table.csv"]),
    ]
    for program in ("iamax", "sum", "variance"):
        foldwork("run", program, *[f"--in=X={folder / 'part.npy'}"] * 2)
    rows = []
    for name, arguments, files in cases:
        size = sum((folder / file).stat().st_size for file in files)
        source = shlex.join(["cat", *files]) if arguments.endswith("-") else None
        seconds, peak = measure(source, [str(binary()), "run", *arguments.split()], folder)
        counted, _ = measure(source, ["wc", "-l", *([] if source else files)], folder)
        speeds = [f"{size / each / 1e6:,.0f}" for each in (seconds, counted)]
        rows.append([name, f"{size / 1e9:.1f}", f"{peak:.0f}", *speeds])
    print_table(["Run", "Input, GB", "Peak memory, MB", "MB/s", "`wc -l`, MB/s"], rows)


def columns(folder: Path) -> None:
    """The greatest of one column of three, on one thread, beside pyarrow's own scan."""
    rows = 1 << 25
    x = np.random.default_rng(1).standard_normal(rows)
    counts = pa.array((x * 100).astype(np.int64), mask=x > 2)
    table = pa.table({"floats": x, "integers with nulls": counts, "row": np.arange(rows)})
    formats = {"Parquet": ds.ParquetFileFormat(), "Arrow": ds.IpcFileFormat()}
    lines = []
    for name, codec in [("Parquet", "snappy"), ("Parquet", "zstd"), ("Arrow", None), ("Arrow", "lz4")]:
        options = formats[name].make_write_options(compression=codec)
        path = folder / f"{name}-{codec}"
        ds.write_dataset(table, path, format=formats[name], file_options=options, min_rows_per_group=1 << 20)
        (file,) = path.iterdir()
        for column in table.column_names[:2]:
            ours, theirs = [], []
            for _ in range(3):
                ours.append(measure(None, [str(binary()), "run", "amax", f"{file}:{column}", "--threads=1"], folder))
                start = time.perf_counter()
                for batch in ds.dataset(file, format=formats[name]).to_batches(columns=[column], use_threads=False):
                    pc.max(batch[0])
                theirs.append(time.perf_counter() - start)
            seconds, peak = min(ours)
            speeds = [f"{rows / each / 1e6:.0f}" for each in (seconds, min(theirs))]
            lines.append([f"{name}, {codec or 'plain'}", column, f"{peak:.0f}", *speeds])
    print_table(["File", "Column", "Peak memory, MB", "Million rows/s", "pyarrow"], lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    with tempfile.TemporaryDirectory() as scratch:
        columns(Path(scratch))
