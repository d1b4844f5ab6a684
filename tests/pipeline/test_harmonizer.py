import pickle

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from harmonize import HarmonizeError
from harmonize.harmony.mode import load_named_modes

MODES = ["auto", *load_named_modes()]
FORCED = {"mode": "complementary", "anchor": 100, "strength": 1.0}


def array_to_tensor(array):
    return torch.tensor(array).permute(2, 0, 1) / 255


def compute_max_level_error(tensor, array):
    return (tensor.detach().cpu() - array_to_tensor(array)).abs().max().item() * 255


@pytest.mark.parametrize("options", [{}, FORCED])
@pytest.mark.parametrize("name", ["astronaut", "poster"])
def test_all_input_types_give_the_same_result(harmonizer, read_demo_image, tmp_path, name, options):
    array = read_demo_image(name)
    expected = harmonizer(array, **options)
    assert np.abs(expected.image.astype(int) - array).max() > 10

    Image.fromarray(array).save(tmp_path / "a.png")
    assert_array_equal(harmonizer(tmp_path / "a.png", **options).image, expected.image)
    pil = harmonizer(Image.fromarray(array), **options).image
    assert isinstance(pil, Image.Image)
    assert_array_equal(pil, expected.image)
    floats = harmonizer(array / 255, **options).image
    assert floats.dtype == np.float64
    assert_allclose(floats * 255, expected.image, atol=1.1)
    for tensor in (array_to_tensor(array), array_to_tensor(array).requires_grad_()):
        result = harmonizer(tensor, **options)
        assert (result.mode, result.anchor) == (expected.mode, expected.anchor)
        assert compute_max_level_error(result.image, expected.image) <= 1.1


def test_batch_matches_individual_images(harmonizer, read_demo_image):
    arrays = np.stack(
        [read_demo_image(name)[:400, :400] for name in ("astronaut", "poster", "coffee")]
    )
    singles = [harmonizer(array) for array in arrays]
    assert_allclose(harmonizer(arrays).image, [result.image for result in singles], atol=1)
    assert harmonizer(list(arrays)).mode == [result.mode for result in singles]
    batched = harmonizer(torch.stack([array_to_tensor(array) for array in arrays]).requires_grad_())
    assert batched.anchor == [result.anchor for result in singles]
    assert (
        max(map(compute_max_level_error, batched.image, (result.image for result in singles)))
        <= 1.1
    )


@settings(max_examples=60)
@given(
    size=st.sampled_from([(1, 1), (1, 5000), (5000, 1), (16, 16), (37, 401)]),
    channels=st.sampled_from([3, 4]),
    dtype=st.sampled_from([np.uint8, np.uint16, np.float32, np.float64]),
    mode=st.sampled_from(MODES),
    anchor=st.sampled_from(["auto", "dominant", "#0af"]) | st.floats(-720, 720),
    strength=st.just(0) | st.floats(0, 1),
    protect=st.sampled_from(["none", "skin", "skin,subject"]),
)
def test_only_the_color_of_colored_pixels_changes(
    harmonizer, size, channels, dtype, mode, anchor, strength, protect
):
    peak = 1 if np.issubdtype(dtype, np.floating) else np.iinfo(dtype).max
    image = (np.random.default_rng(0).random((*size, channels)) * peak).astype(dtype)
    gray = np.random.default_rng(1).random(size) < 0.3
    image[gray, :3] = image[gray, :1]
    original = image.copy()

    result = harmonizer(image, mode, anchor, strength, protect).image

    assert_array_equal(image, original)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert 0 <= result.min() <= result.max() <= peak * 1.000001
    assert_array_equal(result[..., 3:], image[..., 3:])
    assert_allclose(result[gray], image[gray], atol=2e-5 if peak == 1 else 0, rtol=0)
    if strength == 0:
        assert_array_equal(result, image)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("color", [(0, 0, 0), (255, 255, 255), (119, 119, 119), (200, 40, 90)])
def test_uniform_image_is_unchanged_in_every_mode(harmonizer, mode, color):
    image = np.full((16, 16, 3), color, np.uint8)
    assert_array_equal(harmonizer(image, mode, strength=1).image, image)


def test_gray_images_are_unchanged(harmonizer):
    ramp = np.arange(256, dtype=np.uint8)[None]
    assert_array_equal(harmonizer(ramp, **FORCED).image, ramp)
    assert harmonizer(Image.fromarray(ramp), **FORCED).image.mode == "L"


def test_transparent_pixels_do_not_affect_the_fit(harmonizer, read_demo_image):
    first = np.dstack([read_demo_image("poster"), np.full((640, 480), 255, np.uint8)])
    first[300:, :, 3] = 0
    second = first.copy()
    second[300:, :, :3] = (255, 0, 200)
    assert_array_equal(harmonizer(first).image[:300], harmonizer(second).image[:300])


def test_result_is_differentiable(harmonizer, read_demo_image):
    image = array_to_tensor(read_demo_image("poster")).requires_grad_()
    with torch.autocast("cpu"):
        result = harmonizer(image, **FORCED).image
    assert result.dtype == torch.float32
    assert (
        compute_max_level_error(result, harmonizer(read_demo_image("poster"), **FORCED).image)
        <= 1.1
    )
    result[0].sum().backward()
    assert image.grad.isfinite().all()
    assert image.grad[1].abs().mean() > 0.05  # red now depends on green


def test_harmonizer_is_picklable(harmonizer, read_demo_image):
    copy = pickle.loads(pickle.dumps(harmonizer))
    assert_array_equal(
        copy(read_demo_image("rocket")).image, harmonizer(read_demo_image("rocket")).image
    )


def test_mode_accepts_a_sector_list(harmonizer, read_demo_image):
    named = harmonizer(read_demo_image("poster"), "triadic", 10)
    custom = harmonizer(read_demo_image("poster"), [(0, 30), (120, 30), (240, 30)], 10)
    assert custom.mode == "custom"
    assert_array_equal(custom.image, named.image)


@pytest.mark.parametrize(("anchor", "hue"), [("#00F", 240), ("#ff8000", 30.12), ("-30", 330)])
def test_anchors_are_hsv_hues(harmonizer, anchor, hue):
    assert harmonizer(np.zeros((2, 2, 3), np.uint8), anchor=anchor).anchor == hue


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"mode": "pentadic"}, "unknown mode"),
        ({"anchor": "reddish"}, "anchor=.* is invalid"),
        ({"anchor": float("nan")}, "anchor=.* is invalid"),
        ({"anchor": "008800"}, "anchor=.* is invalid"),
        ({"image": torch.zeros(3, 8, 8).long()}, "uint8"),
        ({"anchor": "#777"}, "no hue"),
        ({"strength": 80}, "expected 0 to 1"),
        ({"protect": "sky"}, "protect=.sky. is invalid"),
        ({"mask": np.ones((4, 40), bool)}, "not the shape"),
        ({"image": np.zeros((3, 8, 8), np.uint8)}, "must be"),
        ({"image": np.zeros((8, 8, 3), int)}, "uint8"),
        ({"image": np.full((8, 8, 3), 255.0)}, "Divide by 255"),
        ({"image": torch.zeros(8, 8, 3)}, "must be"),
        ({"image": None}, "cannot harmonize"),
        ({"image": "missing.jpg"}, "missing.jpg"),
    ],
)
def test_invalid_input_raises_an_error_with_the_cause(harmonizer, arguments, cause):
    with pytest.raises(HarmonizeError, match=cause):
        harmonizer(**{"image": np.zeros((8, 8, 3), np.uint8), **arguments})
