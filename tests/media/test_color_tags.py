"""Color spaces stated without an ICC profile, and the precedence between color tags."""

import struct

import numpy as np
import pillow_heif
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, PngImagePlugin

from harmonize.media import SRGB, read
from tests.media.test_color import SRGB_PROFILE, read_srgb

Tag = ExifTags.Base
# One color in several spaces, converted with the matrices of CSS Color 4.
SKY = (96, 150, 214)
SKY_ADOBE_RGB, SKY_P3, SKY_LINEAR = (114, 149, 210), (108, 148, 209), (30, 78, 171)
ADOBE_PRIMARIES, D65 = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06), (0.3127, 0.329)


def pack_fixed_point(*values):
    return np.rint(np.array(values) * 100_000).astype(">u4").tobytes()


def write_png(path, color, chunks, **options):
    info = PngImagePlugin.PngInfo()
    for chunk_type, payload in chunks.items():
        info.add(chunk_type, payload)
    mode = "L" if isinstance(color, int) else "RGB"
    Image.new(mode, (16, 16), color).save(path, pnginfo=info, **options)
    return path


def make_exif(color_space, index=None, ifd0=None, gamma=None):
    exif = Image.Exif()
    exif.update(ifd0 or {})
    optional = {ExifTags.IFD.Interop: index and {1: index}, Tag.Gamma: gamma}
    exif[ExifTags.IFD.Exif] = {Tag.ColorSpace: color_space} | {
        tag: value for tag, value in optional.items() if value
    }
    return exif.tobytes()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp"])
@pytest.mark.parametrize(
    ("exif", "stored"),
    [
        (make_exif(0xFFFF, "R03"), SKY_ADOBE_RGB),
        (make_exif(2), SKY_ADOBE_RGB),
        (make_exif(0xFFFF, ifd0={318: D65, 319: ADOBE_PRIMARIES}, gamma=2.2), SKY_ADOBE_RGB),
        (make_exif(1, "R03"), SKY),
        (make_exif(0xFFFF), SKY),
    ],
    ids=["dcf", "color-space-2", "chromaticities", "stale-index", "uncalibrated"],
)
def test_exif_color_space_applies_to_a_jpeg(tmp_path, round_trip, exif, stored, suffix):
    Image.new("RGB", (16, 16), stored).save(tmp_path / "a.jpg", exif=exif, quality=100)
    assert_allclose(read_srgb(round_trip(tmp_path / "a.jpg", suffix)[0])[0, 0], SKY, atol=2)


def test_profile_and_png_tags_override_the_exif_color_space(tmp_path, round_trip):
    image, exif = Image.new("RGB", (16, 16), SKY), make_exif(0xFFFF, "R03")
    image.save(tmp_path / "a.jpg", exif=exif, icc_profile=SRGB_PROFILE.tobytes())
    image.save(tmp_path / "b.png", exif=exif)
    for path in (tmp_path / "a.jpg", round_trip(tmp_path / "b.png", ".jpg")[0]):
        assert read(path).frames[0].space is SRGB


LINEAR_GAMMA = {b"gAMA": pack_fixed_point(1)}
ADOBE_CHUNKS = {
    b"gAMA": pack_fixed_point(0.45471),
    b"cHRM": pack_fixed_point(*D65, *ADOBE_PRIMARIES),
}


@pytest.mark.parametrize(
    ("stored", "chunks", "profile_name"),
    [
        (SKY_LINEAR, LINEAR_GAMMA, None),
        (SKY_ADOBE_RGB, ADOBE_CHUNKS, None),
        (SKY, {b"gAMA": pack_fixed_point(0.45455)}, None),
        (SKY, {b"gAMA": bytes(4), b"cHRM": bytes(32)}, None),
        (SKY, {**LINEAR_GAMMA, b"sRGB": b"\0"}, None),
        (SKY_P3, LINEAR_GAMMA, "p3"),
        (SKY_P3, {b"cICP": bytes([12, 13, 0, 1])}, "srgb"),
        (SKY, {b"cICP": bytes([1, 13, 0, 1])}, "p3"),
        (SKY_P3, {b"cICP": bytes([2, 2, 0, 1])}, "p3"),
        ((98, 145, 200), {b"cICP": bytes([1, 13, 0, 0])}, None),
    ],
)
def test_png_color_chunks_apply_in_order_of_precedence(
    tmp_path, round_trip, display_p3, stored, chunks, profile_name
):
    profile = {"p3": display_p3, "srgb": SRGB_PROFILE.tobytes()}.get(profile_name)
    source = write_png(tmp_path / "a.png", stored, chunks, icc_profile=profile)
    converted, notes = round_trip(source, ".webp")
    assert notes == []
    assert_allclose(read_srgb(converted)[0, 0], SKY, atol=1)
    target, _ = round_trip(source)
    assert all(name + payload in target.read_bytes() for name, payload in chunks.items())
    with Image.open(target) as result:
        assert (result.getpixel((0, 0)), result.info.get("icc_profile")) == (stored, profile)


@pytest.mark.parametrize("chunks", [LINEAR_GAMMA, {b"cICP": bytes([1, 8, 0, 1])}])
@pytest.mark.parametrize("suffix", [".tif", ".webp"])
def test_gray_png_gamma_is_applied(tmp_path, round_trip, chunks, suffix):
    target, _ = round_trip(write_png(tmp_path / "a.png", SKY_LINEAR[1], chunks), suffix)
    assert_allclose(read_srgb(target)[0, 0], SKY[1], atol=1)


def test_premultiplied_avif_is_read_as_straight(tmp_path, round_trip):
    image = Image.new("RGBA", (16, 16), (*SKY, 128))
    image.save(tmp_path / "a.avif", alpha_premultiplied=True, quality=100)
    assert b"prem" in (tmp_path / "a.avif").read_bytes()
    with Image.open(round_trip(tmp_path / "a.avif")[0]) as result:
        assert_allclose(result.getpixel((8, 8)), (*SKY, 128), atol=3)


@pytest.mark.parametrize("primary_index", range(3))
def test_each_heif_item_has_its_own_code_points(tmp_path, round_trip, primary_index):
    file, tags = pillow_heif.HeifFile(), [(9, 16), (1, 13), (9, 18)]
    for primaries, transfer in tags:
        image = file.add_from_pillow(Image.new("RGB", (64, 64), SKY))
        image.info.update(color_primaries=primaries, transfer_characteristics=transfer)
        image.info["thumbnails"] = [32]
    file.save(tmp_path / "a.heic", primary_index=primary_index)
    result = pillow_heif.open_heif(round_trip(tmp_path / "a.heic")[0])
    profiles = [image.info["nclx_profile"] for image in result]
    expected = [tags.pop(primary_index), *tags]
    assert [(p["color_primaries"], p["transfer_characteristics"]) for p in profiles] == expected


def write_bmp(path, color, color_space, calibration=b"", profile=b""):
    """Write 4 x 1 pixels with a version 5 header."""
    header = struct.pack("<IiiHH40x4s48s", 124, 4, 1, 1, 24, color_space[::-1], calibration)
    body = header + struct.pack("<III4x", 4, 136, len(profile)) + bytes(color[::-1]) * 4 + profile
    path.write_bytes(struct.pack("<2sI4xI", b"BM", 14 + len(body), 138) + body)
    return path


def test_bmp_keeps_its_embedded_profile(tmp_path, round_trip, display_p3):
    source = write_bmp(tmp_path / "a.bmp", SKY_P3, b"MBED", profile=display_p3)
    assert_allclose(read_srgb(round_trip(source, ".png")[0])[0, 0], SKY, atol=1)
    target, notes = round_trip(source)
    data = target.read_bytes()
    offset, size = struct.unpack_from("<II", data, 126)
    assert (notes, data[70:74], data[14 + offset :][:size]) == ([], b"DEBM", display_p3)
    with Image.open(target) as result:
        assert_array_equal(result, [[SKY_P3] * 4])


def test_bmp_calibration_is_applied_and_a_linked_profile_is_reported(tmp_path, round_trip):
    endpoints = [
        round(v * 2**30) for x, y in np.reshape(ADOBE_PRIMARIES, (3, 2)) for v in (x, y, 1 - x - y)
    ]
    calibration = struct.pack("<12i", *endpoints, *[round(2.2 * 65536)] * 3)
    source = write_bmp(tmp_path / "a.bmp", SKY_ADOBE_RGB, bytes(4), calibration)
    assert_allclose(read_srgb(round_trip(source, ".png")[0])[0, 0], SKY, atol=1)
    write_bmp(source, SKY, b"LINK", profile=b"other.icc\0")
    assert round_trip(source)[1] == ["linked color profile ignored"]


def test_gif_keeps_its_profile(tmp_path, round_trip, display_p3):
    Image.new("RGB", (4, 4), SKY_P3).save(source := tmp_path / "a.gif")
    blocks = [display_p3[start : start + 255] for start in range(0, len(display_p3), 255)]
    extension = b"!\xff\x0bICCRGBG1012" + b"".join(bytes([len(b)]) + b for b in blocks) + b"\0"
    source.write_bytes(source.read_bytes()[:-1] + extension + b";")
    assert_allclose(read_srgb(round_trip(source, ".webp")[0])[0, 0], SKY, atol=1)
    assert extension in round_trip(source)[0].read_bytes()
