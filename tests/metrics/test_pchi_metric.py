import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

from harmonize.metrics import PCHI, pchi


@pytest.fixture
def batch(photo):
    before = torch.cat(photo[..., :64, :192].split(64, -1))
    return before, before.flip(1), before[:, :1]


def compute_means(batch):
    return {name: scores.mean() for name, scores in pchi(*batch)._asdict().items()}


def test_unequal_batches_average_per_image(batch):
    metric = PCHI()
    metric.update(*(tensor[:1] for tensor in batch))
    metric.update(*(tensor[1:] for tensor in batch))
    assert_close(metric.compute(), compute_means(batch))


def test_unequal_rank_shards_average_per_image(batch):
    other = PCHI()
    other.update(*(tensor[1:] for tensor in batch))
    other_states = iter(other.metric_state.values())
    metric = PCHI(
        dist_sync_fn=lambda state, group: [state, next(other_states)],
        distributed_available_fn=lambda: True,
    )
    metric.update(*(tensor[:1] for tensor in batch))
    assert_close(metric.compute(), compute_means(batch))


def test_functions_import_without_torchmetrics():
    check = "import sys, harmonize.metrics; sys.exit('torchmetrics' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_unknown_name_raises_import_error():
    with pytest.raises(ImportError):
        from harmonize.metrics import pchy  # noqa: F401
