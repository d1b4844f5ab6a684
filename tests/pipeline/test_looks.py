import json
from pathlib import Path

import av
import numpy as np
import PyOpenColorIO as ocio
import pytest
import pyvips
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from harmonize import HarmonizeError
from tests.oracles import compute_delta_e, compute_hue, compute_hue_distance, make_stripes

SETTINGS = "--mode", "complementary", "--anchor", "100", "--protect", "none"
CORNERS = [(r, g, b) for b in (0, 1) for g in (0, 1) for r in (0, 1)]
SWAP_CUBE = "LUT_3D_SIZE 2\n" + "\n".join(f"{b} {g} {r}" for r, g, b in CORNERS)
FADE_CUBE = "LUT_3D_SIZE 2\n" + "\n".join(" ".join(str(0.2 + 0.7 * x) for x in c) for c in CORNERS)
NOISE = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)


def read_rgb(path):
    return np.asarray(Image.open(path).convert("RGB"))


def apply_with_ffmpeg(pixels, lut_path):
    """Apply the LUT at the bit depth of `pixels`. ffmpeg truncates, which matters at 8 bits."""
    pixel_format = "rgb24" if pixels.dtype == np.uint8 else "rgb48le"
    graph, frame = av.filter.Graph(), av.VideoFrame.from_ndarray(np.array(pixels), pixel_format)
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=pixel_format, time_base=1
    )
    graph.link_nodes(source, graph.add("lut3d", file=lut_path), graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.pull().to_ndarray(format=pixel_format)


def apply_with_opencolorio(pixels, lut_path):
    ocio.ClearAllCaches()
    floats = np.float32(pixels) / 255
    transform = ocio.FileTransform(str(Path(lut_path).resolve()))
    ocio.Config.CreateRaw().getProcessor(transform).getDefaultCPUProcessor().applyRGB(floats)
    return floats


@pytest.mark.parametrize("name", ["astronaut.jpg", "poster.png"])
def test_exported_lut_matches_apply_in_ffmpeg_and_opencolorio(run_cli, demo, name):
    source, result = demo / name, Path(name).with_suffix(".png")
    run_cli("apply", source, "-o", "direct", "--format", "png", *SETTINGS)
    before, expected = read_rgb(source)[::2, ::2], read_rgb("direct" / result)[::2, ::2]
    assert compute_delta_e(before, expected).mean() > 3
    for lut_path in ("look.cube", "hald.png"):
        run_cli("look", source, "-o", lut_path, *SETTINGS)
        run_cli(
            "apply", source, "-o", "from_lut", "--format", "png", "--look", lut_path, "--overwrite"
        )
        assert compute_delta_e(read_rgb("from_lut" / result)[::2, ::2], expected).mean() < 0.5
    assert "Color space: sRGB" in Path("look.cube").read_text()
    assert "Color space: sRGB" in Image.open("hald.png").info["Description"]
    for apply_lut in (apply_with_ffmpeg, apply_with_opencolorio):
        assert compute_delta_e(apply_lut(before, "look.cube"), expected).mean() < 0.5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SWAP_CUBE, NOISE[..., ::-1]),
        (
            '\ufeffTITLE "Café"\r\n# note\r\n\r\n' + SWAP_CUBE.replace("\n", "\r\n"),
            NOISE[..., ::-1],
        ),
        (
            SWAP_CUBE.replace("\n", "\nDOMAIN_MIN 0 0 0\nDOMAIN_MAX 2 2 2\n", 1),
            NOISE[..., ::-1] / 2,
        ),
        ("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n", 255 - NOISE),
    ],
)
def test_third_party_cube_is_applied_unmodified(harmonizer, tmp_path, text, expected):
    (path := tmp_path / "$HOME 100%.CUBE").write_bytes(text.encode())
    assert_allclose(harmonizer(NOISE, look=path).image, expected, atol=0.51)
    tensor = (torch.tensor(NOISE).movedim(2, 0) / 255).requires_grad_()
    assert_allclose(
        harmonizer(tensor, look=path).image.detach().movedim(0, 2) * 255, expected, atol=0.51
    )


def test_third_party_hald_image_is_applied_unmodified(harmonizer, tmp_path):
    identity = np.indices((16,) * 3)[::-1].reshape(3, 64, 64).transpose(1, 2, 0) * 17
    Image.fromarray(np.uint8(identity[..., [1, 2, 0]])).save(tmp_path / "hald.png")
    assert_array_equal(harmonizer(NOISE, look=tmp_path / "hald.png").image, NOISE[..., [1, 2, 0]])


def test_reads_lut_format_1(harmonizer):
    lut_path = Path(__file__).parents[1] / "formats/look-1.cube"  # monochromatic at 200
    after = harmonizer(make_stripes("#40c040"), look=lut_path).image
    assert compute_hue_distance(compute_hue(after), 200).max() < 25


@pytest.mark.parametrize(
    "text", ["", SWAP_CUBE[:-6], SWAP_CUBE.replace("1 1 1", "1 nan 1"), "LUT_3D_SIZE 9999"]
)
def test_corrupt_cube_error_names_the_file(harmonizer, tmp_path, text):
    (tmp_path / "bad.cube").write_text(text)
    with pytest.raises(HarmonizeError, match=r"^\S*bad\.cube: [^\n]*$"):
        harmonizer(NOISE, look=tmp_path / "bad.cube")


def test_photo_is_rejected_as_a_hald_image(harmonizer, demo):
    for photo in ("astronaut.jpg", "coffee.jpg"):  # the first is 512 x 512, like a Hald image
        with pytest.raises(HarmonizeError, match="Hald table"):
            harmonizer(NOISE, look=demo / photo)


def test_exported_lut_protects_skin_colors(harmonizer, read_demo_image, tmp_path):
    before, face = read_demo_image("astronaut"), np.s_[90:160, 195:255]
    changes = {}
    for protect in ("skin", "none"):
        harmonizer.write_look(before, tmp_path / "look.cube", "monochromatic", 130, 1, protect)
        changes[protect] = compute_delta_e(
            harmonizer(before, look=tmp_path / "look.cube").image, before
        )
    assert changes["skin"][face].mean() < 0.15 * changes["none"][face].mean()
    assert changes["skin"].mean() > 0.4 * changes["none"].mean()


def test_together_maps_a_color_identically_in_all_images(run_cli, tmp_path):
    (tmp_path / "screens").mkdir()
    for name, other in (("a", "#d04040"), ("b", "#4040d0")):
        Image.fromarray(make_stripes("#40b060", other, other)).save(
            tmp_path / f"screens/{name}.png"
        )

    def get_token_colors(*options):
        run_cli("apply", "screens", "-o", "out", "--mode", "monochromatic", "--overwrite", *options)
        return {tuple(read_rgb(f"out/{name}.png")[0, 0]) for name in "ab"}

    assert len(get_token_colors()) == 2
    assert len(shared_colors := get_token_colors("--together")) == 1
    assert shared_colors != {(0x40, 0xB0, 0x60)}


def test_together_applies_protection_per_image(harmonizer, read_demo_image):
    before = [read_demo_image("astronaut"), read_demo_image("poster"), read_demo_image("dashboard")]
    result = harmonizer(before, "monochromatic", 130, together=True)
    assert compute_delta_e(result.image[0], before[0])[90:160, 195:255].mean() < 0.5
    assert compute_delta_e(result.image[1][..., :3], before[1][..., :3]).mean() > 3


def test_look_command_reports_unreadable_files_and_does_not_overwrite(run_cli, tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "a.png")
    (tmp_path / "b.png").write_text("nothing")
    assert "replace an input" in run_cli("look", ".", "-o", "a.png", "--overwrite", status=2).stderr
    assert ".cube or" in run_cli("look", ".", "-o", "look.txt", status=2).stderr
    process = run_cli("look", ".", "-o", "look.cube", "--json", status=1)
    assert "error: b.png" in process.stderr
    assert json.loads(process.stdout)["output"] == "look.cube"
    assert "exists" in run_cli("look", ".", "-o", "look.cube", status=2).stderr


@pytest.mark.parametrize(
    "command_line",
    [
        "apply a.png -o out --palette out/a.png --overwrite",
        "apply a.png -o other --palette out/a.png --sheet out/a.png --overwrite",
        "look a.png -o out/a.png --palette out/a.png --overwrite",
    ],
)
def test_palette_file_is_never_overwritten(run_cli, tmp_path, command_line):
    (tmp_path / "out").mkdir()
    for name in ("a.png", "out/a.png"):
        Image.fromarray(make_stripes("#d04040")).save(name)
    assert "replace an input" in run_cli(*command_line.split(), status=2).stderr


def test_preserved_red_does_not_exclude_grays_from_a_lut(harmonizer, tmp_path):
    (tmp_path / "fade.cube").write_text(FADE_CUBE)
    after = harmonizer(
        make_stripes("#000000", "#808080"), look=tmp_path / "fade.cube", keep="#e30613"
    )
    assert_allclose(after.image[0, [0, -1]], [[51] * 3, [141] * 3], atol=1)


def test_grayscale_lut_preserves_luma_of_wide_gamut_colors(run_cli, tmp_path):
    luma_weights = np.array([0.2126, 0.7152, 0.0722])
    rows = (3 * f"{luma_weights @ corner} " for corner in CORNERS)
    Path("gray.cube").write_text("LUT_3D_SIZE 2\n" + "\n".join(rows))
    image = pyvips.Image.new_from_array(make_stripes("#c8003c"), interpretation="srgb")
    profile = image.icc_transform("p3", input_profile="srgb").get("icc-profile-data")
    Image.fromarray(make_stripes("#c8003c")).save("p3.png", icc_profile=profile)
    run_cli("apply", "p3.png", "-o", "out", "--look", "gray.cube")
    assert_allclose(read_rgb("out/p3.png")[0, 0], luma_weights @ [218, 0, 58], atol=8)


def test_hald_image_above_the_size_limit_is_resampled(harmonizer, tmp_path):
    identity = np.indices((144,) * 3, np.uint8)[::-1].reshape(3, 1728, 1728).transpose(1, 2, 0)
    inverse = np.uint8(255.5 - identity * (255 / 143))
    Image.fromarray(inverse).save(tmp_path / "hald.tif")
    assert_allclose(harmonizer(NOISE, look=tmp_path / "hald.tif").image, 255 - NOISE, atol=1)


@pytest.mark.parametrize("options", [(), ("--together",)])
def test_look_leaves_a_grayscale_file_unchanged(run_cli, tmp_path, options):
    (tmp_path / "set").mkdir()
    Image.fromarray(NOISE).save(tmp_path / "set/color.png")
    Image.fromarray(NOISE[..., 0]).save(tmp_path / "set/gray.jpg")
    rows = (f"{1 - index % 2} {index // 2 % 2} {index // 4}" for index in range(8))
    (tmp_path / "invert-red.cube").write_text("\n".join(["LUT_3D_SIZE 2", *rows]))
    run_cli("apply", "set", "-o", "out", "--look", "invert-red.cube", *options)
    assert (tmp_path / "out/gray.jpg").read_bytes() == (tmp_path / "set/gray.jpg").read_bytes()
    assert (read_rgb("out/color.png") != NOISE).any()
