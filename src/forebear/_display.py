"""How results print, in a terminal or a notebook."""

from abc import ABC, abstractmethod
from html import escape

import pandas as pd

_MOST_ROWS = 30
_MOST_COLUMNS = 20


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


class Sections(ABC):
    """A result that shows as a sentence, and then any tables under their captions."""

    @abstractmethod
    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        """The sentence, and each caption with its table."""

    def __repr__(self) -> str:
        title, sections = self._sections()
        parts = [title]
        for caption, table in sections:
            text = table.to_string(float_format=_figure, max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS)
            parts.append("\n".join(line.rstrip() for line in [f"{caption}:", *text.splitlines()]))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        title, sections = self._sections()
        tables = "".join(
            f"<p>{escape(caption)}</p>"
            + table.to_html(float_format=_figure, max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS)
            for caption, table in sections
        )
        # The two classes keep a notebook from typesetting names that hold dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b></p>{tables}</div>'
