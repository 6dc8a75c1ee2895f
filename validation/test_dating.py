"""forebear.dating beside tsdate, on small simulations. The larger ones are in studies/dating_accuracy.py."""

import inspect

import msprime
import numpy as np
import pytest

import forebear.dating as ours
from validation.dating_cases import METHODS, RATE, SIZE, arguments, infer, score, simulate

tsdate = pytest.importorskip("tsdate")
TRUTH = simulate("S", 201)


@pytest.fixture(scope="module")
def inferred():
    pytest.importorskip("tsinfer")
    return infer(TRUTH)


@pytest.mark.parametrize("name", ["build_prior_grid", "preprocess_ts", "sites_time_from_ts"])
def test_tsdates_arguments_are_accepted(name):
    mine, theirs = (inspect.signature(getattr(module, name)).parameters for module in (ours, tsdate))
    assert {key: value.default for key, value in theirs.items() if key != "kwargs"}.items() <= {
        key: value.default for key, value in mine.items()
    }.items()


@pytest.mark.parametrize("method", METHODS)
def test_each_option_of_a_method_is_accepted(method):
    names = {
        *inspect.signature(tsdate.date).parameters,
        *inspect.signature(getattr(tsdate, method)).parameters,
    }
    unset = dict.fromkeys(names - {"tree_sequence", "kwargs", "eps"})
    assert ours.date(TRUTH, **unset | arguments(method)).num_nodes == TRUTH.num_nodes


@pytest.mark.parametrize("method", METHODS)
def test_accuracy_on_true_trees(method):
    mine, theirs = (score(TRUTH, module.date(TRUTH, **arguments(method))) for module in (ours, tsdate))
    assert mine["rmse"] < (0.95 if method == "maximization" else 1.01) * theirs["rmse"]
    assert method != "variational_gamma" or mine["coverage"] >= theirs["coverage"]


@pytest.mark.parametrize("method", METHODS)
def test_accuracy_on_inferred_trees(inferred, method):
    dated = (module.date(module.preprocess_ts(inferred), **arguments(method)) for module in (ours, tsdate))
    mine, theirs = (score(TRUTH, ts, inferred=True) for ts in dated)
    assert mine["rmse"] < 1.01 * theirs["rmse"]
    assert method != "variational_gamma" or mine["coverage"] > max(0.9, theirs["coverage"])


def test_accuracy_with_ancient_samples():
    samples = [msprime.SampleSet(n, time=age) for n, age in [(30, 0), (10, 500), (10, 2000)]]
    options = {"population_size": SIZE, "sequence_length": 1e6, "recombination_rate": 1e-8}
    ts = msprime.sim_mutations(
        msprime.sim_ancestry(samples, random_seed=201, **options), RATE, random_seed=201
    )
    mine, theirs = (score(ts, module.date(ts, mutation_rate=RATE)) for module in (ours, tsdate))
    assert mine["rmse"] < 1.01 * theirs["rmse"] and mine["coverage"] >= theirs["coverage"]


def test_propagation_reaches_the_same_beliefs_on_one_tree():
    """With recombination they differ a little, since we merge the edges that join the same two nodes."""
    ancestry = msprime.sim_ancestry(20, population_size=SIZE, sequence_length=1e5, random_seed=201)
    ts = msprime.sim_mutations(ancestry, RATE, discrete_genome=False, random_seed=201)
    options = {"mutation_rate": RATE, "rescaling_intervals": 0, "max_iterations": 60, "return_fit": True}
    mine, theirs = ours.date(ts, tolerance=0, **options)[1], tsdate.date(ts, **options)[1]
    np.testing.assert_allclose(mine.node_posteriors().tolist(), theirs.node_posteriors().tolist(), rtol=1e-5)
    found, expected = mine.mutation_posteriors(), theirs.mutation_posteriors()
    np.testing.assert_allclose(found["mean"], expected["mean"], rtol=1e-5)
    # Above a sample a mutation's variance has a closed form. Higher up, tsdate's is as much as 1.3% from
    # the integral, so tests/dating compares ours with the integral instead.
    on_tips = mine.tree_sequence.mutations_node < ts.num_samples
    np.testing.assert_allclose(found["variance"][on_tips], expected["variance"][on_tips], rtol=1e-5)


@pytest.mark.parametrize("family", ["lognorm", "gamma"])
@pytest.mark.parametrize("size", [SIZE, {"population_size": [SIZE, 3000], "time_breaks": [2000]}])
def test_inside_outside_gives_the_same_numbers(size, family):
    ts = TRUTH.keep_intervals([[0, 2e5]]).trim()

    def run(module, history):
        size_given = history(**size) if isinstance(size, dict) else size
        priors = module.build_prior_grid(ts, size_given, prior_distribution=family)
        options = {"mutation_rate": RATE, "priors": priors, "return_fit": True, "return_likelihood": True}
        dated, fit, loglik = module.inside_outside(ts, **options)
        return priors.timepoints, dated.nodes_time, np.array(fit.node_posteriors().tolist()), loglik

    mine, theirs = run(ours, ours.PopulationSizeHistory), run(tsdate, tsdate.demography.PopulationSizeHistory)
    for found, expected in zip(mine, theirs):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def test_preprocessing_gives_the_same_trees(inferred):
    mine, theirs = (module.preprocess_ts(inferred, minimum_gap=2000) for module in (ours, tsdate))
    assert (mine.num_nodes, mine.num_edges) == (theirs.num_nodes, theirs.num_edges)
    assert np.array_equal(mine.breakpoints(as_array=True), theirs.breakpoints(as_array=True))
    assert np.array_equal(np.sort(mine.nodes_flags), np.sort(theirs.nodes_flags))
    assert np.array_equal(mine.nodes_time[mine.mutations_node], theirs.nodes_time[theirs.mutations_node])


@pytest.mark.parametrize("selection", ["child", "parent", "arithmetic", "geometric"])
def test_each_reads_the_others_site_ages(selection):
    for dated in (module.date(TRUTH, mutation_rate=RATE) for module in (ours, tsdate)):
        mine, theirs = (
            module.sites_time_from_ts(dated, node_selection=selection) for module in (ours, tsdate)
        )
        np.testing.assert_allclose(mine, theirs)
