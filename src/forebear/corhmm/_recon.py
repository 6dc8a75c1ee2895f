"""Reconstruction at given rates: at the nodes, and at slices of time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear.corhmm._arguments import fixed_states
from forebear.corhmm._fit import fit_structure, model_of_table
from forebear.corhmm._result import CorHMMFit
from forebear.errors import ForebearError, check_choice, counted, warn
from forebear.markov import Estimate, as_chain
from forebear.markov._reconstruct import best_by_root_state, states_at_ages
from forebear.tree import Tree, node_index


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction(Sections):
    """The states of tips and ancestors, as ``tip_states`` and ``states`` of a ``corHMM`` fit."""

    _fit: CorHMMFit

    @property
    def lik_anc_states(self) -> Any:
        return self._fit.states

    @property
    def lik_tip_states(self) -> Any:
        return self._fit.tip_states

    @property
    def info_anc_states(self) -> pd.Series | None:
        return self._fit.states_info if self._fit.args_list["get_info"] else None

    @property
    def estimate(self) -> Estimate:
        return self._fit.estimate

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        title = f"States of {counted(len(self.lik_anc_states), 'ancestor')}"
        return title, [("lik_anc_states", pd.DataFrame(self.lik_anc_states))]


def ancRECON(
    phy: Tree,
    data: Any,
    p: Any,
    method: str,
    rate_cat: int = 1,
    ntraits: int | None = None,
    rate_mat: Any = None,
    model: str = "ARD",
    root_p: Any = None,
    get_likelihood: bool = False,
    get_tip_states: bool = False,
    tip_fog: Any = None,
    get_info: bool = False,
    collapse: bool = True,
) -> Any:
    """Reconstruct ancestors at the rates ``p``, by the "joint", "marginal" or "scaled" ``method``.

    Arguments are as for ``corHMM``, but the root's weights are equal by default. As in R, node labels
    that are state numbers fix those nodes; labels of any other kind are ignored, with a warning.
    ``get_info`` adds each node's information in bits. ``get_likelihood`` returns one number instead: the
    log-likelihood or, for "joint", the log of the sum over the root's states of the best history from each.

    >>> from forebear import read_tree
    >>> tree = read_tree(text="((A:1,B:1):1,C:2);")
    >>> data = pd.DataFrame({"species": list("ABC"), "x": [0, 0, 1]})
    >>> ancRECON(tree, data, [0.1, 0.3], "joint").lik_anc_states.to_dict()
    {4: 1, 5: 1}
    """
    settings = {key: value for key, value in locals().items() if key not in ("phy", "data")}
    check_choice("method", method, ("joint", "marginal", "scaled"))
    if p is None:
        raise ForebearError("ancRECON needs the rates p. To estimate them, use corHMM.")
    structure, index = model_of_table(phy, data, settings)
    if any(phy.node_label or ()):
        try:
            structure = replace(structure, fixed=fixed_states(phy, structure.tips.states))
        except ForebearError as error:
            warn(f"{error} So no node label is taken as a fixed state.")
    fit = fit_structure(structure, index, data, settings | {"node_states": method})
    fit.estimate.warn()
    if get_likelihood:
        return best_by_root_state(fit.estimate.chain) if method == "joint" else fit.loglik
    return Reconstruction(fit)


def ancRECON_slice(
    corhmm_obj: Any, time_slice: Any, edge: Any = None, collapse: bool = True, ncores: int = 1
) -> pd.DataFrame:
    """The posterior of each lineage that was alive at each age in ``time_slice``.

    Ages count back from the youngest tip. Each row gives the age, the ``node`` at the branch's tipward
    end, the ``position`` rootward from it, and each state's probability. ``edge`` keeps only the
    branches above those nodes. ``collapse`` and ``ncores`` change nothing: the fit knows its states.

    >>> from forebear import corHMM, read_tree
    >>> data = pd.DataFrame({"species": list("ABC"), "x": ["a", "a", "b"]})
    >>> fit = corHMM(read_tree(text="((A:1,B:1):1,C:2);"), data, model="ER", p=0.1)
    >>> ancRECON_slice(fit, 1.5).round(2)
       time_slice  node  position     a     b
    0         1.5     3       1.5  0.48  0.52
    1         1.5     5       0.5  0.80  0.20
    """
    chain, ages = as_chain(corhmm_obj), np.atleast_1d(np.array(time_slice, dtype=float))
    if not ages.size:
        raise ForebearError("time_slice is empty. Give one age or several.")
    at, nodes, position, probabilities = states_at_ages(chain, ages)
    where = pd.DataFrame({"time_slice": at, "node": nodes + 1, "position": position})
    table = pd.concat([where, pd.DataFrame(probabilities, columns=chain.states)], axis=1)
    if edge is None:
        return table
    wanted = [node_index(chain.tree, node) for node in ([edge] if np.isscalar(edge) else edge)]
    return table[np.isin(nodes, wanted)].reset_index(drop=True)
