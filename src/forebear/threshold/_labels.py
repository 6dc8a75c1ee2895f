"""Labels and checks that Brownian motion and the threshold model share."""

import numpy as np
import pandas as pd

from forebear.errors import listing, warn
from forebear.tree import Tree
from forebear.tree._branches import highest_at_distance_zero
from forebear.tree._labels import ancestor_index


def node_names(tree: Tree) -> pd.Index:
    """The tips by name and then the ancestors by number, as phytools lists them."""
    return pd.Index([*tree.tip_label, *ancestor_index(tree)], dtype=object)


def warn_of_clashes(tree: Tree, lowest: np.ndarray, highest: np.ndarray, effect: str) -> None:
    """Name the tips at distance zero from each other whose ranges of values have nothing in common."""
    if tree._length[: tree.Ntip].all():
        return
    top = highest_at_distance_zero(tree)
    group = top[: tree.Ntip]
    floor, ceiling = np.full(len(top), -np.inf), np.full(len(top), np.inf)
    np.fmax.at(floor, group, lowest)
    np.fmin.at(ceiling, group, highest)
    if names := [tree.tip_label[tip] for tip in np.flatnonzero((floor > ceiling)[group])]:
        warn(
            f"The tips {listing(names, 10)} differ from a tip at distance zero. Zero-length branches were "
            f"lengthened by a hair so that this is possible, but {effect}. Check those tips."
        )
