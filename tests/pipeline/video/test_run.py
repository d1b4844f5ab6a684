"""Videos through `apply`."""

import json
import subprocess
import sys
from threading import Event

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from PIL import Image
from skimage.color import rgb2lab

from harmonize import media
from harmonize.pipeline.files import FileProcessor
from harmonize.pipeline.video import run as video_run
from harmonize.settings import Settings
from tests.clips import RATE, decode_frames, make_pan_frames, read_clip, read_packets, write_clip

GREEN = {"mode": "monochromatic", "anchor": 150, "strength": 1}


@pytest.fixture
def recolor_video(process_video):
    return lambda *arguments, **settings: read_clip(
        process_video(*arguments, **settings).job.target
    )


@pytest.fixture
def make_portrait_frames(read_demo_image):
    """Return a function that puts a head at each of `offsets` (None omits it) on a still scene."""
    background = make_pan_frames(read_demo_image("rocket"), 1, size=(400, 200))[0]
    head = np.asarray(Image.fromarray(read_demo_image("astronaut")).resize((256, 256)))[
        :130, 60:165
    ]

    def make_frame(offset):
        frame = background.copy()
        if offset is not None:
            frame[40:170, offset : offset + 105] = head[:, : 400 - offset]
        return frame

    return lambda offsets: list(map(make_frame, offsets))


def frames_to_lab(frames):
    return rgb2lab(np.asarray(frames) / 255)


def compute_delta_e76(a, b):
    return np.linalg.norm(frames_to_lab(a) - frames_to_lab(b), axis=-1)


def measure_face_changes(before, after, offsets):
    boxes = (np.s_[n, 85:115, x + 38 : x + 66] for n, x in enumerate(offsets) if x is not None)
    return [compute_delta_e76(before[box], after[box]).mean() for box in boxes]


def test_each_shot_has_one_transform_from_its_first_frame(run_cli, tmp_path, read_demo_image):
    stills = [make_pan_frames(read_demo_image(name), 1)[0] for name in ("coffee", "rocket")]
    (tmp_path / "in").mkdir()
    source = write_clip(tmp_path / "in/a.mp4", [stills[0]] * 19 + [stills[1]] * 8, sound="aac")
    Image.fromarray(stills[0]).save(tmp_path / "in/b.png")
    options = "--mode", "monochromatic", "--quality", 100, "--sheet", "sheet.png", "--json"
    video, still = map(
        json.loads, run_cli("apply", "in", "-o", "out", *options).stdout.splitlines()
    )

    first, second = video["shots"]
    assert (first["frame"], second["frame"], second["seconds"]) == (0, 19, 19 / RATE)
    assert video["anchor"] == first["anchor"] == pytest.approx(still["anchor"], abs=3)
    assert abs(first["anchor"] - second["anchor"]) > 90
    after = read_clip(tmp_path / "out/a.mp4")
    assert_array_equal(after[:19], after[[0] * 19])
    assert_array_equal(after[19:], after[[-1] * 8])
    assert list(decode_frames(tmp_path / "out/a.mp4"))[19].key_frame
    assert read_packets(tmp_path / "out/a.mp4", "audio") == read_packets(source, "audio")
    assert 3 * 200 < Image.open(tmp_path / "sheet.png").height < 3 * 280


def test_shot_seconds_count_from_the_first_frame(process_video, tmp_path, read_demo_image):
    frames = [f for name in ("coffee", "rocket") for f in make_pan_frames(read_demo_image(name), 7)]
    source = write_clip(tmp_path / "a.mts", frames, times=range(3 * RATE, 3 * RATE + 14))
    assert next(decode_frames(source)).time >= 3
    assert [shot["seconds"] for shot in process_video(source, strength=0).shots] == [0, 7 / RATE]


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le", "yuv444p", "bgr0"])
def test_video_frame_matches_the_still_image_result(
    recolor_video, harmonizer, tmp_path, read_demo_image, pixel_format
):
    frames = make_pan_frames(read_demo_image("coffee"), 1, size=(321, 213))
    source = write_clip(tmp_path / "a.mkv", frames, "ffv1", pixel_format, colorspace=6)
    settings = {**GREEN, "protect": "none", "match": "hue"}
    (before,), (after,) = read_clip(source), recolor_video(source, **settings)
    still = harmonizer(np.uint8(before), **settings).image
    assert compute_delta_e76(before, after).mean() > 30
    assert compute_delta_e76(after, still).mean() < 2
    assert np.abs(frames_to_lab(after) - frames_to_lab(before))[..., 0].mean() < 0.5


def test_default_match_changes_lightness_as_in_the_still_image(
    recolor_video, harmonizer, tmp_path, read_demo_image
):
    frames = make_pan_frames(read_demo_image("poster"), 1, size=(320, 212))
    source = write_clip(tmp_path / "a.mp4", frames, colorspace=6)
    settings = {"palette": "#102a66,#661028,#f2e6a0", "protect": "none"}
    (before,), (after,) = read_clip(source), recolor_video(source, **settings)
    still = harmonizer(np.uint8(before), **settings).image
    old, new, expected = (frames_to_lab(x)[..., 0] for x in (before, after, still))
    assert np.abs(new - old).mean() > 3
    assert np.abs(new - expected).mean() < np.abs(new - old).mean() / 4


def test_ten_bits_are_not_rounded_to_eight(recolor_video, tmp_path, read_demo_image):
    recolor_video(
        write_clip(
            tmp_path / "a.mp4", make_pan_frames(read_demo_image("coffee"), 1), pixels="yuv420p10le"
        ),
        **GREEN,
    )
    (frame,) = decode_frames(tmp_path / "out/a.mp4")
    assert frame.format.name == "yuv420p10le"
    assert np.bincount(np.frombuffer(frame.planes[1], "<u2") % 4).min() > 200


def test_luminance_lut_is_applied_per_pixel(recolor_video, tmp_path):
    corners = (f"{1 - r} {1 - g} {1 - b}" for b in (0, 1) for g in (0, 1) for r in (0, 1))
    (tmp_path / "negative.cube").write_text("\n".join(["LUT_3D_SIZE 2", *corners]))
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 1), np.uint8).repeat(3, 2)
    source = write_clip(tmp_path / "a.mp4", [noise])
    after = recolor_video(source, look=tmp_path / "negative.cube", protect="none")
    assert np.abs(after - (255 - read_clip(source))).max() <= 2


@pytest.mark.parametrize("speed", [0, 5, 24])
def test_moving_face_is_protected(recolor_video, make_portrait_frames, tmp_path, speed):
    offsets = [speed * index for index in range(12)]
    source = write_clip(tmp_path / "a.mp4", make_portrait_frames(offsets))
    before = read_clip(source)
    protected, free = (recolor_video(source, **GREEN, protect=x) for x in ("skin,subject", "none"))
    assert max(measure_face_changes(before, protected, offsets)) < 2
    assert min(measure_face_changes(before, free, offsets)) > 20


@pytest.mark.parametrize("start", [0, 16, 35])
def test_face_in_part_of_a_shot_is_protected_without_flicker(
    process_video, make_portrait_frames, tmp_path, start
):
    entrance = [378, 356, 334, 312]  # from the right edge; a sudden appearance would be a cut
    offsets = [None] * start + [*entrance, *[290] * 5, *entrance[::-1]] + [None] * (35 - start)
    source = write_clip(tmp_path / "a.mp4", make_portrait_frames(offsets))
    result = process_video(source, **GREEN, protect="skin")
    before, after = read_clip(source), read_clip(result.job.target)
    offsets = [x if x in (290, 312, 334) else None for x in offsets]  # the whole face is visible
    assert len(result.shots) == 1
    assert max(measure_face_changes(before, after, offsets)) < 3
    background = after[:, :, :280]
    assert compute_delta_e76(before[0, :, :280], background[0]).mean() > 10
    assert (background == background[0]).all()


def test_mask_is_exact_in_display_orientation(recolor_video, tmp_path, read_demo_image):
    def set_rotation(_, stream):
        stream.set_display_rotation(90)

    source = write_clip(
        tmp_path / "a.mp4", make_pan_frames(read_demo_image("coffee"), 2), prepare=set_rotation
    )
    mask = np.zeros((96, 64), np.uint8)
    mask[:41] = 255  # the top, which is stored on the right
    before, after = read_clip(source), recolor_video(source, mask, **GREEN, protect="none")
    assert_array_equal(after[:, :, -39:], before[:, :, -39:])
    assert compute_delta_e76(before, after)[:, :, :50].mean() > 20


def test_unchanged_video_is_copied_and_then_skipped(run_cli, tmp_path, read_demo_image):
    source = write_clip(tmp_path / "a.mp4", make_pan_frames(read_demo_image("coffee"), 3))
    run_cli("apply", source, "-o", "out", "--strength", 0, "--sheet", "sheet.png")
    assert (tmp_path / "out/a.mp4").read_bytes() == source.read_bytes()
    assert (tmp_path / "sheet.png").exists()
    assert "1 skipped" in run_cli("apply", source, "-o", "out", "--skip-existing").stderr


def test_stopped_video_leaves_no_output(harmonizer, tmp_path, read_demo_image):
    (job,) = media.plan_jobs(
        [write_clip(tmp_path / "a.mp4", make_pan_frames(read_demo_image("coffee"), 9))],
        tmp_path / "o",
    )
    stop, threads = Event(), torch.get_num_threads()

    def stop_at_half(_, fraction):
        if fraction > 0.5:
            assert list(job.target.parent.iterdir())
            stop.set()

    result = FileProcessor(
        harmonizer.pipeline, Settings.from_options(), stop=stop, progress=stop_at_half
    )(job)
    assert result.status == "stopped"
    assert list(job.target.parent.iterdir()) == []
    assert torch.get_num_threads() == threads


def test_long_shot_is_streamed(harmonizer, tmp_path, read_demo_image, monkeypatch):
    source = write_clip(
        tmp_path / "a.mp4", make_pan_frames(read_demo_image("coffee"), 1, size=(32, 32)) * 200
    )
    buffer_sizes = []

    def fake_transcode(video, _, transform, quality):
        decoded = []
        counted = (decoded.append(0) or frame for frame in video.iter_frames())
        buffer_sizes.extend(len(decoded) - written for written, _ in enumerate(transform(counted)))
        return []

    monkeypatch.setattr(video_run, "transcode_video", fake_transcode)
    FileProcessor(harmonizer.pipeline, Settings.from_options(protect="none"))(
        *media.plan_jobs([source], tmp_path / "o")
    )
    assert len(buffer_sizes) == 200
    assert max(buffer_sizes) <= 32


def test_without_pyav_images_succeed_and_videos_name_the_extra(tmp_path, demo):
    (tmp_path / "a.mp4").touch()
    program = "import sys; sys.modules['av'] = None; from harmonize.cli import main; main()"
    arguments = sys.executable, "-c", program, "apply", demo / "rocket.jpg", "a.mp4", "-o", "out"
    process = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert "a.mp4: this needs the video extra" in process.stderr
    assert "1 done, 1 failed" in process.stderr
