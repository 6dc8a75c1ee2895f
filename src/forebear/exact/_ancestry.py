"""The joint law of a connected set of ancestors, as flat arrays.

Given the tips, a history is a Markov chain from the root down, whose steps are the engine's
``conditionals``. So is any connected part of it, started from the marginal at its top. A *shown* state is
what the user asks about: model state ``i`` shows as ``i % len(names)``.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forebear._kernel import kernel
from forebear._limits import check_memory
from forebear.exact._mixture import Mixture
from forebear.markov._reconstruct import entropy_bits


@dataclass(frozen=True, eq=False)
class Ancestry:
    """Ancestors in preorder, so that the top is first and parents come before their children."""

    nodes: np.ndarray  # (nodes,), 0-based numbers in the tree
    parent: np.ndarray  # (nodes,), positions in ``nodes``; -1 at the top
    weights: np.ndarray  # (chains,)
    steps: np.ndarray  # (chains, nodes, K, K): P(node | parent); at the top every row is its marginal
    marginals: np.ndarray  # (chains, nodes, K)
    names: tuple[str, ...]

    @classmethod
    def of(cls, mixture: Mixture, observed: bool, what: str) -> Ancestry:
        """All the ancestors of the tree. ``what`` names the question, for errors."""
        mixture.check_one_tree(what)
        tree, chains = mixture.tree, mixture.chains
        nodes = tree._layout.preorder[tree._layout.preorder >= tree.Ntip]
        position = np.full(len(tree.edge) + 2, -1)
        position[nodes] = np.arange(len(nodes))
        n_states = len(mixture.states)
        check_memory(8.0 * len(chains) * len(nodes) * n_states**2, what, "Use fewer draws of the rates.")
        steps = np.empty((len(chains), len(nodes), n_states, n_states))
        for c, chain in enumerate(chains):
            steps[c] = chain.conditionals[nodes]
        marginals = np.array([chain.marginals[nodes] for chain in chains])
        parent = position[tree._layout.parent[nodes]]
        return cls(nodes, parent, mixture.weights, steps, marginals, mixture.names(observed))

    def part(self, members: np.ndarray) -> Ancestry:
        """The law of some connected ancestors, given by their sorted positions."""
        parent = np.searchsorted(members, self.parent[members])
        parent[0] = -1
        steps, marginals = self.steps.take(members, axis=1), self.marginals.take(members, axis=1)
        steps[:, 0] = marginals[:, 0, None, :]
        return Ancestry(self.nodes[members], parent, self.weights, steps, marginals, self.names)

    @property
    def is_markov(self) -> bool:
        """Whether the shown states are a Markov chain: nothing is summed over."""
        return len(self.weights) == 1 and len(self.names) == self.steps.shape[-1]

    @cached_property
    def shown(self) -> np.ndarray:
        """``(nodes, k)``: each shown state's probability."""
        mean = np.einsum("c,cvi->vi", self.weights, self.marginals)
        return mean.reshape(len(mean), -1, len(self.names)).sum(axis=1)

    @cached_property
    def pairs(self) -> np.ndarray:
        """``(nodes, k, k)``: the joint law of each node's parent and itself (independent at the top)."""
        above = self.marginals[:, np.maximum(self.parent, 0)] * self.weights[:, None, None]
        k = len(self.names)
        classes = self.steps.shape[-1] // k
        joint = np.einsum("cvi,cvij->vij", above, self.steps)
        pairs = joint.reshape(-1, classes, k, classes, k).sum(axis=(1, 3))
        pairs[0] = np.outer(self.shown[0], self.shown[0])
        return pairs

    @cached_property
    def entropy(self) -> np.ndarray:
        """Each node's own entropy, in bits."""
        return np.maximum(entropy_bits(self.shown), 0)

    @cached_property
    def link(self) -> np.ndarray:
        """The mutual information of each node and its parent, in bits; 0 at the top."""
        both = entropy_bits(self.pairs.reshape(len(self.nodes), -1))
        link = np.maximum(self.entropy + self.entropy[self.parent] - both, 0)
        link[0] = 0
        return link

    @cached_property
    def shown_steps(self) -> np.ndarray:
        """``(nodes, k, k)``: the steps of the Markov chain on shown states that is nearest to this law."""
        if self.is_markov:
            return self.steps[0]
        return self.pairs / np.maximum(self.pairs.sum(axis=2, keepdims=True), 1e-300)

    def log_probability(self, histories: np.ndarray) -> np.ndarray:
        """The exact log probability of each row of ``(n, nodes)`` shown states."""
        histories = np.ascontiguousarray(histories, dtype=np.uint8)
        k = len(self.names)
        with np.errstate(divide="ignore"):
            if k == self.steps.shape[-1]:
                each = _sum_steps(self._log_steps, self.parent, histories)
            else:
                each = np.array([_sum_over_classes(own, self.parent, histories, k) for own in self.steps]).T
            each += np.log(self.weights)
            top = np.maximum(each.max(axis=1), -1e300)
            return top + np.log(np.exp(each - top[:, None]).sum(axis=1))

    @cached_property
    def _log_steps(self) -> np.ndarray:
        """With the chains last, so that a history is scored under all of them at once."""
        return np.log(self.steps.transpose(1, 2, 3, 0), order="C")

    def in_tree_order(self, histories: np.ndarray) -> np.ndarray:
        """Columns sorted by node number, from preorder."""
        return histories[..., np.argsort(self.nodes)]


@kernel
def _sum_steps(log_steps: np.ndarray, parent: np.ndarray, histories: np.ndarray) -> np.ndarray:
    total = np.zeros((len(histories), log_steps.shape[3]))
    for row in range(len(histories)):
        for node in range(len(parent)):
            i, j = histories[row, max(parent[node], 0)], histories[row, node]
            for c in range(log_steps.shape[3]):
                total[row, c] += log_steps[node, i, j, c]
    return total


@kernel
def _sum_over_classes(steps: np.ndarray, parent: np.ndarray, histories: np.ndarray, k: int) -> np.ndarray:
    classes = steps.shape[1] // k
    result = np.empty(len(histories))
    below, message = np.empty((len(parent), classes)), np.empty(classes)
    for row in range(len(histories)):
        state = histories[row]
        below.fill(1.0)
        log_scale, scale = 0.0, 1.0
        for node in range(len(parent) - 1, -1, -1):
            up = max(parent[node], 0)
            largest = 0.0
            for a in range(classes):
                total = 0.0
                for b in range(classes):
                    total += steps[node, a * k + state[up], b * k + state[node]] * below[node, b]
                message[a] = total * below[up, a] if node else total
                largest = max(largest, message[a])
            if largest == 0:
                scale = 0.0
                break
            for a in range(classes):
                below[up, a] = message[a] / largest
            if scale < 1e-100 or largest < 1e-100:
                log_scale += np.log(scale) + np.log(largest)
                scale = 1.0
            else:
                scale *= largest
        result[row] = log_scale + np.log(scale)
    return result
