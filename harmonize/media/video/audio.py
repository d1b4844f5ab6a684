"""Adds an input's audio track to an output: copied, or as PCM of the same samples."""

import io
from contextlib import suppress

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer

from harmonize.errors import HarmonizeError
from harmonize.media.kinds import MUXERS_BY_SUFFIX, VIDEO_OUTPUT_SUFFIXES

_PCM_MUXERS = ("mp4", "mov", "matroska")


def select_pcm_codec(stream: AudioStream, muxer: str) -> str | None:
    """Return None if `muxer` can copy `stream`, else the PCM codec that is lossless for it."""
    if muxer == "mpegts" or _can_copy(stream, muxer):  # MPEG-TS is only written from MPEG-TS
        return None
    codec = stream.cctx.codec.canonical_name
    pcm_muxers = _PCM_MUXERS if codec.startswith("pcm_") else ()
    if muxer in pcm_muxers and stream.cctx.format:
        sample_format = stream.cctx.format.packed.name
        is_24_bit = codec in ("pcm_bluray", "pcm_dvd") and sample_format == "s32"
        codecs = {"s32": "pcm_s32le", "flt": "pcm_f32le", "dbl": "pcm_f64le"}
        return "pcm_s24le" if is_24_bit else codecs.get(sample_format, "pcm_s16le")
    choices = [
        suffix[1:]
        for suffix in VIDEO_OUTPUT_SUFFIXES
        if MUXERS_BY_SUFFIX[suffix] in pcm_muxers or _can_copy(stream, MUXERS_BY_SUFFIX[suffix])
    ]
    advice = f"Choose {' or '.join(choices)}." if choices else "Keep the input's format."
    raise HarmonizeError(f"{muxer} does not support {codec} audio. {advice}")


def add_pcm_stream(output: OutputContainer, stream: AudioStream, codec: str) -> AudioStream:
    new_stream = output.add_stream(codec, stream.cctx.sample_rate, layout=stream.cctx.layout)
    assert isinstance(new_stream, AudioStream)
    return new_stream


def _can_copy(stream: AudioStream, muxer: str) -> bool:
    """Write a header to memory: a muxer's list of codecs includes some that it then rejects."""
    output = av.open(io.BytesIO(), "w", muxer)
    try:
        output.add_stream_from_template(stream, True)
        output.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    finally:
        with suppress(av.FFmpegError):  # some trailers require a packet
            output.close()
    return True
