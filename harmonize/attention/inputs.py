"""Input preprocessing for the attention networks."""

import torch.nn.functional as F
from torch import Tensor

from harmonize.color.srgb import get_constant

ChannelValues = tuple[float, float, float]
IMAGENET_STATISTICS: tuple[ChannelValues, ChannelValues] = (
    (0.485, 0.456, 0.406),
    (0.229, 0.224, 0.225),
)


def normalize_channels(image: Tensor, mean: ChannelValues, std: ChannelValues) -> Tensor:
    center, scale = get_constant((mean, std), image.dtype, image.device).view(2, 3, 1, 1)
    return (image - center) / scale


def resize_square(image: Tensor, size: int) -> Tensor:
    if image.shape[2:] == (2 * size, 2 * size):
        # The common case; several times faster than torch's resampling functions.
        rows = image[..., ::2, :] + image[..., 1::2, :]
        return (rows[..., ::2] + rows[..., 1::2]) / 4
    return F.interpolate(image, (size, size), mode="bilinear", antialias=True)
