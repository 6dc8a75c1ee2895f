"""forebear fit."""

import json

import pandas as pd
import pytest

import forebear as fb
from forebear.cli.main import main
from tests.corhmm.simulated import DATA, data_set

pytestmark = pytest.mark.filterwarnings("ignore::forebear.ForebearWarning")
TREE = str(DATA / "sim_hidden80" / "tree.nwk")


def run(tmp_path, table, *options, tree=TREE):
    table.to_csv(tmp_path / "traits.csv", index=False)
    return main(["fit", tree, str(tmp_path / "traits.csv"), "-o", str(tmp_path / "out"), *options])


def test_the_files_hold_the_numbers_of_the_library(tmp_path):
    tree, table = data_set("sim_hidden80")
    assert run(tmp_path, table) == 0
    models, rates, nodes = (
        pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("models", "rates", "nodes")
    )
    fits = {model: fb.corHMM(tree, table, model=model) for model in ("ER", "ARD")}
    assert models.set_index("model")["AICc"].to_dict() == pytest.approx({m: f.AICc for m, f in fits.items()})
    best = min(fits.values(), key=lambda fit: fit.AICc)
    assert nodes[["p_herb", "p_wood"]].to_numpy() == pytest.approx(best.states.to_numpy())
    assert set(rates["upper"].round(4)) == set(fb.ComputeCI(best, 1.9207).all_ranges.loc["upper_CI"].round(4))
    assert {"states.svg", "model.svg", "report.html"} <= {file.name for file in (tmp_path / "out").iterdir()}


def test_columns_are_fitted_in_turn_and_one_that_cannot_be_is_named(tmp_path):
    table = data_set("sim_hidden80")[1].assign(**{"<i>/..": ["a"] * 30 + ["b"] * 50, "same": "x"})
    assert run(tmp_path, table, "--model", "er") == 0
    record = json.loads((tmp_path / "out" / "fits.json").read_text())
    assert [fit["trait"] for fit in record["fits"]] == list(table.columns[1:3])
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "same" in page and "<i>" not in page


def test_columns_can_be_fitted_together(tmp_path):
    table = data_set("sim_hidden80")[1].assign(second=[0] * 30 + [1] * 50)
    assert run(tmp_path, table, "--together", "--model", "ER") == 0
    assert len(json.loads((tmp_path / "out" / "fits.json").read_text())["fits"][0]["states"]) == 4


def test_of_many_trees_the_best_supported_is_used_and_named(tmp_path, capsys):
    shapes = ["((A:1,C:1):1,(B:1,D:1):1);"] + ["((A:1,B:1):1,(C:1,D:1):1);"] * 2
    (tmp_path / "trees.nwk").write_text("\n".join(shapes))
    table = pd.DataFrame({"species": list("ABCD"), "x": [0, 0, 1, 1]})
    assert run(tmp_path, table, tree=str(tmp_path / "trees.nwk")) == 0
    assert "Of the 3 trees, number 2 was used" in capsys.readouterr().out


def test_a_constant_trait_is_refused_and_nothing_is_written(tmp_path, capsys):
    table = data_set("sim_hidden80")[1].iloc[:, :1].assign(same="x")
    assert run(tmp_path, table) == 2
    assert "'same'" in capsys.readouterr().err and not (tmp_path / "out").exists()


def fit_on(tmp_path, newick, *options):
    (tmp_path / "tree.nwk").write_text(newick)
    table = pd.DataFrame({"species": list("abcdef"), "x": list("ppqqrr")})
    return run(tmp_path, table, "--model", "ER", *options, tree=str(tmp_path / "tree.nwk"))


@pytest.mark.parametrize("rooting", [[], ["--midpoint"], ["--outgroup", "e", "--outgroup", "f"]])
def test_an_unrooted_tree_is_reported_until_it_is_rooted(tmp_path, capsys, rooting):
    assert fit_on(tmp_path, "((a:1,b:1):5,(c:1,d:1):5,(e:1,f:1):9):0.0;", *rooting) == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert ("may be unrooted" in page) == (not rooting)
    assert "each of the 6" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("newick", "mending"),
    [("((a,b),((c,d),(e,f)));", "equal"), ("((a:1,b:1):5,((c:1,d:1):5,(e:1,f:1):5):-1);", "clip")],
)
def test_bad_lengths_have_a_way_out(tmp_path, capsys, newick, mending):
    assert fit_on(tmp_path, newick) == 2
    assert f"--branch-lengths {mending}" in capsys.readouterr().err
    assert fit_on(tmp_path, newick, "--branch-lengths", mending) == 0
    assert json.loads((tmp_path / "out" / "fits.json").read_text())["settings"]["branch_lengths"] == mending


QUICK = {"fit": [], "simmap": ["--nsim", "5"], "axes": ["--samples", "20", "--method", "pivot"]}


@pytest.mark.parametrize("command", QUICK)
def test_states_are_listed_and_slips_and_a_missing_root_are_each_warned_of_once(command, tmp_path, capsys):
    tree, table = data_set("sim_hidden80")
    table = table.set_axis(["species", "habit"], axis=1)
    table["habit"] = ["herb"] * 40 + ["wood"] * 35 + ["woody"] * 2 + ["wood&herb", "no data", "?"]
    fb.write_tree(fb.unroot(tree), tmp_path / "tree.nwk")
    table.to_csv(tmp_path / "traits.csv", index=False)
    files = [str(tmp_path / name) for name in ("tree.nwk", "traits.csv")]
    assert main([command, *files, "-o", str(tmp_path / "out"), "--model", "ER", *QUICK[command]]) == 0
    out, err = capsys.readouterr()
    assert "States of 'habit': herb (40), wood (35), woody (2), herb or wood (1); 2 tips unknown." in out
    assert main(["check", *files]) == 0
    for text in (out + err, capsys.readouterr().out, (tmp_path / "out" / "report.html").read_text("utf-8")):
        assert text.count("(2 times) is close to") == text.count("may be unrooted") == 1


@pytest.mark.parametrize("command", [*QUICK, "check"])
def test_swapped_files_are_called_so(command, tmp_path, capsys):
    data_set("sim_hidden80")[1].to_csv(table := str(tmp_path / "traits.csv"), index=False)
    output = ["-o", str(tmp_path / "out")] * (command != "check")
    assert main([command, table, TREE, *output]) == 2
    assert "look swapped" in capsys.readouterr().err
    (tmp_path / "cut.nwk").write_text("((a:1,b:1")
    for files in ([table, table], [str(tmp_path / "cut.nwk"), TREE], [str(tmp_path / "absent"), TREE]):
        assert main([command, *files, *output]) == 2
        assert "look swapped" not in capsys.readouterr().err
