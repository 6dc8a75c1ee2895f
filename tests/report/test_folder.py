"""A folder of results arrives whole, loses nothing, and keeps text as text."""

import base64
import csv
import json
import re
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot

from forebear import ForebearError, ForebearWarning, plot_phylo
from forebear.report import percent, results_folder, write_csv
from forebear.report._csv import write_histories
from tests.plot.reading import AWKWARD_LABELS, svg_texts
from tests.report.pages import contents, read_page
from tests.trees import ladder


def run(folder, *names, command="axes", text="new", then=None):
    with results_folder(folder, "Title", command=command) as out:
        for name in names:
            out.path(name).write_text(text)
        if then:
            raise then


@pytest.mark.parametrize("fault", [ForebearError("no"), KeyboardInterrupt(), MemoryError()])
def test_a_failed_run_changes_nothing(tmp_path, fault):
    run(tmp_path, "a.csv", text="old")
    before = contents(tmp_path)
    for folder in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(type(fault)):
            run(folder, "a.csv", "b.csv", then=fault)
    assert contents(tmp_path) == before


def test_another_commands_results_are_not_overwritten(tmp_path):
    run(tmp_path, "nodes.csv", text="old")
    before = contents(tmp_path)
    with pytest.raises(ForebearError, match="holds the results of 'forebear axes'"):
        run(tmp_path, "nodes.csv", command="simmap", then=AssertionError("refused too late"))
    assert contents(tmp_path) == before


def test_only_our_own_stale_files_are_removed(tmp_path):
    run(tmp_path, "stale.csv", "edited.csv")
    (tmp_path / "edited.csv").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    run(tmp_path, "a.csv")
    assert set(contents(tmp_path)) == {
        ".forebear.json",
        "a.csv",
        "edited.csv",
        "notes.txt",
        "report.html",
    }


def test_a_users_file_in_the_way_is_kept(tmp_path):
    (tmp_path / "nodes.csv").write_text("mine")
    with pytest.warns(ForebearWarning, match="nodes.kept1.csv"):
        run(tmp_path, "nodes.csv")
    assert [(tmp_path / name).read_text() for name in ("nodes.csv", "nodes.kept1.csv")] == ["new", "mine"]


def test_places_that_cannot_be_written(tmp_path):
    (tmp_path / "a.csv").mkdir()
    (tmp_path / "file").write_text("mine")
    with pytest.raises(ForebearError, match="which is a folder"):
        run(tmp_path, "a.csv")
    with pytest.raises(ForebearError, match="Cannot write"):
        run(tmp_path / "file")
    assert contents(tmp_path) == {"a.csv": None, "file": b"mine"}


def test_the_page_shows_labels_as_text_and_needs_no_other_file(tmp_path):
    labels = [*AWKWARD_LABELS, '"><img src=x>', "{{ 7 * 7 }}", "a &amp; b"]
    words = " ".join(labels)
    with results_folder(tmp_path, words) as out:
        out.finding(words, labels)
        out.heading(words)
        out.bullets(labels)
        out.table(pd.DataFrame([labels], [words], labels), words, index=True)
        out.figure("tree", lambda: plot_phylo(ladder(len(labels)).replace(tip_label=labels)), words)
    page = read_page(tmp_path)
    assert page.texts.count(words) == 8 and all(page.texts.count(label) == 4 for label in labels[1:])
    assert "script" not in page.tags and page.links == ["#part2", "tree.svg"]
    (source,) = page.sources
    assert svg_texts(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))) == labels


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_figures_are_the_same_from_any_thread_and_leave_no_trace(tmp_path, kind, start):
    def save(name):
        with results_folder(tmp_path / name, "Title", kind) as out:
            out.figure("tree", lambda: plot_phylo(ladder(5)))
        return (tmp_path / name / f"tree.{kind}").read_bytes()

    before = pyplot.get_fignums(), dict(matplotlib.rcParams)
    with ThreadPoolExecutor(3) as pool:
        (saved,) = set(pool.map(save, "abc"))
    assert saved.startswith(start)
    assert (pyplot.get_fignums(), dict(matplotlib.rcParams)) == before


def test_json_is_strict_and_has_a_version(tmp_path):
    with results_folder(tmp_path, "", page=False) as out:
        out.json("fit.json", {"Q": np.array([[np.nan, 1]]), "AICc": np.inf, "n": np.int64(3)})
    record = json.loads((tmp_path / "fit.json").read_text())
    assert [record[key] for key in ("format_version", "Q", "AICc", "n")] == [1, [[None, 1]], None, 3]


@given(st.lists(st.text("=+-@1.e ,\"'\t\r\nñx", min_size=1, max_size=5), min_size=1, max_size=4))
def test_no_cell_is_a_formula_and_none_is_changed_otherwise(tmp_path_factory, words):
    file = tmp_path_factory.getbasetemp() / "table.csv"
    write_csv(pd.DataFrame([words], pd.Index(words[:1], name=words[0]), words), file, index=True)
    with file.open(newline="", encoding="utf-8-sig") as stream:
        rows = list(csv.reader(stream))
    assert len(rows) == 2
    for row in rows:
        for cell, word in zip(row, words[:1] + words, strict=True):
            assert cell in (word, f"'{word}")
            if re.match(r"\s*[=+\-@].", cell):
                assert np.isreal(float(cell))
            if word[0] in "1xñ":
                assert cell == word


@given(st.floats(0, 1, exclude_min=True, exclude_max=True))
def test_doubt_is_never_rounded_away(share):
    assert percent(share) not in ("0%", "0.0%", "100%", "100.0%")


def test_a_missing_share_is_left_blank(tmp_path):
    with results_folder(tmp_path, "Title") as out:
        out.table(pd.DataFrame({"weight": [np.nan, 0.5]}), shares=["weight"])
    assert "weight 50%" in read_page(tmp_path).text


@given(st.lists(st.text('=-1 ,"\r\nñx', min_size=1, max_size=4), min_size=3, max_size=3))
def test_streamed_histories_equal_the_plain_table(tmp_path_factory, states):
    fast, slow = (tmp_path_factory.getbasetemp() / name for name in ("fast.csv", "slow.csv"))
    numbers = pd.DataFrame({"draws": [3, 1], "posterior": [0.1, np.nan]}, pd.RangeIndex(1, 3, name="history"))
    state_df = pd.DataFrame([[1, 2, 3], [3, 3, 1]], numbers.index, [5, 6, 7])
    write_histories(numbers, state_df, states, fast)
    write_csv(numbers.join(state_df.map(lambda number: states[number - 1])), slow, index=True)
    assert fast.read_bytes() == slow.read_bytes()
