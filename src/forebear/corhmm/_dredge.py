"""Penalised fits, and the search among models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear._limits import check_count
from forebear._work import Seed, as_generator
from forebear.corhmm import _arguments as arguments
from forebear.corhmm._compare import getModelTable
from forebear.corhmm._fit import fit_structure, model_of_table
from forebear.corhmm._result import CorHMMFit
from forebear.errors import ForebearError, check_choice, counted
from forebear.markov._dredge import SCHEDULES, Dredge
from forebear.markov._penalty import penalty_on
from forebear.tree import Tree
from forebear.tree._unrooted import warn_if_unrooted

COLDEST = 0.001


def corHMMDredgeBase(
    phy: Tree,
    data: Any,
    rate_cat: int = 1,
    root_p: Any = "maddfitz",
    tip_fog: Any = None,
    fog_ip: float = 0.01,
    pen_type: str = "l1",
    lambda_: float = 1,
    rate_mat: Any = None,
    node_states: str = "marginal",
    fixed_nodes: bool = False,
    ip: Any = None,
    nstarts: int = 0,
    n_cores: int | None = None,
    get_tip_states: bool = False,
    lewis_asc_bias: bool = False,
    collapse: bool = False,
    lower_bound: Any = None,
    upper_bound: Any = None,
    opts: Any = None,
    p: Any = None,
    use_RTMB: bool = False,
) -> CorHMMFit:
    """One ``corHMM`` fit with a penalty on the rates. As in R, its ``loglik`` and ``AIC`` include the penalty.

    On the tree scaled to height 1, the penalty is ``lambda_`` times the mean rate of leaving a state
    (``pen_type="l1"``), its mean square ("l2"), or the variance of the rates ("er").

    >>> from forebear import demo_data
    >>> free, held = (corHMMDredgeBase(*demo_data(), lambda_=strength) for strength in (0, 1))
    >>> bool(held.solution.sum().sum() < free.solution.sum().sum())
    True
    """
    settings = {key: value for key, value in locals().items() if key not in ("phy", "data")} | {
        "model": "ARD"
    }
    model, index = model_of_table(phy, data, settings)
    warn_if_unrooted(phy)
    return fit_structure(model, index, data, settings, penalty_on(model, pen_type, lambda_))


@dataclass(frozen=True, eq=False, repr=False)
class DredgeFits(Sections, Sequence[CorHMMFit]):
    """The accepted fits, best first, and in ``dredge_history`` every step of the search."""

    fits: tuple[CorHMMFit, ...]
    dredge_history: pd.DataFrame
    criterion: str

    def __getitem__(self, which: Any) -> Any:
        return self.fits[which]

    def __len__(self) -> int:
        return len(self.fits)

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        table = getModelTable(dict(enumerate(self)), self.criterion).head(10).round(3)
        rates = self.fits[0].solution.fillna(0)
        return counted(len(self), "model"), [
            ("Best first", table),
            ("The best one's rates (row = from)", rates),
        ]


def corHMMDredge(
    phy: Tree,
    data: Any,
    max_rate_cat: int = 1,
    init_rate_cat: int = 1,
    root_p: Any = "maddfitz",
    tip_fog: Any = None,
    fog_ip: float = 0.01,
    pen_type: str = "l1",
    lambda_: float = 0,
    drop_threshold: float = 1e-7,
    criterion: str = "AIC",
    merge_threshold: float = 0,
    index_mat: Any = None,
    node_states: str = "none",
    fixed_nodes: bool = False,
    ip: Any = None,
    nstarts: int = 1,
    n_cores: int | None = None,
    get_tip_states: bool = False,
    lewis_asc_bias: bool = False,
    collapse: bool = False,
    lower_bound: Any = None,
    upper_bound: Any = None,
    opts: Any = None,
    verbose: bool = True,
    p: Any = None,
    rate_cat: int | None = None,
    use_RTMB: bool = True,
    max_iterations: int = 1000,
    initial_temp: float = 2,
    cooling_rate: float = 0.95,
    temp_schedule: str = "exponential",
    seed: Seed = None,
    checkpoint_file: Any = None,
    checkpoint_interval: int = 50,
    *,
    rng: Seed = 0,
) -> DredgeFits:
    """Search for the best model by dropping rates, tying them and freeing them again.

    For each number of classes from ``init_rate_cat`` to ``max_rate_cat`` (or only ``rate_cat``), it
    anneals from the full model, or from ``index_mat``, until the temperature falls below 0.001. It then
    goes downhill from the best model until no move improves the ``criterion``. Of fits with the same
    likelihood, the simplest is kept. Rates under ``drop_threshold`` (on a tree of height 1) can be dropped
    in one move, and those within ``merge_threshold`` tied in one. With ``p``, that one model is
    evaluated. ``seed``, which is R's name, overrides ``rng``. The rest is as for ``corHMMDredgeBase``.

    The best of many models looks better than it is: treat it as a hypothesis, not a test.

    >>> from forebear import demo_data
    >>> fits = corHMMDredge(*demo_data())
    >>> bool(fits[0].AIC == min(fit.AIC for fit in fits))
    True
    """
    settings = {key: value for key, value in locals().items() if key not in ("phy", "data")}
    arguments.warn_if_unsaved("checkpoint_file", checkpoint_file)
    check_choice("criterion", criterion, ("AIC", "AICc"))
    check_choice("node_states", node_states, arguments.NODE_STATES)
    check_choice("temp_schedule", temp_schedule, SCHEDULES)
    if not (0 < cooling_rate < 1 and initial_temp > 0):
        raise ForebearError("cooling_rate must be between 0 and 1, and initial_temp above 0.")
    steps = np.arange(check_count("max_iterations", max_iterations, least=0, most=10**7))
    temperatures = initial_temp * SCHEDULES[temp_schedule](steps, cooling_rate)
    first = check_count("init_rate_cat", rate_cat or init_rate_cat)
    only_one = rate_cat is not None or index_mat is not None or p is not None
    last = first if only_one else check_count("max_rate_cat", max_rate_cat, least=first)
    generator = as_generator(rng if seed is None else seed)

    fits, history = [], []
    for n_classes in range(first, last + 1):
        own = settings | {"rate_cat": n_classes, "rate_mat": index_mat}
        full, index = model_of_table(phy, data, own)
        if p is not None:
            fits.append(fit_structure(full, index, data, own, penalty_on(full, pen_type, lambda_)))
            continue
        options = {
            "start": ip,
            "at_least": nstarts,
            "lower": lower_bound,
            "upper": upper_bound,
            "n_jobs": n_cores,
        }
        search = Dredge(full, criterion, pen_type, lambda_, drop_threshold, merge_threshold, options)
        search.run(temperatures[temperatures >= COLDEST], generator)
        history += [(n_classes, *step) for step in search.history]
        for estimate in search.accepted.values():
            index = estimate.model.index
            fits.append(CorHMMFit(estimate, data, index, full.states, node_states, own | {"rate_mat": index}))

    warn_if_unrooted(phy)
    kept: list[CorHMMFit] = []
    for fit in sorted(fits, key=lambda fit: fit.estimate.score(criterion)):
        if all(abs(fit.loglik - other.loglik) > 1e-5 for other in kept):
            kept.append(fit)
    columns = ["rate_cat", "move", "temperature", "np", criterion, "accepted"]
    return DredgeFits(tuple(kept), pd.DataFrame(history, columns=columns), criterion)
