"""A small tree that stands for a few chosen ancestors of a large one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from forebear.plot._drawing import SURE
from forebear.tree import Tree
from forebear.tree._lookup import count_below
from forebear.tree._names import display_name

_MOST_ROWS = 40
_MOST_LETTERS = 32


class Zoom(NamedTuple):
    """``nodes`` are the large tree's 0-based nodes behind the ancestors, and ``rows`` those behind each tip."""

    tree: Tree
    names: list[str]
    nodes: np.ndarray
    rows: list[list[int]]

    def at_tips(self, by_node: np.ndarray) -> np.ndarray:
        """For each tip, the mean of the values of its lineages."""
        return np.array([by_node[lineages].mean(axis=0) for lineages in self.rows])


def zoom_in(tree: Tree, chosen: np.ndarray, marginals: np.ndarray, states: Sequence[str]) -> Zoom:
    """The chosen ancestors and the forks that join them, with each lineage that leaves a chosen one as a tip.

    Lineages that leave the paths between them are left out. If the tips would be too many, sisters share one
    where their ``marginals`` agree.
    """
    layout, is_chosen = tree._layout, np.isin(np.arange(len(marginals)), chosen)
    on_path = count_below(tree, chosen) > 0
    forks = np.bincount(layout.parent[on_path & (layout.parent >= 0)], minlength=len(on_path)) > 1
    nodes = layout.preorder[(is_chosen | forks)[layout.preorder]]
    place = {node: i for i, node in enumerate(nodes.tolist())}

    def daughters(node: int) -> list[int]:
        children = layout.children[layout.child_start[node] : layout.child_start[node + 1]]
        return (children if is_chosen[node] else children[on_path[children]]).tolist()

    branches = []
    for node in place:
        for child in daughters(node):
            while on_path[child] and child not in place:
                (child,) = daughters(child)
            branches.append((node, child))
    for least in (np.inf, SURE, 0.0):
        groups: dict[tuple[int, int], list[int]] = {}
        for node, child in branches:
            shared = child not in place and marginals[child].max() >= least
            groups.setdefault((node, -1 - int(marginals[child].argmax()) if shared else child), []).append(
                child
            )
        if (n_rows := len(groups) - len(place) + 1) <= _MOST_ROWS:
            break

    rows, edge = [], []
    for (node, child), lineages in groups.items():
        if child not in place:
            rows.append(lineages)
        edge.append((n_rows + 1 + place[node], n_rows + 1 + place[child] if child in place else len(rows)))
    lengths = [tree._depth[lineages].mean() - tree._depth[node] for (node, _), lineages in groups.items()]
    return Zoom(Tree(edge, range(n_rows), lengths), _names(tree, rows, states), nodes, rows)


def _names(tree: Tree, rows: list[list[int]], states: Sequence[str]) -> list[str]:
    from forebear.exact._words import Clades

    clades, names = Clades(tree), []
    for lineages in rows:
        largest, n_tips = lineages[clades.size[lineages].argmax()], int(clades.size[lineages].sum())
        if largest < tree.Ntip:
            names.append(display_name(tree.tip_label[largest]) + f" and {n_tips - 1:,} more" * (n_tips > 1))
            continue
        clade = clades.clade(largest, states)
        if len(lineages) > 1 or len(clade) > _MOST_LETTERS or clade.endswith(" more"):
            clade = f"{re.split(', | and ', clade)[0]} and others"
        names.append(f"{clade} ({n_tips:,})")
    return names
