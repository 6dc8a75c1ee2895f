"""Every tree that ties allow."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear._limits import check_count, check_memory
from forebear._work import Seed, as_generator, run_tasks
from forebear.errors import ForebearError, counted, warn
from forebear.joining._kernels import AT_RANDOM, BY_LABEL, is_cherry
from forebear.joining._matrix import Distances, checked_distances
from forebear.joining._run import Run, is_bionj, random_words, run_workers, usual_runs
from forebear.joining._search import Search, Tie
from forebear.tree._polytomies import splice_out
from forebear.tree._rebuild import Draft, pick
from forebear.tree._splits import Tally
from forebear.tree._tree import Tree

MAX_TREES = 1000


@dataclass(frozen=True, eq=False, repr=False)
class TiedTrees(Sections):
    """What `nj_ties` found.

    Attributes
    ----------
    trees
        One tree for each distinct unrooted topology. The first is that of `nj`. Routes to one
        topology can give different branch lengths; a tree has those of the first route found.
    complete
        Whether these are all the trees. If not, they are a sample, and not a uniform one.
    splits
        A row for each inner branch of any tree, commonest first: the ``tips`` on its smaller side,
        and the ``count`` and ``share`` of ``trees`` that hold it. This is not statistical support.
    consensus
        The strict consensus of ``trees``. That of a sample may hold splits that other trees lack.
    steps
        A row for each tied pair: the number of its ``tie``, the ``step`` (1 is the first join), how
        many pairs tied (``n_pairs``), and the taxa in the two nodes (``left``, ``right``). It lists
        the first 1,000 ties met, and the first 100 pairs of each. When branches are collapsed,
        a set of identical taxa is listed once, not at each of its joins.
    collapsed
        Whether inner branches of length zero were collapsed into polytomies.
    identical
        The sets of taxa that have the same row of distances.
    """

    trees: list[Tree]
    complete: bool
    splits: pd.DataFrame
    consensus: Tree
    steps: pd.DataFrame
    collapsed: bool
    identical: tuple[tuple[str, ...], ...]

    def __repr__(self) -> str:
        n, n_taxa = len(self.trees), self.consensus.Ntip
        trees = f"{counted(n, 'tree')} of {n_taxa:,} taxa"
        if self.steps.empty and self.complete:
            lines = [f"No pairs tie, so there is {trees}."]
        elif self.complete:
            lines = [f"Ties allow {trees}. The list is complete."]
        else:
            lines = [f"A sample of {trees} that ties allow. The list is not complete."]
        if n > 1:
            shared = self.consensus.Nnode - 1
            lines.append(f"Splits in every tree: {shared:,}. In only some: {len(self.splits) - shared:,}.")
        if self.identical:
            lines.append(f"{sum(map(len, self.identical)):,} taxa are identical to another.")
        if self.collapsed:
            lines.append("Inner branches of length zero are collapsed.")
        return "\n".join(lines)

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        doubtful = self.splits[self.splits["share"] < 1]
        return repr(self), [("Splits in only some trees", doubtful)] if len(doubtful) else []


def nj_ties(
    D: Any,
    *,
    labels: Iterable[object] | None = None,
    method: str = "nj",
    collapse: bool | None = None,
    max_trees: int = MAX_TREES,
    max_routes: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> TiedTrees:
    """Every distinct topology that neighbour joining can give, by trying every pair that ties.

    This can be more than any program finds under all orders of the rows, because where a program
    puts a new node decides its later ties. The result does not depend on the order of the rows.

    Parameters
    ----------
    D, labels
        As for `nj`.
    method
        ``"nj"`` or ``"bionj"``.
    collapse
        Whether to collapse inner branches of length zero before comparing trees. Ten identical taxa
        then make one polytomy, not 34 million trees. By default this is done if three or more taxa
        are identical, or if there are identical pairs and the search would otherwise pass a cap.
    max_trees, max_routes
        Caps on the trees kept and on the routes through the ties that are tried. A route costs at
        most one `nj`; the default allows a few seconds of them for each 1,000 of ``max_trees``. Past
        a cap, ties are broken at random instead, ``complete`` is False and a warning says so.
    rng, n_jobs
        The seed and the workers of that sample.

    Examples
    --------
    >>> tied = nj_ties([2, 2, 3, 3, 2, 2], labels="abcd")
    >>> tied
    Ties allow 2 trees of 4 taxa. The list is complete.
    Splits in every tree: 0. In only some: 2.
    >>> tied.splits
         tips  count  share
    0  (a, b)      1    0.5
    1  (a, c)      1    0.5
    """
    distances, bionj = checked_distances(D, labels), is_bionj(method)
    if collapse not in (None, True, False):
        raise ForebearError(f"collapse is {collapse!r}, but must be True, False or None.")
    n, max_trees = len(distances.labels), check_count("max_trees", max_trees)
    usual = usual_runs(n) * max(max_trees, MAX_TREES) // MAX_TREES
    max_routes = usual if max_routes is None else check_count("max_routes", max_routes)
    identical = _identical_taxa(distances)

    def new_search(collapsed: bool) -> Search:
        return Search(distances, bionj, collapsed, max_trees, max_routes)

    search = new_search(any(len(taxa) > 2 for taxa in identical) if collapse is None else collapse)
    complete = search.explore()
    if not complete and collapse is None and identical and not search.collapse:
        search = new_search(True)
        complete = search.explore()
    trees = list(search.trees.values()) if complete else _sample(search, min(usual, max_trees), rng, n_jobs)
    if search.collapse:
        trees = [_without_zero_branches(tree) for tree in trees]
    if not complete:
        many_trees = len(search.trees) > max_trees
        cap = counted(max_trees, "tree") if many_trees else counted(max_routes, "route")
        way_out = "max_trees (--max-trees)" if many_trees or max_routes == usual else "max_routes"
        warn(
            f"The search through the ties passed its cap of {cap}, so the result is a sample of {len(trees):,} "
            f"from random tie-breaks, and there may be others. Raise {way_out} to search further."
        )
    tally = Tally(trees, rooted=False, tip_order=pick(distances.labels, distances.by_label))
    return TiedTrees(
        trees=trees,
        complete=complete,
        splits=_split_table(tally),
        consensus=tally.consensus(1.0),
        steps=_step_table(search.ties, distances),
        collapsed=bool(search.collapse),
        identical=identical,
    )


def _identical_taxa(distances: Distances) -> tuple[tuple[str, ...], ...]:
    order = distances.by_label
    state, n = Run(distances, order, bionj=False).state, len(order)
    sets, taken = [], np.zeros(n, dtype=bool)
    for i in range(n - 1):
        if not taken[i]:
            at_zero = i + 1 + np.flatnonzero(state.d[state.start[i] + i + 1 : state.start[i] + n] == 0)
            same = [j for j in at_zero[state.total[at_zero] == state.total[i]] if is_cherry(state, i, j)]
            if same:
                taken[same] = True
                sets.append(pick(distances.labels, order[[i, *same]]))
    return tuple(sets)


def _sample(search: Search, n_draws: int, rng: Seed, n_jobs: int | None) -> list[Tree]:
    """The tree of `nj`, and those of random tie-breaks, without repeats."""
    n = len(search.distances.labels)
    check_memory(200 * n * n_draws, f"A sample of {n_draws:,} trees", "Reduce max_trees.")
    tasks = [None, *as_generator(rng).spawn(n_draws - 1)]
    shared = (search.distances, search.bionj, search.collapse, random_words(n))
    trees: dict[bytes, Tree] = {}
    for key, tree in run_tasks(_draw, tasks, *shared, n_jobs=run_workers(n, n_jobs), label="Sampling trees"):
        trees.setdefault(key, tree)
    # The search's trees differ only at the last ties, and would swamp a sample that is still growing.
    if 2 * len(trees) <= n_draws:
        trees |= search.trees
    return list(islice(trees.values(), search.max_trees))


def _draw(
    rng: np.random.Generator | None, distances: Distances, bionj: bool, collapse: bool, words: list[int]
) -> tuple[bytes, Tree]:
    if rng is None:
        run = Run(distances, distances.by_label, bionj)
        run.advance(BY_LABEL)
    else:
        # A step chooses among the first few tied pairs, so shuffling gives every pair its chance.
        run = Run(distances, rng.permutation(distances.by_label), bionj)
        run.advance(AT_RANDOM, rng.random(len(words)))
    return run.topology(words, collapse), run.tree()


def _without_zero_branches(tree: Tree) -> Tree:
    zero = tree._length == 0
    zero[: tree.Ntip + 1] = False
    draft = Draft(tree)
    splice_out(draft, zero)
    return draft.finish()


def _split_table(tally: Tally) -> pd.DataFrame:
    order = np.argsort(-tally.count, kind="stable")
    tips, count = tally.members(), tally.count[order]
    return pd.DataFrame(
        {
            "tips": pd.Series(
                [tuple(tally.tip_order[i] for i in tips[split]) for split in order], dtype=object
            ),
            "count": count,
            "share": count / len(tally.trees),
        }
    )


def _step_table(ties: list[Tie], distances: Distances) -> pd.DataFrame:
    order, names = distances.by_label, {}
    for taxa in {taxa for tie in ties for pair in tie.pairs for taxa in pair}:
        packed = np.frombuffer(taxa.to_bytes(len(order) // 8 + 1, "little"), dtype=np.uint8)
        names[taxa] = pick(distances.labels, order[np.unpackbits(packed, bitorder="little")[order] > 0])
    rows = [
        (number, tie.step, tie.n_pairs, names[left], names[right])
        for number, tie in enumerate(ties, 1)
        for left, right in tie.pairs
    ]
    return pd.DataFrame(rows, columns=["tie", "step", "n_pairs", "left", "right"])
