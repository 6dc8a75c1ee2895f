"""forebear date: estimate the ages in a tree sequence, and write it anew."""

import argparse
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from forebear._files import digest, keep_aside, staged_file
from forebear.cli._options import whole_number
from forebear.dating import Fit, date, estimation_methods, mutation_ages, node_ages, preprocess_ts
from forebear.dating._genome_files import (
    earlier_digests,
    read_mask,
    read_rate_map,
    read_trees,
    with_digests,
    write_trees,
)
from forebear.errors import ForebearError

_FIGURE_FORMATS = (".svg", ".pdf", ".png")
_GAMMA_OPTIONS = ("rescaling_intervals", "max_iterations")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN.trees", help="a tree sequence with mutations")
    parser.add_argument("output", metavar="OUT.trees", help="where to write the dated tree sequence")

    add = parser.add_argument_group("the clock").add_argument
    add("-m", "--mutation-rate", type=float, metavar="RATE", help="per base per generation")
    add("--rate-map", metavar="FILE", help="rates instead, in lines of: chromosome start end rate")
    add("--mask", metavar="FILE", help="a BED file of the stretches where variants could not be called")
    add("--time-units", metavar="NAME", help="the unit of time in the rate (default: generations)")

    add = parser.add_argument_group("the method").add_argument
    add("--method", choices=estimation_methods, default="variational_gamma", help="(default: %(default)s)")
    add("-n", "--population-size", type=float, metavar="N", help="diploids; for the other two methods")
    add("--preprocess", action="store_true", help="first remove gaps and unary nodes, as inferred trees need")
    add("--allow-unary", action="store_true", help="date nodes that have one child")
    add("--rescaling-intervals", type=whole_number(0), metavar="N", help="0 for no rescaling (default: 1000)")
    add("--max-iterations", type=whole_number(1), metavar="N", help="the most sweeps (default: 100)")

    add = parser.add_argument_group("further results").add_argument
    add("--node-ages", metavar="FILE.csv", help="a table of the ancestors' ages, with 95%% intervals")
    add("--mutation-ages", metavar="FILE.csv", help="the same for the mutations")
    add("--figure", metavar="FILE", help="a figure of the ancestors' ages: .svg, .pdf or .png")


def run(args: argparse.Namespace) -> None:
    options, outputs = _method_options(args), _outputs(args)
    ts = read_trees(args.input)
    rate = args.mutation_rate if args.rate_map is None else read_rate_map(args.rate_map, ts.sequence_length)
    mask = None if args.mask is None else read_mask(args.mask)
    # Staged before the work, so that a place which cannot be written is found at once.
    with ExitStack() as stack:
        scratch = {name: stack.enter_context(staged_file(file)) for name, file in outputs.items()}
        ts = preprocess_ts(ts) if args.preprocess else ts
        dated, fit = date(ts, mutation_rate=rate, mask=mask, return_fit=True, **options)
        _write_extras(fit, scratch)
        extras = {name: digest(file) for name, file in scratch.items() if name != "output"}
        write_trees(with_digests(dated, extras), scratch["output"], args.output)
        _keep_others({name: Path(_real(file)) for name, file in outputs.items()}, fit, extras)
    print(fit, *(f"Wrote {file}" for file in outputs.values()), sep="\n")


def _method_options(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of ``date``, checked so that a message can name the command's own options."""
    if (args.mutation_rate is None) == (args.rate_map is None):
        raise ForebearError(
            "Supply one mutation rate: --mutation-rate, per base per generation (about 1.29e-8 in humans), "
            "or --rate-map."
        )
    names = ["method", "time_units", "allow_unary"]
    if args.method == "variational_gamma":
        if args.population_size is not None:
            raise ForebearError(
                "variational_gamma takes no population size. Leave it out, or add --method inside_outside."
            )
        return {name: getattr(args, name) for name in (*names, *_GAMMA_OPTIONS)}
    if args.population_size is None:
        raise ForebearError(
            f"{args.method} needs a population size. Supply the effective number of diploid individuals "
            "with --population-size, or leave out --method."
        )
    for name in _GAMMA_OPTIONS:
        if getattr(args, name) is not None:
            raise ForebearError(f"--{name.replace('_', '-')} is only for variational_gamma. Leave it out.")
    return {name: getattr(args, name) for name in (*names, "population_size")}


def _outputs(args: argparse.Namespace) -> dict[str, str]:
    """The files to write, by option. None may be an input, or another of them."""
    if args.figure is not None and Path(args.figure).suffix.lower() not in _FIGURE_FORMATS:
        raise ForebearError(f"--figure is {args.figure}, but must end in .svg, .pdf or .png.")
    names = ("output", "node_ages", "mutation_ages", "figure")
    outputs = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    taken = {_real(file): "an input" for file in (args.input, args.rate_map, args.mask) if file is not None}
    for file in outputs.values():
        path = _real(file)
        if path in taken:
            raise ForebearError(f"{file} is also {taken[path]}, which would be lost. Give it another name.")
        if os.path.exists(path) and not os.path.isfile(path):
            raise ForebearError(f"'{file}' is a folder or a device. Give the name of a file to write.")
        taken[path] = "another output"
    return outputs


def _real(file: str) -> str:
    return os.path.realpath(os.path.expanduser(file))


def _keep_others(places: dict[str, Path], fit: Fit, extras: dict[str, str]) -> None:
    """Rename what is in the outputs' places, but for an earlier dating of these variants and its unedited extras."""
    earlier = earlier_digests(places["output"], fit.tree_sequence)
    known = {*extras.values(), *(earlier or {}).values()}
    for name, file in places.items():
        if file.exists() and file.stat().st_size:
            ours = earlier is not None if name == "output" else digest(file) in known
            if not ours:
                keep_aside(file, "is not as an earlier dating of these variants left it")


def _write_extras(fit: Fit, scratch: dict[str, Path]) -> None:
    for name, table in (("node_ages", node_ages), ("mutation_ages", mutation_ages)):
        if name in scratch:
            table(fit).to_csv(scratch[name])
    if "figure" in scratch:
        from forebear.plot import off_screen, plot_node_ages

        with off_screen():
            figure: Any = plot_node_ages(fit).figure
        figure.savefig(scratch["figure"], dpi=200)
