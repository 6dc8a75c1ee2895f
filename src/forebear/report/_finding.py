"""The finding of an analysis, in plain words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forebear.errors import counted
from forebear.exact._shares import percent, percents
from forebear.report._study import Study

N_NAMED_REGIONS, N_NAMED_ON_SMALL_TREES = 5, 3
_MOST_NAMED_AXES = 8
Part = str | list[tuple[str, str]]  # a paragraph, or a numbered list of openings and what follows them


def odds(probabilities: np.ndarray, states: Sequence[str]) -> str:
    """The likeliest few states.

    >>> odds(np.array([0.3, 0.68, 0.02]), ["wet", "dry", "icy"])
    'dry (68%) or wet (30%)'
    """
    likeliest = [s for s in np.argsort(-probabilities, kind="stable")[:3] if probabilities[s] >= 0.05]
    shares = percents(probabilities)
    return " or ".join(f"{states[s]} ({shares[s]})" for s in likeliest) or "any of many"


def _events(row: Any, states: Sequence[str]) -> str:
    """Gains and losses have a plain meaning only for two states."""
    if len(states) != 2 or np.isnan(row.gains_median):
        return ""
    gains, losses = (
        counted(round(row.gains_median), "gain"),
        counted(round(row.losses_median), "loss", "losses"),
    )
    return f" A typical one has {gains} and {losses} of '{states[1]}'."


def _on_axes(study: Study) -> list[Part]:
    axes = study.axes
    rows = axes.table.head(_MOST_NAMED_AXES).itertuples()
    lines = [
        (
            f"Probability {percent(row.probability)}.",
            f"In these histories, {row.definition}.{_events(row, axes.states)}",
        )
        for row in rows
    ]
    return [lines, stability(study)]


def stability(study: Study) -> str:
    """A sentence on the clusters' stability, where the seeds played a part."""
    axes = study.axes
    if axes.k == 1 or axes.consensus is None or axes.consensus.eps is None or not np.isfinite(axes.stability):
        return ""
    return f"The stability of these axes, or how well two halves of the seeds agree, is {axes.stability:.2f} of 1."


def _on_regions(study: Study, opening: str, most: int) -> list[Part]:
    lines = []
    for region in study.regions[:most]:
        rivals = zip(region.posterior.iloc[:2], region.descriptions.iloc[:2])
        stories = ". Or ".join(f"{words} ({percent(probability)})" for probability, words in rivals)
        lines.append((region.name, f"({counted(region.n_tips, 'tip')}). Likeliest: {stories}."))
    if study.regions.n_found == 1:
        return [f"{opening} lies in one region:", lines]
    return [f"{opening} lies in {study.regions.n_found:,} regions. The most contested clades are:", lines]


def _on_the_whole(study: Study) -> str:
    tree, ancestors = study.axes.tree, study.ancestors
    n_doubtful = int((ancestors.max(axis=1) < 0.95).sum())
    doubt = (
        "Every ancestor has a"
        if not n_doubtful
        else f"At {n_doubtful:,} of its {tree.Nnode:,} ancestors there is no"
        if tree.Nnode > 1
        else "Its only ancestor has no"
    )
    return (
        f"The state at the root was {odds(ancestors[0], study.mixture.observed)}. "
        f"About {study.transitions.total:,.1f} changes are expected over the tree of {tree.Ntip:,} tips. "
        f"{doubt} state with a probability of 95% or more."
    )


def finding(study: Study) -> list[Part]:
    """What was found, and then what was chosen for the user. The first part is the headline."""
    lead: list[Part] = [study.axes.verdict]
    if study.leads_with_regions:
        opening = f"On this large tree, doubt about the history of {study.trait}"
        lead = [*_on_regions(study, opening, N_NAMED_REGIONS), f"Over the whole tree: {study.axes.verdict}"]
    elif study.axes.k > 1:
        lead += _on_axes(study)
    elif len(study.regions):
        lead += _on_regions(study, "The doubt", N_NAMED_ON_SMALL_TREES)
    return [part for part in [*lead, _on_the_whole(study), " ".join(study.run.choices)] if part]
