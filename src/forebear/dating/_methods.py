"""The three dating methods, under tsdate's names and arguments. None stands for an option's default."""

import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import tskit
from numpy.typing import ArrayLike

from forebear._limits import check_count
from forebear.dating._constraints import constrain
from forebear.dating._fits import Fit, GammaFit, GridFit
from forebear.dating._grid import GridPasses
from forebear.dating._inputs import Clock, check_genealogy, check_positive, is_dated, is_inferred, is_sample
from forebear.dating._output import Moments, add_provenance, dated_tables, store_moments
from forebear.dating._priors import PriorGrid, as_history, check_priors, coalescent_priors
from forebear.dating._variational import INFERRED_TOPOLOGY_ERROR, Propagation, Settings
from forebear.errors import ForebearError, check_choice, warn


def date(
    tree_sequence: tskit.TreeSequence,
    *,
    mutation_rate: Any = None,
    method: str | None = None,
    **options: Any,
) -> Any:
    """Estimate the age of every ancestor in a tree sequence from its mutations, as ``tsdate.date`` does.

    The input's ancestral ages are ignored. Node ids are kept, samples keep their ages, and each
    parent ends older than its children. Posterior means and variances go into the metadata as
    ``mn`` and ``vr``, and `node_ages` turns them into intervals. Time and memory grow linearly with the edges.

    Parameters
    ----------
    mutation_rate
        Per unit of genome per unit of time: a number, or a ``tskit.RateMap`` (NaN where unknown).
    method
        ``"variational_gamma"`` (the default, and the most accurate), ``"inside_outside"`` or
        ``"maximization"``. The function of that name describes its further options.
    mask
        (left, right) stretches in which variants could not be called. Neither their length nor their
        mutations are counted, and their nodes and mutations are still dated.
    time_units : default "generations"
        A label for the unit of time in ``mutation_rate``.
    min_branch_length : default 1e-8
        The least gap between a parent and a child.
    constr_iterations : default 0, or 100 if the samples' ages differ
        Rounds of least-squares adjustment of means that are out of order, before parents are lifted.
    set_metadata
        None adds ``mn`` and ``vr`` where the schema has room, and warns elsewhere. True replaces
        metadata that has no room. False leaves all metadata alone.
    allow_unary : default False
        Date nodes that have one child in some tree. They help if true, and mislead if inferred.
    progress
        True always shows a bar, and False never. By default long work shows one on a terminal or in a notebook.
    return_fit, return_likelihood : default False
    record_provenance : default True

    Returns
    -------
    The dated tree sequence or, if more was asked for, a tuple in the order (tree sequence, fit, likelihood).

    Examples
    --------
    >>> import msprime
    >>> ts = msprime.sim_ancestry(5, sequence_length=1e6, population_size=1e4, random_seed=1)
    >>> dated = date(msprime.sim_mutations(ts, 1e-8, random_seed=1), mutation_rate=1e-8)
    >>> bool(0.8 < dated.max_root_time / ts.max_root_time < 1.25)
    True
    """
    method = _default(method, "variational_gamma")
    check_choice("method", method, estimation_methods)
    return estimation_methods[method](tree_sequence, mutation_rate=mutation_rate, **options)


def variational_gamma(
    tree_sequence: tskit.TreeSequence,
    *,
    mutation_rate: Any = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    rescaling_intervals: int | None = None,
    rescaling_iterations: int | None = None,
    match_segregating_sites: bool | None = None,
    topology_error: float | None = None,
    max_shape: float | None = None,
    regularise_roots: bool | None = None,
    singletons_phased: bool | None = None,
    population_size: None = None,
    priors: None = None,
    **options: Any,
) -> Any:
    """Date nodes and mutations by expectation propagation, with a gamma for each age.

    Needs no population size, and takes samples of any ages. `date` describes the shared options and the
    result. The fit is a `GammaFit`, and the likelihood is None.

    Parameters
    ----------
    max_iterations : default 100
        The most sweeps over the edges; about ten are usual. Reaching it unsettled gives a warning.
    tolerance : default 0.002
        Stop when a sweep changes ln(age) by less than this, in root mean square. 0 never stops early.
    rescaling_intervals, rescaling_iterations : default 1000 and 5
        Time is cut into this many periods, each stretched until its branches have the mutations
        that they should, this many times over. Either may be 0, for no rescaling: ages are then too old.
    match_segregating_sites
        In rescaling, True counts each mutation once, and False once for each sample that carries it.
        The default is False if over 5% of ancestors have polytomies, and otherwise lies between the two.
    topology_error
        A further standard deviation for each age, as a share of that age, which allows for wrong
        trees. The default is 0.7 for trees from tsinfer, and 0 for others. It changes no mean.
    max_shape : default 1000
        The largest shape of a reported gamma, so that no age claims to be known to better than 3% of
        its height above the oldest sample below it. Rescaling then widens it. It changes no mean.
    regularise_roots : default True
        Give nodes that are never a child an exponential prior, fitted to them all.
    singletons_phased : default True
        If False, a singleton may belong to either genome of its diploid, and is moved to the likelier.

    Examples
    --------
    >>> import msprime
    >>> ts = msprime.sim_ancestry(5, sequence_length=1e6, population_size=1e4, random_seed=1)
    >>> ts = msprime.sim_mutations(ts, 1e-8, random_seed=1)
    >>> dated, fit = variational_gamma(ts, mutation_rate=1e-8, return_fit=True)
    >>> fit.converged, fit.node_posteriors().dtype.names
    (True, ('mean', 'variance'))
    """
    if population_size is not None or priors is not None:
        raise ForebearError(
            "variational_gamma takes no population size or priors: it learns the time scale from the "
            "mutations. Leave them out, or use the method inside_outside."
        )
    call = _Call("variational_gamma", tree_sequence, mutation_rate, **options)
    if topology_error is None:
        topology_error = INFERRED_TOPOLOGY_ERROR if is_inferred(tree_sequence) else 0
    settings = Settings(
        check_count("max_iterations", _default(max_iterations, 100)),
        check_positive("tolerance", _default(tolerance, 0.002), or_zero=True),
        check_count("rescaling_intervals", _default(rescaling_intervals, 1000), least=0, most=10**6),
        check_count("rescaling_iterations", _default(rescaling_iterations, 5), least=0, most=1000),
        _default(match_segregating_sites, False if call.polytomies > 0.05 else None),
        check_positive("topology_error", topology_error, or_zero=True),
        check_positive("max_shape", _default(max_shape, 1000)),
        _default(regularise_roots, True),
        _default(singletons_phased, True),
    )
    beliefs = Propagation(tree_sequence, call.clock, settings)
    converged = beliefs.run(call.progress)
    if not converged and settings.tolerance:
        warn(f"The ages were still changing when max_iterations={settings.max_iterations} ended. Raise it.")
    nodes, mutations = beliefs.moments()
    dated, order = call.write(nodes, mutations, beliefs.mutation_edges(), asdict(settings))
    fit = GammaFit(
        call.method,
        dated,
        *nodes,
        mutation_mean=mutations[0][order],
        mutation_variance=mutations[1][order],
        converged=converged,
        iterations=len(beliefs.changes) + 1,
        changes=np.array(beliefs.changes),
        topology_error=settings.topology_error,
    )
    return call.result(fit, None)


def inside_outside(
    tree_sequence: tskit.TreeSequence,
    *,
    mutation_rate: Any = None,
    population_size: Any = None,
    priors: PriorGrid | None = None,
    outside_standardize: bool | None = None,
    ignore_oldest_root: bool | None = None,
    **options: Any,
) -> Any:
    """Date nodes by their posterior means on a grid of times, under a coalescent prior (Wohns et al. 2022).

    All samples must have age 0. `date` describes the shared options and the result, and the fit is a
    `GridFit`. Time grows as edges times the square of the grid's size.

    Parameters
    ----------
    population_size, priors
        One of the two: the effective number of diploids (a number, a `PopulationSizeHistory` or a
        dict of its arguments), or what `build_prior_grid` made for this tree sequence.
    eps : default 1e-8
        Added to every gap between two times, so that a parent and child can share one.
    ignore_oldest_root : default False
        Pass nothing down from the oldest root, which in inferred trees may be an artefact.
    outside_standardize, probability_space, num_threads, cache_inside
        Accepted from tsdate's scripts, with no effect: the passes are serial, and never underflow.

    Examples
    --------
    >>> import msprime
    >>> ts = msprime.sim_ancestry(5, sequence_length=1e6, population_size=1e4, random_seed=1)
    >>> ts = msprime.sim_mutations(ts, 1e-8, random_seed=1)
    >>> sorted(inside_outside(ts, mutation_rate=1e-8, population_size=1e4).node(10).metadata)
    ['mn', 'vr']
    """
    call = _GridCall("inside_outside", tree_sequence, mutation_rate, population_size, priors, **options)
    posterior, times = call.passes.outside_pass(bool(ignore_oldest_root)), call.timepoints
    mean = posterior @ times
    variance = np.maximum(posterior @ times**2 - mean**2, 0)
    return call.finish(mean, variance, posterior, ignore_oldest_root=bool(ignore_oldest_root))


def maximization(
    tree_sequence: tskit.TreeSequence,
    *,
    mutation_rate: Any = None,
    population_size: Any = None,
    priors: PriorGrid | None = None,
    **options: Any,
) -> Any:
    """Date each node, from the roots down, by its likeliest time on a grid given its parents' times.

    The least accurate method, and it gives no variances. Its options are those of `inside_outside`,
    less ``ignore_oldest_root`` and ``outside_standardize``. Likeliest means by density in log time, where
    tsdate takes the time with most probability, so the ages differ from tsdate's and are nearer the truth.

    Examples
    --------
    >>> import msprime
    >>> ts = msprime.sim_ancestry(5, sequence_length=1e6, population_size=1e4, random_seed=1)
    >>> ts = msprime.sim_mutations(ts, 1e-8, random_seed=1)
    >>> maximization(ts, mutation_rate=1e-8, population_size=1e4).time_units
    'generations'
    """
    call = _GridCall("maximization", tree_sequence, mutation_rate, population_size, priors, **options)
    return call.finish(call.timepoints[call.passes.maximization_pass()], np.nan, None)


estimation_methods: dict[str, Callable[..., Any]] = {
    method.__name__: method for method in (variational_gamma, inside_outside, maximization)
}


def _default(value: Any, default: Any) -> Any:
    return default if value is None else value


class _Call:
    """What the methods share: the checks before their work, and the writing after it."""

    def __init__(
        self,
        method: str,
        ts: tskit.TreeSequence,
        mutation_rate: Any,
        *,
        mask: ArrayLike | None = None,
        recombination_rate: None = None,
        time_units: str | None = None,
        constr_iterations: int | None = None,
        min_branch_length: float | None = None,
        set_metadata: bool | None = None,
        return_fit: bool | None = None,
        return_likelihood: bool | None = None,
        allow_unary: bool | None = None,
        progress: bool | None = None,
        record_provenance: bool | None = None,
        **unknown: Any,
    ) -> None:
        self.started = time.perf_counter()
        if unknown:
            raise TypeError(f"{method}() got an unexpected keyword argument '{next(iter(unknown))}'")
        if recombination_rate is not None:
            raise ForebearError("Ages come from mutations alone. Leave out recombination_rate.")
        self.polytomies = check_genealogy(ts, allow_unary)
        self.method, self.ts, self.clock = method, ts, Clock(ts, mutation_rate, mask)
        self.time_units = str(_default(time_units, "generations"))
        rounds = _default(constr_iterations, 100 if np.ptp(ts.nodes_time[ts.samples()]) else 0)
        self.rounds = check_count("constr_iterations", rounds, least=0)
        self.least = check_positive("min_branch_length", _default(min_branch_length, 1e-8))
        self.set_metadata, self.record_provenance = set_metadata, _default(record_provenance, True)
        self.wanted, self.progress = (True, return_fit, return_likelihood), progress
        self.parameters = {
            "command": method,
            "mutation_rate": mutation_rate,
            "mask": None if mask is None else f"{np.size(mask) // 2:,} intervals",
            "time_units": self.time_units,
            "constr_iterations": self.rounds,
            "min_branch_length": self.least,
            "allow_unary": bool(allow_unary),
        }

    def write(
        self, nodes: Moments, mutations: Moments | None, mutation_edge: np.ndarray, parameters: dict[str, Any]
    ) -> tuple[tskit.TreeSequence, np.ndarray]:
        """The dated tree sequence, and the input's id for each of its mutations."""
        age = constrain(self.ts, nodes[0], self.least, self.rounds)
        oldest = age[is_dated(self.ts)].max(initial=0)
        if self.time_units == "generations" and oldest and not 0.1 < oldest < 1e13:
            warn(
                f"The oldest ancestor comes out {oldest:.2g} generations old. Check mutation_rate, which is per "
                "unit of genome per generation, such as 1.29e-8; or name its unit of time with time_units."
            )
        tables, order = dated_tables(self.ts, age, mutation_edge)
        tables.time_units = self.time_units
        if _default(self.set_metadata, True):
            reordered = None if mutations is None else (mutations[0][order], mutations[1][order])
            stored = None if self.method == "maximization" else nodes
            store_moments(tables, stored, reordered, bool(self.set_metadata))
        if self.record_provenance:
            add_provenance(tables, self.parameters | parameters, self.started)
        return tables.tree_sequence(), order

    def result(self, fit: Fit, loglik: float | None) -> Any:
        parts = tuple(part for part, wanted in zip((fit.tree_sequence, fit, loglik), self.wanted) if wanted)
        return parts if len(parts) > 1 else parts[0]


class _GridCall(_Call):
    """A call of a method on a grid, as far as the end of the inside pass."""

    def __init__(
        self,
        method: str,
        ts: tskit.TreeSequence,
        mutation_rate: Any,
        population_size: Any,
        priors: PriorGrid | None,
        *,
        eps: float | None = None,
        probability_space: str | None = None,
        num_threads: int | None = None,
        cache_inside: bool | None = None,
        Ne: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(method, ts, mutation_rate, **options)
        if Ne is not None and population_size is not None:
            raise ForebearError("Ne is tsdate's older name for population_size. Supply only population_size.")
        population_size = _default(population_size, Ne)
        check_choice("probability_space", _default(probability_space, "linear"), ("logarithmic", "linear"))
        eps = check_positive("eps", _default(eps, 1e-8))
        self.parameters |= {"population_size": population_size, "priors": priors, "eps": eps}
        if priors is None:
            priors, root_span = coalescent_priors(ts, as_history(population_size))
        elif population_size is None:
            root_span = check_priors(ts, priors)
        else:
            raise ForebearError("Supply population_size or priors, not both: the priors already have a size.")
        self.timepoints, self.nodes = priors.timepoints, priors.nonfixed_nodes
        self.passes = GridPasses(ts, self.clock, priors, root_span, eps, self.progress)
        self.loglik = self.passes.inside_pass()

    def finish(self, mean: np.ndarray, variance: Any, posterior: np.ndarray | None, **parameters: Any) -> Any:
        moments = np.tile(np.where(is_sample(self.ts), 0.0, np.nan), (2, 1))
        moments[0, is_dated(self.ts)], moments[1, is_dated(self.ts)] = mean, variance
        nodes = moments[0], moments[1]
        dated, _ = self.write(nodes, None, self.ts.mutations_edge, parameters)
        fit = GridFit(self.method, dated, *nodes, self.loglik, self.timepoints, self.nodes, posterior)
        return self.result(fit, self.loglik)
