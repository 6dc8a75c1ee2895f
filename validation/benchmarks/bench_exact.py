"""Exact answers about competing histories.

No other program computes these, so the rows have limits and no peers.
"""

import tracemalloc

import numpy as np

import forebear as fb
from forebear.markov import Chain
from tests.trees import ladder, star
from validation import SHARED
from validation.benchmarks.timing import Row, best_time
from validation.test_exact import mammals_fit, primates_fit

BUDGET = 0.2
SUMMARIES = {
    "top_histories, 100": lambda fit: fb.top_histories(fit, 100, observed=True),
    "joint_entropy": lambda fit: fb.joint_entropy(fit, observed=True, rng=1),
    "scenario_probability": lambda fit: fb.scenario_probability(fit, {fit.tree.Ntip + 1: "s0"}),
    "given_scenario, with its best history": lambda fit: (
        fb.given_scenario(fit, {fit.tree.Ntip + 1: "s0"}).joint
    ),
    "node_dependence": fb.node_dependence,
    "expected_transitions": fb.expected_transitions,
    "origins": lambda fit: fb.origins(fit, "s1"),
    "pivot_axes, 4": lambda fit: fb.pivot_axes(fit, 4).table,
    "contested_regions": fb.contested_regions,
}


def simulated(tree, k, rate_cat=1):
    """The posterior at the true rates, with a change on about one branch in ten and a tenth of the tips unknown."""
    size, rng = k * rate_cat, np.random.default_rng(1)
    Q = rng.uniform(0.5, 1.5, (size, size)) * 0.1 / tree.edge_length.mean() / (size - 1)
    Q -= np.diag(Q.sum(axis=1))
    evidence, names = np.ones((len(tree.edge) + 1, size)), tuple(f"s{i}" for i in range(k))
    root = np.full(size, 1 / size)
    tips = Chain(tree, evidence.copy(), Q, root, names, rate_cat).sample(1, rng)[0, : tree.Ntip]
    known = np.flatnonzero(rng.random(tree.Ntip) < 0.9)
    evidence[known] = np.arange(size) % k == tips[known, None] % k
    return Chain(tree, evidence, Q, root, names, rate_cat)


def fresh(chain):
    """The same posterior with nothing cached, so that each call pays for its own passes."""
    return chain if not isinstance(chain, Chain) else Chain(**chain.__getstate__())


def together(fit):
    fb.contested_regions(fit), fb.joint_entropy(fit), fb.expected_transitions(fit), fb.top_histories(fit, 100)


def timed(work, call, chain, *, peak=False, **fields):
    seconds = best_time(lambda: call(fresh(chain)), BUDGET)
    if peak:
        tracemalloc.start()
        call(fresh(chain))
        fields["megabytes"] = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
    return Row(work, seconds, **fields)


def everything(fit):
    for call in SUMMARIES.values():
        call(fit)


def rows():
    for rate_cat in (1, 2):
        everything(simulated(fb.pbtree(n=30, rng=1), 2, rate_cat))  # compiles
    four = "Regions, entropy, expected changes and the top 100"
    if SHARED.is_dir():
        primates, mammals = primates_fit(), mammals_fit()
        yield timed(
            "Four pivot axes, primates", SUMMARIES["pivot_axes, 4"], primates.estimate.chain, limit=0.05
        )
        yield timed(f"{four}, 5,020 mammals", together, mammals.estimate.chain, limit=5, peak=True)
        for name, fit in (("primates", primates), ("5,020 mammals", mammals)):
            yield timed(f"uncertain_rates, {name}", lambda fit: fb.uncertain_rates(fit, rng=1), fit)
        call = lambda fit: together(fb.uncertain_rates(fit, rng=1))  # noqa: E731
        yield timed(f"{four}, 5,020 mammals, uncertain rates", call, mammals, limit=5, peak=True)

    smaller = timed(f"{four}, 5,000 tips, 4 states", together, simulated(fb.pbtree(n=5000, rng=1), 4))
    large = simulated(fb.pbtree(n=50_000, rng=1), 4)
    larger = timed(f"{four}, 50,000 tips, 4 states", together, large, peak=True)
    larger.note = f"{larger.seconds / smaller.seconds:.1f} times the cost of 5,000 tips"
    yield from (smaller, larger)

    for shape, chain in {
        "50,000 tips, 4 states": large,
        "a ladder of 50,000 tips": simulated(ladder(50_000), 2),
        "a star of 50,000 tips": simulated(star(50_000), 2),
        "2,000 tips, 30 states": simulated(fb.pbtree(n=2000, rng=1), 30),
        "5,000 tips, 2 states in 3 hidden classes": simulated(fb.pbtree(n=5000, rng=1), 2, 3),
    }.items():
        yield timed(f"All nine summaries: {shape}", everything, chain, peak=True)
