"""Frames, durations and loop counts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence

from harmonize.media import read

DURATIONS = [30, 120, 50, 1000]


def read_frames(path):
    """Return the RGBA pixels of each frame, black where transparent, and the durations."""
    with Image.open(path) as image:
        pixels, durations = [], []
        for frame in ImageSequence.Iterator(image):
            rgba = np.array(frame.convert("RGBA"))
            pixels.append(rgba * (rgba[..., 3:] > 0))
            durations.append(frame.info.get("duration"))
        return np.array(pixels), durations


@pytest.fixture
def write_sprite(tmp_path):
    """A factory for an APNG of a square that moves over a transparent background."""

    def write_apng(play_count=0):
        frames = np.zeros((4, 24, 32, 4), np.uint8)
        for index, frame in enumerate(frames):
            top, left = 3 + index, 5 * index + 1
            frame[top : top + 9, left : left + 9] = (200, 50 * index, 40, 255)
        first, *rest = map(Image.fromarray, frames)
        path = tmp_path / "sprite.png"
        first.save(path, save_all=True, append_images=rest, duration=DURATIONS, loop=play_count)
        return path

    return write_apng


@pytest.mark.parametrize("suffix", [".png", ".gif", ".webp", ".avif"])
def test_frames_and_durations_are_preserved(write_sprite, round_trip, suffix):
    source = write_sprite()
    first, _ = round_trip(source, suffix)
    assert read(first).animated
    pixels, durations = read_frames(
        round_trip(first, quality=100 if suffix == ".avif" else None)[0]
    )
    expected = read_frames(source)[0].astype(int)
    assert durations == DURATIONS
    assert_array_equal(pixels[..., 3], expected[..., 3])
    assert_allclose(pixels, expected, atol=2 * (suffix == ".avif"))


@pytest.mark.parametrize("intermediate_suffix", [".png", ".gif", ".webp", ".avif"])
@pytest.mark.parametrize("play_count", [0, 1, 3])
def test_loop_count_is_preserved(write_sprite, round_trip, intermediate_suffix, play_count):
    with Image.open(
        round_trip(round_trip(write_sprite(play_count), intermediate_suffix)[0], ".png")[0]
    ) as result:
        assert result.info["loop"] == play_count


@pytest.mark.parametrize(("play_count", "repeat_count"), [(0, 0), (1, None), (3, 2)])
def test_gif_loop_field_excludes_the_first_play(write_sprite, round_trip, play_count, repeat_count):
    with Image.open(round_trip(write_sprite(play_count), ".gif")[0]) as result:
        assert result.info.get("loop") == repeat_count


@pytest.mark.parametrize("suffix", [".png", ".gif", ".webp", ".avif"])
def test_equal_frames_are_not_merged(tmp_path, make_noise, round_trip, suffix):
    first, *rest = map(Image.fromarray, make_noise(4, 8, 8, 3))
    first.save(tmp_path / "a.png", save_all=True, append_images=rest, duration=DURATIONS)
    assert (
        read_frames(round_trip(tmp_path / "a.png", suffix, edit=np.zeros_like)[0])[1] == DURATIONS
    )


def test_gif_with_over_256_composited_colors_is_lossless(tmp_path, make_noise, round_trip):
    frames = []
    for index in range(3):
        indices = np.full((16, 48), 255, np.uint8)
        indices[:, 16 * index : 16 * index + 16] = np.arange(256).reshape(16, 16) % 250
        frames.append(Image.fromarray(indices))
        frames[-1].putpalette(make_noise(256, 3).tobytes())
    source = tmp_path / "a.gif"
    frames[0].save(source, save_all=True, append_images=frames[1:], transparency=255, disposal=1)
    expected, _ = read_frames(source)
    assert len(np.unique(expected[-1].reshape(-1, 4), axis=0)) > 256
    target, notes = round_trip(source)
    assert notes == []
    assert_array_equal(read_frames(target)[0], expected)


def test_animation_becomes_pages_in_a_tiff(write_sprite, round_trip):
    target, notes = round_trip(write_sprite(), ".tif")
    assert notes == ["timing dropped: the frames became pages"]
    assert_array_equal(read_frames(target)[0], read_frames(write_sprite())[0])


@pytest.mark.parametrize("suffix", [".mpo", ".heic"])
def test_both_stereo_views_are_recolored(tmp_path, gradient, round_trip, suffix):
    source, views = tmp_path / f"a{suffix}", np.array([gradient, gradient[::-1]])
    first, second = map(Image.fromarray, views)
    first.save(source, save_all=True, append_images=[second], quality=95)
    assert not read(source).animated
    pixels, _ = read_frames(round_trip(source, edit=np.invert)[0])
    assert np.abs(pixels[..., :3].astype(int) - ~views).mean() < 2
