"""The schedule report, as data."""

import numpy as np
import pytest

import foldwork


def test_a_fixed_array_at_the_sizes_of_the_arguments():
    a, b = np.ones((8, 5)), np.ones((5, 6))
    report = foldwork.compile("matmul").schedule(a, b, project=np.array([0, 0, 1]), array=(4, 3))
    assert report["legal"]
    assert (report["array"]["cells"], report["array"]["steps"]) == (12, 4 * 5 + 5)
    assert {port["tensor"]: port["words"] for port in report["array"]["ports"]} == {"A": 80, "B": 60, "C": 48}


def test_counts_keep_all_their_digits():
    n = 10**9
    assert foldwork.compile("matmul").schedule(M=n, N=n, K=n)["work"] == 3 * n**3


def test_an_illegal_schedule_is_reported_and_a_wrong_question_raised():
    asum = foldwork.compile("asum")
    assert not asum.schedule(tau=(1, 0))["legal"]
    assert asum.schedule(tau=(1, 0), flux=False)["legal"]
    assert [row["direction"] for row in asum.schedule(project="all")["projections"]] == [[1, 0], [0, 1]]
    assert asum.schedule(project=(0, 1), array=2)["array"]["tiles"] == 2
    with pytest.raises(foldwork.Error, match="whole numbers"):
        asum.schedule(project="best")
    with pytest.raises(foldwork.Error, match="needs a direction"):
        asum.schedule(array=2)
