"""Whole histories drawn from the joint posterior."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forebear._cached import cached_property
from forebear._limits import MAX_HISTORIES, check_count, check_memory
from forebear._work import Seed, as_generator, progress_bar
from forebear.errors import ForebearError
from forebear.exact import Mixture
from forebear.exact._display import Summary
from forebear.exact._tables import folded, state_table
from forebear.histories._events import gains_and_losses
from forebear.histories._scores import best_history, score
from forebear.histories._trees import clade_support, posterior_of, tree_weights
from forebear.tree import Tree
from forebear.tree._labels import ancestor_index

_CELLS_AT_ONCE = 20_000_000


class JointStates(NamedTuple):
    """One history, as state numbers by tip name and by node number."""

    lik_tip_states: pd.Series
    lik_anc_states: pd.Series


class SampledJoint(NamedTuple):
    """One drawn history with its score."""

    tip_states: pd.Series
    anc_states: pd.Series
    lnlik: float


@dataclass(frozen=True, eq=False, repr=False)
class HistorySample(Summary):
    """The distinct histories among some draws from the posterior, in the order first drawn.

    Attributes
    ----------
    lnliks
        Each history's score, as in `history_probabilities`. Over several trees, it is the score on the
        tree on which the history was first drawn.
    counts
        How often each was drawn.
    log_posterior
        The log of each one's exact probability; None over several trees.
    n_draws
        How many draws were made, those of outliers included.
    outliers
        The histories that were set aside for their low scores, as a sample of their own; or None.
    mixture
        The posterior from which they were drawn.
    observed
        Whether hidden classes are summed over.
    """

    lnliks: np.ndarray
    counts: np.ndarray
    log_posterior: np.ndarray | None
    n_draws: int
    outliers: HistorySample | None
    mixture: Mixture
    observed: bool
    _histories: np.ndarray  # (histories, nodes), 0-based, tips first
    _events: np.ndarray  # (histories, 2): gains and losses
    _best: np.ndarray  # (nodes,)
    best_lnlik: float

    @property
    def tree(self) -> Tree:
        """The tree that numbers the nodes."""
        return self.mixture.tree

    @property
    def states(self) -> tuple[str, ...]:
        """The states' names. State ``i`` of the tables is ``states[i - 1]``."""
        return self.mixture.names(self.observed)

    @cached_property
    def state_df(self) -> pd.DataFrame:
        """State numbers, with a row for each history and a column for each ancestor."""
        return state_table(self._ancestors, self._index, ancestor_index(self.tree), self.states)

    @cached_property
    def tip_state_df(self) -> pd.DataFrame:
        """The tips' states in the first draw of each history."""
        return state_table(self._histories[:, : self.tree.Ntip], self._index, self._tips, self.states)

    @cached_property
    def best_joint(self) -> JointStates:
        """The likeliest of all histories, drawn or not. Its score is ``best_lnlik``."""
        tips, ancestors = np.split(self._best.astype(np.int64) + 1, [self.tree.Ntip])
        best = JointStates(
            pd.Series(tips, self._tips, name="state"),
            pd.Series(ancestors, ancestor_index(self.tree), name="state"),
        )
        best.lik_anc_states.attrs["states"] = self.states
        return best

    @cached_property
    def sampled_joints(self) -> list[SampledJoint]:
        """The same histories one by one, as corHMM lists them."""
        rows = zip(self.tip_state_df.iterrows(), self.state_df.iterrows(), self.lnliks.tolist())
        return [SampledJoint(tips, ancestors, lnlik) for (_, tips), (_, ancestors), lnlik in rows]

    @property
    def posterior(self) -> np.ndarray | None:
        """Each history's exact probability; None over several trees."""
        return None if self.log_posterior is None else np.exp(self.log_posterior)

    @property
    def coverage(self) -> float | None:
        """The exact probability that the true history was drawn, as an outlier or not; None over several trees."""
        if self.posterior is None:
            return None
        return min(1.0, float(self.posterior.sum()) + (self.outliers.coverage or 0 if self.outliers else 0))

    @cached_property
    def events(self) -> pd.DataFrame:
        """Each history's ``gains`` and ``losses``, as in `count_transitions`, on the tree it was drawn on."""
        return pd.DataFrame(self._events, index=self._index, columns=["gains", "losses"])

    @cached_property
    def marginals(self) -> pd.DataFrame:
        """The exact probability of each state at each ancestor."""
        every = self.mixture.probabilities(self.observed)
        return pd.DataFrame(every[self.tree.Ntip :], index=ancestor_index(self.tree), columns=self.states)

    @property
    def n_trees(self) -> int:
        """How many trees the histories were drawn over."""
        return 1 if self.mixture.nodes is None else len(tree_weights(self.mixture))

    @cached_property
    def clade_support(self) -> pd.Series:
        """For each ancestor, the share of the trees that have its clade."""
        return pd.Series(clade_support(self.mixture), ancestor_index(self.tree), name="clade_support")

    @property
    def _ancestors(self) -> np.ndarray:
        return self._histories[:, self.tree.Ntip :]

    @property
    def _index(self) -> pd.Index:
        return pd.RangeIndex(1, len(self.counts) + 1, name="history")

    @property
    def _tips(self) -> pd.Index:
        return pd.Index(self.tree.tip_label, name="tip")

    def _only(self, rows: np.ndarray) -> HistorySample:
        return replace(
            self,
            lnliks=self.lnliks[rows],
            counts=self.counts[rows],
            log_posterior=None if self.log_posterior is None else self.log_posterior[rows],
            _histories=self._histories[rows],
            _events=self._events[rows],
        )

    def _summary(self) -> tuple[str, pd.DataFrame]:
        n, dropped = len(self.counts), len(self.outliers.counts) if self.outliers else 0
        words = (
            f"{n:,} distinct histor{'y' if n == 1 else 'ies'} of {self.tree.Nnode:,} ancestors, from "
            f"{self.n_draws:,} draws{f' over {self.n_trees:,} trees' if self.n_trees > 1 else ''}"
            f"{f'; {dropped:,} more had outlying scores' if dropped else ''}. "
            f"The best history scores {self.best_lnlik:.4f}."
        )
        if self.coverage is not None:
            words += f" The histories drawn hold {self.coverage:.3g} of the probability."
        table = pd.DataFrame({"draws": self.counts, "lnlik": self.lnliks}, index=self._index).join(
            self.events
        )
        return f"{words} The most often drawn:", table.nlargest(5, ["draws", "lnlik"])


def _draw_over_trees(
    mixture: Mixture, observed: bool, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Histories on the reference's nodes; and each one's score, gains and losses on its own tree."""
    source = rng.choice(len(mixture.chains), size=n, p=mixture.weights)
    histories, notes = np.empty((n, len(mixture.tree.edge) + 1), np.uint8), np.empty((n, 3))
    for c in np.unique(source).tolist():
        rows, chain = np.flatnonzero(source == c), mixture.chains[c]
        own = folded(chain.sample(len(rows), rng), len(mixture.names(observed)))
        notes[rows, 0] = score(Mixture([chain]), observed, own[:, chain.tree.Ntip :])[0]
        notes[rows, 1:] = gains_and_losses(chain.tree, own)
        histories[rows] = mixture.on_reference(c, own.T).T
    return histories, notes


def _draw_distinct(
    mixture: Mixture, observed: bool, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first draw of each distinct set of ancestors, its notes over trees, and how often it came."""
    tree, k = mixture.tree, len(mixture.names(observed))
    n_nodes = tree.Ntip + tree.Nnode
    most = min(n, k ** min(tree.Nnode, 32))
    check_memory(
        most * (4.0 * n_nodes + 150), f"{n:,} histories of {tree.Ntip:,} tips", "Reduce max_samples."
    )
    number: dict[bytes, int] = {}
    found, noted, numbers = [], [], []
    stride = min(200_000, 1 + _CELLS_AT_ONCE // n_nodes)
    starts = range(0, n, stride)
    for start in progress_bar(starts, label="Drawing histories") if len(starts) > 1 else starts:
        size, known = min(stride, n - start), len(number)
        if mixture.nodes is None:
            histories, notes = folded(mixture.sample(size, rng), k), np.empty((size, 0))
        else:
            histories, notes = _draw_over_trees(mixture, observed, size, rng)
        keys = np.ascontiguousarray(histories[:, tree.Ntip :]).view(f"V{tree.Nnode}").ravel().tolist()
        numbers.append(np.array([number.setdefault(key, len(number)) for key in keys]))
        new = np.diff(np.maximum.accumulate(np.append(known - 1, numbers[-1]))) > 0
        found.append(histories[new])
        noted.append(notes[new])
    return np.concatenate(found), np.concatenate(noted), np.bincount(np.concatenate(numbers))


def low_outliers(scores: np.ndarray) -> np.ndarray:
    """Which scores are more than one and a half box lengths below Tukey's lower hinge."""
    ordered, half = np.sort(scores), (len(scores) + 1) // 2
    lower, upper = np.median(ordered[:half]), np.median(ordered[-half:])
    return scores < lower - 1.5 * (upper - lower) - 1e-9 * (1 + abs(lower))


def draw_sample(
    mixture: Mixture, observed: bool, n: int, remove_outliers: bool, rng: np.random.Generator
) -> HistorySample:
    """`compute_joint_ci` for exactly ``n`` draws."""
    n_tips = mixture.tree.Ntip
    histories, notes, counts = _draw_distinct(mixture, observed, n, rng)
    best = best_history(mixture.reference, observed)
    ancestors = histories[:, n_tips:]
    if mixture.nodes is None:
        scores, log_posteriors = score(mixture, observed, np.vstack([ancestors, best[n_tips:]]))
        lnliks, best_lnlik, log_posterior = scores[:-1], scores[-1], log_posteriors[:-1]
        events = gains_and_losses(mixture.tree, histories)
    else:
        lnliks, events, log_posterior = notes[:, 0], notes[:, 1:].astype(np.int64), None
        best_lnlik = score(mixture.reference, observed, best[None, n_tips:])[0][0]
    sample = HistorySample(
        lnliks, counts, log_posterior, n, None, mixture, observed, histories, events, best, float(best_lnlik)
    )
    outlying = low_outliers(lnliks) & bool(remove_outliers)
    outlying[outlying] = (ancestors[outlying] != best[n_tips:]).any(axis=1)
    return replace(sample._only(~outlying), outliers=sample._only(outlying)) if outlying.any() else sample


def compute_joint_ci(
    res: Any,
    batch_size: int = 100,
    max_samples: int = 1000,
    remove_outliers: bool = True,
    p_method: str = "simmap",
    *,
    observed: bool = False,
    uncertain_rates: bool = False,
    rng: Seed = None,
) -> HistorySample:
    """Draw whole histories from the joint posterior, as corHMM's function of this name does.

    The root is drawn from its posterior, and then each node given its parent, so the draws are exact and
    independent. Each costs one pass over the tree. Histories are distinct if any ancestor differs; corHMM
    merges those of equal score. Unlike corHMM's, the draws respect tip fog and fixed nodes.

    Parameters
    ----------
    res
        A fitted model; the result of `given_scenario` or `uncertain_rates`; or a list of fits, one for
        each tree of a posterior sample (see `uncertain_trees`).
    batch_size, max_samples
        Whole batches are drawn until there are at least ``max_samples`` draws.
    remove_outliers
        Set aside histories that score more than 1.5 box lengths below Tukey's lower hinge. corHMM also
        drops those that score as far above the upper one, which are the likeliest of all. Here they stay,
        as the best history always does.
    p_method
        Only ``"simmap"``: corHMM's other choices do not draw from the posterior.
    observed
        Sum over hidden classes, so that histories are in observed states.
    uncertain_rates
        Draw the rates from their posterior too, instead of taking the fitted ones as known.
    rng
        A seed or a `numpy.random.Generator`.

    Examples
    --------
    >>> from forebear import corHMM, demo_data
    >>> sample = compute_joint_ci(corHMM(*demo_data(), model="ER"), remove_outliers=False, rng=1)
    >>> int(sample.counts.sum()), sample.state_df.shape[1]
    (1000, 63)
    """
    batch = check_count("batch_size", batch_size, most=MAX_HISTORIES)
    n = -(-check_count("max_samples", max_samples, most=MAX_HISTORIES) // batch) * batch
    if p_method != "simmap":
        raise ForebearError(
            f"p_method is {p_method!r}, but only 'simmap' draws histories from the joint posterior. Leave it out."
        )
    rng = as_generator(rng)
    return draw_sample(posterior_of(res, uncertain_rates, rng).mixture, observed, n, remove_outliers, rng)
