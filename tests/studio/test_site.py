import io
import json
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import pyvips
from PIL import Image

from harmonize.studio.file_registry import FileRegistry

STROKES = [
    {"protects": True, "radius": 0.08, "points": [[0.05, 0.1], [0.05, 0.4]]},
    {"protects": False, "radius": 0.08, "points": [[0.3, 0.6], [0.3, 0.9]]},
]
HUE_SHIFT_OPTIONS = {"mode": "monochromatic", "anchor": "140"}


@pytest.fixture
def post_edit(client, site):
    """A function that posts an edit of the most recently registered image."""

    def post_request(path, options, strokes=(), status=200):
        key = list(site.registry.images)[-1]
        response = client.post(
            f"/images/{key}/{path}", json={"options": options, "strokes": strokes}
        )
        assert response.status_code == status, response.text
        return response

    return post_request


def get_metadata(response):
    return json.loads(response.headers["X-Metadata"])


def decode_pixels(response):
    return np.asarray(Image.open(io.BytesIO(response.content)))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mode": "0:30,150:40", "anchor": "#0af", "wheel": "ryb", "saturation": "1.3,0.7"},
        {"mode": "triadic", "width": "20,50,10", "strength": "0.6", "neutral": "0.4"},
        {"palette": "#0b5fff,#ffb000", "match": "color", "keep": "#e0703c", "protect": "skin"},
    ],
)
def test_preview_export_and_command_are_pixel_identical(post_edit, run_exported_command, options):
    exported = post_edit("result?format=png", options, STROKES).content
    command = post_edit("command?format=png", options, STROKES).json()["command"]
    assert run_exported_command(command).read_bytes() == exported
    preview = decode_pixels(post_edit("preview?size=fine", options, STROKES))
    np.testing.assert_array_equal(preview[..., :3], Image.open(io.BytesIO(exported)))


def test_command_arguments_are_shell_quoted(post_edit, input_directory):
    command = post_edit("command", {"keep": "#e30613"}).json()["command"]
    echoed = subprocess.run(f"printf '%s\\n' {command}", shell=True, capture_output=True, text=True)
    source = f"./{next(input_directory.iterdir())}"
    assert echoed.stdout.splitlines()[2:] == [source, "-o", "out", "--keep", "#e30613"]
    assert not Path("out").exists()


def test_strokes_add_and_remove_protection(post_edit, read_demo_image):
    original, flag, suit = read_demo_image("astronaut"), (100, 25), (350, 150)
    unmasked, masked = (
        decode_pixels(post_edit("preview?size=fine", HUE_SHIFT_OPTIONS, s))[..., :3]
        for s in ([], STROKES)
    )
    assert (unmasked[flag] != original[flag]).any()
    assert (masked[flag] == original[flag]).all()
    assert (unmasked[suit] == original[suit]).all()
    assert (masked[suit] != original[suit]).any()
    protection = decode_pixels(post_edit("protected", HUE_SHIFT_OPTIONS, STROKES))[..., 3]
    assert (protection[flag], protection[suit]) == (255, 0)


def test_scores_match_evaluate_command(post_edit, run_cli, run_exported_command, input_directory):
    scores = post_edit("scores", HUE_SHIFT_OPTIONS).json()
    result = run_exported_command(
        post_edit("command?format=png", HUE_SHIFT_OPTIONS).json()["command"]
    )
    process = run_cli("evaluate", next(input_directory.absolute().iterdir()), result, "--json")
    means = json.loads(process.stdout.splitlines()[-1])
    assert scores["after"] == pytest.approx({name: means[name] for name in scores["after"]})
    assert scores["before"]["pchi"] == pytest.approx(means["input_pchi"])


def test_histogram_peaks_at_wheel_angle_of_color(post_edit, client):
    Image.new("RGB", (8, 8), (20, 200, 20)).save(green := io.BytesIO(), "PNG")
    client.post("/images?name=green.png", content=green.getvalue())
    for wheel, angle in (("hsv", 120), ("ryb", 180)):
        response = get_metadata(post_edit("preview?size=tile", {"wheel": wheel, "anchor": "120"}))
        heights = response["histograms"]["before"]
        assert np.argmax(heights) * 360 / len(heights) == angle == response["angle"]


def test_exported_look_matches_look_command_and_reloads(
    post_edit, client, run_cli, run_exported_command, input_directory
):
    lut = post_edit("look", HUE_SHIFT_OPTIONS).content
    run_cli(
        "look",
        input_directory.absolute(),
        "-o",
        "a.cube",
        "--mode",
        "monochromatic",
        "--anchor",
        140,
    )
    assert lut == Path("a.cube").read_bytes()
    options = {"look": client.post("/looks?name=a.cube", content=lut).json()["key"]}
    options |= {"strength": "0.5"}
    command = post_edit("command?quality=70", options).json()["command"]
    assert (
        run_exported_command(command).read_bytes()
        == post_edit("result?quality=70", options).content
    )


def test_16_bit_wide_gamut_upload_is_previewed_and_exported(
    post_edit, client, demo, run_exported_command
):
    image = pyvips.Image.new_from_file(demo / "poster.png").icc_transform("p3", depth=16)
    content = image.bandjoin(32896).pngsave_buffer()
    uploaded = client.post("/images", params={"name": "../..\\up.png"}, content=content).json()
    assert uploaded["name"] == "up.png"
    command = post_edit("command", HUE_SHIFT_OPTIONS).json()["command"]
    assert Path(shlex.split(command)[2]).is_relative_to("out/sources")
    result = run_exported_command(command)
    assert result.read_bytes() == post_edit("result", HUE_SHIFT_OPTIONS).content
    displayed = pyvips.Image.new_from_file(result).icc_transform("srgb", depth=8).numpy()
    assert (
        np.abs(
            decode_pixels(post_edit("preview?size=fine", HUE_SHIFT_OPTIONS)) - displayed.astype(int)
        ).mean()
        < 1.5
    )


def test_animation_preview_uses_transform_of_all_frames(post_edit, client, read_demo_image):
    first, second = (
        Image.fromarray(read_demo_image(name)[:400:4, :400:4]) for name in ("rocket", "coffee")
    )
    first.save(file := io.BytesIO(), "PNG", save_all=True, append_images=[second])
    client.post("/images?name=two.png", content=file.getvalue())
    exported = Image.open(io.BytesIO(post_edit("result", {}).content))
    assert exported.n_frames == 2
    np.testing.assert_array_equal(
        decode_pixels(post_edit("preview?size=fine", {})), exported.convert("RGBA")
    )


def test_modified_file_is_reloaded(post_edit, input_directory):
    post_edit("preview?size=fine", {})
    Image.new("RGB", (30, 20)).save(path := next(input_directory.iterdir()))
    os.utime(path, (1, 1))
    assert decode_pixels(post_edit("preview?size=fine", {})).shape == (20, 30, 4)


def test_palette_is_parsed_from_text_and_file(client):
    assert client.get("/colors", params={"text": "#06F; ffb000"}).json() == ["#0066ff", "#ffb000"]
    gimp = "GIMP Palette\n11 95 255 Brand\n"
    assert client.post("/palette?name=a.gpl", content=gimp).json() == ["#0b5fff"]


def test_invalid_upload_error_uses_display_name(client, site):
    for kind in ("images", "looks", "palette"):
        response = client.post(f"/{kind}?name=notes.cube", content="hello")
        assert (response.status_code, response.text.split(":")[0]) == (400, "notes.cube")
    assert (len(site.registry.images), site.registry.looks) == (1, {})


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "local.yaml"},
        {"palette": "local.txt"},
        {"look": "local.cube"},
        {"mask": "local.png"},
        [],
    ],
)
def test_options_reject_file_paths(post_edit, options):
    Path("local.yaml").write_text("sectors: [[0, 30]]")
    Path("local.txt").write_text("#0b5fff")
    post_edit("preview?size=tile", options, status=422)


def test_registry_excludes_external_links_and_output_directory(input_directory, demo, tmp_path):
    (input_directory / "link.png").symlink_to(demo / "poster.png")
    (input_directory / "out").mkdir()
    (input_directory / "out/earlier.png").touch()
    names = [
        file.name
        for file in FileRegistry(input_directory, input_directory / "out", tmp_path).images.values()
    ]
    assert names == ["it's $HOME <b> & é.jpg"]
