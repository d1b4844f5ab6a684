"""The transfer functions, tags and metadata of HDR video."""

import struct
from fractions import Fraction

import av
import colour
import numpy as np
import pytest
from av.sidedata.sidedata import Type
from numpy.testing import assert_allclose, assert_array_equal

from harmonize.errors import HarmonizeError
from harmonize.media.video import Video
from tests.clips import BT2100, HLG, PQ, decode_frames, insert_box, read_clip, write_clip
from tests.media.transcoding import transcode_clip

FRAMES = [np.full((64, 64, 3), (20_000, 30_000, 40_000), np.uint16)] * 2
# A P3 display of 0.005 to 1000 cd/m2: green, blue, red and white, then the luminances (ST 2086).
DISPLAY = (13250, 34500, 7500, 3000, 34000, 16000, 15635, 16450, 10_000_000, 50)
LIGHT_LEVEL = (1000, 400)
STATIC_PARAMETERS = "master-display=G({},{})B({},{})R({},{})WP({},{})L({},{}):max-cll={},{}".format(
    *DISPLAY, *LIGHT_LEVEL
)


def write_hdr_clip(path, transfer=PQ, codec="libx265", parameters="info=0"):
    options = {"x265-params": f"log-level=none:{parameters}"} if codec == "libx265" else None
    pixel_format = {"prores_ks": "yuv422p10le", "libvpx-vp9": "yuv420p"}.get(codec, "yuv420p10le")
    return write_clip(path, FRAMES, codec, pixel_format, options, color_trc=transfer, **BT2100)


def insert_dolby_vision_record(path, profile, compatibility_id):
    flags = profile << 9 | 1 << 3 | 0b101  # level 1, with an RPU and a base layer
    insert_box(path, b"dvvC", struct.pack(">BBHB19x", 1, 0, flags, compatibility_id << 4))


def assert_is_hdr(path, transfer):
    frame = next(decode_frames(path))
    assert frame.format.components[0].bits == 10
    assert (frame.color_primaries, frame.color_trc, frame.colorspace) == (9, transfer, 9)


def assert_has_static_metadata(path):
    side_data = next(decode_frames(path)).side_data
    terms = struct.unpack_from("20i", side_data[Type.MASTERING_DISPLAY_METADATA])
    values = [float(Fraction(*pair)) for pair in zip(terms[::2], terms[1::2], strict=True)]
    expected = [0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329, 0.005, 1000]
    assert_allclose(values, expected, atol=1e-4)
    assert struct.unpack("2I", side_data[Type.CONTENT_LIGHT_LEVEL]) == LIGHT_LEVEL


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_color_space_matches_bt2100_with_the_reference_white_of_bt2408(tmp_path, transfer):
    space = Video.from_path(write_hdr_clip(tmp_path / "a.mp4", transfer)).coding.space
    codes = np.linspace(0, 1, len(space.curves))
    if transfer == PQ:
        expected = colour.models.eotf_BT2100_PQ(codes) / 203
    else:
        decode = colour.models.oetf_inverse_BT2100_HLG
        expected = decode(codes) / decode(0.75)
    assert_allclose(space.curves[:, 1], expected, rtol=1e-5, atol=1e-9)
    assert_allclose(space.to_srgb, colour.matrix_RGB_to_RGB("ITU-R BT.2020", "sRGB"), atol=1e-3)


def test_untagged_matrix_and_primaries_are_bt2020(tmp_path):
    untagged = write_clip(tmp_path / "a.mp4", FRAMES, pixels="yuv420p10le", color_trc=HLG)
    coding = Video.from_path(untagged).coding
    expected = Video.from_path(write_hdr_clip(tmp_path / "b.mp4", HLG)).coding
    assert (coding.matrix, coding.space) == (expected.matrix, expected.space)


def test_backward_compatible_hlg_stays_hlg(tmp_path):
    source = write_hdr_clip(tmp_path / "a.mp4", 14, "libx264")
    old, new = (b"colrnclx" + struct.pack(">2H", 9, transfer) for transfer in (14, HLG))
    source.write_bytes(source.read_bytes().replace(old, new))
    target, notes = transcode_clip(source)
    assert notes == []
    assert_is_hdr(target, HLG)


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [(".mp4", None), (".mkv", None), (".mts", None), (".webm", "av1"), (".avi", "h264")],
)
def test_static_metadata_in_the_bitstream_is_preserved(tmp_path, suffix, codec):
    source = write_hdr_clip(tmp_path / "a.mp4", parameters=STATIC_PARAMETERS)
    target, notes = transcode_clip(source, suffix)
    assert notes == ([f"hevc video written as {codec}"] if codec else [])
    assert_is_hdr(target, PQ)
    assert_has_static_metadata(target)


@pytest.mark.parametrize(
    ("name", "codec", "suffix", "expected_notes"),
    [
        ("a.mov", "prores_ks", ".mov", []),
        ("a.mov", "prores_ks", ".mkv", []),
        ("a.mov", "prores_ks", ".mp4", ["prores video written as hevc"]),
        ("a.mp4", "libx264", ".mp4", []),
        ("a.mp4", "libx265", ".mkv", []),
        ("a.mp4", "libsvtav1", ".webm", []),
        ("a.mp4", "libvpx-vp9", ".webm", ["vp9 video written as av1"]),
    ],
)
def test_static_metadata_in_the_container_is_preserved(
    tmp_path, name, codec, suffix, expected_notes
):
    source = write_hdr_clip(tmp_path / name, codec=codec)
    insert_box(source, b"mdcv", struct.pack(">8H2I", *DISPLAY))
    insert_box(source, b"clli", struct.pack(">2H", *LIGHT_LEVEL))
    target, notes = transcode_clip(source, suffix)
    assert notes == expected_notes
    assert next(decode_frames(target)).color_trc == PQ
    assert_has_static_metadata(target)


def test_copied_container_metadata_does_not_constrain_the_encoder(tmp_path):
    source = write_clip(  # the High 10 profile, which cannot be lossless
        tmp_path / "a.mp4", FRAMES, "libx264", "yuv420p10le", {"crf": "9"}, color_trc=PQ, **BT2100
    )
    insert_box(source, b"clli", struct.pack(">2H", *LIGHT_LEVEL))
    target, notes = transcode_clip(source, quality=100)
    assert notes == []
    assert_array_equal(read_clip(target), read_clip(source))


def test_dolby_vision_is_reduced_to_its_base_layer(tmp_path):
    source = write_hdr_clip(tmp_path / "a.mov", HLG)  # profile 8.4, as phones record it
    insert_dolby_vision_record(source, 8, 4)
    insert_box(source, b"amve", ambient := struct.pack(">I2H", 3_140_000, 15635, 16450))
    target, notes = transcode_clip(source)
    assert notes == ["Dolby Vision metadata dropped"]
    assert_is_hdr(target, HLG)
    assert b"amve" + ambient in target.read_bytes()
    assert transcode_clip(source, ".mkv")[1] == [
        "ambient viewing environment metadata dropped",
        "Dolby Vision metadata dropped",
    ]


def test_dolby_vision_without_a_compatible_base_layer_is_rejected(tmp_path):
    insert_dolby_vision_record(source := write_hdr_clip(tmp_path / "a.mp4"), 5, 0)
    with pytest.raises(HarmonizeError, match=r"a\.mp4: Dolby Vision profile 5 has no"):
        Video.from_path(source)


def test_hdr10_plus_is_reported_as_dropped(tmp_path):
    # ST 2094-40: one window, a target of 400 cd/m2, and no percentiles or tone curve.
    bits = "01" + f"{400:027b}" + "0" + f"{4321:017b}" * 4 + "0000" + f"{1:010b}" + "000"
    payload = bytes.fromhex("b5003c00010401") + int(bits.ljust(120, "0"), 2).to_bytes(15)
    sei = b"\x4e\x01\x04" + bytes([len(payload)]) + payload + b"\x80"
    source = tmp_path / "b.mp4"
    with av.open(write_hdr_clip(tmp_path / "a.mp4")) as old, av.open(source, "w") as new:
        stream, first = new.add_stream_from_template(old.streams.video[0]), next(old.demux())
        packet = av.Packet(len(sei).to_bytes(4) + sei + bytes(first))
        packet.stream, packet.time_base, packet.is_keyframe = stream, first.time_base, True
        packet.pts, packet.dts, packet.duration = 0, 0, first.duration
        new.mux(packet)
    target, notes = transcode_clip(source)
    assert notes == ["HDR10+ metadata dropped"]
    assert_is_hdr(target, PQ)
