"""fitMk and fitpolyMk."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear.markov import Estimate
from forebear.markov._one_trait import ROOT_PRIORS, as_series, code_trait, fit_trait, labelled_index
from forebear.markov._polymorphism import code_polymorphic, polymorphic_index
from forebear.traits import code_vector
from forebear.tree import Tree
from forebear.tree._labels import ancestor_index


@dataclass(frozen=True, eq=False, repr=False)
class MkFit(Sections):
    """A fitted Mk model, with the fields of R's ``fitMk``.

    Attributes
    ----------
    logLik, AIC
        The log-likelihood, and Akaike's criterion.
    rates, index_matrix, Q
        The rates in the order of their numbers, which cell has which, and the matrix (row = from).
    states, pi, root_prior
        The states; their weights at the root; and "flat", "stationary", "nuisance" or "given".
    data, tree
        Each tip's likelihood of each state, and the tree as it was given.
    lik_anc
        Each ancestor's likelihoods from its own descendants alone. For posteriors, use ``ancr``.
    estimate
        The engine's fit, whose ``table()`` has standard errors and intervals.
    """

    logLik: float
    rates: np.ndarray
    states: tuple[str, ...]
    root_prior: str
    tree: Tree
    estimate: Estimate

    @property
    def AIC(self) -> float:
        return self.estimate.AIC

    @property
    def Q(self) -> pd.DataFrame:
        return pd.DataFrame(self.estimate.chain.Q, self.states, self.states, copy=True)

    @property
    def index_matrix(self) -> pd.DataFrame:
        return labelled_index(self.estimate.model)

    @property
    def pi(self) -> pd.Series:
        return pd.Series(self.estimate.chain.root_weights, self.states, name="pi", copy=True)

    @property
    def data(self) -> pd.DataFrame:
        return pd.DataFrame(self.estimate.model.tips.likelihood, self.tree.tip_label, self.states, copy=True)

    @property
    def lik_anc(self) -> pd.DataFrame:
        return node_table(self.estimate.chain.below, self.tree, self.states)

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw the states and the rates between them, as ``plotMKmodel`` does."""
        from forebear.plot import plotMKmodel

        return plotMKmodel(self, *args, **options)

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        kind = "Given" if self.estimate.box is None else "Fitted"
        return f"Mk model on {self.tree.Ntip:,} tips: log-likelihood {self.logLik:.6f}, AIC {self.AIC:.4f}", [
            (f"{kind} rates, from row to column", self.Q),
            (f"Root weights ({self.root_prior})", self.pi.to_frame().T),
        ]


def node_labels(tree: Tree, tips: bool = False) -> pd.Index:
    """The ancestors by number, after the tips by name if they are wanted."""
    return pd.Index([*tree.tip_label, *ancestor_index(tree)], dtype=object) if tips else ancestor_index(tree)


def node_table(values: np.ndarray, tree: Tree, states: Sequence[str], tips: bool = False) -> pd.DataFrame:
    return pd.DataFrame(values[0 if tips else tree.Ntip :], node_labels(tree, tips), states, copy=True)


def _labelled(estimate: Estimate, tree: Tree, pi: Any) -> MkFit:
    prior = ROOT_PRIORS[pi] if isinstance(pi, str) else "given"
    fit = MkFit(estimate.loglik, estimate.params.copy(), estimate.model.states, prior, tree, estimate)
    estimate.warn()
    return fit


def fitMk(
    tree: Tree,
    x: Any,
    model: Any = "SYM",
    fixedQ: Any = None,
    *,
    pi: Any = "equal",
    q_init: Any = None,
    min_q: Any = None,
    max_q: Any = None,
    opt_method: str | None = None,
    lik_func: str | None = None,
    n_jobs: int | None = None,
) -> MkFit:
    """Fit a Markov model to a discrete trait by maximum likelihood, as phytools' ``fitMk`` does.

    Parameters
    ----------
    tree
        Polytomies and one-child nodes are used as they stand.
    x
        A Series or dict of states by tip, where NA or ``"?"`` is unknown and ``"a&b"`` is either; or a
        DataFrame of each tip's likelihood of each state, which is used as given.
    model
        ``"ER"``, ``"SYM"``, ``"ARD"``, or an index matrix (row = from) with 0 for a forbidden change.
    fixedQ
        Rates to evaluate in place of a fit. If it is labelled, it is read by its labels, and it may
        have states that no tip has.
    pi
        The root's weights: ``"equal"``; ``"estimated"``, the stationary distribution of a first fit, then
        held; ``"fitzjohn"``, the root's own scaled likelihoods; or one for each state.
    q_init, min_q, max_q
        A first start, and bounds, for the rates. The defaults follow the tree's units.
    opt_method, lik_func
        Accepted for R's sake. There is one optimiser and one likelihood.
    n_jobs
        Workers for the starts. The fit is deterministic.

    Notes
    -----
    The search uses exact gradients and restarts until its starts agree. It warns of a rate on a bound or
    one that the data cannot identify. Time is linear in the tips. The model is that of Pagel (1994)
    and Lewis (2001).

    Examples
    --------
    >>> from forebear import read_tree
    >>> tree = read_tree(text="((A:1,B:1):2,((C:1,D:1):1,E:2):1);")
    >>> fit = fitMk(tree, dict(A="wet", B="wet", C="dry", D="dry", E="dry"), model="ER")
    >>> fit.states, round(fit.logLik, 3)
    (('dry', 'wet'), -2.694)
    """
    tips = code_trait(tree, x, model if fixedQ is None else fixedQ)
    search = {"start": q_init, "lower": min_q, "upper": max_q, "n_jobs": n_jobs}
    return _labelled(fit_trait(tree, tips, model, pi, fixedQ, "fixedQ", **search), tree, pi)


def fitpolyMk(
    tree: Tree,
    x: Any,
    model: Any = "SYM",
    ordered: bool = False,
    *,
    order: Sequence[object] | None = None,
    max_poly: int | None = None,
    pi: Any = "equal",
    quiet: bool = True,
    n_jobs: int | None = None,
) -> MkFit:
    """Fit a trait for which a species may have several states at once, as phytools' ``fitpolyMk`` does.

    A polymorphic tip is written ``"a+b"``, in any order. That is a state of its own, unlike ``"a&b"``,
    which is doubt. Each change gains or loses one state, so a leads to b only through a+b.

    Parameters
    ----------
    x, pi, n_jobs
        As in ``fitMk``.
    model
        ``"ER"``, ``"SYM"``, ``"ARD"``, or ``"transient"``, which has one rate for losing a state and a
        second for gaining one.
    ordered, order
        Allow only runs of neighbouring states, which are sorted unless ``order`` lists them.
    max_poly
        The most states that a species can have: by default all, or if ``ordered`` the most that are seen.
    quiet
        Accepted for R's sake. Nothing is printed.

    Examples
    --------
    >>> from forebear import read_tree
    >>> tree = read_tree(text="((A:1,B:1):2,((C:1,D:1):1,E:2):1);")
    >>> fitpolyMk(tree, dict(A="a", B="a", C="b", D="b", E="b+a"), model="ER").states
    ('a', 'b', 'a+b')
    """
    tips, members = code_polymorphic(tree, x, ordered, order, max_poly)
    return _labelled(fit_trait(tree, tips, polymorphic_index(members, model), pi, n_jobs=n_jobs), tree, pi)


def to_matrix(x: Any, seq: Sequence[object] | None = None) -> pd.DataFrame:
    """A table of tip priors from known states, as phytools' ``to.matrix`` gives: edit it to add doubt.

    ``seq`` lists the columns, by default the states that occur. An unknown tip gets a row of ones. A state
    that is not in ``seq`` is an error, where R gives a row of zeros.

    Examples
    --------
    >>> priors = to_matrix({"Homo": "a", "Pan": "b"}, ["a", "b", "c"])
    >>> priors.loc["Pan"] = [0, 0.5, 0.5]
    >>> priors
            a    b    c
    Homo  1.0  0.0  0.0
    Pan   0.0  0.5  0.5
    """
    cells = as_series(x)
    n = len(cells)
    star = Tree(np.column_stack([np.full(n, n + 1), np.arange(1, n + 1)]), cells.index)
    tips = code_trait(star, x) if seq is None else code_vector(star, x, list(seq))
    return pd.DataFrame(tips.likelihood, cells.index, tips.states)
