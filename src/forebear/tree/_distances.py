"""Distances along the tree between all pairs of tips or nodes."""

import numpy as np
import pandas as pd

from forebear._kernel import kernel
from forebear._limits import check_memory
from forebear.errors import warn
from forebear.tree._branches import check_tree
from forebear.tree._queries import node_depths
from forebear.tree._tree import Tree

CELLS_A_CALL = 2**26
_TEXT = pd.Index([""]).dtype  # to infer it each time takes longer than a small tree's distances


def cophenetic(x: Tree) -> pd.DataFrame:
    """The length of the path between each pair of tips, labelled by name, as in ape.

    The table is exactly symmetric, and takes 8 bytes a cell. Without branch lengths, each branch
    counts as 1, with a warning.

    Examples
    --------
    >>> cophenetic(Tree([[4, 5], [5, 1], [5, 2], [4, 3]], "ABC", [2, 6, 6, 8]))
          A     B     C
    A   0.0  12.0  16.0
    B  12.0   0.0  16.0
    C  16.0  16.0   0.0
    """
    distances = path_lengths(_with_lengths(check_tree(x, "x")), x.Ntip)
    names = pd.Index(x.tip_label, dtype=_TEXT)
    return pd.DataFrame(distances, index=names, columns=names, copy=False)


def dist_nodes(x: Tree, fail_if_no_length: bool = False) -> pd.DataFrame:
    """The length of the path between each pair of nodes, tips included, labelled by number, as in ape.

    The root edge is left out. Without branch lengths, each branch counts as 1, with a warning, or
    with ``fail_if_no_length`` there is an error.

    Examples
    --------
    >>> float(dist_nodes(Tree([[4, 5], [5, 1], [5, 2], [4, 3]], "ABC", [2, 6, 6, 8])).loc[5, 3])
    10.0
    """
    n_nodes = len(check_tree(x, "x").edge) + 1
    distances = path_lengths(x if fail_if_no_length else _with_lengths(x), n_nodes)
    numbers = pd.RangeIndex.from_range(range(1, n_nodes + 1))
    return pd.DataFrame(distances, index=numbers, columns=numbers, copy=False)


def _with_lengths(tree: Tree) -> Tree:
    if tree.edge_length is not None:
        return tree
    warn("The tree has no branch lengths, so each branch counts as 1.")
    return tree.replace(edge_length=np.ones(len(tree.edge)))


def path_lengths(tree: Tree, n: int) -> np.ndarray:
    """Distances among the first ``n`` 0-based nodes."""
    depth, layout = node_depths(tree), tree._layout
    check_memory(8 * n * n, f"The distances among {n:,} nodes", "Take a part of the tree with keep_tip.")
    distances = np.empty((n, n))
    step = max(1, CELLS_A_CALL // len(depth))
    for start in range(0, n, step):
        _fill_rows(distances[start : start + step], start, layout.parent, layout.preorder, depth)
    return distances


@kernel
def _fill_rows(
    rows: np.ndarray, start: int, parent: np.ndarray, preorder: np.ndarray, depth: np.ndarray
) -> None:
    """Climb from each node. Whatever an ancestor's clade adds to the last one meets the node there."""
    # In preorder every clade is a run, from ``first`` to ``end``, of the nodes wanted.
    nodes, first, end = np.empty(len(parent), np.uint64), np.empty_like(parent), np.empty_like(parent)
    count = 0
    for node in preorder:
        nodes[count], first[node] = node, count
        count += node < rows.shape[1]
        end[node] = count
    for node in preorder[:0:-1]:
        end[parent[node]] = max(end[parent[node]], end[node])

    for row in range(len(rows)):
        node = ancestor = start + row
        low = high = np.uint64(first[node])
        while ancestor >= 0:
            base, lower, higher = depth[ancestor], np.uint64(first[ancestor]), np.uint64(end[ancestor])
            climb = depth[node] - base
            for slot in range(lower, low):
                rows[row, nodes[slot]] = climb + (depth[nodes[slot]] - base)
            for slot in range(high, higher):
                rows[row, nodes[slot]] = climb + (depth[nodes[slot]] - base)
            low, high, ancestor = lower, higher, parent[ancestor]
