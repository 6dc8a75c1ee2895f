"""The tree under each order of the rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear._limits import check_count, check_memory
from forebear._work import Seed, as_generator, run_tasks
from forebear.joining._kernels import AS_APE
from forebear.joining._matrix import Distances, checked_distances
from forebear.joining._run import Run, is_bionj, random_words, run_workers, usual_runs
from forebear.tree._tree import Tree

_FEW_TAXA = 7
_SAMPLE = 1000


@dataclass(frozen=True, eq=False, repr=False)
class RowOrders(Sections):
    """What `nj_orders` found.

    Attributes
    ----------
    trees
        The tree under each order tried, starting with the order given. Its ``tip_label`` is that order.
    orders
        A row for each of ``trees``: the ``order`` of the labels and the number of the ``topology``.
    topologies
        One tree for each distinct unrooted topology, numbered from 1 by first appearance.
    counts
        How many orders gave each topology. This describes ape's way of scanning, and is not support.
    complete
        Whether every order was tried.
    """

    trees: list[Tree]
    orders: pd.DataFrame
    topologies: list[Tree]
    counts: pd.Series
    complete: bool

    def __repr__(self) -> str:
        n, counts = len(self.topologies), self.counts.tolist()
        tried = f"{'All' if self.complete else 'A sample of'} {len(self.trees):,} orders of the rows"
        if n == 1:
            return f"{tried} gave 1 topology."
        shown = ", ".join(map(str, counts[:10])) + (", ..." if n > 10 else "")
        return f"{tried} gave {n:,} topologies, in {shown} orders."

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        return repr(self), [("Orders that gave each topology", self.counts.to_frame())]


def nj_orders(
    D: Any,
    *,
    labels: Iterable[object] | None = None,
    method: str = "nj",
    max_orders: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> RowOrders:
    """The tree that ape's scan gives under each order of the rows, grouped by topology.

    This shows what reordering a file does to a program that takes the first tied pair. To find the
    trees themselves use `nj_ties`, which is quicker and misses none.

    Parameters
    ----------
    D, labels
        As for `nj`.
    method
        ``"nj"`` or ``"bionj"``.
    max_orders
        If there are more orders than this, as many are drawn without repeats. By default all are tried
        for up to seven taxa. For more, 1,000 are drawn, or as many as take a few seconds.
    rng, n_jobs
        The seed of the draws, and the workers.

    Examples
    --------
    >>> nj_orders([2, 2, 3, 3, 2, 2])
    All 24 orders of the rows gave 2 topologies, in 12, 12 orders.
    """
    distances, bionj = checked_distances(D, labels), is_bionj(method)
    n = len(distances.labels)
    possible = math.factorial(min(n, 20))
    if max_orders is None:
        max_orders = possible if n <= _FEW_TAXA else min(_SAMPLE, usual_runs(n))
    n_orders = min(check_count("max_orders", max_orders), possible)
    check_memory(n_orders * (1000 + 100 * n), f"The trees of {n_orders:,} orders", "Reduce max_orders.")
    orders = list(permutations(range(n))) if n_orders == possible else _draw_orders(n, n_orders, rng)
    shared = (distances, bionj, random_words(n))
    results = run_tasks(_join_in_order, orders, *shared, n_jobs=run_workers(n, n_jobs), label="Joining")
    trees = [tree for _, tree in results]
    number: dict[bytes, int] = {}
    topology = np.array([number.setdefault(key, len(number) + 1) for key, _ in results])
    numbers, first, counts = np.unique(topology, return_index=True, return_counts=True)
    return RowOrders(
        trees=trees,
        orders=pd.DataFrame({"order": [tree.tip_label for tree in trees], "topology": topology}),
        topologies=[trees[row] for row in first],
        counts=pd.Series(counts, index=pd.Index(numbers, name="topology"), name="orders"),
        complete=n_orders == possible,
    )


def _draw_orders(n: int, n_orders: int, rng: Seed) -> list[tuple[int, ...]]:
    generator, orders = as_generator(rng), {tuple(range(n)): None}
    while len(orders) < n_orders:
        orders[tuple(generator.permutation(n).tolist())] = None
    return list(orders)


def _join_in_order(
    order: tuple[int, ...], distances: Distances, bionj: bool, words: list[int]
) -> tuple[bytes, Tree]:
    run = Run(distances, np.array(order), bionj, reordered=True, scanning=True)
    run.advance(AS_APE)
    return run.topology([words[row] for row in order]), run.tree()
