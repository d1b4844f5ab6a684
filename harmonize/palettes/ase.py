"""Adobe Swatch Exchange: big-endian blocks, each a swatch or the start or end of a group."""

import struct
from collections.abc import Iterable, Iterator

import numpy as np
import pyvips

from harmonize.arrays import FloatArray
from harmonize.color.hex_colors import RGB
from harmonize.errors import HarmonizeError
from harmonize.media import icc, spaces

SIGNATURE = b"ASEF"
_HEADER, _BLOCK = struct.Struct(">4sHHI"), struct.Struct(">HI")
_SWATCH_BLOCK_TYPE, _PROCESS_COLOR = 1, 2
_CHANNEL_COUNTS = {b"RGB ": 3, b"CMYK": 4, b"LAB ": 3, b"GRAY": 1}


def decode_swatches(content: bytes) -> Iterator[RGB]:
    """Yield every swatch as sRGB, including those inside groups."""
    try:
        offset = _HEADER.size
        for _ in range(_HEADER.unpack_from(content)[-1]):
            block_type, length = _BLOCK.unpack_from(content, offset)
            offset += _BLOCK.size + length
            if block_type == _SWATCH_BLOCK_TYPE:
                yield _decode_swatch(content[offset - length : offset])
    except (struct.error, KeyError):
        raise HarmonizeError("the ASE data is truncated or corrupt. Export it again.") from None


def encode_swatches(swatches: Iterable[tuple[RGB, str]]) -> bytes:
    blocks = []
    for color, name in swatches:
        text = f"{name}\0".encode("utf-16-be")
        values = struct.pack(">4s3fH", b"RGB ", *(code / 255 for code in color), _PROCESS_COLOR)
        body = struct.pack(">H", len(text) // 2) + text + values
        blocks.append(_BLOCK.pack(_SWATCH_BLOCK_TYPE, len(body)) + body)
    return _HEADER.pack(SIGNATURE, 1, 0, len(blocks)) + b"".join(blocks)


def _decode_swatch(block: bytes) -> RGB:
    model_offset = 2 + 2 * struct.unpack_from(">H", block)[0]
    model = block[model_offset : model_offset + 4].upper()
    layout = f">{_CHANNEL_COUNTS[model]}f"
    values = np.nan_to_num(struct.unpack_from(layout, block, model_offset + 4))
    if model == b"CMYK":  # ASE stores no profile, so use the default for untagged CMYK images
        lab = icc.codes_to_lab(pyvips.Image.profile_load("cmyk"), "cmyk", values[None])
        values = _lab_to_srgb(lab.reshape(3))
    elif model == b"LAB ":
        values = _lab_to_srgb(values * (100, 1, 1))
    red, green, blue = np.rint(255 * np.broadcast_to(values, 3).clip(0, 1)).astype(int).tolist()
    return red, green, blue


def _lab_to_srgb(lab: FloatArray) -> FloatArray:
    """Adobe's CIELAB is relative to D50."""
    return spaces.linear_to_srgb(np.linalg.solve(spaces.SRGB_TO_XYZ, icc.lab_to_xyz(lab)))
