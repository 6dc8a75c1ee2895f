"""forebear simmap: fit a model, draw stochastic maps of a trait, and summarise them."""

import argparse
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from forebear._limits import MAX_MAPS, check_count
from forebear._work import run_tasks, workers
from forebear.cli._inputs import add_input_arguments, load_inputs, mendings, print_states
from forebear.cli._models import MODELS, ROOTS, choose_model, evenly_spaced, model_sentence
from forebear.cli._options import (
    add_output_arguments,
    add_work_arguments,
    figure_style,
    noted_warnings,
    whole_number,
)
from forebear.tree._clades import best_supported

if TYPE_CHECKING:
    from forebear.mapping import MultiSimmap
    from forebear.markov import Estimate

SAVED_BRANCHES = 2_000_000  # about 70 MB of text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_output_arguments(parser, default="forebear-simmap")
    count: dict[str, Any] = {"type": whole_number(1), "metavar": "N"}
    add = parser.add_argument_group("the model").add_argument
    add("--model", type=str.upper, choices=MODELS, help="default: fit all three, and take the best by AICc")
    add("--root", choices=ROOTS, default="yang", help="root weights; phytools' are flat (default: yang)")
    add(
        "--rates",
        choices=("fitted", "uncertain"),
        default="fitted",
        help="hold the rates at their fit, as phytools does, or draw new ones for each map (default: fitted)",
    )
    add = parser.add_argument_group("the maps").add_argument
    add("--nsim", **count, default=1000, help="maps to draw, shared among the trees (default: 1000)")
    add(
        "--max-trees", **count, default=100, help="of more trees, use this many, evenly spaced (default: 100)"
    )
    add(
        "--save",
        type=whole_number(0),
        metavar="N",
        help=f"maps to write to maps.tre (default: all, up to {SAVED_BRANCHES:,} branches and changes)",
    )
    add_work_arguments(parser)
    parser.set_defaults(rate_classes=1)


def run(args: argparse.Namespace) -> None:
    from forebear.mapping import summarise_maps
    from forebear.report import results_folder
    from forebear.report._maps import MapStudy, write_maps

    check_count("--nsim", args.nsim, most=MAX_MAPS)
    with noted_warnings() as warnings:
        given, traits = load_inputs(args)
        with results_folder(args.output, "Stochastic maps", figure_style(args), command="simmap") as out:
            trees = evenly_spaced(given, min(args.max_trees, args.nsim))
            shown = best_supported(trees) if len(trees) > 1 else 0
            model, models, fits = choose_model(trees, traits, args)
            fits[shown].warn()
            maps = _draw(fits, args)
            saved = _to_save(maps, args.save)
            notes = [model_sentence(model, models, len(trees), args), *_notes(len(given), len(trees), args)]
            if 0 < len(saved) < len(maps):
                notes.append(
                    f"maps.tre holds {len(saved):,} of the {len(maps):,} maps; --save N sets how many."
                )
            names = ("tree_file", "traits_file", "tree", "burnin", "thin", "root", "rates", "nsim", "seed")
            settings = {name: getattr(args, name) for name in names} | mendings(args)
            settings |= {"columns": list(traits.columns[1:]), "model": model, "n_trees": len(trees)}
            study = MapStudy(summarise_maps(maps, trees[shown]), maps, fits[shown], models)
            write_maps(out, study, saved, settings, notes, warnings)
    print_states(traits)
    print(*(textwrap.fill(text, 100) for text in (study.finding, *notes)), sep="\n", end="\n\n")
    print(study.summary, f"Report: {Path(args.output, 'report.html')}", sep="\n\n")


def _draw(fits: list["Estimate"], args: argparse.Namespace) -> "MultiSimmap":
    from forebear.mapping import as_maps

    shares = np.bincount(np.arange(args.nsim) % len(fits)).tolist()
    tasks = list(zip(fits, shares, np.random.default_rng(args.seed).spawn(len(fits))))
    inner = args.jobs if len(fits) == 1 else 1
    outer = workers(args.jobs, worth_threads=args.rates == "fitted")
    return as_maps(run_tasks(_draw_on_tree, tasks, args.rates, inner, n_jobs=outer, label="Trees"))


def _draw_on_tree(
    task: tuple["Estimate", int, np.random.Generator], rates: str, n_jobs: int | None
) -> "MultiSimmap":
    from forebear.mapping import draw_maps, draw_maps_over_rates

    fit, n, rng = task
    return draw_maps(fit.chain, n, rng, n_jobs) if rates == "fitted" else draw_maps_over_rates(fit, n, rng)


def _to_save(maps: "MultiSimmap", most: int | None) -> "MultiSimmap":
    """Evenly spaced maps, so that every tree has its share."""
    if most is None:
        size = sum(batch.size for batch in maps.batches)
        most = max(1, SAVED_BRANCHES * len(maps) // size)
    return maps if most >= len(maps) else maps[np.arange(most) * len(maps) // max(most, 1)]


def _notes(n_given: int, n_used: int, args: argparse.Namespace) -> list[str]:
    notes = [
        "The maps take the fitted rates as known; --rates uncertain allows for their uncertainty."
        if args.rates == "fitted"
        else "Each map has its own rates, drawn from their posterior."
    ]
    if n_given > 1:
        notes.append(
            f"The maps are on {n_used:,} of the {n_given:,} trees, each with its own fit. The nodes and rates "
            "shown are those of the tree whose clades are best supported; --tree N picks one tree."
        )
    return notes
