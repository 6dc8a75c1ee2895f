"""Maps as sequences, their summary and their density, against plain loops over their branches."""

import pickle
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given

import forebear as fb
from forebear.mapping import _draw, _maps, draw_maps, maps_from_segments
from tests.enumeration import chains
from tests.mapping.expectations import RATES, TRAIT, TREE


@pytest.fixture(scope="module")
def maps():
    return fb.make_simmap(TREE, TRAIT, nsim=12, Q=RATES, rng=1)


@given(chains())
def test_the_summary_is_a_count_over_the_branches(chain):
    maps = draw_maps(chain, 3, 1)
    summary, at_node = fb.describe_simmap(maps), Counter()
    for number, one in enumerate(maps, 1):
        branches = list(one.maps)
        changes = Counter(f"{a},{b}" for branch in branches for a, b in pairwise(branch.index))
        assert Counter(summary.count.loc[number].to_dict()) == changes + Counter(N=changes.total())
        times = [[branch[branch.index == state].sum() for state in chain.states] for branch in branches]
        assert one.mapped_edge.to_numpy() == pytest.approx(np.array(times))
        assert summary.times.loc[number].tolist() == pytest.approx([*np.sum(times, 0), one.edge_length.sum()])
        at_node.update({(up, branch.index[0]) for up, branch in zip(one.edge[:, 0], branches)})
    for node in summary.support.index:
        assert summary.ace.loc[node].tolist() == pytest.approx([at_node[node, s] / 3 for s in chain.states])


def test_maps_index_like_an_array_across_trees(maps):
    both = (
        maps[:5] + fb.make_simmap(fb.drop_tip(TREE, ["A"]), TRAIT.iloc[1:], nsim=3, Q=RATES, rng=1) + maps[0]
    )
    each = list(both)
    assert [one.Ntip for one in each] == [8] * 5 + [7] * 3 + [8] and each[8] == maps[0] != maps[1]
    for which in (slice(3, 7), slice(None, None, -2), slice(4, 4), slice(-2, 99)):
        assert list(both[which]) == each[which]
    assert both[-2] == each[7] and list(both[[6, 0]]) == [each[6], each[0]]
    assert list(both[np.arange(9) % 4 == 1]) == [each[1], each[5]]
    with pytest.raises(IndexError, match="no map 9"):
        both[9]


def test_maps_with_different_states_join_under_all_of_them():
    first, second = (fb.read_simmap(text=f"(A:{{{s},1}},B:{{c,0.5:{s},0.5}});") for s in "ba")
    count = fb.describe_simmap([first, second]).count
    assert count[["b,c", "a,c", "N"]].to_numpy().tolist() == [[1, 0, 1], [0, 1, 1]]


def test_a_map_is_a_tree_and_an_edit_drops_the_map(maps):
    assert fb.write_tree(maps[0]) == fb.write_tree(TREE)
    assert type(fb.drop_tip(maps[0], ["A"])) is type(maps[0].replace(root_edge=1)) is fb.Tree


def test_sisters_may_start_in_different_states():
    painted = maps_from_segments(fb.Tree([[3, 1], [3, 2]], "AB", [1, 2]), "xy", [1, 1], [0, 1], [1, 2])[0]
    assert [branch.to_dict() for branch in painted.maps] == [{"x": 1}, {"y": 2}]
    assert fb.describe_simmap(painted).times.loc["raw"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("state", "duration", "words"),
    [
        ([0, 1, 0], [1, 1, 0.5], "does not add up"),
        ([0, 1, 0], [1, 3, -1], "negative"),
        ([0, 2, 0], [1, 1, 1], "not among"),
        ([0, 1], [1, 2], "a state and a duration"),
    ],
)
def test_segments_that_make_no_map_are_refused(state, duration, words):
    with pytest.raises(fb.ForebearError, match=words):
        maps_from_segments(fb.Tree([[3, 1], [3, 2]], "AB", [1, 2]), "xy", [1, 2], state, duration)


def test_a_node_is_summarised_over_the_maps_that_have_its_clade():
    maps = fb.read_simmap(
        text="((A:{a,1},B:{a,1}):{a,1},C:{a,2}); (C:{b,2},(B:{b,1},A:{b,1}):{b,1}); ((A:{a,1},C:{a,1}):{a,1},B:{a,2});"
    )
    summary = fb.describe_simmap(maps)
    assert summary.ace.loc[[4, 5], "a"].tolist() == pytest.approx([2 / 3, 1 / 2])
    assert summary.support.tolist() == pytest.approx([1, 2 / 3])
    assert fb.getStates(maps).loc[5].tolist() == ["a", "b", None]
    elsewhere = fb.describe_simmap(maps, ref_tree=fb.read_tree(text="((B,C),A);"))
    assert elsewhere.ace.loc[5].isna().all() and elsewhere.support[5] == 0


@pytest.mark.parametrize("res", [1, 7, 53])
def test_the_density_is_each_piece_s_mean_share_of_time(maps, res):
    pieces = fb.densityMap(maps, res, states="b", plot=False).pieces
    heights = np.asarray(fb.nodeHeights(TREE))
    assert (pieces["end"] - pieces["start"]).groupby(pieces["edge"]).sum().tolist() == pytest.approx(
        TREE.edge_length
    )
    assert (pieces["end"] - pieces["start"]).max() <= heights.max() / res * (1 + 1e-9)
    branches = [list(one.maps) for one in maps]
    for piece in pieces.itertuples():
        time = 0
        for branch in (one[piece.edge - 1] for one in branches):
            bounds = (heights[piece.edge - 1, 0] + np.cumsum([0, *branch])).clip(piece.start, piece.end)
            time += np.diff(bounds)[branch.index == "b"].sum()
        assert piece.probability == pytest.approx(time / len(maps) / (piece.end - piece.start), abs=1e-9)


def test_the_density_lays_two_writings_of_a_tree_over_each_other():
    maps = fb.read_simmap(text="(A:{a,1},B:{b,0.5:a,0.5}); (B:{b,2},A:{a,1:b,1});")
    assert fb.densityMap(maps, 2, plot=False).pieces["probability"].tolist() == [0.5, 0, 0.5, 1]
    assert fb.densityMap(maps, 2, states=["b", "a"], plot=False).pieces["probability"].tolist() == [
        0.5,
        1,
        0.5,
        0,
    ]


def test_the_density_says_what_it_cannot_show(maps):
    with pytest.raises(fb.ForebearError, match="have 3: .* states='a'"):
        fb.densityMap(maps)
    with pytest.raises(fb.ForebearError, match="states must be one of"):
        fb.densityMap(maps, states="z")
    shapes = fb.read_simmap(text="((A:{a,1},B:{a,1}):{a,1},C:{b,2}); ((A:{a,1},C:{a,1}):{a,1},B:{a,2});")
    with pytest.raises(fb.ForebearError, match="different shapes"):
        fb.densityMap(shapes)


@pytest.mark.filterwarnings("ignore::forebear.ForebearWarning")
def test_results_pickle_and_show_users_text_as_text():
    trait = TRAIT.replace({"a": "<script>"})
    maps, fit = fb.make_simmap(TREE, trait, nsim=3, rng=1), fb.fitMk(TREE, trait)
    results = [maps, maps[0], fb.describe_simmap(maps), fb.describe_simmap(maps[0]), fb.countSimmap(maps)]
    results += [
        fb.countSimmap(maps[0]),
        fb.densityMap(maps, states="<script>", plot=False),
        fit,
        fb.ancr(fit),
    ]
    results += [fb.ancr(fit, "joint"), fb.rerootingMethod(TREE, trait), fb.ace(trait, TREE, "discrete")]
    for result in [*results, fb.parameter_recovery(TREE, fit.Q, scales=1, nsim=2, rng=1)]:
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result) and "<script>" in repr(result)
        assert "<script>" not in result._repr_html_() and "&lt;script&gt;" in result._repr_html_()


@pytest.mark.parametrize(
    ("given_", "words"), [(TREE, "holds a Tree"), ([], "no maps"), ("text", "holds a str")]
)
def test_what_is_no_map_is_refused(given_, words):
    with pytest.raises(fb.ForebearError, match=words):
        fb.describe_simmap(given_)


def test_maps_in_many_batches_behave_as_in_one(monkeypatch):
    monkeypatch.setattr(_draw, "TASK_SIZE", 100)
    whole = fb.make_simmap(TREE, TRAIT, nsim=12, Q=RATES, rng=1)
    monkeypatch.setattr(_maps, "MOST_JOINED", 100)
    split = fb.make_simmap(TREE, TRAIT, nsim=12, Q=RATES, rng=1)
    assert len(split.batches) > 2 and len(whole.batches) == 1
    for maps in (split, pickle.loads(pickle.dumps(split)), split[:5] + pickle.loads(pickle.dumps(split[5:]))):
        assert list(maps) == list(whole) and repr(maps) == repr(whole)
        assert fb.list_changes(maps).equals(fb.list_changes(whole))
        assert fb.describe_simmap(maps).ace.equals(fb.describe_simmap(whole).ace)
        assert fb.write_simmap(maps) == fb.write_simmap(whole)
