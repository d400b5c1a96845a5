"""Saves images of many kinds in `in/`, and compares each with its copy in `out/`."""

import struct
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

EXIF_DIRECTORY, GPS_DIRECTORY, ORIENTATION, COPYRIGHT, TAKEN = 34665, 34853, 274, 33432, 36867
THUMBNAIL = b"the picture as it was"


def scene(shift: int = 0) -> Image.Image:
    y, x = np.mgrid[:21, :37]
    return Image.fromarray(np.dstack([6 * x + shift, 10 * y, 3 * x + 4 * y, 255 - x]).astype("u1"))


def camera(orientation: int = 1) -> Image.Exif:
    exif = Image.Exif()
    exif.update({ORIENTATION: orientation, COPYRIGHT: "me"})
    exif[EXIF_DIRECTORY], exif[GPS_DIRECTORY] = {TAKEN: "2024:01:01 10:00:00"}, {1: "N"}
    return exif


def with_thumbnail() -> bytes:
    entries = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, len(THUMBNAIL), 0)
    return b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, ORIENTATION, 3, 1, 1, 26) + entries + THUMBNAIL


def make() -> None:
    for folder in "in", "out":
        Path(folder).mkdir()
    rgb = scene().convert("RGB")
    for mode in "1", "L", "LA", "P", "RGB", "RGBA":
        scene().convert("RGB" if mode == "P" else mode).convert(mode).save(f"in/{mode}.png")
        Image.open(f"in/{mode}.png").save(f"in/{mode}.tif", compression="tiff_lzw")
    scene().convert("1").save("in/fax.tif", compression="group4")
    scene().convert("1").save("in/reversed.tif", compression="group4", tiffinfo={266: 2})
    scene().quantize(9).save("in/clear.png")
    rgb.convert("YCbCr").save("in/ycbcr.tif", compression="jpeg")
    for name in "grey.jpg", "grey.bmp":
        rgb.convert("L").save(f"in/{name}", dpi=(72, 72))
    for name in "deep.png", "deep.tif":
        Image.fromarray(np.arange(40 * 9, dtype="u2").reshape(9, 40) * 171).save(f"in/{name}")
    gamma = PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", struct.pack(">I", 100000))
    rgb.save("in/gamma.png", pnginfo=gamma)
    rgb.save("in/thumbnail.jpg", exif=with_thumbnail())
    rgb.save("in/turned.jpg", exif=camera(6), dpi=(300, 150), subsampling=0)

    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    kinds = {"png": "PNG", "jpg": "JPEG", "tif": "TIFF", "webp": "WEBP"}
    for kind in kinds.values():
        for to, written in kinds.items():
            dpi = {} if "WEBP" in (kind, written) else {"dpi": (600, 300)}
            rgb.save(f"in/{kind}.{to}", kind, exif=camera().tobytes(), icc_profile=profile, lossless=True, **dpi)

    first, *rest = (scene(40 * n).convert("RGB").quantize(50).convert("RGB") for n in range(3))
    for kind, to in ("PNG", "png"), ("GIF", "gif"), ("WEBP", "png"), ("TIFF", "tif"):
        timing = {} if kind == "TIFF" else {"duration": [50, 120, 70_000], "loop": 3}
        first.save(f"in/frames{kind}.{to}", kind, save_all=True, append_images=rest, lossless=True, **timing)
    first.save("in/once.gif", save_all=True, append_images=rest, duration=30)
    first.save("in/poster.png", save_all=True, append_images=rest, default_image=True, duration=30)
    first.save("in/mixed.tif", save_all=True, append_images=[rgb.convert("L").resize((5, 7))])


def compare(before: Image.Image, after: Image.Image, name: str) -> None:
    is_lossy = name.endswith("jpg") or "JPEG" in name or "ycbcr" in name
    pixels = [np.array(each.convert("I" if "deep" in name else "RGBA"), int) for each in (before, after)]
    if name == "turned.jpg":
        pixels[0] = np.array(ImageOps.exif_transpose(before).convert("RGBA"))
        before.info["dpi"] = before.info["dpi"][::-1]
        assert after.getexif()[ORIENTATION] == 1
    assert np.abs(pixels[0] - pixels[1]).max() <= 12 * is_lossy
    assert after.mode == before.mode or "ycbcr" in name or name == "framesWEBP.png"
    for key in "icc_profile", "gamma", "duration":
        assert after.info.get(key) == before.info.get(key) or not before.info.get(key), key
    if "dpi" in before.info and not name.endswith("webp"):
        assert np.allclose(*np.array([after.info.get("dpi", (1, 1)), before.info["dpi"]], float), atol=0.02)
    if COPYRIGHT in before.getexif():
        assert after.getexif()[COPYRIGHT] == "me"
        assert after.getexif().get_ifd(EXIF_DIRECTORY)[TAKEN] == "2024:01:01 10:00:00"
        assert after.getexif().get_ifd(GPS_DIRECTORY)[1] == "N"
    assert after.info.get("compression") != "raw"


def check() -> None:
    for path in sorted(Path("in").iterdir()):
        print(path, file=sys.stderr)
        before, after = Image.open(path), Image.open(f"out/{path.name}")
        assert getattr(after, "n_frames", 1) == getattr(before, "n_frames", 1)
        assert after.info.get("loop") == before.info.get("loop") or getattr(before, "n_frames", 1) == 1
        for pair in zip(ImageSequence.Iterator(before), ImageSequence.Iterator(after), strict=True):
            compare(*pair, path.name)
    assert THUMBNAIL in Path("in/thumbnail.jpg").read_bytes()
    assert THUMBNAIL not in Path("out/thumbnail.jpg").read_bytes()
