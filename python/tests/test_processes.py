"""Threads, forks and signals."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import foldwork
from programs import STATS, bits, kernel, noise


def test_python_runs_while_a_kernel_does():
    total, progress = kernel("sum", target="interp"), []
    x = noise(20_000)
    total(x)
    worker = threading.Thread(target=lambda: (total(x), progress.append("kernel")))
    interval = sys.getswitchinterval()
    # The worker now keeps the GIL until it gives it up.
    sys.setswitchinterval(1000)
    try:
        worker.start()
        progress.append("python")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert progress == ["python", "kernel"]


def test_threads_share_a_kernel():
    stats, x = foldwork.compile(STATS, threads=2), noise(1 << 20)
    lengths = [3, 100, 5000, x.size] * 25
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: stats(x[:n]), lengths))
    assert results == [kernel(STATS)(x[:n]) for n in lengths]


def in_a_fork(function):
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(function()))
    child.start()
    try:
        return results.get(timeout=60)
    finally:
        child.kill()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_after_the_threads_exist():
    stats, x = foldwork.compile(STATS, threads=2), noise(1 << 21)
    expected = stats(x)
    assert bits(in_a_fork(lambda: stats(x))) == bits(expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_gpu_works_and_refuses_a_fork():
    iamax, x = kernel("iamax", target="gpu"), noise(20_000)
    assert iamax(x) == abs(x).argmax()
    assert "forked" in in_a_fork(lambda: str(pytest.raises(foldwork.MachineError, iamax, x).value))


@pytest.fixture
def slow_compiler(tmp_path, monkeypatch):
    """Sets a C compiler that first waits, and gives a function that returns once it has started."""

    def install(seconds):
        script, started = tmp_path / "slow-cc", tmp_path / "started"
        script.write_text(f'#!/bin/sh\ntouch "{started}"\nsleep {seconds}\nexec cc "$@"\n')
        script.chmod(0o755)
        monkeypatch.setenv("CC", str(script))

        def wait():
            deadline = time.monotonic() + 60
            while not started.exists():
                assert time.monotonic() < deadline
                time.sleep(0.01)

        return wait

    return install


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_compiles(slow_compiler):
    wait, total = slow_compiler(0.3), foldwork.compile("sum")
    worker = threading.Thread(target=total, args=([1, 2],))
    worker.start()
    wait()
    assert in_a_fork(lambda: total([3, 4])) == 7
    worker.join()


LATE_COMPILATION = """
import os, threading, time
# It runs after Foldwork's own hook, and lets other threads run, as they always could without the GIL.
os.register_at_fork(before=lambda: (worker.start(), time.sleep(0.2)))
import foldwork, signal
foldwork.compile("sum", target="interp")([1, 2])
total = foldwork.compile("sum")
worker = threading.Thread(target=total, args=([1, 2],))
if not (child := os.fork()):
    signal.alarm(30)
    os._exit(int(total([3, 4])))
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_no_compilation_starts_while_a_fork_is_under_way(slow_compiler):
    slow_compiler(0.4)
    assert subprocess.check_output([sys.executable, "-c", LATE_COMPILATION], timeout=90) == b"7\n"


WAITS_FOR_ANY_CHILD = """
import contextlib, foldwork, os, threading

def reap():
    while True:
        with contextlib.suppress(ChildProcessError):
            os.wait()

threading.Thread(target=reap, daemon=True).start()
print(foldwork.compile("sum")([3, 4]))
"""


def test_a_process_that_waits_for_any_child_compiles(slow_compiler):
    slow_compiler(0.1)
    assert subprocess.check_output([sys.executable, "-c", WAITS_FOR_ANY_CHILD], timeout=90) == b"7.0\n"


def test_a_process_that_ignores_sigchld_compiles(slow_compiler):
    slow_compiler(0)
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert foldwork.compile("sum")([3, 4]) == 7
    finally:
        signal.signal(signal.SIGCHLD, before)


@pytest.fixture
def ctrl_c():
    """A shell's background job ignores SIGINT, and so would its children. A handled signal is reset for them."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


ENDLESS = """
import foldwork, os, signal, threading, numpy as np
total = foldwork.compile("sum", threads=2)
x = np.ones(1 << 22)
total(x), total(N=1 << 20, X=1.0)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    total(N=10**15, X=1.0)
except KeyboardInterrupt:
    print(total(x))
"""


def test_ctrl_c_ends_a_long_call_and_the_kernel_still_works(ctrl_c):
    done = subprocess.run([sys.executable, "-c", ENDLESS], check=False, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "4194304.0\n", "")


def test_ctrl_c_during_compilation_leaves_nothing(ctrl_c, slow_compiler, tmp_path):
    wait, scratch = slow_compiler(600), tmp_path / "scratch"
    scratch.mkdir()
    command = [sys.executable, "-c", "import foldwork; foldwork.compile('sum')([1.0])"]
    child = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE, text=True)
    wait()
    assert list(scratch.iterdir())
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
    assert not list(scratch.iterdir())


def test_dask_is_not_imported_unasked():
    code = "import foldwork, sys; foldwork.compile('sum', target='interp')([1]); sys.exit('dask' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_first_call_imports_nothing_that_a_fork_could_interrupt():
    code = "import foldwork, sys; known = {*sys.modules}; foldwork.compile('sum')([1]); print({*sys.modules} - known)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
