"""Options that several commands share, and the gathering of warnings for a report."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from forebear.errors import ForebearWarning


def whole_number(least: int) -> Callable[[str], int]:
    """An argparse type for whole numbers from ``least`` up."""

    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of at least {least}")
        return int(text)

    return parse


def add_work_arguments(parser: argparse.ArgumentParser, seed: bool = True) -> None:
    """``--seed``, ``--jobs`` and ``--scheduler``. The seed is always a number, so that a command can record it."""
    if seed:
        parser.add_argument(
            "--seed",
            type=whole_number(0),
            default=1,
            metavar="N",
            help="the random seed; the same seed gives the same results (default: %(default)s)",
        )
    parser.add_argument("--jobs", type=whole_number(1), metavar="N", help="cores to use (default: all)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")


def add_output_arguments(
    parser: argparse.ArgumentParser, default: str | None = None, optional: bool = False
) -> None:
    """``-o``, which is required unless it is ``optional`` or has a ``default``, and ``--figure-format``."""
    parser.add_argument(
        "-o",
        "--output",
        required=default is None and not optional,
        default=default,
        metavar="DIR",
        help="the folder for the results" + (" (default: %(default)s)" if default else ""),
    )
    parser.add_argument(
        "--figure-format",
        choices=("svg", "pdf", "png"),
        default="svg",
        help="the format of the figures' files (default: %(default)s)",
    )


@contextmanager
def noted_warnings() -> Iterator[list[str]]:
    """A list that fills with forebear's warnings as they are shown, each once."""
    noted: list[str] = []
    show = warnings.showwarning

    def note(message: Warning | str, category: type[Warning], *where: Any, **stream: Any) -> None:
        if str(message) in noted:
            return
        if issubclass(category, ForebearWarning):
            noted.append(str(message))
        show(message, category, *where, **stream)

    with warnings.catch_warnings():
        warnings.simplefilter("always", ForebearWarning)  # the report needs them, whatever Python hides
        warnings.showwarning = note
        yield noted
