"""The likeliest whole histories."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forebear._limits import MAX_HISTORIES, check_count, check_memory
from forebear.errors import counted
from forebear.exact._ancestry import Ancestry
from forebear.exact._display import Summary
from forebear.exact._kbest import best_paths
from forebear.exact._mixture import as_mixture
from forebear.exact._tables import folded, history_table

# Multiplications to spend on scoring further candidates in search of a proof: some 0.1 s.
_SEARCH_WORK = 3e7
_MOST_CANDIDATES = 4096


@dataclass(frozen=True, eq=False, repr=False)
class TopHistories(Summary):
    """The likeliest histories of the ancestors.

    Attributes
    ----------
    state_df
        A row for each history, likeliest first, and a column for each ancestor. State ``i`` is
        ``states[i - 1]``.
    posterior, log_posterior
        Each history's exact probability. On thousands of tips only its logarithm may be representable.
    states
        The states' names.
    certified
        Whether it is proven that no likelier history is missing. Always true unless hidden classes or
        uncertain rates are summed over.
    bound
        No history that the search passed over is likelier than this.
    """

    state_df: pd.DataFrame
    posterior: pd.Series
    log_posterior: pd.Series
    states: tuple[str, ...]
    certified: bool
    bound: float

    @property
    def coverage(self) -> float:
        """The probability that the true history is among these."""
        return min(float(self.posterior.sum()), 1.0)

    def _summary(self) -> tuple[str, pd.DataFrame]:
        n, n_nodes = self.state_df.shape
        which, hold = ("likeliest history", "holds") if n == 1 else (f"{n:,} likeliest histories", "hold")
        words = (
            f"The {which}{'' if self.certified else ' found'} of {counted(n_nodes, 'ancestor')} "
            f"{hold} {self.coverage:.3g} of the probability."
        )
        if not self.certified:
            words += f" Their probabilities are exact, but one of up to {self.bound:.3g} may be missing."
        states = self.state_df.to_numpy()
        apart = (states != states[0]).sum(axis=1)
        return words, pd.concat([self.posterior, self.log_posterior], axis=1).assign(nodes_unlike_best=apart)


class Ranking(NamedTuple):
    """Histories in the order of an Ancestry's nodes."""

    histories: np.ndarray
    log_probability: np.ndarray
    certified: bool
    bound: float


def rank_histories(ancestry: Ancestry, n: int, work: float = _SEARCH_WORK) -> Ranking:
    """The ``n`` likeliest histories in shown states.

    Where these are no Markov chain the problem is NP-hard in general. Candidates then come from the nearest
    Markov chain and from the best paths of the heaviest chains, and are scored exactly. No other history can
    hold more than the probability that the candidates leave, which often proves the list complete.
    """
    n_nodes, k = len(ancestry.nodes), len(ancestry.names)
    n = min(n, k ** min(n_nodes, 32))
    check_memory(n * (12.0 * n_nodes + 400), f"{n:,} histories of {n_nodes:,} ancestors", "Ask for fewer.")
    if ancestry.is_markov:
        histories, log_p = best_paths(ancestry.shown_steps, ancestry.parent, n)
        return Ranking(histories, log_p, True, float(np.exp(log_p[-1])) if len(log_p) == n else 0.0)

    heaviest = [c for c in np.argsort(-ancestry.weights, kind="stable")[:4] if ancestry.weights[c] > 0]
    paths = [best_paths(ancestry.steps[c], ancestry.parent, min(n, 8))[0] for c in heaviest]
    others = folded(np.concatenate(paths), k)
    cost = n_nodes * (len(ancestry.weights) * (ancestry.steps.shape[-1] // k) ** 2 + k)
    most = max(2 * n, min(_MOST_CANDIDATES, int(work / cost)))
    wanted = min(most, max(2 * n, 32))
    while True:
        near = best_paths(ancestry.shown_steps, ancestry.parent, wanted)[0]
        candidates = distinct_rows(np.concatenate([near, others]))
        log_p = ancestry.log_probability(candidates)
        order = np.argsort(-log_p, kind="stable")[: min(n, np.isfinite(log_p).sum())]
        # The nearest chain allows all that the true law does, so when it runs out nothing is left.
        exhausted = len(near) < wanted
        left = 0.0 if exhausted else max(1 - float(np.exp(log_p).sum()), 0.0) + 1e-12
        certified = exhausted or bool(len(order) == n and np.exp(log_p[order[-1]]) >= left)
        if certified or wanted == most:
            return Ranking(candidates[order], log_p[order], certified, min(left, 1.0))
        wanted = min(most, 8 * wanted)


def distinct_rows(histories: np.ndarray) -> np.ndarray:
    """Each history once, in order of first appearance."""
    first: dict[bytes, int] = {}
    for row, history in enumerate(histories):
        first.setdefault(history.tobytes(), row)
    return histories[list(first.values())]


def top_histories(fit: Any, n: int = 10, *, observed: bool = False) -> TopHistories:
    """The ``n`` likeliest joint histories of the ancestors, with their exact probabilities.

    Tips that are unknown or ambiguous are summed over, as in corHMM's joint reconstruction, which is the
    first row. Fewer than ``n`` come back if no more are possible. Ties come in the same order on every run.
    The cost is one pass over the tree for each history.

    Parameters
    ----------
    fit
        A fitted model, or the result of `given_scenario` or `uncertain_rates`.
    n
        How many histories to list.
    observed
        Sum over hidden classes. Then, and over uncertain rates, each probability is still exact, but the
        list comes from a search: see ``certified`` and ``bound`` in the result.

    Examples
    --------
    >>> from forebear import fitMk, read_tree
    >>> tree = read_tree(text="(((a:1,b:1):1,c:2):10,(d:1,e:1):11);")
    >>> fit = fitMk(tree, dict(a="wet", b="wet", c="wet", d="dry", e="dry"), model="ER")
    >>> top_histories(fit, 2).state_df
    node  6  7  8  9
    rank
    1     2  2  2  1
    2     1  2  2  1
    """
    n = check_count("n", n, most=MAX_HISTORIES)
    ancestry = Ancestry.of(as_mixture(fit), observed, "A list of the likeliest histories")
    ranking = rank_histories(ancestry, n)
    state_df = history_table(
        ancestry.in_tree_order(ranking.histories), np.sort(ancestry.nodes), "rank", ancestry.names
    )
    log_p = pd.Series(ranking.log_probability, index=state_df.index, name="log_posterior")
    posterior = pd.Series(np.exp(ranking.log_probability), index=state_df.index, name="posterior")
    return TopHistories(state_df, posterior, log_p, ancestry.names, ranking.certified, ranking.bound)
