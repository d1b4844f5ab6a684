"""The perceptual color harmonization index, PCHI (Wang 2026, eq. 4)."""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor

from harmonize.color.lab import srgb_to_lab
from harmonize.metrics.artifact import compute_artifact_score
from harmonize.metrics.consistency import compute_consistency
from harmonize.metrics.harmony import compute_harmony
from harmonize.metrics.tiles import check_pair, downsample_blocks

_WORKING_PIXELS = 2**17


class PCHIScores(NamedTuple):
    """The index and its three terms, each (B,) in [0, 1]; higher is better."""

    pchi: Tensor
    harmony: Tensor
    consistency: Tensor
    artifact: Tensor

    @classmethod
    def from_parts(cls, harmony: Tensor, consistency: Tensor, artifact: Tensor) -> Self:
        index = 0.4 * harmony + 0.35 * consistency + 0.25 * artifact
        return cls(index, harmony, consistency, artifact)


def pchi(before: Tensor, after: Tensor, weights: Tensor | None = None) -> PCHIScores:
    """The scores of `after` as a recoloring of `before`. They carry no gradient.

    `weights` is the input's attention, (B, 1, h, w) in [0, 1] at any resolution; None is uniform.
    """
    return score_result(*prepare_lab_pair(before, after), weights)


def prepare_lab_pair(before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
    """Both images in CIELAB, downsampled by the smallest integer factor to about 0.13 MP."""
    check_pair(before, after)
    factor = math.ceil(math.sqrt(math.prod(before.shape[-2:]) / _WORKING_PIXELS))
    before, after = (srgb_to_lab(downsample_blocks(x.detach(), factor)) for x in (before, after))
    return before, after


def score_result(before: Tensor, after: Tensor, weights: Tensor | None) -> PCHIScores:
    """`pchi` of a pair from `prepare_lab_pair`."""
    return PCHIScores.from_parts(
        compute_harmony(before, after, weights),
        compute_consistency(before, after),
        compute_artifact_score(before, after),
    )


def score_input(before: Tensor, weights: Tensor | None) -> PCHIScores:
    """`score_result` of an unchanged image, whose consistency and artifact terms are 1."""
    score = compute_harmony(before, before, weights)
    return PCHIScores.from_parts(score, torch.ones_like(score), torch.ones_like(score))
