"""Checks of a tree sequence, and the mutation clock along its genome."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import tskit
from numpy.typing import ArrayLike

from forebear._work import progress_bar, tqdm_class
from forebear.dating._sweep import child_range
from forebear.errors import ForebearError


def check_tree_sequence(ts: object) -> None:
    """Refuse anything but a tree sequence."""
    if not isinstance(ts, tskit.TreeSequence):
        raise ForebearError(
            f"Dating needs a tskit tree sequence, not a {type(ts).__name__}. "
            "Supply one from tskit.load(file), tsinfer or msprime."
        )


def check_genealogy(ts: tskit.TreeSequence, allow_unary: bool | None) -> float:
    """Refuse trees that cannot be dated, and give the share of ancestors with a polytomy."""
    check_tree_sequence(ts)
    if ts.num_edges == 0 or ts.num_samples == 0:
        lacks = "edges" if ts.num_edges == 0 else "sample nodes"
        raise ForebearError(f"The tree sequence has no {lacks}. Supply the genealogy of two or more samples.")
    fewest, most = child_range(ts)
    unary = np.flatnonzero((fewest == 1) & ~is_sample(ts))
    if len(unary) and not allow_unary:
        raise ForebearError(
            f"The tree sequence has unary nodes: {len(unary):,} with a single child in some tree, the first "
            f"being node {unary[0]}. Remove them with preprocess_ts (--preprocess in the command) or, "
            "if they are true ancestors, pass allow_unary=True (--allow-unary)."
        )
    return float(np.mean(most[most > 0] > 2))


def check_positive(name: str, value: Any, *, or_zero: bool = False) -> float:
    """A finite number above zero."""
    number = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    if isinstance(number, Real) and not isinstance(number, bool):
        number = float(number)
        if 0 < number < np.inf or (or_zero and number == 0):
            return number
    kind = "zero or a positive number" if or_zero else "a positive number"
    raise ForebearError(f"{name} is {value!r}, but must be {kind}.")


def check_intervals(name: str, intervals: ArrayLike, length: float) -> np.ndarray:
    """Sorted, disjoint (left, right) rows that cover what the given ones do within the genome."""
    try:
        pairs = np.array(intervals, dtype=float, ndmin=2) if np.size(intervals) else np.empty((0, 2))
    except (TypeError, ValueError):
        pairs = np.empty(0)
    if pairs.shape[1:] != (2,) or not (pairs[:, 0] <= pairs[:, 1]).all():
        raise ForebearError(f"{name} must be a list of (left, right) positions, each with left <= right.")
    pairs = pairs[np.argsort(pairs[:, 0])].clip(0, length)
    left, right = pairs[pairs[:, 0] < pairs[:, 1]].T
    right = np.maximum.accumulate(right)
    opens = left > np.append(-1, right[:-1])
    return np.column_stack([left[opens], right[np.roll(opens, -1)]])


def is_sample(ts: tskit.TreeSequence) -> np.ndarray:
    """For each node, whether its age is known."""
    return (ts.nodes_flags & tskit.NODE_IS_SAMPLE).astype(bool)


def is_dated(ts: tskit.TreeSequence) -> np.ndarray:
    """For each node, whether its age is to be estimated: it is on an edge and is not a sample."""
    linked = np.zeros(ts.num_nodes, dtype=bool)
    linked[ts.edges_parent] = linked[ts.edges_child] = True
    return linked & ~is_sample(ts)


def is_inferred(ts: tskit.TreeSequence) -> bool:
    """Whether tsinfer made the trees: it leaves their times uncalibrated, and its name in the provenance."""
    return ts.time_units == tskit.TIME_UNITS_UNCALIBRATED or any(
        re.search(r'"name":\s*"tsinfer"', row.record) for row in ts.provenances()
    )


def with_progress(steps: Iterable[int], label: str, progress: bool | None) -> Iterable[int]:
    """The steps with a bar: always, never or, for None, as for any other long work."""
    if progress is None:
        return progress_bar(steps, label=label)
    return tqdm_class()(steps, desc=label, disable=not progress)


class Clock:
    """The mutations on each edge, and the number expected there per unit of time (its exposure).

    Mutations where the rate is zero, missing or masked say nothing about time and are not counted.
    """

    def __init__(self, ts: tskit.TreeSequence, mutation_rate: Any, mask: ArrayLike | None) -> None:
        self._position, rate = _rate_steps(mutation_rate, ts.sequence_length)
        if mask is not None:
            bounds = check_intervals("mask", mask, ts.sequence_length).ravel()
            starts = np.union1d(self._position, bounds)[:-1]
            outside = np.searchsorted(bounds, starts, side="right") % 2 == 0
            rate = rate[np.searchsorted(self._position, starts, side="right") - 1] * outside
            self._position = np.append(starts, self._position[-1])
        self._total = np.append(0, np.cumsum(rate * np.diff(self._position)))
        step = np.searchsorted(self._position, ts.sites_position, side="right") - 1
        self.counted = (rate[step] > 0)[ts.mutations_site] & (ts.mutations_edge != tskit.NULL)
        if not self.counted.any():
            raise ForebearError(_no_mutations(ts))
        self.count = np.bincount(ts.mutations_edge[self.counted], minlength=ts.num_edges).astype(float)
        self.exposure = np.maximum(self.up_to(ts.edges_right) - self.up_to(ts.edges_left), 0)
        if not 1e-30 < self.exposure.sum() / self.count.sum() < 1e30:
            raise ForebearError(
                "mutation_rate is so far from the density of mutations that ages would be beyond 1e30 or "
                "below 1e-30. Supply the rate per unit of genome per unit of time, such as 1.29e-8."
            )

    def up_to(self, position: np.ndarray) -> np.ndarray:
        """The summed mutation rate from the start of the genome."""
        return np.interp(position, self._position, self._total)


def _rate_steps(mutation_rate: Any, length: float) -> tuple[np.ndarray, np.ndarray]:
    if mutation_rate is None:
        raise ForebearError(
            "mutation_rate is missing. Supply the rate per unit of genome per unit of time, such as "
            "mutation_rate=1.29e-8 per base per generation for humans, or a rate map."
        )
    if not (hasattr(mutation_rate, "position") and hasattr(mutation_rate, "rate")):
        return np.array([0, length]), np.array([check_positive("mutation_rate", mutation_rate)])
    position, rate = np.array(mutation_rate.position, dtype=float), np.array(mutation_rate.rate, dtype=float)
    steps = position.shape == (rate.size + 1,) and (np.diff(position) > 0).all()
    if not steps or (rate < 0).any() or np.isinf(rate).any():
        raise ForebearError(
            "The map given as mutation_rate must have rising positions and, between each pair, "
            "one rate that is finite and not negative. Build it with tskit.RateMap."
        )
    if position[0] != 0 or position[-1] < length:
        raise ForebearError(
            f"The map given as mutation_rate runs from {position[0]:,.10g} to {position[-1]:,.10g}, but the "
            f"genome runs from 0 to {length:,.10g}. Extend it, with NaN where the rate is unknown."
        )
    return position, np.nan_to_num(rate)


def _no_mutations(ts: tskit.TreeSequence) -> str:
    if ts.num_mutations == 0:
        return (
            "The tree sequence has no mutations, so there is no clock to date it by. Supply one that has "
            "its variants, or add mutations to a simulation with msprime.sim_mutations."
        )
    if (ts.mutations_edge == tskit.NULL).all():
        return (
            "The tree sequence has no mutations on its edges: all lie above a root. "
            "Supply one with sites that vary among the samples."
        )
    return (
        "No mutations are left to date by: all are masked, or lie where the mutation rate is zero or "
        "missing. Supply a mask of the stretches to leave out, and a rate for the rest."
    )
