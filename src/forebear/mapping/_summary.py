"""What a set of maps says: changes, time in each state, and the posterior at each node."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear.errors import counted, listing
from forebear.mapping._maps import Maps, MultiSimmap, Simmap, as_maps, plain_tree
from forebear.mapping._tally import change_counts, dwell_times, node_frequencies
from forebear.tree import Tree
from forebear.tree._branches import check_tree
from forebear.tree._labels import ancestor_index


def map_numbers(n: int) -> pd.Index:
    return pd.RangeIndex(1, n + 1, name="map")


def ancestors_then_tips(tree: Tree) -> pd.Index:
    return pd.Index([*ancestor_index(tree), *tree.tip_label], dtype=object)


def count_table(counts: np.ndarray, states: tuple[str, ...], *, diagonal: bool) -> pd.DataFrame:
    """A row for each map: the total ``N``, then a column "from,to" for each pair, row by row."""
    source, target = np.nonzero(diagonal | ~np.eye(len(states), dtype=bool))
    names = ["N", *(f"{states[a]},{states[b]}" for a, b in zip(source, target))]
    table = np.column_stack([counts.sum(axis=(1, 2)), counts[:, source, target]])
    return pd.DataFrame(table, map_numbers(len(counts)), names)


@dataclass(frozen=True, eq=False, repr=False)
class SimmapSummary(Sections):
    """The summary of one map or many. Print it, or draw its pies with ``plot``.

    Attributes
    ----------
    count
        For each map, the number of changes ``N`` and of each kind "from,to".
    times
        For each map, the time in each state and the ``total``. For a single map, the rows are "raw"
        and "prop", as in R.
    ace
        The share of maps in each state: ancestors by number, then tips by name.
    tips
        The tips' rows of ``ace``.
    N, Tr
        The mean number of changes, in all and from row to column.
    states
        The commonest state of each ancestor.
    support
        The share of maps whose tree has each ancestor's clade.
    tree, ref_tree
        The maps, and the tree that numbers the nodes.
    """

    count: pd.DataFrame
    times: pd.DataFrame
    ace: pd.DataFrame
    N: float
    Tr: pd.DataFrame
    support: pd.Series
    tree: Simmap | MultiSimmap
    ref_tree: Tree

    @property
    def tips(self) -> pd.DataFrame:
        return self.ace.iloc[self.ref_tree.Nnode :]

    @property
    def states(self) -> pd.Series:
        best = self.ace.iloc[: self.ref_tree.Nnode].fillna(0).idxmax(axis=1)
        return best.set_axis(self.support.index).where(self.support > 0)

    def change_table(self) -> pd.DataFrame:
        """Each kind of change that occurs: its mean count, 95% interval, and the share of maps with one."""
        count = self.count.loc[:, self.count.any().to_numpy() | (np.arange(self.count.shape[1]) == 0)]
        lower, upper = np.quantile(count, [0.025, 0.975], axis=0, method="inverted_cdf")
        columns = {"mean": count.mean(), "lower": lower, "upper": upper, "at_least_one": (count > 0).mean()}
        return pd.DataFrame(columns).rename(index={"N": "all"}).rename_axis("change")

    def time_table(self) -> pd.DataFrame:
        """The mean time in each state, its 95% interval, and its share of the tree."""
        times = self.times.iloc[: len(self.count), :-1]
        lower, upper = np.quantile(times, [0.025, 0.975], axis=0)
        mean = times.mean()
        columns = {"mean": mean, "lower": lower, "upper": upper, "share": mean / (mean.sum() or 1)}
        return pd.DataFrame(columns).rename_axis("state")

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw the posteriors as pies on the tree, as ``plot_map_summary`` does."""
        from forebear.plot import plot_map_summary

        return plot_map_summary(self, *args, **options)

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        n, states = len(self.count), listing(self.ace.columns, 12)
        if n == 1:
            times = self.time_table()[["mean", "share"]].rename(columns={"mean": "time"})
            title = f"1 map of the states {states}, with {counted(int(self.N), 'change')}"
            return title, [
                ("Changes, from row to column", self.Tr.astype(int)),
                ("Time in each state", times),
            ]
        return f"{n:,} maps of the states {states}, with {self.N:,.2f} changes on average", [
            ("Changes (from,to), with 95% intervals", self.change_table()),
            ("Time in each state, with 95% intervals", self.time_table()),
        ]


def summarise_maps(maps: Maps, ref_tree: Tree | None = None) -> SimmapSummary:
    """Tally the maps. Nodes are those of ``ref_tree``, by default the first map's, matched by their tips."""
    every, single = as_maps(maps), isinstance(maps, Simmap)
    reference = every.batches[0].tree if ref_tree is None else plain_tree(check_tree(ref_tree, "ref_tree"))
    states, counts, dwell = every.state_names, change_counts(every), dwell_times(every)
    shares, support = node_frequencies(every, reference)
    times = np.column_stack([dwell, dwell.sum(axis=1)])
    rows, changes = map_numbers(len(every)), counts.mean(axis=0)
    if single:
        times, rows, changes = (
            np.vstack([times, times / (times[0, -1] or 1)]),
            pd.Index(["raw", "prop"]),
            counts[0],
        )
    return SimmapSummary(
        count=count_table(counts, states, diagonal=False),
        times=pd.DataFrame(times, rows, [*states, "total"]),
        ace=pd.DataFrame(np.roll(shares, -reference.Ntip, axis=0), ancestors_then_tips(reference), states),
        N=changes.sum().item(),
        Tr=pd.DataFrame(changes, states, states),
        support=pd.Series(support[reference.Ntip :], ancestor_index(reference), name="support"),
        tree=maps if isinstance(maps, Simmap) else every,
        ref_tree=reference,
    )
