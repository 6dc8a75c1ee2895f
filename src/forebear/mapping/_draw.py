"""Drawing maps: the engine's node sampler, then the branch sampler between the nodes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from forebear._limits import MAX_MAPS, check_count, check_memory
from forebear._work import Seed, as_generator, progress_bar, run_tasks
from forebear.errors import counted
from forebear.mapping._batch import Batch, Changes
from forebear.mapping._maps import MultiSimmap, as_maps, plain_tree
from forebear.mapping._paths import PathSampler
from forebear.markov import Chain, Estimate, sample_parameters
from forebear.tree import Tree
from forebear.tree._branches import check_tree, checked_lengths

TASK_SIZE = 2_000_000  # branches and changes in one task: some tens of milliseconds
BYTES_A_CHANGE = 14


def draw_maps(
    chain: Chain,
    n: int,
    rng: Seed = None,
    n_jobs: int | None = None,
    *,
    branch_rates: np.ndarray | None = None,
) -> MultiSimmap:
    """``n`` independent maps from the posterior, exactly. The answer does not depend on ``n_jobs``.

    ``branch_rates`` is a Q for the paths along the branches, in place of the chain's, which still gives
    the states at the nodes. It must allow the changes that the chain's does.

    Time is linear in the branches and changes of all the maps; memory is a byte a node and 14 a change.
    """
    n = check_count("The number of maps", n, most=MAX_MAPS)
    along = chain if branch_rates is None else replace(chain, Q=np.asarray(branch_rates, dtype=float))
    per_task = max(1, int(TASK_SIZE / _checked_size(along, n)))
    sizes = [min(per_task, n - first) for first in range(0, n, per_task)]
    chain.conditionals  # noqa: B018 (computed once here, not by every thread)
    tasks = list(zip(sizes, as_generator(rng).spawn(len(sizes))))
    drawn = run_tasks(_draw, tasks, chain, PathSampler(along), n_jobs=n_jobs, label="Mapping")
    tree = plain_tree(chain.tree)
    Q, logL = np.broadcast_to(along.Q, (n, *along.Q.shape)), np.broadcast_to(along.loglik, n)
    return MultiSimmap(
        tuple(Batch(tree, chain.states, *arrays, Q[:size], logL[:size]) for size, arrays in zip(sizes, drawn))
    )


def _checked_size(chain: Chain, n: int) -> float:
    """About how many branches and changes one map has, if ``n`` of them fit in memory."""
    chain.check_possible()
    n_nodes, changes = len(chain.length), float(-chain.Q.diagonal().min() * chain.length.sum())
    if changes > 2 * n_nodes:  # that bound may be far too high
        changes = min(changes, float(chain.expected_totals()[0].sum()))
    # The second term is the room that a task needs to work.
    needed = n * (n_nodes + BYTES_A_CHANGE * changes) + 60 * changes
    check_memory(
        needed,
        f"{counted(n, 'map')} of {chain.tree.Ntip:,} tips, with up to {changes:,.0f} changes each,",
        "Draw fewer maps, or check the rates: they must be in the tree's units, and data with no "
        "phylogenetic signal drive fitted ones very high.",
    )
    return n_nodes + 4 * changes


def _draw(
    task: tuple[int, np.random.Generator], chain: Chain, paths: PathSampler
) -> tuple[np.ndarray, np.ndarray, Changes]:
    n, rng = task
    node_state = chain.sample(n, rng)
    return node_state, *paths.draw(node_state, rng)


def free_chain(tree: Tree, Q: np.ndarray, root_weights: np.ndarray, states: Sequence[str]) -> Chain:
    """With nothing known of any node, the posterior over histories is the process itself."""
    n_nodes = len(checked_lengths(check_tree(tree)))
    weights = np.asarray(root_weights, dtype=float)
    return Chain(tree, np.ones((n_nodes, len(Q))), Q, weights / weights.sum(), tuple(states))


def simulate_states(
    tree: Tree, Q: np.ndarray, root_weights: np.ndarray, n: int, rng: Seed = None
) -> np.ndarray:
    """(n, nodes): the 0-based states of ``n`` traits that evolve down the tree under a checked Q."""
    chain = free_chain(tree, Q, root_weights, [str(state + 1) for state in range(len(Q))])
    return chain.sample(check_count("The number of simulations", n), rng)


def simulate_maps(
    tree: Tree, Q: np.ndarray, root_weights: np.ndarray, states: Sequence[str], n: int, rng: Seed = None
) -> MultiSimmap:
    """``n`` whole histories that evolve down the tree under a checked Q."""
    maps = draw_maps(free_chain(tree, Q, root_weights, states), n, rng)
    return MultiSimmap(tuple(replace(batch, logL=None) for batch in maps.batches))


def draw_maps_over_rates(
    estimate: Estimate, n: int, rng: Seed = None, log_prior: Callable[[np.ndarray], np.ndarray] | None = None
) -> MultiSimmap:
    """``n`` maps, each at its own rates, drawn from their posterior."""
    n, rng = check_count("The number of maps", n, most=MAX_MAPS), as_generator(rng)
    _checked_size(estimate.chain, n)
    draws = progress_bar(sample_parameters(estimate, n, rng, log_prior=log_prior), label="Mapping")
    return as_maps([draw_maps(estimate.model.chain(params), 1, rng) for params in draws])
