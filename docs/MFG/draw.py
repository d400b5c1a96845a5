"""Draws the gallery's scene and runs each filter on it.

Usage: python3 docs/MFG/draw.py [path to foldwork]. Needs numpy and pillow.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

HERE = Path(__file__).parent
PICTURES = HERE / "pictures"
WIDTH, HEIGHT = 240, 160
SUPERSAMPLING = 4
DENOISERS = {"histogram_median", "median3", "median7"}


def main() -> None:
    foldwork = sys.argv[1] if len(sys.argv) > 1 else "foldwork"
    PICTURES.mkdir(exist_ok=True)
    clean = scene()
    clean.save(PICTURES / "scene.png")
    speckle(clean).save(PICTURES / "speckled.png")
    for program in sorted(HERE.glob("*.mfg")):
        before = PICTURES / ("speckled.png" if program.stem in DENOISERS else "scene.png")
        after = PICTURES / f"{program.stem}.png"
        subprocess.run([foldwork, "run", program, before, "--out", after], check=True)
        Image.open(after).convert("RGB").save(after, optimize=True)


def scene() -> Image.Image:
    """A harbour at dusk: gradients, hard edges, thin lines, and faint detail in the dark."""
    scale = SUPERSAMPLING
    y, x = np.mgrid[0 : HEIGHT * scale, 0 : WIDTH * scale] / scale
    pixels = np.stack([40 + 2.0 * y, 70 + 0.9 * y, 150 - 0.4 * y], axis=-1)
    pixels[np.hypot(x - 185, y - 50) < 17] = (255, 230, 150)
    pixels[y > 78 + 12 * np.sin(x / 23) + 4 * np.sin(x / 7)] = (70, 60, 100)
    ripple = 4 * np.sin(900 / (y - 85).clip(1) * 2 + 1.5 * np.sin(x / 11))
    pixels[y > 108] = (np.array([22, 52, 78]) + ripple[..., None])[y > 108]
    image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))

    draw = ImageDraw.Draw(image)
    for corners, colour in [
        ([(38, 124), (108, 124), (96, 138), (48, 138)], (190, 50, 40)),
        ([(72, 56), (72, 119), (40, 119)], (245, 240, 225)),
        ([(77, 68), (77, 119), (104, 119)], (90, 190, 170)),
        ([(74, 50), (75, 50), (75, 124), (74, 124)], (20, 15, 15)),
    ]:
        draw.polygon([(a * scale, b * scale) for a, b in corners], fill=colour)
    font = ImageFont.load_default(22 * scale)
    draw.text((10 * scale, 8 * scale), "Foldwork", fill="white", font=font)
    return image.reduce(scale)


def speckle(image: Image.Image) -> Image.Image:
    """Turns one pixel in twelve black or white."""
    pixels = np.array(image)
    chance = np.random.default_rng(0).random((HEIGHT, WIDTH))
    pixels[chance < 1 / 24] = 0
    pixels[chance > 23 / 24] = 255
    return Image.fromarray(pixels)


if __name__ == "__main__":
    main()
