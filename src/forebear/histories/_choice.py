"""Ward's tree of a consensus, where to cut it, and whether the pieces are distinct."""

from typing import NamedTuple

import numpy as np

from forebear.histories._agreement import disagreement
from forebear.histories._valleys import CLEAR, FAR, centres, distinct_groups, joined
from forebear.histories._ward import cut, ward

_FINEST_PROPOSAL = 12  # clusters
_LEAST_PURITY = 0.9
_GAP_AMONG_FEW = 3.0  # the least distance between groups, over the greatest within one


class Choice(NamedTuple):
    """``n_distinct`` counts the groups with valleys between them, whatever number was asked for."""

    clusters: np.ndarray
    linkage: np.ndarray
    distinct: bool
    n_distinct: int


def choose(labels: np.ndarray, points: np.ndarray, k: int | None, keep_gaps: bool) -> Choice:
    """From (seeds, points) labels. With a ``k`` it is the published cut, unless that would bridge wide gaps."""
    linkage = ward(disagreement(labels))
    cuts = [cut(linkage, size) == np.arange(1, size + 1)[:, None] for size in range(2, _FINEST_PROPOSAL + 1)]
    groups = distinct_groups(
        points, np.array(list({mask.tobytes(): mask for mask in np.vstack(cuts)}.values()))
    )
    kept = groups
    if k is not None and not (keep_gaps and k == groups.max() == joined(points, groups, CLEAR).max()):
        kept = joined(points, groups, FAR if keep_gaps else np.inf)
    if kept.max() > 1:
        linkage = _ward_within(disagreement(labels), kept, centres(points, kept))
    return _judged(linkage, groups, k)


def choose_among_few(distances: np.ndarray, linkage: np.ndarray, k: int | None) -> Choice:
    """Too few points show no valley, so only a wide gap between groups of two or more counts."""
    n = len(linkage) + 1
    groups = np.ones(n, np.int64)
    for size in range(2, n // 2 + 1) if distances.any() else ():
        clusters = cut(linkage, size)
        together = np.equal(*clusters[np.array(np.triu_indices(n, 1))])
        gap = distances[~together].min() > _GAP_AMONG_FEW * distances[together].max()
        groups = clusters if gap and np.bincount(clusters)[1:].min() > 1 else groups
    return _judged(linkage, groups, k)


def _judged(linkage: np.ndarray, groups: np.ndarray, k: int | None) -> Choice:
    """Clusters are distinct if they hardly divide any of the distinct groups."""
    n_distinct = int(groups.max())
    k = k or n_distinct
    clusters = cut(linkage, k)
    undivided = sum(np.bincount(clusters[groups == group]).max() for group in range(1, n_distinct + 1))
    return Choice(
        clusters, linkage, bool(1 < k <= n_distinct and undivided >= _LEAST_PURITY * len(groups)), n_distinct
    )


def _ward_within(apart: np.ndarray, groups: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """Ward's tree, in which the groups join last, those with the nearest ``middles`` first. Overwrites ``apart``."""
    n, n_joins = len(groups), len(middles) - 1
    gap = np.linalg.norm(middles - middles[:, None], axis=2)
    # No height within a group can pass sqrt(n), since no two points are more than 1 apart.
    by_point = (gap * 2 * np.sqrt(n) / gap[gap > 0].min())[:, groups - 1]
    start = 0
    for i, group in enumerate(groups.tolist(), start=1):
        apart[start : start + n - i] += by_point[group - 1, i:]
        start += n - i
    linkage = ward(apart)
    top = linkage[-n_joins:, 2]
    top[:] = max(linkage[-n_joins - 1, 2], 1) * (1.1 + 0.4 * top / top[-1])  # so that a figure shows both
    return linkage
