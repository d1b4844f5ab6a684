"""Shot boundary detection.

A cut is a persistent jump in the color histogram. Motion changes the histogram slightly on every
frame, and after a flash it recovers. A fade through black also ends a shot, because a change of
transform is invisible there.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from harmonize.media.tensors import Pixels

DETECTION_SIZE = 48
"""The size of the thumbnail that represents each frame."""
WINDOW_SIZE = 6
"""The number of frames compared on either side of a jump. A flash is shorter."""
MIN_JUMP = 0.1
"""The fraction of the image that must change color."""
MIN_JUMP_RATIO = 2.5
"""The minimum ratio of a cut to the neighboring jumps."""
BLACK_LEVEL = 20
"""A frame is black if no channel of its thumbnail exceeds this."""
_BIN_COUNT = 6  # per channel


def detect_cuts[T](
    frames: Iterable[T], get_thumbnail: Callable[[T], Pixels]
) -> Iterator[tuple[T, bool]]:
    """Yield each frame and whether it follows a cut. `get_thumbnail` returns uint8 RGB."""
    before: deque[Pixels] = deque(maxlen=WINDOW_SIZE)
    in_shot, black_count = False, 0
    thumbnails = ((frame, get_thumbnail(frame)) for frame in frames)
    features = ((f, _compute_histogram(rgb), rgb.max() <= BLACK_LEVEL) for f, rgb in thumbnails)
    for window in _slide_window(features):
        (frame, histogram, is_black), after = window[0], np.stack([row[1] for row in window])
        faded = in_shot and black_count > 1 and not is_black
        cut = faded or (bool(before) and _is_cut(np.stack(before), after))
        yield frame, cut
        before.append(histogram)
        in_shot = (in_shot and not cut) or not is_black
        black_count = black_count + 1 if is_black else 0


def _slide_window[T](items: Iterable[T]) -> Iterator[deque[T]]:
    """Yield a sliding window of `WINDOW_SIZE` that starts at each item; the last are shorter."""
    window: deque[T] = deque()
    for item in items:
        window.append(item)
        if len(window) == WINDOW_SIZE:
            yield window
            window.popleft()
    while window:
        yield window
        window.popleft()


def _is_cut(before: Pixels, after: Pixels) -> bool:
    """`before` and `after` are the histograms of the frames on either side."""
    persistent = _compute_distance(before[:, None], after).min()
    steps = np.concatenate([_compute_distance(side[1:], side[:-1]) for side in (before, after)])
    # The second largest: the median is 0 if frames repeat, and the maximum may be another cut.
    baseline = np.sort(np.pad(steps, (2, 0)))[-2]
    jump = _compute_distance(before[-1], after[0])
    return bool(persistent > max(MIN_JUMP, jump / 3, MIN_JUMP_RATIO * baseline))


def _compute_distance(a: Pixels, b: Pixels) -> Pixels:
    return np.abs(a - b).sum(-1) / 2


def _compute_histogram(rgb: Pixels) -> Pixels:
    """Use trilinear binning, so that a uniform color never jumps between bins."""
    position = rgb.reshape(-1, 3).T[:, None] * np.float32((_BIN_COUNT - 1) / 255)
    bins = np.arange(_BIN_COUNT, dtype=np.float32)[:, None]
    red, green, blue = np.maximum(1 - np.abs(position - bins), 0)
    return np.einsum("rgn,bn->rgb", red[:, None] * green, blue).ravel() / position.shape[2]
