import numpy as np
import pytest

from harmonize.color.hex_colors import hex_to_rgb
from harmonize.palettes.collection import Collection, CollectionItem, ItemPiece
from harmonize.palettes.palette import Palette


@pytest.fixture(scope="session")
def look_factory():
    """A factory of items, from garments such as `dress="#cc1111"`, or `shirt="#fff #000"`."""

    def make_look(name="", tags=(), **garments):
        pieces = (
            ItemPiece(Palette.from_uniform_colors(*map(hex_to_rgb, colors.split())), kind)
            for kind, colors in garments.items()
        )
        return CollectionItem(name, tuple(pieces), tags)

    return make_look


@pytest.fixture(scope="session")
def two_style_collection(look_factory):
    """60 navy and white looks and 40 red and black ones, with random jitter."""
    rng = np.random.default_rng(0)

    def jitter_color(*color):
        return "#" + bytes((color + rng.integers(-6, 7, 3)).tolist()).hex()

    sea = [
        look_factory(
            f"sea{n}",
            ("sea", "all"),
            pants=jitter_color(25, 35, 100),
            shirt=jitter_color(245, 245, 245),
        )
        for n in range(60)
    ]
    night = [
        look_factory(
            f"night{n}",
            ("night", "all"),
            pants=jitter_color(15, 15, 15),
            shirt=jitter_color(210, 20, 30),
        )
        for n in range(40)
    ]
    return Collection.from_items(night + sea)
