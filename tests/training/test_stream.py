from collections import Counter
from types import SimpleNamespace

import pytest

from harmonize.training.stream import StepBatchSampler, WeightedSourceSampler


def test_epoch_samples_each_image_once():
    sampler = WeightedSourceSampler([50], [1], seed=0)
    first, second = ([sampler[n][1] for n in range(start, start + 50)] for start in (0, 50))
    assert sorted(first) == sorted(second) == list(range(50))
    assert first != second


def test_sources_follow_their_shares_regardless_of_size():
    sampler = WeightedSourceSampler([10, 990], [3, 1], seed=0)
    assert Counter(sampler[n][0] for n in range(4000))[0] == pytest.approx(3000, abs=100)


def test_ranks_partition_the_stream_and_resume_at_their_step():
    def list_batches(step, rank):
        state = {"global_step": step, "global_rank": rank, "accumulate_grad_batches": 1}
        return list(StepBatchSampler(SimpleNamespace(world_size=2, **state), 12, 2))

    assert list_batches(0, 0) == [[0, 1], [4, 5], [8, 9]]
    assert list_batches(0, 1) == [[2, 3], [6, 7], [10, 11]]
    assert list_batches(1, 1)[:2] == list_batches(0, 1)[1:]
