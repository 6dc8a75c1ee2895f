"""How often, and when, each kind of change happened in a set of stochastic maps."""

from typing import Any

import numpy as np

from forebear.errors import ForebearError
from forebear.mapping._events import changes_by_map
from forebear.plot._canvas import FONT_SIZE, as_panels, label_axes, own_panels
from forebear.plot._fonts import as_spelled
from forebear.plot._palette import INK, axis_colors


def plot_transition_summary(simmap_summaries: Any, cols: Any = None, *, axes: Any = None) -> np.ndarray:
    """A row for each kind of change: a box plot of its count in each map, and the density of its ages.

    It takes maps, or a list of ``summarize_single_simmap`` tables. Returns the two panels.

    Examples
    --------
    >>> from forebear import read_simmap
    >>> len(plot_transition_summary(read_simmap(text="(A:{dry,1},B:{wet,0.25:dry,0.75});")))
    2
    """
    from scipy.ndimage import gaussian_filter1d

    changes, counts = changes_by_map(simmap_summaries)
    if changes.empty:
        raise ForebearError("These maps have no changes, so there is nothing to draw.")
    kinds, rows = list(counts.columns), np.arange(counts.shape[1])
    colors = axis_colors(kinds, cols)
    left, right = own_panels(axes, (7, 1.2 + min(0.4, 14 / len(kinds)) * len(kinds)), 1, 2, sharey=True)[:2]
    boxes = left.boxplot(
        counts.to_numpy(),
        positions=rows,
        orientation="horizontal",
        widths=0.55,
        patch_artist=True,
        medianprops={"color": INK},
        flierprops={"markersize": 2, "markeredgecolor": INK},
    )["boxes"]
    edges = np.linspace(0, changes["age"].max() * 1.02 or 1.0, 201)
    for row, box, color, (_, ages) in zip(
        rows, boxes, colors, changes.groupby("transition", observed=True)["age"]
    ):
        box.set(facecolor=(*color[:3], 0.6), linewidth=0.6)
        # Reflected at the present, where many changes fall.
        width = max(np.std(ages.to_numpy()) * len(ages) ** -0.2 / edges[1], 2)
        density = gaussian_filter1d(np.histogram(ages, edges)[0].astype(float), width, mode="reflect")
        top = row + 0.4 - 0.8 * density / density.max()
        right.fill_between(
            (edges[1:] + edges[:-1]) / 2, row + 0.4, top, color=color, alpha=0.6, linewidth=0.6
        )
    label_axes(left, "Changes in a map", None)
    label_axes(right, "Age of the change", None)
    size = min(FONT_SIZE, 900 / len(kinds))
    left.set_yticks(
        rows,
        labels=[kind.replace(",", " → ") if kind.count(",") == 1 else kind for kind in kinds],
        fontsize=size,
        **as_spelled(*kinds),
    )
    for ax in (left, right):
        ax.set_ylim(len(kinds) - 0.4, -0.6)
    right.set_xlim(edges[-1], 0)
    return as_panels([left, right])
