import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from harmonize.color.ciede2000 import ciede2000
from harmonize.color.lab import srgb_to_lab

both_precisions = pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
lab_colors = st.tuples(st.integers(0, 100), st.integers(-128, 127), st.integers(-128, 127))

# Sharma, Wu and Dalal, "The CIEDE2000 Color-Difference Formula" (2005), as transcribed by
# scikit-image (BSD-3). Columns: L1, a1, b1, L2, a2, b2 and delta E00.
PUBLISHED_PAIRS = [
    (50.0000, 2.6772, -79.7751, 50.0000, 0.0000, -82.7485, 2.0425),
    (50.0000, 3.1571, -77.2803, 50.0000, 0.0000, -82.7485, 2.8615),
    (50.0000, 2.8361, -74.0200, 50.0000, 0.0000, -82.7485, 3.4412),
    (50.0000, -1.3802, -84.2814, 50.0000, 0.0000, -82.7485, 1.0000),
    (50.0000, -1.1848, -84.8006, 50.0000, 0.0000, -82.7485, 1.0000),
    (50.0000, -0.9009, -85.5211, 50.0000, 0.0000, -82.7485, 1.0000),
    (50.0000, 0.0000, 0.0000, 50.0000, -1.0000, 2.0000, 2.3669),
    (50.0000, -1.0000, 2.0000, 50.0000, 0.0000, 0.0000, 2.3669),
    (50.0000, 2.4900, -0.0010, 50.0000, -2.4900, 0.0009, 7.1792),
    (50.0000, 2.4900, -0.0010, 50.0000, -2.4900, 0.0010, 7.1792),
    (50.0000, 2.4900, -0.0010, 50.0000, -2.4900, 0.0011, 7.2195),
    (50.0000, 2.4900, -0.0010, 50.0000, -2.4900, 0.0012, 7.2195),
    (50.0000, -0.0010, 2.4900, 50.0000, 0.0009, -2.4900, 4.8045),
    (50.0000, -0.0010, 2.4900, 50.0000, 0.0010, -2.4900, 4.8045),
    (50.0000, -0.0010, 2.4900, 50.0000, 0.0011, -2.4900, 4.7461),
    (50.0000, 2.5000, 0.0000, 50.0000, 0.0000, -2.5000, 4.3065),
    (50.0000, 2.5000, 0.0000, 73.0000, 25.0000, -18.0000, 27.1492),
    (50.0000, 2.5000, 0.0000, 61.0000, -5.0000, 29.0000, 22.8977),
    (50.0000, 2.5000, 0.0000, 56.0000, -27.0000, -3.0000, 31.9030),
    (50.0000, 2.5000, 0.0000, 58.0000, 24.0000, 15.0000, 19.4535),
    (50.0000, 2.5000, 0.0000, 50.0000, 3.1736, 0.5854, 1.0000),
    (50.0000, 2.5000, 0.0000, 50.0000, 3.2972, 0.0000, 1.0000),
    (50.0000, 2.5000, 0.0000, 50.0000, 1.8634, 0.5757, 1.0000),
    (50.0000, 2.5000, 0.0000, 50.0000, 3.2592, 0.3350, 1.0000),
    (60.2574, -34.0099, 36.2677, 60.4626, -34.1751, 39.4387, 1.2644),
    (63.0109, -31.0961, -5.8663, 62.8187, -29.7946, -4.0864, 1.2630),
    (61.2901, 3.7196, -5.3901, 61.4292, 2.2480, -4.9620, 1.8731),
    (35.0831, -44.1164, 3.7933, 35.0232, -40.0716, 1.5901, 1.8645),
    (22.7233, 20.0904, -46.6940, 23.0331, 14.9730, -42.5619, 2.0373),
    (36.4612, 47.8580, 18.3852, 36.2715, 50.5065, 21.2231, 1.4146),
    (90.8027, -2.0831, 1.4410, 91.1528, -1.6435, 0.0447, 1.4441),
    (90.9257, -0.5406, -0.9208, 88.6381, -0.8985, -0.7239, 1.5381),
    (6.7747, -0.2908, -2.4247, 5.8714, -0.0985, -2.2286, 0.6377),
    (2.0776, 0.0795, -1.1350, 0.9033, -0.0636, -0.5514, 0.9082),
]


@both_precisions
def test_matches_published_pairs_in_either_order(dtype):
    first, second, expected = torch.tensor(PUBLISHED_PAIRS, dtype=dtype).T[:, None].split(3)
    assert_allclose(ciede2000(first, second), expected, atol=1e-4)
    assert_allclose(ciede2000(second, first), expected, atol=1e-4)


@both_precisions
def test_every_pair_by_broadcasting_matches_colour_science(colour, colors, dtype):
    lab = srgb_to_lab(colors[:, :4]).flatten(1)
    lab[1:, :5] = 0
    expected = colour.difference.delta_E_CIE2000(lab.T[:, None].numpy(), lab.T[None].numpy())
    actual = ciede2000(lab[:, :, None].to(dtype), lab[:, None].to(dtype))
    assert_allclose(actual[0], expected, atol=2e-4 if dtype == torch.float32 else 1e-6)


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(lab_colors, lab_colors)
def test_is_symmetric_and_zero_only_between_equals(first, second):
    lab1, lab2 = (torch.tensor(lab, dtype=torch.float64).view(3, 1, 1) for lab in (first, second))
    assert ciede2000(lab1, lab2).item() == pytest.approx(ciede2000(lab2, lab1).item())
    assert ciede2000(lab1, lab1) < 1e-6
    assert (ciede2000(lab1, lab2) > 0.01) == (first != second)


def test_gradcheck(colors):
    pair = [srgb_to_lab(row[:, None, :6]).requires_grad_() for row in colors.unbind(1)[:2]]
    assert torch.autograd.gradcheck(ciede2000, pair)


def test_gradients_are_finite_between_equals_grays_and_primaries(corners):
    lab = srgb_to_lab(corners)
    ciede2000(lab, lab.mT).sum().backward()
    assert corners.grad.isfinite().all()


@both_precisions
def test_gradient_at_an_exact_gray_is_small(dtype):
    gray = torch.tensor([50, 0, 0], dtype=dtype).view(3, 1, 1).requires_grad_()
    ciede2000(gray, torch.tensor([40, 20, -60], dtype=dtype).view(3, 1, 1)).backward()
    assert gray.grad.abs().max() < 2
