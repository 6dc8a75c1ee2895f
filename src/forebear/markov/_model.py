"""A model with free parameters, and its likelihood and gradient on one data set."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from forebear._cached import cached_property
from forebear._limits import MAX_STATES, check_count
from forebear.errors import ForebearError, check_choice, listing
from forebear.markov._chain import Chain, state_names
from forebear.markov._fog import Fog
from forebear.markov._matrices import close_gaps, with_diagonal
from forebear.markov._pruning import Depth, Pruned, Pruner, Root
from forebear.markov._stationary import live_states, stationary_distribution
from forebear.traits import CodedTips
from forebear.tree import Tree
from forebear.tree._branches import check_tree, lift_zero_branches


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Data, and the structure of a Markov model for them.

    The parameters are the rates, in the order of ``index`` (whose gaps are closed), and then any
    free tip fog. ``root`` is "stationary", "conditional", "flat" or weights. ``fixed`` (ancestors,
    observed states) is evidence on the ancestors. ``lewis`` conditions on the trait being variable.
    Zero branches are lifted: ``tree`` is the tree that is used, and ``given_tree`` the one given.
    """

    tree: Tree
    tips: CodedTips
    index: np.ndarray
    root: Any = "flat"
    rate_cat: int = 1
    fog: Fog | None = None
    fixed: np.ndarray | None = None
    lewis: bool = False
    given_tree: Tree | None = None

    def __post_init__(self) -> None:
        K = check_count("The number of states, over all rate classes,", len(self.states), most=MAX_STATES)
        if self.index.shape != (K, K):
            raise ForebearError(f"The model is {len(self.index)} x {len(self.index)}, for {K} states.")
        if self.given_tree is None:
            vars(self).update(given_tree=self.tree, tree=lift_zero_branches(check_tree(self.tree)))
        vars(self)["index"] = close_gaps(self.index * ~np.eye(K, dtype=bool))

    @cached_property
    def states(self) -> tuple[str, ...]:
        return state_names(self.tips.states, self.rate_cat)

    @cached_property
    def n_rates(self) -> int:
        return int(self.index.max())

    @property
    def n_parameters(self) -> int:
        return self.n_rates + (self.fog.n_parameters if self.fog else 0)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each rate by its first change, reading along the rows; then the fog."""
        numbers, first = np.unique(self.index, return_index=True)
        ends = (divmod(cell, len(self.index)) for cell in first[numbers > 0])
        rates = tuple(f"{self.states[start]} -> {self.states[end]}" for start, end in ends)
        return rates + (self.fog.names(self.tips.states) if self.fog else ())

    @cached_property
    def total_length(self) -> float:
        return float(self.tree._length.sum())

    @cached_property
    def live(self) -> np.ndarray:
        """States with a way in or out, or that could hold the whole tree. The rest are left out."""
        live = live_states(self.index)
        return live if live.all() else live | np.tile((self.tips.likelihood > 0).all(axis=0), self.rate_cat)

    @cached_property
    def root_rule(self) -> Root:
        if isinstance(self.root, str):
            check_choice("root", self.root, ("stationary", "conditional", "flat"))
            if self.root == "stationary" and self.n_rates:
                stationary_distribution(self.index)  # refuses a model that has several
            if self.root == "flat" or (self.root == "stationary" and not self.n_rates):
                return self.live / self.live.sum()
            return "stationary" if self.root == "stationary" else "conditional"
        return root_weights(self.root, self.tips.states, self.rate_cat)

    @cached_property
    def _pruner(self) -> Pruner:
        return Pruner(self.tree, len(self.index))

    def _spread(self, tips: np.ndarray, ancestors: np.ndarray | None) -> np.ndarray:
        """Evidence over (nodes, states) from evidence on the observed states."""
        n_tips, k = tips.shape
        evidence = np.ones((len(self.tree.edge) + 1, self.rate_cat, k))
        evidence[:n_tips] = tips[:, None]
        if ancestors is not None:
            evidence[n_tips:] = ancestors[:, None]
        by_state = evidence.reshape(len(evidence), -1)
        for state in np.flatnonzero(~self.live):
            by_state[:n_tips, state] = 0
        return by_state

    def _fogged(self, tips: np.ndarray, params: np.ndarray) -> np.ndarray:
        return self.fog.blur(tips, params[self.n_rates :]) if self.fog else tips

    @cached_property
    def _steady_evidence(self) -> np.ndarray:
        tips = self._fogged(self.tips.likelihood, np.zeros(self.n_rates))
        return self._spread(tips, self.fixed).take(self._pruner.order, axis=0)

    @cached_property
    def _slots(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return (self.index - 1).clip(0), (self.index > 0).astype(float), self.index.ravel()

    def _rates(self, params: np.ndarray) -> np.ndarray:
        number, allowed, _ = self._slots
        return params[number] * allowed if self.n_rates else allowed

    def rate_matrix(self, params: np.ndarray) -> np.ndarray:
        return with_diagonal(self._rates(np.asarray(params, dtype=float)))

    def chain(self, params: np.ndarray) -> Chain:
        """The posterior over histories at these parameters."""
        evidence = self._spread(self._fogged(self.tips.likelihood, np.asarray(params)), self.fixed)
        chain = Chain(
            self.tree, evidence, self.rate_matrix(params), self.root_rule, self.tips.states, self.rate_cat
        )
        vars(chain)["_pruner"] = self._pruner
        return chain

    def sum_by_rate(self, cells: np.ndarray) -> np.ndarray:
        """Add up a (states, states) array over the cells of each rate."""
        return np.bincount(self._slots[2], cells.ravel())[1:]

    def _prune(
        self,
        params: np.ndarray,
        depth: Depth,
        tips: np.ndarray | None = None,
        root: Root | None = None,
        **more: Any,
    ) -> tuple[Pruned, np.ndarray]:
        """Prune the data, or another pattern of ``tips``; with the gradient if ``depth`` asks for it."""
        free_fog = self.fog is not None and self.fog.n_parameters > 0
        seen = self.tips.likelihood if tips is None else tips
        if tips is None and not free_fog:
            evidence = self._steady_evidence
        else:
            blurred = self._fogged(seen, params)
            evidence = self._spread(blurred, self.fixed if tips is None else None)[self._pruner.order]
        root = self.root_rule if root is None else root
        pruned = self._pruner.prune(evidence, self._rates(params), root, self.live, depth, **more)
        if not len(pruned.marginals):
            return pruned, np.zeros(self.n_parameters)
        gradient = self.sum_by_rate(pruned.slope)
        if self.fog and free_fog:
            at_tips = pruned.marginals[self._pruner.position[: len(seen)]]
            d_blurred = at_tips.reshape(len(seen), self.rate_cat, -1).sum(axis=1) / blurred.clip(1e-300)
            gradient = np.append(gradient, self.fog.blur_back(seen, d_blurred))
        return pruned, gradient

    def _evaluate(self, params: np.ndarray, depth: Depth) -> tuple[float, np.ndarray]:
        params = np.asarray(params, dtype=float)
        if params.shape != (self.n_parameters,):
            raise ForebearError(f"The model has {self.n_parameters} parameters, but got {params.size}.")
        if not self.lewis:
            pruned, gradient = self._prune(params, depth)
            return pruned.loglik, gradient

        # Lewis (2001): divide by the chance that the scored tips vary, under the data's own root weights.
        weights = self._prune(params, "likelihood")[0].root_weights
        unknown = (self.tips.likelihood > 0).all(axis=1, keepdims=True)
        variable, d_constant, d_weights = 1.0, np.zeros(self.n_parameters), np.zeros(len(weights))
        for state in np.eye(len(self.tips.states)):
            pruned, gradient = self._prune(params, depth, np.maximum(unknown, state), weights)
            if chance := np.exp(pruned.loglik):
                variable -= chance
                d_constant += chance * gradient
                d_weights += chance * pruned.below[-1] / (weights @ pruned.below[-1])
        if not variable > 0:
            return -np.inf, d_constant
        pruned, gradient = self._prune(params, depth, d_root=d_weights / variable)
        return pruned.loglik - np.log(variable), gradient + d_constant / variable

    def loglik(self, params: np.ndarray) -> float:
        return self._evaluate(params, "likelihood")[0]

    def loglik_and_gradient(self, params: np.ndarray) -> tuple[float, np.ndarray]:
        """The gradient is with respect to the parameters themselves, not their logarithms."""
        return self._evaluate(params, "gradient")

    @cached_property
    def _first_look(self) -> tuple[float, np.ndarray]:
        """One EM step from slow, equal rates: much like parsimony changes over time at risk."""
        slow = 0.02 * len(self.tree.edge) / self.total_length / max((self.index > 0).sum(axis=1).max(), 1)
        params = np.append(np.full(self.n_rates, slow), self.fog.start if self.fog else [])
        chain = self.chain(params)
        changes, dwell = chain.expected_totals()
        at_risk = self.sum_by_rate(np.repeat(dwell[:, None], len(dwell), axis=1))
        return max(changes.sum(), 0.5) / max(at_risk.sum(), 1e-3 * self.total_length), at_risk

    @property
    def scale(self) -> float:
        """A typical rate for these data, in the tree's units."""
        return self._first_look[0]

    @property
    def time_at_risk(self) -> np.ndarray:
        """Roughly how much of the tree's length is open to each rate."""
        return self._first_look[1]

    def __repr__(self) -> str:
        return f"Model of {len(self.states)} states and {self.n_parameters} parameters"


def root_weights(weights: Any, observed: tuple[str, ...], rate_cat: int = 1) -> np.ndarray:
    """A user's root weights, scaled to sum to 1. Those of observed states are shared among the classes.

    A dict or Series that is labelled by state is read by its labels.
    """
    states = state_names(observed, rate_cat)
    if hasattr(weights, "keys"):
        named = {str(state): weight for state, weight in weights.items()}
        labels = next((names for names in (observed, states) if set(named) <= set(names)), None)
        by_position = type(getattr(weights, "index", None)).__name__ == "RangeIndex"
        if labels is None and not by_position:
            raise ForebearError(
                f"The root weights name {listing(named)}, but the states are {listing(states, 12)}."
            )
        weights = list(named.values()) if by_position else [named.get(state, 0) for state in labels or ()]
    try:
        values = np.array(weights, dtype=float)
    except (TypeError, ValueError):
        raise ForebearError(f"The root weights must be numbers, not {weights!r}.") from None
    if values.shape == (len(observed),):
        values = np.tile(values, rate_cat)
    if values.shape != (len(states),):
        raise ForebearError(
            f"There are {values.size} root weights, but {len(states)} were expected: one for each of "
            f"{listing(states, 12)}."
        )
    if not (np.isfinite(values).all() and values.min() >= 0 and values.max() > 0):
        raise ForebearError(f"The root weights are {values.tolist()}; none may be negative, nor all zero.")
    return values / values.sum()
