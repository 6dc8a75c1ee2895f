"""Ancestral values of a continuous trait under Brownian motion, in two passes over the tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forebear._display import Sections
from forebear._kernel import kernel
from forebear._limits import check_number
from forebear.errors import ForebearError, check_choice
from forebear.threshold._labels import warn_of_clashes
from forebear.traits import match_rows
from forebear.traits._cells import is_unknown
from forebear.tree import Tree, node_index
from forebear.tree._branches import check_tree, lift_zero_branches
from forebear.tree._labels import ancestor_index

NORMAL_95 = 1.959963984540054


@dataclass(frozen=True, eq=False, repr=False)
class BrownianAncestors(Sections):
    """Ancestral values of a continuous trait. A field that was not asked for is None.

    Attributes
    ----------
    ace, var, CI95
        The estimates, their variances and their 95% intervals, by node number.
    sigma2
        The Brownian rate and its standard error.
    loglik, resloglik
        What ape reports for ``"ML"`` and ``"REML"``. Both leave out constants, so they compare only
        with ape's own on the same tree.
    """

    ace: pd.Series
    method: str
    var: pd.Series | None = None
    CI95: pd.DataFrame | None = None
    sigma2: np.ndarray | None = None
    loglik: float | None = None
    resloglik: float | None = None

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        lines = [f"Brownian motion ({self.method})."]
        if self.sigma2 is not None:
            lines.append(f"Rate (sigma2): {self.sigma2[0]:.4g}, standard error {self.sigma2[1]:.4g}.")
        if self.method in ("ML", "pic") and self.CI95 is not None:
            lines.append("These are ape's intervals, which do not cover 95%. Those of REML do.")
        table = pd.concat([part for part in (self.ace, self.var, self.CI95) if part is not None], axis=1)
        return "\n".join(lines), [("Ancestral values", table)]


class _Passes(NamedTuple):
    """For each ancestor, with variances at rate 1."""

    mean: np.ndarray  # given all the data
    variance: np.ndarray
    clade_mean: np.ndarray  # given its own clade
    contrast_variance: np.ndarray
    squares: float  # the sum of squared standardised contrasts
    n: int  # the number of known values


def fastAnc(
    tree: Tree, x: Any, vars: bool = False, CI: bool = False, *, anc_states: Mapping[Any, float] | None = None
) -> Any:
    """Maximum likelihood ancestral values under Brownian motion, as in phytools, in linear time.

    Parameters
    ----------
    x
        A Series or dict of numbers by tip. A tip that is missing or NaN is unknown.
    vars, CI
        Also give variances (Rohlf 2001), and intervals of 1.96 standard errors.
    anc_states
        Values to hold fixed, as for fossils, by node number or by a tuple of the node's tips.

    Returns
    -------
    A Series by node number; with ``vars`` or ``CI``, a result with ``ace``, ``var`` and ``CI95``.

    Examples
    --------
    >>> from forebear import read_tree
    >>> fastAnc(read_tree(text="((A:1,B:1):1,C:2);"), {"A": 0, "B": 2, "C": 8}).round(6).to_dict()
    {4: 4.0, 5: 2.0}
    """
    if not isinstance(anc_states, Mapping | pd.Series | None):
        raise ForebearError("anc_states must be a dict or Series of values by node.")
    passes = _reconstruct(tree, x, {} if anc_states is None else anc_states)
    ace = pd.Series(passes.mean, index=ancestor_index(tree), name="ace")
    if not vars and not CI:
        return ace
    variance = passes.variance * passes.squares / (passes.n - 1)
    return BrownianAncestors(
        ace,
        "fastAnc",
        var=pd.Series(variance, index=ace.index, name="var") if vars else None,
        CI95=_intervals(ace, variance, 1.96) if CI else None,
    )


def brownian_ancestors(tree: Tree, x: Any, method: str = "REML", CI: bool = True) -> BrownianAncestors:
    """The continuous case of ape's ``ace``, in closed form and linear time.

    With S the sum of squared contrasts of n tips, the numbers that ape reaches by optimising are:

    ==========  =====================  ==============  ================================================
    method      estimates              ``sigma2``      intervals
    ==========  =====================  ==============  ================================================
    ``"REML"``  those of ``fastAnc``   S / n           Student's t, on n - 1 degrees of freedom
    ``"ML"``    the same               S / (2n - 2)    the same with half the variance: too narrow
    ``"pic"``   from each clade alone  none            from the contrast's variance, whatever the data
    ==========  =====================  ==============  ================================================

    Polytomies and unknown tips are allowed. ``x`` may also be a plain sequence in the order of the tips.

    Examples
    --------
    >>> from forebear import read_tree
    >>> fit = brownian_ancestors(read_tree(text="((A:1,B:1):1,C:2);"), {"A": 0, "B": 2, "C": 8})
    >>> fit.sigma2.round(3).tolist()
    [5.333, 4.355]
    """
    check_choice("method", method, ("REML", "ML", "pic"))
    passes = _reconstruct(tree, x, {})
    ace = pd.Series(passes.clade_mean if method == "pic" else passes.mean, ancestor_index(tree), name="ace")
    if method == "pic":
        intervals = _intervals(ace, passes.contrast_variance, NORMAL_95) if CI else None
        return BrownianAncestors(ace, method, CI95=intervals)

    from scipy.special import stdtrit

    n = passes.n
    divisor, share = (n, 1.0) if method == "REML" else (2 * n - 2, 0.5)
    rate = passes.squares / divisor
    score = float(-divisor / 2 - (n - 1) * np.log(rate)) if rate > 0 else np.inf
    return BrownianAncestors(
        ace,
        method,
        CI95=_intervals(ace, share * rate * passes.variance, stdtrit(n - 1, 0.975)) if CI else None,
        sigma2=np.array([rate, rate * np.sqrt(2 * share / divisor)]),
        loglik=score if method == "ML" else None,
        resloglik=score if method == "REML" else None,
    )


def _intervals(ace: pd.Series, variance: np.ndarray, quantile: float) -> pd.DataFrame:
    ends = ace.to_numpy()[:, None] + quantile * np.sqrt(variance)[:, None] * [-1, 1]
    return pd.DataFrame(ends, index=ace.index, columns=["lower", "upper"])


def _tip_values(tree: Tree, x: Any) -> np.ndarray:
    if isinstance(x, pd.DataFrame):
        if x.shape[1] == 2 and not pd.api.types.is_numeric_dtype(x.iloc[:, 0]):
            x = x.set_index(x.columns[0])
        if x.shape[1] != 1:
            raise ForebearError(f"x has {x.shape[1]} columns. Give one trait, as a Series by tip.")
        x = x.iloc[:, 0]
    if isinstance(x, Mapping | pd.Series):
        x = pd.Series(x)
        names = x.index.tolist()
        rows = np.arange(tree.Ntip) if tuple(names) == tree.tip_label else match_rows(tree, names)
    elif np.shape(x) == (tree.Ntip,):
        x, rows = pd.Series(x), np.arange(tree.Ntip)
    else:
        raise ForebearError(
            f"x must be a Series or dict by tip, or {tree.Ntip:,} numbers in the tips' order."
        )
    numbers = pd.to_numeric(x, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    values = np.append(numbers, np.nan)[rows]
    for tip in np.flatnonzero(~np.isfinite(values) & (rows >= 0)):
        cell = x.iloc[rows[tip]]
        if not pd.isna(cell) and not is_unknown(str(cell).strip()):
            raise ForebearError(
                f"The value for '{tree.tip_label[tip]}' is '{cell}', but a continuous trait needs finite "
                'numbers. Use NaN for an unknown value, or ace(type="discrete") for states.'
            )
    return values


def _reconstruct(tree: Tree, x: Any, fixed: Mapping[Any, float]) -> _Passes:
    length, layout, n_tips = lift_zero_branches(check_tree(tree))._length, tree._layout, tree.Ntip
    clade_mean = np.full(len(length), np.nan)
    clade_mean[:n_tips] = tips = _tip_values(tree, x)
    for node, value in fixed.items():
        number = int(node) if isinstance(node, str) and node.isdecimal() else node
        clade_mean[node_index(tree, number)] = check_number(f"anc_states[{node!r}]", value)
    known = np.isfinite(clade_mean)
    if known.sum() < 2:
        raise ForebearError("The trait is known for fewer than two tips. Give more values.")
    warn_of_clashes(tree, tips, tips, "it pushes the rate up and widens every interval")

    clade_variance = np.where(known, 0, np.inf)
    mean, variance = np.empty((2, len(length)))
    squares = _smooth(layout.parent, layout.preorder, length, clade_mean, clade_variance, mean, variance)
    # A contrast's variance is the sum over two children; twice the mean extends that to any number.
    informative = np.isfinite(clade_variance) & (layout.parent >= 0)
    parents = layout.parent[informative]
    total = np.bincount(parents, (length + clade_variance)[informative], minlength=len(length))
    count = np.bincount(parents, minlength=len(length))
    contrast = np.where(count > 0, 2 * total / count.clip(1), np.nan)
    by_ancestor = (each[n_tips:] for each in (mean, variance, clade_mean, contrast))
    return _Passes._make((*by_ancestor, squares, int(known.sum())))


@kernel
def _smooth(
    parent: np.ndarray,
    preorder: np.ndarray,
    length: np.ndarray,
    clade_mean: np.ndarray,
    clade_variance: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> float:
    """Felsenstein's (1985) contrasts on the way up, and then each node given its parent on the way down."""
    squares = 0.0
    for node in preorder[:0:-1]:
        above, spread = parent[node], length[node] + clade_variance[node]
        if spread == np.inf:
            continue
        if clade_variance[above] == np.inf:
            clade_mean[above], clade_variance[above] = clade_mean[node], spread
        else:
            contrast, total = clade_mean[node] - clade_mean[above], spread + clade_variance[above]
            squares += contrast**2 / total
            clade_mean[above] += contrast * clade_variance[above] / total
            clade_variance[above] *= spread / total
    root = preorder[0]
    mean[root], variance[root] = clade_mean[root], clade_variance[root]
    for node in preorder[1:]:
        above = parent[node]
        if clade_variance[node] == np.inf:
            mean[node], variance[node] = mean[above], variance[above] + length[node]
        else:
            pull = clade_variance[node] / (length[node] + clade_variance[node])
            mean[node] = clade_mean[node] + pull * (mean[above] - clade_mean[node])
            variance[node] = pull * length[node] + pull**2 * variance[above]
    return squares
