"""The interface of a method in `harmonize compare`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from harmonize.color.colors import Colors
from harmonize.color.encoding import SRGB_ENCODING
from harmonize.evaluation.cases import Case
from harmonize.evaluation.scene import ImageView, Scene
from harmonize.lut.ocio_backend import ArrayRenderer
from harmonize.lut.torch_backend import get_lattice

StrengthRenderer = Callable[[float], Tensor]
"""The result at a strength from 0 to 1: sRGB (1, 3, H, W), as bytes or as floats from 0 to 1."""


class Method:
    weights: Sequence[Path] = ()
    """Files whose hashes are recorded."""
    networks: Sequence[nn.Module] = ()
    """Their parameters are counted."""

    def __call__(self, scene: Scene) -> StrengthRenderer:
        """Fit to one image. It must be thread-safe."""
        raise NotImplementedError

    def source(self, case: Case) -> Path | None:
        """Return the file with the case's precomputed result, if there is one."""
        return None


class Untouched(Method):
    def __call__(self, scene: Scene) -> StrengthRenderer:
        return lambda strength: scene.before.pixels


def render_with_lut(recolor: Callable[[Colors], Tensor], image: ImageView) -> Tensor:
    """Render `image` through the LUT of a function from colors to linear light."""
    array, device = image.array, image.pixels.device
    ArrayRenderer(recolor(get_lattice(device))[0], SRGB_ENCODING, array.dtype)(array)
    return torch.from_numpy(array).permute(2, 0, 1)[None].contiguous().to(device)
