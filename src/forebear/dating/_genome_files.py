"""The files of the date command: tree sequences, BED masks and bedGraph rate maps."""

import json
import math
import os
from pathlib import Path

import numpy as np
import tskit

from forebear._files import read_text
from forebear.errors import ForebearError, listing

_UNREADABLE = (tskit.FileFormatError, tskit.TskitException, EOFError, ValueError)


def read_trees(file: str) -> tskit.TreeSequence:
    """The tree sequence in a file."""
    try:
        return tskit.load(os.path.expanduser(file))
    except OSError as error:
        raise ForebearError(f"Cannot read {file}: {error.strerror}. Supply a .trees file.") from None
    except _UNREADABLE as error:
        raise ForebearError(
            f"{file} is not a tree sequence that tskit can read. Supply a .trees file, as tsinfer, msprime "
            f"and SLiM write; unpack a .tsz file with tsunzip first. tskit says: {error}"
        ) from None


def write_trees(ts: tskit.TreeSequence, scratch: Path, name: str) -> None:
    """Write the file that is to become ``name``, and read it back: tskit ignores a failure of its last write."""
    try:
        ts.dump(scratch)
        tskit.TableCollection.load(scratch)
    except (OSError, *_UNREADABLE):
        raise ForebearError(f"Cannot write all of {name}. Check that its disk has room.") from None


def with_digests(dated: tskit.TreeSequence, digests: dict[str, str]) -> tskit.TreeSequence:
    """The tree sequence, whose provenance now records the files that are written beside it."""
    if not digests:
        return dated
    tables = dated.dump_tables()
    last = tables.provenances[-1]
    tables.provenances[-1] = last.replace(record=json.dumps(json.loads(last.record) | {"sha256": digests}))
    return tables.tree_sequence()


def earlier_digests(file: Path, dated: tskit.TreeSequence) -> dict[str, str] | None:
    """What `with_digests` recorded; None unless forebear wrote the file last, for the same variants."""
    try:
        old = read_trees(str(file))
    except ForebearError:
        return None
    record = old.provenance(-1).record if old.num_provenances else ""
    alike = old.num_samples == dated.num_samples and np.array_equal(old.sites_position, dated.sites_position)
    return (
        json.loads(record).get("sha256", {})
        if alike and '"software": {"name": "forebear"' in record
        else None
    )


def read_mask(file: str) -> np.ndarray:
    """The (start, end) rows of a BED file."""
    return _read_stretches(file, ("start", "end"))


def read_rate_map(file: str, length: float) -> tskit.RateMap:
    """The rates of a bedGraph file, unknown wherever it has no line."""
    rows = _read_stretches(file, ("start", "end", "rate"))
    if not len(rows):
        raise ForebearError(f"{file} has no rates. Supply lines of: chromosome start end rate.")
    start, end, rate = rows[np.argsort(rows[:, 0])].T
    if (overlaps := start[1:] < end[:-1]).any():
        raise ForebearError(f"{file} has two rates at position {start[1:][overlaps][0]:,.10g}. Keep one.")
    position = np.unique(np.concatenate([[0, length], start, end]))
    rates = np.full(len(position) - 1, np.nan)
    rates[np.searchsorted(position, start)] = rate
    return tskit.RateMap(position=position, rate=rates)


def _read_stretches(file: str, columns: tuple[str, ...]) -> np.ndarray:
    """The numbers that follow the chromosome on each line."""
    rows, chromosomes = [], set()
    for number, line in enumerate(read_text(file).splitlines(), 1):
        words = line.split()
        if not words or words[0] in ("track", "browser") or words[0].startswith("#"):
            continue
        try:
            row = [float(word) for word in words[1 : 1 + len(columns)]]
        except ValueError:
            row = []
        if len(row) < len(columns) or not all(0 <= x < math.inf for x in row) or row[0] >= row[1]:
            raise ForebearError(
                f"Line {number:,} of {file} is {line[:60]!r}, but must be: chromosome {' '.join(columns)}, "
                "with start before end and no number negative. Begin a heading with #."
            )
        rows.append(row)
        chromosomes.add(words[0])
    if len(chromosomes) > 1:
        raise ForebearError(
            f"{file} has the chromosomes {listing(sorted(chromosomes))}, but a tree sequence has one. "
            "Keep only its lines."
        )
    return np.array(rows).reshape(-1, len(columns))
