"""The guided filter (He, Sun and Tang, "Guided Image Filtering"), with a color guide."""

import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize.color.srgb import disable_autocast


class GuidedFilter:
    """`guide` is (B, 3, H, W). The Gaussian windows are truncated at 2 * `sigma`."""

    def __init__(self, guide: Tensor, sigma: float, epsilon: float) -> None:
        self.guide = guide
        self._vertical = make_gaussian_window(guide.shape[2], sigma, guide)
        self._horizontal = make_gaussian_window(guide.shape[3], sigma, guide)
        moments = torch.cat([guide, guide * guide, guide * guide.roll(1, 1)], 1)
        self._mean, squares, products = self._blur_image(moments).split(3, 1)
        variance = squares - self._mean.square() + epsilon
        covariance = products - self._mean * self._mean.roll(1, 1)

        # Invert by cofactors. In channel i, `covariance` pairs i with i - 1, `following` pairs i
        # with i + 1, and `others` pairs the remaining two, so one expression gives three cofactors.
        following, others = covariance.roll(-1, 1), covariance.roll(1, 1)
        diagonal = variance.roll(1, 1) * variance.roll(-1, 1) - others * others
        cofactors = following * others - covariance * variance.roll(-1, 1)
        terms = variance * diagonal + covariance * cofactors + following * cofactors.roll(-1, 1)
        determinant = terms[:, :1]
        self._diagonal, self._cofactors = diagonal / determinant, cofactors / determinant

    def fit(self, signal: Tensor) -> Tensor:
        """Regress `signal`, (B, 1, H, W), on the guide's color in a window around each pixel.

        Returns three slopes and an offset, (B, 4, H, W). They are smooth, so they can be upsampled.
        """
        moments = torch.cat([signal, self.guide * signal], 1)
        signal_mean, products = self._blur_image(moments).split([1, 3], 1)
        target = products - self._mean * signal_mean
        slopes = self._diagonal * target + self._cofactors * target.roll(1, 1)
        slopes = slopes + (self._cofactors * target).roll(-1, 1)
        offset = signal_mean - (slopes * self._mean).sum(1, keepdim=True)
        return self._blur_image(torch.cat([slopes, offset], 1))

    def _blur_image(self, image: Tensor) -> Tensor:
        # On maps this small, two matrix products are faster than a convolution.
        with disable_autocast(image.device):
            return self._vertical @ image @ self._horizontal.T


def apply_linear_model(model: Tensor, guide: Tensor) -> Tensor:
    """Evaluate `model`, from `GuidedFilter.fit`, at the resolution of `guide`."""
    if model.shape[2:] != guide.shape[2:]:
        model = F.interpolate(model, guide.shape[2:], mode="bilinear")
    return (model[:, :3] * guide).sum(1, keepdim=True) + model[:, 3:]


def make_gaussian_window(length: int, sigma: float, reference: Tensor) -> Tensor:
    """Return a matrix whose row i holds the Gaussian weights around pixel i, which sum to 1."""
    position = torch.arange(length, device=reference.device, dtype=reference.dtype)
    distance = (position[:, None] - position).abs() / sigma
    return (-distance.square() / 2).masked_fill(distance > 2, -torch.inf).softmax(1)
