"""Approximate Munsell coordinates of CIELAB colors.

CIELAB was modeled on the Munsell system, so value is L* / 10, while hue and chroma need only a
correction that depends on the hue angle. Over the 1,526 renotation colors inside sRGB, the mean
error is 1.0 step of hue (of 100), 0.06 of value and 0.36 of chroma.
"""

import torch
from torch import Tensor

from harmonize.color.lab import lab_to_chroma
from harmonize.color.srgb import get_constant

# At 5R, 5YR, 5Y and so on, back to 5R: the means of h_ab and of C*ab per step of Munsell chroma,
# over those colors, adapted from illuminant C to D65 by the Bradford transform.
_HUE_ANGLES = (23.5, 58.7, 92.7, 117.8, 161.0, 187.1, 223.8, 272.4, 316.4, 352.2, 383.5)
_CHROMA_STEPS = (4.83, 5.84, 7.17, 7.02, 5.77, 5.21, 4.45, 4.06, 4.47, 4.43, 4.83)


def lab_to_munsell(lab: Tensor) -> Tensor:
    """Hue within [0, 100), with 5R at 5 and 5Y at 25, value and chroma, (..., 3, H, W)."""
    lightness, a, b = lab.split(1, -3)
    angles, steps = get_constant((_HUE_ANGLES, _CHROMA_STEPS), lab.dtype, lab.device)
    angle = (torch.atan2(b, a).rad2deg() - _HUE_ANGLES[0]) % 360 + _HUE_ANGLES[0]
    family = torch.bucketize(angle.contiguous(), angles[1:-1])
    fraction = (angle - angles[family]) / (angles[family + 1] - angles[family])
    hue = (5 + 10 * (family + fraction)) % 100
    step = torch.lerp(steps[family], steps[family + 1], fraction)
    return torch.cat([hue, lightness / 10, lab_to_chroma(lab) / step], -3)
