import pytest
import torch

from harmonize.metrics.edges import (
    Contrasts,
    compute_edge_fidelity,
    compute_lost_edges,
    compute_tears,
    compute_texture_fidelity,
)


def make_step_edge(step):
    """10 x 10 pixels whose right half is `step` lighter: of 300 pairs, 50 lie across the border."""
    lab = torch.zeros(1, 3, 10, 10)
    lab[:, 0, :, 5:] = step
    return Contrasts.from_lab(lab)


def test_new_edge_counts_as_tears():
    assert compute_tears(make_step_edge(0), make_step_edge(5)).item() == pytest.approx(
        1000 * 50 / 300
    )
    assert compute_tears(make_step_edge(1), make_step_edge(5)).item() == 0


def test_edge_is_lost_below_a_third_of_its_contrast():
    assert [
        compute_lost_edges(make_step_edge(30), make_step_edge(step)).item() for step in (9, 11)
    ] == [100, 0]


def test_fidelity_is_symmetric_in_contrast_change():
    assert compute_edge_fidelity(make_step_edge(40), make_step_edge(20)).item() == pytest.approx(50)
    assert compute_texture_fidelity(make_step_edge(5), make_step_edge(10)).item() == pytest.approx(
        50
    )


def test_fidelity_is_nan_without_edges_or_texture():
    assert compute_edge_fidelity(make_step_edge(5), make_step_edge(5)).isnan()
    assert compute_texture_fidelity(make_step_edge(40), make_step_edge(40)).isnan()
