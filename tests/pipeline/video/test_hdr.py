"""HDR videos through `apply`. colour-science encodes the inputs and decodes the outputs."""

import colour
import numpy as np
import pytest
from colour.models import (
    eotf_BT2100_HLG,
    eotf_BT2100_PQ,
    eotf_inverse_BT2100_HLG,
    eotf_inverse_BT2100_PQ,
)
from numpy.testing import assert_allclose, assert_array_equal

from tests.clips import BT2100, HLG, PQ, decode_frames, make_pan_frames, read_clip, write_clip

REFERENCE_WHITE = 203  # cd/m2; for HLG, on the default display of 1000 cd/m2
EOTFS = {PQ: eotf_BT2100_PQ, HLG: eotf_BT2100_HLG}
INVERSE_EOTFS = {PQ: eotf_inverse_BT2100_PQ, HLG: eotf_inverse_BT2100_HLG}
BT2020_WEIGHTS = (0.2627, 0.6780, 0.0593)
TRIADIC = {"mode": "triadic", "anchor": 200, "strength": 1, "protect": "none"}
GREEN = {"mode": "monochromatic", "anchor": 150, "strength": 1, "protect": "none"}

pytestmark = pytest.mark.parametrize("transfer", [HLG, PQ], ids=["HLG", "PQ"])


def write_hdr_clip(path, frames, transfer, gain=1):
    """Map sRGB `frames` to display light, with white at `gain` times reference white."""
    linear = colour.RGB_to_RGB(
        colour.cctf_decoding(np.array(frames) / 255), "sRGB", "ITU-R BT.2020"
    )
    with np.errstate(invalid="ignore"):  # colour evaluates both branches of the HLG curve
        codes = INVERSE_EOTFS[transfer](linear.clip(1e-6) * gain * REFERENCE_WHITE)
    samples = list(np.uint16(codes.clip(0, 1) * 65535))
    return write_clip(path, samples, pixels="yuv420p10le", color_trc=transfer, **BT2100)


def read_display_light(path, transfer):
    """Return (frames, H, W, 3) linear BT.2020 RGB, with reference white at 1."""
    frames = []
    for frame in decode_frames(path):
        assert (frame.format.name, frame.color_trc) == ("yuv420p10le", transfer)
        luma, *chroma = (
            np.ndarray((p.height, p.width), "<u2", p, strides=(p.line_size, 2))
            for p in frame.planes
        )
        frames.append(np.dstack([luma, *(plane.repeat(2, 0).repeat(2, 1) for plane in chroma)]))
    weights = colour.WEIGHTS_YCBCR["ITU-R BT.2020"]
    codes = colour.YCbCr_to_RGB(np.array(frames), weights, in_bits=10, in_int=True)
    return EOTFS[transfer](codes.clip(1e-6, 1)) / REFERENCE_WHITE


def tone_map_to_srgb(light):
    """Compress the largest channel above 0.75 with a Reinhard curve; return 8-bit sRGB."""
    linear = colour.RGB_to_RGB(light, "ITU-R BT.2020", "sRGB").clip(0)
    peak = linear.max(-1, keepdims=True).clip(0.75)
    compressed = 0.75 + 0.25 * (peak - 0.75) / (peak - 0.5)
    return np.uint8(colour.cctf_encoding(linear * compressed / peak) * 255 + 0.5)


def compute_mean_delta_e(a, b):
    return colour.delta_E(*(colour.XYZ_to_Lab(colour.sRGB_to_XYZ(x / 255)) for x in (a, b))).mean()


@pytest.mark.parametrize(
    ("name", "settings"),
    [("coffee", TRIADIC), ("rocket", GREEN), ("astronaut", {**GREEN, "protect": "skin"})],
)
def test_hdr_result_matches_the_result_of_its_sdr_conversion(
    process_video, tmp_path, read_demo_image, transfer, name, settings
):
    frames = make_pan_frames(read_demo_image(name), 1, size=(384, 320))
    luminance = colour.sRGB_to_XYZ(np.array(frames) / 255)[..., 1:2]
    gain = 1 + 3 * luminance**2  # expands the bright regions, up to 4 times reference white
    hdr = write_hdr_clip(tmp_path / "hdr.mp4", frames, transfer, gain)
    converted = tone_map_to_srgb(read_display_light(hdr, transfer))
    sdr = write_clip(tmp_path / "sdr.mp4", list(converted), colorspace=1)
    expected = read_clip(process_video(sdr, **settings).job.target)
    actual = tone_map_to_srgb(
        read_display_light(process_video(hdr, **settings).job.target, transfer)
    )
    assert compute_mean_delta_e(expected, converted) > 9
    assert compute_mean_delta_e(actual, expected) < 3


@pytest.mark.parametrize("settings", [GREEN, {"palette": "#102a66,#661028", "protect": "none"}])
def test_highlights_are_recolored_and_keep_their_luminance(
    process_video, tmp_path, transfer, settings
):
    row = np.uint8([(255, 200, 120), (150, 200, 255), (255, 150, 220), (255, 255, 255)])
    gain = np.geomspace(0.1, {HLG: 4.5, PQ: 40}[transfer], 32).repeat(2)[:, None, None]
    frames = [np.tile(row.repeat(16, 0), (64, 1, 1))]
    source = write_hdr_clip(tmp_path / "a.mp4", frames, transfer, gain)
    paths = source, process_video(source, **{"match": "hue", **settings}).job.target
    before, after = (read_display_light(path, transfer)[0, gain[:, 0, 0] > 3] for path in paths)
    before, after = (x.reshape(len(x), 4, 16, 3)[:, :, 8] for x in (before, after))
    assert_allclose(after @ BT2020_WEIGHTS, before @ BT2020_WEIGHTS, rtol=0.03)
    assert np.abs(after / before - 1)[:, :3].max(2).mean() > 0.2
    assert after.max() <= 1.02 * before.max()  # so MaxCLL remains an upper bound


def test_kept_color_and_masked_region_keep_their_samples(process_video, tmp_path, transfer):
    frame = np.tile(np.uint8([(230, 60, 40), (40, 60, 230)]).repeat(32, 0), (64, 1, 1))
    source = write_hdr_clip(tmp_path / "a.mp4", [frame], transfer)
    mask = np.zeros((64, 64), np.uint8)
    mask[:16] = 255
    paths = source, process_video(source, mask, **GREEN, keep="#e63c28").job.target
    before, after = (read_display_light(path, transfer)[0] for path in paths)
    assert_array_equal(after[:16], before[:16])
    assert_array_equal(after[:, :24], before[:, :24])
    assert (after[16:, 40:, 2] < before[16:, 40:, 2] / 2).all()  # the blue is recolored


def test_cut_is_detected(process_video, tmp_path, read_demo_image, transfer):
    frames = [
        f for name in ("coffee", "astronaut") for f in make_pan_frames(read_demo_image(name), 7)
    ]
    result = process_video(write_hdr_clip(tmp_path / "a.mp4", frames, transfer), strength=0)
    assert [shot["frame"] for shot in result.shots] == [0, 7]
