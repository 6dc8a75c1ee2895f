"""A tree on an Axes, and the marks that can be put on it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.transforms import Bbox, TransformedBbox

from forebear.plot._canvas import FONT_SIZE, size_in_points
from forebear.plot._coordinates import DIRECTIONS, Coordinates
from forebear.plot._marks import (
    add_bars,
    add_blocks,
    add_crosses,
    add_dots,
    add_lines,
    add_pies,
    add_segments,
)
from forebear.plot._palette import GREY, INK, UNKNOWN, any_white, lightness
from forebear.plot._text import add_labels
from forebear.tree._tree import Tree

SURE = 0.95  # on a crowded tree, a state this probable needs no pie
SMALL_FONT = 5.0  # points, like all sizes here: cex shrinks no text below this, and no mark below the next
SMALL_MARK = 4.0
BAND = 8.0
LANDMARK_FONT = 5.5
_LEAST_DOT = 2.5
_MOST_PIES = 1000  # on a crowded tree; the least certain are kept
_PALE = 0.78  # a line lighter than this is lost on white


def are_unknown(weights: np.ndarray) -> np.ndarray:
    """Which rows favour no state."""
    return (weights == weights[:, :1]).all(axis=1) & (weights.shape[1] > 1)


def scaled(suited: float, times: Any, least: float) -> Any:
    """``times`` the size that suits the tree, but no smaller than ``least`` unless that size already is.

    R's scripts shrink marks to fit a large tree, which here has been done. Several sizes keep their ratios.

    >>> [float(scaled(size, 0.4, 5)) for size in (20, 8, 4)]
    [8.0, 5.0, 4.0]
    """
    times = np.asarray(times, float)
    largest = times.max(initial=0)
    return times * max(suited, min(suited, least) / (largest or 1))


@dataclass(frozen=True, eq=False)
class TreeDrawing:
    """A tree that has been laid out on ``ax``. Nodes are 0-based, and sizes are diameters in points.

    ``spacing`` is the points between neighbouring tips, and ``unit`` the depth that one point stands for.
    ``width`` is that of a tip's branch, and ``widths`` that of each node's: on a crowded tree, the
    branches of large clades are heavier, so that its backbone can be seen. ``cropped`` says that the user
    set the limits, so that nothing may be drawn beyond them. ``pies_drawn`` gathers the sizes of the pies.
    """

    ax: Axes
    coordinates: Coordinates
    spacing: float
    unit: float
    width: float
    widths: np.ndarray
    cropped: bool = False
    pies_drawn: list[float] = field(default_factory=list)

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
        if not self.coordinates.round:
            return float(np.clip(1.05 * self.spacing, 5, 12))
        radius = self.spacing * len(self.coordinates.tips) / (2 * np.pi)  # a small fan is crowded in depth
        return float(np.clip(min(0.8 * self.spacing, radius / 8), 5, 12))

    @property
    def tip_size(self) -> float:
        """The diameter at which dots on neighbouring tips do not touch."""
        return float(np.clip(0.8 * self.spacing, 2, 7))

    @property
    def banded(self) -> bool:
        """Whether the tips' states are a band, as dots would be too small."""
        return self.spacing < _LEAST_DOT and self.coordinates.type != "unrooted"

    def shows(self, nodes: np.ndarray) -> np.ndarray:
        """Which of these nodes are in the figure: in its clade, and within its limits."""
        return self.coordinates.inside[nodes] & self._within(self.xy[nodes])

    def _within(self, xy: np.ndarray) -> np.ndarray:
        if not self.cropped:
            return np.ones(len(xy), bool)
        low, high = np.sort([self.ax.get_xlim(), self.ax.get_ylim()]).T
        return ((xy >= low - 1e-9 * (high - low)) & (xy <= high + 1e-9 * (high - low))).all(axis=1)

    def _bounds(self, spare: float) -> Bbox | None:
        """If cropped, the Axes in its own units, with points to ``spare`` for what lies on its edge."""
        pad = spare / np.array(size_in_points(self.ax))
        return Bbox([-pad, 1 + pad]) if self.cropped else None

    def _crop(self, lines: Any) -> None:
        if (bounds := self._bounds(0.5)) is not None:
            lines.set(clip_on=True, clip_box=TransformedBbox(bounds, self.ax.transAxes))

    def _by_width(self, nodes: np.ndarray, colors: Any, width: Any) -> Iterator[tuple[float, Any, Any]]:
        """Each width among the nodes' lines, which of them have it, and a colour for each of all of them."""
        widths = self.widths[nodes] if width is None else np.broadcast_to(width, len(nodes))
        rgba = np.broadcast_to(to_rgba_array(colors), (len(nodes), 4))
        drawn = self.coordinates.inside[nodes] & (nodes != self.coordinates.top) & (rgba[:, 3] > 0)
        return ((one, drawn & (widths == one), rgba) for one in np.unique(widths[drawn]).tolist())

    def pieces(self, nodes: np.ndarray, start: Any, stop: Any, colors: Any, width: Any = None) -> None:
        """Draw parts of the branches above ``nodes``, between fractions counted from the rootward end."""
        first, last = self.coordinates.start[nodes], self.xy[nodes]
        first, last = (first + np.asarray(share)[..., None] * (last - first) for share in (start, stop))
        for one, chosen, rgba in self._by_width(nodes, colors, width):
            self._crop(
                add_segments(
                    self.ax, first[chosen], last[chosen], rgba[chosen], linewidths=one, capstyle="butt"
                )
            )

    def connectors(self, colors: Any, width: Any = None) -> None:
        """Draw the lines that join sisters. Give one colour and width, or one for each node led to."""
        points, node = self.coordinates.connectors()
        for one, chosen, rgba in self._by_width(np.arange(len(self.xy)), colors, width):
            kept = chosen[node]
            self._crop(
                add_lines(self.ax, points[kept], node[kept], rgba, linewidths=one, capstyle="projecting")
            )

    def branches(self, color: Any, width: Any = None) -> None:
        """Draw the whole tree, in one colour and width or one for each node."""
        self.connectors(color, width)
        self.pieces(np.arange(len(self.xy)), 0, 1, color, width)

    def layers(self, colors: np.ndarray, width: Any) -> list[tuple[np.ndarray, Any]]:
        """The states' colours and the widths to draw in turn, so that pale branches get a darker edge."""
        pale, width = lightness(colors) > _PALE, self.widths if width is None else width
        edges = colors * [0.6, 0.6, 0.6, 1] * pale[:, None], width + 0.5
        return [edges] * bool(pale.any()) + [(colors, width)]

    def history(self, states: np.ndarray, colors: np.ndarray, width: Any = None) -> None:
        """Draw the whole tree, with each branch in the colour of the state at its tipward end."""
        for shades, wide in self.layers(colors, width):
            self.connectors(shades[states[self.coordinates.parent]], wide)
            self.pieces(np.arange(len(states)), 0, 1, shades[states], wide)

    def _shown(self, nodes: np.ndarray, size: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any]:
        """The points, rows and sizes of those nodes that are in the figure."""
        kept = self.shows(nodes)
        return self.xy[nodes[kept]], rows[kept], size[kept] if np.ndim(size) else size

    def dots(self, nodes: np.ndarray, colors: Any, size: Any = None, **style: Any) -> None:
        """Put a dot on each node."""
        rgba = np.broadcast_to(to_rgba_array(colors), (len(nodes), 4))
        if any_white(rgba):
            style = {"edgecolors": INK, "linewidths": 0.3} | style
        add_dots(self.ax, *self._shown(nodes, self.tip_size if size is None else size, rgba), **style)

    def pies(self, nodes: np.ndarray, probabilities: Any, colors: Any, size: Any = None) -> None:
        """Put a pie of states on each node."""
        size = self.pie_size if size is None else size
        xy, weights, size = self._shown(nodes, size, np.asarray(probabilities, float))
        add_pies(self.ax, xy, weights, to_rgba_array(colors), size, 0.35, INK)
        self.pies_drawn.append(float(np.max(size, initial=0)))

    def bars(self, nodes: np.ndarray, probabilities: Any, colors: Any, size: Any) -> None:
        """Put a bar of states, ape's thermometer, on each node."""
        xy, weights, size = self._shown(nodes, size, probabilities)
        add_bars(self.ax, xy, weights, to_rgba_array(colors), size, INK)

    def tip_states(self, probabilities: Any, colors: Any, times: float = 1.0, unknown: Any = UNKNOWN) -> None:
        """Show the tips' states as dots, or as a band where dots would be too small.

        A tip that could be in any state differs in shape, since a state may have any colour: it is a cross,
        or a thin line along the band.
        """
        tips, colors = self.coordinates.tips, to_rgba_array(colors)
        if self.banded:
            tips = tips[np.argsort(self.coordinates.rank[tips])]
            self._band(np.asarray(probabilities, float)[tips], colors, unknown)
            return
        size = scaled(self.tip_size, times, SMALL_MARK)
        xy, weights, _ = self._shown(tips, size, np.asarray(probabilities, float)[tips])
        blank = are_unknown(weights)
        # The data lie on top of any ancestor's pie, parted from it by a rim.
        rim = INK if any_white(colors) else "white"
        add_pies(self.ax, xy[~blank], weights[~blank], colors, size, 0.3, rim).set_zorder(3.5)
        if blank.any():
            add_crosses(self.ax, xy[blank], unknown, size).set_zorder(3.5)

    def _band(self, weights: np.ndarray, colors: np.ndarray, unknown: Any) -> None:
        blank = are_unknown(weights)
        weights = np.column_stack([weights * ~blank[:, None], blank])
        share = (weights / weights.sum(axis=1, keepdims=True)).round(2)
        # Each run of tips alike is one block. Short runs are drawn last, so that their edges keep them in sight.
        bounds = np.append(np.flatnonzero(np.diff(share, axis=0, prepend=-1).any(axis=1)), len(share))
        runs = np.argsort(-np.diff(bounds), kind="stable")
        share = share[bounds[runs]]
        run, state = np.nonzero(share)
        outer = share.cumsum(axis=1)[run, state]
        across = np.where(state == len(colors), [[0.44], [0.56]], [outer - share[run, state], outer])
        depths = self.coordinates.depth.max() + self.unit * (2 + BAND * across)
        ranks = np.array([bounds[runs[run]], bounds[runs[run] + 1]]) + 0.5
        colors = np.vstack([colors, to_rgba_array(unknown)])
        self._crop(add_blocks(self.ax, self.coordinates.blocks(depths, ranks), colors[state]))

    def node_states(self, probabilities: Any, colors: Any, times: float = 1.0) -> None:
        """Put pies on the ancestors: on a crowded tree, only on those in doubt or unlike their parent."""
        weights, n_tips = np.asarray(probabilities, float), self.tree.Ntip
        shown = np.flatnonzero(self.shows(np.arange(n_tips, len(self.xy))))
        if self.crowded:
            best, top = weights.argmax(axis=1), self.coordinates.top - n_tips
            changed = best != best[self.coordinates.parent[n_tips:] - n_tips]
            shown = shown[
                (changed | (weights.max(axis=1) < SURE * weights.sum(axis=1)))[shown] | (shown == top)
            ]
            certainty = np.where(shown == top, 0, weights[shown].max(axis=1) / weights[shown].sum(axis=1))
            shown = np.sort(shown[np.argsort(certainty, kind="stable")[:_MOST_PIES]])
        suited = self.pie_size * min(1.0, max(0.55, np.sqrt(250 / max(len(shown), 1))))
        self.pies(shown + n_tips, weights[shown], colors, scaled(suited, times, SMALL_MARK))

    @property
    def crowded(self) -> bool:
        """Whether a pie on every ancestor would hide the tree."""
        return self.spacing < (9 if self.coordinates.round else 4)

    def text(
        self,
        nodes: Iterable[int],
        texts: Iterable[object],
        times: Any = 1.0,
        colors: Any = "black",
        fill: Any = "white",
        frame: str | None = "round",
        **style: Any,
    ) -> None:
        """Write on nodes, at ``times`` the size that suits the tree. Blank and missing texts are skipped."""
        at, words = np.fromiter(nodes, int), list(texts)
        kept = self.shows(at) & np.array([not pd.isna(word) and word != "" for word in words], bool)
        size = scaled(float(np.clip(0.7 * self.spacing, SMALL_FONT, FONT_SIZE)), times, SMALL_FONT)
        ink, fill = (np.broadcast_to(to_rgba_array(one), (len(at), 4))[kept] for one in (colors, fill))
        style |= {"frame": frame, "fill": fill, "zorder": 5}
        shown = [str(word) for word in compress(words, kept)]
        add_labels(self.ax, self.xy[at[kept]], shown, np.broadcast_to(size, len(at))[kept], ink, **style)
        for place in np.flatnonzero(at[kept] == self.coordinates.top).tolist():  # it may overhang the panel
            self.ax.texts[place - len(shown)].set_in_layout(True)

    def name_tips(
        self,
        names: Sequence[str],
        size: float,
        colors: Any = INK,
        font: int = 3,
        offset: float = 0.0,
        band: bool = False,
    ) -> None:
        """Write beyond each tip, and a further ``offset`` in units of depth; clear of any ``band`` of states."""
        gap = self.tip_size / 2 + 2.5 + offset / self.unit
        coordinates, tips = self.coordinates, self.coordinates.tips
        xy, depth, rank = self.xy[tips], coordinates.depth[tips], coordinates.rank[tips]
        if band and self.banded:
            xy, gap = coordinates.place(depth.max(), rank), gap + BAND
        elif coordinates.type == "fan":  # nearer the centre, names would run into each other
            least = min(size / self.spacing / 1.1, 1) * depth.max()
            xy, far = coordinates.place(depth.clip(least), rank), depth < least - 4 * self.unit
            self._crop(
                add_segments(self.ax, self.xy[tips[far]], xy[far], GREY, linewidths=0.3, linestyles=":")
            )
        colors = np.broadcast_to(to_rgba_array(colors), (self.tree.Ntip, 4))[tips]
        self._write_outwards(xy, rank, gap, [names[tip] for tip in tips.tolist()], size, colors, font)

    def name_landmarks(self, genera: Mapping[int, str]) -> None:
        """Write the genera of evenly spaced tips beyond the band of states, to show where one is."""
        coordinates = self.coordinates
        step = int(np.ceil(1.5 * LANDMARK_FONT / self.spacing))
        order = coordinates.tips[np.argsort(coordinates.rank[coordinates.tips])].tolist()
        nearby = sorted(range(-(step // 6), step // 6 + 1), key=abs)  # a neighbour may stand in for a tip
        spaced = [
            next((order[at + by] for by in nearby if at + by < len(order) and order[at + by] in genera), -1)
            for at in range(step // 2, len(order), step)
        ]
        runs = [list(run) for genus, run in groupby(spaced, genera.get) if genus]
        tips = [run[len(run) // 2] for run in runs]
        rank, names = coordinates.rank[tips], [genera[tip] for tip in tips]
        xy = coordinates.place(coordinates.depth.max(), rank)
        self._write_outwards(xy, rank, BAND + 4, names, LANDMARK_FONT, INK, 3)

    def _write_outwards(
        self, xy: np.ndarray, rank: np.ndarray, gap: float, names: Any, size: float, colors: Any, font: int
    ) -> None:
        outward = self.coordinates.outward(rank)
        xy = xy + gap * self.unit * outward
        kept = self._within(xy)
        degrees = np.degrees(np.arctan2(outward[kept, 1], outward[kept, 0]))
        back = np.abs(degrees) > 90
        style: dict[str, Any] = {"ha": np.where(back, "right", "left"), "turn": degrees + 180 * back}
        style |= {"style": "italic" if font > 2 else "normal", "weight": "normal" if font % 2 else "bold"}
        colors = np.broadcast_to(to_rgba_array(colors), (len(xy), 4))[kept]
        add_labels(
            self.ax, xy[kept], list(compress(names, kept)), size, colors, clip=self._bounds(size / 2), **style
        )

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
        fifth = min(np.ptp(self.coordinates.depth), self.unit * max(size_in_points(self.ax))) / 5
        power = 10.0 ** np.floor(np.log10(fifth))
        length = power * max(step for step in (1, 2, 5) if step * power <= fifth * (1 + 1e-9))
        (left, right), (bottom, top) = self.ax.get_xlim(), self.ax.get_ylim()
        along = np.array(DIRECTIONS["rightwards" if self.coordinates.round else self.coordinates.direction])
        start = np.array([left, bottom] if self.coordinates.round else [left, 0] if along[1] else [0, bottom])
        start = start + [0.01 * (right - left), 0.002 * (top - bottom)] * np.abs(along[::-1])
        if self.cropped:  # the root may be out of sight
            start = start.clip(*np.sort([(left, right), (bottom, top)]).T)
        stop = start + length * along
        add_segments(self.ax, start[None], stop[None], INK, linewidths=1.0)
        x, y = stop + 3 * self.unit * along
        align: dict[str, Any] = {"ha": "center", "va": "top" if along[1] < 0 else "bottom"}
        if along[0]:
            align = {"ha": "left" if along[0] > 0 else "right", "va": "center"}
        self.ax.text(x, y, f"{length:g}", fontsize=FONT_SIZE - 1, color=INK, in_layout=False, **align)
