"""t-SNE, DBSCAN and the consensus's arithmetic, each against a plain version."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from forebear.histories import _agreement, _tsne, _ward
from forebear.histories._density import core_distances, dbscan
from forebear.histories._neighbours import _calibrate, affinities, nearest_neighbours
from forebear.histories._valleys import coordinates


def cloud(n, dimensions=4):
    return np.random.default_rng(n).normal(size=(n, dimensions))


def problem_of(n):
    return _tsne.prepare(affinities(*nearest_neighbours(pdist(cloud(n)), n)))


def plain_forces(graph, points):
    p = np.zeros((graph.n, graph.n))
    p[graph.first, graph.second] = p[graph.second, graph.first] = graph.weight
    q = squareform(1 / (1 + pdist(points, "sqeuclidean")))
    return (((p - q / q.sum()) * q)[:, :, None] * (points[:, None] - points)).sum(axis=1), q.sum()


def test_neighbours_are_the_nearest_at_perplexity_thirty():
    distances = pdist(cloud(250))
    neighbour, apart = nearest_neighbours(distances, 250)
    np.testing.assert_allclose(apart * distances.max(), np.sort(squareform(distances))[:, 1:91], rtol=1e-6)
    np.testing.assert_allclose(
        np.take_along_axis(squareform(distances), neighbour, 1), apart * distances.max(), 1e-6
    )
    weight = _calibrate(apart**2, 30)
    np.testing.assert_allclose(np.exp(-(weight * np.log(weight)).sum(axis=1)), 30, rtol=1e-3)
    assert 2 * affinities(neighbour, apart).weight.sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("n", [21, 32, 101])
def test_exact_forces_equal_the_gradient(n):
    problem, points = problem_of(n), 3 * cloud(n, 2)
    expected, total = plain_forces(problem.affinities, points)
    layout = np.tile(_tsne.FAR * np.arange(len(problem.dense), dtype=np.float32), (2, 1))
    layout[:, :n] = points.T
    force = np.empty_like(layout)
    assert _tsne._exact_forces(problem.dense, n, layout, 1.0, 1 / total, force) == pytest.approx(
        total, rel=1e-4
    )
    np.testing.assert_allclose(force[:, :n].T, expected, atol=1e-4 * np.abs(expected).max())


def test_forces_from_the_tree_are_near_the_gradient():
    n = _tsne.MAX_EXACT + 37
    graph, points = problem_of(n).affinities, 10 * cloud(n, 2)
    layout = np.array(points.T, np.float32, order="C")
    force = np.empty_like(layout)
    total = _tsne._repel(layout, _tsne._hilbert_keys(layout).argsort(kind="stable"), force)
    q = squareform(1 / (1 + pdist(points, "sqeuclidean")))
    push = (q[:, :, None] ** 2 * (points[:, None] - points)).sum(axis=1)
    assert total == pytest.approx(q.sum(), rel=0.02)
    assert np.linalg.norm(force.T - push) < 0.03 * np.linalg.norm(push)
    _tsne._attract(*_tsne.sparse_rows(graph), layout, np.float32(1), np.float32(1 / total), force)
    expected = plain_forces(graph, points)[0]
    assert np.linalg.norm(force.T - expected) < 0.03 * np.linalg.norm(expected)


@pytest.mark.parametrize("n", [200, _tsne.MAX_EXACT + 100])
def test_layouts_keep_neighbours_together(n):
    distances = pdist(cloud(n, 2))
    neighbour, apart = nearest_neighbours(distances, n)
    layout = _tsne.embed(_tsne.prepare(affinities(neighbour, apart)), np.random.default_rng(0))
    near = nearest_neighbours(pdist(layout), n)[0]
    assert (neighbour[:, :5, None] == near[:, None, :15]).any(axis=2).mean() > 0.95


@pytest.mark.parametrize(("eps", "min_pts"), [(0.15, 4), (0.2, 8), (0.01, 3), (9, 5)])
def test_dbscan_equals_scikit_learns(eps, min_pts):
    points = cloud(400, 2)
    expected = DBSCAN(eps, min_samples=min_pts).fit(points).labels_ + 1
    np.testing.assert_array_equal(dbscan(points, core_distances(points, min_pts), eps), expected)


def test_disagreement_counts_noise_as_apart(monkeypatch):
    monkeypatch.setattr(_agreement, "_COMPARISONS_AT_ONCE", 2000)
    labels = np.random.default_rng(0).integers(0, 3, (7, 45), dtype=np.int16)
    together = ((labels[:, :, None] == labels[:, None]) & (labels[:, None] > 0)).mean(axis=0)
    np.testing.assert_allclose(_agreement.disagreement(labels), squareform(1 - together, checks=False))


@pytest.mark.parametrize("k", [1, 2, 7, 40])
def test_cut_and_agreement_equal_their_peers(k):
    linkage = _ward.ward(pdist(cloud(40)))
    clusters, other = _ward.cut(linkage, k), np.arange(40) % 3
    assert adjusted_rand_score(clusters, hierarchy.fcluster(linkage, k, "maxclust")) == 1
    assert _agreement.adjusted_rand(clusters, other) == pytest.approx(adjusted_rand_score(clusters, other))
    assert _ward.cut(_ward.ward(np.ones(780)), k).max() == k


@pytest.mark.parametrize("power", [1, 2, 4])
def test_coordinates_undo_a_power_of_the_distances(power):
    distances = pdist(cloud(300))
    np.testing.assert_allclose(
        pdist(coordinates(distances**power, 300)), distances / distances.max(), atol=1e-8
    )


@pytest.mark.parametrize("n_values", [1, 2, 26, 10**9])
def test_ward_equals_scipy_s_even_among_ties(n_values, monkeypatch):
    monkeypatch.setattr(_ward, "CELLS_AT_ONCE", 200)
    rng = np.random.default_rng(n_values)
    for n in range(2, 70):
        distances = rng.integers(0, n_values, n * (n - 1) // 2) / n_values
        np.testing.assert_allclose(_ward.ward(distances.copy()), hierarchy.linkage(distances, "ward"), 1e-12)
