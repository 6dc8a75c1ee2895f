"""The tables and records that several commands write alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from forebear.exact._words import Clades


def ancestor_table(clades: Clades) -> pd.DataFrame:
    """A row for each ancestor: its number, its name in words, and how many tips it has."""
    nodes = np.arange(clades.tree.Nnode) + clades.tree.Ntip
    names = [clades.ancestor(node) for node in nodes.tolist()]
    return pd.DataFrame({"node": nodes + 1, "ancestor": names, "n_tips": clades.size[nodes]})


def with_states(rows: pd.DataFrame, probabilities: pd.DataFrame) -> pd.DataFrame:
    """The rows with each one's likeliest state, its probability, and that of every state."""
    p = probabilities.reset_index(drop=True)
    return rows.assign(state=p.idxmax(axis=1), probability=p.max(axis=1)).join(p.add_prefix("p_"))


def named_rates(Q: np.ndarray, states: Sequence[str], allowed: np.ndarray) -> dict[str, float]:
    """The rate of each allowed change, under the name "from -> to"."""
    return {f"{states[start]} -> {states[end]}": Q[start, end] for start, end in np.argwhere(allowed)}
