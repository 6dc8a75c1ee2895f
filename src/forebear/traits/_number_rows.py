"""Lines of a matrix: a name, then numbers as people punctuate them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from forebear._limits import MAX_JOINED_TAXA, check_count, check_memory
from forebear.errors import ForebearError, listing
from forebear.traits._cells import is_unknown, tidy
from forebear.traits._grids import SPACES, split_line
from forebear.tree._scan import scan_numbers

_PLAIN = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)
_DECIMAL_COMMA = re.compile(r"-?(\d+|\d{1,3}([. ']\d{3})+),\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([, ']\d{3})+(\.\d+)?")
_THOUSANDS_POINT = re.compile(r"(?<![\w.,])[1-9]\d{0,2}\.\d{3}(?![\w.,])")


Lines = list[tuple[int, str]]


class Matrix(NamedTuple):
    """Distances as they were written, NaN where there were none."""

    labels: list[str]
    values: np.ndarray


@dataclass(eq=False)
class NumberRow:
    """A line's first cell, and the rest as numbers: NaN where a cell is blank, unknown or a word."""

    line: int
    label: str
    values: np.ndarray
    words: dict[int, str] = field(default_factory=dict)

    @property
    def n_filled(self) -> int:
        """The number of cells after the first that hold a number or a word."""
        return int(np.count_nonzero(~np.isnan(self.values))) + len(self.words)

    @property
    def is_numeric(self) -> bool:
        """Whether numbers are at least half of what follows the first cell."""
        return self.n_filled > 0 and self.n_filled >= 2 * len(self.words)

    @property
    def is_pair(self) -> bool:
        """Whether the row is a name, another name and a number."""
        return 0 in self.words and len(self.values) > 1 and not np.isnan(self.values[1])

    def trimmed(self) -> "NumberRow":
        """The row without the blank cells at its end."""
        if len(self.values) and not np.isnan(self.values[-1]):
            return self
        filled = [*np.flatnonzero(~np.isnan(self.values))[-1:], *self.words]
        return replace(self, values=self.values[: max(filled, default=-1) + 1])

    def check(self, source: str, ignoring: Collection[int] = ()) -> None:
        """Refuse a word where a distance should be."""
        for column, word in self.words.items():
            if column not in ignoring:
                raise ForebearError(
                    f"{source}, line {self.line}: '{word[:60]}', in the row of '{self.label}', is not a number. "
                    "Correct the cell."
                )


class RowReader:
    """Reads the lines of one file, and notes how it uses commas, since 1,234 alone could mean two things."""

    def __init__(self, separator: str, source: str) -> None:
        self._separator, self._source = separator, source
        self._decimal_comma = self._doubtful = ""

    def cells(self, line: str) -> list[str]:
        """All the cells of a line, as text."""
        return [tidy(cell) for cell in split_line(line, self._separator)]

    def row(self, number: int, line: str, *, spaced_names: bool = False) -> NumberRow:
        """A line that starts with a name."""
        spaced = self._separator == SPACES
        head, rest = [*line.split(None if spaced else self._separator, 1), ""][:2]
        quoted = '"' in head or (spaced and "'" in head)
        whole = not quoted or (len(head) > 1 and head[0] == head[-1] and head.count(head[0]) == 2)
        values = self._plain_numbers(rest) if whole else None
        if values is not None:
            return NumberRow(number, self.cells(head)[0], values)
        label, *cells = self.cells(line)
        if spaced and not quoted and spaced_names:
            # Bare spaces inside a name: it runs up to the first number.
            n_words = next((i for i, cell in enumerate(cells) if self.number(cell) is not None), len(cells))
            label, cells = " ".join([label, *cells[:n_words]]), cells[n_words:]
        return self._from_cells(number, label, cells)

    def numbers(self, number: int, label: str, text: str) -> NumberRow:
        """A row whose name is known already."""
        values = self._plain_numbers(text)
        return (
            self._from_cells(number, label, self.cells(text))
            if values is None
            else NumberRow(number, label, values)
        )

    def _plain_numbers(self, text: str) -> np.ndarray | None:
        raw = text.encode()
        values = np.empty(len(raw) + 1)
        count = scan_numbers(np.frombuffer(raw, np.uint8), ord(self._separator), values)
        return None if count < 0 else values[:count].copy()

    def _from_cells(self, number: int, label: str, cells: list[str]) -> NumberRow:
        values = [self.number(cell) for cell in cells]
        words = {i: cell for i, (cell, value) in enumerate(zip(cells, values)) if value is None}
        return NumberRow(number, label, np.array(values, dtype=float), words)

    def number(self, cell: str) -> float | None:
        """The value of a cell: NaN if it is blank or unknown, None if it is a word."""
        if not cell.isascii():
            cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
        if _PLAIN.fullmatch(cell):
            return float(cell)
        if is_unknown(cell) or cell == "*":
            return np.nan
        decimal, thousands = _DECIMAL_COMMA.fullmatch(cell), _THOUSANDS.fullmatch(cell)
        if decimal and thousands:
            self._doubtful = cell
        elif decimal:
            self._decimal_comma = cell
        if decimal:
            return float(re.sub("[. ']", "", cell).replace(",", "."))
        return float(re.sub("[, ']", "", cell)) if thousands else None

    def check_marks(self, lines: Iterable[tuple[int, str]]) -> None:
        """Refuse a number whose comma or point may mark either thousands or decimals."""
        for number, line in lines if self._doubtful or self._decimal_comma else ():
            point = _THOUSANDS_POINT.search(line) if self._decimal_comma else None
            if point or (not self._decimal_comma and self._doubtful in line):
                raise ForebearError(
                    f"{self._source}, line {number}: '{point[0] if point else self._doubtful}' could mark "
                    "thousands or decimals. Save the numbers with decimal points and no thousands marks."
                )


def empty_matrix(n_taxa: int, source: str) -> np.ndarray:
    """A square of NaN, if it is within the limits."""
    check_count(f"The number of taxa in {source}", n_taxa, least=2, most=MAX_JOINED_TAXA)
    check_memory(8.0 * n_taxa**2, f"A matrix of {n_taxa:,} taxa", "Reduce the number of taxa.")
    return np.full((n_taxa, n_taxa), np.nan)


def check_labels(labels: Sequence[str], source: str) -> None:
    """Refuse blank and repeated names."""
    repeated = [label for label, count in Counter(labels).items() if count > 1]
    if "" in labels:
        raise ForebearError(f"Taxon {labels.index('') + 1} of {source} has no name. Name every row.")
    if repeated:
        raise ForebearError(f"{source} has duplicate taxon names: {listing(repeated)}. Rename or drop them.")


def stack(rows: Sequence[NumberRow], source: str) -> Matrix:
    """Rows with no blank cells, whose lengths tell whether they make a square or a triangle."""
    n, counts = len(rows), np.array([len(row.values) for row in rows])
    values, i = empty_matrix(n, source), np.arange(n)
    shapes = [(0 * i, 0 * i + n), (0 * i, i), (0 * i, i + 1), (i + 1, n - 1 - i), (i, n - i)]
    starts, expected = max(shapes, key=lambda shape: np.count_nonzero(shape[1] == counts))
    for row, start, count, out in zip(rows, starts, expected, values):
        row.check(source)
        if len(row.values) != count:
            raise ForebearError(
                f"{source}, line {row.line}: the row of '{row.label}' has {len(row.values):,} distances, where a "
                f"matrix of {n:,} taxa needs {count:,}. Correct the row or, if the file was cut off, copy it again."
            )
        out[start : start + count] = row.values
    return Matrix([row.label for row in rows], values)
