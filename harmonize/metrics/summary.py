"""All metrics for a pair of images, in one call."""

import torch
from torch import Tensor

from harmonize.metrics.fidelity import measure_fidelity
from harmonize.metrics.index import prepare_lab_pair, score_input, score_result


@torch.no_grad()
def measure(before: Tensor, after: Tensor, weights: Tensor | None = None) -> dict[str, Tensor]:
    """PCHI and its terms, psnr, ssim, delta_e, input_pchi and input_harmony, each (B,).

    An unchanged image scores at least 0.6 in PCHI, so read the result against `input_pchi`.
    Integer images of any strides are converted tile by tile, never as a whole.
    """
    before_lab, after_lab = prepare_lab_pair(before, after)
    input_scores = score_input(before_lab, weights)
    baseline = {"input_pchi": input_scores.pchi, "input_harmony": input_scores.harmony}
    scores = score_result(before_lab, after_lab, weights)._asdict()
    return scores | measure_fidelity(before, after) | baseline
