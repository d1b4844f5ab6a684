"""Decoding videos, and transcoding that changes only the frames."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from numpy.testing import assert_array_equal

from harmonize.errors import HarmonizeError
from harmonize.media.video import Video, sample_frames
from tests.clips import decode_frames, make_pan_frames, read_clip, read_packets, write_clip
from tests.media.transcoding import transcode_clip


@pytest.fixture(scope="module")
def frames(read_demo_image):
    return make_pan_frames(read_demo_image("coffee"), 6)


def probe_video(path):
    with av.open(path) as container:
        stream = container.streams.video[0]
        frames = list(container.decode(stream))
        first = frames[0]
        return {
            "codec": stream.cctx.codec.canonical_name,
            "pixels": (first.format.name, first.width, first.height),
            "tags": (first.colorspace, first.color_range, first.color_primaries, first.color_trc),
            "shape": (first.rotation, stream.sample_aspect_ratio, first.interlaced_frame),
            "times": [frame.time for frame in frames],
        }


BT2020 = {"colorspace": 9, "color_primaries": 9, "color_trc": 14, "color_range": 1}
VARIABLE_TIMESTAMPS = [3, 4, 5, 9, 10, 30]


@pytest.mark.parametrize(
    ("name", "clip_options"),
    [
        (
            "a.mp4",
            {"sound": "aac", "times": VARIABLE_TIMESTAMPS, "sample_aspect_ratio": Fraction(4, 3)},
        ),
        ("a.mp4", {"pixels": "yuv420p10le", **BT2020}),
        ("a.mp4", {"prepare": lambda _, stream: stream.set_display_rotation(90)}),
        ("a.mov", {"codec": "libx265", "options": {"x265-params": "log-level=none"}, **BT2020}),
        ("a.mov", {"codec": "prores_ks", "pixels": "yuv422p10le", "sound": "pcm_s24le"}),
        ("a.mov", {"codec": "qtrle", "pixels": "argb"}),
        (
            "a.mkv",
            {"codec": "ffv1", "pixels": "bgr0", "sound": "flac", "times": VARIABLE_TIMESTAMPS},
        ),
        ("a.webm", {"codec": "libvpx-vp9", "sound": "libopus", "color_range": 2}),
        ("a.avi", {"options": {"bf": "0"}, "sound": "pcm_s16le"}),
        ("a.mts", {"options": {"flags": "+ildct"}, "sound": "ac3", "times": range(9, 15)}),
    ],
)
def test_transcoding_preserves_stream_properties_and_audio(tmp_path, frames, name, clip_options):
    source = write_clip(tmp_path / name, frames, **clip_options)
    target, notes = transcode_clip(source)
    assert notes == []
    assert probe_video(target) == probe_video(source)
    assert read_packets(target, "audio") == read_packets(source, "audio")
    assert bool(read_packets(source, "audio")) == ("sound" in clip_options)
    assert np.abs(read_clip(target) - read_clip(source)).mean() < 4


def add_extra_streams(output, _):
    output.metadata["title"] = "Café"
    chapter = {"id": 1, "start": 0, "end": 5, "time_base": Fraction(1, 25)}
    output.set_chapters([{**chapter, "metadata": {"title": "One"}}])
    output.add_attachment("a.ttf", "font/ttf", b"font")
    subtitles = output.add_mux_stream("subrip", time_base=Fraction(1, 1000))
    subtitles.metadata["language"], subtitles.disposition = "deu", Disposition.forced
    packet = av.Packet(b"Hallo")
    packet.stream, packet.time_base = subtitles, Fraction(1, 1000)
    packet.pts, packet.dts, packet.duration = 40, 40, 100
    return [packet]


def test_subtitles_chapters_and_attachments_are_preserved_or_reported(tmp_path, frames):
    source = write_clip(tmp_path / "a.mkv", frames, prepare=add_extra_streams)
    target, _ = transcode_clip(source)
    assert read_packets(target, "subtitle") == [(Fraction(1, 25), b"Hallo")]
    with av.open(target) as container:
        subtitles = container.streams.subtitles[0]
        assert (subtitles.language, subtitles.disposition) == ("deu", Disposition.forced)
        assert container.metadata["title"] == "Café"
        assert container.chapters()[0]["metadata"] == {"title": "One"}
        assert container.streams.attachments[0].data == b"font"
    assert transcode_clip(source, ".mp4")[1] == [
        "subtitle track 1 dropped",
        "attachment track 2 dropped",
    ]


def test_webm_keeps_its_alpha(tmp_path, frames):
    alpha = np.broadcast_to(np.uint8([0, 255]).repeat(48), (64, 96))
    rgba_frames = [np.dstack([frame, alpha]) for frame in frames]
    target, _ = transcode_clip(
        write_clip(tmp_path / "a.webm", rgba_frames, "libvpx-vp9", "yuva420p")
    )
    assert np.abs(sample_frames(target, 1)[0].alpha.astype(int) - alpha).mean() < 1


def test_size_increases_with_quality_and_100_is_lossless(tmp_path, frames):
    source = write_clip(tmp_path / "a.mp4", frames)
    sizes = [
        transcode_clip(source, quality=quality)[0].stat().st_size for quality in (20, None, 100)
    ]
    assert sizes == sorted(set(sizes))
    assert_array_equal(read_clip(tmp_path / "transcoded.mp4"), read_clip(source))


def test_odd_size_is_preserved_when_the_codec_changes(tmp_path, frames):
    odd = [frame[:63, :95].copy() for frame in frames]
    target, notes = transcode_clip(write_clip(tmp_path / "a.avi", odd, "mpeg4"), ".mp4")
    assert notes == ["mpeg4 video written as h264"]
    assert read_clip(target).shape == (6, 63, 95, 3)


def test_unsupported_audio_codec_is_rejected(tmp_path, frames):
    source = write_clip(tmp_path / "a.mp4", frames, sound="aac")
    with pytest.raises(HarmonizeError, match="webm does not support aac audio"):
        transcode_clip(source, ".webm")
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts"])
def test_sampled_frames_are_evenly_spaced(tmp_path, name):
    ramp = [np.full((16, 16, 3), 6 * n, np.uint8) for n in range(40)]
    source = write_clip(tmp_path / name, ramp, options={"g": "100", "qp": "1"})
    assert [round(f.color.mean() / 6) for f in sample_frames(source, 4)] == [5, 15, 25, 35]
    assert len(sample_frames(source, 100)) == 40


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("rotation_count", range(4))
def test_sampled_frames_are_upright(tmp_path, frames, rotation_count, flip):
    def set_rotation(_, stream):
        stream.set_display_rotation(
            90 * rotation_count, hflip=flip
        )  # counterclockwise, then flipped

    source = write_clip(tmp_path / "a.mov", frames[:1], "png", "rgb24", prepare=set_rotation)
    expected = np.rot90(frames[0], rotation_count)
    assert_array_equal(sample_frames(source, 1)[0].color, expected[:, ::-1] if flip else expected)


@pytest.mark.parametrize("fraction", [0, 0.6])
@pytest.mark.parametrize(
    ("name", "muxer_options"),
    [("a.mp4", None), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)],
)
def test_truncated_file_is_rejected(tmp_path, frames, name, muxer_options, fraction):
    source = write_clip(tmp_path / name, frames * 5, muxer_options=muxer_options)
    assert (
        len(list(Video.from_path(source).iter_frames())) == len(list(decode_frames(source))) == 30
    )
    source.write_bytes(source.read_bytes()[: int(fraction * source.stat().st_size)])
    with pytest.raises(HarmonizeError, match="ends early"):
        transcode_clip(source)
    assert list(tmp_path.iterdir()) == [source]


def test_playlist_is_not_followed(tmp_path, frames):
    write_clip(tmp_path / "other.mp4", frames)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(HarmonizeError, match="damaged"):
        Video.from_path(tmp_path / "list.mp4")


def test_frame_over_max_pixels_is_rejected(tmp_path, frames):
    with pytest.raises(HarmonizeError, match="6,144 pixels, over the limit"):
        Video.from_path(write_clip(tmp_path / "a.mp4", frames), max_pixels=6000)
