"""Arrays that stay on the GPU."""

import pickle

import numpy as np
import pytest

import foldwork
from programs import bits, kernel, noise


def test_calls_chain_on_the_device_and_only_scalars_come_back():
    x = noise(37, 300)
    p = kernel("softmax", target="gpu")(foldwork.to_device(x))
    assert (type(p), p.shape, p.dtype) == (foldwork.DeviceArray, x.shape, np.float32)
    assert bits(np.asarray(p)) == bits(kernel("softmax", target="gpu")(x))
    y = kernel("gemv", target="gpu")(p, np.arange(300, dtype="f4"))
    at = kernel("iamax", target="gpu")(y)
    assert (type(at), at) == (np.int64, np.asarray(y).argmax())


@pytest.mark.parametrize("dtype", ["f2", ">f4", "i1", "?", "f8"])
def test_any_array_comes_back_as_it_went(dtype):
    for x in np.arange(21).reshape(3, 7).astype(dtype).T, np.zeros((0, 2), dtype):
        np.testing.assert_array_equal(foldwork.to_device(x), x)


@pytest.mark.parametrize("depth", [None, 16])
def test_filters_chain_on_the_device(depth):
    image = np.random.default_rng(0).integers(0, 256, (9, 13, 4), "u1")
    on_gpu = kernel("box_blur", target="gpu")(kernel("median7", target="gpu")(foldwork.to_device(image)), depth=depth)
    assert isinstance(on_gpu, foldwork.DeviceArray)
    assert bits(np.asarray(on_gpu)) == bits(kernel("box_blur")(kernel("median7")(image), depth=depth))


def test_wrong_uses_are_refused():
    x = foldwork.to_device(noise(5))
    for message, wrong in [
        ("needs the target gpu", lambda: kernel("sum")(x)),
        ("height x width x 4", lambda: kernel("sobel", target="gpu")(x)),
        ("`Y`", lambda: kernel("dot", target="gpu")(x, noise(6))),
        ("belongs to this process", lambda: pickle.dumps(x)),
        ("only an array", lambda: foldwork.to_device(1.5)),
    ]:
        with pytest.raises(foldwork.UsageError, match=message):
            wrong()


@foldwork.jit(target="gpu")
def are_positive(x):
    signs = np.empty(len(x), np.bool_)
    for i in range(len(x)):
        signs[i] = x[i] > 0
    return signs


@foldwork.jit(target="gpu")
def double_into(x, y):
    for i in range(len(x)):
        y[i] = x[i] + x[i]


def test_a_function_takes_device_arrays_and_writes_only_to_the_hosts():
    x, y = np.arange(-3, 4, dtype="i4"), np.zeros(7, "i4")
    signs = are_positive(foldwork.to_device(x))
    assert isinstance(signs, foldwork.DeviceArray) and bits(np.asarray(signs)) == bits(x > 0)
    double_into(foldwork.to_device(x), y)
    assert y.tolist() == (2 * x).tolist()
    with pytest.raises(foldwork.UsageError, match="writes to `y`"):
        double_into(x, foldwork.to_device(y))
