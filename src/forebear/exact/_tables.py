"""Tables of histories as users give them, checked and turned into arrays."""

from typing import Any

import numpy as np
import pandas as pd

from forebear._limits import MAX_STATES
from forebear.errors import ForebearError, listing
from forebear.tree._labels import ancestor_index
from forebear.tree._tree import Tree


def as_table(state_df: Any) -> pd.DataFrame:
    """A table with a row for each history. One history, or a whole sample, will do."""
    state_df = getattr(state_df, "state_df", state_df)
    if isinstance(state_df, pd.DataFrame):
        return state_df
    if isinstance(state_df, pd.Series):
        return state_df.to_frame().T
    try:
        return pd.DataFrame(np.atleast_2d(state_df), copy=False)
    except ValueError:
        raise ForebearError(
            "state_df must have a row for each history and a column for each ancestor."
        ) from None


def node_numbers(table: pd.DataFrame) -> np.ndarray | None:
    """The columns as node numbers, also as R saves them ("61", "X61"); None if they only count positions."""
    numbers = table.columns
    if not pd.api.types.is_integer_dtype(numbers):
        numbers = pd.to_numeric(numbers.astype(str).str.removeprefix("X"), errors="coerce")
    return np.asarray(numbers, np.int64) if len(numbers) and (numbers > 1).all() else None


def ancestor_states(state_df: Any, tree: Tree | None = None, n_states: int = MAX_STATES) -> np.ndarray:
    """0-based states as (histories, ancestors), in the order of the tree's nodes if there is a tree."""
    table = as_table(state_df)
    if table.empty:
        raise ForebearError("state_df is empty. It needs a row for each history.")
    numbers = table.to_numpy()
    if numbers.dtype.kind not in "iuf":
        numbers = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    whole = numbers.dtype.kind != "f" or (numbers == numbers.round()).all()
    if not (whole and numbers.min() >= 1 and numbers.max() <= n_states):
        row, column = np.argwhere(~np.isin(numbers, np.arange(1, n_states + 1)))[0]
        raise ForebearError(
            f"Row {row + 1}, column {column + 1} of state_df is '{table.iat[row, column]}', "
            f"but states are numbered from 1 to {n_states}."
        )
    states = np.subtract(numbers, 1, out=np.empty(numbers.shape, np.uint8), casting="unsafe")
    if tree is None:
        return states
    if states.shape[1] != tree.Nnode:
        raise ForebearError(
            f"state_df has {states.shape[1]:,} columns, but the tree has {tree.Nnode:,} ancestors. "
            "Give one column for each ancestor, and none for the tips."
        )
    nodes, expected = node_numbers(table), ancestor_index(tree)
    if nodes is None or np.array_equal(nodes, expected):
        return states
    if len(missing := np.setdiff1d(expected, nodes)):
        raise ForebearError(
            f"state_df has no column for node {listing(missing)}. "
            f"The ancestors of this tree are numbered {expected[0]} to {expected[-1]}."
        )
    return np.ascontiguousarray(states[:, np.argsort(nodes)])


def shows_observed(state_df: Any, observed: tuple[str, ...]) -> bool:
    """Whether histories say that their numbers are those of these observed states."""
    names = getattr(state_df, "attrs", {}).get("states") or getattr(state_df, "states", None)
    return isinstance(names, tuple) and names == observed


def folded(states: np.ndarray, k: int) -> np.ndarray:
    """0-based states without their hidden classes, where there are ``k`` observed states."""
    return states % np.uint8(k) if states.max() >= k else states


def state_table(
    states: np.ndarray, index: pd.Index, columns: pd.Index, names: tuple[str, ...]
) -> pd.DataFrame:
    """0-based states as a table of state numbers, in a signed type so that users can subtract them."""
    table = pd.DataFrame(np.add(states, 1, dtype=np.int16), index=index, columns=columns, copy=False)
    table.attrs["states"] = names
    return table


def history_table(
    histories: np.ndarray, nodes: np.ndarray, rows: str, names: tuple[str, ...]
) -> pd.DataFrame:
    """0-based states at 0-based nodes, as a table in R's numbers whose ``rows`` count from 1."""
    index = pd.RangeIndex(1, len(histories) + 1, name=rows)
    return state_table(histories, index, pd.Index(nodes + 1, name="node"), names)
