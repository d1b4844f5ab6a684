"""The mapping models, and their weights files."""

from pathlib import Path

from harmonize.bundled import CHECKPOINT_DIRECTORY
from harmonize.errors import HarmonizeError
from harmonize.mapping.affine import PixelAffine
from harmonize.mapping.corrector import Corrector
from harmonize.storage.weights import load_weights, save_weights

MappingModel = Corrector | PixelAffine
_MODELS: dict[str, type[MappingModel]] = {model.kind: model for model in (Corrector, PixelAffine)}
DEFAULT_WEIGHTS = CHECKPOINT_DIRECTORY / "mapping.safetensors"


def save_model(model: MappingModel, path: Path) -> None:
    settings = {"model": model.kind, "widths": list(model.widths)}
    save_weights(path, "mapping", model.state_dict(), settings)


def load_model(path: Path = DEFAULT_WEIGHTS) -> MappingModel:
    tensors, settings = load_weights(path, "mapping")
    try:
        model = _MODELS[settings["model"]](tuple(settings["widths"]))
        model.load_state_dict(tensors)
    except (KeyError, TypeError, RuntimeError):
        raise HarmonizeError(f"{path}: the tensors do not match the model in its header.") from None
    return model.eval().requires_grad_(False)
