"""Reconstruction axes defined by the states of a few pivotal ancestors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forebear._limits import check_count
from forebear.exact._ancestry import Ancestry
from forebear.exact._display import Summary
from forebear.exact._mixture import Mixture, as_mixture
from forebear.exact._scenario import Scenario, describe
from forebear.exact._shares import percent
from forebear.exact._spread import Spreader, rough_reach
from forebear.exact._tables import ancestor_states, state_table
from forebear.exact._words import Clades
from forebear.markov._reconstruct import entropy_bits

MAX_AXES = 256
# With no k, axes are added while each explains this much more and is this likely, up to this many.
_LEAST_GAIN, _LEAST_PROBABILITY, _MOST_CHOSEN = 0.02, 0.02, 6
# Multiplications to spend on each axis's candidates: every ancestor of a small tree, the best of a large one.
_SEARCH_WORK, _FEWEST_CANDIDATES = 1e7, 8
_LEAST_INFORMATION = 1e-6  # bits: on a large tree, a candidate's reach is followed no further than this
_DRAWS_THAT_CHOOSE = 16


@dataclass(frozen=True, eq=False, repr=False)
class PivotAxes(Summary):
    """Statements about a few ancestors, of which exactly one is true.

    Attributes
    ----------
    axes
        A `Scenario` for each axis, likeliest first, with its own marginal states and best history.
    explained
        The share of the ancestors' summed entropy that knowing the axis removes.
    pivots
        The numbers of the ancestors that define the axes, in the order chosen.
    states
        The states' names. State ``i`` of ``state_df`` is ``states[i - 1]``.
    """

    axes: tuple[Scenario, ...]
    explained: float
    pivots: tuple[int, ...]
    states: tuple[str, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each axis's ``definition``, ``probability``, and the ``best_probability`` of a history in it."""
        rows = [(a.definition, a.probability, a.probability * a.joint_probability) for a in self.axes]
        index = pd.RangeIndex(1, len(rows) + 1, name="axis")
        return pd.DataFrame(rows, index=index, columns=["definition", "probability", "best_probability"])

    @cached_property
    def state_df(self) -> pd.DataFrame:
        """Each axis's best history."""
        best = np.array([axis.joint for axis in self.axes])
        return state_table(best - 1, self.table.index, self.axes[0].joint.index, self.states)

    def assign(self, state_df: Any) -> np.ndarray:
        """The axis, from 1, of each history in a sample or a table of R's state numbers."""
        mixture = self.axes[0].mixture
        states = ancestor_states(state_df, mixture.tree, len(mixture.states))
        found = np.zeros(len(states), dtype=np.int64)
        for number, axis in enumerate(self.axes, start=1):
            holds = np.ones(len(states), dtype=bool)
            for node, mask in axis.masks.items():
                holds &= mask[states[:, node - mixture.tree.Ntip]]
            found[holds] = number
        return found

    def _summary(self) -> tuple[str, pd.DataFrame]:
        if len(self.axes) == 1:
            return "One axis holds every history.", pd.DataFrame()
        words = f"{len(self.axes)} axes explain {percent(self.explained)} of the doubt about the ancestors."
        return words, self.table[["probability", "definition"]]


class _Split(NamedTuple):
    gain: float  # bits of summed entropy, averaged over all histories
    node: int
    mask: np.ndarray


@dataclass
class _Axis:
    mixture: Mixture
    probability: float
    masks: dict[int, np.ndarray]
    split: _Split | None = None

    def given(self, node: int, mask: np.ndarray) -> _Axis:
        mixture, log_probability = self.mixture.given({node: mask})
        assert mixture is not None  # only splits with two possible sides are chosen
        masks = self.masks | {node: self.masks.get(node, True) & mask}
        return _Axis(mixture, self.probability * float(np.exp(log_probability)), masks)


def pivot_axes(fit: Any, k: int | None = None, *, observed: bool = True) -> PivotAxes:
    """Competing accounts of the past, each a plain statement about a few ancestors.

    Starting from one axis that holds every history, each step splits an axis by the question "was this
    ancestor in this state?" that removes the most entropy, summed over all ancestors. Nothing is sampled, so
    there is no seed, and the probabilities and ``explained`` are exact. The steps are greedy. On trees of
    more than a few hundred tips, a linear-time screen picks the ancestors that are tried.

    On a large tree, doubt lies in many independent places and no few axes explain much of it: use
    `contested_regions`.

    Parameters
    ----------
    fit
        A fitted model, or the result of `given_scenario` or `uncertain_rates`.
    k
        The number of axes; fewer come back if the doubt runs out. By default axes are added, up to six,
        while each explains a further 2% and has a probability of 0.02 or more. The first split need only
        meet the second condition.
    observed
        Sum over hidden classes.

    Examples
    --------
    >>> from forebear import fitMk, read_tree
    >>> tree = read_tree(text="(((a:1,b:1):1,c:2):10,(d:1,e:1):11);")
    >>> fit = fitMk(tree, dict(a="wet", b="wet", c="wet", d="dry", e="dry"), model="ER")
    >>> pivot_axes(fit, 2).table.definition.tolist()
    ['the root was wet', 'the root was dry']
    """
    most = _MOST_CHOSEN if k is None else check_count("k", k, most=MAX_AXES)
    mixture = as_mixture(fit)
    total = _summed_entropy(mixture, observed)
    axes = [_Axis(mixture, 1.0, {})]
    pivots: list[int] = []
    while len(axes) < most:
        for axis in axes:
            axis.split = axis.split or _best_split(axis, observed, _LEAST_PROBABILITY if k is None else 1e-9)
        splits = [axis.split for axis in axes if axis.split]
        place = _first_largest(np.array([split.gain for split in splits]))
        gain, node, mask = splits[place]
        if gain <= (_LEAST_GAIN * total if k is None and pivots else 0):
            break
        axes[place : place + 1] = axes[place].given(node, mask), axes[place].given(node, ~mask)
        pivots.append(node + 1)

    left = sum(axis.probability * _summed_entropy(axis.mixture, observed) for axis in axes)
    clades = Clades(mixture.tree)
    scenarios = [
        Scenario(describe(mixture, axis.masks, clades), axis.probability, axis.mixture, axis.masks, observed)
        for axis in sorted(axes, key=lambda axis: -round(axis.probability, 12))
    ]
    explained = float(np.clip(1 - left / total, 0, 1)) if pivots else 0.0
    return PivotAxes(tuple(scenarios), explained, tuple(dict.fromkeys(pivots)), mixture.names(observed))


def _summed_entropy(mixture: Mixture, observed: bool) -> float:
    return float(entropy_bits(mixture.probabilities(observed)[mixture.tree.Ntip :]).sum())


def _first_largest(values: np.ndarray) -> int:
    """The largest, with ties to within rounding settled by position, so that all machines agree."""
    return int((values >= values.max() * (1 - 1e-9)).argmax())


def _best_split(axis: _Axis, observed: bool, least_probability: float) -> _Split:
    # Which question is best hardly depends on the rates, so a few draws choose it. All of them answer it.
    reference = axis.mixture.reference
    ticks = (np.arange(_DRAWS_THAT_CHOOSE) + 0.5) / _DRAWS_THAT_CHOOSE
    few, times = np.unique(np.searchsorted(reference.weights.cumsum(), ticks), return_counts=True)
    thinned = Mixture([reference.chains[c] for c in few], times)
    choosers = thinned if len(reference.chains) > _DRAWS_THAT_CHOOSE else reference
    ancestry = Ancestry.of(choosers, observed, "Choosing pivots")
    k = len(ancestry.names)
    allowed = axis.probability * np.minimum(ancestry.shown, 1 - ancestry.shown) >= least_probability
    candidates = np.flatnonzero(allowed.any(axis=1))
    if not len(candidates):
        return _Split(0.0, -1, np.empty(0, dtype=bool))
    affordable = max(_FEWEST_CANDIDATES, int(_SEARCH_WORK / (ancestry.steps.size * k)))
    floor = -1.0
    if len(candidates) > affordable:
        floor = _LEAST_INFORMATION
        reach = rough_reach(ancestry.parent, ancestry.entropy, ancestry.link)[candidates]
        candidates = np.sort(candidates[np.argsort(-reach, kind="stable")[:affordable]])
    spreader = Spreader(ancestry)
    gains = np.array([spreader.gains(source, floor) for source in candidates.tolist()])
    gains = np.where(allowed[candidates], np.maximum(gains, 0), 0)
    row, state = divmod(_first_largest(gains.ravel()), k)
    mask = np.arange(len(axis.mixture.states)) % k == state
    return _Split(axis.probability * gains[row, state], int(ancestry.nodes[candidates[row]]), mask)
