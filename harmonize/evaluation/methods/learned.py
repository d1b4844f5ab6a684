"""This project's method, and the paper's."""

from collections.abc import Iterable
from pathlib import Path
from typing import cast

from harmonize.api import Harmonizer
from harmonize.bundled import CHECKPOINT_DIRECTORY
from harmonize.errors import HarmonizeError
from harmonize.evaluation.methods.method import Method, StrengthRenderer
from harmonize.evaluation.scene import Scene
from harmonize.mapping.affine import PixelAffine, filter_residual
from harmonize.mapping.models import DEFAULT_WEIGHTS, load_model
from harmonize.metrics.tiles import to_float
from harmonize.pipeline.device import resolve_device
from harmonize.settings import MATCHES


class Ours(Method):
    """`Harmonizer`, called through its public interface."""

    def __init__(
        self,
        device: str,
        weights: str | None = None,
        correct: bool = True,
        protect: str | Iterable[str] = (),
        match: str = MATCHES[0],
    ) -> None:
        self.harmonizer, self.protect = Harmonizer(weights, device=device, correct=correct), protect
        self.match = match
        pipeline = self.harmonizer.pipeline
        self.networks = [x for x in (pipeline.model, pipeline.attention) if x is not None]
        self.weights = [Path(weights or DEFAULT_WEIGHTS)] * correct + [
            CHECKPOINT_DIRECTORY / "attention.safetensors"
        ]

    def __call__(self, scene: Scene) -> StrengthRenderer:
        arguments = scene.before.pixels, scene.mode, scene.anchor
        return lambda strength: (
            self.harmonizer(*arguments, strength, self.protect, match=self.match).image
        )


class Affine(Method):
    """The network of `experiment=paper` alone. Strength scales its change, as in `Harmonizer`."""

    def __init__(self, device: str, weights: str) -> None:
        model = load_model(Path(weights)).to(resolve_device(device))
        if model.pointwise:
            raise HarmonizeError(f"{weights}: expected weights from experiment=paper.")
        self.model = cast(PixelAffine, model)
        self.weights, self.networks = [Path(weights)], [self.model]

    def __call__(self, scene: Scene) -> StrengthRenderer:
        before = scene.before.colors.rgb
        after = self.model.map_pixels(before, scene.template)
        return lambda strength: before.lerp(after, strength)


class Filtered(Method):
    """Another method, followed by the paper's post-processing."""

    def __init__(self, method: Method) -> None:
        self.method, self.weights, self.networks = method, method.weights, method.networks

    def __call__(self, scene: Scene) -> StrengthRenderer:
        before = scene.before.colors.rgb
        residual = filter_residual(before, to_float(self.method(scene)(1.0)) - before)
        return lambda strength: before + strength * residual
