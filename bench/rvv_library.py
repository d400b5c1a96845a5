"""Kernels with a library's prototypes, beside clang 22 and intrinsics, by the method of rvv.py.

Exits with 1 if Foldwork takes a tenth more instructions, or cycles, than the best of the peers.
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import print_table
from rvv import CLANG, FAST_M8, MODELS, Cost, Harness, N, tool

PEERS = Path(__file__).with_name("rvv_peers.c").read_text()
ZVFH = "-march=rv64gcv_zfh_zvfh"
MARGIN = 1.1

RMSNORM = """N = 4; input X[N]; input W[N];
system ((i) | 0 <= i < N) { s(i) = s(i-1) + X[i] * X[i]; }
input ((i) | i = -1) : s(i) = 0;
output Y[N] ((i) | 0 <= i < N) : Y[i] = X[i] / sqrt(s(N-1) / N + 1e-5) * W[i];
"""

DRIVER = """#include <math.h>
#include <stdint.h>
#include <stdlib.h>
{prototype};
enum {{ n = {n} }};
{element} x[n], y[n];
float out[n];
static int near(double found, double wanted) {{ return fabs(found - wanted) <= 1e-4 * fabs(wanted); }}
int main(void) {{
    srand48(1);
    for (int i = 0; i < n; i++) x[i] = drand48() * 20 - 10, y[i] = drand48() * 20 - 10;
    double sum = 0;
    {check}
}}
"""

DOT = "for (int i = 0; i < n; i++) sum += (double)x[i] * y[i];\nreturn !near(fw_k(n, x, y), sum);"


@dataclass(frozen=True)
class Case:
    name: str
    program: str
    element: str
    prototype: str
    check: str
    options: tuple[str, ...] = ()


CASES = [
    Case("dot_i8", "dot", "int8_t", "int32_t fw_k(size_t n, const int8_t *x, const int8_t *y)", DOT),
    Case("dot_f16", "dot", "_Float16", "float fw_k(size_t n, const _Float16 *x, const _Float16 *y)", DOT),
    Case(
        "rmsnorm",
        "rmsnorm.sure",
        "float",
        "void fw_k(size_t n, const float *x, const float *w, float *y)",
        """fw_k(n, x, y, out);
        for (int i = 0; i < n; i++) sum += (double)x[i] * x[i];
        for (int i = 0; i < n; i++) if (!near(out[i], x[i] * y[i] / sqrt(sum / n + 1e-5))) return 1;""",
    ),
    Case(
        "softmax",
        "softmax",
        "float",
        "void fw_k(size_t n, const float *x, float *p)",
        """fw_k(n, x, out);
        for (int i = 0; i < n; i++) sum += exp(x[i]);
        for (int i = 0; i < n; i++) if (!near(out[i], exp(x[i]) / sum)) return 1;""",
        ("--set", "M=1"),
    ),
]


def least(costs: list[Cost]) -> Cost:
    """Each figure is the least of its own kind, so no one kernel need have both."""
    return Cost(min(cost.instructions for cost in costs), min(cost.cycles for cost in costs))


def race(folder: Path, case: Case, vlen: int) -> list[Cost]:
    """The best of clang's loops, the best with intrinsics, and ours."""
    harness = Harness(folder)
    driver = DRIVER.format(prototype=case.prototype, n=N, element=case.element, check=case.check)
    tool(*CLANG, ZVFH, "-O0", "-xc", "-", "-o", folder / "main.o", text=driver)

    def peer(style: str, *flags: str) -> Cost:
        return harness.clang(PEERS, vlen, ZVFH, "-fno-math-errno", f"-D{style}_{case.name}=fw_k", *flags)

    plain = least([peer("plain"), peer("plain", "-ffast-math"), peer("plain", *FAST_M8)])
    hand = least([peer(style) for style in ("hand", "other") if f"{style}_{case.name}" in PEERS])
    program = folder / case.program if "." in case.program else case.program
    return [plain, hand, harness.ours(program, vlen, "--order", "any", "--signature", case.prototype, *case.options)]


def main() -> int:
    print("Instructions retired under qemu (and cycles modelled by llvm-mca). No hardware was measured.")
    print("Each cell has " + " / ".join(f"VLEN {vlen} ({model})" for vlen, model in MODELS.items()) + ".\n")
    table, worst = [], 0.0
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rmsnorm.sure").write_text(RMSNORM)
        for case in CASES:
            results = [race(Path(folder), case, vlen) for vlen in MODELS]
            pairs = [(ours, least(peers)) for *peers, ours in results]
            instructions = max(ours.instructions / best.instructions for ours, best in pairs)
            cycles = max(ours.cycles / best.cycles for ours, best in pairs)
            cells = [" / ".join(map(str, column)) for column in zip(*results, strict=True)]
            table.append([case.name, *cells, f"{instructions:.2f} ({cycles:.2f})"])
            worst = max(worst, instructions, cycles)
    print_table([f"n = {N}", "clang's best", "Intrinsics", "Foldwork any", "Worst ratio"], table)
    return int(worst > MARGIN)


if __name__ == "__main__":
    sys.exit(main())
