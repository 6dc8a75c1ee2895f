"""A tree on an Axes, sized to its number of tips, and the marks that can be put on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from forebear.errors import ForebearError
from forebear.plot._canvas import FONT_SIZE, PAGE_WIDTH, own_axes, size_in_points, text_width
from forebear.plot._coordinates import DIRECTIONS, Coordinates, tree_coordinates
from forebear.plot._fonts import as_spelled
from forebear.plot._marks import add_bars, add_blocks, add_dots, add_lines, add_pies, add_segments
from forebear.plot._palette import GREY, INK
from forebear.tree._branches import check_tree
from forebear.tree._names import display_name, genus_of
from forebear.tree._tree import Tree

MOST_TIPS_IN_A_COLUMN = 130  # past this, a page holds a tree better as a fan
SURE = 0.95  # on a crowded tree, a state this probable needs no pie
_LEAST_FONT = 3.8  # points, like all sizes here
_LEAST_DOT = 2.5
_MOST_PIES = 1000  # on a crowded tree; the least certain are kept
_BAND = 8.0
_MARGIN = 8.0
_LANDMARK_FONT = 5.5


def _genera(tree: Tree) -> list[str]:
    """Each tip's genus, or "" if its name is no binomial; or nothing, if most names are not."""
    genera = [genus_of(label) for label in tree.tip_label]
    return genera if 2 * genera.count("") < len(genera) else []


class _Record(Artist):
    """Keeps a drawing with its Axes, as ape keeps the last plot, until the Axes is cleared."""

    def __init__(self, drawing: "TreeDrawing") -> None:
        super().__init__()
        self.drawing = drawing
        self.set_in_layout(False)


@dataclass(frozen=True, eq=False)
class TreeDrawing:
    """A tree that has been laid out on ``ax``. Nodes are 0-based, and sizes are diameters in points.

    ``spacing`` is the points between neighbouring tips, and ``unit`` the depth that one point stands for.
    ``width`` is that of a tip's branch, and ``widths`` that of each node's: on a crowded tree, the
    branches of large clades are heavier, so that its backbone can be seen.
    """

    ax: Axes
    coordinates: Coordinates
    spacing: float
    unit: float
    width: float
    widths: np.ndarray

    @property
    def tree(self) -> Tree:
        return self.coordinates.tree

    @property
    def xy(self) -> np.ndarray:
        """Each node's point, in data coordinates."""
        return self.coordinates.xy

    @property
    def pie_size(self) -> float:
        """The diameter that suits a pie on this tree."""
        return float(np.clip(self.spacing * (0.8 if self.coordinates.round else 1.05), 5, 12))

    @property
    def tip_size(self) -> float:
        """The diameter at which dots on neighbouring tips do not touch."""
        return float(np.clip(0.8 * self.spacing, 2, 7))

    def _by_width(self, nodes: np.ndarray, colors: Any, width: Any) -> Iterator[tuple[float, Any, Any]]:
        """Each width among the nodes' lines, which of them have it, and a colour for each of all of them."""
        widths = self.widths[nodes] if width is None else np.broadcast_to(width, len(nodes))
        rgba = np.broadcast_to(to_rgba_array(colors), (len(nodes), 4))
        return ((one, widths == one, rgba) for one in np.unique(widths).tolist())

    def pieces(self, nodes: np.ndarray, start: Any, stop: Any, colors: Any, width: Any = None) -> None:
        """Draw parts of the branches above ``nodes``, between fractions counted from the rootward end."""
        first, last = self.coordinates.start[nodes], self.xy[nodes]
        first, last = (first + np.asarray(share)[..., None] * (last - first) for share in (start, stop))
        for one, chosen, rgba in self._by_width(nodes, colors, width):
            add_segments(self.ax, first[chosen], last[chosen], rgba[chosen], linewidths=one, capstyle="butt")

    def connectors(self, colors: Any, width: Any = None) -> None:
        """Draw the lines that join sisters. Give one colour and width, or one for each node led to."""
        points, node = self.coordinates.connectors()
        for one, chosen, rgba in self._by_width(np.arange(len(self.xy)), colors, width):
            kept = chosen[node] & (node != self.tree.Ntip)
            add_lines(self.ax, points[kept], node[kept], rgba, linewidths=one, capstyle="projecting")

    def branches(self, color: Any, width: Any = None) -> None:
        """Draw the whole tree, in one colour and width or one for each node."""
        self.connectors(color, width)
        self.pieces(np.arange(len(self.xy)), 0, 1, color, width)

    def history(self, states: np.ndarray, colors: np.ndarray, width: Any = None) -> None:
        """Draw the whole tree, with each branch in the colour of the state at its tipward end."""
        self.connectors(colors[states[self.coordinates.parent]], width)
        self.pieces(np.arange(len(states)), 0, 1, colors[states], width)

    def dots(self, nodes: np.ndarray, colors: Any, size: Any = None, **style: Any) -> None:
        """Put a dot on each node."""
        add_dots(self.ax, self.xy[nodes], colors, self.tip_size if size is None else size, **style)

    def pies(self, nodes: np.ndarray, probabilities: Any, colors: Any, size: Any = None) -> None:
        """Put a pie of states on each node."""
        size = self.pie_size if size is None else size
        weights = np.asarray(probabilities, float)
        add_pies(self.ax, self.xy[nodes], weights, to_rgba_array(colors), size, 0.35, INK)

    def bars(self, nodes: np.ndarray, probabilities: Any, colors: Any, size: Any) -> None:
        """Put a bar of states, ape's thermometer, on each node."""
        add_bars(self.ax, self.xy[nodes], probabilities, to_rgba_array(colors), size, INK)

    def tip_states(self, probabilities: Any, colors: Any, times: float = 1.0) -> None:
        """Show the tips' states as dots, or as a band where dots would be too small. Unknown is grey."""
        weights, n_tips = np.asarray(probabilities, float), self.tree.Ntip
        unknown = (weights == weights[:, :1]).all(axis=1) & (weights.shape[1] > 1)
        weights = np.column_stack([weights * ~unknown[:, None], unknown])
        colors = np.vstack([to_rgba_array(colors), to_rgba_array(GREY)])
        if self.spacing >= _LEAST_DOT or self.coordinates.type == "unrooted":
            # The data lie on top of any ancestor's pie, parted from it by a white rim.
            add_pies(self.ax, self.xy[:n_tips], weights, colors, times * self.tip_size, 0.3).set_zorder(3.5)
            return
        share = (weights / weights.sum(axis=1, keepdims=True))[
            np.argsort(self.coordinates.rank[:n_tips])
        ].round(2)
        # Each run of tips alike is one block. Short runs are drawn last, so that their edges keep them in sight.
        bounds = np.append(np.flatnonzero(np.diff(share, axis=0, prepend=-1).any(axis=1)), n_tips)
        runs = np.argsort(-np.diff(bounds), kind="stable")
        share = share[bounds[runs]]
        run, state = np.nonzero(share)
        outer = share.cumsum(axis=1)[run, state]
        depths = self.coordinates.depth.max() + self.unit * (
            2 + _BAND * np.array([outer - share[run, state], outer])
        )
        ranks = np.array([bounds[runs[run]], bounds[runs[run] + 1]]) + 0.5
        add_blocks(self.ax, self.coordinates.blocks(depths, ranks), colors[state])

    def node_states(self, probabilities: Any, colors: Any, times: float = 1.0) -> None:
        """Put pies on the ancestors: on a crowded tree, only on those in doubt or unlike their parent."""
        weights, n_tips = np.asarray(probabilities, float), self.tree.Ntip
        shown = np.arange(len(weights))
        if self.crowded:
            best = weights.argmax(axis=1)
            changed = best != best[self.coordinates.parent[n_tips:] - n_tips]
            shown = shown[changed | (shown == 0) | (weights.max(axis=1) < SURE * weights.sum(axis=1))]
            certainty = np.where(shown == 0, 0, weights[shown].max(axis=1) / weights[shown].sum(axis=1))
            shown = np.sort(shown[np.argsort(certainty, kind="stable")[:_MOST_PIES]])
        size = times * self.pie_size * min(1.0, max(0.55, np.sqrt(250 / len(shown))))
        self.pies(shown + n_tips, weights[shown], colors, size)

    @property
    def crowded(self) -> bool:
        """Whether a pie on every ancestor would hide the tree."""
        return self.spacing < (9 if self.coordinates.round else 4)

    def text(self, nodes: Iterable[int], texts: Iterable[object], times: float = 1.0, **style: Any) -> None:
        """Write on nodes, at ``times`` the size that suits the tree, in small boxes unless ``bbox=None``."""
        box = {"boxstyle": "round,pad=0.18", "facecolor": "white", "edgecolor": INK, "linewidth": 0.4}
        size = times * float(np.clip(0.7 * self.spacing, 5, FONT_SIZE))
        usual: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": size, "bbox": box, "zorder": 5}
        for (x, y), text in zip(self.xy[list(nodes)], texts):
            self.ax.text(x, y, str(text), in_layout=False, **as_spelled(text) | usual | style)

    def name_tips(
        self, names: Sequence[str], size: float, colors: Any = INK, font: int = 3, offset: float = 0.0
    ) -> None:
        """Write beyond each tip, and a further ``offset`` in units of depth."""
        gap = self.tip_size / 2 + 2.5 + offset / self.unit
        coordinates, n_tips = self.coordinates, self.tree.Ntip
        xy = self.xy[:n_tips]
        if coordinates.type == "fan":  # nearer the centre, names would run into each other
            least = size * coordinates.depth.max() / self.spacing / 1.1
            xy = coordinates.place(coordinates.depth[:n_tips].clip(least), coordinates.rank[:n_tips])
            far = coordinates.depth[:n_tips] < least - 4 * self.unit
            add_segments(self.ax, self.xy[:n_tips][far], xy[far], GREY, linewidths=0.3, linestyles=":")
        self._write_outwards(xy, coordinates.rank[:n_tips], gap, names, size, colors, font)

    def name_landmarks(self, genera: Sequence[str]) -> None:
        """Write the genera of evenly spaced tips beyond the band of states, to show where one is."""
        coordinates = self.coordinates
        step = int(np.ceil(1.5 * _LANDMARK_FONT / self.spacing))
        spaced = np.argsort(coordinates.rank[: self.tree.Ntip])[step // 2 :: step].tolist()
        runs = [list(run) for genus, run in groupby(spaced, genera.__getitem__) if genus]
        tips = [run[len(run) // 2] for run in runs]
        rank, names = coordinates.rank[tips], [genera[tip] for tip in tips]
        xy = coordinates.place(coordinates.depth.max(), rank)
        self._write_outwards(xy, rank, _BAND + 4, names, _LANDMARK_FONT, INK, 3)

    def _write_outwards(
        self, xy: np.ndarray, rank: np.ndarray, gap: float, names: Any, size: float, colors: Any, font: int
    ) -> None:
        outward = self.coordinates.outward(rank)
        degrees = np.degrees(np.arctan2(outward[:, 1], outward[:, 0]))
        style: dict[str, Any] = as_spelled(*names) | {
            "fontsize": size,
            "va": "center",
            "rotation_mode": "anchor",
            "in_layout": False,
        }
        style |= {"style": "italic" if font > 2 else "normal", "weight": "normal" if font % 2 else "bold"}
        colors = np.broadcast_to(to_rgba_array(colors), (len(xy), 4))
        for (x, y), name, turn, color in zip(xy + gap * self.unit * outward, names, degrees, colors):
            back = abs(turn) > 90
            side = "right" if back else "left"
            self.ax.text(x, y, name, rotation=turn + 180 * back, ha=side, color=tuple(color), **style)

    def clear_places(self, nodes: np.ndarray, size: float, offset: float) -> np.ndarray:
        """For each node, the nearest point beside it where a mark covers no other, nor any of the nodes."""
        limits = np.array([self.ax.get_xlim(), self.ax.get_ylim()]).T
        box = np.array(size_in_points(self.ax))
        box = np.full(2, box.min()) if self.coordinates.round else box
        scale = box / (limits[1] - limits[0])
        anchors = (self.xy[nodes] - limits[0]) * scale
        turn, radius = np.meshgrid(np.arange(16) * np.pi / 8, offset + size * np.arange(6) / 2)
        steps = np.column_stack([(radius * np.cos(turn)).ravel(), (radius * np.sin(turn)).ravel()])
        placed = np.empty_like(anchors)
        for i, (anchor, outward) in enumerate(
            zip(anchors, self.coordinates.outward(self.coordinates.rank[nodes]))
        ):
            spots, covered = anchor + steps, np.zeros(len(steps))
            for others, clearance in ((placed[:i], size + 1), (anchors, size / 2 + 3)):
                covered += (clearance - np.linalg.norm(spots[:, None] - others, axis=2)).clip(0).sum(axis=1)
            outside = ((spots < size / 2) | (spots > box - size / 2)).any(axis=1)
            if self.coordinates.type != "unrooted":  # nor among the tips and their names
                points = spots / scale + limits[0]
                depth = np.linalg.norm(points, axis=1) if self.coordinates.round else points @ outward
                covered += ((depth - self.coordinates.depth.max()) / self.unit + size / 2 + 2).clip(0)
            # Slanting towards the root keeps a mark off the node's own branches, and out of the crowd.
            slant = np.abs(steps @ outward / radius.ravel() + 0.7)
            cost = radius.ravel() + 12 * slant + 20 * covered + 1e3 * outside
            placed[i] = spots[cost.argmin()]
        return placed / scale + limits[0]

    def scale_bar(self) -> None:
        """Draw a bar of a round length in the corner where the tree has least to show."""
        fifth = np.ptp(self.coordinates.depth) / 5
        power = 10.0 ** np.floor(np.log10(fifth))
        length = power * max(step for step in (1, 2, 5) if step * power <= fifth * (1 + 1e-9))
        (left, right), (bottom, top) = self.ax.get_xlim(), self.ax.get_ylim()
        along = np.array(DIRECTIONS["rightwards" if self.coordinates.round else self.coordinates.direction])
        start = np.array([left, bottom] if self.coordinates.round else [left, 0] if along[1] else [0, bottom])
        start = start + [0.01 * (right - left), 0.002 * (top - bottom)] * np.abs(along[::-1])
        stop = start + length * along
        add_segments(self.ax, start[None], stop[None], INK, linewidths=1.0)
        x, y = stop + 3 * self.unit * along
        align: dict[str, Any] = {"ha": "center", "va": "top" if along[1] < 0 else "bottom"}
        if along[0]:
            align = {"ha": "left" if along[0] > 0 else "right", "va": "center"}
        self.ax.text(x, y, f"{length:g}", fontsize=FONT_SIZE - 1, color=INK, in_layout=False, **align)


def _chosen_type(tree: Tree, type: str, use_edge_length: bool = True) -> str:
    if type != "auto" or tree.Ntip <= MOST_TIPS_IN_A_COLUMN:
        return "phylogram" if type == "auto" else type
    if tree.edge_length is None or not use_edge_length:
        return "fan"
    depths = tree._depth[: tree.Ntip]  # a fan has room for tips only near its rim
    return "phylogram" if np.median(depths) < 0.6 * depths.max() else "fan"


def tree_size(
    tree: Tree, type: str = "phylogram", direction: str = "rightwards", every_name: bool = False
) -> tuple[float, float]:
    """Inches that suit a tree: at most a page, or as much as it takes to show ``every_name``."""
    n_tips = tree.Ntip
    needed = min(n_tips * 6 / 72, 190) if every_name else 0  # a PDF page ends at 200 inches
    if _chosen_type(tree, type) in ("fan", "unrooted"):
        side = max(float(np.clip(4.5 + n_tips / 40, 5, 8)), min(needed / np.pi + 2.5, 60))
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
) -> TreeDrawing:
    """Lay a tree out on an Axes, with room for its tips' names, and draw its branches unless ``color=None``.

    ``type="auto"`` is a phylogram up to 130 tips, and beyond that a fan if most tips would be near its
    rim. Names are shown if they would be legible, unless ``show_tip_label`` says otherwise; if they would
    not, ``landmarks`` shows some tips' genera. ``font`` is R's: 1 plain, 2 bold, 3 italic, 4 both.
    ``root_margin`` is in points.
    """
    type = _chosen_type(check_tree(tree), type, use_edge_length)
    coordinates = tree_coordinates(tree, type, direction, use_edge_length)
    ax = own_axes(ax, tree_size(tree, type, direction, every_name=bool(show_tip_label)))
    names = [] if show_tip_label is False else tip_labels or [display_name(name) for name in tree.tip_label]
    along, across = size_in_points(ax)[:: -1 if direction in ("downwards", "upwards") else 1]
    if coordinates.round:
        along = min(along, across) / 2

    def fitted(font_size: float) -> tuple[float, float]:
        """The points that are left for the depth of the tree, and those between its tips."""
        reach = along - _BAND - _MARGIN / 2 - (0 if coordinates.round else root_margin)
        reach = max(reach - em * font_size, 0.35 * along)
        return reach, (2 * np.pi * reach if coordinates.round else across - 2 * _MARGIN) / tree.Ntip

    em = text_width(names, 10) / 10
    sizes = np.linspace(6.5 if coordinates.round else FONT_SIZE, _LEAST_FONT, 15)  # a ring of names is costly
    legible = [size for size in sizes if size <= 0.95 * fitted(size)[1] and em * size <= 0.55 * along]
    named = bool(legible) if show_tip_label is None else show_tip_label
    font_size = cex * max(legible, default=_LEAST_FONT) if named else 0.0
    genera = _genera(tree) if landmarks and names and not named and type != "unrooted" else []
    if genera and (em := text_width(set(genera), 10) / 10) * _LANDMARK_FONT > 0.3 * along:
        genera = []
    reach, spacing = fitted(_LANDMARK_FONT if genera else font_size)

    extent = np.ptp(coordinates.xy, axis=0).max() / 2 if type == "unrooted" else np.ptp(coordinates.depth)
    unit = ((extent or 1.0) + label_offset) / reach
    _frame(ax, coordinates, unit, along, _MARGIN / spacing, root_margin)
    suited = float(np.clip(0.3 * spacing, 0.25, 1.0))
    room = 0.05 * spacing * coordinates.clade_size
    widths = np.select([room > 1.6, room > 0.4], [0.8, 0.5]).clip(suited)
    drawing = TreeDrawing(
        ax, coordinates, spacing, unit, width or suited, np.full(len(room), width or widths)
    )
    ax.add_artist(_Record(drawing))
    if color is not None:
        drawing.branches(color)
    if named:
        drawing.name_tips(names, font_size, tip_color, font, label_offset)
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
    ranks = (0.5 - margin, coordinates.tree.Ntip + 0.5 + margin)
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
