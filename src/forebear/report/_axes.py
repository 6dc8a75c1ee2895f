"""Saving reconstruction axes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from forebear._files import File
from forebear.errors import ForebearError
from forebear.report._axes_files import write_files
from forebear.report._axes_page import write_page
from forebear.report._folder import Results, results_folder
from forebear.report._study import Run, Study
from forebear.report._style import FigureStyle
from forebear.tree._lookup import as_items


def write_study(out: Results, study: Study) -> None:
    """Fill a folder of results with the axes' files and page."""
    out.page.title = out.page.title or f"The history of {study.trait}"
    out.style.check_states([*study.mixture.observed, *study.axes.states])
    write_files(out, study)
    write_page(out, study)


def save_axes(
    axes: Any,
    folder: File,
    *,
    figure_format: str | Sequence[str] = "svg",
    figure_width: float | None = None,
    colors: Mapping[str, Any] | None = None,
    title: str | None = None,
) -> Path:
    """Write the report, tables, annotated tree and figures that ``forebear axes`` writes.

    They arrive whole or not at all. Files left by an earlier save are replaced or removed, and no
    other file is lost: one in the way is renamed, with a warning.

    Parameters
    ----------
    axes
        The result of `reconstruction_axes`, whose ``save`` method calls this.
    folder
        It is made if need be.
    figure_format
        ``"svg"``, ``"pdf"`` or ``"png"``, or a list of them.
    figure_width
        The width of every figure, in inches. Text keeps its size.
    colors
        A dict by state. States that are left out get colours unlike those given.
    title
        The report's heading.

    Returns
    -------
    The path of ``report.html``, a page that needs no other file.

    Examples
    --------
    >>> import tempfile, forebear
    >>> fit = forebear.corHMM(*forebear.demo_data(), model="ER")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_axes(forebear.reconstruction_axes(fit, method="pivot"), folder).name
    'report.html'
    """
    from forebear.histories import Axes

    if not isinstance(axes, Axes):
        raise ForebearError(f"Expected the result of reconstruction_axes, not a {type(axes).__name__}.")
    style = FigureStyle(as_items(figure_format), figure_width, {} if colors is None else colors)
    with results_folder(folder, title or "", style, command="axes") as out:
        write_study(out, Study(axes, Run()))
    return Path(folder).expanduser() / "report.html"
