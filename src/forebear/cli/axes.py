"""forebear axes: from a tree and a trait table to competing histories and a report."""

import argparse
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from forebear._limits import MAX_HISTORIES, check_count
from forebear.cli._inputs import add_input_arguments, load_inputs, mendings, print_states
from forebear.cli._models import MODELS, ROOTS, choose_model, evenly_spaced, model_sentence
from forebear.cli._options import (
    add_output_arguments,
    add_work_arguments,
    figure_style,
    noted_warnings,
    whole_number,
)
from forebear.errors import listing
from forebear.tree import Tree
from forebear.tree._clades import tip_positions

_ON_RATES = {
    "uncertain": "Probabilities allow for the uncertainty of the rates.",
    "fitted": "Probabilities take the fitted rates as known.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_output_arguments(parser)
    add_analysis_arguments(parser)


def add_analysis_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that the demo shares."""
    count: dict[str, Any] = {"type": whole_number(1), "metavar": "N"}
    add = parser.add_argument_group("the model").add_argument
    add("--model", type=str.upper, choices=MODELS, help="default: fit all three, and take the best by AICc")
    add("--root", choices=ROOTS, default="yang", help="root weights (default: yang)")
    add("--rate-classes", **count, default=1, help="hidden rate classes (default: 1)")
    add(
        "--rates",
        choices=tuple(_ON_RATES),
        default="uncertain",
        help="average over the rates' uncertainty, or take them as known, as corHMM does (default: uncertain)",
    )
    add(
        "--max-trees", **count, default=100, help="of more trees, use this many, evenly spaced (default: 100)"
    )
    add = parser.add_argument_group("the axes").add_argument
    add(
        "--method",
        choices=("consensus", "pivot"),
        default="consensus",
        help="cluster the drawn histories, or split exactly on a few ancestors (default: consensus)",
    )
    add(
        "--axes", type=whole_number(1), metavar="K", help="the number of axes (default: chosen from the data)"
    )
    add("--samples", **count, default=1000, help="histories to draw (default: 1000)")
    add("--seeds", **count, default=25, help="clusterings behind the consensus (default: 25)")
    add_work_arguments(parser)


def run(args: argparse.Namespace) -> None:
    with noted_warnings() as warnings:
        trees, traits = load_inputs(args)
        source = {"tree_file": args.tree_file, "traits_file": args.traits_file}
        chosen = {
            "tree": args.tree,
            "burnin": args.burnin or None,
            "thin": args.thin if args.thin > 1 else None,
        } | mendings(args)
        analyse(trees, traits, args, source | {key: n for key, n in chosen.items() if n}, warnings)


def analyse(
    trees: list[Tree],
    traits: pd.DataFrame,
    args: argparse.Namespace,
    source: dict[str, Any],
    warnings: list[str],
    preface: Sequence[str] = (),
    inputs: Sequence[Path] = (),
) -> None:
    """Fit, find the axes, write the results with a copy of any ``inputs``, and print the finding."""
    from forebear.histories import reconstruction_axes
    from forebear.histories._consensus import MAX_SEEDS
    from forebear.report import results_folder
    from forebear.report._axes import write_study
    from forebear.report._finding import finding
    from forebear.report._study import Run, Study

    check_count("--samples", args.samples, most=MAX_HISTORIES)
    check_count("--seeds", args.seeds, most=MAX_SEEDS)
    # The folder is opened first, so that one which cannot be written is refused before any long work.
    with results_folder(args.output, "", figure_style(args), command="axes") as out:
        used = evenly_spaced(trees, args.max_trees)
        for tree in used[1:]:  # refuse trees of other tips before fitting any
            tip_positions(tree, used[0].tip_label)
        name, comparison, fits = choose_model(used, traits, args)
        fitted = f"{name} to {listing(traits.columns[1:])} on {used[0].Ntip:,} tips"
        print_states(traits)
        print(f"Fitted {fitted}. Finding the competing histories...\n", flush=True)
        axes = reconstruction_axes(
            fits if len(fits) > 1 else fits[0],
            k=args.axes,
            max_samples=args.samples,
            n_seeds=args.seeds,
            method=args.method,
            observed=True,
            uncertain_rates=args.rates == "uncertain",
            rng=args.seed,
            n_jobs=args.jobs,
        )
        if axes.estimate is not None:
            axes.estimate.warn()
        settings = source | {"columns": list(traits.columns[1:]), "model": name}
        settings |= {key: getattr(args, key) for key in ("root", "rate_classes", "rates", "seed")}
        choices = [*preface, model_sentence(name, comparison, len(used), args)]
        if len(trees) > 1:
            shown = next(tree for tree, fit in zip(used, fits) if fit is axes.estimate)
            reference = next(number for number, tree in enumerate(trees, 1) if tree is shown)
            settings |= {"max_trees": args.max_trees, "reference_tree": reference}
            choices.append(_tree_sentence(len(trees), len(used), reference))
        choices.append(_ON_RATES[args.rates])
        study = Study(axes, Run(settings, choices, warnings, comparison))
        write_study(out, study)
        for file in inputs:
            shutil.copyfile(file, out.path(file.name))
    for part in finding(study):
        lines = (
            [part] if isinstance(part, str) else [f"{n}. {' '.join(item)}" for n, item in enumerate(part, 1)]
        )
        indent = "" if isinstance(part, str) else "   "
        print(*(textwrap.fill(line, 100, subsequent_indent=indent) for line in lines), sep="\n", end="\n\n")
    print(f"Report: {Path(args.output, 'report.html')}")


def _tree_sentence(n_trees: int, n_used: int, reference: int) -> str:
    if n_used == 1:
        return f"Of the {n_trees:,} trees, only number {reference:,} was used."
    which = f"all {n_trees:,}" if n_used == n_trees else f"{n_used:,} of the {n_trees:,}"
    return (
        f"Histories were drawn over {which} trees, and are shown on number {reference:,}, whose clades are best "
        "supported; --tree N picks one tree."
    )
