"""Branch lengths for a tree that has none worth keeping."""

from typing import Any

import numpy as np

from forebear._limits import check_number
from forebear.errors import ForebearError, check_choice
from forebear.tree._branches import check_tree
from forebear.tree._lookup import count_below
from forebear.tree._tree import Tree


def compute_brlen(phy: Tree, method: Any = "Grafen", power: float = 1) -> Tree:
    """The tree with new branch lengths: one number, one for each row of ``edge``, or Grafen's.

    Grafen's height for a node is one less than its number of tips, scaled to 1 at the root and raised
    to ``power``.

    >>> compute_brlen(Tree([[4, 5], [5, 1], [5, 2], [4, 3]], "ABC")).edge_length.tolist()
    [0.5, 0.5, 0.5, 1.0]
    """
    check_tree(phy, "phy")
    if not isinstance(method, str):
        return phy.replace(edge_length=np.repeat(method, len(phy.edge)) if np.size(method) == 1 else method)
    check_choice("method", method, ("Grafen",))
    if check_number("power", power) <= 0:
        raise ForebearError(f"power is {power!r}, but must be above 0.")
    height = ((count_below(phy, slice(phy.Ntip)) - 1) / max(phy.Ntip - 1, 1)) ** power
    return phy.replace(edge_length=np.subtract(*height[phy.edge.T - 1]))
