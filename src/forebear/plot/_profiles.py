"""Profile likelihoods of the rates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from forebear.errors import ForebearError
from forebear.plot._canvas import label_axes, own_grid
from forebear.plot._palette import INK, as_colors


def plot_batch_profile_lik(
    corhmm_profile: Mapping[str, Any],
    n_cols: int | None = None,
    n_rows: int | None = None,
    *,
    ci_level: float = 1.96,
    polygon_col: Any = "lightgrey",
    line_col: Any = INK,
    mle_col: Any = "#0072B2",
    ci_line_col: Any = INK,
    ylim: tuple[float, float] | None = None,
    xlab: str = "Rate",
    axes: Any = None,
) -> np.ndarray:
    """A panel for each rate of ``get_batch_profile_lik``, with a dot at the estimate. Returns the panels.

    The part within ``ci_level`` log units of the peak is shaded. A flat profile means that the data do not
    identify that rate.

    Examples
    --------
    >>> from forebear import corHMM, demo_data, get_batch_profile_lik
    >>> len(plot_batch_profile_lik(get_batch_profile_lik(corHMM(*demo_data(), model="ER"), 10, 9)))
    1
    """
    if not isinstance(corhmm_profile, Mapping):
        raise ForebearError("corhmm_profile must be the result of get_batch_profile_lik.")
    n = len(corhmm_profile)
    columns = n_cols or (-(-n // n_rows) if n_rows else min(n, 4, int(np.ceil(np.sqrt(n)))))
    rows = -(-n // columns)
    axes = own_grid(axes, (0.6 + 2.3 * columns, 2.1 * rows), n, columns, sharey=True)
    fill, line, dot, rule = (as_colors(color)[0] for color in (polygon_col, line_col, mle_col, ci_line_col))
    for number, (ax, (name, profile)) in enumerate(zip(axes, corhmm_profile.items())):
        x, y, top = profile.profile_table["par_value"], profile.profile_table["lnLik"], profile.best_lnLik
        ax.fill_between(x, y.clip(lower=top - ci_level), top - ci_level, color=fill, linewidth=0)
        ax.plot(x, y, color=line, linewidth=1.2)
        ax.axhline(top - ci_level, color=rule, linestyle="--", linewidth=0.7)
        ax.plot(max(profile.mle, x.min()), top, "o", color=dot, markersize=4)
        ax.set(xscale="log", ylim=ylim or (top - 4 * ci_level, top + 0.4 * ci_level))
        ax.minorticks_off()
        label_axes(ax, xlab, None if number % columns else "Log-likelihood", name)
    return axes
