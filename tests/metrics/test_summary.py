import pytest
import torch
from torch.testing import assert_close

from harmonize.metrics import delta_e, measure, pchi, psnr, ssim


def test_measure_equals_individual_metrics(photo, noise):
    after, weights = photo.flip(1), noise[:, :1, :4, :4].sigmoid()
    input_scores = pchi(photo, photo, weights)
    expected = {
        **pchi(photo, after, weights)._asdict(),
        **{metric.__name__: metric(photo, after) for metric in (psnr, ssim, delta_e)},
        "input_pchi": input_scores.pchi,
        "input_harmony": input_scores.harmony,
    }
    assert_close(measure(photo, after, weights), expected)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16])
def test_strided_integers_score_as_floats(photo, dtype):
    pair = photo[..., ::2], photo.flip(1)[..., ::2]
    levels = (
        (image * torch.iinfo(dtype).max).round().to(dtype) for image in (photo, photo.flip(1))
    )
    strided = [image.contiguous(memory_format=torch.channels_last)[..., ::2] for image in levels]
    assert_close(measure(*strided), measure(*pair))


def test_inputs_are_not_modified(photo):
    before, after = photo.contiguous().clone(), photo.flip(1)
    measure(before, after)
    assert torch.equal(before, photo)
    assert torch.equal(after, photo.flip(1))


@pytest.mark.parametrize(
    "shapes",
    [[(1, 3, 4, 4), (1, 3, 4, 5)], [(3, 4, 4)] * 2, [(1, 4, 4, 3)] * 2, [(1, 3, 0, 4)] * 2],
    ids=["unequal", "no batch", "channels last", "empty"],
)
@pytest.mark.parametrize("metric", [measure, ssim])
def test_invalid_shapes_are_reported(metric, shapes):
    with pytest.raises(ValueError, match=r"\(B, 3, H, W\), not \("):
        metric(*(torch.zeros(shape) for shape in shapes))
