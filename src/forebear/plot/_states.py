"""A tree with the states of its tips and ancestors."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from forebear._files import File, staged_file
from forebear.errors import ForebearError, check_choice
from forebear.plot._canvas import add_legend, own_axes, set_title
from forebear.plot._drawing import TreeDrawing, are_unknown
from forebear.plot._framing import tree_size
from forebear.plot._labels import checked_pies, nodelabels
from forebear.plot._marks import add_segments
from forebear.plot._options import known_arguments, styled_tree
from forebear.plot._palette import INK, UNKNOWN, state_colors, unknown_color
from forebear.plot._phylo import plot_phylo
from forebear.plot._text import add_labels
from forebear.tree import Tree
from forebear.tree._branches import check_tree


def tip_weights(chain: Any, n_states: int) -> np.ndarray:
    """What was seen at each tip, over all the chain's states or summed into its observed ones."""
    return chain.evidence[: chain.tree.Ntip].reshape(chain.tree.Ntip, -1, n_states).sum(axis=1)


def tips_given(chain: Any, ancestors: np.ndarray) -> np.ndarray:
    """The tips' probabilities under one account of the past, which is ``(ancestors, states)`` probabilities.

    A tip depends on that account only through its parent. Hidden classes that it sums over take their
    posterior shares there.
    """
    from forebear.markov._series import transition_matrices

    tree, k = chain.tree, ancestors.shape[1]
    tips = tip_weights(chain, k)
    if len(unsure := np.flatnonzero(np.count_nonzero(tips, axis=1) > 1)):
        parent = tree._layout.parent[unsure]
        step = transition_matrices(chain.Q, chain.length[unsure]) * chain.evidence[unsure, None]
        step /= np.maximum(step.sum(axis=2, keepdims=True), 1e-300)
        classes = chain.marginals[parent].reshape(len(unsure), -1, k) + 1e-300
        above = classes / classes.sum(axis=1, keepdims=True) * ancestors[parent - tree.Ntip, None]
        below = np.einsum("ti,tij->tj", above.reshape(len(unsure), -1), step)
        tips[unsure] = below.reshape(len(unsure), -1, k).sum(axis=1) + 1e-200 * tips[unsure]
    return tips / tips.sum(axis=1, keepdims=True)


def likeliest_states(tree: Tree, tips: np.ndarray, ancestors: np.ndarray) -> np.ndarray:
    """Each node's likeliest state. Where several are as likely, a tip follows its parent."""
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
    unknown: Any = UNKNOWN,
    chain: Any = None,
    **options: Any,
) -> TreeDrawing:
    """Draw a tree with probabilities at its tips and ancestors. ``pie_sizes`` scale the ancestors' and the tips'.

    With a ``chain``, ``tips`` are its data, and it says in which state an uncertain tip's branch ends.
    """
    drawing = styled_tree(
        tree, ax, options, type="auto", scale_bar=True, landmarks=True, band=True, color=None
    )
    bare = options.get("edge_color") is None
    if bare and drawing.crowded:  # most ancestors get no pie, so branches carry the state
        ends = tips if chain is None else tips_given(chain, ancestors)
        drawing.history(likeliest_states(tree, ends, ancestors), colors)
    elif bare:
        drawing.branches("#555555")
    drawing.tip_states(tips, colors, pie_sizes[1], unknown)
    drawing.node_states(ancestors, colors, pie_sizes[0])
    return drawing


def state_keys(
    drawing: TreeDrawing, states: Sequence[object], colors: np.ndarray, tips: np.ndarray, unknown: Any
) -> tuple[list[object], list[Any]]:
    """A legend's labels and keys for the states, and for the mark of unknown tips if any is drawn."""
    if not (are_unknown(tips) & drawing.shows(np.arange(len(tips)))).any():
        return [*states], [*colors]
    mark = Line2D([], [], linestyle="", marker="_" if drawing.banded else "x", ms=5, mec=unknown, mew=0.9)
    return [*states, "not scored" if "unknown" in states else "unknown"], [*colors, mark]


def add_state_legend(
    drawing: TreeDrawing, states: Sequence[object], colors: np.ndarray, tips: np.ndarray, unknown: Any
) -> None:
    """Put `state_keys` below a tree."""
    add_legend(drawing.ax, *state_keys(drawing, states, colors, tips, unknown))


def _number_regions(drawing: TreeDrawing, regions: Any) -> None:
    """Tie each region's rank to its top ancestor."""
    from forebear.exact import Region

    regions = [regions] if isinstance(regions, Region) else regions
    if not isinstance(regions, Iterable) or not all(
        isinstance(one, Region) and np.array_equal(one.tree.edge, drawing.tree.edge) for one in regions
    ):
        raise ForebearError("regions must come from contested_regions, on the same tree.")
    # A region that reaches into the clade from above is marked where it enters.
    found = [(str(one.rank), own[drawing.shows(own)]) for one in regions for own in [np.array(one.nodes) - 1]]
    ranks = [rank for rank, own in found if len(own)]
    nodes = np.array([own[0] for _, own in found if len(own)], dtype=int)
    places = drawing.clear_places(nodes, 13, 20)
    # A white box on a dotted line, which no state's dot or branch resembles.
    add_segments(drawing.ax, drawing.xy[nodes], places, INK, linewidths=0.8, linestyles=":", zorder=2.8)
    add_labels(drawing.ax, places, ranks, 7.5, "black", frame="round", weight="bold", zorder=5)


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

    A tip that could be in any state is a cross, or a thin line in the band that the tips become on a
    crowded tree. There, branches take the colour of their likeliest state, and pies are kept for the root
    and for ancestors whose state is in doubt (under 0.95) or differs from their parent's: at most the
    1,000 least certain.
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
        One for each state, in order or by name. ``"unknown"`` names the mark of unknown tips.
    regions
        The result of `contested_regions`, or some of its regions, to be marked with their ranks.
    options
        ``clade``, ``type`` (by default ``"auto"``), ``direction``, ``use_edge_length``, ``show_tip_label``,
        ``cex``, ``scale_bar``, ``fsize``, ``lwd`` and the rest, as in `plot_phylo`; and ``landmarks``.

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
    palette, unknown = state_colors(states, colors), unknown_color(states, colors)
    drawing = draw_states(chain.tree, tips, ancestors, palette, ax, unknown=unknown, chain=chain, **options)
    if regions is not None:
        _number_regions(drawing, regions)
    if show_legend:
        add_state_legend(drawing, states, palette, tips, unknown)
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
    suited = tree_size(phy, *shape, every_name=bool(show_tip_label), clade=options.get("clade"))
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
