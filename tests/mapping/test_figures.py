"""The figures of maps, read back from what they draw."""

import pickle

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgba_array

import forebear as fb
from forebear.plot import state_colors
from tests.mapping.expectations import RATES, TRAIT, TREE
from tests.plot.conftest import close_figures  # noqa: F401 (a fixture)
from tests.plot.reading import AWKWARD_LABELS, pies, segments, shown_texts
from tests.plot.test_palette import VISIONS, least_difference
from tests.trees import AWKWARD

pytestmark = pytest.mark.filterwarnings("ignore::forebear.ForebearWarning")
COLORS = {"c": "#0000ff", "a": "#ff0000", "b": "#00ff00"}


def branch_lines(ax, type):
    """(colour, distance from the root to each end) of the lines that lead away from the root."""
    for (x0, y0, x1, y1), (color, _) in segments(ax).items():
        ends = (x0, x1) if type == "phylogram" else (np.hypot(x0, y0), np.hypot(x1, y1))
        if abs(ends[1] - ends[0]) > 1e-7:
            yield color, *ends


@pytest.mark.parametrize("type", ["phylogram", "fan"])
@pytest.mark.parametrize("shape", AWKWARD)
def test_each_state_is_drawn_where_the_map_has_it(shape, type):
    one = fb.sim_history(AWKWARD[shape], 3 * RATES, rng=1)
    expected = []
    for (top, _), branch in zip(np.asarray(fb.nodeHeights(one)), one.maps):
        bounds = top + np.cumsum([0, *branch])
        expected += [(COLORS[s], a, b) for s, a, b in zip(branch.index, bounds, bounds[1:]) if b > a]
    drawn = branch_lines(fb.plotSimmap(one, COLORS, type=type, scale_bar=False), type)
    rounded = [
        sorted((color, round(a, 6), round(b, 6)) for color, a, b in lines) for lines in (drawn, expected)
    ]
    assert rounded[0] == rounded[1]


def test_sisters_are_joined_in_their_parent_s_colour():
    ax = fb.plotSimmap(fb.read_simmap(text="(A:{b,0.5:a,0.5},B:{c,0.5:a,0.5});"), COLORS, scale_bar=False)
    assert {color for (x0, _, x1, _), (color, _) in segments(ax).items() if x0 == x1} == {COLORS["a"]}


def test_several_maps_get_a_panel_each_and_hundreds_are_refused():
    maps = fb.sim_history(TREE, RATES, nsim=200, rng=1)
    panels = maps[:5].plot(ftype="off", node_numbers=True, pts=True, outline=True, lwd=3, scale_bar=False)
    assert [[text.get_text() for text in ax.texts] for ax in panels] == [list(map(str, range(9, 16)))] * 5
    for bad, options, words in (
        (maps, {}, r"maps\[0\]"),
        (TREE, {}, "stochastic map"),
        (maps[0], {"colors": ["red"]}, "1 colour for 3 states"),
        (maps[0], {"ftype": "bold"}, "ftype"),
        (maps[0], {"lwd": -1}, "lwd"),
    ):
        with pytest.raises(fb.ForebearError, match=words):
            fb.plotSimmap(bad, **options)


def test_the_density_runs_between_its_two_colours():
    maps = fb.read_simmap(text="(A:{a,1},B:{b,0.5:a,0.5}); (A:{b,0.5:a,0.5},B:{b,0.5:a,0.5});")
    fb.densityMap(maps, 2, colors=["red", "lime", "blue"], scale_bar=False)
    lines = sorted((start, color) for color, start, _ in branch_lines(pyplot.gcf().axes[0], "phylogram"))
    assert lines == [(0, "#ff0000"), (0, "#ff0000"), (0.5, "#0000ff"), (0.5, "#00ff00")]


NONE_HALF_ALL = "(A:{a,1},B:{b,0.5:a,0.5},C:{b,1}); (A:{a,1},B:{a,1},C:{b,1});"


@pytest.mark.parametrize("by_state", [True, False])
@pytest.mark.parametrize(
    "ends", ["grey70 firebrick", "black grey80", "gold grey70", "skyblue pink", "navy blue", "red green3"]
)
def test_an_even_chance_looks_like_neither_certainty(ends, by_state):
    colors = dict(zip("ab", ends.split())) if by_state else ends.split()
    density = fb.densityMap(fb.read_simmap(text=NONE_HALF_ALL), 2, plot=False)
    drawn = {
        key[1]: color for key, (color, _) in segments(density.plot(colors=colors)).items() if key[2] == 1
    }
    for vision in VISIONS.values():
        for end in (drawn[1], drawn[3]):
            assert least_difference(to_rgba_array([end, drawn[2]]), vision, page=False) > 16


def test_ends_that_look_alike_get_a_warning():
    with pytest.warns(fb.ForebearWarning, match="hard to tell apart"):
        fb.densityMap(fb.read_simmap(text=NONE_HALF_ALL), colors=["grey70", "grey75"])


def test_white_branches_of_a_density_are_edged():
    ax = fb.densityMap(fb.read_simmap(text=NONE_HALF_ALL), plot=False).plot(colors=["white", "red"], lwd=2)
    assert any(one.get_linewidths()[0] > 2 and one.get_colors()[0, 0] < 0.7 for one in ax.collections)


def test_a_density_that_was_drawn_has_its_figure():
    maps = fb.read_simmap(text=NONE_HALF_ALL)
    density = fb.densityMap(maps)
    assert density.figure is pyplot.gcf() and b"matplotlib" not in pickle.dumps(density)
    with pytest.raises(AttributeError, match=r"plot\(\).figure"):
        _ = fb.densityMap(maps, plot=False).figure


@pytest.mark.parametrize("clade", [7, [1, 2]])
def test_a_numbered_clade_is_that_of_the_first_tree(clade):
    texts = "((a:1,b:1):1,(c:1,(d:1,e:1):1):1);", "((c:1,(d:1,e:1):1):1,(b:1,a:1):1);"
    trees = [fb.read_tree(text=text) for text in texts]
    maps = [fb.sim_history(tree, RATES, rng=1) for tree in trees]
    for draw, several in ((fb.plotSimmap, maps), (fb.plot_trees, trees)):
        panels = draw(several, clade=clade, scale_bar=False)
        assert [{text.get_text() for text in ax.texts} for ax in panels] == [{"a", "b"}] * 2
    other = fb.sim_history(fb.read_tree(text="(((a:1,c:1):1,b:1):1,(d:1,e:1):1);"), RATES, rng=1)
    with pytest.warns(fb.ForebearWarning, match="no clade in another"):
        fb.plotSimmap([maps[0], other], clade=clade)


def drawn_pies(ax):
    found = {}
    for marks in (one for one in ax.collections if type(one).__name__ == "PathCollection"):
        found |= pies(marks, state_colors(3))
    return np.array(list(found.values()))


def test_pies_show_the_posteriors_of_tips_and_ancestors():
    trait = TRAIT.mask(TRAIT.index == "G")
    summary, fit = (
        fb.describe_simmap(fb.make_simmap(TREE, trait, nsim=50, rng=1)),
        fb.fitMk(TREE, trait, "ER"),
    )
    assert drawn_pies(summary.plot()) == pytest.approx(np.roll(summary.ace, 8, axis=0), abs=0.01)
    exact = fb.ancr(fit, tips=True)
    assert drawn_pies(exact.plot()) == pytest.approx(exact.ace.to_numpy(), abs=0.02)
    for result in (fb.ancr(fit), fb.rerootingMethod(TREE, trait), fb.ace(trait, TREE, "discrete")):
        assert drawn_pies(result.plot())[-7:] == pytest.approx(exact.ace.to_numpy()[8:], abs=0.02)
    joint = fb.ancr(fit, "joint")
    assert drawn_pies(joint.plot())[-7:].argmax(axis=1).tolist() == joint.ace.cat.codes.tolist()


def test_a_clade_that_no_map_has_is_explained():
    other = fb.read_tree(text="((A,H),(B,C,D,E,F,G));")
    summary = fb.describe_simmap(fb.sim_history(TREE, RATES, nsim=3, rng=1), ref_tree=other)
    assert "clade in no map" in shown_texts(summary.plot())


def test_users_text_is_shown_as_spelled():
    tree, names = TREE.replace(tip_label=[*AWKWARD_LABELS, "H"]), {"a": r"$\bad{$", "b": "_b", "c": "$c$"}
    Q = RATES.rename(index=names, columns=names)
    maps = fb.sim_history(tree, Q, nsim=3, rng=1)
    for ax in (maps[0].plot(), fb.describe_simmap(maps).plot()):
        assert set(shown_texts(ax)) >= {*AWKWARD_LABELS, *names.values()}
    assert "Probability of '$c$'" in shown_texts(fb.densityMap(maps, states="$c$", plot=False).plot())
    assert "_b -> $c$" in shown_texts(
        fb.parameter_recovery(tree, Q, scales=1, nsim=2, rng=1).plot("_b -> $c$")[0]
    )


def test_recovery_shows_every_fit_with_those_off_the_scale_at_its_edge():
    study = fb.parameter_recovery(TREE, [[-1, 1], [1, -1]], scales=[0.1, 1], nsim=20, rng=1)
    (ax,) = study.plot()
    heights = np.concatenate([line.get_ydata() for line in ax.lines[:3]])
    assert np.sort(heights) == pytest.approx(np.sort(study.estimates["estimate"].clip(1e-3, 100)))
    assert len(ax.lines[1].get_ydata()) >= study.estimates["constant"].sum() > 0
    with pytest.raises(fb.ForebearError, match="rates must name"):
        study.plot("a -> b")
