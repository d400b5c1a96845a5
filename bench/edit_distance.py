"""Edit distance of two sequences of 20,000 symbols, against the plain C loop at -O3."""

import numpy as np

from common import ROOT, aligned, c_timer, compile_c, kernel, print_table, race

LENGTH = 20_000
TYPES = {"f32": (np.float32, "float"), "f64": (np.float64, "double")}


def measure(type_name: str) -> list[str]:
    dtype, c_type = TYPES[type_name]
    a, b = (aligned(np.random.default_rng(seed).integers(0, 4, LENGTH).astype(dtype)) for seed in (1, 2))
    result = np.zeros(1, np.int64)
    ours = kernel("edit_distance", "--type", type_name).fw_edit_distance
    timers = {"ours": c_timer(ours, LENGTH, LENGTH, a, b, result)}
    source = (ROOT / "bench" / "edit_distance.c").read_text()
    rows = {"int64_t": np.zeros(LENGTH + 1, np.int64), c_type: np.zeros(LENGTH + 1, dtype)}
    for distance, row in rows.items():
        peer = compile_c(source, f"-O3 -march=native -DELEMENT={c_type} -DDISTANCE={distance}")
        timers[distance] = c_timer(peer.plain, LENGTH, LENGTH, a, b, row)
    best = race(timers, rounds=3)
    assert all(row[-1] == result[0] for row in rows.values())
    return [type_name, *(f"{best[distance] / best['ours']:.1f}" for distance in rows)]


if __name__ == "__main__":
    header = ["Symbols", "Speed / C with i64 cells", "Speed / C with float cells"]
    print_table(header, [measure(type_name) for type_name in TYPES])
