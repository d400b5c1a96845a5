"""Fixed arrays: the time of a report, SCALE-Sim's figures, long simulations, and gate counts.

Name some of `report`, `scalesim`, `simulation` and `gates` to run only those.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from common import ROOT, foldwork, print_table, python_timer, race

DATAFLOWS = {"os": "0,0,1", "ws": "1,0,0"}
INT8 = ["--type", "A=i8", "--type", "B=i8", "--type", "i32"]

SCALESIM_CONFIG = """
[general]
run_name = run
[run_presets]
InterfaceBandwidth = CALC
UseRamulatorTrace = False
[architecture_presets]
ArrayHeight = {side}
ArrayWidth = {side}
IfmapSramSzkB = 1024
FilterSramSzkB = 1024
OfmapSramSzkB = 1024
IfmapOffset = 0
FilterOffset = 10000000
OfmapOffset = 20000000
Dataflow = {dataflow}
ReadRequestBuffer = 32
WriteRequestBuffer = 32
[layout]
IfmapCustomLayout = False
FilterCustomLayout = False
IfmapSRAMBankBandwidth = 10
IfmapSRAMBankNum = 10
IfmapSRAMBankPort = 2
FilterSRAMBankBandwidth = 10
FilterSRAMBankNum = 10
FilterSRAMBankPort = 2
[sparsity]
SparsitySupport = false
"""


def product(sizes: tuple[int, int, int], side: int, dataflow: str) -> list[str]:
    settings = [f"--set={name}={size}" for name, size in zip("MNK", sizes, strict=True)]
    return ["matmul", *settings, "--project", DATAFLOWS[dataflow], "--array", f"{side}x{side}"]


def array_report(arguments: list[str]) -> Any:
    return json.loads(foldwork("schedule", *arguments, "--json"))["array"]


def report(_: Path) -> None:
    arguments = product((1024, 1024, 1024), 16, "os")
    steps = array_report(arguments)["steps"]
    seconds = race({"": python_timer(lambda: foldwork("schedule", *arguments))})[""]
    print_table(["Steps", "Over 4,194,304", "Time"], [[str(steps), f"{steps / 2**22 - 1:.4%}", f"{seconds:.3f} s"]])


def scalesim_figures(folder: Path, sizes: tuple[int, int, int], side: int, dataflow: str) -> list[int]:
    """Its cycles, and its reads of A and B and writes of C."""
    (folder / "a.cfg").write_text(SCALESIM_CONFIG.format(side=side, dataflow=dataflow))
    (folder / "gemm.csv").write_text("Layer,M,N,K,\nproduct,{},{},{},\n".format(*sizes))
    (folder / "layout.csv").write_text("Layer,\n")
    options = ["-c", "a.cfg", "-t", "gemm.csv", "-l", "layout.csv", "-p", ".", "-i", "gemm"]
    python = ROOT / ".venv" / "scalesim" / "bin" / "python"
    subprocess.run([python, "-m", "scalesim.scale", *options], cwd=folder, check=True, capture_output=True)
    found: dict[str, str] = {}
    for name in ["COMPUTE_REPORT", "DETAILED_ACCESS_REPORT"]:
        with (folder / "run" / f"{name}.csv").open() as table:
            found |= next(csv.DictReader(table, skipinitialspace=True))
    keys = ["Total Cycles", "SRAM IFMAP Reads", "SRAM Filter Reads", "SRAM OFMAP Writes"]
    return [int(float(found[key])) for key in keys]


def scalesim(folder: Path) -> None:
    rows = []
    for sizes in [(8, 8, 8), (32, 32, 32), (20, 12, 28)]:
        for dataflow in DATAFLOWS:
            ours = array_report(product(sizes, 8, dataflow))
            figures = [ours["steps"], *(port["words"] for port in ours["ports"])]
            pairs = zip(figures, scalesim_figures(folder, sizes, 8, dataflow), strict=True)
            rows.append([" x ".join(map(str, sizes)), dataflow, str(ours["tiles"]), *(f"{a} / {b}" for a, b in pairs)])
    print_table(["M x N x K", "Dataflow", "Tiles", "Steps, ours / SCALE-Sim's", "A", "B", "C"], rows)


def simulation(folder: Path) -> None:
    a, b = np.random.default_rng(0).integers(-128, 128, (2, 256, 256), np.int8)
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    rows = []
    for dataflow in DATAFLOWS:
        arguments, start = product((256, 256, 256), 16, dataflow), time.perf_counter()
        files = [folder / "a.npy", folder / "b.npy"]
        run = json.loads(foldwork("run", *arguments, *files, "--target", "verilog", *INT8, "--json"))
        seconds, cycles = time.perf_counter() - start, run["cycles"]
        if cycles != array_report(arguments)["steps"] or not np.array_equal(run["outputs"]["C"], a.astype(int) @ b):
            raise SystemExit(f"{dataflow}: the product or its {cycles} cycles are wrong")
        rows.append([dataflow, str(cycles), str(run["stalls"]), f"{256**2 / cycles:.2%}", f"{seconds:.0f} s"])
    print_table(["Dataflow", "Cycles", "Stalls besides", "Utilisation", "Time"], rows)


def gate_count(script: str) -> int:
    """The gates and flip-flops after Yosys's generic synthesis, in which there must be no latch."""
    script += "; check -assert; select -assert-none t:*LATCH*; stat"
    log = subprocess.run(["yosys", "-p", script], check=True, stdout=subprocess.PIPE, text=True).stdout
    return int(re.findall(r"Number of cells: +(\d+)", log)[-1])


def gates(folder: Path) -> None:
    direct = ROOT / "bench" / "matmul.v"
    subprocess.run(["iverilog", "-s", "direct_bench", "-o", folder / "direct", direct], check=True)
    shown = subprocess.run(["vvp", "-n", folder / "direct"], check=True, stdout=subprocess.PIPE, text=True).stdout
    if shown.split() != ["256", str(array_report(product((16, 16, 16), 4, "os"))["steps"])]:
        raise SystemExit(f"the peer is wrong: {shown}")
    rows = []
    for size, side, flatten in [(256, 16, ""), (64, 4, "-flatten")]:
        foldwork("emit", *product((size,) * 3, side, "os"), *INT8, "--to", "verilog", "-o", folder / "ours.v")
        subprocess.run(["verilator", "--lint-only", "-Wall", folder / "ours.v"], check=True)
        ours = gate_count(f"read_verilog {folder / 'ours.v'}; synth {flatten} -top matmul_array")
        sized = f"chparam -set SIZE {size} -set SIDE {side} direct_array"
        peer = gate_count(f"read_verilog {direct}; {sized}; synth {flatten} -top direct_array")
        rows.append([f"{size}^3 on {side} x {side}", f"synth {flatten}", str(ours), str(peer), f"{ours / peer:.2f}"])
    print_table(["Product", "Yosys", "Generated", "Written directly", "Ratio"], rows)


def main() -> None:
    for part in [report, scalesim, simulation, gates]:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))


if __name__ == "__main__":
    main()
