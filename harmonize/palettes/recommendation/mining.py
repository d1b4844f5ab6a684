"""Mine a library from a collection by grouping similar palettes (the paper's section III-B)."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from harmonize.arrays import FloatArray
from harmonize.palettes import fuzzy
from harmonize.palettes.collection import Collection, Indices
from harmonize.palettes.library import Library, PaletteGroup
from harmonize.palettes.palette import Palette, reduce_shares
from harmonize.palettes.recommendation.color_pairs import fit_pair_model
from harmonize.palettes.recommendation.garments import get_default_weight
from harmonize.palettes.settings import MiningSettings

MAX_GROUPS = 2000  # the limit on open groups keeps mining linear in the collection size
_EXAMPLE_COUNT, _MIN_TAG_SHARE = 4, 0.05
_MAX_COLORS, _MIN_SHARE, _MERGE_RADIUS = 6, 0.05, 10.0


def mine_palettes(collection: Collection, settings: MiningSettings) -> Library:
    """If no group reaches `settings.min_support`, the largest group is kept."""
    weights = collection.compute_color_weights(get_default_weight)
    weights /= np.bincount(collection.item_by_color, weights)[collection.item_by_color]
    signatures = fuzzy.compute_signatures(collection.compute_histograms(weights))
    labels = cluster_signatures(signatures, settings.threshold)

    counts = np.bincount(labels)
    kept = np.argsort(-counts, kind="stable")[:MAX_GROUPS]
    kept = kept[: max(1, np.count_nonzero(counts / len(labels) >= settings.min_support))]
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(counts))
    color_starts = collection.piece_starts[collection.item_starts]
    tag_totals = Counter(tag for tags in collection.tags for tag in tags)

    def summarize_group(items: Indices) -> PaletteGroup:
        support = len(items) / len(collection)
        colors = np.concatenate([np.arange(*color_starts[item : item + 2]) for item in items])
        order = np.argsort(-signatures[items] @ signatures[items].sum(0), kind="stable")
        tags = Counter(tag for item in items for tag in collection.tags[item])
        common = [tag for tag, count in tags.most_common() if count / len(items) >= _MIN_TAG_SHARE]
        frequent_tags = tuple(tag for tag in common if tags[tag] / tag_totals[tag] >= support)
        palette = _compute_mean_palette(collection.colors[colors], weights[colors] / len(items))
        examples = tuple(items[order[:_EXAMPLE_COUNT]].tolist())
        return PaletteGroup(palette, len(items), support, examples, frequent_tags)

    groups = tuple(summarize_group(members[label]) for label in kept)
    return Library(groups, fit_pair_model(collection, settings.seed), collection, settings)


def cluster_signatures(
    signatures: FloatArray, threshold: float, capacity: int = MAX_GROUPS
) -> Indices:
    """Assign each signature to the nearest group within `threshold`, or else to a new group.

    The paper averages the difference from every member. Similarity is a dot product, so that equals
    one product with the group's mean. At `capacity` open groups, the oldest smallest one is closed.
    """
    means = np.zeros((capacity, signatures.shape[1]), signatures.dtype)
    counts, slot_labels = np.zeros(capacity, int), np.zeros(capacity, int)
    labels, group_count = np.empty(len(signatures), np.intp), 0
    for index, signature in enumerate(signatures):
        similarities = means[: max(group_count, 1)] @ signature
        slot = similarities.argmax()
        if not group_count or 1 - similarities[slot] > threshold:
            slot = (counts * len(labels) + slot_labels).argmin()
            counts[slot], slot_labels[slot], group_count = 0, group_count, group_count + 1
        counts[slot] += 1
        means[slot] += (signature - means[slot]) / counts[slot]
        labels[index] = slot_labels[slot]
    return labels


def _compute_mean_palette(colors: NDArray[np.uint8], weights: FloatArray) -> Palette:
    """The dominant fuzzy colors of `colors`, each represented by the mean of its members."""
    weighted = np.column_stack([colors * weights[:, None], weights])
    chunks = np.array_split(np.arange(len(colors)), 1 + len(colors) // 8192)
    sums = np.sum([fuzzy.compute_memberships(colors[i]).T @ weighted[i] for i in chunks], axis=0)
    sums = sums[sums[:, 3] > 0]
    means, shares = sums[:, :3] / sums[:, 3:], sums[:, 3]
    distances = fuzzy.compute_distances(means)
    reduced = reduce_shares(shares, distances, _MERGE_RADIUS, _MIN_SHARE, _MAX_COLORS)
    return Palette.from_colors(means, reduced)
