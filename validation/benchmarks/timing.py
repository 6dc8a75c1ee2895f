"""Time forebear and a peer on the same input, in the same run."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass
class Row:
    """One measurement. ``target`` is the ratio to reach; ``limit`` is in seconds."""

    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    limit: float | None = None
    megabytes: float | None = None
    note: str = ""

    @property
    def ratio(self):
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds


def figure(number, unit=""):
    return "" if number is None else f"{float(f'{number:.3g}'):,g}{unit}"


def best_time(call, budget=1.0, prepare=None):
    """The least wall time of a call, repeated for about ``budget`` seconds.

    Warm up on a small input first if a single call would use the whole budget compiling. ``prepare`` gives
    the call afresh each time, off the clock.
    """
    times, end = [], time.perf_counter() + budget
    while not times or time.perf_counter() < end or (len(times) < 2 and times[0] < 10 * budget):
        call = prepare() if prepare else call
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def in_fresh_python(code, setup="", python=sys.executable):
    """(seconds of ``code``, peak megabytes of the whole process), in a new interpreter."""
    script = (
        f"{setup}\nimport time as _time\n_start = _time.perf_counter()\n{code}\n"
        "_took = _time.perf_counter() - _start\n"
        # Unlike ru_maxrss, this peak is not inherited from the parent process.
        "_peak = open('/proc/self/status').read().split('VmHWM:')[1].split()[0]\n"
        "print(); print([_took, int(_peak) / 1024])"
    )
    output = subprocess.run([python, "-c", script], stdout=subprocess.PIPE, text=True, check=True).stdout
    return tuple(json.loads(output.splitlines()[-1]))


@cache
def has_r_package(name):
    check = ["Rscript", "-e", f"quit(status = !nzchar(system.file(package = '{name}')))"]
    return bool(shutil.which("Rscript")) and subprocess.run(check, capture_output=True).returncode == 0


def time_in_r(packages, setup, call, *, files=None, value="NA", budget=1.0):
    """(least seconds of ``call``, the number ``value``), or (None, None) if a package is not installed.

    ``files`` maps names to text for ``setup`` to read. ``value`` sees the call's result as ``result``.
    """
    if not all(map(has_r_package, packages)):
        return None, None
    script = "\n".join(
        [
            *(f"suppressMessages(library({package}))" for package in packages),
            setup,
            ".times <- c()",
            f"while (sum(.times) < {budget}) {{ .start <- Sys.time(); result <- {{ {call} }}",
            "  .times <- c(.times, as.numeric(Sys.time() - .start, units = 'secs')) }",
            f"cat('\\n', sprintf('%.17g', c(min(.times), as.numeric({value}))), '\\n')",
        ]
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {**(files or {}), "peer.R": script}.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        run = subprocess.run(["Rscript", "peer.R"], cwd=folder, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"R failed on {call}:\n{run.stderr}")
    seconds, number = run.stdout.splitlines()[-1].split()
    return float(seconds), None if number == "NA" else float(number)
