"""CIELAB under D65."""

from torch import Tensor

from harmonize.color.srgb import D65, SRGB_TO_XYZ, compute_power, mix_channels, srgb_to_linear

_TO_RELATIVE_XYZ = tuple(
    tuple(value / white for value in row) for row, white in zip(SRGB_TO_XYZ, D65, strict=True)
)
_TO_OPPONENTS = ((0.0, 116.0, 0.0), (500.0, -500.0, 0.0), (0.0, 200.0, -200.0))
_KNEE = (6 / 29) ** 3


def linear_to_lab(linear: Tensor) -> Tensor:
    xyz = mix_channels(_TO_RELATIVE_XYZ, linear)
    # 4/29 is subtracted from both branches: it cancels in a* and b*, and is the 16 in L*.
    clamped = xyz.clamp(min=_KNEE)
    compressed = (compute_power(clamped, 1 / 3) - 4 / 29).add(xyz - clamped, alpha=841 / 108)
    return mix_channels(_TO_OPPONENTS, compressed)


def srgb_to_lab(rgb: Tensor) -> Tensor:
    """Convert gamma-encoded sRGB in [0, 1], (..., 3, H, W), to L*, a* and b*."""
    return linear_to_lab(srgb_to_linear(rgb))


def compute_norm(vectors: Tensor) -> Tensor:
    """Return the L2 norm over channels, (..., 1, H, W), with a finite gradient at zero."""
    return (vectors.square().sum(-3, keepdim=True) + 1e-12).sqrt()


def lab_to_chroma(lab: Tensor) -> Tensor:
    """Return C*ab, (..., 1, H, W)."""
    return compute_norm(lab[..., 1:, :, :])


def lightness_to_luminance(lightness: Tensor) -> Tensor:
    """Convert L* to Y, with white at 1."""
    above = lightness.clamp(min=8)
    return (((above + 16) / 116) ** 3).add(lightness - above, alpha=27 / 24389)
