"""xarray, held against its own results."""

import dask
import numpy as np
import pytest
import xarray as xr
from xarray.testing import assert_identical

import foldwork
from everyday import histogram, nansum, smooth
from programs import STATS, kernel

CUBE = xr.DataArray(
    np.arange(60.0).reshape(3, 5, 4) % 11,
    dims=("y", "time", "x"),
    coords={"time": np.arange(5) * 10, "x": list("abcd"), "season": ("time", list("wwsss")), "height": 2.0},
    name="heat",
).assign_coords(area=(("x", "y"), np.arange(12).reshape(4, 3)))
eager_and_lazy = pytest.mark.parametrize("cube", [CUBE, CUBE.chunk(time=2, x=3)], ids=["numpy", "dask"])


def refuse(*_, **__):
    raise AssertionError("something was computed")


def agrees(ours, theirs):
    assert (ours.chunks is None) == (theirs.chunks is None)
    assert_identical(ours.compute(), theirs.compute())


@eager_and_lazy
@pytest.mark.parametrize("dim", ["time", "x", ["x", "y"], ...])
def test_a_reduction_keeps_the_other_coordinates(cube, dim):
    with dask.config.set(scheduler=refuse):
        results = [kernel("sum")(cube, dim=dim), nansum(cube, dim=dim), kernel(STATS)(cube, dim=dim).Sum]
        results += [] if dim is ... else [cube.reduce(kernel("sum"), dim), cube.reduce(nansum, dim)]
    for result in results:
        agrees(result, cube.sum(dim))


@eager_and_lazy
def test_a_scan_keeps_them_all(cube):
    running = cube.cumsum("time").assign_coords(cube.coords)
    agrees(kernel("running_sum")(cube, dim="time"), running)
    agrees(kernel("running_sum")(cube, axis=1), running)
    agrees(kernel("running_sum")(cube[0, :, 0]), running[0, :, 0])
    agrees(kernel("scal")(cube, 2, dim=["y", "x"]), cube * 2)
    smoothed, last = smooth(cube, 1.0, dim="time")
    agrees(smoothed, cube)
    agrees(last, cube.isel(time=-1, drop=True))


@eager_and_lazy
def test_arrays_broadcast_by_name(cube):
    weights = xr.DataArray(np.arange(10.0).reshape(5, 2), dims=("time", "model"), coords={"model": [7, 8]}, name="heat")
    agrees(
        kernel("dot")(cube, weights, dim="time"),
        (cube * weights).sum("time").transpose("model", ..., transpose_coords=False),
    )
    agrees(kernel("dot")(cube, cube.T, dim="time"), (cube * cube).sum("time"))
    agrees(kernel("dot")(cube, np.arange(5.0), dim="time"), (cube * (cube.time / 10)).sum("time").rename("heat"))
    agrees(kernel("scal")(cube, CUBE.area, dim="time"), (cube * CUBE.area).rename("heat"))


@eager_and_lazy
def test_a_results_own_axis_is_a_new_dimension(cube):
    counts = histogram(cube, 5, dim="time")
    assert counts.dims == ("y", "dim_0", "x") and "time" not in counts.coords
    assert (counts.sum("dim_0") == 5).all()


def test_a_program_of_matrices_takes_them_as_they_are():
    matrix, vector = CUBE[0], CUBE[0, 0].drop_vars(["time", "season"])
    assert_identical(kernel("gemv")(matrix, vector), (matrix * vector).sum("x"))
    assert kernel("softmax")(matrix).coords.identical(matrix.coords)
    with pytest.raises(foldwork.UsageError, match="pairs 'x'"):
        kernel("gemv")(matrix[:4], matrix[:4, 0])


def test_datasets_and_groups():
    dataset = xr.Dataset({"heat": CUBE, "rain": CUBE.sum("y")})
    assert_identical(nansum(dataset, dim="time"), dataset.sum("time"))
    assert_identical(dataset.reduce(nansum, "time"), dataset.sum("time"))
    assert_identical(CUBE.groupby("season").reduce(nansum), CUBE.groupby("season").sum())


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ([CUBE, CUBE], {}, "say with dim="),
        ([CUBE, CUBE], {"dim": "tim"}, "no dimension 'tim'"),
        ([CUBE, CUBE], {"dim": "time", "axis": 0}, "not both"),
        ([CUBE, CUBE[:, ::-1]], {"dim": "time"}, "align"),
        ([CUBE, xr.DataArray(np.ones(5), dims="depth")], {"dim": "time"}, "a line runs along"),
    ],
)
def test_mistakes(arguments, keywords, message):
    with pytest.raises(foldwork.UsageError, match=message):
        kernel("dot")(*arguments, **keywords)
