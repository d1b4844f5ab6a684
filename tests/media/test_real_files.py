"""Files from cameras and editors, checked against their FILES.csv."""

import csv
import io
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageChops, ImageCms, ImageOps, ImageSequence, ImageStat

from harmonize.media import SRGB, read

SAMPLE_DIRECTORY = Path(__file__).parents[2].parent / "shared" / "data" / "files"
if not SAMPLE_DIRECTORY.is_dir():
    pytest.skip("the sample files are not available", allow_module_level=True)
ROWS = list(csv.DictReader((SAMPLE_DIRECTORY / "FILES.csv").read_text().splitlines()))
LOSSLESS_PREFIXES = ("png", "tiff", "gif", "bmp", "webp_lossless")
UNSUPPORTED_BY_PILLOW = ("tiff_float32.tiff", "tiff_lab16.tiff")


def read_bit_depth(path):
    if path.suffix.startswith(".tif"):
        with tifffile.TiffFile(path) as file:
            return file.pages[0].bitspersample
    if path.suffix.startswith(".hei"):
        return pillow_heif.open_heif(path).info["bit_depth"]
    data = path.read_bytes()
    if path.suffix == ".avif":
        return 10 if data[data.index(b"av1C") + 6] & 0x40 else 8
    return data[24] if path.suffix == ".png" else 8


def iter_frames(path):
    """Yield the upright RGBA image and the duration of each frame."""
    with Image.open(path) as image:
        for frame in ImageSequence.Iterator(image):
            yield ImageOps.exif_transpose(frame).convert("RGBA"), frame.info.get("duration")


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["name"])
def test_round_trip_preserves_the_file(row, round_trip, capfd):
    source = SAMPLE_DIRECTORY / row["name"]
    target, notes = round_trip(source)
    assert set(notes) <= {"Photoshop layers dropped"}
    assert capfd.readouterr() == ("", "")
    assert read_bit_depth(target) == int(row["bits"].split()[0])
    if source.name.startswith(("tiff", "png")):
        before, after = (pyvips.Image.new_from_file(path).numpy() for path in (source, target))
        assert_array_equal(after, before, strict=True)
    if source.name in UNSUPPORTED_BY_PILLOW:
        return

    with Image.open(source) as before, Image.open(target) as after:
        assert after.size == (int(row["displayed_width"]), int(row["displayed_height"]))
        assert after.has_transparency_data == (row["alpha"] == "yes")
        assert getattr(after, "n_frames", 1) == int(row["frames"])
        for key in ("icc_profile", "loop"):
            assert after.info.get(key) == before.info.get(key)
        for ifd_tag in (0x8769, 0x8825):
            assert (
                after.getexif().get_ifd(ifd_tag).keys() >= before.getexif().get_ifd(ifd_tag).keys()
            )
    for (old, old_duration), (new, new_duration) in zip(
        iter_frames(source), iter_frames(target), strict=True
    ):
        assert new_duration == old_duration
        assert new.getchannel("A").tobytes() == old.getchannel("A").tobytes()
        if source.name.startswith(LOSSLESS_PREFIXES):
            assert new.tobytes() == old.tobytes()
        else:
            errors = ImageChops.difference(old, new).convert("RGB")
            assert max(ImageStat.Stat(errors, old.getchannel("A")).mean) < 3


@pytest.mark.parametrize("name", [row["name"] for row in ROWS if row["profile"].startswith("sRGB")])
def test_srgb_profiles_are_recognized(name):
    assert read(SAMPLE_DIRECTORY / name).frames[0].space is SRGB


@pytest.mark.parametrize(
    "name",
    ["jpeg_adobergb", "jpeg_p3_ring", "jpeg_swapped_primaries", "jpeg_cmyk_swop", "jpeg_grey"],
)
def test_profile_conversion_matches_pillow(name, round_trip):
    with Image.open(SAMPLE_DIRECTORY / f"{name}.jpg") as image:
        expected = ImageCms.profileToProfile(
            image,
            io.BytesIO(image.info["icc_profile"]),
            ImageCms.createProfile("sRGB"),
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            "RGB",
            flags=ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.NOOPTIMIZE,
        )
    with Image.open(round_trip(SAMPLE_DIRECTORY / f"{name}.jpg", ".bmp")[0]) as result:
        assert np.abs(np.asarray(result).astype(int) - np.asarray(expected)).mean() < 0.5


def test_ultra_hdr_gain_map_is_preserved(round_trip):
    source = SAMPLE_DIRECTORY / "jpeg_ultrahdr.jpg"
    before, after = (pyvips.Image.uhdrload(str(path)) for path in (source, round_trip(source)[0]))
    assert after.get("gainmap-data") == before.get("gainmap-data")
