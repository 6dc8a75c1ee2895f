"""The checks that every analysis makes of a tree and its branch lengths."""

import numpy as np

from forebear.errors import ForebearError
from forebear.tree._tree import Tree

LIFT = float(np.sqrt(np.finfo(float).eps))


def check_tree(tree: object, name: str = "tree") -> Tree:
    """The argument, if it is one Tree."""
    if isinstance(tree, Tree):
        return tree
    if isinstance(tree, list | tuple) and tree and isinstance(tree[0], Tree):
        raise ForebearError(f"{name} is a list of {len(tree)} trees. Pass one of them, as in {name}[0].")
    raise ForebearError(f"{name} is a {type(tree).__name__}, but must be a Tree. Read one with read_tree.")


def describe_node(tree: Tree, node: int) -> str:
    """Words by which a user can find a 0-based node in their own file."""
    if node < tree.Ntip:
        return f"tip '{tree.tip_label[node]}'"
    layout = tree._layout
    first = last = node
    while first >= tree.Ntip:
        first = layout.children[layout.child_start[first]]
    while last >= tree.Ntip:
        last = layout.children[layout.child_start[last + 1] - 1]
    return f"node {node + 1} (the ancestor of '{tree.tip_label[first]}' and '{tree.tip_label[last]}')"


def checked_lengths(tree: Tree) -> np.ndarray:
    """The branch above each node, refusing any that is missing or negative."""
    if tree.edge_length is None:
        raise ForebearError(
            "The tree has no branch lengths. Use a tree with lengths, or make them all equal with "
            "tree.replace(edge_length=numpy.ones(len(tree.edge))) or, in a command, --branch-lengths equal."
        )
    length = tree._length
    for bad, fault, way_out in (
        (~np.isfinite(length), "a missing or infinite branch length", "Give every branch a length."),
        (
            length < 0,
            "a negative branch length",
            "Neighbour joining can give these. Set them to zero with "
            "tree.replace(edge_length=tree.edge_length.clip(0)) or, in a command, --branch-lengths clip; "
            "or build the tree with "
            "'forebear nj MATRIX --midpoint', which does that and roots it.",
        ),
    ):
        if bad.any():
            others = f", and so do {bad.sum() - 1:,} more" if bad.sum() > 1 else ""
            where = describe_node(tree, int(bad.argmax()))
            raise ForebearError(f"The branch to {where} has {fault}{others}. {way_out}")
    return length


def lift_zero_branches(tree: Tree) -> Tree:
    """The checked tree, with every branch a hair longer if any has length zero.

    The hair is corHMM's 1.49e-8, or less where the mean branch is under 0.01 and that would matter.
    """
    lengths = tree.edge_length
    if lengths is not None and np.finfo(float).eps < lengths.min() <= lengths.max() < np.inf:
        return tree
    lengths = checked_lengths(tree)[tree.edge[:, 1] - 1]
    mean = lengths.mean()
    if mean == 0:
        raise ForebearError("Every branch of the tree has length zero. Use a tree with branch lengths.")
    if lengths.min() > np.finfo(float).eps * min(1.0, mean):
        return tree
    return tree.replace(edge_length=lengths + LIFT * min(1.0, 100 * mean))


def highest_at_distance_zero(tree: Tree, negligible: float = 0.0) -> np.ndarray:
    """For each node, its highest ancestor at no distance, or else itself. Each round doubles the climb."""
    top = np.where(tree._length <= negligible, tree._layout.parent, np.arange(len(tree._length)))
    top[tree.Ntip] = tree.Ntip
    while ((higher := top[top]) != top).any():
        top = higher
    return top
