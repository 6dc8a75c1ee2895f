"""Building and editing index matrices: hidden classes, independent traits, dropped and tied rates."""

from collections.abc import Iterable, Sequence

import numpy as np

from forebear.markov._matrices import close_gaps, index_matrix
from forebear.markov._model import Model
from forebear.traits import CodedTips


def stack_classes(blocks: Sequence[np.ndarray], switches: np.ndarray | None = None) -> np.ndarray:
    """One block for each hidden class, with numbers of its own; then the switches, which keep the state."""
    n, k = len(blocks), len(blocks[0])
    if n == 1:
        return blocks[0]
    switches = index_matrix(n, "ARD") if switches is None else switches
    index = np.zeros((n * k, n * k), np.int64)
    for number, block in enumerate(blocks):
        inside = slice(number * k, (number + 1) * k)
        index[inside, inside] = (block + index.max()) * (block > 0)
    return index + np.kron((switches + index.max()) * (switches > 0), np.eye(k, dtype=np.int64))


def independent_index(tips: CodedTips, *, symmetric: bool = False) -> np.ndarray:
    """One rate for each change of each trait, whatever the states of the other traits.

    They are numbered as first met along the rows of the matrix of all combinations, seen or not.
    """
    strides = np.cumprod([1, *map(len, tips.levels)])
    keys = np.zeros((len(tips.states),) * 2, np.int64)
    for start, end in np.argwhere(tips.one_step):
        trait = np.flatnonzero(tips.combinations[start] != tips.combinations[end])[0]
        ends = tips.combinations[[start, end], trait] * strides[trait]
        row, column = np.sort(ends) if symmetric else ends
        keys[start, end] = row * strides[-1] + column
    return close_gaps(keys)


def drop_rates(index: np.ndarray, numbers: Iterable[int]) -> np.ndarray:
    return close_gaps(np.where(np.isin(index, list(numbers)), 0, index))


def tie_rates(index: np.ndarray, groups: Iterable[Iterable[int]]) -> np.ndarray:
    """Each group becomes one rate, numbered after all the others. Groups that overlap are joined."""
    tied = index.copy()
    for group in groups:
        tied[np.isin(tied, tied[np.isin(index, list(group))])] = tied.max() + 1
    return close_gaps(tied)


def rates_of(index: np.ndarray, Q: np.ndarray) -> np.ndarray:
    """For each rate of a gapless index, the mean of its cells in Q."""
    return np.bincount(index.ravel(), Q.ravel())[1:] / np.bincount(index.ravel())[1:]


def fastest_class_first(index: np.ndarray, params: np.ndarray, rate_cat: int) -> np.ndarray:
    """The same fit of interchangeable classes, relabelled so that each class's first rate falls."""
    k, n_rates = len(index) // rate_cat, index.max()
    first_rates = params[np.arange(rate_cat) * index[:k, :k].max()]
    states = (np.argsort(-first_rates, kind="stable")[:, None] * k + np.arange(k)).ravel()
    relabelled = params.copy()
    relabelled[:n_rates][index[index > 0] - 1] = params[index[np.ix_(states, states)][index > 0] - 1]
    return relabelled


def nested(small: Model, large: Model) -> bool:
    """Whether each rate of the large model is one rate of the small one, or zero there."""
    if not set(small.states) <= set(large.states):
        return False
    where = list(map(large.states.index, small.states))
    inner = np.zeros_like(large.index)
    inner[np.ix_(where, where)] = small.index
    return len(set(zip(large.index.ravel().tolist(), inner.ravel().tolist()))) == large.n_rates + 1


def in_classes(model: Model, params: np.ndarray, rate_cat: int) -> np.ndarray:
    """A model's rate matrix, repeated in identical classes if it has none."""
    Q = model.rate_matrix(params)
    if model.rate_cat == rate_cat:
        return Q
    return np.kron(np.eye(rate_cat), Q) + np.kron(1 - np.eye(rate_cat), np.eye(len(Q))) * model.scale
