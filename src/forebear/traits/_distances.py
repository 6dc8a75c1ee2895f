"""Reading a matrix of distances between taxa."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from forebear._files import File, file_name
from forebear.errors import ForebearError
from forebear.traits._cells import tidy
from forebear.traits._characters import matrix_lines, nexus_settings
from forebear.traits._distance_tables import read_table
from forebear.traits._grids import ALIGNED, NAME_FIRST, SPACES, choose_separator, read_contents, text_lines
from forebear.traits._number_rows import Lines, Matrix, RowReader, check_labels, stack
from forebear.tree._statements import is_nexus, nexus_commands, statements, unquote

_COUNT = re.compile(r"\s*([1-9]\d{0,9})(?: +\1)?\s*")


def read_distances(file: File, *, sheet: str | int | None = None) -> pd.DataFrame:
    """Read a distance matrix into a square DataFrame with the taxa as its index and columns.

    Parameters
    ----------
    file
        PHYLIP (square or triangular, with long names or strict ten-letter ones), a NEXUS DISTANCES block,
        MEGA, or a text table or spreadsheet. A table may have names above, beside or both, may fill only one
        triangle, or may list one pair to a row as ``taxon, taxon, distance``.
    sheet
        The sheet of a workbook, by name or by number from 1. By default, the one with most rows.

    Notes
    -----
    Columns are matched to rows by name. An empty triangle is filled from the other, and an empty diagonal
    with zeros. Any other missing cell is NaN, and asymmetry is kept, for ``nj`` to name the cell.

    Examples
    --------
    >>> from io import StringIO
    >>> read_distances(StringIO("3\\nHomo\\nPan 12\\nGorilla 16 16\\n"))
             Homo   Pan  Gorilla
    Homo      0.0  12.0     16.0
    Pan      12.0   0.0     16.0
    Gorilla  16.0  16.0      0.0
    """
    source, contents = file_name(file), read_contents(file, sheet)
    if not isinstance(contents, str):
        grid = max(contents, key=lambda grid: len(grid.rows))
        matrix = read_table(
            list(zip(grid.lines, ("\t".join(map(tidy, row)) for row in grid.rows))), "\t", source
        )
    elif is_nexus(contents[:10_000].encode()):
        matrix = _read_nexus(contents, source)
    elif contents.lstrip()[:5].lower() == "#mega":
        matrix = _read_mega(contents, source)
    else:
        lines = [(number, line) for number, line in enumerate(text_lines(contents), 1) if line.strip()]
        del contents
        matrix = _read_text(lines, source)
    check_labels(matrix.labels, source)
    fill_triangle(matrix.values)
    return pd.DataFrame(matrix.values, index=matrix.labels, columns=matrix.labels, copy=False)


def _read_text(lines: Lines, source: str) -> Matrix:
    count = _COUNT.fullmatch(lines[0][1]) if len(lines) > 1 else None
    if count is None:
        return read_table(lines, _separator(lines), source)
    # Names end at white space or, if that makes no matrix, after PHYLIP's ten letters.
    n_taxa, rows = int(count[1]), lines[1:]
    try:
        return _phylip_rows(rows, n_taxa, source, strict=False)
    except ForebearError:
        with suppress(ForebearError):
            return _phylip_rows(rows, n_taxa, source, strict=True)
        with suppress(ForebearError):
            if len((matrix := read_table(rows, _separator(rows), source)).labels) == n_taxa:
                return matrix
        raise


def _separator(lines: Lines) -> str:
    separator = choose_separator([line for _, line in lines[:200]])
    return SPACES if separator in (ALIGNED, NAME_FIRST) else separator


def _read_mega(text: str, source: str) -> Matrix:
    """A list of names that each start with #, and then one triangle. Its numbering is all in comments."""
    plain = re.sub(r"![^;!]*;|\[[^\[\]]*\]", lambda remark: "\n" * remark[0].count("\n"), text)
    lines = [(number, line.strip()) for number, line in enumerate(plain.split("\n"), 1) if line.strip()][1:]
    names = [re.sub(r"_?\{.*\}$", "", line[1:]) for _, line in lines if line.startswith("#")]
    cells = [(number, line) for number, line in lines if not line.startswith("#")]
    if len(cells) != len(names) - 1:
        raise ForebearError(
            f"{source} names {len(names):,} taxa but has {len(cells):,} rows of distances. Export the distance "
            "matrix from MEGA again, without standard errors."
        )
    cells.insert(len(cells) if re.search("(?i)dataformat *= *upper", text) else 0, (1, ""))
    reader = RowReader(SPACES, source)
    return stack([reader.numbers(number, name, line) for name, (number, line) in zip(names, cells)], source)


def fill_triangle(values: np.ndarray) -> None:
    """Mirror one triangle if the other is blank or all zero, and take a blank diagonal as zero."""
    n = len(values)
    for view in (values, values.T):
        for empty in (np.isnan, np.logical_not):
            if all(empty(view[i, i + 1 :]).all() for i in range(n)) and not np.isnan(view[1:, 0]).all():
                for i in range(n):
                    view[i, i + 1 :] = view[i + 1 :, i]
    np.fill_diagonal(values, np.where(np.isnan(values.diagonal()), 0, values.diagonal()))


def _phylip_rows(lines: Lines, n_taxa: int, source: str, *, strict: bool) -> Matrix:
    reader = RowReader(SPACES, source)
    records: list[tuple[int, str, list[str]]] = []
    wrapped = len(lines) > n_taxa
    flush = all(reader.number(line.split(None, 1)[0]) is not None for _, line in lines)
    for number, line in lines:
        # A long row runs on over lines that start with a number or, if the names are numbers, a space.
        word = line.split(None, 1)[0]
        runs_on = line[0].isspace() or not (
            flush or word.isdigit() and lines[min(1, len(lines) - 1)][1][0].isspace()
        )
        if wrapped and records and runs_on and reader.number(word) is not None:
            records[-1][2].append(line)
        elif strict:
            records.append((number, line[:10].strip(), [line[10:]]))
        elif (
            "\t" in line.strip()
            and " " in line.strip().partition("\t")[0].strip()
            and "." not in line.partition("\t")[0]
        ):
            records.append(
                (number, line.strip().partition("\t")[0].strip(), [line.strip().partition("\t")[2]])
            )
        else:
            records.append((number, "", [line]))
    if len(records) != n_taxa:
        raise ForebearError(
            f"{source} says that it has {n_taxa:,} taxa, but has rows for {len(records):,}. "
            "Correct the number or, if the file was cut off, copy it again."
        )
    rows = [
        reader.numbers(number, name, " ".join(parts))
        if name
        else reader.row(number, " ".join(parts), spaced_names=True)
        for number, name, parts in records
    ]
    reader.check_marks(lines)
    matrix = stack(rows, source)
    check_labels(matrix.labels, source)
    return matrix


def _read_nexus(text: str, source: str) -> Matrix:
    settings: dict[str, str] = {}
    taxa: list[str] = []
    for block, command, statement, at in nexus_commands(statements([text.encode()], source)):
        if command == "taxlabels":
            taxa = [unquote(word) for word, _, _ in statement.words(at)]
        elif block == "distances" and command == "format":
            settings = nexus_settings(statement, at)
        elif block == "distances" and command == "matrix":
            start, lines = at, []
            number = statement.place(at)[0]
            for position, line in matrix_lines(statement, at):
                number, start = number + statement.text.count(b"\n", start, position), position
                lines.append((number, line))
            if "nolabels" in settings or settings.get("labels", "").lower() == "no":
                names = ["'" + name.replace("'", "''") + "' " for name in taxa]
                bare = [(number, "")] * (len(taxa) - len(lines))
                lines = lines + bare if settings.get("triangle", "").lower() == "upper" else bare + lines
                lines = [(number, name + line) for name, (number, line) in zip(names, lines)]
            return _phylip_rows(lines, len(taxa) or len(lines), source, strict=False)
    raise ForebearError(f"{source} is a NEXUS file with no DISTANCES matrix. Give the file of distances.")
