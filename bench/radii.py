"""Filters over windows at several radii, at 1920 x 1080 on one thread, beside OpenCV where it has them.

Usage: python bench/radii.py [NAME]...

The filters are the gallery's and those of bench/cases/mfg/. The status is 1 if a target is missed.
"""

import functools
import sys
from collections.abc import Callable

import cv2
import numpy as np

from common import ROOT, Array, aligned, kernel, print_table, race
from filters import FULL_HD, picture, processor_seconds

Peer = Callable[[Array, int, Array], object]


def blur(image: Array, width: int, out: Array) -> object:
    return cv2.blur(image, (width, width), out, borderType=cv2.BORDER_REPLICATE)


def dilate(image: Array, width: int, out: Array) -> object:
    return cv2.dilate(image, np.ones((width, width), np.uint8), out, borderType=cv2.BORDER_REPLICATE)


# Each filter's peer, and the least multiple of its speed at each radius.
BESIDE_OPENCV: dict[str, tuple[Peer, dict[int, float]]] = {
    "box2d": (blur, dict.fromkeys((1, 3, 10, 30, 100), 0.7)),
    "box_blur": (blur, dict.fromkeys((1, 3, 10, 30, 100), 0.7)),
    "dilate": (dilate, dict.fromkeys((10, 30, 100), 1)),
    "median_slider": (cv2.medianBlur, dict.fromkeys((1, 2), 0.7) | dict.fromkeys((3, 4, 5, 15, 50), 1)),
    "median31": (cv2.medianBlur, {15: 1}),
}
# These may cost twice as much at radius 30 as at 3, and at most so many milliseconds.
ALONE = {"kuwahara": float("inf"), "oil": float("inf"), "integral": 20}


def ours(name: str, radius: int, image: Array, out: Array) -> Callable[[], float]:
    path = ROOT / "bench" / "cases" / "mfg" / f"{name}.mfg"
    function = getattr(kernel(str(path) if path.exists() else name), f"fw_{name}")
    sliders = [] if name == "median31" else [radius]
    run = functools.partial(function, *image.shape[1::-1], *sliders, image.ctypes, out.ctypes)
    assert run() == 0
    return functools.partial(processor_seconds, run)


def beside_opencv(name: str, image: Array) -> list[list[str]]:
    (peer, targets), out, theirs, rows = BESIDE_OPENCV[name], aligned(image), aligned(image), []
    for radius, target in targets.items():
        rival = functools.partial(processor_seconds, functools.partial(peer, image, 2 * radius + 1, theirs))
        times = race({"ours": ours(name, radius, image, out), "theirs": rival}, 0.7, 3)
        # OpenCV divides a box's sum in fixed point.
        assert cv2.absdiff(out, theirs).max() <= (peer is blur), f"{name} differs at radius {radius}"
        speed = times["theirs"] / times["ours"]
        figures = [f"{1e3 * times['ours']:.1f}", f"{1e3 * times['theirs']:.1f}", f"{speed:.2f}", str(target)]
        rows.append([name, str(radius), *figures, "missed" * (speed < target)])
    return rows


def alone(name: str, image: Array) -> list[str]:
    out = aligned(image)
    small, large = (1e3 * each for each in race({str(r): ours(name, r, image, out) for r in (3, 30)}).values())
    is_missed = large > 2 * small or max(small, large) > ALONE[name]
    return [name, f"{small:.1f}", f"{large:.1f}", f"{large / small:.2f}", "missed" * is_missed]


def main() -> None:
    names, image = sys.argv[1:] or [*BESIDE_OPENCV, *ALONE], picture(FULL_HD)
    cv2.setNumThreads(1)
    compared = [row for name in names if name in BESIDE_OPENCV for row in beside_opencv(name, image)]
    print_table(["Filter", "Radius", "ms", "OpenCV, ms", "Speed", "Target", ""], compared)
    growths = [alone(name, image) for name in names if name not in BESIDE_OPENCV]
    print_table(["Filter", "ms at radius 3", "At 30", "Ratio", ""], growths)
    sys.exit(any(row[-1] for row in compared + growths))


if __name__ == "__main__":
    main()
