"""GIF. Pillow compresses each frame, with an exact palette if one exists.

A composited frame can have more than 256 colors, because it is drawn over earlier frames.
Therefore only the changed pixels are stored, as in the source file.
"""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from harmonize.media import ifd, vips
from harmonize.media.animation import find_bounding_box
from harmonize.media.metadata import C2PA_NOTE, Metadata
from harmonize.media.palette import find_exact_palette
from harmonize.media.raster import FileContents, Pixels, Raster, SourceFile, check_frame_count

Mask = NDArray[np.bool_]

_DISPOSAL_KEEP, _DISPOSAL_CLEAR = 1, 2  # disposal methods
_MAX_DURATION_MS = 655_350
_COMMENT, _APPLICATION = b"!\xfe", b"!\xff\x0b"
_LOOP, _XMP, _ICC, _C2PA = (
    _APPLICATION + name for name in (b"NETSCAPE2.0", b"XMP DataXMP", b"ICCRGBG1012", b"C2PA_GIF")
)
_LOOP_EXTENSIONS = (_LOOP, _APPLICATION + b"ANIMEXTS1.0")
_XMP_TRAILER = bytes([1, *range(255, -1, -1), 0])


def decode(source: SourceFile) -> FileContents:
    notes: list[str] = []
    metadata = _read_metadata(source.data, notes)
    image = vips.load_image("gif", source, n=-1)
    source.check_pixel_count(image.width * image.height)
    rasters = vips.decode_frames(image, metadata)
    # Opaque animations also have a transparent index, for unchanged pixels.
    opaque = all(raster.alpha is None or raster.alpha.all() for raster in rasters)
    rasters = [replace(r, alpha=None if opaque else r.alpha, indexed=True, bits=8) for r in rasters]
    if not opaque:
        _restore_transparent_color(rasters, source)
    return FileContents(rasters, len(rasters) > 1, vips.get_field(image, "loop", 1), notes=notes)


def encode(contents: FileContents, path: Path, quality: int | None) -> list[str]:
    rasters, notes = contents.rasters, []
    height, width = rasters[0].samples.shape[:2]
    if any(r.alpha is not None and not np.isin(r.alpha, (0, 255)).all() for r in rasters):
        notes.append("partial transparency reduced to on or off")
    if any(raster.duration % 10 for raster in rasters):
        notes.append("timing rounded to hundredths of a second")
    parts = [b"GIF89a", struct.pack("<HH3x", width, height)]
    if contents.animated and contents.play_count != 1:
        repeat_count = min(max(contents.play_count - 1, 0), 0xFFFF)
        parts.append(_LOOP + struct.pack("<BBHx", 3, 1, repeat_count))
    parts.append(_pack_metadata(rasters[0].metadata))

    canvas: Raster | None = None
    for raster, next_raster in zip(rasters, [*rasters[1:], rasters[0]], strict=True):
        drawn = visible = _find_opaque(raster)
        if canvas is not None:
            changed = (canvas.samples != raster.samples).any(axis=-1)
            drawn = visible & (~_find_opaque(canvas) | changed)
        # Only disposal can make an opaque pixel transparent again.
        clear = bool((visible & ~_find_opaque(next_raster)).any())
        box = find_bounding_box(visible if clear else drawn) if canvas else np.s_[0:, 0:]
        samples, transparent = raster.samples[box], raster.alpha is not None
        image, index = _make_indexed_image(samples, drawn[box], visible[box], transparent, notes)
        parts += GifImagePlugin.getdata(
            image,
            (box[1].start, box[0].start),
            duration=min(round(raster.duration, -1), _MAX_DURATION_MS),
            disposal=_DISPOSAL_CLEAR if clear else _DISPOSAL_KEEP,
            include_color_table=True,
            **({} if index is None else {"transparency": index}),
        )
        canvas = None if clear else raster
    path.write_bytes(b"".join([*parts, b";"]))
    return notes


def _iter_extensions(data: ifd.Buffer) -> Iterator[bytes]:
    """Yield each complete extension block, and check the frame count.

    Raises IndexError if the file ends inside a block; libvips would return a partial image.
    """

    def get_palette_size(flags: int) -> int:
        return 3 << (1 + flags % 8) if flags & 0x80 else 0

    offset, frame_count = 13 + get_palette_size(data[10]), 0
    while offset != len(data) and data[offset] in b"!,":
        start, is_extension = offset, data[offset] in b"!"
        offset += 2 if is_extension else 11 + get_palette_size(data[offset + 9])
        while data[offset]:
            offset += data[offset] + 1
        offset += 1
        if is_extension:
            yield bytes(data[start:offset])
        else:
            check_frame_count(frame_count := frame_count + 1)


def _read_metadata(data: ifd.Buffer, notes: list[str]) -> Metadata:
    profile, xmp, copied = bytearray(), b"", []
    for block in _iter_extensions(data):
        if block.startswith(_XMP):  # not split into sub-blocks; the trailer ends any sequence
            xmp = block.removeprefix(_XMP).partition(_XMP_TRAILER[:3])[0].rstrip(b"\0")
        elif block.startswith(_ICC):
            offset = len(_ICC)
            while size := block[offset]:
                profile += block[offset + 1 : offset + 1 + size]
                offset += size + 1
        elif block.startswith(_C2PA):
            notes.append(C2PA_NOTE)
        elif block.startswith((_COMMENT, _APPLICATION)) and not block.startswith(_LOOP_EXTENSIONS):
            copied.append(block)
    return Metadata(icc=bytes(profile), xmp=xmp, gif_extensions=b"".join(copied))


def _pack_metadata(metadata: Metadata) -> bytes:
    sub_blocks = [metadata.icc[start : start + 255] for start in range(0, len(metadata.icc), 255)]
    profile = b"".join(bytes([len(block)]) + block for block in sub_blocks)
    icc = profile and _ICC + profile + b"\0"
    xmp = metadata.xmp and _XMP + metadata.xmp.replace(b"\0", b"") + _XMP_TRAILER
    return icc + xmp + metadata.gif_extensions


def _restore_transparent_color(rasters: list[Raster], source: SourceFile) -> None:
    """libvips sets transparent pixels to black, which programs that ignore alpha would display."""
    with GifImagePlugin.GifImageFile(source.path) as first:
        index, palette = first.info.get("transparency"), first.getpalette()
    if index is not None and palette and (color := palette[3 * index : 3 * index + 3]):
        for raster in rasters:
            raster.samples[~_find_opaque(raster)] = color


def _find_opaque(raster: Raster) -> Mask:
    return np.ones(raster.samples.shape[:2], bool) if raster.alpha is None else raster.alpha >= 128


def _make_indexed_image(
    samples: Pixels, drawn: Mask, visible: Mask, transparent: bool, notes: list[str]
) -> tuple[Image.Image, int | None]:
    """Return a palette image of `samples` where `drawn`, and its transparent index or None."""
    palette = find_exact_palette(samples[drawn], 255) if transparent or not drawn.all() else None
    if not palette and visible.all() and (palette := find_exact_palette(samples.reshape(-1, 3))):
        drawn, transparent = visible, False  # all 256 entries are needed for colors
    transparent |= not drawn.all()
    if palette is None:
        notes.append("colors reduced to a palette of 256")
        reduced = Image.fromarray(samples[drawn][None]).quantize(256 - transparent)
        palette = np.asarray(reduced)[0], np.array(reduced.getpalette(), np.uint8).reshape(-1, 3)

    indices, colors = palette
    # The transparent entry has a color too, which some programs show.
    transparent_color = samples[~visible][:1].tobytes().ljust(3, b"\0") if transparent else b""
    plane = np.full(drawn.shape, len(colors) % 256, np.uint8)
    plane[drawn] = indices
    image = Image.fromarray(plane)
    image.putpalette(colors.tobytes() + transparent_color)
    return image, len(colors) if transparent else None
