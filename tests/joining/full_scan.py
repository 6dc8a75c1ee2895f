"""Neighbour joining as the papers state it, and splits as plain sets. Nothing here is shared with forebear."""

from fractions import Fraction
from itertools import combinations

import numpy as np


def clades(tree):
    """The tips below each node, by node number."""
    below = {tip + 1: frozenset([label]) for tip, label in enumerate(tree.tip_label)}
    children = {}
    for parent, child in tree.edge.tolist():
        children.setdefault(parent, []).append(child)
    order = [tree.Ntip + 1]
    for node in order:
        order += children.get(node, [])
    for node in reversed(order):
        if node in children:
            below[node] = frozenset().union(*(below[child] for child in children[node]))
    return below


def side(tips, everyone):
    """A split, known by the side that lacks the first label."""
    return frozenset(everyone) - tips if min(everyone) in tips else tips


def branches(tree):
    """{split: length} of the tree taken as unrooted, tip branches included."""
    below, found = clades(tree), {}
    lengths = np.ones(len(tree.edge)) if tree.edge_length is None else tree.edge_length
    for child, length in zip(tree.edge[:, 1].tolist(), lengths):
        split = side(below[child], tree.tip_label)
        found[split] = found.get(split, 0) + length
    return found


def splits(tree):
    return frozenset(split for split in branches(tree) if 1 < len(split) < tree.Ntip - 1)


def full_scan(table, bionj=False):
    """{split: length} from reading every Q at every step. BIONJ keeps its own matrix of variances."""
    d, nodes, found = table.to_numpy().copy(), [frozenset([label]) for label in table.index], {}
    v = d.copy()
    while (m := len(nodes)) > 3:
        R = d.sum(axis=1)
        Q = (m - 2) * d - R[:, None] - R + np.diag(np.full(m, np.inf))
        # Of the last four nodes each pair ties with the other two; ape's bionj takes the pair it meets first.
        i, j = sorted(np.unravel_index((Q[:3, :3] if m == 4 else Q).argmin(), (3, 3) if m == 4 else (m, m)))
        to_i = d[i, j] / 2 + (R[i] - R[j]) / (2 * (m - 2))
        to_j = d[i, j] - to_i
        share = np.clip(0.5 + (v[j] - v[i]).sum() / (2 * (m - 2) * v[i, j]), 0, 1) if bionj else 0.5
        found[nodes[i]], found[nodes[j]] = to_i, to_j
        d[j] = d[:, j] = share * (d[i] - to_i) + (1 - share) * (d[j] - to_j)
        v[j] = v[:, j] = share * v[i] + (1 - share) * v[j] - share * (1 - share) * v[i, j]
        d[j, j] = v[j, j] = 0
        nodes[j] |= nodes[i]
        del nodes[i]
        d, v = (np.delete(np.delete(matrix, i, 0), i, 1) for matrix in (d, v))
    found |= {node: d[k].sum() - d.sum() / 4 for k, node in enumerate(nodes)}
    return {side(node, table.index): length for node, length in found.items()}


def apes_scan(table):
    """The splits from taking the first least Q as it is rounded, with each new node put in front."""
    d, nodes, found = table.to_numpy(), [frozenset([label]) for label in table.index], set()
    while (m := len(nodes)) > 3:
        R = np.array([np.roll(d[i], -i).cumsum()[-1] for i in range(m)])
        Q = np.where(np.tri(m, dtype=bool), np.inf, (m - 2) * d - R[:, None] - R)
        i, j = divmod(Q.argmin(), m)
        kept, new = [k for k in range(m) if k not in (i, j)], (d[i] + d[j] - d[i, j]) / 2
        d = d[np.ix_([i, *kept], [i, *kept])]
        d[0, 1:] = d[1:, 0] = new[kept]
        nodes = [nodes[i] | nodes[j], *(nodes[k] for k in kept)]
        found.add(side(nodes[0], table.index))
    return found


def every_tree(table, collapse=False, choose=list):
    """The splits of each tree that some choice among tied pairs gives, in exact arithmetic."""
    everyone, found = frozenset(table.index), set()

    def join(nodes, d, length):
        m = len(nodes)
        R = {a: sum(d[a, b] for b in nodes if b != a) for a in nodes}
        if m == 3:
            length = length | {a: R[a] - sum(R.values()) / 4 for a in nodes}
            kept = [a for a in length if len(a) > 1 and (length[a] or not collapse)]
            found.add(frozenset(side(a, everyone) for a in kept))
            return
        Q = {(a, b): (m - 2) * d[a, b] - R[a] - R[b] for a, b in combinations(sorted(nodes, key=min), 2)}
        least = min(Q.values())
        for a, b in choose([pair for pair in Q if Q[pair] == least]):
            rest, reduced = nodes - {a, b}, dict(d)
            for c in rest:
                reduced[a | b, c] = reduced[c, a | b] = (d[a, c] + d[b, c] - d[a, b]) / 2
            to_a = d[a, b] / 2 + (R[a] - R[b]) / (2 * (m - 2))
            join(rest | {a | b}, reduced, length | {a: to_a, b: d[a, b] - to_a})

    tips = [frozenset([label]) for label in table.index]
    rows = table.to_numpy().tolist()
    join(set(tips), {(a, b): Fraction(x) for a, row in zip(tips, rows) for b, x in zip(tips, row)}, {})
    return found
