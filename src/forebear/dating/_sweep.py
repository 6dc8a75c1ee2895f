"""What must be learned tree by tree, found in one pass that changes only the edges that differ."""

import numpy as np
import tskit

from forebear._kernel import inline_kernel, kernel

_TREES_PER_CALL = 500  # few, since each changed edge costs the depth of its tree


def _first_in_each_tree(ts: tskit.TreeSequence, positions: np.ndarray) -> np.ndarray:
    """Where each tree's share of some rising positions starts. The end of the genome is one more tree."""
    return np.searchsorted(positions, np.append(ts.breakpoints(as_array=True), np.inf))


def _changes(ts: tskit.TreeSequence) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Edges in the order in which they leave and enter, and where each tree's share of them starts."""
    leaving, entering = ts.indexes_edge_removal_order, ts.indexes_edge_insertion_order
    first_leaving = _first_in_each_tree(ts, ts.edges_right[leaving])
    return leaving, first_leaving, entering, _first_in_each_tree(ts, ts.edges_left[entering])


def child_range(ts: tskit.TreeSequence) -> tuple[np.ndarray, np.ndarray]:
    """The fewest and the most children that each node has in any tree where it has some."""
    fewest, most, now = np.zeros((3, ts.num_nodes), dtype=np.int32)
    _count_children(ts.edges_parent, *_changes(ts), fewest, most, now)
    return fewest, most


@kernel
def _count_children(
    parent: np.ndarray,
    leaving: np.ndarray,
    first_leaving: np.ndarray,
    entering: np.ndarray,
    first_entering: np.ndarray,
    fewest: np.ndarray,
    most: np.ndarray,
    now: np.ndarray,
) -> None:
    for tree in range(len(first_leaving) - 1):
        for settled in range(2):
            for order, first, step in ((leaving, first_leaving, -1), (entering, first_entering, 1)):
                for slot in range(first[tree], first[tree + 1]):
                    node = parent[order[slot]]
                    if not settled:
                        now[node] += step
                    elif now[node] > 0:
                        fewest[node] = min(fewest[node], now[node]) if most[node] else now[node]
                        most[node] = max(most[node], now[node])


def integrate_over_clades(
    ts: tskit.TreeSequence, by_size: np.ndarray, ruler: np.ndarray, present: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Integrals along the genome of ``by_size[k]``, where k is the number of samples below a node.

    ``by_size`` is (samples + 1, columns), and ``ruler`` measures the genome at each breakpoint. Where
    a tree has only ``present[tree]`` of the samples, its clades are scaled up to the full number.

    Returns the integrals for the child of each edge, those for each node while it has no parent,
    and k for each mutation.
    """
    size = np.zeros(ts.num_nodes, dtype=np.int32)
    size[ts.samples()] = 1
    above, since = np.full(ts.num_nodes, -1, dtype=np.int32), np.zeros(ts.num_nodes, dtype=np.int32)
    totals = np.zeros((ts.num_edges + ts.num_nodes, by_size.shape[1]))
    present = np.full(ts.num_trees + 1, ts.num_samples) if present is None else present
    first_mutation = _first_in_each_tree(ts, ts.sites_position[ts.mutations_site])
    carriers = np.zeros(ts.num_mutations)
    arrays = ts.edges_parent, ts.edges_child, *_changes(ts), ts.mutations_node, first_mutation, carriers
    state = by_size, np.array(ruler), present, size, above, since, totals
    for start in range(0, ts.num_trees + 1, _TREES_PER_CALL):
        _integrate(start, min(start + _TREES_PER_CALL, ts.num_trees + 1), *arrays, *state)
    # A sample still counts itself after its last edge has gone.
    totals[ts.num_edges :] += (ruler[-1] - ruler[since])[:, None] * by_size[size]
    return totals[: ts.num_edges], totals[ts.num_edges :], carriers


@kernel
def _integrate(
    start: int,
    stop: int,
    parent: np.ndarray,
    child: np.ndarray,
    leaving: np.ndarray,
    first_leaving: np.ndarray,
    entering: np.ndarray,
    first_entering: np.ndarray,
    mutated: np.ndarray,
    first_mutation: np.ndarray,
    carriers: np.ndarray,
    by_size: np.ndarray,
    ruler: np.ndarray,
    present: np.ndarray,
    size: np.ndarray,
    above: np.ndarray,
    since: np.ndarray,
    totals: np.ndarray,
) -> None:
    for tree in range(start, stop):
        for order, first, step in ((leaving, first_leaving, -1), (entering, first_entering, 1)):
            for slot in range(first[tree], first[tree + 1]):
                edge = order[slot]
                lowest = node = child[edge]
                moved = step * size[node]
                while True:
                    if since[node] != tree:
                        row = above[node] if above[node] >= 0 else len(parent) + node
                        k = _among_all(size[node], present[since[node]], len(by_size) - 1)
                        for column in range(by_size.shape[1]):
                            totals[row, column] += (ruler[tree] - ruler[since[node]]) * by_size[k, column]
                        since[node] = tree
                    if node == lowest:
                        above[node] = edge if step > 0 else -1
                        node = parent[edge]
                        continue
                    size[node] += moved
                    if above[node] < 0:
                        break
                    node = parent[above[node]]
        for mutation in range(first_mutation[tree], first_mutation[tree + 1]):
            carriers[mutation] = size[mutated[mutation]]


@inline_kernel
def _among_all(k: int, present: int, n: int) -> int:
    """The clade among n samples that is as old, on average, as k among those present."""
    if present == n or k < 2:
        return k
    return n if k >= present else min(n - 1, int(1.5 + (k - 1) * n / present))
