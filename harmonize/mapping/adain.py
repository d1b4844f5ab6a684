"""The paper's mapping network: three convolutions, and two AdaIN layers conditioned on the mode."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harmonize.harmony.template import Template

PROFILE_SIZE = 24


def encode_template(template: Template) -> Tensor:
    """Return (B, PROFILE_SIZE). A profile, unlike an index, supports custom modes untrained."""
    return (template.compute_profile(PROFILE_SIZE) / 45).tanh()


class AdaIN(nn.Module):
    """Instance normalization whose scale and bias are predicted from `style` (Huang and Belongie,
    "Arbitrary Style Transfer in Real-time with Adaptive Instance Normalization")."""

    def __init__(self, channels: int, style_size: int) -> None:
        super().__init__()
        self.style = nn.Linear(style_size, 2 * channels)
        nn.init.zeros_(self.style.weight)
        nn.init.zeros_(self.style.bias)

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        scale, bias = self.style(style)[..., None, None].chunk(2, 1)
        # The large epsilon avoids amplifying rounding noise in a uniform image.
        normalized = torch.group_norm(features, features.shape[1], eps=0.01)
        return torch.addcmul(bias, normalized, 1 + scale)


class AdaINNetwork(nn.Module):
    """The convolutions are unpadded, so the caller pads the input by `PADDING` pixels."""

    PADDING = 3

    def __init__(
        self, in_dim: int, out_dim: int, widths: tuple[int, int], style_size: int = PROFILE_SIZE
    ) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(in_dim, widths[0], 3), nn.Conv2d(*widths, 3)
        self.last = nn.Conv2d(widths[1], out_dim, 3)
        self.first_norm, self.second_norm = (AdaIN(width, style_size) for width in widths)
        for layer in (self.first, self.second, self.last):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)  # type: ignore[arg-type]

    def forward(self, padded: Tensor, style: Tensor) -> Tensor:
        features = F.relu(self.first_norm(self.first(padded), style))
        features = F.relu(self.second_norm(self.second(features), style))
        return self.last(features).float()
