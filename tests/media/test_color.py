"""Profiles, code points, CMYK and CIELAB."""

import struct

import numpy as np
import pytest
import pyvips
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, PngImagePlugin
from PIL.ImageCms import ImageCmsProfile
from skimage.color import deltaE_ciede2000, rgb2lab

from harmonize.media import SRGB, read

# Linear Display P3 and Rec. 2020 to linear sRGB (CSS Color 4 and ITU-R BT.2407).
P3_TO_SRGB = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
REC2020_TO_SRGB = [
    [1.6605, -0.5876, -0.0728],
    [-0.1246, 1.1329, -0.0083],
    [-0.0182, -0.1006, 1.1187],
]
SRGB_PROFILE = ImageCmsProfile(ImageCms.createProfile("sRGB"))


def read_srgb(path):
    """Convert a file to sRGB with Pillow's color management."""
    with Image.open(path) as image:
        profile = image.info.get("icc_profile") or SRGB_PROFILE.tobytes()
        converted = ImageCms.profileToProfile(
            image,
            ImageCmsProfile(ImageCms.core.profile_frombytes(profile)),
            SRGB_PROFILE,
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            "RGB",
            flags=ImageCms.Flags.BLACKPOINTCOMPENSATION,
        )
    return np.asarray(converted)


def frame_to_srgb(frame):
    """Convert a frame's codes from its color space to sRGB in [0, 255]."""
    codes, space = frame.color / np.iinfo(frame.color.dtype).max, frame.space
    linear = np.where(codes > 0.04045, ((codes + 0.055) / 1.055) ** 2.4, codes / 12.92)
    if space.curves is not None:
        linear = space.curves[np.rint(codes * (len(space.curves) - 1)).astype(int), [0, 1, 2]]
    linear = (linear if space.to_srgb is None else linear @ space.to_srgb.T).clip(0, 1)
    return 255 * np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, linear * 12.92)


def compute_delta_e(a, b):
    return deltaE_ciede2000(rgb2lab(a / 255), rgb2lab(b / 255))


def shift_right_half(color):
    """Shift the right half toward red, by little enough to stay within the CMYK gamut."""
    color = color.astype(int)
    color[:, 32:] += (2500, -500, -2500)
    return color.clip(0, 65535)


def write_cicp_png(path, pixels, primaries, transfer):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
    Image.fromarray(pixels).save(path, pnginfo=chunks)
    return path


@pytest.fixture
def lut_profile():
    """An RGB input profile with a LUT to CIELAB that no matrix can approximate."""
    rgb = np.indices((9, 9, 9)).reshape(3, -1).T / 8
    lab = rgb2lab(rgb * (1, 1, 0.7) + 0.3 * rgb[:, :1] * rgb[:, 1:2] * (0, 0, 1))
    ramps = struct.pack(">6H", *[0, 65535] * 3)
    table = struct.pack(">4s4x3Bx9i2H", b"mft2", 3, 3, 9, *np.eye(3, dtype=int).ravel() << 16, 2, 2)
    table += ramps + ((lab + np.array([0, 128, 128])) * (652.8, 256, 256)).astype(">u2").tobytes()
    table += ramps
    header = struct.pack(">I4xI12s12x4s", 144 + len(table), 2 << 24, b"scnrRGB Lab ", b"acsp")
    return header.ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


@pytest.fixture
def cmyk_samples(gradient):
    return np.dstack([gradient // 2 + 30, gradient[::-1, :, 1] // 3])


def test_all_srgb_profiles_map_to_the_srgb_instance(tmp_path, gradient):
    for profile in (None, SRGB_PROFILE.tobytes(), bytes(pyvips.Image.profile_load("srgb"))):
        Image.fromarray(gradient).save(tmp_path / "a.png", icc_profile=profile)
        assert read(tmp_path / "a.png").frames[0].space is SRGB


def test_display_p3_is_a_matrix_with_the_srgb_curve(tmp_path, gradient, display_p3):
    for name in ("a.png", "b.jpg"):
        Image.fromarray(gradient).save(tmp_path / name, icc_profile=display_p3)
    space = read(tmp_path / "a.png").frames[0].space
    assert space is read(tmp_path / "b.jpg").frames[0].space
    assert space.curves is None
    assert_allclose(space.to_srgb, P3_TO_SRGB, atol=2e-3)


@pytest.mark.parametrize(("transfer", "gamma"), [(4, 2.2), (8, 1.0)])
def test_gamma_curves_are_detected(tmp_path, gradient, transfer, gamma):
    space = read(write_cicp_png(tmp_path / "a.png", gradient, 9, transfer)).frames[0].space
    codes = np.linspace(0, 1, len(space.curves))
    assert_allclose(space.curves, np.tile(codes[:, None] ** gamma, 3), atol=1e-4)
    assert_allclose(space.to_srgb, REC2020_TO_SRGB, atol=1e-3)


def test_wide_gamut_code_points_are_converted_to_a_profile(
    tmp_path, gradient, display_p3, round_trip
):
    source = tmp_path / "a.heic"
    Image.fromarray(gradient).save(source, color_primaries=12, transfer_characteristics=13)
    Image.fromarray(read(source).frames[0].color).save(tmp_path / "b.png", icc_profile=display_p3)
    assert_allclose(read(source).frames[0].space.to_srgb, P3_TO_SRGB, atol=1e-3)
    assert (
        compute_delta_e(
            read_srgb(round_trip(source, ".png")[0]), read_srgb(tmp_path / "b.png")
        ).max()
        < 1
    )


@pytest.mark.parametrize("suffix", [".png", ".avif", ".heic"])
@pytest.mark.parametrize(("transfer", "white"), [(16, 0.58), (18, 0.75)])
def test_hdr_keeps_its_curve(tmp_path, gradient, round_trip, suffix, transfer, white):
    source = write_cicp_png(tmp_path / "a.png", gradient, 9, transfer)
    target, notes = round_trip(source, suffix)
    space = read(target).frames[0].space
    assert notes == []
    assert space is read(source).frames[0].space
    assert space.curves[round(white * len(space.curves))] == pytest.approx(1, abs=0.02)
    assert round_trip(source, ".jpg")[1] == ["HDR highlights show clipped"]


def test_colors_are_converted_for_a_format_without_profiles(
    tmp_path, gradient, display_p3, round_trip
):
    Image.fromarray(gradient).save(tmp_path / "a.png", icc_profile=display_p3)
    target, notes = round_trip(tmp_path / "a.png", ".bmp")
    assert notes == ["colors converted to sRGB"]
    assert compute_delta_e(read_srgb(target), read_srgb(tmp_path / "a.png")).max() < 1


@pytest.mark.parametrize("size", [60, 200])
def test_corrupt_profile_is_reported_and_ignored(tmp_path, gradient, display_p3, round_trip, size):
    Image.fromarray(gradient).save(tmp_path / "a.jpg", icc_profile=display_p3[:size])
    assert read(tmp_path / "a.jpg").frames[0].space is SRGB
    assert round_trip(tmp_path / "a.jpg")[1] == ["unusable color profile dropped"]


@pytest.mark.parametrize("profile_type", ["cmyk", "table"])
def test_proxy_changes_only_edited_pixels_and_preserves_black(
    tmp_path, gradient, cmyk_samples, lut_profile, round_trip, profile_type
):
    source = tmp_path / "a.tif"
    if profile_type == "cmyk":
        stored, profile = cmyk_samples, bytes(pyvips.Image.profile_load("cmyk"))
    else:
        stored, profile = gradient, lut_profile
    photometric = "separated" if profile_type == "cmyk" else "rgb"
    tifffile.imwrite(source, stored, photometric=photometric, iccprofile=profile)
    (frame,) = read(source).frames
    assert compute_delta_e(frame_to_srgb(frame), read_srgb(source)).mean() < 0.5

    target, notes = round_trip(source, edit=shift_right_half)
    frame.color[...] = shift_right_half(frame.color)
    result = tifffile.imread(target)
    assert notes == []
    assert_array_equal(result[:, :32], stored[:, :32])
    assert_array_equal(result[..., 3:], stored[..., 3:])
    assert compute_delta_e(frame_to_srgb(frame), read_srgb(source))[:, 32:].mean() > 5
    assert compute_delta_e(frame_to_srgb(frame), read_srgb(target))[:, 32:].mean() < 0.7


def test_out_of_gamut_color_maps_to_the_nearest_cmyk(tmp_path, round_trip):
    tifffile.imwrite(tmp_path / "a.tif", np.full((2, 2, 4), 20, np.uint8), photometric="separated")
    target, _ = round_trip(tmp_path / "a.tif", edit=lambda _: (56000, 20000, 0))
    cyan, magenta, yellow, black = tifffile.imread(target)[0, 0]
    assert (cyan, yellow, black) == (0, 255, 20)
    assert magenta > 200


def test_cmyk_jpeg_stays_cmyk_and_converts_for_png(tmp_path, cmyk_samples, round_trip):
    source, profile = tmp_path / "a.jpg", bytes(pyvips.Image.profile_load("cmyk"))
    Image.frombytes("CMYK", (64, 48), cmyk_samples.tobytes()).save(source, icc_profile=profile)
    with Image.open(source) as before, Image.open(round_trip(source)[0]) as after:
        assert (after.mode, after.info["icc_profile"]) == ("CMYK", profile)
        assert_allclose(np.asarray(after), np.asarray(before).astype(int), atol=1)
    target, notes = round_trip(source, ".png")
    assert notes == ["CMYK converted to sRGB"]
    assert compute_delta_e(read_srgb(target), read_srgb(source)).mean() < 0.5


@pytest.mark.parametrize("bits", [8, 16])
def test_cielab_decodes_correctly_and_preserves_unedited_pixels(
    tmp_path, make_noise, round_trip, bits
):
    lab = make_noise(48, 64, 3, dtype=f"u{bits // 8}")
    # CSS Color 4 gives lab(29.2345 39.3825 20.0664) for #7d2329.
    scale = 2 ** (bits - 8)
    lab[0, 0] = lab[0, -1] = np.rint([0.292345 * (2**bits - 1), 39.3825 * scale, 20.0664 * scale])
    tifffile.imwrite(tmp_path / "a.tif", lab, photometric="cielab")
    (frame,) = read(tmp_path / "a.tif").frames
    assert_allclose(frame_to_srgb(frame)[0, 0], (0x7D, 0x23, 0x29), atol=1.5)
    target, _ = round_trip(tmp_path / "a.tif", edit=shift_right_half)
    assert_array_equal(tifffile.imread(target)[:, :32], lab[:, :32])
    assert_allclose(
        read(target).frames[0].color[0, -1], shift_right_half(frame.color)[0, -1], atol=300
    )
