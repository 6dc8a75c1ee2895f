"""The choice of a penalty by cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear._limits import check_count
from forebear._work import Seed, as_generator, run_tasks
from forebear.corhmm._arguments import warn_if_unsaved
from forebear.corhmm._result import CorHMMFit
from forebear.errors import ForebearError
from forebear.markov._crossvalidation import deal_folds, fit_without
from forebear.markov._fit import workers_for


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """One penalty's refits, their scores by fold, and the mean score. Lower is better."""

    models: tuple[CorHMMFit, ...] | None
    scores: np.ndarray
    averageScore: float


def kFoldCrossValidation(
    corhmm_obj: CorHMMFit,
    k: int,
    lambdas: Any = None,
    return_model: bool = True,
    save_model_dir: Any = None,
    model_name: str | None = None,
    *,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> dict[float, CrossValidation]:
    """Score penalties by hiding each of ``k`` folds of tips in turn, and refitting.

    The score is the Jensen-Shannon divergence (nats) of each scored tip's posterior from its data,
    averaged over all of them. Every value in ``lambdas`` (by default the fit's own) gets the same folds.

    >>> from forebear import corHMMDredgeBase, demo_data
    >>> scores = kFoldCrossValidation(corHMMDredgeBase(*demo_data()), 3, [0, 1], rng=1)
    >>> getCVTable(scores).score_table.shape
    (3, 2)
    """
    if not isinstance(corhmm_obj, CorHMMFit):
        raise ForebearError(
            f"corhmm_obj must be one fit, such as fits[0], not a {type(corhmm_obj).__name__}."
        )
    warn_if_unsaved("save_model_dir", save_model_dir)
    estimate, settings = corhmm_obj.estimate, corhmm_obj.args_list
    n_folds = check_count("k", k, least=2, most=estimate.model.tree.Ntip)
    given = settings.get("lambda_", 0) if lambdas is None else lambdas
    strengths = list(dict.fromkeys(np.atleast_1d(np.array(given, dtype=float)).tolist()))
    folds = deal_folds(estimate.model.tree, n_folds, as_generator(rng))
    tasks = [(folds == fold, strength) for strength in strengths for fold in range(n_folds)]
    workers, pen_type = workers_for(estimate.model, n_jobs), settings.get("pen_type", "l1")
    refits = iter(run_tasks(fit_without, tasks, estimate, pen_type, n_jobs=workers, label="Cross-validating"))
    results = {}
    for strength in strengths:
        estimates, scores = zip(*(next(refits) for _ in range(n_folds)))
        own = {**settings, "lambda_": strength}
        models = tuple(replace(corhmm_obj, estimate=refit, args_list=own) for refit in estimates)
        results[strength] = CrossValidation(
            models if return_model else None, np.array(scores), float(np.mean(scores))
        )
    return results


@dataclass(frozen=True, eq=False, repr=False)
class CVTable(Sections):
    """The scores (folds by penalties), and each penalty's mean."""

    score_table: pd.DataFrame
    avg_scores: pd.Series

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        return f"The best penalty is {self.avg_scores.idxmin():g}.", [
            ("Scores; lower is better", self.score_table)
        ]


def getCVTable(x: dict[float, CrossValidation]) -> CVTable:
    """Tabulate the result of ``kFoldCrossValidation``. The best penalty is ``avg_scores.idxmin()``."""
    table = pd.DataFrame({strength: result.scores for strength, result in x.items()})
    table = table.rename_axis(index="fold", columns="lambda")
    return CVTable(table, table.mean())
