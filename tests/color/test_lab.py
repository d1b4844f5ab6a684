import numpy as np
import pytest
import torch
from kornia.color import rgb_to_lab
from numpy.testing import assert_allclose

from harmonize.color.lab import lab_to_chroma, srgb_to_lab


@pytest.mark.parametrize("exposure", [1, 0.1], ids=["bright", "near the knee"])
def test_lab_and_chroma_match_kornia(colors, exposure):
    expected = rgb_to_lab(exposure * colors).numpy()
    lab = srgb_to_lab(exposure * colors)
    # kornia's matrix and white point have more digits than those in the sRGB standard.
    assert_allclose(lab, expected, atol=0.025)
    assert_allclose(lab_to_chroma(lab)[0], np.hypot(*expected[1:]), atol=0.025)


def test_grays_have_no_chroma_and_span_0_to_100():
    lab = srgb_to_lab(torch.linspace(0, 1, 256).expand(3, 1, 256))
    assert lab_to_chroma(lab).max() < 1e-3
    assert_allclose(lab[0, 0, [0, -1]], [0, 100], atol=1e-4)


def test_gradcheck(colors):
    assert torch.autograd.gradcheck(srgb_to_lab, colors[:, :2, :4].requires_grad_())


def test_chroma_has_a_bounded_gradient_on_grays_and_primaries(corners):
    lab_to_chroma(srgb_to_lab(corners)).sum().backward()
    assert corners.grad.abs().max() < 500
