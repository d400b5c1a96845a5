import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

import foldwork
from programs import bits, kernel

IMAGE = np.random.default_rng(0).integers(0, 256, (9, 13, 4), np.uint8)


def interpreted(text):
    return foldwork.compile(text, target="interp")


def test_a_blur_is_numpys():
    padded = np.pad(IMAGE, [(2, 2), (2, 2), (0, 0)], "edge")
    sums = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), (0, 1)).sum((-2, -1))
    blurred = kernel("box_blur")(IMAGE, radius=2)
    assert bits(blurred) == bits(((sums + 12) // 25).astype(np.uint8))
    assert blurred.flags.writeable


def test_any_layout_and_depth():
    blur, turned = kernel("box_blur"), IMAGE[::-1].transpose(1, 0, 2)
    assert bits(blur(turned)) == bits(blur(image=turned.copy()))
    assert bits(blur((IMAGE.astype(np.uint16) << 8).astype(">u2"))) == bits(blur(IMAGE))
    assert bits(blur(Image.fromarray(IMAGE))) == bits(blur(IMAGE))
    deep = interpreted("def result_u16 |x, y| { input_u16(x, y) }")(IMAGE)
    assert bits(deep) == bits(IMAGE.astype(np.uint16) * 257)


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
