import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from harmonize.harmony.main_colors import MainColors
from harmonize.media.tensors import pixels_to_tensor
from tests.oracles import make_stripes


def test_stripes_give_their_colors_areas_and_adjacency():
    stripes = make_stripes("#ffffff", "#ffffff", "#1030a0", "#e02020", side=48)
    main = MainColors.from_image(pixels_to_tensor(stripes))
    order = (
        main.colors.lab[0, 0, 0].masked_fill(main.areas[0] == 0, -1).argsort(descending=True)[:3]
    )
    assert (main.areas > 0).sum() == 3
    assert_allclose(255 * main.colors.rgb[0, :, 0, order].T, stripes[0, [0, -1, 100]], atol=0.1)
    assert_allclose(main.areas[0, order], [0.5, 0.25, 0.25], atol=1e-3)
    # White meets blue at a contrast of 10.6; blue meets red at 2.2; white does not meet red.
    edges, readable = (x[0, order][:, order] for x in (main.edge_lengths, main.readable_lengths))
    assert_allclose(edges, np.array([[0, 0, 1], [0, 0, 1], [1, 1, 0]]) / 4)
    assert_allclose(readable, np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]]) / 4)


def test_a_gradient_has_no_edges():
    main = MainColors.from_image(torch.linspace(0, 1, 192).expand(1, 3, 192, 192))
    assert main.edge_lengths.sum() == 0
    assert main.gradient_lengths.sum() == pytest.approx(2 * ((main.areas > 0).sum().item() - 1))


def test_a_batch_equals_its_images(read_demo_image):
    images = [
        pixels_to_tensor(read_demo_image(name)[:192, :192]) for name in ("poster", "dashboard")
    ]
    batch = MainColors.from_image(torch.cat(images))
    for areas, image in zip(batch.areas, images, strict=True):
        assert_allclose(areas, MainColors.from_image(image).areas[0], atol=1e-4)
