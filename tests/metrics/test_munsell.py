import re

import numpy as np
import pytest
import torch

from harmonize.color.lab import srgb_to_lab
from harmonize.metrics.munsell import lab_to_munsell

FAMILIES = ["R", "YR", "Y", "GY", "G", "BG", "B", "PB", "P", "RP"]


@pytest.mark.filterwarnings("ignore:.*related API features are not available")
def test_error_against_the_renotation_data_is_as_documented():
    import colour

    def parse_coordinates(hue, value, chroma):
        step, family = re.fullmatch(r"([\d.]+)(\w+)", hue).groups()
        return float(step) + 10 * FAMILIES.index(family), value, chroma

    names, xyy = zip(*colour.MUNSELL_COLOURS["real"], strict=True)
    # The data's Y is a percentage of magnesium oxide, which reflects 97.5%.
    xyz = colour.xyY_to_XYZ(np.array(xyy) * [1, 1, 0.00975])
    illuminant = colour.CCS_ILLUMINANTS["CIE 1931 2 Degree Standard Observer"]["C"]
    rgb = colour.XYZ_to_sRGB(xyz, illuminant, "Bradford")
    inside = ((rgb >= 0) & (rgb <= 1)).all(1)

    munsell = lab_to_munsell(srgb_to_lab(torch.from_numpy(rgb[inside].T)[:, None]))[:, 0].T
    error = np.abs(munsell.numpy() - np.array([parse_coordinates(*name) for name in names])[inside])
    error[:, 0] = np.minimum(error[:, 0], 100 - error[:, 0])
    assert (error.mean(0) < [1.05, 0.065, 0.365]).all()
    assert (error.max(0) < [6.7, 0.13, 1.35]).all()
