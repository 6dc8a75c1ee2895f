"""A fitted model as a diagram: states, and arrows with their rates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path

from forebear._limits import check_count
from forebear.errors import ForebearError, check_choice
from forebear.markov import as_estimate, check_rate_matrix
from forebear.plot._canvas import FONT_SIZE, own_grid, set_title
from forebear.plot._fonts import as_spelled
from forebear.plot._palette import GREY, INK, as_colors, axis_colors, state_colors

MOST_ARROWS = 12  # past this, a grid of rates reads better


def plotMKmodel(
    corhmm_obj: Any,
    rate_cat: int | None = None,
    display: str = "row",
    color: Any = None,
    arrow_scale: float = 1,
    text_scale: float = 1,
    vertex_scale: float = 1,
    *,
    axes: Any = None,
) -> np.ndarray:
    """Draw a fit's states, and an arrow with its rate for each change. Wider arrows are faster.

    With hidden classes there is a panel for each, and one for the switches, in a "row", "column" or
    "square". A rate that ended at zero is dotted. A model of more than 12 changes is drawn as a grid of
    rates. ``color`` colours the states, in order or by name; ``rate_cat`` is taken from the fit. Returns an
    array of the panels, whose ``figure`` can be saved.

    To see a model before fitting it, give its index matrix and ``rate_cat``: arrows then bear the numbers
    of their rates.

    Examples
    --------
    >>> from forebear import corHMM, demo_data
    >>> len(plotMKmodel(corHMM(*demo_data(), model="ER")))
    1
    """
    check_choice("display", display, ("row", "column", "square"))
    is_matrix = isinstance(corhmm_obj, pd.DataFrame | np.ndarray | list)
    rates, observed, order = (_of_matrix if is_matrix else _of_fit)(corhmm_obj, rate_cat)
    k, states = len(observed), tuple(observed[i] for i in order)
    by_state = color is None or isinstance(color, Mapping)
    colors = state_colors(observed, color, "color") if by_state else np.resize(as_colors(color), (k, 4))
    classes = [f"R{number + 1}" for number in range(len(rates) // k)]
    panels = [
        (
            f"Class {name}" * (len(classes) > 1),
            rates[i * k :, i * k :][np.ix_(order, order)],
            states,
            colors[order],
        )
        for i, name in enumerate(classes)
    ]
    if len(classes) > 1:
        switches = np.fmax.reduce([rates[state::k, state::k] for state in range(k)])
        panels.append(("Switches of class", switches, tuple(classes), axis_colors(len(classes))))
    columns = {"row": len(panels), "column": 1, "square": int(np.ceil(np.sqrt(len(panels))))}[display]
    rows, side = -(-len(panels) // columns), min(2.8 + 0.35 * k, 7.5)
    height = side * rows * (0.55 if max(k, len(classes)) == 2 else 1)
    axes = own_grid(axes, (side * columns, height), len(panels), columns)
    fastest = np.nanmax(np.append(rates, 0)) or 1.0
    if is_matrix and not np.nansum(rates % 1):  # the numbers of rates say nothing of their speed
        fastest = np.inf
    for ax, (title, block, names, shades) in zip(axes, panels):
        if np.isfinite(block).sum() > MOST_ARROWS:
            _draw_grid(ax, block, names, FONT_SIZE * text_scale)
        else:
            _draw_states(ax, names, shades, 0.17 * vertex_scale, FONT_SIZE * text_scale)
            _draw_arrows(ax, block, fastest / arrow_scale**2, 0.17 * vertex_scale, FONT_SIZE * text_scale)
        set_title(ax, title or None)
    return axes


def _of_fit(fit: Any, rate_cat: int | None) -> tuple[np.ndarray, tuple[str, ...], list[int]]:
    """The rates with NaN where forbidden, the observed states, and their order round the circle."""
    estimate = as_estimate(fit)
    model, k = estimate.model, len(estimate.model.tips.states)
    if rate_cat not in (None, model.rate_cat):
        raise ForebearError(f"rate_cat is {rate_cat}, but the fit has {model.rate_cat} classes.")
    params = np.where(estimate.on_lower & (not estimate.bounded_by_user), 0, estimate.params)
    # Two binary traits go round a square, so that no arrows cross.
    square = k == 4 and len(model.tips.traits) == 2 and not model.tips.one_step[1, 2]
    return (
        np.append(np.nan, params)[model.index],
        model.tips.states,
        [0, 1, 3, 2] if square else list(range(k)),
    )


def _of_matrix(matrix: Any, rate_cat: int | None) -> tuple[np.ndarray, tuple[str, ...], list[int]]:
    Q, names = check_rate_matrix(matrix, name="The matrix", check_diagonal=False)
    n_classes = 1 if rate_cat is None else check_count("rate_cat", rate_cat)
    k, spare = divmod(len(Q), n_classes)
    if spare:
        raise ForebearError(f"The matrix has {len(Q)} rows, which do not make {n_classes} equal classes.")
    states = names if n_classes == 1 else tuple(map(str, range(1, k + 1)))
    return np.where(Q > 0, Q, np.nan), states, list(range(k))


def _places(k: int) -> np.ndarray:
    angles = np.pi * (1 if k == 2 else 0.5 + (k % 2 == 0) / k) - 2 * np.pi * np.arange(k) / k
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _draw_states(ax: Axes, names: tuple[str, ...], colors: np.ndarray, radius: float, size: float) -> None:
    for (x, y), name, color in zip(_places(len(names)), names, colors):
        ax.add_patch(Circle((x, y), radius, facecolor=color, edgecolor="none"))
        side = 1 if y > 0.01 else -1
        where: dict[str, Any] = {"ha": "center", "va": "bottom" if side > 0 else "top"}
        ax.text(x, y + side * (radius + 0.05), name, fontsize=size + 1, **where, **as_spelled(name))
    ax.set(xlim=(-1.45, 1.45), ylim=(-0.65, 0.65) if len(names) == 2 else (-1.4, 1.45), aspect="equal")
    ax.set_axis_off()


def _draw_arrows(ax: Axes, rates: np.ndarray, fastest: float, radius: float, size: float) -> None:
    places = _places(len(rates))
    for start, end in np.argwhere(np.isfinite(rates)):
        rate, along = rates[start, end], places[end] - places[start]
        middle = (
            places[start] + along / 2 + np.array([-along[1], along[0]]) * (0.2 if len(rates) < 4 else 0.12)
        )
        # The arrow starts and ends at the rims of its two states.
        a, b = (p + (middle - p) / np.hypot(*(middle - p)) * (radius + 0.03) for p in places[[start, end]])
        width, shade = 0.7 + 3 * np.sqrt(rate / fastest), INK if rate else GREY
        curve = Path([a, middle, b], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        style = {"linewidth": width, "color": shade, "linestyle": "-" if rate else ":"}
        ax.add_patch(FancyArrowPatch(path=curve, arrowstyle="-|>", mutation_scale=8 + 2 * width, **style))
        t = 0.5 if len(rates) < 4 or abs(start - end) in (1, len(rates) - 1) else 0.22  # clear of crossings
        if t == 0.5 and abs(along[1]) > abs(along[0]):
            t = 0.38  # an upright pair's labels would lie side by side, and overlap
        x, y = (1 - t) ** 2 * a + 2 * t * (1 - t) * middle + t**2 * b
        plate = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}
        ax.text(x, y, f"{rate:.3g}", fontsize=size, color=shade, ha="center", va="center", bbox=plate)


def _draw_grid(ax: Axes, rates: np.ndarray, names: tuple[str, ...], size: float) -> None:
    k, top = len(names), np.nanmax(rates) or 1.0
    image = ax.imshow(rates, cmap="Blues", vmin=0, vmax=top)
    size = min(size, 300 / k)
    style: dict[str, Any] = as_spelled(*names) | {"fontsize": size}
    ax.set_xticks(range(k), labels=names, rotation=45, ha="right", rotation_mode="anchor", **style)
    ax.set_yticks(range(k), labels=names, **style)
    ax.set_xlabel("To", fontsize=FONT_SIZE + 1)
    ax.set_ylabel("From", fontsize=FONT_SIZE + 1)
    if k > 10:
        ax.figure.colorbar(image, ax=ax, shrink=0.6).set_label("Rate", fontsize=FONT_SIZE + 1)
    for start, end in np.argwhere(np.isfinite(rates) & (k <= 10)):
        shade = "white" if rates[start, end] > 0.6 * top else INK
        ax.text(
            end, start, f"{rates[start, end]:.2g}", fontsize=size - 1.5, color=shade, ha="center", va="center"
        )
