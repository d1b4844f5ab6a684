import colour
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harmonize.media.video import Video
from harmonize.pipeline.video.ycbcr import ChromaBlocks
from tests.clips import write_clip

STANDARDS = {1: "ITU-R BT.709", 6: "ITU-R BT.601", 9: "ITU-R BT.2020"}


def read_first_frame(path):
    video = Video.from_path(path)
    return video.coding, next(video.iter_frames())


@pytest.mark.parametrize("per_pixel", [False, True])
@pytest.mark.parametrize(("pixel_format", "bits"), [("yuv420p", 8), ("yuv422p10le", 10)])
@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("matrix", STANDARDS)
def test_samples_match_the_itu_standard(
    tmp_path, matrix, full_range, pixel_format, bits, per_pixel
):
    old, new = np.uint8([200, 60, 90]), np.array([0.1, 0.7, 0.4])
    tags = {"colorspace": matrix, "color_range": 2 if full_range else 1}
    clip = write_clip(tmp_path / "a.mkv", [np.tile(old, (9, 11, 1))], "ffv1", pixel_format, **tags)
    coding, frame = read_first_frame(clip)

    def fill_image(image):
        assert_allclose(image.color / 257, np.broadcast_to(old, image.color.shape), atol=2)
        image.color[:] = new * 65535

    ChromaBlocks(coding, per_pixel).recolor_frame(frame, fill_image)
    weights = colour.WEIGHTS_YCBCR[STANDARDS[matrix]]
    expected = colour.RGB_to_YCbCr(
        new, weights, out_bits=bits, out_legal=not full_range, out_int=True
    )
    for plane, sample in zip(coding.get_planes(frame), expected, strict=True):
        assert_allclose(plane, sample, atol=1)


@pytest.mark.parametrize("per_pixel", [False, True])
def test_unchanged_samples_are_exact_even_outside_the_gamut(tmp_path, per_pixel):
    coding, frame = read_first_frame(
        write_clip(tmp_path / "a.mkv", [np.zeros((601, 451, 3), np.uint8)], "ffv1")
    )
    frame.make_writable()
    for plane in coding.get_planes(frame):
        plane[:] = np.random.default_rng(plane.size).integers(0, 256, plane.shape)
    before = [plane.copy() for plane in coding.get_planes(frame)]

    def invert_top(image):
        top = image.color[: len(image.color) // 3]
        np.invert(top, out=top)

    ChromaBlocks(coding, per_pixel).recolor_frame(frame, invert_top)
    for old, new in zip(before, coding.get_planes(frame), strict=True):
        assert_array_equal(new[len(new) // 3 + 1 :], old[len(old) // 3 + 1 :])
        assert (new != old)[: len(new) // 3 - 1].mean() > 0.9


def test_interlaced_fields_are_not_mixed(tmp_path):
    interlaced = np.zeros((16, 16, 3), np.uint8)
    interlaced[::2] = 255
    options = {"flags": "+ildct", "qp": "1"}
    coding, frame = read_first_frame(write_clip(tmp_path / "a.mkv", [interlaced], options=options))
    captured = []
    ChromaBlocks(coding).recolor_frame(
        frame, lambda image: captured.append(image.color[:, 0, 0] / 65535)
    )
    assert_allclose(captured[0], [1, 0] * 4, atol=0.02)
