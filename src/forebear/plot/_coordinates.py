"""Where each node of a tree goes on the page."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from forebear.errors import ForebearError, check_choice, warn
from forebear.tree._layout import sum_from_root
from forebear.tree._lookup import as_items, count_below, node_index
from forebear.tree._tree import Tree

TYPES = ("phylogram", "cladogram", "fan", "unrooted")
# The unit vector from the root towards the tips.
DIRECTIONS = {"rightwards": (1, 0), "downwards": (0, -1), "leftwards": (-1, 0), "upwards": (0, 1)}
_ARC_STEP = np.radians(2)


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Each 0-based node's ``depth`` from the root, and its ``rank`` across the tips (1 to n, as in ape).

    Only the clade of ``top`` is laid out. Nodes that are not ``inside`` it keep their numbers, and lie on ``top``.
    """

    tree: Tree
    type: str
    direction: str
    depth: np.ndarray
    rank: np.ndarray
    to_scale: bool
    clade_size: np.ndarray
    top: int
    inside: np.ndarray

    @cached_property
    def tips(self) -> np.ndarray:
        """The tips that are laid out."""
        return np.flatnonzero(self.inside[: self.tree.Ntip])

    @property
    def round(self) -> bool:
        """Whether tips point in all directions."""
        return self.type in ("fan", "unrooted")

    @cached_property
    def parent(self) -> np.ndarray:
        """Each node's parent, the top being its own."""
        parent = np.where(self.inside, self.tree._layout.parent, self.top)
        parent[self.top] = self.top
        return parent

    def angle(self, rank: np.ndarray) -> np.ndarray:
        """Radians around a round tree. A small gap parts the last tip from the first."""
        return (rank - 1) * (2 * np.pi * 0.985 / len(self.tips))

    def outward(self, rank: np.ndarray) -> np.ndarray:
        """Unit vectors that point away from the root."""
        if self.round:
            return np.stack([np.cos(self.angle(rank)), np.sin(self.angle(rank))], axis=-1)
        return np.broadcast_to(np.array(DIRECTIONS[self.direction], float), (*np.shape(rank), 2))

    def place(self, depth: np.ndarray | float, rank: np.ndarray) -> np.ndarray:
        """The points at these depths and ranks."""
        along = np.asarray(depth)[..., None] * self.outward(rank)
        return along if self.round else along + rank[..., None] * np.abs(DIRECTIONS[self.direction][::-1])

    @cached_property
    def xy(self) -> np.ndarray:
        """Each node's point."""
        if self.type != "unrooted":
            return self.place(self.depth, self.rank)
        # Felsenstein's equal angles: each branch points to the middle of its clade's share of the circle.
        layout, step = self.tree._layout, self.place(self.depth - self.depth[self.parent], self.rank)
        return np.column_stack([sum_from_root(layout.parent, layout.preorder, x.copy()) for x in step.T])

    @cached_property
    def start(self) -> np.ndarray:
        """The rootward end of each node's branch."""
        if self.type in ("cladogram", "unrooted"):
            return self.xy[self.parent]
        return self.place(self.depth[self.parent], self.rank)

    def connectors(self) -> tuple[np.ndarray, np.ndarray]:
        """The lines from each parent across to the start of a branch: their points, and each point's node."""
        if self.type in ("cladogram", "unrooted"):
            return np.empty((0, 2)), np.empty(0, int)
        first, last = self.rank[self.parent], self.rank
        sweep = np.abs(self.angle(last) - self.angle(first)) if self.round else np.zeros(len(last))
        n_points = 2 + (sweep / _ARC_STEP).astype(int)
        node = np.repeat(np.arange(len(last)), n_points)
        share = (np.arange(len(node)) - (n_points.cumsum() - n_points)[node]) / (n_points[node] - 1)
        return self.place(self.depth[self.parent[node]], first[node] + share * (last - first)[node]), node

    def blocks(self, depths: np.ndarray, ranks: np.ndarray) -> list[np.ndarray]:
        """The outline of each block between two ``depths`` and two ``ranks``, which are ``(2, blocks)``."""
        sweep = np.ptp(self.angle(ranks), axis=0) if self.round else np.zeros(ranks.shape[1])
        n_points = 2 + (sweep / _ARC_STEP).astype(int)
        outlines: dict[int, np.ndarray] = {}
        for n in np.unique(n_points).tolist():
            chosen = np.flatnonzero(n_points == n)
            side = np.linspace(ranks[0, chosen], ranks[1, chosen], n, axis=1)
            points = self.place(depths[:, chosen].T.repeat(n, axis=1), np.hstack([side, side[:, ::-1]]))
            outlines.update(zip(chosen.tolist(), points))
        return [outlines[block] for block in range(len(n_points))]


def _branches_to_farthest_tip(tree: Tree) -> np.ndarray:
    parent = tree._layout.parent.tolist()
    height = [0.0] * len(parent)
    for node in tree._layout.preorder[:0:-1].tolist():
        height[parent[node]] = max(height[parent[node]], height[node] + 1)
    return np.array(height)


def find_clade(tree: Tree, clade: Any) -> tuple[int, np.ndarray]:
    """The 0-based top of the clade that a node or some tips name, and which nodes are in it. None is all."""
    layout = tree._layout
    if clade is None:
        return tree.Ntip, np.ones(len(layout.parent), bool)
    if (top := node_index(tree, clade)) < tree.Ntip:
        raise ForebearError(
            f"clade is the tip '{tree.tip_label[top]}'. Give an ancestor's number ({tree.Ntip + 1} or more) "
            "or label, or at least two tips."
        )
    is_top = (np.arange(len(layout.parent)) == top).astype(float)
    return top, (sum_from_root(layout.parent, layout.preorder, is_top) > 0) | (top == tree.Ntip)


def same_clade(tree: Tree, first: Tree, clade: Any) -> Any:
    """A ``clade`` for one of several trees. Numbers are those of the ``first``, and are matched by their tips."""
    if clade is None or all(isinstance(one, str) for one in as_items(clade)):
        return clade
    if tree.tip_label == first.tip_label and np.array_equal(tree.edge, first.edge):
        return clade
    top, inside = find_clade(first, clade)
    tips = list(compress(first.tip_label, inside))
    if (n_drawn := find_clade(tree, tips)[1][: tree.Ntip].sum()) > len(tips):
        warn(
            f"Node {top + 1} of the first tree has {len(tips):,} tips, which are no clade in another. "
            f"There, the {n_drawn:,} tips of their common ancestor are drawn."
        )
    return tips


def tree_coordinates(
    tree: Tree,
    type: str = "phylogram",
    direction: str = "rightwards",
    use_edge_length: bool = True,
    *,
    clade: Any = None,
) -> Coordinates:
    """Lay a tree, or one ``clade`` of it, out in linear time, its tips in the order of ``edge``.

    Examples
    --------
    >>> tree = Tree([[4, 5], [5, 1], [5, 2], [4, 3]], ["Homo", "Pan", "Gorilla"], [2, 6, 6, 8])
    >>> tree_coordinates(tree).xy.tolist()
    [[8.0, 1.0], [8.0, 2.0], [8.0, 3.0], [0.0, 2.25], [2.0, 1.5]]
    """
    check_choice("type", type, TYPES)
    check_choice("direction", direction, DIRECTIONS)
    layout, n_tips = tree._layout, tree.Ntip
    is_tip = layout.preorder < n_tips
    rank = np.empty(len(is_tip))
    rank[layout.preorder] = is_tip.cumsum() - is_tip + 1  # of each clade's first tip
    clade_size = count_below(tree, slice(n_tips)).astype(float)
    upward = layout.preorder[~is_tip][::-1]
    if type in ("cladogram", "unrooted"):
        rank += (clade_size - 1) / 2
    else:
        ranks = rank.tolist()
        first = layout.children[layout.child_start[upward]].tolist()
        last = layout.children[layout.child_start[upward + 1] - 1].tolist()
        for node, one, other in zip(upward.tolist(), first, last):
            ranks[node] = (ranks[one] + ranks[other]) / 2
        rank = np.array(ranks)

    to_scale = use_edge_length and tree.edge_length is not None
    if to_scale and not np.isfinite(tree._length).all():
        warn("Some branch lengths are missing, so the tree is drawn without any.")
        to_scale = False
    to_scale = to_scale and bool(tree._length.any())
    if to_scale:
        depth = tree._depth
    elif type == "unrooted":
        depth = sum_from_root(layout.parent, layout.preorder, np.ones(len(rank))) - 1
    else:
        height = clade_size if type == "cladogram" else _branches_to_farthest_tip(tree)
        depth = height.max() - height
    top, inside = find_clade(tree, clade)
    if top != n_tips:
        depth = np.where(inside, depth - depth[top], 0)
        rank = np.where(inside, rank, rank[top]) - rank[inside].min() + 1
        to_scale = to_scale and bool(depth.any())
    return Coordinates(tree, type, direction, depth, rank, to_scale, clade_size, top, inside)
