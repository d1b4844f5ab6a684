"""The settings of `ratings fit`: a bundled recipe, a YAML file, or options."""

import math
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.errors import HarmonizeError
from harmonize.ratings.models.registry import MODELS
from harmonize.storage.yaml_files import is_yaml, read_yaml

_RECIPE_DIRECTORY = CONFIG_DIRECTORY / "ratings"
_SMALL_TABLE_ITEMS, _LARGE_TABLE_ITEMS = 50, 2000
_MAX_FOLDS = 1000


@dataclass(frozen=True)
class Recipe:
    """Empty fields get defaults that depend on the table."""

    features: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    folds: int | None = None
    pca: int | None = None
    """The number of principal components that replace the features."""
    threshold: float | None = None
    """The class boundary for accuracy and classifiers; by default, the median rating."""

    def __post_init__(self) -> None:
        if unknown := [name for name in self.models if name not in MODELS]:
            raise HarmonizeError(f"{unknown[0]}: no such model. Choose from {', '.join(MODELS)}.")
        if self.folds is not None and not 2 <= self.folds <= _MAX_FOLDS:
            raise HarmonizeError(f"folds={self.folds} is out of range; expected 2 to {_MAX_FOLDS}.")
        if self.pca is not None and self.pca < 0:
            raise HarmonizeError(f"pca={self.pca} is negative; expected a component count, or 0.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise HarmonizeError(f"threshold={self.threshold} is not finite; expected a rating.")

    @staticmethod
    def from_name(name: str) -> "Recipe":
        """Load a bundled recipe by its name, or a YAML file by its path."""
        bundled = {path.stem: path for path in sorted(_RECIPE_DIRECTORY.glob("*.yaml"))}
        path = Path(name) if is_yaml(name) else bundled.get(name.lower())
        if path is None:
            raise HarmonizeError(f"{name}: no such recipe. Use {', '.join(bundled)} or YAML.")
        settings = read_yaml(path)
        try:
            return Recipe().override(**settings)
        except HarmonizeError as error:
            raise HarmonizeError(f"{path}: {error}") from None

    def override(self, /, **settings: Any) -> "Recipe":
        """Return a copy with the `settings` that are not None. Lists can be given as "a,b"."""
        known = [field.name for field in fields(self)]
        if unknown := [name for name in settings if name not in known]:
            raise HarmonizeError(f"there is no setting {unknown[0]}. Use {', '.join(known)}.")
        parsed = {k: _parse_setting(k, v) for k, v in settings.items() if v is not None}
        return replace(self, **parsed)

    def fill_defaults(self, item_count: int) -> "Recipe":
        """Fill in `models` and `folds`: fewer for a large table, to limit the run time.

        A small table gets few folds too: on noise, folds of one or two items correlate negatively.
        """
        models: tuple[str, ...] = ("linear", "m5", "svr", "forest", "boosting", "mlp", "grnn")
        folds = 3 if item_count < _SMALL_TABLE_ITEMS else 10
        if item_count > _LARGE_TABLE_ITEMS:
            models, folds = ("linear", "boosting"), 5
        return replace(self, models=self.models or models, folds=self.folds or folds)


def _parse_setting(name: str, value: Any) -> Any:
    if name in ("features", "models"):
        texts = value if isinstance(value, list) else [value]
        if all(isinstance(text, str) for text in texts):
            return tuple(dict.fromkeys(" ".join(texts).lower().replace(",", " ").split()))
        raise HarmonizeError(f"{name} must be a list of names.")
    try:
        number = float(value if isinstance(value, str | float) or type(value) is int else "")
    except (ValueError, OverflowError):
        raise HarmonizeError(f"{name} must be a number, like 8.") from None
    if name != "threshold" and not number.is_integer():
        raise HarmonizeError(f"{name} must be an integer, not {value}.")
    return number if name == "threshold" else int(number)
