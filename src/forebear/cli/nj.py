"""forebear nj: a neighbour-joining tree from a matrix, with every other tree that ties allow."""

import argparse
import sys
from pathlib import Path

import numpy as np

from forebear.cli._inputs import read_by_plug_in
from forebear.cli._options import (
    add_output_arguments,
    add_work_arguments,
    figure_style,
    noted_warnings,
    whole_number,
)
from forebear.errors import ForebearError, counted
from forebear.joining import TiedTrees, bionj, nj, nj_ties
from forebear.joining._ties import MAX_TREES
from forebear.traits import read_distances
from forebear.tree import Tree, midpoint_root, root, write_tree


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without -o, the trees are printed as Newick, one to a line."
    add = parser.add_argument
    add("matrix", metavar="MATRIX", help="distances: PHYLIP, NEXUS, CSV, TSV, a spreadsheet or R's .rds")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the longest)")
    add("--method", type=str.lower, choices=("nj", "bionj"), default="nj", help="(default: nj)")
    add_output_arguments(parser, optional=True, states=False)

    add = parser.add_argument_group("ties").add_argument
    add("--ties", action="store_true", help="find every tree that ties allow")
    add(
        "--max-trees",
        type=whole_number(1),
        default=MAX_TREES,
        metavar="N",
        help="past this many trees, take a sample; a larger N also searches longer (default: %(default)s)",
    )
    add_work_arguments(parser)

    rooting = parser.add_argument_group(
        "rooting", "Either option also sets negative branches to zero, as the commands for traits require."
    )
    add = rooting.add_mutually_exclusive_group().add_argument
    add("--midpoint", action="store_true", help="root halfway between the two most distant taxa")
    add("--outgroup", action="append", metavar="NAME", help="root beside this taxon; repeat it for a clade")


def run(args: argparse.Namespace) -> None:
    with noted_warnings() as warnings:
        D = read_by_plug_in(args.matrix, "matrix")
        D = read_distances(args.matrix, sheet=args.sheet) if D is None else D
        tied: TiedTrees | None = None
        try:
            if args.ties:
                tied = nj_ties(
                    D, method=args.method, max_trees=args.max_trees, rng=args.seed, n_jobs=args.jobs
                )
            trees = tied.trees if tied else [(nj if args.method == "nj" else bionj)(D)]
        except ForebearError as error:
            raise ForebearError(f"{args.matrix}: {error}") from None
        del D
        asked_for_root = args.midpoint or args.outgroup
        rooted = [_rooted(tree, args.outgroup) for tree in trees] if asked_for_root or args.output else []
        finding = _finding(trees[0], tied, args)
        if args.output:
            _save(args, trees, rooted, tied, finding, warnings)
    if args.output:
        print(*finding, f"Report: {Path(args.output, 'report.html')}", sep="\n")
    else:
        print(write_tree(rooted or trees))
        print(*finding, sep="\n", file=sys.stderr)


def _rooted(tree: Tree, outgroup: list[str] | None) -> Tree:
    """The tree with no negative branch, rooted at its midpoint or halfway along the outgroup's branch."""
    tree = tree.replace(edge_length=np.maximum(tree._length[tree.edge[:, 1] - 1], 0))
    if outgroup is None:
        return midpoint_root(tree)
    tree = root(tree, outgroup, resolve_root=True)
    basal = tree.edge[:, 0] == tree.Ntip + 1
    if basal.sum() != 2:
        raise ForebearError("--outgroup names every taxon. Leave out those of the ingroup.")
    length = tree._length[tree.edge[:, 1] - 1]
    return tree.replace(edge_length=np.where(basal, length[basal].mean(), length), node_label=None)


def _finding(tree: Tree, tied: TiedTrees | None, args: argparse.Namespace) -> list[str]:
    method = "neighbour joining" if args.method == "nj" else "BIONJ"
    lines = repr(tied).splitlines() if tied else [f"Built a tree of {tree.Ntip:,} taxa by {method}."]
    place = "on the outgroup's branch" if args.outgroup else "at the midpoint"
    negative = tree._length[tree._length < 0]
    if len(negative):
        lines.append(
            f"The {'first ' * bool(tied and len(tied.trees) > 1)}tree has "
            f"{counted(len(negative), 'negative length')}, down to {negative.min():.3g}."
        )
    if args.output:
        lines.append(f"For analysing traits use rooted.nwk: its root is {place}, and no branch is negative.")
    elif args.midpoint or args.outgroup:
        lines.append(
            f"The root is {place}" + ", and negative lengths are set to zero" * bool(len(negative)) + "."
        )
    elif len(negative):
        lines.append("Before analysing traits, add --midpoint or --outgroup NAME, which set them to zero.")
    return lines


def _save(
    args: argparse.Namespace,
    trees: list[Tree],
    rooted: list[Tree],
    tied: TiedTrees | None,
    finding: list[str],
    warnings: list[str],
) -> None:
    from forebear.report import results_folder
    from forebear.report._joining import write_joining

    keys = ["matrix", "method", "outgroup", "ties", *["max_trees", "seed"] * args.ties]
    settings = {key: getattr(args, key) for key in keys}
    with results_folder(args.output, "Neighbour joining", figure_style(args), command="nj") as out:
        write_joining(out, trees[0], rooted, tied, finding, settings, warnings)
