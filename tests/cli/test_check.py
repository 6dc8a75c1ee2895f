"""forebear check, and the reading options that every command shares."""

import argparse

import pytest

from forebear import ForebearError
from forebear.cli._inputs import add_input_arguments, load_inputs
from forebear.cli.main import main

TREE = "((Aus_bus:1,Aus_cus:1)90:1,(Dus_eus:1,(Fus_gus:0.5,Hus_ius:0.5):0.5):1);"
TABLE = """species,diet,mass
Aus bus,seed,1.5
Aus_cus,Seed,2.25
Dus_eus,seed/leaf,7.1
Fus_guss,leaf,0.3
Hus_ius,leaf,9.9
Xus_yus,seed,4.4
"""


@pytest.fixture
def files(tmp_path):
    def write(*texts):
        paths = [tmp_path / name for name, _ in zip(["tree.nwk", "traits.csv"], texts)]
        for path, text in zip(paths, texts):
            path.write_text(text, encoding="utf-8")
        return list(map(str, paths))

    return write


def test_it_says_what_was_understood(files, capsys):
    assert main(["check", *files(TREE, TABLE)]) == 0
    said = " ".join(capsys.readouterr().out.split())
    for words in [
        "5 tips",
        "root to tips 2 (ultrametric)",
        "6 rows, separated by commas; the species are in column 'species'",
        "4 of 5 tips matched",
        "Fus_gus (nearest row: 'Fus_guss')",
        "2 rows with no tip, left out: Fus_guss Xus_yus",
        "'Seed' is read as 'seed'",
        "2 states; 1 tip unknown, 1 with a choice of states 1 leaf 2 seed 1 leaf or seed",
        "'mass' holds continuous measurements",
        "Nothing stands in the way",
    ]:
        assert words in said


@pytest.mark.parametrize(
    ("tree", "words", "fits"),
    [
        ("(a:1,b:-1);", "1 branch of negative length: to tip 'b'", False),
        ("(a:1,b);", "missing or infinite length: to tip 'b'", False),
        ("(a,b);", "No branch lengths", False),
        ("(a:1,b:1);(a:1,b:-1);", "Tree 2: ", False),
        ("(a:1,b:1);(a:1,c:1);", "differ in the tips 'b', 'c'", True),
        ("((a:0,b:0):1,c:1);", "The tips 'a', 'b' differ in state", True),
        ("((a:1):1,b:1,c:1);", "1 polytomy of up to 3 branches, 1 with one child", True),
        ("(a:1,b:2,c:1);", "may be unrooted", True),
        ("((a:1,b:1):1,(c:1,d:999):1);", "over 100 times as long as nine in ten are: to tip 'd'", True),
        ("(a:1,c:1);", "No trait has two states", False),
    ],
)
def test_odd_trees(tree, words, fits, files, capsys):
    assert main(["check", *files(tree, "species,x\na,0\nb,1\nc,0\n")]) == 0
    said = capsys.readouterr().out
    assert words in said
    assert ("To put right before fitting" not in said) == fits


def test_long_lists_are_cut_unless_all_is_asked_for(files, capsys):
    names = files(f"({','.join(f'tip{i}:1' for i in range(40))});", "species,x\ntip0,0\ntip1,1\n")
    main(["check", *names])
    assert "and 18 more" in capsys.readouterr().out
    main(["check", *names, "--all"])
    assert "tip39" in capsys.readouterr().out


def test_labels_are_printed_as_they_are(files, capsys):
    labels = ["<script>", "=1+1", "$x_1$", "it's"]
    main(
        [
            "check",
            *files(
                "(<script>:1,'=1+1':1,$x_1$:1,'it''s':1);", "tip,x\n" + "".join(f"{x},{x}\n" for x in labels)
            ),
        ]
    )
    said = capsys.readouterr().out
    assert "4 of 4 tips matched" in said
    assert all(f"1  {label}\n" in said for label in labels)


def test_a_file_that_cannot_be_read_gives_its_message_alone(files, capsys):
    assert main(["check", *files(TREE, TABLE + "Aus_bus,leaf,1.5\n")]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "'Aus_bus'" in err


def load(*words):
    parser = argparse.ArgumentParser()
    add_input_arguments(parser)
    return load_inputs(parser.parse_args(words))


@pytest.mark.parametrize(
    ("options", "kept"),
    [("--burnin 7", [7, 8, 9]), ("--burnin 50% --thin 3", [5, 8]), ("--burnin 0.2 --thin 2 --tree 2", [4])],
)
def test_choosing_trees(options, kept, files):
    names = files("".join(f"(a:{i},b:1);" for i in range(10)), "species,x\na,0\nb,1\n")
    assert [tree.edge_length[0] for tree in load(*names, *options.split())[0]] == kept


def test_a_choice_that_is_left_open_or_cannot_be_met_is_refused(files):
    names = files("(a:1,b:1);", "species,x,y\na,0,p\nb,1,q\n")
    assert list(load(*names, "--column", "y")[1]) == ["species", "y"]
    with pytest.raises(ForebearError, match=r"(?s)--column NAME.*x +2 states: 0, 1"):
        load(*names)
    with pytest.raises(ForebearError, match="--tree is 2"):
        load(*names, "--tree", "2")
