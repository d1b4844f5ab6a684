import torch

from harmonize.attention.maps import Attention, compute_tolerance_field


def test_weights_match_the_paper_formula():
    saliency, foreground = torch.tensor([0.0, 0.5, 1.0]), torch.tensor([1.0, 0.0, 1.0])
    weights = Attention(saliency, foreground, saliency, saliency).weights
    torch.testing.assert_close(weights, torch.tensor([0.3, 0.35, 1.0]))


def test_tolerance_is_lowest_on_salient_and_highest_on_textured_regions():
    image, salient = torch.full((1, 3, 40, 120), 0.5), torch.zeros(1, 1, 40, 120)
    image[..., :40] = torch.rand(40, 40, generator=torch.Generator().manual_seed(0))
    salient[..., 100:] = 1
    assert compute_tolerance_field(image, salient)[0, 0, 20, [20, 70, 110]].tolist() == [2, 1.5, 1]
