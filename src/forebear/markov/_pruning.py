"""The one pruning pass (Felsenstein 1981), and its reverse, which gives posteriors and the gradient."""

from typing import Any, Literal, NamedTuple

import numpy as np

from forebear._kernel import kernel, vector_kernel
from forebear._limits import check_memory
from forebear.markov._series import BLOCK, PADDED, digit_of, expand, expand_back, sum_block, sum_block_back
from forebear.markov._stationary import reduce_states, reduce_states_back
from forebear.tree import Tree

Root = Literal["stationary", "conditional"] | np.ndarray
Depth = Literal["likelihood", "posterior", "gradient"]

TINY = 1e-100
MOST_COMPILED_STATES = 6  # up to here the number of states is fixed at compile time, and loops unroll


class Pruned(NamedTuple):
    """Rows of (nodes, states) arrays are in the Pruner's order, the root last."""

    loglik: float
    root_weights: np.ndarray
    below: np.ndarray  # each node's likelihood of its own clade, summing to 1
    marginals: np.ndarray  # the derivative of loglik with respect to the log of the evidence
    slope: np.ndarray  # (states, states): the derivative for each rate; expected time on the diagonal


class Pruner:
    """A tree set out for pruning: children before parents, and sisters side by side."""

    def __init__(self, tree: Tree, n_states: int) -> None:
        layout, n_nodes = tree._layout, len(tree.edge) + 1
        check_memory(
            64 * n_nodes * n_states, f"{n_states} states on {tree.Ntip:,} tips", "Use fewer of either."
        )
        self.order, self.position, self._parent = (np.empty(n_nodes, np.int64) for _ in range(3))
        _set_out(
            layout.preorder, layout.child_start, layout.children, self.order, self.position, self._parent
        )
        self._length = tree._length[self.order[:-1]]
        self._longest = float(self._length.max())
        self._states = (0,) * n_states if 1 < n_states <= MOST_COMPILED_STATES else np.zeros(n_states)
        self._none = np.zeros(n_states)

    def prune(
        self,
        evidence: np.ndarray,
        rates: np.ndarray,
        root: Root,
        live: np.ndarray,
        depth: Depth,
        d_root: np.ndarray | None = None,
    ) -> Pruned:
        """Prune ``evidence``, whose rows are in ``self.order``, under off-diagonal ``rates``.

        At depth "posterior" the root weights are held, and at "gradient" they move with the rates.
        ``d_root`` is the derivative, with respect to them, of any further term of the objective.
        """
        mu, terms, table = expand(rates, self._longest)
        below, stages, log_scale = _upward(
            self._states, self._parent, self._length, evidence, mu, terms, table
        )
        rule = root if isinstance(root, str) else None
        if rule == "stationary":
            reduction = reduce_states(rates, live)
        weights = root if not isinstance(root, str) else below[-1] if rule == "conditional" else reduction[0]
        likelihood, seed, d_weights = _weigh_root(
            below,
            weights,
            self._none if d_root is None else d_root,
            rule == "conditional" and depth == "gradient",
        )
        loglik = likelihood + log_scale
        if depth == "likelihood" or not loglik > -np.inf:
            return Pruned(loglik if loglik > -np.inf else -np.inf, weights, below, 0 * below[:0], 0 * rates)
        marginals, d_terms, d_table = _downward(
            self._states, self._parent, self._length, below, stages, seed, mu, terms, table
        )
        slope = expand_back(mu, terms, table, d_terms, d_table)
        if rule == "stationary" and depth == "gradient":
            reduce_states_back(*reduction, d_weights, slope)
        return Pruned(loglik, weights, below, marginals, slope)


@kernel
def _set_out(
    preorder: np.ndarray,
    child_start: np.ndarray,
    children: np.ndarray,
    order: np.ndarray,
    position: np.ndarray,
    parent: np.ndarray,
) -> None:
    """Fill the rows from the last, which is the root's. ``parent`` is a row too."""
    row = len(order) - 1
    order[row], position[preorder[0]], parent[row] = preorder[0], row, -1
    for node in preorder:
        for slot in range(child_start[node + 1] - 1, child_start[node] - 1, -1):
            row -= 1
            order[row], position[children[slot]], parent[row] = children[slot], row, position[node]


@vector_kernel
def _weigh_root(
    below: np.ndarray, weights: np.ndarray, d_root: np.ndarray, weights_follow: bool
) -> tuple[float, np.ndarray, np.ndarray]:
    """ln sum(weights * L), and its derivatives with respect to ln L and to the weights."""
    K, L = len(weights), below[len(below) - 1]
    seed, d_weights, total, mean = np.zeros(K), np.zeros(K), 0.0, 0.0
    for i in range(K):
        total += weights[i] * L[i]
    for i in range(K):
        d_weights[i] = L[i] / total + d_root[i]
        mean += weights[i] * d_weights[i]
    for i in range(K):
        seed[i] = weights[i] * L[i] / total + (weights[i] * (d_weights[i] - mean) if weights_follow else 0.0)
    return np.log(total), seed, d_weights


@vector_kernel
def _upward(
    states: Any,
    parent: np.ndarray,
    length: np.ndarray,
    evidence: np.ndarray,
    mu: float,
    terms: np.ndarray,
    table: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Clade likelihoods, each branch's vector after each factor of its exp(Qt), and the log of the scale."""
    K, levels = len(states), len(table)
    below, stages = evidence.copy(), np.empty((len(length), levels + 1, K))
    cells, rest, summed = np.zeros(BLOCK, np.int64), np.zeros(BLOCK), np.empty((K, K, PADDED))
    # Each state of a parent has its own exponent, for in a wide polytomy the lead can change hands.
    shrunk, any_shrunk = np.zeros(K, np.int64), False
    scale, log_scale = 1.0, 0.0
    for first in range(0, len(length), BLOCK):
        block = length[first : first + BLOCK]
        log_scale -= sum_block(mu, terms, block, cells, rest, summed)
        for b in range(len(block)):
            e = np.uint64(first + b)
            up = np.uint64(parent[e])
            for i in range(K):
                total = 0.0
                for j in range(K):
                    total += summed[i, j, b] * below[e, j]
                stages[e, 0, i] = total
            for level in range(levels):
                digit = digit_of(cells[b], level)
                for i in range(K):
                    total = 0.0
                    for j in range(K):
                        total += table[level, digit, i, j] * stages[e, level, j]
                    stages[e, level + 1, i] = total
            least = 1.0
            for i in range(K):
                below[up, i] *= stages[e, levels, i]
                least = min(least, below[up, i])
            if least < TINY or below[up, 0] > 1 / TINY:
                any_shrunk |= _shift_exponents(below, up, shrunk)
            if parent[first + b + 1] != parent[e]:
                if any_shrunk:
                    log_scale += _share_exponent(below, up, shrunk)
                    any_shrunk = False
                total = 0.0
                for i in range(K):
                    total += below[up, i]
                for i in range(K):
                    below[up, i] /= total
                scale *= total
                if not TINY < scale < 1 / TINY:
                    log_scale += np.log(scale)
                    scale = 1.0
    return below, stages, log_scale + np.log(scale)


@vector_kernel
def _shift_exponents(below: np.ndarray, node: np.uint64, shrunk: np.ndarray) -> bool:
    shifted = False
    for i in range(len(shrunk)):
        if 0 < below[node, i] < TINY:
            below[node, i] /= TINY
            shrunk[i] += 1
            shifted = True
        elif below[node, i] > 1 / TINY:
            below[node, i] *= TINY
            shrunk[i] -= 1
            shifted = True
    return shifted


@vector_kernel
def _share_exponent(below: np.ndarray, node: np.uint64, shrunk: np.ndarray) -> float:
    least = 2**62
    for i in range(len(shrunk)):
        if below[node, i] > 0:
            least = min(least, shrunk[i])
    for i in range(len(shrunk)):
        below[node, i] *= np.exp(max(shrunk[i] - least, 0) * np.log(TINY))
        shrunk[i] = 0
    return least * np.log(TINY)


@vector_kernel
def _downward(
    states: Any,
    parent: np.ndarray,
    length: np.ndarray,
    below: np.ndarray,
    stages: np.ndarray,
    seed: np.ndarray,
    mu: float,
    terms: np.ndarray,
    table: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Marginals, and the derivatives of the log-likelihood with respect to ``terms`` and ``table``."""
    K, levels = len(states), len(table)
    marginals, d_terms, d_table = np.empty(below.shape), np.zeros(terms.shape), np.zeros(table.shape)
    cells, rest, summed = np.zeros(BLOCK, np.int64), np.zeros(BLOCK), np.empty((K, K, PADDED))
    above, left, right = np.empty((levels + 1, K)), np.empty((K, PADDED)), np.empty((K, PADDED))
    for i in range(K):
        marginals[len(length), i] = seed[i]
    for first in range((len(length) - 1) // BLOCK * BLOCK, -1, -BLOCK):
        block = length[first : first + BLOCK]
        sum_block(mu, terms, block, cells, rest, summed)
        for back in range(len(block)):
            b = np.uint64(len(block) - 1 - back)
            e = np.uint64(first) + b
            up = np.uint64(parent[e])
            # Dividing out this branch's own message leaves what the rest of the tree says of the parent.
            for i in range(K):
                above[0, i] = marginals[up, i] / max(stages[e, levels, i], 1e-300)
            for step in range(levels):
                level = np.uint64(levels - 1 - step)
                digit = np.uint64(digit_of(cells[b], levels - 1 - step))
                for j in range(K):
                    total = 0.0
                    for i in range(K):
                        total += above[step, i] * table[level, digit, i, j]
                    above[step + 1, j] = total
                if digit:
                    for i in range(K):
                        weight = above[step, i]
                        for j in range(K):
                            d_table[level, digit, i, j] += weight * stages[e, level, j]
            for j in range(K):
                total = 0.0
                for i in range(K):
                    total += above[levels, i] * summed[i, j, b]
                marginals[e, j] = total * below[e, j]
                left[j, b], right[j, b] = above[levels, j], below[e, j]
        sum_block_back(rest[: len(block)], left, right, d_terms)
    return marginals, d_terms, d_table
