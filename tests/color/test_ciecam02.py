import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.testing import assert_close

from harmonize.color.ciecam02 import (
    Appearance,
    Surround,
    ViewingConditions,
    ciecam02_to_xyz,
    srgb_to_ciecam02,
    xyz_to_ciecam02,
)
from harmonize.color.srgb import srgb_to_xyz

CORRELATES = {
    "J": "lightness",
    "C": "chroma",
    "h": "hue",
    "Q": "brightness",
    "M": "colorfulness",
    "s": "saturation",
    "H": "hue_quadrature",
}
DIM_TUNGSTEN = ViewingConditions((1.0985, 1, 0.3558), 30, 0.1, Surround(0.9, 0.59, 0.9), False)
both_conditions = pytest.mark.parametrize(
    "conditions", [ViewingConditions(), DIM_TUNGSTEN], ids=["sRGB", "dim tungsten"]
)


# Inputs: XYZ, the white's XYZ, L_A and Y_b, with an average surround and D from its formula.
# Outputs: J, C, h, Q, M, s and H. Transcribed by colorspacious (MIT) and colour-science (BSD-3).
PUBLISHED_EXAMPLES = [
    # CIE 159:2004
    (
        (19.31, 23.93, 10.14, 98.88, 90, 32.03, 200, 18),
        (48.0314, 38.7789, 191.0452, 183.1240, 38.7789, 46.0177, 240.8885),
        2e-4,
        2e-4,
    ),
    (
        (19.31, 23.93, 10.14, 98.88, 90, 32.03, 20, 18),
        (47.6856, 36.0527, 185.3445, 113.8401, 29.7580, 51.1275, 232.6630),
        2e-4,
        2e-4,
    ),
    # Mark Fairchild's examples
    (
        (19.01, 20, 21.78, 95.05, 100, 108.88, 318.30988618379, 20),
        (41.73109, 0.10471, 219.04841, 195.37131, 0.10884, 2.36031, 278.06070),
        2e-4,
        2e-4,
    ),
    # H is the corrected value; some sources print 399.6.
    (
        (57.06, 43.06, 31.96, 95.05, 100, 108.88, 31.830988618379, 20),
        (65.95523, 48.57050, 19.55739, 152.67220, 41.67327, 52.24549, 399.38837),
        2e-4,
        2e-4,
    ),
    (
        (3.53, 6.56, 2.14, 109.85, 100, 35.58, 318.31, 20),
        (21.79, 46.94, 177.1, 141.17, 48.80, 58.79, 220.4),
        0.01,
        0.05,
    ),
    # H is omitted: the published 305.8 disagrees with the CIE formula, which gives 305.46.
    (
        (19.01, 20, 21.78, 109.85, 100, 35.58, 31.83, 20),
        (42.53, 51.92, 248.9, 122.83, 44.54, 60.22, None),
        0.01,
        0.05,
    ),
]


@pytest.mark.parametrize(("inputs", "expected", "tolerance", "hue_tolerance"), PUBLISHED_EXAMPLES)
def test_matches_published_examples(inputs, expected, tolerance, hue_tolerance):
    xyz, white = np.reshape(inputs[:6], (2, 3)) / 100
    conditions = ViewingConditions(
        tuple(white), inputs[6], inputs[7] / 100, Surround(1, 0.69, 1), False
    )
    appearance = xyz_to_ciecam02(torch.tensor(xyz).view(3, 1, 1), conditions)
    for (symbol, name), value in zip(CORRELATES.items(), expected, strict=True):
        if value is not None:
            limit = hue_tolerance if symbol in "hH" else tolerance
            assert getattr(appearance, name).item() == pytest.approx(value, abs=limit), name


@both_conditions
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-7), (torch.float32, 0.01)])
def test_matches_colour_science(colour, colors, conditions, dtype, tolerance):
    surround = conditions.surround
    expected = colour.XYZ_to_CIECAM02(
        100 * srgb_to_xyz(colors).movedim(0, -1).numpy(),
        100 * np.array(conditions.white),
        conditions.adapting_luminance,
        100 * conditions.background,
        colour.appearance.InductionFactors_CIECAM02(
            surround.adaptation, surround.impact, surround.induction
        ),
        conditions.discount_illuminant,
    )
    appearance = srgb_to_ciecam02(colors.to(dtype), conditions)
    # Between blue and red, colour-science adds a knot at 360° that the CIE's table lacks.
    comparable = (expected.h > 21) & (expected.h < 237)
    for symbol, name in CORRELATES.items():
        error = np.abs(getattr(appearance, name)[0].numpy() - getattr(expected, symbol))
        assert (error[comparable] if symbol == "H" else error).max() < tolerance, name


@both_conditions
def test_round_trip(colors, corners, conditions):
    for rgb in (colors.to(corners.dtype), corners.detach()):
        xyz = ciecam02_to_xyz(srgb_to_ciecam02(rgb, conditions))
        assert_allclose(xyz, srgb_to_xyz(rgb), atol=1e-5 if rgb.dtype == torch.float32 else 1e-9)


def test_grays_have_no_chroma_and_span_0_to_100():
    appearance = srgb_to_ciecam02(torch.linspace(0, 1, 256).expand(3, 1, 256))
    assert appearance.chroma.max() < 0.01
    assert_allclose(appearance.lightness[0, 0, [0, -1]], [0, 100], atol=1e-3)


def test_leading_dimensions_are_a_batch(colors):
    batch = torch.stack([colors, 1 - colors])[None]
    assert_close(srgb_to_ciecam02(batch).hue[0, 1], srgb_to_ciecam02(1 - colors).hue)


def test_gradcheck_forward_and_inverse(colors):
    def compute_correlates(rgb):
        appearance = srgb_to_ciecam02(rgb)
        return tuple(getattr(appearance, name) for name in CORRELATES.values())

    rgb = colors[:, :1, :4].requires_grad_()
    assert torch.autograd.gradcheck(compute_correlates, rgb)
    inputs = [value.detach().requires_grad_() for value in compute_correlates(rgb)[:3]]
    assert torch.autograd.gradcheck(lambda *jch: ciecam02_to_xyz(Appearance(*jch)), inputs)


@pytest.mark.parametrize("name", CORRELATES.values())
def test_gradients_are_bounded_on_grays_and_primaries(corners, name):
    getattr(srgb_to_ciecam02(corners), name).sum().backward()
    # Saturation is the square root of a ratio, so its gradient is large just above black.
    max_per_level = 1e4 if name == "saturation" else 15
    assert corners.grad.abs().max() < 255 * max_per_level


def test_inverse_has_finite_gradients_on_grays_and_primaries(corners):
    ciecam02_to_xyz(srgb_to_ciecam02(corners)).sum().backward()
    assert corners.grad.isfinite().all()


def test_hue_gradient_is_bounded_near_gray(colors):
    rgb = (0.5 + torch.logspace(-8, -1, 50) * (colors - 0.5)).requires_grad_()
    srgb_to_ciecam02(rgb).hue.sum().backward()
    assert rgb.grad.abs().max() < 255 * 90  # 90 degrees per 8-bit level


def test_colors_outside_the_gamut_stay_finite(colors):
    rgb = (2 * colors - 0.5).float().requires_grad_()
    appearance = srgb_to_ciecam02(rgb)
    total = (appearance.lightness + appearance.chroma + appearance.hue).sum()
    total.backward()
    assert total.isfinite()
    assert appearance.chroma.max() < 3000
    assert rgb.grad.isfinite().all()
