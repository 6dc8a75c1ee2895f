"""Neighbour joining and BIONJ."""

from collections.abc import Iterable
from typing import Any

from forebear.errors import check_choice, warn
from forebear.joining._kernels import AS_APE, BY_LABEL, RIVAL_STEP, TIED_STEP
from forebear.joining._matrix import Distances, checked_distances
from forebear.joining._run import Run
from forebear.joining._search import Search
from forebear.tree._tree import Tree


def nj(D: Any, *, labels: Iterable[object] | None = None, ties: str = "label") -> Tree:
    """The neighbour-joining tree of a distance matrix (Saitou and Nei 1987; Studier and Keppler 1988).

    Where no pairs tie, this is the tree of ape's ``nj``, with its lengths and node numbers. The
    search is exact and in float64. Time usually grows as the square of the number of taxa, and the
    only large array made is one condensed copy of the matrix.

    Parameters
    ----------
    D
        A labelled DataFrame, a square array, or a condensed vector in the order of SciPy's ``pdist``
        and R's ``dist``. It must be symmetric, with no missing or negative cell.
    labels
        Names for the taxa. By default a DataFrame's own, or else ``"1"``, ``"2"`` and so on.
    ties
        What to do when several pairs have the least Q. ``"label"`` takes the pair whose labels sort
        first, so that the order of the rows has no say, and warns once if other trees are as good.
        ``"first"`` silently takes the pair that ape takes, which depends on that order.

    Returns
    -------
    Tree
        Unrooted: its three-way root is only where the joining stopped. Negative branches are kept,
        as in ape. Before reconstructing a trait, set them to zero with
        ``tree.replace(edge_length=tree.edge_length.clip(0))``, then use `midpoint_root` or `root`.

    See Also
    --------
    nj_ties : every tree that ties allow.

    Examples
    --------
    >>> from forebear import write_tree
    >>> print(write_tree(nj([4, 5, 10, 7, 12, 9], labels="abcd")).strip())
    (d:7,c:2,(a:1,b:3):2);
    """
    return _joined(checked_distances(D, labels), False, ties)


def bionj(D: Any, *, labels: Iterable[object] | None = None, ties: str = "label") -> Tree:
    """The BIONJ tree (Gascuel 1997), which gives less weight to long and so noisy distances.

    Arguments, result and cost are those of `nj`. It matches ape's ``bionj`` to that function's single
    precision, but takes distances on any scale.

    Of the last four nodes, either pair may be joined. Both give one topology but slightly different
    lengths for the last five branches. Where nothing else ties, the choice is ape's, by row order.

    Examples
    --------
    >>> bionj([4, 5, 10, 7, 12, 9], labels="abcd").edge_length.round(9).tolist()
    [7.0, 2.0, 2.0, 3.0, 1.0]
    """
    return _joined(checked_distances(D, labels), True, ties)


def _joined(distances: Distances, bionj: bool, ties: str) -> Tree:
    check_choice("ties", ties, ("label", "first"))
    run = Run(distances, distances.by_label, bionj, scanning=ties == "first")
    run.advance(BY_LABEL if ties == "label" else AS_APE)
    if ties == "label" and run.state.status[TIED_STEP]:
        _warn_of_other_trees(run, distances)
    return run.tree()


def _warn_of_other_trees(run: Run, distances: Distances) -> None:
    status, verb = run.state.status, "are"
    if not status[RIVAL_STEP]:
        # Tied pairs that share no node often lead to one tree. A short search may settle it.
        if run.is_only_tree(collapse=False):
            return
        verb, routes = "may be", min(300, 2_000_000 // len(run.labels) ** 2)
        if routes > 1:
            search = Search(distances, run.state.bionj, collapse=False, max_trees=1, max_routes=routes)
            if search.explore():
                return
            verb = "are" if len(search.trees) > 1 else verb
    call = 'nj_ties(D, method="bionj")' if run.state.bionj else "nj_ties(D)"
    warn(
        f"Pairs tied for joining, first at step {status[TIED_STEP]:,}, so other trees {verb} as good as this "
        f"one. Ties were broken by label. {call}, or --ties on the command line, lists the trees."
    )
