"""Instructions retired and modelled cycles of Foldwork's RVV code, beside clang 22 and MLIR 22.

No hardware is measured. qemu traces each kernel an instruction at a time, and llvm-mca times that
trace. Each result is checked against a plain loop. Exits with 1 if a target is missed.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from common import foldwork, print_table

N = 4096
MODELS = {128: "sifive-p670", 256: "spacemit-x60"}
SIGNATURE_INSTRUCTIONS = 2
"""Setting the status, and the branch that tests VLEN."""

CLANG = ["clang-22", "--target=riscv64-linux-gnu", "-march=rv64gcv", "-O3", "-c"]
FAST_M8 = ["-ffast-math", "-mllvm", "-riscv-v-register-bit-width-lmul=8"]

LOOPS = {
    "sum": ("0", "s + x"),
    "asum": ("0", "s + abs(x)"),
    "squares": ("0", "s + x * x"),
    "max": ("-1000", "max(s, x)"),
}
"""The seed and the step of each fold."""

SPEC = """N = 4;
system ((i,j) | 0 <= i < N, 0 <= j < 1) {{ x(i,j) = x(i,j-1); s(i,j) = {step}; }}
input X[N] ((i,j) | 0 <= i < N, j = -1) : x(i,j) = X[i];
input ((i,j) | i = -1, 0 <= j < 1) : s(i,j) = {seed};
output S[1] ((i,j) | i = N-1, 0 <= j < 1) : S[0] = s(i,j);
"""

C_FOLD = """#define abs __builtin_fabsf
#define max __builtin_fmaxf
void {name}(long n, const float *X, float *S) {{
    float s = {seed};
    for (long i = 0; i < n; i++) {{ float x = X[i]; s = {step}; }}
    *S = s;
}}
"""

C_IAMAX = """void {name}(long n, const float *X, long *I) {{
    float m = -1;
    long at = -1;
    for (long i = 0; i < n; i++) if (__builtin_fabsf(X[i]) > m) {{ m = __builtin_fabsf(X[i]); at = i; }}
    *I = at;
}}
"""

C_ROWS = """void reference(const float *X, {acc}float *R) {{
    for (int i = 0; i < {rows}; i++) {{
        float s = {seed};
        for (int k = 0; k < {columns}; k++) s = {step};
        R[i] = s;
    }}
}}
"""

C_NRM2 = """void {name}(long n, const float *X, float *R) {{
    float top = 0, s = 0;
    for (long i = 0; i < n; i++) top = __builtin_fmaxf(top, __builtin_fabsf(X[i]));
    for (long i = 0; i < n; i++) s += (X[i] / top) * (X[i] / top);
    *R = top * __builtin_sqrtf(s);
}}
"""

C_GEMV = """void {name}(long m, long n, const float *A, const float *X, float *restrict Y) {{
    for (long i = 0; i < m; i++) {{
        float s = 0;
        for (long j = 0; j < n; j++) s += A[i * n + j] * X[j];
        Y[i] = s;
    }}
}}
"""

C_GEMV_T = """void {name}(long m, long n, const float *A, const float *X, float *restrict Y) {{
    for (long j = 0; j < n; j++) Y[j] = X[0] * A[j];
    for (long i = 1; i < m; i++)
        for (long j = 0; j < n; j++) Y[j] += X[i] * A[i * n + j];
}}
"""

C_SOFTMAX = """void {name}(long m, long n, const float *X, float *P) {{
    for (; m--; X += n, P += n) {{
        float s = 0;
        for (long j = 0; j < n; j++) s += P[j] = __builtin_expf(X[j]);
        for (long j = 0; j < n; j++) P[j] /= s;
    }}
}}
"""

STAGED = {
    "nrm2_scaled": (f"{N}", C_NRM2, f"{N}L, X"),
    "gemv": ("16x256", C_GEMV, "16L, 256L, X, X"),
    "gemv_t": ("256x256", C_GEMV_T, "256L, 256L, X, X"),
    "softmax": ("16x256", C_SOFTMAX, "16L, 256L, X"),
}
"""The size, the plain loop and the arguments of each catalog program."""

DRIVER = """#include <stdlib.h>
{reference}
void fw_k();
float X[16 * {n}], A[16];
union {{ float f[{n}]; long i; }} found, expected;
int main(void) {{
    srand48(1);
    for (int i = 0; i < 16 * {n}; i++) X[i] = drand48() * 2 - 1;
    for (int i = 0; i < 16; i++) A[i] = drand48();
    fw_k({arguments}, (void *)&found);
    reference({arguments}, (void *)&expected);
    if ({exact}) return found.i != expected.i;
    for (int i = 0; i < {n}; i++)
        if (!(__builtin_fabsf(found.f[i] - expected.f[i]) <= 1e-3f * (__builtin_fabsf(expected.f[i]) + 0.01f))) return 1;
}}
"""


@dataclass(frozen=True, order=True)
class Cost:
    instructions: int
    cycles: int

    def __str__(self) -> str:
        return f"{self.instructions} ({self.cycles})"


def tool(*command: str | Path, text: str | None = None) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


class Harness:
    """Measures objects that define `fw_k`, under the driver `main.o` in its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def against(cls, folder: Path, reference: str, arguments: str, exact: bool = False) -> "Harness":
        driver = DRIVER.format(reference=reference, n=N, arguments=arguments, exact=int(exact))
        tool("riscv64-linux-gnu-gcc", "-O1", "-c", "-xc", "-", "-o", folder / "main.o", text=driver)
        return cls(folder)

    def ours(self, program: str | Path, vlen: int, *options: str) -> Cost:
        text = foldwork("emit", program, "--to", "rvv", "--name", "fw_k", *options)
        tool("riscv64-linux-gnu-as", "-march=rv64gcv", "-o", self.folder / "k.o", text=text)
        return self.measure(vlen)

    def clang(self, source: str, vlen: int, *flags: str) -> Cost:
        tool(*CLANG, *flags, "-xc", "-", "-o", self.folder / "k.o", text=source)
        return self.measure(vlen)

    def mlir(self, source: str, vlen: int, reassociate: bool) -> Cost:
        passes = [
            "--lower-vector-multi-reduction=lowering-strategy=inner-reduction",
            "--convert-vector-to-scf=full-unroll",
            "--canonicalize",
            "--convert-scf-to-cf",
            "--convert-vector-to-llvm" + "=reassociate-fp-reductions" * reassociate,
            "--convert-func-to-llvm=use-bare-ptr-memref-call-conv",
            "--convert-to-llvm",
            "--reconcile-unrealized-casts",
        ]
        target = ["-O3", "-mtriple=riscv64", f"-mattr=+m,+c,+v,+d,+zvl{vlen}b", "-target-abi=lp64d"]
        text = tool("mlir-translate-22", "--mlir-to-llvmir", text=tool("mlir-opt-22", *passes, text=source))
        text = tool("opt-22", *target, "-S", text=text)
        tool("llc-22", *target, "-filetype=obj", "-o", self.folder / "k.o", text=text)
        return self.measure(vlen)

    def measure(self, vlen: int) -> Cost:
        program, log = self.folder / "k", self.folder / "log"
        tool("riscv64-linux-gnu-gcc", "-static", self.folder / "main.o", self.folder / "k.o", "-lm", "-o", program)
        listing = tool("riscv64-linux-gnu-objdump", "--disassemble=fw_k", "--no-show-raw-insn", program)
        code = {int(at, 16): text for at, text in re.findall(r"^ +([0-9a-f]+):\t([^#\n]*)", listing, re.MULTILINE)}
        cpu = f"rv64,v=true,Zfh=true,vext_spec=v1.0,vlen={vlen},rvv_ta_all_1s=true,rvv_ma_all_1s=true"
        command = ["qemu-riscv64", "-cpu", cpu, "-d", "exec,nochain", "-dfilter", f"{min(code)}..{max(code)}"]
        single_steps = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}
        subprocess.run([*command, "-D", log, program], env=os.environ | single_steps, check=True)
        trace = [code[int(at, 16)] for at in re.findall(r"\[[0-9a-f]+/([0-9a-f]+)/", log.read_text())]
        return Cost(len(trace), cycles(trace, MODELS[vlen]))


def cycles(trace: Sequence[str], model: str) -> int:
    """The last instruction is the return, which llvm-mca does not model."""
    text = re.sub(r"[0-9a-f]+ <.*>", "start", "start:\n" + "\n".join(trace[:-1]) + "\n")
    views = ["--all-views=false", "--summary-view"]
    report = tool("llvm-mca-22", "-mtriple=riscv64", f"-mcpu={model}", "-iterations=1", *views, text=text)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0])


def line(labels: Sequence[str], results: Sequence[tuple[Sequence[Cost], bool]]) -> list[str]:
    """One line of a table, from the costs and the verdict at each VLEN."""
    cells = [" / ".join(map(str, column)) for column in zip(*(costs for costs, _ in results), strict=True)]
    return [*labels, *cells, "met" if all(met for _, met in results) else "MISSED"]


def race_loop(harness: Harness, source: str, program: str | Path, vlen: int) -> tuple[Cost, Cost, Cost, Cost]:
    free, tree = (harness.ours(program, vlen, "--type", "f32", "--order", order) for order in ("any", "tree"))
    return harness.clang(source, vlen), harness.clang(source, vlen, *FAST_M8), free, tree


def loops(folder: Path) -> list[list[str]]:
    table = []
    for name, (seed, step) in LOOPS.items():
        harness = Harness.against(folder, C_FOLD.format(name="reference", seed=seed, step=step), f"{N}L, X")
        source, spec = C_FOLD.format(name="fw_k", seed=seed, step=step), folder / "k.sure"
        taps = re.sub(r"\bx\b", "x(i,j-1)", re.sub(r"\bs\b", "s(i-1,j)", step))
        spec.write_text(SPEC.format(seed=seed, step=taps))
        results = []
        for vlen in MODELS:
            _, fast, free, tree = costs = race_loop(harness, source, spec, vlen)
            met = free.instructions <= fast.instructions and tree.instructions <= 1.5 * free.instructions
            results.append((costs, met))
        table.append(line([name], results))
    harness = Harness.against(folder, C_IAMAX.format(name="reference"), f"{N}L, X", exact=True)
    results = []
    for vlen in MODELS:
        plain, fast, free, tree = costs = race_loop(harness, C_IAMAX.format(name="fw_k"), "iamax", vlen)
        results.append((costs, 30 * max(free, tree).instructions <= min(plain, fast).instructions))
    return [*table, line(["iamax"], results)]


def staged(folder: Path, name: str) -> list[str]:
    """These have no target. A loop that calls `expf` has no peer, since only the kernel is traced."""
    size, source, arguments = STAGED[name]
    harness = Harness.against(folder, source.format(name="reference"), arguments)
    peer = (harness.clang(source.format(name="fw_k"), vlen, *FAST_M8) for vlen in MODELS)
    cells = ["" if "expf" in source else " / ".join(map(str, peer))]
    for order in ("any", "tree"):
        cells.append(" / ".join(str(harness.ours(name, vlen, "--type", "f32", "--order", order)) for vlen in MODELS))
    return [name, size, *cells]


@dataclass(frozen=True)
class Rows:
    """A reduction of each row, seeded by a constant or from an array."""

    kind: str
    rows: int
    columns: int
    loads_seeds: bool

    @property
    def seed(self) -> str:
        return "0.0" if self.kind == "add" else "0xFF800000"

    def harness(self, folder: Path) -> Harness:
        term = f"X[i * {self.columns} + k]"
        reference = C_ROWS.format(
            acc="const float *A, " * self.loads_seeds,
            rows=self.rows,
            columns=self.columns,
            seed="A[i]" if self.loads_seeds else "0" if self.kind == "add" else "-1e30f",
            step=f"s + {term}" if self.kind == "add" else f"s > {term} ? s : {term}",
        )
        return Harness.against(folder, reference, "X, A" if self.loads_seeds else "X")

    def reduction(self) -> str:
        result = f"vector<{self.rows}xf32>"
        constant = "" if self.loads_seeds else f"%acc = arith.constant dense<{self.seed}> : {result}\n"
        source = f"vector<{self.rows}x{self.columns}xf32>"
        return f"{constant}%r = vector.multi_reduction <{self.kind}>, %v, %acc [1] : {source} to {result}\n"

    def peers(self) -> list[str]:
        """The whole matrix at once, and a loop over its rows."""
        shape, row, rows = f"{self.rows}x{self.columns}xf32", f"{self.columns}xf32", f"{self.rows}xf32"
        seeds = f"%A: memref<{rows}>, " * self.loads_seeds
        head = f"func.func @fw_k(%X: memref<{shape}>, {seeds}%R: memref<{rows}>) {{\n%0 = arith.constant 0 : index\n"
        whole = (
            "%pad = arith.constant 0.0 : f32\n"
            f"%v = vector.transfer_read %X[%0, %0], %pad {{in_bounds = [true, true]}} : memref<{shape}>, vector<{shape}>\n"
            + f"%acc = vector.load %A[%0] : memref<{rows}>, vector<{rows}>\n" * self.loads_seeds
            + self.reduction()
            + f"vector.store %r, %R[%0] : memref<{rows}>, vector<{rows}>\n"
        )
        seed = f"memref.load %A[%i] : memref<{rows}>" if self.loads_seeds else f"arith.constant {self.seed} : f32"
        looped = (
            f"%1 = arith.constant 1 : index\n%n = arith.constant {self.rows} : index\n"
            f"scf.for %i = %0 to %n step %1 {{\n%acc = {seed}\n"
            f"%v = vector.load %X[%i, %0] : memref<{shape}>, vector<{row}>\n"
            f"%r = vector.reduction <{self.kind}>, %v, %acc : vector<{row}> into f32\n"
            f"memref.store %r, %R[%i] : memref<{rows}>\n}}\n"
        )
        return [f"{head}{body}return\n}}\n" for body in (whole, looped)]


def rows(folder: Path, case: Rows) -> list[list[str]]:
    harness, program = case.harness(folder), folder / "k.mlir"
    program.write_text(case.reduction())
    peers: dict[int, list[Cost]] = {vlen: [] for vlen in MODELS}
    table = []
    # In `any` order MLIR may keep its ordered code too, so its candidates add up.
    for order in ["sequential", "any"] if case.kind == "add" else ["sequential"]:
        results = []
        for vlen, costs in peers.items():
            costs += [harness.mlir(peer, vlen, reassociate=order == "any") for peer in case.peers()]
            best = Cost(min(costs).instructions, min(cost.cycles for cost in costs))
            ours = harness.ours(program, vlen, "--order", order, "--vlen", str(vlen))
            met = ours.instructions - SIGNATURE_INSTRUCTIONS <= 1.1 * best.instructions
            results.append(([best, ours], met))
        name = f"sum {case.rows}x{case.columns}, {order}" if case.kind == "add" else f"max {case.rows}x{case.columns}"
        table.append(line([name, "loaded" if case.loads_seeds else "constant"], results))
    return table


def main() -> int:
    print("f32 instructions retired under qemu (and cycles modelled by llvm-mca). No hardware was measured.")
    print("Each cell has " + " / ".join(f"VLEN {vlen} ({model})" for vlen, model in MODELS.items()) + ".\n")
    shapes = [(4, 4), (4, 32), (16, 64)]
    cases = [Rows(kind, *shape, loads) for loads in (False, True) for shape in shapes for kind in ("maxnumf", "add")]
    with tempfile.TemporaryDirectory() as folder:
        first = loops(Path(folder))
        print_table([f"n = {N}", "clang -O3", "clang fast-math, m8", "Foldwork any", "Foldwork tree", "Target"], first)
        second = [found for case in cases for found in rows(Path(folder), case)]
        print_table(["Rows", "Seeds", "MLIR's best", "Foldwork", "Target"], second)
        third = [staged(Path(folder), name) for name in STAGED]
        print_table(["Program", "Size", "clang fast-math, m8", "Foldwork any", "Foldwork tree"], third)
    return int(any(found[-1] != "met" for found in first + second))


if __name__ == "__main__":
    sys.exit(main())
