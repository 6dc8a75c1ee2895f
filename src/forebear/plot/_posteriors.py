"""Posteriors as pies on a tree, for tips as well as ancestors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from forebear.errors import ForebearError
from forebear.mapping import SimmapSummary
from forebear.plot._canvas import add_legend, set_title, swatch
from forebear.plot._options import known_arguments, sizes
from forebear.plot._palette import INK, as_colors, state_colors, unknown_color
from forebear.plot._states import add_state_legend, draw_states
from forebear.tree import Tree


@known_arguments
def draw_posteriors(
    tree: Tree,
    weights: np.ndarray,
    states: Sequence[str],
    colors: Any = None,
    *,
    cex: Any = 0.5,
    show_legend: bool = True,
    main: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw (nodes, states) weights, tips first. An ancestor with a row of NaN is left white."""
    palette, absent = state_colors(states, colors), np.isnan(weights).any(axis=1)
    if absent.any():
        weights = np.column_stack([np.nan_to_num(weights), absent])
        palette = np.vstack([palette, as_colors("white")])
    tips = weights[: tree.Ntip]
    given = sizes(cex, "cex")
    pie_sizes = given[0] / 0.5, given[1] / 0.3 if len(given) > 1 else 1.0
    unknown = unknown_color(states, colors)
    drawing = draw_states(tree, tips, weights[tree.Ntip :], palette, ax, pie_sizes, unknown, **options)
    ax = drawing.ax
    if show_legend and absent.any():
        add_legend(ax, [*states, "clade in no map"], [*palette[:-1], swatch(INK, ring=True)])
    elif show_legend:
        add_state_legend(drawing, states, palette, tips, unknown)
    set_title(ax, main)
    return ax


def plot_map_summary(summary: SimmapSummary, colors: Any = None, **options: Any) -> Axes:
    """Draw the result of `describe_simmap`: a pie on each ancestor and tip, for the maps' states there.

    Parameters
    ----------
    colors
        One for each state, in order or by name.
    options
        ``type``, ``show_legend``, ``main``, ``ax`` and the rest, as in `plot_states`. As there, a crowded
        tree has its branches coloured, and keeps only the pies that say more. As in phytools, ``fsize``
        sizes the names and ``cex`` the pies: (0.5, 0.3) is what suits the ancestors and the tips.

    Examples
    --------
    >>> from forebear import describe_simmap, read_simmap
    >>> maps = read_simmap(text="(A:{a,1},B:{b,0.5:a,0.5}); (A:{a,0.2:b,0.8},B:{b,1});")
    >>> [text.get_text() for text in plot_map_summary(describe_simmap(maps)).get_legend().get_texts()]
    ['a', 'b']
    """
    if not isinstance(summary, SimmapSummary):
        raise ForebearError(f"Expected the result of describe_simmap, not a {type(summary).__name__}.")
    weights = np.roll(summary.ace.to_numpy(), summary.ref_tree.Ntip, axis=0)
    return draw_posteriors(summary.ref_tree, weights, list(summary.ace.columns), colors, **options)
