"""Making an inferred tree sequence fit to be dated."""

import time
from typing import Any

import numpy as np
import tskit
from numpy.typing import ArrayLike

from forebear.dating._inputs import check_intervals, check_positive, check_tree_sequence
from forebear.dating._metadata import write_origins
from forebear.dating._output import add_provenance
from forebear.errors import ForebearError

NODE_SPLIT_BY_PREPROCESS = 1 << 30


def preprocess_ts(
    tree_sequence: tskit.TreeSequence,
    *,
    minimum_gap: float | None = None,
    erase_flanks: bool | None = None,
    delete_intervals: ArrayLike | None = None,
    split_disjoint: bool | None = None,
    filter_populations: bool = False,
    filter_individuals: bool = False,
    filter_sites: bool = False,
    record_provenance: bool | None = None,
    remove_telomeres: bool | None = None,
    **simplify_options: Any,
) -> tskit.TreeSequence:
    """Remove stretches with no data and unary nodes, and split ancestors that recur along the genome.

    A stretch without sites would count as evidence that its ancestors are young, and one inferred
    ancestor in two separate places is usually two. Node ids change; positions and genotypes do not.

    Parameters
    ----------
    minimum_gap : default 1e6
        Remove the trees between neighbouring sites that are at least this far apart.
    erase_flanks : default True
        Remove the trees before the first site and after the last. Older scripts say ``remove_telomeres``.
    delete_intervals
        (left, right) stretches to remove, with their sites, instead of those two kinds.
    split_disjoint : default True
        Give each separate stretch of an ancestor its own node. All such nodes get the flag
        ``NODE_SPLIT_BY_PREPROCESS`` and, if their metadata has room, the id they shared as ``unsplit_node_id``.
    filter_populations, filter_individuals, filter_sites, **simplify_options
        Passed to tskit's ``simplify``.

    Examples
    --------
    >>> tables = tskit.Tree.generate_comb(3, span=100).tree_sequence.dump_tables()
    >>> _ = [tables.sites.add_row(position, "A") for position in (20, 70)]
    >>> preprocess_ts(tables.tree_sequence()).breakpoints(as_array=True)
    array([  0.,  19.,  71., 100.])
    """
    started, ts = time.perf_counter(), tree_sequence
    check_tree_sequence(ts)
    erase_flanks = remove_telomeres if erase_flanks is None else erase_flanks
    if delete_intervals is None:
        gap = 1e6 if minimum_gap is None else check_positive("minimum_gap", minimum_gap)
        delete_intervals = _without_sites(ts, gap, erase_flanks is None or erase_flanks)
    elif minimum_gap is not None or erase_flanks is not None:
        raise ForebearError("Supply delete_intervals, or minimum_gap and erase_flanks, but not both kinds.")
    intervals = check_intervals("delete_intervals", delete_intervals, ts.sequence_length)
    if ts.num_migrations or len(ts.tables.edges.metadata):
        raise ForebearError(
            "tskit cannot simplify a tree sequence that has migrations or edge metadata. Remove them first, "
            "with tables.migrations.clear() and tables.edges.drop_metadata()."
        )
    tables = ts.dump_tables()
    if len(intervals):
        tables.delete_intervals(intervals, simplify=False, record_provenance=False)
    options = simplify_options | {
        "filter_populations": filter_populations,
        "filter_individuals": filter_individuals,
        "filter_sites": filter_sites,
    }
    tables.simplify(record_provenance=False, **options)
    split = split_disjoint is None or split_disjoint
    if split and len(tables.edges):
        _split_disjoint(tables)
    if record_provenance is None or record_provenance:
        parameters = {"command": "preprocess_ts", "delete_intervals": intervals, "split_disjoint": split}
        add_provenance(tables, parameters | options, started)
    return tables.tree_sequence()


def _without_sites(ts: tskit.TreeSequence, minimum_gap: float, flanks: bool) -> np.ndarray:
    """The stretches to remove, which stop one unit short of each site."""
    if ts.num_sites == 0:
        raise ForebearError(
            "The tree sequence has no sites, and so no mutations. Supply one with its variants."
        )
    position = ts.sites_position
    left, right = np.append(0, position + 1), np.append(position - 1, ts.sequence_length)
    chosen = np.concatenate([[flanks], np.diff(position) >= minimum_gap, [flanks]]) & (left < right)
    return np.column_stack([left[chosen], right[chosen]])


def _split_disjoint(tables: tskit.TableCollection) -> None:
    edges, n_nodes, mutated = tables.edges, len(tables.nodes), tables.mutations.node
    breaks, rank = np.unique(np.concatenate([edges.left, edges.right, [0]]), return_inverse=True)
    # Each node's edges are laid on its own copy of the genome, and the copies end to end.
    node = np.concatenate([edges.parent, edges.child]).astype(np.int64)
    left, right = node * len(breaks) + np.tile(rank[:-1].reshape(2, -1), 2)
    order = np.argsort(left)
    opens = order[left[order] > np.append(-1, np.maximum.accumulate(right[order])[:-1])]
    start, owner = left[opens], node[opens]
    extra = np.append(False, owner[1:] == owner[:-1]) & (
        tables.nodes.flags[owner] & tskit.NODE_IS_SAMPLE == 0
    )
    if not extra.any():
        return
    new_id = np.where(extra, n_nodes + np.cumsum(extra) - 1, owner)

    ends = new_id[np.searchsorted(start, left, side="right") - 1].astype(np.int32)
    edges.parent, edges.child = np.split(ends, 2)
    tree = np.searchsorted(breaks, tables.sites.position[tables.mutations.site], side="right") - 1
    stretch = np.searchsorted(start, mutated * np.int64(len(breaks)) + tree, side="right") - 1
    on_trees = owner[stretch] == mutated
    tables.mutations.node = np.where(on_trees, new_id[stretch], mutated).astype(np.int32)

    source = np.append(np.arange(n_nodes), owner[extra])
    tables.nodes.replace_with(tables.nodes[source])
    split = np.isin(source, owner[extra])
    tables.nodes.flags = tables.nodes.flags | (split * NODE_SPLIT_BY_PREPROCESS).astype(np.uint32)
    write_origins(tables.nodes, np.where(split, source, -1))
    tables.sort()
