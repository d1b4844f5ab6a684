from pathlib import Path

import numpy as np
import pytest
import torch

from harmonize.evaluation.cases import Case
from harmonize.evaluation.scene import ImageView, Scene
from harmonize.settings import Settings


@pytest.fixture(scope="session")
def make_scene(harmonizer):
    """A factory of scenes from (H, W, 3) uint8 arrays."""

    def build_scene(array, mode, anchor):
        case = Case("case", Path("case.png"), "all", Settings.from_options(mode, anchor))
        pixels = torch.from_numpy(np.array(array, np.uint8)).permute(2, 0, 1)[None].contiguous()
        return Scene.from_case(case, ImageView(pixels), harmonizer.pipeline)

    return build_scene


@pytest.fixture(scope="session")
def scene(make_scene, read_demo_image):
    return make_scene(read_demo_image("astronaut")[::4, ::4], "complementary", 60)
