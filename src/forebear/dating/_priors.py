"""The conditional coalescent prior on a grid of times (Wohns et al. 2022)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tskit
from numpy.typing import ArrayLike

from forebear._kernel import kernel
from forebear._limits import check_count, check_memory
from forebear.dating._inputs import check_genealogy, is_dated, is_sample
from forebear.dating._sweep import integrate_over_clades
from forebear.errors import ForebearError, check_choice

MAX_TIMEPOINTS = 1_000
_PRIORS_PER_CALL = 1_000


class PopulationSizeHistory:
    """A diploid population size that is constant between ``time_breaks``, the most recent size first.

    Examples
    --------
    >>> PopulationSizeHistory([10_000, 500], [2_000]).to_coalescent_timescale([2_000, 3_000])
    array([0.1, 1.1])
    """

    def __init__(self, population_size: ArrayLike, time_breaks: ArrayLike | None = None) -> None:
        sizes, breaks = _numbers(population_size), _numbers([] if time_breaks is None else time_breaks)
        if not (len(sizes) and (sizes > 0).all()):
            raise ForebearError(f"population_size is {population_size!r}, but must be positive and finite.")
        self._sizes, self._starts = sizes, np.append(0, breaks)
        if len(self._starts) != len(sizes) or not (np.diff(self._starts) > 0).all():
            raise ForebearError(
                f"population_size has {len(sizes)} sizes, so it needs {len(sizes) - 1} positive, rising "
                "time_breaks. Supply {'population_size': [...], 'time_breaks': [...]}."
            )
        self._coalescent_starts = np.append(0, np.cumsum(np.diff(self._starts) / (2 * sizes[:-1])))

    def to_coalescent_timescale(self, time_ago: ArrayLike) -> np.ndarray:
        """Generations ago, as the integral of 1 / 2N."""
        epoch = np.searchsorted(self._starts[1:], np.asarray(time_ago))
        return self._coalescent_starts[epoch] + (time_ago - self._starts[epoch]) / (2 * self._sizes[epoch])

    def to_natural_timescale(self, coalescent_time_ago: ArrayLike) -> np.ndarray:
        """The inverse of ``to_coalescent_timescale``."""
        epoch = np.searchsorted(self._coalescent_starts[1:], np.asarray(coalescent_time_ago))
        within = coalescent_time_ago - self._coalescent_starts[epoch]
        return self._starts[epoch] + within * 2 * self._sizes[epoch]

    def as_dict(self) -> dict[str, list[float]]:
        """The arguments that make this history."""
        return {"population_size": self._sizes.tolist(), "time_breaks": self._starts[1:].tolist()}

    def __repr__(self) -> str:
        return f"PopulationSizeHistory({self._sizes.tolist()}, {self._starts[1:].tolist()})"


def as_history(population_size: Any) -> PopulationSizeHistory:
    """A history from a number, a dict of its arguments, or anything with ``as_dict``."""
    if population_size is None:
        raise ForebearError(
            "population_size is missing. Supply the effective number of diploid individuals, such as "
            "population_size=10_000, or use the method variational_gamma, which needs none."
        )
    given = population_size.as_dict() if hasattr(population_size, "as_dict") else population_size
    if not isinstance(given, Mapping):
        return PopulationSizeHistory(given)
    if not {"population_size"} <= set(given) <= {"population_size", "time_breaks"}:
        raise ForebearError(
            "A dict given as population_size has the keys 'population_size' and 'time_breaks'."
        )
    return PopulationSizeHistory(**given)


@dataclass(frozen=True, eq=False, repr=False)
class PriorGrid:
    """Prior weights of node ages. ``priors[node]`` is one node's row, which may be changed in place.

    Attributes
    ----------
    timepoints
        The rising times of the grid, the first being 0, where no ancestor can lie.
    nonfixed_nodes
        The ids of the nodes to be dated, rising.
    grid_data
        A row for each of those and a column for each time. Each row's largest weight is 1.
    """

    timepoints: np.ndarray
    nonfixed_nodes: np.ndarray
    grid_data: np.ndarray

    def __getitem__(self, node: int) -> np.ndarray:
        row = np.searchsorted(self.nonfixed_nodes, node)
        if row == len(self.nonfixed_nodes) or self.nonfixed_nodes[row] != node:
            raise ForebearError(f"Node {node} has no prior: it is a sample, or is in none of the trees.")
        return self.grid_data[row]

    def __setitem__(self, node: int, weights: ArrayLike) -> None:
        self[node][:] = weights

    def __repr__(self) -> str:
        return (
            f"Priors for {len(self.nonfixed_nodes):,} ancestors on {len(self.timepoints):,} times "
            f"from 0 to {self.timepoints[-1]:,.6g}"
        )


def build_prior_grid(
    tree_sequence: tskit.TreeSequence,
    population_size: Any,
    timepoints: int | ArrayLike = 20,
    *,
    approximate_priors: bool = False,
    approx_prior_size: int | None = None,
    prior_distribution: str = "lognorm",
    progress: bool = False,
    allow_unary: bool = False,
) -> PriorGrid:
    """The coalescent prior of each ancestor's age, given how many samples descend from it.

    The mean and variance of the age of a node above k of n samples are averaged along the node's
    span and fitted by a distribution. Each time gets the probability since the time before it.

    Parameters
    ----------
    population_size
        The effective number of diploids: a number, a `PopulationSizeHistory` or a dict of its arguments.
    timepoints
        The times of the grid, to which 0 is added; or how many quantiles of each clade size's prior
        the grid should resolve. The default gives 60 to 100 times.
    prior_distribution
        ``"lognorm"`` or ``"gamma"``.
    approximate_priors, approx_prior_size, progress
        Accepted from tsdate's scripts, with no effect: exact moments take only O(n log n) here.

    Examples
    --------
    >>> build_prior_grid(tskit.Tree.generate_balanced(4).tree_sequence, 100, [50, 200, 800])
    Priors for 3 ancestors on 4 times from 0 to 800
    """
    check_genealogy(tree_sequence, allow_unary)
    return coalescent_priors(tree_sequence, as_history(population_size), timepoints, prior_distribution)[0]


def coalescent_priors(
    ts: tskit.TreeSequence, history: PopulationSizeHistory, timepoints: Any = 20, family: str = "lognorm"
) -> tuple[PriorGrid, np.ndarray]:
    """The priors, and the span over which each node is a root."""
    check_choice("prior_distribution", family, ("lognorm", "gamma"))
    _check_contemporary(ts)
    by_size = clade_moments(max(ts.num_samples, 2))
    if np.ndim(timepoints) == 0:
        grid = _quantile_grid(by_size, check_count("timepoints", timepoints, least=2, most=200), family)
        times = history.to_natural_timescale(grid)
    else:
        times = np.union1d(0, _numbers(timepoints))
        if not (times[0] == 0 and 2 <= len(times) <= MAX_TIMEPOINTS and np.isfinite(times[-1])):
            raise ForebearError(f"timepoints must be a count, or up to {MAX_TIMEPOINTS:,} positive times.")
        grid = history.to_coalescent_timescale(times)
    nodes = np.flatnonzero(is_dated(ts))
    what = f"Dating {len(nodes):,} ancestors on {len(grid):,} times"
    check_memory(32.0 * len(nodes) * len(grid), what, "Use fewer timepoints, or variational_gamma.")

    breaks = ts.breakpoints(as_array=True)
    tips = is_sample(ts)[ts.edges_child]
    joins, leaves = (np.sort(side[tips]) for side in (ts.edges_left, ts.edges_right))
    present = np.searchsorted(joins, breaks, side="right") - np.searchsorted(leaves, breaks, side="right")
    on_edges, as_root, _ = integrate_over_clades(ts, by_size[: ts.num_samples + 1], breaks, present)
    sums = as_root + np.column_stack([np.bincount(ts.edges_child, x, ts.num_nodes) for x in on_edges.T])
    span, first, second = np.where(sums[nodes, :1] > 0, sums[nodes], by_size[1]).T
    mean, square, weights = first / span, second / span, np.empty((len(nodes), len(grid)))
    for start in range(0, len(nodes), _PRIORS_PER_CALL):
        rows = slice(start, start + _PRIORS_PER_CALL)
        weights[rows] = np.diff(_cdf(family, mean[rows], square[rows], grid), prepend=0)
    # A grid that ends far too early for a node leaves it only the last time.
    weights[~weights.any(axis=1), -1] = 1
    weights /= weights.max(axis=1, keepdims=True)
    return PriorGrid(times, nodes, weights), as_root[:, 0]


def check_priors(ts: tskit.TreeSequence, priors: PriorGrid) -> np.ndarray:
    """Refuse priors that were not made for this tree sequence, and give each node's span as a root."""
    _check_contemporary(ts)
    if not isinstance(priors, PriorGrid) or not np.array_equal(
        priors.nonfixed_nodes, np.flatnonzero(is_dated(ts))
    ):
        raise ForebearError("priors must be what build_prior_grid gives for this same tree sequence.")
    weights = priors.grid_data[:, 1:]
    usable = (np.isfinite(weights) & (weights >= 0)).all(axis=1) & weights.any(axis=1)
    if not usable.all():
        raise ForebearError(
            f"The prior of node {priors.nonfixed_nodes[usable.argmin()]} must have finite weights, "
            "none negative, and some weight after time 0."
        )
    has_samples = np.minimum(np.arange(ts.num_samples + 1.0), 1)[:, None]
    return integrate_over_clades(ts, has_samples, ts.breakpoints(as_array=True))[1][:, 0]


def _check_contemporary(ts: tskit.TreeSequence) -> None:
    """Refuse samples that the coalescent prior does not describe."""
    sample = is_sample(ts)
    ancient = np.flatnonzero(sample & (ts.nodes_time != 0))
    parents = ts.edges_parent[sample[ts.edges_parent]]
    if len(ancient) or len(parents):
        fault = (
            f"{ancient[0]} has age {ts.nodes_time[ancient[0]]:g}"
            if len(ancient)
            else f"{parents[0]} has children"
        )
        raise ForebearError(
            f"Sample {fault}, but the methods on a time grid need all samples to be tips of age 0. "
            "Use the method variational_gamma."
        )


def clade_moments(n: int) -> np.ndarray:
    """Row k is (1, E t, E t^2) for the ancestor of exactly k of n samples, in units of 2N generations.

    An ancestor of one sample is a unary node, and is given half the age of an ancestor of two.
    """
    lineages = np.arange(1.0, n + 1)
    wait = 2 / (lineages[1:] * lineages[:-1])
    # The second moment of the time at which j lineages remain, at j - 1.
    square = np.append(np.cumsum(wait[::-1] ** 2)[::-1], 0) + (2 / lineages - 2 / n) ** 2
    moments = np.column_stack([np.ones(n + 1), (np.arange(n + 1) - 1) / n, np.zeros(n + 1)])
    _mix_over_lineages(square, moments)
    moments[n, 1:] = 2 - 2 / n, square[0]
    moments[0], moments[1] = 0, moments[2] / [1, 2, 4]
    return moments


@kernel
def _mix_over_lineages(square: np.ndarray, moments: np.ndarray) -> None:
    # j lineages remain with probability C(j, 2) C(n - j - 1, k - 2) / C(n, k + 1), which soon dies away.
    n = len(square)
    for k in range(2, n):
        weight, total, mixed = 1.0, 1.0, square[1]
        for j in range(3, n - k + 2):
            weight *= j / (j - 2) * (n - j - k + 2) / (n - j)
            total, mixed = total + weight, mixed + weight * square[j - 1]
            if weight < 1e-17 * total:
                break
        moments[k, 2] = mixed / total


def _quantile_grid(by_size: np.ndarray, count: int, family: str) -> np.ndarray:
    """Times such that no clade size has a quantile further than 1 / count, in probability, from one."""
    from scipy import special

    n, levels = len(by_size) - 1, np.arange(1, count + 1) / (count + 1)
    # Beyond a thousand, neighbouring sizes have nearly the same prior.
    sizes = np.union1d(np.arange(2, min(n, 1000) + 1), np.geomspace(min(n, 1000), n, 500).round().astype(int))
    _, mean, square = by_size[sizes].T
    spread = (square / mean**2)[:, None]
    if family == "gamma":
        quantiles = special.gammaincinv(1 / (spread - 1), levels) * (spread - 1)
    else:
        quantiles = np.exp(special.ndtri(levels) * np.sqrt(np.log(spread))) / np.sqrt(spread)
    quantiles *= mean[:, None]
    grid, row = quantiles[0], 1
    while row < len(sizes):
        block = slice(row, row + 32)
        reached = _cdf(family, mean[block], square[block], grid)
        far = np.abs(reached[:, None, :] - levels[:, None]).min(axis=2) > 1 / count
        first = far.any(axis=1).argmax() if far.any() else len(far) - 1
        grid, row = np.append(grid, quantiles[row + first, far[first]]), row + first + 1
    return np.union1d(0, grid)


def _cdf(family: str, mean: np.ndarray, square: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each pair of moments, a row of the probabilities of being younger than each time."""
    from scipy import special

    spread = (square / mean**2)[:, None]
    if family == "gamma":
        return special.gammainc(1 / (spread - 1), times / (mean[:, None] * (spread - 1)))
    with np.errstate(divide="ignore"):
        score = np.log(times) - np.log(mean[:, None] / np.sqrt(spread))
    score /= np.sqrt(np.log(spread))
    return special.ndtr(score, out=score)


def _numbers(values: Any) -> np.ndarray:
    """A flat array, NaN in the place of anything that is not a finite number."""
    try:
        numbers = np.array(values, dtype=float).ravel()
    except (TypeError, ValueError):
        return np.array([np.nan])
    return np.where(np.isfinite(numbers), numbers, np.nan)
