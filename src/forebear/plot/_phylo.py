"""ape's plot.phylo."""

from typing import Any

from matplotlib.axes import Axes

from forebear.plot._canvas import set_title
from forebear.plot._options import by_branch, known_arguments, sizes, styled_tree
from forebear.plot._palette import INK, as_colors
from forebear.tree import Tree
from forebear.tree._branches import check_tree


@known_arguments
def plot_phylo(
    x: Tree,
    type: str = "phylogram",
    use_edge_length: bool = True,
    *,
    show_tip_label: bool | None = None,
    show_node_label: bool = False,
    edge_color: Any = INK,
    edge_width: Any = None,
    font: int = 3,
    cex: float = 1.0,
    no_margin: bool = False,
    label_offset: float = 0.0,
    underscore: bool = False,
    direction: str = "rightwards",
    tip_color: Any = INK,
    main: str | None = None,
    scale_bar: bool = False,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw a tree, as ape's ``plot.phylo`` does. Add to it with `nodelabels` and `tiplabels`.

    Parameters
    ----------
    x
        The tree. Without branch lengths, its tips are lined up.
    type
        ``"phylogram"``, ``"cladogram"``, ``"fan"`` or ``"unrooted"``; or ``"auto"`` for a phylogram up
        to 130 tips, and beyond that a fan unless the tips differ greatly in depth.
    show_tip_label
        By default, names are shown if they would be legible. True enlarges a new figure to hold them.
    edge_color, edge_width
        One value, or one for each row of ``x.edge``. Widths are in points.
    font, cex, label_offset, tip_color
        The names' style (1 plain, 2 bold, 3 italic, 4 both), their size relative to what fits, their
        distance from the tips in units of branch length, and one colour or one for each tip.
    no_margin
        Accepted for R's sake. There never is a margin.
    underscore
        Keep the underscore in names such as ``Homo_sapiens``.
    direction
        ``"rightwards"``, ``"downwards"``, ``"leftwards"`` or ``"upwards"``.
    ax
        The Axes to draw on. By default a new figure is made, sized to the tree.
    options
        ``clade``, a node or some tips, to draw only their clade, with the whole tree's node numbers;
        ``x_lim`` and ``y_lim``, the limits of the Axes; and phytools' ``fsize``, ``ftype``, ``lwd``,
        ``offset`` and ``add``, as in `plotSimmap`.

    Returns
    -------
    The Axes. Save it with ``ax.figure.savefig("tree.pdf")``.

    Examples
    --------
    >>> from forebear import read_tree
    >>> ax = plot_phylo(read_tree(text="((Homo_sapiens:6,Pan:6):2,Gorilla:8);"))
    >>> [text.get_text() for text in ax.texts]
    ['Homo sapiens', 'Pan', 'Gorilla']
    """
    tree = check_tree(x, "x")
    colors = by_branch(tree, as_colors(edge_color, "edge_color"), "edge_color")
    widths = None if edge_width is None else by_branch(tree, sizes(edge_width, "edge_width"), "edge_width")
    drawing = styled_tree(
        tree,
        ax,
        {"cex": cex, "tip_color": tip_color, "underscore": underscore} | options,
        type=type,
        direction=direction,
        use_edge_length=use_edge_length,
        show_tip_label=show_tip_label,
        font=font,
        label_offset=label_offset,
        color=None,
        scale_bar=scale_bar,
    )
    drawing.branches(colors, widths)
    if show_node_label and tree.node_label is not None:
        named = {tree.Ntip + i: f" {label}" for i, label in enumerate(tree.node_label) if label}
        drawing.text(named, named.values(), colors=INK, frame=None, ha="left")
    set_title(drawing.ax, main)
    return drawing.ax
