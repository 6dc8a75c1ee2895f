"""A grid of small trees, coloured by topology."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from forebear._limits import check_count
from forebear.errors import ForebearError, warn
from forebear.joining import RowOrders, TiedTrees
from forebear.plot._canvas import FONT_SIZE, PAGE_WIDTH, own_grid
from forebear.plot._coordinates import same_clade
from forebear.plot._fonts import as_spelled
from forebear.plot._options import known_arguments, styled_tree
from forebear.plot._palette import axis_colors
from forebear.tree._splits import topology_numbers, tree_list

_LONGEST_ORDER = 24  # letters of a row order that fit above a panel


@known_arguments
def plot_trees(
    trees: Any,
    *,
    titles: Iterable[object] | None = None,
    ncols: int | None = None,
    type: str = "unrooted",
    rooted: bool = False,
    use_edge_length: bool | None = None,
    show_tip_label: bool | None = None,
    colors: Any = None,
    max_trees: int = 60,
    axes: Iterable[Axes] | None = None,
    **options: Any,
) -> np.ndarray:
    """Draw trees side by side, with one colour and one number for each topology.

    Parameters
    ----------
    trees
        Trees with the same tips, or the result of `nj_ties` or `nj_orders`.
    titles
        One for each tree. By default the topology's number, and for `nj_orders` the order of the rows.
    ncols
        Panels in a row. By default as many as leave room for the tips' names.
    type, show_tip_label
        As for `plot_phylo`.
    use_edge_length
        Whether to draw to scale, with negative branches as zero. By default, unless an inner branch
        would then vanish, and different topologies look the same.
    rooted
        Whether trees that differ only in their root have different topologies.
    colors
        One for each topology, in order of first appearance.
    max_trees
        Draw only this many, with a warning if there are more.
    axes
        Axes to draw on, at least one for each tree.

    Returns
    -------
    ndarray
        The Axes of each tree drawn.

    Examples
    --------
    >>> from forebear import nj_ties
    >>> [ax.get_title() for ax in plot_trees(nj_ties([2, 2, 3, 3, 2, 2]))]
    ['Topology 1', 'Topology 2']
    """
    given = tree_list([trees.trees if isinstance(trees, RowOrders | TiedTrees) else trees])
    shown = given[: check_count("max_trees", max_trees)]
    numbers, n_tips = topology_numbers(shown, rooted), shown[0].Ntip
    if titles is None:
        names = [f"Topology {number}" for number in numbers]
        if isinstance(trees, RowOrders) and len(" ".join(shown[0].tip_label)) <= _LONGEST_ORDER:
            names = [f"{name}\n{' '.join(tree.tip_label)}" for name, tree in zip(names, shown)]
    else:
        names = list(map(str, titles))
        if len(names) != len(given):
            raise ForebearError(f"titles has {len(names):,} entries for {len(given):,} trees. Give one each.")
    if len(shown) < len(given):
        warn(f"Only the first {len(shown):,} of {len(given):,} trees are drawn. Raise max_trees for more.")

    if use_edge_length is None:
        use_edge_length = not any(
            (tree._length[n_tips + 1 :] <= 0).any() for tree in shown if tree.edge_length is not None
        )
    letters = max(map(len, shown[0].tip_label))
    side = min(0.9 + 0.05 * n_tips + 0.1 * (letters - 1), PAGE_WIDTH / 2)
    if ncols is None:
        ncols = max(int(PAGE_WIDTH / side), math.isqrt(len(shown) // 2))
    ncols = min(check_count("ncols", ncols), len(shown))
    nrows = math.ceil(len(shown) / ncols)
    palette = axis_colors(int(numbers.max()), colors)
    panels = own_grid(axes, (side * ncols, (side + 0.3) * nrows), len(shown), ncols)
    for ax, tree, number, name in zip(panels, shown, numbers, names):
        if tree.edge_length is not None:
            tree = tree.replace(edge_length=tree.edge_length.clip(0))
        styled_tree(
            tree,
            ax,
            options | {"clade": same_clade(tree, shown[0], options.get("clade"))},
            type=type,
            use_edge_length=use_edge_length,
            show_tip_label=show_tip_label,
            color=palette[number - 1],
            width=1.6 if n_tips <= 20 else None,
        )
        if letters <= 2:  # turned with its branch, a b reads as a q
            for text in ax.texts:
                text.set(rotation=0, ha="center")
        ax.set_title(name, fontsize=FONT_SIZE, **as_spelled(name))
    return panels
