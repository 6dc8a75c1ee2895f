"""How well rates can be estimated on a given tree: simulate, refit and compare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear._limits import check_count
from forebear._work import Seed, as_generator, run_tasks, workers
from forebear.errors import ForebearError, check_choice
from forebear.mapping._draw import free_chain
from forebear.markov import Model, check_rate_matrix, fit_model, index_matrix, root_weights
from forebear.markov._estimate import Z_95
from forebear.markov._one_trait import index_of
from forebear.markov._stationary import stationary_distribution
from forebear.traits import CodedTips
from forebear.tree import Tree
from forebear.tree._branches import check_tree, lift_zero_branches

MOST_FITS = 1_000_000
FITS_A_TASK, TIPS_A_TASK = 20, 50_000  # at most
WORTH_THREADS = 2_000  # tips at which a fit spends most of its time in kernels, which release the GIL
WORTH_PROCESSES = 4_000_000  # tips in all the fits, with WORTH_THREADS more for the Python of each: about 8 s


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Sections):
    """Estimates from simulated data, beside the truth.

    Attributes
    ----------
    table
        A row for each ``scale`` and ``rate``: the ``truth``; the ``median`` estimate and the ``lower`` and
        ``upper`` ends of the middle 90%; the shares of fits that come ``within_2x`` of the truth, that end
        ``on_bound``, and whose normal 95% interval exists and holds the truth (``covered``); the share of data
        sets that are ``constant``; and the expected number of such ``changes`` on the tree. A rate
        that several kinds of change share is named by the first of them, and counts them all.
    estimates
        A row for each ``scale``, ``replicate`` and ``rate``.
    """

    table: pd.DataFrame
    estimates: pd.DataFrame
    tree: Tree

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw the estimates against the truth, as ``plot_recovery`` does."""
        from forebear.plot import plot_recovery

        return plot_recovery(self, *args, **options)

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        n = self.estimates["replicate"].max()
        title = f"Rates refitted to {n:,} simulated data sets at each scale, on {self.tree.Ntip:,} tips"
        return title, [("The estimates' median and middle 90%", self.table.set_index(["scale", "rate"]))]


def parameter_recovery(
    tree: Tree,
    Q: Any,
    *,
    scales: float | Sequence[float] = (0.01, 0.1, 1, 10, 100),
    nsim: int = 100,
    model: Any = None,
    pi: Any = "equal",
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Recovery:
    """Simulate data sets over a range of rates, refit each, and set the estimates against the truth.

    Slow rates leave too few changes to count, and fast ones erase the tree's signal. The table and its
    plot show the window between the two, for this tree.

    Parameters
    ----------
    tree, Q
        The tree, and the true rates (row = from), such as a fit's ``Q``.
    scales
        The factors by which all of ``Q`` is multiplied.
    nsim
        The number of data sets at each scale. None is discarded, not even a constant one.
    model
        What to fit: ``"ER"``, ``"SYM"``, ``"ARD"`` or an index matrix. By default, the simplest of the
        three that holds ``Q``, with its zero rates forbidden. If the model ties rates that differ,
        their mean stands as the truth.
    pi
        The root's weights, to simulate and to fit: ``"equal"``, ``"estimated"`` (the stationary
        distribution of the true ``Q``), or one for each state.
    rng, n_jobs
        The seed, and the number of workers, which does not change the answer.

    Examples
    --------
    >>> from forebear import pbtree
    >>> study = parameter_recovery(pbtree(n=200, rng=1), [[-0.3, 0.3], [0.3, -0.3]], scales=1, nsim=20, rng=1)
    >>> bool(study.table["within_2x"].item() > 0.8)
    True
    """
    tree, (rates, states) = lift_zero_branches(check_tree(tree)), check_rate_matrix(Q)
    factors, nsim = _checked_scales(scales), check_count("nsim", nsim)
    check_count("nsim times the number of scales", nsim * len(factors), most=MOST_FITS)
    index = _simplest_index(rates) if model is None else index_of(model, states)
    if not (rates.any() and index.any()):
        raise ForebearError("Q or the model allows no change, so there is no rate to recover.")
    for source, target in np.argwhere((rates > 0) & (index == 0))[:1]:
        raise ForebearError(
            f"model forbids the change from '{states[source]}' to '{states[target]}', which Q allows, so it "
            "might not fit the simulated data at all. Allow it in both, or in neither."
        )
    k = len(states)
    if isinstance(pi, str):
        check_choice("pi", pi, ("equal", "estimated"))
        pi = np.ones(k) if pi == "equal" else stationary_distribution(rates)
    root = root_weights(pi, states)
    unknown = CodedTips(states, np.ones((tree.Ntip, k)), ("x",), (states,), np.arange(k)[:, None])
    blank = Model(tree, unknown, index, root)

    per_task = min(FITS_A_TASK, 1 + TIPS_A_TASK // tree.Ntip)
    sizes = np.diff([*range(0, nsim, per_task), nsim]).tolist()
    plan = [(factor, size) for factor in factors for size in sizes]
    tasks = list(zip(plan, as_generator(rng).spawn(len(plan))))
    long = nsim * len(factors) * (tree.Ntip + WORTH_THREADS) >= WORTH_PROCESSES
    n_jobs = workers(n_jobs, worth_threads=long or tree.Ntip >= WORTH_THREADS)
    prefer = "processes" if long else "threads"
    fits = np.concatenate(
        run_tasks(_refit, tasks, blank, rates, n_jobs=n_jobs, label="Refitting", prefer=prefer)
    )

    keys = pd.MultiIndex.from_product(
        [factors, range(1, nsim + 1), blank.names], names=["scale", "replicate", "rate"]
    )
    estimates = pd.DataFrame(fits, keys, ["estimate", "lower", "upper", "on_bound", "constant"]).reset_index()
    truth = blank.sum_by_rate(rates) / blank.sum_by_rate(np.ones((k, k)))
    estimates.insert(3, "truth", estimates["scale"] * np.tile(truth, nsim * len(factors)))
    table = _tabulate(estimates := estimates.astype({"on_bound": bool, "constant": bool}))
    chains = (free_chain(tree, rates * factor, root, states) for factor in factors)
    table["changes"] = np.concatenate([blank.sum_by_rate(chain.expected_totals()[0]) for chain in chains])
    return Recovery(table, estimates, tree)


def _checked_scales(scales: Any) -> list[float]:
    try:
        factors = np.unique(np.array(scales, dtype=float))
    except (TypeError, ValueError):
        factors = np.zeros(0)
    if not (len(factors) and np.isfinite(factors).all() and factors[0] > 0):
        raise ForebearError(f"scales is {scales!r}, but must be one or more positive numbers.")
    return factors.tolist()


def _simplest_index(Q: np.ndarray) -> np.ndarray:
    equal, symmetric = len(np.unique(Q[Q > 0])) == 1, np.array_equal(Q, Q.T)
    return index_matrix(Q > 0, "ER" if equal else "SYM" if symmetric else "ARD", sym_order="rows")


def _refit(task: tuple[tuple[float, int], np.random.Generator], blank: Model, Q: np.ndarray) -> np.ndarray:
    """A row for each data set and rate: the estimate, its interval, and whether it is bound or constant."""
    (factor, n), rng = task
    rows = []
    for tips in free_chain(blank.tree, Q * factor, blank.root, blank.states).sample(n, rng)[
        :, : blank.tree.Ntip
    ]:
        data = replace(blank.tips, likelihood=np.eye(len(Q))[tips])
        fit = fit_model(replace(blank, tips=data), n_jobs=1)
        spread = np.exp(Z_95 * np.where(fit.identifiable, fit.log_se, np.nan))
        flags = fit.on_lower | fit.on_upper, np.full(len(spread), not data.varies)
        rows.append(np.column_stack([fit.params, fit.params / spread, fit.params * spread, *flags]))
    return np.concatenate(rows)


def _tabulate(estimates: pd.DataFrame) -> pd.DataFrame:
    truth, estimate = estimates["truth"], estimates["estimate"]
    marked = estimates.assign(
        within_2x=estimate.between(truth / 2, truth * 2),
        covered=truth.between(estimates["lower"], estimates["upper"]),
    )
    groups = marked.groupby(["scale", "rate"], sort=False)
    ends = {
        name: groups["estimate"].quantile(q)
        for name, q in (("median", 0.5), ("lower", 0.05), ("upper", 0.95))
    }
    shares = groups[["within_2x", "on_bound", "covered", "constant"]].mean()
    return pd.concat([groups["truth"].first(), pd.DataFrame(ends), shares], axis=1).reset_index()
