"""A stochastic map, and a sequence of them, as users see them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import index
from typing import Any, TypeAlias, overload

import numpy as np
import pandas as pd

from forebear._cached import cached_property
from forebear._display import Sections
from forebear.errors import ForebearError, counted, listing
from forebear.mapping._batch import Batch, Segments, concatenate, starts_of
from forebear.tree import Tree

MOST_JOINED = 250_000  # nodes and changes; to join larger batches would cost a copy and save nothing


class BranchMaps(Sequence[pd.Series]):
    """For each row of ``edge``, a Series of durations indexed by state, rootward first."""

    def __init__(self, segments: Segments, states: tuple[str, ...]) -> None:
        self._segments, self._states = segments, pd.Index(states)

    def __len__(self) -> int:
        return len(self._segments.start) - 1

    def __getitem__(self, row: Any) -> Any:
        rows = range(len(self))[row]
        if isinstance(rows, range):
            return [self[one] for one in rows]
        start, state, _, duration = self._segments
        kept = slice(start[rows], start[rows + 1])
        return pd.Series(duration[kept], self._states.take(state[kept]), copy=True)

    def __repr__(self) -> str:
        shown = [", ".join(f"{state} {time:.4g}" for state, time in branch.items()) for branch in self[:10]]
        lines = [f"[{row}] {text}" for row, text in enumerate(shown)]
        return "\n".join(lines + [f"... and {len(self) - 10:,} more branches"] * (len(self) > 10))


class _Mapped(Sections):
    """Maps print as one line, and show their changes and times too in a notebook."""

    def _sections(self: Any) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        from forebear.mapping._tally import change_counts, dwell_times

        if not (states := self.state_names):
            return repr(self), []
        table = pd.DataFrame(change_counts(self).mean(axis=0), states, [f"to {state}" for state in states])
        table.insert(0, "time", dwell_times(self).mean(axis=0))
        return repr(self), [("Time in each state, and changes from it, in the average map", table)]


class Simmap(_Mapped, Tree):
    """A tree with the whole history of a discrete trait along its branches, like R's ``simmap``.

    It has a Tree's fields and serves wherever a Tree does. An edit gives back a plain Tree.

    Attributes
    ----------
    maps
        For each row of ``edge``, a Series of durations indexed by state, from the rootward end.
    mapped_edge
        The time that each branch ("parent,child") spends in each state.
    states, node_states
        The state at each tip; and at the two ends of each branch.
    Q, logL
        The rates that the map was drawn with, and their log-likelihood; None if there were none.

    Examples
    --------
    >>> from forebear import read_simmap
    >>> one = read_simmap(text="(A:{dry,1},B:{wet,0.25:dry,0.75});")
    >>> one.maps[1].to_dict()
    {'dry': 0.75, 'wet': 0.25}
    """

    _batch: Batch

    def __init__(self, batch: Batch) -> None:
        vars(self).update(vars(batch.tree), _batch=batch)

    @property
    def tree(self) -> Tree:
        """The tree without its map."""
        return self._batch.tree

    @property
    def state_names(self) -> tuple[str, ...]:
        return self._batch.states

    @cached_property
    def _segments(self) -> Segments:
        return self._batch.segments()

    @cached_property
    def maps(self) -> BranchMaps:
        return BranchMaps(self._segments, self.state_names)

    @cached_property
    def mapped_edge(self) -> pd.DataFrame:
        start, state, _, duration = self._segments
        n_edges, K = len(self.edge), len(self.state_names)
        cell = np.repeat(np.arange(n_edges) * K, np.diff(start)) + state
        times = np.bincount(cell, duration, n_edges * K).reshape(n_edges, K)
        return pd.DataFrame(times, [f"{up},{down}" for up, down in self.edge.tolist()], self.state_names)

    @property
    def states(self) -> pd.Series:
        return pd.Series(np.array(self.state_names)[self._batch.node_state[0, : self.Ntip]], self.tip_label)

    @property
    def node_states(self) -> pd.DataFrame:
        ends = np.array(self.state_names)[self._batch.node_state[0][self.edge - 1]]
        return pd.DataFrame(ends, columns=["parent", "child"])

    @property
    def Q(self) -> pd.DataFrame | None:
        Q = self._batch.Q
        return None if Q is None else pd.DataFrame(Q[0], self.state_names, self.state_names, copy=True)

    @property
    def logL(self) -> float | None:
        return None if self._batch.logL is None else float(self._batch.logL[0])

    def replace(self, **fields: Any) -> Any:
        """A plain Tree with some fields changed."""
        return self.tree.replace(**fields)

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw the map, as ``plotSimmap`` does."""
        from forebear.plot import plotSimmap

        return plotSimmap(self, *args, **options)

    def __eq__(self, other: object) -> bool:
        """Whether the trees and the states along every branch are the same, and the times up to rounding."""
        if not isinstance(other, Simmap):
            return False
        ours, theirs = self._segments, other._segments
        return (
            same_numbering(self, other)
            and np.array_equal(ours.start, theirs.start)
            and np.array_equal(
                np.take(self.state_names, ours.state), np.take(other.state_names, theirs.state)
            )
            and np.allclose(ours.duration, theirs.duration, rtol=1e-9, atol=1e-12 * self._length.max())
        )

    __hash__ = Tree.__hash__

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Simmap, (self._batch,)

    def __repr__(self) -> str:
        changes, states = counted(self._batch.start[-1], "change"), listing(self.state_names, 12)
        return f"Map with {changes} among the states {states}, on a tree of {self.Ntip:,} tips"


@dataclass(frozen=True, eq=False, repr=False)
class MultiSimmap(_Mapped, Sequence[Simmap]):
    """A sequence of maps, like R's ``multiSimmap``. Index it as an array, or join two with ``+``.

    Only the states at the nodes and the changes are stored, in batches of flat arrays. A ``Simmap``
    is made when it is asked for.
    """

    batches: tuple[Batch, ...]

    @property
    def state_names(self) -> tuple[str, ...]:
        return self.batches[0].states if self.batches else ()

    @cached_property
    def _first(self) -> np.ndarray:
        return starts_of(np.array([len(batch) for batch in self.batches], dtype=int))

    def __len__(self) -> int:
        return int(self._first[-1])

    def _run(self, first: int, stop: int) -> list[Batch]:
        low, high = np.searchsorted(self._first, [first, stop - 1], side="right") - 1
        return [
            self.batches[number][max(first - self._first[number], 0) : stop - self._first[number]]
            for number in range(low, high + 1)
        ]

    @overload
    def __getitem__(self, which: int) -> Simmap: ...
    @overload
    def __getitem__(self, which: slice | Iterable[int]) -> MultiSimmap: ...
    def __getitem__(self, which: int | slice | Iterable[int]) -> Simmap | MultiSimmap:
        if isinstance(which, slice) and (run := range(len(self))[which]) and run.step == 1:
            return MultiSimmap(tuple(self._run(run.start, run.stop)))
        if isinstance(which, slice | Iterable):
            chosen: Any = which if isinstance(which, slice) else list(which)
            return join_batches(self[number]._batch for number in np.arange(len(self))[chosen].tolist())
        if not -len(self) <= index(which) < len(self):
            raise IndexError(f"There is no map {which}: the {len(self):,} maps count from 0.")
        return Simmap(self._run(which % len(self), which % len(self) + 1)[0])

    def __iter__(self) -> Iterator[Simmap]:
        return (Simmap(batch[row : row + 1]) for batch in self.batches for row in range(len(batch)))

    def __add__(self, other: Maps) -> MultiSimmap:
        return as_maps([self, other])

    def __radd__(self, other: Maps) -> MultiSimmap:
        return as_maps([other, self])

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw a few maps side by side, as ``plotSimmap`` does."""
        from forebear.plot import plotSimmap

        return plotSimmap(self, *args, **options)

    def __repr__(self) -> str:
        if not self.batches:
            return "No maps"
        n_trees = count_trees(self)
        return (
            f"{counted(len(self), 'map')} of the states {listing(self.state_names, 12)}, on "
            f"{'a tree' if n_trees == 1 else f'{n_trees:,} trees'} of {self.batches[0].tree.Ntip:,} tips"
        )


Maps: TypeAlias = Simmap | Iterable["Maps"]


def count_trees(maps: MultiSimmap) -> int:
    return len({id(batch.tree) for batch in maps.batches})


def join_batches(batches: Iterable[Batch]) -> MultiSimmap:
    """The maps in order, under one list of states, with small neighbours on the same tree held together."""
    given = list(batches)
    lists = dict.fromkeys(batch.states for batch in given)
    names = {name for states in lists for name in states}
    states = next((states for states in lists if len(states) == len(names)), None) or tuple(sorted(names))
    runs: list[list[Batch]] = []
    held = 0
    for batch in (batch.with_states(states) for batch in given):
        joins = bool(runs) and runs[-1][0].joins(batch)
        if joins and held + batch.size <= MOST_JOINED:
            runs[-1].append(batch)
            held += batch.size
        else:
            runs.append([replace(batch, tree=runs[-1][0].tree) if joins else batch])
            held = batch.size
    return MultiSimmap(tuple(map(concatenate, runs)))


def as_maps(maps: Maps, name: str = "tree") -> MultiSimmap:
    """A map, a sequence of maps or a list of either, as one sequence that is not empty."""
    if isinstance(maps, MultiSimmap) and maps.batches:
        return maps
    batches: list[Batch] = []
    for item in maps if isinstance(maps, Iterable) and not isinstance(maps, str) else [maps]:
        if isinstance(item, Simmap):
            batches.append(item._batch)
        elif isinstance(item, MultiSimmap | list | tuple):
            batches += as_maps(item, name).batches if len(item) else ()
        else:
            raise ForebearError(
                f"{name} must be a stochastic map or several, as from make_simmap or read_simmap, "
                f"but it holds a {type(item).__name__}."
            )
    if not batches:
        raise ForebearError(f"{name} holds no maps. Draw some with make_simmap.")
    return join_batches(batches)


def plain_tree(tree: Tree) -> Tree:
    """The tree without any map that it carries."""
    return tree.tree if isinstance(tree, Simmap) else tree


def same_numbering(tree: Tree, other: Tree) -> bool:
    """Whether node numbers and rows of ``edge`` mean the same in two trees."""
    return tree is other or (tree.tip_label == other.tip_label and np.array_equal(tree.edge, other.edge))
