import numpy as np
import pytest
import torch
from scipy.fft import dctn

from harmonize.media.tensors import pixels_to_tensor
from harmonize.ratings.features.quality import (
    FEATURE_NAMES,
    compute_inverse_sci,
    compute_quality_features,
)


@pytest.fixture
def image(read_demo_image):
    return pixels_to_tensor(read_demo_image("coffee")[100:165, 200:290])


def test_identical_images_have_similarity_one(image):
    expected = [0 if "spread" in name else 1 for name in FEATURE_NAMES]
    assert compute_quality_features(image, image) == pytest.approx(expected, abs=1e-5)


def test_channel_swap_changes_hue_but_not_saturation(image):
    actual = dict(zip(FEATURE_NAMES, compute_quality_features(image, image.flip(1)), strict=True))
    assert actual["hue similarity mean"] < 0.3
    assert actual["saturation similarity mean"] == pytest.approx(1)


def test_similarities_decrease_with_noise(image):
    noise = torch.randn(image.shape, generator=torch.Generator().manual_seed(0))
    rows = [
        compute_quality_features(image, (image + sigma * noise).clamp(0, 1))
        for sigma in (0.01, 0.05, 0.2)
    ]
    assert (np.diff(rows, axis=0)[:, ::2] < 0).all()


def test_inverse_sci_is_the_ratio_of_the_dct_moments():
    block = np.random.default_rng(0).uniform(0, 255, (4, 4))
    amplitudes, squared = (
        0.25 + abs(dctn(block, norm="ortho")),
        np.square(np.indices((4, 4))).sum(0),
    )
    expected = (squared**2 * amplitudes).sum() / (squared * amplitudes).sum()
    assert compute_inverse_sci(torch.tensor(block).float()[None]).item() == pytest.approx(
        expected, 1e-5
    )
