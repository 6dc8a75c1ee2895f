"""The posterior probability of a state at every point of the tree (Revell 2013)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from forebear._cached import cached_property
from forebear._display import Sections
from forebear._limits import check_count, check_memory
from forebear.errors import ForebearError, counted
from forebear.mapping._batch import Batch, starts_of
from forebear.mapping._maps import MultiSimmap, Simmap
from forebear.mapping._segments import maps_from_segments
from forebear.mapping._tally import same_nodes
from forebear.tree import Tree

# Kept apart from the maps, so that one is pickled and copied without its figure.
_FIGURES: WeakKeyDictionary[DensityMap, Any] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class DensityMap(Sections):
    """How often each piece of each branch is in the second of two ``states``.

    Attributes
    ----------
    pieces
        A row for each piece, rootward first: the ``edge`` (from 1), the ``node`` that it leads to, the
        ``start`` and ``end`` as heights above the root, and the ``probability``.
    tree
        The same as R gives it: a map whose states, "0" to "1000", are the probabilities in thousandths.
    phy
        The plain tree.
    """

    pieces: pd.DataFrame
    states: tuple[str, str]
    phy: Tree
    n_maps: int

    @cached_property
    def tree(self) -> Simmap:
        pieces, names = self.pieces, [str(thousandths) for thousandths in range(1001)]
        level, widths = np.rint(1000 * pieces["probability"]).astype(int), pieces["end"] - pieces["start"]
        return maps_from_segments(self.phy, names, np.bincount(pieces["edge"])[1:], level, widths)[0]

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw the probabilities along the branches, as ``plot_density_map`` does."""
        from forebear.plot import plot_density_map

        ax = plot_density_map(self, *args, **options)
        _FIGURES[self] = ax.figure
        return ax

    @property
    def figure(self) -> Any:
        """The figure that `densityMap` or `plot` last drew, to be saved."""
        if self not in _FIGURES:
            raise AttributeError(
                "This density map has no figure, as it has not been drawn. Use .plot().figure."
            )
        return _FIGURES[self]

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        return (
            f"Probability of '{self.states[1]}' against '{self.states[0]}' along a tree of "
            f"{self.phy.Ntip:,} tips, from {counted(self.n_maps, 'map')}"
        ), []


def state_density(maps: MultiSimmap, state: int, other: str, res: int) -> DensityMap:
    """Cut the tree's height into ``res`` slices, and find each piece's mean share of time in a state.

    Maps on other writings of the tree, or on its topology with other lengths, are laid over the first.
    """
    tree, res = maps.batches[0].tree, check_count("res", res)
    top, bottom = tree._depth[tree.edge.T - 1]
    step = (bottom.max() or 1.0) / res
    first = np.floor(top / step + 1e-9).astype(int)  # a node on a boundary leaves no sliver
    n_pieces = np.maximum(np.ceil(bottom / step - 1e-9).astype(int) - first, 1)
    start = starts_of(n_pieces)
    check_memory(120 * float(start[-1]), f"{start[-1]:,} pieces of branch", "Reduce res.")
    row = np.repeat(np.arange(len(top)), n_pieces)
    begin = (np.arange(start[-1]) - start[row] + first[row]) * step
    begin[start[:-1]] = top
    end = np.roll(begin, -1)
    end[start[1:] - 1] = bottom

    # A change adds its sign to what is left of its own piece, and to every later piece of its branch.
    entering, steps, partial = np.zeros(len(top)), np.zeros(len(row)), np.zeros(len(row))
    for batch in maps.batches:
        rows, length = _matching_rows(batch, tree), batch.tree._length[batch.tree.edge[:, 1] - 1]
        for block in batch.blocks(4_000_000):
            entering[rows] += np.count_nonzero(block.node_state == state, axis=0)[batch.tree.edge[:, 0] - 1]
            branch, position, source, target = block.changes
            own, sign = rows[branch], (target == state).astype(float) - (source == state)
            height = top[own] + (bottom - top)[own] * position / np.maximum(length[branch], 1e-300)
            piece = start[own] + ((height / step).astype(int) - first[own]).clip(0, n_pieces[own] - 1)
            steps += np.bincount(piece, sign, len(row))
            share = (end[piece] - height) / np.maximum(end[piece] - begin[piece], 1e-300)
            partial += np.bincount(piece, sign * share.clip(0, 1), len(row))
    earlier = steps.cumsum() - steps
    probability = (entering[row] + earlier - earlier[start[row]] + partial) / len(maps)
    where = {"edge": row + 1, "node": tree.edge[row, 1], "start": begin, "end": end}
    pieces = pd.DataFrame(where | {"probability": probability.clip(0, 1)})
    return DensityMap(pieces, (other, maps.state_names[state]), tree, len(maps))


def _matching_rows(batch: Batch, reference: Tree) -> np.ndarray:
    """For each row of the batch's ``edge``, the same branch's row in the reference."""
    node = same_nodes(reference, batch.tree)[batch.tree.edge[:, 1] - 1]
    if node.min() < 0 or len(node) != len(reference.edge):
        raise ForebearError(
            "These maps are on trees of different shapes, so their branches cannot be laid over each other. "
            "Pass the maps of one tree, or use describe_simmap, which matches nodes by clade."
        )
    return reference._layout.edge_row[node]
