"""TIFF sample layouts that libvips alone misreads."""

import struct
import zlib

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from harmonize.errors import HarmonizeError
from harmonize.media import read

SKY_RGB, SKY_YCBCR = (96, 150, 214), (141, 169, 96)


def write_strips(path, strips, size, bits, photometric, channels, tags=None, byte_order="<"):
    """Write a Deflate TIFF from packed `strips`, one per plane. `tags` have SHORT values."""
    strips = [zlib.compress(strip) for strip in strips]
    sizes = [len(strip) for strip in strips]
    fields = {256: size[1:], 257: size[:1], 258: [bits] * channels, 259: [8], 262: [photometric]}
    fields |= {273: np.cumsum([8, *sizes[:-1]]), 277: [channels], 278: size[:1], 279: sizes}
    fields |= {284: [1 + (len(strips) > 1)], **(tags or {})}
    body, entries = b"".join(strips) + bytes(sum(sizes) % 2), b""
    for tag, values in sorted(fields.items()):
        value = np.array(values, f"{byte_order}u2").tobytes()
        if len(value) > 4:
            body, value = body + value, struct.pack(f"{byte_order}I", 8 + len(body))
        entries += struct.pack(f"{byte_order}HHI4s", tag, 3, len(values), value)
    header = struct.pack(f"{byte_order}HI", 42, 8 + len(body))
    table = struct.pack(f"{byte_order}H", len(fields)) + entries + bytes(4)
    path.write_bytes({"<": b"II", ">": b"MM"}[byte_order] + header + body + table)
    return path


def pack_rows(samples, bits):
    digits = samples[..., None] >> np.arange(bits)[::-1] & 1
    return np.packbits(digits.reshape(len(samples), -1), axis=1).tobytes()


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (SKY_YCBCR, {}),
        (SKY_YCBCR, {"planarconfig": "separate", "compression": "zlib"}),
        (SKY_YCBCR, {"tile": (16, 16), "byteorder": ">"}),
        (  # BT.709 with headroom and footroom
            (139, 162, 101),
            {
                "extratags": [
                    (529, 5, 3, (2126, 10000, 7152, 10000, 722, 10000)),
                    (532, 5, 6, (16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1)),
                ]
            },
        ),
    ],
)
def test_ycbcr_is_converted_to_rgb(tmp_path, round_trip, stored, options):
    samples = np.full((32, 32, 3), stored, np.uint8)
    samples = np.moveaxis(samples, 2, 0) if "planarconfig" in options else samples
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="ycbcr", **options)
    with Image.open(round_trip(tmp_path / "a.tif")[0]) as result:
        assert result.mode == "RGB"
        assert_allclose(result.getpixel((10, 10)), SKY_RGB, atol=1)


def test_subsampled_and_jpeg_compressed_ycbcr_are_converted_once(tmp_path):
    block = bytes([SKY_YCBCR[0]] * 4 + [*SKY_YCBCR[1:]])  # 2 x 2 is the default subsampling
    write_strips(tmp_path / "a.tif", [block * 64], (16, 16), 8, 6, 3)
    Image.new("YCbCr", (16, 16), SKY_YCBCR).save(
        tmp_path / "b.tif", compression="jpeg", quality=100
    )
    for name in ("a.tif", "b.tif"):
        (frame,) = read(tmp_path / name).frames
        assert frame.alpha is None
        assert_allclose(frame.color[10, 10], SKY_RGB, atol=1)


@pytest.mark.parametrize(
    ("bits", "channels", "planar", "byte_order"),
    [
        (12, 3, False, "<"),
        (12, 3, True, ">"),
        (10, 4, False, ">"),
        (14, 1, False, "<"),
        (4, 3, False, "<"),
    ],
)
def test_packed_samples_are_expanded(tmp_path, round_trip, bits, channels, planar, byte_order):
    samples = np.random.default_rng(0).integers(0, 2**bits, (5, 7, channels))
    planes = np.moveaxis(samples, 2, 0) if planar else [samples]
    strips, tags = [pack_rows(plane, bits) for plane in planes], {338: [2]} if channels == 4 else {}
    photometric = 1 + (channels > 1)
    write_strips(tmp_path / "a.tif", strips, (5, 7), bits, photometric, channels, tags, byte_order)
    result = np.atleast_3d(tifffile.imread(round_trip(tmp_path / "a.tif")[0]))
    assert_array_equal(result, np.rint(samples * (65535 / (2**bits - 1))))


@pytest.mark.parametrize(
    ("photometric", "extra_types", "alpha_index"),
    [
        ("rgb", (0,), None),
        ("rgb", (2, 0), 3),
        ("rgb", (0, 2), 4),
        ("minisblack", (0, 0), None),
        ("separated", (0,), None),
    ],
)
def test_unspecified_channels_are_not_alpha_and_are_preserved(
    tmp_path, make_noise, round_trip, photometric, extra_types, alpha_index
):
    color_count = {"minisblack": 1, "rgb": 3, "separated": 4}[photometric]
    samples, source = make_noise(6, 8, color_count + len(extra_types)), tmp_path / "a.tif"
    options = {"photometric": photometric, "planarconfig": "contig", "extrasamples": extra_types}
    tifffile.imwrite(source, samples, **options)
    expected_alpha = alpha_index and samples[..., alpha_index]
    assert_array_equal(read(source).frames[0].alpha, expected_alpha)
    with tifffile.TiffFile(round_trip(source)[0]) as result:
        page = result.pages[0]
        assert page.photometric.name.lower() == photometric
        assert page.extrasamples == tuple(sorted(extra_types, reverse=True))
        assert_array_equal(
            page.asarray(), samples[..., [0, 1, 2, 4, 3]] if alpha_index == 4 else samples
        )
    assert "extra channels dropped" in round_trip(source, ".png")[1]


@pytest.mark.parametrize(
    ("photometric", "stored", "dtype"),
    [
        ("cielab", (128, 0, 0), np.uint8),
        ("cielab", (32896, 0, 0), np.uint16),
        ("icclab", (128, 128, 128), np.uint8),
        ("icclab", (32768, 32768, 32768), np.uint16),
    ],
)
def test_neutral_lab_stays_neutral(tmp_path, round_trip, photometric, stored, dtype):
    tifffile.imwrite(tmp_path / "a.tif", np.full((8, 8, 3), stored, dtype), photometric=photometric)
    with Image.open(round_trip(tmp_path / "a.tif", ".bmp")[0]) as result:
        assert result.getpixel((0, 0)) == (119, 119, 119)


@pytest.mark.parametrize(
    ("photometric", "channels", "tags", "cause"),
    [
        (32803, 1, {}, "PhotometricInterpretation=32803"),  # a color filter array
        (5, 3, {}, "SamplesPerPixel=3"),
        (5, 4, {332: [2]}, "InkSet"),
        (2, 3, {258: [5, 6, 5]}, "different depth per channel"),
    ],
)
def test_unsupported_layout_is_rejected_by_name(tmp_path, photometric, channels, tags, cause):
    write_strips(tmp_path / "a.tif", [bytes(16)], (2, 2), 8, photometric, channels, tags)
    with pytest.raises(HarmonizeError, match=cause):
        read(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("photometric", "channels", "dtype"),
    [
        ("minisblack", 2, np.uint8),
        ("minisblack", 2, np.uint16),
        ("miniswhite", 2, np.uint8),
        ("minisblack", 2, np.float32),
        ("rgb", 4, np.float16),
        ("separated", 5, np.uint8),
    ],
)
def test_planar_samples_are_interleaved(
    tmp_path, make_noise, round_trip, photometric, channels, dtype
):
    samples = make_noise(6, 8, channels).astype(dtype)
    options = {"photometric": photometric, "planarconfig": "separate", "extrasamples": [2]}
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(samples, 2, 0), **options)
    if photometric == "miniswhite":
        samples[..., 0] = 255 - samples[..., 0]
    assert_array_equal(tifffile.imread(round_trip(tmp_path / "a.tif")[0]), samples)
