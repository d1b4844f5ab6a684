"""`Harmonizer` and `Result`: the Python interface for arrays, PIL images, tensors and paths."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor

from harmonize import settings as default
from harmonize.attention.frozen import FrozenAttention
from harmonize.attention.loading import load_attention
from harmonize.errors import HarmonizeError
from harmonize.mapping.models import DEFAULT_WEIGHTS, load_model
from harmonize.media.tensors import Pixels
from harmonize.media.thumbnail import make_thumbnail
from harmonize.pipeline.adapters import adapt_input, check_tensor
from harmonize.pipeline.core import Pipeline, sample_evenly
from harmonize.pipeline.device import resolve_device
from harmonize.pipeline.fitting import FittedTransform
from harmonize.pipeline.looks import (
    MAX_SAMPLED_IMAGES,
    fit_shared_transform,
    read_file_thumbnails,
    write_look,
)
from harmonize.pipeline.masks import combine_masks, read_mask
from harmonize.pipeline.parallel import parallel_map
from harmonize.settings import Controls, ModeLike, Settings


@dataclass(frozen=True)
class Result:
    """The recolored image and its target harmony. For a batch, each property is a list."""

    image: Any
    _input: Any = field(repr=False)
    _fitted: Sequence[FittedTransform] = field(repr=False)
    _batched: bool = field(default=False, repr=False)

    @property
    def mode(self) -> Any:
        return self._unbatch([mode.name for x in self._fitted for mode in x.target.modes])

    @property
    def anchor(self) -> Any:
        """In degrees of HSV hue."""
        return self._unbatch([anchor for x in self._fitted for anchor in x.target.anchors])

    @property
    def assignment(self) -> Any:
        """With `palette` or `map`, the main colors and their results, as a dict of hex strings."""
        return self._unbatch([pairs for x in self._fitted for pairs in x.list_assignments()])

    def _repr_html_(self) -> str:
        from harmonize.pipeline.notebook import render_before_after

        columns = (self._input, self.image, self.mode, self.anchor)
        inputs, outputs, modes, anchors = columns if self._batched else ([x] for x in columns)
        captions = [f"{m} at {a:.0f}°" for m, a in zip(modes, anchors, strict=True)]
        return render_before_after(inputs, outputs, captions)

    def _unbatch(self, values: list[Any]) -> Any:
        return values if self._batched else values[0]


class Harmonizer:
    """Loads the networks once; call it for each image. It is thread-safe.

    `weights` is a file from `harmonize train`. `attention` is "compact", a file from
    `harmonize train-attention`, a YAML file like `configs/attention/paper.yaml`, or a network.
    `correct=False` uses the initial solution without the network's correction.
    """

    def __init__(
        self,
        weights: str | Path | None = None,
        attention: str | Path | FrozenAttention = "compact",
        device: str | torch.device = "auto",
        correct: bool = True,
    ) -> None:
        device = resolve_device(device)
        model = load_model(Path(weights or DEFAULT_WEIGHTS)).to(device) if correct else None
        if not isinstance(attention, FrozenAttention):
            attention = load_attention(attention)
        self.pipeline = Pipeline(attention.to(device), model, device)

    def __call__(
        self,
        image: Any,
        mode: ModeLike = default.MODE,
        anchor: float | str = default.ANCHOR,
        strength: float | None = None,
        protect: str | Iterable[str] = "auto",
        mask: Any = None,
        *,
        free: Any = None,
        together: bool = False,
        **controls: Unpack[Controls],
    ) -> Result:
        """Return a recolored copy of `image`.

        Arrays are (H, W), (H, W, 3 or 4) or (B, H, W, 3 or 4); tensors are (3, H, W) or
        (B, 3, H, W). Both are sRGB, as uint8, uint16, or floats in [0, 1]. Arrays, tensors, PIL
        images and lists keep their type; a path gives an sRGB array. `mask` and `free` are (H, W)
        images of any of those types: white in `mask` is kept, and white in `free` is recolored even
        if protected. `together` fits one transform to a whole batch or list.
        """
        settings = Settings.from_options(mode, anchor, strength, protect, **controls)
        masks = (None if value is None else read_mask(value) for value in (mask, free))
        pipeline = self.pipeline
        if together:
            pipeline = fit_shared_transform(pipeline, _make_thumbnails(image), settings)
        return _recolor_input(pipeline, image, settings, combine_masks(*masks))

    def write_look(
        self,
        images: Any,
        path: str | Path,
        mode: ModeLike = default.MODE,
        anchor: float | str = default.ANCHOR,
        strength: float | None = None,
        protect: str | Iterable[str] = "auto",
        **controls: Unpack[Controls],
    ) -> None:
        """Fit one transform to an image, a batch or a list; write it as `.cube` or Hald `.png`."""
        settings = Settings.from_options(mode, anchor, strength, protect, **controls)
        write_look(self.pipeline, _make_thumbnails(images), settings, Path(path))


def _is_batch(image: Any) -> bool:
    return isinstance(image, list | tuple) or getattr(image, "ndim", 0) == 4


def _make_thumbnails(image: Any) -> list[Tensor]:
    if _is_batch(image):
        if not len(image):
            raise HarmonizeError("images is empty; expected at least one image to fit a look to.")
        sampled = sample_evenly(image, MAX_SAMPLED_IMAGES)
        return [thumbnail for item in sampled for thumbnail in _make_thumbnails(item)]
    if isinstance(image, str | PathLike):
        return read_file_thumbnails(Path(image))
    return [make_thumbnail(adapt_input(image)[0][0])]


def _recolor_input(
    pipeline: Pipeline, image: Any, settings: Settings, mask: Pixels | None
) -> Result:
    def recolor_batch(map_items: Callable[..., Any], stack: Callable[[Any], Any]) -> Result:
        results = list(map_items(lambda x: _recolor_input(pipeline, x, settings, mask), [*image]))
        fitted = [item for result in results for item in result._fitted]
        return Result(stack([result.image for result in results]), image, fitted, True)

    if isinstance(image, Tensor):
        check_tensor(image)
        if image.dim() == 4 and pipeline.device.type == "cpu" and not image.requires_grad:
            return recolor_batch(parallel_map, torch.stack)  # threads beat batching on a CPU
        if image.dim() == 4 and (pipeline.shared_transform or not settings.batchable):
            return recolor_batch(map, torch.stack)
        fitted, after = pipeline.recolor_tensor(
            image.reshape(-1, *image.shape[-3:]), settings, mask
        )
        return Result(after.view(image.shape), image, [fitted], image.dim() == 4)
    if _is_batch(image):
        return recolor_batch(parallel_map, np.array if isinstance(image, np.ndarray) else list)
    frames, restore_type = adapt_input(image)
    fitted = pipeline.recolor_frames(frames, settings, mask)
    return Result(restore_type(frames[0]), image, [fitted])
