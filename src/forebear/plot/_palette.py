"""Colours that readers with any common colour vision can tell apart."""

import re
from collections.abc import Mapping, Sequence, Sized
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import is_color_like, to_rgba, to_rgba_array

from forebear.errors import ForebearError, counted, listing, warn
from forebear.plot._contrast import contrast, first_clear
from forebear.plot._x11 import R_COLORS

INK = "#333333"
GREY = "#BBBBBB"
UNKNOWN = "#555555"  # the mark of a tip that could be in any state

# Okabe and Ito's colours, then each next the colour farthest in CIELAB from all before it, and from
# white and grey, in the worst of normal, protan, deutan and tritan vision (Machado et al. 2009).
_STATES = """
    #0072B2 #E69F00 #009E73 #CC79A7 #56B4E9 #D55E00 #F0E442 #000000 #663311 #112288
    #AAEE88 #554455 #9977FF #DD1144 #66EEAA #88BB66 #AA0088 #113322 #994400 #550055
    #0044BB #557744 #EECCFF #EEBB55 #886677 #EE7788 #999933 #9999FF #771133 #BB55CC
    #005577 #CCDDCC #EE4466 #88BBCC #BB77BB #442244 #227755 #7755DD #BB5599 #77DD88
""".split()  # noqa: SIM905
# Paul Tol's muted colours, so that a group of histories is not mistaken for a state.
_AXES = ["#332288", "#CC6677", "#44AA99", "#882255", "#999933", "#117733", "#AA4499", "#88CCEE", "#DDCC77"]
_APART = 0.75  # the least contrast among the first twelve states
_R_GREY = re.compile(r"gr[ae]y(\d\d?|100)")


def as_colors(colors: Any, name: str = "colors") -> np.ndarray:
    """(n, 4) RGBA from one colour or several: matplotlib's, R's names, or 1-based palette numbers."""
    if isinstance(colors, np.ndarray) and colors.ndim == 2:
        return to_rgba_array(colors)
    one = not isinstance(colors, Sized) or isinstance(colors, str)
    rgba = []
    for color in [colors] if one or (isinstance(colors, tuple) and is_color_like(colors)) else colors:
        if isinstance(color, Integral):
            color = _STATES[(int(color) - 1) % len(_STATES)]
        elif isinstance(color, str) and (level := _R_GREY.fullmatch(color)):
            color = str(int(level[1]) / 100)
        elif isinstance(color, str):
            color = R_COLORS.get(color.lower(), color)
        if not is_color_like(color):
            raise ForebearError(
                f"{name} has {color!r}, which is no colour. Use a name, or a code: '#0072B2'."
            )
        rgba.append(to_rgba(color))
    return np.reshape(rgba, (-1, 4))


def lightness(rgba: np.ndarray) -> np.ndarray:
    """How light each colour looks, from 0 for black to 1 for white."""
    return rgba[..., :3] @ np.array([0.299, 0.587, 0.114])


def any_white(rgba: np.ndarray) -> bool:
    """Whether a dot of any of these colours would vanish on the page without a rim."""
    return bool((lightness(rgba) > 0.92).any())


def unknown_color(states: Sequence[object], given: Any) -> Any:
    """The colour of unknown tips: that ``given`` for "unknown", unless this is the name of a state."""
    named = isinstance(given, Mapping | pd.Series) and "unknown" in given and "unknown" not in states
    return tuple(as_colors([given["unknown"]])[0]) if named else UNKNOWN


def _filled(usual: np.ndarray, named: np.ndarray, chosen: np.ndarray, spare: list[str]) -> np.ndarray:
    """The ``chosen`` colours where ``named``; elsewhere the usual ones, or others where those look chosen."""
    colors = usual.copy()
    colors[named] = chosen
    if named.all():
        return colors
    settled = named | (contrast(usual, colors[(colors != usual).any(axis=1)]) >= _APART)
    candidates = np.vstack([to_rgba_array(spare), usual])
    for place in np.flatnonzero(~settled):
        colors[place] = candidates[first_clear(contrast(candidates, colors[settled]))]
        settled[place] = True
    return colors


def _palette(
    names: Sequence[object] | int, given: Any, default: list[str], what: str, name: str = "colors"
) -> np.ndarray:
    keys = [str(key) for key in (range(1, int(names) + 1) if isinstance(names, Integral) else names)]  # type: ignore[union-attr]
    fits = len(keys) <= len(default)
    usual = to_rgba_array(
        default[: len(keys)] if fits else colormaps["viridis"](np.linspace(0, 1, len(keys)))
    )
    if given is None:
        return usual
    if isinstance(given, Mapping) or (
        isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex)
    ):
        by_name = {str(key): color for key, color in given.items()}
        if stray := [key for key in by_name if key not in keys and key != "unknown"]:
            warn(f"{name} names {listing(stray)}, but the {what} here are {listing(keys, 12)}.")
        named = np.array([key in by_name for key in keys], bool)
        return _filled(
            usual, named, as_colors([by_name[key] for key in keys if key in by_name], name), default
        )
    colors = as_colors(given, name)
    if len(colors) < len(keys):
        raise ForebearError(
            f"{name} has {counted(len(colors), 'colour')} for {len(keys)} {what}. Give one for each."
        )
    return colors[: len(keys)]


def state_colors(states: Sequence[object] | int, given: Any = None, name: str = "colors") -> np.ndarray:
    """(states, 4) RGBA: those ``given`` in order or by name, or else a colour-blind-safe palette.

    The palette has 40 colours; more states get shades of viridis. A state that a dict leaves out keeps its
    usual colour, unless that is close to one given.

    Examples
    --------
    >>> state_colors(["wind", "insect"], {"insect": "red", "wind": "grey50"}).tolist()
    [[0.5, 0.5, 0.5, 1.0], [1.0, 0.0, 0.0, 1.0]]
    """
    return _palette(states, given, _STATES, "states", name)


def axis_colors(groups: Sequence[object] | int, given: Any = None) -> np.ndarray:
    """(groups, 4) RGBA for axes, clusters or regions, unlike the colours of the first states."""
    return _palette(groups, given, _AXES + _STATES[:7:-1], "groups")
