"""What ten times the input costs: longer programs in each language, and larger data. Also times refusals.

Usage: scaling.py [--no-cc] [WORD]...   Only the rows whose names hold a WORD are run.
Times are CPU seconds, the C compiler's included, with an empty cache.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from common import ROOT, binary, print_table

Family = Callable[[int], str]


def sure(equations: Iterable[str], seeds: Iterable[str], result: str) -> str:
    faces = "".join(f"input ((i) | i = -1) : {name}(i) = 0;\n" for name in seeds)
    body = "".join(f"{each};\n" for each in equations)
    return (
        "N = 100; input X[N+2000]; data X = 0.5;\n"
        f"system ((i) | 0 <= i < N) {{\n{body}}}\n"
        f"{faces}output Y[1] ((i) | i = N-1) : Y[0] = {result};\n"
    )


def sure_terms(n: int) -> str:
    return sure(["s(i) = s(i-1)" + "".join(f" + {k}.5 * X[i+{k}]" for k in range(n))], ["s"], "s(i)")


def sure_chain(n: int) -> str:
    links = [f"v{k + 1}(i) = v{k}(i) * 0.5 + {k}" for k in range(n)]
    return sure(["v0(i) = X[i]", *links, f"s(i) = s(i-1) + v{n}(i)"], ["s"], "s(i)")


def sure_folds(step: str) -> Family:
    """In `step`, `$` is a state and `#` the one before it."""

    def family(n: int) -> str:
        names = [f"s{k}" for k in range(n)]
        steps = [
            f"s{k}(i) = " + step.format(k=k).replace("$", f"s{k}").replace("#", f"s{max(k - 1, 0)}")
            for k in range(1, n)
        ]
        return sure(["s0(i) = s0(i-1) + X[i]", *steps], names, " + ".join(f"{s}(i)" for s in names))

    return family


def sure_data(n: int) -> str:
    text = sure(["s(i) = s(i-1) + X[i]"], ["s"], "s(i)").replace("N = 100", f"N = {n}")
    return text.replace("0.5", "{" + "0.25, " * (n + 2000) + "}")


def mlir(link: str) -> Family:
    """`link` makes `%v{next}` of `%v{k}`."""

    def family(n: int) -> str:
        body = "\n".join(link.format(k=k, next=k + 1) for k in range(n))
        return (
            f"!v = vector<100xf32>\nfunc.func @f(%v0: !v) -> f32 {{\n{body}\n"
            f"%r = vector.reduction <add>, %v{n} : !v into f32\nreturn %r : f32\n}}\n"
        )

    return family


def mfg(head: str, link: str, tail: str) -> Family:
    return lambda n: "\n".join([head, *(link.format(k=k, next=k + 1) for k in range(n)), tail.format(n=n)])


PIXEL = "let s = sampler<input_u8>(address=.ClampToEdge)\ndef result_u8 |x, y| {\nlet v0 = i32(s(x, y))"
PROGRAMS: list[tuple[str, str, int, Family]] = [
    ("sure", "terms in one sum", 100, sure_terms),
    ("sure", "pointwise variables in a chain", 100, sure_chain),
    ("sure", "sums side by side", 50, sure_folds("$(i-1) + X[i+{k}]")),
    ("sure", "selections side by side", 50, sure_folds("select(gt(X[i+{k}], $(i-1)), X[i+{k}], $(i-1))")),
    ("sure", "coupled states", 50, sure_folds("$(i-1) * 0.5 + #(i)")),
    ("sure", "stages", 50, sure_folds("$(i-1) + X[i] * #(N-1)")),
    ("sure", "literal data", 300_000, sure_data),
    ("mlir", "elementwise operations", 900, mlir("%v{next} = arith.mulf %v{k}, %v0 : !v")),
    ("mlir", "exponentials", 30, mlir("%v{next} = math.exp %v{k} : !v")),
    (
        "mlir",
        "stages",
        30,
        mlir(
            "%s{k} = vector.reduction <maxnumf>, %v{k} : !v into f32\n"
            "%b{k} = vector.broadcast %s{k} : f32 to !v\n%v{next} = arith.subf %v{k}, %b{k} : !v"
        ),
    ),
    ("mfg", "operations", 200, mfg(PIXEL, "let v{next} = v{k} * 3 + v0", "u8(v{n})\n}}")),
    ("mfg", "reads", 30, mfg(PIXEL, "let v{next} = v{k} + i32(s(x + {k} % 17, y + {k} / 17))", "u8(v{n})\n}}")),
    ("mfg", "loops", 10, mfg(PIXEL, "let v{next} = rsum(0..<y) |i| {{ v{k} + i32(s(x, i)) }}", "u8(v{n})\n}}")),
    (
        "mfg",
        "tensors",
        10,
        mfg(
            "let [w, h] = input_u8.extent()\n@bounds(w, h)\ndef t0 |x, y| { input_u8(x, y) }",
            "@bounds(w, h)\ndef t{next} |x, y| {{ u8(t{k}(x + 1, y) + t{k}(x, y + 1)) }}",
            "def result_u8 |x, y| {{ t{n}(x, y) }}",
        ),
    ),
]


def cost(folder: Path, *arguments: str | Path, refused: bool = False) -> float:
    capped = ["prlimit", f"--as={10**9}"] if refused else []
    with tempfile.TemporaryDirectory() as cache:
        child = subprocess.Popen(
            [*capped, binary(), *arguments],
            cwd=folder,
            env={**os.environ, "XDG_CACHE_HOME": cache},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL if refused else None,
        )
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) != (2 if refused else 0):
        raise RuntimeError(f"{arguments} ended with {status}")
    return usage.ru_utime + usage.ru_stime


def cells(small: float, large: float) -> list[str]:
    return [f"{small:.3f}", f"{large:.2f}", f"{large / small:.1f}"]


def save_image(folder: Path, width: int, height: int) -> None:
    np.save(folder / "image.npy", np.random.default_rng(0).integers(0, 256, (height, width, 4), np.uint8))


def programs(folder: Path, wanted: Callable[[str], bool], with_cc: bool) -> None:
    save_image(folder, 40, 8)
    settings = {"sure": [], "mlir": ["--set", "v0=1"], "mfg": ["image.npy", "--out", "out.npy", "--force"]}
    rows = []
    for language, what, n, family in PROGRAMS:
        if not wanted(f"{language}: {what}"):
            continue
        paths = [folder / f"{size}.{language}" for size in (n, 10 * n)]
        for path in paths:
            path.write_text(family(int(path.stem)))
        row = [f"{language}: {what}", str(n), *cells(*(cost(folder, "emit", path, "--to", "c") for path in paths))]
        if with_cc:
            small, large = (cost(folder, "run", path, *settings[language]) for path in paths)
            row += cells(small, large)
        rows.append(row)
    header = ["Program", "n", "`emit`, n", "10 n", "Ratio", "`run`, n", "10 n", "Ratio"]
    print_table(header[: 8 if with_cc else 5], rows)


def data(folder: Path, wanted: Callable[[str], bool]) -> None:
    def array(n: int) -> list[str]:
        np.save(folder / "x.npy", np.ones(n, np.float32))
        return ["run", "nrm2_scaled", "x.npy"]

    def text(n: int) -> list[str]:
        (folder / "x.csv").write_text("0.125\n" * n)
        return ["run", "variance", "x.csv"]

    def vector(n: int) -> list[str]:
        (folder / "v.mlir").write_text(f"%r = vector.reduction <add>, %x : vector<{n}xf32> into f32")
        return ["run", "v.mlir", "--set", "x=1"]

    def image(n: int) -> list[str]:
        save_image(folder, 2000, n // 2000)
        return ["run", "gaussian_blur", "image.npy", "--out", "out.npy", "--force"]

    def simulation(n: int) -> list[str]:
        return ["schedule", "asum", "--simulate", "--set", f"N={n}", "--set", "X=1"]

    jobs: list[tuple[str, int, Callable[[int], list[str]]]] = [
        ("sure: elements of an array", 10_000_000, array),
        ("sure: lines of text", 1_000_000, text),
        ("sure: points simulated", 1_000_000, simulation),
        ("mlir: elements of a vector", 1_600_000, vector),
        ("mfg: pixels", 4_000_000, image),
    ]
    rows = []
    for name, n, job in jobs:
        if wanted(f"data {name}"):
            small, large = (cost(folder, *job(size)) for size in (n, 10 * n))
            rows.append([name, f"{n:,}", *cells(small, large)])
    print_table(["Data", "n", "n", "10 n", "Ratio"], rows)


def expand(text: str) -> str:
    def repeat(match: re.Match[str]) -> str:
        count, piece = int(match[1]), match[2]
        return "".join(piece.replace("#", str(n)) for n in range(count)) if "#" in piece else piece * count

    while "«" in text:
        text = re.sub(r"«(\d+) ([^«»]*)»", repeat, text)
    return text


def refusals(folder: Path) -> None:
    seconds = {}
    for row in (ROOT / "crates/face/cli/tests/cli/limits.txt").read_text().splitlines():
        if not row.startswith("#"):
            command, _, file = (cell.strip() for cell in row.split("¦"))
            (folder / command.split()[-1]).write_text(expand(file))
            seconds[command] = cost(folder, *command.split(), refused=True)
    slowest = sorted(seconds, key=seconds.__getitem__, reverse=True)[:3]
    print_table([f"Slowest of {len(seconds)} refusals", "Seconds"], [[f"`{c}`", f"{seconds[c]:.2f}"] for c in slowest])


def main() -> None:
    words = [word for word in sys.argv[1:] if word != "--no-cc"]

    def wanted(name: str) -> bool:
        return not words or any(word in name for word in words)

    with tempfile.TemporaryDirectory() as folder:
        programs(Path(folder), wanted, "--no-cc" not in sys.argv)
        data(Path(folder), wanted)
        if wanted("refusals"):
            refusals(Path(folder))


if __name__ == "__main__":
    main()
