"""The threshold model: posteriors on the tree, beside the chains that gave them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from forebear.errors import ForebearError
from forebear.plot._canvas import FONT_SIZE, as_panels, label_axes, own_panels
from forebear.plot._framing import tree_size
from forebear.plot._options import known_arguments
from forebear.plot._palette import GREY, INK, axis_colors, state_colors, unknown_color
from forebear.plot._states import add_state_legend, draw_states
from forebear.threshold import ThresholdFit

_SIDE_WIDTH = 3.0  # inches
_MOST_THRESHOLDS_TRACED = 2
_MOST_ROWS = 2000


@known_arguments
def plot_threshold(
    fit: ThresholdFit,
    axes: Iterable[Axes] | None = None,
    *,
    colors: Any = None,
    chains: bool = True,
    **options: Any,
) -> np.ndarray:
    """Draw the result of `ancThresh`, and give back the Axes.

    The first panel is the tree, with the posterior of each tip and ancestor. The second shows the tips'
    liabilities by state, between the thresholds. The rest follow each chain: the log density, the
    thresholds (the two that mix worst, of many) and any alpha or lambda. Burn-in is shaded.

    Parameters
    ----------
    axes
        Where to draw, in that order. By default a new figure.
    colors
        One for each state, in order or by name.
    chains
        False draws the tree alone.
    options
        As in `plot_states`.

    Examples
    --------
    >>> from forebear import ancThresh, demo_data
    >>> tree, traits = demo_data()
    >>> fit = ancThresh(tree, traits.set_index("species")["parity"], ngen=20_000, rng=1)
    >>> [ax.get_ylabel() for ax in plot_threshold(fit)[1:]]
    ['Share of tips', 'Log density']
    """
    if not isinstance(fit, ThresholdFit):
        raise ForebearError(f"fit is a {type(fit).__name__}, but must be the result of ancThresh.")
    palette, traces = state_colors(fit.seq, colors), _traces(fit) if chains else []
    size = tree_size(
        fit.tree,
        options.get("type", "auto"),
        options.get("direction", "rightwards"),
        clade=options.get("clade"),
    )
    if not chains:
        panels = own_panels(axes, size, 1, 1)
    elif axes is None:
        panels = _new_panels(size, 1 + len(traces))
    else:
        panels = own_panels(axes, size, 1, 2 + len(traces))
    tips = fit.tip_states.to_numpy()
    unknown = unknown_color(fit.seq, colors)
    drawing = draw_states(fit.tree, tips, fit.ace.to_numpy(), palette, panels[0], unknown=unknown, **options)
    add_state_legend(drawing, fit.seq, palette, tips, unknown)
    if chains:
        _draw_liabilities(panels[1], fit, palette)
    for ax, (name, values, row) in zip(panels[2:], traces):
        _draw_trace(ax, fit, name, values, row)
    return panels


def _new_panels(size: tuple[float, float], n_side: int) -> np.ndarray:
    """The tree's Axes, and a column of small ones to its right."""
    width, height = size[0] + _SIDE_WIDTH, max(size[1], 1.6 * n_side)
    left, right = own_panels(None, (width, height), 1, 2, width_ratios=[size[0], 0.8 * _SIDE_WIDTH])
    column = right.get_subplotspec().subgridspec(n_side, 1)
    right.remove()
    return as_panels([left, *column.subplots()])


def _traces(fit: ThresholdFit) -> list[tuple[str, np.ndarray, int]]:
    """Each quantity to follow: its name, its draws, and its row of the diagnostics."""
    draws, k = fit.par.to_numpy(), len(fit.seq)
    worst = np.sort(fit.ess.to_numpy()[: k - 2].argsort()[:_MOST_THRESHOLDS_TRACED])
    traces = [(f"Threshold {fit.seq[i + 1]} | {fit.seq[i + 2]}", draws[:, i + 2], int(i)) for i in worst]
    if fit.model != "BM":
        traces.append((str(fit.par.columns[-2]).capitalize(), draws[:, -2], k - 2))
    return [("Log density", draws[:, -1], k - 2 + (fit.model != "BM")), *traces]


def _draw_liabilities(ax: Axes, fit: ThresholdFit, palette: np.ndarray) -> None:
    rows = np.flatnonzero(fit.after_burnin)
    rows = rows[:: 1 + len(rows) * fit.tree.Ntip // 1_000_000]
    liability = fit.liab.to_numpy()[rows, : fit.tree.Ntip]
    cuts = fit.par.to_numpy()[rows, 1 : len(fit.seq)]
    state = sum(liability > cut[:, None] for cut in cuts.T)
    low, high = np.quantile(liability, [0.002, 0.998])
    step = (high - low) / 45 or 1.0
    edges = step * np.arange(
        np.floor(low / step), np.ceil(high / step) + 1
    )  # one edge is the first threshold
    base = np.zeros(len(edges) - 1)
    for i, color in enumerate(palette):
        top = base + np.histogram(liability[state == i], edges)[0] / liability.size
        ax.stairs(top, edges, baseline=base, fill=True, color=color, linewidth=0)
        base = top
    for cut in np.median(cuts, axis=0):
        ax.axvline(cut, color=INK, linewidth=0.7, linestyle="--")
    ax.set_xlim(edges[0], edges[-1])
    label_axes(ax, "Liability", "Share of tips", "Tips, and median thresholds")


def _draw_trace(ax: Axes, fit: ThresholdFit, name: str, values: np.ndarray, row: int) -> None:
    generation, chain = fit.par.iloc[:, 0].to_numpy(), fit.chain_number.to_numpy()
    for number, color in enumerate(axis_colors(fit.n_chains), start=1):
        own = np.flatnonzero(chain == number)[:: 1 + len(chain) // (_MOST_ROWS + 2)]
        ax.plot(generation[own], values[own], color=color, linewidth=0.5, alpha=0.8)
    ax.axvspan(0, fit.burnin, color=GREY, alpha=0.3, linewidth=0)
    ax.set_xlim(0, fit.ngen)
    settled = values[fit.after_burnin]  # a far-off start would flatten the rest
    if margin := 0.1 * np.ptp(settled):
        ax.set_ylim(settled.min() - margin, settled.max() + margin)
    ax.locator_params(axis="x", nbins=4)
    label_axes(ax, "Generation", name)
    ess, r_hat = fit.diagnostics.iloc[row]
    verdict = f"ESS {ess:,.0f}, R-hat {r_hat:.2f}" if np.isfinite(ess) else "Too short to judge"
    ax.set_title(verdict, loc="right", fontsize=FONT_SIZE)
