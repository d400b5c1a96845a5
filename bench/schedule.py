"""The time and memory of `dfactl`, beside the figures recorded for the original.

The original is not run: its `.sure` path cannot be built from its published snapshot.
"""

import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from common import binary, print_table

PRODUCT = """
S = 64;
system ((r,c,k) | 0 <= r,c,k < S) {
    u(r,c,k) = u(r,c-1,k);
    v(r,c,k) = v(r-1,c,k);
    z(r,c,k) = z(r,c,k-1) + u(r,c-1,k) * v(r-1,c,k);
}
input  U[S][S] ((r,c,k) | 0 <= r,k < S, c = -1)  : u(r,c,k) = U[r][k];
input  V[S][S] ((r,c,k) | 0 <= c,k < S, r = -1)  : v(r,c,k) = V[k][c];
input          ((r,c,k) | 0 <= r,c < S, k = -1)  : z(r,c,k) = 0;
output Z[S][S] ((r,c,k) | 0 <= r,c < S, k = S-1) : Z[r][c] = z(r,c,k);
tau = [1, 1, 1];
data U = 1.5;
data V = iota;
"""


class Case(NamedTuple):
    name: str
    arguments: str
    schedule: str
    costs: str
    """What the report must say."""
    original_seconds: float | None = None
    original_megabytes: float | None = None
    runs: int = 15


MILLION = "asum --set X=-1 --set N=1000000"
CASES = [
    Case("asum, N = 10^6", MILLION, "free", "peakLiveValues=2  latency=1000000", 27, 1000),
    Case("asum, N = 10^6", MILLION, "linear", "peakLiveValues=2  latency=1000000", 11.5),
    Case("64^3 product", "product.sure", "free", "peakLiveValues=365065  latency=127", 18, 540),
    Case("64^3 product", "product.sure", "linear", "peakLiveValues=18237  latency=190", 10.8),
    Case("asum, N = 10^8", MILLION + "00", "linear", "peakLiveValues=2  latency=100000000", runs=1),
]


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(case: Case, folder: Path) -> tuple[float, float, float]:
    """The elapsed seconds, the CPU seconds and the peak resident megabytes of one whole process."""
    # A child of this interpreter would inherit its peak, so a small process stands between.
    command = ["/usr/bin/time", "--format=%M", str(binary("dfactl")), "--quiet", "--schedule", case.schedule]
    start, spent = time.perf_counter(), child_seconds()
    done = subprocess.run(command + case.arguments.split(), cwd=folder, check=True, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if case.costs not in done.stdout:
        raise SystemExit(f"{case.name}: the report lacks `{case.costs}`:\n{done.stdout}")
    return seconds, child_seconds() - spent, int(done.stderr) * 1024 / 1e6


def row(case: Case, folder: Path) -> list[str]:
    times, cpu_times, sizes = zip(*(measure(case, folder) for _ in range(case.runs)), strict=True)
    seconds, megabytes = min(times), max(sizes)
    slow, large = case.original_seconds, case.original_megabytes
    return [
        case.name,
        case.schedule,
        f"{seconds:.3f} s",
        f"{min(cpu_times):.3f} s",
        f"{slow} s" if slow else "",
        f"{slow / seconds:.0f}" if slow else "",
        f"{megabytes:.0f} MB",
        f"{large} MB" if large else "",
    ]


def main() -> None:
    binary("dfactl")
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "product.sure").write_text(PRODUCT)
        header = ["System", "Schedule", "Elapsed", "CPU", "Original", "Times as fast", "Memory", "Original"]
        print_table(header, [row(case, Path(folder)) for case in CASES])


if __name__ == "__main__":
    main()
