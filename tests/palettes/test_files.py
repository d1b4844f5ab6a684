import struct
from pathlib import Path

import pytest
from PIL import GimpPaletteFile, Image

from harmonize.errors import HarmonizeError
from harmonize.palettes.files import MAX_BYTES, read_colors, write_palette
from harmonize.palettes.palette import Palette

COLORS = ((11, 95, 255), (255, 255, 255))
PALETTE = Palette(COLORS, (0.75, 0.25))


@pytest.fixture
def palette_reader(tmp_path):
    def read_content(content):
        (tmp_path / "brand").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_colors(tmp_path / "brand")

    return read_content


def encode_swatch(model, *values):
    body = b"\0\2\0x\0\0" + model + struct.pack(f">{len(values)}f", *values) + b"\0\2"
    return b"\0\1" + struct.pack(">I", len(body)) + body


def encode_ase(*blocks):
    return b"ASEF\0\1\0\0" + struct.pack(">I", len(blocks)) + b"".join(blocks)


@pytest.mark.parametrize(
    "text",
    [
        "#0b5fff\n#ffffff\n",
        "\ufeff0B5FFF, FFFFFF\r\n",
        "# Brand, 2024: was #123456\nDecade blue  #0B5FFF  # main\n\nPaper\t#fff // not #eee\n",
        "#header {\n  --blue: rgba(11, 95, 255, 0.5); /* #000\n #111 */\n  color: #ffffffcc;\n}",
        "name;hex\nDecade blue;0b5fff\nPaper;ffffff\nAgain;0b5fff",
        '{"colors": {"blue": "#0b5fff", "paper": "#FFF"}}',
        "blue = 0x0B5FFF\npaper = hsl(0, 0%, 100%)",
        '<color name="blue">#FF0B5FFF</color>\n<color name="paper">#8FFF</color>',
        "val Blue = Color(0xFF0B5FFF)\nval Paper = Color(0x80FFFFFF)",
        "--blue: #0b5fff;\n--z-modal: 100000;\n--duration: 10000;\n--paper: #fff;",
        "blue: '#0b5fff'\nlayer: 100000\npaper: ffffff",
        "#header2, #add {color: rgb(11 95 255 / 50%)}\na:hover {fill: hsl(220deg, 9%, 100%)}",
        "@import url(https://fonts.example/x.css);:root{--a:#0b5fff;--b:rgb(100% 100% 100%)}",
        '{"$schema": "https://example.org/t#a1b", "blue": "#0b5fff", "more": {"paper": "#fff"}}',
        ".a{color:rgb(11 95 255 / var(--opacity))}b{color:white;font-family:Navy}",
        'a{background:url(//x.y/a.png);color:#0b5fff}@import "//x/y.css";b{color:#fff}',
        "a{color:oklch(0.5516 0.2480 262.17)}b{color:rgb(300 300 300)}",
        "a{color:hsl(3.828rad 100% 52.16%)}b{color:color(display-p3 1 1 1)}",
        ":root{--a:11 95 255;--b:0 0% 100%;--gap:1 2 3}a{color:rgb(var(--a))}",
        "$blue: #0b5fff; // #000\n$paper: white !default;\n#add { color: rgba($blue, 0.5); }",
        "export default {blue: 'rgb(11 95 255 / <alpha-value>)', paper: 'white'}",
        '[{"name": "navy", "hex": "#0b5fff"}, {"name": "gold", "color": "white"}]',
        "Blue 11, 95, 255\nSnow #ffffff",
        "Bob's blue 500\t11 95 255\nPaper,white",
        "#0b5fff\nWhite\n",
        "#0b5fff, white",
        '<svg><g fill="#0b5fff" stroke="white"/></svg>',
        "Navy,#0b5fff\nGold,#ffffff",
        '{"a": {"$type": "color", "b": {"$value": {"colorSpace": "hsl", "components": '
        '[219.34, 100, 52.16]}}, "c": {"$value": "{a.b}"}, "d": {"$value": "white"}}}',
        "GIMP Palette\r\nName: Brand\r\nColumns: 2\r\n#\r\n 11  95 255\tBlue\r\n255 255 255\r\n",
    ],
)
def test_text_formats_are_parsed(palette_reader, text):
    assert palette_reader(text) == COLORS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("#ffffff\nblue #0b5ff\n", "line 2: '#0b5ff' is not a color"),
        ("#0b5ffg", "line 1"),
        ("--a: #fff;\n--b: oklch(0.55 0.25);", "line 2: 'oklch"),
        ("a {color: color(unknown 1 0 0)}", "line 1: 'color"),
        ("Red 300, 0, 0", "line 1"),
        ("navy\ngould", "line 2: 'gould'"),
        ("(" * 200 + "#fff", "nesting"),
        ("GIMP Palette\n0 0 256\n", "line 2"),
        ("nothing here", "no colors"),
        ("#0b5fff".encode("utf-16"), "UTF-8"),
        (encode_ase(encode_swatch(b"RGB ", 1, 0, 0))[:-8], "truncated"),
        (" " * (MAX_BYTES + 1), "too large"),
    ],
    ids=range(12),
)
def test_invalid_file_error_names_cause(palette_reader, content, message):
    with pytest.raises(HarmonizeError, match=f"brand: .*{message}"):
        palette_reader(content)


def test_color_names_may_contain_spaces(palette_reader):
    assert palette_reader("Colors\nLight Blue\n- gold") == ((173, 216, 230), (255, 215, 0))


def test_ase_supports_all_color_models_and_groups(palette_reader):
    start, end = b"\xc0\1\0\0\0\6\0\2\0g\0\0", b"\xc0\2\0\0\0\0"
    lab_red = encode_swatch(
        b"LAB ", 0.5429, 80.8, 69.89
    )  # sRGB red under D50, as CSS Color 4 gives it
    blocks = encode_swatch(b"RGB ", 0, 0.2, 1), start, lab_red, encode_swatch(b"Gray", 0.8), end
    *exact, cyan = palette_reader(encode_ase(*blocks, encode_swatch(b"CMYK", 1, 0, 0, 0)))
    assert exact == [(0, 51, 255), (255, 0, 0), (204, 204, 204)]
    assert cyan == pytest.approx((0, 174, 239), abs=30)  # Adobe's, for another press


@pytest.mark.parametrize("suffix", [".json", ".gpl", ".ASE"])
def test_written_palette_round_trips(tmp_path, suffix):
    write_palette(PALETTE, tmp_path / f"out{suffix}")
    assert read_colors(tmp_path / f"out{suffix}") == COLORS


def test_pillow_reads_gimp_palette_and_png_strip(tmp_path):
    for name in ("out.gpl", "out.png"):
        write_palette(PALETTE, tmp_path / name)
    with (tmp_path / "out.gpl").open("rb") as file:
        assert GimpPaletteFile.GimpPaletteFile(file).palette[:6] == bytes(sum(COLORS, ()))
    areas = {color: area for area, color in Image.open(tmp_path / "out.png").getcolors()}
    assert areas[COLORS[0]] == 3 * areas[COLORS[1]]


def test_json_format_1_loads():
    assert read_colors(Path(__file__).parents[1] / "formats/palette-1.json")[0] == (29, 63, 143)
