import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from PIL import Image

from harmonize.pipeline.masks import read_mask

BOOL_MASK = np.tri(6, 9, dtype=bool)
UINT8_MASK = BOOL_MASK * np.uint8(255)
WHITE_ON_TRANSPARENT = Image.fromarray(np.dstack([np.full((6, 9, 3), 255, np.uint8), UINT8_MASK]))


@pytest.mark.parametrize(
    "mask",
    [
        BOOL_MASK,
        BOOL_MASK.astype(np.uint8),
        BOOL_MASK * 255,
        BOOL_MASK * np.uint16(65535),
        BOOL_MASK[..., None] * 1.0,
        torch.tensor(BOOL_MASK)[None].long(),
        Image.fromarray(BOOL_MASK),
        Image.fromarray(np.dstack([UINT8_MASK, 0 * UINT8_MASK, 0 * UINT8_MASK])),
        WHITE_ON_TRANSPARENT,
    ],
)
def test_all_mask_formats_decode_to_the_same_array(mask, tmp_path):
    assert_array_equal(read_mask(mask), UINT8_MASK)
    if isinstance(mask, Image.Image):
        mask.save(tmp_path / "mask.png")
        assert_array_equal(read_mask(tmp_path / "mask.png"), UINT8_MASK)
