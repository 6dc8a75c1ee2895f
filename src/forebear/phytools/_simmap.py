"""make_simmap."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from forebear._limits import MAX_MAPS, check_count, check_memory
from forebear._work import Seed, as_generator, run_tasks, workers
from forebear.errors import ForebearError, check_choice, listing, warn
from forebear.mapping import MultiSimmap, as_maps, draw_maps, draw_maps_over_rates
from forebear.mapping._maps import plain_tree
from forebear.markov import Estimate
from forebear.markov._one_trait import code_trait, fit_trait, is_prior_table
from forebear.traits import CodedTips
from forebear.tree import Tree, reorder
from forebear.tree._branches import check_tree
from forebear.tree._clades import tip_positions
from forebear.tree._unrooted import UNROOTED, looks_unrooted

WORTH_THREADS = 100_000  # maps x tips at which a tree's time goes to kernels, which release the GIL


def make_simmap(
    tree: Tree | Iterable[Tree],
    x: Any,
    model: Any = "SYM",
    nsim: int = 1,
    Q: Any = "empirical",
    *,
    pi: Any = "equal",
    prior: Mapping[str, Any] | None = None,
    message: bool = True,
    burnin: int | None = None,
    samplefreq: int | None = None,
    vQ: Any = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Any:
    """Draw whole histories of a discrete trait from their posterior, as phytools' ``make.simmap`` does.

    Parameters
    ----------
    tree
        A Tree, or a list of them, each of which gets its own fit and ``nsim`` maps.
    x
        A Series or dict of states by tip, or a DataFrame of each tip's prior for each state (see
        ``to_matrix``), whose rows are scaled to sum to 1. Uncertain tips are drawn too.
    model, pi
        As in ``fitMk``.
    Q
        ``"empirical"`` holds the rates at their best fit; ``"mcmc"`` draws new rates from their posterior
        for each map; a matrix (row = from) gives them.
    prior
        For ``"mcmc"``: the ``alpha`` (shape) and ``beta`` (rate) of a gamma prior, one for all the rates or
        one for each. With ``use_empirical``, its mean is the best fit. The default is a weak prior that
        follows the tree's units; R's is ``{"alpha": 1, "beta": 1}`` whatever the units.
    message, burnin, samplefreq, vQ
        Accepted for R's sake. Nothing is printed, and the sampler of rates tunes and thins itself.
    rng, n_jobs
        The seed, and the number of workers, which does not change the answer.

    Returns
    -------
    Simmap or MultiSimmap
        One map bare, or a sequence of them. The rows of ``edge`` are in preorder, as in R.

    Notes
    -----
    The method is that of Nielsen (2002) and Huelsenbeck, Nielsen and Bollback (2003). Each branch is drawn
    by uniformisation, which is exact and never rejects, so neither a tiny branch nor a fast rate can stall
    it. A map takes one byte for each node and 14 for each change.

    Examples
    --------
    >>> from forebear import read_tree
    >>> tree = read_tree(text="((A:1,B:1):2,((C:1,D:1):1,E:2):1);")
    >>> make_simmap(tree, dict(A="wet", B="wet", C="dry", D="dry", E="?"), nsim=100, rng=1)
    100 maps of the states 'dry', 'wet', on a tree of 5 tips
    """
    if isinstance(x, Tree):
        raise ForebearError("make_simmap takes the tree first and then the trait: make_simmap(tree, x).")
    several = isinstance(tree, Iterable) and not isinstance(tree, str)
    trees = [reorder(plain_tree(check_tree(one))) for one in (tree if several else [tree])]  # type: ignore[union-attr]
    total = check_count("nsim", nsim, most=MAX_MAPS) * check_count("The number of trees", len(trees))
    check_count("nsim times the number of trees", total, most=MAX_MAPS)
    what = f"{total:,} maps of {trees[0].Ntip:,} tips"
    check_memory(total * len(trees[0].edge), what, "Reduce nsim.")
    if isinstance(Q, str):
        check_choice("Q", Q, ("empirical", "mcmc"))
    sampled, given = isinstance(Q, str) and Q == "mcmc", None if isinstance(Q, str) else Q
    if prior is not None and not sampled:
        raise ForebearError(
            'prior is a prior on the rates, for Q="mcmc". Tip priors go in x, and the root\'s in pi.'
        )

    tips = _tips_of(trees, x, model if given is None else given)
    tasks = list(zip(trees, tips, as_generator(rng).spawn(len(trees))))
    settings = model, pi, given, int(nsim), sampled, prior, n_jobs if len(trees) == 1 else 1
    n_jobs = workers(n_jobs, worth_threads=not sampled and nsim * trees[0].Ntip >= WORTH_THREADS)
    maps, cautions = zip(*run_tasks(_map_tree, tasks, *settings, n_jobs=n_jobs, label="Trees"))
    for caution, count in Counter(line for lines in cautions for line in lines).most_common(5):
        warn(caution if len(trees) == 1 else f"On {count:,} of the {len(trees):,} trees: {caution}")
    every = as_maps(maps)
    return every[0] if len(every) == 1 else every


def _tips_of(trees: list[Tree], x: Any, matrix: Any) -> list[CodedTips]:
    """The tips of each tree. Trees of the same species share one coding, and so one warning."""
    coded: dict[frozenset[str], tuple[Tree, CodedTips]] = {}
    every = []
    for tree in trees:
        species = frozenset(tree.tip_label if len(trees) > 1 else ())
        if species not in coded:
            coded[species] = tree, code_trait(tree, x, matrix)
        first, tips = coded[species]
        likelihood = tips.likelihood[tip_positions(tree, first.tip_label)]
        if is_prior_table(x):
            likelihood /= likelihood.sum(axis=1, keepdims=True)
        every.append(replace(tips, likelihood=likelihood))
    return every


def _map_tree(
    task: tuple[Tree, CodedTips, np.random.Generator],
    model: Any,
    pi: Any,
    Q: Any,
    nsim: int,
    sampled: bool,
    prior: Mapping[str, Any] | None,
    n_jobs: int | None,
) -> tuple[MultiSimmap, list[str]]:
    tree, tips, rng = task
    estimate = fit_trait(tree, tips, model, pi, Q, n_jobs=n_jobs)
    doubts = [UNROOTED] * looks_unrooted(tree)
    if not sampled:
        return draw_maps(estimate.chain, nsim, rng, n_jobs), doubts + estimate.cautions()
    # The posterior carries the doubt about the rates, so only cautions about the data remain.
    maps = draw_maps_over_rates(estimate, nsim, rng, None if prior is None else _gamma_prior(prior, estimate))
    return maps, doubts + replace(estimate, box=None).cautions()


def _gamma_prior(prior: Mapping[str, Any], estimate: Estimate) -> Callable[[np.ndarray], np.ndarray]:
    known, n = ("alpha", "beta", "use_empirical"), len(estimate.params)
    if not isinstance(prior, Mapping) or not set(prior) <= set(known):
        raise ForebearError(f"prior must be a dict whose keys are among {listing(known)}, not {prior!r}.")
    try:
        alpha, beta = (np.full(n, prior.get(name, 1.0), dtype=float) for name in known[:2])
    except (TypeError, ValueError):
        alpha = beta = np.array([np.nan])
    if not (np.isfinite(alpha + beta) & (alpha > 0) & (beta > 0)).all():
        raise ForebearError(
            f"The prior's alpha and beta must each be one positive number, or {n}: {prior!r}."
        )
    shape = beta * estimate.params if prior.get("use_empirical") else alpha
    return lambda rates: (shape - 1) * np.log(rates) - beta * rates
