"""The page and the tables of `forebear fit`."""

import re
import textwrap
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from forebear import plot
from forebear._work import progress_bar
from forebear.errors import counted
from forebear.exact._shares import percent, percents
from forebear.exact._words import Clades
from forebear.markov import Estimate
from forebear.report._folder import Results
from forebear.report._tables import ancestor_table, named_rates, with_states


@dataclass(frozen=True, eq=False)
class TraitFit:
    """The ranked models of one trait, and the best one's fit with the ends of its 95% intervals."""

    best: str
    models: pd.DataFrame
    estimate: Estimate
    lower: pd.Series
    upper: pd.Series

    @property
    def trait(self) -> str:
        return "|".join(self.estimate.model.tips.traits)

    @cached_property
    def rates(self) -> pd.DataFrame:
        """A row for each change, so that a shared rate shows under every change that has it."""
        model, table = self.estimate.model, self.estimate.table().assign(lower=self.lower, upper=self.upper)
        starts, ends = np.nonzero(model.index)
        names, numbers = np.array(model.states, dtype=object), model.index[starts, ends]
        changes = pd.DataFrame({"from": names[starts], "to": names[ends], "parameter": numbers})
        return changes.join(table.iloc[numbers - 1].reset_index(drop=True))

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """(ancestors, observed states), summed over any hidden classes."""
        model = self.estimate.model
        marginals = self.estimate.chain.marginals[model.tree.Ntip :]
        summed = marginals.reshape(len(marginals), model.rate_cat, -1).sum(axis=1)
        return pd.DataFrame(summed, columns=model.tips.states)

    @cached_property
    def finding(self) -> str:
        weight = self.models.set_index("model")["weight"][self.best]
        if len(self.models) == 1:
            choice = f"the model is {self.best}"
        elif np.isnan(weight):
            choice = f"the model is {self.best}, the simplest, as the tips are too few for AICc"
        else:
            choice = f"the best model is {self.best}, with {percent(weight)} of the AICc weight"
        root = self.probabilities.iloc[0]
        shares = dict(zip(root.index, percents(root)))
        at_root = " or ".join(
            f"'{state}' ({shares[state]})" for state, p in root.nlargest(3).items() if p >= root.max() / 20
        )
        return f"For '{self.trait}', {choice}. At its fitted rates, the root was {at_root}."

    def __str__(self) -> str:
        rates = self.rates.drop(columns="se").drop_duplicates("parameter")
        n_others = rates.pop("parameter").map(self.rates["parameter"].value_counts()) - 1
        if len(rates) == 1 and n_others.any():
            rates = rates.drop(columns="to").rename(columns={"from": "changes"})
            rates["changes"] = f"each of the {len(self.rates):,}"
        elif n_others.any():
            rates["shared with"] = [
                "" if not n else "its reverse" if self.best == "SYM" else counted(n, "other change")
                for n in n_others
            ]
        tables = [
            self.models.round(3).to_string(index=False),
            rates.to_string(index=False, float_format="{:.4g}".format, max_rows=20),
        ]
        words = [textwrap.fill(text, 100) for text in (self.finding, *self.estimate.cautions())]
        return "\n".join([words[0], *(textwrap.indent(table, "  ") for table in tables), *words[1:]])


def _stacked(fits: list[TraitFit], tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, keys=[fit.trait for fit in fits], names=["trait", None]).reset_index(level=0)


def _record(fit: TraitFit) -> dict[str, Any]:
    estimate = fit.estimate
    return {
        "trait": fit.trait,
        "model": fit.best,
        "loglik": estimate.loglik,
        "AICc": estimate.AICc,
        "states": estimate.model.states,
        "rates": named_rates(estimate.chain.Q, estimate.model.states, estimate.model.index),
        "cautions": estimate.cautions(),
    }


def write_fits(
    out: Results, fits: list[TraitFit], settings: dict[str, Any], notes: list[str], warnings: list[str]
) -> None:
    """The finding for each trait, then its models, rates and figures; and the tables of all traits."""
    out.style.check_states(state for fit in fits for state in fit.estimate.model.tips.states)
    ancestors = ancestor_table(Clades(fits[0].estimate.model.tree))
    out.csv("models.csv", _stacked(fits, [fit.models for fit in fits]))
    out.csv("rates.csv", _stacked(fits, [fit.rates for fit in fits]))
    out.csv("nodes.csv", _stacked(fits, [with_states(ancestors, fit.probabilities) for fit in fits]))
    out.json("fits.json", {"fits": list(map(_record, fits)), "settings": settings, "warnings": warnings})

    findings = [fit.finding for fit in fits]
    out.finding(findings[0] if len(fits) == 1 else findings)
    out.bullets([*notes, *warnings])
    for number, fit in enumerate(progress_bar(fits, label="Drawing"), 1):
        suffix = "" if len(fits) == 1 else f"_{number}_{re.sub(r'[^A-Za-z0-9]+', '_', fit.trait)[:40]}"
        colors = out.style.colors_of(fit.estimate.model.tips.states)
        out.heading(fit.trait)
        out.bullets(fit.estimate.cautions())
        out.table(fit.models, "The models, with their AICc weights. They are in models.csv.")
        out.table(
            fit.rates,
            f"The rates of {fit.best}, in changes per unit of branch length, with 95% profile-likelihood "
            "intervals. They are in rates.csv.",
        )
        out.figure(
            f"model{suffix}",
            partial(plot.plotMKmodel, fit.estimate, color=colors),
            "The states, and the rates of change.",
        )
        out.figure(
            f"states{suffix}",
            partial(plot.plot_states, fit.estimate, colors=colors),
            "The probability of each state at each ancestor, at the fitted rates. They are in nodes.csv.",
        )
    out.heading("Settings")
    out.bullets(f"{key}: {value}" for key, value in settings.items())
