import pytest
import torch
from torch.testing import assert_close

from harmonize.color.srgb import linear_to_luminance, linear_to_srgb, srgb_to_linear
from harmonize.metrics import pchi


def test_terms_have_published_weights(photo, noise):
    scores = pchi(photo, (photo + 0.1 * noise).clamp(0, 1))
    expected = 0.4 * scores.harmony + 0.35 * scores.consistency + 0.25 * scores.artifact
    assert_close(scores.pchi, expected)


def test_unchanged_image_has_perfect_consistency_and_artifact_scores(photo):
    scores = pchi(photo, photo)
    assert (scores.consistency.item(), scores.artifact.item()) == (1, 1)


def test_desaturation_lowers_harmony_and_pchi(photo):
    linear = srgb_to_linear(photo)
    desaturated = torch.cat(
        [linear_to_srgb(linear.lerp(linear_to_luminance(linear), t)) for t in (0, 0.5, 1.0)]
    )
    scores = pchi(photo.expand_as(desaturated), desaturated)
    assert (scores.harmony.diff() < 0).all()
    assert (scores.pchi.diff() < 0).all()
    assert scores.harmony[-1] < 0.001


def test_scores_are_invariant_to_upscaling(photo):
    pair = photo, photo.flip(1)
    upscaled = [image.repeat_interleave(3, 2).repeat_interleave(3, 3) for image in pair]
    assert_close(pchi(*upscaled), pchi(*pair), atol=1e-4, rtol=0)


def test_batch_elements_are_scored_independently(photo, noise):
    before, after = torch.cat([photo, 1 - photo]), torch.cat([photo.flip(1), photo])
    weights = torch.cat([noise[:, :1, :20, :30].sigmoid(), torch.zeros(1, 1, 20, 30)])
    for index in range(2):
        single = pchi(*(tensor[index, None] for tensor in (before, after, weights)))
        assert_close(torch.stack(pchi(before, after, weights))[:, index], torch.cat(single))


def test_scores_are_invariant_to_autocast(photo):
    with torch.autocast("cpu", torch.bfloat16):
        mixed = pchi(photo, photo.flip(1))
    assert_close(mixed, pchi(photo, photo.flip(1)))


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (2, 3)], ids=str)
def test_scores_are_in_unit_range_at_any_size(size):
    before, after = torch.rand(2, 2, 3, *size, generator=torch.Generator().manual_seed(0))
    scores = torch.stack(pchi(before, after, torch.ones(2, 1, 5, 5)))
    assert ((scores >= 0) & (scores <= 1)).all()
