"""The sampled histories as a raster, and the consensus of their clusterings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from forebear._limits import check_count
from forebear.plot import _palette
from forebear.plot._canvas import FONT_SIZE, PAGE_WIDTH, add_legend, label_axes, own_axes
from forebear.plot._fonts import as_spelled
from forebear.plot._given import checked_clusters, consensus_of, is_axes, state_names, state_numbers
from forebear.plot._marks import add_lines
from forebear.plot._palette import GREY, INK, axis_colors

_MOST_PIXELS = 1500  # along a side: more than a page can print


def _spread(n: int, most: int = _MOST_PIXELS) -> np.ndarray:
    """Positions from 0 to n - 1: all of them, or ``most`` evenly spaced."""
    return np.linspace(0, n - 1, min(n, most)).round().astype(int)


def _show(
    ax: Axes, shades: np.ndarray, colors: np.ndarray, extent: tuple[float, float, float, float]
) -> None:
    pixels = (colors * 255).round().astype(np.uint8)[shades]
    ax.imshow(pixels, extent=extent, aspect="auto", interpolation="none", origin="upper")


def _strip(
    ax: Axes, member: np.ndarray, names: list[str], colors: np.ndarray, left: float, right: float
) -> None:
    """Colour each run of rows by its group, and name it on the y axis. Group -1 is noise."""
    edges = np.append(np.flatnonzero(np.diff(member, prepend=-2)), len(member))
    groups, colors = member[edges[:-1]], np.vstack([colors, to_rgba_array(GREY)])
    ax.barh(
        edges[:-1] + 0.5, right - left, np.diff(edges), left, align="edge", color=colors[groups], linewidth=0
    )
    wide = np.diff(edges) > len(member) / 50  # enough to bear a label
    labels = [[*names, "Noise"][group] for group in groups[wide]]
    ax.set_yticks(((edges[:-1] + edges[1:] + 1) / 2)[wide], labels, **as_spelled(*labels))


def plot_raw_recon(
    state_matrix: Any,
    cluster_assignments: Any = None,
    cluster_colors: Any = None,
    state_colors: Any = None,
    state_labels: Sequence[object] | None = None,
    show_legend: bool = True,
    xlab: str = "Node",
    ylab: str = "Reconstruction",
    main: str | None = None,
    *,
    most_nodes: int = 150,
    ax: Axes | None = None,
) -> Axes:
    """A raster of states, with a row for each history and a column for each ancestor, as in corHMM.

    Histories are grouped by cluster beside a strip of the clusters' colours, with noise (cluster 0)
    last and grey. Past 1,500 histories, that many are shown, evenly spaced.

    Parameters
    ----------
    state_matrix
        State numbers, such as ``state_df``; or the result of `compute_joint_ci` or `reconstruction_axes`,
        which brings its own names and clusters.
    cluster_assignments
        Each history's cluster.
    cluster_colors, state_colors, state_labels
        One for each cluster or state, in the order of their numbers.
    most_nodes
        Of more ancestors, show only so many: those whose states vary most, in the order of their numbers.

    Examples
    --------
    >>> ax = plot_raw_recon([[1, 1, 2], [2, 2, 2], [1, 2, 2]], [1, 2, 1], state_labels=["wet", "dry"])
    >>> ax.images[0].get_array().shape
    (3, 3, 4)
    """
    sample = state_matrix.sample if is_axes(state_matrix) else state_matrix
    table = getattr(sample, "state_df", sample)
    states = state_numbers(table, "state_matrix", 2)
    n_rows, n_columns = states.shape
    state_labels = sample.states if state_labels is None and table is not sample else state_labels
    names = state_names(state_labels, states.max() + 1)
    colors = _palette.state_colors(names, state_colors)
    groups = checked_clusters(state_matrix, cluster_assignments, n_rows)
    order = np.argsort(np.where(groups.member < 0, n_rows + len(groups.ids), groups.member), kind="stable")

    ax = own_axes(ax, (PAGE_WIDTH, 4.2))
    shown, labels = (
        states[order[_spread(n_rows)]],
        np.array(getattr(table, "columns", range(1, n_columns + 1))),
    )
    if n_columns > check_count("most_nodes", most_nodes):
        agreeing = np.max([(shown == state).sum(axis=0) for state in range(len(names))], axis=0)
        kept = np.sort(np.argsort(agreeing, kind="stable")[:most_nodes])
        xlab = f"{xlab} (the {len(kept):,} of {n_columns:,} that vary most)"
        shown, labels, n_columns = shown[:, kept], labels[kept], len(kept)
    _show(ax, shown, colors, (0.5, n_columns + 0.5, n_rows + 0.5, 0.5))
    left = 0.5
    if cluster_assignments is not None or is_axes(state_matrix):
        left -= 0.035 * n_columns
        member = groups.member[order]
        _strip(
            ax, member, groups.names, axis_colors(groups.ids, cluster_colors), left, left + 0.027 * n_columns
        )
        ax.hlines(np.flatnonzero(np.diff(member)) + 1.5, left, n_columns + 0.5, color="white", linewidth=1.2)
    else:
        ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    ticks = _spread(n_columns, 8)
    ax.set_xticks(ticks + 1, [str(label) for label in labels[ticks]], **as_spelled(*labels[ticks]))
    ax.set(xlim=(left, n_columns + 0.5), ylim=(n_rows + 0.5, 0.5))
    label_axes(ax, xlab, ylab, main)
    ax.spines[:].set_visible(False)
    if show_legend:
        add_legend(ax, names, colors)
    return ax


def _dendrogram(linkage: np.ndarray, order: np.ndarray, member: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each merge's four (height, row) corners, and its group: -1 where it joins different ones."""
    n = len(order)
    row, group = np.empty(n), member.tolist()
    row[order] = np.arange(1, n + 1)
    rows, pairs = row.tolist(), linkage[:, :2].astype(int)
    for one, other in pairs.tolist():
        rows.append((rows[one] + rows[other]) / 2)
        group.append(group[one] if group[one] == group[other] else -1)
    height = np.concatenate([np.zeros(n), linkage[:, 2]])
    corners = np.column_stack([height[pairs[:, 0]], linkage[:, 2], linkage[:, 2], height[pairs[:, 1]]])
    return np.stack([corners, np.array(rows)[pairs[:, [0, 0, 1, 1]]]], axis=-1), np.array(
        group[n:], dtype=int
    )


def plot_consensus(consensus: Any, cluster_colors: Any = None, *, ax: Axes | None = None) -> Axes:
    """Ward's dendrogram of the histories with its cut, beside their co-association matrix.

    A cell is darker the more seeds put its two histories in one cluster. Dark blocks on the diagonal
    are distinct axes; a smear is a continuum. Past 500 histories the matrix shows that many, evenly spaced.

    Parameters
    ----------
    consensus
        The result of `consensus_clustering`, or of `reconstruction_axes` by that method.

    Examples
    --------
    >>> import forebear
    >>> fit = forebear.corHMM(*forebear.demo_data(), model="ER")
    >>> axes = forebear.reconstruction_axes(fit, k=2, max_samples=100, n_seeds=2, rng=1)
    >>> sorted(label.get_text() for label in plot_consensus(axes).get_yticklabels())
    ['Axis 1', 'Axis 2']
    """
    from scipy.cluster.hierarchy import leaves_list

    result, consensus = consensus, consensus_of(consensus)
    n, linkage = len(consensus.clusters), np.asarray(consensus.linkage, dtype=float)
    groups = checked_clusters(result, None if is_axes(result) else consensus.clusters, n)
    colors = axis_colors(groups.ids, cluster_colors)
    order = leaves_list(linkage) if n > 1 else np.zeros(1, int)
    ax = own_axes(ax, (PAGE_WIDTH, 4.6))

    # The matrix spans x from 0 to 1, and the dendrogram grows leftwards from it.
    shown, blues = order[_spread(n, 500)], colormaps["Blues"](np.linspace(0, 1, 101))
    together = np.asarray(consensus.co_association)[np.ix_(shown, shown)]
    _show(ax, (100 * together).round().astype(int), blues, (0, 1, n + 0.5, 0.5))
    _strip(ax, groups.member[order], groups.names, colors, 1.01, 1.035)
    if n > 1:
        corners, group = _dendrogram(linkage, order, groups.member)
        scale = -0.48 / (linkage[:, 2].max() or 1.0)
        corners[..., 0] = scale * corners[..., 0] - 0.01
        inks = np.vstack([colors, to_rgba_array(INK)])[group]
        add_lines(ax, corners.reshape(-1, 2), np.arange(4 * (n - 1)) // 4, inks, linewidths=0.7)
        if len(groups.ids) > 1 and np.isfinite(consensus.cut_height):
            cut = scale * consensus.cut_height - 0.01
            ax.axvline(cut, color=INK, linestyle="--", linewidth=0.9)
            ax.text(
                cut,
                1.005,
                "cut",
                transform=ax.get_xaxis_transform(),
                ha="center",
                va="bottom",
                size=FONT_SIZE,
            )

    ax.set(xlim=(-0.5, 1.035), ylim=(n + 0.5, 0.5), xticks=[])
    ax.yaxis.tick_right()
    ax.tick_params(labelsize=FONT_SIZE, length=0)
    ax.spines[:].set_visible(False)
    key = ax.inset_axes((0.5, -0.05, 0.3, 0.025))
    _show(key, np.arange(101)[None], blues, (0, 1, 0, 1))
    key.set(yticks=[], xticks=[0, 0.5, 1])
    label_axes(key, "Share of seeds in which two histories cluster together", None)
    key.spines[:].set_visible(False)
    return ax
