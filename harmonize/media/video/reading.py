"""Decodes video files, and rejects corrupt or unsupported ones."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Self

import av
from av import Packet, VideoFrame
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from harmonize.errors import HarmonizeError
from harmonize.media.kinds import MUXERS_BY_SUFFIX
from harmonize.media.picture import Frame
from harmonize.media.reading import MAX_PIXELS
from harmonize.media.video.coding import Coding
from harmonize.media.video.hdr_metadata import HDRMetadata, read_hdr_metadata
from harmonize.media.video.tags import ColorTags

# FFmpeg probes the content, and would follow a playlist named .mp4 to other files or URLs.
_CONTAINER_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "file"}
_CORRUPT_MESSAGE = "the video ends early or is damaged. Copy or export the file again."
_DURATION_TOLERANCE = 0.2  # seconds that a complete file may lack of its declared duration
_MAX_BACKWARD_JUMP, _MAX_TS_GAP = 1, 10  # seconds; FFmpeg takes a 10 s gap as a discontinuity
_TAG_CONFLICT_NOTE = "the container's color tags differ from the frames', which were used"
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's native decoders drop alpha


@dataclass(frozen=True)
class Video:
    """A video file, probed by its first frame. Each pass over the frames reopens the file."""

    path: Path
    coding: Coding
    gray: bool  # stored as grayscale
    estimated_frame_count: int  # from the header; 0 if unknown
    hdr_metadata: HDRMetadata
    notes: list[str] = field(default_factory=list)  # extended while frames are decoded

    @classmethod
    def from_path(cls, path: Path, max_pixels: int = MAX_PIXELS) -> Self:
        """Probe `path`. `max_pixels` is the limit for a single frame."""
        with _open_video(path) as (container, stream):
            if (pixel_count := stream.cctx.width * stream.cctx.height) > max_pixels:
                raise HarmonizeError(
                    f"a frame has {pixel_count:,} pixels, over the limit of {max_pixels:,}. "
                    "Raise max_pixels (--max-megapixels) or downscale the video."
                )
            container_tags = ColorTags.from_attributes(stream.cctx)
            if (first_frame := next(_decode_stream(container, stream), None)) is None:
                raise HarmonizeError(_CORRUPT_MESSAGE)
            gray = len(first_frame.format.components) < 3 and not first_frame.format.has_palette
            seconds = (container.duration or 0) / av.time_base
            frame_count = stream.frames or round(seconds * float(stream.guessed_rate or 0))
            hdr_metadata = read_hdr_metadata(stream, first_frame)
            coding = Coding.from_stream(stream, first_frame, container_tags)
            notes = [_TAG_CONFLICT_NOTE] if coding.tags.conflicts_with(container_tags) else []
            return cls(path, coding, gray, frame_count, hdr_metadata, notes)

    def matches_suffix(self, path: Path) -> bool:
        return MUXERS_BY_SUFFIX[path.suffix.lower()] == MUXERS_BY_SUFFIX[self.path.suffix.lower()]

    def iter_frames(
        self, callback: Callable[[Packet[Any]], None] | None = None
    ) -> Iterator[VideoFrame]:
        """Yield frames in `coding.format`, with increasing PTS; `callback` gets other packets."""
        for frame_or_packet in self._iter_frames_and_packets():
            if isinstance(frame_or_packet, VideoFrame):
                yield frame_or_packet
            elif callback:
                callback(frame_or_packet)

    def _iter_frames_and_packets(self) -> Iterator[VideoFrame | Packet[Any]]:
        previous_pts, pending_dts = None, deque[int | None]()
        with _open_video(self.path) as (container, stream):
            decode, container_tags = _make_decoder(stream), ColorTags.from_attributes(stream.cctx)
            for packet in _demux_packets(container, stream):
                if packet.stream is not stream:
                    yield from [packet] if packet.size else []
                    continue
                if container.format.name == "avi" and packet.size:
                    pending_dts.append(packet.dts)  # AVI has no PTS: assign the DTS values in order
                for frame in decode(packet):
                    if frame.is_corrupt or frame.decode_error_flags:
                        raise HarmonizeError(_CORRUPT_MESSAGE)
                    time = pending_dts.popleft() if pending_dts else frame.best_effort_timestamp
                    _check_continuity(time, previous_pts, stream)
                    frame.pts = previous_pts = _make_monotonic(time, previous_pts, frame.duration)
                    frame.time_base = stream.time_base
                    yield self._normalize_frame(frame, container_tags)

    def _normalize_frame(self, frame: VideoFrame, container_tags: ColorTags) -> VideoFrame:
        """Give `frame` the size, format and tags of `coding`."""
        coding, format = self.coding, self.coding.format
        tags = ColorTags.from_attributes(frame).merge_container_tags(container_tags)
        coding.check_frame(frame, tags)
        coding.tags.assign_to(frame)
        if (frame.width, frame.height) != (format.width, format.height):
            note = f"frames of other sizes scaled to {format.width} x {format.height}"
            self.notes.extend({note} - set(self.notes))
        return coding.convert_frame(frame, format)


def sample_frames(path: Path, count: int, max_pixels: int = MAX_PIXELS) -> list[Frame]:
    """Decode up to `count` evenly spaced frames, upright, by seeking to each."""
    video = Video.from_path(path, max_pixels)
    with _open_video(path) as (container, stream):
        packets = (p for p in container.demux(stream) if p.size and not p.is_discard)
        times = sorted(p.pts if p.pts is not None else p.dts or 0 for p in packets)
        targets = sorted({times[(2 * n + 1) * len(times) // (2 * count)] for n in range(count)})
        frames = (_seek_frame(time, times[0], container, stream) for time in targets)
        return [video.coding.frame_to_rgb(frame) for frame in frames]


def open_container(path: Path, **options: str) -> InputContainer:
    return av.open(f"file:{path}", "r", container_options=_CONTAINER_OPTIONS | options)


def find_main_stream(container: InputContainer) -> VideoStream:
    """Return the first video stream that is not cover art."""
    streams = (s for s in container.streams.video if not s.disposition & Disposition.attached_pic)
    if (stream := next(streams, None)) is None:
        raise HarmonizeError("the file has no video track. Pass a video or an image.")
    if stream.codec_context is None:
        raise HarmonizeError("the video codec is unknown. Export it as H.264 or ProRes.")
    return stream


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open `path` and its main stream. Errors in the block are reported as errors of that file."""
    try:
        if not path.is_file():
            raise HarmonizeError("there is no such file. Check the path.")
        with open_container(path) as container:
            yield container, find_main_stream(container)
    except HarmonizeError as error:
        raise HarmonizeError(f"{path}: {error}") from error
    except PermissionError as error:
        raise HarmonizeError(f"{path}: cannot be read. Check its permissions.") from error
    except av.FFmpegError as error:
        raise HarmonizeError(f"{path}: {_CORRUPT_MESSAGE}") from error


def _make_decoder(stream: VideoStream) -> Callable[[Packet[Any]], list[VideoFrame]]:
    decoder = stream.cctx
    has_alpha = any(key.lower() == "alpha_mode" for key in stream.metadata)
    if has_alpha and (name := _ALPHA_DECODERS.get(decoder.name)):
        decoder = av.Codec(name).create("video")
    if not decoder.is_open:
        decoder.thread_type = "AUTO"
    return decoder.decode


def _decode_stream(container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame]:
    return chain.from_iterable(map(_make_decoder(stream), container.demux(stream)))


def _demux_packets(container: InputContainer, main_video: VideoStream) -> Iterator[Packet[Any]]:
    """Yield all packets, then check the duration: FFmpeg treats truncation as a normal end."""
    end = max_gap = 0.0
    for packet in container.demux():
        if packet.is_corrupt:
            raise HarmonizeError(_CORRUPT_MESSAGE)
        if (time := packet.dts if packet.pts is None else packet.pts) is not None:
            packet_end = (time + (packet.duration or 0)) * float(packet.time_base)
            if end and not packet.duration:
                max_gap = max(max_gap, packet_end - end)
            end = max(end, packet_end)
        yield packet
    declared_duration = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # FFmpeg scales an AVI's duration to the file size
        declared_duration = main_video.frames * float(main_video.time_base)
    truncated = end + max_gap + _DURATION_TOLERANCE < declared_duration
    if truncated and container.duration_estimation_method == "stream":
        raise HarmonizeError(_CORRUPT_MESSAGE)


def _check_continuity(time: int | None, previous_pts: int | None, stream: VideoStream) -> None:
    """Raise at a jump in the timestamps, as in MPEG-TS files that were concatenated."""
    if time is None or previous_pts is None:
        return
    start, end = (pts * float(stream.time_base) for pts in (previous_pts, time))
    is_transport_stream = stream.container.format.name == "mpegts"
    if start - end > _MAX_BACKWARD_JUMP or (is_transport_stream and end - start > _MAX_TS_GAP):
        raise HarmonizeError(
            f"the timestamps jump from {start:.2f} s to {end:.2f} s. "
            "Split the video there, or remux it with ffmpeg."
        )


def _make_monotonic(time: int | None, previous_pts: int | None, duration: int) -> int:
    if previous_pts is None:
        return time or 0
    return previous_pts + max(duration, 1) if time is None else max(time, previous_pts + 1)


def _seek_frame(pts: int, start: int, container: InputContainer, stream: VideoStream) -> VideoFrame:
    """Seek to `pts`. Without an index, that can pass the last keyframe; then retry at `start`."""
    for origin in (pts, start - round(1 / float(stream.time_base))):
        container.seek(origin, stream=stream)
        for frame in _decode_stream(container, stream):
            if (timestamp := frame.best_effort_timestamp) is None or timestamp >= pts:
                return frame
    raise HarmonizeError(_CORRUPT_MESSAGE)
