import json
import sys
from dataclasses import replace
from pathlib import Path
from pydoc import locate
from types import ModuleType

import pytest
import yaml

from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.cli.overrides import find_targets
from harmonize.evaluation import cache_keys
from harmonize.evaluation.cache_keys import REVISIONS, KeyBuilder

SHIPPED_PATH = "/opt/checkpoints/mapping.safetensors"


def make_config(target="harmonize.a.Ours", training_overrides=("steps=1",), **build):
    return {
        "method": {"ours": {"build": {"_target_": target, "depth": 1, **build}}},
        "metric": {},
        "reference": "ours",
        "strengths": [],
        "max_side": 8,
        "training": {"root": "data", "output": "training", "overrides": training_overrides},
    }


def make_builder(digest="a", **changes):
    shipped = {"mapping.safetensors": digest, "attention.safetensors": "b"}
    revisions = {"harmonize.a.Ours": "ours/1", "scene": "scene/1"}
    weights = {"ours": {SHIPPED_PATH: digest}}
    builder = KeyBuilder(make_config(), weights, None, make_config(), shipped, revisions)
    return replace(builder, **changes)


def classify_change(*builders):
    old, new = (builder.compute_keys("ours", [], {}) for builder in builders)
    if old["key"] == new["key"]:
        return "none"
    return "upgrade" if old["user_key"] == new["user_key"] else "user"


def test_every_shipped_target_has_a_revision():
    paths = CONFIG_DIRECTORY.glob("met*/*.yaml")
    targets = {x for path in paths for x in find_targets(yaml.safe_load(path.read_text()))}
    assert targets <= set(REVISIONS)
    assert all(locate(target) for target in REVISIONS if target != "scene")


def test_kinds_of_format_1_still_exist():
    old = json.loads(Path(cache_keys.__file__).with_name("format_1.json").read_text())["revisions"]
    old_kinds, kinds = ({x.partition("/")[0] for x in table.values()} for table in (old, REVISIONS))
    assert old_kinds <= kinds


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"config": make_config(device="cuda")}, "none"),
        (
            {
                "config": make_config("harmonize.b.Renamed"),
                "revisions": {"harmonize.b.Renamed": "ours/1", "scene": "scene/1"},
            },
            "none",
        ),
        ({"digest": "retrained"}, "upgrade"),
        ({"revisions": {"harmonize.a.Ours": "ours/2", "scene": "scene/1"}}, "upgrade"),
        ({"config": make_config(depth=2), "defaults": make_config(depth=2)}, "upgrade"),
        ({"config": make_config(depth=2)}, "user"),
        ({"weights": {"ours": {"mine.safetensors": "c"}}}, "user"),
    ],
)
def test_change_is_attributed_to_upgrade_or_user(changes, expected):
    assert classify_change(make_builder(), make_builder(**changes)) == expected


@pytest.mark.parametrize(
    ("overrides", "expected"), [(["steps=1"], "upgrade"), (["steps=2"], "user")]
)
def test_retrained_weights_are_attributed_by_training_overrides(overrides, expected):
    old = make_builder(weights={"ours": {"training/a/weights.safetensors": "c"}})
    weights = {"ours": {"training/b/weights.safetensors": "d"}}
    new = make_builder(weights=weights, config=make_config(training_overrides=overrides))
    assert classify_change(old, new) == expected


def test_editing_user_module_changes_both_keys(tmp_path, monkeypatch):
    builder, keys = make_builder(config=make_config("user_module.Method")), []
    for source in ("depth = 1", "depth = 2"):
        (tmp_path / "user_module.py").write_text(source)
        module = ModuleType("user_module")
        module.__file__ = str(tmp_path / "user_module.py")
        monkeypatch.setitem(sys.modules, "user_module", module)
        keys.append(builder.compute_keys("ours", [], {}))
    assert keys[0]["key"] != keys[1]["key"]
    assert keys[0]["user_key"] != keys[1]["user_key"]
