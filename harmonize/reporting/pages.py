"""Self-contained HTML pages, with autoescaped values.

A template is stored beside its caller and starts with `{% extends "reporting/base.html" %}`.
"""

import base64
from pathlib import Path

import numpy as np
import pyvips
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from harmonize.media import write_atomically

_LOADER = PackageLoader("harmonize", "")
_ENVIRONMENT = Environment(
    loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def render_template(template: str, **context: object) -> str:
    """`template` is a path relative to the package, such as "ratings/report.html"."""
    return _ENVIRONMENT.get_template(template).render(context)


def write_page(path: Path, template: str, **context: object) -> None:
    with write_atomically(path) as temporary:
        temporary.write_text(render_template(template, **context), "utf-8", errors="replace")


def embed_image(pixels: NDArray[np.uint8], lossless: bool = False) -> str:
    """Encode an (H, W, 3) sRGB array as a data URI."""
    image = pyvips.Image.new_from_array(pixels, interpretation="srgb")
    if lossless:
        return encode_data_uri(image.pngsave_buffer(keep="none"), "image/png")
    jpeg = image.jpegsave_buffer(Q=90, subsample_mode="off", keep="none")
    return encode_data_uri(jpeg, "image/jpeg")


def encode_data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
