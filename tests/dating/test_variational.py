"""Expectation propagation against integration, and its ages against simulated truth."""

from itertools import pairwise

import msprime
import numpy as np
import pytest
import tskit
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special

from forebear.dating import mutation_ages, node_ages, variational_gamma
from forebear.dating._inputs import Clock
from forebear.dating._propagation import tilted_moments
from forebear.dating._rescaling import rescale
from forebear.dating._variational import Propagation, Settings
from forebear.errors import ForebearWarning
from tests.dating.genealogies import (
    RATE,
    ancestors,
    built,
    check_dated,
    log_error,
    rmse,
    simulated,
    with_ancient,
)

PLAIN = {"rescaling_intervals": 0, "regularise_roots": False, "return_fit": True}
shapes, rates, counts = st.floats(1, 30), st.floats(0.2, 5), st.integers(0, 12).map(float)


@pytest.fixture(scope="module")
def truth():
    return simulated(50, 1e6, seed=11)


def fit_of(ts, rate=RATE, **options):
    return variational_gamma(ts, mutation_rate=rate, return_fit=True, **options)[1]


def coverage(true, table):
    return np.mean((table["lower"] <= true[table.index]) & (true[table.index] <= table["upper"]))


def moments_on_a_grid(a_p, b_p, a_c, b_c, y, m, rise):
    """What `tilted_moments` stands for. The parent is ``rise`` + u, and the child a share of that."""
    u = np.geomspace(1e-4, 1e3, 600)[:, None]
    share = special.expit(np.linspace(-12, 12, 500))
    parent, child = rise + u, (rise + u) * share
    log_density = a_p * np.log(u) - b_p * u + a_c * np.log(child) - b_c * child + np.log1p(-share)
    log_density += y * np.log(parent - child) - m * (parent - child)
    weight = special.softmax(log_density)
    mean_p, mean_c = (weight * u).sum(), (weight * child).sum()
    off_p, off_c = u - mean_p, child - mean_c
    return (
        mean_p,
        (weight * off_p**2).sum(),
        mean_c,
        (weight * off_c**2).sum(),
        (weight * off_p * off_c).sum(),
    )


def mixture_of_gammas(a, b, y, rise):
    """u^(a-1) (rise + u)^y exp(-b u), expanded: the log weight and the shape of each gamma."""
    k = np.arange(y + 1)
    return np.log(special.binom(y, k)) - k * np.log(rise * b) + special.gammaln(a + k), a + k


def moments_of(log_density, top):
    t = (np.arange(200_000) + 0.5) * top / 200_000
    weight = special.softmax(log_density(t))
    return weight @ t, weight @ (t - weight @ t) ** 2


def laplace(a, q, B, z):
    """Laplace's log integral of x^a (1 - x)^q (1 - z x)^-B over logit(x), with the mode found by search."""
    x = optimize.brentq(lambda x: a / x - q / (1 - x) + B * z / (1 - z * x), 1e-12, 1 - 1e-12, xtol=1e-15)
    curvature = (a / x**2 + q / (1 - x) ** 2 - B * (z / (1 - z * x)) ** 2) * (x * (1 - x)) ** 2
    return a * np.log(x) + q * np.log1p(-x) - B * np.log1p(-z * x) - np.log(curvature) / 2


@given(shapes, rates, shapes, rates, counts, rates)
def test_moments_of_two_free_nodes_are_laplaces(a_p, b_p, a_c, b_c, y, m):
    """With the child a share x of the parent, the parent integrates out. The error at z = 0 is divided out."""
    k, q, B, z = np.arange(3), y + 1, a_p + a_c + y, (m - b_c) / (m + b_p)
    logs = [laplace(a_c + j, q, B + j, z) - laplace(a_c + j, q, B + j, 0) for j in k]
    raw = np.exp(logs + special.betaln(a_c + k, q) + special.gammaln(B + k)) / (m + b_p) ** k
    mean, square = raw[1:] / raw[0]
    found = tilted_moments(a_p, b_p, a_c, b_c, y, m, 0.0)
    assert found[2:4] == pytest.approx((mean, square - mean**2), rel=1e-7)


@pytest.mark.parametrize("edge", [(12, 1, 1, 1, 0, 2), (3, 0.5, 2, 4, 1, 1), (2, 2, 3, 0.3, 2, 0.5)])
def test_laplaces_moments_approach_the_integrals(edge):
    """For large shapes and counts n, the relative error falls at least as 1 / n. A slip would stay."""

    def error(n):
        a_p, b_p, a_c, b_c, y, m = n * np.array(edge)
        scaled = a_p, b_p, a_c, b_c, y + n - 1, m
        return np.abs(np.divide(tilted_moments(*scaled, 0.0), moments_on_a_grid(*scaled, 0)) - 1).max()

    assert error(40.0) < error(10.0) / 4


@given(shapes, rates, counts | st.floats(0, 400), rates, st.floats(0.01, 100))
def test_moments_of_a_parent_above_an_ancient_sample(a, b, y, m, rise):
    top = 12 * (a + y + 2) / (b + m)
    exact = moments_of(lambda u: (a - 1) * np.log(u) + y * np.log(rise + u) - (b + m) * u, top)
    assert tilted_moments(a, b, 0.0, 0.0, y, m, rise)[:2] == pytest.approx(exact, rel=5e-3)


@given(shapes, rates, counts, rates, st.floats(0.01, 30))
def test_moments_of_a_child_below_a_sample(a, b, y, m, age):
    exact = moments_of(lambda t: (a - 1) * np.log(t) + y * np.log(age - t) - (b - m) * t, age)
    assert tilted_moments(0.0, 0.0, a, b, y, m, age)[2:4] == pytest.approx(exact, rel=5e-3)


@given(shapes, rates, shapes, rates, counts, rates, st.floats(0.01, 30))
def test_a_parent_with_a_higher_floor_is_replaced_by_a_gamma(a_p, b_p, a_c, b_c, y, m, rise):
    """It starts at the child's floor, and with the child on that floor has the parent's mean and variance."""

    def moment(k):
        log_weight, shapes = mixture_of_gammas(a_p, b_p + m, y, rise)
        return special.softmax(log_weight) @ special.poch(shapes, k) / (b_p + m) ** k

    mean, variance = rise + moment(1), moment(2) - moment(1) ** 2
    expected = tilted_moments(mean**2 / variance - y, mean / variance - m, a_c, b_c, y, m, 0.0)
    found = tilted_moments(a_p, b_p, a_c, b_c, y, m, rise)
    assert (found[0] + rise, *found[1:]) == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("rise", [0.1, 3, 30])
@pytest.mark.parametrize("y", [0.0, 5.0])
def test_that_gamma_is_exact_for_a_child_near_its_floor(y, rise):
    edge = 3.0, 1.0, 20.0, 2e4, y, 0.5, rise
    assert tilted_moments(*edge)[:4] == pytest.approx(moments_on_a_grid(*edge)[:4], rel=1e-3)


def test_the_parent_of_samples_has_its_exact_gamma():
    ts = built([0, 0, 1], {0, 1}, [(2, 0, 3), (2, 1, 4)])
    _, fit = variational_gamma(ts, mutation_rate=0.25, **PLAIN)
    assert fit.node_posteriors().tolist() == [(0, 0), (0, 0), pytest.approx((8 / 0.5, 8 / 0.5**2))]
    assert fit.mutation_mean == pytest.approx([8] * 7)
    assert fit.mutation_variance == pytest.approx([(32 + 16**2) / 3 - 8**2] * 7)


def test_three_tips_against_the_integrated_posterior():
    ts = built([0, 0, 0, 1, 2], {0, 1, 2}, [(3, 0, 2), (3, 1, 1), (4, 3, 3), (4, 2, 6)])

    def integral(of):
        def density(young, old):
            return of(young, old) * young**3 * (old - young) ** 3 * old**6 * np.exp(-young - 2 * old)

        return integrate.dblquad(density, 0, 60, 0, lambda old: old, epsrel=1e-5)[0]

    total = integral(lambda young, old: 1)
    _, fit = variational_gamma(ts, mutation_rate=1, **PLAIN)
    means = np.array([integral(lambda young, old: young), integral(lambda young, old: old)]) / total
    squares = np.array([integral(lambda young, old: young**2), integral(lambda young, old: old**2)]) / total
    assert fit.node_mean[3:] == pytest.approx(means, rel=0.01)
    assert fit.node_variance[3:] == pytest.approx(squares - means**2, rel=0.01)
    between = integral(lambda young, old: (young**2 + young * old + old**2) / 3) / total - means.mean() ** 2
    assert fit.mutation_variance[ts.mutations_node == 3] == pytest.approx([between] * 3, rel=0.01)


def test_mutations_against_the_integrated_beliefs_of_their_edges():
    ts, rate = simulated(20, 1e5, recombination=0), 1e-4  # a unit of time that suits the grid
    settings = Settings(60, 0, 0, 0, None, 0, np.inf, True, True)
    beliefs = Propagation(ts, Clock(ts, rate, None), settings)
    beliefs.run(False)
    found = np.column_stack(beliefs.moments()[1])
    for link in np.unique(beliefs.own[ts.mutations_node >= ts.num_samples]):
        cavities = beliefs.belief[beliefs.ends[link]].ravel() - beliefs.message[link]
        mean_p, var_p, mean_c, var_c, covariance = moments_on_a_grid(*cavities, *beliefs.evidence[link], 0)
        exact = (mean_p + mean_c) / 2, (var_p + var_c + covariance) / 3 + (mean_p - mean_c) ** 2 / 12
        assert found[beliefs.own == link][0] == pytest.approx(exact, rel=5e-3)


def test_ages_are_near_the_truth_and_intervals_cover_it(truth):
    fit = fit_of(truth)
    assert fit.converged and fit.iterations < 15
    assert rmse(truth, fit.tree_sequence) < 0.18
    assert abs(log_error(truth, fit.tree_sequence).mean()) < 0.03
    assert 0.92 < coverage(truth.nodes_time, node_ages(fit)) < 0.98
    assert 0.90 < coverage(truth.mutations_time, mutation_ages(fit)) < 0.98


@pytest.mark.parametrize("off", ["rescaling_intervals", "rescaling_iterations"])
def test_without_rescaling_ages_are_too_old(truth, off):
    assert log_error(truth, fit_of(truth, **{off: 0}).tree_sequence).mean() > 0.1


def test_matching_segregating_sites_gives_branches_their_mutations(truth):
    dated = fit_of(truth, match_segregating_sites=True).tree_sequence
    expected = RATE * dated.segregating_sites(mode="branch", span_normalise=False)
    assert expected == pytest.approx(truth.num_mutations, rel=0.01)


def test_rescaling_undoes_a_known_distortion():
    true = np.arange(41.0)
    ends = np.array(list(pairwise(range(41))))[:, ::-1]
    evidence = np.full((40, 2), 1e6)  # as many mutations as an edge of length 1 should have
    before, after = rescale(true**1.5, ends, evidence, 40 * 10**6, 1000, 5)
    assert before == pytest.approx(true**1.5)
    assert after == pytest.approx(true, abs=1e-3)


def test_stopping_early_changes_little(truth):
    early, late = fit_of(truth), fit_of(truth, tolerance=0, max_iterations=40)
    assert (late.iterations, late.converged) == (40, False)
    assert rmse(late.tree_sequence, early.tree_sequence) < 0.003


def test_too_few_iterations_are_reported(truth):
    with pytest.warns(ForebearWarning, match="max_iterations=2"):
        fit = fit_of(truth, max_iterations=2)
    assert not fit.converged and "Had not converged after 2" in repr(fit)


@pytest.mark.parametrize("factor", [1e-12, 0.01, 1000])
@pytest.mark.filterwarnings("ignore:The oldest ancestor")
def test_ages_scale_with_the_unit_of_time(factor):
    ts = simulated()
    assert fit_of(ts, RATE * factor).node_mean * factor == pytest.approx(fit_of(ts).node_mean, rel=1e-6)


def test_max_shape_bounds_the_precision():
    ts = simulated(2, 1e7, recombination=0)
    plain, rescaled = (fit_of(ts, max_shape=50, rescaling_intervals=n) for n in (0, 1000))
    assert plain.node_mean[4:] ** 2 / plain.node_variance[4:] == pytest.approx([50] * 3, rel=1e-12)
    # Rescaling adds the doubt about the scale of time, and widens a gamma whose quartiles it pulls apart.
    # It cannot pull the root's apart, since the change of time ends there.
    shape = rescaled.node_mean[4:] ** 2 / rescaled.node_variance[4:]
    bound = 1 / (1 / 50 + 1 / ts.num_mutations - 1 / (ts.num_mutations + 3))
    assert [shape[-1], shape.max()] == pytest.approx([bound] * 2, rel=1e-12)
    assert np.array_equal(plain.node_mean, fit_of(ts, rescaling_intervals=0).node_mean)


def test_an_even_map_is_one_rate(truth):
    even = tskit.RateMap(position=[0, 1234.5, 2e6], rate=[RATE, RATE])
    assert fit_of(truth, even).node_mean == pytest.approx(fit_of(truth).node_mean)


def test_a_rate_map_beats_its_mean(truth):
    rates = msprime.RateMap(position=np.linspace(0, 1e6, 5), rate=RATE * np.array([0.2, 2, 0.5, 3]))
    ts = msprime.sim_mutations(truth, rates, keep=False, random_seed=1)
    fit = fit_of(ts, rates)
    assert rmse(ts, fit.tree_sequence) < 0.8 * rmse(ts, fit_of(ts, rates.mean_rate).tree_sequence)
    assert coverage(ts.nodes_time, node_ages(fit)) > 0.9


@pytest.mark.parametrize("right", [5e5, 9.5e5])
def test_a_mask_removes_the_bias_of_uncalled_stretches(truth, right):
    position = truth.sites_position
    thinned = truth.delete_sites(np.flatnonzero((position >= 2e5) & (position < right)))
    masked = fit_of(thinned, mask=[(2e5, right)])
    assert log_error(truth, fit_of(thinned).tree_sequence).mean() < -0.1
    assert abs(log_error(truth, masked.tree_sequence).mean()) < 0.05
    assert rmse(truth, masked.tree_sequence) < 0.21
    # Mutations under the mask are not counted, and a gap in a map is a mask.
    gapped = tskit.RateMap(position=[0, 2e5, right, 1e6], rate=[RATE, np.nan, RATE])
    assert fit_of(truth, gapped).node_mean == pytest.approx(masked.node_mean)
    assert np.isfinite(fit_of(truth, gapped).mutation_mean).all()


@pytest.mark.parametrize("rate", [RATE, RATE / 20])
def test_ancestors_are_older_than_their_ancient_samples(rate):
    ts = with_ancient((0, 2000, 10_000), each=15, length=1e6, rate=rate)
    fit = fit_of(ts, rate)
    check_dated(ts, fit.tree_sequence)
    oldest_below = np.zeros(ts.num_nodes)
    oldest_below[ts.samples()] = ts.nodes_time[ts.samples()]
    for edge in ts.edges():
        oldest_below[edge.parent] = max(oldest_below[edge.parent], oldest_below[edge.child])
    table = node_ages(fit)
    assert (table["lower"] > oldest_below[table.index]).all()
    assert rmse(ts, fit.tree_sequence) < 0.14
    assert coverage(ts.nodes_time, table) > 0.9


def test_the_zero_of_time_does_not_matter():
    ts = with_ancient()
    tables = ts.dump_tables()
    tables.nodes.time, tables.mutations.time = ts.nodes_time - 700, ts.mutations_time - 700
    assert fit_of(tables.tree_sequence()).node_mean + 700 == pytest.approx(fit_of(ts).node_mean)


def test_intervals_widen_for_inferred_trees_and_means_stay():
    ts = simulated()
    tables = ts.dump_tables()
    tables.time_units = tskit.TIME_UNITS_UNCALIBRATED
    true, inferred = fit_of(ts), fit_of(tables.tree_sequence())
    assert np.array_equal(inferred.node_mean, true.node_mean)
    assert inferred.node_variance == pytest.approx(true.node_variance + (0.7 * true.node_mean) ** 2)
    assert "widened" in repr(inferred) and "take the trees as true" in repr(true)
    assert np.array_equal(fit_of(tables.tree_sequence(), topology_error=0).node_variance, true.node_variance)


def test_unphased_singletons_are_put_back(truth):
    alone = np.bincount(truth.mutations_site)[truth.mutations_site] == 1
    singleton = alone & (truth.mutations_node < truth.num_samples)
    flipped = singleton & (np.random.default_rng(1).random(truth.num_mutations) < 0.5)
    tables = truth.dump_tables()
    tables.mutations.node = truth.mutations_node ^ flipped.astype(np.int32)  # the diploid's other genome
    tables.mutations.time = np.full(truth.num_mutations, tskit.UNKNOWN_TIME)
    scrambled = tables.tree_sequence()
    dated = fit_of(scrambled, singletons_phased=False).tree_sequence
    assert np.array_equal(
        dated.nodes_individual[dated.mutations_node], truth.nodes_individual[truth.mutations_node]
    )
    assert np.mean((dated.mutations_node == truth.mutations_node)[singleton]) > 0.7
    # A random phase misplaces a singleton with squared error 1/2, and a share p of it has p (1 - p) <= 1/4.
    # So at least half of the squared error that scrambling adds should go. The rest of the phase is lost.
    best, worst = (rmse(truth, fit_of(ts).tree_sequence) ** 2 for ts in (truth, scrambled))
    assert rmse(truth, dated) ** 2 - best < (worst - best) / 2


def test_unphased_means_equal_those_summed_over_every_phase():
    n, beside = 6, np.array([7, 2])
    edges = [(4, 0, 1), (5, 1, n - 1), (4, 2, beside[0]), (5, 3, beside[1])]
    tables = built([0, 0, 0, 0, 1, 1], {0, 1, 2, 3}, edges).dump_tables()
    tables.nodes.individual = np.array([tables.individuals.add_row()] * 2 + [-1] * 4, dtype=np.int32)
    options = {"singletons_phased": False, "tolerance": 1e-12} | PLAIN
    _, fit = variational_gamma(tables.tree_sequence(), mutation_rate=1, **options)
    # With k of the diploid's singletons on its first genome, each parent is a gamma of rate 2.
    k = np.arange(n + 1)
    shapes = 1 + beside + np.column_stack([k, n - k])
    weight = special.binom(n, k) * special.gamma(shapes).prod(axis=1)
    assert fit.node_mean[4:] == pytest.approx(weight @ shapes / weight.sum() / 2, rel=1e-9)


def test_few_mutations_give_wide_intervals():
    ts = simulated(20, 1e5, rate=RATE / 50)
    fit, nodes = fit_of(ts, RATE / 50), ancestors(ts)
    assert (fit.node_variance[nodes] / fit.node_mean[nodes] ** 2 > 0.9 / ts.num_mutations).all()
