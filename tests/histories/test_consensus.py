"""Consensus clustering finds groups that are there, and none that are not."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage, linkage
from scipy.spatial.distance import pdist, squareform

from forebear import consensus_clustering, history_distances, node_importance_by_cluster
from forebear.errors import ForebearError, ForebearWarning
from forebear.histories._agreement import adjusted_rand
from tests.trees import random_tree

TREE = random_tree(60)


def planted(sizes, noise, rng=0):
    """Distances among noisy copies of a few random histories, and which each is a copy of."""
    rng = np.random.default_rng(rng)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    states = (rng.random((len(sizes), TREE.Nnode)) < 0.4)[truth] ^ (
        rng.random((len(truth), TREE.Nnode)) < noise
    )
    return history_distances(states + 1, TREE), truth


@pytest.mark.parametrize(
    ("sizes", "noise"),
    [
        ((60, 60, 60), 0.05),
        ((80, 80), 0.15),
        ((200, 60, 10), 0.05),
        ((20,) * 9, 0.05),
        ((8, 8, 8), 0.05),
        ((4, 4), 0.03),
        ((40, 30), 0),
    ],
)
def test_planted_groups_are_found(sizes, noise):
    distances, truth = planted(sizes, noise)
    for k in (None, len(sizes)):
        found = consensus_clustering(distances, k=k, n_seeds=6, rng=1)
        assert adjusted_rand(found.clusters, truth) > 0.97
        assert found.distinct
        assert found.stability > 0.97
        assert f"{len(sizes)} distinct axes" in found.verdict
        assert pd.unique(found.clusters).tolist() == list(range(1, len(sizes) + 1))
        assert is_valid_linkage(found.linkage)
        assert is_monotonic(found.linkage)
        assert adjusted_rand(fcluster(found.linkage, found.cut_height, "distance"), found.clusters) == 1


def ring(rng):
    angle = rng.uniform(0, 2 * np.pi, 300)
    return pdist(np.column_stack([np.cos(angle), np.sin(angle)]))


def gradient(rng):
    states = (np.arange(TREE.Nnode) < rng.integers(60, size=(300, 1))) ^ (
        rng.random((300, TREE.Nnode)) < 0.03
    )
    return history_distances(states + 1, TREE)


CONTINUA = {
    "line": lambda rng: pdist(rng.random((300, 1))),
    "square": lambda rng: pdist(rng.random((200, 2))),
    "ball": lambda rng: pdist(rng.normal(size=(200, 10))),
    "few in many dimensions": lambda rng: pdist(rng.normal(size=(25, 50))),
    "heavy tails": lambda rng: pdist(rng.standard_t(3, size=(200, 3))),
    "independent ancestors": lambda rng: planted([200], 0.2, rng)[0],
    "ring": ring,
    "gradient": gradient,
}


@pytest.mark.parametrize("name", CONTINUA)
def test_a_continuum_is_called_one(name):
    distances = CONTINUA[name](np.random.default_rng(0))
    for k in (None, 3):
        found = consensus_clustering(distances, k=k, n_seeds=6, rng=1)
        assert (found.k, found.distinct) == (k or 1, False)
        assert "a continuum, not distinct axes" in repr(found)


def test_more_clusters_than_groups_divide_them_and_say_so():
    distances, truth = planted((80, 80), 0.05)
    found = consensus_clustering(distances, k=4, n_seeds=4, rng=1)
    assert (pd.crosstab(found.clusters, truth) > 0).sum(axis=1).tolist() == [1] * 4
    assert not found.distinct
    assert "they fall into 2 distinct axes" in found.verdict


def test_a_given_eps_and_k_follow_the_published_steps():
    distances = planted((70, 50, 30), 0.1)[0]
    found = consensus_clustering(distances, k=3, n_seeds=5, eps=0.8, min_pts=6, rng=1)
    labels = found.seed_clusters
    together = ((labels[:, :, None] == labels[:, None]) & (labels[:, None] > 0)).mean(axis=0)
    np.fill_diagonal(together, 1)
    np.testing.assert_allclose(found.co_association, together, atol=1e-15)
    np.testing.assert_array_equal(
        found.linkage, linkage(squareform((5 - (5 * together).round()) / 5), "ward")
    )
    assert (found.eps, found.min_pts) == (0.8, 6)


@pytest.mark.parametrize(("eps", "words"), [(1e-6, "every history noise"), (1e6, "a single cluster")])
def test_a_useless_eps_is_honoured_and_reported(eps, words):
    with pytest.warns(ForebearWarning, match=words):
        assert consensus_clustering(planted((30, 30), 0.1)[0], k=2, eps=eps, n_seeds=3, rng=1).eps == eps


def test_scale_form_and_workers_change_nothing():
    distances = planted((150, 150), 0.25)[0]
    expected = consensus_clustering(distances, k=3, n_seeds=12, rng=1, n_jobs=1)
    frozen = distances.copy()
    frozen.flags.writeable = False
    for same in (frozen, distances * 2.0**-600, pd.DataFrame(squareform(distances * 2.0**600))):
        found = pickle.loads(pickle.dumps(consensus_clustering(same, k=3, n_seeds=12, rng=1, n_jobs=2)))
        np.testing.assert_array_equal(found.seed_clusters, expected.seed_clusters)
        np.testing.assert_array_equal(found.clusters, expected.clusters)


@pytest.mark.parametrize("n", [1, 2, 3, 5, 19, 20, 21])
@pytest.mark.parametrize("spread", [0, 1])
def test_a_few_histories_are_one_cluster(n, spread):
    distances = spread * pdist(np.random.default_rng(n).normal(size=(n, 5)))
    found = consensus_clustering(distances, rng=1)
    assert found.clusters.tolist() == [1] * n
    assert found.co_association.shape == (n, n)
    assert found.linkage.shape == (n - 1, 4)
    assert not found.distinct
    with pytest.warns(ForebearWarning, match="more than the number of histories"):
        assert consensus_clustering(distances, k=n + 1, rng=1).k == n


def test_one_odd_history_among_copies():
    points = np.zeros((401, 1))
    points[1] = 1
    assert consensus_clustering(pdist(points), n_seeds=2, rng=1).k == 1


@pytest.mark.parametrize(
    ("D", "options", "words"),
    [
        (np.ones(4), {}, "shape"),
        (np.ones((3, 4)), {}, "shape"),
        ("far", {}, "must hold numbers"),
        ([1, np.nan, 1], {}, r"D\[1\] is nan"),
        ([1, -1, 1], {}, "not negative"),
        ([[0, 1], [2, 0]], {}, "symmetric"),
        ([[1, 1], [1, 1]], {}, "diagonal"),
        ([1], {"k": 0}, "k is 0"),
        ([1], {"n_seeds": 0}, "n_seeds is 0"),
        ([1], {"eps": -1}, "positive"),
        (np.ones(300), {"min_pts": 26}, "only 25 histories"),
        (np.broadcast_to(1.0, (40_000, 40_000)), {}, "at most 30,000"),
    ],
)
def test_bad_input_is_named(D, options, words):
    with pytest.raises(ForebearError, match=words):
        consensus_clustering(D, **options)


def test_importance_equals_its_definition():
    rng = np.random.default_rng(0)
    table, clusters = (
        pd.DataFrame(rng.integers(1, 4, (14, 5)), columns=range(9, 14)),
        rng.choice([3, 0, 1], 14),
    )
    rows = []
    for cluster in pd.unique(clusters):
        for position, (node, states) in enumerate(table.items(), start=1):
            modal = states[clusters == cluster].mode().min()
            within, other = (
                (states[side] == modal).mean() for side in (clusters == cluster, clusters != cluster)
            )
            rows.append([position, cluster, modal, within, other, within**2 * (1 - other), node])
    found = node_importance_by_cluster(table, clusters)
    assert found.columns.tolist() == [
        "node",
        "cluster",
        "modal_state",
        "within_match",
        "other_match",
        "importance",
        "node_id",
    ]
    np.testing.assert_allclose(found, rows)


def test_importance_of_a_lone_or_missing_cluster():
    lone = node_importance_by_cluster([[1, 2], [1, 1]], ["all", "all"])
    assert lone.importance.isna().all()
    assert lone.node_id.tolist() == [4, 5]
    with pytest.raises(ForebearError, match="History 2 has no cluster"):
        node_importance_by_cluster([[1], [2]], [1, np.nan])
    with pytest.raises(ForebearError, match="3 cluster labels for 2 histories"):
        node_importance_by_cluster([[1], [2]], [1, 2, 3])


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_a_few_histories_are_clustered_alike_at_any_scale(scale):
    distances = pdist(np.random.default_rng(1).normal(size=(12, 3)))
    usual, scaled = (consensus_clustering(distances * by, k=3) for by in (1, scale))
    assert scaled.clusters.tolist() == usual.clusters.tolist()
    np.testing.assert_allclose(scaled.linkage[:, 2], usual.linkage[:, 2] * scale)
