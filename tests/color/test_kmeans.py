import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.cluster.vq import kmeans as scipy_kmeans
from scipy.cluster.vq import vq
from torch.testing import assert_close

from harmonize.color.kmeans import fit_kmeans


@pytest.fixture
def points(colors):
    return colors.flatten(1)[None]


def test_finds_separate_clusters_of_unequal_size():
    rng = np.random.default_rng(1)
    true_centers = np.array([[0, 0], [10, 1], [20, 12], [3, 14], [-9, 6]])
    true_labels = np.repeat(range(5), [400, 200, 100, 50, 25])
    samples = true_centers[true_labels] + rng.normal(0, 0.3, (len(true_labels), 2))
    centers, labels = fit_kmeans(torch.from_numpy(samples.T)[None], 5)
    assert_allclose(centers[0].T[labels[0]], true_centers[true_labels], atol=0.2)


def test_labels_are_nearest_and_distortion_is_close_to_scipy(points):
    samples = points[0].T.numpy()
    centers, labels = fit_kmeans(points, 8)
    expected, distances = vq(samples, centers[0].T.numpy())
    assert labels[0].tolist() == expected.tolist()
    assert distances.mean() < 1.05 * scipy_kmeans(samples, 8, iter=5, rng=0)[1]


def test_integer_weights_equal_repeated_points(points):
    counts = torch.arange(points.shape[-1]) % 4
    weighted, _ = fit_kmeans(points, 5, counts[None])
    assert_close(weighted, fit_kmeans(points.repeat_interleave(counts, -1), 5)[0])


def test_zero_weights_are_uniform(points):
    assert_close(fit_kmeans(points, 5, torch.zeros(1, points.shape[-1])), fit_kmeans(points, 5))


def test_result_is_independent_of_order_and_batch(points):
    centers, _ = fit_kmeans(torch.cat([points.square(), points.flip(-1)]), 5)
    assert_close(centers[1], fit_kmeans(points, 5)[0][0])


def test_centers_are_stable_under_perturbation(points):
    perturbed = points + 1e-4 * points.flip(-1)
    assert_allclose(fit_kmeans(perturbed, 8)[0], fit_kmeans(points, 8)[0], atol=5e-3)


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 255), st.integers(0, 255)), min_size=1, max_size=5))
def test_fewer_than_k_points_are_reproduced_exactly(palette):
    points = torch.tensor(palette * 3).T[None] / 255
    centers, labels = fit_kmeans(points, 8)
    assert_allclose(centers[0][:, labels[0]], points[0], atol=1e-5)
    assert torch.cdist(centers.mT, points.mT).amin(-1).max() < 1e-3
