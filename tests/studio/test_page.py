import base64
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import pyvips
from PIL import Image
from playwright.sync_api import expect

from tests.browser import chromium, page  # noqa: F401

# ruff: noqa: F811


def wait_until_idle(page):
    page.wait_for_selector("body[aria-busy=false]")


def drag_pointer(page, selector, *relative_points):
    box = page.locator(selector).bounding_box()
    (x, y), *rest = [
        (box["x"] + u * box["width"], box["y"] + v * box["height"]) for u, v in relative_points
    ]
    page.mouse.move(x, y)
    page.mouse.down()
    for x, y in rest:
        page.mouse.move(x, y, steps=3)
    page.mouse.up()


def get_exported_command(page):
    expect(page.locator("#command")).to_contain_text("harmonize apply")
    return page.locator("#command").text_content()


def parse_options(command):
    argv = shlex.split(command)[5:]
    return dict(zip(argv[::2], argv[1::2], strict=True))


@pytest.fixture
def large_photo(demo, tmp_path):
    """The path of a 12 MP JPEG."""
    image = pyvips.Image.new_from_file(demo / "rocket.jpg")
    image.resize(4000 / image.width, vscale=3000 / image.height).jpegsave(tmp_path / "large.jpg")
    return tmp_path / "large.jpg"


def test_large_photo_edit_matches_export_and_command(page, url, large_photo, run_exported_command):
    page.goto(url)
    wait_until_idle(page)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("navigation").get_by_role("button", name="Open images").click()
    chooser.value.set_files(large_photo)
    expect(page.locator("#size")).to_have_text("4000 × 3000")  # noqa: RUF001
    page.get_by_role("radio", name="Monochromatic").check()
    page.get_by_label("Anchor, in degrees").fill("90")
    page.keyboard.press("Enter")
    expect(page.get_by_role("slider", name="Anchor hue")).to_have_attribute("aria-valuenow", "90")
    drag_pointer(page, "#wheel svg", (0.89, 0.5), (0.5, 0.89))
    page.get_by_role("radio", name="Protect").check()
    drag_pointer(page, "#frame", (0.2, 0.2), (0.4, 0.2))
    page.get_by_role("radio", name="Erase").check()
    drag_pointer(page, "#frame", (0.5, 0.3), (0.5, 0.5))
    wait_until_idle(page)
    preview = page.evaluate("after.toDataURL('image/jpeg', 0.95)")

    page.get_by_role("button", name="Export").click()
    command = get_exported_command(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save image").click()
    assert download.value.suggested_filename == "large-harmonized.jpg"
    result = run_exported_command(command)
    assert Path(download.value.path()).read_bytes() == result.read_bytes()

    options = parse_options(command)
    assert list(options) == ["--mode", "--anchor", "--mask", "--free"]
    assert float(options["--anchor"]) == pytest.approx(180, abs=1)
    Path("preview.jpg").write_bytes(base64.b64decode(preview.split(",")[1]))
    before, after, displayed = (
        np.asarray(Image.open(path).resize((100, 75), Image.Resampling.BOX), int)
        for path in (large_photo, result, "preview.jpg")
    )
    assert np.abs(after - before)[15, 30].max() <= 1 < 10 < np.abs(after - before)[30, 30].max()
    assert np.abs(displayed - after).mean() < 1


def test_keyboard_only_edit_exports_command(page, url, input_directory):
    page.goto(url)
    expect(page.locator("#name")).to_have_text(next(input_directory.iterdir()).name)
    page.get_by_role("radio", name="Complementary").press("Space")
    anchor = page.get_by_role("slider", name="Anchor hue")
    page.get_by_role("slider", name="Width of sector 2").press("Shift+ArrowRight")
    start = int(anchor.get_attribute("aria-valuenow"))
    page.keyboard.press("Tab")
    page.keyboard.press("Shift+ArrowLeft")  # the second sector's hue
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")  # the anchor
    page.get_by_role("slider", name="Saturation").press("End")
    page.get_by_role("slider", name="Strength").press("Home")
    page.keyboard.press("Control+z")
    page.keyboard.press("b")
    page.keyboard.press("Space")
    page.reload()
    expect(anchor).to_be_attached()
    page.keyboard.press("Control+s")
    options = parse_options(get_exported_command(page))
    assert options.pop("--mask")
    expected = {"--mode": "0:30,170:50", "--anchor": str(start + 1), "--saturation": "2"}
    assert options == expected


def test_narrow_viewport_applies_dropped_palette_and_reverts_invalid_value(page, url):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(url)
    page.get_by_label("Anchor, in degrees").fill("#888")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("is a gray")
    expect(page.get_by_role("radiogroup", name="Anchor").get_by_label("Auto")).to_be_checked()
    dropped = page.evaluate_handle(
        """() => {
          const dropped = new DataTransfer();
          dropped.items.add(new File(["#0b5fff\\n#ffb000"], "brand.txt"));
          return dropped;
        }"""
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    page.get_by_role("radio", name="Hue", exact=True).check()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Export").click()
    assert parse_options(get_exported_command(page)) == {
        "--palette": "#0b5fff,#ffb000",
        "--match": "hue",
    }


@pytest.mark.figures
def test_server_process_exports_reproducible_shell_command(page, shared, build_command, tmp_path):
    directory = shared / "data/images/large"
    argv = build_command("studio", directory)
    with subprocess.Popen(argv, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            page.goto(re.search(r"http://\S+", server.stderr.readline())[0])
            page.get_by_role("radio", name="Dragonfly").check()
            page.get_by_role("radio", name="Triadic").check()
            wait_until_idle(page)
            drag_pointer(page, "#wheel svg", (0.7, 0.5), (0.5, 0.7))
            for tool, height in (("Protect", 0.2), ("Erase", 0.5)):
                page.get_by_role("radio", name=tool).check()
                drag_pointer(page, "#frame", (0.2, height), (0.7, height))
            page.get_by_role("button", name="Export").click()
            exported_command = get_exported_command(page)
            with page.expect_download() as download:
                page.get_by_role("button", name="Save image").click()
            exported = Path(download.value.path()).read_bytes()
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.stderr.read(), server.wait()) == ("", 0)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    subprocess.run(
        exported_command, shell=True, check=True, cwd=tmp_path, env=os.environ | {"PATH": path}
    )
    assert list(parse_options(exported_command)) == ["--mode", "--anchor", "--mask", "--free"]
    assert exported == next((tmp_path / "harmonized").glob("*.jpg")).read_bytes()
