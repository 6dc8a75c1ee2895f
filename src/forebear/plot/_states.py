"""A tree with the states of its tips and ancestors."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from forebear._files import File, staged_file
from forebear.errors import ForebearError, check_choice
from forebear.plot._canvas import add_legend, own_axes, set_title
from forebear.plot._drawing import TreeDrawing, tree_size
from forebear.plot._labels import checked_pies, nodelabels
from forebear.plot._marks import add_dots, add_segments
from forebear.plot._options import known_arguments, styled_tree
from forebear.plot._palette import GREY, state_colors
from forebear.plot._phylo import plot_phylo
from forebear.tree import Tree
from forebear.tree._branches import check_tree


def tip_weights(chain: Any, n_states: int) -> np.ndarray:
    """What was seen at each tip, over all the chain's states or summed into its observed ones."""
    return chain.evidence[: chain.tree.Ntip].reshape(chain.tree.Ntip, -1, n_states).sum(axis=1)


def likeliest_states(tree: Tree, tips: np.ndarray, ancestors: np.ndarray) -> np.ndarray:
    """Each node's likeliest state. Among those that its data allow, a tip follows its parent."""
    from_parent = ancestors[tree._layout.parent[: tree.Ntip] - tree.Ntip] + 1e-9
    allowed = tips >= 0.999 * tips.max(axis=1, keepdims=True)
    return np.concatenate([(allowed * from_parent).argmax(axis=1), ancestors.argmax(axis=1)])


def draw_states(
    tree: Tree,
    tips: np.ndarray,
    ancestors: np.ndarray,
    colors: np.ndarray,
    ax: Axes | None,
    pie_sizes: Sequence[float] = (1, 1),
    **options: Any,
) -> TreeDrawing:
    """Draw a tree with probabilities at its tips and ancestors. ``pie_sizes`` scale the ancestors' and the tips'."""
    drawing = styled_tree(tree, ax, options, type="auto", scale_bar=True, landmarks=True, color=None)
    bare = options.get("edge_color") is None
    if bare and drawing.crowded:  # most ancestors get no pie, so branches carry the state
        drawing.history(likeliest_states(tree, tips, ancestors), colors)
    elif bare:
        drawing.branches("#555555")
    drawing.tip_states(tips, colors, pie_sizes[1])
    drawing.node_states(ancestors, colors, pie_sizes[0])
    return drawing


def add_state_legend(ax: Axes, states: Sequence[object], colors: np.ndarray, tips: np.ndarray) -> None:
    """A key to the states, and to the grey of unknown tips if there are any."""
    unknown = len(states) > 1 and bool((tips == tips[:, :1]).all(axis=1).any())
    add_legend(ax, [*states, *["unknown"] * unknown], [*colors, *[GREY] * unknown])


def _number_regions(drawing: TreeDrawing, regions: Any) -> None:
    """Tie each region's rank to its top ancestor."""
    from forebear.exact import Region

    regions = [regions] if isinstance(regions, Region) else regions
    if not isinstance(regions, Iterable) or not all(
        isinstance(one, Region) and np.array_equal(one.tree.edge, drawing.tree.edge) for one in regions
    ):
        raise ForebearError("regions must come from contested_regions, on the same tree.")
    nodes = np.array([one.node - 1 for one in regions], dtype=int)
    places = drawing.clear_places(nodes, 13, 20)
    add_segments(drawing.ax, drawing.xy[nodes], places, "black", linewidths=0.7, zorder=2.8)
    add_dots(drawing.ax, places, "black", 11, zorder=4)
    style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "color": "white", "weight": "bold"}
    for one, (x, y) in zip(regions, places):
        drawing.ax.text(x, y, str(one.rank), size=6.5, zorder=5, in_layout=False, **style)


@known_arguments
def plot_states(
    fit: Any,
    *,
    node_states: str = "marginal",
    classes: bool = False,
    colors: Any = None,
    regions: Any = None,
    show_legend: bool = True,
    main: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw a fit's tree, with the data at its tips and a pie of probabilities on each ancestor.

    A tip that could be in any state is grey. On a crowded tree the tips become a band, branches take
    the colour of their likeliest state, and pies are kept for the root and for ancestors whose state
    is in doubt (under 0.95) or differs from their parent's: at most the 1,000 least certain.
    Where the tips' names would be illegible, the genera of evenly spaced tips serve as landmarks.

    Parameters
    ----------
    fit
        From `corHMM`, `fitMk`, `ace` or any other fit of a discrete trait; or from `given_scenario`,
        `uncertain_rates` or `reconstruction_axes`.
    node_states
        ``"marginal"`` for each ancestor's posterior, or ``"joint"`` for the likeliest whole history.
    classes
        Show hidden rate classes apart, in place of summing over them.
    colors
        One for each state, in order or by name.
    regions
        The result of `contested_regions`, or some of its regions, to be marked with their ranks.
    options
        ``type`` (by default ``"auto"``), ``direction``, ``use_edge_length``, ``show_tip_label``, ``cex``,
        ``scale_bar``, ``fsize``, ``lwd`` and the rest, as in `plot_phylo`; and ``landmarks``.

    Examples
    --------
    >>> import forebear
    >>> ax = plot_states(forebear.corHMM(*forebear.demo_data(), model="ER"))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['eggs', 'live young']
    """
    from forebear.exact import as_mixture, top_histories

    check_choice("node_states", node_states, ("marginal", "joint"))
    mixture = as_mixture(fit)
    chain, states = mixture.chains[0], mixture.names(observed=not classes)
    if node_states == "marginal":
        ancestors = mixture.probabilities(observed=not classes)[chain.tree.Ntip :]
    else:
        best = top_histories(mixture.reference, 1).state_df.to_numpy()[0] - 1
        ancestors = np.eye(len(states))[best % len(states)]
    tips = tip_weights(chain, len(states))
    palette = state_colors(states, colors)
    drawing = draw_states(chain.tree, tips, ancestors, palette, ax, **options)
    if regions is not None:
        _number_regions(drawing, regions)
    if show_legend:
        add_state_legend(drawing.ax, states, palette, tips)
    set_title(drawing.ax, main)
    return drawing.ax


def plotRECON(
    phy: Tree,
    likelihoods: Any,
    piecolors: Any = None,
    cex: float = 0.5,
    pie_cex: float = 0.25,
    file: File | None = None,
    height: float | None = None,
    width: float | None = None,
    show_tip_label: bool | None = None,
    title: str | None = None,
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw a tree with a pie on each ancestor, as corHMM's ``plotRECON`` does.

    Parameters
    ----------
    likelihoods
        A row for each ancestor and a column for each state, such as ``fit.states``. The state numbers
        of a joint reconstruction will do too.
    piecolors
        One colour for each state, in order or by name.
    cex, pie_cex
        The sizes of names and pies. R's defaults stand for the sizes that suit the tree.
    file, height, width
        Where to save the figure, in the format that the name ends with, and its size in inches.
    options
        Passed to `plot_phylo`.

    Examples
    --------
    >>> from forebear import read_tree
    >>> tree = read_tree(text="((Homo:6,Pan:6):2,Gorilla:8);")
    >>> plotRECON(tree, [[0.5, 0.5], [0.9, 0.1]], title="Apes").get_title()
    'Apes'
    """
    check_tree(phy, "phy")
    if likelihoods is None:
        raise ForebearError('likelihoods is None. Fit with node_states="marginal", and pass fit.states.')
    table = pd.DataFrame(likelihoods)
    if np.ndim(likelihoods) == 1 and table.iloc[:, 0].dtype.kind in "iu" and table.iloc[:, 0].min() >= 1:
        numbers = table.iloc[:, 0].to_numpy()
        table = pd.DataFrame(np.eye(numbers.max())[numbers - 1], table.index)
    table = pd.DataFrame(weights := checked_pies(table, "likelihoods"), table.index, table.columns)
    if len(weights) != phy.Nnode:
        raise ForebearError(f"likelihoods has {len(weights):,} rows, but phy has {phy.Nnode:,} ancestors.")
    if isinstance(table.columns, pd.RangeIndex):
        table.columns = pd.RangeIndex(1, weights.shape[1] + 1)
    shape = options.get("type", "phylogram"), options.get("direction", "rightwards")
    suited = tree_size(phy, *shape, every_name=bool(show_tip_label))
    ax = own_axes(ax, (width or suited[0], height or suited[1]))
    plot_phylo(phy, show_tip_label=show_tip_label, cex=cex / 0.5, main=title, ax=ax, **options)
    colors = state_colors(list(table.columns), piecolors, "piecolors")
    nodelabels(pie=table, piecol=colors, cex=pie_cex / 0.25, ax=ax)
    add_legend(ax, table.columns, colors)
    if height:
        ax.figure.figure.set_figheight(height)
    if file is not None:
        kind, figure = Path(file).suffix[1:].lower() or "pdf", ax.figure.figure
        check_choice("The suffix of file", kind, figure.canvas.get_supported_filetypes())
        with staged_file(file) as scratch:
            figure.savefig(scratch, format=kind, dpi=300)
    return ax
