"""One self-contained HTML page, built from blocks of plain text, tables and figures."""

import base64
from collections.abc import Collection
from dataclasses import dataclass, field
from importlib.resources import files
from numbers import Integral, Real
from typing import Any

import pandas as pd

from forebear import __version__
from forebear.exact._shares import percent

MOST_ROWS = 30


def number(value: float) -> str:
    """A number to as many digits as a reader can use. A probability short of 1 is never shown as 1.

    >>> [number(x) for x in (-1190.7575, 0.0225517, 0.99996, 2.0, 3.1e-9)]
    ['-1,190.76', '0.0226', '>0.999', '2', '3.1e-09']
    """
    if 0.9995 <= value < 1 - 1e-12:
        return ">0.999"
    return f"{value:,.2f}".removesuffix(".00") if 10 <= abs(value) < 1e9 else f"{value:.3g}"


def _cell(value: Any, is_share: bool) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if is_share:
        return percent(value)
    return number(float(value)) if isinstance(value, Real) and not isinstance(value, Integral) else str(value)


@dataclass
class Page:
    """Blocks in the order of reading. All text is escaped when the page is rendered."""

    title: str
    blocks: list[dict[str, Any]] = field(default_factory=list)

    def add(self, kind: str, **content: Any) -> None:
        self.blocks.append({"kind": kind, **content})

    def add_table(
        self, frame: pd.DataFrame, caption: str, file: str | None, index: bool, shares: Collection[str]
    ) -> None:
        shown = frame.head(MOST_ROWS)
        shown = shown.reset_index(allow_duplicates=True) if index else shown
        header = [str(name) for name in shown.columns]
        if index and frame.index.names == [None]:
            header[0] = ""
        if len(frame) > MOST_ROWS:
            caption = f"{caption} The first {MOST_ROWS} of {len(frame):,} rows are shown."
        self.add(
            "table",
            header=header,
            numeric=[dtype.kind in "iuf" for dtype in shown.dtypes],
            rows=[
                [_cell(value, name in shares) for name, value in zip(header, row)]
                for row in shown.itertuples(index=False, name=None)
            ],
            caption=caption,
            file=file,
        )

    def add_figure(self, svg: bytes, inches: float, caption: str, file: str) -> None:
        # As an image, a figure can run no script and shares no names with the rest of the page.
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        self.add("figure", source=source, pixels=round(inches * 120), caption=caption, file=file)

    def render(self) -> str:
        import jinja2

        text = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        template = jinja2.Template(text, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
        return template.render(title=self.title, blocks=self.blocks, version=__version__)
