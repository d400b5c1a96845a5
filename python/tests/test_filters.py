import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

import foldwork
from programs import bits, kernel

IMAGE = np.random.default_rng(0).integers(0, 256, (9, 13, 4), np.uint8)
DEEP = np.random.default_rng(1).integers(0, 65536, (9, 13, 4), np.uint16)


def interpreted(text):
    return foldwork.compile(text, target="interp")


def windows(image, radius):
    padded = np.pad(image, [(radius, radius), (radius, radius), (0, 0)], "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * radius + 1,) * 2, (0, 1))


def test_a_blur_is_numpys():
    opaque = IMAGE | np.uint8([0, 0, 0, 255])
    sums = windows(opaque, 2).sum((-2, -1))
    blurred = kernel("box_blur")(opaque, radius=2)
    assert bits(blurred) == bits(((sums + 12) // 25).astype(np.uint8))
    assert blurred.flags.writeable


def test_any_layout_and_depth():
    blur, turned = kernel("box_blur"), IMAGE[::-1].transpose(1, 0, 2)
    assert bits(blur(turned)) == bits(blur(image=turned.copy()))
    assert bits(blur((IMAGE.astype(np.uint16) << 8).astype(">u2"), depth=8)) == bits(blur(IMAGE))
    assert bits(blur(Image.fromarray(IMAGE))) == bits(blur(IMAGE))
    deep = interpreted("def result_u16 |x, y| { input_u16(x, y) }")
    assert bits(deep(IMAGE)) == bits(IMAGE)
    assert bits(deep(IMAGE, depth=16)) == bits(IMAGE.astype(np.uint16) * 257)
    with pytest.warns(foldwork.FoldworkWarning, match="depth=8"):
        assert bits(interpreted("def result_u8 |x, y| { input_u8(x, y) }")(DEEP)) == bits((DEEP >> 8) * np.uint16(257))


def ranked(weights, rank):
    around = windows(DEEP, len(weights) // 2).reshape(*DEEP.shape, -1)
    return np.sort(np.repeat(around, np.ravel(weights), -1))[..., rank]


def weighted_mean(pixels, weights):
    """The windows are the last two axes, after the channels."""
    alpha = (pixels[..., 3:, :, :] * weights).sum((-2, -1))
    colour = (pixels[..., :3, :, :] * weights * pixels[..., 3:, :, :]).sum((-2, -1)) / alpha
    return np.concatenate([colour, alpha / weights.sum()], -1)


def with_alpha(colour):
    return np.dstack([colour.clip(0, 65535), DEEP[..., 3]])


def gaussian_blur():
    bell = np.exp(-(np.arange(-4, 5) ** 2) / 8)
    return weighted_mean(windows(DEEP, 4), np.outer(bell, bell))


def mosaic():
    tiles = [DEEP[:, :12], DEEP[:, 12:]]
    means = [weighted_mean(tile.transpose(2, 0, 1), np.ones(tile.shape[:2])) for tile in tiles]
    return np.hstack([np.broadcast_to(mean, tile.shape) for mean, tile in zip(means, tiles, strict=True)])


def sobel():
    slope = np.outer([1, 2, 1], [-1, 0, 1])
    return with_alpha(np.hypot(*((windows(DEEP[..., :3], 1) * each).sum((-2, -1)) for each in (slope, slope.T))))


def exposure():
    level = DEEP[..., :3] / 65535
    light = 2 * np.where(level < 0.04045, level / 12.9231, ((level + 0.055) / 1.055) ** 2.4)
    return with_alpha(65535 * np.where(light < 0.0031308, light * 12.9231, 1.055 * light ** (1 / 2.4) - 0.055))


def equalise():
    own = (DEEP @ [[77], [150], [29], [0]] + 128) >> 8
    rank = (1 + np.sign(own[..., None, None] - windows(own, 8)).mean((-2, -1))) / 2
    return with_alpha(DEEP[..., :3] + 0.4 * (65535 * rank - own))


DISC = [[0, 1, 1, 1, 0], *[[1] * 5] * 3, [0, 1, 1, 1, 0]]
REFERENCES = {
    "median3": lambda: ranked([[1] * 3] * 3, 4),
    "median7": lambda: ranked([[1] * 7] * 7, 24),
    "histogram_median": lambda: ranked([[1, 2, 1], [2, 3, 2], [1, 2, 1]], 7),
    "percentile": lambda: ranked(DISC, 15),
    "box_blur": lambda: weighted_mean(windows(DEEP, 3), np.ones((7, 7))),
} | {reference.__name__: reference for reference in (gaussian_blur, mosaic, sobel, exposure, equalise)}


@pytest.mark.parametrize("name", REFERENCES)
def test_the_gallery_keeps_16_bits(name):
    found = kernel(name)(DEEP)
    assert found.dtype == np.uint16
    # Sobel truncates, and the others round.
    assert np.abs(found - REFERENCES[name]().astype(float)).max() <= (1.05 if name == "sobel" else 0.55)


def test_settings_of_every_kind():
    show = interpreted("""
        @param_i32 on(CHECKBOX, label="On", init=0)
        @param_i32 mode(DROPDOWN, label="Mode", items=["a", "b", "c"])
        @param_f32v2 at(POINTER, label="At")
        @param_i32 seed(SLIDER, label="Seed", min=0, max=9, init=1)
        def result_u8 |x, y| { u8[on, mode, i32(at.y * 100.0), seed] }
    """)
    assert show.parameters == {"on": 0, "mode": 0, "at": (0.5, 0.5), "seed": 1}
    assert show(IMAGE, on=True, mode="c", at=(0, 0.25), seed=np.float32(7), seed_=3)[0, 0].tolist() == [25, 2, 1, 7]


def test_the_hosts_seed_and_colours():
    grain = interpreted("def result_u8 |x, y| { to_u8color(fore_color() * rand()) }")
    assert bits(grain(IMAGE, seed=1)) == bits(grain(IMAGE, seed=1)) != bits(grain(IMAGE, seed=2))
    assert grain(IMAGE, fore="#ff0000").any((0, 1)).tolist() == [True, False, False, True]


def test_layers():
    below = interpreted("def result_u8 |x, y| { input_u8[-1](x, y) }")
    assert below.inputs == ("image", "layer-1")
    assert bits(below(IMAGE, layers={-1: ~IMAGE})) == bits(below(IMAGE, **{"layer-1": ~IMAGE})) == bits(~IMAGE)


@pytest.mark.parametrize(
    ("image", "settings", "message"),
    [
        (IMAGE[..., :3], {}, "height x width x 4"),
        (IMAGE / 255, {}, "uint8 or uint16"),
        (IMAGE[:0], {}, "pixels"),
        (IMAGE, {"radius": 101}, "from 0 to 100"),
        (IMAGE, {"size": 1}, "it has radius"),
        (IMAGE, {"layer1": IMAGE}, "no extra layer"),
    ],
)
def test_a_wrong_argument_is_explained(image, settings, message):
    with pytest.raises(foldwork.UsageError, match=message):
        kernel("box_blur")(image, **settings)


def test_a_pickled_filter_takes_its_files_along(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    Image.fromarray(IMAGE).save(folder / "paper.png")
    (folder / "strings.json").write_text('{"en": {"TITLE": "Paper"}}')
    (folder / "paper.mfg").write_text(
        '@title $TITLE\ndef paper by load("./paper.png")\ndef result_u8 |x, y| { paper(x, y) }'
    )
    stored = pickle.dumps(interpreted(folder))
    shutil.rmtree(folder)
    assert bits(pickle.loads(stored)(~IMAGE)) == bits(IMAGE)


def test_explain_emit_and_errors():
    assert kernel("median3").explain().startswith("median3: sequential order")
    assert "int fw_median3(" in kernel("median3").emit("c")
    with pytest.raises(foldwork.ProgramError, match=r"(?s)kernel\.mfg:1.*nothing"):
        foldwork.compile("def result_u8 |x, y| { nothing }")


def test_a_number_is_never_a_label():
    shade = foldwork.compile("""
        @param_i32 bits(DROPDOWN, label="Bits", items=["1", "2", "4", "0"])
        def result_u8 |x, y| { u8(vec4(bits)) }
    """)
    image = np.zeros((1, 1, 4), np.uint8)
    assert [shade(image, bits=bits)[0, 0, 0] for bits in (0, 1, 2, "0", "1", "4")] == [0, 1, 2, 3, 0, 2]
