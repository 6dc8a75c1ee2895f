"""The Axes that a figure draws on, and the house style of its text. No global setting is changed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from forebear.errors import ForebearError
from forebear.plot._fonts import as_spelled, font_families
from forebear.plot._palette import INK, any_white

FONT_SIZE = 8.0
PAGE_WIDTH = 7.0  # inches: two columns of a journal
_PAGE_HEIGHT = 240 / 25.4

_R_PLACES = {
    "topleft": "upper left",
    "top": "upper center",
    "topright": "upper right",
    "left": "center left",
    "right": "center right",
    "bottomleft": "lower left",
    "bottom": "lower center",
    "bottomright": "lower right",
}
_OURS = "forebear"  # the label of an Axes whose figure we made, and so may resize
_off_screen = ContextVar("off_screen", default=False)
_width: ContextVar[float | None] = ContextVar("width", default=None)


class Panels(np.ndarray):
    """An array of Axes that, like one Axes, has the ``figure`` to save."""

    @property
    def figure(self) -> Figure:
        return self.flat[0].figure


def as_panels(axes: Iterable[Axes]) -> Panels:
    """These Axes in a flat array."""
    return np.ravel(np.array(axes, dtype=object)).view(Panels)


@contextmanager
def off_screen(width: float | None = None) -> Iterator[None]:
    """Keep new figures from pyplot, so that saving a report opens no window and fills no notebook.

    Given a ``width`` in inches, each is laid out for that width, and to fit a page, with its text at the
    usual size.
    """
    hidden, fixed = _off_screen.set(True), _width.set(width)
    try:
        yield
    finally:
        _off_screen.reset(hidden)
        _width.reset(fixed)


def fixed_width() -> float | None:
    """The width that `off_screen` sets for new figures, if any."""
    return _width.get()


def most_height() -> float:
    """The inches that a figure of fixed width may be high: a journal's page, or one in proportion if wider."""
    return max(_PAGE_HEIGHT, 1.25 * width) if (width := fixed_width()) else np.inf


def _new_figure(size: tuple[float, float]) -> Figure:
    size = fixed_width() or size[0], min(size[1], most_height())
    if _off_screen.get():
        return Figure(figsize=size, layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def own_axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """The given Axes, or that of a new figure of ``size`` inches."""
    if ax is None:
        return own_panels(None, size, 1, 1)[0]
    if not isinstance(ax, Axes):
        raise ForebearError(f"ax is a {type(ax).__name__}, but must be one matplotlib Axes.")
    return ax


def own_panels(
    axes: Iterable[Axes] | None, size: tuple[float, float], nrows: int, ncols: int, **options: Any
) -> np.ndarray:
    """The given Axes in a flat array, or the panels of a new figure. ``options`` go to ``subplots``."""
    if axes is not None:
        given = as_panels(axes)
        if len(given) < nrows * ncols or not all(isinstance(ax, Axes) for ax in given):
            raise ForebearError(f"axes must hold {nrows * ncols} matplotlib Axes, one for each panel.")
        return given
    panels = _new_figure(size).subplots(nrows, ncols, squeeze=False, **options).ravel().view(Panels)
    for ax in panels:
        ax.set_label(_OURS)
        # Marks and labels are sized before the layout runs, so start near where it will end.
        left, bottom, width, height = ax.get_position().bounds
        ax.set_position(((left - 0.11) / 0.805, (bottom - 0.07) / 0.83, width / 0.805, height / 0.83))
        ax.set_in_layout(True)
    return panels


def own_grid(
    axes: Iterable[Axes] | None, size: tuple[float, float], n: int, ncols: int, **options: Any
) -> np.ndarray:
    """The first ``n`` of the given Axes, or of the panels of a new figure that has ``ncols`` in a row."""
    if axes is not None:
        return own_panels(axes, size, 1, n)[:n]
    panels = own_panels(None, size, -(-n // ncols), ncols, **options)
    for spare in panels[n:]:
        spare.set_axis_off()
    return panels[:n]


def expect_layout(ax: Axes) -> None:
    """Give a user's Axes most of the room that a constrained layout will, once it has no ticks."""
    cell, box = ax.get_subplotspec(), ax.get_position(original=True)
    page: Any = ax.figure  # a subfigure will do as well
    waiting = page.figure.get_constrained_layout() and ax.get_in_layout()
    if waiting and cell and np.allclose(box.bounds, cell.get_position(page).bounds):
        rows, columns = cell.get_gridspec().get_geometry()
        whole = cell.get_gridspec()[:rows, :columns].get_position(page)
        if max(whole.size) < 0.8:  # it still has matplotlib's wide margins
            ax.set_position(box.expanded(1.22, 1.13))
            ax.set_in_layout(True)


def size_in_points(ax: Axes) -> tuple[float, float]:
    """The width and height that an Axes has been given."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def _breadth(text: str) -> int:
    """Its length, counting twice each character that is as wide as a Chinese one."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(one) in "WF") for one in text)


def text_width(texts: Iterable[str], size: float) -> float:
    """About the width in points of the widest text, judged from the few with most letters."""
    longest = sorted(texts, key=_breadth)[-3:]
    font = FontProperties(family=font_families(*longest), size=size)
    widths = (text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] for text in longest)
    return max(widths, default=0.0)


def set_title(ax: Axes, title: str | None) -> None:
    """A title in the house style, if there is one."""
    if title is not None:
        ax.set_title(title, fontsize=FONT_SIZE + 1, **as_spelled(title))


def label_axes(ax: Axes, xlabel: str | None, ylabel: str | None, title: str | None = None) -> None:
    """Label a chart in the house style: small plain text, and no frame above or to the right."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_linewidth(0.6)
    ax.tick_params(labelsize=FONT_SIZE, width=0.6, length=3)
    ax.set_xlabel(xlabel or "", fontsize=FONT_SIZE + 1, **as_spelled(xlabel))
    ax.set_ylabel(ylabel or "", fontsize=FONT_SIZE + 1, **as_spelled(ylabel))
    set_title(ax, title)


def swatch(color: Any, *, ring: bool = False) -> Line2D:
    """A dot, or a ring, for a legend."""
    face, edge = ("none", color) if ring else (color, "none")
    white = not ring and any_white(to_rgba_array(color))
    rim: dict[str, Any] = {"mec": INK, "mew": 0.4} if white else {"mec": edge, "mew": 1.6}
    return Line2D([], [], linestyle="", marker="o", markersize=7, mfc=face, **rim)


def add_legend(
    ax: Axes,
    labels: Iterable[object],
    colors: Iterable[Any],
    title: str | None = None,
    loc: str | None = None,
    **style: Any,
) -> Legend:
    """A key of coloured dots: in rows below the Axes, or inside it at ``loc`` (R's names work too).

    ``colors`` may hold ready-made handles as well as colours. ``style`` goes to matplotlib.
    """
    names = [str(label) for label in labels]
    handles: Sequence[Any] = [color if isinstance(color, Line2D) else swatch(color) for color in colors]
    place: dict[str, Any]
    if loc is None:
        most = max(1, int(size_in_points(ax)[0] / (text_width(names, FONT_SIZE) + 3 * FONT_SIZE)))
        rows = -(-len(names) // most)
        below = 4.2 if ax.axison and ax.get_xlabel() else 0.2  # in font sizes: clear of the ticks
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": below}
        if ax.get_label() == _OURS:  # figures are sized for a key of one row
            figure = ax.figure.figure
            more = (max(rows - 1, 0) + bool(title)) * 1.55 * FONT_SIZE / 72
            figure.set_figheight(min(figure.get_figheight() + more, most_height()))
        place["ncols"] = -(-len(names) // max(rows, 1)) or 1
    else:
        place = {"loc": _R_PLACES.get(loc, loc), "ncols": 1 + len(names) // 16}
    place |= {"fontsize": FONT_SIZE} | style
    legend = ax.legend(
        handles,
        ["."] * len(names),  # matplotlib may drop a label that starts with an underscore
        title=title,
        title_fontsize=FONT_SIZE,
        frameon=False,
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1.3,
        **place,
    )
    for text, name in zip(legend.get_texts(), names):
        text.set(text=name, **as_spelled(name))
    legend.get_title().set(**as_spelled(title))
    return legend
