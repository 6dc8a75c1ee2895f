"""Random trees, and edits of very large ones."""

from functools import partial

import forebear as fb
from tests.trees import ladder, star
from validation.benchmarks.calls import EDITS, table
from validation.benchmarks.inputs import parts_of
from validation.benchmarks.timing import Row, best_time, in_fresh_python, time_in_r


def rows():
    for name, peer in (("pbtree", "phytools"), ("rcoal", "ape")):
        theirs, _ = time_in_r([peer], "", f"{name}(n = 10000)")
        yield Row(
            f"`{name}`, 10,000 tips", best_time(partial(getattr(fb, name), n=10_000)), peer, theirs, 100
        )
    for shape, tree in (("ladder", ladder(100_000)), ("star", star(100_000))):
        names, times = parts_of(tree) | {"clock": tree}, {}
        for call in table("", EDITS + "midpoint_root(tree)"):
            if shape == "ladder" or call.name != "extract_clade":
                edit = partial(eval, call.ours, names | {call.name: getattr(fb, call.name)})
                times[call.name] = best_time(edit, 0.1)
        slowest = max(times, key=times.get)
        yield Row(
            f"The slowest edit or query, a {shape} of 100,000 tips", times[slowest], note=f"`{slowest}`"
        )
    setup = "import forebear as fb; fb.midpoint_root(fb.drop_tip(fb.pbtree(n=9), 't1'))"
    code = "tree = fb.pbtree(n=1_000_000, rng=1); fb.midpoint_root(fb.drop_tip(tree, tree.tip_label[::2]))"
    seconds, megabytes = in_fresh_python(code, setup)
    yield Row("`pbtree`, `drop_tip` and `midpoint_root`, 1,000,000 tips", seconds, megabytes=megabytes)
