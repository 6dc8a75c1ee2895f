"""R's small accessors, which scripts call on trees and fits."""

from math import log
from typing import Any

from forebear.errors import ForebearError, warn
from forebear.tree import Tree
from forebear.tree._branches import check_tree


def Ntip(phy: Tree) -> int:
    """The number of tips.

    >>> Ntip(Tree([[3, 1], [3, 2]], "AB"))
    2
    """
    return check_tree(phy, "phy").Ntip


def Nnode(phy: Tree, internal_only: bool = True) -> int:
    """The number of ancestors or, without ``internal_only``, of all nodes.

    >>> Nnode(Tree([[3, 1], [3, 2]], "AB"))
    1
    """
    return check_tree(phy, "phy").Nnode + (0 if internal_only else phy.Ntip)


def _number(fit: Any, *names: str) -> float:
    for name in names:
        if isinstance(value := getattr(fit, name, None), float):
            return value
    raise ForebearError(f"A {type(fit).__name__} has no {names[0]}. Give a fit from corHMM, fitMk or ace.")


def logLik(fit: Any) -> float:
    """A fit's log-likelihood. That of ``ace`` is on its own scale, as in R.

    >>> from forebear import corHMM, demo_data
    >>> logLik(fit := corHMM(*demo_data(), model="ER")) == fit.loglik
    True
    """
    return _number(fit, "logLik", "loglik")


def AIC(fit: Any, *others: Any) -> Any:
    """A fit's AIC; or for several, a table of their ``df`` and ``AIC``. `getModelTable` adds the weights.

    The likelihood of ``ace`` has a constant of its own, the log of the number of states. Among fits that do
    not all share that constant, the table leaves it out, with a warning.

    >>> from forebear import corHMM, demo_data
    >>> AIC(*(corHMM(*demo_data(), model=model) for model in ("ER", "ARD"))).df.tolist()
    [1, 2]
    """
    if not others:
        return _number(fit, "AIC")
    import pandas as pd

    from forebear.markov._comparison import warn_if_incomparable

    fits = (fit, *others)
    values, constants = [AIC(one) for one in fits], list(map(_constant, fits))
    df = [round(value / 2 + logLik(one)) for value, one in zip(values, fits)]
    # An ace that was saved in R has no data, and so no estimate.
    warn_if_incomparable([vars(one)["estimate"] for one in fits if "estimate" in vars(one)])
    if len(set(constants)) > 1:
        values = [value + 2 * constant for value, constant in zip(values, constants)]
        warn(
            "The log-likelihood of ace includes the log of the number of states. So that these fits compare, "
            "the table leaves that out: its AIC for a fit from ace is above the fit's own."
        )
    return pd.DataFrame({"df": df, "AIC": values}, range(1, len(fits) + 1))


def _constant(fit: Any) -> float:
    """What a fit's log-likelihood has in excess of the log-probability of the data."""
    from_ace = hasattr(fit, "se") and hasattr(fit, "index_matrix")
    return log(len(fit.index_matrix)) if from_ace else 0.0
