"""forebear check: say what was understood of a tree and a trait table, before any fitting."""

import argparse
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from forebear.cli._inputs import add_input_arguments, load_reading, load_trees, state_counts, states_of
from forebear.errors import ForebearError, counted, listing
from forebear.traits._cells import UNKNOWN
from forebear.traits._matching import left_over, near_spellings
from forebear.traits._read import Reading
from forebear.traits._slips import query
from forebear.tree import Tree, is_ultrametric
from forebear.tree._branches import describe_node, lift_zero_branches
from forebear.tree._unrooted import UNROOTED, looks_unrooted

MOST = 20  # lines in any one list, without --all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser, traits_optional=True)
    parser.add_argument("--all", action="store_true", help=f"list every name and state, not the first {MOST}")


def run(args: argparse.Namespace) -> None:
    trees = load_trees(args)
    tree, most = trees[0], None if args.all else MOST
    reading = load_reading(args, tree) if args.traits_file else None
    faults = list(_tree_faults(trees))
    _section(f"Tree: {args.tree_file}", [*_sample_lines(trees), *_shape_lines(tree), *_branch_lines(tree)])
    if reading is not None:
        _section(f"Table: {args.traits_file}", [*_table_lines(tree, reading, most), *reading.notes])
        headings = reading.traits.columns[1:].tolist()
        for heading in headings[: None if args.all else 5 * MOST]:
            cells = reading.traits[heading]
            clashes = [] if faults else _clashes(tree, cells)
            slips = query(heading, reading.slips.get(heading, {}).values())
            _section(f"Trait: {heading}", [*_state_lines(cells.tolist(), most), *slips, *clashes])
        if not args.all and len(headings) > 5 * MOST:
            print(f"There are {len(headings) - 5 * MOST:,} more traits; --all lists them.\n")
        if reading.refused:
            _section("Columns that cannot be traits", _first(list(reading.refused.values()), most))
        if not headings:
            faults.append("The table has no discrete trait.")
        elif all(len(states_of(reading.traits[heading].tolist())) < 2 for heading in headings):
            faults.append("No trait has two states among the tips.")
    if faults:
        _section("To put right before fitting", faults)
    else:
        several = reading is not None and reading.traits.shape[1] > 2 and not args.column
        doubt = (
            f" But see the possible slips in {listing(reading.slips)}." if reading and reading.slips else ""
        )
        print(f"Nothing stands in the way of a fit.{doubt}" + " Choose a trait with --column NAME." * several)


def _section(title: str, lines: Sequence[str]) -> None:
    print(title, *(f"  {line}" for line in lines), "", sep="\n")


def _first(lines: Sequence[str], most: int | None) -> list[str]:
    shown = list(lines[:most])
    return shown + [f"and {len(lines) - len(shown):,} more; --all lists them"] * (len(shown) < len(lines))


def _tree_faults(trees: Sequence[Tree]) -> Iterator[str]:
    """What a fit would refuse, for the first tree that has such a fault."""
    for number, tree in enumerate(trees, 1):
        try:
            lift_zero_branches(tree)
        except ForebearError as error:
            yield f"Tree {number}: " * (len(trees) > 1) + str(error)
            return


def _sample_lines(trees: Sequence[Tree]) -> Iterator[str]:
    if len(trees) > 1:
        tips = set(trees[0].tip_label)
        other = next((i for i, tree in enumerate(trees) if set(tree.tip_label) != tips), None)
        yield f"{len(trees):,} trees{', all with the same tips' * (other is None)}. The first is described."
        if other is not None:
            odd = sorted(tips.symmetric_difference(trees[other].tip_label))
            yield f"Trees 1 and {other + 1} differ in the tips {listing(odd)}. Choose one with --tree N."


def _shape_lines(tree: Tree) -> Iterator[str]:
    n_children = np.diff(tree._layout.child_start)
    yield f"{counted(tree.Ntip, 'tip')}: {listing(tree.tip_label, 3)}"
    kinds = [counted(tree.Nnode, "ancestor")]
    if n := np.count_nonzero(n_children > 2):
        kinds.append(f"{counted(n, 'polytomy', 'polytomies')} of up to {n_children.max():,} branches")
    if n := np.count_nonzero(n_children == 1):
        kinds.append(f"{n:,} with one child")
    yield ", ".join(kinds)
    if looks_unrooted(tree):
        yield UNROOTED
    if labels := list(filter(None, tree.node_label or ())):
        yield f"{counted(len(labels), 'node label')}: {listing(labels, 3)}"
    if tree.annotations:
        keys = dict.fromkeys(key for pairs in tree.annotations.values() for key in pairs)
        yield f"Annotations on {counted(len(tree.annotations), 'node')}: {listing(keys)}"


def _branch_lines(tree: Tree) -> Iterator[str]:
    if tree.edge_length is None:
        yield "No branch lengths"
        return
    length, below = tree.edge_length, tree.edge[:, 1] - 1
    finite = np.isfinite(length)
    if finite.all():
        depth = tree._depth[: tree.Ntip]
        reach = (
            f"{depth.max():.6g} (ultrametric)"
            if is_ultrametric(tree, 1e-4)
            else f"{depth.min():.6g} to {depth.max():.6g}"
        )
        yield f"Total length {length.sum():.6g}; root to tips {reach}"
    positive = np.sort(length[finite & (length > 0)])
    typical = positive[int(0.9 * (len(positive) - 1))] if len(positive) > 4 else np.inf
    for odd, words in (
        (~finite, "of missing or infinite length"),
        (length < 0, "of negative length"),
        (length == 0, "of length zero"),
        (finite & (length > 100 * typical), "over 100 times as long as nine in ten are"),
    ):
        if odd.any():
            places = ", ".join(describe_node(tree, node) for node in below[odd][:3].tolist())
            yield f"{counted(odd.sum(), 'branch', 'branches')} {words}: to {places}{', ...' * int(odd.sum() > 3)}"


def _table_lines(tree: Tree, reading: Reading, most: int | None) -> Iterator[str]:
    table, tip = reading.table, reading.tip
    lacking, spare = left_over(tree, reading.names, tip)
    n_matched = tree.Ntip - len(lacking)
    yield f"{counted(len(tip), 'row')}, {table.form}; the species are in column '{table.headings[table.species]}'"
    yield f"{n_matched:,} of {counted(tree.Ntip, 'tip')} matched"
    respelled = [(name, tree.tip_label[at]) for name, at in zip(reading.names, tip.tolist()) if at >= 0]
    if respelled := [pair for pair in respelled if pair[0] != pair[1]]:
        yield f"{len(respelled):,} spelled otherwise in the table, as '{respelled[0][0]}' for '{respelled[0][1]}'"
    if n_repeats := np.count_nonzero(tip >= 0) - n_matched:
        yield f"{counted(n_repeats, 'repeated row')} merged"
    near = near_spellings(lacking, spare, most or len(lacking))
    if lacking:
        yield f"{counted(len(lacking), 'tip')} with no row, taken as unknown:"
        lines = [f"{name}  (nearest row: '{near[name]}')" if name in near else name for name in lacking]
        yield from (f"  {line}" for line in _first(lines, most))
    if spare:
        yield f"{counted(len(spare), 'row')} with no tip, left out:"
        suspects = set(near.values())
        yield from (
            f"  {line}" for line in _first(sorted(spare, key=lambda name: name not in suspects), most)
        )


def _state_lines(cells: list[str], most: int | None) -> Iterator[str]:
    states, counts = states_of(cells), state_counts(cells)
    n_unknown, listed = counts.pop(UNKNOWN), list(counts)
    n_either = sum(counts[choice] for choice in listed[len(states) :])
    either = f", {n_either:,} with a choice of states" * (n_either > 0)
    yield f"{counted(len(states), 'state')}; {counted(n_unknown, 'tip')} unknown{either}"
    width = len(f"{max(counts.values()):,}")
    yield from (
        f"  {line}" for line in _first([f"{counts[cell]:>{width},}  {cell}" for cell in listed], most)
    )
    if len(states) == 1:
        yield "It does not vary, so there is nothing to fit."


def _clashes(tree: Tree, cells: pd.Series) -> list[str]:
    """The warning that a fit would give of tips that differ at distance zero."""
    if lift_zero_branches(tree) is tree or len(states_of(cells.tolist())) < 2:
        return []
    from forebear.markov._estimate import _clashes_at_distance_zero
    from forebear.markov._matrices import index_matrix
    from forebear.markov._model import Model
    from forebear.traits import code_vector

    tips = code_vector(tree, cells.set_axis(tree.tip_label), states_of(cells.tolist()))
    return _clashes_at_distance_zero(Model(tree, tips, index_matrix(len(tips.states), "ER")))
