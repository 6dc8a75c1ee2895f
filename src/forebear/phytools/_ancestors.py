"""ancr and rerootingMethod."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear.errors import ForebearError, check_choice
from forebear.markov import Estimate, as_estimate
from forebear.markov._comparison import akaike_weights
from forebear.markov._one_trait import is_prior_table
from forebear.phytools._fit import fitMk, node_labels, node_table
from forebear.tree import Tree


@dataclass(frozen=True, eq=False, repr=False)
class Ancr(Sections):
    """Reconstructed states, with the fields of R's ``ancr``.

    Attributes
    ----------
    ace
        By node: each state's probability, or for ``type="joint"`` the state.
    logLik
        The fit's log-likelihood, or for ``"joint"`` the log-probability of that assignment with the data.
    """

    ace: pd.DataFrame | pd.Series
    logLik: float
    type: str
    estimate: Estimate

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw the states as pies on the tree. The arguments are those of ``plot_map_summary``."""
        from forebear.plot._posteriors import draw_posteriors

        model = self.estimate.model
        table = pd.get_dummies(self.ace) if self.type == "joint" else self.ace
        weights = table.reindex(columns=model.states, fill_value=0).to_numpy(float)
        if len(weights) == model.tree.Nnode:
            weights = np.vstack([self.estimate.chain.evidence[: model.tree.Ntip], weights])
        return draw_posteriors(model.tree, weights, model.states, *args, **options)

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        title = f"{self.type.capitalize()} ancestral states: log-likelihood {self.logLik:.6f}"
        table = self.ace.to_frame() if self.type == "joint" else self.ace.round(4)
        return title, [("At each node", table)]


def ancr(object: Any, type: str = "marginal", tips: bool = False, *, weighted: bool = True) -> Ancr:
    """The states of the ancestors under a fitted model, as phytools' ``ancr`` gives them.

    Parameters
    ----------
    object
        A fit from ``fitMk``, ``fitpolyMk``, ``ace`` or ``corHMM``; or a list or dict of fits to the same
        data, in place of R's ``anova`` table.
    type
        ``"marginal"`` for each node's exact posterior, or ``"joint"`` for the likeliest whole assignment.
        Uncertain tips are summed over, and then each takes its best state given its parent.
    tips
        Put the tips first, by name.
    weighted
        Average several fits' marginals by their Akaike weights. Otherwise, and for ``"joint"``, use the best.

    Examples
    --------
    >>> from forebear import fitMk, read_tree
    >>> tree = read_tree(text="((A:1,B:1):2,((C:1,D:1):1,E:2):1);")
    >>> fit = fitMk(tree, dict(A="wet", B="wet", C="dry", D="dry", E="dry"), model="ER")
    >>> ancr(fit, type="joint").ace.to_dict()
    {6: 'dry', 7: 'wet', 8: 'dry', 9: 'dry'}
    """
    check_choice("type", type, ("marginal", "joint"))
    several = list(object.values()) if isinstance(object, Mapping) else object
    estimates = [
        as_estimate(fit) for fit in (several if isinstance(several, list | tuple) and several else [object])
    ]
    best = min(estimates, key=lambda estimate: estimate.AIC)
    chain, tree = best.chain, best.model.tree
    if not all(_same_data(best, other) for other in estimates):
        raise ForebearError("To be averaged, the fits must be of the same tree and the same data.")
    if type == "joint":
        history = chain.best_history()
        states = pd.Categorical.from_codes(history[0 if tips else tree.Ntip :], chain.states)
        joint = chain.log_posterior(history[tree.Ntip :])[0] + chain.loglik
        return Ancr(pd.Series(states, node_labels(tree, tips), name="state"), float(joint), type, best)
    used = estimates if weighted else [best]
    weights = akaike_weights([estimate.AIC for estimate in used])
    marginals = np.average([estimate.chain.marginals for estimate in used], axis=0, weights=weights)
    return Ancr(node_table(marginals, tree, chain.states, tips), best.loglik, type, best)


def _same_data(one: Estimate, other: Estimate) -> bool:
    first, second = one.model, other.model
    return one is other or (
        (first.states, first.tree) == (second.states, second.tree)
        and np.array_equal(first.tips.likelihood, second.tips.likelihood)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Rerooting(Sections):
    """A fit and its marginal states, with the fields of R's ``rerootingMethod``."""

    loglik: float
    Q: pd.DataFrame
    marginal_anc: pd.DataFrame
    tree: Tree
    x: pd.DataFrame
    estimate: Estimate

    def _as_ancr(self) -> Ancr:
        return Ancr(self.marginal_anc, self.loglik, "marginal", self.estimate)

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw the states as pies on the tree. The arguments are those of ``plot_map_summary``."""
        return self._as_ancr().plot(*args, **options)

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        return self._as_ancr()._sections()


def rerootingMethod(
    tree: Tree, x: Any, model: Any = "ER", *, tips: bool | None = None, fixedQ: Any = None, pi: Any = "equal"
) -> Rerooting:
    """Fit a model and give each node's marginal posterior, as phytools' ``rerootingMethod`` does.

    Nothing is rerooted: one pass down the tree gives the same numbers, and stays exact for asymmetric
    models, for which R's are invalid. The tips come first if ``tips``, which is the default when ``x`` is
    a table of priors. The other arguments are those of ``fitMk``.

    Examples
    --------
    >>> from forebear import read_tree
    >>> tree = read_tree(text="((A:1,B:1):2,((C:1,D:1):1,E:2):1);")
    >>> rerootingMethod(tree, dict(A="wet", B="wet", C="dry", D="dry", E="dry")).marginal_anc.shape
    (4, 2)
    """
    fit = fitMk(tree, x, model, fixedQ, pi=pi)
    marginals = ancr(fit, tips=is_prior_table(x) if tips is None else tips).ace
    return Rerooting(fit.logLik, fit.Q, marginals, tree, fit.data, fit.estimate)
