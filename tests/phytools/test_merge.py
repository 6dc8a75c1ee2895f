"""mergeMappedStates."""

from itertools import groupby

import numpy as np
import pytest

import forebear as fb

TREE, TRAITS = fb.demo_data()
STATES = ("eggs", "live young")
RATES = np.array([[0, 2, 3, 0], [1, 0, 0, 3], [3, 0, 0, 0.5], [0, 3, 0.2, 0]]) / 100


def test_merged_classes_give_the_observed_traits_segments_counts_and_density():
    hidden = merged = fb.makeSimmap(TREE, TRAITS, RATES, 2, nSim=6, rng=1)
    for state in reversed(STATES):
        merged = fb.mergeMappedStates(merged, [f"R1 {state}", f"R2 {state}"], state)
    assert merged.state_names == STATES and merged[0].Q is None
    for before, after, n_changes in zip(hidden, merged, fb.describe_simmap(merged).count["N"], strict=True):
        for old, new in zip(before.maps, after.maps):
            runs = [(k, sum(t for _, t in run)) for k, run in groupby(old.items(), lambda pair: pair[0][3:])]
            assert new.index.tolist() == [state for state, _ in runs]
            assert new.tolist() == pytest.approx([time for _, time in runs])
        assert n_changes == sum(len(branch) - 1 for branch in after.maps) < fb.countSimmap(before).N
        assert after.states.to_dict() == TRAITS.set_index("species")["parity"].to_dict()
    parts = [
        fb.densityMap(hidden, states=f"R{n} live young", plot=False).pieces["probability"] for n in (1, 2)
    ]
    assert fb.densityMap(merged, plot=False).pieces["probability"].tolist() == pytest.approx(
        sum(parts).tolist()
    )
    assert fb.read_simmap(text=fb.write_simmap(merged))[3] == merged[3]


def test_one_map_renaming_and_joining_a_state_that_exists():
    one = fb.read_simmap(text="((A:{1,1},B:{2,1}):{1,0.5:3,0.5},C:{3,2});")
    assert fb.mergeMappedStates(one, 2, 1) == fb.read_simmap(
        text="((A:{1,1},B:{1,1}):{1,0.5:3,0.5},C:{3,2});"
    )
    assert fb.mergeMappedStates(one, "3", "dry").state_names == ("1", "2", "dry")
    assert fb.countSimmap(fb.mergeMappedStates(one, [1, 2, 3], "any")).N == 0
    with pytest.warns(fb.ForebearWarning, match="no state '4'"):
        assert fb.mergeMappedStates(one, [4], "x") == one
    with pytest.raises(fb.ForebearError, match="one name"):
        fb.mergeMappedStates(one, [1, 2], ["a", "b"])
