"""The four-point condition."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from forebear._kernel import kernel
from forebear._limits import check_number
from forebear._work import progress_bar
from forebear.joining._matrix import checked_distances

_EVERY_QUARTET = 400  # taxa up to which all quartets are tried by default
_CLIMBS = 20


@dataclass(frozen=True, repr=False)
class Additivity:
    """What `is_additive` found. It is true or false as ``additive`` is.

    Attributes
    ----------
    additive
        Whether the distances are path lengths in some tree with no negative branch.
    quartet
        The labels (a, b, c, d) of the worst quartet, in the order that makes ``sums`` rise. If the
        only fault is a broken triangle inequality, the taxon that gives the short cut appears twice.
    sums
        ab + cd, ac + bd and ad + bc. In a tree the last two are equal.
    violation
        The last sum less the second.
    exhaustive
        Whether every quartet was tried. If not, some other quartet may be worse.
    """

    additive: bool
    quartet: tuple[str, ...]
    sums: tuple[float, ...]
    violation: float
    exhaustive: bool

    def __bool__(self) -> bool:
        return self.additive

    def __repr__(self) -> str:
        if self.additive:
            return "Additive: the distances fit a tree."
        if self.quartet[0] in self.quartet[1:]:
            via = self.quartet[0]
            a, b = sorted(label for label in self.quartet if label != via)
            return f"Not additive. From '{a}' to '{b}' is {self.violation:.6g} shorter by way of '{via}'."
        names = ", ".join(f"'{label}'" for label in self.quartet)
        return (
            f"Not additive. The worst quartet{'' if self.exhaustive else ' found'} is {names}: its two "
            f"largest sums, {self.sums[1]:.6g} and {self.sums[2]:.6g}, differ by {self.violation:.6g}."
        )

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def is_additive(
    D: Any, *, labels: Iterable[object] | None = None, tol: float = 1e-9, exhaustive: bool | None = None
) -> Additivity:
    """Whether distances fit a tree exactly, and the quartet of taxa that fits worst.

    By the four-point condition (Buneman 1974) they do if, for any four taxa, the two largest of the
    three ways to sum two disjoint distances are equal. Neighbour joining then recovers that tree.

    Parameters
    ----------
    D, labels
        As for `nj`.
    tol
        The violation that is put down to rounding, as a share of the largest distance.
    exhaustive
        Whether to try all n**4 / 24 quartets; by default, up to 400 taxa. Otherwise the cost is
        n**2: a set of quartets is tried that must hold a violation if any quartet does, and the
        worst of them are made worse by changing one taxon at a time.

    Examples
    --------
    >>> bool(is_additive([4, 5, 10, 7, 12, 9]))
    True
    >>> is_additive([2, 2, 3, 3, 2, 2], labels="abcd")
    Not additive. The worst quartet is 'a', 'b', 'c', 'd': its two largest sums, 4 and 6, differ by 2.
    """
    distances = checked_distances(D, labels)
    tol = check_number("tol", tol, least=0)
    d, allowed = distances.square(), tol * distances.largest
    exhaustive = len(d) <= _EVERY_QUARTET if exhaustive is None else bool(exhaustive)
    if len(d) == 3:
        worst = _worst_triangle(d)
    else:
        worst = _worst_of_all(d) if exhaustive else _worst_by_climbing(d)
        if _violation(d, worst) <= allowed and _violation(d, triangle := _worst_triangle(d)) > allowed:
            worst = triangle
    a, others = worst[0], np.array(worst[1:])
    sums = _sums(d, *worst)
    order = np.argsort(sums, kind="stable")
    quartet = tuple(distances.labels[row] for row in distances.by_label[[a, *others[order]]])
    violation = float(_violation(d, worst))
    return Additivity(violation <= allowed, quartet, tuple(sums[order].tolist()), violation, exhaustive)


def _sums(d: np.ndarray, a: int, b: int, c: int, e: int | slice) -> np.ndarray:
    return np.array([d[a, b] + d[c, e], d[a, c] + d[b, e], d[a, e] + d[b, c]])


def _violation(d: np.ndarray, quartet: tuple[Any, ...]) -> Any:
    """For one quartet; or for many, if the last taxon is a slice."""
    x, y, z = _sums(d, *quartet)
    high = np.maximum(x, y)
    return abs(high - np.maximum(np.minimum(x, y), z))


def _best_fourth(
    d: np.ndarray, three: tuple[int, ...], stop: int | None = None
) -> tuple[float, tuple[int, ...]]:
    """The worst violation, and its quartet, among three taxa and any other before ``stop``."""
    gaps = _violation(d, (*three, slice(stop)))
    gaps[[taxon for taxon in three if taxon < len(gaps)]] = -1
    return gaps.max(), (*three, int(gaps.argmax()))


def _worst_of_all(d: np.ndarray) -> tuple[int, ...]:
    worst, three = -1.0, (0, 1, 2)
    for a in progress_bar(range(len(d) - 3), label="Quartets"):
        for b in range(a + 1, len(d) - 2):
            gap, c = _worst_with(d, a, b)
            if gap > worst:
                worst, three = gap, (a, b, c)
    return tuple(sorted(_best_fourth(d, three)[1]))


@kernel
def _worst_with(d: np.ndarray, a: int, b: int) -> tuple[float, int]:
    """The worst violation among quartets a < b < c < e, and its c."""
    worst, third, ab = np.int64(-1), 0, d[a, b]
    for c in range(b + 1, len(d) - 1):
        ac, bc, from_a, from_b, from_c = d[a, c], d[b, c], d[a, c + 1 :], d[b, c + 1 :], d[c, c + 1 :]
        top = np.int64(0)
        for e in range(len(from_a)):
            x, y, z = ab + from_c[e], ac + from_b[e], bc + from_a[e]
            # Positive floats sort as their bits do, and a maximum of integers vectorises.
            top = max(top, np.float64(abs(max(x, y) - max(min(x, y), z))).view(np.int64))
        if top > worst:
            worst, third = top, c
    return np.int64(worst).view(np.float64), third


def _worst_by_climbing(d: np.ndarray) -> tuple[int, ...]:
    # Seen from taxon 0, a tree can be grown taxon by taxon, each beside the earlier one with which it
    # shares the longest path. The matrix is additive if each then agrees with all the earlier ones.
    starts = [_best_fourth(d, (0, 1 + int((d[0, 1:i] - d[i, 1:i]).argmax()), i), i) for i in range(3, len(d))]
    climbed = []
    for gap, quartet in sorted(starts)[-_CLIMBS:]:
        while (step := max(_best_fourth(d, quartet[:k] + quartet[k + 1 :]) for k in range(4)))[0] > gap:
            gap, quartet = step
        climbed.append((gap, quartet))
    return tuple(sorted(max(climbed)[1]))


def _worst_triangle(d: np.ndarray) -> tuple[int, ...]:
    """Given the four-point condition, the tip with the most negative branch, twice, and two others."""
    found = []
    for i in range(len(d)):
        j = (i + 1) % len(d)
        excess = d[j] - d[i] - d[i, j]
        excess[[i, j]] = -np.inf
        found.append((excess.max(), (i, i, j, int(excess.argmax()))))
    return max(found)[1]
