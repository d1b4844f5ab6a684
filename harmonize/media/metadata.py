"""Image metadata, and the edits that keep it consistent with the recolored pixels."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from harmonize.media import ifd

EXIF_PREFIX = b"Exif\0\0"
C2PA_NOTE = "content credentials (C2PA) dropped: editing invalidates their signature"
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
_PIXEL_WIDTH, _PIXEL_HEIGHT = 40962, 40963
_THUMBNAIL_TAGS = ((513, 514), (273, 279))  # (offset, length), for JPEG and uncompressed data
_INCH, _CENTIMETER = 2, 3
_IPTC_RESOURCE = 0x0404
# Photoshop's two thumbnails, and its duplicates of the ICC profile, EXIF and XMP.
_STALE_RESOURCES = (0x0409, 0x040C, 0x040F, 0x0422, 0x0423, 0x0424)


@dataclass(frozen=True)
class Metadata:
    icc: bytes = b""
    hdr: tuple[int, int] | None = None  # H.273 (primaries, transfer), for PQ and HLG only
    exif: bytes = b""  # without `EXIF_PREFIX`
    xmp: bytes = b""
    iptc: bytes = b""
    photoshop: bytes = b""  # image resources, such as clipping paths
    dpi: tuple[float, float] | None = None
    gain_map: bytes = b""  # a complete JPEG stream
    jpeg_segments: bytes = b""  # segments copied verbatim, such as comments
    png_chunks: bytes = b""  # chunks copied verbatim, such as text
    png_color_chunks: bytes = b""  # the chunks that `icc` and `hdr` were derived from
    gif_extensions: bytes = b""  # blocks copied verbatim, such as comments
    mpf_type: int = 0  # of an MPO view: stereo, panorama or multi-angle
    mpf_attributes: bytes = b""  # its MP attribute IFD, as a TIFF structure

    @classmethod
    def from_blocks(cls, icc: bytes | None, exif: bytes | None, xmp: bytes | None) -> Self:
        """Wrap the ICC, EXIF and XMP blocks. `dpi` is read from `exif`."""
        exif = (exif or b"").removeprefix(EXIF_PREFIX)
        return cls(icc=icc or b"", exif=exif, xmp=xmp or b"", dpi=get_dpi(parse_exif(exif)))

    def reset_orientation(self, transposed: bool = False) -> Self:
        """Set the orientation to 1 after it was applied to the pixels, so it is not reapplied."""
        exif = bytearray(self.exif)
        ifd0 = parse_exif(memoryview(exif))
        if ORIENTATION in ifd0.fields:
            ifd0.fields[ORIENTATION].values[:] = 1
        if transposed:
            _swap_tags(ifd0, X_RESOLUTION, Y_RESOLUTION)
            _swap_tags(ifd0.children.get(ifd.EXIF_DIRECTORY), _PIXEL_WIDTH, _PIXEL_HEIGHT)
        return replace(
            self,
            exif=bytes(exif),
            xmp=re.sub(rb"""(tiff:Orientation(?:\s*=\s*["']|>\s*))\d""", rb"\g<1>1", self.xmp),
            dpi=(self.dpi[1], self.dpi[0]) if self.dpi and transposed else self.dpi,
            gain_map=b"",  # it has the original orientation
        )

    def remove_previews(self) -> Self:
        """Remove embedded thumbnails, which would show the original colors."""
        resources = _iter_resources(self.photoshop)
        return replace(
            self,
            exif=_remove_thumbnail(self.exif),
            xmp=remove_xmp_previews(self.xmp),
            photoshop=b"".join(block for tag, _, block in resources if tag not in _STALE_RESOURCES),
        )


def parse_exif(exif: ifd.Buffer) -> ifd.Directory:
    """Return IFD0 of an EXIF block, or an empty directory if it cannot be parsed."""
    with suppress(ValueError):
        return next(ifd.read_directories(exif), ifd.Directory())
    return ifd.Directory()


def get_dpi(directory: ifd.Directory) -> tuple[float, float] | None:
    scale = {_INCH: 1, _CENTIMETER: 2.54}.get(directory.get_int(RESOLUTION_UNIT, _INCH))
    x, y = (directory.fields.get(tag) for tag in (X_RESOLUTION, Y_RESOLUTION))
    if not (scale and x and y):
        return None
    if not all(f.field_type == ifd.RATIONAL and f.values.all() for f in (x, y)):
        return None
    return scale * float(x.values[0] / x.values[1]), scale * float(y.values[0] / y.values[1])


def set_dpi(directory: ifd.Directory, dpi: tuple[float, float]) -> None:
    for tag, value in zip((X_RESOLUTION, Y_RESOLUTION), dpi, strict=True):
        denominator = 1000 if value < 1e6 else 1
        directory.set_field(tag, ifd.RATIONAL, [round(value * denominator), denominator])
    directory.set_field(RESOLUTION_UNIT, ifd.SHORT, _INCH)


def build_exif_with_dpi(metadata: Metadata) -> bytes:
    """Add the resolution to the EXIF block, for formats that have no field for it."""
    ifd0 = parse_exif(metadata.exif)
    if metadata.dpi is None or get_dpi(ifd0):
        return metadata.exif
    set_dpi(ifd0, metadata.dpi)
    return ifd.pack_tiff(ifd0)


def remove_xmp_properties(xmp: bytes, *names: bytes) -> bytes:
    """Remove the elements and attributes whose names match the regular expressions `names`."""
    for name in names:
        element = rb"<(%b)(?:\s[^>]*?)?(?:/>|>.*?</\1>)" % name
        attribute = rb"""\s%b\s*=\s*(?:"[^"]*"|'[^']*')""" % name
        xmp = re.sub(attribute, b"", re.sub(element, b"", xmp, flags=re.DOTALL))
    return xmp


def remove_xmp_previews(xmp: bytes) -> bytes:
    return remove_xmp_properties(xmp, rb"x[am]p:Thumbnails", rb"GImage:\w+")


def split_iptc(photoshop: bytes) -> tuple[bytes, bytes]:
    """Split Photoshop image resources into the IPTC record and the remaining resources."""
    resources = list(_iter_resources(photoshop))
    return (
        b"".join(payload for tag, payload, _ in resources if tag == _IPTC_RESOURCE),
        b"".join(block for tag, _, block in resources if tag != _IPTC_RESOURCE),
    )


def pack_iptc_resource(iptc: bytes) -> bytes:
    """Wrap an IPTC record in a Photoshop image resource, as JPEG stores it."""
    header = struct.pack(">4sHHI", b"8BIM", _IPTC_RESOURCE, 0, len(iptc))
    return header + iptc + bytes(len(iptc) % 2) if iptc else b""


def _iter_resources(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield the ID, the payload and the complete bytes of each Photoshop image resource."""
    start = 0
    while data.startswith(b"8BIM", start) and start + 12 <= len(data):
        payload = start + 12 + (data[start + 6] & ~1)  # after a name padded to an even length
        size = int.from_bytes(data[payload - 4 : payload])
        end = payload + size
        tag = int.from_bytes(data[start + 4 : start + 6])
        yield tag, data[payload:end], data[start:end] + bytes(size % 2)
        start = end + size % 2


def _remove_thumbnail(exif: bytes) -> bytes:
    """Unlink and zero the thumbnail, without moving any other byte."""
    edited, end = bytearray(exif), len(exif)
    chain: list[ifd.Directory] = []
    with suppress(ValueError):  # an invalid link is cleared too
        chain.extend(ifd.read_directories(memoryview(edited)))
    for directory in chain[1:]:
        for offset_tag, length_tag in _THUMBNAIL_TAGS:
            start = directory.get_int(offset_tag)
            stop = min(start + directory.get_int(length_tag), len(exif))
            if 0 < start < stop:
                edited[start:stop] = bytes(stop - start)
                end = end if any(exif[stop:]) else start
    if chain:
        chain[0].link[:] = 0
    return bytes(edited[:end])


def _swap_tags(directory: ifd.Directory | None, tag: int, other_tag: int) -> None:
    if directory and tag in directory.fields and other_tag in directory.fields:
        a, b = directory.fields[tag].values, directory.fields[other_tag].values
        if a.shape == b.shape:
            a[:], b[:] = b.copy(), a.copy()
