"""How long Ctrl-C may have to wait: python -m validation.studies.interrupts [JOB]...

A timer signal stands in for Ctrl-C every 20 ms, through the whole of each long job. The longest gap between
two that are answered is the longest wait. Then the job is run again and really interrupted, part of the way in.
"""

import os
import signal
import sys
import tempfile
import time
import warnings
from functools import cache
from threading import Timer

import numpy as np

import forebear as fb
import rcompat
from tests.trees import ladder
from validation.benchmarks.bench_fit import simulated

LIMIT = 2.0


@cache
def data(n_tips, k=2):
    return simulated(n_tips, k)


@cache
def fit(n_tips, k=2):
    return fb.corHMM(*data(n_tips, k), model="ER")


def trait(n_tips, k=2):
    tree, table = data(n_tips, k)
    return tree, table.set_index("tip")["state"]


def two_traits(n_tips):
    tree, table = data(n_tips)
    return tree, table.assign(second=simulated(tree, 2, seed=2)[1]["state"])


@cache
def maps(n_tips, nsim):
    return fb.make_simmap(*trait(n_tips), nsim=nsim, rng=1)


def distances(n):
    from scipy.spatial.distance import pdist

    return pdist(np.random.default_rng(1).random((n, 8)))


def dating(method):
    from validation.benchmarks.bench_dating import repeated
    from validation.dating_cases import arguments, simulate

    return lambda ts: fb.date(ts, **arguments(method)), repeated(simulate("M", 1), 20)


def written(write, x):
    write(x, file := tempfile.NamedTemporaryFile(dir=".", delete=False).name)  # noqa: SIM115
    return file


def saved(fit):
    fb.plot_states(fit).figure.savefig("states.pdf")


# Each gives a function and its arguments, which are made off the clock.
JOBS = {
    "`corHMM`, 1,000,000 tips, 4 states": lambda: (fb.corHMM, *data(10**6, 4)),
    "`corHMM`, 5,000 tips, 100 states": lambda: (
        lambda *data: fb.corHMM(*data, model="ER"),
        *data(5000, 100),
    ),
    "`fitCorrelationTest`, 5,000 tips": lambda: (fb.fitCorrelationTest, *two_traits(5000)),
    "`corHMMDredge`, 5,000 tips": lambda: (fb.corHMMDredge, *two_traits(5000)),
    "`ComputeCI`, 200,000 tips": lambda: (fb.ComputeCI, fit(200_000)),
    "`uncertain_rates`, 200,000 tips": lambda: (fb.uncertain_rates, fit(200_000)),
    "`compute_joint_ci`, 1,000,000 draws": lambda: (fb.compute_joint_ci, fit(300), 100, 10**6),
    "`reconstruction_axes`, 200,000 tips": lambda: (fb.reconstruction_axes, fit(200_000)),
    "`reconstruction_axes`, 30,000 histories": lambda: (
        lambda fit: fb.reconstruction_axes(fit, max_samples=30_000, n_seeds=2),
        fit(2000),
    ),
    "`contested_regions`, 1,000,000 tips": lambda: (fb.contested_regions, fit(10**6)),
    "`pivot_axes`, 1,000,000 tips": lambda: (fb.pivot_axes, fit(10**6), 4),
    "`top_histories`, 10,000 of 20,000 tips": lambda: (fb.top_histories, fit(20_000), 10_000),
    "`make_simmap`, 10,000 maps of 20,000 tips": lambda: (fb.make_simmap, *trait(20_000), "ER", 10_000),
    '`make_simmap`, `Q="mcmc"`': lambda: (fb.make_simmap, *trait(2000), "ARD", 1000, "mcmc"),
    "`describe_simmap`, 10,000 such maps": lambda: (fb.describe_simmap, maps(20_000, 10_000)),
    "`write_simmap`, 200 such maps": lambda: (fb.write_simmap, maps(20_000, 10_000)[:200], "maps.tre"),
    "`read_simmap`, 100 such maps": lambda: (
        fb.read_simmap,
        written(fb.write_simmap, maps(20_000, 10_000)[:100]),
    ),
    "`write_rds`, 100 such maps": lambda: (rcompat.write_rds, maps(20_000, 10_000)[:100], "maps.rds"),
    "`read_rds`, 100 such maps": lambda: (
        rcompat.read_rds,
        written(rcompat.write_rds, maps(20_000, 10_000)[:100]),
    ),
    "`parameter_recovery`, 20,000 tips": lambda: (fb.parameter_recovery, data(20_000)[0], [[0, 1], [1, 0]]),
    "`ancThresh`, 20,000 tips": lambda: (fb.ancThresh, *trait(20_000), 2000),
    "`read_tree`, 2,000,000 tips": lambda: (fb.read_tree, written(fb.write_tree, ladder(2 * 10**6))),
    "`read_traits`, 1,000,000 rows": lambda: (
        fb.read_traits,
        written(lambda table, file: table.to_csv(file, index=False), data(10**6)[1]),
        data(10**6)[0],
    ),
    "`cophenetic`, 20,000 tips": lambda: (fb.cophenetic, data(20_000)[0]),
    "`nj`, 20,000 taxa": lambda: (fb.nj, distances(20_000)),
    "`variational_gamma`, 1,000,000 edges": lambda: dating("variational_gamma"),
    "`inside_outside`, 1,000,000 edges": lambda: dating("inside_outside"),
    "`plot_states` as PDF, 200,000 tips": lambda: (saved, fit(200_000)),
}


def longest_wait(function, *arguments):
    """Seconds for the whole job, the longest gap, and where that ended."""
    start = last = time.perf_counter()
    longest = (0.0, "")

    def answer(_, frame):
        nonlocal last, longest
        while frame.f_back and not frame.f_globals["__name__"].startswith(("forebear", "rcompat")):
            frame = frame.f_back
        frame = frame.f_back if frame.f_globals["__name__"] == "forebear._kernel" else frame
        now = time.perf_counter()
        last, longest = now, max(longest, (now - last, f"{frame.f_globals['__name__']}:{frame.f_lineno}"))

    signal.signal(signal.SIGALRM, answer)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    function(*arguments)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return time.perf_counter() - start, *longest


def time_to_stop(after, function, *arguments):
    """Seconds from Ctrl-C until the call has returned and its threads are idle; NaN if it finished first."""
    timer, start = Timer(after, os.kill, [os.getpid(), signal.SIGINT]), time.perf_counter()
    try:
        timer.start()
        function(*arguments)
        timer.cancel()
        return np.nan
    except KeyboardInterrupt:
        busy = time.process_time() - 1
        while time.process_time() - busy > 0.01:
            busy = time.process_time()
            time.sleep(0.05)
        return time.perf_counter() - 0.05 - start - after


def main(chosen):
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell makes a background job ignore it
    print("| Job | Whole, s | Longest wait, s | Stopped in, s |\n|---|---|---|---|")
    for name, job in JOBS.items():
        if not chosen or any(word in name for word in chosen):
            call = job()
            whole, wait, where = longest_wait(*call)
            stop = time_to_stop(0.3 * whole, *call)
            late = f" **in {where}**" * (wait > LIMIT)
            print(f"| {name} | {whole:.1f} | {wait:.2f}{late} | {stop:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[1:])
