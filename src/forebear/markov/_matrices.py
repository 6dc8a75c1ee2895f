"""Index matrices, which say which changes share a rate, and the checks of rate matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from forebear.errors import ForebearError, check_choice, listing

MODELS = ("ER", "SYM", "ARD")


def index_matrix(allowed: np.ndarray | int, model: str, sym_order: str = "columns") -> np.ndarray:
    """Number the allowed changes from 1, row = from and column = to, with 0 for the forbidden.

    ARD runs down the columns. SYM runs over the upper triangle by "columns" (corHMM) or "rows" (ape).

    >>> index_matrix(3, "ARD").tolist()
    [[0, 3, 5], [1, 0, 6], [2, 4, 0]]
    """
    check_choice("model", model, MODELS)
    cells = np.array(allowed, dtype=bool) if np.ndim(allowed) else np.ones((int(allowed),) * 2, bool)
    np.fill_diagonal(cells, False)
    index = np.zeros(cells.shape, np.int64)
    if model == "ER":
        return index + cells
    if model == "ARD":
        index.T[cells.T] = np.arange(1, cells.sum() + 1)
        return index
    pairs = (np.tril if sym_order == "columns" else np.triu)(cells | cells.T)
    index[pairs] = np.arange(1, pairs.sum() + 1)
    return (index + index.T) * cells


def square_matrix(matrix: Any, name: str, states: Sequence[str] | None = None) -> np.ndarray:
    """Floats with 0 for NA and on the diagonal. If labelled by ``states``, it is put in their order."""
    if isinstance(matrix, pd.DataFrame):
        rows, columns = list(map(str, matrix.index.tolist())), list(map(str, matrix.columns.tolist()))
        cells = matrix.to_numpy()
        unlabelled = isinstance(matrix.columns, pd.RangeIndex)
        wanted = list(states) if states is not None and set(states) == set(columns) else columns
        if not unlabelled and len(set(columns)) == len(columns) == len(rows):
            named = not pd.api.types.is_numeric_dtype(matrix.index) and not set(rows).isdisjoint(columns)
            if named and set(rows) != set(columns):
                strays = [row for row in rows if row not in columns or rows.count(row) > 1]
                raise ForebearError(
                    f"{name} has the row {listing(strays)}, but needs one row for each of its columns, "
                    f"{listing(columns, 12)}."
                )
            down = rows if set(rows) == set(columns) else columns
            cells = cells.take(list(map(down.index, wanted)), 0).take(list(map(columns.index, wanted)), 1)
        matrix = cells if cells.dtype != object else np.where(pd.isna(cells), np.nan, cells)
    try:
        values = np.array(matrix, dtype=float, order="C")
    except (TypeError, ValueError):
        raise ForebearError(f"{name} must be a square matrix of numbers.") from None
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise ForebearError(f"{name} must be a square matrix, but its shape is {values.shape}.")
    if states is not None and len(values) != len(states):
        raise ForebearError(
            f"{name} is {len(values)} x {len(values)}, but must be {len(states)} x {len(states)}: "
            f"a row and a column for each of the states {listing(states, 12)}."
        )
    np.fill_diagonal(values, 0)
    values[np.isnan(values)] = 0
    return values


def _refuse_cells(
    bad: np.ndarray, values: np.ndarray, name: str, rule: str, given: Any, states: Sequence[str] | None
) -> None:
    """Name the first bad cell of the matrix that was ``given``: by its labels, if it has them."""
    if bad.any():
        labels = list(map(str, range(1, len(bad) + 1)))
        if isinstance(given, pd.DataFrame) and not isinstance(given.columns, pd.RangeIndex):
            own = list(map(str, given.columns))
            labels = [f"'{label}'" for label in (states if states and set(states) == set(own) else own)]
        row, column = np.argwhere(bad)[0]
        raise ForebearError(
            f"{name} has {values[row, column]:g} in row {labels[row]}, column {labels[column]}; {rule}."
        )


def check_index_matrix(matrix: Any, name: str, states: Sequence[str] | None = None) -> np.ndarray:
    """A user's index matrix as whole numbers, 0 where forbidden."""
    values = square_matrix(matrix, name, states)
    bad = (values < 0) | (values != np.floor(values)) | (values > 2**31)
    rule = "each cell must be a rate's number (1, 2, ...), or 0 or NA if forbidden"
    _refuse_cells(bad, values, name, rule, matrix, states)
    return values.astype(np.int64)


def close_gaps(index: np.ndarray) -> np.ndarray:
    """The same model with its rates numbered 1, 2, ... in their present order."""
    return np.searchsorted(sorted({0, *index.ravel().tolist()}), index)


def with_diagonal(rates: np.ndarray) -> np.ndarray:
    """Q, from rates whose diagonal is zero."""
    return rates - np.diag(rates.sum(axis=1))


def check_rate_matrix(
    Q: Any, states: Sequence[str] | None = None, *, name: str = "Q", check_diagonal: bool = True
) -> tuple[np.ndarray, tuple[str, ...]]:
    """A user's rate matrix (row = from) as Q, and the names of its states.

    A labelled matrix is put in the order of ``states``; unnamed states are "1", "2", ... NA is 0. A
    diagonal that is neither empty nor minus the sum of its row is refused, unless ``check_diagonal`` is off.
    """
    labelled = isinstance(Q, pd.DataFrame) and not isinstance(Q.columns, pd.RangeIndex)
    labels = tuple(map(str, Q.columns)) if labelled else ()
    if labelled and states is not None and len(labels) == len(states) and set(labels) != set(states):
        raise ForebearError(f"{name} names the states {listing(labels, 12)}, not {listing(states, 12)}.")
    rates = square_matrix(Q, name, states)
    _refuse_cells(
        (rates < 0) | np.isinf(rates), rates, name, "a rate must be finite and not negative", Q, states
    )
    if check_diagonal:
        sums = np.nansum(
            Q.to_numpy(float, na_value=np.nan, copy=True) if labelled else np.array(Q, dtype=float), axis=1
        )
        names = list(states or labels)
        if labelled:
            down = list(map(str, Q.index)) if set(map(str, Q.index)) == set(labels) else list(labels)
            sums = sums[list(map(down.index, names))]
        exits = rates.sum(axis=1)
        off = np.abs(sums) > 1e-3 * exits
        if off.any() and not np.allclose(sums, exits, rtol=1e-12, atol=0):
            raise ForebearError(
                f"{name} is not a rate matrix: row {names[off.argmax()] if labelled else off.argmax() + 1} sums "
                f"to {sums[off.argmax()]:g}, not 0. Rows are the states left, and columns the states entered."
            )
    return with_diagonal(rates), tuple(states or labels or map(str, range(1, len(rates) + 1)))
