"""The command, its report and the figures."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import forebear
from forebear import plot
from forebear.mapping import simulate_states
from tests.trees import ladder, star
from validation import SHARED
from validation.benchmarks.timing import Row, best_time, in_fresh_python, time_in_r
from validation.test_command import SETS, arguments

FIGURES = [
    plot.plot_states,
    plot.plot_axes,
    plot.plot_clustered_phylo,
    plot.plot_raw_recon,
    plot.plot_scores,
    plot.plot_stacked_densities,
    plot.plot_consensus,
    plot.plot_knn_distances,
]


def command(work, words, setup="", **more):
    """A command in a new process, from its first import to its last file."""
    with tempfile.TemporaryDirectory() as folder:
        code = f"from forebear.cli.main import main; assert main({[*words, '-o', folder]!r}) == 0"
        seconds, megabytes = in_fresh_python(
            code, f"import warnings; warnings.simplefilter('ignore')\n{setup}"
        )
    return Row(work, seconds, megabytes=megabytes, **more)


def simulated(n_tips, n_states, rate):
    tree = forebear.pbtree(n=n_tips, scale=1, rng=1)
    Q = rate * (1 - n_states * np.eye(n_states)) / (n_states - 1)
    states = simulate_states(tree, Q, np.full(n_states, 1 / n_states), 1, np.random.default_rng(1))[0]
    return tree, pd.DataFrame(
        {"species": tree.tip_label, "trait": [f"s{state}" for state in states[:n_tips]]}
    )


def on_files(work, trees, traits, name="axes"):
    with tempfile.TemporaryDirectory() as folder:
        forebear.write_tree(trees, tree_file := Path(folder, "tree.nwk"))
        traits.to_csv(traits_file := Path(folder, "traits.csv"), index=False)
        return command(work, [name, str(tree_file), str(traits_file)])


def drawn(draw, *given):
    def as_pdf():
        with plot.off_screen():
            draw(*given).figure.savefig(io.BytesIO(), format="pdf")

    return best_time(as_pdf, 0.3)


def with_pies(tree):
    return plot.nodelabels(pie=np.linspace(0, 1, tree.Nnode), ax=plot.plot_phylo(tree, show_tip_label=False))


def command_rows():
    yield Row("`import forebear`", min(in_fresh_python("import forebear")[0] for _ in range(3)), limit=0.5)
    ask = [sys.executable, "-m", "forebear", "--help"]
    yield Row(
        "`forebear --help`", best_time(lambda: subprocess.run(ask, capture_output=True, check=True), 0.3)
    )
    with tempfile.TemporaryDirectory() as cache:
        setup = f"import os; os.environ['NUMBA_CACHE_DIR'] = os.environ['MPLCONFIGDIR'] = {cache!r}"
        yield command(
            "The first `forebear demo`", ["demo"], setup, limit=45, note="compiles, and lists the fonts"
        )
        yield command("`forebear demo` again", ["demo"], setup)
    for name in SETS if (SHARED / "real").is_dir() else []:
        words, known = arguments(name)
        note = f"{known['n_tips']:,} tips, {len(known['states'])} states; ER, SYM and ARD"
        limit = (
            {"limit": 30, "note": f"{note} on 3 trees; limit 2,000 MB"}
            if known["n_trees"] > 1
            else {"note": note}
        )
        yield command(f"`forebear axes`, {name.replace('_', ' ')}", words, **limit)
    yield on_files("`forebear axes`, 20,000 tips, 3 states", *simulated(20_000, 3, 1))
    for n_tips in (60, 20_000):
        yield on_files(f"`forebear fit`, {n_tips:,} tips, 3 states", *simulated(n_tips, 3, 1), "fit")
    tree, traits = simulated(100, 2, 1)
    stretch = np.random.default_rng(1).lognormal(0, 0.2, (100, len(tree.edge)))
    trees = [tree.replace(edge_length=tree.edge_length * by) for by in stretch]
    yield on_files("`forebear axes`, 100 trees of 100 tips", trees, traits)


def figure_rows():
    note = "drawn and saved as PDF"
    tree = forebear.pbtree(n=5000, rng=1)
    call = (
        'pdf("tree.pdf"); plot(tree, show.tip.label = FALSE); nodelabels(pie = runif(tree$Nnode)); dev.off()'
    )
    theirs, _ = time_in_r(
        ["ape"], 'tree <- read.tree("t.nwk")', call, files={"t.nwk": forebear.write_tree(tree)}
    )
    yield Row(
        "`plot_phylo` and a pie on each node, 5,000 tips", drawn(with_pies, tree), "ape", theirs, note=note
    )
    for name, shape in (("ladder", ladder), ("star", star)):
        yield Row(
            f"`plot_phylo`, a {name} of 100,000 tips", drawn(plot.plot_phylo, shape(100_000)), note=note
        )
    for tree, traits in (forebear.demo_data(), simulated(5000, 4, 0.5)):
        fit = forebear.corHMM(tree, traits, model="ER")
        axes = forebear.reconstruction_axes(fit, k=4, n_seeds=4, rng=1)
        times = {draw.__name__: drawn(draw, axes) for draw in FIGURES}
        times["plot_region"] = drawn(plot.plot_region, forebear.contested_regions(fit)[0])
        times["plotRECON"] = drawn(plot.plotRECON, tree, fit.states)
        slowest = max(times, key=times.get)
        work = f"The {len(times)} figures of states and axes, {tree.Ntip:,} tips"
        yield Row(work, sum(times.values()), note=f"{note}; `{slowest}` takes most, {times[slowest]:.2g} s")


def rows():
    yield from command_rows()
    yield from figure_rows()
