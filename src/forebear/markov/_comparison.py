"""Whether fits can be compared, and their Akaike weights."""

from collections.abc import Sequence
from math import isclose

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forebear.errors import warn
from forebear.markov._estimate import Estimate
from forebear.markov._model import Model


def akaike_weights(criteria: ArrayLike) -> np.ndarray:
    """Each model's share of the support, from its AIC or AICc; NaN if none of those is finite.

    >>> akaike_weights([10, 12, np.inf]).round(3).tolist()
    [0.731, 0.269, 0.0]
    """
    values = np.asarray(criteria, dtype=float)
    if not np.isfinite(best := values.min()):
        return np.full(len(values), np.nan)
    support = np.exp((best - values) / 2)
    return support / support.sum()


def same_data(a: Model, b: Model) -> bool:
    """Whether the same tips are scored, and fall into the same groups whatever their states are called."""
    if a.lewis != b.lewis or len(a.tips.traits) != len(b.tips.traits):
        return False
    if a.tips is b.tips or (
        a.tree.tip_label == b.tree.tip_label and np.array_equal(a.tips.likelihood, b.tips.likelihood)
    ):
        return True
    if set(a.tree.tip_label) != set(b.tree.tip_label):
        return False
    rows = pd.Index(b.tree.tip_label).get_indexer(a.tree.tip_label)
    ours, theirs = a.tips.likelihood > 0, b.tips.likelihood[rows] > 0
    certain = (ours.sum(axis=1) == 1) & (theirs.sum(axis=1) == 1)
    paired = ours[certain].T @ theirs[certain]  # (our states, their states)
    one_to_one = max(paired.sum(axis=0).max(), paired.sum(axis=1).max()) <= 1
    return bool(one_to_one) and np.array_equal(ours.all(axis=1), theirs.all(axis=1))


def warn_if_incomparable(estimates: Sequence[Estimate]) -> None:
    if not all(same_data(estimates[0].model, other.model) for other in estimates[1:]):
        warn("These models were fitted to different tips or traits, so their likelihoods cannot be compared.")


def like_trees(a: Model, b: Model) -> bool:
    """Whether two trees of the same tips could be one, in any units and however its polytomies are resolved."""
    if a.given_tree is b.given_tree:
        return True
    ours, theirs = (model.tree._depth[: model.tree.Ntip].sum() / model.total_length for model in (a, b))
    return isclose(ours, theirs, rel_tol=1e-4)


def roots_nest(small: Model, large: Model) -> bool:
    """Whether the large model, at any rates of the small one, weights the root as the small one does."""
    inner, outer = small.root_rule, large.root_rule
    if isinstance(inner, str) and isinstance(outer, str):
        return inner == outer
    # Where each state is entered at the rates at which it is left, the stationary weights are equal.
    balanced = np.array_equal(np.sort(small.index), np.sort(small.index.T))
    weights = []
    for rule, model in ((inner, small), (outer, large)):
        if not isinstance(rule, str):
            weights.append(dict(zip(model.states, rule.tolist())))
        elif rule == "stationary" and balanced:
            weights.append(dict(zip(small.states, (small.live / small.live.sum()).tolist())))
        else:
            return False
    return all(abs(weights[0].get(state, 0) - weights[1].get(state, 0)) < 1e-6 for state in large.states)


def root_in_words(model: Model) -> str:
    rule = model.root_rule
    if isinstance(rule, str):
        return (
            "stationary ('yang')" if rule == "stationary" else "its own likelihoods ('fitzjohn', 'maddfitz')"
        )
    if np.ptp(rule) == 0:
        return "equal"
    return f"[{', '.join(f'{weight:.3g}' for weight in rule[:8])}{', ...' * (len(rule) > 8)}]"
