"""Ward's tree, by following chains of nearest neighbours (Müllner 2011), and cuts through it.

SciPy gives the same tree, but deaf to Ctrl-C for as long as it takes: many seconds on a large sample.
"""

import numpy as np

from forebear._kernel import kernel
from forebear.histories._states import by_first_appearance

CELLS_AT_ONCE = 2**22


def ward(distances: np.ndarray) -> np.ndarray:
    """The linkage of condensed distances, as SciPy's "ward" and R's ward.D2. Overwrites ``distances``."""
    n = round((1 + np.sqrt(1 + 8 * len(distances))) / 2)
    size, live, chain = np.ones(n), np.arange(n), np.zeros(n + 1, np.int64)
    # The distance between clusters i < j is at row[i] + j.
    row = live * (2 * n - live - 3) // 2 - 1
    joins, depth, stride = np.empty((n - 1, 4)), 0, 1 + CELLS_AT_ONCE // n
    for first in range(0, n - 1, stride):
        depth = _join(distances, row, size, live[: n - first], chain, depth, joins[first : first + stride])
    joins = joins[np.argsort(joins[:, 2], kind="stable")]
    _number_clusters(joins, np.arange(2 * n - 1), np.ones(2 * n - 1))
    return joins


def cut(linkage: np.ndarray, k: int) -> np.ndarray:
    """Exactly ``k`` groups, even where heights tie, numbered from 1 by first appearance."""
    n = len(linkage) + 1
    above = np.arange(2 * n - 1)
    above[linkage[: n - k, :2].astype(np.int64)] = np.arange(n, 2 * n - k)[:, None]
    while (above != (higher := above[above])).any():
        above = higher
    return by_first_appearance(above[:n])


@kernel
def _join(
    apart: np.ndarray,
    row: np.ndarray,
    size: np.ndarray,
    live: np.ndarray,
    chain: np.ndarray,
    depth: int,
    joins: np.ndarray,
) -> int:
    """Make the next joins, each cluster going by its last point. Gives the length of the chain that is left."""
    for done in range(len(joins)):
        n_live = len(live) - done
        if depth == 0:
            chain[0], depth = live[0], 1
        while True:
            one = chain[depth - 1]
            # A tie goes to the cluster that led here, so that the chain cannot circle.
            before = other = chain[depth - 2] if depth > 1 else -1
            gap = apart[row[min(one, other)] + max(one, other)] if depth > 1 else np.inf
            for slot in range(n_live):
                i = live[slot]
                if i != one and apart[row[min(one, i)] + max(one, i)] < gap:
                    other, gap = i, apart[row[min(one, i)] + max(one, i)]
            if other == before:
                break
            chain[depth] = other
            depth += 1
        depth -= 2

        gone, kept = min(one, other), max(one, other)
        joins[done, 0], joins[done, 1], joins[done, 2] = gone, kept, gap
        for slot in range(n_live - 1):
            i = live[slot] = live[slot + (live[slot] >= gone)]
            if i != kept:
                cell = row[min(kept, i)] + max(kept, i)
                a, b = apart[row[min(gone, i)] + max(gone, i)], apart[cell]
                share = 1 / (size[gone] + size[kept] + size[i])
                apart[cell] = np.sqrt(
                    (size[i] + size[gone]) * share * a * a
                    + (size[i] + size[kept]) * share * b * b
                    - size[i] * share * gap * gap
                )
        size[kept] += size[gone]
    return depth


@kernel
def _number_clusters(joins: np.ndarray, above: np.ndarray, size: np.ndarray) -> None:
    """Name the two sides of each join by the joins that made them, and count their points."""
    for number in range(len(joins)):
        made, low, high = len(joins) + 1 + number, len(above), 0
        for side in range(2):
            cluster = int(joins[number, side])
            while above[cluster] != cluster:
                above[cluster], cluster = made, above[cluster]
            above[cluster], low, high = made, min(low, cluster), max(high, cluster)
        size[made] = size[low] + size[high]
        joins[number, 0], joins[number, 1], joins[number, 3] = low, high, size[made]
