"""Two cores against one.

The peer is forebear with ``n_jobs=1``.
"""

from functools import partial

from joblib.externals.loky import get_reusable_executor

import forebear as fb
from validation.benchmarks.bench_fit import simulated
from validation.benchmarks.timing import Row, best_time


def jobs():
    tree, table = simulated(2000, 4)
    fit, Q = fb.corHMM(*fb.demo_data(), model="ER"), [[0, 0.2], [0.1, 0]]
    trees = [fb.pbtree(n=2000, rng=seed) for seed in range(40)]
    yield "1,000 clustering seeds", partial(fb.reconstruction_axes, fit, n_seeds=1000, rng=1)
    yield "100 restarts, 2,000 tips", lambda n_jobs: fb.corHMM(tree, table, nstarts=100, n_cores=n_jobs)
    yield "50,000 maps of 2,000 tips", partial(fb.make_simmap, tree, table, nsim=50_000, rng=1)
    for n_tips, nsim in ((2000, 50), (10_000, 30), (50, 1000), (2000, 600)):
        job = partial(fb.parameter_recovery, fb.pbtree(n=n_tips, rng=1), Q, nsim=nsim, rng=1)
        yield f"Recovery, {5 * nsim:,} fits of {n_tips:,} tips", job
    yield "A fit and maps on each of 40 trees", partial(fb.make_simmap, trees, table, nsim=100, rng=1)


def rows():
    for name, job in jobs():
        one = best_time(partial(job, n_jobs=1), 2)
        yield Row(name, best_time(partial(on_two_cores, job), 1 if one > 10 else 3), "one core", one, 1.7)


def on_two_cores(job):
    """Any processes are stopped afterwards, so that each call pays for starting them."""
    job(n_jobs=2)
    get_reusable_executor().shutdown(kill_workers=True)
