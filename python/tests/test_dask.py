import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import dask
import dask.array as da
import distributed
import numpy as np
import pytest

import foldwork
import splitting
from everyday import clear, histogram, positive, smooth, weighted
from pieces import count_so_far
from programs import NUMBERED_ROWS, ROW_SCAN, STATS, bits, kernel, noise

PLANS_QUERIES = bool(dask.config.get("array.query-planning", None))
N = 70_001
CHUNKINGS = [-1, ((0, N),), 8192, 1500, ((1, 0, 8190, 2, 40_000, N - 48_193),)]


@pytest.mark.parametrize("chunks", CHUNKINGS)
@pytest.mark.parametrize("program", [STATS, "iamax", "nrm2_scaled", "variance"], ids=lambda text: text[:12])
def test_any_chunking_gives_the_bits_of_one_run(program, chunks):
    x = noise(N)
    assert bits(kernel(program)(da.from_array(x, chunks)).compute()) == bits(kernel(program)(x))


@pytest.mark.skipif(PLANS_QUERIES, reason="this is that run")
def test_all_of_this_with_query_planning():
    """Dask reads the setting once, when it is imported."""
    quicker = "not (killed or 1500 or (along_an_axis and (chunks or 0--1)))"
    command = [sys.executable, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", "-k", quicker, __file__]
    settings = {"DASK_ARRAY__QUERY_PLANNING": "True", "FOLDWORK_TEST_CACHE": os.environ["XDG_CACHE_HOME"]}
    ran = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout


def test_iamax_gives_the_first_global_index():
    x = noise(N)
    x[[30_000, 60_000]] = -1e9, 1e9
    assert kernel("iamax")(da.from_array(x, 1500)).compute() == 30_000


def test_the_result_is_lazy_and_an_ordinary_dask_array():
    reads = []
    x = da.from_array(noise(N), 30_000).map_blocks(lambda block: reads.append(1) or block, meta=noise(0))
    result = kernel(STATS)(x)
    assert (reads, result.At.shape, result.At.dtype) == ([], (), np.int64)
    assert dask.compute(result)[0].At == result.compute().At == noise(N).argmax()
    assert len(reads) == 2 * 3
    assert (result.Sum * 2).compute() == 2 * kernel(STATS)(noise(N)).Sum
    assert result.Sum.name == kernel(STATS)(x).Sum.name != kernel(STATS, "any", "interp")(x).Sum.name


def test_inputs_may_be_chunked_apart_or_be_numpy_or_lazy_numbers():
    x, y = noise(N), noise(N + 1)[1:]
    lazy = da.from_array(x, 9000)
    for other in da.from_array(y, 20_000), y:
        assert bits(kernel("dot")(lazy, other, N=N).compute()) == bits(kernel("dot")(x, y))
    alpha = lazy.astype(float).max()
    assert bits(kernel("axpy")(lazy, y, Alpha=alpha).compute()) == bits(kernel("axpy")(x, y, Alpha=x.max()))
    assert bits(kernel("dot")(lazy, Y=alpha).compute()) == bits(kernel("dot")(x, Y=x.max()))


def test_empty_unit_and_unknown_sizes():
    assert kernel("iamax")(da.zeros(0, dtype="f4")).compute() == -1
    assert kernel("gemv")(da.zeros((5, 0), dtype="f4", chunks=2), noise(0)).compute().tolist() == [0] * 5
    x = da.from_array(noise(100), 30)
    assert kernel("iamax")(x[:, None]).compute() == kernel("iamax")(x[None]).compute() == abs(noise(100)).argmax()
    with pytest.raises(foldwork.UsageError, match="compute_chunk_sizes"):
        kernel("sum")(x.map_blocks(lambda block: block[block > 0], chunks=((np.nan,) * 4,), meta=noise(0)))


@pytest.mark.parametrize("chunks", [(3, -1), (-1, 8192), (4, 5000)])
def test_row_wise_folds(chunks):
    a, x = noise(7, 20_000), noise(20_000)
    lazy = da.from_array(a, chunks)
    for program, rest in [("gemv", [x]), ("softmax", []), (NUMBERED_ROWS, []), (ROW_SCAN, [])]:
        result, expected = kernel(program)(lazy, *rest), kernel(program)(a, *rest)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        assert bits(result.compute()) == bits(expected)


def test_column_sums_and_products():
    a, b = noise(9000, 6), noise(6, 5)
    lazy = da.from_array(a, (1000, 4))
    assert bits(kernel("gemv_t")(lazy, a[:, 0]).compute()) == bits(kernel("gemv_t")(a, a[:, 0]))
    matmul = kernel("matmul", target="interp")
    assert bits(matmul(lazy[995:1005], da.from_array(b, 3)).compute()) == bits(matmul(a[995:1005], b))


def test_rows_that_must_be_whole_are_taken_a_few_at_a_time():
    lazy = da.from_array(noise(16, 1000), (16, 250))
    backwards = kernel(ROW_SCAN.replace("X[r][c]", "X[r][N-1-c]"))
    with dask.config.set({"array.chunk-size": "1kB"}):
        assert backwards(lazy).chunks == ((4, 4, 4, 4),)
        with pytest.raises(foldwork.SplitError, match="(?s)cannot be split along N.*Joining"):
            backwards(lazy[:2])


@pytest.mark.parametrize("name", ["best_run", "running_sum"])
def test_a_state_with_no_merge_is_handed_from_chunk_to_chunk(name):
    x = noise(N)
    assert bits(kernel(name)(da.from_array(x, CHUNKINGS[-1])).compute()) == bits(kernel(name)(x))


def test_a_linear_fold_merges_across_chunks():
    x, best_run = noise(N).astype("f8"), kernel("best_run", "any")
    assert best_run(da.from_array(x, 8192)).compute() == pytest.approx(kernel("best_run")(x), rel=1e-12)


def test_a_program_that_cannot_be_split_says_so():
    x = da.from_array(noise(100), 30)
    backwards = foldwork.jit(splitting.backwards)
    with pytest.raises(foldwork.SplitError, match="cannot be split along N: ."):
        backwards(x)
    assert bits(backwards(x.rechunk(-1)).compute()) == bits(backwards(noise(100)))
    with pytest.raises(foldwork.SplitError, match="a filter cannot be split"):
        kernel("sobel")(da.zeros((8, 8, 4), dtype="u1"))


@pytest.mark.parametrize("program", [STATS, "nrm2_scaled"], ids=["one pass", "two passes"])
def test_only_a_few_chunks_are_in_memory_at_once(program):
    made, counts = [], []

    def make(block_id):
        block = noise(10_000) + block_id[0]
        made.append(weakref.ref(block))
        counts.append(sum(each() is not None for each in made))
        return block

    # Reversing adds a layer of plain tasks to the blockwise one, and joining adds aliases.
    x = da.map_blocks(make, chunks=((10_000,) * 64,), meta=noise(0))[::-1]
    x = da.concatenate([x[320_000:], x[:320_000]])
    with dask.config.set({"array.chunk-size": "64kB"}):
        result = kernel(program)(x).compute(scheduler="threads", num_workers=2)
    assert max(counts) <= 8
    assert bits(result) == bits(kernel(program)(x.compute()))


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None,
        worker_dashboard_address=None, memory_limit=0, silence_logs=50,
    )  # fmt: skip
    with distributed.Client(cluster, set_as_default=False) as client:
        yield client
    # On a busy machine a worker may be slow to leave. It is then killed, and this is raised as well.
    with contextlib.suppress(TimeoutError):
        cluster.close()


def test_a_cluster_gives_the_same_bits(client):
    x = noise(N)
    with client.as_current(), dask.config.set({"array.chunk-size": "64kB"}):
        persisted = client.persist(-da.from_array(x, 6000))
        for lazy, whole in (persisted, -x), (abs(persisted[::-1]), abs(x[::-1])):
            for program in STATS, "nrm2_scaled":
                assert bits(kernel(program)(lazy).compute(scheduler=client)) == bits(kernel(program)(whole))


def test_a_worker_killed_mid_run_changes_no_bit(client, tmp_path):
    x, victim = noise(N), tmp_path / "victim"

    def stall_once(block, block_id):
        if block_id == (7,) and not victim.exists():
            victim.with_suffix(".new").write_text(str(os.getpid()))
            victim.with_suffix(".new").rename(victim)
            threading.Event().wait()
        return block

    lazy = da.from_array(x, 5000).map_blocks(stall_once, meta=x[:0])
    future = client.compute(kernel("variance")(lazy))
    workers = client.run(os.getpid).values()
    deadline = time.monotonic() + 60
    while not victim.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert int(victim.read_text()) in workers
    os.kill(int(victim.read_text()), signal.SIGKILL)
    assert bits(future.result(timeout=120)) == bits(kernel("variance")(x))
    client.wait_for_workers(2, timeout=120)


@pytest.mark.parametrize("name", ["sum", "iamax", "variance", "scal"])
def test_a_filter_that_keeps_nothing(name):
    x = da.arange(10.0, chunks=5).map_blocks(lambda block: block[block > 99], chunks=((0, 0),), meta=np.empty(0))
    settings = {"Alpha": 2} if name == "scal" else {}
    found = kernel(name)(x, **settings).compute()
    np.testing.assert_array_equal(found, kernel(name)(np.zeros(0), **settings))


def test_an_array_that_changes_between_passes_is_refused():
    rng = np.random.default_rng(0)
    x = da.map_blocks(lambda: rng.random(9000), chunks=((9000,) * 3,), meta=np.empty(0))
    with dask.config.set({"array.chunk-size": "64kB"}), pytest.raises(foldwork.UsageError, match="persist"):
        kernel("variance")(x).compute()


def same_along(function, arrays, chunks, *numbers, axis):
    """Holds a lazy call against the one on numpy's arrays."""
    lazy = function(da.from_array(arrays[0], chunks), *arrays[1:], *numbers, axis=axis)
    wanted = function(*arrays, *numbers, axis=axis)
    pairs = zip(lazy, wanted, strict=True) if isinstance(wanted, tuple) else [(lazy, wanted)]
    assert all((ours.shape, ours.dtype) == (theirs.shape, theirs.dtype) for ours, theirs in pairs)
    assert bits(dask.compute(lazy)[0]) == bits(wanted)


@pytest.mark.parametrize(
    ("axis", "chunks"), [(0, -1), (1, (2, 70, 4)), (-1, 2), ((0, 1), (2, 70, 4)), (None, (2, 70, 4))]
)
def test_along_an_axis_has_the_bits_of_one_call(axis, chunks):
    if PLANS_QUERIES and not isinstance(axis, int):
        pytest.skip("it has no reshape")
    x = noise(3, 200, 5)
    for function in (kernel(STATS), kernel("running_sum"), smooth):
        same_along(function, [x], chunks, axis=axis)
    same_along(histogram, [x], chunks, 4, axis=axis)


@pytest.mark.parametrize("program", [STATS, "variance", "running_sum", "max_drawdown"], ids=lambda text: text[:12])
def test_long_lines_are_never_joined(program):
    x = noise(N, 3)
    with dask.config.set({"array.chunk-size": "100 kB"}):
        same_along(kernel(program), [x], (20_000, 2), axis=0)


def test_lines_broadcast_and_have_numbers_of_their_own():
    x, each = noise(N, 3, dtype=np.float64), np.array([0.5, 0.25, 1])
    for limit in ("100 kB", "100 MB"):
        with dask.config.set({"array.chunk-size": limit}):
            same_along(kernel("dot"), [x, noise(N)], (20_000, 2), axis=0)
            same_along(kernel("axpy"), [x, x[:, :1], each], (20_000, 2), axis=0)
            same_along(smooth, [x, each], (20_000, 2), axis=0)
    same_along(weighted, [x[:, 0], None], 20_000, axis=0)
    same_along(smooth, [noise(N)], 20_000, np.float64(0.1), axis=0)
    same_along(kernel("sum"), [x[:0]], 2, axis=0)
    same_along(kernel("sum"), [x[:0]], 2, axis=1)


def test_a_function_takes_none_and_numpys_numbers_as_it_does_beside_numpys_arrays():
    x, alpha = noise(N), np.float64(0.1)
    assert bits(dask.compute(smooth(da.from_array(x, 9000), alpha))[0]) == bits(smooth(x, alpha))
    assert weighted(da.from_array(x, 9000), None).compute() == weighted(x, None)


def test_what_cannot_be_lazy_along_an_axis():
    x = da.ones((N, 2), chunks=(1000, 1))
    with pytest.raises(foldwork.UsageError, match="store"):
        kernel("sum")(x, axis=0, out=np.empty(2))
    with pytest.raises(foldwork.UsageError, match="depends on the data"):
        positive(x, axis=0)
    with pytest.raises(foldwork.UsageError, match="read-only"):
        clear(x, axis=0)
    with dask.config.set({"array.chunk-size": "100 kB"}), pytest.raises(foldwork.SplitError, match="chunk-size"):
        foldwork.jit(count_so_far)(x, axis=0)
