"""The parts of a tree where doubt gathers, each with its own competing histories."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from forebear._limits import MAX_HISTORIES, check_count
from forebear.errors import counted
from forebear.exact._ancestry import Ancestry
from forebear.exact._display import Summary
from forebear.exact._entropy import nearest_entropy
from forebear.exact._mixture import Mixture, as_mixture
from forebear.exact._shares import percent
from forebear.exact._tables import history_table
from forebear.exact._top import rank_histories
from forebear.exact._words import Clades, are_codes
from forebear.tree import Tree

_SETTLED = 0.95  # an ancestor with a state this likely is not contested
_LEAST_LINK = 0.01  # bits: neighbours that share less are as good as independent
_MOST_BITS = 5.0  # a region holds no more doubt than 32 equal histories, so that a few cover much of it
_MOST_CLAUSES = 3
_COLUMNS = (
    "name",
    "ancestor",
    "node",
    "n_tips",
    "n_ancestors",
    "doubt",
    "entropy",
    "best_probability",
    "coverage",
)


@dataclass(frozen=True, eq=False, repr=False)
class Region(Summary):
    """Connected, contested ancestors whose states depend on one another.

    Attributes
    ----------
    rank
        1 for the most contested region.
    name, ancestor
        The clade that holds the region, by its label or chief genera; and its ancestor, by two tips.
    nodes
        The ancestors' numbers, the top one first.
    n_tips
        The size of the clade, of which the region may be only the deepest part.
    doubt
        How many of the ancestors are expected to be wrong if each is given its likeliest state.
    entropy
        Their joint entropy in bits; an upper bound where classes or rates are summed over.
    state_df, posterior, descriptions
        The likeliest local histories, their exact probabilities, and each in words. State ``i`` is
        ``states[i - 1]``.
    certified
        Whether it is proven that no likelier local history is missing.
    marginals
        The probability of each state at every node of ``tree``, tips included.
    """

    rank: int
    name: str
    ancestor: str
    nodes: tuple[int, ...]
    n_tips: int
    doubt: float
    entropy: float
    state_df: pd.DataFrame
    posterior: pd.Series
    descriptions: pd.Series
    certified: bool
    states: tuple[str, ...]
    tree: Tree
    marginals: pd.DataFrame
    _mixture: Mixture

    @property
    def node(self) -> int:
        """The number of the region's top ancestor."""
        return self.nodes[0]

    @property
    def n_ancestors(self) -> int:
        """How many ancestors the region has."""
        return len(self.nodes)

    @property
    def best_probability(self) -> float:
        """The probability of the likeliest local history."""
        return float(self.posterior.iloc[0])

    @property
    def coverage(self) -> float:
        """The probability that the true local history is among those listed."""
        return min(float(self.posterior.sum()), 1.0)

    def _given_histories(self, n: int) -> list[np.ndarray]:
        """``(nodes, states)`` probabilities over the whole tree, given each of the first ``n`` histories."""
        k, found = len(self.states), []
        shows_as = np.arange(len(self._mixture.states)) % k == np.arange(k)[:, None]
        for history in self.state_df.to_numpy()[:n] - 1:
            given, _ = self._mixture.given(dict(zip(self.state_df.columns - 1, shows_as[history])))
            assert given is not None  # a listed history is possible
            found.append(given.probabilities(observed=self.states == given.observed))
        return found

    def plot(self, **options: Any) -> Any:
        """The local histories side by side, as by `plot_region`."""
        from forebear.plot import plot_region

        return plot_region(self, **options)

    def _summary(self) -> tuple[str, pd.DataFrame]:
        words = (
            f"Region {self.rank}: {self.name} ({self.n_tips:,} tips). "
            f"{counted(len(self.nodes), 'contested ancestor')}, starting at {self.ancestor}."
        )
        return words, pd.concat([self.posterior, self.descriptions], axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class ContestedRegions(Summary):
    """The most contested regions, as a sequence in order of rank.

    Attributes
    ----------
    regions
        Those listed. ``regions[0]`` has rank 1.
    n_found
        How many regions the tree has.
    share
        The part of the whole tree's doubt that lies in those listed.
    """

    regions: tuple[Region, ...]
    n_found: int
    share: float

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each region."""
        columns = {name: [getattr(region, name) for region in self.regions] for name in _COLUMNS}
        return pd.DataFrame(columns, index=pd.RangeIndex(1, len(self) + 1, name="rank"))

    def __len__(self) -> int:
        return len(self.regions)

    def __iter__(self) -> Iterator[Region]:
        return iter(self.regions)

    def __getitem__(self, position: Any) -> Any:
        return self.regions[position]

    def _summary(self) -> tuple[str, pd.DataFrame]:
        if not self.regions:
            return f"No contested region: each ancestor has a state of probability {_SETTLED}+.", self.table
        which = f"{len(self):,} most contested of " * (len(self) < self.n_found)
        found = f"{self.n_found:,} regions" if self.n_found > 1 else "one contested region"
        words = f"{percent(self.share)} of the doubt about the ancestors lies in the {which}{found}."
        return words, self.table.drop(columns=["ancestor", "entropy"])


def contested_regions(
    fit: Any, n: int | None = 10, *, n_histories: int = 5, observed: bool = True
) -> ContestedRegions:
    """Find where on the tree the histories disagree, and list each place's own competing histories.

    An ancestor is contested if no state reaches a probability of 0.95. Contested neighbours are joined,
    the most dependent first, while they share 0.01 bits and the region's joint entropy stays within 5 bits.
    Regions are ranked by their ``doubt``. A local history's probability is exact, with everything outside
    the region summed over. Time and memory are linear in the size of the tree.

    Parameters
    ----------
    fit
        A fitted model, or the result of `given_scenario` or `uncertain_rates`.
    n
        How many regions to list; None for all.
    n_histories
        The most local histories to list for each.
    observed
        Sum over hidden classes.

    Examples
    --------
    >>> from forebear import fitMk, read_tree
    >>> tree = read_tree(text="(((a:1,b:1):1,c:2):10,(d:1,e:1):11);")
    >>> fit = fitMk(tree, dict(a="wet", b="wet", c="wet", d="dry", e="dry"), model="ER")
    >>> region = contested_regions(fit)[0]
    >>> region.ancestor, region.posterior.round(2).tolist(), region.descriptions.tolist()
    ('the root', [0.52, 0.48], ['wet', 'dry'])
    """
    n = None if n is None else check_count("n", n)
    n_histories = check_count("n_histories", n_histories, most=MAX_HISTORIES)
    mixture = as_mixture(fit)
    tree, ancestry = mixture.tree, Ancestry.of(mixture, observed, "A contested region")
    doubt = np.maximum(1 - ancestry.shown.max(axis=1), 0)
    contested = np.flatnonzero(doubt > 1 - _SETTLED)
    label = np.unique(_join_neighbours(ancestry, contested)[contested], return_inverse=True)[1]
    totals = np.bincount(label, weights=doubt[contested])
    members = contested[np.argsort(label, kind="stable")]
    start = np.concatenate(([0], np.bincount(label).cumsum()))

    every = mixture.probabilities(observed)
    marginals = pd.DataFrame(
        every, index=pd.RangeIndex(1, len(every) + 1, name="node"), columns=ancestry.names
    )
    clades, regions = Clades(tree), []
    for rank, group in enumerate(np.argsort(-totals.round(9), kind="stable")[:n], start=1):
        part = ancestry.part(members[start[group] : start[group + 1]])
        ranking = rank_histories(part, n_histories)
        state_df = history_table(ranking.histories, part.nodes, "history", ancestry.names)
        top = int(part.nodes[0])
        words = [_describe(part, history, ranking.histories[0], clades) for history in ranking.histories]
        region = Region(
            rank=rank,
            name=clades.clade(top, mixture.states + mixture.observed),
            ancestor=clades.ancestor(top),
            nodes=tuple(state_df.columns.tolist()),
            n_tips=int(clades.size[top]),
            doubt=float(totals[group]),
            entropy=nearest_entropy(part),
            state_df=state_df,
            posterior=pd.Series(np.exp(ranking.log_probability), index=state_df.index, name="posterior"),
            descriptions=pd.Series(words, index=state_df.index, name="description"),
            certified=ranking.certified,
            states=ancestry.names,
            tree=tree,
            marginals=marginals,
            _mixture=mixture,
        )
        regions.append(region)
    share = sum(region.doubt for region in regions) / float(doubt.sum()) if regions else 0.0
    return ContestedRegions(tuple(regions), len(totals), min(share, 1.0))


def _join_neighbours(ancestry: Ancestry, contested: np.ndarray) -> np.ndarray:
    """For each node, the top of its region, by Kruskal's method.

    Across one branch of a Markov chain, two regions have the sum of their entropies less the branch's link.
    """
    parent, link = ancestry.parent, ancestry.link
    lower = contested[np.isin(parent[contested], contested) & (link[contested] >= _LEAST_LINK)]
    lower = lower[np.argsort(-link[lower].round(9), kind="stable")]
    top, bits = list(range(len(parent))), ancestry.entropy.tolist()
    for node, above, shared in zip(lower.tolist(), parent[lower].tolist(), link[lower].tolist()):
        while top[above] != above:
            top[above] = top[top[above]]
            above = top[above]
        if bits[above] + bits[node] - shared <= _MOST_BITS:  # node still tops its own region
            bits[above] += bits[node] - shared
            top[node] = above
    for node in contested.tolist():
        top[node] = top[top[node]]
    return np.array(top)


def _describe(part: Ancestry, history: np.ndarray, best: np.ndarray, clades: Clades) -> str:
    """A local history by its changes or, if they are many, by how it departs from the best."""
    names = ["state " * are_codes(part.names) + name for name in part.names]

    def clauses(where: np.ndarray) -> str:
        named = [f"{names[history[v]]} in {clades.ancestor(part.nodes[v])}" for v in where[:_MOST_CLAUSES]]
        return "; ".join(named) + (
            f"; and {len(where) - len(named):,} more" if len(where) > len(named) else ""
        )

    first = names[history[0]]
    changes = 1 + np.flatnonzero(history[1:] != history[part.parent[1:]])
    apart = np.flatnonzero(history != best)
    if not len(changes):
        return f"{first} throughout" if len(history) > 1 else first
    if len(changes) > _MOST_CLAUSES and 0 < len(apart) < len(changes):
        return f"as history 1, but {clauses(apart)}"
    return f"{first} at first, then {clauses(changes)}"
