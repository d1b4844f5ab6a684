from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from harmonize.errors import HarmonizeError
from harmonize.palettes import fuzzy, pair_model
from harmonize.palettes.collection import Collection, CollectionItem, ItemPiece, load_index
from harmonize.palettes.library import is_library, load_library, save_library
from harmonize.palettes.palette import Palette
from harmonize.palettes.recommendation import color_pairs
from harmonize.palettes.recommendation.mining import cluster_signatures, mine_palettes
from harmonize.palettes.settings import MiningSettings
from harmonize.storage import weights

FORMATS = Path(__file__).parents[2] / "formats"
NAVY, WHITE, RED, BLACK = (25, 35, 100), (245, 245, 245), (210, 20, 30), (15, 15, 15)


@pytest.fixture(scope="module")
def library(two_style_collection):
    return mine_palettes(two_style_collection, MiningSettings())


def make_random_signatures(count):
    colors = np.random.default_rng(0).integers(256, size=(count, 3, 3))
    return fuzzy.compute_signatures(fuzzy.compute_memberships(colors).sum(1).astype(float))


def test_clustering_equals_papers_comparison_with_every_member():
    signatures, groups, labels = make_random_signatures(200), [], []
    for signature in signatures:
        means = [np.mean([1 - signature @ member for member in members]) for members in groups]
        if not groups or min(means) > 0.3:
            means.append(0)
            groups.append([])
        labels.append(np.argmin(means))
        groups[labels[-1]].append(signature)
    assert 10 < len(groups) < 150
    assert cluster_signatures(signatures, 0.3).tolist() == labels


def test_late_cluster_is_found_at_full_capacity():
    signatures = make_random_signatures(60)
    late = np.vstack(
        [signatures[:30], *([signatures[-1], outlier] for outlier in signatures[30:50])]
    )
    assert len(set(cluster_signatures(late, 0.01, capacity=5)[30::2])) == 1


def test_synthetic_styles_are_recovered_with_support_tags_and_examples(library):
    sea, night = library.groups
    assert (sea.support, night.support) == (0.6, 0.4)
    assert (sea.tags, night.tags) == (("sea", "all"), ("night", "all"))
    assert_allclose(sorted(sea.palette.colors), [NAVY, WHITE], atol=3)
    assert_allclose(sorted(night.palette.colors), [BLACK, RED], atol=3)
    assert all(library.collection.names[index].startswith("night") for index in night.examples)
    assert library.nearest(Palette.from_uniform_colors((160, 0, 0), (60, 60, 60))) == night.palette


@pytest.mark.parametrize(("support", "expected_count"), [(0.4, 2), (0.41, 1), (0.9, 1)])
def test_min_support_drops_small_groups_but_keeps_largest(
    two_style_collection, support, expected_count, monkeypatch
):
    monkeypatch.setattr(color_pairs, "MIN_ITEM_COUNT", 1000)
    assert (
        len(mine_palettes(two_style_collection, MiningSettings(min_support=support)).groups)
        == expected_count
    )


def test_fit_matches_scikit_learn_and_log_odds_are_linear_in_features():
    rng = np.random.default_rng(0)
    colors = rng.integers(256, size=(2, 2000, 3))
    inputs = pair_model.compute_pair_features(*pair_model.encode_colors(colors))
    labels = inputs @ rng.normal(size=pair_model.FEATURE_COUNT) + rng.logistic(size=2000) > 0
    oracle = LogisticRegression(alpha=0.5, fit_intercept=False, tol=1e-9, max_iter=1000)
    oracle.fit(inputs.astype(float), labels)
    model = pair_model.PairModel(color_pairs.fit_logistic(inputs, labels, 0.5), np.ones(93))
    first, second = map(model.embed_colors, colors)
    assert_allclose(
        model.predict_log_odds(first, second), oracle.decision_function(inputs), atol=2e-3
    )
    assert_allclose(
        model.predict_log_odds(first, second), model.predict_log_odds(second, first), atol=1e-4
    )


def test_synthetic_schemes_are_separated_from_mixtures():
    rng = np.random.default_rng(5)
    schemes = rng.integers(256, size=(12, 2, 3))
    worn = (schemes[rng.integers(12, size=200)] + rng.normal(0, 8, (200, 2, 3))).clip(0, 255)
    items = [
        CollectionItem(
            "",
            (
                ItemPiece(Palette.from_uniform_colors(top), "shirt"),
                ItemPiece(Palette.from_uniform_colors(bottom), "pants"),
            ),
        )
        for top, bottom in worn.astype(int).tolist()
    ]
    model = color_pairs.fit_pair_model(Collection.from_items(items), 0)
    log_odds = model.predict_log_odds(
        model.embed_colors(schemes[:, 0])[:, None], model.embed_colors(schemes[:, 1])
    )
    assert roc_auc_score(np.eye(12).ravel(), log_odds.ravel()) > 0.9


def test_distinct_image_colors_do_not_penalize_identical_pairs():
    rng = np.random.default_rng(0)
    choices = np.array([NAVY, WHITE, RED, BLACK, (40, 150, 60), (230, 200, 50), (130, 130, 130)])
    palettes = [rng.permutation(choices)[:3] + rng.integers(-9, 9, (3, 3)) for _ in range(200)]
    items = [
        CollectionItem("", (ItemPiece(Palette.from_colors(colors, np.ones(3))),))
        for colors in palettes
    ]
    model = color_pairs.fit_pair_model(Collection.from_items(items), 0)
    colors = model.embed_colors(choices)
    assert model.predict_log_odds(colors, colors).mean() > -1


def test_library_round_trips(library, tmp_path):
    save_library(library, tmp_path / "looks")
    loaded = load_library(tmp_path / "looks")
    assert (loaded.groups, list(loaded.collection)) == (library.groups, list(library.collection))
    assert_allclose(loaded.pair_model.coefficients, library.pair_model.coefficients)


def test_interrupted_save_keeps_old_library(library, tmp_path, monkeypatch):
    def write_partially(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise KeyboardInterrupt

    save_library(library, tmp_path / "looks")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(KeyboardInterrupt):
        save_library(library, tmp_path / "looks")
    assert load_library(tmp_path / "looks").groups == library.groups


def test_invalid_library_error_names_cause(library, tmp_path, monkeypatch):
    (tmp_path / "cut").write_bytes((FORMATS / "library-1.palettes").read_bytes()[:-50])
    with monkeypatch.context() as patch:
        patch.setattr(weights, "VERSION", 2)
        save_library(library, tmp_path / "newer")
    for path, recognized, message in [
        (tmp_path / "cut", True, "not a whole palette library"),
        (tmp_path / "newer", True, "Upgrade"),
        (tmp_path / "absent", False, "no such file"),
        (FORMATS / "index-1.index", False, "palette index, where palette library"),
    ]:
        assert is_library(path) is recognized
        with pytest.raises(HarmonizeError, match=message):
            load_library(path)


def test_format_1_files_load():
    library = load_library(FORMATS / "library-1.palettes")
    assert (len(library.collection), library.groups[0].tags) == (70, ("classic",))
    navy, white, yellow = library.pair_model.embed_colors(
        [(31, 42, 77), (244, 242, 238), (247, 212, 76)]
    )
    assert (
        library.pair_model.predict_log_odds(navy, white)
        > 0
        > library.pair_model.predict_log_odds(navy, yellow)
    )
    assert load_index(FORMATS / "index-1.index")[0].name == "blue shirt"
