"""Augmented samples for the attention recipe, from partly labeled sources."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from torch import Tensor

from harmonize import media
from harmonize.media.tensors import tensor_to_pixels, to_display_srgb
from harmonize.pipeline.masks import read_mask
from harmonize.training.attention import synthetic

BILINEAR = Image.Resampling.BILINEAR
UNLABELED = -1.0
"""The label of an unlabeled pixel, which the loss ignores."""

GENERATORS = {"flat": synthetic.draw_flat_design, "gradient": synthetic.draw_gradient}


@dataclass(frozen=True)
class MaskSource:
    """A set of images and its labels.

    `images` is a directory or a key of `GENERATORS`; file names must start with the regular
    expression `names`. `saliency` and `skin` are each a directory of PNG masks named like the
    images, "none" for empty masks, or None for unlabeled. `skin` may also be "background": absent
    on the subject and unlabeled elsewhere. `zoom` is the smallest crop, as a fraction of the side.
    """

    images: str
    share: float = 1.0
    names: str = ""
    saliency: str | None = None
    skin: str | None = None
    graphic: bool | None = None
    zoom: float = 0.7

    def resolve_directories(self, root: Path) -> Self:
        """A copy whose directories are relative to `root`."""
        keywords = (None, "none", "background", *GENERATORS)
        fields = {name: getattr(self, name) for name in ("images", "saliency", "skin")}
        directories: Any = {name: str(root / x) for name, x in fields.items() if x not in keywords}
        return replace(self, **directories)

    @property
    def has_skin_masks(self) -> bool:
        return self.skin not in (None, "none", "background")


@dataclass(frozen=True)
class LabeledImage:
    """An image and two float masks of the same size, with values 0 to 1 or `UNLABELED`."""

    image: Image.Image
    saliency: Image.Image
    skin: Image.Image

    @classmethod
    def from_image(cls, source: MaskSource, image: Image.Image, relative_path: Path) -> Self:
        def load_mask(directory: str | None) -> Image.Image:
            if directory in (None, "none"):
                return Image.new("F", image.size, UNLABELED if directory is None else 0.0)
            mask = read_mask(Path(str(directory), relative_path.with_suffix(".png")))
            return Image.fromarray(mask / np.float32(255)).resize(image.size, BILINEAR)

        saliency = load_mask(source.saliency)
        if source.skin == "background":
            return cls(image, saliency, saliency.point(lambda value: value + UNLABELED))
        return cls(image, saliency, load_mask(source.skin))

    @classmethod
    def from_file(cls, source: MaskSource, path: Path) -> Self:
        frame = media.read(path).frames[0]
        srgb = to_display_srgb(frame.color, frame.alpha, frame.space)
        pixels = tensor_to_pixels(srgb, np.dtype(np.uint8))
        return cls.from_image(source, Image.fromarray(pixels), path.relative_to(source.images))

    @property
    def layers(self) -> tuple[Image.Image, Image.Image, Image.Image]:
        return self.image, self.saliency, self.skin

    def resize_layers(
        self, size: tuple[int, int], box: tuple[float, float, float, float] | None = None
    ) -> Self:
        return type(self)(*(x.resize(size, BILINEAR, box) for x in self.layers))

    def crop_randomly(self, rng: np.random.Generator, zoom: float, output_size: int) -> Self:
        """A random crop, resized to a square and flipped with p = 0.5. Small crops target skin."""
        size = np.array(self.image.size)
        scale = 1.0 if rng.random() < 0.3 else zoom ** rng.random()
        extent = np.minimum(size * scale * rng.uniform(0.85, 1.2, 2), size)
        corner = rng.random(2) * (size - extent)
        skin = np.argwhere(np.asarray(self.skin) > 0.5)
        if len(skin) and scale < 0.6:
            extent = np.minimum(extent.mean() * rng.uniform(0.75, 1.3, 2), size)
            skin_point = rng.choice(skin)[::-1]
            corner = np.clip(skin_point - extent * rng.uniform(0.25, 0.75, 2), 0, size - extent)
        (left, top), (right, bottom) = corner, np.minimum(corner + extent, size)
        crop = self.resize_layers((output_size, output_size), (left, top, right, bottom))
        if rng.random() < 0.5:
            return type(self)(*map(ImageOps.mirror, crop.layers))
        return crop

    def darken_skin(self, rng: np.random.Generator) -> Self:
        """A copy with darker skin, since the datasets contain few people with dark skin."""
        skin = self.skin.point(lambda value: 255 * value).convert("L")
        darkened = ImageEnhance.Brightness(self.image).enhance(rng.uniform(0.35, 0.8))
        image = Image.composite(darkened, self.image, skin.filter(ImageFilter.GaussianBlur(1)))
        return replace(self, image=image)

    def paste_inset(self, photo: Self, rng: np.random.Generator) -> None:
        """Paste `photo` in place, so that skin is also detected in a photo inside a graphic."""
        side = self.image.width
        width, height = (side * rng.uniform(0.25, 0.6) * rng.uniform(0.8, 1.2, 2)).astype(int)
        corner = int(rng.integers(side - width)), int(rng.integers(side - height))
        inset = photo.resize_layers((width, height))
        for layer, inset_layer in zip(self.layers, inset.layers, strict=True):
            layer.paste(inset_layer, corner)

    def jitter_colors(self, rng: np.random.Generator) -> Self:
        """A copy with random exposure, contrast, white balance and saturation."""
        gains = rng.uniform(0.7, 1.2) * rng.normal(1, 0.05, (3, 1))
        curves = gains * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2))
        image = self.image.point((curves.clip(0, 1) * 255).round().astype(int).ravel().tolist())
        return replace(self, image=ImageEnhance.Color(image).enhance(rng.uniform(0.65, 1.35)))

    def to_tensors(self, graphic: bool | None) -> dict[str, Tensor]:
        image, saliency, skin = (torch.from_numpy(np.array(x)) for x in self.layers)
        return {
            "image": image.permute(2, 0, 1) / 255,
            "saliency": saliency[None],
            "skin": skin[None],
            "graphic": torch.full((1, 1, 1), UNLABELED if graphic is None else float(graphic)),
        }
