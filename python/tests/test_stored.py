"""What release 0.1.0 pickled, which every later release must open. Never write the files anew.

Each is a kernel, the state of the data before CUT, and the result for all the data.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

from programs import bits, kernel

CUT = 8200
WHOLES = np.arange(20_000) * 7919 % 1013 - 506
FLOATS = (WHOLES / 7).astype("f4")
DATA = dict.fromkeys(["asum", "iamax", "variance", "mean", "nrm2"], FLOATS) | {
    "sum_of_int64": WHOLES,
    "iamax_of_int32": WHOLES.astype("i4"),
}


def load(name):
    return pickle.loads((Path(__file__).parent / "stored" / f"{name}.pickle").read_bytes())


def resume(program, state, x):
    state = state.merge(program.stream().reduce(x[CUT:], offset=CUT))
    while state.passes_left:
        state = state.next_pass().reduce(x, offset=0)
    return state.finish()


@pytest.mark.parametrize("name", DATA)
def test_a_state_goes_on_with_the_kernel_that_was_stored_with_it(name):
    program, state, result = load(name)
    assert program(DATA[name]) == result
    assert bits(resume(program, state, DATA[name])) == bits(result)
    assert bits(resume(*pickle.loads(pickle.dumps((program, state))), DATA[name])) == bits(result)


@pytest.mark.parametrize("name", DATA)
def test_a_state_goes_on_with_the_catalog_of_today(name):
    _, state, result = load(name)
    program = kernel(name.split("_")[0], dtype=None if DATA[name] is FLOATS else "f64")
    assert bits(resume(program, state, DATA[name])) == bits(result)
