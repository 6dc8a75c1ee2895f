"""Stochastic maps along the branches: one map's states, or the density of many."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

from forebear._limits import check_number
from forebear.errors import ForebearError, warn
from forebear.mapping import DensityMap, Simmap, as_maps
from forebear.mapping._maps import Maps
from forebear.plot._canvas import FONT_SIZE, add_legend, own_grid, set_title
from forebear.plot._contrast import contrast, three_stops
from forebear.plot._coordinates import same_clade
from forebear.plot._drawing import SMALL_FONT, TreeDrawing, scaled
from forebear.plot._fonts import as_spelled
from forebear.plot._framing import last_drawing, tree_size
from forebear.plot._options import known_arguments, styled_tree
from forebear.plot._palette import INK, any_white, as_colors, state_colors
from forebear.tree import Tree
from forebear.tree._branches import check_tree
from forebear.tree._lookup import as_items

MOST_PANELS = 16
MOST_IN_A_LEGEND = 40
_SHADES = 50  # steps of probability: finer than the eye can follow, and few enough to merge pieces
_UNDECIDED = "#C8C8C8"
_EDGE = "#888888"


def _bare_tree(
    tree: Tree,
    ax: Axes | None,
    fsize: float,
    ftype: str | None,
    lwd: float | None,
    outline: bool,
    options: dict[str, Any],
    key_margin: float = 0.0,
) -> tuple[TreeDrawing, np.ndarray]:
    """The tree laid out and named from phytools' arguments, and a width for each node's branch."""
    given = {"fsize": fsize, "ftype": ftype, "lwd": lwd} | options
    if "cex" in options:
        del given["fsize"]
    drawing = styled_tree(tree, ax, given, color=None, scale_bar=True, landmarks=True, key_margin=key_margin)
    widths = drawing.widths
    if lwd is None and "edge_width" not in options:
        widths = np.maximum(widths, min(0.45 * drawing.spacing, 2.5))
    if outline:
        drawing.branches(INK, widths + 1.2)
    return drawing, widths


def _paint(
    drawing: TreeDrawing,
    widths: np.ndarray,
    at_nodes: np.ndarray,
    nodes: np.ndarray,
    begin: np.ndarray,
    shade: np.ndarray,
    colors: np.ndarray,
    overlap: float = 0.0,
) -> None:
    """Colour the branches above ``nodes`` in pieces, each from the share ``begin`` up to the next piece.

    An ``overlap`` of a fraction of a point hides the pale seams between pieces of nearly one colour.
    """
    new = np.diff(nodes, prepend=-1) != 0
    kept = new | (np.diff(shade.astype(int), prepend=-1) != 0)
    nodes, begin, shade, new = nodes[kept], begin[kept], shade[kept], new[kept]
    further = _share(np.full(len(nodes), overlap * drawing.unit), drawing.tree._length[nodes])
    stop = np.where(np.roll(new, -1), 1, np.minimum(np.roll(begin, -1) + further, 1))
    drawing.connectors(colors[at_nodes], widths)
    drawing.pieces(nodes, begin, stop, colors[shade], widths[nodes])


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.clip(part / np.where(whole > 0, whole, 1), 0, 1)


def _draw_map(one: Simmap, drawing: TreeDrawing, widths: np.ndarray, colors: np.ndarray) -> None:
    start, state, begin, _ = one._segments
    nodes, entering = np.repeat(one.edge[:, 1] - 1, np.diff(start)), np.zeros(len(widths), int)
    entering[one.edge[:, 1] - 1] = state[start[:-1]]
    for shades, wide in drawing.layers(colors, widths):
        _paint(drawing, wide, entering, nodes, _share(begin, one._length[nodes]), state, shades)


@known_arguments
def plotSimmap(
    tree: Maps,
    colors: Any = None,
    fsize: float = 1.0,
    ftype: str | None = None,
    lwd: float | None = None,
    pts: bool = False,
    node_numbers: bool = False,
    *,
    type: str = "phylogram",
    outline: bool = False,
    offset: float = 0.0,
    show_legend: bool = True,
    main: str | None = None,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Draw a stochastic map, each stretch of branch in its state's colour, as phytools' ``plotSimmap`` does.

    Parameters
    ----------
    tree
        A map; or up to 16 of them, which are drawn side by side.
    colors
        One for each state, in order or by name. The default suits colour-blind readers.
    fsize, ftype, offset
        The names' size, relative to what fits; their style, ``"i"`` (the default), ``"reg"``, ``"b"``,
        ``"bi"`` or ``"off"``; and their distance from the tips, in units of branch length.
    lwd, outline
        The branches' width in points, by default what suits the tree; and whether to edge them in black.
    pts, node_numbers
        Mark every node with a dot; and write the ancestors' numbers.
    type
        ``"phylogram"``, ``"fan"``, ``"cladogram"``, ``"unrooted"`` or ``"auto"``.
    ax
        The Axes to draw on, or one for each map. By default a new figure is made.
    options
        ``clade``, ``direction``, ``show_tip_label``, ``xlim`` and the rest, as in `plot_phylo`. ``add=True`` draws on
        pyplot's current Axes.

    Returns
    -------
    The Axes, to which `nodelabels` and `tiplabels` can add; or for several maps, an array of them.

    Examples
    --------
    >>> from forebear import read_simmap
    >>> ax = plotSimmap(read_simmap(text="(A:{dry,1},B:{wet,0.25:dry,0.75});"), type="fan")
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['dry', 'wet']
    """
    maps = as_maps(tree)
    palette = state_colors(maps.state_names, colors)
    options = {"type": type, "label_offset": offset} | options
    panels = [ax] if isinstance(tree, Simmap) else _panels(maps[0], len(maps), ax, type, options.get("clade"))
    for number, one in enumerate(maps):
        own = options | {"clade": same_clade(one.tree, maps[0].tree, options.get("clade"))}
        drawing, widths = _bare_tree(one.tree, panels[number], fsize, ftype, lwd, outline, own)
        panels[number] = drawing.ax
        _draw_map(one, drawing, widths, palette)
        if pts:
            drawing.dots(np.arange(len(widths)), INK, widths + 2)
        if node_numbers:
            drawing.text(range(one.Ntip, len(widths)), range(one.Ntip + 1, len(widths) + 1))
        set_title(drawing.ax, main if number == 0 else None)
    if show_legend and len(palette) <= MOST_IN_A_LEGEND:
        add_legend(panels[-1], maps.state_names, palette)
    return panels[0] if isinstance(tree, Simmap) else panels


def _panels(tree: Tree, n: int, axes: Any, type: str, clade: Any) -> Any:
    if n > MOST_PANELS:
        raise ForebearError(
            f"There are {n:,} maps, and at most {MOST_PANELS} can be drawn side by side. Pass maps[0] or "
            "maps[:4], or summarise them all with describe_simmap(maps).plot() or densityMap(maps)."
        )
    ncols = n if n <= 3 else int(np.ceil(np.sqrt(n)))
    nrows, (width, height) = -(-n // ncols), tree_size(tree, type, clade=clade)
    shrink = min(1, 11 / (width * ncols))
    return own_grid(axes, (shrink * width * ncols, max(shrink, 0.6) * height * nrows), n, ncols)


@known_arguments
def plot_density_map(
    density: DensityMap,
    fsize: float = 1.0,
    ftype: str | None = None,
    lwd: float | None = None,
    *,
    colors: Any = None,
    outline: bool = False,
    legend: bool = True,
    leg_txt: str | Sequence[str] | None = None,
    main: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw the result of `densityMap`: the probability of a state, as a colour along every branch.

    ``colors`` runs from probability 0 to 1, through any number of colours; by default from blue through
    grey to orange. Between two colours, 0.5 gets one that is plainly unlike both.
    ``legend`` adds the key, and ``leg_txt`` is its title.
    The other arguments are those of `plotSimmap`.

    Examples
    --------
    >>> from forebear import densityMap, read_simmap
    >>> maps = read_simmap(text="(A:{a,1},B:{b,0.5:a,0.5}); (A:{a,1},B:{b,0.25:a,0.75});")
    >>> plot_density_map(densityMap(maps, plot=False), main="Two maps").get_title()
    'Two maps'
    """
    if not isinstance(density, DensityMap):
        raise ForebearError(f"Expected the result of densityMap, not a {type(density).__name__}.")
    by_state = colors is None or hasattr(colors, "keys")
    if len(ramp := state_colors(density.states, colors) if by_state else as_colors(colors)) < 2:
        raise ForebearError("colors needs at least two colours: for probability 0, and for 1.")
    if len(ramp) == 2:
        if contrast(ramp[:1], ramp[1:])[0] < 0.4:
            warn(
                "Some readers will find the colours for 0 and 1 hard to tell apart. Choose two that differ more."
            )
        ramp = three_stops(ramp, [_UNDECIDED] * by_state)
    shades = LinearSegmentedColormap.from_list("density", ramp, _SHADES + 1)

    tree, pieces = density.phy, density.pieces
    drawing, widths = _bare_tree(
        tree, ax, fsize, ftype, lwd, outline, {"type": "auto"} | options, 26.0 * bool(legend)
    )
    nodes = pieces["node"].to_numpy() - 1
    shade = np.rint(_SHADES * pieces["probability"].to_numpy()).astype(int)
    begin = _share(
        pieces["start"].to_numpy() - tree._depth[drawing.coordinates.parent[nodes]], tree._length[nodes]
    )
    first, entering = np.diff(nodes, prepend=-1) != 0, np.zeros(len(widths), int)
    entering[nodes[first]] = shade[first]
    steps = shades(np.arange(_SHADES + 1))
    if any_white(steps) and not outline:
        drawing.branches(_EDGE, widths + 0.6)
    _paint(drawing, widths, entering, nodes, begin, shade, steps, 0.6)
    if legend:
        # phytools takes the key's two ends as well, around the title.
        words = np.ravel(f"Probability of '{density.states[1]}'" if leg_txt is None else leg_txt)
        _add_key(drawing.ax, shades, str(words[len(words) // 2]))
    set_title(drawing.ax, main)
    return drawing.ax


def _add_key(ax: Axes, shades: LinearSegmentedColormap, title: str) -> None:
    height = 0.1 / (ax.figure.figure.get_figheight() * ax.get_position().height)  # a tenth of an inch
    place = ax.inset_axes((0.3, -1.8 * height, 0.4, height))
    key = ax.figure.colorbar(ScalarMappable(Normalize(0, 1), shades), place, orientation="horizontal")
    key.set_ticks([0, 0.5, 1], labels=["0", "0.5", "1"], fontsize=FONT_SIZE)
    key.set_label(title, fontsize=FONT_SIZE, **as_spelled(title))
    place.tick_params(width=0.6, length=2)
    place.spines["outline"].set_linewidth(0.4)


@known_arguments
def plotTree(
    tree: Tree, color: Any = INK, *, ax: Axes | None = None, main: str | None = None, **options: Any
) -> Axes:
    """Draw a plain tree, as phytools' ``plotTree`` does. ``options`` are those of `plotSimmap`.

    Examples
    --------
    >>> from forebear import read_tree
    >>> plotTree(read_tree(text="(A:1,B:1);"), ftype="b", lwd=1).texts[0].get_weight()
    'bold'
    """
    drawing = styled_tree(check_tree(tree), ax, {"edge_color": color} | options)
    set_title(drawing.ax, main)
    return drawing.ax


@known_arguments
def add_simmap_legend(
    leg: Any = None,
    colors: Any = None,
    prompt: bool = False,
    vertical: bool = True,
    *,
    x: float | None = None,
    y: float | None = None,
    fsize: float = 1.0,
    ax: Axes | None = None,
) -> Axes:
    """Put a key on the tree last drawn, in place of any that it has, as phytools' ``add.simmap.legend`` does.

    ``colors`` is a dict or Series by state, or a list in the order of the names in ``leg``. The key goes
    below the tree; or, given ``x`` and ``y``, has its top left corner there, as a column if ``vertical``.
    ``prompt`` is accepted for R's sake: nothing waits for a click.

    Examples
    --------
    >>> from forebear import read_tree
    >>> ax = add_simmap_legend(colors={"dry": "tan3", "wet": "blue"}, ax=plotTree(read_tree(text="(A:1,B:1);")))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['dry', 'wet']
    """
    ax = last_drawing(ax).ax
    if leg is None and not hasattr(colors, "keys"):
        raise ForebearError("Give colors as a dict by state, or name the states in leg.")
    if (x is None) != (y is None):
        raise ForebearError("Give both x and y, or neither.")
    names = list(colors.keys()) if leg is None else as_items(leg)
    place: dict[str, Any] = {}
    if x is not None:
        corner = check_number("x", x), check_number("y", y)
        place = {"loc": "upper left", "bbox_to_anchor": corner, "bbox_transform": ax.transData}
        place["ncols"] = 1 if vertical else len(names)
    size = float(scaled(FONT_SIZE, check_number("fsize", fsize, 0), SMALL_FONT))
    add_legend(ax, names, state_colors(names, colors), fontsize=size, **place)
    return ax
