"""Files through the pipeline: an image's encoding must not change its result."""

import csv
import io

import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps, ImageSequence
from skimage.color import deltaE_ciede2000, rgb2lab, rgb2xyz

from harmonize import media
from harmonize.pipeline.files import FileProcessor
from harmonize.settings import Settings

pillow_heif.register_heif_opener()
FORCED = {"mode": "complementary", "anchor": 100, "strength": 1.0}
P3 = bytes(pyvips.Image.profile_load("p3"))


@pytest.fixture
def apply_to_file(harmonizer, tmp_path):
    def process_file(source, **options):
        job = media.plan_jobs([source], tmp_path / "out")[0]
        result = FileProcessor(
            harmonizer.pipeline, Settings.from_options(**options), existing="overwrite"
        )(job)
        assert result.status == "done", result.messages
        return job.target

    return process_file


def read_display_lab(path):
    """Return the displayed image in CIELAB, as decoded by Pillow and LittleCMS."""
    image = ImageOps.exif_transpose(Image.open(path))
    if profile := image.info.get("icc_profile"):
        srgb_profile = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb_profile, 1, "RGB")
    return rgb2lab(image.convert("RGB"))


@pytest.mark.parametrize("options", [{}, FORCED])
@pytest.mark.parametrize("name", ["astronaut", "rocket", "poster"])
def test_result_is_independent_of_profile_depth_and_orientation(
    apply_to_file, read_demo_image, tmp_path, name, options
):
    image = Image.fromarray(read_demo_image(name))
    image.save(tmp_path / "plain.png")
    ImageCms.profileToProfile(image, ImageCms.createProfile("sRGB"), io.BytesIO(P3), 1).save(
        tmp_path / "p3.png", icc_profile=P3
    )
    tifffile.imwrite(tmp_path / "16bit.tif", read_demo_image(name).astype(np.uint16) * 257)
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "rotated.png", exif=exif)

    expected = read_display_lab(apply_to_file(tmp_path / "plain.png", **options))
    for variant in ("p3.png", "16bit.tif", "rotated.png"):
        assert (
            deltaE_ciede2000(
                expected, read_display_lab(apply_to_file(tmp_path / variant, **options))
            ).mean()
            < 1
        )


def test_unchanged_image_is_not_reencoded(apply_to_file, demo, tmp_path):
    Image.open(demo / "coffee.jpg").convert("L").save(gray := tmp_path / "gray.jpg")
    assert apply_to_file(gray, **FORCED).read_bytes() == gray.read_bytes()
    assert (
        apply_to_file(demo / "coffee.jpg", strength=0).read_bytes()
        == (demo / "coffee.jpg").read_bytes()
    )


def test_path_input_returns_srgb(harmonizer, tmp_path):
    Image.new("RGB", (4, 4), (200, 90, 60)).save(tmp_path / "p3.png", icc_profile=P3)
    array = harmonizer(tmp_path / "p3.png", strength=0).image
    assert deltaE_ciede2000(rgb2lab(array), read_display_lab(tmp_path / "p3.png")).max() < 0.5


def test_wide_gamut_colors_are_not_clipped_to_srgb(apply_to_file, tmp_path):
    colors = np.array([[(255, 0, 0), (0, 150, 0)]], np.uint8).repeat(16, 0).repeat(16, 1)
    Image.fromarray(colors).save(tmp_path / "p3.png", icc_profile=P3)
    result = apply_to_file(
        tmp_path / "p3.png", mode="complementary", anchor=0, strength=1, protect=()
    )
    red, shifted = np.asarray(Image.open(result))[0, ::16].astype(int)
    assert red.tolist() == [255, 0, 0]
    assert shifted[2] > 90  # toward cyan
    assert shifted[0] < 30  # the most saturated sRGB cyan has a P3 red of about 60


def test_hdr_highlights_are_recolored_and_not_clipped(apply_to_file, tmp_path):
    radiance = np.full((16, 32, 3), (0.1, 0.2, 0.8), np.float32)
    radiance[:, 16:] *= 10
    radiance[0, 0] = np.nan
    tifffile.imwrite(tmp_path / "hdr.tif", radiance, photometric="rgb")
    result = tifffile.imread(apply_to_file(tmp_path / "hdr.tif", protect=(), match="hue", **FORCED))
    assert_allclose(rgb2xyz(result)[..., 1], rgb2xyz(radiance)[..., 1], rtol=0.01)
    assert (result[1:, :, 0] > result[1:, :, 1]).all()  # toward violet
    assert result[1:].max() > 4


def test_animation_frames_share_one_transform(apply_to_file, tmp_path):
    frames = [Image.new("RGB", (64, 64), color) for color in ("#d22", "#2a4", "#24d", "#cc2")]
    for frame in frames:
        frame.paste("#a050c0", (0, 0, 16, 16))
    frames[0].save(tmp_path / "a.png", save_all=True, append_images=frames[1:], duration=70)
    result = Image.open(apply_to_file(tmp_path / "a.png", mode="monochromatic"))
    corners = [frame.convert("RGB").getpixel((8, 8)) for frame in ImageSequence.Iterator(result)]
    assert corners == [corners[0]] * 4 != [(160, 80, 192)] * 4


def test_file_is_harmonized_in_its_display_colors(apply_to_file, shared):
    source = shared / "data/files/jpeg_swapped_primaries.jpg"
    lab = read_display_lab(
        apply_to_file(source, mode="monochromatic", anchor=220, strength=1, protect=())
    )
    chromatic = lab[np.hypot(lab[..., 1], lab[..., 2]) > 20]
    assert (chromatic[:, 2] < 0).mean() > 0.98


def test_real_files_preserve_size_frames_profile_and_alpha(apply_to_file, shared):
    with (shared / "data/files/FILES.csv").open() as table:
        rows = list(csv.DictReader(table))
    for row in rows:
        source = shared / "data/files" / row["name"]
        target = apply_to_file(source, **FORCED)
        size = int(row["displayed_width"]), int(row["displayed_height"])
        if row["name"] in ("tiff_float32.tiff", "tiff_lab16.tiff"):  # unsupported by Pillow
            old, new = tifffile.TiffFile(source).pages[0], tifffile.TiffFile(target).pages[0]
            assert (new.shape[1::-1], new.dtype) == (size, old.dtype)
            continue
        old, new = Image.open(source), Image.open(target)
        assert getattr(new, "n_frames", 1) == int(row["frames"]), row
        assert new.info.get("icc_profile") == old.info.get("icc_profile"), row
        old, new = ImageOps.exif_transpose(old), ImageOps.exif_transpose(new)
        assert new.size == size, row
        if row["alpha"] == "yes" and "animated" not in row["name"]:
            assert_array_equal(
                *(x.convert("RGBA").getchannel("A") for x in (old, new)), row["name"]
            )
