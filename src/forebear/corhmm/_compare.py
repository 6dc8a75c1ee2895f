"""Comparing fitted models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forebear.errors import ForebearError, check_choice, warn
from forebear.markov import as_estimate
from forebear.markov._comparison import (
    akaike_weights,
    like_trees,
    root_in_words,
    roots_nest,
    same_data,
    warn_if_incomparable,
)
from forebear.markov._structures import nested


def getModelTable(model_list: Any, type: str = "AIC") -> pd.DataFrame:
    """Compare fits of one data set by "AIC" or "AICc", in the order given.

    ``model_list`` is a list, or a dict whose keys name the rows. The columns are the numbers of rates and
    of classes, the log-likelihood, the criterion, its excess over the best, and the Akaike weight.

    >>> from forebear import corHMM, demo_data
    >>> tree, traits = demo_data()
    >>> list(getModelTable({name: corHMM(tree, traits, model=name) for name in ("ER", "SYM")}))
    ['np', 'nRateCat', 'lnLik', 'AIC', 'dAIC', 'AICwt']
    """
    if hasattr(type, "estimate"):
        raise ForebearError("Give the fits as one list, as in getModelTable([fit1, fit2]).")
    check_choice("type", type, ("AIC", "AICc"))
    listed = [model_list] if hasattr(model_list, "estimate") else model_list
    fits = dict(listed) if isinstance(listed, Mapping) else dict(enumerate(listed, 1))
    if not fits:
        raise ForebearError("model_list is empty. Give it the fits to compare.")
    estimates = list(map(as_estimate, fits.values()))
    warn_if_incomparable(estimates)
    criterion = np.array([estimate.score(type) for estimate in estimates])
    if np.isinf(criterion).all():
        raise ForebearError("There are too few tips for the AICc of any of these models. Use type='AIC'.")
    columns = {
        "np": np.array([estimate.model.n_rates for estimate in estimates]),
        "nRateCat": np.array([estimate.model.rate_cat for estimate in estimates]),
        "lnLik": np.array([estimate.loglik - estimate.cost for estimate in estimates]),
        type: criterion,
        f"d{type}": criterion - criterion.min(),
        f"{type}wt": akaike_weights(criterion),
    }
    rows = list(fits) if isinstance(listed, Mapping) else pd.RangeIndex(1, len(fits) + 1)
    return pd.DataFrame(columns, index=rows, copy=False)


@dataclass(frozen=True)
class LikelihoodRatioTest:
    """Twice the gain in log-likelihood, the extra parameters, and the chi-squared p-value."""

    statistic: float
    df: int
    p_value: float


def likelihood_ratio_test(simpler: Any, fuller: Any) -> LikelihoodRatioTest:
    """Test a model against a fuller one that contains it, as R's ``anova`` does. Either may come first.

    Where the simpler model sets a rate to zero the test is conservative. It warns where the chi-squared
    law does not hold: for the number of hidden classes, and for fits on different trees or with different
    weights at the root.

    >>> from forebear import corHMM, demo_data
    >>> tree, traits = demo_data()
    >>> test = likelihood_ratio_test(corHMM(tree, traits, model="ER"), corHMM(tree, traits, model="ARD"))
    >>> 0 <= test.p_value <= 1
    True
    """
    from scipy.special import chdtrc

    small, large = sorted(
        map(as_estimate, (simpler, fuller)), key=lambda estimate: estimate.model.n_parameters
    )
    df = large.model.n_parameters - small.model.n_parameters
    if not same_data(small.model, large.model):
        raise ForebearError(
            "The two models were fitted to different tips or traits. Fit both to the same data."
        )
    if small.model.rate_cat < large.model.rate_cat:
        warn("The chi-squared law does not hold for the number of hidden classes. Prefer getModelTable.")
    elif df == 0 or not nested(small.model, large.model):
        raise ForebearError("Neither model is a special case of the other. Compare them with getModelTable.")
    elif not like_trees(small.model, large.model):
        warn("The models are not nested, as their trees differ, so the p-value does not hold. Use one tree.")
    elif not (roots_nest(small.model, large.model) or _estimated_roots(simpler, fuller)):
        warn(
            "The models are not nested, as their root weights differ, so the p-value does not hold: "
            f"{root_in_words(small.model)} in the simpler and {root_in_words(large.model)} in the fuller. "
            "Fit both with the same pi or root_p, or compare them with getModelTable."
        )
    statistic = max(2 * (large.loglik - small.loglik), 0.0)
    return LikelihoodRatioTest(statistic, df, float(chdtrc(df, statistic)))


def _estimated_roots(*fits: Any) -> bool:
    """Whether all have ``pi="estimated"``: one rule, though each fit holds the weights that it gave."""
    return all(getattr(fit, "root_prior", None) == "stationary" for fit in fits)
