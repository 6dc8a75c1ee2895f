"""Checking a distance matrix, and copying its triangle in any order of the taxa."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forebear._kernel import kernel
from forebear._limits import MAX_JOINED_TAXA, check_count, check_memory
from forebear.errors import ForebearError, listing

_LARGEST = 1e300  # sums of larger distances would overflow
_ROUNDING = 1e-7  # mirror cells, and the diagonal, may be off by this share of the largest distance
_BAND = 256  # rows checked in one call, so that Ctrl-C is heard between calls
_UNFOLDED = 32  # rows copied in one call, few enough to stay in the cache


@dataclass(frozen=True)
class Distances:
    """Checked distances. ``values`` is square or condensed, and may be the caller's own array."""

    values: np.ndarray
    labels: tuple[str, ...]
    largest: float

    @cached_property
    def by_label(self) -> np.ndarray:
        """The rows, sorted by label: as numbers if all are digits, otherwise as text."""
        labels = self.labels
        keys: Any = [(len(label), label) for label in labels] if "".join(labels).isdigit() else labels
        return np.array(sorted(range(len(labels)), key=keys.__getitem__))

    def triangle(self, order: np.ndarray) -> np.ndarray:
        """A new condensed vector, with the taxa in the given order."""
        n = len(order)
        _check_room(n)
        triangle = np.empty(n * (n - 1) // 2)
        # Rows are taken in the order given, since fetching single cells would miss the cache every time.
        rank, scratch = order.argsort(), np.empty((_UNFOLDED, n))
        for first in range(0, n, _UNFOLDED):
            if self.values.ndim == 2:
                rows = self.values[first : first + _UNFOLDED]
            else:
                _unfold(self.values, rank, first, scratch[: n - first])
                rows = _read_only(scratch[: n - first])
            _copy_rows(rows, rank[first:], order, triangle)
        return triangle

    def square(self) -> np.ndarray:
        """A new square matrix, with the taxa sorted by label."""
        n = len(self.labels)
        check_memory(12 * n * n, f"A square matrix of {n:,} taxa", "Use fewer taxa.")
        triangle, square = _read_only(self.triangle(self.by_label)), np.zeros((n, n))
        falling = np.arange(n, 0, -1)  # ranks under which no cell is left out
        for first in range(0, n, _UNFOLDED):
            _unfold(triangle, falling, first, square[first : first + _UNFOLDED])
        return square


def checked_distances(D: Any, labels: Iterable[object] | None = None) -> Distances:
    """Refuse anything but a symmetric matrix of distances among three or more distinct taxa."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(D, pandas.DataFrame):
        D, own_labels = _from_table(D)
        labels = own_labels if labels is None else labels
    if isinstance(D, str) or hasattr(D, "__fspath__"):
        raise ForebearError(f"D is '{D}', but must be a matrix. Read a file with read_distances.")
    cells = _as_array(D)
    n = _count_taxa(cells.shape)
    names = tuple(map(str, range(1, n + 1) if labels is None else labels))
    if len(names) != n:
        raise ForebearError(f"There are {len(names):,} labels for the {n:,} taxa of the matrix.")
    if n < 3:
        found = f"only {listing(names)}" if n else "none"
        raise ForebearError(f"A tree needs at least three taxa, but the matrix has {found}.")
    check_count("The number of taxa", n, most=MAX_JOINED_TAXA)
    _check_distinct(names)
    in_place = cells.dtype == float and (cells.flags.c_contiguous or cells.flags.f_contiguous)
    _check_room(n, 0 if in_place else cells.size)
    values = _as_numbers(cells, names)
    # A table keeps its cells by column. A symmetric matrix is its own transpose, so no copy is needed.
    rows = values.T if values.flags.f_contiguous else values
    rows = _read_only(rows)
    largest, symmetric = _survey(rows)
    if not 0 <= largest <= _LARGEST:
        largest, symmetric = _check_cells(values, names), False
    if values.ndim == 2:
        _check_diagonal(values, names, largest)
        if not symmetric:
            rows = _read_only(_averaged(values, names, largest))
    return Distances(rows, names, largest)


def _check_room(n: int, n_copied: int = 0) -> None:
    """Refuse at once if a triangle of ``n`` taxa, and so many more cells, would not fit."""
    way_out = "Use fewer taxa, or a machine with more memory."
    check_memory(4 * n * n + 8 * n_copied, f"Joining {n:,} taxa", way_out)


def _read_only(values: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def _from_table(table: Any) -> tuple[np.ndarray, list[str]]:
    """The cells, with the columns in the order of the rows, and the labels."""
    rows, columns = list(map(str, table.index.tolist())), list(map(str, table.columns.tolist()))
    _count_taxa(table.shape)
    _check_distinct(rows)
    _check_distinct(columns)
    cells = table.to_numpy()
    if rows == columns:
        return cells, rows
    if set(rows) == set(columns):
        position = {label: k for k, label in enumerate(columns)}
        return cells[:, [position[label] for label in rows]], rows
    unnamed = list(map(str, range(len(rows))))
    if unnamed in (rows, columns):
        return cells, columns if rows == unnamed else rows
    raise ForebearError(
        f"The matrix has a row but no column for {listing(sorted(set(rows) - set(columns)))}, and a column "
        f"but no row for {listing(sorted(set(columns) - set(rows)))}. Give both the same labels."
    )


def _as_array(D: Any) -> np.ndarray:
    try:
        return np.ma.filled(D.astype(float), np.nan) if isinstance(D, np.ma.MaskedArray) else np.asarray(D)
    except ValueError:
        raise ForebearError("The rows of the matrix differ in length. Give every row in full.") from None


def _count_taxa(shape: tuple[int, ...]) -> int:
    if len(shape) == 2 and shape[0] == shape[1]:
        return shape[0]
    if len(shape) == 2:
        raise ForebearError(
            f"The matrix has {shape[0]:,} rows and {shape[1]:,} columns, but must be square. "
            "If one column holds the labels, make it the index."
        )
    if len(shape) != 1:
        raise ForebearError("D must be a labelled DataFrame, a square array or a condensed vector.")
    n = (1 + math.isqrt(1 + 8 * shape[0])) // 2
    if n * (n - 1) // 2 != shape[0]:
        raise ForebearError(
            f"The vector has {shape[0]:,} distances, but {n:,} taxa have {n * (n - 1) // 2:,} "
            f"and {n + 1:,} have {n * (n + 1) // 2:,}. Give one for each pair, as pdist does."
        )
    return n


def _check_distinct(labels: Iterable[str]) -> None:
    repeated = [label for label, count in Counter(labels).items() if count > 1]
    if repeated:
        raise ForebearError(
            f"The matrix has repeated labels: {listing(repeated)}. Rename or drop the duplicate taxa."
        )


def _cell(shape: tuple[int, ...], flat: int, labels: tuple[str, ...]) -> str:
    n = len(labels)
    if len(shape) == 2:
        i, j = divmod(flat, n)
    else:
        ends = np.arange(n - 1, 0, -1).cumsum()
        i = int(np.searchsorted(ends, flat, side="right"))
        j = n - int(ends[i] - flat)
    return f"The distance from '{labels[i]}' to '{labels[j]}' (row {i + 1}, column {j + 1})"


def _as_numbers(cells: np.ndarray, labels: tuple[str, ...]) -> np.ndarray:
    if cells.dtype.kind in "fiub":
        return cells.astype(float, copy=False)
    values = np.empty(cells.size)
    for flat, cell in enumerate(cells.ravel().tolist()):
        try:
            values[flat] = float(cell)
        except (TypeError, ValueError):
            where = _cell(cells.shape, flat, labels)
            raise ForebearError(f"{where} is {cell!r}, which is not a number. Correct that cell.") from None
    return values.reshape(cells.shape)


def _survey(rows: np.ndarray) -> tuple[float, bool]:
    """The largest cell, or a bad one if there is any; and whether the matrix is exactly symmetric."""
    # Read as unsigned integers, negative numbers and NaN sort above every distance.
    bits = rows.view(np.uint64)
    if rows.ndim == 1:
        top, symmetric = bits.max(), True
    else:
        bands = [_compare_mirrors(bits, first, first + _BAND) for first in range(0, len(rows), _BAND)]
        top, symmetric = np.uint64(max(band[0] for band in bands)), not any(band[1] for band in bands)
    largest = float(top.view(float))
    return (largest if symmetric and math.copysign(1, largest) > 0 else math.nan), symmetric


def _check_cells(values: np.ndarray, labels: tuple[str, ...]) -> float:
    """The largest distance, after naming the first cell that is not one."""
    bad = ~((values >= 0) & (values <= _LARGEST))
    if values.ndim == 2:
        # 1 - correlation and the like leave a trace of rounding on the diagonal.
        np.fill_diagonal(bad, ~np.isfinite(values.diagonal()))
    if not bad.any():
        return float(values.max())
    flat, count = int(bad.argmax()), int(bad.sum())
    value = values.flat[flat]
    if np.isnan(value):
        fault = "is missing (NaN). Fill it in, or drop one of the two taxa."
    elif value < 0:
        fault = f"is negative ({value:g}). Correct it: distances must be zero or more."
    else:
        fault = f"is {value:g}. Give a finite distance, or drop one of the two taxa."
    others = f" In all, {count:,} cells cannot be used." if count > values.ndim else ""
    raise ForebearError(f"{_cell(values.shape, flat, labels)} {fault}{others}")


def _check_diagonal(values: np.ndarray, labels: tuple[str, ...], largest: float) -> None:
    i = int(abs(values.diagonal()).argmax())
    if abs(values[i, i]) > _ROUNDING * largest:
        raise ForebearError(
            f"{_cell(values.shape, i * len(labels) + i, labels)} is {values[i, i]:g}, but must be 0. "
            "If these are similarities, turn them into distances first."
        )


def _averaged(values: np.ndarray, labels: tuple[str, ...], largest: float) -> np.ndarray:
    """The mean of the two triangles, if they differ only by rounding."""
    check_memory(8 * values.size, f"Comparing the triangles of {len(labels):,} taxa", "Pass only one.")
    gap, bands = np.empty(values.shape), [slice(i, i + _BAND) for i in range(0, len(values), _BAND)]
    for band in bands:
        np.subtract(values[band], values.T[band], out=gap[band])
    flat = int(gap.argmax())
    if gap.flat[flat] > _ROUNDING * largest:
        i, j = sorted(divmod(flat, len(labels)))
        raise ForebearError(
            f"The matrix is not symmetric. {_cell(values.shape, i * len(labels) + j, labels)} is "
            f"{values[i, j]:.10g}, but from '{labels[j]}' to '{labels[i]}' it is {values[j, i]:.10g}. "
            "Correct one of them, or average the two with (D + D.T) / 2."
        )
    for band in bands:
        gap[band] = (values[band] + values.T[band]) / 2
    return gap


@kernel
def _compare_mirrors(bits: np.ndarray, first: int, last: int) -> tuple[np.uint64, np.uint64]:
    """The largest cell right of the diagonal in some rows, and any bits in which mirror cells differ."""
    n, top, differ = len(bits), np.uint64(0), np.uint64(0)
    last = min(last, n)
    # Eight columns at a time, so that each cache line of the lower triangle is read once.
    for left in range(first, last, 8):
        block = bits[left : min(left + 8, last)]
        for j in range(left, n):
            mirror = bits[j, left:]
            for i in range(len(block)):
                top = max(top, mirror[i])
                differ |= mirror[i] ^ block[i, np.uint64(j)]
    return top, differ


@kernel
def _copy_rows(rows: np.ndarray, rank: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    """Put whole rows, whose taxa stand at ``rank`` in ``order``, in their places in the triangle."""
    n = len(order)
    for source in range(len(rows)):
        i = rank[source]
        cells, later, row = rows[source], order[i + 1 :], out[i * n - i * (i + 1) // 2 :]
        for j in range(len(later)):
            row[j] = cells[np.uint64(later[j])]


@kernel
def _unfold(values: np.ndarray, rank: np.ndarray, first: int, rows: np.ndarray) -> None:
    """Some neighbouring rows of a condensed matrix, leaving out cells that the triangle will not need."""
    n, last = len(rank), first + len(rows)
    earliest = n
    for i in range(first, last):
        earliest = min(earliest, rank[i])
        source, row = values[i * n - i * (i + 1) // 2 :], rows[i - first, i + 1 :]
        for j in range(len(row)):
            row[j] = source[j]
    for k in range(last):
        if rank[k] > earliest:
            for i in range(max(first, k + 1), last):
                rows[np.uint64(i - first), k] = values[np.uint64(k * n - (k + 1) * (k + 2) // 2 + i)]
