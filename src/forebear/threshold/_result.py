"""What ancThresh gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear.errors import counted
from forebear.tree import Tree

LEAST_ESS, MOST_R_HAT = 100, 1.05


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdFit(Sections):
    """The posterior of the threshold model.

    ``par``, ``liab`` and ``mcmc`` have phytools' shape: a row for generation 0 and every ``sample``-th
    after it, burn-in included. The chains take turns to supply the rows.

    Attributes
    ----------
    ace, tip_states
        The posterior of each state at each ancestor and tip, from every generation after burn-in.
    par
        ``gen``; each state's upper threshold (the first 0, the last infinite); ``alpha`` or ``lambda``
        if the model has one; and ``logLik``, the log density of the liabilities given the root's.
    liab
        The liabilities of the tips, by name, and then of the ancestors, by number.
    mcmc
        The states of the ancestors.
    chain_number
        The chain that each row came from.
    diagnostics
        The effective sample size (``ess``) and split R-hat (``r_hat``) of the parameters and of every
        liability. NaN if the run is too short to tell.
    x
        The tips' priors.
    seq
        The states in order.
    """

    ace: pd.DataFrame
    tip_states: pd.DataFrame
    par: pd.DataFrame
    liab: pd.DataFrame
    mcmc: pd.DataFrame
    chain_number: pd.Series
    diagnostics: pd.DataFrame
    tree: Tree
    x: pd.DataFrame
    model: str
    seq: tuple[str, ...]
    ngen: int
    sample: int
    burnin: int
    n_chains: int

    @property
    def ess(self) -> pd.Series:
        """The effective sample size of each parameter and liability."""
        return self.diagnostics["ess"]

    @property
    def r_hat(self) -> pd.Series:
        """The split R-hat of each parameter and liability: near 1 once the chains agree."""
        return self.diagnostics["r_hat"]

    @property
    def mixed(self) -> bool:
        """Whether every quantity has 100 effective samples or more, and an R-hat of at most 1.05."""
        return bool(((self.ess >= LEAST_ESS) & (self.r_hat <= MOST_R_HAT)).all())

    @property
    def verdict(self) -> str:
        """A sentence on mixing."""
        if self.ess.isna().any():
            return "The chains have not mixed: the run is too short even to measure how well."
        least = int(self.ess.argmin())
        name, is_liability = self.ess.index[least], least >= len(self.ess) - self.liab.shape[1]
        if is_liability:
            name = f"the liability of '{name}'" if isinstance(name, str) else f"the liability of node {name}"
        return (
            f"The chains have {'' if self.mixed else 'not '}mixed: the least effective sample size is "
            f"{self.ess.min():,.0f} ({name}) and the largest R-hat {self.r_hat.max():.3f}."
        )

    @property
    def after_burnin(self) -> np.ndarray:
        """Which rows of ``par``, ``liab`` and ``mcmc`` to use, as in ``fit.liab[fit.after_burnin]``."""
        generation = self.par.iloc[:, 0].to_numpy()
        return generation >= min(self.burnin, generation[-1])

    @property
    def parameters(self) -> pd.DataFrame:
        """The free thresholds and any alpha or lambda: mean, 95% credible interval, ESS and R-hat."""
        k = len(self.seq)
        draws = self.par.to_numpy()[self.after_burnin][:, np.r_[2:k, k + 1 : self.par.shape[1] - 1]]
        lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
        mixing = self.diagnostics.iloc[: draws.shape[1]]
        summary = pd.DataFrame({"mean": draws.mean(axis=0), "lower": lower, "upper": upper}, mixing.index)
        return pd.concat([summary, mixing], axis=1)

    def plot(self, axes: Any = None, **options: Any) -> Any:
        """The tree with its posteriors, beside the chains. See :func:`forebear.plot.plot_threshold`."""
        from forebear.plot import plot_threshold

        return plot_threshold(self, axes, **options)

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        title = (
            f"Threshold model ({self.model}) on {self.tree.Ntip:,} tips: {' < '.join(self.seq)}.\n"
            f"{self.ngen:,} generations over {counted(self.n_chains, 'chain')}; {self.burnin:,} are burn-in.\n"
            f"{self.verdict}"
        )
        tables = [
            ("Parameters (a threshold is its state's upper edge)", self.parameters.round({"ess": 0})),
            ("Posterior probabilities at the ancestors", self.ace.round(3)),
        ]
        return title, [(caption, table) for caption, table in tables if len(table)]
