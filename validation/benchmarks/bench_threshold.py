"""The threshold model and Brownian motion."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import forebear as fb
from forebear.threshold._mixing import mixing
from tests.trees import ladder, star
from validation.benchmarks.timing import Row, best_time, in_fresh_python, time_in_r

R_GENERATIONS = 100_000
READ = 'tree <- read.tree("tree.nwk"); data <- read.csv("x.csv"); x <- setNames(data[[2]], data[[1]])'


def in_thirds(tree):
    return pd.qcut(fb.fastBM(tree, rng=1), 3, labels=list("abc"))


def files(tree, x):
    return {"tree.nwk": fb.write_tree(tree), "x.csv": x.to_csv()}


def effective_samples():
    """Both are judged by the same estimator, on the ancestors' liabilities after the default burn-in."""
    tree = fb.read_tree(text=fb.write_tree(fb.pbtree(n=100, scale=1, rng=1)))
    x = in_thirds(tree)
    seconds = best_time(lambda: fb.ancThresh(tree, x, 20_000, rng=1))
    ours = fb.ancThresh(tree, x, 20_000, rng=1).ess.iloc[-tree.Nnode :].median()
    control = "list(sample = 200, print = FALSE, plot = FALSE)"
    with tempfile.TemporaryDirectory() as folder:
        draws = Path(folder, "liab.csv")
        peer, _ = time_in_r(
            ["phytools"],
            f"{READ}; set.seed(1)",
            f"ancThresh(tree, x, ngen = {R_GENERATIONS}, control = {control})",
            files=files(tree, x),
            value=f'{{ write.csv(result$liab, "{draws.as_posix()}", row.names = FALSE); NA }}',
        )
        note = f"{ours:,.0f} in 20,000 generations (median over the ancestors' liabilities)"
        if peer is not None:
            liabilities = pd.read_csv(draws).to_numpy()[:, None, tree.Ntip :]
            theirs = np.median(mixing(liabilities[len(liabilities) // 5 :])[0])
            note += f"; phytools {theirs:.1f} in {R_GENERATIONS:,}, scaled to 1,000"
            peer *= 1000 / theirs
    work = "ancThresh, 100 tips, for 1,000 effective samples"
    return Row(work, seconds * 1000 / ours, "phytools", peer, target=200, note=note)


def rows():
    small = fb.pbtree(n=30, rng=1)
    fb.ancThresh(small, in_thirds(small), 1000, rng=1)  # compiles
    yield effective_samples()
    yield Row(
        "ancThresh, 30 tips, defaults", best_time(lambda: fb.ancThresh(small, in_thirds(small), rng=1), 0.3)
    )
    for work, tree, model in [
        ("1,000 tips", fb.pbtree(n=1000, rng=1), "BM"),
        ("1,000 tips", fb.pbtree(n=1000, rng=1), "OU"),
        ("1,000 tips", fb.pbtree(n=1000, rng=1), "lambda"),
        ("a ladder of 1,000 tips", ladder(1000), "BM"),
        ("a star of 1,000 tips", star(1000), "BM"),
    ]:
        x = in_thirds(tree)
        seconds = best_time(lambda: fb.ancThresh(tree, x, 2000, model=model, rng=1), 0.3)  # noqa: B023
        yield Row(f"ancThresh, {work}, {model}, 2,000 generations", seconds)
    setup = (
        "import warnings, forebear as fb, pandas as pd; warnings.simplefilter('ignore')\n"
        "tree = fb.pbtree(n=10_000, rng=1); x = pd.qcut(fb.fastBM(tree, rng=1), 3, labels=list('abc'))\n"
        "fb.ancThresh(tree, x, 1)"
    )
    seconds, megabytes = in_fresh_python("fb.ancThresh(tree, x, 2000, rng=1)", setup)
    yield Row("ancThresh, 10,000 tips, BM, 2,000 generations", seconds, megabytes=megabytes)
    setup = (
        "import forebear as fb; tree = fb.rcoal(10**6, rng=1); fb.fastAnc(few := fb.rtree(5), fb.fastBM(few))"
    )
    seconds, megabytes = in_fresh_python("fb.fastAnc(tree, fb.fastBM(tree, rng=1), CI=True)", setup)
    yield Row("fastBM and then fastAnc, 1,000,000 tips", seconds, megabytes=megabytes)
