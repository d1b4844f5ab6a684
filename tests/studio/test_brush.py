import numpy as np
import pytest

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.studio.brush import Stroke, paint_strokes, parse_strokes
from harmonize.studio.canvas import Canvas

PROTECT_LINE = Stroke(True, 0.1, ((0.2, 0.5), (0.8, 0.5)))
ERASE_DOT = Stroke(False, 0.05, ((0.5, 0.5),))


def test_stroke_covers_capsule_and_overrides_earlier_strokes():
    empty_mask = np.zeros((200, 400), np.int16)
    area = 240 * 80 + np.pi * 40**2
    assert paint_strokes(empty_mask, [PROTECT_LINE]).sum() / 255 == pytest.approx(area, rel=0.02)
    assert paint_strokes(empty_mask, [PROTECT_LINE, ERASE_DOT])[100, [5, 100, 200]].tolist() == [
        0,
        255,
        -255,
    ]
    assert paint_strokes(empty_mask, [ERASE_DOT, PROTECT_LINE])[100, 200] == 255
    assert paint_strokes(empty_mask, [Stroke(True, 0.05, ((1, 1),))])[-1, -1] == 255


def test_incremental_mask_equals_full_repaint(harmonizer):
    canvas = Canvas(harmonizer.pipeline, media.from_array(np.zeros((60, 80, 3), np.uint8)))
    for strokes in [
        (PROTECT_LINE,),
        (PROTECT_LINE, ERASE_DOT),
        (PROTECT_LINE,),
        (ERASE_DOT, PROTECT_LINE),
        (ERASE_DOT, PROTECT_LINE, ERASE_DOT),
    ]:
        expected = paint_strokes(np.zeros((60, 80), np.int16), strokes)
        np.testing.assert_array_equal(canvas.get_mask(strokes), expected)


@pytest.mark.parametrize(
    "change",
    [{"radius": 5}, {"radius": "nan"}, {"points": []}, {"points": [[2, 0]]}, {"points": 1}],
)
def test_invalid_stroke_is_rejected(change):
    with pytest.raises(HarmonizeError, match="stroke"):
        parse_strokes([{"protects": True, "radius": 0.01, "points": [[0, 0]]} | change])


def test_mask_of_tall_image_matches_every_preview_size(harmonizer):
    canvas = Canvas(harmonizer.pipeline, media.from_array(np.zeros((4500, 150, 3), np.uint8)))
    for size, frame in canvas.frames.items():
        mask = canvas.get_mask((PROTECT_LINE, ERASE_DOT), size)
        assert (mask.shape, mask.min(), mask.max()) == (frame.color.shape[:2], -255, 255)
