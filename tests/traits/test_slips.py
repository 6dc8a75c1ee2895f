"""Likely slips in the names of states."""

import pickle
import warnings

import pandas as pd
import pytest

import forebear as fb
from forebear.traits._slips import find_slips

TREE = fb.pbtree(n=40, rng=1)
SLIPS = """
limbles/limbless limblless/limbless limbelss/limbless limbkess/limbless imbless/limbless Limbles/limbless
LIMBLES/LIMBLESS limbed?/limbed ?limbed/limbed limbed*/limbed 1?/1 hreb/herb woody/wood forêt/foret
semi-aquatic/semiaquatic live_yuong/live_young SouthAmerca/SouthAmerica missing/red Uncertain/red n.d./red
not_applicable/red
"""
DISTINCT = """
A/B 0/1 C3/C4 s1/s2 state1/state2 state1/state11 10000/10001 typeA/typeB type_a/type_b stage_II/stage_III
viii/vii ABCD/ABC abcd/abd ACGTA/ACGTT AaBb/Aabb Gram+/Gram- A+B+C/A+B+D DENV-1/DENV-2 1-2/12 <100/>100
bat/bird bat/cat wind/wild Iran/Iraq Gambia/Zambia asexual/sexual edentate/dentate viviparous/oviparous
microphyll/macrophyll abaxial/adaxial female/male ND/SD DD/LC None/some
"""


def table_of(*odd):
    cells = ["limbed"] * 20 + ["limbless"] * (20 - len(odd)) + list(odd)
    return pd.DataFrame({"species": TREE.tip_label, "limbs": cells})


def heard(call, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(*args, **options)
    return result, [str(one.message) for one in caught if "limbs" in str(one.message)]


@pytest.mark.parametrize("pair", SLIPS.split())
def test_slips(pair):
    slip, meant = pair.split("/")
    assert list(find_slips({meant: 40, "other": 30, slip: 3})) == [slip]


@pytest.mark.parametrize("pair", DISTINCT.split())
def test_distinct_states(pair):
    one, other = pair.split("/")
    assert not find_slips({one: 1, other: 40, "x": 30}) and not find_slips({one: 40, other: 1, "x": 30})


def test_only_a_rare_state_is_doubted_and_missing_can_be_one_of_two():
    assert not find_slips({"Iceland": 11, "Ireland": 40})
    assert not find_slips({"present": 40, "missing": 3})


@pytest.mark.parametrize("mark", ["no data", "No_Data", "nodata", "not available", "unscored", "???"])
def test_clear_marks_of_no_data_are_unknown_in_files_and_in_fits(mark):
    traits, (said,) = heard(fb.read_traits, table_of(mark), TREE)
    assert traits["limbs"].iloc[-1] == "?" and f"'{mark}' is read as '?'" in said
    fit, again = heard(fb.corHMM, TREE, table_of(mark), model="ER")
    assert again == [said] and fit.loglik == fb.corHMM(TREE, table_of("?"), model="ER").loglik


def test_readers_and_fits_give_the_same_warning_and_give_it_once():
    table = table_of("limbles", "limbles", "limbed?")
    traits, (said,) = heard(fb.read_traits, table, TREE)
    assert "'limbles' (2 times) is close to 'limbless' (17); 'limbed?' (once)" in said
    assert traits["limbs"].tolist() == table["limbs"].tolist()
    x = table.set_index("species")["limbs"]
    for fit, data in (
        (fb.corHMM, table),
        (fb.fitMk, x),
        (fb.fitMk, x.astype("category")),
        (fb.make_simmap, x),
    ):
        assert heard(fit, TREE, data, model="ER")[1] == [said]
    assert not heard(fb.corHMM, TREE, pickle.loads(pickle.dumps(traits)), model="ER")[1]
    assert not heard(fb.fitMk, TREE, traits.set_index("species")["limbs"], model="ER")[1]
    traits.loc[0, "limbs"] = "libmed"
    assert "'libmed'" in heard(fb.corHMM, TREE, traits, model="ER")[1][0]


def test_a_row_with_no_tip_is_not_queried():
    table = pd.concat([table_of(), pd.DataFrame({"species": ["Stray"], "limbs": ["limbles"]})])
    assert not heard(fb.read_traits, table, TREE)[1] and not heard(fb.corHMM, TREE, table, model="ER")[1]
