"""The tables, the fit and the annotated tree that go with reconstruction axes."""

from typing import Any

import numpy as np
import pandas as pd

from forebear.report._csv import write_histories
from forebear.report._folder import Results
from forebear.report._study import Study
from forebear.report._tables import ancestor_table, named_rates, with_states
from forebear.tree import Tree, write_nexus

TREE_FILE = "annotated_tree.nex"


def node_table(study: Study) -> pd.DataFrame:
    """A row for each ancestor: who it is, its probabilities, and its likeliest state in each axis."""
    axes, sample = study.axes, study.axes.sample
    names, table = np.array(axes.states, dtype=object), ancestor_table(study.clades)
    region = {node: one.rank for one in study.regions for node in one.nodes}
    table["clade_support"] = sample.clade_support.to_numpy()
    table["region"] = table["node"].map(region).astype("Int64")
    table = with_states(table, sample.marginals)
    best = names[sample.best_joint.lik_anc_states.to_numpy() - 1]
    table.insert(table.columns.get_loc("probability") + 1, "best_history", best)
    columns = {}
    for axis in axes.table.index:
        within = axes.node_probabilities.loc[axis].to_numpy()
        columns[f"axis{axis}_state"] = names[within.argmax(axis=1)]
        columns[f"axis{axis}_probability"] = within.max(axis=1)
    return table.join(pd.DataFrame(columns))


def history_table(study: Study) -> pd.DataFrame:
    """A row for each distinct history."""
    sample = study.axes.sample
    columns = {
        "axis": study.axes.clusters,
        "draws": sample.counts,
        "lnlik": sample.lnliks,
        "posterior": np.nan if sample.posterior is None else sample.posterior,
        "gains": sample.events["gains"].to_numpy(),
        "losses": sample.events["losses"].to_numpy(),
    }
    return pd.DataFrame(columns, index=sample.state_df.index)


def region_table(study: Study) -> pd.DataFrame:
    """A row for each local history of each region."""
    rows = [
        (
            one.rank,
            one.name,
            one.ancestor,
            one.n_tips,
            one.doubt,
            history,
            probability,
            one.descriptions[history],
        )
        for one in study.regions
        for history, probability in one.posterior.items()
    ]
    columns = ["region", "name", "ancestor", "n_tips", "doubt", "history", "probability", "description"]
    return pd.DataFrame(rows, columns=columns)


def annotated_tree(study: Study, nodes: pd.DataFrame) -> Tree:
    """The tree as it was given, with the node table in BEAST's manner, and the data at its tips."""
    axes, chain = study.axes, study.axes.chain
    tree = axes.tree if axes.estimate is None else axes.estimate.model.given_tree or axes.tree
    notes: dict[int, dict[str, Any]] = {node: dict(pairs) for node, pairs in (tree.annotations or {}).items()}
    seen = chain.evidence[: tree.Ntip].reshape(tree.Ntip, -1, len(chain.observed)).max(axis=1)
    for tip, allowed in enumerate((seen == seen.max(axis=1, keepdims=True)).tolist(), start=1):
        names = [state for state, yes in zip(chain.observed, allowed) if yes]
        notes.setdefault(tip, {})["state"] = "?" if all(allowed) and len(names) > 1 else "&".join(names)
    table = nodes.drop(columns=["ancestor", "n_tips"]).rename(columns={"probability": "state.prob"}).round(4)
    for row in table.to_dict("records"):
        notes.setdefault(row["node"], {}).update(
            {key: value for key, value in row.items() if value is not None}
        )
    return tree.replace(annotations=notes)


def fit_record(study: Study) -> dict[str, Any]:
    """The contents of fit.json."""
    axes, chain, estimate = study.axes, study.axes.chain, study.axes.estimate
    states, comparison = chain.states, study.run.comparison
    return {
        "model": study.settings.get("model"),
        "loglik": chain.loglik if estimate is None else estimate.loglik,
        "AIC": estimate and estimate.AIC,
        "AICc": estimate and estimate.AICc,
        "states": states,
        "rates": named_rates(chain.Q, states, chain.Q > 0 if estimate is None else estimate.model.index),
        "Q": chain.Q,
        "root_weights": chain.root_weights,
        "models": [] if comparison is None else comparison.to_dict("records"),
        "n_tips": axes.tree.Ntip,
        "n_trees": axes.sample.n_trees,
        "n_axes": axes.k,
        "distinct": axes.distinct,
        "explained": axes.explained,
        "stability": axes.stability,
        "entropy_bits": study.entropy.bits,
        "coverage": axes.sample.coverage,
        "expected_changes": study.transitions.total,
        "seed": study.settings.get("seed"),
        "settings": study.settings,
        "warnings": study.warnings,
    }


def write_files(out: Results, study: Study) -> None:
    """Everything but the figures and the page."""
    nodes, top, sample = node_table(study), study.top, study.axes.sample
    out.csv("axes.csv", study.axes.table, index=True)
    out.csv("nodes.csv", nodes)
    write_histories(history_table(study), sample.state_df, sample.states, out.path("histories.csv"))
    out.csv("regions.csv", region_table(study))
    ranked = pd.concat([top.posterior, top.log_posterior], axis=1)
    write_histories(ranked, top.state_df, top.states, out.path("top_histories.csv"))
    out.csv("changes.csv", study.transitions.changes.rename_axis(index="from", columns=None), index=True)
    out.csv("origins.csv", study.origins)
    write_nexus(annotated_tree(study, nodes), out.path(TREE_FILE))
    out.json("fit.json", fit_record(study))
