"""AVIF: libvips codes stills, as it supports 10 and 12 bits; Pillow codes animations."""

import io
import struct
from dataclasses import replace
from pathlib import Path

import pyvips
from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile

from harmonize.media import bmff, heif, ifd, pillow, vips
from harmonize.media.metadata import EXIF_PREFIX, Metadata, build_exif_with_dpi
from harmonize.media.raster import FileContents, SourceFile, check_frame_count, scale_by_alpha

QUALITY = 90

_EFFORT = 2  # libvips' default of 4 takes nine times as long for the same size
_EDIT_LIST_PATH = (b"moov", b"trak", b"edts", b"elst")
# Boxes that store the total duration -> the field's offset in their 64-bit version.
_DURATION_OFFSETS = {(b"moov", b"trak", b"tkhd"): 28, (b"moov", b"mvhd"): 24}


def decode(source: SourceFile) -> FileContents:
    if next(bmff.find_boxes(source.data, b"moov"), None):
        return _decode_animation(source)
    primary = vips.load_image("heif", source, unlimited=True)
    pages = [page for page in range(primary.get_n_pages()) if page != primary.get("heif-primary")]
    images = [primary] + [
        vips.load_image("heif", source, page=page, unlimited=True) for page in pages
    ]
    source.check_pixel_count(sum(image.width * image.height for image in images))
    rasters, items = [], heif.read_items(source.data, len(images))
    for image, item in zip(images, items, strict=True):
        # libheif has applied the container's rotation, which the EXIF orientation duplicates.
        metadata = item.apply_code_points(vips.read_metadata(image).reset_orientation())
        raster = vips.decode_raster(image, metadata)
        raster = heif.expand_to_full_scale(raster, raster.bits)
        rasters.append(scale_by_alpha(raster, -1) if item.premultiplied else raster)
    return heif.build_contents(rasters, source.data, items[0])


def encode(contents: FileContents, path: Path, quality: int | None) -> list[str]:
    if contents.animated:
        path.write_bytes(_encode_animation(contents, quality))
        return []
    rasters, notes = contents.rasters, []
    first, metadata = rasters[0], rasters[0].metadata
    layouts = {(r.samples.shape, r.bits, r.alpha is None) for r in rasters}
    if len(layouts) > 1 or len({(r.metadata.icc, r.metadata.hdr) for r in rasters}) > 1:
        notes.append(f"only the first of {len(rasters)} frames or pages kept")
        rasters = [first]
    exif = build_exif_with_dpi(metadata)
    image = pyvips.Image.arrayjoin([vips.wrap_raster(raster) for raster in rasters], across=1)
    blobs = {
        "icc-profile-data": b"" if metadata.hdr else metadata.icc,
        "exif-data": exif and EXIF_PREFIX + exif,
        "xmp-data": metadata.xmp,
    }
    # libvips writes the code points that `_set_hdr_code_points` patches only in lossless mode.
    quality = None if metadata.hdr else heif.select_quality(contents, quality, QUALITY, notes)
    data = vips.attach_blobs(image, blobs).heifsave_buffer(
        compression="av1",
        bitdepth=heif.select_bit_depth(first),
        effort=_EFFORT,
        page_height=len(first.samples),
        keep="all" if exif else pyvips.ForeignKeep.ICC | pyvips.ForeignKeep.XMP,
        **({"Q": quality} if quality else {"lossless": True}),
    )
    path.write_bytes(_set_hdr_code_points(data, metadata))
    return notes


def _decode_animation(source: SourceFile) -> FileContents:
    (item,) = heif.read_items(source.data)
    with AvifImageFile(source.path) as animation:
        check_frame_count(animation.n_frames)
        source.check_pixel_count(animation.width * animation.height * animation.n_frames)
        metadata = Metadata.from_blocks(*map(animation.info.get, ("icc_profile", "exif", "xmp")))
        rasters = pillow.decode_frames(animation, item.apply_code_points(metadata))
    contents = heif.build_contents(rasters, source.data, item)
    pixel_info = bmff.find_boxes(source.data, *heif.PROPERTIES, b"pixi")
    depths = [source.data[box][-1] for box in pixel_info]
    contents.notes.extend(f"{bits} bits reduced to 8 bits" for bits in depths if bits > 8)
    return replace(contents, animated=len(rasters) > 1, play_count=_read_play_count(source.data))


def _encode_animation(contents: FileContents, quality: int | None) -> bytes:
    metadata, file = contents.rasters[0].metadata, io.BytesIO()
    first, *rest = (Image.fromarray(raster.interleave_alpha()) for raster in contents.rasters)
    first.save(
        file,
        "AVIF",
        save_all=True,
        append_images=rest,
        duration=[raster.duration for raster in contents.rasters],
        quality=quality or (100 if contents.lossless else QUALITY),
        subsampling="4:4:4",
        speed=8,
        advanced={"alpha:lossless": "1"},
        icc_profile=metadata.icc,
        exif=build_exif_with_dpi(metadata),
        xmp=metadata.xmp,
    )
    data = bytearray(_set_hdr_code_points(file.getvalue(), metadata))
    if contents.play_count:  # Pillow always writes an endless loop
        total = contents.play_count * _read_loop_duration(data)
        for path, offset in _DURATION_OFFSETS.items():
            for box in bmff.find_boxes(data, *path):
                struct.pack_into(">Q", data, box.start + offset, total)
    return bytes(data)


def _set_hdr_code_points(data: bytes, metadata: Metadata) -> bytes:
    if not (metadata.hdr and (code_points := heif.read_items(data)[0].code_points)):
        return data
    # An animation stores the code points twice: for its first frame and for its track.
    header, color_box = (
        data[: data.index(b"mdat")],
        b"colrnclx" + struct.pack(">HH", *code_points[:2]),
    )
    hdr_box = b"colrnclx" + struct.pack(">HH", *metadata.hdr)
    return header.replace(color_box, hdr_box) + data[len(header) :]


def _read_loop_duration(data: ifd.Buffer) -> int:
    """Return the duration of the repeating edit in movie time units, or 0 if it does not repeat."""
    edits = data[next(bmff.find_boxes(data, *_EDIT_LIST_PATH))]
    version, repeats = edits[0], edits[3] & 1
    return repeats * int.from_bytes(edits[8 : 16 if version else 12])


def _read_play_count(data: ifd.Buffer) -> int:
    """HEIF has no loop count: divide the track's duration by the edit list's duration."""
    if not next(bmff.find_boxes(data, *_EDIT_LIST_PATH), None):
        return 0  # loop forever, as browsers do
    track = data[next(bmff.find_boxes(data, b"moov", b"trak", b"tkhd"))]
    total = bytes(track[28:36] if track[0] else track[20:24])
    if not (loop_duration := _read_loop_duration(data)):
        return 1
    return -(-int.from_bytes(total) // loop_duration) if total.strip(b"\xff") else 0
