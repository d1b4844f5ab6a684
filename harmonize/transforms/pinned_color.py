"""Steps that send one color to another, or to itself, with its tints and antialiased edges."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.falloff import compute_falloff
from harmonize.color.hue import compute_channel_range, subtract_hues
from harmonize.color.lab import compute_norm
from harmonize.color.srgb import srgb_to_linear
from harmonize.harmony.template import NEUTRAL_CHROMA
from harmonize.lut.torch_backend import (
    LUT_SIZE,
    apply_transform,
    find_tetrahedra,
    get_lattice,
    interpolate_lut,
)
from harmonize.transforms.base import ColorTransform

CELL_SIZE = 1 / (LUT_SIZE - 1)
# Falloff ranges: in degrees of hue, then in RGB distance from the color and from a blend with it.
HUE_START, HUE_END = 6.0, 20.0
RGB_START, RGB_END = 2.2 * CELL_SIZE, 4.5 * CELL_SIZE
"""The start covers all LUT entries adjacent to the color."""
EDGE_START, EDGE_END = 1.2 * CELL_SIZE, 3.5 * CELL_SIZE


@dataclass(frozen=True)
class PinnedColor:
    source: Tensor
    """sRGB, (1, 3, 1, 1)."""
    result: Tensor
    with_hue: bool
    """Whether every color of this hue follows; unnecessary if none of them changes."""
    edges: Tensor
    """(N, 2, 3, 1, 1): each background color before and after the transform."""

    def fit_edges(self, backgrounds: Tensor, base: ColorTransform) -> Self:
        """`backgrounds` is (1, 3, 1, N). Where their edge colors overlap, the first one wins."""
        if not backgrounds.numel():
            return self
        edges = torch.cat([backgrounds, apply_transform(base, backgrounds)])
        return replace(self, edges=edges.movedim(3, 0).flip(0)[..., None])

    def __call__(self, colors: Colors, linear: Tensor) -> Tensor:
        source = Colors.from_srgb(self.source.to(linear))
        offset = self.result.to(linear) - source.rgb
        chromatic, has_hue = _compute_chroma_mask(colors), _compute_chroma_mask(source)

        def blend_in(change: Tensor, weight: Tensor) -> Tensor:
            return torch.lerp(linear, srgb_to_linear((colors.rgb + change).clamp(0, 1)), weight)

        if self.with_hue:  # blends with white, gray and black share the hue
            weight = compute_falloff(
                subtract_hues(colors.hue, source.hue).abs(), HUE_START, HUE_END
            )
            alpha = compute_channel_range(colors.rgb) / compute_channel_range(source.rgb).clamp(
                min=0.01
            )
            linear = blend_in(alpha.clamp(max=1.5) * offset, weight * chromatic * has_hue)
        relative = colors.rgb - source.rgb
        for old, new in self.edges.to(linear):
            direction = old - source.rgb
            alpha = (relative * direction).sum(1, keepdim=True) / compute_norm(direction).square()
            alpha = alpha.clamp(0, 1)
            weight = compute_falloff(
                compute_norm(relative - alpha * direction), EDGE_START, EDGE_END
            )
            # A blend of opposite hues passes through gray, which must stay gray.
            weight = weight * (1 - has_hue * (1 - chromatic))
            linear = blend_in(offset.lerp(new - old, alpha), weight)
        return blend_in(offset, compute_falloff(compute_norm(relative), RGB_START, RGB_END))


@dataclass(frozen=True)
class PinResiduals:
    """Corrects the LUT entries around pinned colors, so that interpolation gives each exactly."""

    sources: Tensor
    """sRGB, (1, 3, 1, N)."""
    coefficients: Tensor
    """Linear light, (3, N)."""

    @classmethod
    def fit(cls, sources: Tensor, results: Tensor, base: ColorTransform) -> Self:
        lattice, tetrahedra = get_lattice(sources.device), find_tetrahedra(sources)
        expected = interpolate_lut(lattice.linear, *find_tetrahedra(results))[0]
        residuals = expected - interpolate_lut(base(lattice), *tetrahedra)[0]
        kernel = interpolate_lut(_compute_basis(sources, lattice.rgb), *tetrahedra)[0]
        # Sources within one LUT cell cannot be told apart, so the inverse is truncated.
        return cls(sources, residuals @ torch.linalg.pinv(kernel, rtol=0.02))

    def __call__(self, colors: Colors, linear: Tensor) -> Tensor:
        basis = _compute_basis(self.sources.to(linear), colors.rgb)
        return linear + (self.coefficients.to(linear) @ basis.flatten(2)).view_as(colors.rgb)


def _compute_basis(sources: Tensor, rgb: Tensor) -> Tensor:
    """Return (B, N, H, W): a bump around each source."""
    distance = compute_norm(rgb[:, None] - sources.movedim(3, 1)[..., None])[:, :, 0]
    return compute_falloff(distance, 0, RGB_END)


def _compute_chroma_mask(colors: Colors) -> Tensor:
    return 1 - compute_falloff(colors.chroma, NEUTRAL_CHROMA, 4 * NEUTRAL_CHROMA)
