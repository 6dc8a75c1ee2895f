"""Comparing fitted models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forebear.errors import ForebearError, check_choice, warn
from forebear.markov import Estimate, as_estimate


def _same_data(first: Estimate, second: Estimate) -> bool:
    """Whether the same tips are scored, and fall into the same groups whatever their states are called."""
    a, b = first.model, second.model
    if a.lewis != b.lewis or len(a.tips.traits) != len(b.tips.traits):
        return False
    if a.tips is b.tips:
        return True
    if set(a.tree.tip_label) != set(b.tree.tip_label):
        return False
    rows = pd.Index(b.tree.tip_label).get_indexer(a.tree.tip_label)
    ours, theirs = a.tips.likelihood > 0, b.tips.likelihood[rows] > 0
    certain = (ours.sum(axis=1) == 1) & (theirs.sum(axis=1) == 1)
    paired = ours[certain].T @ theirs[certain]  # (our states, their states)
    one_to_one = max(paired.sum(axis=0).max(), paired.sum(axis=1).max()) <= 1
    return bool(one_to_one) and np.array_equal(ours.all(axis=1), theirs.all(axis=1))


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
    if not all(_same_data(estimates[0], other) for other in estimates):
        warn("These models were fitted to different tips or traits, so their likelihoods cannot be compared.")
    criterion = np.array([estimate.score(type) for estimate in estimates])
    if np.isinf(criterion).all():
        raise ForebearError("There are too few tips for the AICc of any of these models. Use type='AIC'.")
    excess = criterion - criterion.min()
    columns = {
        "np": [estimate.model.n_rates for estimate in estimates],
        "nRateCat": [estimate.model.rate_cat for estimate in estimates],
        "lnLik": [estimate.loglik - estimate.cost for estimate in estimates],
        type: criterion,
        f"d{type}": excess,
        f"{type}wt": np.exp(-excess / 2) / np.exp(-excess / 2).sum(),
    }
    return pd.DataFrame(columns, index=list(fits))


@dataclass(frozen=True)
class LikelihoodRatioTest:
    """Twice the gain in log-likelihood, the extra parameters, and the chi-squared p-value."""

    statistic: float
    df: int
    p_value: float


def likelihood_ratio_test(simpler: Any, fuller: Any) -> LikelihoodRatioTest:
    """Test a model against a fuller one that contains it, as R's ``anova`` does. Either may come first.

    Where the simpler model sets a rate to zero the test is conservative. For the number of hidden classes
    the chi-squared law does not hold, and it warns.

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
    if not _same_data(small, large):
        raise ForebearError(
            "The two models were fitted to different tips or traits. Fit both to the same data."
        )
    if small.model.rate_cat < large.model.rate_cat:
        warn("The chi-squared law does not hold for the number of hidden classes. Prefer getModelTable.")
    elif df == 0 or not _nested(small, large):
        raise ForebearError("Neither model is a special case of the other. Compare them with getModelTable.")
    statistic = max(2 * (large.loglik - small.loglik), 0.0)
    return LikelihoodRatioTest(statistic, df, float(chdtrc(df, statistic)))


def _nested(small: Estimate, large: Estimate) -> bool:
    """Whether each rate of the large model is one rate of the small one, or zero there."""
    if not set(small.model.states) <= set(large.model.states):
        return False
    where = list(map(large.model.states.index, small.model.states))
    inner, outer = np.zeros_like(large.model.index), large.model.index
    inner[np.ix_(where, where)] = small.model.index
    pairs = set(zip(outer.ravel().tolist(), inner.ravel().tolist()))
    return len(pairs) == large.model.n_rates + 1
