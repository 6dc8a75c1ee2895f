"""Joint statements about ancestors: their probability, and the histories that they leave."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from forebear.errors import ForebearError, warn
from forebear.exact._ancestry import Ancestry
from forebear.exact._display import Summary
from forebear.exact._mixture import Mixture, as_mixture
from forebear.exact._top import rank_histories
from forebear.exact._words import Clades, mask_names, mask_words, state_mask
from forebear.markov import Chain
from forebear.tree import Tree, node_index
from forebear.tree._labels import ancestor_index


@dataclass(frozen=True, eq=False, repr=False)
class Scenario(Summary):
    """A fit conditioned on a statement about ancestors. Pass it wherever a fit's histories are wanted.

    Attributes
    ----------
    definition
        The statement in plain words.
    probability
        Its exact probability before it was assumed.
    mixture
        The conditioned posterior.
    masks
        For each 0-based node in the statement, the model states that it allows.
    observed
        Whether the tables sum over hidden classes.
    """

    definition: str
    probability: float
    mixture: Mixture
    masks: Mapping[int, np.ndarray]
    observed: bool = True

    @property
    def tree(self) -> Tree:
        """The tree that numbers the nodes."""
        return self.mixture.tree

    @property
    def conditions(self) -> dict[int, tuple[str, ...]]:
        """The states allowed at each node number. It can be passed on as a scenario."""
        return {node + 1: mask_names(self.mixture, mask) for node, mask in self.masks.items()}

    @property
    def chain(self) -> Chain:
        """The conditioned chain, for functions that take the rates as known."""
        if len(self.mixture.chains) > 1:
            raise ForebearError(
                "This function needs known rates, but the scenario averages over uncertain ones. "
                "Call given_scenario on the fit itself."
            )
        return self.mixture.chains[0]

    @cached_property
    def states(self) -> pd.DataFrame:
        """The probability of each state at each ancestor."""
        every = self.mixture.probabilities(self.observed)[self.tree.Ntip :]
        return pd.DataFrame(every, index=ancestor_index(self.tree), columns=self.mixture.names(self.observed))

    @cached_property
    def tip_states(self) -> pd.DataFrame:
        """The probability of each state at each tip."""
        every = self.mixture.probabilities(self.observed)[: self.tree.Ntip]
        tips = pd.Index(self.tree.tip_label, name="tip")
        return pd.DataFrame(every, index=tips, columns=self.mixture.names(self.observed))

    @property
    def joint(self) -> pd.Series:
        """The best history: for each ancestor, its state's number among the columns of ``states``."""
        return pd.Series(self._best[0].astype(np.int64) + 1, index=self.states.index, name="state")

    @property
    def joint_probability(self) -> float:
        """The probability of the best history, given the scenario (and the reference tree, of several)."""
        return self._best[1]

    @cached_property
    def _best(self) -> tuple[np.ndarray, float]:
        ancestry = Ancestry.of(self.mixture.reference, self.observed, "A best history")
        ranking = rank_histories(ancestry, 1, work=2e6)
        return ancestry.in_tree_order(ranking.histories[0]), float(np.exp(ranking.log_probability[0]))

    def _summary(self) -> tuple[str, pd.DataFrame]:
        return f"Given that {self.definition} (probability {self.probability:.4g}):", self.states


def describe(mixture: Mixture, masks: Mapping[int, np.ndarray], clades: Clades) -> str:
    """A statement in plain words."""
    parts = [
        f"{clades.ancestor(node)} {'is' if node < mixture.tree.Ntip else 'was'} {mask_words(mixture, mask)}"
        if mask.any()
        else f"{clades.ancestor(node)} had two different states"
        for node, mask in masks.items()
    ]
    if len(parts) > 8:
        parts[7:] = [f"{len(parts) - 7:,} more conditions hold"]
    return ", and ".join(parts) or "any history is allowed"


def _read(mixture: Mixture, scenario: Any, by: str | None) -> dict[int, np.ndarray]:
    if not isinstance(scenario, Mapping | pd.Series):
        raise ForebearError(
            f"scenario is a {type(scenario).__name__}, but must be a dict from nodes to states, "
            "as in {('Homo', 'Pan'): 'social'}."
        )
    masks: dict[int, np.ndarray] = {}
    for name, state in scenario.items():
        node = node_index(mixture.tree, name)
        masks[node] = masks.get(node, True) & state_mask(mixture, state, by)
    return masks


def _why_impossible(mixture: Mixture, masks: Mapping[int, np.ndarray]) -> str:
    clades = Clades(mixture.tree)
    for node, mask in masks.items():
        if not mask.any():
            return f"The scenario is impossible: it names {clades.ancestor(node)} twice, in different states."
        if not mixture.marginals[node] @ mask > 0:
            alone = describe(mixture, {node: mask}, clades)
            return f"The scenario is impossible: the data and the model rule out that {alone}."
    return (
        f"The scenario is impossible: the model allows no history in which {describe(mixture, masks, clades)}, "
        "though it allows each of these alone."
    )


def scenario_probability(fit: Any, scenario: Mapping[Any, Any], *, by: str | None = None) -> float:
    """The exact probability that some ancestors were all in the stated states.

    Neighbouring ancestors are not independent, so this is not the product of their marginal
    probabilities. It costs one pass over the tree. An impossible scenario gives 0, with a warning that
    says why.

    Parameters
    ----------
    fit
        A fitted model, or the result of `given_scenario` or `uncertain_rates`.
    scenario
        ``{node: state}``. A node is ape's number, a tip's name, or a tuple of tips that stands for their
        most recent common ancestor. A state is a name, R's number from 1, or a list of which any will do.
        The name of an observed state covers all its hidden classes.
    by
        Text is always a name. A whole number is read both as a name and as R's number, and is refused if
        these are different states, as 1 is among the states "0" and "1". ``"name"`` or ``"number"`` allows
        one reading only; numbers then count the model's states, hidden classes included.

    Examples
    --------
    >>> from forebear import fitMk, read_tree
    >>> tree = read_tree(text="(((a:1,b:1):1,c:2):10,(d:1,e:1):11);")
    >>> fit = fitMk(tree, dict(a="wet", b="wet", c="wet", d="dry", e="dry"), model="ER")
    >>> round(scenario_probability(fit, {("a", "e"): "dry", ("a", "c"): "wet"}), 2)
    0.48
    """
    mixture = as_mixture(fit)
    masks = _read(mixture, scenario, by)
    given, log_probability = mixture.given(masks)
    if given is None:
        warn(_why_impossible(mixture, masks))
    return float(np.exp(log_probability))


def given_scenario(
    fit: Any, scenario: Mapping[Any, Any], *, by: str | None = None, observed: bool = True
) -> Scenario:
    """The reconstruction if some ancestors are taken to have been in the stated states.

    The result stands in for the fit in `compute_joint_ci`, `reconstruction_axes` and every exact summary.
    The rates are not fitted again, unlike with corHMM's ``fixed_nodes``: this is the part of the same
    posterior in which the scenario holds. An impossible scenario is an error.

    Parameters
    ----------
    fit, scenario, by
        As in `scenario_probability`.
    observed
        Whether the result's tables sum over hidden classes.

    Examples
    --------
    >>> from forebear import fitMk, read_tree
    >>> tree = read_tree(text="(((a:1,b:1):1,c:2):10,(d:1,e:1):11);")
    >>> fit = fitMk(tree, dict(a="wet", b="wet", c="wet", d="dry", e="dry"), model="ER")
    >>> given = given_scenario(fit, {("a", "c"): "dry"})
    >>> given.definition
    'the ancestor of a and c was dry'
    >>> given.joint.tolist()
    [1, 1, 2, 1]
    """
    mixture = as_mixture(fit)
    masks = _read(mixture, scenario, by)
    given, log_probability = mixture.given(masks)
    if given is None:
        raise ForebearError(f"{_why_impossible(mixture, masks)} Change or drop a condition.")
    definition = describe(mixture, masks, Clades(mixture.tree))
    return Scenario(definition, float(np.exp(log_probability)), given, masks, observed)
