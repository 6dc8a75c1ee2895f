"""What corHMM and its relatives return."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from forebear.errors import listing
from forebear.exact._shares import percents
from forebear.markov import Estimate, Model, stationary_distribution
from forebear.markov._profile import is_quick_to_profile, rate_table
from forebear.markov._reconstruct import clade_likelihoods, entropy_bits
from forebear.tree import Tree
from forebear.tree._labels import ancestor_index


def labelled(matrix: np.ndarray, names: tuple[str, ...]) -> pd.DataFrame:
    labels = pd.Index(names)
    return pd.DataFrame(matrix, index=labels, columns=labels, copy=False)


def _negative_loglik(model: Model, log_params: Any) -> float:
    return -model.loglik(np.exp(np.atleast_1d(log_params)))


@dataclass(frozen=True, eq=False, repr=False)
class CorHMMFit:
    """A fitted model and its reconstruction, with the fields of R's ``corhmm``.

    Tables are made when first asked for. ``estimate`` is the engine's own record of the fit.
    """

    estimate: Estimate
    data: Any
    index: np.ndarray
    rate_names: tuple[str, ...]
    node_states: str
    args_list: Mapping[str, Any]
    opt_time: float = 0.0

    @cached_property
    def loglik(self) -> float:
        """The log-likelihood, less the penalty if the fit had one."""
        return self.estimate.loglik - self.estimate.cost

    @property
    def AIC(self) -> float:
        return self.estimate.score("AIC")

    @property
    def AICc(self) -> float:
        """R's formula, which means nothing unless the tips exceed the parameters by two or more.

        ``getModelTable`` and the commands rank such a model last.
        """
        m, n = self.estimate.model.n_parameters, self.estimate.model.tree.Ntip
        return -2 * self.loglik + 2 * m * n / (n - m - 1) if n != m + 1 else np.inf

    @cached_property
    def solution(self) -> pd.DataFrame:
        """The rate from each row's state to each column's; NaN on the diagonal and where forbidden."""
        Q = self.estimate.model.rate_matrix(self.estimate.params)
        return labelled(np.where(self.index > 0, Q, np.nan), self.rate_names)

    @cached_property
    def index_mat(self) -> pd.DataFrame:
        """The number of each rate in ``p``."""
        return labelled(np.where(self.index > 0, self.index, np.nan), self.rate_names)

    @cached_property
    def rates(self) -> pd.DataFrame:
        """Each parameter's estimate, standard error and 95% interval; ``note`` says why one is missing.

        The intervals are by profile likelihood. Where that would take over about a second they are normal on
        the log scale, and ``ComputeCI`` gives the others.
        """
        return rate_table(self.estimate)

    @cached_property
    def coef(self) -> pd.Series:
        """The log of each parameter."""
        with np.errstate(divide="ignore"):
            return pd.Series(np.log(self.estimate.params), index=self.estimate.model.names)

    @cached_property
    def _history(self) -> np.ndarray:
        return self.estimate.chain.best_history().astype(np.int64) + 1

    @cached_property
    def states(self) -> Any:
        """By node number: probabilities, or for "joint" state numbers; None for "none"."""
        chain = self.estimate.chain
        n_tips, nodes = chain.tree.Ntip, ancestor_index(chain.tree)
        if self.node_states == "none":
            return None
        if self.node_states == "joint":
            return pd.Series(self._history[n_tips:], index=nodes, name="state")
        values = chain.marginals[n_tips:] if self.node_states == "marginal" else clade_likelihoods(chain)
        return pd.DataFrame(values, index=nodes, columns=chain.states)

    @cached_property
    def tip_states(self) -> Any:
        """By tip name: the input's likelihoods; with ``get_tip_states`` posteriors; for "joint" state numbers."""
        chain = self.estimate.chain
        n_tips, names = chain.tree.Ntip, pd.Index(chain.tree.tip_label, name="tip")
        if self.node_states == "none":
            return None
        if self.node_states == "joint":
            return pd.Series(self._history[:n_tips], index=names, name="state")
        posterior = self.node_states == "marginal" and self.args_list.get("get_tip_states")
        values = chain.marginals if posterior else chain.evidence
        return pd.DataFrame(values[:n_tips], index=names, columns=chain.states)

    @cached_property
    def states_info(self) -> pd.Series | None:
        """The entropy of the stationary distribution less that of each node, in bits."""
        if not isinstance(self.states, pd.DataFrame):
            return None
        at_large = entropy_bits(stationary_distribution(self.estimate.chain.Q))
        return pd.Series(at_large - entropy_bits(self.states.to_numpy()), index=self.states.index)

    @cached_property
    def phy(self) -> Tree:
        """The tree as used, with each ancestor labelled by the number of its best state."""
        tree = self.estimate.model.tree
        if self.states is None:
            return tree
        best = self.states.to_numpy()
        return tree.replace(node_label=(best if best.ndim == 1 else best.argmax(axis=1) + 1).tolist())

    @cached_property
    def data_legend(self) -> pd.DataFrame:
        """Each tip's state number, or numbers joined by ``&``."""
        model = self.estimate.model
        patterns, which = np.unique(model.tips.likelihood > 0, axis=0, return_inverse=True)
        words = np.array(["&".join(map(str, np.flatnonzero(pattern) + 1)) for pattern in patterns])
        return pd.DataFrame({"sp": model.tree.tip_label, "d": words[which.ravel()]})

    @property
    def tip_fog_probs(self) -> pd.Series | None:
        """The chance of each observed state being mistaken for another."""
        model = self.estimate.model
        fog = model.fog and model.fog.values(self.estimate.params[model.n_rates :])
        return None if fog is None else pd.Series(fog, index=model.tips.states)

    @property
    def fog_vec(self) -> Any:
        return self.args_list.get("tip_fog")

    @property
    def rate_cat(self) -> int:
        return self.estimate.model.rate_cat

    @property
    def root_p(self) -> Any:
        return self.args_list["root_p"]

    @property
    def collapse(self) -> bool:
        return bool(self.args_list.get("collapse", False))

    @property
    def iterations(self) -> int:
        """How many likelihoods the search computed."""
        return self.estimate.evaluations

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    @property
    def n_starts(self) -> int:
        return self.estimate.n_starts

    @property
    def n_agreeing(self) -> int:
        """How many starts came within 0.01 log units of the best."""
        return self.estimate.n_agreeing

    @property
    def devfun(self) -> Callable[[Any], float]:
        """Minus the log-likelihood, as a function of the log parameters."""
        return partial(_negative_loglik, self.estimate.model)

    @property
    def call(self) -> str:
        """The arguments that were not matrices, as text."""
        simple = {key: value for key, value in self.args_list.items() if value is None or np.isscalar(value)}
        return ", ".join(f"{key}={value!r}" for key, value in simple.items())

    def _summary(self) -> tuple[list[str], list[str]]:
        """The lines above and below the table of rates."""
        estimate, model = self.estimate, self.estimate.model
        kind = (
            "custom" if self.args_list.get("rate_mat") is not None else self.args_list.get("model", "custom")
        )
        classes = f" in {model.rate_cat} hidden rate classes" if model.rate_cat > 1 else ""
        root = self.root_p if isinstance(self.root_p, str) else "equal" if self.root_p is None else "given"
        aicc = f"AICc {self.AICc:.2f}" if np.isfinite(estimate.AICc) else "too few tips for AICc"
        intervals = f", with 95% {'profile' if is_quick_to_profile(estimate) else 'log-normal'} intervals"
        above = [
            f"Markov model ({kind}) of {listing(model.tips.traits)} on {model.tree.Ntip:,} tips",
            f"States: {listing(model.tips.states, 12)}{classes}. Root weights: {root}.",
            f"Log-likelihood {self.loglik:.4f}, AIC {self.AIC:.2f}, {aicc}",
            f"Rates, in changes per unit of branch length{intervals if estimate.n_starts else ''}:",
        ]
        at_root = estimate.chain.marginals[model.tree.Ntip].reshape(model.rate_cat, -1).sum(axis=0)
        shares = percents(at_root)
        likeliest = [f"{model.tips.states[i]} ({shares[i]})" for i in np.argsort(-at_root)[:4]]
        below = [f"The root was {', '.join(likeliest)}."]
        if estimate.n_starts:
            outcome = "converged" if estimate.converged else "did not converge"
            below.append(
                f"The search {outcome}; {self.n_agreeing} of {self.n_starts} starts found this peak."
            )
        return above, below + estimate.cautions()

    @property
    def _shown_rates(self) -> pd.DataFrame:
        """With every change that shares a rate counted, so that ER does not look like a single arrow."""
        table = self.rates.dropna(axis=1, how="all")
        others = np.bincount(self.estimate.model.index.ravel(), minlength=len(table) + 1)[1:] - 1
        names = [f"{name} (and {n} more)" if n > 0 else name for name, n in zip(table.index, others)]
        return table.set_axis(names).loc[:, (table != "").any()]

    def __repr__(self) -> str:
        above, below = self._summary()
        return "\n".join(
            [*above, self._shown_rates.to_string(float_format="{:.4g}".format, na_rep=""), *below]
        )

    def _repr_html_(self) -> str:
        above, below = ("<br>".join(map(escape, lines)) for lines in self._summary())
        return f"<p>{above}</p>{self._shown_rates.to_html(float_format='{:.4g}'.format, na_rep='')}<p>{below}</p>"
