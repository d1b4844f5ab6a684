"""Recolored SVG files and style sheets, as Chromium renders them.

The Bootstrap test needs BOOTSTRAP_CSS, the path of `dist/css/bootstrap.css` from its npm package.
"""

# ruff: noqa: F811

import base64
import importlib
import io
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from harmonize import media
from harmonize.pipeline.documents import recolor_document
from harmonize.pipeline.rendering import FrameRenderer
from harmonize.settings import Settings
from harmonize.vector.reading import read_document
from tests.browser import chromium, page  # noqa: F401
from tests.oracles import compute_delta_e, make_stripes

pytestmark = pytest.mark.figures
PALETTES = ["#00875a,#6554c0", "#d7263d,#1b998b", "#2e294e,#f46036", "#1db954,#191414"]
VARIANTS = ["primary", "secondary", "success", "danger", "warning", "info", "light", "dark"]
VARIANT_MARKUP = """<div class="row g-2 mb-2 align-items-center">
<div class="col-auto"><button class="btn btn-{0}">Button</button>
<button class="btn btn-{0} active">Active</button>
<button class="btn btn-outline-{0}">Outline</button>
<span class="badge text-bg-{0}">Badge</span> <a href="#" class="link-{0}">Link</a>
<span class="text-{0}">Text</span> <span class="text-{0}-emphasis bg-{0}-subtle">Subtle</span>
</div><div class="col"><div class="alert alert-{0} m-0 p-2">Alert
<a class="alert-link">link</a></div></div>
<div class="col"><div class="list-group"><div class="list-group-item list-group-item-{0}">Item
</div></div></div>
<div class="col"><table class="table table-{0} m-0"><tr><td>Cell</td></tr></table></div>
<div class="col"><div class="progress"><div class="progress-bar bg-{0} w-75"></div></div></div>
</div>"""
COMPONENT_MARKUP = """<ul class="nav nav-pills mb-2"><li><a class="nav-link active">Pill</a></li>
<li><a class="nav-link">Other</a></li></ul>
<ul class="pagination"><li class="page-item active"><a class="page-link">1</a></li>
<li class="page-item"><a class="page-link">2</a></li></ul>
<p>Body <a href="#">link</a> <code>code</code> <mark>mark</mark> <kbd>key</kbd>
<input class="form-check-input" type="checkbox" checked></p>
<div class="accordion mb-2"><button class="accordion-button">Accordion</button></div>
<input class="form-control is-valid" value="Valid"><div class="valid-feedback">Correct</div>
<input class="form-control is-invalid" value="Invalid"><div class="invalid-feedback">Wrong</div>"""
# The color of each element with text, and the backgrounds behind it from the root inward.
TEXT_COLORS_SCRIPT = """() => [...document.body.querySelectorAll("*")]
  .filter(x => [...x.childNodes].some(child => child.nodeType == 3 && child.data.trim()))
  .map(x => {
    const layers = [getComputedStyle(x).color];
    for (; x; x = x.parentElement) layers.unshift(getComputedStyle(x).backgroundColor);
    return layers.map(color => color.match(/[\\d.]+/g).map(Number));
  })"""


def take_screenshot(page, mode="RGB", **options):
    return np.array(Image.open(io.BytesIO(page.screenshot(**options))).convert(mode))


def composite_on_white(color, alpha):
    return 1 - (1 - color / 255) * alpha[..., None] / 255


def render_svg(page, data):
    url = f"data:image/svg+xml;base64,{base64.b64encode(data).decode()}"
    page.set_content(f'<img src="{url}" style="width: 320px; max-height: 480px">')
    pixels = take_screenshot(page.locator("img"), "RGBA", omit_background=True)
    return pixels[..., :3], pixels[..., 3]


def describe_tree(data):
    elements = ElementTree.fromstring(data).iter()
    return [(x.tag, list(x.attrib), x.get("id"), len(x), x.tail) for x in elements]


def compute_text_contrasts(page):
    contrasts = []
    for layers in page.evaluate(TEXT_COLORS_SCRIPT):
        composites = [np.ones(3)]
        for red, green, blue, *alpha in layers:
            change = np.array([red, green, blue]) / 255 - composites[-1]
            composites.append(composites[-1] + (alpha or [1])[0] * change)
        rgb = np.array(composites[-2:])
        linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
        luminances = linear @ [0.2126, 0.7152, 0.0722] + 0.05
        contrasts.append(luminances.max() / luminances.min())
    return np.array(contrasts)


def test_recolored_svg_renders_like_its_recolored_rendering(run_cli, harmonizer, shared, page):
    options = [{"mode": "complementary", "anchor": 200}, *({"palette": x} for x in PALETTES[::3])]
    differences = []
    for path in sorted(shared.glob("data/open/svg/*.svg")):
        original = path.read_bytes()
        before, alpha = render_svg(page, original)
        run_cli("apply", path, "-o", "out", "--strength", "0")
        assert Path("out", path.name).read_bytes() == original
        differences.append([])
        for option in options:
            settings = Settings.from_options(**option)
            fitted, data, _ = recolor_document(
                harmonizer.pipeline, read_document(path)[0], settings
            )
            assert describe_tree(data) == describe_tree(original)
            [expected] = media.from_array(before.copy()).frames
            FrameRenderer(fitted)(expected, None)
            after = composite_on_white(*render_svg(page, data))
            delta_e = compute_delta_e(after, composite_on_white(expected.color, alpha))
            differences[-1].append(delta_e.mean())
    mean, worst = np.mean(differences, 0), np.max(differences, 0)
    print(f"\n{len(differences)} files, delta E00: mean {mean.round(2)}, worst {worst.round(2)}")
    assert mean.max() <= 1.5


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("palette", PALETTES)
def test_bootstrap_takes_the_palette_and_keeps_text_contrast(
    run_cli, shared, page, monkeypatch, palette, theme
):
    if not (path := os.environ.get("BOOTSTRAP_CSS")):
        pytest.skip("BOOTSTRAP_CSS is not set")
    monkeypatch.syspath_prepend(shared / "tools")
    flaws = importlib.import_module("flaws")
    run_cli("apply", path, "-o", "out", "--palette", palette)
    body = "".join(map(VARIANT_MARKUP.format, VARIANTS)) + COMPONENT_MARKUP
    images, contrasts = [], []
    for sheet in (Path(path), Path("out", Path(path).name)):
        head = f'<!doctype html><html data-bs-theme="{theme}"><style>{sheet.read_text()}</style>'
        page.set_content(f'{head}<body class="p-3">{body}')
        images.append(take_screenshot(page, full_page=True))
        contrasts.append(compute_text_contrasts(page))
    colors = make_stripes(*palette.split(","), side=1)[0] / 255
    on_palette = flaws.measure_flaws(images[0] / 255, images[1] / 255, colors)["on_palette"]
    readable = contrasts[1][contrasts[0] >= 4.6]
    print(
        f"\n{palette}, {theme}: on_palette {on_palette:.3f}; {(readable < 4.5).sum()} of "
        f"{len(readable)} texts under 4.5, lowest {readable.min():.2f}"
    )
    assert on_palette >= 0.9
    assert readable.min() >= 4.5
