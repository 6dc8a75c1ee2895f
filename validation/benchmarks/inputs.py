"""What ``calls.py`` names, in Python and in R: a tree that is not ultrametric, long labels, and all that follows."""

import subprocess
from importlib.util import find_spec

import msprime
import numpy as np
import pandas as pd

import forebear as fb
import rcompat
from validation.benchmarks.timing import has_r_package
from validation.dating_cases import RATE, SIZE

# R reads these from the files that `made` writes, and makes the rest itself, as they are first needed.
IN_R = """
tree <- read.tree('tree.nwk'); n <- Ntip(tree); trees <- readRDS('trees.rds')
list2env(readRDS('inputs.rds'), globalenv())
x <- setNames(data[[2]], data[[1]]); mixed <- setNames(mixed, data[[1]]); size <- setNames(size, data[[1]])
half <- tree$tip.label[seq(1, n, 2)]; tip <- tree$tip.label[n %/% 2]; pair <- tree$tip.label[c(2, n %/% 2)]
states <- c('a', 'b'); Q <- matrix(c(-0.2, 0.2, 0.2, -0.2), 2, dimnames = list(states, states))
rates <- c(0.2, 0.2); flat <- c(0.5, 0.5); key <- c(a = 'red', b = 'blue'); one_map <- maps[[1]]
colnames(shares) <- states
delayedAssign('aced', ace(x, tree, 'discrete'))
delayedAssign('mk', fitMk(tree, x, fixedQ = Q))
delayedAssign('fit', corHMM(tree, data, 1, p = rates))
delayedAssign('timed', corHMM(clock, data, 1, p = rates))
delayedAssign('equal', corHMM(tree, data, 1, model = 'ER', p = 0.2))
delayedAssign('joint', corHMM(tree, data, 1, p = rates, node.states = 'joint'))
delayedAssign('penalised', corHMMDredgeBase(tree, data, 1, p = rates))
delayedAssign('index', getStateMat4Dat(two)$rate.mat)
delayedAssign('summaries', lapply(maps, summarize_single_simmap))
delayedAssign('described', describe.simmap(maps))
delayedAssign('density', densityMap(maps, plot = FALSE))
"""
OTHER_TREES = {"dendropy": "dendropy", "biopython": "Bio", "skbio": "skbio", "tskit": "tskit", "r": "rpy2"}


def installed():
    return [library for library, module in OTHER_TREES.items() if find_spec(module)]


def runnable(call):
    """Whether the optional library that a call needs is here."""
    library = call.name.removeprefix("to_").removeprefix("from_")
    return (
        has_r_package("base")
        if call.name == "load_rdata"
        else library in installed() or library not in OTHER_TREES
    )


def parts_of(tree):
    n, tips, bushy = tree.Ntip, tree.tip_label, fb.di2multi(tree, 0.1)
    half, tip, pair = list(tips[::2]), tips[n // 2 - 1], [tips[1], tips[n // 2 - 1]]
    return locals()


def trees_of(n):
    labels = [f"Genus_species_subspecies_voucher_{number}" for number in range(n)]
    trees = [fb.read_tree(text=fb.write_tree(fb.rtree(n, tip_label=labels, rng=seed))) for seed in range(10)]
    clock, (loose, other) = fb.rcoal(n, tip_label=labels, rng=1), map(fb.unroot, trees[:2])
    noise = np.random.default_rng(1).uniform(0, 0.1, (n, n)) * (1 - np.eye(n))
    D = (fb.cophenetic(trees[0]) + noise + noise.T).round(6)
    return locals() | parts_of(trees[0])


def traits_on(tree):
    states, rates, flat, key = ["a", "b"], [0.2, 0.2], [0.5, 0.5], {"a": "red", "b": "blue"}
    Q = pd.DataFrame([[-0.2, 0.2], [0.2, -0.2]], states, states)
    x, y = (fb.sim_Mk(tree, Q, rng=seed).astype(str) for seed in (1, 2))
    mixed, size = x.where(x == y, "a+b"), fb.fastBM(tree, rng=1)
    data = pd.DataFrame({"species": x.index, "x": x.array})
    two, n_classes = data.assign(y=y.array), 2 + tree.Ntip // 200
    return locals()


def results_of(tree, clock, data, two, x, Q, **_):
    fit, equal, joint = (
        fb.corHMM(tree, data, **how) for how in ({}, {"model": "ER"}, {"node_states": "joint"})
    )
    timed = fb.corHMM(clock, data, p=[0.2, 0.2])
    aced, mk, penalised = fb.ace(x, tree, "discrete"), fb.fitMk(tree, x), fb.corHMMDredgeBase(tree, data)
    index, shares, region = fb.getStateMat4Dat(two).rate_mat, fit.states, fb.contested_regions(fit)[0]
    folds, profile = fb.kFoldCrossValidation(penalised, 5, rng=1), fb.get_batch_profile_lik(fit)
    maps = fb.make_simmap(tree, x, nsim=10, rng=1)
    one_map, summaries = maps[0], list(map(fb.summarize_single_simmap, maps))
    described, density = fb.describe_simmap(maps), fb.densityMap(maps, plot=False)
    axes = fb.reconstruction_axes(fit, k=3, rng=1)
    histories, groups = axes.sample.state_df, np.asarray(axes.clusters)
    first, second = histories.to_numpy(int)[:2]
    apart = fb.dist_nodes(tree).to_numpy()[tree.Ntip :, tree.Ntip :].copy()
    between = fb.history_distances(histories, tree)
    recovery, threshold = fb.parameter_recovery(tree, Q, nsim=4, rng=1), fb.ancThresh(tree, x, 2000, rng=1)
    return locals()


def made(n):
    """The inputs by name, for ``n`` tips. Writes their files into the working folder."""
    names = trees_of(n) | {"RATE": RATE, "SIZE": SIZE}
    tree = names["tree"]
    names |= traits_on(tree)
    names |= results_of(**names)
    ancestry = msprime.sim_ancestry(
        n // 4, population_size=SIZE, sequence_length=1e5 + 500 * n, recombination_rate=RATE, random_seed=1
    )
    names["genomes"] = msprime.sim_mutations(ancestry, RATE, random_seed=1)
    names["dated"], names["serialized"] = (
        fb.date(names["genomes"], mutation_rate=RATE),
        rcompat.serialize(tree),
    )
    names |= {f"in_{library}": getattr(rcompat, f"to_{library}")(tree) for library in installed()}

    fb.write_tree(tree, "tree.nwk")
    fb.write_nexus(tree, "tree.nex")
    fb.write_simmap(names["one_map"], "map.tre")
    names["two"].to_csv("traits.csv", index=False)
    names["D"].to_csv("distances.csv")
    rcompat.write_rds(names["trees"], "trees.rds")
    if has_r_package("base"):
        subprocess.run(
            ["Rscript", "-e", "x <- readRDS('trees.rds'); save(x, file = 'trees.RData')"], check=True
        )
    as_they_are = ["bushy", "clock", "loose", "other", "data", "two", "maps", "n_classes", "groups"]
    sent = {name: names[name] for name in as_they_are}
    sent |= {name: names[name].to_numpy() for name in ("mixed", "size", "shares", "histories")}
    rcompat.write_rds(sent | {"D": rcompat.as_dist(names["D"])}, "inputs.rds")
    return names
