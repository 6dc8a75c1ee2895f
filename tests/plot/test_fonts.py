"""Names in a script that matplotlib's own font lacks."""

import io
import warnings

import pytest

import forebear as fb
from forebear.plot import _fonts
from forebear.report import results_folder

TREE = fb.read_tree(text="((大熊猫:1,ニホンザル:1):1,호랑이:2);")


@pytest.fixture(autouse=True)
def one_fallback(monkeypatch):
    """A font that comes with matplotlib. It has a script g, which the default lacks, and no Chinese."""
    monkeypatch.setattr(_fonts, "_FALLBACKS", ("Not installed", "STIXGeneral"))
    _fonts._warn_of_boxes.cache_clear()


@pytest.mark.filterwarnings("error")
def test_an_installed_font_supplies_what_is_missing():
    ax = fb.plot_phylo(TREE.replace(tip_label=["\u210a", "b", "c"]), main="Peña")
    ax.figure.savefig(io.BytesIO(), format="png")
    assert ax.texts[0].get_fontfamily() == ["sans-serif", "STIXGeneral"]
    assert ax.title.get_fontfamily() == ["sans-serif"]


@pytest.mark.parametrize(("kind", "n_warnings"), [("png", 1), ("pdf", 1), ("svg", 0)])
def test_a_report_warns_once_if_its_figures_have_boxes(tmp_path, kind, n_warnings):
    with warnings.catch_warnings(record=True) as caught, results_folder(tmp_path, "", kind) as out:
        warnings.simplefilter("always")
        for name in "ab":
            out.figure(name, lambda: fb.plot_phylo(TREE, main="栖息地"))
    assert ["drawn as boxes" in str(warning.message) for warning in caught] == [True] * n_warnings
