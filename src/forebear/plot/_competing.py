"""Competing histories, each on its own copy of the tree: the axes, and those of a contested region."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from forebear._limits import check_count
from forebear.errors import ForebearError
from forebear.exact._shares import percent
from forebear.plot._canvas import (
    FONT_SIZE,
    PAGE_WIDTH,
    add_legend,
    fixed_width,
    most_height,
    own_axes,
    size_in_points,
    text_width,
)
from forebear.plot._coordinates import find_clade
from forebear.plot._drawing import SURE, TreeDrawing, are_unknown
from forebear.plot._fonts import as_spelled
from forebear.plot._framing import MOST_TIPS_IN_A_COLUMN, draw_tree
from forebear.plot._given import is_axes
from forebear.plot._marks import add_dots, add_pies
from forebear.plot._options import known_arguments
from forebear.plot._palette import INK, any_white, axis_colors, state_colors, unknown_color
from forebear.plot._states import likeliest_states, state_keys, tip_weights, tips_given
from forebear.plot._zoom import zoom_in
from forebear.tree import Tree
from forebear.tree._names import display_name

_MOST_IN_A_ROW = 6
_MOST_ZOOMED = 14  # ancestors, besides those that define the axes
_LEAST_GAP = 0.25  # between two axes' probabilities of a state, for an ancestor to be zoomed in on
_NAMES_SHARE = 0.42  # of the width, at most
_HEADING = 10.0  # points, like the next
_LEAST_NAME = 3.8
_KEYED = 0.04  # a thinner slice shows no colour, so its state needs no key


def _least_width(titles: Sequence[str]) -> float:
    """The points that a panel needs for its title, which may be bold."""
    return 1.12 * text_width(titles, FONT_SIZE) + 3


def _name_size(wide: float, high: float, n_rows: int, titles: Sequence[str], n_tips: int, em: float) -> float:
    """The largest names that fit beside a grid of panels."""
    room = _NAMES_SHARE * wide
    if fixed_width():
        room = min(room, wide - _least_width(titles) * -(-len(titles) // n_rows))
    return min(FONT_SIZE - 1, 0.95 * (high / n_rows - _HEADING - 16) / n_tips, room / (em or 1))


def _count_rows(titles: Sequence[str], n_tips: int, em: float) -> int:
    """The rows of panels. On a page of fixed width, those that allow the largest names, if any are legible."""
    n_panels = len(titles)
    fewest = -(-n_panels // _MOST_IN_A_ROW)
    if not (inches := fixed_width()):
        return fewest
    page = 0.96 * 72 * inches, 0.92 * 72 * most_height()
    sizes = {
        rows: min(_name_size(*page, rows, titles, n_tips, em), 6) for rows in range(fewest, n_panels + 1)
    }
    if em and max(sizes.values()) >= _LEAST_NAME:
        return max(sizes, key=sizes.__getitem__)
    return max(fewest, -(-n_panels // int(page[0] / _least_width(titles))))


def _side_by_side(
    tree: Tree,
    names: Sequence[str] | None,
    titles: Sequence[str],
    ax: Axes | None,
    inches_a_tip: float,
    **options: Any,
) -> tuple[Axes, list[TreeDrawing]]:
    """Copies of a tree without branches, inside one Axes. The last of each row bears the tips' names."""
    tips = np.flatnonzero(find_clade(tree, options.get("clade"))[1][: tree.Ntip]).tolist()
    em = text_width([names[tip] for tip in tips] if names else [], 10) / 10
    n_rows = _count_rows(titles, len(tips), em)
    n_columns = -(-len(titles) // n_rows)
    height = float(np.clip(0.7 + inches_a_tip * len(tips), 1.6, 9 if names else 7))
    width = min(1.9 * n_columns + em * FONT_SIZE / 72, PAGE_WIDTH + 0.7 * max(n_columns - 3, 0))
    ax = own_axes(ax, (max(width, 3.5, min(em * 5 / 72 / _NAMES_SHARE, 16)), height * n_rows))
    ax.set_axis_off()
    wide, high = size_in_points(ax)
    font = _name_size(wide, high, n_rows, titles, len(tips), em)
    room = em * font / wide if font >= _LEAST_NAME else 0.0
    each, drawings = (1 - room) / n_columns, []
    for place, title in enumerate(titles):
        row, column = divmod(place, n_columns)
        top = 1 - row / n_rows
        panel = ax.inset_axes((column * each, top - 1 / n_rows, each, 1 / n_rows - _HEADING / high))
        panel.set_in_layout(False)
        drawings.append(draw_tree(tree, panel, show_tip_label=False, color=None, **options))
        if names and room and (column == n_columns - 1 or place == len(titles) - 1):
            drawings[-1].name_tips(names, font)
        ax.text((column + 0.5) * each, top, title, ha="center", va="top", size=FONT_SIZE, **as_spelled(title))
    return ax, drawings


def _accounts(axes: Any) -> tuple[Any, np.ndarray, list[np.ndarray]]:
    """A chain on the tree, (axes, ancestors, states) probabilities, and each axis's telling 0-based nodes."""
    from forebear.exact import PivotAxes

    if isinstance(axes, PivotAxes):
        keys = [np.array(list(axis.conditions), dtype=int) - 1 for axis in axes.axes]
        within = np.array([axis.states for axis in axes.axes])
        return axes.axes[0].mixture.chains[0], within, keys
    if not is_axes(axes):
        raise ForebearError(f"Expected the result of reconstruction_axes, not a {type(axes).__name__}.")
    keys = [table["node_id"].to_numpy(int) - 1 for table in axes.key_nodes.values()]
    return axes.chain, axes.node_probabilities.to_numpy().reshape(axes.k, axes.tree.Nnode, -1), keys


@known_arguments
def plot_axes(
    axes: Any,
    colors: Any = None,
    *,
    clade: Any = None,
    zoom: bool | None = None,
    use_edge_length: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The tree once for each reconstruction axis, under the axis's probability.

    A branch has the colour of the state that is likeliest, within the axis, at its tipward end; it is
    heavy where the axes disagree. Pies show the ancestors that are in doubt (on a crowded tree, only
    those on which the axes disagree), and rings those that tell this axis from the others.

    Parameters
    ----------
    axes
        The result of `reconstruction_axes` or `pivot_axes`.
    colors
        One for each state, in order or by name.
    clade
        A node or some tips, to draw only their clade.
    zoom
        Draw only the ancestors on which the axes differ most, and the forks that join them. Each lineage
        that leaves one is drawn as a tip, with its number of tips in brackets. This is the default past
        130 tips.
    use_edge_length
        Draw the branches to scale, which is the default unless zoomed in.

    Examples
    --------
    >>> import forebear
    >>> fit = forebear.corHMM(*forebear.demo_data(), model="ER")
    >>> len(plot_axes(forebear.reconstruction_axes(fit, k=2, method="pivot")).child_axes)
    2
    """
    chain, within, keys = _accounts(axes)
    tree, probability = chain.tree, axes.table["probability"]
    palette, data = state_colors(axes.states, colors), tip_weights(chain, len(axes.states))
    titles = [f"Axis {axis}: {percent(p)}" for axis, p in probability.items()]
    tips, ends = [data] * len(keys), [tips_given(chain, ancestors) for ancestors in within]
    inside = find_clade(tree, clade)[1]
    keys = [key[inside[key]] for key in keys]
    few = inside[: tree.Ntip].sum() <= MOST_TIPS_IN_A_COLUMN
    names = [display_name(name) for name in tree.tip_label] if few else None
    gap = np.ptp(within, axis=0).max(axis=1) * inside[tree.Ntip :]
    widest = np.argsort(-gap, kind="stable")[:_MOST_ZOOMED]
    chosen = np.concatenate([widest[gap[widest] >= _LEAST_GAP] + tree.Ntip, *keys])
    if zoom := (names is None if zoom is None else zoom) and len(chosen) > 0:
        every = [np.vstack(axis) for axis in zip(ends, within)]
        local = zoom_in(tree, chosen, np.tensordot(probability, every, 1), axes.states)
        ends, within = [local.at_tips(by_node) for by_node in every], within[:, local.nodes - tree.Ntip]
        blank = np.append(are_unknown(data), np.zeros(tree.Nnode, bool))
        unscored = np.array([[blank[lineages].all()] for lineages in local.rows])
        tips = [np.where(unscored, 1.0, axis) for axis in ends]
        tree, names, data, clade = local.tree, local.names, tips[0], None
        keys = [tree.Ntip + np.flatnonzero(np.isin(local.nodes, key)) for key in keys]

    n_tips, to_scale = tree.Ntip, not zoom if use_edge_length is None else use_edge_length
    likeliest = np.array([likeliest_states(tree, *axis) for axis in zip(ends, within)])
    disputed = (likeliest != likeliest[0]).any(axis=0)
    in_doubt = np.tensordot(probability, within, 1).max(axis=1) < SURE
    ax, drawings = _side_by_side(
        tree, names, titles, ax, 0.15 if zoom else 0.105, use_edge_length=to_scale, clade=clade
    )
    unknown, seen = unknown_color(axes.states, colors), np.zeros(len(palette), bool)
    for drawing, at_tips, ancestors, states, key, ring, title in zip(
        drawings, tips, within, likeliest, keys, axis_colors(len(titles)), ax.texts[-len(titles) :]
    ):
        title.set(color=ring, weight="bold")
        light = drawing.widths.clip(max=0.7)
        drawing.history(states, palette, np.where(disputed, max(2 * drawing.width, 1.4), light))
        drawing.tip_states(at_tips, palette, unknown=unknown)
        shown = np.flatnonzero(disputed[n_tips:] | (in_doubt & (not drawing.crowded)))
        drawing.pies(shown + n_tips, ancestors[shown], palette, 0.85 * drawing.pie_size)
        add_dots(drawing.ax, drawing.xy[key], [ring], drawing.pie_size + 4.6, zorder=4)
        add_pies(
            drawing.ax, drawing.xy[key], ancestors[key - n_tips], palette, drawing.pie_size, 0.8
        ).set_zorder(4)
        drawn = drawing.coordinates.inside
        marked = np.concatenate([shown[drawn[shown + n_tips]], key - n_tips])
        slices = np.vstack([at_tips[drawn[:n_tips] & ~are_unknown(at_tips)], ancestors[marked]])
        seen |= (slices >= _KEYED).any(axis=0)
        seen[states[drawn]] = True
    add_legend(ax, *state_keys(drawings[0], list(compress(axes.states, seen)), palette[seen], data, unknown))
    return ax


@known_arguments
def plot_region(
    region: Any,
    n_histories: int = 3,
    colors: Any = None,
    *,
    use_edge_length: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Zoom in on a contested region: its ancestors' probabilities, and then its likeliest local histories.

    Each lineage that leaves the region is drawn as a tip, with the probabilities of the states at its
    base and, in brackets, its number of tips. In the panel of a history, these probabilities are given that
    history. Past 40 lineages, sisters in one state share a row.

    Parameters
    ----------
    region
        One of the regions from `contested_regions`.
    n_histories
        The most local histories to draw.
    colors
        One for each state, in order or by name.
    use_edge_length
        Draw the branches to scale. Contested ancestors often lie close together, and would then overlap.

    Examples
    --------
    >>> import forebear
    >>> regions = forebear.contested_regions(forebear.corHMM(*forebear.demo_data(), model="ER"))
    >>> plot_region(regions[0], 2).texts[0].get_text()
    'All histories'
    """
    from forebear.exact import Region

    if not isinstance(region, Region):
        raise ForebearError(
            f"Expected one region, as in contested_regions(fit)[0], not a {type(region).__name__}."
        )
    every, own = region.marginals.to_numpy(), np.array(region.nodes) - 1
    local = zoom_in(region.tree, own, every, region.states)
    tree, names, tips, marginals = local.tree, local.names, local.at_tips(every), every[local.nodes]
    histories = (
        region.state_df[local.nodes + 1].to_numpy()[: check_count("n_histories", n_histories, least=0)] - 1
    )
    palette, nodes = state_colors(region.states, colors), np.arange(tree.Nnode) + tree.Ntip
    titles = [f"History {rank}: {percent(p)}" for rank, p in region.posterior.iloc[: len(histories)].items()]
    ax, drawings = _side_by_side(
        tree, names, ["All histories", *titles], ax, 0.17, use_edge_length=use_edge_length
    )
    drawings[0].branches("#777777")
    drawings[0].pies(nodes, marginals, palette)
    given = [local.at_tips(by_node) for by_node in region._given_histories(len(histories))]
    for drawing, history, ends in zip(drawings[1:], histories, given):
        certain = np.eye(len(palette))[history]
        drawing.history(likeliest_states(tree, ends, certain), palette, 1.5 * drawing.width)
        add_pies(drawing.ax, drawing.xy[nodes], certain, palette, 0.7 * drawing.pie_size, 0.35, INK)
    for drawing, ends in zip(drawings, [tips, *given]):
        add_pies(
            drawing.ax,
            drawing.xy[: tree.Ntip],
            ends,
            palette,
            drawing.tip_size,
            0.3 * any_white(palette),
            INK,
        )
    seen = np.flatnonzero(np.vstack([tips, *given, marginals]).max(axis=0) >= _KEYED)
    seen = np.union1d(seen, histories).astype(int)
    add_legend(ax, [region.states[state] for state in seen], palette[seen])
    return ax
