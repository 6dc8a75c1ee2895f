"""R's small accessors, which scripts call on trees and fits."""

from typing import Any

from forebear.errors import ForebearError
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

    >>> from forebear import corHMM, demo_data
    >>> AIC(*(corHMM(*demo_data(), model=model) for model in ("ER", "ARD"))).df.tolist()
    [1, 2]
    """
    if not others:
        return _number(fit, "AIC")
    import pandas as pd

    rows = [(round(AIC(one) / 2 + logLik(one)), AIC(one)) for one in (fit, *others)]
    return pd.DataFrame(rows, range(1, len(rows) + 1), ["df", "AIC"])
