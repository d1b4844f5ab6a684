"""Metrics that compare a recolored image with its input: PCHI, PSNR, SSIM and delta E00.

Each function takes two sRGB batches, (B, 3, H, W), as floats in [0, 1] or as unsigned integers
over their full range, and returns one value per image.
"""

from typing import TYPE_CHECKING

from harmonize.metrics.fidelity import delta_e, psnr, ssim
from harmonize.metrics.index import PCHIScores, pchi
from harmonize.metrics.summary import measure

__all__ = ["PCHI", "PCHIScores", "delta_e", "measure", "pchi", "psnr", "ssim"]

if TYPE_CHECKING:
    from harmonize.metrics.pchi_metric import PCHI
else:

    def __getattr__(name: str) -> type:
        # torchmetrics takes seconds to import, and only the stateful wrapper needs it.
        if name != "PCHI":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from harmonize.metrics.pchi_metric import PCHI

        return PCHI
