"""Stage 3: an initial solution, the network's correction, protection, and the user's controls."""

from dataclasses import dataclass

import torch
from torch import Tensor

from harmonize.color.hex_colors import rgb_to_hex
from harmonize.color.lab import srgb_to_lab
from harmonize.color.srgb import colors_to_tensor, disable_autocast, tensor_to_colors
from harmonize.harmony.assignment import Pins
from harmonize.harmony.curve import HueCurve
from harmonize.harmony.main_colors import MainColors, compute_squared_distances
from harmonize.harmony.memory_colors import compute_hue_shift_limits
from harmonize.harmony.target import Target
from harmonize.lut.torch_backend import apply_transform
from harmonize.mapping.models import MappingModel
from harmonize.mapping.problem import MappingProblem
from harmonize.pipeline.analysis import Analysis
from harmonize.pipeline.controls import apply_sector_controls, fit_pin_steps, get_pin_colors
from harmonize.pipeline.masks import apply_user_mask
from harmonize.pipeline.protection import fit_protection
from harmonize.settings import Settings
from harmonize.transforms.base import ColorTransform, ComposedTransform, Step, make_neutral_step
from harmonize.transforms.hue_chroma import HueChromaTransform
from harmonize.transforms.hue_chroma_grid import get_grid_hues
from harmonize.transforms.olive import avoid_olive
from harmonize.transforms.palette_assignment import PaletteAssignment
from harmonize.transforms.protection import ProtectedColors

MIN_LISTED_AREA = 0.001
_PIN_RADIUS = 8.0  # delta E76 within which a main color counts as a pinned color


@dataclass(frozen=True)
class FittedTransform:
    target: Target
    graphic: Tensor
    """From `Analysis.classify_content`."""
    base: ColorTransform | None = None
    """The transform before protection and pins. None is the identity."""
    protection: ProtectedColors | None = None
    pin_steps: tuple[Step, ...] = ()
    fixed_colors: tuple[Tensor, ...] = ()
    """sRGB colors, each (1, 3, 1, 1), that a LUT in any primaries must leave exactly unchanged."""
    main_colors: MainColors | None = None
    """Set where there is an assignment to report."""

    @property
    def transform(self) -> ColorTransform | None:
        """The complete transform. None is the identity."""
        protected = _protect_transform(self.base, self.protection)
        return ComposedTransform(protected, self.pin_steps) if self.pin_steps else protected

    @property
    def unprotected_transform(self) -> ColorTransform:
        """The transform of the pixels that a user's mask frees."""
        return ComposedTransform(self.base, self.pin_steps)

    def compute_protected_weights(self, rgb: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return how far each pixel keeps its color, (B, 1, H, W). `mask` has the same size."""
        weights = self.protection.sample_weights(rgb) if self.protection else 0 * rgb[:, :1]
        return weights if mask is None else apply_user_mask(weights, mask)

    @torch.no_grad()
    def list_assignments(self) -> list[dict[str, str]]:
        """Map each image's main colors to their results, in hex and by decreasing area."""
        main, transform = self.main_colors, self.transform
        if main is None or transform is None or not transform.pointwise:
            return [{} for _ in self.graphic]
        before = (main.colors.rgb * 255).round() / 255
        assignments = []
        for areas, *images in zip(
            main.areas, before, apply_transform(transform, before), strict=True
        ):
            order = areas.argsort(descending=True)[: int((areas >= MIN_LISTED_AREA).sum())]
            sources, results = (map(rgb_to_hex, tensor_to_colors(x[..., order])) for x in images)
            assignments.append(dict(zip(sources, results, strict=True)))
        return assignments


def fit_transform(
    analysis: Analysis,
    target: Target,
    model: MappingModel | None,
    settings: Settings,
    mask: Tensor | None = None,
) -> FittedTransform:
    """Differentiable in the parameters of `model`; None leaves the initial solution uncorrected.

    `mask`, from `mask_to_weights`, is protected by color, for a result that has no positions.
    """
    graphic = analysis.classify_content(settings.content)
    if settings.strength == 0:
        return FittedTransform(target, graphic)
    with disable_autocast(graphic.device):
        base: ColorTransform | None = settings.look
        protection = fit_protection(analysis, settings, mask)
        if not settings.look and not settings.only_map:
            problem = fit_initial_solution(analysis, target, settings, protection)
            if model and not model.pointwise:
                settings.require_no_color_controls()
                base = model(problem).scale_strength(settings.strength)
            else:
                corrected = model(problem) if model else problem.initial
                base = apply_sector_controls(corrected, target, settings)
        if settings.neutral:
            base = ComposedTransform(base, (make_neutral_step(settings.neutral),))
        pin_steps = fit_pin_steps(_protect_transform(base, protection), analysis, target, settings)
    fixed_colors = tuple(colors_to_tensor([color]) for color in settings.keep)
    main = analysis.main_colors if target.ramps or settings.color_map else None
    return FittedTransform(target, graphic, base, protection, pin_steps, fixed_colors, main)


@torch.no_grad()
def fit_initial_solution(
    analysis: Analysis,
    target: Target,
    settings: Settings,
    protection: ProtectedColors | None = None,
) -> MappingProblem:
    """Fit a palette assignment for a palette, and a hue curve for a template."""
    statistics, main, curve = analysis.statistics, analysis.main_colors, None
    hues = get_grid_hues(analysis.thumbnails.device)
    if target.ramps:
        graphic = analysis.classify_content(settings.content)
        pins = _find_pins(main, settings, protection)
        assignment = PaletteAssignment.fit(main, target.ramps, target.move_lightness, graphic, pins)
        initial = HueChromaTransform.from_shift(0 * hues * graphic, assignment)
    else:
        curve = HueCurve.fit(statistics, target.template)
        shift, (down, up) = curve.compute_shift(hues), compute_hue_shift_limits(hues)
        shift = shift.lerp(shift.clamp(-down, up), target.keep_memory_colors)
        initial = avoid_olive(HueChromaTransform.from_shift(shift), target.move_lightness)
    return MappingProblem(statistics, analysis.weights, main, target, initial, curve)


def _protect_transform(
    base: ColorTransform | None, protection: ProtectedColors | None
) -> ColorTransform | None:
    return ComposedTransform(base, (protection,)) if protection else base


def _find_pins(main: MainColors, settings: Settings, protection: ProtectedColors | None) -> Pins:
    """Find the main colors whose result protection, `keep` or `map` will decide."""
    lab, pinned = main.colors.lab, torch.zeros_like(main.areas, dtype=torch.bool)
    if protection:
        pinned = protection.sample_weights(main.colors.rgb).flatten(1) > 0.5
    if settings.pins:
        sources, results = (srgb_to_lab(x.to(lab)) for x in get_pin_colors(settings))
        distances, nearest = compute_squared_distances(lab[:, :, 0], sources[:, :, 0]).min(2)
        matches = distances < _PIN_RADIUS**2
        lab, pinned = torch.where(matches, results[..., nearest[0]], lab), pinned | matches
    return Pins(lab, pinned)
