"""Boxes of the ISO base media file format, which HEIF, MP4 and MOV use."""

import struct
from collections.abc import Iterator

from harmonize.media.ifd import Buffer

_C2PA_UUID = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_FULL_BOXES = (b"meta", b"iinf", b"iref")  # containers that start with a version and flags


def iter_boxes(data: Buffer, parent: slice | None = None) -> Iterator[tuple[bytes, slice]]:
    """Yield the type and the payload range of each box in the range `parent`."""
    offset, end = (parent.start, parent.stop) if parent else (0, len(data))
    while offset + 8 <= min(end, len(data)):
        size, box_type = struct.unpack(">I4s", data[offset : offset + 8])
        start = offset + 8
        if size == 1:
            size, start = int.from_bytes(data[start : start + 8]), start + 8
        offset = offset + size if size else end
        yield box_type, slice(start, offset)


def find_boxes(data: Buffer, *path: bytes, parent: slice | None = None) -> Iterator[slice]:
    """Yield the payload range of every box at `path`, a sequence of nested box types."""
    for box_type, payload in iter_boxes(data, parent):
        if box_type == path[0] and len(path) == 1:
            yield payload
        elif box_type == path[0]:
            yield from find_boxes(data, *path[1:], parent=get_children(data, box_type, payload))


def get_children(data: Buffer, box_type: bytes, payload: slice) -> slice:
    """Return the range of the child boxes within a container's `payload`."""
    start = payload.start + 4 * (box_type in _FULL_BOXES)
    if box_type == b"iinf":  # the entry count
        start += 4 if data[payload.start] else 2
    return slice(start, payload.stop)


def has_c2pa(data: Buffer) -> bool:
    return any(data[box.start : box.start + 16] == _C2PA_UUID for box in find_boxes(data, b"uuid"))


def pack_xmp_box(xmp: bytes) -> bytes:
    """Pack the top-level box that stores XMP in an MP4 file."""
    return struct.pack(">I4s16s", 24 + len(xmp), b"uuid", _XMP_UUID) + xmp
