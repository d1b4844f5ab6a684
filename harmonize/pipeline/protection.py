"""From the attention maps to the colors that are protected."""

import torch
from torch import Tensor

from harmonize.attention.frozen import MAP_SIZE
from harmonize.pipeline.analysis import Analysis
from harmonize.pipeline.masks import apply_user_mask
from harmonize.settings import Settings
from harmonize.transforms.protection import ProtectedColors

# The log-odds between which a pixel passes from free to protected. A green cheek is much worse
# than an unchanged collar, so in a photo a low probability of skin is enough.
SKIN_LOGITS = (-4.5, -1.0)
GRAPHIC_SKIN_LOGITS = (-1.5, 0.5)
SUBJECT_LOGITS = (-1.5, 1.0)
# The number of free pixels that one protected pixel outvotes.
SKIN_PRIORITY, SUBJECT_PRIORITY = 14.0, 5.0
FILL_PRIORITY = 6.0
"""The weight of a free pixel in a graphic's flat fill, so that a portrait cannot protect a fill."""


def fit_protection(
    analysis: Analysis, settings: Settings, mask: Tensor | None = None
) -> ProtectedColors | None:
    """`mask`, from `mask_to_weights`, votes too. A graphic has no subject, only real skin."""
    if not settings.protect and mask is None:
        return None
    attention, graphic = analysis.attention, analysis.classify_content(settings.content)
    rgb, skin, saliency = (
        analysis.subsample_map(x, MAP_SIZE)
        for x in (analysis.thumbnails, attention.skin, attention.saliency)
    )
    skin = _probability_to_weight(skin, SKIN_LOGITS).lerp(
        _probability_to_weight(skin, GRAPHIC_SKIN_LOGITS), graphic
    )
    skin = skin * ("skin" in settings.protect)
    subject = (
        _probability_to_weight(saliency, SUBJECT_LOGITS)
        * (1 - graphic)
        * ("subject" in settings.protect)
    )
    if mask is not None:
        mask = analysis.subsample_map(
            mask.to(rgb).expand(len(attention.skin), -1, -1, -1), MAP_SIZE
        )
        skin, subject = apply_user_mask(skin, mask), subject * (1 + mask.clamp(max=0))
    protected = skin.maximum(subject)
    if protected.is_cpu and not protected.any():
        return None
    flat = graphic * ((rgb - rgb.roll(1, 3)).abs().sum(1, keepdim=True) < 0.005)
    in_favor = (SKIN_PRIORITY * skin).maximum(SUBJECT_PRIORITY * subject) * (
        1 - flat * (mask is None)
    )
    against = (1 - protected) * (1 + (FILL_PRIORITY - 1) * flat)
    return ProtectedColors.from_votes(rgb, torch.cat([in_favor, against], 1))


def _probability_to_weight(probability: Tensor, logits: tuple[float, float]) -> Tensor:
    start, end = logits
    return ((probability.logit(1e-6) - start) / (end - start)).clamp(0, 1)
