"""Fitting the usual models to a trait, and ranking them by AICc."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from forebear._work import run_tasks
from forebear.tree import Tree

if TYPE_CHECKING:
    from forebear.markov import Estimate

MODELS = ("ER", "SYM", "ARD")
ROOTS = ("yang", "maddfitz", "flat")
_TREES_TO_COMPARE_ON = 5


def _fit_one(
    tree: Tree, traits: pd.DataFrame, model: str, rate_cat: int, root: str, n_jobs: int | None
) -> "Estimate":
    from forebear.corhmm._fit import fit_table

    settings = {"model": model, "rate_cat": rate_cat, "root_p": root, "n_cores": n_jobs}
    return fit_table(tree, traits, settings | {"collapse": True, "node_states": "none"}).estimate


def _fit_on_each(
    trees: Sequence[Tree], traits: pd.DataFrame, model: str, rate_cat: int, args: argparse.Namespace
) -> list["Estimate"]:
    """One model's fit on each tree, under the command's ``--root`` and ``--jobs``."""
    shared = (traits, model, rate_cat, args.root, args.jobs if len(trees) == 1 else 1)
    return run_tasks(_fit_one, trees, *shared, n_jobs=args.jobs, label=f"Fitting {model}")


def fit_models(
    trees: Sequence[Tree],
    traits: pd.DataFrame,
    models: Sequence[str],
    rate_cat: int,
    args: argparse.Namespace,
) -> dict[str, list["Estimate"]]:
    """Each distinct model's fit on each tree. With two states SYM is ER, and would take half its weight."""
    fits: dict[str, list[Estimate]] = {}
    for model in models:
        each = _fit_on_each(trees, traits, model, rate_cat, args)
        if not any(np.array_equal(each[0].model.index, other[0].model.index) for other in fits.values()):
            fits[model] = each
    return fits


def rank_models(fits: dict[str, list["Estimate"]]) -> tuple[str, pd.DataFrame]:
    """The best model by AICc, averaged over each one's fits, and the table of them all.

    The first wins a tie, or if the tips are too few for any AICc; so give the simplest first.
    """
    from forebear.markov._comparison import akaike_weights

    rows = [
        (name, each[0].model.n_parameters, *np.mean([(fit.loglik, fit.AICc) for fit in each], axis=0))
        for name, each in fits.items()
    ]
    table = pd.DataFrame(rows, columns=["model", "n_rates", "loglik", "AICc"])
    aicc = table["AICc"].to_numpy()
    return table["model"][int(aicc.round(6).argmin())], table.assign(weight=akaike_weights(aicc))


def evenly_spaced(trees: list[Tree], most: int) -> list[Tree]:
    """At most ``most`` of the trees, in order, ending with the last."""
    return [trees[i] for i in np.linspace(len(trees) - 1, 0, min(most, len(trees))).round().astype(int)[::-1]]


def choose_model(
    trees: list[Tree], traits: pd.DataFrame, args: argparse.Namespace
) -> tuple[str, pd.DataFrame, list["Estimate"]]:
    """``--model`` or else the best by AICc, the table that chose it, and its fit on each tree."""
    few = trees if args.model else evenly_spaced(trees, _TREES_TO_COMPARE_ON)
    fits = fit_models(few, traits, [args.model] if args.model else MODELS, args.rate_classes, args)
    name, table = rank_models(fits)
    whole = len(few) == len(trees)
    return name, table, fits[name] if whole else _fit_on_each(trees, traits, name, args.rate_classes, args)


def model_sentence(name: str, table: pd.DataFrame, n_trees: int, args: argparse.Namespace) -> str:
    """How `choose_model` came to its answer, for the reader."""
    classes = f" with {args.rate_classes} hidden rate classes" if args.rate_classes > 1 else ""
    if args.model:
        return f"The model is {name}{classes}."
    if not np.isfinite(table["AICc"]).any():
        return (
            f"The model is {name}{classes}, the simplest: there are too few tips to compare models by AICc."
        )
    over = f", averaged over {min(n_trees, _TREES_TO_COMPARE_ON)} trees" if n_trees > 1 else ""
    same = "" if "SYM" in table["model"].tolist() else " (SYM is the same as ER here)"
    return f"Of ER, SYM and ARD{classes}, the model {name} was the best by AICc{over}{same}."
