"""Ancestral states, at the nodes and along the branches."""

import numpy as np

from forebear.errors import ForebearError
from forebear.markov._chain import Chain
from forebear.markov._series import transition_matrices


def clade_likelihoods(chain: Chain) -> np.ndarray:
    """(ancestors, states): each one's likelihood of its own clade; the root's includes its weights."""
    chain.check_possible()
    scaled = chain.below[chain.tree.Ntip :].copy()
    scaled[0] *= chain.root_weights / (scaled[0] @ chain.root_weights)
    return scaled


def entropy_bits(probabilities: np.ndarray) -> np.ndarray:
    return 0.0 - np.einsum("...i,...i->...", probabilities, np.log2(np.maximum(probabilities, 1e-300)))


def best_by_root_state(chain: Chain) -> float:
    """ln of the sum, over the root's states, of the probability of the best history that starts there."""
    root, total = chain.tree.Ntip, -np.inf
    for state in np.flatnonzero(chain.marginals[root]):
        history = chain.given({root: np.eye(len(chain.Q))[state]}).best_history()
        total = np.logaddexp(total, chain.log_posterior(history[root:])[0] + chain.loglik)
    return float(total)


def states_at_ages(chain: Chain, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Wherever a branch crosses an age before the youngest tip: age, node below, distance to it, posterior."""
    parent, depth = chain.tree._layout.parent, chain.tree._depth
    age = depth.max() - depth
    outside = ages[~((ages >= 0) & (ages < depth.max()))]
    if len(outside):
        raise ForebearError(
            f"The age {outside[0]:g} is not from 0 up to the root's, which is {depth.max():g}."
        )
    # Tips that fall short of the present only by rounding are at the present.
    youngest = np.where((np.arange(len(age)) < chain.tree.Ntip) & (age < 1e-6 * depth.max()), 0, age)
    crossings = [np.flatnonzero((youngest <= at) & (age[parent] > at) & (parent >= 0)) for at in ages]
    at, nodes = np.repeat(ages, list(map(len, crossings))), np.concatenate(crossings)
    to_node = (at - age[nodes]).clip(0, chain.length[nodes])
    upper = transition_matrices(chain.Q, chain.length[nodes] - to_node)
    below = np.einsum("nij,nj->ni", transition_matrices(chain.Q, to_node), chain.below[nodes])
    above = chain.marginals[parent[nodes]] / np.einsum("nij,nj->ni", upper, below).clip(1e-300)
    return at, nodes, to_node, np.einsum("ni,nij->nj", above, upper) * below
