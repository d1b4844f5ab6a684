"""Bit depth, alpha, palettes and pages are preserved by a round trip."""

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from harmonize.media import SRGB, from_array, read, write
from harmonize.media.codecs import tiff

SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".avif", ".heic", ".gif", ".bmp"]


def read_with_pillow(path, mode="RGBA"):
    with Image.open(path) as image:
        return np.asarray(image.convert(mode))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_is_written_and_read(tmp_path, gradient, suffix, capfd):
    path = tmp_path / "new directory" / f"é [a=1,b]{suffix.upper()}"
    write(from_array(gradient), path)
    (frame,) = read(path).frames
    assert np.abs(read_with_pillow(path, "RGB") - gradient.astype(int)).mean() < 3
    assert_allclose(frame.color, read_with_pillow(path, "RGB").astype(int), atol=1)
    assert (frame.alpha, frame.space) == (None, SRGB)
    assert frame.color.flags.c_contiguous
    assert frame.color.flags.writeable
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (700, 1)])
def test_one_pixel_wide_images_keep_their_size(tmp_path, suffix, shape):
    write(from_array(np.full((*shape, 3), 90, np.uint8)), tmp_path / f"a{suffix}")
    assert read_with_pillow(tmp_path / f"a{suffix}").shape[:2] == shape


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    height=st.integers(1, 40),
    width=st.integers(1, 40),
    channel_count=st.integers(1, 4),
    dtype=st.sampled_from([np.uint8, np.uint16, np.float32]),
    suffix=st.sampled_from([".png", ".tif"]),
    byteorder=st.sampled_from("<>"),
)
def test_any_size_depth_and_channel_count_is_preserved(
    tmp_path_factory, height, width, channel_count, dtype, suffix, byteorder
):
    directory = tmp_path_factory.mktemp("any")
    scale = 4 if dtype == np.float32 else np.iinfo(dtype).max
    pixels = (np.random.default_rng(0).random((height, width, channel_count)) * scale).astype(dtype)
    tifffile.imwrite(
        directory / "in.tif",
        pixels[..., 0] if channel_count == 1 else pixels,
        photometric="rgb" if channel_count > 2 else "minisblack",
        planarconfig="contig",
        extrasamples=[] if channel_count % 2 else ["unassalpha"],
        byteorder=byteorder,
        metadata=None,
    )
    intermediate = directory / ("between.tif" if dtype == np.float32 else f"between{suffix}")
    write(read(directory / "in.tif"), intermediate)
    assert write(read(intermediate), directory / "out.tif") == []
    result = tifffile.imread(directory / "out.tif")
    assert result.dtype == dtype
    assert_array_equal(result.reshape(pixels.shape), pixels)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".avif", ".heic", ".bmp"])
def test_lossless_stays_lossless_even_under_transparent_pixels(
    tmp_path, make_noise, round_trip, suffix
):
    pixels = make_noise(20, 33, 4)
    pixels[:5, :, 3] = 0
    Image.fromarray(pixels).save(tmp_path / "a.png")
    first, notes = round_trip(tmp_path / "a.png", suffix)
    second, _ = round_trip(first)
    assert notes == []
    assert_array_equal(read_with_pillow(second), pixels)


@pytest.mark.parametrize("suffix", [".webp", ".avif", ".heic"])
def test_alpha_of_a_lossy_file_is_exact(tmp_path, gradient, make_noise, round_trip, suffix):
    source = tmp_path / f"a{suffix}"
    Image.fromarray(np.dstack([gradient, make_noise(48, 64)])).save(source, quality=60)
    assert_array_equal(
        read_with_pillow(round_trip(source)[0])[..., 3], read_with_pillow(source)[..., 3]
    )


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif", ".heic"])
def test_lower_quality_gives_a_smaller_file(tmp_path, make_noise, suffix):
    picture = from_array(make_noise(64, 64, 3))
    low, default = tmp_path / f"low{suffix}", tmp_path / f"default{suffix}"
    write(picture, low, quality=20)
    write(picture, default)
    assert low.stat().st_size < default.stat().st_size / 2


@pytest.mark.parametrize("suffix", [".png", ".gif", ".tif"])
@pytest.mark.parametrize("color_count", [2, 13, 256])
def test_palette_stays_a_palette(tmp_path, make_noise, round_trip, suffix, color_count):
    image = Image.fromarray((np.arange(23 * 31) % color_count).astype(np.uint8).reshape(23, 31))
    image.putpalette(make_noise(color_count, 3).tobytes())
    image.save(tmp_path / f"a{suffix}", **({} if suffix == ".tif" else {"transparency": 1}))
    target, notes = round_trip(tmp_path / f"a{suffix}", edit=np.invert)
    before, after = read_with_pillow(tmp_path / f"a{suffix}"), read_with_pillow(target)
    assert notes == []
    assert_array_equal(after[..., :3], ~before[..., :3])
    assert_array_equal(after[..., 3], before[..., 3])
    with Image.open(target) as result:
        assert result.mode == "P"


def test_palette_over_256_colors_becomes_true_color(tmp_path, gradient, round_trip):
    Image.fromarray(gradient).quantize(16).save(tmp_path / "a.png")
    target, notes = round_trip(tmp_path / "a.png", edit=lambda _: gradient)
    assert notes == ["palette dropped: over 256 colors"]
    assert_array_equal(read_with_pillow(target, "RGB"), gradient)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(".jpg", "L"), (".png", "L"), (".png", "LA"), (".png", "1"), (".tif", "L"), (".tif", "1")],
)
def test_gray_is_read_as_equal_channels_and_written_as_gray(
    tmp_path, gradient, round_trip, suffix, mode
):
    source = tmp_path / f"a{suffix}"
    Image.fromarray(gradient).convert(mode).save(source)
    assert_array_equal(read(source).frames[0].color, read_with_pillow(source, "RGB"))
    target, _ = round_trip(source)
    assert_allclose(
        read_with_pillow(target), read_with_pillow(source).astype(int), atol=2 * (suffix == ".jpg")
    )
    with Image.open(target) as result:
        assert result.mode == mode


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_premultiplied_tiff_is_read_as_straight_and_round_trips_exactly(
    tmp_path, make_noise, round_trip, dtype
):
    straight, max_value = make_noise(64, 64, 4, dtype=dtype), np.iinfo(dtype).max
    stored = straight.copy()
    stored[..., :3] = np.rint(straight[..., :3] * (straight[..., 3:] / max_value))
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
    mostly_opaque = straight[..., 3] > max_value / 2
    color = read(tmp_path / "a.tif").frames[0].color
    assert_allclose(color[mostly_opaque], straight[mostly_opaque, :3].astype(int), atol=1)
    with tifffile.TiffFile(round_trip(tmp_path / "a.tif")[0]) as result:
        assert result.pages[0].extrasamples == (tifffile.EXTRASAMPLE.ASSOCALPHA,)
        assert_array_equal(result.asarray(), stored)


@pytest.mark.parametrize("bigtiff", [False, True])
def test_tiff_pages_keep_their_own_size_and_depth(
    tmp_path, make_noise, round_trip, monkeypatch, bigtiff
):
    if bigtiff:
        monkeypatch.setattr(tiff, "_MAX_CLASSIC_BYTES", 0)
    pages = [make_noise(300, 9, 3), make_noise(5, 7, 3, dtype=np.uint16), make_noise(131, 3)]
    with tifffile.TiffWriter(tmp_path / "a.tif", bigtiff=bigtiff) as file:
        for page in pages:
            file.write(page, compression="zlib", photometric="rgb" if page.ndim == 3 else None)
        file.write(pages[0][::4, ::4], photometric="rgb", subfiletype=1)  # a preview
    assert not read(tmp_path / "a.tif").animated
    with tifffile.TiffFile(round_trip(tmp_path / "a.tif")[0]) as result:
        assert result.is_bigtiff == bigtiff
        for page, expected in zip(result.pages, pages, strict=True):
            assert_array_equal(page.asarray(), expected, strict=True)


@pytest.mark.parametrize("bits", [10, 12])
def test_high_bit_depth_heif_reaches_full_scale_and_keeps_its_depth(
    tmp_path, make_noise, round_trip, bits
):
    pixels = make_noise(16, 16, 4, dtype=np.uint16) >> (16 - bits)
    pixels[0, 0] = 2**bits - 1
    lossless = {"quality": -1, "chroma": 444, "matrix_coefficients": 0}
    pillow_heif.encode(f"RGBA;{bits}", (16, 16), pixels.tobytes(), tmp_path / "a.heic", **lossless)
    avif, _ = round_trip(tmp_path / "a.heic", ".avif")
    (frame,) = read(avif).frames
    assert [*frame.color[0, 0], frame.alpha[0, 0]] == [65535] * 4
    target, notes = round_trip(avif, ".heic")
    result = pillow_heif.open_heif(target, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    assert (result.info["bit_depth"], notes) == (bits, [])
    assert_array_equal(np.asarray(result), pixels)


def test_jpeg_conversion_losses_are_reported(tmp_path, round_trip):
    page = np.full((8, 8, 4), (65535, 0, 0, 32768), np.uint16)
    tifffile.imwrite(
        tmp_path / "a.tif", np.stack([page, page]), photometric="rgb", extrasamples=[2]
    )
    target, notes = round_trip(tmp_path / "a.tif", ".jpg")
    assert notes == [
        "only the first of 2 frames or pages kept",
        "transparency flattened onto white",
        "16 bits reduced to 8 bits",
    ]
    assert_allclose(read_with_pillow(target, "RGB")[4, 4], (255, 127, 127), atol=2)
