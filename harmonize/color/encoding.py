"""RGB encodings: a transfer curve per channel, and a matrix for the primaries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.hue import get_channel_extremes
from harmonize.color.hue_rotation import clip_to_gamut, compute_gamut_headroom
from harmonize.color.srgb import linear_to_luminance, linear_to_srgb, mix_channels, srgb_to_linear

Matrix = tuple[tuple[float, ...], ...]


@dataclass(frozen=True, eq=False)
class Encoding:
    curves: Tensor | None = None
    """(3, N): linear values of N evenly spaced codes in [0, 1]. None means the sRGB curve."""
    to_srgb: Matrix | None = None
    """The matrix from linear RGB in these primaries to linear sRGB. None means identity."""

    @cached_property
    def from_srgb(self) -> Matrix:
        inverse = torch.tensor(self.to_srgb, dtype=torch.float64).inverse()
        return tuple(map(tuple, inverse.tolist()))

    @cached_property
    def primaries_only(self) -> "Encoding":
        """These primaries with the sRGB transfer curve."""
        return self if self.curves is None else Encoding(None, self.to_srgb)

    @cached_property
    def is_hdr(self) -> bool:
        """Whether the highest codes decode to more than 1."""
        return self.curves is not None and bool(self.curves.max() > 1)

    def decode(self, codes: Tensor) -> Tensor:
        """Convert `codes`, (B, 3, H, W), to linear RGB. Extrapolates linearly above 1."""
        if self.curves is None:
            return srgb_to_linear(codes)
        position = _flatten_channels(codes) * (self.curves.shape[1] - 1)
        index = position.long().clamp(0, self.curves.shape[1] - 2)
        low, high = self.curves.gather(1, index), self.curves.gather(1, index + 1)
        return _unflatten_channels(codes, torch.lerp(low, high, position - index))

    def encode(self, linear: Tensor) -> Tensor:
        if self.curves is None:
            return linear_to_srgb(linear)
        values, last_index = _flatten_channels(linear).contiguous(), self.curves.shape[1] - 1
        index = (torch.searchsorted(self.curves, values) - 1).clamp(0, last_index - 1)
        low, high = self.curves.gather(1, index), self.curves.gather(1, index + 1)
        fraction = ((values - low) / (high - low + 1e-12)).clamp(min=0)
        return _unflatten_channels(linear, (index + fraction) / last_index)

    def compute_luminance(self, linear: Tensor) -> Tensor:
        """Return Y, (B, 1, H, W), of `linear` RGB in these primaries."""
        return linear_to_luminance(mix_channels(self.to_srgb, linear) if self.to_srgb else linear)

    def normalize_highlights(self, linear: Tensor) -> tuple[Tensor, Tensor]:
        """Like `normalize_range`, but an HDR color is also scaled below white in sRGB primaries.

        Otherwise a bright color inside sRGB's chromaticities would be desaturated to fit its gamut.
        """
        linear, divisor = normalize_range(linear)
        if not (self.is_hdr and self.to_srgb):
            return linear, divisor
        srgb_divisor = normalize_range(mix_channels(self.to_srgb, linear))[1]
        return linear / srgb_divisor, divisor * srgb_divisor

    def to_display_srgb(self, codes: Tensor) -> Tensor:
        """Map `codes` into the sRGB gamut at constant hue and luminance; scale highlights to 1."""
        if self.curves is None and self.to_srgb is None:
            return normalize_range(codes)[0]
        linear = self.normalize_highlights(self.decode(codes.nan_to_num(0.0, 1.0, 0.0)))[0]
        if self.to_srgb is not None:
            linear = mix_channels(self.to_srgb, linear)
            linear = clip_to_gamut(linear, linear_to_luminance(linear).clamp(0, 1))
        return linear_to_srgb(linear).clamp(0, 1)

    def apply_in_srgb(self, transform: Callable[[Colors], Tensor], colors: Colors) -> Tensor:
        """Apply `transform`, which returns linear sRGB, to `colors` in these primaries.

        A color outside sRGB is desaturated to the gamut boundary, transformed, and resaturated as
        far as these primaries allow. Colors inside sRGB get the same result as in an sRGB file.
        """
        if self.to_srgb is None:
            return transform(colors)
        linear = mix_channels(self.to_srgb, colors.linear)
        gray = linear_to_luminance(linear).clamp(0, 1)
        scale = compute_gamut_headroom(linear, gray).clamp(max=1)
        in_gamut = torch.lerp(gray, linear, scale)
        transformed = transform(Colors.from_srgb(linear_to_srgb(in_gamut).clamp(0, 1)))
        delta_y = linear_to_luminance(transformed) - gray  # nonzero only for an imported LUT
        delta = delta_y + (transformed - in_gamut - delta_y) / scale.clamp(min=0.25)
        native = mix_channels(self.from_srgb, linear + delta)
        return clip_to_gamut(native, (gray + delta_y).clamp(0, 1))


SRGB_ENCODING = Encoding()


def normalize_range(codes: Tensor) -> tuple[Tensor, Tensor]:
    """Return `codes` scaled into [0, 1], and the divisor of each pixel."""
    codes = codes.nan_to_num(0.0, 1.0, 0.0)
    divisor = get_channel_extremes(codes.detach())[1].clamp(min=1)
    return (codes / divisor).clamp(min=0), divisor


def _flatten_channels(image: Tensor) -> Tensor:
    return image.transpose(0, 1).flatten(1)


def _unflatten_channels(image: Tensor, flattened: Tensor) -> Tensor:
    return flattened.view(3, len(image), *image.shape[2:]).transpose(0, 1)
