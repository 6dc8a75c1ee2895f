"""Reading and writing trees, trait tables and distance matrices."""

import contextlib
import gzip
import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import forebear as fb
from forebear.cli.main import main
from forebear.traits import code_table
from tests.trees import random_tree, star
from validation.benchmarks.timing import Row, best_time, in_fresh_python, time_in_r

WARM = (
    "import forebear as fb; t = fb.read_tree(text='((a:1,b:1):1,c:2);'); fb.write_tree(fb.drop_tip(t, ['a']))"
)


def ladder_text(n_tips):
    return "(" * (n_tips - 1) + "t0:1" + "".join(f",t{i}:{i}.25):0.125" for i in range(1, n_tips)) + ";"


def posterior_text(n_trees, n_tips):
    """As BEAST writes it: a translate table, and a rate on every branch."""
    tree = random_tree(n_tips, 1)
    rates = np.random.default_rng(1).random(2 * n_tips)
    tree = tree.replace(annotations={node: {"rate": rates[node]} for node in range(1, 2 * n_tips)})
    *head, line, end = fb.write_nexus(tree).split("\n")
    return "\n".join([*head, *[line] * n_trees, end])


def trait_frame(tree, n_traits=3):
    rng = np.random.default_rng(2)
    names = [name.replace("_", " ") for name in rng.permutation(tree.tip_label).tolist()]
    words = np.array(["seed", "leaf", "fruit", "seed/leaf", "NA"])
    return pd.DataFrame(
        {"species": names} | {f"trait{i}": rng.choice(words, tree.Ntip) for i in range(n_traits)}
    )


def tree_rows(folder, big):
    file = folder / "tree.nwk"
    for shape, text, target in [
        ("random", fb.write_tree(big, digits=10), 2),
        ("ladder", ladder_text(100_000), None),
    ]:
        file.write_text(text + "\n")
        ours = best_time(lambda: fb.read_tree(file), 0.5)
        peer, call = ("castor", f"read_tree(file = '{file}')") if target else ("ape", f"read.tree('{file}')")
        theirs, _ = time_in_r([peer], "", call, budget=0.5)
        yield Row(f"read_tree, 100,000 tips, {shape}", ours, peer, theirs, target=target)
    quoted = star(100_000).replace(
        tip_label=[f"Genus sp. {i} (Peña's 'north', 2)" * 3 for i in range(100_000)]
    )
    fb.write_tree(quoted, file)
    yield Row("read_tree, a star of 100,000 long quoted names", best_time(lambda: fb.read_tree(file), 0.5))
    file.write_text(ladder_text(10))
    yield Row("read_tree, 10 tips", best_time(lambda: fb.read_tree(file), 0.2))

    ours = best_time(lambda: fb.write_tree(big, file, digits=10), 0.5)
    theirs, _ = time_in_r(["ape"], f"tree <- read.tree('{file}')", "write.tree(tree, 'out.nwk')", budget=0.1)
    yield Row("write_tree, 100,000 tips", ours, "ape", theirs)
    yield Row("write_nexus, 100,000 tips", best_time(lambda: fb.write_nexus(big, file), 0.5))

    for n_tips in (100_000, 1_000_000):
        file.write_text(ladder_text(n_tips))
        work = f"t = fb.read_tree(r'{file}'); fb.write_tree(fb.drop_tip(t, t.tip_label[::2]), r'{file}.out')"
        seconds, megabytes = in_fresh_python(work, WARM)
        yield Row(
            f"Read, prune and write a ladder of {n_tips:,} tips",
            seconds,
            megabytes=megabytes,
            note="under 2 GB",
        )


def posterior_rows(folder):
    file = folder / "sample.trees"
    file.write_text(posterior_text(500, 200))
    theirs, _ = time_in_r(["ape"], "", f"read.nexus('{file}')", budget=0.1)
    yield Row(
        "read_tree, 500 annotated trees of 200 tips",
        best_time(lambda: fb.read_tree(file), 0.5),
        "ape",
        theirs,
    )
    file.write_bytes(gzip.compress(posterior_text(10_000, 200).encode(), 1))
    seconds, megabytes = in_fresh_python(f"fb.read_tree(r'{file}', burnin=0.25, thin=75)", WARM)
    yield Row(
        "read_tree, 100 of 10,000 such trees, gzipped", seconds, megabytes=megabytes, note="200 MB of text"
    )


def table_rows(folder, big):
    file, tree_file = folder / "traits.csv", folder / "tree.nwk"
    small, middling = random_tree(60), random_tree(5_000)
    for tree, n_traits in [(small, 3), (random_tree(300), 1_000), (big, 3)]:
        trait_frame(tree, n_traits).to_csv(file, index=False)
        seconds = best_time(lambda tree=tree: fb.read_traits(file, tree), 0.3)
        yield Row(f"read_traits, {tree.Ntip:,} rows of {n_traits:,} traits", seconds)
    frame = trait_frame(big, 1)
    yield Row("Coding a DataFrame of 100,000 shuffled rows", best_time(lambda: code_table(big, frame), 0.3))
    fb.write_tree(big, tree_file)
    trait_frame(big).replace(r"7$", "7x", regex=True).to_csv(file, index=False)
    setup = f"{WARM}\nfrom forebear.cli.main import main; import forebear.cli.check"
    seconds, megabytes = in_fresh_python(f"main(['check', r'{tree_file}', r'{file}'])", setup)
    yield Row("forebear check, 100,000 tips, a tenth of them misspelled", seconds, megabytes=megabytes)
    fb.write_tree(small, tree_file)
    trait_frame(small).to_csv(file, index=False)
    with contextlib.redirect_stdout(io.StringIO()):
        seconds = best_time(lambda: main(["check", str(tree_file), str(file)]), 0.3)
    yield Row("forebear check, 60 tips", seconds)
    book = folder / "traits.xlsx"
    trait_frame(middling).to_excel(book)
    yield Row("read_traits, a workbook of 5,000 rows", best_time(lambda: fb.read_traits(book, middling), 0.3))


def distance_rows(folder, n_taxa=1_500):
    file = folder / "distances.txt"
    points = np.random.default_rng(3).random(n_taxa)
    form = ",%.6f" * n_taxa
    rows = [f"t{i}" + form % tuple(np.abs(points - point).tolist()) for i, point in enumerate(points)]
    file.write_text("\n".join([str(n_taxa), *rows]).replace(",", " "))
    yield Row(f"read_distances, PHYLIP, {n_taxa:,} taxa", best_time(lambda: fb.read_distances(file), 0.5))
    file.write_text("".join(f"t{i}\tt{j}\t{i + j}\n" for i in range(400) for j in range(i)))
    yield Row("read_distances, 400 taxa, a pair to a row", best_time(lambda: fb.read_distances(file), 0.3))


def rows():
    big = random_tree(100_000)
    big = big.replace(tip_label=[f"Genus_{name}" for name in big.tip_label])
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings():
        warnings.simplefilter("ignore", fb.ForebearWarning)
        folder = Path(name)
        yield from tree_rows(folder, big)
        yield from posterior_rows(folder)
        yield from table_rows(folder, big)
        yield from distance_rows(folder)
