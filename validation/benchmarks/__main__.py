"""``python -m validation.benchmarks [AREA]...`` prints a Markdown table for each area."""

import pkgutil
import sys
import warnings
from importlib import import_module
from pathlib import Path

from validation.benchmarks.timing import figure

HEADER = "| Work | forebear, s | Peer | Peer, s | Ratio | Target | Peak MB | Note |\n" + "|---" * 8 + "|"


def table_line(row):
    missed = (row.target and row.ratio and row.ratio < row.target) or (row.limit and row.seconds > row.limit)
    target = ", ".join(
        filter(None, [figure(row.target, "x"), figure(row.limit, " s"), missed and "**missed**"])
    )
    peer_seconds = "not installed" if row.peer and row.peer_seconds is None else figure(row.peer_seconds)
    cells = [row.work, figure(row.seconds), row.peer, peer_seconds, figure(row.ratio, "x"), target]
    return "| " + " | ".join([*cells, figure(row.megabytes), row.note]) + " |"


def main(chosen):
    warnings.simplefilter("ignore")
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    for area in chosen or [name.removeprefix("bench_") for name in names if name.startswith("bench_")]:
        module = import_module(f"validation.benchmarks.bench_{area}")
        print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')}\n\n{getattr(module, 'HEADER', HEADER)}")
        for line in module.lines() if hasattr(module, "lines") else map(table_line, module.rows()):
            print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
