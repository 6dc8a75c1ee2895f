"""plot_states and plot_region."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex

import forebear
from forebear import ForebearError, contested_regions, corHMM, plot_region, plot_states
from forebear.markov import as_chain
from forebear.plot import state_colors, tree_coordinates
from forebear.plot._palette import UNKNOWN
from forebear.report import percent
from tests.plot.reading import AWKWARD_LABELS, all_inside, pies, segments, shown_texts, text_boxes
from tests.trees import AWKWARD, ladder, random_tree


def fit_of(tree, states, rate=0.3, **options):
    return corHMM(
        tree, pd.DataFrame({"species": tree.tip_label, "x": states}), model="ER", p=[rate], **options
    )


def large_fit(n_tips):
    tree = forebear.pbtree(n=n_tips, scale=1, rng=1)
    names = [f"Gen{'abcdefghijklmnopqrstuvwxyz'[i // 20 % 26]}us_species{i}" for i in range(n_tips)]
    flipped = np.random.default_rng(0).random(n_tips) < 0.05
    states = np.array(["wet", "dry"])[(np.arange(n_tips) // 97 + flipped) % 2]
    return fit_of(tree.replace(tip_label=names), states)


@pytest.fixture(scope="module")
def lizards():
    return corHMM(*forebear.demo_data(), model="ER")


def test_pies_are_the_marginals(lizards):
    drawn = pies(plot_states(lizards).collections[-1], state_colors(2))
    shown = [drawn[tuple(xy)] for xy in tree_coordinates(lizards.phy).xy[64:]]
    assert np.array(shown) == pytest.approx(lizards.states.to_numpy(), abs=0.01)


def test_joint_states_are_corhmms(lizards):
    drawn = pies(plot_states(lizards, node_states="joint").collections[-1], state_colors(2))
    shown = [drawn[tuple(xy)].argmax() + 1 for xy in tree_coordinates(lizards.phy).xy[64:]]
    assert shown == corHMM(*forebear.demo_data(), model="ER", node_states="joint").states.tolist()


def test_tips_show_their_data_above_the_pies():
    ax = plot_states(fit_of(ladder(5), ["a", "b", "c", "a&b", "?"]))
    tips, crosses, ancestors = ax.collections[-3:]
    drawn = list(pies(tips, state_colors(3)).values())
    expected = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0]]
    assert len(crosses.get_offsets()) == 1 and not len(crosses.get_facecolors())
    assert np.array(drawn) == pytest.approx(np.array(expected), abs=0.005)
    assert tips.zorder > ancestors.zorder
    assert [text.get_text() for text in ax.get_legend().texts] == ["a", "b", "c", "unknown"]


def test_hidden_classes_are_summed_unless_asked_for():
    fit = corHMM(*forebear.demo_data(), 2, model="ER", p=[0.01, 0.05, 0.01, 0.01])
    assert [len(plot_states(fit, classes=apart).get_legend().texts) for apart in (False, True)] == [2, 4]


@pytest.mark.filterwarnings("ignore::forebear.ForebearWarning")
@pytest.mark.parametrize("tree", AWKWARD.values(), ids=AWKWARD)
def test_awkward_trees(tree):
    fit = fit_of(tree, ["ab"[i % 2] for i in range(tree.Ntip)])
    regions = contested_regions(fit)
    for ax in [plot_states(fit, regions=regions), *map(plot_region, regions)]:
        assert all_inside(text_boxes(ax), ax.figure)


def test_a_large_tree_keeps_every_doubt_and_gets_landmarks():
    fit = large_fit(5000)
    ax = plot_states(fit)
    xy = tree_coordinates(fit.phy, "fan").xy[5000:]
    drawn = pies(ax.collections[-1], state_colors(2))
    doubtful = xy[fit.states.max(axis=1) < 0.95]
    assert 0 < len(doubtful) <= len(drawn) < 1000 and all(tuple(point) in drawn for point in doubtful)
    genera = [text for text in ax.texts if text.get_text().startswith("Gen")]
    assert 50 < len(genera) < 200 and min(text.get_size() for text in genera) >= 5
    assert all_inside(text_boxes(ax), ax.figure)
    assert max(ax.figure.get_size_inches()) < 9


def test_tips_of_very_different_depths_are_not_put_in_a_fan():
    assert plot_states(large_fit(200)).get_aspect() == 1
    tree = random_tree(200)
    tree = tree.replace(edge_length=np.where(tree.edge[:, 1] == 1, 50, tree.edge_length))
    assert plot_states(fit_of(tree, ["a"] * 100 + ["b"] * 100)).get_aspect() == "auto"


def test_regions_are_numbered_at_their_top_ancestors(lizards):
    regions = contested_regions(lizards)
    ax = plot_states(lizards, regions=regions, show_tip_label=False, scale_bar=False)
    xy, lines = tree_coordinates(lizards.phy).xy, segments(ax)
    assert [text.get_text() for text in ax.texts] == [str(region.rank) for region in regions]
    for region, text in zip(regions, ax.texts):
        assert tuple(np.round([*xy[region.node - 1], *text.get_position()], 9)) in lines


def test_a_region_shows_its_histories(lizards):
    region = contested_regions(lizards)[0]
    ax = plot_region(region, 2)
    assert [text.get_text() for text in ax.texts][1] == f"History 1: {percent(region.posterior[1])}"
    for panel, history in zip(ax.child_axes[1:], region.state_df.to_numpy()):
        shown = [shares.argmax() + 1 for shares in pies(panel.collections[-2], state_colors(2)).values()]
        assert shown == history.tolist()


@pytest.mark.parametrize("kind", ["plain", "hidden", "uncertain"])
def test_each_history_of_a_region_has_its_own_tips(kind):
    tree = forebear.read_tree(text="(((a:1,b:1):1,(c:1,d:1):1):1,(e:1,(f:1,g:1):1):1);")
    data = pd.DataFrame({"species": list("abcdefg"), "x": ["x", "x&y", "y", "?", "y", "x", "z"]})
    classes = {"rate_cat": 2, "p": [0.05, 0.5, 0.2, 0.2]} if kind == "hidden" else {"p": [0.2]}
    fit = corHMM(tree, data, model="ER", **classes)
    if kind == "uncertain":
        fit = forebear.exact.Mixture([as_chain(fit_of(tree, data["x"], rate)) for rate in (0.05, 0.5)])
    region = contested_regions(fit)[0]
    for history, given in zip(region.state_df.to_numpy(), region._given_histories(3)):
        scenario = {node: region.states[state - 1] for node, state in zip(region.nodes, history)}
        exact = forebear.given_scenario(fit, scenario).mixture.probabilities(True)
        daughters = np.setdiff1d(tree.edge[np.isin(tree.edge[:, 0], region.nodes), 1], region.nodes) - 1
        assert given[daughters] == pytest.approx(exact[daughters])


def test_an_ambiguous_tip_brings_no_change_that_a_history_lacks():
    tree = forebear.read_tree(text="((a:0.1,b:3,c:3):9,(d:1,e:1):9);")
    fit = fit_of(tree, ["x&y", "x", "y", "z", "z"], rate=0.05)
    region = next(one for one in contested_regions(fit) if 7 in one.nodes)
    ax, seen = plot_region(region, 5), set()
    row = [text.get_text() for text in ax.child_axes[-1].texts].index("a")
    for panel, state in zip(ax.child_axes[1:], region.state_df[7]):
        if state < 3:
            (x, y), shares = list(pies(panel.collections[-1], state_colors(3)).items())[row]
            (color,) = (look[0] for ends, look in segments(panel).items() if ends[2:] == (x, y))
            assert shares[state - 1] > 0.98 and color == to_hex(state_colors(3)[state - 1])
            seen.add(state)
    assert seen == {1, 2}


def test_an_uncertain_tips_branch_ends_in_its_likeliest_state_within_each_axis():
    tree = forebear.read_tree(text="((a:0.1,b:3,c:3):9,(d:1,e:1):9);")
    priors = pd.DataFrame([[0.6, 0.4], [1, 0], [0, 1], [1, 0], [0, 1]], list("abcde"), ["x", "y"])
    Q = pd.DataFrame([[-0.05, 0.05], [0.05, -0.05]], ["x", "y"], ["x", "y"])
    axes = forebear.pivot_axes(forebear.fitMk(tree, priors, fixedQ=Q), 4)
    tip, seen = tuple(tree_coordinates(tree).xy[0].round(9)), set()
    for panel, axis in zip(forebear.plot_axes(axes).child_axes, axes.axes):
        (color,) = (look[0] for ends, look in segments(panel).items() if ends[2:] == tip)
        assert color == to_hex(state_colors(2)[axis.tip_states.loc["a"].argmax()])
        seen.add(color)
    assert len(seen) == 2


def test_a_clade_of_the_axes(lizards):
    axes = forebear.reconstruction_axes(lizards, k=2, method="pivot")
    names = {name.replace("_", " ") for name in forebear.extract_clade(lizards.phy, 67).tip_label}
    for ax in (
        forebear.plot_axes(axes, clade=67).child_axes[-1],
        forebear.plot_clustered_phylo(axes, clade=67),
        plot_states(axes, clade=67, regions=contested_regions(lizards)),
    ):
        assert {text.get_text() for text in ax.texts if " " in text.get_text()} == names


def test_unknown_tips_take_a_colour_and_other_keys_are_reported():
    fit = fit_of(ladder(3), ["a", "b", "?"])
    key = (
        plot_states(fit, colors={"a": "grey70", "b": "red", "unknown": "blue"})
        .get_legend()
        .legend_handles[-1]
    )
    assert (key.get_marker(), to_hex(key.get_mec())) == ("x", "#0000ff")
    with pytest.warns(forebear.ForebearWarning, match="colors names 'unkown'"):
        plot_states(fit, colors={"a": "grey70", "b": "red", "unkown": "blue"})


def test_pale_branches_have_a_darker_edge():
    ax = plot_states(large_fit(600), colors=["blue", "#FFFF00"])
    drawn = {to_hex(color) for one in ax.collections[:8] for color in one.get_edgecolors()}
    assert {"#ffff00", "#999900"} <= drawn and "#000099" not in drawn


def test_colours_by_name(lizards):
    legend = plot_states(lizards, colors={"live young": "red", "eggs": "grey0"}).get_legend()
    assert [to_hex(handle.get_mfc()) for handle in legend.legend_handles] == ["#000000", "#ff0000"]


def test_labels_stay_text():
    tree = ladder(len(AWKWARD_LABELS)).replace(tip_label=AWKWARD_LABELS)
    states = [*AWKWARD_LABELS[:4], *AWKWARD_LABELS[:3]]
    fit = fit_of(tree, states, rate=3)
    assert sorted(shown_texts(plot_states(fit, scale_bar=False))) == sorted(AWKWARD_LABELS + states[:4])
    assert set(states) <= set(shown_texts(plot_region(contested_regions(fit)[0])))


def test_bad_input(lizards):
    with pytest.raises(ForebearError, match="'scaled'"):
        plot_states(lizards, node_states="scaled")
    with pytest.raises(ForebearError, match="same tree"):
        plot_states(fit_of(ladder(3), list("aba")), regions=contested_regions(lizards))
    with pytest.raises(ForebearError, match=r"contested_regions\(fit\)\[0\]"):
        plot_region(contested_regions(lizards))
    with pytest.raises(ForebearError):
        plot_states(lizards.phy)


def test_the_band_of_a_crowded_tree_shows_each_tips_data():
    states = np.random.default_rng(0).choice(["a", "b", "c", "a&b", "?"], 600, p=[0.6, 0.1, 0.1, 0.1, 0.1])
    ax = plot_states(fit_of(forebear.pbtree(n=600, rng=1), states), type="phylogram")
    (band,) = (one for one in ax.collections if isinstance(one, PolyCollection))
    name = dict(zip(map(to_hex, [*state_colors(3), UNKNOWN]), "abc?"))
    shown = [[] for _ in states]
    for block, color in zip(band.get_paths(), band.get_facecolors()):
        for tip in range(int(block.vertices[:, 1].min()), int(block.vertices[:, 1].max())):
            shown[tip].append(name[to_hex(color)])
    thick = {
        name[to_hex(c)]: np.ptp(p.vertices[:, 0]) for p, c in zip(band.get_paths(), band.get_facecolors())
    }
    assert thick["?"] < thick["c"] / 5
    assert ["&".join(names) for names in shown] == states.tolist()


def test_a_long_key_does_not_squeeze_the_tree():
    def height(n_states):
        ax = plot_states(fit_of(ladder(60), [f"a long name {i % n_states}" for i in range(60)]))
        ax.figure.draw_without_rendering()
        return ax.bbox.height

    assert height(20) == pytest.approx(height(2), rel=0.03)
