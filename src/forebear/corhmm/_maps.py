"""corHMM's simulations, stochastic maps and their summaries."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forebear._limits import check_count
from forebear._work import Seed
from forebear.corhmm import _arguments as arguments
from forebear.errors import ForebearError
from forebear.mapping import MultiSimmap, as_maps, draw_maps, list_changes, simulate_states
from forebear.mapping._events import changes_by_map, transition_statistics
from forebear.markov import Chain, check_rate_matrix, model_of_rates, root_weights
from forebear.markov._chain import state_names
from forebear.tree import Tree, node_index
from forebear.tree._labels import ancestor_index


@dataclass(frozen=True, eq=False)
class SimulatedStates:
    """State numbers, from 1: by tip name and by node number."""

    TipStates: pd.Series
    NodeStates: pd.Series


def simMarkov(phy: Tree, Q: Any, root_freqs: Any, *, rng: Seed = None) -> SimulatedStates:
    """Simulate a trait down a tree. ``Q``'s rows are the states left; its diagonal is ignored.

    >>> from forebear import read_tree
    >>> simMarkov(read_tree(text="(A:1,B:1);"), [[0, 0], [1, 0]], [1, 0]).TipStates.to_dict()
    {'A': 1, 'B': 1}
    """
    rates, names = check_rate_matrix(Q, check_diagonal=False)
    states = simulate_states(phy, rates, root_weights(root_freqs, names), 1, rng)[0].astype(np.int64) + 1
    at_tips = pd.Series(states[: phy.Ntip], index=pd.Index(phy.tip_label, name="tip"), name="state")
    return SimulatedStates(at_tips, pd.Series(states[phy.Ntip :], index=ancestor_index(phy), name="state"))


def makeSimmap(
    tree: Tree,
    data: Any,
    model: Any,
    rate_cat: int = 1,
    root_p: Any = "yang",
    nSim: int = 1,
    nCores: int | None = None,
    fix_node: Any = None,
    fix_state: Any = None,
    parsimony: bool = False,
    max_attempt: int = 100000,
    collapse: bool = True,
    *,
    rng: Seed = None,
) -> MultiSimmap:
    """Draw ``nSim`` stochastic maps at the rates in ``model``, such as a fit's ``solution``.

    The maps are exact and always finish, so ``max_attempt`` changes nothing. ``fix_node`` (numbers, or
    tips by name) and ``fix_state`` (numbers from 1, or names) are evidence, which informs the whole tree.
    ``parsimony`` draws the nodes' states at a thousandth of the rates. The result is always a sequence.

    >>> from forebear import corHMM, demo_data
    >>> tree, traits = demo_data()
    >>> len(makeSimmap(tree, traits, corHMM(tree, traits, model="ER").solution, nSim=5, rng=1))
    5
    """
    rate_cat = check_count("rate_cat", rate_cat)
    if np.ndim(model) != 2:
        raise ForebearError("model must be a matrix of rates, such as the solution of a corHMM fit.")
    tips = arguments.coded_tips(tree, data, collapse, rate_cat, model)
    Q = arguments.rate_matrix(model, state_names(tips.states, rate_cat), "model")
    estimate = model_of_rates(tree, tips, Q, arguments.root_rule(root_p), rate_cat)
    estimate.warn()
    chain = replace(estimate.chain, Q=Q / 1000) if parsimony else estimate.chain
    if fix_node is not None or fix_state is not None:
        chain = chain.given(_fixed(chain, fix_node, fix_state))
    chain.check_possible()
    return draw_maps(chain, nSim, rng, nCores, branch_rates=Q if parsimony else None)


def _fixed(chain: Chain, nodes: Any, states: Any) -> dict[int, np.ndarray]:
    nodes, states = ([] if x is None else [x] if np.isscalar(x) else list(x) for x in (nodes, states))
    if len(nodes) != len(states):
        raise ForebearError(
            f"fix_node has {len(nodes)} nodes and fix_state {len(states)} states; give one each."
        )
    K, fixed = len(chain.states), dict[int, np.ndarray]()
    for node, state in zip(nodes, states):
        named = isinstance(state, str) and state in chain.states
        number = chain.states.index(state) + 1 if named else check_count("fix_state", state, most=K)
        index = node_index(chain.tree, node)
        fixed[index] = fixed.get(index, 1) * np.eye(K)[number - 1]
    return fixed


def summarize_single_simmap(simmap: Any) -> pd.DataFrame:
    """A row for each change in one map: ``branch_id`` (the row of ``edge``), ``transition`` and ``age``.

    >>> from forebear import read_simmap
    >>> summarize_single_simmap(read_simmap(text="(A:{dry,1},B:{wet,0.25:dry,0.75});"))
       branch_id transition   age
    0          2    dry,wet  0.25
    """
    if len(as_maps(simmap)) != 1:
        raise ForebearError(
            "This summarises one map, such as maps[0]. summarize_transition_stats takes many."
        )
    changes = list_changes(simmap)
    names = [f"{start},{end}" for start, end in zip(changes["from"].tolist(), changes["to"].tolist())]
    return pd.DataFrame({"branch_id": changes["edge"], "transition": names, "age": changes["age"]})


def summarize_transition_stats(simmap_summaries: Any) -> pd.DataFrame:
    """For each kind of change, the mean and standard deviation of its count, its age and its oldest age.

    It takes a list of ``summarize_single_simmap`` tables or, much faster, the maps themselves. Counts are
    over all maps, ages over all changes, and oldest ages over the maps that have such a change.

    >>> from forebear import read_simmap
    >>> maps = read_simmap(text="(A:{dry,1},B:{wet,0.25:dry,0.75});(A:{dry,1},B:{dry,1});")
    >>> summarize_transition_stats(maps).iloc[:, :2]
      transition  avg_count
    0    dry,wet        0.5
    """
    return transition_statistics(*changes_by_map(simmap_summaries))
