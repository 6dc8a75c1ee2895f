"""A model at its fitted or given parameters, and how far those can be trusted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forebear._cached import cached_property
from forebear.errors import ForebearError, listing, warn
from forebear.markov._chain import IMPOSSIBLE, Chain
from forebear.markov._climb import Box, Objective
from forebear.markov._model import Model
from forebear.tree._branches import highest_at_distance_zero
from forebear.tree._unrooted import warn_if_unrooted

Z_95 = 1.959963984540054
WIDEST_LOG_SE = 2.5  # a 95% interval over four orders of magnitude says nothing


@dataclass(frozen=True, eq=False)
class Estimate:
    """``box`` holds the bounds of the search, and is None if the parameters were given."""

    model: Model
    params: np.ndarray
    box: Box | None = None
    converged: bool = True
    n_starts: int = 0
    n_agreeing: int = 0
    evaluations: int = 0
    penalty: Objective | None = None
    bounded_by_user: bool = False

    @cached_property
    def chain(self) -> Chain:
        return self.model.chain(self.params)

    @cached_property
    def loglik(self) -> float:
        """Without any penalty."""
        loglik = self.model.loglik(self.params) if self.model.lewis else self.chain.loglik
        if loglik == -np.inf:
            raise ForebearError(IMPOSSIBLE)
        return float(loglik)

    @property
    def AIC(self) -> float:
        return -2 * self.loglik + 2 * self.model.n_parameters

    @property
    def AICc(self) -> float:
        """Infinite when there are too few tips for so many parameters."""
        m, n = self.model.n_parameters, self.model.tree.Ntip
        return -2 * self.loglik + 2 * m * n / (n - m - 1) if n > m + 1 else np.inf

    @property
    def cost(self) -> float:
        """The penalty on these parameters, if there is one."""
        return float(self.penalty(self.params)[0]) if self.penalty else 0.0

    def score(self, criterion: str) -> float:
        """The "AIC" or "AICc", with any penalty."""
        return float(getattr(self, criterion)) + 2 * self.cost

    @property
    def on_lower(self) -> np.ndarray:
        if self.box is None:
            return np.zeros(len(self.params), bool)
        return self.params - self.box.lower < 1e-4 * self.box.unit

    @property
    def on_upper(self) -> np.ndarray:
        return self.params > (np.inf if self.box is None else self.box.upper * (1 - 1e-3))

    @cached_property
    def log_covariance(self) -> np.ndarray:
        """The covariance of the log parameters, from the curvature of the likelihood at its peak.

        It is huge along a flat direction, and NaN for a parameter that was given or is on a bound.
        """
        n = len(self.params)
        covariance = np.full((n, n), np.nan)
        free = np.flatnonzero(~(self.on_lower | self.on_upper))
        if self.box is None or not len(free):
            return covariance
        step, at_peak = 1e-5, self.model.loglik_and_gradient(self.params)[1]
        information = np.empty((len(free), len(free)))
        for row, number in enumerate(free):
            moved = self.params.copy()
            moved[number] *= 1 - step
            information[row] = ((self.model.loglik_and_gradient(moved)[1] - at_peak) * self.params)[
                free
            ] / step
        if np.isfinite(information).all():
            values, vectors = np.linalg.eigh((information + information.T) / 2)
            # Below this floor a curvature cannot be told from the error of the differences.
            flat = values < 2 * step * (vectors**2).T @ np.abs(information.diagonal())
            covariance[np.ix_(free, free)] = vectors / np.where(flat, 1e-5, values.clip(1e-5)) @ vectors.T
        return covariance

    @property
    def log_se(self) -> np.ndarray:
        return np.sqrt(self.log_covariance.diagonal())

    @property
    def identifiable(self) -> np.ndarray:
        return self.log_se < WIDEST_LOG_SE

    @property
    def se(self) -> np.ndarray:
        """Standard errors on the parameters' own scale; NaN where there is none worth the name."""
        return np.where(self.identifiable, self.params * self.log_se, np.nan)

    @cached_property
    def has_signal(self) -> bool:
        """Whether the tree explains the tips better than independent draws from their frequencies do."""
        tips = self.model.tips.likelihood
        k = tips.shape[1]
        shares = (1 / (tips @ np.ones(k))) @ tips / len(tips)
        for _ in range(10 if np.count_nonzero(tips) > len(tips) else 0):  # EM, for the uncertain tips
            shares *= (1 / (tips @ shares)) @ tips / len(tips)
        gain = self.chain.loglik - np.log(tips @ shares).sum()
        # A one-sided test at 5%, less what the free frequencies gain by being more numerous than the rates.
        return bool(gain > 1.35 - 0.5 * max(k - self.model.n_rates, 0)) or self.model.fixed is not None

    @property
    def _held_back(self) -> bool:
        """Whether a bound that the user set keeps the fit well short of its peak."""
        if not self.bounded_by_user:
            return False
        push = self.model.loglik_and_gradient(self.params)[1] * self.params
        return bool((np.abs(push)[self.on_lower | self.on_upper] > 0.1).any())

    def table(self) -> pd.DataFrame:
        """Each parameter with its standard error, 95% interval (normal on the log scale) and a note."""
        spread = np.exp(Z_95 * np.where(self.identifiable, self.log_se, np.nan))
        cases: list[Any] = [self.box is None, self.on_lower, self.on_upper, ~self.identifiable]
        words: list[Any] = ["given", "at lower bound", "at upper bound", "not identifiable"]
        notes = np.select(cases, words, "")
        columns = {"lower": self.params / spread, "upper": self.params * spread, "note": notes}
        names = pd.Index(self.model.names, name="rate")
        return pd.DataFrame({"estimate": self.params, "se": self.se, **columns}, index=names)

    def cautions(self) -> list[str]:
        """What a user should know before trusting this fit, in plain words."""
        found = _clashes_at_distance_zero(self.model)
        if self.box is None:
            return found
        if not self.converged:
            found.append("The search for the best rates did not converge. Try a model with fewer rates.")
        if len(self.model.tips.states) > 1 and not self.has_signal and not self._held_back:
            return [
                *found,
                "These data carry no phylogenetic signal: the model explains the tips hardly better than drawing "
                "each at random. The rates cannot be identified, and the ancestors' states say little.",
            ]
        if (self.on_lower | self.on_upper).any() and self._held_back:
            names = [name for name, yes in zip(self.model.names, self.on_lower | self.on_upper) if yes]
            return [
                *found,
                f"A lower or upper bound holds {listing(names)} back from a better fit. Widen the bounds.",
            ]
        vague = ~(self.identifiable | self.on_lower | self.on_upper)
        for chosen, words in (
            (self.on_lower, "ended on the lower bound, so no such change is needed to explain the data"),
            (self.on_upper, "ended on the upper bound, so any rate that is fast enough fits about as well"),
            (vague, "cannot be identified: very different values fit about as well. Try fewer rates"),
        ):
            if chosen.any():
                names = [name for name, yes in zip(self.model.names, chosen) if yes]
                found.append(f"The estimate{'s' * (len(names) > 1)} of {listing(names)} {words}.")
        return found

    def warn(self) -> None:
        """Warn of the cautions, and of a tree that was never rooted."""
        warn_if_unrooted(self.model.given_tree or self.model.tree)
        for caution in self.cautions():
            warn(caution)


def _clashes_at_distance_zero(model: Model) -> list[str]:
    tree = model.given_tree
    if tree is None or tree is model.tree:
        return []
    anchor = highest_at_distance_zero(tree, 1e-12 * tree._length.mean())
    excluded = np.zeros((len(anchor), len(model.tips.states)), bool)
    np.logical_or.at(excluded, anchor[: tree.Ntip], model.tips.likelihood == 0)
    clashing = excluded[anchor[: tree.Ntip]].all(axis=1) & (model.tips.likelihood == 0).any(axis=1)
    if not clashing.any():
        return []
    names = [tree.tip_label[tip] for tip in np.flatnonzero(clashing)]
    return [
        f"The tips {listing(names, 10)} differ in state from a tip at distance zero. Zero-length branches were "
        "lengthened by a hair so that this is possible, but it pushes the rates up. Check those tips."
    ]


def as_estimate(fit: Any) -> Estimate:
    """The Estimate behind the result of any of the fitting functions."""
    estimate = getattr(fit, "estimate", fit)
    if not isinstance(estimate, Estimate):
        raise ForebearError(
            f"Expected a fitted model, as from corHMM, fitMk or ace, not a {type(fit).__name__}."
        )
    return estimate


def as_chain(fit: Any) -> Chain:
    """The posterior over histories behind a fit, or behind anything with a ``chain``."""
    chain = getattr(fit, "chain", fit)
    return chain if isinstance(chain, Chain) else as_estimate(fit).chain
