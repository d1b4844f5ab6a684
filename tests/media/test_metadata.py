"""Orientation, resolution, EXIF, XMP, IPTC, previews and gain maps."""

import io
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image, ImageOps, IptcImagePlugin, PngImagePlugin, TiffImagePlugin

from harmonize.media import read

Tag = ExifTags.Base
METADATA_SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"]


def make_xmp(attributes="", elements=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="rdf">'
        f"<rdf:Description {attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def encode_jpeg(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", **options)
    return file.getvalue()


def pack_photoshop_segment(resources):
    payload = b"Photoshop 3.0\0" + b"".join(
        struct.pack(">4sHHI", b"8BIM", resource_id, 0, len(data)) + data + bytes(len(data) % 2)
        for resource_id, data in resources.items()
    )
    return struct.pack(">HH", 0xFFED, len(payload) + 2) + payload


@pytest.mark.parametrize("suffix", METADATA_SUFFIXES)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(tmp_path, gradient, round_trip, suffix, orientation):
    image, source = Image.fromarray(gradient), tmp_path / f"a{suffix}"
    image.getexif()[Tag.Orientation] = orientation
    image.save(source, exif=image.getexif().tobytes())
    upright = np.asarray(ImageOps.exif_transpose(image)).astype(int)
    assert np.abs(read(source).frames[0].color - upright).mean() < 3
    with Image.open(round_trip(source)[0]) as result:
        assert result.getexif().get(Tag.Orientation, 1) == 1
        assert np.abs(np.asarray(result) - upright).mean() < 3


def test_rotation_updates_xmp_resolution_and_exif_dimensions(tmp_path, gradient, round_trip):
    exif = Image.Exif()
    exif[Tag.Orientation] = 6
    exif[ExifTags.IFD.Exif] = {Tag.ExifImageWidth: 64, Tag.ExifImageHeight: 48}
    xmp = make_xmp('tiff:Orientation="6"')
    (tmp_path / "a.jpg").write_bytes(encode_jpeg(gradient, exif=exif, xmp=xmp, dpi=(300, 150)))
    with Image.open(round_trip(tmp_path / "a.jpg")[0]) as result:
        assert result.info["xmp"] == make_xmp('tiff:Orientation="1"')
        assert result.info["dpi"] == (150, 300)
        assert result.getexif().get_ifd(ExifTags.IFD.Exif)[Tag.ExifImageWidth] == result.width


@pytest.mark.parametrize("suffix", METADATA_SUFFIXES)
def test_exif_xmp_profile_and_resolution_are_preserved(
    tmp_path, gradient, display_p3, round_trip, suffix
):
    exif = Image.Exif()
    exif[Tag.Artist] = "Ada"
    exif[ExifTags.IFD.Exif] = {Tag.ISOSpeedRatings: 400, Tag.FNumber: 2.8}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (48.0, 8.0, 30.5)}
    xmp = make_xmp('xmp:Rating="5"')
    data = encode_jpeg(gradient, exif=exif, xmp=xmp, icc_profile=display_p3, dpi=(240, 240))
    (tmp_path / "a.jpg").write_bytes(data)
    converted, notes = round_trip(tmp_path / "a.jpg", suffix)
    assert notes == []
    for path in (round_trip(converted)[0], round_trip(converted, ".jpg")[0]):
        with Image.open(path) as result:
            result_exif = result.getexif()
            assert result_exif[Tag.Artist] == "Ada"
            assert result_exif.get_ifd(ExifTags.IFD.Exif)[Tag.ISOSpeedRatings] == 400
            assert result_exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] == (
                48,
                8,
                30.5,
            )
            assert (result.info["xmp"], result.info["icc_profile"]) == (xmp, display_p3)
            dpi = result.info["dpi"][0] if "dpi" in result.info else result_exif[Tag.XResolution]
            assert float(dpi) == pytest.approx(240, abs=0.1)


def test_jpeg_keeps_its_exif_byte_for_byte_and_its_comment(tmp_path, gradient, round_trip):
    exif = Image.Exif()
    exif[0xC7B5] = "a private tag"
    exif[ExifTags.IFD.Exif] = {Tag.MakerNote: bytes(range(99))}
    (tmp_path / "a.jpg").write_bytes(encode_jpeg(gradient, exif=exif, comment="hello"))
    with Image.open(round_trip(tmp_path / "a.jpg")[0]) as result:
        assert (result.info["exif"], result.info["comment"]) == (exif.tobytes(), b"hello")


@pytest.mark.parametrize("intermediate_suffix", [".jpg", ".tif", ".png"])
def test_iptc_is_preserved(tmp_path, gradient, round_trip, intermediate_suffix):
    segment = pack_photoshop_segment({0x0404: b"\x1c\x02\x78\x00\x04Dawn"})
    (tmp_path / "a.jpg").write_bytes(encode_jpeg(gradient, extra=segment))
    with Image.open(
        round_trip(round_trip(tmp_path / "a.jpg", intermediate_suffix)[0], ".jpg")[0]
    ) as result:
        assert IptcImagePlugin.getiptcinfo(result) == {(2, 120): b"Dawn"}


@pytest.mark.parametrize("suffix", METADATA_SUFFIXES)
def test_previews_are_dropped(tmp_path, gradient, round_trip, suffix):
    preview = encode_jpeg(gradient[::8, ::8], comment="old colors")
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHI4sI", 8, 1, Tag.Artist, 2, 4, b"Ada", 26)
    exif += struct.pack("<H" + "HHII" * 2 + "I", 2, 513, 4, 1, 56, 514, 4, 1, len(preview), 0)
    xmp = make_xmp(elements="<xmp:Thumbnails>old colors</xmp:Thumbnails><dc:title>Dawn</dc:title>")
    extra = pack_photoshop_segment({0x040C: preview})
    (tmp_path / "a.jpg").write_bytes(
        encode_jpeg(gradient, exif=exif + preview, xmp=xmp, extra=extra)
    )
    target, notes = round_trip(tmp_path / "a.jpg", suffix)
    assert b"old colors" not in target.read_bytes()
    assert notes == []
    with Image.open(target) as result:
        assert result.getexif()[Tag.Artist] == "Ada"
        assert result.info["xmp"] == make_xmp(elements="<dc:title>Dawn</dc:title>")


def test_png_text_is_preserved(tmp_path, gradient, round_trip):
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "Dawn", zip=True)
    text.add_itxt("Author", "Zoë")
    Image.fromarray(gradient).save(tmp_path / "a.png", pnginfo=text)
    with Image.open(round_trip(tmp_path / "a.png")[0]) as result:
        assert result.text == {"Title": "Dawn", "Author": "Zoë"}


def test_image_with_corrupt_exif_is_decoded(tmp_path, gradient, round_trip):
    Image.fromarray(gradient).save(tmp_path / "a.png", exif=b"Exif\0\0II*\0\xff\xff\0\0")
    assert_array_equal(read(round_trip(tmp_path / "a.png")[0]).frames[0].color, gradient)


def test_unsupported_metadata_is_reported(tmp_path, gradient, round_trip):
    Image.fromarray(gradient).save(tmp_path / "a.webp", xmp=make_xmp(elements="a" * 70_000))
    assert round_trip(tmp_path / "a.webp", ".bmp")[1] == ["XMP dropped"]
    assert round_trip(tmp_path / "a.webp", ".jpg")[1] == [
        "XMP dropped: over the 64 kB that JPEG holds"
    ]


@pytest.mark.parametrize(
    ("suffix", "orientation", "kept"), [(".jpg", 1, True), (".jpg", 6, False), (".png", 1, False)]
)
def test_gain_map_is_kept_or_reported(tmp_path, gradient, round_trip, suffix, orientation, kept):
    source, exif = tmp_path / "a.jpg", Image.Exif()
    exif[Tag.Orientation] = orientation
    xmp = make_xmp('xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"')
    gain = Image.fromarray(gradient[::4, ::4, 0])
    gain.encoderinfo = {"xmp": xmp}
    options = {"save_all": True, "append_images": [gain], "xmp": xmp, "exif": exif}
    Image.fromarray(gradient).save(source, "MPO", **options)
    gain_map = b"\xff\xd8\xff" + source.read_bytes().rpartition(b"\xff\xd8\xff")[2]
    assert len(read(source).frames) == 1
    target, notes = round_trip(source, suffix)
    assert notes == ([] if kept else ["HDR gain map dropped"])
    assert target.read_bytes().endswith(gain_map) == kept
    assert (b"hdrgm:Version" in target.read_bytes()) == kept
    assert round_trip(target)[0].read_bytes().endswith(gain_map) == kept


def test_gif_keeps_its_comment_and_xmp(tmp_path, gradient, round_trip):
    Image.fromarray(gradient).save(source := tmp_path / "a.gif", comment="Ada " * 99)
    extension = b"!\xff\x0bXMP DataXMP" + make_xmp() + bytes([1, *range(255, -1, -1), 0])
    source.write_bytes(source.read_bytes()[:-1] + extension + b";")
    target, notes = round_trip(source)
    assert (notes, extension in target.read_bytes()) == ([], True)
    with Image.open(target) as result:
        assert result.info["comment"] == b"Ada " * 99
    target, notes = round_trip(source, ".png")
    assert notes == ["GIF comments and extensions dropped"]
    with Image.open(target) as result:
        assert result.info["xmp"] == make_xmp()


def test_private_png_chunks_are_preserved(tmp_path, gradient, round_trip):
    chunks = PngImagePlugin.PngInfo()
    for chunk_type in (b"npTc", b"mkBF", b"prVW"):  # safe to copy, unsafe to copy, a preview
        chunks.add(chunk_type, b"data", after_idat=True)
    Image.fromarray(gradient).save(tmp_path / "a.png", pnginfo=chunks)
    target, notes = round_trip(tmp_path / "a.png")
    assert notes == ["private PNG chunk mkBF kept, but it may describe the original pixels"]
    with Image.open(target) as result:
        assert result.private_chunks == [(b"npTc", b"data"), (b"mkBF", b"data")]


def test_jpeg_keeps_vendor_segments_except_previews(tmp_path, gradient, round_trip):
    kept, preview = b"\xff\xe3\0\x0a_JPSJPS_", b"\xff\xe4\0\x08\xff\xd8\xffold"
    (tmp_path / "a.jpg").write_bytes(encode_jpeg(gradient, extra=kept + preview))
    with Image.open(round_trip(tmp_path / "a.jpg")[0]) as result:
        assert result.applist[1:] == [("APP3", b"_JPSJPS_")]


def test_mpo_keeps_its_view_types_and_attributes(tmp_path, gradient, round_trip):
    def pack_segment(payload):
        return struct.pack(">HH", 0xFFE2, len(payload) + 6) + b"MPF\0" + payload

    def pack_attributes(number):
        return struct.pack("<HHHIII", 1, 0xB101, 4, 1, number, 0)  # MPIndividualNum

    header, body, multi_angle = b"II*\0\x08\0\0\0", encode_jpeg(gradient)[2:], 0x020003
    second = b"\xff\xd8" + pack_segment(header + pack_attributes(2)) + body
    index = struct.pack("<H" + "HHII" * 2 + "I", 2, 0xB001, 4, 1, 2, 0xB002, 7, 32, 38, 70)
    size = 98 + len(body)
    index += struct.pack("<III4xIII4x", multi_angle, size, 0, multi_angle, len(second), size - 10)
    first = b"\xff\xd8" + pack_segment(header + index + pack_attributes(1)) + body
    (tmp_path / "a.mpo").write_bytes(first + second)

    target, notes = round_trip(tmp_path / "a.mpo")
    with Image.open(target) as result:
        types = [entry["Attribute"]["MPType"] for entry in result.mpinfo[0xB002]]
        assert (notes, types) == ([], ["Multi-Frame Image: (Multi-Angle)"] * 2)
        result.seek(1)
        assert np.abs(np.asarray(result).astype(int) - gradient).mean() < 3
    numbers = []
    for segment in target.read_bytes().split(b"MPF\0")[1:]:
        directory, file = TiffImagePlugin.ImageFileDirectory_v2(segment[:8]), io.BytesIO(segment)
        while directory.next:
            file.seek(directory.next)
            directory.load(file)
        numbers.append(directory[0xB101])
    assert numbers == [1, 2]


@pytest.mark.parametrize("suffix", [*METADATA_SUFFIXES, ".gif"])
def test_dropped_content_credentials_are_reported(tmp_path, gradient, round_trip, suffix):
    manifest, chunks = (
        b"\0\0\0\x20jumb\0\0\0\x18jumdc2pa".ljust(32, b"\0"),
        PngImagePlugin.PngInfo(),
    )
    chunks.add(b"caBX", manifest)
    options = {"pnginfo": chunks, "tiffinfo": {52545: manifest}}
    segment = b"\xff\xeb\0\x2aJP\0\1\0\0\0\1" + manifest
    Image.fromarray(gradient).save(source := tmp_path / f"a{suffix}", extra=segment, **options)
    data = source.read_bytes()
    if suffix == ".webp":
        data = b"RIFF" + struct.pack("<I", len(data) + 32) + data[8:] + b"C2PA\x20\0\0\0" + manifest
    elif suffix == ".gif":
        data = data[:-1] + b"!\xff\x0bC2PA_GIF\1\0\0\x20" + manifest + b"\0;"
    elif suffix in (".avif", ".heic"):
        data += b"\0\0\0\x38uuid" + bytes.fromhex("d8fec3d61b0e483c92975828877ec481") + manifest
    source.write_bytes(data)
    target, notes = round_trip(source)
    assert notes == ["content credentials (C2PA) dropped: editing invalidates their signature"]
    assert manifest not in target.read_bytes()
