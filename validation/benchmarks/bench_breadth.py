"""Every public function, on 50 tips and on 2,000.

Figures are drawn and saved as PDF. Each call gets fresh copies of its trees and fits, with nothing computed yet.
``python -m validation.benchmarks.bench_breadth NAME...`` times only those functions.
"""

import io
import logging
import pickle
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from contextlib import chdir
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

import forebear as fb
import rcompat
from forebear.plot import off_screen
from validation.benchmarks.calls import CALLS
from validation.benchmarks.inputs import IN_R, made, runnable
from validation.benchmarks.timing import best_time, figure, has_r_package

SIZES, BUDGET = (50, 2000), 0.1
PATIENCE = 2  # seconds, or ten times ours, after which R is stopped
HEADER = "| Function | Peer | Small, ms | Ratio | Large, ms | Ratio | Added MB |\n" + "|---" * 7 + "|"
COPIED = ("tree", "clock", "bushy", "loose", "other", "fit", "timed", "equal", "joint", "mk", "penalised")
TIMER_IN_R = f"""
for (i in 1:5000) drop.tip(rtree(20), 1)  # R is slow until it has been through its heap once
best <- function(number, call, patience) {{
  for (name in all.vars(call)) get0(name, globalenv())
  times <- c(); began <- Sys.time()
  stopped <- tryCatch({{
    while (sum(times) < {BUDGET} || (length(times) < 4 && sum(times) < 1)) {{  # early calls may compile
      setTimeLimit(elapsed = patience)
      start <- Sys.time(); eval(call, globalenv()); end <- Sys.time()
      times <- c(times, as.numeric(end - start, units = 'secs'))
    }}
    FALSE
  }}, error = function(error) TRUE)
  setTimeLimit(); graphics.off()
  late <- as.numeric(Sys.time() - began, units = 'secs') >= patience
  seconds <- if (!stopped && min(times) < patience) min(times) else if (late) -patience else 'nan'
  cat(number, seconds, '\\n', file = 'times', append = TRUE)
}}
"""


def prepared(call, names):
    """A function that sets up the call, and returns it ready to be timed."""
    code = compile(call.ours, call.name, "eval")
    scope = {name: getattr(fb, name) for name in code.co_names if name in fb.__all__}
    scope |= names | {"rcompat": rcompat}
    frozen = pickle.dumps({name: names[name] for name in COPIED if name in code.co_names})

    def as_pdf(scope):
        with off_screen():
            np.ravel(eval(code, scope))[0].figure.savefig(io.BytesIO(), format="pdf")

    return lambda: partial(as_pdf if call.drawn else partial(eval, code), scope | pickle.loads(frozen))


def added_megabytes(ready):
    tracemalloc.start()
    ready()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def in_r(ours):
    """Seconds by call: negative if R was stopped after so long, and NaN if it failed."""
    packages = list(filter(has_r_package, ("base", "ape", "phytools", "corHMM")))
    script = [*(f"suppressMessages(library({name}))" for name in packages), IN_R, TIMER_IN_R]
    calls = [call for call in ours if call.peer in packages]
    for number, call in enumerate(calls):
        code = f"pdf('out.pdf'); {call.theirs}; dev.off()" if call.drawn else call.theirs
        script.append(f"best({number}, quote({{ {code} }}), {max(PATIENCE, 10 * ours[call])})")
    if "phytools" not in packages or not calls:
        return {}
    Path("peer.R").write_text("\n".join(script))
    subprocess.run(["Rscript", "peer.R"], capture_output=True, check=True)
    return {calls[int(number)]: seconds for number, seconds in np.loadtxt("times", ndmin=2)}


def in_python(call, names):
    logging.getLogger(call.peer).setLevel(logging.ERROR)
    run = partial(eval, call.theirs, vars(import_module(call.peer)) | names)
    return best_time(run, BUDGET)


def measured(n_tips, calls):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        names, ours, memory = made(n_tips), {}, {}
        for call in filter(runnable, calls):
            prepare = prepared(call, names)
            prepare()()  # compiles
            ours[call] = best_time(None, BUDGET, prepare)
            memory[call] = added_megabytes(prepare()) if n_tips == SIZES[-1] else None
        theirs = in_r(ours)
        theirs |= {call: in_python(call, names) for call in ours if call.peer in ("tsdate", "pandas")}
    return ours, theirs, memory


def ratio(ours, theirs):
    if theirs is None:
        return ""
    if np.isnan(theirs):
        return "R fails"
    shown = figure(abs(theirs) / ours, "x")
    return f"over {shown}" if theirs < 0 else f"**{shown}**" if theirs < ours else shown


def lines(calls=CALLS):
    small, large = (measured(n_tips, calls) for n_tips in SIZES)
    for call in small[0]:
        cells = [f"`{call.name}`", "R" if call.peer == "base" else call.peer]
        for ours, theirs, _ in (small, large):
            cells += [figure(1000 * ours[call]), ratio(ours[call], theirs.get(call))]
        yield "| " + " | ".join([*cells, f"{large[2][call]:,.1f}"]) + " |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(HEADER, *lines([call for call in CALLS if call.name in sys.argv[1:]]), sep="\n")
