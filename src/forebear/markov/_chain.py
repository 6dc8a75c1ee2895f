"""The posterior over histories: a Markov chain that runs from the root to the tips."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from forebear._cached import cached_property
from forebear._limits import check_memory
from forebear._work import Seed, as_generator
from forebear.errors import ForebearError
from forebear.markov._histories import DRAWS_AT_ONCE, best_history, draw_histories, score_histories
from forebear.markov._pruning import Depth, Pruned, Pruner, Root
from forebear.markov._series import transition_matrices
from forebear.markov._stationary import live_states, stationary_distribution
from forebear.tree import Tree

IMPOSSIBLE = (
    "The data are impossible under this model: no history that its rates and root weights allow ends in the "
    "states at the tips. Allow more changes, or give weight to other states at the root with root_p='maddfitz' "
    "or 'flat' (pi in phytools' functions, --root in a command). If a change cannot be undone, corHMM's default "
    "'yang' puts all the root's weight on the state that is never left."
)


def state_names(observed: tuple[str, ...], rate_cat: int) -> tuple[str, ...]:
    """The observed states, once for each hidden class."""
    if rate_cat == 1:
        return observed
    return tuple(f"R{number + 1} {state}" for number in range(rate_cat) for state in observed)


@dataclass(frozen=True, eq=False, repr=False)
class Chain:
    """A tree, what is known at its nodes, rates and root weights. All else is computed on first use.

    Nodes and states are 0-based. ``evidence`` (nodes, states) is the likelihood of what was seen at
    each node. ``root`` is "stationary", "conditional" (the root's own scaled likelihoods, then held)
    or weights. The tree's lengths must have been checked.
    """

    tree: Tree
    evidence: np.ndarray
    Q: np.ndarray
    root: Root
    observed: tuple[str, ...]
    rate_cat: int = 1

    @property
    def states(self) -> tuple[str, ...]:
        return state_names(self.observed, self.rate_cat)

    @property
    def length(self) -> np.ndarray:
        """The branch above each node."""
        return self.tree._length

    @cached_property
    def _pruner(self) -> Pruner:
        return Pruner(self.tree, len(self.Q))

    def _prune(self, depth: Depth) -> Pruned:
        rates, root = np.array(self.Q, dtype=float, order="C"), self.root
        if not isinstance(root, str):
            root = np.array(root, dtype=float)
        elif root == "stationary":
            root = stationary_distribution(rates)
        evidence = np.asarray(self.evidence, dtype=float).take(self._pruner.order, axis=0)
        return self._pruner.prune(evidence, rates, root, live_states(rates), depth)

    @cached_property
    def _upward(self) -> Pruned:
        return vars(self).get("_both_ways") or self._prune("likelihood")

    @cached_property
    def _both_ways(self) -> Pruned:
        pruned = self._prune("posterior")
        if pruned.loglik == -np.inf:
            raise ForebearError(IMPOSSIBLE)
        return pruned

    def check_possible(self) -> None:
        if self.loglik == -np.inf:
            raise ForebearError(IMPOSSIBLE)

    @property
    def loglik(self) -> float:
        """ln P(evidence); minus infinity if it is impossible."""
        return self._upward.loglik

    @property
    def root_weights(self) -> np.ndarray:
        return self._upward.root_weights

    @cached_property
    def below(self) -> np.ndarray:
        """(nodes, states): the likelihood of each node's own clade, scaled to sum to 1."""
        below = self._upward.below.take(self._pruner.position, axis=0)
        tips = below[: self.tree.Ntip]
        tips /= np.maximum(tips.sum(axis=1, keepdims=True), 1e-300)
        return below

    @cached_property
    def marginals(self) -> np.ndarray:
        """(nodes, states): each node's posterior, given all the evidence."""
        marginals = self._both_ways.marginals.take(self._pruner.position, axis=0)
        marginals /= (marginals @ np.ones(len(self.Q)))[:, None]
        return marginals

    @cached_property
    def transitions(self) -> np.ndarray:
        """(nodes, from, to): exp(Qt) for the branch above each node."""
        n_nodes, K = self.evidence.shape
        what = f"Histories of {K} states on {self.tree.Ntip:,} tips"
        check_memory(24 * n_nodes * K * K, what, "Use fewer states or tips.")
        return transition_matrices(self.Q, self.length)

    @cached_property
    def conditionals(self) -> np.ndarray:
        """(nodes, parent's state, state): the posterior of each node given its parent.

        At the root every row is the root's posterior. A row is zero if that parent state is impossible.
        """
        self.check_possible()
        step = self.transitions * self.below[:, None, :]
        step[self.tree.Ntip] = self.root_weights * self.below[self.tree.Ntip]
        step /= np.maximum(np.einsum("nij->ni", step), 1e-300)[:, :, None]
        return step

    @cached_property
    def _log_steps(self) -> tuple[np.ndarray, np.ndarray]:
        """ln transitions, but with ln P(a tip's evidence | its parent) on its diagonal; and ln evidence."""
        n_tips, K = self.tree.Ntip, len(self.Q)
        steps = self.transitions.copy()
        summed = np.einsum("nij,nj->ni", steps[:n_tips], self.evidence[:n_tips])
        steps.reshape(-1, K * K)[:n_tips, :: K + 1] = summed
        log_evidence = np.zeros(self.evidence.shape)
        with np.errstate(divide="ignore"):
            if (self.evidence[n_tips:] != 1).any():
                np.log(self.evidence[n_tips:], out=log_evidence[n_tips:])
            return np.log(steps, out=steps), log_evidence

    @cached_property
    def _log_root(self) -> np.ndarray:
        self.check_possible()
        with np.errstate(divide="ignore"):
            return np.log(self.root_weights)

    def best_history(self) -> np.ndarray:
        """The likeliest states of the ancestors, summing over the tips; then each tip's, given its parent."""
        layout, n_tips = self.tree._layout, self.tree.Ntip
        log_P, log_evidence = self._log_steps
        history = best_history(layout.parent, layout.preorder, log_P, log_evidence.copy(), self._log_root)
        rows = np.arange(n_tips) * len(self.Q) + history[:n_tips]
        from_parent = self.transitions.reshape(-1, len(self.Q)).take(rows, axis=0)
        history[:n_tips] = (from_parent * self.evidence[:n_tips]).argmax(axis=1)
        return history

    def sample(self, n: int, rng: Seed = None) -> np.ndarray:
        """(n, nodes): independent histories from the posterior, tips included."""
        layout, rng = self.tree._layout, as_generator(rng)
        n_nodes = len(layout.parent)
        check_memory(n * n_nodes, f"{n:,} histories of {self.tree.Ntip:,} tips", "Draw fewer.")
        histories = np.empty((n, n_nodes), np.uint8)
        stride = DRAWS_AT_ONCE * (1 + 2_000_000 // n_nodes)  # lets Ctrl-C in
        for first in range(0, n, stride):
            draw_histories(layout.parent, layout.preorder, self.conditionals, rng, histories[first:][:stride])
        return histories

    def score(self, ancestors: np.ndarray) -> np.ndarray:
        """ln P(evidence, the other ancestors | the root) for each row of ancestors' states."""
        ancestors = np.atleast_2d(ancestors)
        if ancestors.shape[1] != self.tree.Nnode:
            raise ForebearError(f"A history has {ancestors.shape[1]} states for {self.tree.Nnode} ancestors.")
        if ancestors.size and not 0 <= ancestors.min() <= ancestors.max() < len(self.Q):
            raise ForebearError(f"A history has a state outside the model's {len(self.Q)}.")
        rows = np.array(ancestors, dtype=np.uint8, order="C")
        return score_histories(self.tree._layout.parent, *self._log_steps, rows)

    def log_posterior(self, ancestors: np.ndarray) -> np.ndarray:
        """ln P(all the ancestors | evidence) for each row of ancestors' states."""
        return self.score(ancestors) + self._log_root[np.atleast_2d(ancestors)[:, 0]] - self.loglik

    def given(self, statements: Mapping[int, np.ndarray]) -> Chain:
        """The chain with more evidence at some nodes. Its loglik falls by ln P(that evidence)."""
        evidence = np.array(self.evidence, dtype=float)
        for node, weights in statements.items():
            evidence[node] *= weights
        chain = replace(self, evidence=evidence, root=self.root_weights)
        vars(chain).update({key: vars(self)[key] for key in ("_pruner", "transitions") if key in vars(self)})
        return chain

    def expected_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The expected number of each kind of change (from, to), and time in each state, over the tree."""
        slope = self._both_ways.slope
        dwell = slope.diagonal().copy()
        changes = self.Q * (slope + dwell[:, None])
        np.fill_diagonal(changes, 0)
        return changes.clip(0), dwell

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return f"Chain of {len(self.Q)} states on a tree of {self.tree.Ntip:,} tips"
