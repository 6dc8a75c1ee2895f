"""Clusters of histories on which many embeddings agree (Boyko, Gontjes, Snitkin and Smith 2025)."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forebear._cached import cached_property
from forebear._limits import MAX_CLUSTERED_HISTORIES, check_count, check_memory
from forebear._work import Seed, as_generator, run_tasks, workers
from forebear.errors import ForebearError, warn
from forebear.exact._display import Summary
from forebear.histories import _tsne
from forebear.histories._agreement import adjusted_rand, disagreement
from forebear.histories._choice import Choice, choose, choose_among_few
from forebear.histories._density import core_distances, dbscan
from forebear.histories._neighbours import affinities, nearest_neighbours
from forebear.histories._valleys import coordinates
from forebear.histories._ward import ward

FEWEST_EMBEDDED = 20
MAX_SEEDS = 100_000
CONTINUUM = "a continuum, not distinct axes"


@dataclass(frozen=True, eq=False, repr=False)
class Consensus(Summary):
    """Clusters of histories, and how far to trust them.

    Attributes
    ----------
    clusters
        Each history's cluster, from 1 to ``k``.
    linkage
        Ward's tree of the histories, as from ``scipy.cluster.hierarchy.linkage``.
    stability
        The adjusted Rand index between the clusters that two halves of the seeds give: 1 if they agree, 0
        if no better than by chance. It is 1 if no seed plays a part, and NaN for a single seed.
    distinct
        Whether there are several clusters, and the sample thins out between each two of them.
    verdict
        The finding in a sentence.
    seed_clusters
        ``(seeds, histories)``: DBSCAN's labels, with 0 for noise.
    eps, min_pts, embedding, knn_distances
        DBSCAN's settings in the first seed's layout, that layout, and each history's distance there to its
        neighbour ``min_pts - 1``. All are None if the histories were too few, or too alike, to embed.
    """

    clusters: np.ndarray
    linkage: np.ndarray
    stability: float
    distinct: bool
    verdict: str
    seed_clusters: np.ndarray
    eps: float | None = None
    min_pts: int | None = None
    embedding: np.ndarray | None = None
    knn_distances: np.ndarray | None = None

    @property
    def k(self) -> int:
        """The number of clusters."""
        return int(self.clusters.max())

    @cached_property
    def co_association(self) -> np.ndarray:
        """For each two histories, the share of seeds that put both in one cluster; 1 on the diagonal."""
        from scipy.spatial.distance import squareform

        n = len(self.clusters)
        check_memory(12.0 * n * n, f"The co-association of {n:,} histories", "Use fewer histories.")
        apart = squareform(disagreement(self.seed_clusters), checks=False)
        return np.subtract(1, apart, out=apart)

    @property
    def cut_height(self) -> float:
        """A height at which cutting the tree leaves the clusters; NaN if there is only one."""
        heights = np.append(0, self.linkage[:, 2])
        return float(heights[-self.k :][:2].mean()) if self.k > 1 else np.nan

    def _summary(self) -> tuple[str, pd.DataFrame]:
        sizes = pd.DataFrame(
            {"n": np.bincount(self.clusters)[1:]}, pd.RangeIndex(1, self.k + 1, name="cluster")
        )
        return self.verdict + f" Stability {self.stability:.2f}." * (self.k > 1), sizes


class _Seed(NamedTuple):
    labels: np.ndarray
    eps: float
    layout: tuple[np.ndarray, np.ndarray] | None


def _one_seed(
    task: tuple[int, np.random.Generator], problem: _tsne.Problem, eps: float | None, min_pts: int
) -> _Seed:
    number, rng = task
    points = _tsne.embed(problem, rng)
    reach = core_distances(points, min_pts)
    eps = float(np.quantile(reach, 0.25)) if eps is None else eps
    return _Seed(dbscan(points, reach, eps), eps, None if number else (points, reach))


def default_min_pts(n: int) -> int:
    """5% of up to 1,000 histories, falling smoothly to 0.5% of 5,000 or more; never under 3.

    >>> [default_min_pts(n) for n in (40, 773, 2000, 5000, 20000)]
    [3, 39, 38, 25, 100]
    """
    share = 0.05 * 0.1 ** np.interp(np.log(n), np.log([1000, 5000]), [0, 1])
    return max(3, int(np.ceil(share * n - 1e-9)))


def check_clusterable(n: int, way_out: str) -> None:
    """Refuse more histories than can be clustered."""
    if n > MAX_CLUSTERED_HISTORIES:
        raise ForebearError(
            f"There are {n:,} distinct histories, and at most {MAX_CLUSTERED_HISTORIES:,} can be clustered. {way_out}"
        )
    check_memory(9.0 * n * n, f"Clustering {n:,} histories", way_out)


def _condensed(D: Any) -> tuple[np.ndarray, int]:
    """Checked distances, and the number of points."""
    from scipy.spatial.distance import squareform

    try:
        distances = np.asarray(D, dtype=float)
    except (TypeError, ValueError):
        raise ForebearError(
            f"D is a {type(D).__name__}, but must hold numbers, as from history_distances."
        ) from None
    n = len(distances) if distances.ndim == 2 else round((1 + np.sqrt(1 + 8 * distances.size)) / 2)
    if not n or distances.shape not in ((n, n), (n * (n - 1) // 2,)):
        raise ForebearError(
            f"D has shape {distances.shape}, but must be a square table of distances, or a condensed one as from "
            "history_distances."
        )
    check_clusterable(n, "Use fewer.")
    if distances.size and not 0 <= distances.min() <= distances.max() < np.inf:
        bad = np.argwhere(~((distances >= 0) & (distances < np.inf)))[0]
        raise ForebearError(
            f"D{bad.tolist()} is {distances[tuple(bad)]}, but distances must be finite and not negative."
        )
    if distances.ndim == 2:
        slack = 1e-6 * distances.max()
        for row in range(n):
            if (odd := np.abs(distances[row] - distances[:, row]) > slack).any() or distances[
                row, row
            ] > slack:
                column = odd.argmax() if odd.any() else row
                raise ForebearError(
                    f"D[{row}, {column}] is {distances[row, column]:g}, but a table of distances must be symmetric "
                    "with zeros on its diagonal. For a table of states, call history_distances first."
                )
        distances = squareform(distances, checks=False)
    return np.require(distances, requirements=["C", "W"]), n


def _verdict(choice: Choice) -> str:
    histories, k = f"The {len(choice.clusters):,} sampled histories", choice.clusters.max()
    if choice.distinct:
        return f"{histories} fall into {k} distinct axes."
    if choice.n_distinct == 1:
        return f"{histories} form {CONTINUUM}{f': the {k} groups shade into one another' if k > 1 else ''}."
    asked = f"cut into {k} axes, some of which shade into one another" if k > 1 else "kept as one axis"
    return (
        f"{histories} were {asked}. With no number given, they fall into {choice.n_distinct} distinct axes."
    )


def _without_embedding(distances: np.ndarray, n: int, k: int | None) -> Consensus:
    """Ward's method on the distances themselves."""
    unit = np.ldexp(0.5, np.frexp(distances.max(initial=0))[1])  # exact, and keeps the squares in range
    choice = choose_among_few(distances, ward(distances / unit) * [1, 1, unit, 1], k)
    verdict = _verdict(choice)
    if n == 1:
        verdict = "There is only one history, so there are no competing axes."
    elif choice.n_distinct == 1:
        verdict = f"The {n:,} sampled histories are too few to fall into distinct axes."
        if not distances.any():
            verdict = (
                f"The {n:,} sampled histories form no distinct axes: they are at distance 0, as any are that differ "
                "at only one ancestor."
            )
    clusters = choice.clusters
    return Consensus(clusters, choice.linkage, 1.0, choice.distinct, verdict, clusters[None].astype(np.int16))


def _warn_of_eps(labels: np.ndarray, eps: float, reach: np.ndarray) -> None:
    found = labels.max(axis=1)
    if np.median(found) < 2:
        what = "calls every history noise" if np.median(found) < 1 else "leaves a single cluster"
        warn(
            f"eps={eps:g} {what} in most embeddings, so the consensus says little. Leave eps out to have it "
            f"chosen for each embedding; in the first it would be {np.quantile(reach, 0.25):.3g}."
        )


def consensus_clustering(
    D: Any,
    *,
    k: int | None = None,
    n_seeds: int = 25,
    eps: float | None = None,
    min_pts: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Consensus:
    """Group histories by the consensus of many clusterings, each of its own t-SNE layout.

    For each seed the histories are laid out in the plane (perplexity 30) and clustered by DBSCAN. Ward's
    tree is built on the share of seeds that do not put two histories together, and is cut into ``k`` groups.
    Under 20 histories, Ward's tree is built on the distances themselves. Memory grows with the square of
    the number of histories, of which there may be 30,000.

    Parameters
    ----------
    D
        Distances between histories: square, or condensed as from `history_distances`. Their scale plays no
        part.
    k
        The number of clusters. By default the consensus only proposes groups. Each takes in the histories
        nearest to it, and stands if the sample thins out between it and the rest. If none stands, the
        histories are a continuum, and one cluster.
    n_seeds
        The number of layouts.
    eps
        DBSCAN's radius, in about the units of Rtsne's defaults. By default it is, in each layout, the lower
        quartile of the distances to neighbour ``min_pts - 1``. That calls many histories noise, so by default
        groups that lie far apart are also kept apart in Ward's tree.
    min_pts
        How many histories, itself included, must lie within ``eps`` of one at a cluster's core. By default
        5% of up to 1,000 histories, falling to 0.5% of 5,000 or more.
    rng
        A seed or a `numpy.random.Generator`.
    n_jobs
        The number of workers, by default one for each core. It does not change the answer.

    Examples
    --------
    >>> from scipy.spatial.distance import pdist
    >>> cloud = np.random.default_rng(0).normal(size=(150, 5))
    >>> consensus_clustering(pdist(cloud), rng=1).verdict
    'The 150 sampled histories form a continuum, not distinct axes.'
    >>> cloud[:50] += 10
    >>> np.bincount(consensus_clustering(pdist(cloud), rng=1).clusters)[1:].tolist()
    [50, 100]
    """
    k = None if k is None else check_count("k", k)
    n_seeds = check_count("n_seeds", n_seeds, most=MAX_SEEDS)
    if eps is not None and not (isinstance(eps, Real) and 0 < float(eps) < np.inf):
        raise ForebearError(f"eps is {eps!r}, but must be a positive number. Leave it out to have it chosen.")
    distances, n = _condensed(D)
    min_pts = default_min_pts(n) if min_pts is None else check_count("min_pts", min_pts, least=2)
    if k is not None and k > n:
        warn(f"k is {k:,}, which is more than the number of histories, {n:,}. Each is its own cluster.")
        k = n
    if n < FEWEST_EMBEDDED or not distances.any():
        return _without_embedding(distances, n, k)
    if min_pts > n:
        raise ForebearError(
            f"min_pts is {min_pts:,}, but there are only {n:,} histories. Reduce it, or leave it out."
        )
    check_memory(6.0 * n * n_seeds, f"{n_seeds:,} clusterings of {n:,} histories", "Reduce n_seeds.")

    problem = _tsne.prepare(affinities(*nearest_neighbours(distances, n)))
    tasks = list(enumerate(as_generator(rng).spawn(n_seeds)))
    n_jobs = workers(n_jobs, worth_threads=n * n * n_seeds > 1e6)
    seeds = run_tasks(_one_seed, tasks, problem, eps, min_pts, n_jobs=n_jobs, label="Clustering histories")
    labels = np.array([seed.labels for seed in seeds])
    assert seeds[0].layout is not None
    embedding, reach = seeds[0].layout
    if eps is not None:
        _warn_of_eps(labels, eps, reach)

    points = coordinates(distances, n)
    choice = choose(labels, points, k, keep_gaps=eps is None)
    stability = np.nan
    if n_seeds > 1:
        halves = (choose(labels[half::2], points, k, keep_gaps=eps is None).clusters for half in (0, 1))
        stability = max(0.0, adjusted_rand(*halves))
    return Consensus(
        choice.clusters,
        choice.linkage,
        stability,
        choice.distinct,
        _verdict(choice),
        labels,
        seeds[0].eps,
        min_pts,
        embedding,
        reach,
    )
