"""ace."""

from __future__ import annotations

import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear.errors import ForebearError, check_choice, listing
from forebear.markov import Estimate
from forebear.markov._one_trait import as_series, code_trait, fit_trait, is_prior_table, labelled_index
from forebear.markov._profile import rate_table
from forebear.traits._matching import left_over, near_spellings
from forebear.tree import Tree
from forebear.tree._branches import check_tree, checked_lengths
from forebear.tree._labels import ancestor_index
from forebear.tree._names import find_names, name_key

TYPES = ("continuous", "discrete")
_NAME = re.compile(r"[^\W\d]")


@dataclass(frozen=True, eq=False, repr=False)
class DiscreteAce(Sections):
    """A fitted discrete trait, with the fields of R's ``ace``.

    Attributes
    ----------
    loglik, AIC
        As in ape, each root state has weight 1, so ``loglik`` is ``fitMk``'s plus the log of the number of
        states. Compare these only with other fits from ``ace``.
    rates, index_matrix
        The rates in the order of their numbers, and which cell (row = from) has which.
    se
        ape's standard errors. They come from the curvature of the deviance, and so are smaller by a factor
        of the square root of 2 than the usual ones, which are in ``estimate.table()``.
        NaN for a rate that is on a bound or cannot be identified.
    lik_anc
        Each ancestor's probabilities, by label if the labels are distinct names, and otherwise by number.
    """

    loglik: float
    rates: np.ndarray
    se: np.ndarray
    index_matrix: pd.DataFrame
    lik_anc: pd.DataFrame | None
    estimate: Estimate

    @property
    def AIC(self) -> float:
        return 2 * len(self.rates) - 2 * self.loglik

    def plot(self, **options: Any) -> Any:
        """Draw each ancestor's posterior as a pie, as ``plot_states`` does."""
        from forebear.plot import plot_states

        return plot_states(self, **options)

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        chain = self.estimate.chain
        root = pd.DataFrame([chain.marginals[chain.tree.Ntip]], ["root"], chain.states)
        title = f"A discrete trait on {chain.tree.Ntip:,} tips: log-likelihood {self.loglik:.6f}"
        rates = rate_table(self.estimate).rename(columns={"se": "usual_se"})
        rates.insert(1, "se", self.se)
        return title, [
            *[("Rates, each named by its first change, with 95% intervals", rates)] * bool(len(rates)),
            ("Probabilities at the root (lik_anc has every ancestor)", root),
        ]


def ace(
    x: Any,
    phy: Tree,
    type: str = "continuous",
    method: str | None = None,
    CI: bool = True,
    model: Any = None,
    *,
    kappa: float = 1,
    ip: Any = None,
    marginal: bool = False,
    use_expm: bool = False,
    use_eigen: bool = True,
) -> Any:
    """Estimate ancestral states, as ape's ``ace`` does.

    Parameters
    ----------
    x
        The trait: a Series or dict by tip, or a plain sequence in the order of ``phy.tip_label``. If it is
        discrete, NA or ``"?"`` is unknown, and a DataFrame of tip priors will do too.
    phy
        Polytomies and one-child nodes are used as they stand.
    type
        ``"continuous"`` (Brownian motion) or ``"discrete"``. The first letters are enough.
    method
        For a continuous trait ``"REML"`` (the default), ``"ML"`` or ``"pic"``; for a discrete one ``"ML"``.
    CI
        Whether to give ``CI95`` for a continuous trait, or ``lik_anc`` for a discrete one.
    model
        For a discrete trait ``"ER"`` (the default), ``"SYM"``, ``"ARD"`` or an index matrix.
    kappa, ip
        A power to which the branch lengths are raised; and rates from which to start the search.
    marginal
        As in ape, and despite its name, True gives each node's likelihoods from its own descendants
        alone. The default gives its marginal posterior.
    use_expm, use_eigen
        Accepted for R's sake. Transition probabilities are exact for any model.

    Returns
    -------
    DiscreteAce or BrownianAncestors

    Notes
    -----
    The posteriors are exact under asymmetric models too, where ape's are exact only at the root. If there
    is a value for each tip but some names do not match, that is an error: ape would match by position.

    Examples
    --------
    >>> from forebear import read_tree
    >>> tree = read_tree(text="((A:1,B:1):2,((C:1,D:1):1,E:2):1);")
    >>> ace(dict(A="wet", B="wet", C="dry", D="dry", E="dry"), tree, type="discrete").lik_anc.round(2)
           dry   wet
    node
    6     0.62  0.38
    7     0.04  0.96
    8     0.91  0.09
    9     0.99  0.01
    """
    type = next((name for name in TYPES if type and name.startswith(str(type))), type)
    check_choice("type", type, TYPES)
    if isinstance(x, Tree) and not isinstance(phy, Tree):
        raise ForebearError("ace takes the trait first and then the tree: ace(x, phy).")
    check_tree(phy, "phy")
    if type == "continuous":
        from forebear.threshold import brownian_ancestors

        if not (model is None or (isinstance(model, str) and model == "BM")):
            raise ForebearError(
                'A continuous trait has only the model "BM". For states, pass type="discrete".'
            )
        return brownian_ancestors(phy, x, method=method or "REML", CI=CI)

    check_choice("method", method or "ML", ("ML",))
    model = "ER" if model is None else model
    tips = code_trait(phy, _by_name(x, phy), model, keep_levels=True)
    estimate = fit_trait(_to_the_power(phy, kappa), tips, model, start=ip)
    estimate.warn()
    lik_anc = None
    if CI:
        nodes = _names_or_numbers(phy)
        values = estimate.chain.below if marginal else estimate.chain.marginals
        lik_anc = pd.DataFrame(values[phy.Ntip :], nodes, tips.states, copy=True)
    loglik = estimate.loglik + float(np.log(len(tips.states)))
    return DiscreteAce(
        loglik,
        estimate.params.copy(),
        estimate.se / np.sqrt(2),
        labelled_index(estimate.model),
        lik_anc,
        estimate,
    )


def _names_or_numbers(phy: Tree) -> pd.Index:
    """Node labels stand for the nodes only if they are names. Supports repeat, and pass for node numbers."""
    numbers, labels = ancestor_index(phy), list(filter(None, phy.node_label or ()))
    if not labels or not all(_NAME.match(label) for label in labels):
        return numbers
    keys = set(map(name_key, labels))
    if len(keys) < len(labels) or not keys.isdisjoint(map(name_key, phy.tip_label)):
        return numbers
    return pd.Index([label or number for label, number in zip(phy.node_label or (), numbers)], name="node")


def _by_name(x: Any, phy: Tree) -> Any:
    if isinstance(x, list | tuple | np.ndarray | pd.api.extensions.ExtensionArray) and np.ndim(x) == 1:
        if len(x) != phy.Ntip:
            raise ForebearError(
                f"x has {len(x):,} values for {phy.Ntip:,} tips. Name them, in a Series or dict."
            )
        return pd.Series(x, phy.tip_label)
    if hasattr(x, "keys") and len(x) == phy.Ntip:
        names = list(map(str, (x if is_prior_table(x) else as_series(x, phy)).index))
        lacking, spare = left_over(phy, names, find_names(phy.tip_label, names))
        if spare and 0 < len(lacking) < phy.Ntip:
            hints = [
                f" Is '{tip}' spelled '{name}'?" for tip, name in near_spellings(lacking, spare, 3).items()
            ]
            raise ForebearError(
                f"x has as many values as the tree has tips, but none for {listing(lacking)}, and the tree "
                f"has no {listing(spare)}.{''.join(hints)} Correct the names, or drop those values."
            )
    return x


def _to_the_power(phy: Tree, kappa: float) -> Tree:
    if not (isinstance(kappa, Real) and 0 <= kappa < np.inf):
        raise ForebearError(f"kappa is {kappa!r}, but must be a number that is not negative.")
    return phy if kappa == 1 else phy.replace(edge_length=checked_lengths(phy)[phy.edge[:, 1] - 1] ** kappa)
