import subprocess
import sys

import pytest

from harmonize.errors import HarmonizeError
from harmonize.palettes.sources import parse_color_map, read_palette


def test_typed_colors_may_use_any_css_syntax():
    colors = read_palette("navy,rgb(0, 135, 90) f60;hsl(120deg 100% 25% / 50%)")
    assert colors == ((0, 0, 128), (0, 135, 90), (255, 102, 0), (0, 128, 0))
    assert parse_color_map("rgb(1,2,3) = gold") == (((1, 2, 3), (255, 215, 0)),)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("navy,gould", "'gould' is not a color"),
        ("255,128,100", "'255' is not a color"),
        ("navy,transparent", "'transparent' is not a color"),
        ("brand (1).gpl", "no such palette file"),
    ],
)
def test_invalid_palette_error_names_cause(option, message):
    with pytest.raises(HarmonizeError, match=message):
        read_palette(option)


def test_hex_colors_import_no_css_library():
    script = (
        "import sys, harmonize.cli.app; from harmonize.settings import Settings;"
        "Settings.from_options(palette='#0b5fff', keep='#fff', map='#f00=#00f');"
        "print({'coloraide', 'tinycss2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
