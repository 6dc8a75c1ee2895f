"""The command, on R's files."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

import forebear as fb
from forebear import ForebearError, write_tree
from forebear.cli.main import main
from rcompat import as_dist, as_matrix, read_rds, serialize, write_rds
from rcompat._command import read_input

SAVED = Path(__file__).parent / "saved"


def loglik(folder, tree, traits, *options):
    assert not main(["fit", str(tree), str(traits), "-o", str(folder), "--model", "ER", *options])
    return json.loads((folder / "fits.json").read_text())["fits"][0]["loglik"]


def test_every_kind_of_r_file_gives_the_fit_of_the_text_files(tmp_path):
    tree, traits = read_rds(SAVED / "tree.rds"), read_rds(SAVED / "traits.rds")
    write_tree(tree, tmp_path / "tree.nwk")
    traits.to_csv(tmp_path / "traits.csv", index=False)
    write_rds(traits.set_index("species"), tmp_path / "rows.rds")
    write_rds(traits.set_index("species")["habitat"].astype("category"), tmp_path / "factor.RDS")
    column = "--column", "habitat"
    expected = loglik(tmp_path / "text", tmp_path / "tree.nwk", tmp_path / "traits.csv", *column)
    calls = [
        (SAVED / "workspace.RData", SAVED / "workspace.RData", *column),
        (SAVED / "trees.rds", tmp_path / "rows.rds", "--tree", "1", *column),
        (SAVED / "tree.rds", tmp_path / "factor.RDS"),
    ]
    for number, call in enumerate(calls):
        assert loglik(tmp_path / str(number), *call) == pytest.approx(expected, abs=1e-6)


def test_maps_serve_as_trees():
    assert read_input(SAVED / "maps.rds", "tree") == [read_rds(SAVED / "tree.rds")] * 3


def test_the_wrong_file_or_several_candidates(tmp_path):
    with pytest.raises(ForebearError, match="holds no tree.* It holds 'data.frame'"):
        read_input(SAVED / "traits.rds", "tree")
    with pytest.raises(ForebearError, match="holds no table.* It holds 'phylo'"):
        read_input(SAVED / "tree.rds", "table")
    write_rds(dict.fromkeys(["dated", "raw"], read_rds(SAVED / "tree.rds")), tmp_path / "two.rds")
    with pytest.raises(ForebearError, match=r"2 objects that could be the tree: '\$dated', '\$raw'"):
        read_input(tmp_path / "two.rds", "tree")


def test_nj_takes_distances_in_each_of_rs_forms(tmp_path, capsys):
    D = fb.cophenetic(fb.rtree(6, rng=1))
    D.to_csv(tmp_path / "d.csv")
    numbered = D.set_axis(list("123456")).set_axis(list("123456"), axis=1)
    forms = [
        (as_dist(D), D),
        (as_matrix(D), D),
        (as_matrix(D.where(np.tri(6, k=-1, dtype=bool))), D),
        (D.reset_index(), D),
        ({"full": as_matrix(2 * D), "d": as_dist(D)}, D),
        (as_dist(D.to_numpy()), numbered),
        (D.to_numpy(), numbered),
    ]
    for saved, meant in forms:
        write_rds(saved, tmp_path / "d.rds")
        assert main(["nj", str(tmp_path / "d.rds")]) == 0
        assert fb.dist_topo(fb.read_tree(text=capsys.readouterr().out), fb.nj(meant), "score") < 1e-9
    assert main(["nj", str(SAVED / "tree.rds")]) == 2
    assert "holds no matrix" in capsys.readouterr().err


@pytest.mark.parametrize("read", [fb.read_tree, fb.read_traits, fb.read_distances, fb.read_simmap])
def test_the_readers_of_text_name_the_reader_of_rs_files(read, tmp_path):
    for file in SAVED.glob("*.rds"):
        with pytest.raises(ForebearError, match=r"rcompat\.read_rds"):
            read(file)
    with pytest.raises(ForebearError, match=r"rcompat\.load_rdata"):
        read(SAVED / "workspace.RData")
    (tmp_path / "tree.txt").write_bytes(gzip.compress(serialize(read_rds(SAVED / "tree.rds"))))
    with pytest.raises(ForebearError, match=r"end its name in \.rds"):
        read(tmp_path / "tree.txt")
