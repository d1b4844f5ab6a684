"""JPEG, including the stereo views and gain maps of its multi-picture index (MPF, CIPA DC-007).

libvips codes the pixels. The header segments are written here, so that EXIF stays intact.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, repeat
from pathlib import Path

import pyvips

from harmonize.media import ifd, vips
from harmonize.media.colorimetry import apply_exif_profile
from harmonize.media.metadata import (
    C2PA_NOTE,
    EXIF_PREFIX,
    Metadata,
    build_exif_with_dpi,
    pack_iptc_resource,
    parse_exif,
    remove_xmp_properties,
    split_iptc,
)
from harmonize.media.raster import FileContents, Raster, SourceFile

QUALITY = 95  # libvips disables chroma subsampling at 90 and above
CMYK_QUALITY = 100  # minimizes changes to the black plate

_SOI = b"\xff\xd8"
_APP0, _APP1, _APP2, _APP13, _COMMENT, _SOS = 0xE0, 0xE1, 0xE2, 0xED, 0xFE, 0xDA
_APP11 = 0xEB  # JUMBF boxes, such as C2PA
_VENDOR_MARKERS = frozenset({*range(0xE3, _APP11), 0xEC, 0xEF})
_JFIF, _ICC, _MPF, _PHOTOSHOP = b"JFIF\0", b"ICC_PROFILE\0", b"MPF\0", b"Photoshop 3.0\0"
_XMP, _EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_ISO_GAIN_MAP = b"urn:iso:std:iso:ts:21496:-1\0"
_MAX_PAYLOAD = 65_533
_VERSION, _IMAGE_COUNT, _ENTRIES = 0xB000, 0xB001, 0xB002
_PRIMARY, _PREVIEW = 0x030000, 0x010000
_DEPENDENCY_FLAGS = 0xC0000000  # they refer to previews, which are dropped


def decode(source: SourceFile) -> FileContents:
    images = [vips.load_image("jpeg", source, unlimited=True)]
    headers: list[ifd.Buffer] = [source.data]
    notes: list[str] = []
    gain_map = b""
    entries = _read_mpf_entries(source.data)
    view_types = [entries[0][0] if entries else 0]
    for image_type, data in _iter_secondary_images(source.data, entries[1:], notes):
        payloads = b"".join(payload for _, payload, _ in _iter_segments(data))
        if re.search(rb"(?i)hdr-?gain-?map|" + _ISO_GAIN_MAP, payloads):
            gain_map = data
        elif b"AuxiliaryImageType" in payloads:
            notes.append("depth map or matte dropped")
        else:
            images.append(vips.load_image("jpeg", data, unlimited=True))
            headers.append(data)
            view_types.append(image_type)
    source.check_pixel_count(sum(image.width * image.height for image in images))

    image_metadata = list(map(_read_metadata, images, headers, repeat(notes)))
    image_metadata[0] = replace(image_metadata[0], gain_map=gain_map)
    if len(images) > 1:
        image_metadata = list(map(_add_view_metadata, image_metadata, headers, view_types))
    rasters = list(map(apply_exif_profile, map(vips.decode_raster, images, image_metadata)))
    if gain_map and not rasters[0].metadata.gain_map:
        notes.append("HDR gain map dropped")
    return FileContents(rasters, lossless=False, notes=notes)


def encode(contents: FileContents, path: Path, quality: int | None) -> list[str]:
    notes: list[str] = []
    first, gain_map = contents.rasters[0], contents.rasters[0].metadata.gain_map
    quality = quality or (CMYK_QUALITY if first.model == "cmyk" else QUALITY)
    headers = [_pack_header(raster, notes) for raster in contents.rasters]
    if len(headers) == 1 and not gain_map:
        vips.save_image("jpeg", vips.wrap_raster(first), path, headers[0], len(_SOI), Q=quality)
        return notes

    bodies = [vips.encode_raster("jpeg", r, Q=quality)[len(_SOI) :] for r in contents.rasters]
    views = [raster.metadata for raster in contents.rasters]
    secondary = [
        header + _pack_segment(_APP2, _MPF + view.mpf_attributes) + body
        for view, header, body in zip(views[1:], headers[1:], bodies[1:], strict=True)
    ]
    types = [view.mpf_type for view in views] if secondary else [_PRIMARY]
    if gain_map:
        secondary, types = [*secondary, gain_map], [*types, 0]
    sizes = [len(headers[0]) + len(bodies[0]), *map(len, secondary)]
    index = _pack_mpf(types, sizes, len(headers[0]), first.metadata.mpf_attributes)
    path.write_bytes(b"".join([headers[0], index, bodies[0], *secondary]))
    return notes


def _iter_segments(data: ifd.Buffer) -> Iterator[tuple[int, bytes, int]]:
    """Yield the marker, payload and payload offset of each APPn and COM segment."""
    offset = len(_SOI)
    while offset + 4 <= len(data) and data[offset] == 0xFF and data[offset + 1] != _SOS:
        marker, length = struct.unpack(">xBH", data[offset : offset + 4])
        if _APP0 <= marker <= _COMMENT:
            yield marker, bytes(data[offset + 4 : offset + 2 + length]), offset + 4
        offset += 1 if marker == 0xFF else 2 + length  # 0xFF is a fill byte


def _find_mpf(data: ifd.Buffer) -> tuple[bytes, int]:
    """Return the TIFF structure of the MPF segment and its offset; b"" if there is none."""
    for marker, payload, payload_offset in _iter_segments(data):
        if marker == _APP2 and payload.startswith(_MPF):
            return payload.removeprefix(_MPF), payload_offset + len(_MPF)
    return b"", 0


def _read_mpf_entries(data: ifd.Buffer) -> list[tuple[int, int, int]]:
    """Return the type, size and file offset of each image in the MPF index."""
    index, origin = _find_mpf(data)
    layout = "<III4x" if index.startswith(b"II") else ">III4x"
    entries = struct.iter_unpack(layout, parse_exif(index).get_bytes(_ENTRIES))
    return [(image_type, size, origin + offset) for image_type, size, offset in entries]


def _iter_secondary_images(
    data: ifd.Buffer, entries: list[tuple[int, int, int]], notes: list[str]
) -> Iterator[tuple[int, bytes]]:
    """Yield the type and the JPEG stream of each of `entries`, except previews."""
    for image_type, size, start in entries:
        if image_type & 0xFF0000 == _PREVIEW:
            continue
        if data[start : start + len(_SOI)] == _SOI:
            yield image_type, bytes(data[start : start + size])
        else:  # editors often strip the images but keep the index
            notes.append("the input lists a further image that it does not hold")


def _add_view_metadata(metadata: Metadata, data: ifd.Buffer, image_type: int) -> Metadata:
    """Add the MP type and the attribute IFD, which has the baseline and convergence angle."""
    attributes = ifd.Directory()
    attributes.set_field(_VERSION, ifd.UNDEFINED, b"0100")
    with suppress(ValueError):
        directories = ifd.read_directories(_find_mpf(data)[0])
        attributes = next((d for d in directories if _ENTRIES not in d.fields), attributes)
    image_type &= ~_DEPENDENCY_FLAGS
    return replace(metadata, mpf_type=image_type, mpf_attributes=ifd.pack_tiff(attributes))


def _read_metadata(image: pyvips.Image, data: ifd.Buffer, notes: list[str]) -> Metadata:
    """Read the metadata, including the segments that libvips ignores."""
    metadata = vips.read_metadata(image)
    resources, copied, dpi = b"", b"", metadata.dpi
    segments = list(_iter_segments(data))
    # A preview can span several segments with the same marker.
    preview_markers = {marker for marker, payload, _ in segments if _SOI + b"\xff" in payload}
    copied_markers = _VENDOR_MARKERS - preview_markers | {_COMMENT}
    for marker, payload, _ in segments:
        if marker == _APP0 and payload.startswith(_JFIF) and len(payload) >= 12:
            unit, x, y = struct.unpack_from(">BHH", payload, 7)
            if (scale := {1: 1, 2: 2.54}.get(unit)) and x and y:
                dpi = (x * scale, y * scale)
        elif marker == _APP13 and payload.startswith(_PHOTOSHOP):
            resources += payload.removeprefix(_PHOTOSHOP)
        elif marker == _APP11 and b"jumdc2pa" in payload[:64]:
            notes.append(C2PA_NOTE)
        elif marker in copied_markers or payload.startswith((_EXTENDED_XMP, _ISO_GAIN_MAP)):
            copied += _pack_segment(marker, payload)
    xmp = remove_xmp_properties(metadata.xmp, rb"G?Camera:(?:MotionPhoto|MicroVideo)\w*")
    if xmp != metadata.xmp:
        notes.append("motion photo video dropped")
    iptc, photoshop = split_iptc(resources)
    return replace(metadata, xmp=xmp, iptc=iptc, photoshop=photoshop, dpi=dpi, jpeg_segments=copied)


def _pack_header(raster: Raster, notes: list[str]) -> bytes:
    """Pack the SOI marker and the metadata segments."""
    metadata, header = raster.metadata, _SOI
    if raster.model == "cmyk":  # JFIF does not allow CMYK
        metadata = replace(metadata, exif=build_exif_with_dpi(metadata))
    else:
        density = [min(max(round(value), 1), 0xFFFF) for value in metadata.dpi or (1, 1)]
        jfif = struct.pack(">HBHH2x", 0x0101, bool(metadata.dpi), *density)
        header += _pack_segment(_APP0, _JFIF + jfif)
    for name, prefix, data in (("EXIF", EXIF_PREFIX, metadata.exif), ("XMP", _XMP, metadata.xmp)):
        if len(prefix + data) > _MAX_PAYLOAD:
            notes.append(f"{name} dropped: over the 64 kB that JPEG holds")
        elif data:
            header += _pack_segment(_APP1, prefix + data)
    profile = _split_payload(metadata.icc)
    for number, part in enumerate(profile, 1):
        header += _pack_segment(_APP2, _ICC + bytes([number, len(profile)]) + part)
    for part in _split_payload(pack_iptc_resource(metadata.iptc) + metadata.photoshop):
        header += _pack_segment(_APP13, _PHOTOSHOP + part)
    for marker, payload, _ in _iter_segments(_SOI + metadata.jpeg_segments):
        if metadata.gain_map or not payload.startswith(_ISO_GAIN_MAP):
            header += _pack_segment(marker, payload)
    return header


def _pack_mpf(types: list[int], sizes: list[int], header_size: int, attributes: bytes) -> bytes:
    """Pack the MPF segment, which goes after the first image's header. `sizes` exclude it."""

    def pack_entries(entries: bytes) -> bytes:
        directory = ifd.Directory()
        directory.set_field(_VERSION, ifd.UNDEFINED, b"0100")
        directory.set_field(_IMAGE_COUNT, ifd.LONG, len(types))
        directory.set_field(_ENTRIES, ifd.UNDEFINED, entries)
        index = ifd.pack_tiff(directory)
        if attributes:
            trailer = ifd.pack_directory(parse_exif(attributes), len(index))
            index = ifd.pack_tiff(directory, next_ifd=len(index)) + trailer
        return _pack_segment(_APP2, _MPF + index)

    sizes = [sizes[0] + len(pack_entries(bytes(16 * len(types)))), *sizes[1:]]
    origin = header_size + 4 + len(_MPF)
    offsets = [0, *(end - origin for end in accumulate(sizes[:-1]))]
    entries = zip(types, sizes, offsets, strict=True)
    return pack_entries(b"".join(struct.pack("<III4x", *entry) for entry in entries))


def _pack_segment(marker: int, payload: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def _split_payload(data: bytes) -> list[bytes]:
    size = _MAX_PAYLOAD - len(_PHOTOSHOP)  # the ICC prefix and sequence number have the same length
    return [data[start : start + size] for start in range(0, len(data), size)]
