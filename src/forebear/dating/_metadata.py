"""Numbers in the metadata of a table's rows, read and written in bulk."""

import json
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import tskit

from forebear.errors import warn

_JSON = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def read_moments(table: Any) -> tuple[np.ndarray, np.ndarray]:
    """The ``mn`` and ``vr`` of each row of a node or mutation table, NaN where there is none."""
    pairs = [
        (row.get("mn"), row.get("vr")) if isinstance(row, dict) else (None, None) for row in _rows(table)
    ]
    mean, variance = np.array(pairs, dtype=float).reshape(-1, 2).T
    return mean, variance


def write_moments(table: Any, name: str, mean: np.ndarray, variance: np.ndarray, wipe: bool) -> None:
    """Add ``mn`` and ``vr`` to each row. Metadata with no room for them is wiped, or left with a warning."""
    described = {
        "mn": {"type": "number", "description": f"Posterior mean of the {name}'s age"},
        "vr": {"type": "number", "description": f"Posterior variance of the {name}'s age"},
    }
    pairs = list(zip(mean.tolist(), variance.tolist()))
    if len(table.metadata) or table.metadata_schema.schema is not None:
        if merge(table, {row: {"mn": mn, "vr": vr} for row, (mn, vr) in enumerate(pairs)}):
            return
        if not wipe:
            warn(
                f"The {name} metadata has no room for the posterior means and variances, so they were not "
                "stored. Pass set_metadata=True to replace it, or return_fit=True to get them apart."
            )
            return
    table.metadata_schema = tskit.MetadataSchema({"codec": "json", "type": "object", "properties": described})
    _set_flat_rows(table, "".join(['{"mn":%r,"vr":%r}' % pair for pair in pairs]).replace("nan", "NaN"))  # noqa: UP031


def write_origins(nodes: Any, origin: np.ndarray) -> None:
    """Give each node whose ``origin`` is not -1 that id as ``unsplit_node_id``, if its metadata has room."""
    if len(nodes.metadata) or nodes.metadata_schema.schema is not None:
        merge(nodes, {row: {"unsplit_node_id": old} for row, old in enumerate(origin.tolist()) if old >= 0})
    else:
        nodes.metadata_schema = tskit.MetadataSchema.permissive_json()
        rows = ["{}" if old < 0 else f'{{"unsplit_node_id":{old}}}' for old in origin.tolist()]
        _set_flat_rows(nodes, "".join(rows))


def _set_flat_rows(table: Any, text: str) -> None:
    """From a JSON object for each row, end to end. None may hold a brace of its own."""
    packed = np.frombuffer(text.encode(), dtype=np.int8)
    offset = np.append(0, np.flatnonzero(packed == ord("}")) + 1).astype(np.uint64)
    table.set_columns(**(table.asdict() | {"metadata": packed, "metadata_offset": offset}))


def forget_moments(table: Any) -> None:
    """Remove what an earlier dating left, which no longer describes the ages."""
    schema = table.metadata_schema.schema or {}
    if "mn" not in schema.get("properties", ()) and b'"mn"' not in table.metadata.tobytes():
        return
    rows = _rows(table)
    stale = [(row, key) for row in rows if isinstance(row, dict) for key in ("mn", "vr") if key in row]
    for row, key in stale:
        del row[key]
        if schema["codec"] != "json" or key in schema.get("required", ()):
            row[key] = np.nan
    if stale:
        _set_rows(table, rows)


def merge(table: Any, additions: Mapping[int, Mapping[str, float]]) -> bool:
    """Add keys to some rows if the schema allows, and say whether it did. One row is validated for all."""
    schema, rows = table.metadata_schema, _rows(table)
    if not all(isinstance(rows[row], dict) for row in additions):
        return False
    for row, fields in additions.items():
        rows[row].update(fields)
    try:
        for row in list(additions)[:1]:
            schema.validate_and_encode_row(rows[row])
    except tskit.MetadataValidationError:
        return False
    _set_rows(table, rows)
    return True


def _rows(table: Any) -> list[Any]:
    """Each row's metadata. JSON is parsed as one array, which is several times faster than row by row."""
    packed = table.metadata.tobytes()
    rows = [packed[start:stop] for start, stop in pairwise(table.metadata_offset.tolist())]
    if not _is_json(table):
        return list(map(table.metadata_schema.decode_row, rows))
    try:
        parsed = json.loads(b"[%b]" % b",".join([row or b"{}" for row in rows]))
    except ValueError:
        return rows  # not what the schema says, and so treated as any other raw bytes
    return parsed if len(parsed) == len(rows) else rows


def _set_rows(table: Any, rows: list[Any]) -> None:
    if _is_json(table):
        table.packset_metadata([_JSON.encode(row).encode() for row in rows])
    else:
        table.packset_metadata(list(map(table.metadata_schema.encode_row, rows)))


def _is_json(table: Any) -> bool:
    return (table.metadata_schema.schema or {}).get("codec") == "json"
