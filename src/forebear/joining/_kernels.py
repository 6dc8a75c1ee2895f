"""The joining loop: an exact search for the smallest Q that reads few rows at each step.

With m nodes left, row sums R and u = R / (m - 2), the pair to join has the least d(i, j) - u_i - u_j.
Each row of the upper triangle keeps a lower bound on its least d(i, j) - u_j. A join lowers every
bound by the largest rise in any u, and only rows whose bound beats the best so far are read again.

Distances are float64, but sums and bounds count whole *quanta*, each a few roundings of the largest
distance. Integer sums never drift, do not depend on their order, and vectorise.

A joined node takes the slot of its earlier member, and the other slot stays empty until the matrix
is packed. So slots keep their order, and the first tied pair found is the first by label.
"""

from typing import NamedTuple

import numpy as np

from forebear._kernel import inline_kernel, kernel

TOLERANCE = 16  # quanta: values of the criterion this close are tied
FAR = 1 << 60  # the bound of an empty row, and minus the u of an empty column
GLANCE = 16  # tied pairs looked at in a step, where the rule does not need them all

# Entries of State.status.
LEFT, WIDTH, TIED_STEP, RIVAL_STEP, ADDITIVE = range(5)
SCANNING, EXACT = 5, 6  # State.reach is kept up; no sum of distances can be rounded
# How to choose among tied pairs.
BY_LABEL, AS_APE, AT_RANDOM, STOP = range(4)


class State(NamedTuple):
    """A matrix part of the way to being a tree. Arrays run over slots unless marked otherwise."""

    d: np.ndarray  # the upper triangle: d[start[i] + j] for i < j
    start: np.ndarray
    total: np.ndarray  # R, in quanta
    u: np.ndarray
    bound: np.ndarray
    reach: np.ndarray  # as ``bound``, but over earlier slots too
    node: np.ndarray  # ape's node number less one; -1 if the slot is empty
    place: np.ndarray  # sorts the slots into the order of ape's matrix
    lift: np.ndarray  # BIONJ: d holds variances, which are distances plus the two nodes' lifts
    reals: np.ndarray  # (2, slots), scratch
    wholes: np.ndarray  # (2 * tips,), scratch
    joined: np.ndarray  # (tips - 3, 2), the nodes of each join, in the order that ape writes them
    length: np.ndarray  # (nodes,), the branch above each node
    status: np.ndarray
    magic: float  # adding this rounds a distance to whole quanta, which then fill the low bits
    coarse: float  # likewise, to at least 64 quanta for each taxon
    quantum: float
    bionj: bool


@inline_kernel
def _quanta(distance: float, magic: float) -> int:
    return np.float64(distance + magic).view(np.int64) - np.float64(magic).view(np.int64)  # type: ignore[return-value]


@kernel
def _least(row: np.ndarray, u: np.ndarray, magic: float) -> int:
    least = FAR
    for j in range(len(row)):
        least = min(least, _quanta(row[j], magic) - u[j])
    return least


@kernel
def _read_column(d: np.ndarray, start: np.ndarray, slot: int, first: int, column: np.ndarray) -> None:
    for k in range(first, slot):
        column[k] = d[np.uint64(start[k] + slot)]
    column[slot] = 0.0
    row, rest = d[start[slot] + slot + 1 :], column[slot + 1 :]
    for k in range(len(rest)):
        rest[k] = row[k]


@inline_kernel
def _is_coarse(distance: float, state: State) -> bool:
    """Whether so few bits are used that Q is exact, and unequal values are too far apart to tie."""
    return (distance + state.coarse) - state.coarse == distance


@kernel
def begin(state: State, first: int, last: int) -> None:
    """Add some rows of a fresh matrix to the sums."""
    d, start, total, n = state.d, state.start, state.total, len(state.total)
    for i in range(first, last):
        start[i] = i * n - (i + 1) * (i + 2) // 2
        row, later, own = d[start[i] + i + 1 : start[i] + n], total[i + 1 :], 0
        for j in range(len(row)):
            value = _quanta(row[j], state.magic)
            own += value
            later[j] += value
        total[i] += own
        state.u[i] = int(total[i] * (1 / (n - 2)))
        if state.status[EXACT]:
            exact = True
            for j in range(len(row)):
                exact &= _is_coarse(row[j], state)
            state.status[EXACT] = exact


@kernel
def find_bounds(state: State, first: int, last: int) -> None:
    """Bound some rows of a fresh matrix, once all are summed."""
    d, start, u = state.d, state.start, state.u
    for i in range(last - 1, first - 1, -1):
        state.bound[i] = _least(d[start[i] + i + 1 : start[i] + len(u)], u[i + 1 :], state.magic)


@kernel
def _tied_pairs(state: State, pairs: np.ndarray, most: int) -> tuple[int, int]:
    """Put up to ``most`` of the pairs with the least Q in ``pairs``, in order of slots.

    Gives their number, and the largest value of the criterion that ties.
    """
    d, start, u, bound, magic = state.d, state.start, state.u, state.bound, state.magic
    width, rows = state.status[WIDTH], state.wholes
    hope = FAR
    for i in range(width):
        hope = min(hope, bound[i] - u[i])
    i = 0
    while bound[i] - u[i] != hope:
        i += 1
    bound[i] = _least(d[start[i] + i + 1 : start[i] + width], u[i + 1 :], magic)
    best, n_rows = bound[i] - u[i], 0
    for i in range(width):
        if bound[i] - u[i] <= best + TOLERANCE:
            if bound[i] - u[i] < best:
                bound[i] = _least(d[start[i] + i + 1 : start[i] + width], u[i + 1 :], magic)
                best = min(best, bound[i] - u[i])
            rows[n_rows] = i
            n_rows += 1
    count = 0
    for i in rows[:n_rows]:
        limit = best + TOLERANCE + u[i]
        if bound[i] <= limit:
            row, later = d[start[i] + i + 1 : start[i] + width], u[i + 1 :]
            for j in range(len(row)):
                if _quanta(row[j], magic) - later[j] <= limit:
                    pairs[count, 0], pairs[count, 1] = i, i + 1 + j
                    count += 1
                    if count == most:
                        return count, best + TOLERANCE
    return count, best + TOLERANCE


@kernel
def is_cherry(state: State, i: int, j: int) -> bool:
    """Whether the two rows differ by a constant, as those of sister tips do in an additive matrix."""
    d, start, node = state.d, state.start, state.node
    low, high = np.inf, -np.inf
    for k in range(state.status[WIDTH]):
        if node[k] >= 0 and k != i and k != j:
            gap = d[start[min(i, k)] + max(i, k)] - d[start[min(j, k)] + max(j, k)]
            low, high = min(low, gap), max(high, gap)
            if high - low > TOLERANCE * state.quantum:
                return False
    return True


@kernel
def _apes_choice(state: State, limit: int) -> tuple[int, int]:
    """The slots of the pair that ape takes, among those whose criterion is within ``limit``.

    That is the first in its scan: by the later node in ``bionj``, and by the earlier in ``nj``. But ``nj``
    lets rounding decide. Where there can be any, every tied row is summed in the order that gives ape's
    results: from the diagonal to the end, and then from the start.
    """
    u, reach, magic, width = state.u, state.reach, state.magic, state.status[WIDTH]
    order, sums, column, m = state.wholes, state.reals[0], state.reals[1][:width], 0
    order[:] = -1
    for k in range(width):
        if state.node[k] >= 0:
            order[state.place[k]] = k
    for k in range(len(order)):
        order[m] = order[k]
        m += order[k] >= 0
    rounded = not (state.bionj or state.status[EXACT])
    least, earlier, later = np.inf, 0, 0
    for a in range(m):
        i = order[a]
        if reach[i] - u[i] > limit:
            continue
        _read_column(state.d, state.start, i, 0, column)
        reach[i] = min(_least(column[:i], u, magic), _least(column[i + 1 :], u[i + 1 :], magic))
        if reach[i] - u[i] > limit:
            continue
        total = 0.0
        for part in (order[a + 1 : m], order[:a]):
            for j in part:
                total += column[np.uint64(j)]
        sums[a] = total
        for b in range(a if rounded or state.bionj else m):
            j = order[b]
            if b != a and _quanta(column[j], magic) - u[j] - u[i] <= limit:
                if not rounded:
                    return min(i, j), max(i, j)
                q = (m - 2) * column[j] - sums[b] - total
                if q < least or (q == least and b < earlier):
                    least, earlier, later = q, b, a
    return min(order[earlier], order[later]), max(order[earlier], order[later])


@kernel
def _pack(state: State) -> None:
    """Close up the empty slots, in place."""
    d, start, kept, m = state.d, state.start, state.wholes, 0
    for k in range(state.status[WIDTH]):
        kept[m] = k
        m += state.node[k] >= 0
    for i in range(m):
        old, source = kept[i], start[kept[i]]
        start[i] = i * m - (i + 1) * (i + 2) // 2
        row, later = d[start[i] + i + 1 : start[i] + m], kept[i + 1 :]
        for j in range(len(row)):
            row[j] = d[np.uint64(source + later[j])]
        state.total[i], state.u[i], state.bound[i] = state.total[old], state.u[old], state.bound[old]
        state.node[i], state.place[i], state.lift[i] = state.node[old], state.place[old], state.lift[old]
        state.reach[i] = state.reach[old]
    state.status[WIDTH] = m


@kernel
def _join(state: State, i: int, j: int) -> None:
    """Join the nodes in slots i < j."""
    d, start, total, u, bound = state.d, state.start, state.total, state.u, state.bound
    node, place, lift, status, magic = state.node, state.place, state.lift, state.status, state.magic
    n, m, width = len(node), status[LEFT], status[WIDTH]
    if status[ADDITIVE] and not is_cherry(state, i, j):
        status[ADDITIVE] = 0
    apart = d[start[i] + j]
    to_i = (apart + (total[i] - total[j]) * state.quantum / (m - 2)) / 2
    to_j = apart - to_i
    state.length[node[i]], state.length[node[j]] = to_i - lift[i], to_j - lift[j]
    share, drop = 0.5, apart / 2
    if state.bionj:
        # Variances and distances reduce by the same weights, so they differ only by a lift for each
        # node. Lifts do not change which Q is least, and one matrix serves for both.
        if abs(apart) > TOLERANCE * state.quantum:
            share = min(max(to_j / apart, 0.0), 1.0)
        drop = share * (1 - share) * apart
        lift[i] = share * to_i + (1 - share) * to_j - drop
    swap = int((place[i] > place[j]) != state.bionj)
    state.joined[n - m, swap], state.joined[n - m, 1 - swap] = node[i], node[j]
    place[i] = max(place[i], place[j]) if state.bionj else m - 1
    node[i] = node[j] = -1

    new, other = state.reals[0][:width], state.reals[1][:width]
    # Each cell of a column is a cache miss, so the new one is written while the old is at hand.
    for k in range(i):
        at_i, at_j = np.uint64(start[k] + i), np.uint64(start[k] + j)
        new[k], other[k] = d[at_i], d[at_j]
        d[at_i] = share * d[at_i] + (1 - share) * d[at_j] - drop
    _read_column(d, start, i, i, new)
    _read_column(d, start, j, i, other)
    own = 0
    for k in range(width):
        value = share * new[k] + (1 - share) * other[k] - drop
        whole = _quanta(value, magic)
        total[k] += whole - _quanta(new[k], magic) - _quanta(other[k], magic)
        own += whole if node[k] >= 0 else 0
        new[k] = value
    row, rest = d[start[i] + i + 1 : start[i] + width], new[i + 1 :]
    for k in range(len(row)):
        row[k] = rest[k]

    rise, weight = -FAR, 1 / (m - 3)
    for k in range(width):
        now = int(total[k] * weight)
        rise = max(rise, now - u[k] if node[k] >= 0 else -FAR)
        u[k] = now if node[k] >= 0 else -FAR
    node[i], total[i], u[i], bound[j] = n + m - 3, own, int(own * weight), FAR
    for k in range(width):
        bound[k] -= rise
    own = u[i]
    for k in range(i):
        bound[k] = min(bound[k], _quanta(new[k], magic) - own)
    bound[i] = _least(row, u[i + 1 :], magic)
    if status[SCANNING]:
        reach, exact = state.reach, True
        for k in range(width):
            reach[k] = min(reach[k] - rise, _quanta(new[k], magic) - own)
            exact &= _is_coarse(new[k], state) | (node[k] < 0) | (k == i)
        reach[i] = -FAR
        status[EXACT] &= exact
    status[LEFT] = m - 1
    if 4 * (m - 1) <= 3 * width or m <= 5:
        _pack(state)


@kernel
def follow(state: State, route: np.ndarray) -> None:
    """Make the given joins, each a pair of slots."""
    for step in range(len(route)):
        _join(state, route[step, 0], route[step, 1])


@kernel
def _note_tie(state: State, pairs: np.ndarray, count: int) -> None:
    """Record the first tie, and the first in which two pairs share a node and so lead to different trees."""
    status = state.status
    step = len(state.node) - status[LEFT] + 1
    for a in range(min(count, GLANCE)):
        for b in range(a):
            if pairs[b, 0] == pairs[a, 0] or pairs[b, 1] == pairs[a, 0] or pairs[b, 1] == pairs[a, 1]:
                status[RIVAL_STEP] = step
    # Among four nodes a pair always ties with the other two, which is the same split.
    if not status[TIED_STEP] and (status[LEFT] > 4 or status[RIVAL_STEP]):
        status[TIED_STEP] = step


@kernel
def advance(
    state: State, rule: int, until: int, pairs: np.ndarray, chance: np.ndarray, route: np.ndarray
) -> int:
    """Join until ``until`` nodes are left, noting the slots in ``route``.

    Under the rule STOP, return at a tie with the number of tied ``pairs``. Otherwise return 0.
    """
    status = state.status
    while status[LEFT] > until:
        m, step = status[LEFT], len(state.node) - status[LEFT]
        most = len(pairs) if rule != BY_LABEL or not status[RIVAL_STEP] else 1
        (count, limit), choice = _tied_pairs(state, pairs, most), 0
        if count > 1 and not status[RIVAL_STEP]:
            _note_tie(state, pairs, count)
        if rule == STOP:
            while m == 4 and count > 1 and pairs[count - 1, 0] > 0:
                count -= 1
            if count > 1:
                return count
        elif rule == AT_RANDOM:
            choice = int(chance[step] * count)
        elif count > 1 and (rule == AS_APE or (m == 4 and not status[TIED_STEP])):
            pairs[0, 0], pairs[0, 1] = _apes_choice(state, limit)
        route[step, 0], route[step, 1] = pairs[choice, 0], pairs[choice, 1]
        _join(state, route[step, 0], route[step, 1])
    return 0


@kernel
def drop_exchangeable(
    state: State, pairs: np.ndarray, count: int, barred: np.ndarray, leader: np.ndarray
) -> int:
    """Keep one tied pair from each set of nodes that hang from one point, and count the pairs kept.

    ``leader`` gets the first slot of each slot's set. A ``barred`` slot stays on its own.
    """
    for k in range(len(leader)):
        leader[k] = k
    kept, last_leader = 0, -1
    for pair in range(count):
        i, j = pairs[pair, 0], pairs[pair, 1]
        keep = leader[i] != leader[j]
        if leader[i] == i and leader[j] == j and not (barred[i] or barred[j]) and is_cherry(state, i, j):
            leader[j], keep, last_leader = i, i != last_leader, i
        if keep:
            pairs[kept, 0], pairs[kept, 1] = i, j
            kept += 1
    return kept
