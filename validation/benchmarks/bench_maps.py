"""Stochastic maps, and the fits of phytools and ape."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import forebear as fb
from validation.benchmarks.timing import Row, best_time, in_fresh_python, time_in_r

IN_R = 'tree <- read.tree("tree.nwk"); d <- read.csv("x.csv"); x <- setNames(d[[2]], d[[1]]); set.seed(1)'
Q_IN_R = "Q <- (1 - 3 * diag(3)) / 2; dimnames(Q) <- rep(list(paste0('s', 1:3)), 2)"
IN_PYTHON = """
import warnings; warnings.simplefilter("ignore")
import forebear as fb
from tests.trees import ladder, star
from validation.benchmarks.bench_maps import rates, saved, simulated, yule
fb.describe_simmap(fb.make_simmap(*simulated(fb.pbtree(n=25, scale=1, rng=1)), nsim=2))
"""


def rates(k, total=1.0):
    """Equal rates among k states, each left at ``total``."""
    names = [f"s{state + 1}" for state in range(k)]
    return pd.DataFrame((1 - k * np.eye(k)) * total / (k - 1), names, names)


def simulated(tree, k=3, total=1.0):
    return tree, fb.sim_Mk(tree, rates(k, total), rng=4).astype(str)


def yule(n, k=3):
    return simulated(fb.pbtree(n=n, scale=1, rng=4), k)


def in_r(data, call, before=""):
    files = {"tree.nwk": fb.write_tree(data[0]), "x.csv": data[1].to_csv()}
    return time_in_r(["phytools"], f"{IN_R}; {before}", call, files=files, budget=0.3)[0]


def targets():
    small, large = yule(25), yule(1000)
    ours = best_time(lambda: fb.make_simmap(*small, nsim=200), 0.5)
    theirs = in_r(small, "make.simmap(tree, x, nsim = 200, message = FALSE)")
    yield Row("`make_simmap`, 200 maps of 25 tips, SYM fit included", ours, "phytools", theirs, 200)

    Q = rates(3)
    theirs = in_r(large, "make.simmap(tree, x, nsim = 5, Q = Q, message = FALSE)", Q_IN_R)
    ours = best_time(lambda: fb.make_simmap(*large, nsim=1000, Q=Q), 0.5)
    note = "phytools: 5 maps, times 200"
    yield Row(
        "`make_simmap`, 1,000 maps of 1,000 tips, Q given",
        ours,
        "phytools",
        theirs and 200 * theirs,
        2000,
        note=note,
    )

    code = "fb.describe_simmap(fb.make_simmap(*data, nsim=1000))"
    seconds, peak = in_fresh_python(code, f"{IN_PYTHON}\ndata = yule(10_000)")
    yield Row(
        "1,000 maps of 10,000 tips, with their summary", seconds, limit=10, megabytes=peak, note="limit 1 GB"
    )


def small_jobs():
    data = tree, trait = yule(100)
    for work, ours in {
        '100 maps, `Q="mcmc"`': lambda: fb.make_simmap(*data, nsim=100, Q="mcmc"),
        "10 maps on each of 20 trees": lambda: fb.make_simmap([tree] * 20, trait, nsim=10),
    }.items():
        yield Row(f"`make_simmap`, {work}, 100 tips", best_time(ours, 0.2))


def saved(ax):
    ax.figure.savefig(io.BytesIO(), format="png")


LADDER = "tree, x = simulated(ladder(100_000), 4, 0.3)"
MAPS = "maps = fb.make_simmap(*yule(10_000, 2), nsim=1000)"
LARGE = [
    (
        "100 maps and summary, ladder of 100,000",
        LADDER,
        "fb.describe_simmap(fb.make_simmap(tree, x, nsim=100))",
    ),
    (
        "100 maps and summary, star of 100,000",
        "tree, x = simulated(star(100_000))",
        "fb.describe_simmap(fb.make_simmap(tree, x, nsim=100, Q=rates(3)))",
    ),
    (
        "1,000 maps and summary, 40 states, 2,000 tips",
        "data = yule(2000, 40)",
        "fb.describe_simmap(fb.make_simmap(*data, 'ER', 1000))",
    ),
    (
        "100 maps of 1,000 tips with 100 changes a branch",
        "tree, x = yule(1000); Q = rates(3, 200_000 / tree.edge_length.sum())",
        "fb.make_simmap(tree, x, nsim=100, Q=Q)",
    ),
    (
        "`ace`, `ancr` (joint), `rerootingMethod`, ladder of 100,000",
        LADDER,
        "fb.ancr(fb.ace(x, tree, 'd'), 'joint'); fb.rerootingMethod(tree, x)",
    ),
    (
        "`sim_history`, `sim_Mk`, `rTraitDisc`, `to_matrix`, ladder of 100,000",
        LADDER,
        "fb.sim_history(tree, rates(4)); fb.sim_Mk(tree, rates(4)); fb.rTraitDisc(tree); fb.to_matrix(x)",
    ),
    ("`fitpolyMk`, 10,000 tips", "tree, x = yule(10_000)", "fb.fitpolyMk(tree, x.replace({'s3': 's1+s2'}))"),
    (
        "`parameter_recovery`, 25 fits of 10,000 tips",
        "tree, x = yule(10_000)",
        "fb.parameter_recovery(tree, rates(3), nsim=5)",
    ),
    (
        "`densityMap`, `countSimmap`, `getStates`, 1,000 maps of 10,000 tips",
        MAPS,
        "fb.densityMap(maps, plot=False); fb.countSimmap(maps); fb.getStates(maps)",
    ),
    ("`write_simmap`, 20 maps of 10,000 tips", MAPS, "fb.write_simmap(maps[:20])"),
    (
        "`read_simmap`, 20 maps of 10,000 tips",
        f"{MAPS}; text = fb.write_simmap(maps[:20])",
        "fb.read_simmap(text=text)",
    ),
    (
        "Map, density and pies of 10,000 tips, drawn and saved",
        MAPS,
        "for one in maps[0], fb.densityMap(maps, plot=False), fb.describe_simmap(maps): saved(one.plot())",
    ),
]


def command(n):
    tree, trait = yule(n)
    with tempfile.TemporaryDirectory() as folder:
        files = [str(Path(folder, name)) for name in ("tree.nwk", "x.csv", "out")]
        fb.write_tree(tree, files[0])
        trait.rename_axis("species").rename("x").to_csv(files[1])
        words = ["simmap", *files[:2], "-o", files[2]]
        seconds, peak = in_fresh_python(f"from forebear.cli.main import main; assert not main({words})")
    return Row(f"`forebear simmap`, 1,000 maps of {n:,} tips", seconds, megabytes=peak, note="with imports")


def rows():
    yield from targets()
    yield from small_jobs()
    for work, setup, code in LARGE:
        seconds, peak = in_fresh_python(code, f"{IN_PYTHON}\n{setup}")
        yield Row(work, seconds, megabytes=peak)
    yield from map(command, (60, 5000))
