"""WebP. libvips codes each frame; the RIFF container is written here."""

import struct
from collections.abc import Iterator
from pathlib import Path

from harmonize.media import ifd, vips
from harmonize.media.animation import iter_patches
from harmonize.media.metadata import C2PA_NOTE, build_exif_with_dpi
from harmonize.media.raster import FileContents, Raster, SourceFile, check_frame_count

QUALITY = 95

_HEADER_SIZE, _FRAME_HEADER_SIZE = 12, 16
_LOSSY, _BITSTREAM_CHUNKS = b"VP8 ", (b"ALPH", b"VP8 ", b"VP8L")
_NO_BLENDING = b"\2"


def decode(source: SourceFile) -> FileContents:
    chunks = list(_iter_chunks(source.data, _HEADER_SIZE))
    frames = [payload for fourcc, payload in chunks if fourcc == b"ANMF"]
    check_frame_count(len(frames))
    image = vips.load_image("webp", source, n=-1)
    source.check_pixel_count(image.width * image.height)
    rasters = vips.decode_frames(image, vips.read_metadata(image))
    chunks += [chunk for frame in frames for chunk in _iter_chunks(frame, _FRAME_HEADER_SIZE)]
    fourccs = {fourcc for fourcc, _ in chunks}
    notes = [C2PA_NOTE] if b"C2PA" in fourccs else []
    play_count = vips.get_field(image, "loop", 0)
    return FileContents(rasters, len(rasters) > 1, play_count, _LOSSY not in fourccs, notes)


def encode(contents: FileContents, path: Path, quality: int | None) -> list[str]:
    first = contents.rasters[0]
    quality = quality or (None if contents.lossless else QUALITY)
    if contents.animated:
        image_data = _pack_chunk(b"ANIM", struct.pack("<4xH", min(contents.play_count, 0xFFFF)))
        deltas = iter_patches(contents.rasters, alignment=2)
        image_data += b"".join(_encode_frame(*patch, quality) for patch in deltas)
    else:
        image_data = _encode_bitstream(first, quality)

    icc, exif, xmp = first.metadata.icc, build_exif_with_dpi(first.metadata), first.metadata.xmp
    features = {32: icc, 16: first.alpha is not None, 8: exif, 4: xmp, 2: contents.animated}
    flags = sum(flag for flag, present in features.items() if present)
    height, width = first.samples.shape[:2]
    header = _pack_chunk(b"VP8X", struct.pack("<I", flags) + _pack_uint24(width - 1, height - 1))
    trailer = _pack_chunk(b"EXIF", exif) + _pack_chunk(b"XMP ", xmp)
    body = b"".join([b"WEBP", header, _pack_chunk(b"ICCP", icc), image_data, trailer])
    path.write_bytes(_pack_chunk(b"RIFF", body))
    return []


def _encode_frame(left: int, top: int, patch: Raster, quality: int | None) -> bytes:
    height, width = patch.samples.shape[:2]
    header = _pack_uint24(left // 2, top // 2, width - 1, height - 1, min(patch.duration, 0xFFFFFF))
    return _pack_chunk(b"ANMF", header + _NO_BLENDING + _encode_bitstream(patch, quality))


def _encode_bitstream(raster: Raster, quality: int | None) -> bytes:
    """Return the bitstream chunks of one image; lossless if `quality` is None."""
    # Lossy WebP is always 4:2:0; smart subsampling keeps colored edges sharp.
    lossy, lossless = {"Q": quality, "smart_subsample": True}, {"lossless": True, "exact": True}
    data = vips.encode_raster("webp", raster, **(lossy if quality else lossless))
    chunks = _iter_chunks(data, _HEADER_SIZE)
    return b"".join(_pack_chunk(*chunk) for chunk in chunks if chunk[0] in _BITSTREAM_CHUNKS)


def _iter_chunks(data: ifd.Buffer, offset: int) -> Iterator[tuple[bytes, bytes]]:
    while offset + 8 <= len(data):
        fourcc, size = struct.unpack("<4sI", data[offset : offset + 8])
        yield fourcc, bytes(data[offset + 8 : offset + 8 + size])
        offset += 8 + size + size % 2


def _pack_chunk(fourcc: bytes, payload: bytes) -> bytes:
    """Pack a RIFF chunk; an empty `payload` gives no chunk."""
    return payload and struct.pack("<4sI", fourcc, len(payload)) + payload + bytes(len(payload) % 2)


def _pack_uint24(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
