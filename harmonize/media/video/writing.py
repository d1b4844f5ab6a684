"""Transcodes the main video stream, and copies all other streams packet by packet."""

import mmap
import os
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from av import Packet, VideoFormat, VideoFrame
from av.audio.stream import AudioStream
from av.codec.context import Flags
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream

from harmonize.errors import HarmonizeError
from harmonize.media import bmff
from harmonize.media.atomic import write_atomically
from harmonize.media.kinds import MUXERS_BY_SUFFIX
from harmonize.media.metadata import C2PA_NOTE, remove_xmp_previews
from harmonize.media.video.audio import add_pcm_stream, select_pcm_codec
from harmonize.media.video.encoders import Encoder, select_encoder
from harmonize.media.video.hdr_metadata import build_hdr_parameters, copy_container_metadata
from harmonize.media.video.reading import Video, find_main_stream, open_container
from harmonize.media.video.tags import BOTTOM_FIRST_ORDERS, PROGRESSIVE

FrameTransform = Callable[[Iterator[VideoFrame]], Generator[VideoFrame]]

_BMFF_MUXERS = ("mp4", "mov")
_STALE_TAGS = ("ENCODER", "ALPHA_MODE", "BPS", "NUMBER_OF_BYTES", "_STATISTICS")
_BLU_RAY_AUDIO = ("ac3", "eac3", "dts", "truehd", "pcm_bluray")
_DROPPED_SIDE_DATA = {
    "spherical": "360-degree layout",
    "stereo_3d": "stereo layout",
    "frame_cropping": "display crop",
    "icc_profile": "ICC profile",
}
# SVT-AV1 logs its settings to stderr, and has no encoder option to disable that.
os.environ.setdefault("SVT_LOG", "1")


def transcode_video(
    video: Video, target: Path, transform: FrameTransform, quality: int | None
) -> list[str]:
    """Encode the frames that `transform` yields to `target`, and return a note for each loss.

    A frame whose `pict_type` is I becomes a keyframe.
    """
    muxer = MUXERS_BY_SUFFIX[target.suffix.lower()]
    with write_atomically(target) as partial, open_container(video.path) as source:
        # MP4 and Matroska would count the start time of MPEG-TS toward the duration.
        start = 0 if video.matches_suffix(target) else max(source.start_time or 0, 0)
        options = {"output_ts_offset": f"{-start}us", **_get_muxer_options(muxer, source)}
        try:
            with av.open(f"file:{partial}", "w", muxer, container_options=options) as output:
                writer = _VideoWriter(video, source, output, quality, start)
                with closing(transform(video.iter_frames(writer.copy_packet))) as frames:
                    for frame in frames:
                        writer.encode_frame(frame)
                writer.flush_encoders()
        except OSError:
            raise  # `write_atomically` reports it
        except av.FFmpegError as error:
            raise HarmonizeError(
                f"the video cannot be written as {target.suffix[1:]} ({error.strerror}). "
                "Choose another format."
            ) from error
        if video.hdr_metadata:  # what is kept depends on both the encoder and the muxer
            kept = Video.from_path(partial, sys.maxsize).hdr_metadata
            writer.notes += [f"{x} metadata dropped" for x in video.hdr_metadata if x not in kept]
        if writer.xmp:  # FFmpeg's muxer does not write it
            with partial.open("ab") as file:
                file.write(bmff.pack_xmp_box(writer.xmp))
    return video.notes + writer.notes


class _VideoWriter:
    def __init__(
        self,
        video: Video,
        source: InputContainer,
        output: OutputContainer,
        quality: int | None,
        start: int,
    ) -> None:
        """`start` is the input time, in microseconds, that becomes 0."""
        self.output, self.coding, self.hdr_metadata = output, video.coding, video.hdr_metadata
        self.notes: list[str] = []
        self.stream_map: dict[int, Stream] = {}
        self.pcm_encoders: dict[int, AudioStream] = {}
        self.xmp = b""
        for key, value in _read_metadata(video.path, source, self.notes).items():
            if key.lower() == "xmp" and output.format.name in _BMFF_MUXERS:
                self.xmp = remove_xmp_previews(value.encode(errors="surrogateescape"))
            else:
                output.metadata[key] = value
        for chapter in (chapters := source.chapters()):
            offset = round(start / av.time_base / float(chapter["time_base"] or 1))
            chapter["start"] = max(chapter["start"] - offset, 0)
            chapter["end"] = max(chapter["end"] - offset, 0)
        output.set_chapters(chapters)
        main_video = find_main_stream(source)
        for stream in source.streams:
            new_stream: Stream | None = None
            if stream is main_video:
                new_stream = self.video = self._add_video(main_video, quality)
            elif stream.disposition & Disposition.attached_pic and output.format.name != "mp4":
                self._attach_cover(video.path, stream)
            elif stream.type == "video" and not stream.disposition & Disposition.attached_pic:
                raise HarmonizeError(
                    f"{video.path}: track {stream.index} is a second video track, which would "
                    "keep its colors. Export each video track as a separate file."
                )
            elif isinstance(stream, AudioStream) and stream.codec_context:
                new_stream = self._add_audio(stream)
            elif not (stream.type == "data" and _is_generated_by_muxer(stream, bool(chapters))):
                new_stream = self._add_copied_stream(stream)
            if new_stream is not None:
                new_stream.metadata.update(stream.metadata)
                new_stream.disposition = stream.disposition
        for key in list(self.video.metadata):
            if key.upper().startswith(_STALE_TAGS):
                del self.video.metadata[key]
        output.start_encoding()

    def copy_packet(self, packet: Packet[Any]) -> None:
        if output_stream := self.stream_map.get(packet.stream_index):
            packet.stream = output_stream
            self.output.mux(packet)
        elif encoder := self.pcm_encoders.get(packet.stream_index):
            for frame in packet.decode():
                self.output.mux(encoder.encode(frame))

    def flush_encoders(self) -> None:
        self.output.mux(self.video.encode(None))
        for stream in self.pcm_encoders.values():
            self.output.mux(stream.encode(None))

    def encode_frame(self, frame: VideoFrame) -> None:
        if format := self.video.cctx.format:
            frame = self.coding.convert_frame(frame, format)
        self.output.mux(self.video.encode(frame))

    def _attach_cover(self, path: Path, cover: Stream) -> None:
        """FFmpeg demuxes Matroska cover art as video, and would mux it as a second track."""
        name, mime_type = cover.metadata.get("filename"), cover.metadata.get("mimetype")
        if name and mime_type and self.output.format.name == "matroska":
            with open_container(path) as container:
                data = bytes(next(container.demux(cover.index)))
            self.output.add_attachment(name, mime_type, data)
        else:
            self.notes.append("cover art dropped")

    def _add_audio(self, stream: AudioStream) -> Stream:
        if (codec := select_pcm_codec(stream, self.output.format.name)) is None:
            self.stream_map[stream.index] = self.output.add_stream_from_template(stream, True)
            return self.stream_map[stream.index]
        self.notes.append(f"{stream.cctx.name} audio written as {codec}, without loss")
        self.pcm_encoders[stream.index] = add_pcm_stream(self.output, stream, codec)
        return self.pcm_encoders[stream.index]

    def _add_copied_stream(self, stream: Stream) -> Stream | None:
        muxer = self.output.format.name
        if stream.cctx or (stream.type, muxer) in (("attachment", "matroska"), ("data", "mpegts")):
            with suppress(ValueError):  # raised if the muxer does not support the codec
                self.stream_map[stream.index] = self.output.add_stream_from_template(stream, True)
                return self.stream_map[stream.index]
        self.notes.append(f"{stream.type} track {stream.index} dropped")
        return None

    def _add_video(self, stream: VideoStream, quality: int | None) -> VideoStream:
        encoder = select_encoder(stream, self.output.format.name, self.coding.tags.is_hdr)
        source, parameters = stream.cctx, build_hdr_parameters(self.hdr_metadata, encoder.name)
        if encoder.name.startswith("libx264") and self.coding.field_order in BOTTOM_FIRST_ORDERS:
            # x264 applies a frame's own flag too late for the frames in its lookahead.
            parameters.append("bff=1")
        options = encoder.build_options(quality, source.profile, parameters)
        new_stream = self.output.add_stream(encoder.name, stream.guessed_rate or None, options)
        assert isinstance(new_stream, VideoStream)
        copy_container_metadata(stream, new_stream)
        context, format = new_stream.cctx, self.coding.format
        context.width, context.height = format.width, format.height
        context.pix_fmt = (new_format := encoder.select_pixel_format(format)).name
        context.time_base = new_stream.time_base = stream.time_base
        context.thread_type = "AUTO"
        context.flags |= Flags.frame_duration
        if stream.sample_aspect_ratio:
            context.sample_aspect_ratio = stream.sample_aspect_ratio
        if self.output.format.name == "avi":
            context.max_b_frames = 0  # AVI has no PTS for reordered frames
            context.time_base = new_stream.time_base = 1 / stream.guessed_rate
        if encoder.name == "libx265" and self.output.format.name in _BMFF_MUXERS:
            context.codec_tag = "hvc1"  # Apple's players do not open FFmpeg's default, hev1
        context.field_order = self.coding.field_order
        if self.coding.field_order > PROGRESSIVE:
            context.flags |= Flags.interlaced_dct | Flags.interlaced_me

        self.coding.tags.assign_to(context)
        context.chroma_sample_location = source.chroma_sample_location
        if new_format.is_rgb != format.is_rgb:
            context.colorspace = 0 if new_format.is_rgb else self.coding.matrix
            context.color_range = ColorRange.JPEG if new_format.is_rgb else ColorRange.MPEG
        elif self.coding.tags.colorspace == 0 and not new_format.is_rgb:
            context.colorspace = self.coding.matrix
        if display_matrix := source.coded_side_data.get("display_matrix"):
            new_stream.set_display_matrix(np.frombuffer(display_matrix, np.int32).tolist())
        self.notes += _describe_losses(stream, new_stream, format, new_format, encoder, quality)
        return new_stream


def _describe_losses(
    old_stream: VideoStream,
    new_stream: VideoStream,
    format: VideoFormat,
    new_format: VideoFormat,
    encoder: Encoder,
    quality: int | None,
) -> Iterator[str]:
    if (codec := new_stream.cctx.codec.canonical_name) != old_stream.cctx.codec.canonical_name:
        yield f"{old_stream.cctx.codec.canonical_name} video written as {codec}"
    if (bits := new_format.components[0].bits) < format.components[0].bits:
        yield f"{format.components[0].bits} bits reduced to {bits} bits"
    if len(new_format.components) < len(format.components):
        yield "alpha dropped"
    if quality and not encoder.rate_factors:
        yield f"{codec} has no quality to choose"
    for key, name in _DROPPED_SIDE_DATA.items():
        if key in old_stream.cctx.coded_side_data:
            yield f"{name} dropped"


def _read_metadata(path: Path, source: InputContainer, notes: list[str]) -> dict[str, str]:
    """Return the container's tags, including the XMP of an MP4 or MOV file."""
    if "mov" not in source.format.name:
        return source.metadata
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        notes += [C2PA_NOTE] if bmff.has_c2pa(data) else []
    with open_container(path, export_xmp="1") as container:
        return dict(container.metadata)


def _is_generated_by_muxer(stream: Stream, has_chapters: bool) -> bool:
    """Whether the muxer generates this data track itself: timecode or chapter titles."""
    return "timecode" in stream.metadata or (has_chapters and stream.name == "bin_data")


def _get_muxer_options(muxer: str, source: InputContainer) -> dict[str, str]:
    if muxer in _BMFF_MUXERS:
        # Keys like com.apple.quicktime.make need a box type that some players do not read.
        has_custom_keys = any("." in key for key in source.metadata)
        return {"movflags": "+faststart" + "+use_metadata_tags" * has_custom_keys}
    if muxer == "mpegts":
        # M2TS, the variant that camcorders write, does not support AAC.
        blu_ray = all(s.cctx.codec.canonical_name in _BLU_RAY_AUDIO for s in source.streams.audio)
        return {"mpegts_copyts": "1", "mpegts_m2ts_mode": str(int(blu_ray))}
    return {}
