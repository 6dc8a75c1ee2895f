"""Figures at the sizes of a journal's page, and the labels that go on them."""

import numpy as np
import pytest
from matplotlib import pyplot

import forebear as fb
from forebear.plot import off_screen
from tests.plot.reading import all_inside, text_boxes

PAIR = ["Arenolacerta agilis", "Cautosaura gracilis"]


@pytest.fixture(scope="module")
def fit():
    return fb.corHMM(*fb.demo_data(), model="ER")


def named_fit(n_tips, genus):
    tree = fb.rcoal(n_tips, rng=1)
    tree = tree.replace(
        tip_label=[f"{genus(tip)}_s{'abcdefghij'[tip % 10] * (2 + tip // 10 % 9)}" for tip in range(n_tips)]
    )
    return fb.fitMk(tree, {name: "ab"[tip % 7 == 0] for tip, name in enumerate(tree.tip_label)}, model="ER")


def panel(width, height):
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


@pytest.mark.parametrize("n_tips, size", [(600, (3.5, 3.5)), (600, (6, 6)), (85, (2.9, 4))])
def test_one_long_genus_does_not_cost_a_small_panel_its_landmarks(n_tips, size):
    def genus(tip):
        return "Para" + "pseudo" * 5 if tip == 3 else "Mus" + "".join(chr(97 + int(d)) for d in str(tip))

    ax = fb.plot_states(named_fit(n_tips, genus), ax=panel(*size), scale_bar=False)
    assert len(ax.texts) > 15 and all(text.get_text().isalpha() for text in ax.texts)
    assert all_inside(text_boxes(ax), ax.figure)


def test_the_key_of_a_density_pushes_no_landmark_off_the_page():
    fit = named_fit(260, lambda tip: "Amphisba" + "".join(chr(97 + int(d)) for d in f"{tip:03}"))
    density = fb.densityMap(fb.make_simmap(fit.tree, fit.data, Q=fit.Q, nsim=2, rng=1), plot=False)
    with off_screen(3.5):
        for ax in (density.plot(), density.plot(ax=panel(3.5, 3.5))):
            assert len(ax.texts) > 15 and all_inside(text_boxes(ax), ax.figure)


def test_a_small_fan_fills_its_panel():
    ax = fb.plot_states(
        named_fit(16, lambda tip: "Psammodromus" + "ab"[tip % 2] * 2), type="fan", ax=panel(3.5, 3.5)
    )
    assert ax.collections[-1].get_sizes().max() < 8**2
    assert ax.texts[0].get_size() > 4.5 and all_inside(text_boxes(ax), ax.figure)


@pytest.mark.parametrize("k", [2, 5, 12])
@pytest.mark.parametrize("width", [3.5, 7.2])
def test_axes_of_a_given_width_fit_a_page(fit, k, width):
    with off_screen(width):
        ax = fb.plot_axes(fb.reconstruction_axes(fit, k=k, method="pivot", max_samples=20, rng=1), zoom=False)
    titles = text_boxes(ax)
    assert ax.figure.get_figheight() * 25.4 <= 240.01 and all_inside(titles, ax.figure)
    assert all(box.count_overlaps(titles) == 1 for box in titles)


def test_the_key_says_what_the_ancestors_dots_are(fit):
    axes = fb.reconstruction_axes(fit, k=2, method="pivot", max_samples=20, rng=1)
    assert "likeliest history" in fb.plot_clustered_phylo(axes).get_legend().get_title().get_text()
    own = fb.plot_clustered_phylo(axes, node_states=np.ones(fit.phy.Nnode, int))
    assert not own.get_legend().get_title().get_text()


def test_a_state_that_is_only_ever_a_sliver_has_no_key():
    tree = fb.read_tree(text="((((a:1,b:1):1,(c:1,d:1):1):1,e:3):1,((f:1,g:1):1,(h:1,i:1):1):2);")
    fit = fb.fitMk(tree, dict(zip("abcdefghi", "xxyyxzzzz")), fixedQ=0.015 * (1 - 3 * np.eye(3)))
    axes = fb.reconstruction_axes(fit, k=2, method="pivot", max_samples=20, rng=1)
    assert 0.005 < axes.node_probabilities["z"].loc[:, 12].max() < 0.04
    legend = fb.plot_axes(axes, clade=["a", "c"]).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["x", "y"]


def test_labels_that_miss_the_clade_are_reported(fit):
    clade = fb.extract_clade(fit.phy, PAIR)
    ax = fb.plot_phylo(fit.phy, clade=PAIR)
    with pytest.warns(fb.ForebearWarning, match="as in the extracted clade"):
        fb.nodelabels(pie=dict.fromkeys(range(clade.Ntip + 1, clade.Ntip + clade.Nnode + 1), 0.5), ax=ax)
    with pytest.warns(fb.ForebearWarning, match="Nothing was drawn"):
        fb.nodelabels("root", fit.phy.Ntip + 1, ax=ax)


def test_numbers_beside_nodes_clear_their_pies_and_stay_on_the_page(fit):
    ax = fb.nodelabels(adj=1, ax=fb.plot_states(fit, clade=PAIR))
    boxes = text_boxes(ax)
    assert all_inside(boxes, ax.figure)
    radius = ax.collections[-1].get_sizes().max() ** 0.5 / 2 * ax.figure.dpi / 72
    for text, box in zip(ax.texts, boxes):
        if text.get_horizontalalignment() == "right":
            assert box.x1 < ax.transData.transform(text.get_position())[0] - radius
