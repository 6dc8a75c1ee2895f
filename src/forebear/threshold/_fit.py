"""ancThresh: ancestral states under the threshold model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forebear._limits import check_count, check_memory, check_number
from forebear._work import Seed, as_generator, progress_bar, run_tasks, workers
from forebear.errors import ForebearError, check_choice, listing, warn
from forebear.threshold._labels import node_names, warn_of_clashes
from forebear.threshold._mixing import mixing
from forebear.threshold._problem import BM, LAMBDA, OU, Problem, State, pose, starting_point
from forebear.threshold._result import ThresholdFit
from forebear.threshold._sampler import SETTLING, advance
from forebear.traits import code_vector
from forebear.traits._coding import _code_priors
from forebear.tree import Tree, node_index
from forebear.tree._branches import check_tree, lift_zero_branches
from forebear.tree._labels import ancestor_index
from forebear.tree._unrooted import warn_if_unrooted

MODELS = {"BM": BM, "OU": OU, "lambda": LAMBDA}
SHAPES = {"OU": "alpha", "lambda": "lambda"}
CONTROLS = ("sample", "burnin", "pr_th", "pr_anc")
# phytools' settings for its proposals and its printing. There is nothing here for them to set.
IDLE_CONTROLS = ("propliab", "propthresh", "propalpha", "plot", "print", "piecol", "tipcol")
MAX_GENERATIONS, MAX_CHAINS = 10**10, 1024
NODE_UPDATES_A_ROUND = 2_000_000


class _Plan(NamedTuple):
    """The run's generations are dealt to the chains in turn, ``stride`` at a time."""

    ngen: int
    sample: int
    burnin: int
    stride: int  # divides ``sample``; mixing is judged at this spacing
    n_chains: int

    @property
    def turns(self) -> int:
        return -(-(self.ngen // self.stride) // self.n_chains)

    @property
    def own_burnin(self) -> int:
        return min(self.burnin // self.n_chains, self.turns * self.stride)


def ancThresh(
    tree: Tree,
    x: Any,
    ngen: int = 100_000,
    sequence: Sequence[object] | None = None,
    method: str = "mcmc",
    model: str = "BM",
    control: Mapping[str, Any] | None = None,
    *,
    n_chains: int = 4,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> ThresholdFit:
    """Ancestral states of an ordered trait under the threshold model, by MCMC, as in phytools.

    An unseen liability evolves at rate 1, and the state changes where it crosses a threshold
    (Felsenstein 2012; Revell 2014). The first threshold is 0. A generation takes time linear in the
    tips and updates *every* quantity, where one of phytools' updates a single one, so far fewer are
    needed. There is a warning if the chains have not mixed.

    Parameters
    ----------
    x
        A Series or dict of states by tip, or a DataFrame of each tip's prior for each state.
        Unknown and uncertain tips get posteriors too.
    ngen
        The number of generations, shared among the chains.
    sequence
        The states from the lowest liability to the highest. By default they are sorted, or in the
        order of the columns or categories of ``x``. The order matters.
    model
        How the liability evolves: ``"BM"``, ``"OU"`` (pulled towards its value at the root) or
        ``"lambda"`` (Pagel's).
    control
        ``sample``: the generations between rows of the tables; by default about 2,000 rows are kept.
        ``burnin``: the generations to discard; by default a fifth.
        ``pr_anc``: a DataFrame of priors for the states of some ancestors, by node number.
        ``pr_th``: the rate of the exponential prior on each free threshold; by default 0.01 over the
        square root of the tree's height, so that the units of time do not matter.
        R's spellings with a dot work too. Its proposal and printing settings have no effect.

    Examples
    --------
    >>> from forebear import read_tree
    >>> tree = read_tree(text="((A:1,B:1):1,(C:1,D:1):1);")
    >>> fit = ancThresh(tree, {"A": "low", "B": "low", "C": "high", "D": "high"}, ngen=5000, rng=1)
    >>> fit.ace.loc[[6, 7]].idxmax(axis=1).tolist()
    ['low', 'high']
    """
    lifted = lift_zero_branches(check_tree(tree))
    check_choice("method", method, ("mcmc",))
    check_choice("model", model, MODELS)
    settings = _checked_control(control)
    states, weight = _node_weights(tree, x, sequence, settings.get("pr_anc"))
    plan = _plan(ngen, n_chains, settings, len(weight) + len(states))
    unit = float(np.sqrt(lifted._depth.max()))
    rate = check_number("pr_th", settings.get("pr_th", 0.01 / unit), least=1e-300) * unit

    problem = pose(lifted, weight, MODELS[model], rate)
    counts, trace = _run(problem, plan, as_generator(rng), n_jobs)
    trace[..., :-2] *= unit
    trace[..., -2] /= unit**2 if model == "OU" else 1
    trace[..., -1] -= len(tree.edge) * np.log(unit)
    fit = _labelled(tree, states, weight, model, plan, counts, trace)
    if not fit.mixed:
        warn(f"{fit.verdict} Raise ngen from {plan.ngen:,} before relying on the result.")
    return fit


def _checked_control(control: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(control, Mapping | None):
        raise ForebearError('control must be a dict, as in control={"sample": 100}.')
    settings = {
        str(key).replace(".", "_"): value for key, value in (control or {}).items() if value is not None
    }
    if unknown := [key for key in settings if key not in CONTROLS + IDLE_CONTROLS]:
        raise ForebearError(f"control has no setting {listing(unknown)}. Use {listing(CONTROLS)}.")
    return settings


def _node_weights(
    tree: Tree, x: Any, sequence: Sequence[object] | None, priors: Any
) -> tuple[tuple[str, ...], np.ndarray]:
    if sequence is not None:
        if not isinstance(sequence, Iterable):
            raise ForebearError(f"sequence is {sequence!r}, but must list the states in order.")
        sequence = list(sequence)
        if len(set(map(str, sequence))) < len(sequence):
            raise ForebearError(f"sequence ({listing(sequence, 12)}) repeats a state. List each one once.")
    tips = code_vector(tree, x, sequence)
    warn_if_unrooted(tree)
    states, possible = tips.states, tips.likelihood > 0
    weight = np.vstack((tips.likelihood, np.ones((tree.Nnode, len(states)))))
    if priors is not None:
        if not isinstance(priors, pd.DataFrame):
            raise ForebearError(
                "pr_anc must be a DataFrame, with node numbers as its index and states as columns."
            )
        nodes = [node_index(tree, int(node) if str(node).isdecimal() else node) for node in priors.index]
        weight[nodes] = _code_priors(priors, np.arange(len(nodes)), states)[1]
    informative = weight[np.ptp(weight, axis=1) > 0]
    if (informative > 0).any(axis=0).sum() < 2:
        raise ForebearError(
            "The tips show fewer than two states, so there is no threshold to place. Choose a trait that varies."
        )
    lowest, highest = possible.argmax(axis=1), len(states) - 1 - possible[:, ::-1].argmax(axis=1)
    warn_of_clashes(tree, lowest, highest, "it pins their liabilities to a threshold")
    return states, weight


def _plan(ngen: int, n_chains: int, settings: dict[str, Any], width: int) -> _Plan:
    ngen = check_count("ngen", ngen, most=MAX_GENERATIONS)
    n_chains = check_count("n_chains", n_chains, most=MAX_CHAINS)
    burnin = check_count("burnin", settings.get("burnin", ngen // 5), least=0)
    if burnin >= ngen:
        raise ForebearError(
            f"burnin is {burnin:,}, which leaves none of the {ngen:,} generations. Reduce it."
        )
    stride = max(1, ngen // int(np.clip(20_000_000 // width, 250, 2000)))
    sample = min(check_count("sample", settings.get("sample", stride)), ngen)
    stride = next((step for step in range(stride, min(sample, 4 * stride)) if sample % step == 0), sample)
    n_rows = ngen // stride + 2 * n_chains
    check_memory(20 * n_rows * width, f"Keeping {n_rows:,} samples", 'Raise control["sample"].')
    return _Plan(ngen, sample, burnin, stride, n_chains)


def _run(
    problem: Problem, plan: _Plan, rng: np.random.Generator, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """State counts after burn-in, and the trace (turns, chains, quantities). Short rounds let Ctrl-C in."""
    n_real, n_states = len(problem.position), problem.weight.shape[1]
    chains = [(starting_point(problem, child), child) for child in rng.spawn(plan.n_chains)]
    counts = np.zeros((n_real, n_states), dtype=np.int64)
    trace = np.empty((plan.turns + 1, plan.n_chains, n_real + n_states + 2))
    end, cost = plan.turns * plan.stride + 1, n_real * (1 + n_states // 4)
    step, filled = max(1, NODE_UPDATES_A_ROUND // cost), 0
    n_jobs = workers(n_jobs, worth_threads=end * cost >= NODE_UPDATES_A_ROUND // 20)
    for first in progress_bar(range(-SETTLING, end, step), label="Sampling liabilities"):
        span = (first, min(first + step, end))
        results = run_tasks(_continue, chains, problem, plan, span, n_jobs=n_jobs, label="Chains")
        chains = [chain for chain, _, _ in results]
        for i, (_, tally, rows) in enumerate(results):
            counts += tally
            trace[filled : filled + len(rows), i] = rows
        filled += len(rows)
    return counts, trace


def _continue(
    chain: tuple[State, np.random.Generator], problem: Problem, plan: _Plan, span: tuple[int, int]
) -> tuple[tuple[State, np.random.Generator], np.ndarray, np.ndarray]:
    # A process pool hands over large arrays read-only.
    state, rng = State._make(map(np.array, chain[0])), chain[1]
    n_real, n_states = len(problem.position), problem.weight.shape[1]
    first_row = -(-max(span[0], 0) // plan.stride)
    rows = np.empty((len(range(first_row * plan.stride, span[1], plan.stride)), n_real + n_states + 2))
    counts = np.zeros((n_real, n_states), dtype=np.int64)
    advance(problem, state, *span, plan.stride, plan.own_burnin, rng, counts, rows)
    return (state, rng), counts, rows


def _labelled(
    tree: Tree,
    states: tuple[str, ...],
    weight: np.ndarray,
    model: str,
    plan: _Plan,
    counts: np.ndarray,
    trace: np.ndarray,
) -> ThresholdFit:
    n_real, n_tips, k = len(weight), tree.Ntip, len(states)
    ancestors, names, tips = ancestor_index(tree), node_names(tree), pd.Index(tree.tip_label)
    shape = [SHAPES[model]] if model in SHAPES else []

    judged = np.r_[n_real + 1 : n_real + k - 1, n_real + k : n_real + k + len(shape), -1, :n_real]
    ess, r_hat = mixing(trace[-(-plan.own_burnin // plan.stride) :, :, judged])
    quantities = [*(f"threshold {state}" for state in states[1:-1]), *shape, "logLik", *names]
    diagnostics = pd.DataFrame({"ess": ess, "r_hat": r_hat}, pd.Index(quantities, dtype=object))

    generation = np.arange(0, plan.ngen + 1, plan.sample)
    turn, chain = np.divmod(generation // plan.stride + plan.n_chains - 1, plan.n_chains)
    chain[0] = 0
    rows = trace[turn, chain]
    par = pd.DataFrame(
        rows[:, np.r_[n_real : n_real + k + len(shape), -1]], columns=[*states, *shape, "logLik"]
    )
    par.insert(0, "gen", generation, allow_duplicates=True)
    visited = np.zeros((len(rows), tree.Nnode), dtype=np.uint8)
    for state in range(k - 1):
        visited += rows[:, n_tips:n_real] > rows[:, n_real + state, None]
    posterior = counts / counts.sum(axis=1, keepdims=True)
    return ThresholdFit(
        ace=pd.DataFrame(posterior[n_tips:], ancestors, list(states)),
        tip_states=pd.DataFrame(posterior[:n_tips], tips, list(states)),
        par=par,
        liab=pd.DataFrame(rows[:, :n_real], columns=names, copy=False),
        mcmc=pd.DataFrame(
            np.array(states, dtype=object)[visited], columns=ancestors, dtype=object, copy=False
        ),
        chain_number=pd.Series(chain + 1, name="chain"),
        diagnostics=diagnostics,
        tree=tree,
        x=pd.DataFrame(weight[:n_tips], tips, list(states)),
        model=model,
        seq=states,
        ngen=plan.ngen,
        sample=plan.sample,
        burnin=plan.burnin,
        n_chains=plan.n_chains,
    )
