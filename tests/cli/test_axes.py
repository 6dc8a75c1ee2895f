"""forebear axes and forebear demo."""

import csv
import json
import signal

import pandas as pd
import pytest

import forebear
from forebear.cli.main import main
from tests.plot.reading import svg_texts
from tests.report.pages import contents, read_page

TREE = "(((a:1,b:1):1,(c:1,d:1):1):1,((e:1,f:1):1,(g:1,h:1):1):1);"
OTHER_TREE = "(((a:1,c:1):1,(b:1,d:1):1):1,((e:1,f:1):1,(g:1,h:1):1):1);"
TRAITS = "species,habitat\na,wet\nb,wet\nc,wet\nd,wet\ne,dry\nf,dry\ng,dry\nh,dry\n"
QUICK = ["--samples", "30", "--seeds", "2", "--rates", "fitted"]

pytestmark = pytest.mark.filterwarnings("always::forebear.ForebearWarning")


@pytest.fixture
def axes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, tree=TREE, traits=TRAITS):
        (tmp_path / "tree.nwk").write_text(tree, encoding="utf-8")
        (tmp_path / "traits.csv").write_text(traits, encoding="utf-8")
        return main(["axes", "tree.nwk", "traits.csv", "-o", "out", *QUICK, *options])

    return run


def record(folder):
    return json.loads((folder / "fit.json").read_text())


def test_the_demo_finds_competing_histories_and_can_be_run_again_from_its_files(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    printed, demo = capsys.readouterr(), tmp_path / "forebear_demo"
    assert "made up" in printed.out and "was the best by AICc" in printed.out and not printed.err
    found = record(demo)
    assert found["distinct"] and found["explained"] > 0.3 and found["stability"] > 0.7
    assert [row["model"] for row in found["models"]] == ["ER", "ARD"]
    assert pd.read_csv(demo / "axes.csv")["probability"].iloc[1] > 0.2
    assert (
        main(["axes", str(demo / "lizards.nwk"), str(demo / "lizards.csv"), "-o", "again", "--jobs", "1"])
        == 0
    )
    again = contents(tmp_path / "again")
    assert {name for name, content in again.items() if content != (demo / name).read_bytes()} == {
        ".forebear.json",
        "fit.json",
        "report.html",
    }


@pytest.mark.parametrize("command", ["axes", "fit", "simmap"])
def test_figures_are_finished_for_a_journal(axes, tmp_path, command):
    axes("--figure-width", "1mm")  # writes the inputs, and is refused
    options = ["--figure-format", "svg,pdf", "--figure-width", "127mm", "--state-color", "wet=green3"]
    options += ["--state-color", "damp=red", *QUICK * (command == "axes")]
    assert main([command, "tree.nwk", "traits.csv", "-o", "out", *options]) == 0
    figures = {file.stem: file.read_text() for file in tmp_path.glob("out/*.svg")}
    assert figures.keys() == {file.stem for file in tmp_path.glob("out/*.pdf")} != set()
    for name, svg in figures.items():
        assert 'width="360pt"' in svg and "#e69f00" not in svg, name
    assert "#00cd00" in figures["map" if command == "simmap" else "states"]
    assert "A colour was given for 'damp'" in read_page(tmp_path / "out").text


def test_formats_add_up_and_a_chosen_colour_is_not_used_twice(axes, tmp_path):
    assert axes("--figure-format", "svg", "--figure-format", "pdf", "--state-color", "wet=#0072B2") == 0
    assert (tmp_path / "out/states.pdf").exists()
    assert "#e69f00" in (tmp_path / "out/states.svg").read_text()


def test_states_are_renamed_everywhere(axes, tmp_path):
    names = [word for pair in ("wet=marsh", "dry=wet", "icy=cold") for word in ("--state-name", pair)]
    assert axes(*names, traits=TRAITS.replace("h,dry", "h,dry&wet")) == 0
    found = record(tmp_path / "out")
    assert found["states"] == ["marsh", "wet"] and found["settings"]["state_name"]["wet"] == "marsh"
    assert any("names 'icy'" in warning for warning in found["warnings"])
    shown = svg_texts((tmp_path / "out/states.svg").read_text())
    assert "marsh" in shown and "dry" not in shown


@pytest.mark.parametrize("pair", ["wet", "wet=", "wet=NA", "wet=a&b", "?=dry"])
def test_a_new_name_must_be_one_state(axes, capsys, pair):
    with pytest.raises(SystemExit):
        axes("--state-name", pair)
    assert "its new name" in capsys.readouterr().err


def test_a_bad_colour_is_refused_before_the_work(axes, capsys):
    assert axes("--state-color", "wet=gren") == 2
    assert "'gren', which is no colour" in capsys.readouterr().err


def test_gains_and_losses_are_not_reported_for_unordered_states(axes, tmp_path):
    assert axes("--model", "ER", traits=TRAITS.replace("g,dry\nh,dry", "g,icy\nh,icy")) == 0
    page = read_page(tmp_path / "out")
    assert "Changes" in page.texts and "gain" not in page.text.lower().replace("against", "")


def test_the_options_reach_the_analysis(axes, tmp_path):
    options = ["--model", "ard", "--root", "flat", "--method", "pivot", "--axes", "2", "--seed", "7"]
    assert axes(*options, "--figure-format", "pdf") == 0
    found, tree = record(tmp_path / "out"), forebear.read_tree(text=TREE)
    with pytest.warns(forebear.ForebearWarning, match="cannot be identified"):
        fit = forebear.corHMM(tree, forebear.read_traits("traits.csv"), model="ARD", root_p="flat")
    assert found["loglik"] == pytest.approx(fit.loglik)
    assert (found["model"], found["seed"], found["n_axes"], found["settings"]["method"]) == (
        "ARD",
        7,
        2,
        "pivot",
    )
    assert (tmp_path / "out" / "axes.pdf").exists() and not list(tmp_path.glob("out/*.svg"))


def test_hidden_classes_are_summed_over(axes, tmp_path):
    assert axes("--model", "ER", "--rate-classes", "2") == 0
    assert len(record(tmp_path / "out")["states"]) == 4
    assert set(pd.read_csv("out/nodes.csv")["state"]) == {"wet", "dry"}


def test_many_trees_are_averaged_over_unless_one_is_picked(axes, tmp_path, capsys):
    trees = "\n".join([OTHER_TREE, TREE, TREE, TREE])
    assert axes(tree=trees) == 0
    assert "over all 4 trees, and are shown on number 2" in " ".join(capsys.readouterr().out.split())
    assert pd.read_csv("out/nodes.csv")["clade_support"].tolist() == [1, 1, 0.75, 0.75, 1, 1, 1]
    assert "2 are in fewer than 95% of the trees" in read_page(tmp_path / "out").text
    assert axes("--tree", "1", tree=trees) == 0
    assert record(tmp_path / "out")["n_trees"] == 1
    assert forebear.read_tree("out/annotated_tree.nex").tip_label[1] == "c"


def test_a_warning_is_printed_once_and_kept(axes, tmp_path, capsys):
    assert axes(traits=TRAITS + "zebra,dry\n") == 0
    assert capsys.readouterr().err.count("zebra") == 1
    assert "zebra" in read_page(tmp_path / "out").text and "zebra" in record(tmp_path / "out")["warnings"][0]


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ({"traits": "species,habitat\nx,wet\ny,dry\n"}, [], "'x'"),
        ({"tree": TREE.replace("a:1", "a:-1")}, [], "negative"),
        ({"tree": TREE.replace("a:1", "a")}, [], "length"),
        ({"tree": TREE[:30]}, [], "tree.nwk"),
        ({"tree": ""}, [], "tree.nwk"),
        ({"tree": TREE + TREE.replace("a:", "z:")}, [], "same tips"),
        ({"traits": TRAITS.replace("dry", "wet")}, [], "'wet'"),
        ({"traits": "species,mass\n" + "".join(f"{s},{ord(s) / 7}\n" for s in "abcdefgh")}, [], "mass"),
        ({}, ["--column", "diet"], "'habitat'"),
        ({}, ["--tree", "2"], "--tree"),
        ({}, ["--samples", "99999999999"], "limit"),
        ({}, ["--seeds", "99999999999"], "limit"),
        ({}, ["-o", "tree.nwk"], "Cannot write"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(axes, tmp_path, capsys, given, options, message):
    assert axes(*options, **given) == 2
    printed = capsys.readouterr()
    assert message in printed.err and len(printed.err.splitlines()) == 1 and not printed.out
    assert set(contents(tmp_path)) == {"tree.nwk", "traits.csv"}


def test_a_bad_number_is_refused(axes, capsys):
    with pytest.raises(SystemExit, match="2"):
        axes("--axes", "0")
    assert "at least 1" in capsys.readouterr().err


def full_disk(*_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize(
    ("fault", "status"), [(full_disk, 2), (lambda *_: signal.raise_signal(signal.SIGINT), 130)]
)
def test_a_run_that_stops_late_leaves_earlier_results_whole(axes, tmp_path, monkeypatch, fault, status):
    assert axes() == 0
    before = contents(tmp_path / "out")
    monkeypatch.setattr("forebear.report._axes_page._closing", fault)
    assert axes("--model", "ARD") == status
    assert contents(tmp_path / "out") == before


def test_labels_stay_text(axes, tmp_path):
    labels = ["<script>", "=1+1", "$x_1$", "it's"]
    tree = forebear.read_tree(text=TREE).replace(tip_label=[*labels, *"efgh"])
    traits = pd.DataFrame({"species": tree.tip_label, "<i>": sorted(labels * 2)})
    options = ["--model", "ER", "--method", "pivot", "--axes", "2"]
    assert axes(*options, tree=forebear.write_tree(tree), traits=traits.to_csv(index=False)) == 0
    out = tmp_path / "out"
    page = read_page(out)
    assert not {"script", "i"} & set(page.tags) and page.texts[0] == "The history of <i>"
    assert set(labels) <= set(page.texts)
    for figure in ("axes.svg", "states.svg", "clustered_phylo.svg"):
        assert all(svg_texts((out / figure).read_bytes()).count(label) == 2 for label in labels)
    cells = {
        cell
        for file in out.glob("*.csv")
        for row in csv.reader(file.read_text().splitlines())
        for cell in row
    }
    assert {"<script>", "'=1+1", "$x_1$", "it's", "the ancestor of $x_1$ and it's"} <= cells
    assert not any(cell.startswith("=") for cell in cells)
    again = forebear.read_tree(out / "annotated_tree.nex")
    assert again.tip_label == tree.tip_label
    assert [again.annotations[tip]["state"] for tip in range(1, 9)] == traits["<i>"].tolist()
