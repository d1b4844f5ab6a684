"""Writes and reads small video files using only PyAV, independently of the package."""

import struct
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import Interpolation
from PIL import Image

RATE = 25
ACCURATE_FLAGS = Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
PQ, HLG = 16, 18
BT2100 = {"colorspace": 9, "color_primaries": 9, "color_range": 1}
MATRICES = {1: "itu709", 6: "itu601", 9: "bt2020"}


def make_pan_frames(image, count, step=1, size=(96, 64)):
    """Return `count` frames of a window that pans across `image` by `step` pixels per frame."""
    width, height = size
    panorama = Image.fromarray(image).convert("RGB").resize((width + step * count, height))
    return [np.asarray(panorama)[:, step * n : step * n + width].copy() for n in range(count)]


def write_clip(
    path,
    frames,
    codec="libx264",
    pixels="yuv420p",
    options=None,
    times=None,
    sound=None,
    prepare=None,
    muxer_options=None,
    **tags,
):
    """`times` are in frames; `tags` are codec attributes; `prepare` can add streams."""
    if options is None:
        options = {"qp": "0", "preset": "ultrafast"} if codec == "libx264" else {}
    with av.open(path, "w", container_options=muxer_options) as output:
        stream = output.add_stream(codec, RATE, options)
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt, stream.cctx.thread_count = pixels, 1
        for name, value in tags.items():
            setattr(stream.cctx, name, value)
        audio = output.add_stream(sound, 48_000) if sound else None
        packets = prepare(output, stream) if prepare else None
        for time, rgb in zip(times or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(rgb, _get_rgb_format(rgb))
            frame = frame.reformat(
                format=pixels,
                dst_colorspace=MATRICES.get(tags.get("colorspace")),
                dst_color_range=tags.get("color_range"),
                interpolation=ACCURATE_FLAGS,
            )
            frame.pts, frame.time_base = time, Fraction(1, RATE)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
        if audio:  # the audio is longer than the video
            start = times[0] // RATE if times else 0  # in whole seconds
            sample_count = 48_000 * (time + 5 - start * RATE) // RATE
            tone = np.sin(np.arange(sample_count, dtype=np.float32) / 9)[None] / 2
            samples = av.AudioFrame.from_ndarray(tone, "flt", "mono")
            samples.sample_rate, samples.pts = 48_000, 48_000 * start
            output.mux([*audio.encode(samples), *audio.encode()])
        output.mux(packets or [])
    return path


def _get_rgb_format(rgb):
    return "rgb48le" if rgb.dtype == np.uint16 else "rgb24" if rgb.shape[2] == 3 else "rgba"


def insert_box(path, box_type, payload):
    """Add a box before `colr`, in the first track of an MP4 or MOV file that ends with `moov`."""
    data, box = bytearray(path.read_bytes()), struct.pack(">I4s", len(payload) + 8, box_type)
    position, size_offsets = data.rindex(b"moov"), []
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd"):
        position = data.index(parent, position)
        size_offsets.append(position - 4)
    for offset in (*size_offsets, position + 12):  # the last is the sample entry's
        (size,) = struct.unpack_from(">I", data, offset)
        struct.pack_into(">I", data, offset, size + len(box + payload))
    position = data.index(b"colr", position) - 4
    path.write_bytes(data[:position] + box + payload + data[position:])


def decode_frames(path):
    with av.open(path) as container:
        yield from container.decode(video=0)


def read_clip(path):
    """Return (frames, H, W, 3) RGB using the file's matrix and range, in storage orientation."""
    frames = (
        f.to_ndarray(format="rgb24", interpolation=ACCURATE_FLAGS) for f in decode_frames(path)
    )
    return np.stack(list(frames)).astype(int)


def read_packets(path, stream_type):
    """Return the timestamp and bytes of each packet in the streams of `stream_type`."""
    with av.open(path) as container:
        packets = (p for p in container.demux() if p.size and p.stream.type == stream_type)
        return [(p.pts * p.time_base, bytes(p)) for p in packets]
