"""The wheel's commands end as the native ones do."""

import os
import signal
import subprocess

import pytest

from commands import command, run


def test_exit_statuses():
    done = run("run", "iamax", "--set", "X=1,-5,3")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"I = 1\n", b"")
    assert run("asum", "--tau", "-1,1", name="dfactl").returncode == 1
    assert run("run", "iamax", "missing.csv").returncode == run("--no-such-flag").returncode == 2
    assert run("--version", name="dfactl").stdout.startswith(b"dfactl ")


def test_numpy_is_not_imported():
    imports = run("list", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert b"foldwork_commands" in imports and b"numpy" not in imports


def test_a_file_name_need_not_be_unicode(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.csv")
    path.write_text("1.5\n2.5\n")
    assert run("run", "sum", path).stdout == b"S = 4\n"


def test_a_reader_that_leaves_is_no_error():
    arguments = command("foldwork", "run", "running_sum", "--set", "N=1000000", "--set", "X=1", "--out", "-")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"1\n"
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_a_closed_stream_does_not_become_an_output_file(tmp_path):
    arguments = command("foldwork", "run", "running_sum", "-", "--out", tmp_path / "sums.csv")
    subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *arguments], input=b"1\nNA\n", check=True)
    assert (tmp_path / "sums.csv").read_text() == "1\nnan\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_silently_and_leaves_no_file(tmp_path, number):
    os.mkfifo(tmp_path / "in")
    arguments = command("foldwork", "run", "running_sum", tmp_path / "in", "--out", tmp_path / "out.npy")
    # Opening the pipe waits until the command reads it.
    with subprocess.Popen(arguments, stderr=subprocess.PIPE) as child, open(tmp_path / "in", "wb"):
        child.send_signal(number)
        assert (child.stderr.read(), child.wait()) == (b"", -number)
    assert os.listdir(tmp_path) == ["in"]
