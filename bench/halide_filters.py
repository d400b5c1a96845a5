"""The gallery's Gaussian blur, Sobel edges and exposure in Halide, each under several schedules.

All use `strict_float`, one thread, and take the image's size and the filter's parameter at run time.
"""

from collections.abc import Callable
from typing import Any

import halide as hl

from common import Array

Peer = Callable[[Array, float, Array], object]
"""Takes the image, the parameter and the array for the result."""

TARGET = hl.get_jit_target_from_environment().with_feature(hl.TargetFeature.StrictFloat)
LANES = TARGET.natural_vector_size(hl.Float(32))

c, x, y, k, strip, inner = (hl.Var(name) for name in ("c", "x", "y", "k", "strip", "inner"))


def _interleaved(buffer: Any) -> Any:
    buffer.dim(0).set_bounds(0, 4).dim(1).set_stride(4).set_min(0).dim(2).set_min(0)
    return buffer


def _clamped(image: Any) -> Any:
    edge = hl.Func()
    column, row = hl.clamp(hl.likely(x), 0, image.dim(1).max()), hl.clamp(y, 0, image.dim(2).max())
    edge[c, x, y] = image[c, column, row]
    return edge


def _compile(result: Any, image: Any, parameter: Any) -> Peer:
    _interleaved(result.output_buffer())
    compiled = result.compile_to_callable([image, parameter], TARGET)
    return lambda pixels, value, out: compiled(hl.Buffer(pixels), value, hl.Buffer(out))


def _vectors(stage: Any, count: int) -> None:
    """Works on `count` vectors of interleaved channels at a time."""
    pixels = LANES // 4
    stage.bound(c, 0, 4).split(x, x, inner, pixels * count)
    stage.vectorize(c).vectorize(inner, pixels).unroll(inner)


def gaussian(strip_width: int, vectors: int) -> Peer:
    """Strips of columns; in each, the first pass slides just ahead of the second."""
    image, radius = _interleaved(hl.ImageParam(hl.UInt(8), 3)), hl.Param(hl.Int(32))
    taps = hl.RDom([(0, 2 * radius + 1)])
    bell, total, weight, floats, first, across, second, result = (hl.Func() for _ in range(8))
    deviations = 2.0 * hl.f32(k - radius) / radius
    bell[k] = hl.exp(-0.5 * deviations * deviations)
    total[()] = hl.sum(bell[taps.x])
    weight[k] = bell[k] / total[()]
    floats[c, x, y] = hl.f32(_clamped(image)[c, x, y])
    first[c, x, y] = hl.f32(0)
    first[c, x, y] += weight[taps.x] * floats[c, x + taps.x - radius, y]
    across[c, x, y] = first[c, x, y]
    second[c, x, y] = hl.f32(0)
    second[c, x, y] += weight[taps.x] * across[c, x, y + taps.x - radius]
    result[c, x, y] = hl.u8(hl.min(second[c, x, y] + 0.5, 255.0))

    total.compute_root()
    weight.compute_root()
    result.split(x, strip, x, strip_width).reorder(c, x, y, strip)
    across.store_at(result, strip).compute_at(result, y).fold_storage(y, 16)
    floats.compute_at(across, y).bound(c, 0, 4).vectorize(c).vectorize(x, LANES // 4)
    for sums, user in ((first, across), (second, result)):
        _vectors(user, vectors)
        sums.compute_at(user, x).bound(c, 0, 4).vectorize(c).vectorize(x, LANES // 4).unroll(x)
        sums.update().reorder(c, x, taps.x).vectorize(c).vectorize(x, LANES // 4).unroll(x)
    return _compile(result, image, radius)


def sobel(planar: bool, staged: bool) -> Peer:
    """16-bit gradients, on interleaved channels or on each apart, from the image or from copied rows."""
    image, gain = _interleaved(hl.ImageParam(hl.UInt(8), 3)), hl.Param(hl.Float(32))
    wide, result = hl.Func(), hl.Func()
    wide[c, x, y] = hl.i16(_clamped(image)[c, x, y])

    def gradient(at: Callable[[int, int], Any]) -> Any:
        return hl.i32(at(1, -1) - at(-1, -1) + 2 * (at(1, 0) - at(-1, 0)) + at(1, 1) - at(-1, 1))

    gx, gy = gradient(lambda i, j: wide[c, x + i, y + j]), gradient(lambda i, j: wide[c, x + j, y + i])
    edge = hl.u8(hl.min(gain * hl.sqrt(hl.f32(gx * gx + gy * gy)), 255.0))
    result[c, x, y] = hl.select(c == 3, image[c, x, y], edge)

    result.bound(c, 0, 4)
    if staged:
        wide.store_root().compute_at(result, y).fold_storage(y, 4)
    if planar:
        result.unroll(c).vectorize(x, 2 * LANES)
        if staged:
            wide.reorder_storage(x, c, y).unroll(c).vectorize(x, 2 * LANES)
    else:
        result.vectorize(c).vectorize(x, LANES)
        if staged:
            wide.vectorize(c).vectorize(x, LANES)
    return _compile(result, image, gain)


def exposure(tabulated: bool, lanes: int) -> Peer:
    """The curve at each pixel, or a table of it."""
    image, stops = _interleaved(hl.ImageParam(hl.UInt(8), 3)), hl.Param(hl.Float(32))
    curve, result = hl.Func(), hl.Func()
    offset, scale, slope, gamma = (hl.f32(n) for n in (0.055, 1.055, 12.9231, 2.4))
    level = hl.f32(k) / 255.0
    light = hl.select(level >= hl.f32(0.04045), hl.pow((level + offset) / scale, gamma), level / slope)
    light *= hl.pow(2.0, stops)
    curved = hl.pow(light, 1.0 / gamma) * scale - offset
    encoded = hl.select(light >= hl.f32(0.0031308), curved, light * slope)
    curve[k] = hl.u8(hl.clamp((encoded + hl.f32(0.5 / 255.0)) * 255.0, 0.0, 255.0))
    result[c, x, y] = hl.select(c == 3, image[c, x, y], curve[hl.i32(image[c, x, y])])

    result.bound(c, 0, 4).unroll(c)
    if lanes > 1:
        result.vectorize(x, lanes)
    if tabulated:
        curve.compute_root()
    return _compile(result, image, stops)


def schedules(name: str) -> dict[str, Peer]:
    if name == "gaussian_blur":
        shapes = [(64, 8), (128, 4), (128, 8), (384, 8), (1920, 8)]
        return {f"strips of {width}, {n} vectors": gaussian(width, n) for width, n in shapes}
    if name == "sobel":
        return {
            f"{'planar' if planar else 'interleaved'}{', staged rows' * staged}": sobel(planar, staged)
            for planar in (False, True)
            for staged in (False, True)
        }
    return {
        "no table": exposure(False, LANES),
        "table, scalar": exposure(True, 1),
        "table, vectors": exposure(True, LANES),
    }
