"""ape's ace, for discrete and continuous traits."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear.ape._ace import DiscreteAce
from forebear.errors import ForebearError
from forebear.markov import Model
from forebear.markov._matrices import with_diagonal
from forebear.markov._one_trait import code_trait, labelled_index
from forebear.threshold._ancestors import BrownianAncestors
from forebear.traits import CodedTips
from forebear.tree import Tree
from forebear.tree._labels import ancestor_index
from rcompat._mk import estimate_as_saved, rates_by_index, read_index, read_tips, write_tips
from rcompat._trees import read_phylo, write_phylo
from rcompat._value import RValue, matrix, numbers, record


@dataclass(frozen=True, eq=False, repr=False)
class SavedAce(Sections):
    """A discrete ``ace`` from R, with R's own numbers. R saves neither the tree nor the data with it.

    ``with_data(x, phy)`` makes it a whole fit, such as ``compute_joint_ci`` takes.
    """

    loglik: float
    rates: np.ndarray
    se: np.ndarray
    index_matrix: pd.DataFrame
    lik_anc: pd.DataFrame | None

    @property
    def AIC(self) -> float:
        return 2 * len(self.rates) - 2 * self.loglik

    @property
    def Q(self) -> pd.DataFrame:
        """The rate from each row's state to each column's."""
        rates = with_diagonal(rates_by_index(self._index, self.rates))
        return pd.DataFrame(rates, self.index_matrix.index, self.index_matrix.columns)

    @property
    def _index(self) -> np.ndarray:
        return self.index_matrix.fillna(0).to_numpy(np.int64)

    @property
    def estimate(self) -> NoReturn:
        raise ForebearError(
            "R's ace keeps neither its tree nor its data. Add them with fit.with_data(x, phy)."
        )

    def with_data(self, x: Any, phy: Tree) -> DiscreteAce:
        """The fit at R's rates, with exact posteriors. ``x`` and ``phy`` are what ``ace`` was given."""
        tips = code_trait(phy, x, self.index_matrix, keep_levels=True)
        names = list(self.index_matrix.columns)
        if set(names) == set(tips.states):
            tips = tips.in_order(list(map(tips.states.index, names)))
        return self._whole(phy, tips, None)

    def _whole(self, phy: Tree, tips: CodedTips, lik_anc: pd.DataFrame | None) -> DiscreteAce:
        model, root_term = Model(phy, tips, self._index), float(np.log(len(tips.states)))
        estimate = estimate_as_saved(model, self.Q.to_numpy().clip(0), self.loglik - root_term, True)
        if lik_anc is None:
            nodes = ancestor_index(phy)
            lik_anc = pd.DataFrame(estimate.chain.marginals[phy.Ntip :], nodes, tips.states, copy=True)
        return DiscreteAce(
            estimate.loglik + root_term, self.rates, self.se, labelled_index(model), lik_anc, estimate
        )

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        title = f"R's ace of a discrete trait: log-likelihood {self.loglik:.6f}"
        return title, [("Rates, from row to column", self.Q)]


def _nodes(names: Any, n: int) -> pd.Index:
    """R's names of the ancestors: their numbers, or the tree's labels. ace takes only binary trees."""
    counted = pd.RangeIndex(n + 2, 2 * n + 2, name="node")
    if names is None:
        return counted
    first = int(names[0]) if str(names[0]).isdecimal() else 0
    numbered = pd.RangeIndex(first, first + n, name="node")
    return numbered if list(names) == list(map(str, numbered)) else pd.Index(list(names), name="node")


def read_ace(value: RValue) -> SavedAce | DiscreteAce | BrownianAncestors:
    if value.get("ace") is not None:
        return _read_continuous(value)
    table, index = value.get("lik.anc"), value["index.matrix"]
    rows, states = index.dimnames if table is None else table.dimnames
    lik_anc = None if table is None else pd.DataFrame(table.array(), _nodes(rows, len(table.array())), states)
    numbered = np.where(np.eye(len(index.array()), dtype=bool), np.nan, read_index(index))
    saved = SavedAce(
        value["loglik"].array().item(),
        value["rates"].array(),
        value["se"].array(),
        pd.DataFrame(numbered, states, states),
        lik_anc,
    )
    if "tree" not in value.attributes:
        return saved
    tree = read_phylo(value.attributes["tree"])
    return saved._whole(tree, read_tips(tree, value.attributes["data"]), lik_anc)


def write_discrete_ace(fit: DiscreteAce | SavedAce) -> RValue:
    table = fit.lik_anc
    fields = {
        "loglik": numbers(fit.loglik),
        "rates": numbers(fit.rates),
        "se": numbers(fit.se),
        "index.matrix": numbers(fit.index_matrix),
        **({} if table is None else {"lik.anc": matrix(table, table.index, table.columns)}),
    }
    if isinstance(fit, SavedAce):
        return record(fields, "ace")
    model = fit.estimate.model  # as attributes, which ape ignores, so that it reads back as a whole fit
    return record(fields, "ace", tree=write_phylo(model.given_tree or model.tree), data=write_tips(model))


def _read_continuous(value: RValue) -> BrownianAncestors:
    values = value["ace"].array().ravel()
    nodes = _nodes(value["ace"].attribute("names"), len(values))
    found = {
        name: None if value.get(name) is None else value[name].array()
        for name in ("var", "CI95", "sigma2", "loglik", "resloglik")
    }
    guess = "REML" if found["resloglik"] is not None else "pic" if found["loglik"] is None else "ML"
    return BrownianAncestors(
        pd.Series(values, nodes, name="ace"),
        (value.attribute("method") or [guess])[0],
        None if found["var"] is None else pd.Series(found["var"], nodes, name="var"),
        None if found["CI95"] is None else pd.DataFrame(found["CI95"], nodes, ["lower", "upper"]),
        found["sigma2"],
        *(None if number is None else number.item() for number in (found["loglik"], found["resloglik"])),
    )


def write_continuous_ace(fit: BrownianAncestors) -> RValue:
    nodes = list(map(str, fit.ace.index))
    plain = {"loglik": fit.loglik, "resloglik": fit.resloglik, "sigma2": fit.sigma2}
    fields = {name: numbers(values) for name, values in plain.items() if values is not None}
    fields["ace"] = numbers(fit.ace, names=nodes)
    if fit.var is not None:
        fields["var"] = numbers(fit.var, names=nodes)
    if fit.CI95 is not None:
        fields["CI95"] = matrix(fit.CI95, nodes)
    return record(fields, "ace", method=[fit.method])
