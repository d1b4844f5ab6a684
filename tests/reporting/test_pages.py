import base64
import io

import numpy as np
from numpy.testing import assert_array_equal
from PIL import Image

from harmonize.reporting.pages import embed_image
from harmonize.reporting.plots import render_plot


def decode_data_uri(uri):
    return base64.b64decode(uri.split(",")[1])


def test_lossless_image_is_embedded_exactly(read_demo_image):
    poster = read_demo_image("poster")[..., :3]
    decoded = Image.open(io.BytesIO(decode_data_uri(embed_image(poster, lossless=True))))
    assert_array_equal(np.asarray(decoded), poster)


def test_dollar_signs_are_not_parsed_as_math():
    assert rb"$\nonsense$" in decode_data_uri(
        render_plot(lambda axes: axes.set_xlabel(r"$\nonsense$"))
    )
