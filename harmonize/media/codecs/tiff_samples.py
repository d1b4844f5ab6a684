"""Decodes the samples of a TIFF page, including the layouts that libvips misreads (TIFF 6.0).

Such a page is relabeled in a copy of the file, so that libvips only decompresses it.
"""

from dataclasses import replace

import numpy as np
import pyvips

from harmonize.errors import HarmonizeError
from harmonize.media import ifd, vips
from harmonize.media.metadata import ORIENTATION, Metadata
from harmonize.media.raster import (
    ColorModel,
    Pixels,
    Raster,
    SourceFile,
    get_full_scale,
    iter_strips,
    scale_by_alpha,
)

WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, EXTRA_SAMPLES = 256, 257, 258, 259, 262, 338
_SAMPLE_COUNT, _PLANAR_CONFIGURATION, _TILE_WIDTH = 277, 284, 322
_INK_SET, _SAMPLE_FORMAT, _LUMA_COEFFICIENTS, _REFERENCE_LEVELS = 332, 339, 529, 532
_SUBSAMPLING = 530
_MIN_IS_WHITE, MIN_IS_BLACK, _RGB, PALETTE = 0, 1, 2, 3
_SEPARATED, _YCBCR, CIELAB, _ICCLAB = 5, 6, 8, 9
UNSPECIFIED, PREMULTIPLIED, STRAIGHT = 0, 1, 2
_UNSIGNED, _FLOAT, _PLANAR, _OLD_JPEG, _JPEG = 1, 3, 2, 6, 7
_CHANNEL_COUNTS = {
    **dict.fromkeys((_MIN_IS_WHITE, MIN_IS_BLACK, PALETTE), 1),
    **dict.fromkeys((_RGB, _YCBCR, CIELAB, _ICCLAB), 3),
    _SEPARATED: 4,
}
_ICCLAB_WHITE = 0xFF00  # the 16-bit code of L* = 100


def needs_relabeling(page: ifd.Directory) -> bool:
    return _is_read_verbatim(page) or PREMULTIPLIED in _get_extra_types(page)


def decode_page(page: ifd.Directory, data: SourceFile | bytearray, metadata: Metadata) -> Raster:
    """Decode `page`. `data` is a copy of the file, unless the only page needs no relabeling."""
    _check_layout(page)
    photometric, extra_types = _get_photometric(page), _get_extra_types(page)
    if isinstance(data, bytearray):
        _relabel_page(page, ifd.isolate_directory(memoryview(data), page.offset))
    # libvips reports a truncated strip as an error, not as a truncation.
    image = vips.load_image("tiff", data, unlimited=True, fail_on="error")
    if _is_read_verbatim(page):
        image = _interpret_samples(image, page)
    elif photometric == _YCBCR:
        image = image[: 3 + len(extra_types)]  # libtiff's upsampler adds an opaque band

    alpha_index = next((i for i, kind in enumerate(extra_types) if kind != UNSPECIFIED), None)
    if alpha_index:  # move it in front of the other extra channels
        bands, first = image.bandsplit(), image.bands - len(extra_types)
        bands.insert(first, bands.pop(first + alpha_index))
        image = bands[0].bandjoin(bands[1:])
    raster = vips.decode_raster(image, metadata, has_alpha=alpha_index is not None)
    if raster.samples.dtype.kind == "f":
        raster = replace(raster, bits=32)
    elif _is_packed(page):
        raster = replace(raster, bits=max(page.get_int(BITS), 10))  # its samples are uint16
    if photometric in (CIELAB, _ICCLAB):
        raster = replace(raster, samples=_normalize_lab(raster.samples, photometric), model="lab")
    if alpha_index is not None and extra_types[alpha_index] == PREMULTIPLIED:
        raster = replace(scale_by_alpha(raster, -1), premultiplied=True)
    return replace(raster, indexed=photometric == PALETTE and page.get_int(BITS) <= 8)


def flip_signs(lab: Pixels) -> Pixels:
    """Convert a and b between two's complement and offset binary."""
    half = 1 << (8 * lab.itemsize - 1)
    return lab ^ np.array([0, half, half], lab.dtype)


def _get_photometric(page: ifd.Directory) -> int:
    return page.get_int(PHOTOMETRIC, _RGB if page.get_int(_SAMPLE_COUNT) > 2 else MIN_IS_BLACK)


def _get_extra_types(page: ifd.Directory) -> list[int]:
    """Return the type of each extra channel. Without the tag, the first one is alpha."""
    count = page.get_int(_SAMPLE_COUNT, 1) - _CHANNEL_COUNTS.get(_get_photometric(page), 0)
    field = page.fields.get(EXTRA_SAMPLES)
    types = field.values.tolist() if field else [STRAIGHT]
    return (types + [UNSPECIFIED] * count)[: max(count, 0)]


def _is_packed(page: ifd.Directory) -> bool:
    """Whether samples cross byte boundaries, in a layout that libvips does not unpack."""
    bits = page.get_int(BITS, 1)
    if bits % 8 == 0 or _get_photometric(page) == PALETTE:
        return False
    return bits not in (1, 2, 4) or page.get_int(_SAMPLE_COUNT, 1) > 1


def _is_planar(page: ifd.Directory) -> bool:
    return page.get_int(_PLANAR_CONFIGURATION) == _PLANAR and page.get_int(_SAMPLE_COUNT) > 1


def _is_subsampled(page: ifd.Directory) -> bool:
    return page.get_floats(_SUBSAMPLING, (2, 2)) != [1, 1]


def _is_half_float(page: ifd.Directory) -> bool:
    return page.get_int(BITS) == 16 and page.get_int(_SAMPLE_FORMAT) == _FLOAT


def _is_read_verbatim(page: ifd.Directory) -> bool:
    """Whether libvips must return the stored samples, because it would misinterpret them."""
    photometric, compression = _get_photometric(page), page.get_int(COMPRESSION)
    if photometric == _YCBCR:  # libtiff converts it only in interleaved JPEG or while upsampling
        is_jpeg = compression == _JPEG and not _is_planar(page)
        return not (is_jpeg or compression == _OLD_JPEG or _is_subsampled(page))
    # libvips uses a wrong row stride for planes whose samples it converts.
    is_converted = photometric in (_MIN_IS_WHITE, MIN_IS_BLACK) or _is_half_float(page)
    misreads_planes = is_converted and _is_planar(page)
    return misreads_planes or photometric in (CIELAB, _ICCLAB) or _is_packed(page)


def _check_layout(page: ifd.Directory) -> None:
    photometric, bits = _get_photometric(page), page.get_int(BITS, 1)
    channel_count, compression = page.get_int(_SAMPLE_COUNT, 1), page.get_int(COMPRESSION)
    is_unsigned = page.get_int(_SAMPLE_FORMAT, _UNSIGNED) == _UNSIGNED
    if photometric not in _CHANNEL_COUNTS or channel_count < _CHANNEL_COUNTS[photometric]:
        layout = f"PhotometricInterpretation={photometric} with SamplesPerPixel={channel_count}"
    elif photometric == _SEPARATED and page.get_int(_INK_SET, 1) != 1:
        layout = "an InkSet other than CMYK"
    elif bits > 16 and bits != 32:
        layout = f"{bits}-bit data"
    elif page.get_floats(BITS, [bits] * channel_count) != [bits] * channel_count:
        layout = "a different depth per channel"
    elif photometric in (_YCBCR, CIELAB, _ICCLAB) and not (is_unsigned and bits in (8, 16)):
        layout = f"{bits}-bit YCbCr or CIELAB of this sample format"
    elif _is_planar(page) and photometric == _YCBCR and _is_subsampled(page):
        layout = "planar subsampled YCbCr"
    elif _is_planar(page) and (photometric == PALETTE or _TILE_WIDTH in page.fields):
        layout = "planar storage with tiles or a palette"
    elif _is_packed(page) and (compression in (_OLD_JPEG, _JPEG) or not is_unsigned):
        layout = f"signed or JPEG-compressed {bits}-bit data"
    else:
        return
    raise HarmonizeError(f"{layout} is not supported. Save as interleaved 16-bit or float32 RGB.")


def _relabel_page(page: ifd.Directory, copy: ifd.Directory) -> None:
    """Edit `copy` so that libvips does not round CIELAB, divide by alpha or reject the depth."""
    changes = {ORIENTATION: 1, EXTRA_SAMPLES: STRAIGHT}
    if _is_read_verbatim(page):
        changes[PHOTOMETRIC] = _RGB
        if _is_half_float(page):
            changes[_SAMPLE_FORMAT] = _UNSIGNED
    if _is_packed(page):  # each byte becomes a sample
        changes[BITS], pixel_bits = 8, page.get_int(BITS)
        if not _is_planar(page):
            pixel_bits *= page.get_int(_SAMPLE_COUNT, 1)
            changes |= {_SAMPLE_COUNT: 1, PHOTOMETRIC: MIN_IS_BLACK}
        changes |= {tag: -(-page.get_int(tag) * pixel_bits // 8) for tag in (WIDTH, _TILE_WIDTH)}
    for tag in changes.keys() & copy.fields.keys():
        values = copy.fields[tag].values
        if changes[tag] > np.iinfo(values.dtype).max or (tag == _TILE_WIDTH and changes[tag] % 16):
            raise HarmonizeError(
                f"{page.get_int(BITS)}-bit samples with a row or tile width of "
                f"{page.get_int(tag)} are not supported. Save as 16-bit."
            )
        values[:] = changes[tag]


def _interpret_samples(image: pyvips.Image, page: ifd.Directory) -> pyvips.Image:
    """Convert the verbatim samples of `page` to gray, RGB or CMYK. CIELAB passes as RGB."""
    photometric = _get_photometric(page)
    if photometric in (CIELAB, _ICCLAB):
        return image
    if photometric == _YCBCR:
        return _ycbcr_to_rgb(image, page)
    samples = image.numpy().reshape(image.height, image.width, image.bands)
    if _is_packed(page):
        samples = _unpack_samples(samples, page)
    elif _is_half_float(page):
        samples = samples.view(np.float16).astype(np.float32)
    elif samples.dtype.kind == "i" or samples.dtype == np.uint32:
        return image  # `decode_raster` rejects it
    if photometric == _MIN_IS_WHITE:
        samples[..., 0] = get_full_scale(samples) - samples[..., 0]
    models: dict[int, ColorModel] = {_RGB: "rgb", _SEPARATED: "cmyk"}
    return vips.wrap_array(samples, models.get(photometric, "gray"))


def _unpack_samples(packed: Pixels, page: ifd.Directory) -> Pixels:
    """Expand rows of big-endian bit fields, one band per plane, to 16-bit samples."""
    bits, width = page.get_int(BITS), page.get_int(WIDTH)
    samples = np.empty((len(packed), width, page.get_int(_SAMPLE_COUNT, 1)), np.uint16)
    byte_index, bit_index = np.divmod(np.arange(samples[0].size // packed.shape[2]) * bits, 8)
    for rows in iter_strips(len(packed), width):
        padded = np.pad(packed[rows], ((0, 0), (0, 2), (0, 0))).astype(np.int32)
        windows = padded[:, :-2] << 16 | padded[:, 1:-1] << 8 | padded[:, 2:]
        codes = windows[:, byte_index] >> (24 - bits - bit_index)[:, None] & (2**bits - 1)
        samples[rows] = np.rint(codes * (0xFFFF / (2**bits - 1))).reshape(samples[rows].shape)
    return samples


def _ycbcr_to_rgb(image: pyvips.Image, page: ifd.Directory) -> pyvips.Image:
    """Apply the equations of TIFF 6.0, sections 20 and 21, with libtiff's default levels."""
    white = 2 ** page.get_int(BITS) - 1
    kr, kg, kb = page.get_floats(_LUMA_COEFFICIENTS, (0.299, 0.587, 0.114))
    levels = page.get_floats(_REFERENCE_LEVELS, (0, white, *(white // 2 + 1, white) * 2))
    low, high = np.reshape(levels, (3, 2)).T
    if not (kg and (high != low).all()):
        raise ValueError("invalid YCbCr coefficients or reference levels")
    gains = np.array([white, white // 2, white // 2]) / (high - low)
    red, blue = np.array([1, 0, 2 - 2 * kr]), np.array([1, 2 - 2 * kb, 0])
    green = (np.array([1, 0, 0]) - kr * red - kb * blue) / kg
    matrix = pyvips.Image.new_from_list((np.stack([red, green, blue]) * gains).tolist())
    rgb = (image[:3] - low.tolist()).recomb(matrix).rint().cast(image.format)
    return rgb.bandjoin(image[3:]) if image.bands > 3 else rgb


def _normalize_lab(samples: Pixels, photometric: int) -> Pixels:
    """Convert to L* over the full range, with a and b in offset binary."""
    if photometric == CIELAB:
        return flip_signs(samples)
    if samples.itemsize == 2:
        samples[..., 0] = np.rint(samples[..., 0].clip(0, _ICCLAB_WHITE) * (0xFFFF / _ICCLAB_WHITE))
    return samples
