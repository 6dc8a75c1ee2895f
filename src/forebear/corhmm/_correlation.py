"""The test of whether traits evolve together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from forebear._display import Sections
from forebear.corhmm._compare import getModelTable
from forebear.corhmm._fit import fit_structure, model_of_table
from forebear.corhmm._result import CorHMMFit
from forebear.errors import ForebearError
from forebear.exact._shares import percent
from forebear.markov import index_matrix
from forebear.markov._structures import in_classes, independent_index, rates_of, stack_classes
from forebear.tree import Tree
from forebear.tree._unrooted import warn_if_unrooted


@dataclass(frozen=True, eq=False, repr=False)
class CorrelationTest(Sections, Mapping[str, CorHMMFit]):
    """The fits by name, as items or attributes. ``getModelTable`` takes it as it stands."""

    fits: dict[str, CorHMMFit]

    def __getitem__(self, name: str) -> CorHMMFit:
        return self.fits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __getattr__(self, name: str) -> CorHMMFit:
        if name not in vars(self).get("fits", ()):
            raise AttributeError(name)
        return self.fits[name]

    @property
    def support(self) -> float:
        """The summed AIC weight of the models in which the traits are correlated."""
        weights = getModelTable(self)["AICwt"]
        return float(weights[weights.index.str.contains("correlated")].sum())

    def _sections(self) -> tuple[str, list[tuple[str, pd.DataFrame]]]:
        title = f"The correlated models have {percent(self.support)} of the AIC weight."
        return title, [("Models", getModelTable(self).round(3))]


def fitCorrelationTest(
    phy: Tree,
    data: Any,
    root_p: Any = "yang",
    nstarts: int = 0,
    n_cores: int | None = None,
    simplified_models: bool = False,
    use_RTMB: bool = True,
) -> CorrelationTest:
    """Do traits evolve together, or do their rates merely vary over the tree? (Boyko and Beaulieu 2023)

    Fits independent and correlated models, each with and without two hidden classes, over all
    combinations of states. ``simplified_models`` adds four in which gains equal losses. Each search also
    starts from the simpler fits, so a model never fits worse than one it contains. Each fit's printed
    form has its cautions.

    >>> from forebear import read_tree
    >>> tree = read_tree(text="((A:1,B:1):1,(C:1,D:1):1);")
    >>> data = pd.DataFrame({"species": list("ABCD"), "x": [0, 0, 1, 1], "y": [0, 1, 1, 1]})
    >>> getModelTable(fitCorrelationTest(tree, data))["np"].tolist()
    [4, 10, 8, 18]
    """
    settings = {"root_p": root_p, "nstarts": nstarts, "n_cores": n_cores, "collapse": False, "rate_cat": 1}
    base, _ = model_of_table(phy, data, settings)
    if len(base.tips.traits) < 2:
        raise ForebearError("A test of correlation needs two or more traits, and the table has one.")
    warn_if_unrooted(phy)
    fits: dict[str, CorHMMFit] = {}
    for prefix in ["simplified_"] * simplified_models + [""]:
        blocks = {
            "independent": independent_index(base.tips, symmetric=bool(prefix)),
            "correlated": index_matrix(base.tips.one_step, "SYM" if prefix else "ARD"),
        }
        for kind, block in blocks.items():
            for hidden, rate_cat in (("", 1), ("hidden_Markov_", 2)):
                model = replace(base, index=stack_classes([block] * rate_cat), rate_cat=rate_cat)
                simpler = [fit.estimate for fit in fits.values() if fit.rate_cat <= rate_cat]
                starts = [
                    rates_of(model.index, in_classes(one.model, one.params, rate_cat)) for one in simpler
                ]
                own = settings | {"rate_cat": rate_cat, "rate_mat": model.index, "node_states": "marginal"}
                fits[f"{prefix}{hidden}{kind}_model_fit"] = fit_structure(
                    model, model.index, data, own, starts=starts or None
                )
    return CorrelationTest(fits)
