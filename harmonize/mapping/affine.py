"""The paper's model: I' = a * I + b, with a and b predicted for every pixel."""

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harmonize.color.colors import Colors
from harmonize.color.srgb import srgb_to_linear
from harmonize.harmony.template import Template
from harmonize.mapping.adain import AdaINNetwork, encode_template
from harmonize.mapping.guided_filter import GuidedFilter, apply_linear_model
from harmonize.mapping.problem import MappingProblem
from harmonize.transforms.base import ColorTransform

FILTER_SIGMA = 1.2  # truncated at two sigmas, this is the paper's 5 x 5 window
FILTER_SCALES = (1, 2, 4)
FILTER_EPSILON = 1e-3
MAX_INPUT_SIZE = 1024
"""The network needs 400 bytes per pixel, so larger images get an upsampled residual."""


class PixelAffine(nn.Module):
    kind, pointwise = "PixelAffine", False

    def __init__(self, widths: tuple[int, int] = (32, 64)) -> None:
        super().__init__()
        self.widths, self.network = widths, AdaINNetwork(3, 6, widths)

    def forward(self, problem: MappingProblem) -> "PixelTransform":
        return PixelTransform(self, problem.target.template)

    def map_pixels(self, image: Tensor, template: Template) -> Tensor:
        padded = F.pad(image, [self.network.PADDING] * 4, "replicate")
        scale, offset = self.network(padded, encode_template(template)).split(3, 1)
        return (scale * image + offset).clamp(0, 1)


@dataclass(frozen=True)
class PixelTransform(ColorTransform):
    """Runs the network on whole images, then, outside training, the paper's post-processing."""

    model: PixelAffine
    template: Template
    strength: float = 1.0

    @property
    def pointwise(self) -> bool:
        return False

    def scale_strength(self, strength: float) -> "PixelTransform":
        return replace(self, strength=self.strength * strength)

    def __call__(self, colors: Colors) -> Tensor:
        rgb, size = colors.rgb.to(self.template.anchor.device), colors.rgb.shape[2:]
        downsampled = F.avg_pool2d(rgb, -(-max(size) // MAX_INPUT_SIZE), ceil_mode=True)
        residual = self.model.map_pixels(downsampled, self.template) - downsampled
        residual = residual if self.model.training else filter_residual(downsampled, residual)
        residual = self.strength * F.interpolate(residual, size, mode="bilinear")
        return srgb_to_linear((rgb + residual).clamp(0, 1)).to(colors.rgb.device)


def filter_residual(image: Tensor, residual: Tensor) -> Tensor:
    """The paper's post-processing: edge-aware smoothing of `residual` at several scales."""
    filtered = []
    for scale in FILTER_SCALES:
        guide, downsampled = (F.avg_pool2d(x, scale, ceil_mode=True) for x in (image, residual))
        models = map(GuidedFilter(guide, FILTER_SIGMA, FILTER_EPSILON).fit, downsampled.split(1, 1))
        filtered.append(torch.cat([apply_linear_model(model, image) for model in models], 1))
    return torch.stack(filtered).mean(0)
