"""Distances laid out as a table: square, one triangle, or a pair to a row."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pandas as pd

from forebear.errors import ForebearError
from forebear.traits._cells import is_unknown, tidy
from forebear.traits._grids import SPACES, split_line
from forebear.traits._number_rows import (
    Lines,
    Matrix,
    NumberRow,
    RowReader,
    check_labels,
    empty_matrix,
    stack,
)
from forebear.traits._table import SUMMARY_ROW
from forebear.tree._names import find_names, loose_keys


def read_table(lines: Lines, separator: str, source: str) -> Matrix:
    """The matrix in some lines, which may have titles above and notes below."""
    if separator != SPACES:
        lines, separator = _names_first(_whole_rows(lines), separator, source)
    reader, text = RowReader(separator, source), dict(lines)
    top = [reader.row(*line) for line in lines[:200]]
    paired = [row for row in top if row.is_pair]
    if len(paired) >= sum(row.is_pair or row.is_numeric for row in top) / 1.5 > 0:
        firsts, seconds = {row.label for row in paired}, {row.words[0] for row in paired}
        # In a matrix whose names are two bare words, no name comes again.
        if separator != SPACES or len(firsts) == 1 or firsts & seconds or len(seconds) < len(paired) / 2:
            return _from_pairs(lines[top.index(paired[0]) :], reader, separator, source)
    rows = [row for row in top + [reader.row(*line) for line in lines[200:]] if row.label or row.n_filled]
    reader.check_marks(lines)
    if separator == SPACES:
        rows = [reader.row(row.line, text[row.line], spaced_names=True) if row.words else row for row in rows]

    start = next((i for i, row in enumerate(rows) if row.is_numeric), None)
    if start is None:
        raise ForebearError(
            f"{source} has no rows of distances. It must be a PHYLIP matrix, or a table with a row for each taxon."
        )
    cells = [reader.cells(text[row.line]) for row in rows[: start + 1]]
    if (matrix := _without_row_names(rows, cells, reader, source)) is not None:
        return matrix
    header, body = _split_header(rows, cells)
    body = _with_bare_row(header, body)
    names = [name for name in header if name][-len(body) :]
    if len(names) == len(body) and _are_counted([row.label for row in body]) and not _are_counted(names):
        body = [replace(row, label=name) for row, name in zip(body, names)]
    ragged = len(body[0].values) != len(body[-1].values) and not np.isnan(body[-1].values).all()
    if separator == SPACES or (not header and (ragged or not len(body[-1].values))):
        matrix = stack([row if separator == SPACES else row.trimmed() for row in body], source)
        order = find_names(names, matrix.labels)
        return Matrix(matrix.labels, matrix.values[:, order]) if (order >= 0).all() else matrix
    return _by_heading(header, body, source)


def _whole_rows(lines: Lines) -> Lines:
    """The lines, joined where a quoted name runs over two of them."""
    joined: Lines = []
    for number, line in lines:
        if joined and '"' in line and line.count('"') % 2 and joined[-1][1].count('"') % 2:
            joined[-1] = (joined[-1][0], f"{joined[-1][1]} {line}")
        else:
            joined.append((number, line))
    return joined


def _names_first(lines: Lines, separator: str, source: str) -> tuple[Lines, str]:
    """The lines with the names moved to the front, if they come last, or after blanks or row numbers."""
    reader = RowReader(separator, source)
    sample = [reader.cells(line) for _, line in lines[len(lines) // 2 :][:3]]
    sample = [
        cells for cells in sample if any(reader.number(cell) is not None for cell in cells[:30] if cell)
    ]
    columns = list(zip_longest(*sample, fillvalue=""))
    at = next(
        (i for i, column in enumerate(columns) if all(reader.number(cell) is None for cell in column)), 0
    )
    n_names = 1 + (at == 1 and len(columns) == 3 and all(reader.number(cell) is None for cell in columns[2]))
    last = not any(map(any, columns[at + n_names :]))
    if at == 0 or (sum(map(any, columns[:at])) > 2 and not last):
        return lines, separator
    rows = ((number, reader.cells(line)) for number, line in lines)
    rows = ((number, cells) for number, cells in rows if not all(map(_is_rule, filter(None, cells))))
    return [
        (number, "\t".join(cells[at:][:n_names] + cells[:at] if last else cells[at:]))
        for number, cells in rows
    ], "\t"


def _is_rule(cell: str) -> bool:
    return not cell.strip(":-")


def _are_counted(cells: Sequence[str]) -> bool:
    """Whether these are 1, 2, 3 or 0, 1, 2."""
    return any(list(cells) == [str(first + i) for i in range(len(cells))] for first in (0, 1))


def _without_row_names(
    rows: list[NumberRow], cells: list[list[str]], reader: RowReader, source: str
) -> Matrix | None:
    """The matrix, if the numbers that start the rows are distances: they then complete a diagonal of zeros."""
    firsts = {row: value for row in rows if row.label and (value := reader.number(row.label)) is not None}
    body = [replace(row, values=np.append(value, row.values)).trimmed() for row, value in firsts.items()]
    n = len(body[-1].values) if body else 0
    if (
        n < 2
        or len(body) not in (n, n + 1)
        or any(row.values[i : i + 1].tolist() != [0] for i, row in enumerate(body[-n:]))
    ):
        return None
    above = rows.index(list(firsts)[-n]) - 1
    header = [cell for cell in cells[above] if cell] if 0 <= above < len(cells) else []
    names = header if len(header) == n else [str(i + 1) for i in range(n)]
    return stack([replace(row, label=name) for row, name in zip(body[-n:], names)], source)


def _split_header(rows: list[NumberRow], cells: list[list[str]]) -> tuple[list[str], list[NumberRow]]:
    """The names above the columns, if any, and the rows of the taxa. ``cells`` end with the first row of numbers."""
    start = len(cells) - 1
    first, later = [cell for cell in cells[start] if cell], [row.label for row in rows[start + 1 :]]
    n_later = len(later)
    numbered = first[-n_later:] == later or (len(first) >= n_later and _are_counted(first[-n_later:]))
    if n_later > 1 and (numbered or not cells[start][0]) and len(first) >= n_later - 1:
        at: int | None = start
    else:
        filled = [[cell for cell in row if not is_unknown(cell)] for row in cells[:start]]
        wide = [i for i in range(start) if len(filled[i]) >= max(2, 0.7 * n_later)]
        labels = {row.label for row in rows[start:]}
        at = max(wide, key=lambda i: (len(labels.intersection(filled[i])), i), default=None)
    if at is not None:
        header, body = cells[at], rows[at + 1 :]
    else:
        # The first row of a lower triangle is a name alone.
        lone = start > 0 and rows[start].n_filled == 1 and np.nansum(rows[start].values) != 0
        header, body = [], rows[start - lone :]
    while header and not header[-1]:
        header = header[:-1]
    names = set(header) - {""}
    body = [row for row in body if row.label or row.is_numeric]
    body = [row for row in body if row.label in names or not SUMMARY_ROW.fullmatch(row.label)] or rows[start:]
    while len(body) > 2 and not body[-1].is_numeric and body[-1].label not in names:
        if body[-2].n_filled == 1 and body[0].n_filled > 1:
            break  # the last row of an upper triangle is a name alone
        body.pop()  # a footnote
    return header, body


def _with_bare_row(header: list[str], body: list[NumberRow]) -> list[NumberRow]:
    """The rows, with the empty one that R and PAUP* leave out when they print a triangle."""
    n, labels = len(body), [row.label for row in body]
    names = [name for name in header if name][-n:]
    first, last = body[0].trimmed().values, body[-1].trimmed().values
    if len(names) == n and names[1:] == labels[:-1] and len(first) == 1 and first[0] != 0 and len(last) == n:
        return [NumberRow(body[0].line, names[0], np.empty(0)), *body]
    if len(names) == n and names[:-1] == labels[1:] and len(first) == n and body[-1].n_filled == 1:
        return [*body, NumberRow(body[-1].line, names[-1], np.empty(0))]
    return body


def _by_heading(header: list[str], body: list[NumberRow], source: str) -> Matrix:
    """Rows whose cells, blank or not, stand under their taxon's heading."""
    labels = [row.label for row in body]
    check_labels(labels, source)
    n, values = len(body), empty_matrix(len(body), source)
    widest = max(len(row.trimmed().values) for row in body)
    # R's write.table has no corner cell above the names.
    no_corner = (
        bool(header)
        and header[0] != ""
        and (len(header) == widest or header[0] == labels[0] and len(header) == n)
    )
    headings = header if no_corner else header[1:]
    taxon = find_names(labels, headings)
    if (taxon < 0).any():
        taxon = np.where(
            taxon < 0, find_names(list(map(_as_r_name, labels)), list(map(_as_r_name, headings))), taxon
        )
    if not (taxon >= 0).any():  # headings such as 1, 2, 3 or V1, V2, V3, or none
        if max(len(headings), widest) > n or (headings and len(headings) < n - 1):
            raise ForebearError(
                f"{source} has {n:,} rows but {max(len(headings), widest):,} columns of distances. It must be "
                "square, with the names in the first column. If the file was cut off, copy it again."
            )
        taxon, headings = np.arange(n), labels
    check_labels([labels[i] for i in taxon if i >= 0], source)
    kept, ignored = np.flatnonzero(taxon >= 0), np.flatnonzero(taxon < 0)
    in_order = np.array_equal(taxon, np.arange(n))
    for row, out in zip(body, values):
        row.check(source, ignoring=ignored)
        if in_order and len(row.values) <= n:
            out[: len(row.values)] = row.values
            continue
        here = kept[kept < len(row.values)]
        out[taxon[here]] = row.values[here]
        if np.count_nonzero(~np.isnan(out)) < np.count_nonzero(~np.isnan(row.values)):
            stray = next(i for i in np.flatnonzero(~np.isnan(row.values)) if i not in here)
            where = (
                f"in column '{headings[stray]}', which has no row"
                if stray < len(headings)
                else "past the last heading"
            )
            raise ForebearError(
                f"{source}, line {row.line}: '{row.label}' has a distance {where}. Rows and columns must name "
                "the same taxa. If the file was cut off, copy it again."
            )
    return Matrix(labels, values)


def _as_r_name(name: str) -> str:
    """A heading as R's read.csv rewrites it."""
    return re.sub(r"^(?=[\d_])", "X", re.sub(r"\W", ".", name))


def _from_pairs(lines: Lines, reader: RowReader, separator: str, source: str) -> Matrix:
    """Rows of two names and their distance. Any further cells are ignored."""
    names, numbers, read = [], [], []
    for number, line in lines:
        cells = split_line(line, separator)
        if len(cells) < 3 or not cells[1].strip():
            if not "".join(cells).strip() or SUMMARY_ROW.fullmatch(cells[0].strip()):
                continue
            cells = []
        distance = reader.number(cells[2].strip()) if cells else None
        if distance is None:
            raise ForebearError(
                f"{source}, line {number}: expected two names and their distance, not '{line[:80]}'."
            )
        names += cells[:2]
        numbers.append(number)
        read.append(distance)
    distances = np.array(read)
    reader.check_marks(lines)
    spelled, spellings = pd.factorize(np.array(names, dtype=object))
    taxon, labels = pd.factorize(np.array(list(map(tidy, spellings)), dtype=object))
    first, second = taxon[spelled].reshape(-1, 2).T
    values, given = empty_matrix(len(labels), source), ~np.isnan(distances)
    values[first[given], second[given]] = distances[given]
    for row in np.flatnonzero(given & (values[first, second] != distances))[:1]:
        raise ForebearError(
            f"{source}, line {numbers[row]}: '{labels[first[row]]}' and '{labels[second[row]]}' have another "
            "distance on a later line. Keep one."
        )
    values = np.where(np.isnan(values), values.T, values)
    seen: dict[str, int] = {}
    for i, key in enumerate(loose_keys([label.rstrip(".") for label in labels])):
        if (other := seen.setdefault(key, i)) != i and np.isnan(values[i, other]):
            raise ForebearError(
                f"{source} has both '{labels[other]}' and '{labels[i]}'. Spell each taxon one way."
            )
    return Matrix(labels.tolist(), values)
