"""Reading a trait table, and lining it up with a tree."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from forebear._files import File, file_name
from forebear._limits import check_memory
from forebear.errors import ForebearError, listing, warn
from forebear.traits._cells import UNKNOWN, check_discrete, interpret, is_unknown, summarise
from forebear.traits._characters import character_grid
from forebear.traits._frames import as_frame
from forebear.traits._grids import Grid, frame_grid, read_contents, resplit, text_grid
from forebear.traits._headings import Tips
from forebear.traits._matching import find_tips, pick_rows, report_unmatched
from forebear.traits._slips import QUERIED, find_slips, query
from forebear.traits._table import SUMMARY_ROW, Table, find_table
from forebear.tree._branches import check_tree
from forebear.tree._names import name_key
from forebear.tree._statements import is_nexus
from forebear.tree._tree import Tree

Columns = str | int | Iterable[str | int] | None


@dataclass(frozen=True)
class Reading:
    """All that was understood of a table."""

    table: Table
    traits: pd.DataFrame  # the species, then the usable traits
    refused: dict[str, str]  # why each other column is no trait
    notes: list[str]
    slips: dict[str, dict[str, str]]  # for each trait that has any: its doubtful states, and why
    names: list[str]  # of the rows of data
    tip: np.ndarray  # for each of those rows: its tip, or -1


def read_traits(
    file: File | pd.DataFrame,
    tree: Tree | list[Tree] | None = None,
    *,
    columns: Columns = None,
    species: str | int | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read discrete traits into corHMM's layout: the species, then a column of text for each trait.

    Parameters
    ----------
    file
        A table separated by commas, tabs, semicolons or spaces, a spreadsheet, or a NEXUS character matrix;
        or a DataFrame, which is cleaned in the same way. Titles, blank rows and row numbers are skipped.
    tree
        If given, the result has one row for each tip, in the tree's order and spelling. A tip with no row
        is unknown, a row with no tip is dropped, and one warning lists both. Of several trees with the same
        tips, the first is used.
    columns
        The traits, by heading or by number from 1. By default, every column that can be a trait;
        measurements and identifiers are then left out with a warning, whereas choosing one is an error.
    species
        The column of names. By default, the one that names most tips; with no tree, the one that is
        headed like species, or else the first whose words hardly repeat.
    sheet
        The sheet of a workbook. By default, the one that names most tips, or else the first.

    Notes
    -----
    ``NA``, ``N/A``, ``?``, ``-`` and a blank become ``?``. ``0.0`` becomes ``0``. ``{01}`` becomes ``0&1``,
    either state, and so do ``0/1`` and ``0+1`` if both states also occur alone. Words that differ only in
    case or spacing become one state, with a warning; single letters stay distinct. Repeated rows are merged
    if they agree, and are an error if they do not. ``no data`` and the like become ``?`` with a warning.
    A likely slip, such as a rare state one letter from a common one, is kept and named in that warning.

    Examples
    --------
    >>> from io import StringIO
    >>> from forebear import read_tree
    >>> table = StringIO("diet;taxon\\nfruit;Pan paniscus\\nNA;Homo\\nleaf;Gorilla\\n")
    >>> read_traits(table, read_tree(text="((Homo,Pan_paniscus),Gorilla);"))
              taxon   diet
    0          Homo      ?
    1  Pan_paniscus  fruit
    2       Gorilla   leaf
    """
    if isinstance(tree, list) and len({frozenset(check_tree(one).tip_label) for one in tree}) == 1:
        tree = tree[0]
    tree = None if tree is None else check_tree(tree)
    reading = understand(file, tree, columns=columns, species=species, sheet=sheet)
    require_traits(reading)
    if reading.refused:
        warn(
            f"Left out of {reading.table.source}, as they cannot be discrete traits: "
            f"{listing(reading.refused, 10)}. Choose traits with columns=[...]."
        )
    announce(reading, tree)
    return reading.traits


def require_traits(reading: Reading) -> None:
    """Refuse a table none of whose columns can be a trait."""
    if reading.traits.shape[1] < 2:
        reasons = list(reading.refused.values())[:3] or ["It has no column but the species."]
        raise ForebearError(f"{reading.table.source} has no discrete trait. {' '.join(reasons)}")


def announce(reading: Reading, tree: Tree | None) -> None:
    """Warn of unmatched names, of likely slips, and of cells that were not taken as they stood."""
    if tree is not None:
        report_unmatched(tree, reading.names, reading.tip, reading.table.source)
    notes = [text for name, slips in reading.slips.items() for text in query(name, slips.values())]
    if notes := notes + reading.notes:
        more = [f"There are {len(notes) - 5:,} more such notes."] * (len(notes) > 5)
        warn(" ".join(notes[:5] + more))
    # A fit of this table, in this process or on a worker, need not repeat the warning.
    if queried := [state for slips in islice(reading.slips.values(), 5) for state in slips]:
        reading.traits.attrs[QUERIED] = queried


def understand(
    file: File | pd.DataFrame,
    tree: Tree | None = None,
    *,
    columns: Any = None,
    species: str | int | None = None,
    sheet: str | int | None = None,
    source: str | None = None,
) -> Reading:
    """``read_traits`` without its warnings, giving also what was left out and why."""
    tips = Tips(() if tree is None else tree.tip_label)
    wanted: list[Any] = [] if columns is None else list([columns] if not is_list_like(columns) else columns)
    if isinstance(file, pd.Series | Mapping):
        file = as_frame(file)
    source = source or ("the table" if isinstance(file, pd.DataFrame) else file_name(file))
    table = find_table(_read_grid(file, source, sheet, tips, wanted), source, tips, species, wanted)
    chosen = list(dict.fromkeys(map(table.find, wanted)))
    if table.species in chosen:
        raise ForebearError(
            f"Column '{table.headings[table.species]}' of {source} holds the species' names, which are "
            "identifiers, so it cannot be a trait too. Choose another column."
        )

    rows, names, tip = _named_rows(table, tips)
    if tree is None:
        slot = pd.factorize(np.array(list(map(name_key, names)), dtype=object))[0]
        labels: Sequence[str] = [names[i] for i in np.unique(slot, return_index=True)[1].tolist()]
    else:
        slot, labels = tip, tree.tip_label
        if not (tip >= 0).any():
            report_unmatched(tree, names, tip, source)
    rows, slot = rows[slot >= 0], slot[slot >= 0]
    distinct = np.unique(slot, return_index=True)[1]

    traits: dict[str, object] = {table.headings[table.species]: list(labels)}
    refused, slips, notes = {}, {}, _table_notes(table, chosen)
    for column in chosen or table.traits:
        heading = table.headings[column]
        try:
            cells, remarks = _clean_column(table, column, rows)
            check_discrete(heading, cells[distinct])
        except ForebearError as error:
            if chosen:
                raise
            refused[heading] = str(error)
            continue
        picked = pick_rows(cells, slot, labels, source, heading, lambda row: f"line {table.lines[rows[row]]}")
        traits[heading] = kept = np.where(picked < 0, UNKNOWN, cells[picked]).tolist()
        if found := find_slips(Counter(kept)):
            slips[heading] = found
        notes += remarks
    return Reading(table, pd.DataFrame(traits), refused, notes, slips, names, tip)


def _read_grid(
    file: File | pd.DataFrame, source: str, sheet: str | int | None, tips: Tips, wanted: Sequence[str | int]
) -> Grid:
    if isinstance(file, pd.DataFrame):
        return frame_grid(file)
    contents = read_contents(file, sheet)
    if not isinstance(contents, str):
        headings = Tips(list(map(str, wanted)))

        def merit(grid: Grid) -> tuple[int, int, bool]:
            n_wanted = headings.count(cell for row in grid.rows[:50] for cell in row)
            return n_wanted, tips.count_best(grid.rows), len(grid.rows) > 1 and len(grid.rows[-1]) > 1

        return resplit(
            max(contents, key=merit) if len(contents) > 1 else contents[0], source, tips.count_best
        )
    if is_nexus(contents[:10_000].encode()):
        return character_grid(contents, source)
    n_cells = sum(map(contents.count, ",;\t\n"))
    check_memory(
        20.0 * n_cells + 3 * len(contents), f"The table {source}", "Remove the columns that are not needed."
    )
    if contents.lstrip().startswith("(") and contents.rstrip().endswith(";") and ")" in contents[-200:]:
        raise ForebearError(
            f"{source} holds a tree, not a table of traits. Check the order of the two files."
        )
    return resplit(text_grid(contents, source, tips.count_best), source, tips.count_best)


def _named_rows(table: Table, tips: Tips) -> tuple[np.ndarray, list[str], np.ndarray]:
    """The rows that are about a species, their names, and their tips."""
    names, tip = find_tips(tips.labels, table.columns[table.species])
    heading = table.headings[table.species]
    keep = np.ones(len(names), dtype=bool)
    for row in np.flatnonzero(tip < 0).tolist():
        name = names[row]
        keep[row] = not (is_unknown(name) or name == heading or SUMMARY_ROW.fullmatch(name))
    if not keep.any():
        raise ForebearError(f"Column '{heading}' of {table.source} has no names. Fill in the species.")
    rows = np.flatnonzero(keep)
    return rows, [names[row] for row in rows.tolist()], tip[rows]


def _table_notes(table: Table, chosen: Sequence[int]) -> list[str]:
    notes = list(table.notes)
    nameless = [
        table.lines[row]
        for row, name in enumerate(table.columns[table.species])
        if not name.strip()
        and any(not is_unknown(table.columns[i][row].strip()) for i in chosen or table.traits)
    ]
    if nameless:
        notes.append(f"Rows of {table.source} with no species name are left out: line {listing(nameless)}.")
    for heading in (table.headings[column] for column in chosen):
        if f"{heading}.1" in table.headings:
            notes.append(f"The first column headed '{heading}' is used. The next is called '{heading}.1'.")
    return notes


def _clean_column(table: Table, column: int, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The meaning of some rows of a column, judged in the light of all of its rows."""
    heading, raw = table.headings[column], table.columns[column]
    cells = np.array(raw, dtype=object)[rows].tolist()
    used = Counter(cells)
    if len(used) > 5000:  # no spelling rule could make a trait of these, so spare the work
        check_discrete(heading, (cell.strip() or UNKNOWN for cell in cells))
    meaning, notes = interpret(heading, Counter(raw))
    if all(meaning[cell] == UNKNOWN for cell in used):
        raise ForebearError(
            f"Column '{heading}' is empty or unknown for every species. Choose another column."
        )
    remarks = summarise(heading, (note for cell, note in notes.items() if cell in used))
    return np.array([meaning[cell] for cell in cells], dtype=object), remarks
