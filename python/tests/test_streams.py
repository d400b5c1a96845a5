import itertools
import pickle
import random
import weakref

import numpy as np
import pytest

import foldwork
import splitting
from programs import MLIR_SUM, STATS, bits, kernel, noise

CUTS = [0, 1, 1, 8191, 8193, 20_000, 50_001]


def test_states_merge_in_any_grouping_after_a_pickle():
    x, stream = noise(CUTS[-1]), kernel(STATS).stream()
    states = [pickle.loads(pickle.dumps(stream.reduce(x[a:b], offset=a))) for a, b in itertools.pairwise(CUTS)]
    assert bits(states[-1].merge(*states[:-1]).finish()) == bits(kernel(STATS)(x))
    order = random.Random(1)
    while len(states) > 1:
        at = order.randrange(len(states) - 1)
        states[at : at + 2] = [states[at + 1].merge(states[at])]
    assert (states[0].range, states[0].passes_left) == (range(x.size), 0)
    assert bits(states[0].finish()) == bits(kernel(STATS)(x))


def test_a_generator_is_folded_one_piece_at_a_time():
    x, alive = noise(CUTS[-1]), []

    def pieces():
        for a, b in itertools.pairwise(CUTS):
            assert sum(each() is not None for each in alive) <= 2
            piece = x[a:b].copy()
            alive.append(weakref.ref(piece))
            yield piece

    assert bits(kernel(STATS).stream().fold(pieces())) == bits(kernel(STATS)(x))


def test_a_staged_fold_reads_twice():
    x, norm = noise(CUTS[-1]) * 1e25, kernel("nrm2_scaled")
    pieces = np.split(x, CUTS)
    assert bits(norm.stream().fold(pieces)) == bits(norm.stream().fold(lambda: iter(pieces))) == bits(norm(x))
    with pytest.raises(foldwork.SplitError, match="2 times"):
        norm.stream().fold(iter(pieces))

    first = norm.stream().reduce(x, offset=0)
    assert first.passes_left == 1
    with pytest.raises(foldwork.UsageError, match="1 of 2 passes"):
        first.finish()
    second = pickle.loads(pickle.dumps(first.next_pass())).reduce(x, offset=0)
    assert bits(second.finish()) == bits(norm(x))
    with pytest.raises(foldwork.UsageError, match="last pass"):
        second.next_pass()


def test_matrices_along_either_axis():
    a, x, gemv = noise(5, 9000), noise(9000), kernel("gemv")
    columns = zip(np.split(a, [100], 1), np.split(x, [100]), strict=True)
    assert bits(gemv.stream(axis=1).fold(columns)) == bits(gemv(a, x))
    assert bits(gemv.stream(axis="M", X=x).fold({"A": rows} for rows in np.split(a, [2]))) == bits(gemv(a, x))
    with pytest.raises(foldwork.UsageError, match="`X` has the axis N"):
        gemv.stream(axis=-1, X=x).fold([a])
    with pytest.raises(foldwork.UsageError, match="`X` does not have the axis M"):
        gemv.stream().fold([(a, x)])


def test_an_output_as_long_as_the_input_comes_in_pieces():
    a, softmax = noise(3, 9000), kernel("softmax")
    assert bits(softmax.stream(axis=1).fold(np.split(a, [100], 1))) == bits(softmax(a))
    whole = softmax.stream(axis=1).reduce(a, offset=0).next_pass().reduce(a, offset=0)
    assert bits(whole.finish(a[:, 7:9], offset=7)) == bits(softmax(a)[:, 7:9])
    with pytest.raises(foldwork.UsageError, match="as long as N"):
        whole.finish()


def test_an_mlir_vector_in_pieces():
    assert kernel(MLIR_SUM, target="interp").stream().fold(np.split(np.arange(64), [10])) == 2016


def test_states_that_do_not_belong_together():
    x, stream = noise(100), kernel(STATS).stream()
    first = stream.reduce(x, offset=0)
    for other, message in [
        (stream.reduce(x, offset=101), "gap"),
        (stream.reduce(x, offset=99), "overlap"),
        (kernel("sum").stream().reduce(x, offset=100), "another program"),
        (stream.reduce(x.astype(float), offset=100), "other element types"),
    ]:
        with pytest.raises(foldwork.UsageError, match=message):
            first.merge(other)
    with pytest.raises(foldwork.UsageError, match="not all"):
        stream.reduce(x, offset=5).finish()
    with pytest.raises(foldwork.UsageError, match="offset"):
        stream.reduce(x, offset=-1)
    with pytest.raises(foldwork.UsageError, match="no pieces"):
        stream.fold([])


def test_a_stored_state_is_versioned_and_checked():
    stored = pickle.dumps(kernel(STATS).stream().reduce(noise(100), offset=0))
    with pytest.raises(foldwork.UsageError, match="version"):
        pickle.loads(stored.replace(b"FOLDWORK\x01", b"FOLDWORK\x63"))
    with pytest.raises(foldwork.UsageError, match="damaged"):
        pickle.loads(stored.replace(noise(100)[:2].tobytes(), bytes(8)))


@pytest.mark.parametrize(
    ("name", "order"), [("best_run", "tree"), ("sum", "sequential"), ("running_sum", "tree"), ("running_max", "any")]
)
def test_a_state_with_no_merge_is_handed_from_piece_to_piece(name, order):
    x, whole = noise(CUTS[-1]), kernel(name, order)
    assert bits(whole.stream().fold(x[a:b] for a, b in itertools.pairwise(CUTS))) == bits(whole(x))
    with pytest.raises(foldwork.UsageError, match="its pieces must come in order"):
        whole.stream().reduce(x[5:9], offset=5)


@pytest.mark.parametrize("name", ["smoothed", "level_and_trend", "clamped", "streak", "best_trade", "below_peak"])
def test_loops_run_in_pieces_with_the_bits_of_one_call(name):
    x, function = noise(CUTS[-1]), foldwork.jit(getattr(splitting, name))
    assert bits(function.stream().fold(x[a:b] for a, b in itertools.pairwise(CUTS))) == bits(function(x))


def test_a_program_that_cannot_be_split_says_so():
    with pytest.raises(foldwork.SplitError, match="cannot be split along N: ."):
        foldwork.jit(splitting.backwards).stream().fold([noise(10)])


def test_pieces_may_be_columns():
    assert kernel("sum").stream().fold([np.ones((5, 1)), np.ones((1, 1))]) == 6
