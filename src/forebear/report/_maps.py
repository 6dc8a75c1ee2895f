"""The page and the tables of `forebear simmap`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forebear import plot
from forebear.exact._shares import percent
from forebear.exact._words import Clades
from forebear.mapping import MultiSimmap, SimmapSummary, write_simmap
from forebear.mapping._density import state_density
from forebear.mapping._maps import count_trees
from forebear.markov import Estimate
from forebear.markov._profile import rate_table
from forebear.report._folder import Results
from forebear.report._tables import ancestor_table, named_rates, with_states

MOST_DENSITIES = 4
MOST_DRAWN_CHANGES = 100_000


@dataclass(frozen=True, eq=False)
class MapStudy:
    """Maps and their summary, with the fit on the tree that is shown and the table that chose its model."""

    summary: SimmapSummary
    maps: MultiSimmap
    estimate: Estimate
    models: pd.DataFrame

    @property
    def finding(self) -> str:
        trait, changes = "|".join(self.estimate.model.tips.traits), self.summary.change_table().iloc[0]
        share, root = self.summary.time_table()["share"], self.summary.ace.iloc[0]
        return (
            f"'{trait}' changed {changes['mean']:,.1f} times on average, and from "
            f"{changes['lower']:,.0f} to {changes['upper']:,.0f} times in 95% of the maps. It spent most time in "
            f"'{share.idxmax()}' ({percent(share.max())} of the tree's length). The root was '{root.idxmax()}' in "
            f"{percent(root.max())} of the maps."
        )


def _changes(summary: SimmapSummary) -> pd.DataFrame:
    """The summary's table of changes, with each one's two states in columns of their own."""
    states = summary.ace.columns.to_numpy()
    source, target = np.nonzero(summary.Tr.to_numpy())
    ends = pd.DataFrame({"from": ["any", *states[source]], "to": ["any", *states[target]]})
    return ends.join(summary.change_table().reset_index(drop=True))


def _each_map(summary: SimmapSummary) -> pd.DataFrame:
    count = summary.count.iloc[:, 1:]
    seen = count.loc[:, count.any().to_numpy()]
    return pd.concat(
        [summary.count.iloc[:, :1], seen, summary.times.iloc[:, :-1].add_prefix("time_")], axis=1
    )


def _write_posteriors(out: Results, study: MapStudy) -> None:
    summary, tree = study.summary, study.summary.ref_tree
    ancestors = ancestor_table(Clades(tree)).assign(support=summary.support.to_numpy())
    out.csv("nodes.csv", with_states(ancestors, summary.ace.iloc[: tree.Nnode]))
    known = np.count_nonzero(study.estimate.model.tips.likelihood, axis=1) == 1
    tips = with_states(pd.DataFrame({"tip": tree.tip_label, "known": known}), summary.tips)
    out.csv("tips.csv", tips)
    out.figure(
        "posteriors",
        partial(summary.plot, colors=out.style.colors_of(study.maps.state_names)),
        "The share of the maps with each state at each ancestor and tip. They are in nodes.csv and tips.csv.",
    )
    if not known.all():
        out.table(tips[~known].drop(columns="known"), "The tips whose state was not given for certain.")


def _against_the_rest(color: np.ndarray) -> np.ndarray:
    """A scale that deepens from pale grey to a state's colour, darkened if that is itself light."""
    from forebear.plot._palette import lightness

    deep = color[:3] * 0.33 / max(float(lightness(color)), 0.33)
    return np.linspace(np.full(3, 0.87), deep, 3)


def _draw_branches(out: Results, study: MapStudy) -> None:
    maps, states = study.maps, study.maps.state_names
    chosen = out.style.colors_of(states)
    if study.summary.count.iloc[0, 0] <= MOST_DRAWN_CHANGES:
        caption = "The first map: one history that the data allow. Read nothing into its details."
        out.figure("map", partial(plot.plotSimmap, maps[0], chosen, type="auto"), caption)
    if count_trees(maps) > 1 or len(states) < 2:  # different trees cannot be laid over each other
        return
    palette, longest = (
        plot.state_colors(states, chosen),
        np.argsort(-study.summary.times.mean().to_numpy()[:-1]),
    )
    for state in [1] if len(states) == 2 else sorted(longest[:MOST_DENSITIES].tolist()):
        density = state_density(maps, state, states[0] if len(states) == 2 else "other", 100)
        colors = chosen if len(states) == 2 else _against_the_rest(palette[state])
        out.figure(
            "density" if len(states) == 2 else f"density_{state + 1}",
            partial(density.plot, colors=colors),
            f"The share of the maps in which each point of the tree is '{states[state]}'.",
        )


def write_maps(
    out: Results,
    study: MapStudy,
    saved: MultiSimmap,
    settings: dict[str, Any],
    notes: list[str],
    warnings: list[str],
) -> None:
    """The finding; changes, times and posteriors; the model; and the ``saved`` maps themselves."""
    summary, estimate = study.summary, study.estimate
    states = estimate.model.states
    out.style.check_states(states)
    rates = named_rates(estimate.chain.Q, states, estimate.model.index)
    fit = {"model": settings["model"], "loglik": estimate.loglik, "states": states, "rates": rates}
    out.json("fit.json", fit | {"seed": settings["seed"], "settings": settings, "warnings": warnings})
    out.csv("maps.csv", _each_map(summary), index=True)
    if len(saved):
        write_simmap(saved, out.path("maps.tre"))

    out.finding(study.finding)
    out.bullets([*notes, *warnings])
    out.heading("Changes and times")
    caption = "Changes in a map: their mean, 95% interval, and the share of maps with at least one."
    out.table(_changes(summary), caption, "changes.csv", shares=["at_least_one"])
    caption = (
        "Branch length in each state: its mean, 95% interval and share. maps.csv has each map's figures."
    )
    out.table(summary.time_table(), caption, "times.csv", index=True, shares=["share"])
    out.heading("Ancestors and tips")
    _write_posteriors(out, study)
    out.heading("Along the branches")
    _draw_branches(out, study)
    out.heading("The model")
    out.table(study.models, "The models, with their AICc weights.", "models.csv", shares=["weight"])
    out.table(
        rate_table(estimate),
        "The fitted rates, each named by its first change, with 95% intervals.",
        index=True,
    )
    out.heading("Settings")
    out.bullets(f"{key}: {value}" for key, value in settings.items() if value is not None)
