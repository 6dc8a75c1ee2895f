"""Many short labels at once. Each is a matplotlib Text, but is made and saved with far less work."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from math import cos, radians, sin
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.font_manager import FontProperties
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox

from forebear.plot._fonts import as_spelled
from forebear.plot._palette import INK

_SHARE = {"left": 0.0, "bottom": 0.0, "center": 0.5, "right": 1.0, "top": 1.0}
_FRAME_INK = to_rgba(INK)


@lru_cache(64)
def _extent(text: str, font: FontProperties) -> tuple[float, float, float]:
    """The width, height and descent of a text, in points."""
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)


@lru_cache(256)
def _outline(frame: str, width: float, height: float, size: float) -> Path:
    style = BoxStyle.Circle if frame == "circle" else BoxStyle.Round
    return style(pad=0.18)(0, 0, width, height, size)


class Label(Text):
    """Text that may have a ``frame``, "round" or "circle", filled with ``fill``."""

    frame: str | None = None
    fill: tuple[float, ...] = (1, 1, 1, 1)

    def draw(self, renderer: Any) -> None:
        # Before saving, matplotlib rehearses a figure that has a layout, with a renderer that draws nothing.
        if not self.get_visible() or getattr(renderer.draw_text, "__wrapped__", 0) is RendererBase.draw_text:
            return
        if not renderer.flipy() and self._is_plain():  # PDF and PostScript, where measuring is slow
            self._draw_plain(renderer)
            return
        if self.frame:
            self._draw_frame(renderer, *self.get_window_extent(renderer).bounds)
        super().draw(renderer)

    def _is_plain(self) -> bool:
        """Whether it is still one line of ASCII, with nothing that needs matplotlib's full layout."""
        text = self.get_text()
        return (
            text.isascii()
            and text.isprintable()
            and self.get_verticalalignment() in _SHARE
            and (not self.get_rotation() or (self.get_rotation_mode() == "anchor" and not self.frame))
            and not (self.get_usetex() or self.get_parse_math() or self.get_wrap() or self.get_url())
            and not (self.get_bbox_patch() or self.get_path_effects() or self.get_rasterized())
            and self.get_alpha() is None
        )

    def _context(self, renderer: Any, color: Any) -> Any:
        context = renderer.new_gc()
        context.set_foreground(to_rgba(color), isRGBA=True)
        if self.get_clip_on():
            context.set_clip_rectangle(self.get_clip_box())
            context.set_clip_path(self.get_clip_path())
        return context

    def _draw_plain(self, renderer: Any) -> None:
        text, font, turn = self.get_text(), self.get_fontproperties().copy(), self.get_rotation()
        x, y = self.get_transform().transform_affine(np.array(self.get_unitless_position())).tolist()
        height, descent = map(renderer.points_to_pixels, _extent("lp", font)[1:])
        share, width = _SHARE[self.get_horizontalalignment()], 0.0
        if text.isdigit():  # all digits are of one width
            width = renderer.points_to_pixels(_extent("0" * len(text), font)[0])
        elif share or self.frame:
            width = renderer.get_text_width_height_descent(text, font, ismath=False)[0]
        along, up = -share * width, descent - _SHARE[self.get_verticalalignment()] * height
        if self.frame:
            self._draw_frame(renderer, x + along, y + up - descent, width, height)
        c, s = cos(radians(turn)), sin(radians(turn))
        context = self._context(renderer, self.get_color())
        renderer.draw_text(context, x + c * along - s * up, y + s * along + c * up, text, font, turn)
        context.restore()
        self.stale = False

    def _draw_frame(self, renderer: Any, x: float, y: float, width: float, height: float) -> None:
        size = renderer.points_to_pixels(self.get_fontsize())
        outline = _outline(self.frame, round(width, 1), round(height, 1), size)
        context = self._context(renderer, _FRAME_INK)
        context.set_linewidth(0.4)
        renderer.draw_path(context, outline, Affine2D().translate(x, y), self.fill)
        context.restore()


def add_labels(
    ax: Axes,
    xy: np.ndarray,
    texts: Sequence[str],
    size: Any,
    colors: Any = INK,
    *,
    ha: Any = "center",
    turn: Any = 0.0,
    frame: str | None = None,
    fill: Any = "white",
    clip: Bbox | None = None,
    **style: Any,
) -> None:
    """Write at each point. ``size``, ``colors``, ``ha``, ``turn`` and ``fill`` are one value, or one for each.

    ``clip`` is in fractions of the Axes, and ``style`` goes to matplotlib.
    """
    usual: dict[str, Any] = {"va": "center", "rotation_mode": "anchor", "in_layout": False}
    usual["transform"] = ax.transData
    model = Label(**as_spelled(*texts) | usual | style, clip_on=clip is not None)
    model.frame = frame
    # With a path of its own, a label is not given a new one as it is added.
    left, bottom, right, top = (0, 0, 1, 1) if clip is None else clip.extents
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]])
    model.set_clip_path(Path(corners, closed=True), ax.transAxes)
    plain = (np.broadcast_to(values, len(xy)).tolist() for values in (size, ha, turn))
    shades = (np.broadcast_to(to_rgba_array(values), (len(xy), 4)).tolist() for values in (colors, fill))
    for point, text, points, side, degrees, ink, back in zip(xy.tolist(), texts, *plain, *shades):
        label = copy(model)
        label.set_fontproperties(model.get_fontproperties())  # its own copy
        label.set_fontsize(points)
        label.set_position(point)
        label.set_text(text)
        label.set_horizontalalignment(side)
        label.set_rotation(degrees)
        label.set_color(tuple(ink))
        label.fill = tuple(back)
        ax.add_artist(label)
