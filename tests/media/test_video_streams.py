"""Timestamps, field order, color tags, audio and metadata that transcoding must not misstate."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harmonize.errors import HarmonizeError
from harmonize.media.metadata import C2PA_NOTE
from tests.clips import RATE, decode_frames, read_clip, read_packets, write_clip
from tests.media.transcoding import transcode_clip

FRAMES = [np.full((64, 96, 3), (200, 60, 40), np.uint8)] * 5


def write_segment(path, frames, **options):
    """Write an MPEG-TS file whose packet counters may restart, so that it can be appended."""
    flags = {"mpegts_flags": "initial_discontinuity", "mpegts_m2ts_mode": "0"}
    return write_clip(path, frames, muxer_options=flags, **options)


def concatenate_files(*paths):
    target = paths[0].with_stem("joined")
    target.write_bytes(b"".join(path.read_bytes() for path in paths))
    return target


def read_audio(path):
    with av.open(path) as container:
        return np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])


@pytest.mark.parametrize(
    ("name", "suffix"), [("a.mts", ".mp4"), ("a.mts", ".mkv"), ("a.mkv", ".mov")]
)
def test_conversion_removes_the_start_time(tmp_path, name, suffix):
    times = range(3600 * RATE, 3600 * RATE + 5)
    source = write_clip(tmp_path / name, FRAMES, times=times, sound="ac3")
    target, _ = transcode_clip(source, suffix)
    with av.open(target) as container:
        assert container.duration / av.time_base < 0.5
    before, after = (
        next(decode_frames(path)).time - read_packets(path, "audio")[0][0]
        for path in (source, target)
    )
    assert after == pytest.approx(before, abs=0.002)


@pytest.mark.parametrize("start", [0, 5000])
def test_timestamp_discontinuity_is_rejected(tmp_path, start):
    first = write_segment(tmp_path / "a.mts", FRAMES, times=range(100, 105))
    second = write_segment(tmp_path / "b.mts", FRAMES, times=range(start, start + 5))
    with pytest.raises(HarmonizeError, match="timestamps jump"):
        transcode_clip(concatenate_files(first, second), ".mp4")


@pytest.mark.parametrize("suffix", [".mkv", ".mp4"])
@pytest.mark.parametrize(("field", "order"), [("tff", 2), ("bff", 3)])
def test_field_order_stated_only_by_the_frames_is_preserved(tmp_path, field, order, suffix):
    graph = av.filter.Graph()
    frame = av.VideoFrame(720, 576, "yuv420p")
    frame.pts, frame.time_base = 0, Fraction(1, RATE)
    nodes = graph.add_buffer(frame), graph.add("setfield", field), graph.add("buffersink")
    graph.link_nodes(*nodes).configure()
    for plane in frame.planes:
        plane.update(b"\x80" * plane.buffer_size)
    graph.vpush(frame)
    with av.open(tmp_path / "a.avi", "w") as output:
        stream = output.add_stream("dvvideo", RATE, width=720, height=576)
        output.mux([*stream.encode(graph.vpull()), *stream.encode()])
    with av.open(tmp_path / "a.avi") as container:
        assert container.streams.video[0].cctx.field_order <= 1  # unknown or progressive
    target, _ = transcode_clip(tmp_path / "a.avi", suffix)
    with av.open(target) as container:
        assert container.streams.video[0].cctx.field_order == order
        assert next(container.decode(video=0)).interlaced_frame


def test_frame_tags_override_conflicting_container_tags(tmp_path):
    tags = {"colorspace": 6, "color_range": 1, "color_primaries": 1, "color_trc": 1}
    source = write_clip(tmp_path / "a.mp4", FRAMES, **tags)
    data = source.read_bytes()
    start = data.index(b"colrnclx") + 8
    source.write_bytes(data[:start] + struct.pack(">3HB", 9, 1, 9, 0x80) + data[start + 7 :])
    target, notes = transcode_clip(source, quality=100)
    assert notes == ["the container's color tags differ from the frames', which were used"]
    assert_array_equal(read_clip(target), read_clip(source))
    assert b"colrnclx" + struct.pack(">3HB", 1, 1, 6, 0) in target.read_bytes()


def test_container_tags_apply_if_the_frames_have_none(tmp_path):
    frames = [np.dstack([frame, frame[..., 0]]) for frame in FRAMES]
    source = write_clip(tmp_path / "a.webm", frames, "libvpx-vp9", "yuva420p", color_primaries=12)
    target, notes = transcode_clip(source)
    assert (notes, next(decode_frames(target)).color_primaries) == ([], 12)


@pytest.mark.parametrize(
    ("size", "tags", "cause"),
    [
        ((96, 64), {"colorspace": 6}, "frame size changes from 96 x 64 to 64 x 96 at"),
        ((64, 96), {"colorspace": 1}, "color matrix, range, primaries or transfer changes"),
        ((64, 96), {"colorspace": 6, "color_range": 2}, "color matrix, range"),
    ],
)
def test_mid_stream_change_is_rejected(tmp_path, size, tags, cause):
    first = write_segment(tmp_path / "a.mts", FRAMES, times=range(10, 15), colorspace=6)
    frames = [np.zeros((*size, 3), np.uint8)] * 5
    second = write_segment(tmp_path / "b.mts", frames, times=range(15, 20), **tags)
    with pytest.raises(HarmonizeError, match=cause):
        transcode_clip(concatenate_files(first, second))


def test_size_change_with_the_same_aspect_ratio_is_scaled_and_reported(tmp_path):
    first = write_segment(tmp_path / "a.mts", FRAMES, times=range(10, 15))
    second = write_segment(
        tmp_path / "b.mts", [FRAMES[0][:32, :48].copy()] * 5, times=range(15, 20)
    )
    target, notes = transcode_clip(concatenate_files(first, second))
    assert notes == ["frames of other sizes scaled to 96 x 64"]
    assert np.abs(read_clip(target) - np.stack(FRAMES * 2)).max() < 5


def test_second_video_track_is_rejected(tmp_path):
    def add_track(output, _):
        stream = output.add_stream("ffv1", RATE, width=96, height=64)
        return [*stream.encode(av.VideoFrame.from_ndarray(FRAMES[0])), *stream.encode()]

    with pytest.raises(HarmonizeError, match=r"a\.mkv: track 1 is a second video track"):
        transcode_clip(write_clip(tmp_path / "a.mkv", FRAMES, prepare=add_track))


@pytest.mark.parametrize("suffix", [".m2ts", ".mkv", ".mov", ".mp4"])
@pytest.mark.parametrize("sample_format", ["s16", "s32"])
def test_blu_ray_pcm_keeps_its_samples(tmp_path, suffix, sample_format):
    def add_audio(output, _):
        stream = output.add_stream("pcm_bluray", 48_000, layout="stereo", format=sample_format)
        tone = np.sin(np.arange(9600, dtype=np.float32) / 9)[None] / 2
        frame = av.AudioFrame.from_ndarray(tone, "flt", "stereo")
        frame.sample_rate, frame.pts = 48_000, 0
        return [*stream.encode(frame), *stream.encode()]

    options = {"mpegts_m2ts_mode": "1"}
    source = write_clip(tmp_path / "a.m2ts", FRAMES, prepare=add_audio, muxer_options=options)
    assert_array_equal(
        read_audio(transcode_clip(source, suffix)[0]), read_audio(source), strict=True
    )
    with pytest.raises(HarmonizeError, match=r"pcm_bluray audio\. Choose mp4 or mov or mkv"):
        transcode_clip(source, ".webm")


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_xmp_is_preserved_and_c2pa_is_reported(tmp_path, suffix):
    xmp = "<x:xmpmeta><dc:title>Café</dc:title></x:xmpmeta>"
    boxes = (
        bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + xmp.encode(),
        bytes.fromhex("d8fec3d61b0e483c92975828877ec481") + b"\0\0\0\0manifest\0",
    )
    source = write_clip(tmp_path / "a.mp4", FRAMES)
    with source.open("ab") as file:
        file.writelines(struct.pack(">I4s", 8 + len(box), b"uuid") + box for box in boxes)
    target, notes = transcode_clip(source, suffix)
    assert notes == [C2PA_NOTE]
    options = {} if suffix == ".mkv" else {"export_xmp": "1"}
    with av.open(target, container_options=options) as container:
        assert {key.lower(): value for key, value in container.metadata.items()}["xmp"] == xmp
