"""The CIECAM02 color appearance model (CIE 159:2004), forward and inverse.

White has Y = 1, as everywhere in this package. The standard adds 0.1 to each compressed cone
response and later subtracts it; here the offset appears only where it does not cancel.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from harmonize.color.encoding import Matrix
from harmonize.color.srgb import D65, compute_power, get_constant, mix_channels, srgb_to_xyz

_CAT02 = np.array([[0.7328, 0.4296, -0.1624], [-0.7036, 1.6975, 0.0061], [0.0030, 0.0136, 0.9834]])
_HUNT_POINTER_ESTEVEZ = np.array(
    [[0.38971, 0.68898, -0.07868], [-0.22981, 1.18340, 0.04641], [0.0, 0.0, 1.0]]
)
# Rows: the achromatic signal, a and b.
_OPPONENTS = np.array([[2, 1, 1 / 20], [1, -12 / 11, 1 / 11], [1 / 9, 1 / 9, -2 / 9]])
_CONE_SUM = np.array([1, 1, 21 / 20])
_CONE_SUM_OFFSET = 0.305

# The unique hues (red, yellow, green, blue, red) and their eccentricities.
_UNIQUE_HUES = (20.14, 90.0, 164.25, 237.53, 380.14)
_UNIQUE_ECCENTRICITIES = (0.8, 0.7, 1.0, 1.2, 0.8)

_TOE = 1e-6  # a cone response far below that of any 8-bit color except black
_ROOT_FLOOR = 1e-6  # bounds the gradients of Q and s, which are square roots, at black
_EPSILON = 1e-12


def _array_to_tuples(matrix: NDArray[np.floating]) -> Matrix:
    return tuple(map(tuple, matrix.tolist()))


_TO_SIGNALS = _array_to_tuples(np.vstack([_OPPONENTS, _CONE_SUM]))
_FROM_OPPONENTS = _array_to_tuples(np.linalg.inv(_OPPONENTS))
_CONE_SUM_OF_OPPONENTS = (_CONE_SUM @ np.linalg.inv(_OPPONENTS)).tolist()


@dataclass(frozen=True)
class Surround:
    """The standard's F, c and N_c. The defaults are its average surround."""

    adaptation: float = 1.0
    impact: float = 0.69
    induction: float = 1.0


@dataclass(frozen=True)
class ViewingConditions:
    """Viewing parameters, and the cached constants derived from them.

    The default is the sRGB reference environment: D65, 64 lux and a 20% background. It discounts
    the illuminant, so grays have C < 0.01 (the CIE matrices are rounded).
    """

    white: tuple[float, float, float] = D65
    adapting_luminance: float = 64 / math.pi / 5  # L_A, in cd/m²
    background: float = 0.2  # Y_b, on the scale of `white`
    surround: Surround = Surround()
    discount_illuminant: bool = True

    @cached_property
    def degree_of_adaptation(self) -> float:
        """D."""
        if self.discount_illuminant:
            return 1.0
        return self.surround.adaptation * (1 - math.exp(-(self.adapting_luminance + 42) / 92) / 3.6)

    @cached_property
    def luminance_adaptation(self) -> float:
        """F_L."""
        luminance = 5 * self.adapting_luminance
        k4 = (luminance + 1) ** -4
        return 0.2 * k4 * luminance + 0.1 * (1 - k4) ** 2 * luminance ** (1 / 3)

    @cached_property
    def cone_matrix(self) -> Matrix:
        """XYZ to adapted cone responses times F_L: four linear steps as one matrix."""
        degree = self.degree_of_adaptation
        gains = degree * self.white[1] / (_CAT02 @ self.white) + 1 - degree
        adapt = np.linalg.inv(_CAT02) @ np.diag(gains) @ _CAT02
        return _array_to_tuples(self.luminance_adaptation * _HUNT_POINTER_ESTEVEZ @ adapt)

    @cached_property
    def inverse_cone_matrix(self) -> Matrix:
        return _array_to_tuples(np.linalg.inv(self.cone_matrix))

    @cached_property
    def relative_background(self) -> float:
        """n."""
        return self.background / self.white[1]

    @cached_property
    def background_induction(self) -> float:
        """N_bb, which equals N_cb."""
        return 0.725 * self.relative_background**-0.2

    @cached_property
    def white_signal(self) -> float:
        """A_w / N_bb."""
        powered = (np.array(self.cone_matrix) @ self.white) ** 0.42
        return float(_OPPONENTS[0] @ (400 * powered / (27.13 + powered)))

    @cached_property
    def lightness_exponent(self) -> float:
        """c z."""
        return self.surround.impact * (1.48 + math.sqrt(self.relative_background))

    @cached_property
    def chroma_scale(self) -> float:
        """All the constant factors of C, including those that the standard puts inside t."""
        t_factor = 50000 / 13 * self.surround.induction * self.background_induction
        return t_factor**0.9 * (1.64 - 0.29**self.relative_background) ** 0.73


SRGB_CONDITIONS = ViewingConditions()


@dataclass(frozen=True)
class Appearance:
    """Lightness J (white is 100), chroma C and hue h in degrees, each (..., 1, H, W)."""

    lightness: Tensor
    chroma: Tensor
    hue: Tensor
    conditions: ViewingConditions = SRGB_CONDITIONS

    @property
    def brightness(self) -> Tensor:
        """Q."""
        conditions = self.conditions
        white = conditions.white_signal * conditions.background_induction
        scale = 4 / conditions.surround.impact * (white + 4) * conditions.luminance_adaptation**0.25
        return scale * (self.lightness / 100).clamp(min=_ROOT_FLOOR).sqrt()

    @property
    def colorfulness(self) -> Tensor:
        """M."""
        return self.chroma * self.conditions.luminance_adaptation**0.25

    @property
    def saturation(self) -> Tensor:
        """s."""
        return 100 * (self.colorfulness / self.brightness).clamp(min=_ROOT_FLOOR).sqrt()

    @property
    def hue_quadrature(self) -> Tensor:
        """H: 0, 100, 200 and 300 at unique red, yellow, green and blue."""
        table = (_UNIQUE_HUES, _UNIQUE_ECCENTRICITIES)
        hues, eccentricities = get_constant(table, self.hue.dtype, self.hue.device)
        hue = (self.hue - _UNIQUE_HUES[0]) % 360 + _UNIQUE_HUES[0]
        index = torch.bucketize(hue.contiguous(), hues[1:-1])
        below = (hue - hues[index]) / eccentricities[index]
        above = (hues[index + 1] - hue) / eccentricities[index + 1]
        return 100 * (index + below / (below + above))


def xyz_to_ciecam02(xyz: Tensor, conditions: ViewingConditions = SRGB_CONDITIONS) -> Appearance:
    """Convert XYZ, (..., 3, H, W). Gradients are exact, except that the hue gradient is attenuated
    to zero where J or C is below 1."""
    cones = _compress_responses(mix_channels(conditions.cone_matrix, xyz))
    achromatic, a, b, cone_sum = mix_channels(_TO_SIGNALS, cones).split(1, -3)
    relative = (achromatic / conditions.white_signal).clamp(min=_EPSILON)
    root_lightness = compute_power(relative, conditions.lightness_exponent / 2)
    radius = (a.square() + b.square() + _EPSILON**2).sqrt()
    scaled_radius = _apply_eccentricity(a, b, radius)
    # t < 1 for real colors; far outside the gamut its denominator would cross zero.
    t = scaled_radius / (scaled_radius + (cone_sum + _CONE_SUM_OFFSET - scaled_radius).relu())
    chroma = conditions.chroma_scale * compute_power(t, 0.9) * root_lightness
    lightness = 100 * root_lightness.square()
    return Appearance(lightness, chroma, _compute_hue(a, b, lightness, chroma), conditions)


def srgb_to_ciecam02(rgb: Tensor, conditions: ViewingConditions = SRGB_CONDITIONS) -> Appearance:
    """Convert gamma-encoded sRGB, (..., 3, H, W)."""
    return xyz_to_ciecam02(srgb_to_xyz(rgb), conditions)


def ciecam02_to_xyz(appearance: Appearance) -> Tensor:
    """Convert to XYZ, (..., 3, H, W), under `appearance.conditions`."""
    conditions = appearance.conditions
    root_lightness = (appearance.lightness / 100).clamp(min=_EPSILON).sqrt()
    achromatic = conditions.white_signal * root_lightness ** (2 / conditions.lightness_exponent)
    t = (appearance.chroma.clamp(min=0) / (conditions.chroma_scale * root_lightness)) ** (1 / 0.9)
    angle = appearance.hue.deg2rad()
    cos, sin = angle.cos(), angle.sin()
    # t is linear in the radius, which avoids the standard's case split by octant.
    per_achromatic, per_a, per_b = _CONE_SUM_OF_OPPONENTS
    slope = _apply_eccentricity(cos, sin, 1.0) - t * (per_a * cos + per_b * sin)
    radius = t * (per_achromatic * achromatic + _CONE_SUM_OFFSET) / slope
    opponents = torch.cat([achromatic, radius * cos, radius * sin], -3)
    cones = _expand_responses(mix_channels(_FROM_OPPONENTS, opponents))
    return mix_channels(conditions.inverse_cone_matrix, cones)


def _compress_responses(cones: Tensor) -> Tensor:
    """Apply the post-adaptation nonlinearity, linear below `_TOE` to bound its slope at black."""
    magnitude = cones.abs()
    gain = compute_power(magnitude.clamp(min=_TOE), 0.42 - 1)
    return 400 * cones * gain / (27.13 + magnitude * gain)


def _expand_responses(compressed: Tensor) -> Tensor:
    powered = 27.13 * compressed / (400 - compressed.abs())
    return powered * powered.abs().clamp(min=_TOE**0.42) ** (1 / 0.42 - 1)


def _apply_eccentricity(a: Tensor, b: Tensor, radius: Tensor | float) -> Tensor:
    """Multiply `radius` by e_t = (cos(h + 2) + 3.8) / 4, expanded so that h is not needed."""
    return math.cos(2) / 4 * a - math.sin(2) / 4 * b + 3.8 / 4 * radius


def _compute_hue(a: Tensor, b: Tensor, lightness: Tensor, chroma: Tensor) -> Tensor:
    """Return the angle of (a, b) in [0, 360], with the gradient attenuated near gray and black."""
    angle = torch.atan2(-b, -a - _EPSILON)
    if angle.requires_grad:
        attenuation = lightness.minimum(chroma).detach().clamp(max=1)
        angle = torch.lerp(angle.detach(), angle, attenuation.square())
    return angle.rad2deg() + 180
