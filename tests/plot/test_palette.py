"""The colours, as readers with each kind of colour vision see them."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from forebear import ForebearWarning
from forebear.plot import axis_colors, state_colors

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def least_difference(rgba, vision, page=True):
    """The least CIELAB distance among the colours and the page's white. About 2 is just noticeable."""
    rgb = np.vstack([rgba[:, :3], *[np.ones(3)] * page])
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = (linear @ np.transpose(vision)).clip(0, 1) @ XYZ.T / XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return pdist(np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])).min()


@pytest.mark.parametrize("vision", VISIONS.values(), ids=VISIONS)
def test_colours_can_be_told_apart(vision):
    assert least_difference(state_colors(2), vision) > 40
    assert least_difference(state_colors(12), vision) > 15
    assert least_difference(state_colors(40), vision) > 8
    assert least_difference(axis_colors(6), vision) > 10


def test_each_of_many_states_has_its_own_colour():
    assert len(np.unique(state_colors(200), axis=0)) == 200


@pytest.mark.parametrize("taken", ["#0072B2", "dodgerblue3", "orange", "seagreen", "grey70"])
def test_states_without_a_colour_avoid_those_given(taken):
    colors = state_colors(list("abcde"), {"e": taken})
    assert (colors[4] == state_colors(1, [taken])).all()
    assert (colors != state_colors(5)).any(axis=1).sum() <= 3
    for vision in VISIONS.values():
        assert least_difference(colors, vision, page=False) > 14


def test_a_misspelt_state_is_named_and_the_rest_keep_their_colours():
    with pytest.warns(ForebearWarning, match="names 'dyr'"):
        colors = state_colors(["wet", "dry"], {"wet": "black", "dyr": "red"})
    assert colors.tolist() == [[0, 0, 0, 1], state_colors(2)[1].tolist()]
