import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from harmonize.palettes.extract import extract_palette, extract_palettes


def make_stripes(*widths_and_colors):
    row = [color for width, color in widths_and_colors for _ in range(width)]
    return (torch.tensor(row).T / 255)[None, :, None].expand(1, 3, 96, -1)


def array_to_tensor(array):
    return torch.tensor(array[..., :3]).permute(2, 0, 1)[None] / 255


def test_similar_fills_are_extracted_exactly():
    white, paper, blue = (255, 255, 255), (244, 246, 250), (11, 95, 255)
    palette = extract_palette(make_stripes((23, paper), (72, white), (1, blue)))
    assert palette.colors == (white, paper, blue)
    assert palette.shares == pytest.approx((72 / 96, 23 / 96, 1 / 96), abs=1e-4)


def test_poster_palette_has_most_frequent_colors_and_no_edge_blends(read_demo_image):
    poster = read_demo_image("poster")[..., :3]
    colors, counts = torch.tensor(poster).view(-1, 3).unique(dim=0, return_counts=True)
    most_frequent = set(map(tuple, colors[counts.argsort(descending=True)[:8]].tolist()))
    assert set(extract_palette(array_to_tensor(poster)).colors) == most_frequent


@pytest.mark.parametrize("background", ["white", "#0000"])
def test_logo_palette_has_fills_and_solid_tint_but_no_edge_blends(background):
    logo = Image.new("RGBA", (1600, 600), background)
    draw = ImageDraw.Draw(logo)
    draw.text((300, 150), "ACME", fill="#0b5fff", font_size=300)
    draw.ellipse((100, 250, 190, 340), fill="#ffb000")
    draw.rectangle((1300, 200, 1400, 300), fill="#85afff")
    small = logo.resize((400, 150), Image.LANCZOS)
    composited = array_to_tensor(
        np.array(Image.alpha_composite(Image.new("RGBA", small.size, "white"), small))
    )
    palette = extract_palette(composited, (composited.amin(1, keepdim=True) < 0.9).float())
    assert set(palette.colors) == {(11, 95, 255), (255, 176, 0), (133, 175, 255)}


def test_noisy_texture_is_not_classified_as_edges():
    image, weights = torch.ones(1, 3, 96, 96), torch.zeros(1, 1, 96, 96)
    speckles = torch.rand(64, 64, generator=torch.Generator().manual_seed(0))
    image[..., 16:80, 16:80], weights[..., 16:80, 16:80] = 0.2 + 0.6 * speckles, 1
    palette = extract_palette(image, weights)
    assert np.average(palette.colors, 0, palette.shares) == pytest.approx([128] * 3, abs=8)


def test_noise_is_merged_and_accent_is_kept_over_shade():
    image = make_stripes((50, (120, 120, 120)), (42, (150, 150, 150)), (4, (220, 30, 30)))
    noise = 0.015 * torch.randn(image.shape, generator=torch.Generator().manual_seed(0))
    assert len(extract_palette(image + noise).colors) == 3
    gray, red = extract_palette(image + noise, count=2).colors
    assert gray == pytest.approx((120, 120, 120), abs=5)
    assert red == pytest.approx((220, 30, 30), abs=5)


def test_weights_of_any_size_select_region():
    image = make_stripes((48, (200, 0, 0)), (48, (0, 0, 200)))
    assert extract_palette(image, torch.tensor([[[[0.0, 1.0]]]])).colors == ((0, 0, 200),)
    assert len(extract_palette(image, torch.zeros(1, 1, 4, 4)).colors) == 2


def test_batched_extraction_equals_single_extraction(read_demo_image):
    images = [
        array_to_tensor(read_demo_image(name))[..., :200, :200] for name in ("coffee", "poster")
    ]
    for image, palette in zip(images, extract_palettes(torch.cat(images)), strict=True):
        assert palette.colors == extract_palette(image).colors
        assert sum(palette.shares) == pytest.approx(1)
