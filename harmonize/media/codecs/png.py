"""PNG and APNG. libvips compresses the pixels; the other chunks are written here."""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from harmonize.media import cicp, ifd, vips
from harmonize.media.animation import iter_patches
from harmonize.media.colorimetry import build_gamma_profile
from harmonize.media.metadata import C2PA_NOTE, EXIF_PREFIX, Metadata, split_iptc
from harmonize.media.palette import find_exact_palette, indices_to_gray
from harmonize.media.raster import (
    ColorModel,
    FileContents,
    Raster,
    SourceFile,
    check_frame_count,
    get_full_scale,
)

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER_SIZE = 33  # the signature and IHDR
_COLOR_TYPES, _INDEXED, _WITH_ALPHA = {"gray": 0, "rgb": 2}, 3, 4
_XMP_KEYWORD = b"XML:com.adobe.xmp"
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_COLOR_CHUNKS = (b"cICP", b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cLLI", b"mDCV", b"bKGD")
# Rewritten by the encoder, or derived from the original pixels.
_OMITTED_CHUNKS = (b"tRNS", b"acTL", b"fcTL", b"hIST", b"sBIT", b"sPLT", b"tIME", b"iDOT", b"prVW")
_NARROW_BLACK, _NARROW_WHITE = 16, 235  # in 8-bit codes
_FIXED_POINT_SCALE = 100_000
_MAX_TEXT_BYTES = 1 << 26
_METERS_PER_INCH = 0.0254


def decode(source: SourceFile) -> FileContents:
    chunks = list(_iter_chunks(source.data, skip=(b"IDAT", b"fdAT")))
    payloads = dict(chunks)
    width, height, bits, color_type = struct.unpack_from(">IIBB", payloads[b"IHDR"])
    frame_count, play_count = struct.unpack(">II", payloads.get(b"acTL", b"\0\0\0\1\0\0\0\0"))
    check_frame_count(frame_count)
    source.check_pixel_count(width * height * frame_count)
    image = vips.load_image("png", source, unlimited=True)
    profile = vips.get_field(image, "icc-profile-data") if b"iCCP" in payloads else b""
    if color_type == _INDEXED or bits < 8 or frame_count > 1:
        # The background is a palette index or has the input's depth, either of which can change.
        chunks = [chunk for chunk in chunks if chunk[0] != b"bKGD"]
    notes: list[str] = []
    model: ColorModel = "rgb" if color_type & _COLOR_TYPES["rgb"] else "gray"
    metadata = _apply_color_chunks(_read_metadata(chunks, notes), payloads, profile, model)
    if frame_count == 1:
        rasters = [replace(vips.decode_raster(image, metadata), indexed=color_type == _INDEXED)]
    else:
        from PIL.PngImagePlugin import PngImageFile

        from harmonize.media import pillow

        notes += ["16 bits reduced to 8 bits"] if bits == 16 else []
        with PngImageFile(source.path) as animation:
            # The default image, for viewers without APNG support, is dropped as a preview.
            rasters = pillow.decode_frames(animation, metadata, int(animation.default_image))
    if _has_narrow_range(payloads):
        rasters = [_convert_range(raster, to_full=True) for raster in rasters]
    return FileContents(rasters, frame_count > 1, play_count, notes=notes)


def encode(contents: FileContents, path: Path, quality: int | None) -> list[str]:
    metadata = contents.rasters[0].metadata
    if _has_narrow_range(dict(_iter_chunks(_SIGNATURE + metadata.png_color_chunks))):
        rasters = [_convert_range(raster, to_full=False) for raster in contents.rasters]
        contents = replace(contents, rasters=rasters)
    raster = contents.rasters[0]
    notes = [
        f"private PNG chunk {chunk_type.decode()} kept, but it may describe the original pixels"
        for chunk_type, _ in _iter_chunks(_SIGNATURE + metadata.png_chunks)
        if not _is_safe_to_copy(chunk_type)
    ]
    if contents.animated:
        path.write_bytes(b"".join(_encode_animation(contents)))
        return notes
    if raster.indexed and (palette := find_exact_palette(raster.interleave_alpha())):
        indices, colors = palette
        samples, bits = indices_to_gray(indices, len(colors), min_bits=raster.bits)
        header = _pack_header(raster, bits, _INDEXED)
        header += _pack_chunk(b"PLTE", colors[:, :3].tobytes())
        header += b"" if raster.alpha is None else _pack_chunk(b"tRNS", colors[:, 3].tobytes())
        raster = replace(raster, samples=samples, alpha=None, model="gray")
    else:
        notes += ["palette dropped: over 256 colors"] if raster.indexed else []
        packed = raster.model == "gray" and raster.alpha is None and raster.bits in (1, 2, 4)
        bits = raster.bits if packed else 8 * raster.samples.itemsize
        header, raster = _pack_header(raster, bits), replace(raster, indexed=False)
    options = _get_options(raster, bits)
    vips.save_image("png", _wrap_raster(raster), path, header, _HEADER_SIZE, **options)
    return notes


def _iter_chunks(data: ifd.Buffer, skip: tuple[bytes, ...] = ()) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and payload of each chunk."""
    offset, chunk_type = len(_SIGNATURE), b""
    while chunk_type != b"IEND" and offset != len(data):
        size, chunk_type = struct.unpack(">I4s", data[offset : offset + 8])
        if chunk_type not in skip:
            yield chunk_type, bytes(data[offset + 8 : offset + 8 + size])
        offset += size + 12


def _is_safe_to_copy(chunk_type: bytes) -> bool:
    """Whether a chunk is independent of the pixels, by its name or by its specification."""
    return chunk_type[3:].islower() or chunk_type in (b"sCAL", b"sTER")


def _get_code_points(payloads: dict[bytes, bytes]) -> bytes:
    """Return the primaries, transfer, matrix and range flag of a supported cICP chunk, or b""."""
    points = payloads.get(b"cICP", b"")
    return points if len(points) == 4 and cicp.is_supported(points[0], points[1]) else b""


def _has_narrow_range(payloads: dict[bytes, bytes]) -> bool:
    return _get_code_points(payloads).endswith(b"\0")


def _convert_range(raster: Raster, to_full: bool) -> Raster:
    """Convert the samples between narrow and full range, clipping those outside it."""
    white, scale = get_full_scale(raster.samples), 256 ** (raster.samples.itemsize - 1)
    narrow, full = (_NARROW_BLACK * scale, _NARROW_WHITE * scale), (0, white)
    old_range, new_range = (narrow, full) if to_full else (full, narrow)
    table = np.rint(np.interp(np.arange(white + 1), old_range, new_range))
    return replace(raster, samples=table.astype(raster.samples.dtype)[raster.samples])


def _apply_color_chunks(
    metadata: Metadata, payloads: dict[bytes, bytes], profile: bytes, model: ColorModel
) -> Metadata:
    """Apply the first of cICP, iCCP, sRGB, and cHRM with gAMA: the specification's precedence."""
    if points := _get_code_points(payloads):
        return cicp.apply_code_points(metadata, points[0], points[1], model)
    gamma_chunk, points_chunk = payloads.get(b"gAMA", b""), payloads.get(b"cHRM", b"")
    if not (profile or b"sRGB" in payloads) and (gamma_chunk or points_chunk):
        gamma = _FIXED_POINT_SCALE / max(int.from_bytes(gamma_chunk[:4]), 1)
        chromaticities = None
        if len(points_chunk) == 32:  # white comes first
            pairs = np.frombuffer(points_chunk, ">i4").reshape(4, 2)
            chromaticities = np.roll(pairs, -1, axis=0) / _FIXED_POINT_SCALE
        profile = build_gamma_profile(chromaticities, gamma, model)
    return replace(metadata, icc=profile)


def _read_metadata(chunks: list[tuple[bytes, bytes]], notes: list[str]) -> Metadata:
    """Parse the metadata chunks; libvips misses those after IDAT."""
    metadata, copied, color_chunks = Metadata(), bytearray(), bytearray()
    blocks: dict[bytes, bytes] = {}
    for chunk_type, payload in chunks:
        keyword = payload.partition(b"\0")[0] if chunk_type in _TEXT_CHUNKS else b""
        # ImageMagick and GIMP store these blocks as text: a name, a length, and hexadecimal.
        raw_profile = re.fullmatch(rb"Raw profile type (exif|xmp|iptc|8bim)", keyword)
        with suppress(ValueError, zlib.error, struct.error):  # skip a corrupt chunk
            if raw_profile:
                *_, digits = _decode_text(chunk_type, payload).split(maxsplit=2)
                blocks[raw_profile[1]] = bytes.fromhex(digits.decode())
            elif keyword == _XMP_KEYWORD:
                blocks[b"xmp"] = _decode_text(chunk_type, payload)
            elif chunk_type == b"eXIf":
                blocks[b"exif"] = payload
            elif chunk_type == b"pHYs":
                x, y, in_meters = struct.unpack(">II?", payload)
                if in_meters and x and y:
                    metadata = replace(metadata, dpi=(x * _METERS_PER_INCH, y * _METERS_PER_INCH))
            elif chunk_type in _COLOR_CHUNKS:
                color_chunks += _pack_chunk(chunk_type, payload)
            elif chunk_type == b"caBX":
                notes.append(C2PA_NOTE)
            elif (
                not re.fullmatch(rb"[a-z][A-Za-z]{3}", chunk_type) or chunk_type in _OMITTED_CHUNKS
            ):
                continue
            elif _is_safe_to_copy(chunk_type) or chunk_type[1:2].islower():  # or private
                copied += _pack_chunk(chunk_type, payload)
            else:
                notes.append(f"PNG chunk {chunk_type.decode()} dropped: it depends on the pixels")
    iptc = blocks.get(b"iptc") or blocks.get(b"8bim", b"")
    return replace(
        metadata,
        exif=blocks.get(b"exif", b"").removeprefix(EXIF_PREFIX),
        xmp=blocks.get(b"xmp", b""),
        iptc=split_iptc(iptc)[0] if iptc.startswith(b"8BIM") else iptc,
        png_chunks=bytes(copied),
        png_color_chunks=bytes(color_chunks),
    )


def _decode_text(chunk_type: bytes, payload: bytes) -> bytes:
    _, text = payload.split(b"\0", 1)
    compressed = chunk_type == b"zTXt" or (chunk_type == b"iTXt" and text.startswith(b"\1"))
    if chunk_type == b"zTXt":
        text = text[1:]
    elif chunk_type == b"iTXt":
        _, _, text = text[2:].split(b"\0", 2)
    return zlib.decompressobj().decompress(text, _MAX_TEXT_BYTES) if compressed else text


def _pack_header(raster: Raster, bits: int, color_type: int | None = None) -> bytes:
    """Pack the signature, IHDR and all metadata chunks except pHYs."""
    metadata, (height, width) = raster.metadata, raster.samples.shape[:2]
    color_type = color_type or _COLOR_TYPES[raster.model] + _WITH_ALPHA * (raster.alpha is not None)
    header = _pack_chunk(b"IHDR", struct.pack(">IIBB3x", width, height, bits, color_type))
    # The input's own color chunks keep the appearance in viewers that support only some of them.
    header += metadata.png_color_chunks
    if metadata.hdr and not metadata.png_color_chunks:
        header += _pack_chunk(b"cICP", bytes([*metadata.hdr, 0, 1]))
    if metadata.icc and not metadata.png_color_chunks:
        header += _pack_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc))
    if metadata.exif:
        header += _pack_chunk(b"eXIf", metadata.exif)
    if metadata.xmp:
        header += _pack_chunk(b"iTXt", _XMP_KEYWORD + bytes(5) + metadata.xmp)
    if metadata.iptc:
        text = f"\niptc\n{len(metadata.iptc):8}\n{metadata.iptc.hex()}\n"
        header += _pack_chunk(b"zTXt", b"Raw profile type iptc\0\0" + zlib.compress(text.encode()))
    return _SIGNATURE + header + metadata.png_chunks


def _wrap_raster(raster: Raster) -> pyvips.Image:
    # libvips always writes a resolution; viewers assume 72 dpi if there is none.
    x, y = (value / 25.4 for value in raster.metadata.dpi or (72, 72))
    return vips.wrap_raster(raster).copy(xres=x, yres=y)


def _get_options(raster: Raster, bits: int) -> dict[str, Any]:
    # This halves the size of a photo at about the speed of libvips' default, no filter.
    filtered = {} if raster.indexed else {"filter": "up", "compression": 4}
    return {"bitdepth": bits, **filtered}


def _encode_animation(contents: FileContents) -> Iterator[bytes]:
    raster, sequence = contents.rasters[0], count()
    bits = 8 * raster.samples.itemsize
    yield _pack_header(raster, bits)
    yield _pack_chunk(b"acTL", struct.pack(">II", len(contents.rasters), contents.play_count))
    for index, (left, top, patch) in enumerate(iter_patches(contents.rasters)):
        encoded = _wrap_raster(patch).pngsave_buffer(keep="none", **_get_options(patch, bits))
        chunks = list(_iter_chunks(encoded))
        pixels = b"".join(payload for chunk_type, payload in chunks if chunk_type == b"IDAT")
        seconds = Fraction(patch.duration, 1000)
        delay = seconds.limit_denominator(max(1, 0xFFFF // (int(seconds) + 1)))
        height, width = patch.samples.shape[:2]
        if index == 0:
            yield _pack_chunk(b"pHYs", dict(chunks)[b"pHYs"])
        control = (next(sequence), width, height, left, top, *delay.as_integer_ratio())
        yield _pack_chunk(b"fcTL", struct.pack(">5I2H2x", *control))
        if index == 0:
            yield _pack_chunk(b"IDAT", pixels)
        else:
            yield _pack_chunk(b"fdAT", next(sequence).to_bytes(4) + pixels)
    yield _pack_chunk(b"IEND", b"")


def _pack_chunk(chunk_type: bytes, payload: bytes) -> bytes:
    body = chunk_type + payload
    return len(payload).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)
