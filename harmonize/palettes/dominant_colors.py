"""An image's dominant chromatic colors, and the backgrounds of a given color."""

import torch.nn.functional as F
from torch import Tensor

from harmonize.color.hex_colors import RGB
from harmonize.color.lab import compute_norm, lab_to_chroma, srgb_to_lab
from harmonize.palettes.extract import extract_palette

MIN_CHROMAS = (20.0, 10.0)
"""The C*ab from which a pixel is chromatic. The second applies if no pixel reaches the first."""
MAX_RGB_DISTANCE = 12 / 255
MIN_BACKGROUND_SHARE = 0.04


def find_dominant_colors(thumbnail: Tensor) -> dict[RGB, float]:
    """Return the chromatic colors with their shares, largest first."""
    chroma = lab_to_chroma(srgb_to_lab(thumbnail))
    vivid, tinted = (chroma > minimum for minimum in MIN_CHROMAS)
    return _extract_shares(thumbnail, vivid if vivid.any() else tinted)


def find_backgrounds(color: Tensor, thumbnail: Tensor) -> list[RGB]:
    """Return the colors that surround `color`, (1, 3, 1, 1), largest first."""
    region = F.max_pool2d((compute_norm(thumbnail - color) < MAX_RGB_DISTANCE).float(), 4)
    border = F.max_pool2d(region, 5, 1, 2) > F.max_pool2d(region, 3, 1, 1)  # past the antialiasing
    shares = _extract_shares(thumbnail, border)
    return [background for background, share in shares.items() if share >= MIN_BACKGROUND_SHARE]


def _extract_shares(thumbnail: Tensor, mask: Tensor) -> dict[RGB, float]:
    if not mask.any():
        return {}
    palette = extract_palette(thumbnail, mask.float())
    return dict(zip(palette.colors, palette.shares, strict=True))
