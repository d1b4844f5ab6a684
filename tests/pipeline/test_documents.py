import base64
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image, ImageColor

from tests.oracles import compute_delta_e, make_stripes

COLOR = "#e30613"
DOCUMENT_NAMES = ("icon.svg", "site.css", "theme.json")


@pytest.fixture(autouse=True)
def site(tmp_path):
    (directory := tmp_path / "site").mkdir()
    Image.fromarray(make_stripes(COLOR, "#ffffff", "#ffb000")).save(directory / "screen.png")
    payload = base64.b64encode((directory / "screen.png").read_bytes()).decode()
    (directory / "icon.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9" fill="{COLOR}">'
        f'<circle r="9"/><image href="data:image/png;base64,{payload}" width="3" height="1"/></svg>'
    )
    (directory / "site.css").write_text(f"a{{background:{COLOR};color:white}}")
    (directory / "theme.json").write_text(json.dumps({"brand": {"$value": COLOR}}))
    (directory / "package.json").write_text('{"name": "site"}')


def read_results():
    """Return what `COLOR` became in the SVG, its raster, the CSS, the tokens and the screenshot."""
    root = ElementTree.parse("out/icon.svg").getroot()
    embedded = io.BytesIO(base64.b64decode(root[1].get("href").partition(",")[2]))
    texts = (
        root.get("fill"),
        Path("out/site.css").read_text().removeprefix("a{background:")[:7],
        json.loads(Path("out/theme.json").read_text())["brand"]["$value"],
    )
    pixels = (Image.open(file).getpixel((0, 0)) for file in (embedded, "out/screen.png"))
    return {*map(ImageColor.getrgb, texts), *pixels}


@pytest.mark.parametrize(
    "options", [("--palette", "navy,rgb(0,135,90)"), ("--mode", "monochromatic", "--anchor", "200")]
)
def test_together_gives_a_token_one_color_in_every_file(run_cli, options):
    process = run_cli("apply", "site", "-o", "out", "--together", "--sheet", "sheet.png", *options)
    [result] = read_results()
    assert compute_delta_e(make_stripes(f"#{bytes(result).hex()}"), make_stripes(COLOR)).min() > 20
    assert "skipped 1 .json without design tokens" in process.stderr


def test_map_is_exact(run_cli):
    run_cli("apply", "site", "-o", "out", "--map", f"{COLOR}=navy")
    assert read_results() == {(0, 0, 128)}


def test_strength_0_is_byte_identical_and_format_applies_only_to_images(run_cli):
    run_cli("apply", "site", "-o", "out", "--strength", "0", "--format", "webp")
    for name in DOCUMENT_NAMES:
        assert Path("out", name).read_bytes() == Path("site", name).read_bytes()
    process = run_cli("apply", "site/icon.svg", "-o", "other", "--format", "png", status=2)
    assert "cannot be written as png" in process.stderr


def test_lost_text_contrast_is_noted(run_cli):
    process = run_cli("apply", "site/site.css", "-o", "out", "--map", f"{COLOR}=yellow")
    assert "#ffffff on #ffff00, at 1.07" in process.stderr


def test_document_without_colors_is_copied(run_cli):
    Path("plain.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" fill="currentColor"/>')
    run_cli("apply", "plain.svg", "-o", "out", "--palette", "navy")
    assert Path("out/plain.svg").read_bytes() == Path("plain.svg").read_bytes()


def test_look_of_a_style_sheet_protects_no_subject(run_cli):
    run_cli("look", "site/site.css", "-o", "site.cube", "--palette", "#0b5fff")
    run_cli("apply", "site", "-o", "out", "--look", "site.cube")
    [(red, _, blue)] = read_results()
    assert blue > red + 100
