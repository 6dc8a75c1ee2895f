"""The tree and the trait table that the commands take."""

import argparse
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import entry_points
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forebear._files import is_stream
from forebear._limits import check_count
from forebear.errors import ForebearError, counted, listing, warn
from forebear.traits._cells import UNKNOWN, interpret
from forebear.traits._read import Reading, announce, require_traits, understand
from forebear.tree import Tree, midpoint_root, root
from forebear.tree._read import burnin_count, find_trees, plain_tree, read_trees
from forebear.tree._unrooted import warn_if_unrooted


def add_input_arguments(parser: argparse.ArgumentParser, *, traits_optional: bool = False) -> None:
    """Add TREE and TRAITS, and the options that say how to read them."""
    parser.add_argument("tree_file", metavar="TREE", help="Newick or NEXUS file of one tree or many")
    parser.add_argument(
        "traits_file",
        metavar="TRAITS",
        nargs="?" if traits_optional else None,
        help="table of species and traits: CSV, TSV, a spreadsheet or a NEXUS matrix",
    )
    group = parser.add_argument_group("reading the files")
    add = group.add_argument
    add("--column", action="append", metavar="NAME", help="the trait's column; repeat it for several traits")
    add("--species", metavar="NAME", help="the column of names (default: the one that matches most tips)")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the one that matches most tips)")
    add(
        "--state-name",
        type=_state_name,
        action="append",
        metavar="OLD=NEW",
        help="read the state OLD as NEW, as in A=aerial; repeatable",
    )
    add("--tree", type=int, metavar="N", help="use only the N-th tree, from 1, of those kept")
    add("--burnin", type=burnin, default=0, metavar="N", help="skip N trees, or a share such as 0.25 or 25%%")
    add("--thin", type=int, default=1, metavar="N", help="then keep every N-th tree")
    repairs = parser.add_argument_group("mending the tree")
    repairs.add_argument(
        "--branch-lengths", choices=("equal", "clip"), help="make every length 1, or set negative ones to 0"
    )
    add = repairs.add_mutually_exclusive_group().add_argument
    add("--outgroup", metavar="TIP", action="append", help="root on this tip; repeat it for each of a clade")
    add("--midpoint", action="store_true", help="root halfway along the longest path between two tips")


def burnin(text: str) -> float:
    """An argparse type for a count, a fraction or a percentage."""
    value = float(text.removesuffix("%"))
    if text.endswith("%") and not 0 <= value < 100:
        raise argparse.ArgumentTypeError(f"'{text}' must be from 0% to below 100%")
    return value / 100 if text.endswith("%") else value


def _state_name(text: str) -> tuple[str, str]:
    old, _, new = (part.strip() for part in text.partition("="))
    if not old or old == UNKNOWN or interpret("", Counter([new]))[0][new] == UNKNOWN or "&" in old + new:
        raise argparse.ArgumentTypeError(f"'{text}' is not one state and its new name, such as A=aerial")
    return old, new


def load_inputs(args: argparse.Namespace) -> tuple[list[Tree], pd.DataFrame]:
    """The chosen trees, and the chosen traits with a row for each tip of the first tree."""
    trees = load_trees(args)
    reading = load_reading(args, trees[0])
    require_traits(reading)
    if not args.column and reading.traits.shape[1] > 2:
        lines = "\n".join(f"  {line}" for line in trait_summaries(reading.traits))
        raise ForebearError(
            f"{args.traits_file} has several columns that could be the trait. Choose one with --column NAME, "
            f"or repeat that to analyse traits together:\n{lines}"
        )
    announce(reading, trees[0])
    warn_if_unrooted(trees[0])
    return trees, reading.traits


def mendings(args: argparse.Namespace) -> dict[str, Any]:
    """The options that changed the tree or the states, for a report's settings."""
    given = vars(args) | {"state_name": dict(args.state_name or ())}
    return {key: given[key] for key in ("branch_lengths", "outgroup", "midpoint", "state_name") if given[key]}


def _mended(tree: Tree, args: argparse.Namespace) -> Tree:
    if args.branch_lengths == "equal":
        tree = tree.replace(edge_length=np.ones(len(tree.edge)))
    elif args.branch_lengths == "clip" and tree.edge_length is not None:
        tree = tree.replace(edge_length=tree.edge_length.clip(0))
    if args.outgroup:
        return root(tree, args.outgroup, resolve_root=True, edgelabel=True)
    return midpoint_root(tree) if args.midpoint else tree


def load_trees(args: argparse.Namespace) -> list[Tree]:
    """The trees that are left after --burnin, --thin and --tree, mended as asked."""
    try:
        trees = _chosen_trees(args)
    except ForebearError:
        if not _swapped(args):
            raise
        raise ForebearError(
            f"The two files look swapped: {args.tree_file} holds a table, and {args.traits_file} a tree. "
            "Give the tree first."
        ) from None
    return [_mended(tree, args) for tree in trees]


def _swapped(args: argparse.Namespace) -> bool:
    """Whether each of the two files can be read as the other."""
    tree, table = args.traits_file, args.tree_file
    if tree in (None, table) or is_stream(tree) or is_stream(table):
        return False
    other = argparse.Namespace(tree_file=tree, traits_file=table, tree=1, burnin=0, thin=1)
    vars(other).update(column=None, species=None, sheet=None, state_name=None)
    try:
        _chosen_trees(other)
        load_reading(other, None)
    except ForebearError:
        return False
    return True


def _chosen_trees(args: argparse.Namespace) -> list[Tree]:
    path = args.tree_file
    trees = read_by_plug_in(path, "tree")
    if trees is None and args.tree is None:
        return read_trees(path, burnin=args.burnin, thin=args.thin)
    if trees is None:
        kept: Any = find_trees(path, burnin=args.burnin, thin=args.thin)
    else:
        kept = trees[burnin_count(args.burnin, len(trees)) :: check_count("thin", args.thin)]
        if not kept:
            raise ForebearError(
                f"--burnin leaves none of {counted(len(trees), 'tree')} in {path}. Reduce it."
            )
        if args.tree is None:
            return kept
    for n_seen, last in enumerate(islice(kept, check_count("--tree", args.tree)), 1):
        if n_seen == args.tree:
            return [last if isinstance(last, Tree) else plain_tree(last())]
    raise ForebearError(f"--tree is {args.tree}, but the last tree kept from {path} is number {n_seen}.")


def load_reading(args: argparse.Namespace, tree: Tree | None) -> Reading:
    """What the table says of a tree's tips."""
    path = args.traits_file
    frame = read_by_plug_in(path, "table")
    table = path if frame is None else frame
    reading = understand(
        table, tree, columns=args.column, species=args.species, sheet=args.sheet, source=str(path)
    )
    return _renamed(reading, dict(args.state_name)) if args.state_name else reading


def _renamed(reading: Reading, names: dict[str, str]) -> Reading:
    """The reading as if the table had the new names. States that get one name become one."""
    traits = reading.traits.copy()
    states = states_of(traits.iloc[:, 1:].to_numpy().ravel().tolist())
    if stray := [old for old in names if old not in states]:
        warn(f"--state-name names {listing(stray)}, but the states are {listing(states, 12)}.")
    for heading in traits.columns[1:]:
        traits[heading] = [
            "&".join(dict.fromkeys(names.get(state, state) for state in cell.split("&")))
            for cell in traits[heading]
        ]
    slips = {
        heading: left
        for heading, doubts in reading.slips.items()
        if (left := {state: why for state, why in doubts.items() if state not in names})
    }
    return replace(reading, traits=traits, slips=slips)


def read_by_plug_in(path: str, kind: str) -> Any:
    """What the reader that is installed for this suffix gives, or None if there is no such reader."""
    for reader in entry_points(group="forebear.readers", name=Path(path).suffix[1:].lower()):
        return reader.load()(path, kind)
    return None


def states_of(cells: Sequence[str]) -> list[str]:
    """The states that a trait's cells mention, with numbers in numerical order."""
    states = {state for cell in set(cells) - {UNKNOWN} for state in cell.split("&")}
    return sorted(states, key=lambda state: (len(state) if state.isdigit() else 99, state.casefold(), state))


def state_counts(cells: Sequence[str]) -> dict[str, int]:
    """The number of tips in each state, then with each choice of states ("a or b"), and last unknown ("?")."""
    states, counts = states_of(cells), Counter[str]()
    rank = {state: i for i, state in enumerate([*states, UNKNOWN])}
    for cell, n in Counter(cells).items():
        counts[" or ".join(sorted(cell.split("&"), key=rank.__getitem__))] += n
    return {cell: counts[cell] for cell in [*states, *sorted(counts.keys() - rank.keys()), UNKNOWN]}


def print_states(traits: pd.DataFrame, most: int = 30) -> None:
    """Say which states were fitted, so that a stray one is seen."""
    for heading in traits.columns[1:]:
        counts = state_counts(traits[heading].tolist())
        n_unknown = counts.pop(UNKNOWN)
        parts = [f"{cell} ({n:,})" for cell, n in islice(counts.items(), most)]
        parts += [f"and {len(counts) - most:,} more"] * (len(counts) > most)
        unknown = f"; {counted(n_unknown, 'tip')} unknown" * (n_unknown > 0)
        print(
            textwrap.fill(f"States of '{heading}': {', '.join(parts)}{unknown}.", 100, subsequent_indent="  ")
        )
    print(flush=True)


def trait_summaries(traits: pd.DataFrame, most: int = 60) -> list[str]:
    """A line for each trait, with its first few states."""
    headings = list(traits.columns[1 : most + 1])
    width, lines = max(map(len, headings)), []
    for heading in headings:
        states = states_of(traits[heading].tolist())
        shown = ", ".join(state[:24] for state in states[:5]) + ", ..." * (len(states) > 5)
        lines.append(
            f"{heading:<{width}}  {len(states):>3} {'states:' if len(states) > 1 else 'state: '} {shown}"
        )
    hidden = traits.shape[1] - 1 - len(headings)
    return lines + [f"and {hidden:,} more"] * (hidden > 0)
