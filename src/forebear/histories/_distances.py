"""Distances between histories, in which disagreements that lie close together count for more."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forebear._kernel import kernel, vector_kernel
from forebear._limits import check_memory
from forebear._work import run_tasks, workers
from forebear.errors import ForebearError
from forebear.exact._tables import ancestor_states
from forebear.histories._states import modal_history
from forebear.histories._weights import Weights, pair_weights
from forebear.tree._branches import check_tree
from forebear.tree._tree import Tree

_ROWS_AT_ONCE = 500  # the first tile touches every page of the answer, which can hold up Ctrl-C


def phylo_aware_dist_local(
    graph_labels_x: ArrayLike, graph_labels_y: ArrayLike, phylo_dist: ArrayLike
) -> float:
    """The distance between two histories, as in corHMM's function of this name.

    It is the sum of exp(1/d) over the pairs of ancestors at which the histories differ, d being the
    distance between the two ancestors. Histories that differ at only one ancestor are at distance 0,
    so this is not a metric. For every pair of a sample, use `history_distances`.

    Parameters
    ----------
    graph_labels_x, graph_labels_y
        Each ancestor's state in the two histories.
    phylo_dist
        A square table of the number of branches between ancestors, in the same order.

    Examples
    --------
    >>> branches = [[0, 1, 2], [1, 0, 1], [2, 1, 0]]
    >>> round(phylo_aware_dist_local([1, 1, 1], [2, 1, 2], branches), 4)
    1.6487
    """
    x, y = np.ravel(graph_labels_x), np.ravel(graph_labels_y)
    apart = np.asarray(phylo_dist)
    if len(x) != len(y) or apart.shape != (len(x), len(x)):
        raise ForebearError(
            f"The histories have {len(x)} and {len(y)} states, and phylo_dist has shape {apart.shape}. "
            "Give one state, and one row and column of phylo_dist, for each ancestor."
        )
    if pd.isna(x).any() or pd.isna(y).any():
        raise ForebearError("A history has a missing state. Give a state for every ancestor.")
    differing = np.flatnonzero(x != y)
    first, second = differing[np.array(np.triu_indices(len(differing), 1))]
    d = apart[first, second].astype(float)
    if not (d > 0).all():
        bad = np.argmin(d > 0)
        raise ForebearError(
            f"phylo_dist is {d[bad]} in row {first[bad] + 1}, column {second[bad] + 1}, but must be "
            "positive. Count the branches between ancestors; do not add up their lengths."
        )
    return float(np.exp(1 / d).sum())


def phylo_aware_dist_fast() -> Callable[[ArrayLike, ArrayLike, ArrayLike], float]:
    """The function `phylo_aware_dist_local`, for scripts that ask corHMM for a compiled one.

    The fast route to many distances is `history_distances`.

    Examples
    --------
    >>> distance = phylo_aware_dist_fast()
    >>> round(distance([1, 1], [2, 2], [[0, 1], [1, 0]]), 4)
    2.7183
    """
    return phylo_aware_dist_local


def history_distances(state_df: Any, phy: Tree, *, n_jobs: int | None = None) -> np.ndarray:
    """`phylo_aware_dist_local` between every two histories, with d counted in branches.

    Each history is held as its few departures from the commonest state of each ancestor, so the cost
    follows the doubt in the sample and not the size of the tree. Where thousands of ancestors vary,
    exp(1/d) is replaced by a sum of geometric terms that is right to 1e-9, and no table of all pairs
    of ancestors is made.

    Parameters
    ----------
    state_df
        Histories by ancestors, in state numbers, or the result of `compute_joint_ci`. Columns are node
        numbers, or else in their order.
    phy
        The tree. Branch lengths play no part.

    Returns
    -------
    numpy.ndarray
        The distances, condensed as by ``scipy.spatial.distance.pdist``.

    Examples
    --------
    >>> from forebear import Tree
    >>> tree = Tree([[4, 5], [5, 1], [5, 2], [4, 3]], ["Homo", "Pan", "Gorilla"])
    >>> history_distances([[1, 1], [1, 2], [2, 2]], tree).round(3)
    array([0.   , 2.718, 0.   ])
    """
    states = ancestor_states(state_df, check_tree(phy, "phy"))
    n = len(states)
    check_memory(4.0 * n * n, f"The distances among {n:,} histories", "Use fewer histories.")
    distances = np.zeros(n * (n - 1) // 2)
    mode = modal_history(states)
    departs = states != mode
    varying = np.flatnonzero(departs.any(axis=0))
    if len(varying) < 2:
        return distances
    sizes = departs.sum(axis=1)
    weights = pair_weights(phy, varying + phy.Ntip, float(np.mean(sizes**2.0) / sizes.mean()))
    columns = weights.nodes - phy.Ntip
    # From here on 0 is the commonest state, so any other value is a departure.
    codes = np.ascontiguousarray(states[:, columns] ^ mode[columns])
    n_jobs = workers(n_jobs, worth_threads=n * n * (np.mean(sizes**2.0) + 50) > 4e8)
    width = weights.tile
    # The widest tiles go first, and a few at a time, so that finished tiles do not double the memory.
    starts = range(0, n, width)[::-1]
    for batch in range(0, len(starts), 16):
        tasks = starts[batch : batch + 16]
        tiles = run_tasks(_tile, tasks, codes, weights, n_jobs=n_jobs, label="Comparing histories")
        for start, tile in zip(tasks, tiles):
            for first in range(0, len(tile), _ROWS_AT_ONCE):
                _condense(tile, first, start, n, distances)
    return distances


def _tile(start: int, codes: np.ndarray, weights: Weights) -> np.ndarray:
    """Distances from every earlier history to those in one block, as (histories, block).

    With b the departures of a history in the block, the nodes at which it differs from another are
    b + shift, where shift is zero outside the other's departures. So, with W the pair weights,
    twice the distance is b'Wb + 2 shift'Wb + shift'W shift, and Wb is found once.
    """
    block = np.ascontiguousarray(codes[start : start + weights.tile].T)
    departs = (block != 0).astype(float)
    pull = weights.times(departs)
    own, size = np.einsum("vj,vj->j", departs, pull) / 2, departs.sum(axis=0)
    tile = np.empty((start + block.shape[1], block.shape[1]))
    rows = max(1, 4_000_000 // block.size)
    for first in range(0, len(tile), rows):
        others = codes[first : min(first + rows, len(tile))]
        ends = np.count_nonzero(others, axis=1).cumsum()
        nodes = np.flatnonzero(others) % others.shape[1]
        part, n_differing = tile[first : first + rows], np.empty((len(others), block.shape[1]))
        part[:], n_differing[:] = own, size
        shift = np.empty((len(nodes), block.shape[1]), np.int8)
        _shifts(others, ends, nodes, block, pull, shift, part, n_differing)
        weights.add_pairs(ends, nodes, shift, part)
        part[n_differing < 2] = 0
    return tile


@vector_kernel
def _shifts(
    others: np.ndarray,
    ends: np.ndarray,
    nodes: np.ndarray,
    block: np.ndarray,
    pull: np.ndarray,
    shift: np.ndarray,
    distance: np.ndarray,
    n_differing: np.ndarray,
) -> None:
    start = 0
    for i in range(len(ends)):
        for slot in range(start, ends[i]):
            node = nodes[slot]
            state = others[i, node]
            for j in range(block.shape[1]):
                shift[slot, j] = np.int8(block[node, j] != state) - np.int8(block[node, j] != 0)
            for j in range(block.shape[1]):
                distance[i, j] += shift[slot, j] * pull[node, j]
                n_differing[i, j] += shift[slot, j]
        start = ends[i]


@kernel
def _condense(tile: np.ndarray, first: int, start: int, n: int, distances: np.ndarray) -> None:
    for i in range(first, min(first + _ROWS_AT_ONCE, len(tile))):
        offset = i * (2 * n - i - 3) // 2 - 1 + start
        for j in range(max(0, i + 1 - start), tile.shape[1]):
            distances[offset + j] = tile[i, j]
