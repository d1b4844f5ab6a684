from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import pyvips

from harmonize.media import read, write

pillow_heif.register_heif_opener()


@pytest.fixture
def make_noise():
    """A factory for seeded random samples over the full range of `dtype`."""
    rng = np.random.default_rng(0)
    return lambda *shape, dtype=np.uint8: rng.integers(0, np.iinfo(dtype).max, shape, dtype, True)


@pytest.fixture
def gradient():
    """A smooth 48x64 image that compresses well and has no rotational or mirror symmetry."""
    y, x = np.mgrid[:48, :64]
    return np.dstack([60 + 2 * x, 50 + 3 * y, 200 - x - y]).astype(np.uint8)


@pytest.fixture(scope="session")
def display_p3():
    return bytes(pyvips.Image.profile_load("p3"))


@pytest.fixture
def round_trip(tmp_path):
    """Reads a file, applies `edit` to each frame, writes it, and returns the path and the notes."""

    def read_and_write(source: Path, suffix=None, edit=None, quality=None):
        picture = read(source)
        for frame in picture.frames if edit else []:
            frame.color[...] = edit(frame.color)
        target = tmp_path / "out" / f"{source.stem}{suffix or source.suffix}"
        return target, write(picture, target, quality)

    return read_and_write
