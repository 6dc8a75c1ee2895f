"""How a run's figures are finished: their formats, width and colours."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from forebear._limits import check_number
from forebear.errors import ForebearError, check_choice, listing, warn

FIGURE_FORMATS = ("svg", "pdf", "png")
_WIDTHS = 2, 40  # inches


@dataclass(frozen=True)
class FigureStyle:
    """``width`` is in inches, and ``colors`` is by state. The report links to the first of the ``formats``."""

    formats: Sequence[str] = ("svg",)
    width: float | None = None
    colors: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for kind in self.formats or [""]:
            check_choice("figure_format", kind, FIGURE_FORMATS)
        if (
            self.width is not None
            and not _WIDTHS[0] <= check_number("figure_width", self.width) <= _WIDTHS[1]
        ):
            raise ForebearError(
                f"The figures' width is {self.width:.3g} inches, but must be from {_WIDTHS[0]} to {_WIDTHS[1]}."
            )
        if not isinstance(self.colors, Mapping):
            raise ForebearError("colors must be a dict by state, as in {'eggs': 'grey70'}.")
        for state, color in self.colors.items():
            from forebear.plot._palette import as_colors

            as_colors([color], f"The state '{state}'")

    def check_states(self, states: Iterable[str]) -> None:
        """Warn of colours for states that the run does not have."""
        known = list(dict.fromkeys(states))
        if stray := [str(name) for name in self.colors if str(name) not in (*known, "unknown")]:
            warn(f"A colour was given for {listing(stray)}, but the states are {listing(known, 12)}.")

    def colors_of(self, states: Sequence[str]) -> dict[str, Any]:
        """A colour for each state: the one chosen, or else one that is unlike those."""
        from forebear.plot import state_colors

        chosen = {str(name): one for name, one in self.colors.items() if str(name) in (*states, "unknown")}
        return dict(zip(states, map(tuple, state_colors(states, chosen)))) | chosen
