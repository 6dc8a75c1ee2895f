"""describe_simmap, countSimmap, getStates, mergeMappedStates and densityMap."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear.errors import ForebearError, check_choice, counted, listing, warn
from forebear.mapping import DensityMap, Simmap, SimmapSummary, as_maps, change_counts, summarise_maps
from forebear.mapping._density import state_density
from forebear.mapping._maps import Maps, MultiSimmap
from forebear.mapping._summary import ancestors_then_tips, count_table, map_numbers
from forebear.mapping._tally import states_at_nodes
from forebear.tree import Tree
from forebear.tree._labels import ancestor_index


def describe_simmap(
    tree: Maps,
    *,
    ref_tree: Tree | None = None,
    plot: bool = False,
    message: bool = True,
    check_equal: bool = False,
) -> SimmapSummary:
    """Summarise maps, as phytools' ``describe.simmap`` does: changes, times, and posteriors at the nodes.

    Parameters
    ----------
    tree
        A map, or several.
    ref_tree
        The tree whose nodes are described; by default the first map's. Nodes are always matched by their
        tips, never by number, and a node's posterior is over the maps that have its clade.
    plot
        Also draw the posteriors as pies.
    message, check_equal
        Accepted for R's sake. Print the result to see it; trees that differ are always noticed.

    Examples
    --------
    >>> from forebear import read_simmap
    >>> maps = read_simmap(text="(A:{a,1},B:{b,0.5:a,0.5}); (B:{b,1},A:{a,0.2:b,0.8});")
    >>> describe_simmap(maps).count
         N  a,b  b,a
    map
    1    1    1    0
    2    1    0    1
    """
    summary = summarise_maps(tree, ref_tree)
    if plot:
        summary.plot()
    return summary


@dataclass(frozen=True, eq=False, repr=False)
class SimmapCounts(Sections):
    """``N`` changes in all, and ``Tr`` of each kind: from row to column, or a row for each of several maps."""

    N: int | pd.Series
    Tr: pd.DataFrame

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        if isinstance(self.N, pd.Series):
            return f"Changes in {counted(len(self.N), 'map')}", [("In all (N), and from,to", self.Tr)]
        return counted(self.N, "change"), [("From row to column", self.Tr)]


def countSimmap(
    tree: Maps, states: Sequence[object] | None = None, message: bool = True
) -> SimmapCounts | pd.DataFrame:
    """Count the changes of each kind, as phytools' ``countSimmap`` does.

    For one map, ``N`` is the total and ``Tr`` a from-by-to table. For several, ``Tr`` has a row for each
    map: ``N``, then "a,a", "a,b" and so on. As in R, ``message=False`` gives that table bare. ``states``
    sets the order, and may add states that never occur.

    Examples
    --------
    >>> from forebear import read_simmap
    >>> countSimmap(read_simmap(text="(A:{a,1},B:{b,0.5:a,0.5});"))
    1 change
    <BLANKLINE>
    From row to column:
       a  b
    a  0  1
    b  0  0
    """
    maps = as_maps(tree)
    names = maps.state_names if states is None else tuple(map(str, states))
    if not set(maps.state_names) <= set(names) or len(set(names)) < len(names):
        raise ForebearError(f"states must list each of {listing(maps.state_names, 12)} once.")
    counts = change_counts(MultiSimmap(tuple(batch.with_states(names) for batch in maps.batches)))
    if isinstance(tree, Simmap):
        return SimmapCounts(int(counts.sum()), pd.DataFrame(counts[0], names, names))
    table = count_table(counts, names, diagonal=True)
    return SimmapCounts(table.iloc[:, 0], table) if message else table


def getStates(tree: Maps, type: str = "nodes") -> pd.Series | pd.DataFrame:
    """The state at the ``"nodes"``, the ``"tips"`` or ``"both"``, as phytools' ``getStates`` gives it.

    One map gives a Series, and several a DataFrame with a column for each. Nodes are those of the first
    map's tree, matched by their tips; a map whose tree lacks the clade has None.

    Examples
    --------
    >>> from forebear import read_simmap
    >>> getStates(read_simmap(text="(A:{a,1},B:{b,0.5:a,0.5});"), "both").to_dict()
    {3: 'a', 'A': 'a', 'B': 'b'}
    """
    check_choice("type", type, ("nodes", "tips", "both"))
    maps = as_maps(tree)
    first = maps.batches[0].tree
    nodes = np.roll(np.arange(len(first.edge) + 1), -first.Ntip)
    if type == "nodes":
        nodes, labels = nodes[: first.Nnode], ancestor_index(first)
    elif type == "tips":
        nodes, labels = nodes[first.Nnode :], pd.Index(first.tip_label)
    else:
        labels = ancestors_then_tips(first)
    names = np.array([*maps.state_names, None], dtype=object)[states_at_nodes(maps, nodes)]
    if isinstance(tree, Simmap):
        return pd.Series(names[0], labels, name="state")
    return pd.DataFrame(names.T, labels, map_numbers(len(maps)), dtype=object, copy=False)


def mergeMappedStates(tree: Maps, old_states: Any, new_state: object) -> Any:
    """Join some states of a map, or of each of several, into one, as phytools' ``mergeMappedStates`` does.

    Changes among ``old_states`` vanish, and their times add up. ``new_state`` takes the place of the first
    of them in the maps' order; if it is a state already, they join it. Merged maps have no ``Q`` or ``logL``.
    A name that the maps lack is passed over, with a warning. Time is linear in the nodes and changes.

    Examples
    --------
    >>> from forebear import read_simmap
    >>> one = read_simmap(text="(A:{a,1},B:{c,0.25:b,0.25:a,0.5});")
    >>> mergeMappedStates(one, ["b", "c"], "not a").maps[1].to_dict()
    {'a': 0.5, 'not a': 0.5}
    """
    maps = as_maps(tree)
    if _several(new_state) or new_state is None or not str(new_state):
        raise ForebearError(
            f"new_state is {new_state!r}, but must be one name. Merge once for each new state."
        )
    old = dict.fromkeys(map(str, old_states if _several(old_states) else [old_states]))
    if absent := [name for name in old if name not in maps.state_names]:
        warn(f"These maps have no state {listing(absent)}. Their states are {listing(maps.state_names, 12)}.")
    names = [str(new_state) if name in old else name for name in maps.state_names]
    merged = tuple(batch.renamed(names) for batch in maps.batches)
    return Simmap(merged[0]) if isinstance(tree, Simmap) else MultiSimmap(merged)


def _several(names: object) -> bool:
    return isinstance(names, Iterable) and not isinstance(names, str)


def densityMap(
    trees: Maps, res: int = 100, *, states: Any = None, plot: bool = True, check: bool = False, **options: Any
) -> DensityMap:
    """The posterior probability of a state along every branch, as phytools' ``densityMap`` gives it.

    Parameters
    ----------
    trees
        Maps on one topology.
    res
        The number of slices into which the tree's height is cut.
    states
        Two states, of which the second is measured; or one, to set against all the others. The default
        suits maps of two states.
    plot, options
        Draw the result, with these options of ``plot_density_map``.
    check
        Accepted for R's sake. The topologies are always checked.

    Notes
    -----
    The method is that of Revell (2013). Time is linear in the branches and changes of the maps.

    Examples
    --------
    >>> from forebear import read_simmap
    >>> maps = read_simmap(text="(A:{a,1},B:{b,0.5:a,0.5}); (A:{a,1},B:{b,0.25:a,0.75});")
    >>> densityMap(maps, res=2, plot=False).tree.maps[1].to_dict()
    {'0': 0.5, '750': 0.5}
    """
    maps = as_maps(trees, "trees")
    names = maps.state_names
    if states is None and len(names) > 2:
        raise ForebearError(
            f"densityMap shows two states, but these maps have {len(names)}: {listing(names, 12)}. "
            f"Name one to set against the rest, as in states={names[0]!r}, or join some with mergeMappedStates."
        )
    chosen = names if states is None else tuple(map(str, np.atleast_1d(states)))
    one_of_them, both = len(chosen) == 1 and chosen[0] in names, sorted(chosen) == sorted(names)
    if not (one_of_them or (both and len(names) == 2)):
        raise ForebearError(
            f"states must be one of {listing(names, 12)}, or both if there are two. To take several as one, "
            "such as a state's hidden classes, first join them with mergeMappedStates."
        )
    others = [name for name in names if name != chosen[-1]]
    density = state_density(maps, names.index(chosen[-1]), others[0] if len(others) == 1 else "other", res)
    if plot:
        density.plot(**options)
    return density
