"""A fitted ratings model: prediction, explanation, validation score and file format."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from harmonize.arrays import FloatArray
from harmonize.errors import HarmonizeError
from harmonize.ratings.features.sets import FeatureExtractor
from harmonize.ratings.steps import STEP_KINDS, STEP_TYPES, Step, apply_steps
from harmonize.storage.weights import load_arrays, save_arrays

FORMAT_VERSION = 1  # Also covers the definitions of the features.
MODEL_FILE = "model.safetensors"

_FILE_KIND = "ratings"
_STRENGTH_TERMS = ((0.7, "a strong"), (0.5, "a moderate"), (0.2, "a weak"))  # From Wang et al.


@dataclass(frozen=True)
class ValidationScore:
    srocc: float
    against: str
    """Describes the held-out ratings on which `srocc` was measured."""
    significant: bool = True

    def __str__(self) -> str:
        term = next((term for limit, term in _STRENGTH_TERMS if self.srocc >= limit), "a very weak")
        verdict = f"{term} predictor" if self.significant else "not shown to beat chance"
        return f"{verdict}: Spearman {self.srocc:.2f} with {self.against}"


@dataclass(frozen=True)
class Model:
    name: str
    extractor: FeatureExtractor
    steps: Sequence[Step]
    mean_features: FloatArray
    target_description: str
    validation: ValidationScore
    lower_is_better: bool = False

    def predict(self, features: FloatArray) -> FloatArray:
        """Return one score per row of `self.extractor.extract(items)`."""
        return apply_steps(self.steps, features)

    def compute_drivers(self, row: FloatArray) -> dict[str, float]:
        """Return the score of `row` minus its score with each feature family at its mean."""
        families = self.extractor.families
        variants = np.tile(row, (1 + len(families), 1))
        for variant, columns in zip(variants[1:], families.values(), strict=True):
            variant[columns] = self.mean_features[columns]
        score, *ablated_scores = self.predict(variants).tolist()
        return dict(zip(families, (score - ablated for ablated in ablated_scores), strict=True))

    def save(self, path: Path) -> None:
        arrays = {"typical": self.mean_features}
        for index, step in enumerate(self.steps):
            arrays |= {f"{index}.{name}": array for name, array in vars(step).items()}
        settings = {
            "format": FORMAT_VERSION,
            "name": self.name,
            "features": asdict(self.extractor),
            "steps": [STEP_KINDS[type(step)] for step in self.steps],
            "predicts": self.target_description,
            "evidence": asdict(self.validation),
            "lower_is_better": self.lower_is_better,
        }
        save_arrays(path, _FILE_KIND, arrays, settings)

    @staticmethod
    def load(path: Path) -> "Model":
        """Load a model file or an output directory of `ratings fit`. No stored code is executed."""
        path = path / MODEL_FILE if path.is_dir() else path
        arrays, settings = load_arrays(path, _FILE_KIND, "`harmonize ratings fit`")
        try:
            if (version := settings["format"]) != FORMAT_VERSION:
                raise HarmonizeError(f"format={version}; expected {FORMAT_VERSION}")
            options = {key: tuple(map(str, names)) for key, names in settings["features"].items()}
            steps = []
            for index, step_type in enumerate(STEP_TYPES[kind] for kind in settings["steps"]):
                steps.append(step_type(*(arrays[f"{index}.{x.name}"] for x in fields(step_type))))
            evidence = settings["evidence"]
            is_significant = bool(evidence.get("significant", True))
            model = Model(
                str(settings["name"]),
                FeatureExtractor(**options),
                steps,
                arrays["typical"],
                str(settings["predicts"]),
                ValidationScore(float(evidence["srocc"]), str(evidence["against"]), is_significant),
                bool(settings["lower_is_better"]),
            )
            (score,) = model.predict(model.mean_features.reshape(1, len(model.extractor.names)))
            if score.shape or not np.isfinite(score):
                raise ValueError("the prediction is not a finite scalar")
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise HarmonizeError(
                f"{path}: this model is damaged, or is from a later release ({error}). "
                "Upgrade harmonize, or fit it again."
            ) from None
        return model
