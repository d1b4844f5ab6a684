import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import avg_pool2d
from torch.testing import assert_close

from harmonize.metrics import tiles
from harmonize.metrics.tiles import LocalMap, compute_map_means, downsample_blocks

few_examples = settings(max_examples=30, derandomize=True, database=None, deadline=None)
sides = st.integers(5, 40)


def make_image_with_tiny_tiles(patch, height, width):
    patch.setattr(tiles, "_CPU_TILE_PIXELS", 72)
    patch.setattr(tiles, "_MIN_TILE_PIXELS", 72)
    return torch.rand(2, 3, height, width, generator=torch.Generator().manual_seed(0))


@few_examples
@given(sides, sides)
def test_each_window_is_counted_once_for_any_tiling(height, width):
    maps = [LocalMap(lambda a, b, n=n: avg_pool2d(a * b, n, 1), n) for n in (1, 3, 5)]
    with pytest.MonkeyPatch.context() as patch:
        image = make_image_with_tiny_tiles(patch, height, width)
        means = compute_map_means(image, 1 - image, *maps)
    assert_close(means, [local_map.compare(image, 1 - image).mean((1, 2, 3)) for local_map in maps])


@few_examples
@given(sides, sides, st.integers(1, 5))
def test_downsampling_equals_average_pooling(height, width, factor):
    with pytest.MonkeyPatch.context() as patch:
        image = make_image_with_tiny_tiles(patch, height, width)
        assert_close(downsample_blocks(image, factor), avg_pool2d(image, factor))


def test_side_shorter_than_factor_becomes_one_pixel():
    line = torch.arange(6.0).expand(1, 3, 1, 6)
    assert downsample_blocks(line, 3)[0, 0].tolist() == [[1, 4]]
