"""Maps that share a tree, held as the states at the nodes and a flat list of the changes between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from forebear.tree import Tree

# The position of a change that falls on the node itself, so that no segment comes before it. Sisters
# that start in different states, as on a painted tree, need it.
AT_NODE = -0.0


class Changes(NamedTuple):
    """Changes of state, ordered by map, then by branch, then from the rootward end."""

    branch: np.ndarray  # the 0-based row of ``edge``
    position: np.ndarray  # the distance from the branch's rootward end
    source: np.ndarray
    target: np.ndarray


class Segments(NamedTuple):
    """Stretches in one state. Those of row r in map m are ``start[m * edges + r]`` up to the next start."""

    start: np.ndarray
    state: np.ndarray
    begin: np.ndarray
    duration: np.ndarray


def state_type(n_states: int) -> type:
    return np.uint8 if n_states <= 256 else np.int32


def starts_of(counts: np.ndarray) -> np.ndarray:
    """Where each group begins in a flat array, and last where they all end."""
    return np.concatenate(([0], np.cumsum(counts)))


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """Any number of maps on one tree. A branch without a change costs one byte."""

    tree: Tree
    states: tuple[str, ...]
    node_state: np.ndarray  # (maps, nodes)
    start: np.ndarray  # (maps + 1,): map m has changes start[m]:start[m + 1]
    changes: Changes
    Q: np.ndarray | None = None  # (maps, states, states)
    logL: np.ndarray | None = None  # (maps,)

    def __len__(self) -> int:
        return len(self.node_state)

    @property
    def size(self) -> int:
        """The number of nodes and changes in all the maps."""
        return self.node_state.size + int(self.start[-1])

    def __getitem__(self, maps: slice) -> Batch:
        """A view of a run of maps."""
        first, stop, _ = maps.indices(len(self))
        kept = slice(self.start[first], self.start[stop])
        return Batch(
            self.tree,
            self.states,
            self.node_state[maps],
            self.start[first : stop + 1] - self.start[first],
            Changes(*(column[kept] for column in self.changes)),
            None if self.Q is None else self.Q[maps],
            None if self.logL is None else self.logL[maps],
        )

    def blocks(self, size: int = 1_000_000) -> list[Batch]:
        """Runs of maps with about ``size`` branches and changes each, to keep working memory small."""
        step = max(1, int(size / (len(self.tree.edge) + self.start[-1] / len(self))))
        return [self[first : first + step] for first in range(0, len(self), step)]

    def map_of_change(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), np.diff(self.start))

    def segments(self) -> Segments:
        """Every branch of every map, cut at its changes."""
        edge, changes = self.tree.edge, self.changes
        slot = self.map_of_change() * len(edge) + changes.branch
        at_node = np.signbit(changes.position)
        first_state = self.node_state[:, edge[:, 0] - 1].ravel()
        first_state[slot[at_node]] = changes.target[at_node]
        slot = slot[~at_node]
        start = starts_of(np.bincount(slot, minlength=len(first_state)) + 1)
        state, begin = np.empty(start[-1], first_state.dtype), np.zeros(start[-1])
        state[start[:-1]] = first_state
        after_change = slot + np.arange(1, len(slot) + 1)
        state[after_change], begin[after_change] = changes.target[~at_node], changes.position[~at_node]
        end = np.roll(begin, -1)
        end[start[1:] - 1] = np.tile(self.tree._length[edge[:, 1] - 1], len(self))
        return Segments(start, state, begin, end - begin)

    def with_states(self, states: tuple[str, ...]) -> Batch:
        """The same maps, numbered by a list of states that includes their own."""
        if states == self.states:
            return self
        place = {name: number for number, name in enumerate(states)}
        new: np.ndarray = np.array([place[name] for name in self.states], state_type(len(states)))
        changes = self.changes._replace(source=new[self.changes.source], target=new[self.changes.target])
        Q = None
        if self.Q is not None:
            Q = np.zeros((len(self), len(states), len(states)))
            Q[:, new[:, None], new] = self.Q
        return replace(self, states=states, node_state=new[self.node_state], changes=changes, Q=Q)

    def renamed(self, names: Sequence[str]) -> Batch:
        """The maps with a new name for each state. States that then share a name become one.

        The changes between those are dropped, and so are the rates: a merged chain need not be Markov.
        """
        states = tuple(dict.fromkeys(names))
        if len(states) == len(names):
            return replace(self, states=states)
        new: np.ndarray = np.array(list(map(states.index, names)), state_type(len(states)))
        branch, position, source, target = self.changes
        source, target = new.take(source), new.take(target)
        kept = np.flatnonzero(source != target)
        changes = Changes(*(column.take(kept) for column in (branch, position, source, target)))
        return Batch(self.tree, states, new[self.node_state], np.searchsorted(kept, self.start), changes)

    def joins(self, other: Batch) -> bool:
        """Whether the two can be held as one."""
        alike = (self.Q is None, self.logL is None) == (other.Q is None, other.logL is None)
        return alike and self.states == other.states and (self.tree is other.tree or self.tree == other.tree)


def concatenate(batches: Sequence[Batch]) -> Batch:
    """One batch from several that join."""
    first = batches[0]
    if len(batches) == 1:
        return first
    return Batch(
        first.tree,
        first.states,
        np.concatenate([batch.node_state for batch in batches]),
        starts_of(np.concatenate([np.diff(batch.start) for batch in batches])),
        Changes(*map(np.concatenate, zip(*(batch.changes for batch in batches)))),
        *(
            None if getattr(first, name) is None else np.concatenate([getattr(one, name) for one in batches])
            for name in ("Q", "logL")
        ),
    )
