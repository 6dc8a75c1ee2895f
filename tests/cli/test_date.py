"""forebear date, as a user runs it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tskit

from forebear.cli.main import main
from forebear.dating import date, mutation_ages, node_ages, preprocess_ts
from tests.dating.genealogies import RATE, arguments, simulated

TS = simulated()
USUAL = "in.trees out.trees -m 1e-8"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TS.dump("in.trees")


def run(line):
    return main(["date", *line.split()])


def contents():
    return {file: file.is_file() and file.read_bytes() for file in Path().rglob("*")}


def wrote(expected):
    return np.array_equal(tskit.load("out.trees").nodes_time, expected.nodes_time)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("", {"mutation_rate": RATE}),
        ("--rescaling-intervals 0", {"mutation_rate": RATE, "rescaling_intervals": 0}),
        ("--method inside_outside -n 1e4", arguments("inside_outside")),
        ("--method maximization --population-size 10000", arguments("maximization")),
    ],
)
def test_the_command_gives_the_librarys_ages(words, options, capsys):
    assert run(f"{USUAL} {words}") == 0
    assert wrote(date(TS, **options))
    assert set(contents()) == {Path("in.trees"), Path("out.trees")}
    assert capsys.readouterr().out.endswith("Wrote out.trees\n")


def test_tables_and_a_figure():
    assert (
        run(f"{USUAL} --node-ages a/n.csv --mutation-ages a/m.csv --figure a/f.svg --time-units years") == 0
    )
    dated = tskit.load("out.trees")
    for file, ages in (("a/n.csv", node_ages), ("a/m.csv", mutation_ages)):
        pd.testing.assert_frame_equal(pd.read_csv(file, index_col=0), ages(dated), check_dtype=False)
    assert "Age (years)" in Path("a/f.svg").read_text(encoding="utf-8")


def test_a_mask_and_a_rate_map():
    Path("mask.bed").write_text("track name=x\n# uncalled\nchr2\t1000\t30000\tgap\r\n\nchr2 20000 40000\n")
    Path("rates.txt").write_text("chr2 150000 190000 2e-8\nchr2 0 100000 1e-8\n")
    assert run("in.trees out.trees --mask mask.bed --rate-map rates.txt") == 0
    rates = tskit.RateMap(position=[0, 1e5, 1.5e5, 1.9e5, 2e5], rate=[1e-8, np.nan, 2e-8, np.nan])
    assert wrote(date(TS, mutation_rate=rates, mask=[(1000, 40_000)]))


def test_unary_nodes_need_a_choice(capsys):
    ts = simulated(coalescing_segments_only=False)
    ts.dump("in.trees")
    assert run(USUAL) == 2 and "--preprocess" in capsys.readouterr().err
    assert run(f"{USUAL} --preprocess") == 0 and wrote(date(preprocess_ts(ts), mutation_rate=RATE))
    assert run(f"{USUAL} --allow-unary") == 0 and wrote(date(ts, mutation_rate=RATE, allow_unary=True))


def test_a_run_that_did_not_converge_says_so(capsys):
    assert run(f"{USUAL} --max-iterations 1") == 0
    assert "Had not converged" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("in.trees out.trees", "", "--mutation-rate"),
        ("in.trees out.trees -m 0", "", "must be a positive number"),
        (f"{USUAL} --rate-map x", "", "Supply one mutation rate"),
        (f"{USUAL} --method inside_outside", "", "--population-size"),
        (f"{USUAL} -n 100", "", "takes no population size"),
        (f"{USUAL} --method maximization -n 9 --max-iterations 3", "", "only for variational_gamma"),
        ("absent.trees out.trees -m 1", "", "Cannot read absent.trees"),
        ("x out.trees -m 1", "", "x is not a tree sequence"),
        ("x out.trees -m 1", "((a:1,b:1):1,c:2);" * 9, "Supply a .trees file"),
        ("cut.trees out.trees -m 1", "", "cut.trees is not a tree sequence"),
        ("bare.trees out.trees -m 1", "", "no mutations"),
        ("in.trees ./in.trees -m 1", "", "is also an input"),
        (f"{USUAL} --node-ages out.trees", "", "is also another output"),
        ("in.trees . -m 1", "", "is a folder"),
        (f"{USUAL} --node-ages x/n.csv", "", "Cannot write in"),
        (f"{USUAL} --figure ages.doc", "", "must end in .svg"),
        (f"{USUAL} --mask x", "chr1 0 5\nchr1 9 7\n", "Line 2 of x"),
        (f"{USUAL} --mask x", "chrom start end\n", "Begin a heading with #"),
        (f"{USUAL} --mask x", "chr1 0 5\nchr2 0 5\n", "chromosomes 'chr1', 'chr2'"),
        ("in.trees out.trees --rate-map x", "", "has no rates"),
        ("in.trees out.trees --rate-map x", "1 0 5\n", "chromosome start end rate"),
        ("in.trees out.trees --rate-map x", "1 0 5 1\n1 3 9 1\n", "two rates at position 3"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(line, text, message, capsys):
    Path("x").write_text(text)
    Path("out.trees").write_text("an earlier result")
    Path("cut.trees").write_bytes(Path("in.trees").read_bytes()[:9000])
    simulated(rate=0).dump("bare.trees")
    before = contents()
    assert run(line) == 2
    printed = capsys.readouterr()
    assert message in printed.err and printed.err.count("\n") == 1 and not printed.out
    assert contents() == before


def test_an_interruption_leaves_the_earlier_file(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("out.trees").write_text("an earlier result")
    before = contents()
    monkeypatch.setattr("forebear.cli.date.node_ages", interrupt)
    assert run(f"{USUAL} --node-ages n.csv") == 130
    assert contents() == before


@pytest.mark.parametrize("short_by", [300, 20_000])
def test_a_disk_that_fills_leaves_the_earlier_file(short_by):
    resource = pytest.importorskip("resource")
    assert run(USUAL) == 0
    before, room = contents(), Path("out.trees").stat().st_size - short_by
    command = subprocess.run(
        [sys.executable, "-m", "forebear", "date", *USUAL.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (command.returncode, command.stderr) == (
        2,
        "Cannot write all of out.trees. Check that its disk has room.\n",
    )
    assert contents() == before


@pytest.mark.parametrize("figure", ["f.svg", "f.pdf", "f.png"])
def test_only_earlier_results_are_written_over(figure, capsys):
    line = f"{USUAL} --node-ages n.csv --figure {figure}"
    TS.dump("out.trees")
    Path("n.csv").write_text("mine")
    Path(figure).write_text("mine too")
    mine = contents()
    assert run(line) == 0 and capsys.readouterr().err.count("so it is kept as") == 3
    for file in map(Path, ("out.trees", "n.csv", figure)):
        assert file.with_stem(f"{file.stem}.kept1").read_bytes() == mine[file]
    files = set(contents())
    assert run(f"{line} --preprocess") == 0 and set(contents()) == files
    Path("n.csv").write_text(edited := Path("n.csv").read_text() + "a note\n")
    assert run(line) == 0 and set(contents()) == {*files, Path("n.kept2.csv")}
    assert Path("n.kept2.csv").read_text() == edited


def test_the_dating_of_another_chromosome_is_kept():
    date(simulated(rate=2 * RATE), mutation_rate=RATE).dump("out.trees")
    other = Path("out.trees").read_bytes()
    assert run(USUAL) == 0 and Path("out.kept1.trees").read_bytes() == other


@pytest.mark.parametrize("rate", ["1.29e8", "1.29", "1.29e-18"])
def test_ages_beyond_belief_are_queried(rate, capsys):
    assert run(f"in.trees out.trees -m {rate}") == 0
    assert "Check mutation_rate" in capsys.readouterr().err
