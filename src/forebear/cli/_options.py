"""Options that several commands share, and the gathering of warnings for a report."""

import argparse
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from forebear.errors import ForebearWarning

if TYPE_CHECKING:
    from forebear.report._style import FigureStyle

_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4}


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


def _formats(text: str) -> list[str]:
    kinds = [kind.strip() for kind in text.lower().split(",")]
    if not set(kinds) <= {"svg", "pdf", "png"}:
        raise argparse.ArgumentTypeError(f"'{text}' is not svg, pdf or png, or several such as pdf,png")
    return kinds


def _inches(text: str) -> float:
    if not (found := re.fullmatch(r"(\d+\.?\d*) ?(in|cm|mm)", text)):
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a width with its unit, such as 183mm, 8.9cm or 7in"
        )
    return float(found[1]) / _PER_INCH[found[2]]


def _state_color(text: str) -> tuple[str, str]:
    state, _, color = (part.strip() for part in text.rpartition("="))
    if not (state and color):
        raise argparse.ArgumentTypeError(f"'{text}' is not a state and its colour, such as eggs=grey70")
    return state, color


def add_output_arguments(
    parser: argparse.ArgumentParser, default: str | None = None, optional: bool = False, states: bool = True
) -> None:
    """``-o``, which is required unless it is ``optional`` or has a ``default``, and the figures' options."""
    parser.add_argument(
        "-o",
        "--output",
        required=default is None and not optional,
        default=default,
        metavar="DIR",
        help="the folder for the results" + (" (default: %(default)s)" if default else ""),
    )
    add = parser.add_argument_group("the figures").add_argument
    add(
        "--figure-format",
        type=_formats,
        action="extend",
        metavar="FORMAT",
        help="svg, pdf or png, or several, as in pdf,png; repeatable (default: svg)",
    )
    add(
        "--figure-width",
        type=_inches,
        metavar="WIDTH",
        help="such as 183mm or 7in (default: what suits each)",
    )
    if states:
        add(
            "--state-color",
            type=_state_color,
            action="append",
            metavar="STATE=COLOR",
            help="such as eggs=grey70 or eggs=#D55E00; repeatable",
        )


def figure_style(args: argparse.Namespace) -> "FigureStyle":
    """What the options of `add_output_arguments` ask of the figures."""
    from forebear.report._style import FigureStyle

    formats = list(dict.fromkeys(args.figure_format or ["svg"]))
    return FigureStyle(formats, args.figure_width, dict(vars(args).get("state_color") or ()))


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
