"""Lines, dots and pies, each kind drawn as one collection so that large trees are quick."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

_POINTS_A_PATH = 4096  # far below the size at which the raster renderer gives up
_CIRCLE = Path.circle(radius=0.5)
_CROSS = Path(0.36 * np.array([[-1, -1], [1, 1], [-1, 1], [1, -1]]), [Path.MOVETO, Path.LINETO] * 2)
_ARC = np.linspace(0, 1, 33)
LEAST_SLICE = 0.005


def add_lines(ax: Axes, points: np.ndarray, line: np.ndarray, colors: Any, **style: Any) -> LineCollection:
    """Join runs of ``points`` that share a ``line`` number; ``colors`` is one colour, or one a number.

    Lines of one colour become one path with gaps, which draws and saves many times faster.
    """
    rgba = to_rgba_array(colors)
    if (rgba != rgba[:1]).any():
        _, example, shade = np.unique((rgba * 255).round() @ 256.0 ** np.arange(4), True, True)
        order = np.argsort(shade[line], kind="stable")
        points, line, rgba = points[order], line[order], rgba[example]
        shade = shade[line]
    else:
        shade = np.zeros(len(line), int)
    starts = np.flatnonzero(np.diff(line, prepend=-1))
    new_path = np.diff(shade[starts], prepend=-1) | np.diff(starts // _POINTS_A_PATH, prepend=-1)
    cuts = (starts + np.arange(len(starts)))[new_path != 0]
    paths = np.split(np.insert(points, starts, np.nan, axis=0), cuts)[1:]
    lines = LineCollection([path[1:] for path in paths], colors=rgba[shade[starts[new_path != 0]]], **style)
    lines.set(snap=False, clip_on=False, in_layout=False)
    ax.add_collection(lines, autolim=False)
    return lines


def add_segments(ax: Axes, start: np.ndarray, stop: np.ndarray, colors: Any, **style: Any) -> LineCollection:
    """Straight lines between pairs of points."""
    points = np.stack([start, stop], axis=1).reshape(-1, 2)
    return add_lines(ax, points, np.arange(len(points)) // 2, colors, **style)


def add_blocks(ax: Axes, outlines: list[np.ndarray], colors: np.ndarray) -> PolyCollection:
    """Filled shapes, with a hairline of their own colour so that no seam shows between neighbours."""
    blocks = PolyCollection(outlines, facecolors=colors, edgecolors=colors, linewidths=0.15)
    blocks.set(snap=False, clip_on=False, in_layout=False)
    ax.add_collection(blocks, autolim=False)
    return blocks


def _add_shapes(ax: Axes, shapes: list[Path], xy: np.ndarray, size: Any, **style: Any) -> PathCollection:
    marks = PathCollection(
        shapes, np.atleast_1d(size) ** 2.0, offsets=xy, offset_transform=ax.transData, **{"zorder": 3} | style
    )
    marks.set(transform=IdentityTransform(), clip_on=False, in_layout=False, visible=len(xy) > 0)
    ax.add_collection(marks, autolim=False)
    return marks


def add_dots(ax: Axes, xy: np.ndarray, colors: Any, size: Any, **style: Any) -> PathCollection:
    """Circles ``size`` points across."""
    return _add_shapes(ax, [_CIRCLE], xy, size, facecolors=colors, **{"linewidths": 0} | style)


def add_crosses(ax: Axes, xy: np.ndarray, color: Any, size: float) -> PathCollection:
    """Crosses that take the room of a dot ``size`` points across."""
    style = {"facecolors": "none", "edgecolors": color, "linewidths": min(0.2 * size, 0.8)}
    return _add_shapes(ax, [_CROSS], xy, size, **style)


def add_bars(ax: Axes, xy: np.ndarray, weights: np.ndarray, colors: np.ndarray, size: Any, rim: Any) -> None:
    """An upright bar for each row of ``weights``, filled from the bottom."""
    total = weights.sum(axis=1, keepdims=True)
    share = weights / np.where(total > 0, total, 1)
    bar, state = np.nonzero(share)
    top = share.cumsum(axis=1)[bar, state]
    shapes = [
        Path(np.array([[-0.3, low], [0.3, low], [0.3, high], [-0.3, high], [-0.3, low]]), closed=True)
        for low, high in 1.4 * (np.column_stack([top - share[bar, state], top]) - 0.5)
    ]
    sizes = np.broadcast_to(size, len(xy))[bar]
    _add_shapes(ax, shapes, xy[bar], sizes, facecolors=colors[state], edgecolors=rim, linewidths=0.35)


def add_pies(
    ax: Axes,
    xy: np.ndarray,
    weights: np.ndarray,
    colors: np.ndarray,
    size: Any,
    rim: float = 0.0,
    rim_color: Any = "white",
) -> PathCollection:
    """A pie for each row of ``weights``, clockwise from the top, in a ``rim`` of so many points."""
    total = weights.sum(axis=1, keepdims=True)
    share = weights / np.where(total > 0, total, 1)
    share[share < np.minimum(LEAST_SLICE, share.max(axis=1, keepdims=True))] = 0
    share /= np.where(total > 0, share.sum(axis=1, keepdims=True), 1)
    pie, state = np.nonzero(share)
    part = share[pie, state]
    turn = 2 * np.pi * ((share.cumsum(axis=1) - share)[pie, state, None] + part[:, None] * _ARC)
    arcs, centre = np.stack([np.sin(turn), np.cos(turn)], axis=-1) / 2, np.zeros((1, 2))
    strides = 2 ** np.log2(1 / part).astype(int).clip(max=4)  # a narrow slice needs few corners
    shapes = [
        _CIRCLE if whole else Path(np.concatenate([centre, arc[::stride], centre]))
        for whole, arc, stride in zip(part == 1, arcs, strides)
    ]
    sizes, faces = np.broadcast_to(size, len(xy)), colors[state]
    if not rim:
        return _add_shapes(ax, shapes, xy[pie], sizes[pie], facecolors=faces, linewidths=0)
    # Each rim is a disc drawn just before its slices, so that pies which overlap lie one upon another.
    shapes, owner = [_CIRCLE] * len(xy) + shapes, np.concatenate([np.arange(len(xy)), pie])
    sizes = np.concatenate([sizes + 2 * rim, sizes[pie]])
    faces = np.vstack([np.broadcast_to(to_rgba_array(rim_color), (len(xy), 4)), faces])
    order = np.argsort(owner, kind="stable")
    shapes = [shapes[i] for i in order]
    return _add_shapes(ax, shapes, xy[owner[order]], sizes[order], facecolors=faces[order], linewidths=0)
