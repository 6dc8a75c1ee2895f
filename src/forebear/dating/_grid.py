"""The inside, outside and maximization passes on a grid of times (Wohns et al. 2022).

Everything is held as logarithms. An edge's likelihood, (m d)^y exp(-m d) / y! with d the gap between
two times, splits into a factor for each end and d^y, which is one table shared by all edges.
"""

import math
from collections.abc import Iterator

import numpy as np
import tskit

from forebear._kernel import inline_kernel, kernel, vector_kernel
from forebear.dating._inputs import Clock, with_progress
from forebear.dating._priors import PriorGrid

# Stands for the logarithm of a zero prior, so that no infinity is ever subtracted from another.
_RULED_OUT = -1e8


class GridPasses:
    """The passes over one tree sequence. Arrays have a row a dated node, and a column a positive time."""

    def __init__(
        self,
        ts: tskit.TreeSequence,
        clock: Clock,
        priors: PriorGrid,
        root_span: np.ndarray,
        eps: float,
        progress: bool | None,
    ) -> None:
        nodes, span = priors.nonfixed_nodes, ts.edges_right - ts.edges_left
        row = np.full(ts.num_nodes, -1)
        row[nodes] = np.arange(len(nodes))
        total_span = root_span + np.bincount(ts.edges_child, span, ts.num_nodes)
        self.root_share = root_span[nodes] / np.maximum(total_span[nodes], np.finfo(float).tiny)
        self.ends = np.column_stack([row[ts.edges_parent], row[ts.edges_child]])
        self.evidence = np.column_stack([clock.count, clock.exposure, span / total_span[ts.edges_child]])
        self.oldest_root = row[ts.edges_parent[-1]]
        self.progress = progress

        # In units of the last time, so that powers of a gap cannot overflow.
        unit = priors.timepoints[-1] + eps
        self.times, self.eps = priors.timepoints[1:] / unit, eps / unit
        self.evidence[:, 1] *= unit
        gap = np.abs(self.times[:, None] - self.times) + self.eps
        n_powers = 1 + int(min(clock.count.max(), 40, 2**21 // gap.size))
        self.log_gap, self.powers = (
            np.log(gap),
            np.cumprod([np.ones_like(gap)] + [gap] * (n_powers - 1), axis=0),
        )
        weights = priors.grid_data[:, 1:]
        self.inside = np.log(weights, out=np.full(weights.shape, _RULED_OUT), where=weights > 0)

    def inside_pass(self) -> float:
        """Gather each node's evidence from below, and give the log likelihood."""
        tables = self.ends, self.evidence, self.times, self.eps, self.log_gap, self.powers
        loglik = sum(_inside(start, stop, *tables, self.inside) for start, stop in self._chunks("Inside"))
        roots = np.flatnonzero(self.root_share)
        return loglik + float(
            np.log(np.exp(self.inside[roots] * self.root_share[roots, None]).sum(axis=1)).sum()
        )

    def outside_pass(self, ignore_oldest_root: bool) -> np.ndarray:
        """Each node's posterior probabilities, with a first column of zeros for time 0."""
        joint = self.inside.copy()
        mirrored = self.log_gap[::-1, ::-1].copy(), self.powers[:, ::-1, ::-1].copy()
        tables = self.ends, self.evidence, self.times, self.log_gap, self.powers, *mirrored
        ignored = self.oldest_root if ignore_oldest_root else -1
        for chunk in self._chunks("Outside"):
            _outside(*chunk, *tables, ignored, self.inside, joint)
        joint -= joint.max(axis=1, keepdims=True)
        posterior = np.zeros((len(joint), len(self.times) + 1))
        np.exp(joint, out=posterior[:, 1:])
        posterior /= posterior.sum(axis=1, keepdims=True)
        return posterior

    def maximization_pass(self) -> np.ndarray:
        """Each node's place on the whole grid. This uses up the inside values.

        It is the peak of the density of ln(age). The peak of the probabilities would favour whichever
        times happen to follow a wide gap in the grid.
        """
        self.inside -= np.log(np.diff(self.times, prepend=0) / self.times)
        for chunk in self._chunks("Maximizing"):
            _maximize(*chunk, self.ends, self.evidence, self.times, self.log_gap, self.inside)
        return self.inside.argmax(axis=1) + 1

    def _chunks(self, label: str) -> Iterator[tuple[int, int]]:
        step = 1 + 10**8 // (self.log_gap.size + 2000)
        starts = range(0, len(self.ends), step)
        for start in with_progress(starts, label, self.progress):
            yield start, min(start + step, len(self.ends))


@vector_kernel
def _sum_over_gaps(
    w: np.ndarray, y: float, log_gap: np.ndarray, powers: np.ndarray, scaled: np.ndarray, out: np.ndarray
) -> None:
    """out[i] = ln of the sum over j <= i of exp(w[j]) gap[i, j]^y."""
    level, running, power = w[0], 0.0, int(y)
    for i in range(len(w)):
        if w[i] > level + 200:
            shrink, level = math.exp(level - w[i]), w[i]
            running *= shrink
            for j in range(i):
                scaled[j] *= shrink
        scaled[i] = math.exp(w[i] - level)
        running += scaled[i]
        total = running if power == 0 else 0.0
        if 0 < power < len(powers):
            for j in range(i + 1):
                total += scaled[j] * powers[power, i, j]
        if total > 1e-200:
            out[i] = level + math.log(total)
            continue
        # Too many mutations for the table, or terms so small that some were lost: scale this row alone.
        top, total = -np.inf, 0.0
        for j in range(i + 1):
            top = max(top, w[j] + y * log_gap[i, j])
        for j in range(i + 1):
            term = w[j] + y * log_gap[i, j] - top
            if term > -37:
                total += math.exp(term)
        out[i] = top + math.log(total)


@inline_kernel
def _from_below(
    inside: np.ndarray,
    y: float,
    m: float,
    share: float,
    times: np.ndarray,
    log_gap: np.ndarray,
    powers: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """scratch[0] becomes a child's message to its parent, without the factors for the parent's end."""
    for j in range(len(times)):
        scratch[1, j] = share * inside[j] + m * times[j]
    _sum_over_gaps(scratch[1], y, log_gap, powers, scratch[2], scratch[0])


@kernel
def _inside(
    start: int,
    stop: int,
    ends: np.ndarray,
    evidence: np.ndarray,
    times: np.ndarray,
    eps: float,
    log_gap: np.ndarray,
    powers: np.ndarray,
    inside: np.ndarray,
) -> float:
    n, loglik = len(times), 0.0
    scratch, above_sample = np.empty((3, n)), np.empty(n)
    for i in range(n):
        above_sample[i] = math.log(times[i] + eps)
    for edge in range(start, stop):
        p, c, y, m = ends[edge, 0], ends[edge, 1], evidence[edge, 0], evidence[edge, 1]
        if c >= 0:
            _from_below(inside[c], y, m, evidence[edge, 2], times, log_gap, powers, scratch)
        top = -np.inf
        for i in range(n):
            inside[p, i] += (scratch[0, i] if c >= 0 else y * above_sample[i]) - m * times[i]
            top = max(top, inside[p, i])
        for i in range(n):
            inside[p, i] -= top
        loglik += top - m * eps + (y * math.log(m) - math.lgamma(y + 1) if y > 0 else 0.0)
    return loglik


@kernel
def _outside(
    start: int,
    stop: int,
    ends: np.ndarray,
    evidence: np.ndarray,
    times: np.ndarray,
    log_gap: np.ndarray,
    powers: np.ndarray,
    mirrored_log_gap: np.ndarray,
    mirrored_powers: np.ndarray,
    ignored: int,
    inside: np.ndarray,
    joint: np.ndarray,
) -> None:
    # ``joint`` is inside times outside. Reversing the grid turns a sum over older times into one over younger.
    n = len(times)
    scratch = np.empty((3, n))
    for edge in range(len(ends) - 1 - start, len(ends) - 1 - stop, -1):
        p, c, y, m, share = (
            ends[edge, 0],
            ends[edge, 1],
            evidence[edge, 0],
            evidence[edge, 1],
            evidence[edge, 2],
        )
        if c < 0 or p == ignored:
            continue
        _from_below(inside[c], y, m, share, times, log_gap, powers, scratch)
        for i in range(n):
            scratch[1, n - 1 - i] = share * (joint[p, i] - scratch[0, i] + m * times[i]) - m * times[i]
        _sum_over_gaps(scratch[1], y, mirrored_log_gap, mirrored_powers, scratch[2], scratch[0])
        top = -np.inf
        for j in range(n):
            joint[c, j] += scratch[0, n - 1 - j] + m * times[j]
            top = max(top, joint[c, j])
        for j in range(n):
            joint[c, j] -= top


@kernel
def _maximize(
    start: int,
    stop: int,
    ends: np.ndarray,
    evidence: np.ndarray,
    times: np.ndarray,
    log_gap: np.ndarray,
    score: np.ndarray,
) -> None:
    for edge in range(len(ends) - 1 - start, len(ends) - 1 - stop, -1):
        p, c, y, m = ends[edge, 0], ends[edge, 1], evidence[edge, 0], evidence[edge, 1]
        if c >= 0:
            best = 0
            for i in range(len(times)):
                best = i if score[p, i] > score[p, best] else best
            for j in range(len(times)):
                score[c, j] += y * log_gap[best, j] + m * times[j] if j <= best else -np.inf
