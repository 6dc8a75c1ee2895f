"""R's arguments work in every figure of a tree, and labels land on their own nodes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex

import forebear as fb
from forebear.plot import state_colors, tree_coordinates
from tests.plot.reading import pies, segments

pytestmark = pytest.mark.filterwarnings("ignore:These data carry no")
TREE = fb.read_tree(text="(((a:1,b:1):1,c:2):3,(d:1,e:1):4);")
TRAIT = {"a": "wet", "b": "wet", "c": "dry", "d": "dry", "e": "dry"}
FIGURES = {
    "plot_phylo": lambda fit, maps: partial(fb.plot_phylo, TREE),
    "plotTree": lambda fit, maps: partial(fb.plotTree, TREE),
    "plot_trees": lambda fit, maps: partial(fb.plot_trees, [TREE], type="phylogram"),
    "plot_states": lambda fit, maps: partial(fb.plot_states, fit),
    "plotRECON": lambda fit, maps: partial(fb.plotRECON, TREE, fb.ancr(fit).ace),
    "ancr": lambda fit, maps: fb.ancr(fit).plot,
    "plotSimmap": lambda fit, maps: maps[0].plot,
    "describe_simmap": lambda fit, maps: fb.describe_simmap(maps).plot,
    "densityMap": lambda fit, maps: fb.densityMap(maps, plot=False).plot,
}


@pytest.fixture(scope="module")
def results():
    return fb.fitMk(TREE, TRAIT, model="ER"), fb.make_simmap(TREE, TRAIT, model="ER", nsim=3, rng=1)


def name_of_a(ax):
    return next((text for text in ax.texts if text.get_text() == "a"), None)


@pytest.mark.parametrize("figure", FIGURES)
def test_the_common_arguments_take_effect(results, figure):
    def draw(**options):
        return np.ravel(FIGURES[figure](*results)(**options))[0]

    ax = draw(fsize=[0.75, 1], ftype="b", lwd=3.25, x_lim=[-1, 9], tip_color="green3", mar=[0, 0, 0, 0])
    name = name_of_a(ax)
    assert name.get_fontsize() == pytest.approx(name_of_a(draw()).get_fontsize() * 0.75)
    assert (name.get_weight(), to_hex(name.get_color()), ax.get_xlim()) == ("bold", "#00cd00", (-1, 9))
    assert any(
        3.25 in np.ravel(one.get_linewidth()) for one in ax.collections if isinstance(one, LineCollection)
    )
    assert name_of_a(draw(ftype="off")) is None
    with pytest.raises(fb.ForebearError, match="no argument 'fsze'. It takes .*fsize"):
        draw(fsze=1)


@pytest.mark.parametrize("figure", FIGURES)
@pytest.mark.parametrize("type", ["phylogram", "cladogram", "fan", "unrooted"])
def test_a_clade_is_drawn_as_it_would_be_alone(results, figure, type):
    ax = np.ravel(FIGURES[figure](*results)(clade=["a", "c"], type=type, scale_bar=False))[0]
    assert [text.get_text() for text in ax.texts] == ["a", "b", "c"]
    alone = tree_coordinates(fb.extract_clade(TREE, 7), type).xy
    fb.nodelabels(ax=ax)
    assert [text.get_text() for text in ax.texts][3:] == ["7", "8"]
    assert np.array([text.get_position() for text in ax.texts][3:]) == pytest.approx(alone[3:])
    assert np.abs(list(segments(ax))).max() <= max(np.abs(alone).max(), 2) + 1e-9


def test_the_whole_trees_tables_label_a_clade(results):
    table = fb.ancr(results[0]).ace
    ax = fb.nodelabels(pie=table, ax=fb.plot_phylo(TREE, clade=7, show_tip_label=False))
    drawn = pies(ax.collections[-1], state_colors(2))
    assert np.array(list(drawn.values())) == pytest.approx(table.loc[[7, 8]].to_numpy(), abs=0.01)
    assert len(fb.tiplabels(pch=21, ax=ax).collections[-1].get_offsets()) == 3
    assert [text.get_text() for text in fb.edgelabels(ax=ax).texts] == ["2", "3", "4", "5"]
    with pytest.raises(fb.ForebearError, match="clade is the tip 'a'"):
        fb.plot_phylo(TREE, clade="a")


@pytest.mark.parametrize("figure", FIGURES)
def test_nothing_spills_beyond_the_limits(results, figure):
    ax = pyplot.figure(figsize=(4, 4)).add_axes((0.3, 0.3, 0.4, 0.4))
    where = {"axes": [ax]} if figure == "plot_trees" else {"ax": ax}
    FIGURES[figure](*results)(x_lim=(2.5, 6), y_lim=(1.5, 3.5), **where)
    fb.nodelabels(ax=fb.tiplabels(pch=19, ax=ax))
    ax.set_title("")
    for key in filter(None, [ax.get_legend(), *ax.child_axes]):
        key.set_visible(False)
    ax.figure.canvas.draw()
    inked = (np.asarray(ax.figure.canvas.buffer_rgba()) < 255).any(axis=2)
    assert 0 < inked.sum() == inked[110:290, 110:290].sum()  # a pie on the edge is kept whole


def test_limits_that_show_few_tips_make_room_for_their_names():
    assert len(fb.plot_phylo(fb.rcoal(2000, rng=1), y_lim=(100.5, 130.5)).texts) == 30


@pytest.mark.parametrize("n_tips", [20, 258])
def test_rs_small_sizes_stay_legible(n_tips):
    tree = fb.rcoal(n_tips, rng=1)
    usual, small = (fb.plotTree(tree, ftype="i", type="fan", fsize=size).texts[0] for size in (1, 0.3))
    assert small.get_size() == pytest.approx(min(usual.get_size(), 5))
    ax = fb.nodelabels(pie=np.full(tree.Nnode, 0.3), cex=0.2, ax=small.axes)
    assert np.sqrt(ax.collections[-1].get_sizes().min()) == pytest.approx(4)
    ax = fb.nodelabels(node=[n_tips + 1, n_tips + 2], pch=19, cex=[0.1, 0.2], ax=ax)
    assert np.sqrt(ax.collections[-1].get_sizes()) == pytest.approx([2, 4])


def test_an_array_of_panels_has_its_figure(results):
    for panels in (
        fb.plotMKmodel(results[0]),
        fb.plotSimmap(results[1]),
        fb.plot_transition_summary(results[1]),
    ):
        assert isinstance(panels, np.ndarray) and panels.figure is panels[0].figure


def marks(ax):
    return ax.collections[-1].get_offsets().tolist(), ax.collections[-1].get_facecolors().tolist()


@pytest.mark.parametrize(
    "labels", [range(1, 5), [9, 8, 7, 6], ["", "100", "100", "95"], ["0.98"] * 4, "wxyz", "aaxy", "abcd"]
)
def test_pies_land_on_their_nodes_whatever_the_labels(labels):
    tree = TREE.replace(node_label=labels)
    table = fb.ace(TRAIT, tree, type="discrete").lik_anc
    assert list(table.index) == (list(labels) if labels == "wxyz" else [6, 7, 8, 9])
    right = marks(fb.nodelabels(pie=table.to_numpy(), ax=fb.plot_phylo(tree)))
    for given in (table, table.set_axis(tree.node_label)):  # the second is as R labels it
        assert marks(fb.nodelabels(pie=given, ax=fb.plot_phylo(tree))) == right
        assert marks(fb.plotRECON(tree, given)) == right


def test_two_rows_for_one_node_are_refused():
    with pytest.raises(fb.ForebearError, match="Several rows are labelled '7'"):
        fb.nodelabels(pie=pd.Series([0.1, 0.9], [7, 7]), ax=fb.plot_phylo(TREE))


def test_thermometers_fill_from_the_bottom():
    ax = fb.nodelabels(node=6, thermo=[0.25], piecol=["tan3", "navyblue"], ax=fb.plot_phylo(TREE))
    low, high = (path.get_extents() for path in ax.collections[-1].get_paths())
    assert (low.y1, 3 * low.height) == pytest.approx((high.y0, high.height))
    assert list(map(to_hex, ax.collections[-1].get_facecolors())) == ["#cd853f", "#000080"]
    with pytest.raises(fb.ForebearError, match="piecol has 'green5'"):
        fb.nodelabels(pie=[0.5], piecol=["green5", "red"], ax=ax)


def test_edgelabels_go_by_row_or_by_the_node_led_to():
    ax = fb.edgelabels(ax=fb.plot_phylo(TREE, show_tip_label=False))
    assert [text.get_text() for text in ax.texts] == list("12345678")
    assert [text.get_position()[0] for text in ax.texts] == pytest.approx(
        np.mean(fb.nodeHeights(TREE), axis=1)
    )
    assert fb.edgelabels({3: "loss"}, ax=ax).texts[-1].get_position() == (4, 3)


def test_a_key_can_be_placed():
    ax = fb.add_simmap_legend(["x", "y"], ["red", "blue"], x=1, y=2, ax=fb.plotTree(TREE))
    assert ax.get_legend().get_bbox_to_anchor().p0 == pytest.approx(ax.transData.transform((1, 2)))


def test_a_model_can_be_seen_before_it_is_fitted():
    matrix = fb.getFullMat([[[0, 1], [1, 0]], [[0, 2], [1, 0]]], fb.getRateCatMat(2))
    shown = [sorted(text.get_text() for text in ax.texts[2:]) for ax in fb.plotMKmodel(matrix, rate_cat=2)]
    assert shown == [["1", "1"], ["2", "3"], ["4", "5"]]


def test_numbered_colours():
    assert list(map(to_hex, state_colors(2, ["DodgerBlue4", "yellow2"]))) == ["#104e8b", "#eeee00"]


def test_a_map_takes_the_offset_of_names_by_either_spelling(results):
    def place(**options):
        return name_of_a(results[1][0].plot(**options)).get_position()[0]

    assert place(label_offset=2) == place(offset=2) > place() + 2


def test_one_axes_for_each_panel_is_enough():
    fit = fb.fitMk(TREE, TRAIT | {"c": "damp"}, model="SYM")
    given = pyplot.subplots(1, 3)[1]
    assert list(fb.plot_batch_profile_lik(fb.get_batch_profile_lik(fit, 10, 3), axes=given)) == list(given)
