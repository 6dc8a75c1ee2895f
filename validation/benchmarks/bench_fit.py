"""Fitting and reconstruction.

Pure-birth trees, with traits simulated under unequal rates.
"""

import tempfile
import time

import numpy as np

import forebear as fb
from forebear.markov import Model, fit_model, index_matrix
from forebear.traits import code_table
from tests.trees import ladder, star
from validation import SHARED
from validation.benchmarks.timing import Row, best_time, in_fresh_python, time_in_r

READ = "tree <- ape::read.tree('tree.nwk'); d <- read.csv('traits.csv'); x <- setNames(d[[2]], d[[1]])"


def simulated(tree, k, seed=1, speed=0.2):
    tree = fb.pbtree(n=tree, rng=seed) if isinstance(tree, int) else tree
    rates = np.random.default_rng(seed).uniform(0.5, 1.5, (k, k)) * speed / (k - 1)
    return tree, fb.simMarkov(tree, rates, np.ones(k), rng=seed).TipStates.reset_index()


def in_r(package, tree, table, call, value="NA"):
    files = {"tree.nwk": fb.write_tree(tree), "traits.csv": table.to_csv(index=False)}
    return time_in_r([package], READ, call, files=files, value=value)


def gain(ours, theirs):
    return "" if theirs is None else f"our log-likelihood less theirs: {ours - theirs:+.3f}"


def beside(work, call, package, tree, table, peer_call, value="NA", **more):
    loglik = getattr(call(), "loglik", None)
    seconds, theirs = in_r(package, tree, table, peer_call, value)
    note = gain(loglik, theirs)
    return Row(work, best_time(call), package, seconds, note=note, **more)


def castor_fit(tree, table, k):
    """Its seconds, and the exact log-likelihood of its rates: the one that it reports is approximate."""
    with tempfile.NamedTemporaryFile() as saved:
        call = f"fit_mk(tree, {k}, x, rate_model = 'ARD', root_prior = 'flat')"
        save = f"{{write(result$transition_matrix, '{saved.name}', 1); NA}}"
        seconds, _ = in_r("castor", tree, table, call, save)
        if seconds is None:
            return None, None
        return seconds, fb.corHMM(tree, table, root_p=None, p=np.loadtxt(saved.name).reshape(k, k).T).loglik


def fits():
    for n, k, target in ((1000, 2, 3), (1000, 4, 10), (10_000, 4, 10)):
        tree, table = simulated(n, k)
        call = lambda tree=tree, table=table: fb.corHMM(tree, table, root_p=None)  # noqa: E731
        work = f"ARD fit, {n:,} tips, {k} states"
        seconds, theirs = castor_fit(tree, table, k)
        note = gain(call().loglik, theirs)
        yield Row(work, best_time(call), "castor", seconds, target, note=note)
        if k == 2:
            peer = "corHMM(tree, d, 1, root.p = NULL)"
            yield beside(work, call, "corHMM", tree, table, peer, "result$loglik", target=1000)
    one_start = lambda: fit_model(Model(tree, code_table(tree, table), index_matrix(4, "ARD")), n_starts=1)  # noqa: E731
    yield Row("The same, from one start", best_time(one_start), "castor", seconds, 20)
    tree, table = simulated(200, 2)
    call, peer = lambda: fb.corHMM(tree, table, 2), "corHMM(tree, d, 2)"
    yield beside(
        "Two hidden classes, 200 tips", call, "corHMM", tree, table, peer, "result$loglik", target=100
    )


def reconstructions():
    tree, table = simulated(100_000, 4)
    call = lambda: fb.ancRECON(tree, table, [0.07], "marginal", model="ER").lik_anc_states  # noqa: E731
    castor = "asr_mk_model(tree, x, 4, transition_matrix = 0.07 - diag(0.28, 4), root_prior = 'flat')"
    yield beside("Marginal states, 100,000 tips, 4 states", call, "castor", tree, table, castor, target=3)
    for n in (1000, 10_000):
        tree, table = simulated(n, 2)
        call = lambda tree=tree, table=table: fb.ancRECON(tree, table, [0.2, 0.1], "joint").lik_anc_states  # noqa: E731
        peer = "ancRECON(tree, d, c(0.2, 0.1), 'joint', 1)"
        yield beside(f"Joint states, {n:,} tips", call, "corHMM", tree, table, peer, target=500)


def comparisons():
    folder = SHARED / "reference" / "data" / "primates"
    primates = fb.read_tree(folder / "tree.nwk"), fb.read_traits(folder / "traits.csv")
    tree, table = simulated(200, 2)
    table["second"] = simulated(tree, 2, seed=2)[1]["state"]
    work = {
        "`fitCorrelationTest`, primates": (lambda: fb.fitCorrelationTest(*primates), 2),
        "`corHMMDredge`, two binary traits, 200 tips": (lambda: fb.corHMMDredge(tree, table), 10),
    }
    for name, (call, limit) in work.items():
        yield Row(name, best_time(call, 0.3), limit=limit)


def shapes():
    unknown = simulated(5000, 3)
    unknown[1]["state"] = unknown[1]["state"].where(np.arange(5000) % 5 == 0)
    work = {
        "ARD fit, ladder of 10,000 tips, 3 states": (simulated(ladder(10_000), 3), {}),
        "ARD fit, star of 10,000 tips, 3 states": (simulated(star(10_000), 3, speed=2), {}),
        "ARD fit, 5,000 tips of which 80% are unknown": (unknown, {}),
        "ER fit, 1,000 tips, 40 states": (simulated(1000, 40, speed=0.5), {"model": "ER"}),
        "SYM fit, 1,000 tips, 20 states": (simulated(1000, 20, speed=0.5), {"model": "SYM"}),
        "ARD fit, 1,000 tips, 20 states": (simulated(1000, 20, speed=0.5), {}),
        "ARD fit, 1,000 tips, 3 classes of 4 states": (simulated(1000, 4), {"rate_cat": 3}),
    }
    fb.corHMM(*simulated(100, 12, speed=2), model="ER")
    for name, (data, options) in work.items():
        yield Row(name, best_time(lambda data=data, options=options: fb.corHMM(*data, **options), 0.2))
    tiny = [
        data for data in (simulated(20, 2, seed, 1) for seed in range(1100)) if data[1]["state"].nunique() > 1
    ]
    start = time.perf_counter()
    for data in tiny[:1000]:
        fb.corHMM(*data, model="ER")
    yield Row("1,000 ER fits of 20 tips", time.perf_counter() - start)
    setup = f"from {__name__} import *; fb.corHMM(*simulated(100, 2)); data = simulated(10**6, 2)"
    seconds, megabytes = in_fresh_python("fb.corHMM(*data).states", setup)
    yield Row("ARD fit, 1,000,000 tips, 2 states", seconds, megabytes=megabytes, note="limit 2,000 MB")


def rows():
    for part in (fits, reconstructions, comparisons, shapes):
        yield from part()
