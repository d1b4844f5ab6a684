"""The paper's preference score (its eq. 1) for every item of a catalog, worn with a given look."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harmonize.arrays import FloatArray
from harmonize.errors import HarmonizeError
from harmonize.palettes import fuzzy
from harmonize.palettes.collection import Collection, CollectionItem, Indices, ItemPiece
from harmonize.palettes.library import Library
from harmonize.palettes.pair_model import PairModel
from harmonize.palettes.recommendation import garments
from harmonize.palettes.recommendation.color_pairs import find_color_pairs, log_odds_to_probability
from harmonize.palettes.recommendation.color_words import match_fuzzy_colors
from harmonize.palettes.recommendation.name_index import normalize_text
from harmonize.palettes.recommendation.profile import Profile
from harmonize.palettes.settings import Scorer

_MIN_COLOR_SHARE = 0.3  # of an item, for it to match a `Query.colors` phrase
_CHUNK_SIZE = 8192

BoolMask = NDArray[np.bool_]


@dataclass(frozen=True)
class Query:
    worn: tuple[ItemPiece, ...] = ()  # the garments that each item is combined with
    styles: Sequence[str] = ()
    colors: Sequence[str] = ()
    kinds: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Ranking:
    """Every array but `order` has one entry for each item of the catalog."""

    catalog: Collection
    library: Library
    query: Query
    profile: Profile | None
    scorer: Scorer
    order: Indices
    """Indices of the items that match the query, in descending order of score."""
    score: FloatArray
    harmony: FloatArray
    liking: FloatArray | None
    nearest: Indices
    """The index of the library group nearest to the item combined with `query.worn`."""
    similarity: FloatArray


def rank_catalog(
    catalog: Collection,
    library: Library,
    query: Query,
    profile: Profile | None = None,
    scorer: Scorer = Scorer.LEARNED,
) -> Ranking:
    """Without `profile` the score is harmony. Without a pair model the scorer is `PAPER`."""
    get_weight = profile.get_weight if profile else garments.get_default_weight
    worn = Collection.from_items([CollectionItem("", query.worn)] if query.worn else [])
    item_histograms = catalog.compute_histograms(catalog.compute_color_weights(get_weight))
    worn_histogram = worn.compute_histograms(worn.compute_color_weights(get_weight)).sum(0)
    histograms = item_histograms + worn_histogram

    groups, tagged = _filter_by_style(catalog, library, query.styles)
    group_signatures = library.signatures[groups].astype(np.float32)
    similarities = fuzzy.compute_signatures(histograms) @ group_signatures.T
    if scorer is Scorer.PAPER or library.pair_model is None:
        scorer = Scorer.PAPER
        # A palette that contains the look scores 1 and takes precedence over similar palettes.
        keys = similarities + _find_containing_groups(catalog, worn, library, groups)
        nearest_groups, harmony = keys.argmax(1), keys.max(1).clip(0, 1)
    else:
        nearest_groups = similarities.argmax(1)
        harmony = _compute_learned_harmony(catalog, worn, library.pair_model)
        if len(groups) < len(library.groups):
            harmony = (harmony + similarities.max(1)) / 2
    similarity = similarities[np.arange(len(nearest_groups)), nearest_groups].clip(0, 1)

    liking = None if profile is None else histograms @ profile.ratings / histograms.sum(1)
    score = harmony if liking is None else (liking + harmony) / 2
    is_match = tagged & _filter_by_color(item_histograms, query.colors)
    is_match &= _filter_by_kind(catalog, query)
    order = np.lexsort([-similarity.round(5), -score.round(5)])
    order, nearest = order[is_match[order]], groups[nearest_groups]
    return Ranking(
        catalog, library, query, profile, scorer, order, score, harmony, liking, nearest, similarity
    )


def _compute_learned_harmony(catalog: Collection, worn: Collection, model: PairModel) -> FloatArray:
    """The sigmoid of the summed log-odds of the garment pairs that each item adds; 0.5 for none.

    Pairs share garments and are correlated, so the sum is divided by the square root of the count.
    """
    colors = model.embed_colors(catalog.colors)
    pairs = find_color_pairs(catalog, within_single_pieces=not len(worn))
    items = catalog.item_by_color[pairs.first]
    with_worn = np.zeros(len(colors))
    for color, share in zip(model.embed_colors(worn.colors), worn.shares, strict=True):
        with_worn += share * model.predict_log_odds(colors, color)

    log_odds = np.empty(len(items), np.float32)
    for start in range(0, len(items), _CHUNK_SIZE):
        span = slice(start, start + _CHUNK_SIZE)
        first, second = colors[pairs.first[span]], colors[pairs.second[span]]
        log_odds[span] = model.predict_log_odds(first, second)
    within = np.bincount(items, pairs.weights * log_odds, len(catalog))
    across = np.bincount(catalog.item_by_color, catalog.shares * with_worn)
    count = np.bincount(items, pairs.weights, len(catalog))
    count = count + np.diff(catalog.item_starts) * len(worn.kinds)
    return log_odds_to_probability((within + across) / np.sqrt(count.clip(1)))


def _find_containing_groups(
    catalog: Collection, worn: Collection, library: Library, groups: Indices
) -> BoolMask:
    """For each item and group, whether its palette has every fuzzy color of the look."""
    items = (CollectionItem("", (ItemPiece(library.groups[index].palette),)) for index in groups)
    is_missing = 1 - _mark_fuzzy_colors(Collection.from_items(items))
    return (_mark_fuzzy_colors(catalog) + _mark_fuzzy_colors(worn).sum(0)) @ is_missing.T == 0


def _mark_fuzzy_colors(collection: Collection) -> FloatArray:
    """An (N, 93) indicator of the fuzzy colors that each item's colors are classified as."""
    indicator = np.zeros((len(collection), len(fuzzy.NAMES)), np.float32)
    indicator[collection.item_by_color, fuzzy.classify_colors(collection.colors)] = 1
    return indicator


def _filter_by_style(
    catalog: Collection, library: Library, styles: Sequence[str]
) -> tuple[Indices, BoolMask]:
    """Select the groups and the items that have any of `styles`; all of them if none has."""
    requested = set(map(normalize_text, styles))
    group_tags = [group.tags for group in library.groups]
    known = {tag for tags in (*group_tags, *catalog.tags) for tag in tags}
    if unknown := requested - known:
        hint = f"Choose from: {', '.join(sorted(known)[:30])}." if known else "Omit the option."
        raise HarmonizeError(f"no palette and no item has the style {min(unknown)!r}. {hint}")

    def match_tags(tagged: Sequence[Sequence[str]]) -> BoolMask:
        mask = np.array([not requested.isdisjoint(tags) for tags in tagged])
        return mask if mask.any() else ~mask

    return np.flatnonzero(match_tags(group_tags)), match_tags(catalog.tags)


def _filter_by_color(histograms: FloatArray, phrases: Sequence[str]) -> BoolMask:
    if not phrases:
        return np.ones(len(histograms), bool)
    matches = np.any([match_fuzzy_colors(phrase) for phrase in phrases], axis=0)
    return histograms[:, matches].sum(1) >= _MIN_COLOR_SHARE * histograms.sum(1)


def _filter_by_kind(catalog: Collection, query: Query) -> BoolMask:
    """Select items of `query.kinds`; if that is empty, those whose slot is not occupied."""
    occupied = {slot for piece in query.worn for slot in garments.get_occupied_slots(piece.kind)}

    def matches_kind(kind: str, requested: str) -> bool:
        names = (kind, garments.find_kind(kind), garments.get_slot(kind))
        return garments.stem_kind(requested) in map(garments.stem_kind, filter(None, names))

    kinds = set(catalog.kinds)
    allowed = set() if query.kinds else {x for x in kinds if garments.get_slot(x) not in occupied}
    for requested in query.kinds:
        if not (matches := {kind for kind in kinds if matches_kind(kind, requested)}):
            known = sorted({*kinds, *map(garments.get_slot, kinds)} - {""})
            hint = f"Choose from: {', '.join(known[:40])}." if known else "Omit the option."
            raise HarmonizeError(f"no item is of the kind {requested!r}. {hint}")
        allowed |= matches
    return np.bincount(catalog.item_by_piece, [kind in allowed for kind in catalog.kinds]) > 0
