"""Labels land where matplotlib's own text would, and stay separate artists."""

import io
import pickle

import numpy as np
import pytest
from matplotlib.backends.backend_pdf import RendererPdf
from matplotlib.figure import Figure

from forebear.plot._text import add_labels


@pytest.mark.parametrize("ha", ["left", "center", "right"])
@pytest.mark.parametrize("va", ["bottom", "center", "top"])
@pytest.mark.parametrize("turn", [0, 50])
def test_a_label_is_saved_once_and_in_place(monkeypatch, ha, va, turn):
    drawn = []
    monkeypatch.setattr(RendererPdf, "draw_text", lambda self, gc, *what, **_: drawn.append(what))
    ax = Figure(layout="constrained").add_subplot()
    ax.set_axis_off()
    add_labels(ax, np.array([[0.3, 0.6]]), ["Homo sapiens"], 8, ha=ha, va=va, turn=turn)
    ax.text(0.3, 0.6, "Homo sapiens", size=8, ha=ha, va=va, rotation=turn, rotation_mode="anchor")
    ax.figure.savefig(io.BytesIO(), format="pdf")
    ours, theirs = drawn
    assert ours[:2] == pytest.approx(theirs[:2], abs=0.3) and ours[2:] == theirs[2:]


def test_labels_can_be_changed_one_by_one_and_pickled():
    ax = Figure().add_subplot()
    add_labels(ax, np.array([[0.3, 0.6], [0.5, 0.5]]), ["a", "b"], 8, frame="round")
    ax.texts[0].set(size=12, weight="bold", color="red", text="two\nlines", rotation=10)
    figure = pickle.loads(pickle.dumps(ax.figure))
    other = figure.axes[0].texts[1]
    assert (other.get_size(), other.get_weight(), other.get_text()) == (8, "normal", "b")
    for kind in ("pdf", "svg", "png", "eps"):
        figure.savefig(io.BytesIO(), format=kind, bbox_inches="tight")
