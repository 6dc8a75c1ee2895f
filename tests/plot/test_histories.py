"""The figures of sampled histories and their axes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy.cluster.hierarchy import dendrogram
from scipy.spatial.distance import pdist

import forebear
from forebear import ForebearError, plot, reconstruction_axes
from forebear.exact import pivot_axes
from forebear.plot import GREY, state_colors
from forebear.plot._rasters import _dendrogram
from forebear.plot._zoom import zoom_in
from forebear.report import percent
from tests.plot.reading import all_inside, pies, shown_texts, text_boxes
from tests.trees import ladder, star, trees

FIGURES = [
    plot.plot_axes,
    plot.plot_clustered_phylo,
    plot.plot_raw_recon,
    plot.plot_scores,
    plot.plot_stacked_densities,
    plot.plot_states,
    plot.plot_consensus,
    plot.plot_knn_distances,
]


@pytest.fixture(scope="module")
def fit():
    return forebear.corHMM(*forebear.demo_data(), model="ER")


@pytest.fixture(scope="module")
def axes(fit):
    return reconstruction_axes(fit, k=3, max_samples=300, n_seeds=4, rng=1)


@pytest.fixture(scope="module")
def large_axes():
    tree = forebear.pbtree(n=1500, scale=1, rng=3)
    traits = pd.DataFrame({"species": tree.tip_label, "x": np.arange(1500) // 40 % 3})
    fit = forebear.corHMM(tree, traits, model="ER", p=[0.3])
    return reconstruction_axes(fit, k=3, max_samples=50, method="pivot")


def states_in(ax, n_states):
    pixels, colors = ax.images[0].get_array() / 255, state_colors(n_states)
    return np.abs(pixels[:, :, None] - colors).sum(axis=-1).argmin(axis=-1) + 1


@pytest.mark.parametrize("draw", FIGURES)
def test_each_draws_on_its_own_axes_or_a_given_one(draw, axes):
    own = draw(axes)
    assert all_inside(text_boxes(own), own.figure)
    other, ax = pyplot.subplots(1, 2, figsize=(10, 6))[1]
    assert draw(axes, ax=ax) is ax
    assert len(pyplot.get_fignums()) == 2 and not other.has_data()


@pytest.mark.parametrize("draw", FIGURES[:6])
def test_each_serves_pivot_axes_on_a_large_tree(draw, large_axes):
    ax = draw(large_axes)
    assert all_inside(text_boxes(ax), ax.figure) and max(ax.figure.get_size_inches()) <= 10


def test_each_panel_shows_its_axis_at_the_telling_ancestors(axes):
    ax = plot.plot_axes(axes)
    for (axis, keys), panel, title in zip(axes.key_nodes.items(), ax.child_axes, ax.texts):
        assert title.get_text() == f"Axis {axis}: {percent(axes.table['probability'][axis])}"
        expected = axes.node_probabilities.loc[axis].loc[keys["node_id"]].to_numpy()
        assert np.array([*pies(panel.collections[-1], state_colors(2)).values()]) == pytest.approx(
            expected, abs=0.01
        )


def test_a_large_tree_is_zoomed_in_on_the_disagreement(large_axes):
    for result in (large_axes, large_axes.pivots):
        ax = plot.plot_axes(result)
        assert 2 < len(ax.child_axes[-1].texts) <= 40
        for axis, panel in zip(large_axes.pivots.axes, ax.child_axes):
            expected = axis.states.loc[sorted(axis.conditions)].to_numpy()
            drawn = np.array([*pies(panel.collections[-1], state_colors(3)).values()])
            assert drawn == pytest.approx(expected, abs=0.01)
    assert not plot.plot_axes(large_axes, zoom=False).child_axes[-1].texts


def test_one_axis_has_nothing_to_zoom_in_on(fit):
    assert len(plot.plot_axes(pivot_axes(fit, 1), zoom=True).child_axes[0].texts) == 64


def lineage(tree, node):
    above = dict(tree.edge[:, ::-1] - 1)
    return {node} | (lineage(tree, above[node]) if node in above else set())


@given(trees(max_tips=14, widths=(1, 2, 2, 3)), st.data())
def test_a_zoom_keeps_who_descends_from_whom_and_how_far(tree, data):
    chosen = data.draw(st.lists(st.integers(tree.Ntip, tree.Ntip + tree.Nnode - 1), min_size=1))
    zoom = zoom_in(tree, np.array(chosen), np.ones((tree.Ntip + tree.Nnode, 1)), ["a"])
    forks = {max(lineage(tree, a) & lineage(tree, b)) for a in chosen for b in chosen}
    assert set(zoom.nodes) == forks
    behind = [node for (node,) in zoom.rows] + zoom.nodes.tolist()
    for local, node in enumerate(behind):
        assert {behind[v] for v in lineage(zoom.tree, local)} == lineage(tree, node) & set(behind)
    apart = np.asarray(forebear.dist_nodes(tree))[np.ix_(behind, behind)]
    assert np.asarray(forebear.dist_nodes(zoom.tree)) == pytest.approx(apart)


def test_a_wide_polytomy_shares_rows():
    marginals = np.random.default_rng(0).dirichlet([1, 1], 501)
    zoom = zoom_in(star(500), np.array([500]), marginals, ["a", "b"])
    assert len(zoom.rows) == 2 and sum(map(len, zoom.rows)) == 500


def test_clustered_phylo_takes_rs_arguments():
    histories = [[1, 1, 2], [1, 2, 2], [2, 2, 2], [1, 2, 1], [2, 1, 1]]
    important = [pd.DataFrame({"node": [2]}), pd.DataFrame({"node": [1, 3]})]
    ax = plot.plot_clustered_phylo(
        ladder(4), histories, [1, 1, 2, 2, 0], [1, 2, 2], important, ["red", "green"], None, ["$a$", "<b>"]
    )
    drawn = pies(ax.collections[-1], state_colors(2))
    assert np.array([*drawn.values()]) == pytest.approx(np.full((3, 2), 0.5), abs=0.005)
    assert {"$a$", "<b>", "Cluster 1", "Cluster 2"} <= set(shown_texts(ax))


def test_clustered_pies_do_not_cover_each_other(fit):
    ax = plot.plot_clustered_phylo(reconstruction_axes(fit, k=5, method="pivot", max_samples=50))
    ax.figure.draw_without_rendering()
    rings = ax.collections[-2]
    points = ax.transData.transform(rings.get_offsets()) * 72 / ax.figure.dpi
    assert len(points) > 8 and pdist(points).min() > 0.9 * np.sqrt(rings.get_sizes()[0])


def test_the_raster_groups_histories_with_noise_last():
    ax = plot.plot_raw_recon([[1, 1], [1, 2], [2, 1], [2, 2]], [0, 2, 1, 2])
    assert states_in(ax, 2).tolist() == [[2, 1], [1, 2], [2, 2], [1, 1]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["Cluster 1", "Cluster 2", "Noise"]
    assert ax.patches[-1].get_facecolor() == pytest.approx(state_colors(1, [GREY])[0])


def test_a_wide_raster_keeps_the_ancestors_that_vary():
    histories = np.ones((4, 5000), int)
    histories[:2, 1234] = histories[3, 4321] = 2
    ax = plot.plot_raw_recon(histories, most_nodes=2)
    assert states_in(ax, 2).tolist() == histories[:, [1234, 4321]].tolist()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1235", "4322"]
    assert "2 of 5,000" in ax.get_xlabel()


def test_the_histogram_counts_every_history(axes):
    ax = plot.plot_scores(axes)
    assert sum(bar.get_height() for bar in ax.patches) == len(axes.clusters)
    assert ax.lines[0].get_xdata()[0] == axes.sample.best_lnlik


def test_densities_peak_at_their_clusters_and_stop_at_the_best():
    scores = np.random.default_rng(0).normal([-30, -20, -90], 1, (200, 3)).ravel()
    ax = plot.plot_stacked_densities(scores, [1, 2, 0] * 200, best_lnlik=scores.max())
    top, bottom = (shape.get_paths()[0].vertices for shape in ax.collections)
    assert [outline[outline[:, 1].argmax(), 0] for outline in (top, bottom)] == pytest.approx(
        [-30, -20], abs=0.5
    )
    assert top[:, 1].min() > bottom[:, 1].max() and bottom[:, 0].max() <= scores.max()


def test_the_dendrogram_is_scipys_and_the_matrix_follows_it(axes):
    consensus = axes.consensus
    theirs = dendrogram(consensus.linkage, no_plot=True)
    order = np.array(theirs["leaves"])
    corners, _ = _dendrogram(consensus.linkage, order, axes.clusters)
    expected = np.stack([theirs["dcoord"], (np.array(theirs["icoord"]) + 5) / 10], axis=-1)
    assert sorted(corners.round(6).tolist()) == sorted(expected.round(6).tolist())
    lightness = plot.plot_consensus(axes).images[0].get_array()[..., 0].ravel()
    assert np.corrcoef(lightness, consensus.co_association[np.ix_(order, order)].ravel())[0, 1] < -0.98


def test_neighbour_distances_are_sorted_beside_eps(axes):
    curve, eps = plot.plot_knn_distances(axes).lines
    assert curve.get_ydata().tolist() == sorted(axes.consensus.knn_distances)
    assert eps.get_ydata()[0] == axes.consensus.eps


def test_a_single_history(fit):
    one = reconstruction_axes(fit, max_samples=1, rng=1)
    for draw in FIGURES[:-1]:
        draw(one).figure.canvas.draw()
    with pytest.raises(ForebearError, match="too few"):
        plot.plot_knn_distances(one)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.plot_axes(ladder(3)), "not a Tree"),
        (lambda: plot.plot_consensus([1, 2]), "not a list"),
        (lambda: plot.plot_scores([1.0, np.nan]), "finite score"),
        (lambda: plot.plot_stacked_densities([1.0, 2.0], [1]), "1 cluster numbers for 2"),
        (lambda: plot.plot_stacked_densities([1.0, 2.0], [1, 2], None, ["a"]), "1 names for 2"),
        (lambda: plot.plot_raw_recon([[0, 1]]), "from 1 up"),
        (lambda: plot.plot_raw_recon([[1, 3]], state_labels=["a", "b"]), "there is a state 3"),
        (lambda: plot.plot_clustered_phylo(ladder(4), [[1, 2]]), "2 columns for 3"),
        (lambda: plot.plot_clustered_phylo(ladder(3), [[1, 2]], [1], None, [[9]]), "no such ancestor"),
        (lambda: plot.plot_clustered_phylo(ladder(3), [[1, 2]], phylogram_params={"x": 1}), "'direction'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ForebearError, match=message):
        call()


def test_pivot_axes_have_no_consensus(large_axes):
    with pytest.raises(ForebearError, match='method="consensus"'):
        plot.plot_consensus(large_axes)
