"""Charts of the sampled histories' scores, and of the distances that set DBSCAN's radius."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from forebear.errors import ForebearError
from forebear.plot._canvas import FONT_SIZE, label_axes, own_axes
from forebear.plot._fonts import as_spelled
from forebear.plot._given import checked_clusters, consensus_of, is_axes
from forebear.plot._palette import INK, axis_colors

_BLUE = "#4C8FC0"
_NOTE = {"textcoords": "offset points", "fontsize": FONT_SIZE, "color": INK}


def _checked_scores(lnliks: Any) -> np.ndarray:
    try:
        scores = np.asarray(lnliks, dtype=float)
    except (TypeError, ValueError):
        scores = np.empty(0)
    if scores.ndim != 1 or not len(scores) or not np.isfinite(scores).all():
        raise ForebearError("Expected a finite score for each history, such as compute_joint_ci's lnliks.")
    return scores


def _mark_best(ax: Axes, best: float | None) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.ticklabel_format(axis="x", useOffset=False)
    if best is not None and np.isfinite(best):
        ax.axvline(best, color=INK, linestyle="--", linewidth=0.9)
        above: dict[str, Any] = {"xycoords": ax.get_xaxis_transform(), "xytext": (0, 2), **_NOTE}
        ax.annotate("best", (best, 1), ha="center", va="bottom", **above)


def plot_scores(
    sample: Any, best_lnlik: float | None = None, *, bins: Any = None, ax: Axes | None = None
) -> Axes:
    """A histogram of the distinct histories' scores, with a dashed line at the best history's.

    Parameters
    ----------
    sample
        The result of `compute_joint_ci` or `reconstruction_axes`, or the scores themselves.
    best_lnlik
        Where to draw the line, if not at the sample's own ``best_lnlik``.
    bins
        As for ``numpy.histogram``.

    Examples
    --------
    >>> plot_scores([-12.0, -11.5, -11.4, -10.2], best_lnlik=-9.8).get_ylabel()
    'Distinct histories'
    """
    sample = sample.sample if is_axes(sample) else sample
    scores = _checked_scores(getattr(sample, "lnliks", sample))
    counts, edges = np.histogram(scores, min(30, int(np.sqrt(len(scores))) + 2) if bins is None else bins)
    ax = own_axes(ax, (4.2, 2.7))
    ax.bar(edges[:-1], counts, np.diff(edges), align="edge", color=_BLUE, edgecolor="white", linewidth=0.4)
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    _mark_best(ax, getattr(sample, "best_lnlik", None) if best_lnlik is None else best_lnlik)
    label_axes(ax, "log-likelihood", "Distinct histories")
    return ax


def _bandwidth(scores: np.ndarray, least: float) -> float:
    """Silverman's rule, which is R's default too."""
    spread, box = scores.std(ddof=min(1, len(scores) - 1)), np.ptp(np.percentile(scores, [25, 75]))
    return max(0.9 * min(spread, box / 1.34 or spread) * len(scores) ** -0.2, least)


def plot_stacked_densities(
    lnliks: Any,
    clusters: Any = None,
    cols: Any = None,
    cluster_labels: Sequence[object] | None = None,
    best_lnlik: float | None = None,
    xlab: str = "log-likelihood",
    *,
    ax: Axes | None = None,
) -> Axes:
    """The density of scores in each cluster, stacked at equal heights with cluster 1 on top.

    As corHMM's function does, it leaves out noise (cluster 0). Unlike it, it draws a lone cluster too.

    Parameters
    ----------
    lnliks, clusters
        Each history's score and cluster; or, alone, the result of `reconstruction_axes`.
    cols, cluster_labels
        A colour and a name for each cluster, in the order of their numbers.
    best_lnlik
        Where to draw a dashed line.

    Examples
    --------
    >>> ax = plot_stacked_densities([-12.0, -11.5, -11.4, -10.2], [1, 2, 2, 1])
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['Cluster 1', 'Cluster 2']
    """
    best_lnlik = lnliks.sample.best_lnlik if best_lnlik is None and is_axes(lnliks) else best_lnlik
    scores = _checked_scores(lnliks.sample.lnliks if is_axes(lnliks) else lnliks)
    groups = checked_clusters(lnliks, clusters, len(scores))
    names = groups.names if cluster_labels is None else [str(label) for label in cluster_labels]
    if len(names) != len(groups.ids):
        raise ForebearError(f"cluster_labels has {len(names)} names for {len(groups.ids)} clusters.")
    colors = axis_colors(groups.ids, cols)
    ax = own_axes(ax, (4.6, min(1.2 + 0.45 * len(names), 9)))
    least = (np.ptp(scores) or 1.0) / 100
    for row, color in enumerate(colors):
        own = scores[groups.member == row]
        if len(own):
            width = _bandwidth(own, least)
            counts, edges = np.histogram(own, 200, (own.min() - 3 * width, own.max() + 3 * width))
            grid = (edges[1:] + edges[:-1]) / 2
            density = np.exp(-0.5 * ((grid[:, None] - grid) / width) ** 2) @ counts
            possible = grid <= (np.inf if best_lnlik is None else max(best_lnlik, own.max()))
            top = 0.88 * density / density.max() - row
            ax.fill_between(grid[possible], -row, top[possible], color=color, linewidth=0.5)
    ax.set_yticks(0.3 - np.arange(len(names)), names, **as_spelled(*names))
    ax.set_ylim(0.9 - max(len(names), 1), 1)
    _mark_best(ax, best_lnlik)
    label_axes(ax, xlab, None)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    return ax


def plot_knn_distances(consensus: Any, *, ax: Axes | None = None) -> Axes:
    """Each history's distance to its k-th nearest neighbour in the first embedding, sorted.

    The dashed line is DBSCAN's ``eps``: a history below it is at the core of a cluster. This is the
    plot of dbscan's ``kNNdistplot``, with k = ``min_pts`` - 1.

    Parameters
    ----------
    consensus
        The result of `consensus_clustering`, or of `reconstruction_axes` by that method.

    Examples
    --------
    >>> import forebear
    >>> fit = forebear.corHMM(*forebear.demo_data(), model="ER")
    >>> axes = forebear.reconstruction_axes(fit, max_samples=100, n_seeds=2, rng=1)
    >>> plot_knn_distances(axes).get_xlabel()
    'Histories, sorted by distance'
    """
    consensus = consensus_of(consensus)
    if consensus.knn_distances is None:
        raise ForebearError("There were too few distinct histories to embed, so they have no neighbours.")
    distances = np.sort(consensus.knn_distances)
    ax = own_axes(ax, (4.2, 2.7))
    ax.plot(np.arange(1, len(distances) + 1), distances, color=_BLUE, linewidth=1.4)
    ax.axhline(consensus.eps, color=INK, linestyle="--", linewidth=0.9)
    beside: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "xytext": (4, 3), **_NOTE}
    ax.annotate(f"eps = {consensus.eps:.3g}", (0, consensus.eps), **beside)
    ax.set_ylim(bottom=0)
    label_axes(ax, "Histories, sorted by distance", f"Distance to neighbour {consensus.min_pts - 1}")
    return ax
