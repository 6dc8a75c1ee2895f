"""A folder of results with its report: the frame that every command fills."""

import io
import json
import os
import re
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forebear import __version__
from forebear._files import File, staged_folder
from forebear.report._csv import write_csv
from forebear.report._manifest import check_same_command, prepare_to_replace
from forebear.report._page import Page
from forebear.report._style import FigureStyle

FORMAT_VERSION = 1
# Text stays text, to be searched and edited; and the same figure gives the same file.
_SAVING: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "forebear", "pdf.fonttype": 42}
_DRAWING = threading.Lock()  # those settings are matplotlib's, for the whole process
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def _plain(value: Any) -> Any:
    """The value in JSON's own types, with null for what is not a finite number."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


class Results:
    """The files and the page of one run, as `results_folder` gives them. All text is taken as plain text."""

    def __init__(self, scratch: Path, page: Page | None, style: FigureStyle) -> None:
        self._scratch, self.style = scratch, style
        self._paged, self.page = page is not None, page or Page("")

    def path(self, name: str) -> Path:
        """Where to write a file that belongs with the results."""
        return self._scratch / name

    def csv(self, name: str, frame: pd.DataFrame, index: bool = False) -> None:
        """Save a table."""
        write_csv(frame, self.path(name), index=index)

    def json(self, name: str, content: Mapping[str, Any]) -> None:
        """Save values as strict JSON, with the versions of the format and of forebear."""
        whole = {"format_version": FORMAT_VERSION, "forebear_version": __version__, **_plain(content)}
        self.path(name).write_text(json.dumps(whole, indent=2, default=str) + "\n", encoding="utf-8")

    def heading(self, text: str, level: int = 2) -> None:
        """Start a section, or at ``level=3`` a part of one."""
        self.page.add("heading", text=text, level=level)

    def paragraph(self, text: str) -> None:
        self.page.add("paragraph", text=text)

    def bullets(self, lines: Iterable[str]) -> None:
        self.page.add("bullets", lines=list(lines))

    def finding(self, *parts: str | Sequence[str | tuple[str, str]]) -> None:
        """The answer in plain words, set apart: paragraphs, and lists that are to be numbered.

        An item that is a pair has its first part in bold.
        """
        self.page.add("finding", parts=[part for part in parts if part])

    def table(
        self,
        frame: pd.DataFrame,
        caption: str = "",
        file: str | None = None,
        index: bool = False,
        shares: Collection[str] = (),
    ) -> None:
        """Show a table's first rows, and save all of it if a ``file`` is named.

        The columns named in ``shares`` are shown as percentages.
        """
        if file is not None:
            self.csv(file, frame, index)
        self.page.add_table(frame, caption, file, index, shares)

    def figure(self, name: str, draw: Callable[[], Any], caption: str = "") -> None:
        """Save and show the figure of the Axes that ``draw`` returns."""
        from matplotlib import rc_context, rcParams

        from forebear.plot import off_screen
        from forebear.plot._fonts import uses_fallback

        formats = self.style.formats
        with _DRAWING, off_screen(self.style.width), rc_context(_SAVING), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")  # the figure warns once, if it matters
            strictest = next((kind for kind in formats if kind != "svg"), "svg")
            with rc_context({"savefig.format": strictest}):  # for SVG, no font need be installed
                figure = np.ravel(draw())[0].figure
            if engine := figure.get_layout_engine():  # left to savefig, the layout costs a second drawing
                engine.execute(figure)
                figure.set_layout_engine(None)
            if "pdf" in formats and uses_fallback(figure):
                rcParams["pdf.fonttype"] = 3  # many of those are not TrueType, as type 42 must be
            saved = {}
            for kind in {*formats, *["svg"] * self._paged}:
                figure.savefig(buffer := io.BytesIO(), format=kind, dpi=300, metadata=_UNDATED[kind])
                saved[kind] = _NOT_XML.sub(b" ", buffer.getvalue()) if kind == "svg" else buffer.getvalue()
        for kind in formats:
            self.path(f"{name}.{kind}").write_bytes(saved[kind])
        if self._paged:
            self.page.add_figure(saved["svg"], figure.get_figwidth(), caption, f"{name}.{formats[0]}")


@contextmanager
def results_folder(
    folder: File,
    title: str,
    figure_format: str | FigureStyle = "svg",
    *,
    command: str = "",
    page: bool = True,
) -> Iterator[Results]:
    """Gather files and a ``report.html``, which reach ``folder`` only if the block ends well.

    Files that an earlier run of the same ``command`` wrote, and this one does not, are then removed.
    A folder that holds another command's results is refused.
    A file that forebear did not write, or that was edited since, is never removed or overwritten.

    Examples
    --------
    >>> import os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with results_folder(folder, "Rates") as out:
    ...         out.table(pd.DataFrame({"rate": [0.02]}), "The fitted rate.", file="rates.csv")
    ...     sorted(os.listdir(folder))
    ['.forebear.json', 'rates.csv', 'report.html']
    """
    style = figure_format if isinstance(figure_format, FigureStyle) else FigureStyle([figure_format])
    target = Path(folder).expanduser()
    check_same_command(target, command)
    made = [path for path in (target, *target.parents) if not os.path.exists(path)]
    try:
        with staged_folder(target) as scratch:
            yield (out := Results(scratch, Page(title) if page else None, style))
            if page:
                out.path("report.html").write_text(out.page.render(), encoding="utf-8", errors="replace")
            stale = prepare_to_replace(target, scratch, command)
    except BaseException:
        for path in made:
            with suppress(OSError):
                path.rmdir()
        raise
    for file in stale:
        file.unlink(missing_ok=True)
