"""Reconstruction axes: the few competing accounts into which the posterior's histories fall."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forebear._cached import cached_property
from forebear._files import File
from forebear._limits import MAX_HISTORIES, check_count
from forebear._work import Seed, as_generator
from forebear.errors import check_choice
from forebear.exact import Mixture, PivotAxes, pivot_axes
from forebear.exact._display import Summary
from forebear.exact._shares import percent
from forebear.exact._tables import state_table
from forebear.exact._words import Clades, are_codes
from forebear.histories._consensus import MAX_SEEDS, Consensus, check_clusterable, consensus_clustering
from forebear.histories._distances import history_distances
from forebear.histories._importance import explained_share, importance_table, node_importance_by_cluster
from forebear.histories._sample import HistorySample, draw_sample
from forebear.histories._states import state_counts
from forebear.histories._trees import posterior_of
from forebear.markov import Chain, Estimate
from forebear.tree import Tree
from forebear.tree._labels import ancestor_index

_N_KEY_NODES = 2
_LEAST_CONTRAST = 0.05  # by which a key ancestor's state is commoner in its axis than outside


@dataclass(frozen=True, eq=False, repr=False)
class Axes(Summary):
    """Competing accounts of the past, numbered from 1 with the likeliest first.

    Attributes
    ----------
    sample
        The drawn histories, as from `compute_joint_ci`.
    clusters
        The axis of each row of ``sample.state_df``.
    explained
        The share of the ancestors' summed entropy that knowing the axis removes. It counts every draw, and
        for pivot axes it is exact.
    consensus, pivots
        The result of `consensus_clustering`, numbered as the axes are, or of `pivot_axes`. The other is None.
    estimate
        The fit on the tree that numbers the nodes; None if a scenario or mixture was given instead.
    settings
        The arguments that shaped the result.
    """

    sample: HistorySample
    clusters: np.ndarray
    explained: float
    consensus: Consensus | None
    pivots: PivotAxes | None
    estimate: Estimate | None
    settings: Mapping[str, Any]
    _weights: np.ndarray  # (axes, ancestors, states): the probability of the axis and that state together

    @property
    def method(self) -> str:
        """``"consensus"`` or ``"pivot"``."""
        return "consensus" if self.pivots is None else "pivot"

    @property
    def k(self) -> int:
        """The number of axes."""
        return len(self._weights)

    @property
    def tree(self) -> Tree:
        """The tree that numbers the nodes."""
        return self.sample.tree

    @property
    def states(self) -> tuple[str, ...]:
        """The states' names. State ``i`` of the tables is ``states[i - 1]``."""
        return self.sample.states

    @property
    def mixture(self) -> Mixture:
        """The posterior behind the axes, through which the exact summaries accept them as a fit."""
        return self.sample.mixture

    @property
    def chain(self) -> Chain:
        """The posterior on the reference tree at the fitted rates, or else the mixture's first part."""
        return self.mixture.chains[0] if self.estimate is None else self.estimate.chain

    @property
    def stability(self) -> float:
        """How well two halves of the seeds agree, from 0 to 1. Pivot axes have no seed, and score 1."""
        return 1.0 if self.consensus is None else self.consensus.stability

    @property
    def distinct(self) -> bool:
        """Whether there are several axes, each set off from the others by a gap or by a pivot's state."""
        return self.k > 1 if self.consensus is None else self.consensus.distinct

    @property
    def verdict(self) -> str:
        """The finding in a sentence."""
        if (
            self.consensus is not None
            and self.consensus.embedding is None
            and self.k == 1 < len(self.clusters)
        ):
            commonest = self.sample.counts.max() / self.sample.n_draws
            return f"{self.consensus.verdict} The commonest was {percent(commonest)} of the draws."
        if self.consensus is not None:
            return self.consensus.verdict
        if self.k == 1:
            return "One axis holds every history."
        return f"The histories split exactly into {self.k} axes, by the states of a few pivotal ancestors."

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each axis.

        ``n`` counts its distinct histories in the sample, and the gains, losses and ``median_lnlik`` are
        theirs, as in corHMM's vignette. ``probability`` counts every draw, with each outlier in the axis
        that suits it best; for pivot axes it is exact. ``definition`` says what marks the axis out.
        """
        rows, sample = [], self.sample
        for axis in range(1, self.k + 1):
            own = self.clusters == axis
            values = np.column_stack([sample._events[own], sample.lnliks[own]])
            values = values if own.any() else np.full((1, 3), np.nan)
            gains, losses, scores = np.percentile(values, [50, 0, 100], axis=0).T
            rows.append([*gains, *losses, scores[0]])
        names = [f"{kind}_{what}" for kind in ("gains", "losses") for what in ("median", "min", "max")]
        columns = {
            "n": np.bincount(self.clusters, minlength=self.k + 1)[1:],
            "probability": self._weights[:, 0].sum(axis=1).clip(max=1),
            **dict(zip([*names, "median_lnlik"], np.transpose(rows))),
            "definition": self._definitions(),
        }
        return pd.DataFrame(columns, index=self._index)

    @cached_property
    def importance(self) -> pd.DataFrame:
        """`node_importance_by_cluster` of the sample."""
        return node_importance_by_cluster(self.sample, self.clusters)

    @cached_property
    def node_probabilities(self) -> pd.DataFrame:
        """By axis and node, the probability of each state given the axis."""
        within = self._weights / self._weights.sum(axis=2, keepdims=True)
        index = pd.MultiIndex.from_product([self._index, ancestor_index(self.tree)])
        return pd.DataFrame(within.reshape(len(index), -1), index=index, columns=self.states)

    @cached_property
    def key_nodes(self) -> dict[int, pd.DataFrame]:
        """For each axis, rows like those of ``importance`` for its pivots, or its two most telling ancestors.

        Their shares count every draw, or are exact.
        """
        table, n = importance_table(self._weights, self._index, ancestor_index(self.tree)), self.tree.Nnode
        keys = {}
        for axis in self._index:
            own = table.iloc[(axis - 1) * n : axis * n]
            if self.pivots is None:
                telling = own[own["within_match"] > own["other_match"] + _LEAST_CONTRAST]
                keys[axis] = telling.nlargest(_N_KEY_NODES, "importance")
            else:
                keys[axis] = own[own["node_id"].isin(list(self.pivots.axes[axis - 1].conditions))]
        return keys

    @cached_property
    def best_histories(self) -> pd.DataFrame:
        """Each axis's likeliest history: of all that a pivot axis allows, or else of those drawn."""
        sample = self.sample
        if self.pivots is None:
            merit = sample.lnliks if sample.log_posterior is None else sample.log_posterior
            rows = [np.where(self.clusters == axis, merit, -np.inf).argmax() for axis in self._index]
            best = sample._ancestors[rows]
        else:
            best = self.pivots.state_df.to_numpy() - 1
        return state_table(best, self._index, ancestor_index(self.tree), self.states)

    def save(self, folder: File, **options: Any) -> Path:
        """Write the report, tables and figures, as `save_axes` does, and return the path of ``report.html``."""
        from forebear.report import save_axes

        return save_axes(self, folder, **options)

    @property
    def _index(self) -> pd.Index:
        return pd.RangeIndex(1, self.k + 1, name="axis")

    @property
    def _states_are_ordered(self) -> bool:
        """Whether the model moves only between neighbouring states, so that gains and losses mean something."""
        start, end = np.nonzero(self.chain.Q if self.estimate is None else self.estimate.model.index)
        return bool((np.abs(start % len(self.states) - end % len(self.states)) <= 1).all())

    def _definitions(self) -> list[str]:
        if self.pivots is not None:
            return [axis.definition for axis in self.pivots.axes]
        if self.k == 1:
            return ["every history"]
        clades, lead, definitions = Clades(self.tree), "in state " * are_codes(self.states), []
        for keys in self.key_nodes.values():
            parts = [
                f"{clades.ancestor(row.node_id - 1)} was {lead}{self.states[row.modal_state - 1]} "
                f"({percent(row.within_match)}, against {percent(row.other_match)} elsewhere)"
                for row in keys.itertuples()
            ]
            definitions.append(", and ".join(parts) or "no one ancestor marks these histories out")
        return definitions

    def _summary(self) -> tuple[str, pd.DataFrame]:
        words = self.verdict
        if self.k > 1:
            words += f" Knowing the axis removes {percent(self.explained)} of the doubt about the ancestors."
        if self.consensus is not None and self.k > 1:
            words += f" Stability {self.stability:.2f}."
        changes = ["gains_median", "losses_median"] * self._states_are_ordered
        shown = self.table[["n", "probability", *changes, "median_lnlik", "definition"]]
        return words, shown.rename(columns={"gains_median": "gains", "losses_median": "losses"})


def _weights_of_draws(sample: HistorySample, groups: np.ndarray) -> np.ndarray:
    """(groups, ancestors, states): shares of all draws. An outlier joins the group that makes it likeliest."""
    k = len(sample.states)
    counts = state_counts(sample._ancestors, groups, sample.counts, k)
    if sample.outliers is not None:
        odd, size = sample.outliers._ancestors, counts[:, :1].sum(axis=2, keepdims=True)
        # Each group's frequencies are shrunk a little towards the whole posterior's, so that none is zero.
        log_share = np.log((counts + sample.marginals.to_numpy() + 1e-12) / (size + 1))
        fits = np.array([own[np.arange(odd.shape[1]), odd].sum(axis=1) for own in log_share])
        added = state_counts(odd, (fits + np.log(size[:, 0])).argmax(axis=0), sample.outliers.counts, k)
        counts[: len(added)] += added
    return counts / sample.n_draws


def reconstruction_axes(
    fit: Any,
    *,
    k: int | None = None,
    max_samples: int = 1000,
    n_seeds: int = 25,
    method: str = "consensus",
    observed: bool = True,
    uncertain_rates: bool = False,
    remove_outliers: bool = True,
    eps: float | None = None,
    min_pts: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Axes:
    """Draw whole histories, group them into a few competing axes, and find where on the tree these differ.

    This is the analysis of Boyko, Gontjes, Snitkin and Smith (2025): `compute_joint_ci`,
    `history_distances`, `consensus_clustering`, `node_importance_by_cluster` and `count_transitions`.

    Parameters
    ----------
    fit
        A fitted model; the result of `given_scenario` or `uncertain_rates`; or a list of fits, one for
        each tree of a posterior sample (see `uncertain_trees`).
    k
        The number of axes. By default it is chosen, and a continuum of histories is one axis.
    max_samples
        The number of draws.
    n_seeds, eps, min_pts, n_jobs
        As for `consensus_clustering`.
    method
        ``"consensus"`` clusters the draws. ``"pivot"`` splits the posterior exactly on the states of a few
        ancestors, as `pivot_axes` does. Its draws serve only the tables and figures, and with no ``rng``
        they too are the same on every run.
    observed
        Sum over hidden classes, so that the axes speak of observed states.
    uncertain_rates, remove_outliers
        As for `compute_joint_ci`.
    rng
        A seed or a `numpy.random.Generator`.

    Examples
    --------
    >>> from forebear import corHMM, demo_data
    >>> axes = reconstruction_axes(corHMM(*demo_data(), model="ER"), k=2, rng=1)
    >>> axes.table.index.tolist(), round(float(axes.table["probability"].sum()), 9)
    ([1, 2], 1.0)
    """
    check_choice("method", method, ("consensus", "pivot"))
    k = None if k is None else check_count("k", k)
    n = check_count("max_samples", max_samples, most=MAX_HISTORIES)
    n_seeds = check_count("n_seeds", n_seeds, most=MAX_SEEDS)
    settings: dict[str, Any] = {
        "k": k,
        "max_samples": n,
        "observed": observed,
        "uncertain_rates": uncertain_rates,
    }
    settings |= {
        "remove_outliers": remove_outliers,
        "seed": int(rng) if isinstance(rng, int | np.integer) else None,
    }
    rng = as_generator(0 if rng is None and method == "pivot" else rng)
    mixture, estimate = posterior_of(fit, uncertain_rates, rng, n_jobs)
    sample = draw_sample(mixture, observed, n, remove_outliers, rng)

    if method == "pivot":
        pivots = pivot_axes(mixture, k, observed=observed)
        weights = np.array([axis.probability * axis.states.to_numpy() for axis in pivots.axes])
        return Axes(
            sample, pivots.assign(sample), pivots.explained, None, pivots, estimate, settings, weights
        )

    check_clusterable(len(sample.counts), 'Reduce max_samples, or use method="pivot".')
    distances = history_distances(sample, sample.tree, n_jobs=n_jobs)
    consensus = consensus_clustering(
        distances, k=k, n_seeds=n_seeds, eps=eps, min_pts=min_pts, rng=rng, n_jobs=n_jobs
    )
    weights = _weights_of_draws(sample, consensus.clusters - 1)
    order = np.argsort(-weights[:, 0].sum(axis=1).round(12), kind="stable")
    consensus = replace(consensus, clusters=order.argsort()[consensus.clusters - 1] + 1)
    settings |= {"n_seeds": n_seeds, "eps": eps, "min_pts": consensus.min_pts}
    return Axes(
        sample,
        consensus.clusters,
        explained_share(weights),
        consensus,
        None,
        estimate,
        settings,
        weights[order],
    )
