"""Model tables, tests, intervals, the dredge and cross-validation, each beside a plain way to get it."""

import itertools
import warnings

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import jensenshannon
from scipy.stats import chi2

import forebear as fb
from tests.corhmm.simulated import data_set

pytestmark = pytest.mark.filterwarnings("ignore::forebear.ForebearWarning")
TREE, TABLE = data_set("sim_hidden80")
ER, ARD = (
    pytest.fixture(lambda m=m: fb.corHMM(TREE, TABLE, model=m), scope="module", name=m) for m in ("ER", "ARD")
)


def test_the_model_table(ER, ARD):
    table = fb.getModelTable({"one": ER, "two": ARD})
    assert table["AIC"].tolist() == [2 - 2 * ER.loglik, 4 - 2 * ARD.loglik]
    assert table["AICwt"]["one"] == pytest.approx(1 / (1 + np.exp((ER.AIC - ARD.AIC) / 2)))


def test_the_likelihood_ratio_test(ER, ARD):
    test = fb.likelihood_ratio_test(ARD, ER)
    assert (test.df, test.p_value) == (1, pytest.approx(chi2.sf(2 * (ARD.loglik - ER.loglik), 1)))
    with pytest.raises(fb.ForebearError, match="special case"):
        fb.likelihood_ratio_test(ER, fb.corHMM(TREE, TABLE, rate_mat=[[0, 1], [0, 0]], root_p=None))
    with pytest.raises(fb.ForebearError, match="different tips"):
        fb.likelihood_ratio_test(ER, fb.corHMM(TREE, TABLE.iloc[5:]))


def doubts(simpler, fuller):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fb.likelihood_ratio_test(simpler, fuller)
    return " ".join(str(one.message) for one in caught)


@pytest.mark.parametrize(
    ("inner", "outer"), list(itertools.product(["yang", "maddfitz", None, [1, 1], [1, 0], [1, 3]], repeat=2))
)
def test_root_weights_nest_if_the_fuller_model_can_give_the_simpler_ones_likelihood(inner, outer):
    simpler, fuller = fb.corHMM(TREE, TABLE, model="ER", root_p=inner), fb.corHMM(TREE, TABLE, root_p=outer)
    reached = fb.corHMM(TREE, TABLE, p=simpler.solution, root_p=outer).loglik
    assert ("root weights differ" in doubts(simpler, fuller)) == (abs(reached - simpler.loglik) > 1e-9)


def test_the_roots_of_fitmk_and_of_unequal_rates():
    x = fb.sim_Mk(TREE, [[-0.3, 0.3, 0], [0.1, -0.4, 0.3], [0, 0.1, -0.1]], rng=1)
    steps = [[0, 1, 0], [2, 0, 1], [0, 2, 0]]
    for pi in ("equal", "estimated", "fitzjohn"):
        assert not doubts(fb.fitMk(TREE, x, steps, pi=pi), fb.fitMk(TREE, x, "ARD", pi=pi))
    assert not doubts(fb.ace(x, TREE, "discrete"), fb.fitMk(TREE, x, "ARD"))
    assert "equal in the simpler" in doubts(fb.fitMk(TREE, x, "ER"), fb.fitMk(TREE, x, "ARD", pi="fitzjohn"))
    assert "root weights" in doubts(fb.corHMM(TREE, x, rate_mat=steps), fb.corHMM(TREE, x, root_p=None))


def test_fits_on_other_branch_lengths_are_not_nested(ER):
    assert "trees differ" in doubts(ER, fb.corHMM(fb.compute_brlen(TREE, 1), TABLE))
    assert not doubts(ER, fb.corHMM(TREE.replace(edge_length=7 * TREE.edge_length), TABLE))


def test_fits_to_another_trait_are_not_compared(ER, ARD):
    trait = TABLE.columns[1]
    other = fb.corHMM(TREE, TABLE.assign(**{trait: np.roll(TABLE[trait], 7)}))
    with pytest.raises(fb.ForebearError, match="different tips or traits"):
        fb.likelihood_ratio_test(ER, other)
    with pytest.warns(fb.ForebearWarning, match="cannot be compared"):
        fb.getModelTable([ER, other])
    renumbered = fb.read_tree(text=fb.write_tree(fb.ladderize(TREE)))
    same = fb.corHMM(renumbered, TABLE)
    assert renumbered.tip_label != TREE.tip_label
    assert fb.likelihood_ratio_test(ER, same).statistic == pytest.approx(
        2 * (ARD.loglik - ER.loglik), abs=1e-6
    )


def test_each_end_of_an_interval_is_two_units_down_the_profile(ARD):
    ranges = fb.ComputeCI(ARD).all_ranges
    ends = [(n, end) for n in (0, 1) for end in ranges.iloc[1:3, n] if 0 < end < np.inf]
    assert len(ends) >= 2
    for number, end in ends:
        other = minimize_scalar(
            lambda x, n=number, at=end: ARD.devfun(np.insert([x], n, np.log(at))), bounds=(-8, 3)
        )
        assert ARD.loglik + other.fun == pytest.approx(2, abs=2e-3)


def test_a_rate_that_the_data_do_not_need_has_no_lower_end():
    tree, table = data_set("sim_balanced8")
    lone = table.assign(**{table.columns[1]: [1] + [0] * 7})
    assert fb.ComputeCI(fb.corHMM(tree, lone, root_p=[1, 0])).all_ranges.loc["lower_CI", "1 -> 0"] == 0


def two_traits(dependent):
    Q = [[0, 0.3, 0.02, 0], [0.3, 0, 0, 3], [3, 0, 0, 0.3], [0, 0.02, 0.3, 0]]
    tree = fb.pbtree(n=600, rng=2)
    states = (
        fb.simMarkov(tree, Q if dependent else 0.2 * (np.array(Q) > 0), [1, 1, 1, 1], rng=3).TipStates - 1
    )
    return tree, states.to_frame().assign(x=states % 2, y=states // 2).drop(columns="state").reset_index()


@pytest.mark.parametrize("dependent", [False, True])
def test_the_correlation_test_finds_the_truth(dependent):
    fits = fb.fitCorrelationTest(*two_traits(dependent), simplified_models=not dependent)
    best = fb.getModelTable(fits)["AIC"].idxmin()
    assert best == ("correlated_model_fit" if dependent else "simplified_independent_model_fit")
    assert (fits.support > 0.5) == dependent
    assert fb.getModelTable(fits)["np"].tolist() == [2, 6, 4, 10] * (not dependent) + [4, 10, 8, 18]
    assert fits.independent_model_fit.loglik <= fits.correlated_model_fit.loglik + 1e-6
    assert max(fit.loglik for fit in fits.values()) <= fits.hidden_Markov_correlated_model_fit.loglik + 1e-3


@pytest.mark.parametrize(
    ("pen_type", "of"), [("l1", np.mean), ("l2", lambda r: np.mean(r**2)), ("er", np.var)]
)
def test_the_penalties(pen_type, of):
    p = np.array([0.1, 0.3])
    fit = fb.corHMMDredgeBase(TREE, TABLE, p=p, pen_type=pen_type, lambda_=0.5)
    plain = fb.corHMM(TREE, TABLE, p=p, root_p="maddfitz")
    assert plain.loglik - fit.loglik == pytest.approx(0.5 * of(p * fb.branching_times(TREE).max()), rel=1e-6)


def test_a_fit_with_no_penalty_is_the_plain_fit(ARD):
    fit = fb.corHMMDredgeBase(TREE, TABLE, root_p="yang", lambda_=0, nstarts=3)
    assert fit.rates["estimate"].to_numpy() == pytest.approx(ARD.rates["estimate"].to_numpy(), rel=1e-3)


def test_the_dredge_beats_every_model_of_up_to_two_rates():
    tree = fb.pbtree(n=60, rng=4)
    table = fb.simMarkov(
        tree, [[0, 1, 0], [0, 0, 0.2], [0.2, 0, 0]], [1, 0, 0], rng=5
    ).TipStates.reset_index()
    best = np.inf
    for numbers in itertools.product(range(3), repeat=6):
        if next((n for n in numbers if n), 2) == 1:
            rate_mat = np.zeros((3, 3))
            rate_mat[~np.eye(3, dtype=bool)] = numbers
            try:
                best = min(best, fb.corHMM(tree, table, rate_mat=rate_mat, root_p="maddfitz").AIC)
            except fb.ForebearError:
                continue
    fits = fb.corHMMDredge(tree, table)
    assert best + 1e-3 >= fits[0].AIC
    assert [fit.AIC for fit in fits] == sorted(fit.AIC for fit in fb.corHMMDredge(tree, table))


def test_a_fold_is_scored_by_how_well_its_tips_are_predicted():
    result = fb.kFoldCrossValidation(fb.corHMMDredgeBase(TREE, TABLE), 4, [0], rng=1)[0]
    seen = fb.corHMM(TREE, TABLE).tip_states
    hidden = [model.tip_states.min(axis=1) > 0 for model in result.models]
    assert (sum(hidden) == 1).all() and [fold.sum() for fold in hidden] == [20] * 4
    for fold, model, score in zip(hidden, result.models, result.scores):
        rest = TABLE[~TABLE.iloc[:, 0].map(fold)]
        refit = fb.corHMM(TREE, rest, p=model.solution, root_p="maddfitz", get_tip_states=True)
        assert refit.loglik == pytest.approx(fb.corHMM(TREE, rest, root_p="maddfitz").loglik, abs=1e-4)
        assert score == pytest.approx(
            np.mean(jensenshannon(seen[fold], refit.tip_states[fold], axis=1) ** 2) / 4
        )
