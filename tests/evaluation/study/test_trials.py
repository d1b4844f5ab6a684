from collections import Counter

import pytest
from PIL import Image

from harmonize.errors import HarmonizeError
from harmonize.evaluation.study.trials import (
    BLOCK_SIZE,
    RatingTrial,
    create_trials,
    find_results,
    sample_inputs,
    shuffle_trials,
)

TRIALS_BY_INPUT = [
    [RatingTrial(method, index, None, "") for method in "abc"] for index in range(20)
]


def test_order_is_stable_per_rater_and_unbiased_by_method():
    orders = [shuffle_trials(f"simulated {index}", TRIALS_BY_INPUT, 0) for index in range(600)]
    assert orders[0] == shuffle_trials("simulated 0", TRIALS_BY_INPUT, 0) != orders[1]
    assert set(orders[0]) == {trial for group in TRIALS_BY_INPUT for trial in group}
    assert all(160 < count < 240 for count in Counter(o[0].method for o in orders).values())


def test_block_covers_every_method_of_its_inputs():
    counts = Counter(
        trial.reference
        for trial in shuffle_trials("simulated", TRIALS_BY_INPUT, 0)[: 3 * BLOCK_SIZE]
    )
    assert set(counts.values()) == {3}


def test_input_without_every_result_is_skipped(directories):
    (directories[1]["garish"] / "2.jpg").unlink()
    results, skipped_count = find_results(*directories)
    assert ([path.stem for path in results], skipped_count) == (list("01345"), 1)
    assert set(sample_inputs(results, 2, 0)) < set(sample_inputs(results, 3, 0))


def test_result_of_another_size_is_refused(directories):
    Image.new("RGB", (32, 24)).save(directories[1]["garish"] / "2.jpg")
    with pytest.raises(
        HarmonizeError, match=r"2\.jpg: the size is 32 x 24, but its input is 64 x 48"
    ):
        list(create_trials(find_results(*directories)[0]))
