"""Nodes as the labels of a table."""

import pandas as pd

from forebear.tree._tree import Tree


def ancestor_index(tree: Tree) -> pd.Index:
    """ape's numbers for the ancestors."""
    return pd.RangeIndex(tree.Ntip + 1, len(tree.edge) + 2, name="node")
