"""The top items of a ranking, each with the reasons for its score.

Counts are taken from the library's items. The pair model generalizes across similar colors, so its
odds are not observed rates, and only their sign is reported.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from harmonize.color.hex_colors import RGB, rgb_to_hex
from harmonize.palettes import fuzzy
from harmonize.palettes.collection import Collection, CollectionItem
from harmonize.palettes.pair_model import PairModel
from harmonize.palettes.recommendation.color_pairs import find_color_pairs
from harmonize.palettes.recommendation.color_words import COMMON_NAMES, get_common_name
from harmonize.palettes.recommendation.profile import Profile
from harmonize.palettes.recommendation.ranking import Ranking
from harmonize.palettes.settings import Scorer

_MIN_LOG_ODDS = 0.1
PairCounts = Counter[frozenset[str]]


@dataclass(frozen=True)
class Reason:
    text: str
    colors: tuple[RGB, ...] = ()  # those that `text` names, for swatches


@dataclass(frozen=True)
class RankedItem:
    rank: int
    item: CollectionItem
    score: float
    harmony: float
    liking: float | None
    palette_number: int  # of the nearest library palette, starting at 1
    reasons: tuple[Reason, ...]


def list_top_items(ranking: Ranking, count: int) -> Iterator[RankedItem]:
    model = ranking.library.pair_model if ranking.scorer is Scorer.LEARNED else None
    pair_counts = count_name_pairs(ranking.library.collection) if model else PairCounts()
    for rank, index in enumerate(ranking.order[:count].tolist(), 1):
        item, number = ranking.catalog[index], int(ranking.nearest[index]) + 1
        score, harmony = float(ranking.score[index]), float(ranking.harmony[index])
        reasons = [Reason(f"Similarity to palette {number} is {ranking.similarity[index]:.2f}.")]
        if model:
            reasons[:0] = _explain_pairs(item, ranking, model, pair_counts)
        elif harmony == 1:
            reasons = [Reason(f"Palette {number} has every color of the look.")]
        if ranking.profile:
            reasons.append(_explain_liking(item, ranking.profile))
        liking = None if ranking.liking is None else float(ranking.liking[index])
        yield RankedItem(rank, item, score, harmony, liking, number, tuple(reasons))


def count_name_pairs(collection: Collection) -> PairCounts:
    """For each unordered pair of `COMMON_NAMES`, the number of items with such a color pair."""
    name_ids = np.array([COMMON_NAMES.index(name) for name in COMMON_NAMES])
    ids = name_ids[fuzzy.classify_colors(collection.colors)]
    pairs, size = find_color_pairs(collection), len(COMMON_NAMES)
    first, second = ids[pairs.first], ids[pairs.second]
    pair_ids = np.minimum(first, second) * size + np.maximum(first, second)
    keys = np.sort(collection.item_by_color[pairs.first] * size**2 + pair_ids)
    counts = np.bincount(keys[np.diff(keys, prepend=-1) > 0] % size**2).tolist()  # once per item
    name_pairs = product(COMMON_NAMES, repeat=2)
    return Counter({frozenset(p): n for p, n in zip(name_pairs, counts, strict=False) if n})


def _explain_pairs(
    item: CollectionItem, ranking: Ranking, model: PairModel, pair_counts: PairCounts
) -> list[Reason]:
    """The color pairs that raise and lower harmony the most, in descending order of magnitude."""
    own, worn = (
        [list(zip(piece.palette.colors, piece.palette.shares, strict=True)) for piece in pieces]
        for pieces in (item.pieces, ranking.query.worn)
    )
    piece_pairs = [*combinations(own, 2), *product(own, worn)]
    pairs = [pair for first, second in piece_pairs for pair in product(first, second)]
    if not (pairs := pairs or list(combinations(own[0], 2))):
        return [Reason("It has one color, so there is no pair to score.")]
    embeddings = model.embed_colors([color for pair in pairs for color, _ in pair])
    log_odds = model.predict_log_odds(embeddings[::2], embeddings[1::2])
    contributions = log_odds * [first[1] * second[1] for first, second in pairs]

    reasons = []
    extremes = (contributions.argmax(), 1), (contributions.argmin(), -1)
    for index, sign in sorted(extremes, key=lambda extreme: -abs(contributions[extreme[0]])):
        if sign * log_odds[index] > _MIN_LOG_ODDS:
            colors = tuple(color for color, _ in pairs[index])
            count = pair_counts[frozenset(map(get_common_name, colors))]
            text = (
                f"{' with '.join(map(_describe_color, colors)).capitalize()} "
                f"{'raises' if sign > 0 else 'lowers'} harmony"
                f"{'' if count else ', by estimate only'}; {count} of the "
                f"{len(ranking.library.collection)} mined looks pair these color names."
            )
            reasons.append(Reason(text, colors))
    return reasons or [Reason("No color pair has a notable effect on harmony.")]


def _explain_liking(item: CollectionItem, profile: Profile) -> Reason:
    color = max(item.pieces, key=lambda piece: profile.get_weight(piece.kind)).palette.colors[0]
    rating = fuzzy.compute_memberships(color) @ profile.ratings
    text = f"Liking for its main color, {_describe_color(color)}, is {rating:.2f}."
    return Reason(text, (color,))


def _describe_color(color: RGB) -> str:
    return f"{get_common_name(color)} ({rgb_to_hex(color)})"
