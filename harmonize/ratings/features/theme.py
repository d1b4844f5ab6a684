"""Features of a color theme.

They follow O'Donovan, Agarwala and Hertzmann, "Color Compatibility From Large Datasets": each
channel in order, sorted, and as steps, in several color spaces. A name is "family: detail".
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import batched, combinations

import numpy as np
import torch

from harmonize.arrays import FloatArray
from harmonize.color.colors import Colors
from harmonize.color.hex_colors import RGB, hex_to_rgb, split_colors
from harmonize.errors import HarmonizeError
from harmonize.ratings.features.color import compute_warmth

Theme = tuple[RGB, ...]
_NamedFeatures = Iterator[tuple[str, FloatArray]]

MAX_COLORS = 64
_LENGTH = 5  # Themes of any length are resampled to this many colors.
_HUES = (
    *("pink", "red", "orange", "yellow", "lime", "green"),
    *("teal", "cyan", "azure", "blue", "violet", "magenta"),
)
"""Every 30 degrees of CIELAB hue, from 0."""
_BATCH_SIZE = 1024


def parse_theme(text: str) -> Theme:
    """Parse text like "#264653,#2a9d8f,#e9c46a"."""
    colors = split_colors(text)
    if not 0 < len(colors) <= MAX_COLORS:
        raise HarmonizeError(f"a theme has 1 to {MAX_COLORS} colors, not {len(colors)}.")
    return tuple(map(hex_to_rgb, colors))


def themes_to_colors(themes: Sequence[Theme]) -> Colors:
    """Convert N themes of K colors to one-row images, shape (N, 3, 1, K)."""
    return Colors.from_srgb(torch.tensor(themes, dtype=torch.float64).mT[:, :, None] / 255)


@cache
def get_feature_names() -> tuple[str, ...]:
    return tuple(
        name if values.ndim == 1 else f"{name} {index + 1}"
        for name, values in _generate_features([((0, 0, 0),)])
        for index in range(values.size)
    )


def compute_theme_features(themes: Sequence[Theme]) -> FloatArray:
    """Return shape (len(themes), len(get_feature_names()))."""
    rows = np.empty((len(themes), len(get_feature_names())))
    by_length = defaultdict(list)
    for index, theme in enumerate(themes):
        by_length[len(theme)].append(index)
    for indices in by_length.values():
        for batch in batched(indices, _BATCH_SIZE):
            features = _generate_features([themes[index] for index in batch])
            rows[list(batch)] = np.column_stack([values for _, values in features])
    return rows


def _generate_features(themes: Sequence[Theme]) -> _NamedFeatures:
    color_count = len(themes[0])
    yield "number of colors", np.full(len(themes), float(color_count))
    colors = themes_to_colors([theme * 2 for theme in themes] if color_count == 1 else themes)
    rgb, lab = (tensor[:, :, 0].numpy() for tensor in (colors.rgb, colors.lab))
    planes = colors.chroma, colors.hue.deg2rad(), compute_warmth(colors.lab)
    chroma, hue, warmth = (plane[:, 0, 0].numpy() for plane in planes)
    value = rgb.max(1)
    saturation = np.ptp(rgb, axis=1) / np.maximum(value, 1e-9)
    channels = {
        **{f"{name} channel": rgb[:, index] for index, name in enumerate(("red", "green", "blue"))},
        "lightness": lab[:, 0],
        "green to red": lab[:, 1],
        "blue to yellow": lab[:, 2],
        "chroma": chroma,
        "saturation": saturation,
        "brightness": value,
        "warmth": warmth,
    }
    for name, channel in channels.items():
        yield from _generate_channel_features(name, channel)
    order = np.argsort(lab[:, 0], kind="stable")
    for name in ("green to red", "blue to yellow", "chroma", "saturation"):
        yield f"{name}: by lightness", _resample(np.take_along_axis(channels[name], order, 1))
    yield from _generate_distance_features(lab)
    yield from _generate_hue_features(lab, chroma)
    yield from _generate_hue_relations("HSV", hue, saturation * value)
    yield from _generate_hue_relations("CIELAB", np.arctan2(lab[:, 2], lab[:, 1]), chroma / 100)
    for space, points in (("RGB", 100 * rgb), ("CIELAB", lab)):
        centered = points - points.mean(2, keepdims=True)
        variances = np.linalg.eigvalsh(centered @ centered.swapaxes(1, 2)) / points.shape[2]
        yield f"extent in color space: {space} axis", np.sqrt(variances + 1e-6)


def _generate_channel_features(name: str, values: FloatArray) -> _NamedFeatures:
    steps = np.diff(values)
    yield f"{name}: color", _resample(values)
    yield f"{name}: sorted", _resample(np.sort(values))
    yield f"{name}: mean", values.mean(1)
    yield f"{name} contrast: spread", values.std(1)
    yield f"{name} contrast: range", np.ptp(values, axis=1)
    yield f"{name} contrast: sorted gap", _resample(np.sort(np.diff(np.sort(values))), _LENGTH - 1)
    yield f"{name} order: step", _resample(steps, _LENGTH - 1)
    yield f"{name} order: sorted step", _resample(np.sort(abs(steps)), _LENGTH - 1)
    yield f"{name} order: mean step", abs(steps).mean(1)
    yield f"{name} order: detour", abs(steps).sum(1) - np.ptp(values, axis=1)


def _generate_distance_features(lab: FloatArray) -> _NamedFeatures:
    first, second = np.array(list(combinations(range(lab.shape[2]), 2))).T
    for name, points in (("color", lab), ("tone", lab[:, 1:])):
        pairs = np.linalg.norm(points[..., first] - points[..., second], axis=1)
        steps = np.linalg.norm(np.diff(points), axis=1)
        curvatures = np.linalg.norm(np.diff(_resample(points), 2), axis=1)
        yield f"{name} distances: sorted pair", _resample(np.sort(pairs), 2 * _LENGTH)
        yield f"{name} distances: mean", pairs.mean(1)
        yield f"{name} steps: step", _resample(steps, _LENGTH - 1)
        yield f"{name} steps: sorted", _resample(np.sort(steps), _LENGTH - 1)
        yield f"{name} steps: mean", steps.mean(1)
        yield f"{name} steps: spread", steps.std(1)
        yield f"{name} steps: against all pairs", steps.mean(1) / (pairs.mean(1) + 1)
        yield f"{name} steps: sorted bend", np.sort(curvatures)


def _generate_hue_features(lab: FloatArray, chroma: FloatArray) -> _NamedFeatures:
    """Yield the theme's fraction of each hue in each tone: dark, light, muted, vivid and so on."""
    lightness, angle = lab[:, 0], np.arctan2(lab[:, 2], lab[:, 1])
    chromatic = chroma / (chroma + 10)
    tones = {
        "any": chromatic,
        "dark": chromatic * _apply_gaussian(lightness, 25, 15),
        "middle": chromatic * _apply_gaussian(lightness, 55, 15),
        "light": chromatic * _apply_gaussian(lightness, 85, 15),
        "muted": chromatic * _apply_gaussian(chroma, 20, 15),
        "vivid": chroma**2 / 100**2,
    }
    for index, name in enumerate(_HUES):
        membership = np.exp(10 * (np.cos(angle - 2 * np.pi * index / len(_HUES)) - 1))
        for tone, weight in tones.items():
            yield f"{name} hues: {tone}", (membership * weight).mean(1)
    for level in range(0, 101, 25):
        grays = (1 - chromatic) * _apply_gaussian(lightness, level, 15)
        yield f"grays: near L* {level}", grays.mean(1)


def _generate_hue_relations(space: str, angle: FloatArray, weight: FloatArray) -> _NamedFeatures:
    """Yield the concentration of hues in 1 to 4 directions, and the hue steps between neighbors."""
    vectors = weight[:, None] * np.exp(1j * np.arange(1, 5)[:, None] * angle[:, None])
    resultant = vectors.sum(2) / (weight.sum(1, keepdims=True) + 0.05)
    yield f"hue agreement: {space} harmonic", abs(resultant)
    yield f"main hue: {space} cosine", resultant.real[:, :2]
    yield f"main hue: {space} sine", resultant.imag[:, :2]
    hue_steps = np.arccos(np.cos(np.diff(angle))) * np.sqrt(weight[:, 1:] * weight[:, :-1])
    yield f"hue steps: {space} sorted", _resample(np.sort(hue_steps), _LENGTH - 1)


def _apply_gaussian(values: FloatArray, center: float, width: float) -> FloatArray:
    return np.exp(-0.5 * ((values - center) / width) ** 2)


def _resample(values: FloatArray, length: int = _LENGTH) -> FloatArray:
    """Interpolate the last axis linearly at `length` evenly spaced positions."""
    size = values.shape[-1]
    distance = np.arange(size)[:, None] - np.linspace(0, size - 1, length)
    return values @ np.maximum(1 - abs(distance), 0)
