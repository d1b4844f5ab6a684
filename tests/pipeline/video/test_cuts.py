import numpy as np
import pytest

from harmonize.pipeline.video.cuts import DETECTION_SIZE, detect_cuts
from tests.clips import make_pan_frames


def find_cut_indices(frames):
    results = list(detect_cuts(range(len(frames)), frames.__getitem__))
    assert [index for index, _ in results] == list(range(len(frames)))
    return [index for index, cut in results if cut]


@pytest.fixture
def make_shot(read_demo_image):
    return lambda name, count, step=1: make_pan_frames(
        read_demo_image(name), count, step, (DETECTION_SIZE, DETECTION_SIZE)
    )


@pytest.mark.parametrize("lengths", [(12, 12, 12), (1, 9, 1), (9, 7, 2)])
def test_cuts_are_detected_at_the_exact_frame(make_shot, lengths):
    names = ("coffee", "rocket", "astronaut")
    frames = [f for name, count in zip(names, lengths, strict=True) for f in make_shot(name, count)]
    assert find_cut_indices(frames) == [lengths[0], lengths[0] + lengths[1]]


@pytest.mark.parametrize("intensities", [[1], [0.3], [0.9, 0.6, 0.3, 0.1], [1, 1, 1]])
def test_flash_is_not_a_cut(make_shot, intensities):
    frames = make_shot("coffee", 20)
    for index, intensity in enumerate(intensities, 8):
        frames[index] = np.uint8(frames[index] + (255 - frames[index]) * intensity)
    assert find_cut_indices(frames) == []


@pytest.mark.parametrize("name", ["coffee", "astronaut"])
def test_fast_pan_is_not_a_cut(make_shot, name):
    pan = make_shot(name, 10, DETECTION_SIZE // 4)
    assert find_cut_indices(pan[:1] * 8 + pan + pan[-1:] * 8) == []


def test_fade_through_black_is_one_cut_and_a_fade_in_is_none(make_shot):
    gains = np.linspace(1, 0, 16)
    fade_out = [np.uint8(f * gain) for f, gain in zip(make_shot("coffee", 16), gains, strict=True)]
    fade_in = [
        np.uint8(f * gain) for f, gain in zip(make_shot("rocket", 16), gains[::-1], strict=True)
    ]
    assert find_cut_indices(fade_in) == []
    assert find_cut_indices(fade_out + fade_in) in ([17], [18])
