"""Code shared by AVIF and HEIC: the HEIF container, and 10-bit and 12-bit samples."""

import struct
from collections import defaultdict
from dataclasses import dataclass, replace

from harmonize.media import bmff, cicp, ifd
from harmonize.media.bmff import find_boxes
from harmonize.media.metadata import C2PA_NOTE, Metadata
from harmonize.media.raster import FileContents, Raster

PROPERTIES = (b"meta", b"iprp", b"ipco")
_IDENTITY_MATRIX = 0  # RGB without YCbCr conversion, used only by lossless files
_IMAGE_TYPES = (b"av01", b"hvc1", b"avc1", b"jpeg", b"grid", b"iden", b"iovl")


@dataclass(frozen=True)
class ImageItem:
    """The color tags of one image of a HEIF file (ISO/IEC 23008-12)."""

    code_points: tuple[int, ...] = ()  # primaries, transfer and matrix, if it has an `nclx` box
    premultiplied: bool = False

    def apply_code_points(self, metadata: Metadata) -> Metadata:
        if not self.code_points:
            return metadata
        return cicp.apply_code_points(metadata, self.code_points[0], self.code_points[1])


def read_items(data: ifd.Buffer, count: int = 1) -> list[ImageItem]:
    """Return `count` top-level images: the primary one, then the others in libheif's order."""
    code_points, references = _read_code_points(data), _read_references(data)
    primary_ids = [int.from_bytes(data[box][4:]) for box in find_boxes(data, b"meta", b"pitm")]
    if not primary_ids:  # a sequence without a still image has its tags in the track
        tracks = b"".join(data[box] for box in find_boxes(data, b"moov"))
        tags = tracks.partition(b"colrnclx")[2]
        return [ImageItem(struct.unpack_from(">3H", tags) if tags else ())] * count

    other_ids = set(_read_visible_ids(data)) - {
        *primary_ids,
        *references[b"thmb"],
        *references[b"auxl"],
    }
    items = []
    for item_id in (primary_ids + sorted(other_ids) + primary_ids * count)[:count]:
        # A grid without color tags has those of its tiles.
        candidates = (item_id, *references[b"dimg"].get(item_id, ()))
        points = next((code_points[other] for other in candidates if other in code_points), ())
        items.append(ImageItem(points, item_id in references[b"prem"]))
    return items


def build_contents(rasters: list[Raster], data: ifd.Buffer, primary: ImageItem) -> FileContents:
    """Wrap `rasters`, with a note for each auxiliary image that is dropped."""
    lossless = primary.code_points[2:] == (_IDENTITY_MATRIX,)
    brands = b"".join(data[box] for box in find_boxes(data, b"ftyp"))
    auxiliary = [bytes(data[box]) for box in find_boxes(data, *PROPERTIES, b"auxC")]
    notes = ["HDR gain map dropped"] if b"tmap" in brands else []
    notes += [
        "HDR gain map dropped" if b"gainmap" in name else "depth map or matte dropped"
        for name in auxiliary
        if b":alpha" not in name and b":auxid:1" not in name  # the two URNs of alpha
    ]
    notes += [C2PA_NOTE] if bmff.has_c2pa(data) else []
    return FileContents(rasters, lossless=lossless, notes=notes)


def expand_to_full_scale(raster: Raster, bits: int) -> Raster:
    """Replicate the high bits: libheif's wrappers only shift, which leaves white below 65535."""
    for plane in (raster.samples, raster.alpha):
        if plane is not None and bits > 8:
            plane |= plane >> bits
    return replace(raster, bits=bits)


def select_bit_depth(raster: Raster) -> int:
    return next(bits for bits in (8, 10, 12) if bits >= raster.bits)


def select_quality(
    contents: FileContents, quality: int | None, default: int, notes: list[str]
) -> int | None:
    """Return the encoder quality, or None for lossless, the only mode that keeps alpha exact."""
    has_alpha = any(raster.alpha is not None for raster in contents.rasters)
    if quality and has_alpha:
        notes.append("alpha compressed with loss")
    return quality or (None if contents.lossless or has_alpha else default)


def _read_code_points(data: ifd.Buffer) -> dict[int, tuple[int, ...]]:
    """Map item IDs to the code points that `ipma` associates with them."""
    container = next(find_boxes(data, *PROPERTIES), slice(0, 0))
    properties = {
        index: struct.unpack_from(">4x3H", data[box])
        for index, (box_type, box) in enumerate(bmff.iter_boxes(data, container), 1)
        if box_type == b"colr" and data[box.start : box.start + 4] == b"nclx"
    }
    code_points = {}
    for box in find_boxes(data, b"meta", b"iprp", b"ipma"):
        table, offset = bytes(data[box]), 8
        id_size, index_size = 4 if table[0] else 2, 2 if table[3] & 1 else 1
        index_mask = 2 ** (8 * index_size - 1) - 1  # the top bit marks essential properties
        while offset + id_size < len(table):
            item_id, start = int.from_bytes(table[offset : offset + id_size]), offset + id_size + 1
            offset = start + table[start - 1] * index_size
            for index in _unpack_uints(table[start:offset], index_size):
                if index & index_mask in properties:
                    code_points[item_id] = properties[index & index_mask]
    return code_points


def _read_references(data: ifd.Buffer) -> dict[bytes, dict[int, list[int]]]:
    """Map each reference type to the target IDs of each source item ID."""
    references = defaultdict[bytes, dict[int, list[int]]](dict)
    for parent in find_boxes(data, b"meta", b"iref"):
        id_size = 4 if data[parent.start] else 2
        for box_type, box in bmff.iter_boxes(data, bmff.get_children(data, b"iref", parent)):
            payload = bytes(data[box])
            targets = _unpack_uints(payload[id_size + 2 :], id_size)
            references[box_type][int.from_bytes(payload[:id_size])] = targets
    return references


def _read_visible_ids(data: ifd.Buffer) -> list[int]:
    """Return the IDs of the image items that are not hidden."""
    entries = (
        struct.unpack_from(">3xBI2x4s" if data[box.start] > 2 else ">3xBH2x4s", data[box])
        for box in find_boxes(data, b"meta", b"iinf", b"infe")
        if data[box.start] >= 2
    )
    return [item_id for flags, item_id, kind in entries if kind in _IMAGE_TYPES and not flags & 1]


def _unpack_uints(data: bytes, size: int) -> list[int]:
    return [int.from_bytes(data[start : start + size]) for start in range(0, len(data), size)]
