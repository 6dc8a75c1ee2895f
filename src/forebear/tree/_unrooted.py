"""Telling a tree that was never rooted from one with a real polytomy."""

import numpy as np

from forebear.errors import warn
from forebear.tree._tree import Tree

UNROOTED = (
    "The root has 3 branches, so the tree may be unrooted. Ancestral states depend on the root: set it with "
    "root(tree, outgroup, resolve_root=True) or midpoint_root(tree) or, in a command, --outgroup TIP or --midpoint."
)
_MOST_COLLAPSED = 0.1  # the share of ancestors; FastTree makes a polytomy of identical sequences
_CLOCKLIKE = 1e-3  # the spread of the tips' depths, over the greatest, that rounded lengths can leave


def looks_unrooted(tree: Tree) -> bool:
    """Whether a tree is as IQ-TREE, RAxML and neighbour joining write one.

    That is: three branches at the root, few other polytomies, tips at unequal depths, and no root edge but
    the ``:0.0`` that ends RAxML's trees.

    >>> [looks_unrooted(Tree([[4, 1], [4, 2], [4, 3]], "ABC", lengths)) for lengths in ([1, 2, 3], [1, 1, 1])]
    [True, False]
    """
    start, root = tree._layout.child_start, tree.Ntip
    if start[root + 1] - start[root] != 3 or tree.root_edge:
        return False
    if np.count_nonzero(np.diff(start[root + 1 :]) > 2) > _MOST_COLLAPSED * tree.Nnode:
        return False
    depth = tree._depth[:root]
    return not depth.min() >= (1 - _CLOCKLIKE) * depth.max()  # true also where lengths are missing


def warn_if_unrooted(tree: Tree) -> None:
    if looks_unrooted(tree):
        warn(UNROOTED)
