"""The reader by which the ``forebear`` command takes its trees and tables from R's files."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from forebear._files import File, file_name
from forebear.errors import ForebearError, listing
from forebear.mapping._maps import plain_tree
from forebear.traits._distances import fill_triangle
from forebear.tree import Tree
from rcompat._convert import to_python
from rcompat._files import objects_of, read_value
from rcompat._value import ATOMIC, Kind, RValue, elements


def read_input(file: File, kind: str) -> list[Tree] | pd.DataFrame:
    """The one tree or set of trees (``kind`` "tree"), "table" or "matrix" of distances in a file.

    It is looked for in plain lists too, so one file can hold both.
    """
    path, (value, is_workspace) = file_name(file), read_value(file)
    objects = objects_of(value) if is_workspace else {"": value}
    parts = {place: part for name, one in objects.items() for place, part in _parts(one, name)}
    wanted, *tests = _KINDS[kind]
    for test in tests:
        found = [place for place, part in parts.items() if test(part)]
        if len(found) > 1:
            raise ForebearError(
                f"{path} holds {len(found)} objects that could be the {kind}: {listing(found, 10)}. "
                "In R, save the one that you mean with saveRDS()."
            )
        if found:
            converted = to_python(parts[found[0]], f"{path}: {found[0]}" if found[0] else path)
            if kind == "matrix":
                return _as_matrix(converted)
            return _as_trees(converted, path) if kind == "tree" else _as_table(converted)
    held = {part.classes[0] if part.classes else part.kind.name.lower(): None for part in parts.values()}
    raise ForebearError(
        f"{path} holds no {kind}, which in R is {wanted}. It holds {listing(held) or 'nothing'}."
    )


def _parts(value: RValue | None, place: str) -> Iterator[tuple[str, RValue]]:
    if value is not None and value.kind == Kind.LIST and not value.classes and not _is_trees(value):
        names = value.attribute("names")
        for number, element in enumerate(elements(value), 1):
            name = names[number - 1] if names and len(names) >= number else ""
            yield from _parts(element, f"{place}${name}" if name else f"{place}[[{number}]]")
    elif value is not None:
        yield place, value


def _is_trees(value: RValue) -> bool:
    """A phylo, a multiPhylo, or a list of phylo without names, as ``lapply`` leaves one."""
    if value.kind == Kind.LIST and not value.attributes and len(value.data):
        return all(element is not None and "phylo" in element.classes for element in elements(value))
    return bool({"phylo", "multiPhylo"} & set(value.classes))


def _is_data_frame(value: RValue) -> bool:
    return "data.frame" in value.classes


def _is_labelled(value: RValue) -> bool:
    return value.kind in ATOMIC and bool({"names", "dimnames"} & value.attributes.keys())


def _is_dist(value: RValue) -> bool:
    return "dist" in value.classes


def _is_square(value: RValue) -> bool:
    shape = list(value.attribute("dim")) if "dim" in value.attributes else []
    return value.kind in (Kind.DOUBLE, Kind.INTEGER) and len(shape) == 2 and shape[0] == shape[1]


# What each kind of input is in R, and the tests for it in order of preference.
_KINDS: dict[str, tuple[Any, ...]] = {
    "tree": ("a phylo or multiPhylo", _is_trees),
    "table": ("a data frame or a vector named by species", _is_data_frame, _is_labelled),
    "matrix": ("a dist or a square matrix of numbers", _is_dist, _is_square, _is_data_frame),
}


def _as_trees(converted: Any, path: str) -> list[Tree]:
    if isinstance(converted, list) and not converted:
        raise ForebearError(f"{path} holds an empty multiPhylo. Save one with trees in it.")
    return [plain_tree(tree) for tree in ([converted] if isinstance(converted, Tree) else converted)]


def _as_table(converted: Any) -> pd.DataFrame:
    table = converted.to_frame("trait") if isinstance(converted, pd.Series) else pd.DataFrame(converted)
    # Whole numbers are R's row numbers, left by a subset, and not names.
    return table.reset_index(drop=True) if table.index.dtype.kind == "i" else table


def _as_matrix(converted: Any) -> pd.DataFrame:
    """Distances as ``read_distances`` gives them. Taxa without names are numbered from 1, as in R."""
    table = pd.DataFrame(converted)
    if table.shape[1] == len(table) + 1:
        table = table.set_index(table.columns[0])
    if len(table) != table.shape[1] or not all(map(is_numeric_dtype, table.dtypes)):
        return table  # for nj to name the fault
    if isinstance(table.index, pd.RangeIndex) and isinstance(table.columns, pd.RangeIndex):
        table.index = table.columns = table.index + 1
    fill_triangle(values := table.to_numpy(float, copy=True, na_value=float("nan")))
    return pd.DataFrame(values, table.index, table.columns, copy=False)
