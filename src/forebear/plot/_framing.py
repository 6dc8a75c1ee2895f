"""Fitting a tree to an Axes: the figure's size, its limits, and the room for names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from forebear.errors import ForebearError
from forebear.plot._canvas import (
    FONT_SIZE,
    PAGE_WIDTH,
    expect_layout,
    fixed_width,
    own_axes,
    size_in_points,
    text_width,
)
from forebear.plot._coordinates import DIRECTIONS, Coordinates, find_clade, tree_coordinates
from forebear.plot._drawing import BAND, LANDMARK_FONT, SMALL_FONT, TreeDrawing, scaled
from forebear.plot._palette import INK
from forebear.tree._branches import check_tree
from forebear.tree._names import display_name, genus_of
from forebear.tree._tree import Tree

MOST_TIPS_IN_A_COLUMN = 130  # past this, a page holds a tree better as a fan
_LEAST_FONT = 3.8  # points, like all sizes here
_MARGIN = 8.0
Limits = tuple[float | None, float] | None


def _genera(tree: Tree, tips: list[int], room: float) -> tuple[dict[int, str], float]:
    """The genera of those tips that can be landmarks in ``room`` ems, and the ems that they take.

    There are none if most names are no binomials. A genus that is too long is passed over.
    """
    genera = {tip: genus for tip in tips if (genus := genus_of(tree.tip_label[tip]))}
    fitting = set(genera.values()) if 2 * len(genera) > len(tips) else set()
    while (em := text_width(sorted(fitting), 10) / 10) > room:
        letters = max(map(len, fitting))
        fitting = {genus for genus in fitting if len(genus) < min(letters, letters * room / em + 1)}
    return {tip: genus for tip, genus in genera.items() if genus in fitting}, em


class _Record(Artist):
    """Keeps a drawing with its Axes, as ape keeps the last plot, until the Axes is cleared."""

    def __init__(self, drawing: "TreeDrawing") -> None:
        super().__init__()
        self.drawing = drawing
        self.set_in_layout(False)


def _chosen_type(tree: Tree, type: str, clade: Any, use_edge_length: bool = True) -> tuple[str, int]:
    """What ``"auto"`` stands for, and the number of tips to be drawn."""
    top, inside = find_clade(tree, clade)
    tips = np.flatnonzero(inside[: tree.Ntip])
    if type != "auto" or len(tips) <= MOST_TIPS_IN_A_COLUMN:
        return "phylogram" if type == "auto" else type, len(tips)
    if tree.edge_length is None or not use_edge_length:
        return "fan", len(tips)
    depths = tree._depth[tips] - tree._depth[top]  # a fan has room for tips only near its rim
    return "phylogram" if np.median(depths) < 0.6 * depths.max() else "fan", len(tips)


def tree_size(
    tree: Tree,
    type: str = "phylogram",
    direction: str = "rightwards",
    every_name: bool = False,
    clade: Any = None,
) -> tuple[float, float]:
    """Inches that suit a tree: at most a page, or as much as it takes to show ``every_name``."""
    return _size(*_chosen_type(tree, type, clade), direction, every_name)


def _size(type: str, n_tips: float, direction: str, every_name: bool) -> tuple[float, float]:
    needed = min(n_tips * 6 / 72, 190) if every_name else 0  # a PDF page ends at 200 inches
    if type in ("fan", "unrooted"):
        side = fixed_width() or max(float(np.clip(4.5 + n_tips / 40, 5, 8)), min(needed / np.pi + 2.5, 60))
        return side, side + 0.3
    if direction in ("downwards", "upwards"):
        return max(float(np.clip(1 + 0.13 * n_tips, 3.5, 10)), needed), 5.0
    return PAGE_WIDTH if n_tips > 30 else 5.5, max(float(np.clip(0.9 + 0.14 * n_tips, 2, 9.5)), needed)


def draw_tree(
    tree: Tree,
    ax: Axes | None = None,
    *,
    type: str = "phylogram",
    direction: str = "rightwards",
    use_edge_length: bool = True,
    show_tip_label: bool | None = None,
    tip_labels: Sequence[str] | None = None,
    tip_color: Any = INK,
    cex: float = 1.0,
    font: int = 3,
    label_offset: float = 0.0,
    color: Any = INK,
    width: float | None = None,
    scale_bar: bool = False,
    landmarks: bool = False,
    root_margin: float = _MARGIN,
    band: bool = False,
    key_margin: float = 0.0,
    clade: Any = None,
    xlim: Limits = None,
    ylim: Limits = None,
) -> TreeDrawing:
    """Lay a tree out on an Axes, with room for its tips' names, and draw its branches unless ``color=None``.

    ``type="auto"`` is a phylogram up to 130 tips, and beyond that a fan if most tips would be near its
    rim. Names are shown if they would be legible, unless ``show_tip_label`` says otherwise; if they would
    not, ``landmarks`` shows some tips' genera. ``font`` is R's: 1 plain, 2 bold, 3 italic, 4 both.
    ``root_margin`` is in points, as is ``key_margin``, the further height that a tall key will take. ``band`` says
    that the tips' states will be shown. Marks and names are sized for the ``clade``, and for the part of it
    within the limits.
    """
    type, n_tips = _chosen_type(check_tree(tree), type, clade, use_edge_length)
    coordinates = tree_coordinates(tree, type, direction, use_edge_length, clade=clade)
    upright = direction in ("downwards", "upwards")
    ranks = None if coordinates.round else xlim if upright else ylim
    rows = n_tips if ranks is None else max(abs(ranks[1] - (ranks[0] or 0)), 1)
    ax = own_axes(ax, _size(type, rows, direction, every_name=bool(show_tip_label)))
    expect_layout(ax)
    names = [] if show_tip_label is False else tip_labels or [display_name(name) for name in tree.tip_label]
    wide, high = size_in_points(ax)
    along, across = (wide, max(high - key_margin, high / 2))[:: -1 if upright else 1]
    if coordinates.round:
        along = min(along, across) / 2

    def fitted(font_size: float) -> tuple[float, float]:
        """The points that are left for the depth of the tree, and those between its tips."""
        reach = along - BAND - _MARGIN / 2 - (0 if coordinates.round else root_margin)
        reach = max(reach - em * font_size, 0.35 * along)
        return reach, (2 * np.pi * reach if coordinates.round else across - 2 * _MARGIN) / rows

    em = text_width([names[tip] for tip in coordinates.tips.tolist()] if names else [], 10) / 10
    if type == "fan" and names and n_tips <= 30:  # a slanting name has the panel's corner to run into
        slant = np.abs(coordinates.outward(coordinates.rank[coordinates.tips])).max(axis=1)
        em = max(text_width([names[tip]], 10) / 10 * share for tip, share in zip(coordinates.tips, slant))
    sizes = np.linspace(6.5 if coordinates.round else FONT_SIZE, _LEAST_FONT, 15)  # a ring of names is costly
    legible = [size for size in sizes if size <= 0.95 * fitted(size)[1] and em * size <= 0.55 * along]
    named = bool(legible) if show_tip_label is None else show_tip_label
    font_size = float(scaled(max(legible, default=_LEAST_FONT), cex, SMALL_FONT)) if named else 0.0
    genera: dict[int, str] = {}
    if landmarks and names and not named and type != "unrooted":
        for share in (0.35, 0.5):  # the tree yields more room only if most genera need it
            genera, em = _genera(tree, coordinates.tips.tolist(), share * along / LANDMARK_FONT)
            if 2 * len(genera) > n_tips:
                break
    reach, spacing = fitted(LANDMARK_FONT if genera else font_size)

    extent = np.ptp(coordinates.xy, axis=0).max() / 2 if type == "unrooted" else np.ptp(coordinates.depth)
    unit = ((extent or 1.0) + label_offset) / reach
    _frame(ax, coordinates, unit, along, _MARGIN / spacing, root_margin)
    if cropped := bool(xlim or ylim):
        ax.set(**{name: ends for name, ends in (("xlim", xlim), ("ylim", ylim)) if ends})
        spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
        if coordinates.round:
            closer = unit / (spans / size_in_points(ax)).max()
            unit, spacing = unit / closer, spacing * closer
        else:
            unit = spans[int(upright)] / along
            far = max(sum(DIRECTIONS[direction]) * np.array(ax.get_ylim() if upright else ax.get_xlim()))
            spare = (far - coordinates.depth.max() - label_offset) / unit - 6
            if spare > 0 and cex <= 1:  # names shrink, while they can, before they are cut short
                font_size = min(font_size, max(spare / (em or 1), _LEAST_FONT))
    suited = float(np.clip(0.3 * spacing, 0.25, 1.0))
    room = 0.05 * spacing * coordinates.clade_size
    widths = np.select([room > 1.6, room > 0.4], [0.8, 0.5]).clip(suited)
    drawing = TreeDrawing(
        ax, coordinates, spacing, unit, width or suited, np.full(len(room), width or widths), cropped
    )
    ax.add_artist(_Record(drawing))
    if color is not None:
        drawing.branches(color)
    if named:
        drawing.name_tips(names, font_size, tip_color, font, label_offset, band)
    if genera:
        drawing.name_landmarks(genera)
    if scale_bar and coordinates.to_scale:
        drawing.scale_bar()
    return drawing


def _frame(
    ax: Axes, coordinates: Coordinates, unit: float, along: float, margin: float, root_margin: float
) -> None:
    """Set limits that hold the tree and its names, ``along`` points from the root's side to the other."""
    ax.set_axis_off()
    if coordinates.round:
        xy = coordinates.xy
        x, y = (xy.min(axis=0) + xy.max(axis=0)) / 2 if coordinates.type == "unrooted" else (0, 0)
        radius = along * unit
        ax.set(xlim=(x - radius, x + radius), ylim=(y - radius, y + radius), aspect="equal")
        return
    step = DIRECTIONS[coordinates.direction]
    depths = sorted(
        sum(step) * (coordinates.depth.min() + unit * np.array([-root_margin, along - root_margin]))
    )
    ranks = (0.5 - margin, len(coordinates.tips) + 0.5 + margin)
    ax.set(xlim=depths if step[0] else ranks, ylim=ranks if step[0] else depths)


def last_drawing(ax: Axes | None) -> TreeDrawing:
    """The tree last drawn on an Axes, by default pyplot's current one."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca() if pyplot.get_fignums() else None
    records = [artist for artist in getattr(ax, "artists", ()) if isinstance(artist, _Record)]
    if not records:
        raise ForebearError("There is no tree to label. Call plot_phylo first, and pass its Axes as ax.")
    return records[-1].drawing
