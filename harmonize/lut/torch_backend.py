"""Baking a transform into a 3D LUT, and tetrahedral interpolation in torch.

The LUT is indexed by encoded sRGB but stores linear light, so interpolation preserves luminance.
(Encoded entries would darken a color between a red entry and a green one.) That equals decoding
with a piecewise linear sRGB curve, which `encode_like_lattice` inverts, so the identity is exact.
"""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.encoding import Encoding
from harmonize.color.hue import get_channel_extremes
from harmonize.color.srgb import linear_to_srgb, mix_channels, srgb_to_linear

ColorFunction = Callable[[Colors], Tensor]
"""Maps sRGB colors (B or 1, 3, H, W) to linear sRGB, as a pointwise `ColorTransform` does."""

LUT_SIZE = 33
_FIXED_RADIUS = 1.5  # in cells: the color's own, plus a margin for the error of a CMYK conversion


def make_identity_lut(size: int, device: torch.device) -> Tensor:
    """Return evenly spaced colors, (1, 3, 1, size ** 3), with blue varying fastest."""
    axis = torch.linspace(0, 1, size, device=device)
    return torch.stack(torch.meshgrid(axis, axis, axis, indexing="ij")).view(1, 3, 1, -1)


@cache
def get_lattice(device: torch.device) -> Colors:
    """Return the input color of each LUT entry."""
    with torch.inference_mode(False):
        return Colors.from_srgb(make_identity_lut(LUT_SIZE, device))


def encode_like_lattice(linear: Tensor) -> Tensor:
    """Invert the sRGB curve as linearly interpolated between the lattice points."""
    last = LUT_SIZE - 1
    cell = (linear_to_srgb(linear.detach()) * last).floor().clamp(0, last - 1)
    low, high = srgb_to_linear(cell / last), srgb_to_linear((cell + 1) / last)
    return (cell + (linear - low) / (high - low)) / last


def find_tetrahedra(rgb: Tensor, size: int = LUT_SIZE) -> tuple[Tensor, Tensor]:
    """Return the indices and weights of the four entries around each color, each (B, 4, H * W).

    All tetrahedra of a cell share its gray diagonal, so grays stay gray; trilinear would tint them.
    """
    scaled = rgb.flatten(2)[:, :, None] * (size - 1)
    cell = scaled.detach().floor().clamp(0, size - 2)
    fraction = scaled - cell
    low, high = get_channel_extremes(fraction)
    middle = fraction.sum(1, keepdim=True) - low - high
    weights = torch.cat([1 - high, high - middle, middle - low, low], 1)

    # The path from the cell's black corner to its white one takes the axes by decreasing fraction.
    red, green, blue = fraction.detach().split(1, 1)
    rg, rb, gb = ((a >= b).to(rgb.dtype) for a, b in ((red, green), (red, blue), (green, blue)))
    rank = torch.cat([2 - rg - rb, 1 + rg - gb, rb + gb], 1)
    corners = [cell + (step - rank).clamp(0, 1) for step in range(4)]
    indices = [(c[:, 0] * size + c[:, 1]) * size + c[:, 2] for c in corners]
    return torch.cat(indices, 1).long(), weights[:, :, 0]


def interpolate_lut(entries: Tensor, indices: Tensor, weights: Tensor) -> Tensor:
    """Evaluate `entries` (B, C, 1, N) at the output of `find_tetrahedra`: (B, C, H * W)."""
    indices = indices.flatten(1)[:, None].expand(-1, entries.shape[1], -1)
    return (entries[:, :, 0].gather(2, indices).unflatten(2, (4, -1)) * weights[:, None]).sum(2)


def apply_transform(transform: ColorFunction, rgb: Tensor) -> Tensor:
    """Render sRGB images (B, 3, H, W) through the transform's LUT; differentiable in both."""
    indices, weights = find_tetrahedra(rgb)
    indices, colors = indices.flatten(1), get_lattice(rgb.device).rgb.to(rgb.dtype)
    if rgb.is_cpu:
        # An image uses few entries. Counting them would synchronize a GPU, which bakes all.
        used = torch.zeros(len(rgb), LUT_SIZE**3, dtype=torch.bool).scatter_(1, indices, True)
        to_compact = used.cumsum(1) * used
        to_full = torch.zeros(len(rgb), int(to_compact.max()) + 1, dtype=torch.long)
        to_full.scatter_(1, to_compact, torch.arange(LUT_SIZE**3).expand_as(to_compact))
        indices = to_compact.gather(1, indices)
        colors = colors[0, :, 0, to_full].transpose(0, 1)[:, :, None]
    entries = transform(Colors.from_srgb(colors)).expand(len(rgb), -1, -1, -1)
    return encode_like_lattice(interpolate_lut(entries, indices, weights).view_as(rgb))


def bake_lut(
    transform: ColorFunction, encoding: Encoding, fixed_colors: Sequence[Tensor] = ()
) -> Tensor:
    """Return all entries, (B, 3, 1, LUT_SIZE ** 3), in the primaries of `encoding`.

    The entries around each of `fixed_colors`, sRGB (1, 3, 1, 1), are exactly the identity.
    """
    colors = get_lattice(torch.device("cpu"))
    change = encoding.apply_in_srgb(transform, colors) - colors.linear
    for color in fixed_colors:
        linear = srgb_to_linear(color)
        linear = mix_channels(encoding.from_srgb, linear) if encoding.to_srgb else linear
        distance = get_channel_extremes((colors.rgb - linear_to_srgb(linear)).abs())[1]
        change = change * (distance > _FIXED_RADIUS / (LUT_SIZE - 1))
    # Under a pure gamma curve, rounding error would be visible in a channel that was exactly 0.
    return colors.linear + torch.nn.functional.hardshrink(change, 1e-5)
