"""The variational gamma method: propagate until the ages settle, then rescale them."""

from dataclasses import dataclass

import numpy as np
import tskit

from forebear.dating._constraints import youngest_possible
from forebear.dating._inputs import Clock, is_dated, is_sample, with_progress
from forebear.dating._output import Moments
from forebear.dating._propagation import update_edges
from forebear.dating._rescaling import rescale
from forebear.dating._sweep import integrate_over_clades

_EDGES_PER_CALL = 200_000
# The power of its number of carriers by which a mutation counts in rescaling, unless
# match_segregating_sites is true. The default's and the next constant were chosen on simulations.
_CARRIER_POWER = {False: 1.0, None: 0.6}
INFERRED_TOPOLOGY_ERROR = 0.7


@dataclass(frozen=True)
class Settings:
    """The checked options of ``variational_gamma``."""

    max_iterations: int
    tolerance: float
    rescaling_intervals: int
    rescaling_iterations: int
    match_segregating_sites: bool | None
    topology_error: float
    max_shape: float
    regularise_roots: bool
    singletons_phased: bool


class Propagation:
    """The beliefs about one tree sequence. Time is counted from the youngest sample.

    Edges that join the same two nodes are merged into one link, which leaves the model unchanged.
    """

    def __init__(self, ts: tskit.TreeSequence, clock: Clock, settings: Settings) -> None:
        self.ts, self.settings = ts, settings
        self.free, self.youngest = np.flatnonzero(is_dated(ts)), youngest_possible(ts)
        self.floor = self.youngest - self.youngest.min()
        self.changes: list[float] = []

        # tskit keeps a parent's edges together, sorted by child, with younger parents first.
        parent, child = ts.edges_parent, ts.edges_child
        opens = np.append(True, (parent[1:] != parent[:-1]) | (child[1:] != child[:-1]))
        self.link = np.cumsum(opens) - 1
        self.ends = np.column_stack([parent[opens], child[opens]])
        self.message, self.correlation = np.zeros((len(self.ends), 4)), np.zeros(len(self.ends))

        # Each counted mutation lies on the first of two links with probability ``phase``.
        self.counted = np.flatnonzero(clock.counted)
        self.other_edge = ts.mutations_edge if settings.singletons_phased else _other_haplotype(ts)
        self.own, self.other = self.link[ts.mutations_edge], self.link[self.other_edge]
        self.phase = np.where(self.own == self.other, 1.0, 0.5)
        evened = np.bincount(self.link, _evened_exposure(ts, clock, len(self.free)))
        self.evidence = np.column_stack([self._counts(1.0), evened])
        self.weight, self.weighted_exposure = (
            np.ones(ts.num_mutations),
            np.bincount(self.link, clock.exposure),
        )
        self.rescaled = bool(settings.rescaling_intervals and settings.rescaling_iterations)
        if self.rescaled:
            # Undoing the prior's change of scale now keeps the ancestors in step with ancient samples.
            self.evidence[:, 1] *= 1 + len(self.free) / len(self.counted)
        if self.rescaled and not settings.match_segregating_sites:
            power = _CARRIER_POWER[settings.match_segregating_sites]
            sizes = np.arange(ts.num_samples + 1.0)[:, None] ** power
            ruler = clock.up_to(ts.breakpoints(as_array=True))
            exposure, _, self.weight = integrate_over_clades(ts, sizes, ruler)
            self.weight **= power
            self.weighted_exposure = np.bincount(self.link, exposure[:, 0])

        self.belief = np.zeros((ts.num_nodes, 2))
        self.belief[self.free, 0] = 1
        self.mean_edge = len(self.counted) / clock.exposure.sum()
        # A leaf that is not a sample would start with an improper belief, so it gets a very weak prior.
        leaves = self.free[np.bincount(parent, minlength=ts.num_nodes)[self.free] == 0]
        self.belief[leaves, 1] = 0.1 / (ts.num_samples * self.mean_edge)
        self.roots = self.free[np.bincount(child, minlength=ts.num_nodes)[self.free] == 0]
        self.root_rate = 0.0

    def run(self, progress: bool | None) -> bool:
        """Sweep up and down until the ages settle, and say whether they did."""
        upward = np.arange(len(self.ends))
        order = np.concatenate([upward, upward[::-1]])
        state = self.ends, self.evidence, self.floor, self.belief, self.message, self.correlation
        # The bar gets no total, since the most sweeps allowed says little about the number needed.
        sweeps, last = (sweep for sweep in range(self.settings.max_iterations)), None
        for _ in with_progress(sweeps, "Dating", progress):
            for start in range(0, len(order), _EDGES_PER_CALL):
                update_edges(order[start : start + _EDGES_PER_CALL], *state)
            if self.settings.regularise_roots and len(self.roots):
                self._fit_root_prior()
            now = np.log(self._means()[self.free])
            if last is not None:
                self.changes.append(float(np.sqrt(np.mean((now - last) ** 2))) if len(now) else 0.0)
                if self.changes[-1] < self.settings.tolerance:
                    return True
            last = now
            if not self.settings.singletons_phased:
                self._rephase()
        return False

    def moments(self) -> tuple[Moments, Moments]:
        """The means and variances of the nodes, and of the mutations."""
        mean, variance = self._node_moments()
        middle, spread = self._mutation_moments(mean, variance)
        error = self.settings.topology_error
        variance += (error * (mean - self.youngest)) ** 2
        spread += (error * (middle - self.youngest[self.ts.mutations_node])) ** 2
        return (mean, variance), (middle, spread)

    def _node_moments(self) -> Moments:
        floor, (shape, rate) = self.floor[self.free], self.belief[self.free].T
        height, spread = shape / rate, 1 / np.sqrt(np.minimum(shape, self.settings.max_shape))
        if self.rescaled:
            before, after = _pinned(*self._time_map(), self.floor)
            quartile = np.exp(0.6745 * np.minimum(spread, 1))
            low, height, high = (
                np.maximum(np.interp(floor + height * step, before, after) - floor, 1e-12 * height)
                for step in (1 / quartile, 1, quartile)
            )
            # The gamma widens where the change of time pulls its quartiles apart. It is never narrowed,
            # since the change is itself uncertain.
            spread *= np.clip(np.log(high / low) / (2 * np.log(quartile)), 1, 3)
            # The mutations alone set the scale of time, while the beliefs took each node as one more.
            spread = np.sqrt(spread**2 + 1 / len(self.counted) - 1 / (len(self.counted) + len(self.free)))
        variance = np.where(is_sample(self.ts), 0.0, np.nan)
        mean = self.youngest + variance
        mean[self.free], variance[self.free] = self.youngest[self.free] + height, (height * spread) ** 2
        return mean, variance

    def _mutation_moments(self, mean: np.ndarray, variance: np.ndarray) -> Moments:
        """Each mutation is uniform on its edge. Those above a root get NaN."""
        p, c = self.ends.T
        covariance = self.correlation.clip(-1, 1) * np.sqrt(variance[p] * variance[c])
        middle = (mean[p] + mean[c]) / 2
        spread = (variance[p] + variance[c] + covariance) / 3 + (mean[p] - mean[c]) ** 2 / 12
        share = np.where(self.ts.mutations_edge == tskit.NULL, np.nan, self.phase)
        apart = middle[self.own] - middle[self.other]
        return (
            middle[self.other] + share * apart,
            share * spread[self.own] + (1 - share) * (spread[self.other] + share * apart**2),
        )

    def mutation_edges(self) -> np.ndarray:
        """The likelier edge of each mutation."""
        return np.where(self.phase >= 0.5, self.ts.mutations_edge, self.other_edge)

    def _means(self) -> np.ndarray:
        mean = self.floor.copy()
        mean[self.free] += self.belief[self.free, 0] / self.belief[self.free, 1]
        return mean

    def _counts(self, weight: np.ndarray | float) -> np.ndarray:
        counted, n_links = self.counted, len(self.ends)
        on_own = np.bincount(self.own[counted], (weight * self.phase)[counted], n_links)
        return on_own + np.bincount(self.other[counted], (weight * (1 - self.phase))[counted], n_links)

    def _time_map(self) -> tuple[np.ndarray, np.ndarray]:
        evidence = np.column_stack([self._counts(self.weight), self.weighted_exposure])
        intervals, iterations = self.settings.rescaling_intervals, self.settings.rescaling_iterations
        return rescale(self._means(), self.ends, evidence, len(self.counted), intervals, iterations)

    def _fit_root_prior(self) -> None:
        """Give the roots the exponential prior whose mean is their own mean age, by EM."""
        shape, rate = self.belief[self.roots].T
        rate = np.maximum(rate - self.root_rate, 0)
        fitted = self.root_rate or 1 / np.mean(shape / rate)
        for _ in range(10):
            # Roots with no mutations below them would pull the prior to age zero.
            fitted = min(len(shape) / (shape / (rate + fitted)).sum(), 1 / self.mean_edge)
        self.belief[self.roots, 1], self.root_rate = rate + fitted, fitted

    def _rephase(self) -> None:
        """Share each singleton between its two possible edges by their lengths, its own part left out."""
        unsure = np.flatnonzero(self.own != self.other)
        mean, shape = self._means(), self.belief[:, 0]
        lengths = []
        for link, share in ((self.own, self.phase), (self.other, 1 - self.phase)):
            p, c = self.ends[link[unsure]].T
            without = 1 - share[unsure] / np.maximum(shape[p], 1.1)
            lengths.append(np.maximum(mean[p] - mean[c], 1e-9 * self.mean_edge) * without)
        self.phase[unsure] = lengths[0] / (lengths[0] + lengths[1])
        self.evidence[:, 0] = self._counts(1.0)


def _evened_exposure(ts: tskit.TreeSequence, clock: Clock, n_nodes: int) -> np.ndarray:
    """Each edge's exposure, moved towards what an even rate would give by the prior's share of the evidence.

    Under a flat prior each node lengthens the branches as much as a mutation does. Where the rate is
    even that is one change of scale, which rescaling undoes. Otherwise it would make ages too old where
    the rate is low, and without bound in a masked stretch. This keeps it one change of scale.
    """
    span, share = ts.edges_right - ts.edges_left, n_nodes / (n_nodes + clock.count.sum())
    return (1 - share) * clock.exposure + share * span * (clock.exposure.sum() / span.sum())


def _pinned(before: np.ndarray, after: np.ndarray, sample_ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The change of time, adjusted between the samples so that it leaves each at its known age."""
    known = np.unique(sample_ages)
    reached = np.interp(known, before, after)
    return before, np.interp(after, reached, known) + np.maximum(after - reached[-1], 0)


def _other_haplotype(ts: tskit.TreeSequence) -> np.ndarray:
    """For a singleton in a diploid, the edge above its other genome there; otherwise the mutation's own."""
    samples = ts.samples()[ts.nodes_individual[ts.samples()] != tskit.NULL]
    samples = samples[np.argsort(ts.nodes_individual[samples], kind="stable")]
    owner = ts.nodes_individual[samples]
    pairs = samples[np.bincount(owner)[owner] == 2].reshape(-1, 2)
    pairs = pairs[~np.isin(pairs, ts.edges_parent).any(axis=1)]
    partner = np.arange(ts.num_nodes)
    partner[pairs] = pairs[:, ::-1]

    breaks, position = ts.breakpoints(as_array=True), ts.sites_position[ts.mutations_site]
    node = partner[ts.mutations_node]
    keys = ts.edges_child * np.int64(len(breaks)) + np.searchsorted(breaks, ts.edges_left)
    order = np.argsort(keys)
    wanted = node * len(breaks) + np.searchsorted(breaks, position, side="right") - 1
    edge = order[np.searchsorted(keys[order], wanted, side="right") - 1]
    found = (
        (ts.edges_child[edge] == node) & (ts.edges_left[edge] <= position) & (position < ts.edges_right[edge])
    )
    alone = np.bincount(ts.mutations_site)[ts.mutations_site] == 1
    return np.where(found & alone & (ts.mutations_edge != tskit.NULL), edge, ts.mutations_edge)
