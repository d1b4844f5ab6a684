"""Synthetic training images of kinds that mask datasets lack: flat designs and gradients."""

import string

import numpy as np
from PIL import Image, ImageDraw


def draw_flat_design(rng: np.random.Generator, size: int) -> Image.Image:
    """Rectangles, circles and text in a few flat colors, one of which is a skin tone."""
    palette = rng.integers(0, 256, (rng.integers(2, 9), 3))
    palette[-1] = rng.uniform(0.35, 1) * rng.normal([235, 180, 150], 8).clip(0, 255)
    if rng.random() < 0.5:
        palette[0] = rng.choice([20, 245, 255])
    colors = [tuple(color) for color in rng.permutation(palette).tolist()]
    image = Image.new("RGB", (size, size), colors[0])
    draw = ImageDraw.Draw(image)
    if rng.random() < 0.4:
        column_count, row_count = rng.integers(1, 7, 2)
        for x, y in np.ndindex(column_count, row_count):
            cell = (x * size / column_count, y * size / row_count, size, size)
            draw.rectangle(cell, colors[rng.integers(len(colors))])
    for _ in range(rng.integers(1, 20)):
        left, top = rng.uniform(-0.1, 0.9, 2) * size
        width, height = rng.uniform(0.15, 0.8, 2) ** 2 * size
        fill, shape_index = colors[rng.integers(len(colors))], rng.integers(3)
        if shape_index == 0:
            draw.rectangle((left, top, left + width, top + height), fill)
        elif shape_index == 1:
            draw.ellipse((left, top, left + width, top + width), fill)
        else:
            word = "".join(rng.choice(list(string.ascii_letters), rng.integers(3, 16)))
            draw.text((left, top), word, fill, font_size=int(rng.integers(6, size // 6 + 7)))
    return image


def draw_gradient(rng: np.random.Generator, size: int) -> Image.Image:
    """A smooth interpolation of a few colors, with no salient region."""
    column_count = rng.choice([1, 1, 2])
    stops = rng.integers(0, 256, (rng.integers(2, 5), column_count, 3), dtype=np.uint8)
    image = Image.fromarray(stops).resize((size, size), Image.Resampling.BICUBIC)
    return image.transpose(Image.Transpose.TRANSPOSE) if rng.random() < 0.3 else image
