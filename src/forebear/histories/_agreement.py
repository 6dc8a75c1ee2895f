"""How far several clusterings agree."""

import numpy as np

from forebear._kernel import kernel

_COMPARISONS_AT_ONCE = 2e9  # lets Ctrl-C in


def disagreement(labels: np.ndarray) -> np.ndarray:
    """Condensed: the share of (seeds, points) labels that do not put two points in one cluster. 0 is noise."""
    n_seeds, n = labels.shape
    labels, shares = np.ascontiguousarray(labels), np.empty(n * (n - 1) // 2)
    # Writing a cell of fresh memory costs about 100 comparisons.
    rows = max(1, int(_COMPARISONS_AT_ONCE / (n * (n_seeds + 100))))
    for first in range(0, n, rows):
        _count_agreement(labels, first, min(first + rows, n), np.empty(n, np.int32), shares)
    return shares


def adjusted_rand(one: np.ndarray, other: np.ndarray) -> float:
    """Hubert and Arabie's index of two labellings from 0 or 1 up: 1 if they agree, about 0 by chance."""

    def pairs(labels: np.ndarray) -> float:
        sizes = np.unique(labels, return_counts=True)[1].astype(float)
        return float(sizes @ (sizes - 1))

    first, second, both = pairs(one), pairs(other), pairs(one * (other.max() + 1) + other)
    expected = first * second / max(len(one) * (len(one) - 1.0), 1)
    most = (first + second) / 2
    return (both - expected) / (most - expected) if most > expected else 1.0


@kernel
def _count_agreement(
    labels: np.ndarray, first: int, last: int, count: np.ndarray, shares: np.ndarray
) -> None:
    n_seeds, n = labels.shape
    for i in range(first, last):
        n_later = n - 1 - i
        for j in range(n_later):
            count[j] = 0
        for seed in range(n_seeds):
            own = labels[seed, i]
            if own:
                for j in range(n_later):
                    count[j] += labels[seed, np.uint64(i + 1 + j)] == own
        for j in range(n_later):
            shares[np.uint64(i * (2 * n - i - 1) // 2 + j)] = (n_seeds - count[j]) / n_seeds
