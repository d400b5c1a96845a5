"""A function's first call runs a draft, while its fast kernel is built in the background."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest

import foldwork
import functions
from foldwork import _background
from oracle import LOOPS, load, outcome, plain, workloads


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """With an empty cache, the builds that are asked for. None of them is started."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(_background, "start", (asked := []).append)
    return asked


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *((name, 40_000) for name in ("nanvar", "extremes", "rmsnorm", "ewma", "adler32", "group_mean", "scaled_norm")),
        ("rolling_max", 100_000),
        ("welford", 1000),
    ],
)
def test_a_draft_has_the_bits_of_the_fast_kernel(builds, name, size):
    work = workloads(size)[name]
    compiled = foldwork.jit(getattr(LOOPS, name), order=work.order)
    first = compiled(*work.arguments)
    builds.pop()()
    assert plain(compiled(*work.arguments)) == plain(first)


def test_the_draft_of_a_random_function_gives_what_cpython_gives(builds, tmp_path):
    for seed in range(8 * int(os.environ.get("FOLDWORK_CASES", "1"))):
        function = load(tmp_path / f"random{seed}.py", functions.source(seed, "float64")).f
        compiled = foldwork.jit(function, order="sequential")
        expected, found = (outcome(each, functions.arguments(seed, "float64")) for each in (function, compiled))
        assert found[0] == expected[0], f"seed {seed}"
    assert builds


def test_only_short_calls_go_on_with_the_draft(builds, tmp_path):
    compiled, (short, long) = foldwork.jit(LOOPS.chaos), (workloads(n)["chaos"].arguments for n in (8, 100_000))
    assert compiled(*long) == LOOPS.chaos(*long)
    assert compiled(*short) == LOOPS.chaos(*short)
    assert (len(builds), list(tmp_path.glob("*/*.so"))) == (1, [])
    compiled(*long)
    assert len(list(tmp_path.glob("*/*.so"))) == 1
    foldwork.jit(LOOPS.chaos)(*short)
    assert len(builds) == 1


def test_a_long_first_call_gets_no_draft(builds):
    @foldwork.jit
    def count(n):
        total = 0
        for i in range(n):
            total += i & 1
        return total

    assert (count(2**28), builds) == (2**27, [])


SCRIPT = """
    import multiprocessing, os, signal, sys, foldwork
    signal.signal(signal.SIGINT, signal.default_int_handler)

    @foldwork.jit
    def double(n):
        return 2 * n

    def in_worker(n):
        return double(n)

    if sys.argv[1] == "pool":
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(in_worker, [4]))
    else:
        print(double(4), flush=True)
    if sys.argv[1] == "fork" and not (child := os.fork()):
        assert double(0.5) == 1
    elif sys.argv[1] == "fork":
        assert os.waitpid(child, 0)[1] == 0
    """


def launch(folder, way, **settings):
    (folder / "script.py").write_text(textwrap.dedent(SCRIPT))
    (folder / "scratch").mkdir()
    settings |= {"TMPDIR": str(folder / "scratch"), "XDG_CACHE_HOME": str(folder)}
    command = [sys.executable, folder / "script.py", way]
    return subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize(("way", "kernels"), [("exit", 1), ("pool", 1), ("fork", 2)])
def test_a_program_that_ends_at_once_leaves_its_kernel_and_nothing_else(tmp_path, way, kernels):
    child = launch(tmp_path, way)
    assert (child.communicate(timeout=60)[0], child.returncode) == ("8\n", 0)
    assert (len(list(tmp_path.glob("foldwork/*.so"))), list((tmp_path / "scratch").iterdir())) == (kernels, [])


def test_ctrl_c_ends_the_wait_for_a_build_and_leaves_nothing(tmp_path):
    compiler, started = tmp_path / "slow-cc", tmp_path / "started"
    compiler.write_text(f'#!/bin/sh\ncase "$*" in *-O0*) exec cc "$@";; esac\ntouch "{started}"\nsleep 600\n')
    compiler.chmod(0o755)
    child = launch(tmp_path, "exit", CC=str(compiler))
    try:
        assert child.stdout.readline() == "8\n"
        # The first signal may come before Python has begun to wait.
        for _ in range(120):
            time.sleep(0.5)
            if child.poll() is None and started.exists():
                child.send_signal(signal.SIGINT)
            elif started.exists():
                break
        assert (child.poll() is not None, list((tmp_path / "scratch").iterdir())) == (True, [])
    finally:
        child.kill()
        child.communicate()


def test_a_flag_beside_a_sum(builds):
    @foldwork.jit
    def checked_sum(x):
        total, is_small = 0.0, True
        for v in x:
            total += v
            is_small = is_small and v < 99
        return total, is_small

    assert checked_sum(np.arange(100.0)) == (4950, False)
    builds.pop()()
    assert (checked_sum(np.arange(100.0)), checked_sum(np.arange(99.0))) == ((4950, False), (4851, True))


def test_only_a_few_lengths_of_short_rows_get_kernels_of_their_own(builds, tmp_path, monkeypatch):
    monkeypatch.setattr(_background, "is_welcome", lambda: False)

    @foldwork.jit
    def doubled(x):
        for i in range(x.shape[0]):
            for k in range(x.shape[1]):
                x[i, k] *= 2
        return x

    def kernels_after(shapes):
        assert all((doubled(np.ones(shape)) == 2).all() for shape in shapes)
        return len(list(tmp_path.glob("*/*.so")))

    assert kernels_after([(9, 3), (9, 4), (9000, 33)]) == 1
    assert kernels_after([(9000, 3), (20_000, 3), (5, 3)]) == 2
    assert kernels_after([(9000, width) for width in range(2, 33)]) == 9
