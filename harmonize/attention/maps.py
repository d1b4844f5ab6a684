"""The attention maps of an image, and the paper's weights w and field s."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

SALIENCY_WEIGHT = 0.7  # the paper's alpha; its beta is 1 - alpha
TEXTURE_WINDOW, TEXTURE_THRESHOLD = 15, 1.2


@dataclass(frozen=True)
class Attention:
    """Three maps (B, 1, H, W) and one probability (B, 1, 1, 1), each from 0 to 1."""

    saliency: Tensor
    foreground: Tensor
    skin: Tensor
    graphic: Tensor
    """The probability of a drawing, poster or screenshot, as opposed to a photograph."""

    @property
    def weights(self) -> Tensor:
        """w: the weight of each pixel in the harmony terms."""
        return torch.lerp(self.foreground, self.saliency, SALIENCY_WEIGHT)

    @property
    def salient(self) -> Tensor:
        """1 where saliency and foreground agree, else 0."""
        return (self.saliency > 0.5) * self.foreground


def compute_tolerance_field(image: Tensor, salient: Tensor) -> Tensor:
    """s: 1 in the `salient` region, 2 in uneven texture, which masks change, and 1.5 elsewhere."""
    gray = F.pad(image.mean(1, keepdim=True), (0, 1, 0, 1), "replicate")
    gradient = torch.hypot(gray.diff(dim=2)[..., :-1], gray.diff(dim=3)[..., :-1, :])
    moments, radius = torch.cat([gradient, gradient.square()], 1), TEXTURE_WINDOW // 2
    for window, padding in (((TEXTURE_WINDOW, 1), (radius, 0)), ((1, TEXTURE_WINDOW), (0, radius))):
        moments = F.avg_pool2d(moments, window, 1, padding, count_include_pad=False)
    variance = moments[:, 1:] - moments[:, :1].square()
    is_textured = variance > TEXTURE_THRESHOLD * variance.mean((2, 3), keepdim=True) + 1e-9
    return torch.lerp(1.5 + 0.5 * is_textured, torch.ones_like(salient), salient)
