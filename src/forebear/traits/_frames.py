"""A DataFrame, Series or dict of traits that is passed straight to a fitting function.

It is understood as the same table would be in a file, except that what R would fit as distinct states stays
distinct: ``a/b``, ``a+b``, and words that differ in case. A warning then points to ``read_traits``.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_numeric_dtype

from forebear.errors import ForebearError, listing, warn
from forebear.traits._cells import UNKNOWN, as_text, check_discrete, interpret, summarise
from forebear.traits._grids import frame_grid
from forebear.traits._headings import Tips
from forebear.traits._matching import find_tips, pick_rows, report_unmatched
from forebear.traits._slips import QUERIED, find_slips, query
from forebear.traits._table import find_table
from forebear.tree._tree import Tree

_SOURCE = "the table"
T = TypeVar("T")


class Trait(NamedTuple):
    """One trait's cells, in corHMM's spelling."""

    cells: list[str]  # what the distinct values mean, in the order of the categories if there are any
    codes: np.ndarray  # for each tip: its position in ``cells``, or -1 if it is unknown
    categorical: bool


def _as_table(data: Any) -> pd.DataFrame | pd.Series:
    if isinstance(data, Mapping):
        if not data or not all(is_list_like(value, allow_sets=False) for value in data.values()):
            return pd.Series(dict(data), dtype=object)
        try:
            return pd.DataFrame(dict(data))
        except ValueError as error:
            raise ForebearError(f"The columns of data do not make a table: {error}.") from None
    if not isinstance(data, pd.DataFrame | pd.Series):
        raise ForebearError(
            f"data is a {type(data).__name__}, but must be a DataFrame with the species in its first column and a "
            "trait in each other, as read_traits gives; or a Series or dict by species."
        )
    return data


def as_frame(data: Any) -> pd.DataFrame:
    """A DataFrame, from one or from a Series, a dict by species or a dict of columns."""
    table = _as_table(data)
    if isinstance(table, pd.DataFrame):
        return table
    name = "trait" if table.name is None else table.name
    return pd.DataFrame({table.index.name or "species": list(table.index), name: table.array})


def is_prior_table(x: Any) -> bool:
    """Whether ``x`` holds each tip's weight for each state, and not the states themselves."""
    if not isinstance(x, pd.DataFrame) or (x.shape[1] == 2 and x.index.equals(pd.RangeIndex(len(x)))):
        return False
    numeric = all(map(is_numeric_dtype, x.infer_objects().dtypes))
    return numeric and (x.shape[1] != 1 or bool((x.iloc[:, 0] == 1).all()))


def one_trait(frame: pd.DataFrame, tree: Tree | None = None) -> pd.Series:
    """The cells of a table's only trait, as they stand, by species."""
    names, _, columns = _split(frame, () if tree is None else tree.tip_label)
    return only(columns)[1].set_axis(names)


def only(traits: Mapping[str, T]) -> tuple[str, T]:
    """The name and the value of the one trait, refusing several."""
    if len(traits) > 1:
        raise ForebearError(
            f"The table has several traits, {listing(traits, 10)}. Keep the species and one of them. "
            "Tip priors must be numbers, with tips as the index and states as columns."
        )
    return next(iter(traits.items()))


def frame_traits(
    tree: Tree | None, data: Any, *, states: Collection[str] | None = None, sets: bool = False
) -> dict[str, Trait]:
    """Each trait by name, lined up with the tips. Without a tree, every row is a tip.

    A cell that is one of ``states`` is taken as it stands. ``sets`` says that ``a+b`` needs no warning.
    """
    labels = () if tree is None else tree.tip_label
    names, tip, columns = _split(_as_table(data), labels)
    if tree is None:
        labels, tip = tuple(names), np.arange(len(names))
    elif len(tip) != len(labels) or (tip != np.arange(len(tip))).any():
        report_unmatched(tree, names, tip, _SOURCE)
    matched = np.flatnonzero(tip >= 0)
    rows = np.full(len(labels), -1)
    rows[tip[matched]] = matched
    repeated = np.count_nonzero(rows >= 0) < len(matched)

    traits, notes = {}, []
    for name, column in columns.items():
        categorical = isinstance(column.dtype, pd.CategoricalDtype)
        codes, values = _factorize(column, categorical)
        counts = np.bincount(codes[matched] + 1, minlength=len(values) + 1)[1:]
        cells, remarks = _meanings(name, values, counts, states or (), sets)
        if repeated:
            of_rows = np.array([*cells, UNKNOWN], dtype=object)[codes]
            rows = pick_rows(of_rows, tip, labels, _SOURCE, name, lambda row: f"row {row + 1}")
        traits[name] = Trait(cells, np.append(codes, -1)[rows], categorical)
        if states is None:
            tally = _tally(
                cells, np.bincount(traits[name].codes + 1, minlength=1)[1:] if repeated else counts
            )
            if len(cells) > 2 and not categorical:
                check_discrete(name, tally)
            if slips := find_slips(tally):
                heard = getattr(data, "attrs", {}).get(QUERIED, ())
                notes += query(name, (why for state, why in slips.items() if state not in heard))
        notes += remarks
    if notes:
        warn(" ".join(notes))
    return traits


def _split(
    frame: pd.DataFrame | pd.Series, labels: Sequence[str]
) -> tuple[list[str], np.ndarray, dict[str, pd.Series]]:
    """The species, their tips, and the other columns. The table is searched only if not in corHMM's layout."""
    if isinstance(frame, pd.Series):
        name = "trait" if frame.name is None else str(frame.name)
        return *_find_tips(labels, frame.index), {name: frame}
    chosen = list(frame.items())
    if not len(frame) or len(chosen) < 1 + isinstance(frame.index, pd.RangeIndex):
        raise ForebearError(
            "The table must have a row for each species, with its name in the first column and a trait in each other."
        )
    plain = len(chosen) > 1 and frame.index.dtype.kind in "iu"
    if plain:
        species = chosen.pop(0)[1]
        names, tip = _find_tips(labels, species)
        if labels:
            n_named = int(np.count_nonzero(np.bincount(tip + 1, minlength=1)[1:]))
            plain = n_named > min(len(labels), len(names)) / 2
        else:
            plain = species.dtype.kind not in "iuf" and len(set(names)) == len(names)
    if not plain:
        grid = frame_grid(frame)
        table = find_table(grid, _SOURCE, Tips(labels))
        n_levels = len(table.columns) - frame.shape[1]
        names, tip = find_tips(labels, table.columns[table.species])
        chosen = [
            (table.headings[i], frame.iloc[: len(names), i - n_levels]) for i in table.traits if i >= n_levels
        ]
    if not chosen:
        raise ForebearError("The table has no column but the species. It needs at least one trait.")
    columns = {str(name): column for name, column in chosen}
    if len(columns) < len(chosen):
        raise ForebearError(
            f"Two trait columns share a name: {listing([name for name, _ in chosen], 10)}. Rename one."
        )
    return names, tip, columns


def _find_tips(labels: Sequence[str], species: pd.Index | pd.Series) -> tuple[list[str], np.ndarray]:
    names = np.asarray(species).tolist()
    return (names, np.arange(len(names))) if tuple(names) == labels else find_tips(labels, as_text(names))


def _factorize(column: pd.Series, categorical: bool) -> tuple[np.ndarray, list[str]]:
    """For each row its position among the distinct values, or -1 if it is missing; and those values as text."""
    if categorical:
        codes, values = column.cat.codes.to_numpy(np.int64), column.cat.categories
    else:
        try:
            codes, values = pd.factorize(np.asarray(column))
        except TypeError:  # sets and lists of states
            codes, values = pd.factorize(np.array(as_text(column), dtype=object))
    return codes, as_text(values.tolist())


def _tally(cells: Sequence[str], counts: np.ndarray) -> Counter[str]:
    tally: Counter[str] = Counter()
    for at in np.flatnonzero(counts).tolist():
        tally[cells[at]] += int(counts[at])
    return tally


def _meanings(
    name: str, values: list[str], counts: np.ndarray, states: Collection[str], sets: bool
) -> tuple[list[str], list[str]]:
    """What each distinct value means, and a sentence on any that the user should hear of."""
    used = _tally(values, counts)
    if len(used) > 5000:  # no spelling rule could make a trait of these, so spare the work
        check_discrete(name, used)
    weights = Counter(dict.fromkeys([*states, *values], 0) | used)
    meaning, notes = interpret(name, weights, as_in_r=True)
    with suppress(ForebearError):  # a file that could be read in two ways is refused, but R has one way
        in_a_file = interpret(name, weights)[0]
        for value in used:
            if in_a_file[value] != meaning[value] and not (sets and "+" in value):
                notes[value] = (
                    f"'{value}' is kept apart, as in R, but read_traits(data) would make it '{in_a_file[value]}'"
                )
    meaning.update((state, state) for state in states)
    remarks = summarise(name, (notes[value] for value in used if value in notes and value not in states))
    return [meaning[value] for value in values], remarks
