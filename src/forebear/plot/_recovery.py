"""Estimated rates against the true ones."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from forebear.errors import ForebearError, listing
from forebear.mapping import Recovery
from forebear.plot._canvas import add_legend, label_axes, own_grid
from forebear.plot._palette import INK, state_colors

MOST_PANELS = 30
MOST_DOTS = 200  # at each scale
REACH = 100  # estimates farther than this factor beyond the true rates are drawn at the panel's edge
_FIT, _BEYOND = (tuple(color) for color in state_colors(6)[[4, 5]])


def plot_recovery(
    study: Recovery, rates: str | Sequence[str] | None = None, *, axes: Iterable[Axes] | None = None
) -> np.ndarray:
    """Draw the result of `parameter_recovery`: a panel for each rate, with its estimates against the truth.

    Each dot is one simulated data set, and the black marks are the median and the middle 90%. Where they
    leave the diagonal, the rate cannot be estimated on this tree. Estimates that are off the scale, most
    of them on a bound, are triangles at its edge.

    Parameters
    ----------
    rates
        Which rates to show, such as ``"a -> b"``. By default all, up to 30.
    axes
        An Axes for each rate. By default a new figure is made.

    Examples
    --------
    >>> from forebear import parameter_recovery, pbtree
    >>> study = parameter_recovery(pbtree(n=50, rng=1), [[-1, 1], [1, -1]], nsim=5, rng=1)
    >>> [ax.get_title() for ax in plot_recovery(study)]
    ['1 -> 2']
    """
    if not isinstance(study, Recovery):
        raise ForebearError(f"Expected the result of parameter_recovery, not a {type(study).__name__}.")
    known = study.table["rate"].unique().tolist()
    names = known if rates is None else [rates] if isinstance(rates, str) else list(rates)
    if not 0 < len(names) <= MOST_PANELS or not set(names) <= set(known):
        raise ForebearError(f"rates must name from 1 to {MOST_PANELS} of {listing(known, 12)}.")
    n = len(names)
    ncols = n if n <= 3 else 2 if n == 4 else 3 if n <= 9 else 4 if n <= 16 else 5
    nrows, side = -(-n // ncols), 4.2 if n == 1 else 2.7
    panels = own_grid(axes, (side * ncols, side * nrows + 0.4), n, ncols)
    for ax, name in zip(panels, names):
        _draw_rate(ax, name, *(table[table["rate"] == name] for table in (study.table, study.estimates)))
    _add_key(panels[n - 1 if ncols < 3 or n % ncols else n - 1 - ncols // 2])
    return panels


def _draw_rate(ax: Axes, name: str, table: pd.DataFrame, estimates: pd.DataFrame) -> None:
    # A rate that the model has and the truth lacks has no place on a log scale, so its scale stands in.
    along = "truth" if (table["truth"] > 0).all() else "scale"
    truth = table[along].to_numpy()
    low, high = truth.min() / REACH, truth.max() * REACH
    shown = estimates[estimates["replicate"] <= MOST_DOTS]
    spread = 0.3 * min(np.diff(np.log(truth)).min(initial=np.inf), np.log(10))
    x = shown[along] * np.exp(spread * (2 * (shown["replicate"] * 0.618034 % 1) - 1))
    y = shown["estimate"]
    for chosen, marker, color in (
        (y.between(low, high), "o", _FIT),
        (y < low, "v", _BEYOND),
        (y > high, "^", _BEYOND),
    ):
        ax.plot(x[chosen], y[chosen].clip(low, high), marker, ms=3, mew=0, color=color, alpha=0.6)
    lower, median, upper = (table[mark].clip(low, high) for mark in ("lower", "median", "upper"))
    ax.vlines(truth, lower, upper, INK, linewidths=1, zorder=3)
    ax.plot(truth, median, "o", ms=4, color=INK)
    ends = (truth.min() / 4, truth.max() * 4)
    if along == "truth":
        ax.plot(ends, ends, "--", color=INK, linewidth=0.7, zorder=1)
    ax.set(xscale="log", yscale="log", xlim=ends, ylim=(low / 2, high * 2))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_minor_locator(NullLocator())
    label_axes(ax, "True rate" if along == "truth" else "Scale (the true rate is 0)", "Estimate", name)


def _add_key(ax: Axes) -> None:
    marks = {
        "one fit": Line2D([], [], ls="", marker="o", ms=4, mew=0, color=_FIT),
        "off the scale": Line2D([], [], ls="", marker="^", ms=5, mew=0, color=_BEYOND),
        "median, 90%": Line2D([], [], marker="o", ms=4, lw=1, color=INK),
        "truth": Line2D([], [], ls="--", lw=0.7, color=INK),
    }
    add_legend(ax, marks, marks.values())
