"""One run of joins, from a checked matrix to a Tree."""

import math
from functools import cached_property

import numpy as np

from forebear._work import progress_bar, workers
from forebear.errors import check_choice
from forebear.joining import _kernels
from forebear.joining._kernels import ADDITIVE, FAR, GLANCE, LEFT, STOP, TOLERANCE
from forebear.joining._matrix import Distances
from forebear.tree._rebuild import depth_first, pick, trusted_tree
from forebear.tree._tree import Tree

_NO_CHANCE = np.empty(0)
_BAND = 2048  # rows prepared in one call of a kernel
_SLOW = 4000  # taxa from which a run is worth a progress bar


class Run:
    """Joins on a copy of the matrix whose slots hold the taxa in ``order``.

    With ``reordered``, the run behaves as if the matrix had been given in that order. ``scanning``
    prepares it for the rule AS_APE.
    """

    def __init__(
        self,
        distances: Distances,
        order: np.ndarray,
        bionj: bool,
        *,
        reordered: bool = False,
        scanning: bool = False,
    ) -> None:
        n = len(order)
        # A distance must fit in 51 bits of quanta, and a row's sum in 62.
        exponent = max(math.frexp(distances.largest)[1], -1000) - min(51, 62 - n.bit_length())
        quantum = math.ldexp(1.0, exponent)
        start, total, u, bound = np.zeros((4, n), dtype=np.int64)
        node = np.arange(n) if reordered else order.copy()
        self.labels = pick(distances.labels, order) if reordered else distances.labels
        self.route = np.empty((n - 3, 2), dtype=np.int64)
        self.state = _kernels.State(
            d=distances.triangle(order),
            start=start,
            total=total,
            u=u,
            bound=bound,
            reach=np.full(n, -FAR),
            node=node,
            place=n + node,
            lift=np.zeros(n),
            reals=np.empty((2, n)),
            wholes=np.empty(2 * n, dtype=np.int64),
            joined=np.empty((n - 3, 2), dtype=np.int64),
            length=np.zeros(2 * n - 2),
            status=np.array([n, n, 0, 0, 1, scanning, scanning]),
            magic=1.5 * 2**52 * quantum,
            coarse=1.5 * 2**52 * quantum * 2 ** (n.bit_length() + 6),
            quantum=quantum,
            bionj=bionj,
        )
        for fill in (_kernels.begin, _kernels.find_bounds):
            for first in range(0, n, _BAND):
                fill(self.state, first, min(first + _BAND, n))

    @property
    def n_joins(self) -> int:
        """How many joins have been made."""
        return len(self.labels) - int(self.state.status[LEFT])

    @cached_property
    def pairs(self) -> np.ndarray:
        """Room for every pair to tie. Only the part that is written takes memory."""
        return np.empty((len(self.state.d), 2), dtype=np.int32)

    def follow(self, route: np.ndarray) -> None:
        """Make the given joins, each a pair of slots."""
        done = self.n_joins
        self.route[done : done + len(route)] = route
        for first in range(done, done + len(route), 256):
            _kernels.follow(self.state, self.route[first : min(first + 256, done + len(route))])

    def advance(self, rule: int, chance: np.ndarray = _NO_CHANCE, n_joins: int | None = None) -> int:
        """Make ``n_joins``, or all, and return 0. Under the rule STOP, halt at a tie and count its ``pairs``."""
        pairs = self.pairs if rule == STOP else np.empty((GLANCE, 2), dtype=np.int32)
        status, count = self.state.status, 0
        bar = progress_bar(label="Joining", total=len(self.route)) if status[LEFT] >= _SLOW else None
        end = 3 if n_joins is None else max(3, int(status[LEFT]) - n_joins)
        while status[LEFT] > end and not count:
            # Even if every step reads the whole matrix, Ctrl-C is heard within about a second.
            until = max(end, int(status[LEFT] - 1 - 2**26 // status[LEFT] ** 2))
            count = _kernels.advance(self.state, rule, until, pairs, chance, self.route)
            if bar is not None:
                bar.update(self.n_joins - bar.n)
        if bar is not None:
            bar.close()
        return count

    @cached_property
    def length(self) -> np.ndarray:
        """The branch above each node of the finished tree."""
        state = self.state
        ab, ac, bc = state.d[:3]
        length = state.length.copy()
        length[state.node[:3]] = np.array([ab + ac - bc, ab + bc - ac, ac + bc - ab]) / 2 - state.lift[:3]
        # Rounding must not make a branch of length zero negative.
        length[abs(length) <= TOLERANCE * state.quantum] = 0
        return length

    def is_only_tree(self, collapse: bool) -> bool:
        """Whether the finished tree fits the matrix exactly, so that every route must end in it."""
        inner = self.length[len(self.labels) + 1 :]
        return bool(self.state.status[ADDITIVE] and (inner >= 0 if collapse else inner > 0).all())

    def topology(self, words: list[int], collapse: bool = False) -> bytes:
        """A key that finished trees share if their splits are the same. Each taxon has a random word."""
        n, whole = len(words), sum(words)
        clade = words + [0] * (n - 2)
        for step, (left, right) in enumerate(self.state.joined.tolist()):
            clade[-1 - step] = clade[left] + clade[right]
        keys = np.array([min(key, whole - key) % 2**64 for key in clade[n + 1 :]], dtype=np.uint64)
        return np.sort(keys[self.length[n + 1 :] != 0] if collapse else keys).tobytes()

    def tree(self) -> Tree:
        """The finished tree, with ape's node numbers and order of branches."""
        state, n = self.state, len(self.labels)
        last_three = state.node[(-state.place[:3]).argsort()]
        below = np.concatenate((last_three, state.joined.ravel()))
        parent = np.full(2 * n - 2, n)
        parent[below[3:]] = np.arange(2 * n - 3, n, -1).repeat(2)
        nodes = depth_first(parent, below, n)[1:]
        edge = np.column_stack((parent[nodes], nodes)) + 1
        return trusted_tree(edge, self.labels, edge_length=self.length[nodes])


def usual_runs(n: int) -> int:
    """How many runs on n taxa fit in a few seconds, by a fixed reckoning so that results repeat."""
    return max(10, 500_000_000 // (25_000 + 1000 * n + n * n))


def run_workers(n_taxa: int, n_jobs: int | None) -> int | None:
    """Small runs are spent in Python, and each large one holds its own copy of the matrix."""
    return workers(n_jobs, worth_threads=300 <= n_taxa <= 5000)


def is_bionj(method: str) -> bool:
    """Whether a checked ``method`` is BIONJ."""
    check_choice("method", method, ("nj", "bionj"))
    return method == "bionj"


def random_words(n: int) -> list[int]:
    """A fixed word for each taxon. Sums of them tell sets of taxa apart."""
    return np.random.default_rng(0).integers(2**64, size=n, dtype=np.uint64).tolist()
