"""ape's and phytools' arguments for the look of a tree, which its figures share."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from forebear.errors import ForebearError, check_choice, listing
from forebear.plot._drawing import TreeDrawing
from forebear.plot._framing import draw_tree
from forebear.plot._palette import as_colors
from forebear.tree import Tree

P = ParamSpec("P")
T = TypeVar("T")

_FONTS = {"off": 1, "reg": 1, "b": 2, "i": 3, "bi": 4}
_ALIASES = {"fsize": "cex", "lwd": "width", "edge_width": "width", "offset": "label_offset"}
_AS_GIVEN = (
    "type",
    "direction",
    "use_edge_length",
    "show_tip_label",
    "font",
    "scale_bar",
    "landmarks",
    "clade",
)
_LIMITS = ("x_lim", "xlim", "y_lim", "ylim")
_IDLE = ("mar", "no_margin")  # there never is a margin
TREE_OPTIONS = (
    *_AS_GIVEN,
    *("cex", "label_offset", "ftype", "underscore", "tip_color", "edge_color", "add"),
    *_ALIASES,
    *_LIMITS,
    *_IDLE,
)


def known_arguments(function: Callable[P, T]) -> Callable[P, T]:
    """Refuse an argument that a figure lacks, and list those it has. ``**options`` are `TREE_OPTIONS`."""
    parameters = signature(function).parameters
    known = {*parameters, *TREE_OPTIONS} - {"options"} if "options" in parameters else set(parameters)
    required = {name for name, one in parameters.items() if one.default is one.empty}

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        if unknown := [name for name in kwargs if name not in known]:
            raise ForebearError(
                f"This figure has no argument {listing(unknown)}. It takes {', '.join(sorted(known - required))}."
            )
        return function(*args, **kwargs)

    return checked


def sizes(values: Any, name: str) -> np.ndarray:
    """One size or several, as an array."""
    numbers = pd.to_numeric(np.ravel(values), errors="coerce").astype(float)
    if not (len(numbers) and ((numbers >= 0) & np.isfinite(numbers)).all()):
        raise ForebearError(f"{name} must hold numbers from 0 up.")
    return numbers


def recycled(values: np.ndarray, n: int, name: str, things: str) -> np.ndarray:
    """A value for each of ``n`` things, from one or from that many."""
    if len(values) not in (1, n):
        raise ForebearError(
            f"{name} has {len(values):,} values for {n:,} {things}. Give one, or one for each."
        )
    return np.broadcast_to(values, (n, *values.shape[1:]))


def by_branch(tree: Tree, values: np.ndarray, name: str) -> np.ndarray:
    """The value for the branch above each node, from one, or one for each row of ``edge``."""
    return recycled(values, len(tree.edge), name, "branches")[tree._layout.edge_row]


def styled_tree(tree: Tree, ax: Axes | None, options: Mapping[str, Any], **usual: Any) -> TreeDrawing:
    """`draw_tree` with its ``usual`` arguments, but for those that the user's ``options`` change."""
    given = {name: value for name, value in options.items() if value is not None}
    style = usual | {name: given[name] for name in (*_AS_GIVEN, "label_offset") if name in given}
    for name in ("cex", *_ALIASES):
        if name in given:
            values = np.ravel(given[name]) if name == "offset" else sizes(given[name], name)
            if len(values) > (2 if name in ("fsize", "lwd") else 1):  # phytools' second is for its key
                raise ForebearError(f"{name} has {len(values):,} values, but must be one number.")
            style[_ALIASES.get(name, name)] = float(values[0])
    if "ftype" in given:
        ftype = np.ravel(given["ftype"]).tolist()[0]
        check_choice("ftype", ftype, _FONTS)
        style |= {"show_tip_label": False} if ftype == "off" else {"font": _FONTS[ftype]}
    if style.get("cex") == 0:
        style["show_tip_label"] = False
    if given.get("underscore"):
        style["tip_labels"] = tree.tip_label
    if "tip_color" in given:
        style["tip_color"] = recycled(
            as_colors(given["tip_color"], "tip_color"), tree.Ntip, "tip_color", "tips"
        )
    if "edge_color" in given:
        style["color"] = by_branch(tree, as_colors(given["edge_color"], "edge_color"), "edge_color")
    style |= {f"{name[0]}lim": _limits(given[name], name) for name in _LIMITS if name in given}
    if ax is None and given.get("add"):
        from matplotlib import pyplot

        ax = pyplot.gca()
    return draw_tree(tree, ax, **style)


def _limits(given: Any, name: str) -> tuple[float | None, float]:
    ends = pd.to_numeric(np.ravel(given), errors="coerce").astype(float)
    if len(ends) not in (1, 2) or not np.isfinite(ends).all():
        raise ForebearError(f"{name} must be two numbers, or the upper limit alone.")
    return ends[0] if len(ends) == 2 else None, ends[-1]
