import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from harmonize.errors import HarmonizeError
from harmonize.palettes.collection import Collection
from harmonize.palettes.recommendation.garments import find_kind, get_default_weight
from harmonize.palettes.recommendation.mining import mine_palettes
from harmonize.palettes.recommendation.profile import Profile
from harmonize.palettes.recommendation.ranking import Query, rank_catalog
from harmonize.palettes.recommendation.reasons import Reason, list_top_items
from harmonize.palettes.recommendation.relevance import RetrievalMetrics
from harmonize.palettes.settings import MiningSettings, Scorer


@pytest.fixture(scope="module")
def library(two_style_collection):
    return mine_palettes(two_style_collection, MiningSettings())


@pytest.fixture(scope="module")
def name_ranker(library, look_factory):
    catalog = Collection.from_items(
        [
            look_factory("red", ("party",), shirt="#d2141e"),
            look_factory("white", blouse="#f5f5f5"),
            look_factory("jeans", jeans="#192364"),
            look_factory("boots", boots="#0f0f0f"),
        ]
    )

    def rank_names(query, **options):
        return [
            catalog.names[index] for index in rank_catalog(catalog, library, query, **options).order
        ]

    return rank_names


def test_papers_first_example(look_factory):
    """A dress liked 0.8 and a bag liked 0.5, both in one palette. The paper prints 0.83, but
    its eq. 1 gives ((0.8 * 1 + 0.5 * 0.5) / 1.5 + 1) / 2 = 0.85."""
    dress, bag = look_factory(dress="#e01010"), look_factory(bag="#101010")
    library = mine_palettes(
        Collection.from_items([look_factory(dress="#e01010", bag="#101010", hat="#fff")]),
        MiningSettings(),
    )
    profile = Profile.from_entries([("red", 0.8), ("black", 0.5)], [])
    arguments = Collection.from_items([bag]), library, Query(dress.pieces)

    (user,) = list_top_items(rank_catalog(*arguments, profile, Scorer.PAPER), 1)
    (guest,) = list_top_items(rank_catalog(*arguments, None, Scorer.PAPER), 1)
    assert (user.liking, user.harmony, user.score) == pytest.approx((0.7, 1, 0.85))
    assert (guest.liking, guest.score) == (None, 1)
    assert guest.reasons == (Reason("Palette 1 has every color of the look."),)


def test_look_outside_all_palettes_scores_similarity_to_nearest(library, look_factory):
    catalog = Collection.from_items([look_factory(pants="#192364", shirt="#f5f5f5", hat="#20c020")])
    ranking = rank_catalog(catalog, library, Query(), scorer=Scorer.PAPER)
    # The palette covers 6/7 of the look's weight, and the rest is dissimilar to all its colors.
    assert (ranking.harmony[0], ranking.nearest[0]) == (pytest.approx((6 / 7) ** 0.5, abs=0.02), 0)


@pytest.mark.parametrize("scorer", Scorer)
def test_cooccurring_colors_rank_first(name_ranker, look_factory, scorer):
    for pants, shirts in (("#192364", ["white", "red"]), ("#0f0f0f", ["red", "white"])):
        assert (
            name_ranker(Query(look_factory(pants=pants).pieces, kinds=["top"]), scorer=scorer)
            == shirts
        )


def test_unseen_colors_score_near_chance(library, look_factory):
    unseen_colors = ("#2fa84f", "#f5d24f", "#00e0e0", "#ff40ff", "#f57c1f")
    catalog = Collection.from_items(look_factory(shirt=color) for color in unseen_colors)
    assert (
        rank_catalog(catalog, library, Query(look_factory(pants="#192364").pieces)).score.max()
        < 0.55
    )


def test_score_is_equal_for_worn_and_listed_garment(library, look_factory):
    full_look = Collection.from_items([look_factory(pants="#192364 #444", shirt="#d2141e #fff")])
    shirt, worn = (
        Collection.from_items([look_factory(shirt="#d2141e #fff")]),
        look_factory(pants="#192364 #444").pieces,
    )
    expected = rank_catalog(full_look, library, Query()).score
    assert rank_catalog(shirt, library, Query(worn)).score == pytest.approx(expected, abs=1e-5)


def test_profile_breaks_harmony_ties(name_ranker):
    profile = Profile.from_entries([("red", 1), ("white", 0)], [])
    assert name_ranker(Query(), profile=profile)[::3] == ["red", "white"]


def test_query_filters_catalog(name_ranker, look_factory):
    assert name_ranker(Query(colors=["navy"])) == ["jeans"]
    assert name_ranker(Query(kinds=["Shoes"])) == name_ranker(Query(kinds=["boot"])) == ["boots"]
    assert name_ranker(Query(styles=["Party"])) == ["red"]
    assert name_ranker(Query(look_factory(dress="#d2141e").pieces)) == ["boots"]
    assert set(name_ranker(Query(styles=["night"]))[:2]) == {"red", "boots"}
    assert set(name_ranker(Query(styles=["sea"]))[:2]) == {"white", "jeans"}
    with pytest.raises(HarmonizeError, match="Choose from: all, night, party, sea"):
        name_ranker(Query(styles=["retro"]))


@pytest.mark.parametrize(
    ("text", "kind", "weight"),
    [
        ("Dresses/0412.jpg", "dresses", 1),
        ("tops/T-Shirt_2.jpg", "t-shirt", 0.75),
        ("blouse short sleeves", "blouse", 0.75),
        ("dress shoes", "shoes", 0.5),
        ("watches", "watches", 0.25),
        ("cap", "cap", 0.25),
        ("cape", "cape", 0.75),
        ("sofa", "", 1),
    ],
)
def test_kinds_get_papers_weights(text, kind, weight):
    assert (find_kind(text), get_default_weight(text)) == (kind, weight)


def test_precision_and_recall():
    order = np.random.default_rng(0).permutation(50)
    relevant = {*order[[0, 3, 4, 20]]}
    expected = average_precision_score([index in relevant for index in order], -np.arange(50))
    assert RetrievalMetrics.from_ranking(order, relevant, 10) == RetrievalMetrics(
        0.3, 0.75, pytest.approx(expected)
    )
    assert RetrievalMetrics.from_ranking([1, 2], {2, 3}, 10) == RetrievalMetrics(0.5, 0.5, 0.25)
