"""The report on reconstruction axes, section by section."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forebear import __version__, plot
from forebear._work import progress_bar
from forebear.errors import counted
from forebear.exact._shares import percent, short_of_certain
from forebear.exact._words import are_codes
from forebear.markov._profile import rate_table
from forebear.plot._framing import MOST_TIPS_IN_A_COLUMN
from forebear.report._axes_files import TREE_FILE
from forebear.report._finding import (
    N_NAMED_ON_SMALL_TREES,
    N_NAMED_REGIONS,
    finding,
    odds,
    stability,
)
from forebear.report._folder import Results
from forebear.report._page import number
from forebear.report._study import N_TOP, Study

_MOST_DRAWN_AXES = 12
_MOST_TABLED_STATES = 12


def _on_one_tree(study: Study) -> str:
    n_trees = study.axes.sample.n_trees
    return f" This is for the tree that is shown, not all {n_trees:,}." if n_trees > 1 else ""


def _scale(study: Study) -> tuple[dict[str, Any], str]:
    """How to draw the whole tree, and what its caption must add. A few long paths can squeeze a large one."""
    tree = study.axes.tree
    depths = tree._depth[: tree.Ntip]
    fine = tree.Ntip <= MOST_TIPS_IN_A_COLUMN or bool(np.median(depths) >= 0.4 * depths.max())
    return {
        "use_edge_length": fine
    }, "" if fine else " Branches are not to scale, as the tips differ so in depth."


def _draw_axes(out: Results, study: Study, name: str, axes: Any) -> None:
    caption = (
        "The tree under each axis, with the axis's probability. Branches take the likeliest state, and are "
        "heavy where the axes disagree. Rings mark the ancestors that tell an axis from the others."
    )
    if study.axes.tree.Ntip > MOST_TIPS_IN_A_COLUMN:
        caption += (
            " Only the ancestors on which the axes differ most are drawn, with the lineages that leave them and "
            "their numbers of tips. Branches are not to scale."
        )
    if 1 < len(axes.table) <= _MOST_DRAWN_AXES:
        out.figure(name, partial(plot.plot_axes, axes, out.style.colors_of(axes.states)), caption)


def _events(study: Study) -> tuple[dict[str, list[str]], str]:
    """Columns of each axis's changes, and what they count. Only ordered states can be gained and lost."""
    axes, events = study.axes, study.axes.sample.events

    def ranges(counts: pd.Series) -> list[str]:
        each = (counts.to_numpy()[axes.clusters == axis] for axis in axes.table.index)
        return [
            f"{np.median(own):g}\u00a0({own.min():g}\u00a0to\u00a0{own.max():g})" if len(own) else ""
            for own in each
        ]

    states = axes.states
    if not axes._states_are_ordered:
        return {"Changes": ranges(events["gains"] + events["losses"])}, "changes (branches whose ends differ)"
    to = states[-1] if len(states) == 2 else f"a later state in the order {', '.join(states)}"
    columns = {"Gains": ranges(events["gains"]), "Losses": ranges(events["losses"])}
    return columns, f"gains (branches with a change to {to}) and losses"


def _axes(out: Results, study: Study) -> None:
    axes, table = study.axes, study.axes.table
    out.heading("Competing histories")
    said = [
        "A history gives every ancestor a state, and a reconstruction axis is a family of similar histories."
    ]
    if axes.k == 1:
        said.append(f"{axes.verdict} So the table has one row.")
    else:
        said.append(
            f"Knowing which axis is true would remove {percent(axes.explained)} of the doubt about the ancestors."
        )
    said += [stability(study)] * study.leads_with_regions  # otherwise the finding has just said it
    out.paragraph(" ".join(said))
    _draw_axes(out, study, "axes", axes)

    events, meaning = _events(study)
    shown = {
        "Probability": table["probability"],
        "Definition": table["definition"],
        "Histories": table["n"],
        **events,
        "Median score": table["median_lnlik"],
    }
    caption = f"Each axis, with the median and range of its distinct histories' {meaning}. A score is a log-likelihood."
    out.table(pd.DataFrame(shown).rename_axis("Axis"), caption, index=True, shares=["Probability"])
    if 1 < axes.k <= _MOST_DRAWN_AXES:
        caption = (
            "Where the axes differ. Dots, or on a large tree the branches, show the likeliest whole history. "
            "Each pie shows an ancestor's states "
            "within one axis, whose colour rings it."
        )
        options, note = _scale(study)
        out.figure(
            "clustered_phylo",
            partial(
                plot.plot_clustered_phylo,
                axes,
                state_colors=out.style.colors_of(axes.states),
                phylogram_params=options,
            ),
            caption + note,
        )


def _pivots(out: Results, study: Study) -> None:
    if study.pivots is None:
        return
    out.heading("The same doubt, split exactly", 3)
    out.paragraph(
        "Pivot axes are plain statements about a few ancestors, of which exactly one is true. They need no "
        f"clustering, and remove {percent(study.pivots.explained)} of the doubt."
    )
    table = study.pivots.table[["probability", "definition"]]
    out.csv("pivot_axes.csv", table, index=True)
    out.table(
        table.rename(columns=str.capitalize).rename_axis("Pivot axis"), index=True, shares=["Probability"]
    )
    _draw_axes(out, study, "pivot_axes", study.pivots)


def _regions(out: Results, study: Study) -> None:
    regions = study.regions
    if not len(regions):
        return
    out.heading("Contested regions")
    out.paragraph(
        "A region is a connected set of ancestors whose states are in doubt and depend on one another. The tree "
        f"has {counted(regions.n_found, 'region')}, and those below hold {percent(regions.share)} of the doubt."
        + _on_one_tree(study)
    )
    if study.leads_with_regions:
        _draw_states(out, study)
    names = {
        "name": "Clade",
        "ancestor": "Starts at",
        "n_tips": "Tips",
        "n_ancestors": "Ancestors",
        "doubt": "Doubt",
    }
    caption = "Doubt is how many of the ancestors would be wrong, on average, if each were given its likeliest state."
    out.table(regions.table[list(names)].rename(columns=names).rename_axis("Region"), caption, index=True)
    for region in regions[: N_NAMED_REGIONS if study.large else N_NAMED_ON_SMALL_TREES]:
        out.heading(f"Region {region.rank}: {region.name}", 3)
        caption = (
            "The region's ancestors, and their likeliest local histories. Each lineage that leaves it is shown by "
            "the state at its base, given the panel's history, with its number of tips in brackets. Branches are "
            "not to scale."
        )
        out.figure(
            f"region_{region.rank}",
            partial(plot.plot_region, region, colors=out.style.colors_of(region.states)),
            caption,
        )
        histories = pd.DataFrame({"Probability": region.posterior, "What happened": region.descriptions})
        caption = f"These local histories hold {percent(region.coverage)} of the probability."
        out.table(histories.rename_axis("History"), caption, index=True, shares=["Probability"])


def _draw_states(out: Results, study: Study) -> None:
    caption = (
        "The data at the tips, and the probability of each state at each ancestor, over all histories. Where the "
        "tree is crowded, branches take the likeliest state, and pies mark only doubt or change."
    )
    caption += " Numbers mark where the contested regions start." * bool(len(study.regions))
    options, note = _scale(study)
    out.figure(
        "states",
        partial(
            plot.plot_states,
            study.mixture,
            regions=study.regions,
            colors=out.style.colors_of(study.mixture.observed),
            **options,
        ),
        caption + note,
    )


def _ancestors(out: Results, study: Study) -> None:
    out.heading("Each ancestor")
    sample, first = study.axes.sample, study.axes.tree.Ntip
    support = sample.clade_support.to_numpy()
    if sample.n_trees > 1:
        out.paragraph(
            f"Ancestors are matched by clade over the {sample.n_trees:,} trees. Where a tree lacks the clade, the "
            f"common ancestor of its tips stands in. Of the {counted(len(support), 'clade')} shown, "
            f"{int((support < 0.95).sum()):,} are in fewer than 95% of the trees."
        )
    if not study.leads_with_regions:
        _draw_states(out, study)
    best, names = study.ancestors.max(axis=1), study.mixture.observed
    doubtful = [node for node in np.argsort(best, kind="stable")[:N_TOP].tolist() if best[node] < 0.95]
    if not doubtful:
        return
    shown = {
        "Node": first + 1 + np.array(doubtful),
        "Ancestor": [study.clades.ancestor(first + node) for node in doubtful],
        "Tips": study.clades.size[first:][doubtful],
        "State": [odds(study.ancestors[node], names) for node in doubtful],
    }
    shown |= {"Trees with the clade": support[doubtful]} if sample.n_trees > 1 else {}
    caption = "The ancestors that are most in doubt. All of them are in nodes.csv."
    out.table(pd.DataFrame(shown), caption, shares=["Trees with the clade"])


def _changes(out: Results, study: Study) -> None:
    out.heading("Changes and origins")
    origins, changes = study.origins, study.transitions.changes
    # Their far tails are dropped, so a 0 or a 1 here is no proof.
    shown = {
        "State": origins["state"],
        "At the root": short_of_certain(origins["at_root"]),
        "Branches on which it arose": origins["mean"],
        "95% interval": [f"{low:,} to {high:,}" for low, high in zip(origins["lower"], origins["upper"])],
        "Evolved once": short_of_certain(origins["once"]),
        "Several times": short_of_certain(origins["several"]),
    }
    caption = (
        "Did a state evolve once or several times? These probabilities count the root's state as one origin."
    )
    out.table(pd.DataFrame(shown), caption, shares=["At the root", "Evolved once", "Several times"])
    if len(changes) <= _MOST_TABLED_STATES:
        caption = (
            "The expected number of changes from each row's state to each column's. Unlike the origins above, "
            "these include changes that were undone within a branch."
        )
        out.table(
            changes.round(2).mask(np.eye(len(changes), dtype=bool)).rename_axis("From"), caption, index=True
        )


def _how_many(out: Results, study: Study) -> None:
    entropy, top, sample = study.entropy, study.top, study.axes.sample
    out.heading("How many histories compete")
    effective = f"10^{entropy.log10_histories:,.0f}"
    effective = (
        f"{entropy.effective_histories:,.{int(entropy.bits < 3)}f}" if entropy.bits < 30 else effective
    )
    error = "" if entropy.exact else f" (standard error {entropy.se:.1g})"
    covered = entropy.coverage if sample.coverage is None else sample.coverage
    covered = max(covered or 0.0, 1e-300)  # on a large tree it underflows
    out.paragraph(
        f"The joint entropy is {entropy.bits:,.1f} bits{error}: as much doubt as if {effective} histories were "
        f"equally likely. The distinct histories among the {counted(sample.n_draws, 'draw')} hold "
        f"{percent(covered)} of the probability.{_on_one_tree(study)}"
    )
    states, first = top.state_df.to_numpy() - 1, study.axes.tree.Ntip

    names = ["state " * are_codes(top.states) + name for name in top.states]

    def departures(history: np.ndarray) -> str:
        apart = np.flatnonzero(history != states[0]).tolist()
        named = [f"{names[history[node]]} in {study.clades.ancestor(first + node)}" for node in apart[:2]]
        return "; ".join(named + [f"and {len(apart) - 2:,} more"] * (len(apart) > 2))

    readable = top.posterior.iloc[-1] > 1e-12
    shown = pd.DataFrame(
        {"Probability": top.posterior} if readable else {"Log probability": top.log_posterior}
    )
    shown["How it differs from the first"] = [departures(history) for history in states]
    caption = f"The likeliest whole histories{'' if top.certified else ' that a search found'}."
    out.table(shown.rename_axis("Rank"), caption, index=True)


def _model(out: Results, study: Study) -> None:
    estimate, comparison = study.axes.estimate, study.run.comparison
    if estimate is None:
        return
    out.heading("The model")
    if comparison is not None and len(comparison) > 1:
        names = {"model": "Model", "n_rates": "Rates", "loglik": "Log-likelihood", "weight": "Weight"}
        caption = (
            "ER has one rate, SYM one for each pair of states, and ARD one each way. Lower AICc is better."
        )
        caption += " These are averages over trees." * (study.axes.sample.n_trees > 1)
        out.table(comparison.rename(columns=names), caption)
    index, rates = estimate.model.index, rate_table(estimate).drop(columns="se")
    rates = rates if any(rates["note"]) else rates.drop(columns="note")
    cells = np.bincount(index.ravel(), minlength=len(rates) + 1)[1:]
    shared = [
        f"{name} and {counted(int(n) - 1, 'other')}" if n > 1 else name for name, n in zip(rates.index, cells)
    ]
    rates.index = pd.Index(["every change"] if len(rates) == 1 < cells[0] else shared, name="Rate")
    tree = " on the tree shown" if study.axes.sample.n_trees > 1 else ""
    caption = (
        f"Changes for each unit of branch length{tree}, with 95% intervals. The log-likelihood is "
        f"{number(estimate.loglik)}."
    )
    out.table(rates.rename(columns=str.capitalize), caption, index=True)


def _sample(out: Results, study: Study) -> None:
    axes, sample = study.axes, study.axes.sample
    if len(sample.lnliks) < 2:
        return
    out.heading("The sample and its clustering" if axes.consensus else "The sample")
    dropped = 0 if sample.outliers is None else len(sample.outliers.lnliks)
    out.paragraph(
        f"{counted(sample.n_draws, 'draw')} from the posterior gave {len(sample.lnliks) + dropped:,} distinct "
        f"histories{f', of which {dropped:,} with outlying scores were set aside' if dropped else ''}."
    )
    best = " on the tree shown; a history drawn on another tree may score higher" * (sample.n_trees > 1)
    figures: list[tuple[str, Any, str]] = [
        (
            "scores",
            plot.plot_scores,
            f"The distinct histories' scores. The dashed line is the best score{best}.",
        ),
        (
            "raw_recon",
            partial(plot.plot_raw_recon, state_colors=out.style.colors_of(axes.states)),
            "The distinct histories, a row each, grouped by axis.",
        ),
    ]
    if 1 < axes.k <= _MOST_DRAWN_AXES:
        figures.append(("stacked_densities", plot.plot_stacked_densities, "The scores within each axis."))
    if axes.consensus is not None and axes.consensus.knn_distances is not None:
        caption = (
            "Each seed lays the histories out by t-SNE and clusters them by DBSCAN. Dark blocks are histories "
            "that the seeds keep together. Cutting Ward's dendrogram gives the axes."
        )
        figures.append(("consensus", plot.plot_consensus, caption))
        caption = "Distances between neighbours in the first seed's layout, and DBSCAN's radius."
        figures.append(("knn_distances", plot.plot_knn_distances, caption))
    for name, draw, caption in figures:
        out.figure(name, partial(draw, axes), caption)


def _closing(out: Results, study: Study) -> None:
    if study.warnings:
        out.heading("Warnings")
        out.bullets(study.warnings)
    out.heading("Settings")

    def words(value: object) -> str:
        return "default" if value is None else ", ".join(value) if isinstance(value, list) else str(value)

    settings = study.settings
    out.table(
        pd.DataFrame({"Setting": list(settings), "Value": [words(value) for value in settings.values()]})
    )
    out.paragraph(
        "Beside this page are axes.csv, nodes.csv, histories.csv, regions.csv, top_histories.csv, origins.csv and "
        f"changes.csv; the model and these settings in fit.json; and a tree for FigTree in {TREE_FILE}."
    )
    out.heading("What to cite")
    papers = [
        "The method: Boyko, Gontjes, Snitkin and Smith (2025), Resolving competing evolutionary histories in "
        "joint ancestral state reconstruction.",
        f"The software: forebear {__version__}.",
    ]
    if study.axes.chain.rate_cat > 1:
        papers.append("Hidden rate classes: Beaulieu, O'Meara and Donoghue (2013), Syst. Biol. 62:725-737.")
    out.bullets(papers)


def write_page(out: Results, study: Study) -> None:
    """The finding, then the figures and tables, and then the warnings, the settings and what to cite."""
    leading = (
        [_regions, _ancestors, _axes] if study.leads_with_regions else [_axes, _pivots, _ancestors, _regions]
    )
    estimate, n_warnings = study.axes.estimate, len(study.warnings)
    caution = (
        f"Read the {f'{n_warnings} warnings' if n_warnings > 1 else 'warning'} below before relying on this."
    )
    if estimate is not None and not estimate.has_signal:
        caution = f"The fitted model finds no phylogenetic signal in these data. {caution}"
    out.finding(*finding(study), caution if n_warnings else "")
    for section in progress_bar([*leading, _changes, _how_many, _model, _sample, _closing], label="Report"):
        section(out, study)
