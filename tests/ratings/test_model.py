from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from harmonize import HarmonizeError
from harmonize.ratings.features.sets import FeatureExtractor, Item
from harmonize.ratings.features.theme import parse_theme
from harmonize.ratings.model import Model, ValidationScore
from harmonize.ratings.steps import STEP_TYPES, Linear
from harmonize.storage.weights import load_weights, save_weights

FORMATS_DIRECTORY = Path(__file__).parents[1] / "formats"
EXPECTED_SCORES = {
    "svr": 3.3602,
    "grnn": 3.218,
    "classifier": 0.99363,
    "forest": 3.6548,
    "gep": 3.18,
    "theme": 4.3277,
    "pair": 1.3508,
}


@pytest.mark.parametrize(("name", "expected"), EXPECTED_SCORES.items())
def test_format_1_model_score_is_unchanged(demo, name, expected):
    model = Model.load(FORMATS_DIRECTORY / f"ratings-{name}-1.safetensors")
    item = Item(
        "",
        demo / "poster.png",
        demo / "poster.png",
        parse_theme("#264653,#2a9d8f,#e9c46a"),
        (0.3, -0.4),
    )
    assert model.predict(model.extractor.extract([item])).item() == pytest.approx(
        expected, rel=2e-3
    )


def test_format_1_files_cover_every_step_type():
    models = map(Model.load, FORMATS_DIRECTORY.glob("ratings-*-1.safetensors"))
    assert {type(step) for model in models for step in model.steps} == set(STEP_TYPES.values())


@pytest.mark.parametrize("name", EXPECTED_SCORES)
def test_saved_step_kinds_and_array_keys_match_format_1(tmp_path, name):
    path = FORMATS_DIRECTORY / f"ratings-{name}-1.safetensors"
    Model.load(path).save(tmp_path / "model")
    expected_arrays, expected_settings = load_weights(path, "ratings")
    arrays, settings = load_weights(tmp_path / "model", "ratings")
    assert settings["steps"] == expected_settings["steps"]
    assert (set(arrays), set(settings)) == (set(expected_arrays), set(expected_settings))


def test_insignificant_model_is_not_called_a_predictor_after_loading(tmp_path):
    model = Model.load(FORMATS_DIRECTORY / "ratings-gep-1.safetensors")
    replace(model, validation=ValidationScore(0.36, "x", False)).save(tmp_path / "model")
    expected = "not shown to beat chance: Spearman 0.36 with x"
    assert str(Model.load(tmp_path / "model").validation) == expected


def test_linear_model_drivers_equal_its_terms(tmp_path):
    steps = [Linear(np.array([2.0, -3.0]), np.array(1.0))]
    model = Model(
        "m",
        FeatureExtractor(("columns",), ("a", "b")),
        steps,
        np.ones(2),
        "r",
        ValidationScore(0.3, "x"),
    )
    model.save(tmp_path / "model.safetensors")
    loaded = Model.load(tmp_path)
    assert loaded.compute_drivers(np.array([2.0, 3.0])) == {"a": 2, "b": -6}
    assert replace(loaded, steps=(), mean_features=None) == replace(
        model, steps=(), mean_features=None
    )
    assert str(loaded.validation) == "a weak predictor: Spearman 0.30 with x"


@pytest.mark.parametrize(
    "corrupt_model",
    [
        lambda arrays, settings: settings.update(format=2),
        lambda arrays, settings: settings["steps"].append("unknown"),
        lambda arrays, settings: settings["features"].update(columns=["x"]),
        lambda arrays, settings: arrays.pop("typical"),
        lambda arrays, settings: arrays["2.children"].zero_(),
    ],
)
def test_corrupt_or_newer_model_is_rejected(tmp_path, corrupt_model):
    arrays, settings = load_weights(FORMATS_DIRECTORY / "ratings-forest-1.safetensors", "ratings")
    arrays = {name: array.clone() for name, array in arrays.items()}
    corrupt_model(arrays, settings)
    save_weights(tmp_path / "m", "ratings", arrays, settings)
    with pytest.raises(HarmonizeError, match="damaged, or is from a later release"):
        Model.load(tmp_path / "m")
