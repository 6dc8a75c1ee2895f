"""corHMM's ways of saying things, turned into the engine's Model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from forebear._limits import MAX_STATES, check_count
from forebear.errors import ForebearError, listing, warn
from forebear.markov import Fog, Model, check_index_matrix, check_rate_matrix, index_matrix
from forebear.markov._chain import state_names
from forebear.markov._structures import rates_of, stack_classes
from forebear.traits import CodedTips, code_table
from forebear.tree import Tree
from forebear.tree._branches import check_tree, describe_node

ROOTS = {"yang": "stationary", "maddfitz": "conditional", "flat": "flat"}
NODE_STATES = ("marginal", "scaled", "joint", "none")


def root_rule(root_p: Any) -> Any:
    if isinstance(root_p, str) and root_p not in ROOTS:
        raise ForebearError(
            f"root_p is '{root_p}', but must be 'yang', 'maddfitz', 'flat' (or None), or a weight for each state."
        )
    return "flat" if root_p is None else ROOTS[root_p] if isinstance(root_p, str) else root_p


def coded_tips(phy: Tree, data: Any, collapse: bool, rate_cat: int = 1, matrix: Any = None) -> CodedTips:
    """The tips; uncollapsed after all if ``matrix`` has a row for every combination."""
    tips = code_table(check_tree(phy, "phy"), data, collapse)
    n_combinations = np.prod(list(map(len, tips.levels)))
    if np.ndim(matrix) == 2 and len(tips.states) * rate_cat < len(matrix) == n_combinations * rate_cat:
        return code_table(phy, data, collapse=False)
    return tips


def check_variable(tips: CodedTips, fitting: bool) -> None:
    if len(tips.states) < 2 or (fitting and not tips.varies):
        only = tips.states[int((tips.likelihood > 0).sum(axis=0).argmax())]
        raise ForebearError(
            f"Every tip that has a value of {listing(tips.traits)} is in the one state '{only}', so there is no "
            "change to model. Choose a trait that varies."
        )


def structure(tips: CodedTips, rate_cat: int, rate_mat: Any, model: str) -> np.ndarray:
    """The index matrix, as the user numbered it."""
    check_count("The number of states, over all rate classes,", len(tips.states) * rate_cat, most=MAX_STATES)
    if rate_mat is None:
        return stack_classes([index_matrix(tips.one_step, model)] * rate_cat)
    return check_index_matrix(rate_mat, "rate_mat", state_names(tips.states, rate_cat))


def solution_names(rate_mat: Any, states: tuple[str, ...]) -> tuple[str, ...]:
    """A labelled ``rate_mat`` lends its names to the tables of rates."""
    named = isinstance(rate_mat, pd.DataFrame) and all(isinstance(name, str) for name in rate_mat.columns)
    return tuple(rate_mat.columns) if named and set(rate_mat.columns) != set(states) else states


def fog_of(tip_fog: Any, fog_ip: float, states: tuple[str, ...]) -> Fog | None:
    """Whole numbers are free parameters, and fractions are fixed."""
    if tip_fog is None:
        return None
    k = len(states)
    rule = (
        f"tip_fog is {tip_fog!r}, but must be one chance of error, or {k} (for {listing(states, 12)}) that sum to "
        f"less than 1, or {k} whole numbers that say which states share an estimated value."
    )
    try:
        given = np.atleast_1d(np.array(tip_fog, dtype=float))
        values = np.broadcast_to(given, k)
    except (TypeError, ValueError):
        raise ForebearError(rule) from None
    if given.sum() >= 1 and (values == values.round()).all() and 0 <= values.min() <= values.max() < 2**31:
        index = np.searchsorted(np.union1d(values, 0), values)
        return Fog(np.zeros(k), index, float(fog_ip))
    if not (values.min() >= 0 and given.sum() < 1 and values.sum() - values.min() < 1):
        raise ForebearError(rule)
    return Fog(values.copy(), np.zeros(k, np.int64))


def fixed_states(phy: Tree, states: tuple[str, ...]) -> np.ndarray:
    """(ancestors, states) from node labels, each a state's number, or else its name, or empty."""
    if phy.node_label is None:
        raise ForebearError(
            "Fixed nodes are read from node labels, and the tree has none. Give each ancestor a state number "
            "or None with phy.replace(node_label=...)."
        )
    meaning = {state: i for i, state in enumerate(states)} | {str(i + 1): i for i in range(len(states))}
    fixed = np.ones((phy.Nnode, len(states)))
    for ancestor, label in enumerate(phy.node_label):
        if label in meaning:
            fixed[ancestor] = np.arange(len(states)) == meaning[label]
        elif label not in ("", "NA"):
            raise ForebearError(
                f"The label of {describe_node(phy, phy.Ntip + ancestor)} is '{label}', which is not a state number "
                f"from 1 to {len(states)} (for {listing(states, 12)})."
            )
    return fixed


def cell_named(name: Any, states: tuple[str, ...], what: str) -> tuple[int, int]:
    """The row and column of "a -> b" or ("a", "b")."""
    ends = [str(end).strip() for end in (name.split("->") if isinstance(name, str) else np.ravel(name))]
    if len(ends) != 2 or not set(ends) <= set(states) or ends[0] == ends[1]:
        raise ForebearError(
            f"{what} names {name!r}, but a rate is named like '{states[0]} -> {states[-1]}', with two of the "
            f"states {listing(states, 12)}."
        )
    return states.index(ends[0]), states.index(ends[1])


def parameters(p: Any, model: Model, index: np.ndarray, name: str = "p") -> np.ndarray:
    """The model's parameters, from a vector in the order of ``index``, a matrix of rates, or rates by name."""
    if isinstance(p, pd.DataFrame) and "estimate" in p.columns:  # a fit's table of rates
        p = p["estimate"]
    if isinstance(p, Mapping) or (isinstance(p, pd.Series) and not pd.api.types.is_numeric_dtype(p.index)):
        return _parameters_by_name(p, model, name)
    if np.ndim(p) == 2:
        Q = rate_matrix(p, model.states, name).clip(0)
        rates = rates_of(model.index, Q)
        wrong = np.argwhere(~np.isclose(model.rate_matrix(rates).clip(0), Q, rtol=1e-6, atol=0))
        if len(wrong):
            start, end = wrong[0]
            fault = "shares its rate with a cell that differs" if model.index[start, end] else "is forbidden"
            raise ForebearError(
                f"{name} gives '{model.states[start]} -> {model.states[end]}' the rate {Q[start, end]:g}, but in "
                f"this model that change {fault}. Choose another model or rate_mat."
            )
        return rates
    try:
        values = np.atleast_1d(np.array(p, dtype=float))
    except (TypeError, ValueError):
        raise ForebearError(f"{name} must hold numbers, not {p!r}.") from None
    if index.max() > model.n_rates and len(values) == index.max():
        return values[np.unique(index[index > 0]) - 1]
    if len(values) != model.n_parameters:
        raise ForebearError(
            f"{name} has length {len(values)}, but the model has {model.n_parameters} parameters, in the order "
            f"{listing(model.names, 12)}. They can also be given by name, or as a matrix."
        )
    return values


def rate_matrix(rates: Any, states: tuple[str, ...], name: str) -> np.ndarray:
    """Q from a matrix such as ``solution``. Labels that are not the states' came from a ``rate_mat``."""
    foreign = isinstance(rates, pd.DataFrame) and set(map(str, rates.columns)) != set(states)
    values = rates.astype(object).where(rates.notna(), np.nan).to_numpy() if foreign else rates
    return check_rate_matrix(values, states, name=name, check_diagonal=False)[0]


def _parameters_by_name(p: Any, model: Model, name: str) -> np.ndarray:
    values = np.full(model.n_parameters, np.nan)
    for key, value in p.items():
        known = isinstance(key, str) and key in model.names
        number = model.names.index(key) if known else model.index[cell_named(key, model.states, name)] - 1
        if number < 0:
            raise ForebearError(f"{name} gives a rate for {key!r}, which this model forbids.")
        if not np.isnan(values[number]) and values[number] != value:
            raise ForebearError(
                f"{name} gives {key!r} a value of its own, but it shares '{model.names[number]}'."
            )
        values[number] = value
    missing = [rate for rate, value in zip(model.names, values) if np.isnan(value)]
    if missing:
        raise ForebearError(f"{name} has no value for {listing(missing, 12)}.")
    return values


def warn_if_unsaved(name: str, place: Any) -> None:
    if place is not None:
        warn(
            f"Nothing is written to {name}, which is taken only so that R scripts port. Save the result itself."
        )
