"""ape's labels for the nodes, tips and branches of the tree last drawn."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import offset_copy

from forebear._limits import check_count
from forebear.errors import ForebearError, check_choice, listing, warn
from forebear.plot._drawing import SMALL_MARK, TreeDrawing, scaled
from forebear.plot._framing import last_drawing
from forebear.plot._options import known_arguments, recycled, sizes
from forebear.plot._palette import as_colors, state_colors
from forebear.tree import Tree, node_index
from forebear.tree._lookup import as_items, tip_indices

# R's plotting symbols. Up to 14 they are hollow, to 20 filled with col, and then filled with bg.
_SYMBOLS = dict(enumerate("so^+xDv")) | dict(enumerate("so^Do.osD^v", start=15)) | {8: "*"}
_BOXES = {"rect": "round", "circle": "circle", "none": None}


@known_arguments
def nodelabels(
    text: Any = None,
    node: Any = None,
    *,
    adj: Any = 0.5,
    frame: str = "rect",
    pch: int | str | None = None,
    thermo: Any = None,
    pie: Any = None,
    piecol: Any = None,
    col: Any = "black",
    bg: Any = "lightblue",
    cex: Any = 1.0,
    ax: Axes | None = None,
) -> Axes:
    """Put text, symbols or pies on the ancestors of the tree last drawn, as ape's ``nodelabels`` does.

    With no arguments, it writes the nodes' numbers.

    Parameters
    ----------
    text
        A label for each node.
    node
        Node numbers, or for each node a list of tips whose ancestor it is. By default the index of
        ``pie``, ``text``, ``bg`` or ``col`` if that is a labelled table, and otherwise all ancestors.
    adj, frame
        The text's horizontal, or horizontal and vertical, alignment (0 to 1), and its ``"rect"``,
        ``"circle"`` or ``"none"``. Text that is not centred stands clear of the tree's pies.
    pch
        R's number for a symbol (19 is a dot of colour ``col``, 21 one filled with ``bg``), or a
        matplotlib marker.
    pie, piecol
        A row of probabilities for each node, such as ``fit.states``, or one proportion for each; and
        the slices' colours, in order or by state.
    thermo
        As ``pie``, but drawn as a bar that fills from the bottom.
    col, bg, cex
        The ink, the fill, and the size relative to what suits the tree: one value, or one for each node.
    ax
        The Axes that holds the tree. By default, pyplot's current one.

    Examples
    --------
    >>> from forebear import plot_phylo, read_tree
    >>> ax = plot_phylo(read_tree(text="((Homo:6,Pan:6):2,Gorilla:8);"), show_tip_label=False)
    >>> ax = nodelabels(pie=[[0.5, 0.5], [0.9, 0.1]], ax=ax)
    >>> [text.get_text() for text in nodelabels(ax=ax).texts]
    ['4', '5']
    """
    drawing = last_drawing(ax)
    everyone = np.arange(drawing.tree.Ntip, len(drawing.xy))
    marks = text, adj, frame, pch, pie, thermo, piecol, col, bg, cex
    _label(drawing, "nodes", everyone, node, *marks, drawing.pie_size)
    return drawing.ax


@known_arguments
def tiplabels(
    text: Any = None,
    tip: Any = None,
    *,
    adj: Any = 0.5,
    frame: str = "rect",
    pch: int | str | None = None,
    thermo: Any = None,
    pie: Any = None,
    piecol: Any = None,
    col: Any = "black",
    bg: Any = "yellow",
    cex: Any = 1.0,
    ax: Axes | None = None,
) -> Axes:
    """Put text, symbols or pies on the tips of the tree last drawn, as ape's ``tiplabels`` does.

    The arguments are those of `nodelabels`; ``tip`` holds numbers or names. A Series, dict or DataFrame
    is matched to the tips by name, where R would take it by position.

    Examples
    --------
    >>> from forebear import plot_phylo, read_tree
    >>> ax = plot_phylo(read_tree(text="((Homo:6,Pan:6):2,Gorilla:8);"), show_tip_label=False)
    >>> ax = tiplabels(pch=21, bg={"Pan": "white", "Homo": "black", "Gorilla": "white"}, ax=ax)
    >>> ax.collections[-1].get_facecolors()[:, 0].tolist()
    [0.0, 1.0, 1.0]
    """
    drawing = last_drawing(ax)
    everyone = np.arange(drawing.tree.Ntip)
    marks = text, adj, frame, pch, pie, thermo, piecol, col, bg, cex
    _label(drawing, "tips", everyone, tip, *marks, drawing.tip_size)
    return drawing.ax


class _OnBranches(TreeDrawing):
    """Puts each node's marks on the middle of the branch above it."""

    @property
    def xy(self) -> np.ndarray:
        return (self.coordinates.start + self.coordinates.xy) / 2

    def shows(self, nodes: np.ndarray) -> np.ndarray:
        return super().shows(nodes) & (nodes != self.coordinates.top)


@known_arguments
def edgelabels(
    text: Any = None,
    edge: Any = None,
    *,
    adj: Any = 0.5,
    frame: str = "rect",
    pch: int | str | None = None,
    thermo: Any = None,
    pie: Any = None,
    piecol: Any = None,
    col: Any = "black",
    bg: Any = "lightgreen",
    cex: Any = 1.0,
    ax: Axes | None = None,
) -> Axes:
    """Put text, symbols or pies on the middles of branches, as ape's ``edgelabels`` does.

    The arguments are those of `nodelabels`; ``edge`` holds rows of the tree's ``edge``, counted from 1.
    A labelled table is matched by the node that each branch leads to.

    Examples
    --------
    >>> from forebear import plot_phylo, read_tree
    >>> ax = plot_phylo(read_tree(text="((Homo:6,Pan:6):2,Gorilla:8);"), show_tip_label=False)
    >>> edgelabels("gain", 1, ax=ax).texts[0].get_text()
    'gain'
    """
    drawing = last_drawing(ax)
    ends = drawing.tree.edge[:, 1]
    rows = np.arange(len(ends))
    if edge is not None:
        rows = np.array([check_count("edge", row, most=len(ends)) - 1 for row in as_items(edge)], dtype=int)
    if text is None and pie is None and thermo is None and pch is None:
        text = rows + 1
    chosen = None if edge is None else ends[rows]
    marks = text, adj, frame, pch, pie, thermo, piecol, col, bg, cex
    _label(_OnBranches(**vars(drawing)), "branches", ends - 1, chosen, *marks, drawing.pie_size)
    return drawing.ax


def _are_node_labels(tree: Tree, labels: pd.Index) -> bool:
    """Whether these are all the tree's node labels in order, as on R's ``lik.anc``. They may be supports."""
    if tree.node_label is None or len(labels) != tree.Nnode:
        return False
    return all(
        str(label) in ((own,) if own else ("", str(tree.Ntip + i), f"Node{i}"))
        for i, (label, own) in enumerate(zip(labels, tree.node_label), 1)
    )


def _node_of_row(tree: Tree, label: Any) -> int:
    return node_index(tree, int(label) if str(label).isdecimal() else label)


def _by_node(tree: Tree, values: Any, things: str) -> Any:
    """A table whose labels name nodes, relabelled by 0-based node. Anything else is taken by position."""
    values = pd.Series(values) if isinstance(values, Mapping) else values
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    labels = values.index
    if isinstance(labels, pd.RangeIndex) and labels.start == 0:
        return values.to_numpy()
    if things == "nodes" and _are_node_labels(tree, labels):
        return values.set_axis(np.arange(tree.Nnode) + tree.Ntip)
    if (numbered := labels.dtype.kind in "iu") or things != "tips":
        found = (
            tip_indices(tree, labels, ancestors=True)
            if numbered
            else [_node_of_row(tree, one) for one in labels]
        )
        nodes = pd.Index(found, dtype=int)
        if nodes.has_duplicates:
            raise ForebearError(
                f"Several rows are labelled {listing(labels[nodes.duplicated()].unique())}. Label them by node "
                "number, or pass .values to take them in the order of the nodes."
            )
        return values.set_axis(nodes)
    from forebear.traits import match_rows

    row = match_rows(tree, list(labels), source="the table of labels")
    return values.iloc[row[row >= 0]].set_axis(np.flatnonzero(row >= 0))


def checked_pies(pie: Any, name: str = "pie") -> np.ndarray:
    """Rows of weights, from a table of them or from one proportion a row. A missing weight is 0."""
    try:
        weights = np.array(pie, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise ForebearError(
            f"{name} must be a table of probabilities, with a column for each state."
        ) from None
    weights = np.nan_to_num(
        np.column_stack([weights, 1 - weights]) if weights.ndim == 1 else weights, posinf=-1
    )
    if weights.ndim != 2 or (weights < -1e-9).any():
        raise ForebearError(f"{name} must hold probabilities from 0 to 1, with a column for each state.")
    return weights.clip(0)


def _warn_if_astray(drawing: TreeDrawing, nodes: np.ndarray, things: str, by_table: bool) -> None:
    """Say so if labels are for another part of the tree, or are numbered as in the clade cut out of it."""
    inside, n_tips = drawing.coordinates.inside, len(drawing.coordinates.tips)
    if by_table and not inside.all() and np.array_equal(nodes, np.arange(n_tips, inside.sum())):
        warn(
            f"The rows are numbered {n_tips + 1} to {inside.sum()}, as in the extracted clade, but this figure "
            "keeps the whole tree's numbers. Draw extract_clade(tree, ...) itself, or use the whole tree's table."
        )
    elif len(nodes) and not drawing.shows(nodes).any():
        warn(
            f"Nothing was drawn, as none of these {things} is in the part of the tree shown. "
            "A clade keeps the whole tree's numbers."
        )


def _label(
    drawing: TreeDrawing,
    things: str,
    everyone: np.ndarray,
    chosen: Any,
    text: Any,
    adj: Any,
    frame: str,
    pch: int | str | None,
    pie: Any,
    thermo: Any,
    piecol: Any,
    col: Any,
    bg: Any,
    cex: Any,
    size: float,
) -> None:
    tree = drawing.tree
    frame = next((name for name in _BOXES if name[0] == frame), frame)
    check_choice("frame", frame, _BOXES)
    given = {"pie": pie, "thermo": thermo, "text": text, "bg": bg, "col": col, "cex": cex}
    given = {name: _by_node(tree, values, things) for name, values in given.items()}
    tables = {name: values for name, values in given.items() if isinstance(values, pd.Series | pd.DataFrame)}
    if chosen is not None:
        several = isinstance(chosen, Iterable) and not isinstance(chosen, str)
        nodes = np.array([node_index(tree, one) for one in (chosen if several else [chosen])], dtype=int)
    else:
        nodes = next((table.index.to_numpy() for table in tables.values()), everyone)
    for name, table in tables.items():
        if len(absent := np.setdiff1d(nodes, table.index)):
            raise ForebearError(
                f"{name} has no row for {things} {listing(absent + 1)}. Add them, or name fewer."
            )
        given[name] = table.loc[nodes]
    _warn_if_astray(drawing, nodes, things, bool(tables) and chosen is None and things == "nodes")

    def each(name: str, values: Any) -> np.ndarray:
        return recycled(values, len(nodes), name, things)

    scale = each("cex", sizes(given["cex"], "cex"))
    diameters = scaled(size, scale, SMALL_MARK)
    ink, fill = (each(name, as_colors(given[name], name)) for name in ("col", "bg"))
    for name, shares in (("pie", pie), ("thermo", thermo)):
        if shares is not None:
            weights = each(name, checked_pies(given[name], name))
            states = list(shares.columns) if isinstance(shares, pd.DataFrame) else weights.shape[1]
            draw = drawing.pies if name == "pie" else drawing.bars
            draw(nodes, weights, state_colors(states, piecol, "piecol"), diameters)
    if pch is not None:
        if pch not in (MarkerStyle.markers if isinstance(pch, str) else _SYMBOLS):
            raise ForebearError(f"pch is {pch!r}, but must be 0 to 6, 8, 15 to 25, or a matplotlib marker.")
        marker, number = (pch, 19) if isinstance(pch, str) else (_SYMBOLS[pch], pch)
        kept = drawing.shows(nodes)
        face = fill[kept] if number > 20 else ink[kept] if number > 14 or marker in "+x" else "none"
        edge = None if marker in ("+", "x") else ink[kept]
        style: dict[str, Any] = {"facecolors": face, "edgecolors": edge, "linewidths": 0.5, "zorder": 4}
        x, y = drawing.xy[nodes[kept]].T
        drawing.ax.scatter(x, y, diameters[kept] ** 2, marker=marker, clip_on=False, **style)
    if text is not None or (pie is None and thermo is None and pch is None):
        words = each("text", np.array(nodes + 1 if text is None else given["text"], dtype=object, ndmin=1))
        across, up = (int(np.clip(round(2 * share), 0, 2)) for share in [*np.ravel(adj), 0.5][:2])
        align: dict[str, Any] = {
            "ha": ("left", "center", "right")[across],
            "va": ("bottom", "center", "top")[up],
        }
        if things == "nodes" and drawing.pies_drawn and (away := np.array([1 - across, 1 - up])).any():
            x, y = away / np.hypot(*away) * (max(drawing.pies_drawn) / 2 + 2)
            align["transform"] = offset_copy(drawing.ax.transData, drawing.ax.figure.figure, x, y, "points")
        drawing.text(nodes, words, scale, ink, fill, _BOXES[frame], **align)
