import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from harmonize.mapping.affine import filter_residual
from harmonize.mapping.guided_filter import GuidedFilter


def test_the_local_model_is_ridge_regression_in_each_window():
    rng, epsilon = np.random.default_rng(0), 1e-2
    guide, signal = rng.random((20, 20, 3)), rng.random((20, 20, 1))

    def blur_array(x):
        return gaussian_filter(x, 1.0, truncate=2, axes=(0, 1))

    guide_mean = blur_array(guide)
    covariance = (
        blur_array(guide[..., None] * guide[..., None, :])
        - guide_mean[..., None] * guide_mean[..., None, :]
    )
    target = blur_array(guide * signal) - guide_mean * blur_array(signal)
    slopes = np.linalg.solve(covariance + epsilon * np.eye(3), target[..., None])[..., 0]
    expected = blur_array(
        np.dstack([slopes, blur_array(signal) - (slopes * guide_mean).sum(2, keepdims=True)])
    )

    guide, signal = (torch.from_numpy(x).permute(2, 0, 1)[None] for x in (guide, signal))
    model = GuidedFilter(guide, 1.0, epsilon).fit(signal)[0].permute(1, 2, 0)
    np.testing.assert_allclose(model[4:-4, 4:-4], expected[4:-4, 4:-4], atol=1e-9)


def test_filter_residual_removes_noise_and_preserves_edges():
    image = torch.full((1, 3, 48, 48), 0.2)
    image[..., 21:] = 0.8
    clean = (image - 0.5) / 3
    noise = 0.03 * torch.randn(image.shape, generator=torch.Generator().manual_seed(0))
    error = filter_residual(image, clean + noise) - clean
    assert error.std() < 0.006
    assert error[..., 20:22].abs().max() < 0.025
