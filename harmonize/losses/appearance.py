"""The paper's perceptual deviation field in CIECAM02."""

from torch import Tensor, nn

from harmonize.color.ciecam02 import SRGB_CONDITIONS, ViewingConditions, srgb_to_ciecam02
from harmonize.losses.change import Change


class AppearanceDeviation(nn.Module):
    """Eq. 2, with the lightness and chroma terms divided by the tolerance field s.

    `floor`, in units of J and C, keeps rounding noise in black or gray pixels from dominating the
    mean. It also downweights the hue term where C is below it.
    """

    def __init__(
        self,
        lightness: float = 0.5,
        chroma: float = 0.3,
        hue: float = 0.2,
        floor: float = 4.0,
        conditions: ViewingConditions = SRGB_CONDITIONS,
    ) -> None:
        super().__init__()
        self.lightness, self.chroma, self.hue = lightness, chroma, hue
        self.floor, self.conditions = floor, conditions

    def forward(self, change: Change) -> Tensor:
        old = srgb_to_ciecam02(change.before, self.conditions)
        new = srgb_to_ciecam02(change.after, self.conditions)
        lightness = ((new.lightness + self.floor) / (old.lightness + self.floor)).log().square()
        chroma = ((new.chroma - old.chroma) / (old.chroma + self.floor)).square()
        hue_weight = old.chroma / (old.chroma + self.floor)
        hue = ((new.hue - old.hue).deg2rad() / 2).sin().square() * hue_weight
        relaxed = (self.lightness * lightness + self.chroma * chroma) / change.tolerance
        return (relaxed + self.hue * hue).mean()
