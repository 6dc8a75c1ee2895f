"""A text file or a spreadsheet as rows of cells, before anything is known of their meaning."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import pandas as pd

from forebear._files import File, decode, file_name, read_bytes
from forebear.errors import ForebearError, listing
from forebear.traits._cells import as_text
from forebear.tree._names import find_names, nearest_name

Rows = list[list[str]]
SPACES, ALIGNED, NAME_FIRST = " ", "  ", "name first"
SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "|": "bars",
    SPACES: "spaces",
    ALIGNED: "runs of spaces",
    NAME_FIRST: "spaces",
}
_SPREADSHEET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WORD = re.compile(r""""((?:[^"]|"")*)"(?!\S)|'((?:[^']|'')*)'(?!\S)|(\S+)""")
_REMARK = re.compile(r"""\s*"?(```|# |#$|##|sep=.?"?\s*$)""")
_LAST_LINE = "\x03"


class Grid(NamedTuple):
    """The rows that are not blank, and the line of the file on which each starts."""

    rows: Rows
    lines: Sequence[int]
    form: str  # in words, for forebear check
    separator: str | None = None
    headed: bool = False  # the first row is known to hold the headings
    remark: Sequence[str] = ()  # the cells of a remark just above the first row, which may be the headings
    unfinished: bool = False  # the last line has no line end


def read_contents(file: File, sheet: str | int | None = None) -> str | list[Grid]:
    """The text of a file with plain line ends, or the sheets of a workbook."""
    raw = read_bytes(file)
    if raw.startswith(_SPREADSHEET):
        return _sheets(raw, file_name(file), sheet)
    lines = io.IncrementalNewlineDecoder(None, translate=True).decode(decode(raw, file), final=True)
    text = lines.replace("\0", "").rstrip("\x1a")
    if not text or text.isspace():
        raise ForebearError(f"{file_name(file)} is empty. Save the table again.")
    return text


def _sheets(raw: bytes, source: str, sheet: str | int | None) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        names = book.sheet_names
        if sheet is not None:
            names = [names[find_heading(names, sheet, f"{source} has no sheet")]]
        merged = b"opendocument" not in raw[:100]  # calamine gives no merged cells of an .ods file
        cells = {name: _sheet_cells(book.get_sheet_by_name(name, load_merged_cells=merged)) for name in names}
    except CalamineError as error:
        raise ForebearError(
            f"Cannot read {source} as a spreadsheet ({error}). Save it as .xlsx or CSV."
        ) from None
    grids = [_grid(enumerate(map(as_text, rows), 1), f"sheet '{name}'") for name, rows in cells.items()]
    if not any(grid.rows for grid in grids):
        raise ForebearError(f"{source} is empty. Save the table again.")
    return [grid for grid in grids if grid.rows]


def _sheet_cells(sheet: Any) -> list[list[object]]:
    """The values of a sheet, where a cell that is merged down a column stands in each of its rows."""
    values = sheet.to_python(skip_empty_area=False)
    rows = [[str(cell).upper() if isinstance(cell, bool) else cell for cell in row] for row in values]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left == right and top > 0 else ():
            if left < len(row):
                row[left] = rows[top][left]
    return rows


def find_heading(headings: Sequence[str], wanted: str | int, fault: str) -> int:
    """The position of a column or sheet, given by name or by number from 1."""
    at = int(find_names(headings, [str(wanted)])[0])
    if at < 0 and str(wanted).isdecimal() and 1 <= int(wanted) <= len(headings):
        at = int(wanted) - 1
    if at < 0:
        near = nearest_name(str(wanted), headings)
        hint = f"Did you mean '{near}'?" if near else f"It has {listing(headings, 40)}."
        raise ForebearError(f"{fault} '{wanted}'. {hint}")
    return at


def frame_grid(frame: pd.DataFrame) -> Grid:
    """A DataFrame as the file that it would be saved to, with its index if that holds names."""
    columns = [as_text([name, *frame.iloc[:, i].tolist()]) for i, name in enumerate(frame.columns)]
    if not isinstance(frame.index, pd.RangeIndex):
        index = frame.index
        columns[:0] = [
            as_text([name, *index.get_level_values(i).tolist()]) for i, name in enumerate(index.names)
        ]
    rows = list(map(list, zip(*columns)))
    return Grid(rows, range(len(rows)), "a data frame", headed=True)


def _grid(numbered: Iterable[tuple[int, list[str]]], form: str, separator: str | None = None) -> Grid:
    rows, lines = [], []
    for line, row in numbered:
        if "".join(row).strip():
            rows.append(row)
            lines.append(line)
    return Grid(rows, lines, form, separator)


def text_lines(text: str) -> list[str]:
    """The lines of a text, with remarks, code fences and Excel's ``sep=`` line left blank."""
    lines = text.split("\n")
    if "#" in text or "`" in text or "sep=" in text[:10]:
        return ["" if _REMARK.match(line) else line for line in lines]
    return lines


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    if separator == ALIGNED:
        return re.split(r"\s{2,}|\t", line.strip())
    if '"' not in line and (separator != SPACES or "'" not in line):
        return line.split(None if separator == SPACES else separator)
    if separator == SPACES:
        return [a.replace('""', '"') or b.replace("''", "'") or c for a, b, c in _WORD.findall(line)]
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return line.split(separator)


def _split_lines(lines: Sequence[str], separator: str, count_tips: Callable[[Rows], int]) -> Rows:
    if separator != NAME_FIRST:
        return [split_line(line, separator) for line in lines]
    # Bare spaces inside the names: the tips tell how many words at the end of a row are states.
    sample = list(islice(filter(str.strip, lines), 200))
    usual = Counter(len(line.split()) for line in sample).most_common(1)[0][0] if sample else 0
    n_traits = max(
        range(max(usual - 1, 1), max(usual - 4, 0), -1),
        key=lambda n: count_tips([line.rsplit(None, n)[:1] for line in sample]),
    )
    return [line.strip().rsplit(None, n_traits) for line in lines]


def choose_separator(lines: Sequence[str], count_tips: Callable[[Rows], int] = lambda rows: 0) -> str:
    """The separator under which most tips are named, and then the one that splits most lines."""
    sample = [line[:2000] for line in islice(filter(str.strip, lines), 200)]

    def merit(separator: str) -> tuple[int, float, float]:
        rows = _split_lines(sample, separator, count_tips)
        widths = [len(row) for row in rows if len(row) > 1]
        share = len(widths) / max(len(rows), 1)
        n_tips = count_tips([row for row in rows if len(row) > 1 or share > 0.3])
        if separator in (SPACES, ALIGNED, NAME_FIRST):  # spaces also occur inside names and titles
            return n_tips, share / 2, len(set(widths)) == 1 and separator != NAME_FIRST
        return n_tips, share, 1

    return max(SEPARATORS, key=merit)


def text_grid(text: str, source: str, count_tips: Callable[[Rows], int]) -> Grid:
    """Split a text table into cells."""
    lines = text_lines(text)
    separator = choose_separator(lines, count_tips)
    if separator in (SPACES, ALIGNED, NAME_FIRST):
        numbered: Iterable[tuple[int, list[str]]] = enumerate(_split_lines(lines, separator, count_tips), 1)
    else:
        numbered = _quoted_rows(lines, separator, source)
    grid = _grid(numbered, f"separated by {SEPARATORS[separator]}", separator)
    above = ["", *text.split("\n", grid.lines[0])[: grid.lines[0] - 1]][-1] if grid.rows else ""
    return grid._replace(
        rows=_without_padding(grid.rows) if separator == "\t" else grid.rows,
        remark=split_line(above.lstrip("# "), SPACES if separator == NAME_FIRST else separator),
        unfinished=bool(lines[-1]),
    )


def _without_padding(rows: Rows) -> Rows:
    """Close up rows that were lined up by eye, with one tab after a long name and two after a short one."""
    if len({len(row) for row in rows if len(row) > 1}) < 2:
        return rows
    closed = [[cell for i, cell in enumerate(row) if not i or cell.strip()] for row in rows]
    return closed if len({len(row) for row in closed} - {1}) == 1 else rows


def resplit(grid: Grid, source: str, count_tips: Callable[[Rows], int]) -> Grid:
    """The grid of a table that was pasted whole into one column of a spreadsheet; any other is unchanged."""
    if not grid.rows or any("".join(row[1:]).strip() for row in grid.rows):
        return grid
    cells = dict(zip(grid.lines, (row[0].replace("\n", " ") for row in grid.rows)))
    text = "".join(f"{cells.get(line, '')}\n" for line in range(1, grid.lines[-1] + 1))
    again = text_grid(text, source, count_tips)
    return grid if again.separator in (SPACES, ALIGNED, NAME_FIRST) else again


def _quoted_rows(lines: Sequence[str], separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """Rows by the rules of CSV, in which a quoted cell may run over several lines."""
    mark = "'" if re.fullmatch(f"'.*'{re.escape(separator)} ?'.*'", next(filter(None, lines), "")) else '"'
    ended = (f"{line}\n" for line in chain(lines, [_LAST_LINE]))
    reader = csv.reader(ended, delimiter=separator, quotechar=mark, skipinitialspace=True)
    start, width = 1, 0
    try:
        for row in reader:
            if reader.line_num > len(lines):
                if start > len(lines):
                    return
                break
            if reader.line_num > start and width > 1:
                # Lines that are each a whole row were swallowed by a stray quote mark.
                spanned = lines[start - 1 : reader.line_num]
                if all(line.count(separator) == width - 1 for line in spanned):
                    break
            yield start, row
            start, width = reader.line_num + 1, len(row)
    except csv.Error:  # the open cell outgrew the csv module's limit
        pass
    raise ForebearError(
        f'{source}, line {start}: a cell opens with a quote mark (") and does not close it. '
        "Remove the mark or, if the file was cut off, copy it again."
    )
