"""corHMM's figure of where on the tree the clusters of histories differ."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from forebear.errors import ForebearError, check_choice, listing
from forebear.plot import _palette
from forebear.plot._canvas import add_legend, set_title, swatch
from forebear.plot._drawing import SMALL_MARK, scaled
from forebear.plot._given import Groups, checked_clusters, is_axes, state_names, state_numbers
from forebear.plot._marks import add_dots, add_pies, add_segments
from forebear.plot._options import TREE_OPTIONS, known_arguments, styled_tree
from forebear.plot._palette import as_colors, axis_colors, unknown_color
from forebear.plot._states import likeliest_states, state_keys, tip_weights, tips_given
from forebear.tree import Tree
from forebear.tree._branches import check_tree

_PIE = 12.0  # points across, at R's default inner_rad
_LEAST_SPACING = 2.0  # points between tips, under which branches carry the states in place of dots
_DASHES = {1: "-", 2: "--", 3: ":", 4: "-."}


def _columns(tree: Tree, chosen: Any) -> np.ndarray:
    """The 0-based columns of state_df that a table of important nodes, or a list of them, means."""
    if isinstance(chosen, pd.DataFrame | Mapping):
        chosen = chosen["node_id"] if "node_id" in chosen else chosen["node"]
    numbers = np.array([] if chosen is None else chosen, dtype=int, ndmin=1)
    columns = numbers - 1 - np.where(numbers > max(tree.Ntip, tree.Nnode), tree.Ntip, 0)
    if len(outside := numbers[(columns < 0) | (columns >= tree.Nnode)]):
        raise ForebearError(f"important_nodes has {listing(outside)}, but there is no such ancestor.")
    return columns


def _important(tree: Tree, important_nodes: Any, groups: Groups) -> list[np.ndarray]:
    if isinstance(important_nodes, pd.DataFrame):
        important_nodes = dict(iter(important_nodes.groupby("cluster")))
    if isinstance(important_nodes, Mapping):
        by_name = {str(cluster): chosen for cluster, chosen in important_nodes.items()}
        important_nodes = [by_name.get(str(cluster)) for cluster in groups.ids]
    if len(important_nodes) != len(groups.ids):
        raise ForebearError(
            f"important_nodes has {len(important_nodes)} entries for {len(groups.ids)} clusters."
        )
    return [_columns(tree, chosen) for chosen in important_nodes]


@known_arguments
def plot_clustered_phylo(
    phy: Any,
    state_df: Any = None,
    cluster_assignments: Any = None,
    node_states: Any = None,
    important_nodes: Any = None,
    cluster_colors: Any = None,
    state_colors: Any = None,
    state_labels: Sequence[object] | None = None,
    outer_cex: float = 2.2,
    inner_rad: float = 3,
    node_offset: float = 10,
    edge_width: float | None = None,
    show_legend: bool = True,
    legend_pos: str | None = None,
    legend_title: str | None = None,
    phylogram_params: Mapping[str, Any] | None = None,
    plot_params: Mapping[str, Any] | None = None,
    point_params: Mapping[str, Any] | None = None,
    segment_params: Mapping[str, Any] | None = None,
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """The tree with a dot for each ancestor's state, and pies at those that tell the clusters apart.

    Each pie shows the states that one cluster's histories give an ancestor, in a ring of that cluster's
    colour. It is set beside the ancestor, clear of other pies, and tied to it by a dashed line. The root
    is at the top, as in corHMM; past 130 tips the tree is a fan, unless its tips differ greatly in depth.
    Where dots would be too small, the branches take their colours.

    Parameters
    ----------
    phy
        The tree; or the result of `reconstruction_axes`, which fills in the next four and the tips.
    state_df, cluster_assignments
        The histories, and the cluster of each (0 for noise).
    node_states
        State numbers for the dots: one for each ancestor, or for each tip and then each ancestor. By
        default, the likeliest history of the axes, or else the commonest in ``state_df``; the legend's
        title then says which.
    important_nodes
        For each cluster, in a list or dict, rows of `node_importance_by_cluster`'s table or node
        numbers; or one such table for all clusters.
    cluster_colors, state_colors, state_labels
        One for each cluster or state, in the order of their numbers.
    outer_cex, inner_rad, node_offset
        The thickness of the rings, the size of the pies and their distance from their nodes. R's
        defaults stand for sizes that suit the page.
    legend_pos
        Such as ``"topleft"``. By default the legend goes below the tree, where it covers nothing.
    phylogram_params, plot_params, point_params, segment_params
        Options of the tree (``type``, ``direction``, ``show_tip_label``, ``use_edge_length``, ``cex``),
        the plot (``main``), the dots (``cex``) and the dashed lines (``col``, ``lwd``, ``lty``).

    Examples
    --------
    >>> import forebear
    >>> fit = forebear.corHMM(*forebear.demo_data(), model="ER")
    >>> ax = plot_clustered_phylo(forebear.reconstruction_axes(fit, k=2, method="pivot"))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['eggs', 'live young', 'Axis 1', 'Axis 2']
    """
    axes = phy if is_axes(phy) else None
    tree = check_tree(phy if axes is None else axes.tree, "phy")
    meaning = "the commonest states" if axes is None else "the likeliest history"
    if legend_title is None and node_states is None:
        legend_title = f"Ancestors show {meaning}"
    own = axes is not None and state_df is None and cluster_assignments is None
    if axes is not None:
        state_df = axes.sample.state_df if state_df is None else state_df
        node_states = axes.sample.best_joint.lik_anc_states if node_states is None else node_states
        important_nodes = axes.key_nodes if important_nodes is None else important_nodes
        state_labels = axes.states if state_labels is None else state_labels
    histories = state_numbers(state_df, "state_df", 2)
    if histories.shape[1] != tree.Nnode:
        raise ForebearError(f"state_df has {histories.shape[1]:,} columns for {tree.Nnode:,} ancestors.")
    if node_states is None:
        node_states = [np.bincount(column).argmax() + 1 for column in histories.T]
    dots = state_numbers(node_states, "node_states", 1)
    if len(dots) not in (tree.Nnode, tree.Ntip + tree.Nnode):
        raise ForebearError(f"node_states has {len(dots):,} states for {tree.Nnode:,} ancestors.")
    names = state_names(state_labels, max(histories.max(), dots.max()) + 1)
    groups = checked_clusters(phy, cluster_assignments, len(histories))
    colors, rings = _palette.state_colors(names, state_colors), axis_colors(groups.ids, cluster_colors)

    pies = []
    for group, columns in enumerate(
        _important(tree, {} if important_nodes is None else important_nodes, groups)
    ):
        for column in columns.tolist():
            if own:  # weighted by how often each history was drawn, or exact
                shares = phy.node_probabilities.loc[groups.ids[group]].to_numpy()[column]
            else:
                shares = np.bincount(histories[groups.member == group, column], minlength=len(names))
            pies.append((column + tree.Ntip, group, shares))

    usual = {
        "type": "auto",
        "direction": "downwards",
        "color": None,
        "width": edge_width,
        "scale_bar": True,
        "landmarks": True,
        "band": True,
        "root_margin": 2.6 * _PIE,
    }
    for name in phylogram_params or ():
        check_choice("A key of phylogram_params", name, TREE_OPTIONS)
    drawing = styled_tree(tree, ax, dict(phylogram_params or {}) | options, **usual)
    above, unknown = dots[-tree.Nnode :], unknown_color(names, state_colors)
    data = np.empty((0, 1))
    if len(dots) > tree.Nnode:
        drawing.tip_states(np.eye(len(names))[dots[: tree.Ntip]], colors)
    elif axes is not None:
        data = tip_weights(axes.chain, len(axes.states))
        drawing.tip_states(data, colors[: len(axes.states)], unknown=unknown)
    if drawing.spacing < _LEAST_SPACING:
        if len(dots) > tree.Nnode:
            history = dots
        elif axes is not None and above.max() < len(axes.states):
            certain = np.eye(len(axes.states))[above]
            history = likeliest_states(tree, tips_given(axes.chain, certain), certain)
        else:
            history = np.concatenate([above[tree._layout.parent[: tree.Ntip] - tree.Ntip], above])
        drawing.history(history, colors)
    else:
        drawing.branches("#777777")
        dot = scaled(drawing.tip_size, (point_params or {}).get("cex", 1), SMALL_MARK)
        drawing.dots(np.arange(tree.Nnode) + tree.Ntip, colors[above], dot)
    if pies := [pie for pie in pies if drawing.shows(np.array(pie[:1]))[0]]:
        nodes, owner, weights = (np.array(part) for part in zip(*pies))
        size, ring = _PIE * inner_rad / 3, outer_cex
        places = drawing.clear_places(nodes, size + 2 * ring + 2, (size / 2 + ring + 11) * node_offset / 10)
        line = {"col": rings[owner], "lwd": 0.8, "lty": 2} | dict(segment_params or {})
        style = {
            "linewidths": line["lwd"],
            "linestyles": _DASHES.get(line["lty"], line["lty"]),
            "zorder": 2.5,
        }
        add_segments(drawing.ax, drawing.xy[nodes], places, as_colors(line["col"]), **style)
        add_dots(drawing.ax, places, rings[owner], size + 2 * ring + 2)
        add_pies(drawing.ax, places, weights, colors, size, 1.0)
    if show_legend:
        labels, keys = state_keys(drawing, names, colors, data, unknown)
        keys += [swatch(color, ring=True) for color in rings]
        add_legend(drawing.ax, [*labels, *groups.names], keys, legend_title, legend_pos)
    set_title(drawing.ax, (plot_params or {}).get("main"))
    return drawing.ax
