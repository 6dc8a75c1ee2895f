"""Dating tree sequences, beside tsdate."""

import io
import json
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import msprime
import numpy as np
import tskit

import forebear as fb
from validation.benchmarks.timing import Row, best_time, in_fresh_python
from validation.dating_cases import CASES, METHODS, RATE, SIZE, arguments, infer, simulate

SEED = 101


def measure(program, folder, *jobs):
    """Print the seconds of each ``case:method``, and the most megabytes added so far, after a warm-up."""

    def megabytes(field):
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    module, found = import_module(program), {}
    for method in METHODS:
        module.date(tskit.load(Path(folder, "tiny.trees")), **arguments(method))
    held = megabytes("VmRSS")
    for job in jobs:
        case, method = job.split(":")
        ts, start = tskit.load(Path(folder, f"{case}.trees")), time.perf_counter()
        module.date(ts, **arguments(method))
        found[job] = time.perf_counter() - start, megabytes("VmHWM") - held
    print(json.dumps(found))


def measured(program, folder, *jobs):
    command = [sys.executable, "-W", "ignore", "-m", __spec__.name, program, folder, *jobs]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def repeated(ts, copies):
    """The genome laid end to end, each copy with ancestors of its own. Simulating as much takes minutes."""
    n, tables = ts.num_samples, tskit.TableCollection(copies * ts.sequence_length)
    tables.nodes.set_columns(flags=ts.nodes_flags[:n], time=ts.nodes_time[:n])
    for copy in range(copies):
        shift, ids = copy * ts.sequence_length, np.arange(ts.num_nodes, dtype=np.int32)
        ids[n:] += len(tables.nodes) - n
        tables.nodes.append_columns(flags=ts.nodes_flags[n:], time=ts.nodes_time[n:])
        tables.edges.append_columns(
            ts.edges_left + shift, ts.edges_right + shift, ids[ts.edges_parent], ids[ts.edges_child]
        )
    tables.sort()
    return msprime.sim_mutations(tables.tree_sequence(), RATE, random_seed=SEED)


def rows():
    inputs = {case: simulate(case, SEED) for case in "SMBH"}
    if find_spec("tsinfer"):
        inputs["I"] = fb.preprocess_ts(infer(simulate("I", SEED)))
    files = {"tiny": inputs["S"].keep_intervals([[0, 3e5]]).trim(), "large": repeated(inputs["M"], 20)}
    for method in METHODS:
        fb.date(files["tiny"], **arguments(method))  # compiles
    with tempfile.TemporaryDirectory() as folder:
        for name, ts in (inputs | files).items():
            ts.dump(Path(folder, f"{name}.trees"))
        yield from beside_tsdate(folder, inputs)
        yield from from_a_cold_start(folder)
        yield from at_a_million_edges(folder, inputs["M"], files["large"])
    yield from other_functions(files["large"])
    yield from odd_shapes()


def beside_tsdate(folder, inputs):
    # Memory is a running peak, so tsdate's hungriest jobs go last.
    jobs = [f"{case}:{METHODS[0]}" for case in inputs] + [f"{c}:{m}" for c in "SM" for m in METHODS[:0:-1]]
    theirs = measured("tsdate", folder, *jobs) if find_spec("tsdate") else {}
    for job in jobs:
        case, method = job.split(":")
        ts, (peer_seconds, peer_megabytes) = inputs[case], theirs.get(job, (None, None))
        seconds = best_time(lambda ts=ts, method=method: fb.date(ts, **arguments(method)), 0.5)
        row = Row(
            f"`{method}`, {CASES[case]}", seconds, "tsdate", peer_seconds, 8 if method == METHODS[0] else 20
        )
        row.note = f"{ts.num_edges:,} edges"
        if case == "M" and method != METHODS[0]:
            row.megabytes = measured("forebear", folder, job)[job][1]
            row.note += "; memory added by the call" + (
                f", against {peer_megabytes:,.0f} MB" if theirs else ""
            )
        yield row


def from_a_cold_start(folder):
    source, target = (str(Path(folder, name)) for name in ("S.trees", "out.trees"))
    for method in METHODS[:2]:
        code = f"import forebear, tskit; forebear.date(tskit.load({source!r}), **{arguments(method)})"
        seconds = best_time(lambda code=code: subprocess.run([sys.executable, "-c", code], check=True))
        yield Row(f"Starting Python, to a first result of `{method}`", seconds, limit=3)
    command = [sys.executable, "-m", "forebear", "date", source, target, "-m", str(RATE)]
    yield Row(
        "`forebear date`, small",
        best_time(lambda: subprocess.run(command, check=True, capture_output=True)),
        limit=3,
    )
    words = [
        "date",
        str(Path(folder, "large.trees")),
        target,
        "-m",
        str(RATE),
        "--node-ages",
        f"{target}.csv",
    ]
    seconds, megabytes = in_fresh_python(f"from forebear.cli.main import main; assert main({words}) == 0")
    yield Row("`forebear date --node-ages`, a million edges", seconds, megabytes=megabytes)


def at_a_million_edges(folder, medium, large):
    for method in METHODS:
        base = best_time(lambda method=method: fb.date(medium, **arguments(method)), 0.5) / medium.num_edges
        seconds, megabytes = measured("forebear", folder, f"large:{method}")[f"large:{method}"]
        note = f"{seconds / large.num_edges / base:.2f} times as long an edge as at {medium.num_edges:,}"
        yield Row(f"`{method}`, {large.num_edges:,} edges", seconds, megabytes=megabytes, note=note)


def other_functions(ts):
    from forebear.plot import off_screen

    def figure():
        with off_screen():
            fb.plot_node_ages(dated).figure.savefig(io.BytesIO(), format="png")

    dated = fb.date(ts, mutation_rate=RATE, max_iterations=1, tolerance=0)
    calls = {
        "preprocess_ts": lambda: fb.preprocess_ts(ts),
        "build_prior_grid": lambda: fb.build_prior_grid(ts, SIZE),
        "sites_time_from_ts": lambda: fb.sites_time_from_ts(dated),
        "node_ages": lambda: fb.node_ages(dated),
        "mutation_ages": lambda: fb.mutation_ages(dated),
        "tree_from_tskit": lambda: fb.tree_from_tskit(dated.first()),
        "plot_node_ages": figure,
    }
    for name, call in calls.items():
        yield Row(f"`{name}`, a million edges", best_time(call, 0.05))


def odd_shapes():
    for name, tree in (("ladder", tskit.Tree.generate_comb), ("star", tskit.Tree.generate_star)):
        bare = tree(50_000, span=1e6)
        rate = 0.05 / bare.total_branch_length
        ts = msprime.sim_mutations(bare.tree_sequence, rate, random_seed=SEED)
        for method in METHODS[:2]:
            options = arguments(method) | {"mutation_rate": rate}
            seconds = best_time(lambda ts=ts, options=options: fb.date(ts, **options), 0.05)
            yield Row(f"`{method}`, a {name} of 50,000 samples", seconds)


if __name__ == "__main__":
    measure(*sys.argv[1:])
