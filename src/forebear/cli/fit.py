"""forebear fit: rank the usual models of each trait, and reconstruct its ancestors under the best."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from forebear._work import run_tasks
from forebear.cli._inputs import add_input_arguments, load_reading, load_trees, mendings, print_states
from forebear.cli._models import MODELS, ROOTS, fit_models, rank_models
from forebear.cli._options import (
    add_output_arguments,
    add_work_arguments,
    figure_style,
    noted_warnings,
    whole_number,
)
from forebear.errors import ForebearError, warn
from forebear.traits._read import announce, require_traits
from forebear.tree import Tree
from forebear.tree._clades import best_supported
from forebear.tree._unrooted import warn_if_unrooted

if TYPE_CHECKING:
    from forebear.report._fits import TraitFit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_output_arguments(parser, default="forebear_fit")
    add = parser.add_argument_group("the models").add_argument
    add("--model", type=str.upper, choices=MODELS, action="append", help="repeatable (default: all three)")
    add("--root", choices=ROOTS, default="yang", help="root weights (default: yang)")
    add(
        "--rate-classes",
        type=whole_number(1),
        default=1,
        metavar="N",
        help="also try each model with up to N hidden rate classes (default: 1)",
    )
    add("--together", action="store_true", help="fit the columns as one combined trait, not one by one")
    add_work_arguments(parser, seed=False)


def run(args: argparse.Namespace) -> None:
    from forebear.report import results_folder
    from forebear.report._fits import write_fits

    with noted_warnings() as warnings:
        trees = load_trees(args)
        number = best_supported(trees) if len(trees) > 1 else 0
        reading = load_reading(args, trees[number])
        require_traits(reading)
        announce(reading, trees[number])
        warn_if_unrooted(trees[number])
        notes = [f"The column '{name}' was left out. {why}" for name, why in reading.refused.items()]
        if len(trees) > 1:
            notes.append(
                f"Of the {len(trees):,} trees, number {number + 1} was used, whose clades are best supported; "
                "--tree N picks another, and 'forebear axes' averages over them."
            )
        with results_folder(
            args.output, "Models and ancestral states", figure_style(args), command="fit"
        ) as out:
            fits = _fit_traits(trees[number], reading.traits, args)
            settings = {
                key: getattr(args, key) for key in ("tree_file", "traits_file", "root", "rate_classes")
            }
            write_fits(
                out, fits, settings | mendings(args) | {"tree": args.tree or number + 1}, notes, warnings
            )
    print_states(reading.traits)
    for fit in fits:
        print(fit, end="\n\n")
    print(*notes, f"Report: {Path(args.output, 'report.html')}", sep="\n")


def _fit_traits(tree: Tree, traits: pd.DataFrame, args: argparse.Namespace) -> list["TraitFit"]:
    """A trait that cannot be fitted stops the command only if no other can be."""
    columns = range(1, traits.shape[1])
    tables = [traits] if args.together else [traits.iloc[:, [0, column]] for column in columns]
    each = args if len(tables) == 1 else argparse.Namespace(**vars(args) | {"jobs": 1})
    outcomes = run_tasks(_try_trait, tables, tree, each, n_jobs=args.jobs, label="Traits")
    failures = [outcome for outcome in outcomes if isinstance(outcome, ForebearError)]
    if len(failures) == len(outcomes):
        raise failures[0]
    for table, outcome in zip(tables, outcomes):
        if isinstance(outcome, ForebearError):
            warn(f"'{table.columns[1]}' was left out. {outcome}")
    return [outcome for outcome in outcomes if not isinstance(outcome, ForebearError)]


def _try_trait(table: pd.DataFrame, tree: Tree, args: argparse.Namespace) -> "TraitFit | ForebearError":
    from forebear.corhmm import ComputeCI
    from forebear.markov._profile import DROP_FOR_95
    from forebear.report._fits import TraitFit

    fits, chosen = {}, [name for name in MODELS if name in (args.model or MODELS)]
    try:
        for rate_cat in range(1, args.rate_classes + 1):
            for model, fit in fit_models([tree], table, chosen, rate_cat, args).items():
                fits[model if rate_cat == 1 else f"{model}, {rate_cat} classes"] = fit
    except ForebearError as error:
        return error
    best, models = rank_models(fits)
    ranges = ComputeCI(fits[best][0], DROP_FOR_95, n_jobs=args.jobs).all_ranges
    return TraitFit(best, models, fits[best][0], ranges.loc["lower_CI"], ranges.loc["upper_CI"])
