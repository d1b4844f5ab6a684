"""TIFF. libvips codes the pixels of each page; the IFDs are read and written here."""

import mmap
import os
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from harmonize.media import ifd, metadata, vips
from harmonize.media.codecs.tiff_samples import (
    CIELAB,
    COMPRESSION,
    EXTRA_SAMPLES,
    HEIGHT,
    MIN_IS_BLACK,
    PALETTE,
    PHOTOMETRIC,
    PREMULTIPLIED,
    STRAIGHT,
    UNSPECIFIED,
    WIDTH,
    decode_page,
    flip_signs,
    needs_relabeling,
)
from harmonize.media.colorimetry import apply_exif_profile
from harmonize.media.metadata import Metadata, get_dpi, parse_exif, set_dpi, split_iptc
from harmonize.media.palette import find_exact_palette, indices_to_gray
from harmonize.media.raster import (
    MAX_FRAMES,
    FileContents,
    Raster,
    SourceFile,
    check_frame_count,
    scale_by_alpha,
)

_SUBFILE_TYPE, _STRIP_OFFSETS, _COLOR_MAP, _LAYERS, _C2PA = 254, 273, 320, 37724, 52545
_DROPPED_TAGS = {_LAYERS: "Photoshop layers dropped", _C2PA: metadata.C2PA_NOTE}
_BLOCK_TAGS = {"xmp": 700, "iptc": 33723, "photoshop": 34377, "icc": 34675}
# TIFF, Windows and GeoTIFF tags that describe the image, not its storage.
_DESCRIPTIVE_TAGS = {
    *(269, 270, 271, 272, metadata.ORIENTATION, 285, 305, 306, 315, 316, 318, 319, 33432),
    *(18246, 18249, 40091, 40092, 40093, 40094, 40095),
    *(33550, 33922, 34264, 34735, 34736, 34737),
}
_COMPRESSIONS = {1: "none", 5: "lzw", 32773: "packbits"}  # any other becomes deflate
_MAX_CLASSIC_BYTES = 2_500_000_000  # LZW can grow noise by half, and offsets have 32 bits


def decode(source: SourceFile) -> FileContents:
    all_pages = list(islice(ifd.read_directories(source.data), MAX_FRAMES + 1))
    check_frame_count(len(all_pages))
    # Pages of reduced resolution are previews, and those of type 4 are transparency masks.
    pages = [page for page in all_pages if not page.get_int(_SUBFILE_TYPE) & 5] or [all_pages[0]]
    source.check_pixel_count(sum(page.get_int(WIDTH) * page.get_int(HEIGHT) for page in pages))
    # Pages are isolated in the copy, because libvips would traverse all IFDs for each one.
    data = bytearray(source.data) if all_pages[1:] or needs_relabeling(pages[0]) else source

    rasters, notes = [], []
    for page in pages:
        raster = decode_page(page, data, _read_metadata(page))
        compression = _COMPRESSIONS.get(page.get_int(COMPRESSION, 1), "deflate")
        rasters.append(replace(apply_exif_profile(raster), tiff_compression=compression))
    for page in all_pages:
        if page.get_int(_SUBFILE_TYPE) & 4:
            notes.append("transparency mask dropped")
        notes += [note for tag, note in _DROPPED_TAGS.items() if tag in page.fields]
    return FileContents(rasters, notes=notes)


def encode(contents: FileContents, path: Path, quality: int | None) -> list[str]:
    """libvips writes each page as a separate TIFF; new IFDs then chain them into one file."""
    bigtiff = sum(map(_estimate_bytes, contents.rasters)) > _MAX_CLASSIC_BYTES
    pages: list[ifd.Directory] = []
    notes = []
    for raster in contents.rasters:
        prepared, page = _prepare_page(raster)
        if raster.indexed and not prepared.indexed:
            notes.append("palette dropped: over 256 colors")
        options = {"bigtiff": bigtiff, **_get_options(prepared)}
        if pages:
            data = vips.encode_raster("tiff", prepared, **options)
            written, start = next(ifd.read_directories(data)), _append_bytes(path, data)
        else:
            vips.save_image("tiff", vips.wrap_raster(prepared), path, **options)
            with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
                written, start = next(ifd.read_directories(mapped)), 0
        page.fields = written.fields | page.fields
        offsets = written.fields[_STRIP_OFFSETS].values.astype(np.uint64) + start
        page.set_field(_STRIP_OFFSETS, ifd.LONG8 if bigtiff else ifd.LONG, offsets)
        pages.append(page)

    next_ifd = 0
    for page in reversed(pages):
        end = _append_bytes(path, b"")
        next_ifd = _append_bytes(path, ifd.pack_directory(page, end, next_ifd, bigtiff))
    with path.open("r+b") as file:
        file.write(ifd.pack_header(next_ifd, bigtiff))
    return notes


def _estimate_bytes(raster: Raster) -> int:
    planes = raster.samples, raster.alpha, raster.extra_channels
    return sum(plane.nbytes for plane in planes if plane is not None)


def _read_metadata(page: ifd.Directory) -> Metadata:
    blocks = {name: page.get_bytes(tag) for name, tag in _BLOCK_TAGS.items()}
    iptc, photoshop = split_iptc(blocks["photoshop"])
    exif = _select_descriptive_tags(page)
    orientation = exif.get_int(metadata.ORIENTATION, 1)
    trivial = exif.fields.keys() <= {metadata.ORIENTATION} and orientation == 1
    return Metadata(
        icc=blocks["icc"],
        exif=b"" if trivial and not exif.children else ifd.pack_tiff(exif),
        xmp=blocks["xmp"],
        iptc=blocks["iptc"] or iptc,
        photoshop=photoshop,
        dpi=get_dpi(page),
    )


def _select_descriptive_tags(directory: ifd.Directory) -> ifd.Directory:
    fields = {tag: field for tag, field in directory.fields.items() if tag in _DESCRIPTIVE_TAGS}
    return ifd.Directory(fields, directory.children)


def _prepare_page(raster: Raster) -> tuple[Raster, ifd.Directory]:
    """Return a raster that libvips writes unchanged, and the tags that describe its samples."""
    page = _select_descriptive_tags(parse_exif(raster.metadata.exif))
    set_dpi(page, raster.metadata.dpi or (72, 72))
    for name, tag in _BLOCK_TAGS.items():
        if block := getattr(raster.metadata, name):
            page.set_field(tag, ifd.UNDEFINED if name in ("icc", "iptc") else ifd.BYTE, block)
    extra_types = [PREMULTIPLIED if raster.premultiplied else STRAIGHT] * (raster.alpha is not None)
    if raster.extra_channels is not None:
        extra_types += [UNSPECIFIED] * raster.extra_channels.shape[-1]
    if extra_types:
        page.set_field(EXTRA_SAMPLES, ifd.SHORT, extra_types)
        if raster.model == "gray":  # libvips labels three or more bands as RGB
            page.set_field(PHOTOMETRIC, ifd.SHORT, MIN_IS_BLACK)
    elif raster.indexed and (palette := find_exact_palette(raster.samples)):
        indices, colors = palette
        samples, bits = indices_to_gray(indices, len(colors), min_bits=raster.bits)
        page.set_field(PHOTOMETRIC, ifd.SHORT, PALETTE)
        color_map = np.pad(colors.T, ((0, 0), (0, (1 << bits) - len(colors))))
        page.set_field(_COLOR_MAP, ifd.SHORT, color_map.astype(np.uint16) * 257)  # 8 to 16 bits
        return replace(raster, samples=samples, model="gray", bits=bits), page

    raster = replace(scale_by_alpha(raster, 1) if raster.premultiplied else raster, indexed=False)
    if raster.model == "lab":
        page.set_field(PHOTOMETRIC, ifd.SHORT, CIELAB)
        raster = replace(raster, samples=flip_signs(raster.samples), model="rgb")
    return raster, page


def _get_options(raster: Raster) -> dict[str, Any]:
    options: dict[str, Any] = {"compression": raster.tiff_compression}
    if raster.model == "gray" and raster.alpha is None and raster.bits in (1, 2, 4):
        options["bitdepth"] = raster.bits
    if "bitdepth" in options or raster.indexed or raster.samples.dtype.kind == "f":
        options["predictor"] = "none"
    return options


def _append_bytes(path: Path, data: bytes) -> int:
    """Append `data` at an even file offset, and return that offset."""
    with path.open("ab") as file:
        file.write(bytes(file.seek(0, os.SEEK_END) % 2))
        start = file.tell()
        file.write(data)
    return start
