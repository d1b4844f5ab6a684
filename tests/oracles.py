"""Color metrics that are independent of the package, on (H, W, 3) uint8 arrays."""

import numpy as np
from skimage.color import deltaE_ciede2000, rgb2hsv, rgb2lab


def make_stripes(*colors, side=64):
    """Return one `side` x `side` square per hex color, from left to right."""
    row = np.array([list(bytes.fromhex(color[1:])) for color in colors], np.uint8)
    return np.repeat(np.repeat(row[None], side, 0), side, 1)


def compute_hue(pixels):
    return rgb2hsv(pixels)[..., 0] * 360


def compute_hue_distance(a, b):
    """Return the absolute circular difference in degrees."""
    return np.abs((np.asarray(a) - b + 180) % 360 - 180)


def compute_chroma(pixels):
    return np.linalg.norm(rgb2lab(pixels)[..., 1:], axis=-1)


def compute_delta_e(a, b):
    return deltaE_ciede2000(*np.broadcast_arrays(rgb2lab(a), rgb2lab(b)))
