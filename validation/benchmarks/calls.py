"""One call of each public function, beside the peer's. The names are those of ``inputs.py``."""

from typing import NamedTuple


class Call(NamedTuple):
    ours: str
    peer: str
    theirs: str
    drawn: bool

    @property
    def name(self):
        return self.ours.split("(")[0].removeprefix("rcompat.")


def table(peer, text, drawn=False):
    """Lines of ``our call | their call``. With no bar, theirs differs only by dots for underscores."""
    for line in text.strip().splitlines():
        ours, _, theirs = map(str.strip, line.partition("|"))
        name, arguments = ours.split("(", 1)
        yield Call(ours, peer, peer and (theirs or f"{name.replace('_', '.')}({arguments}"), drawn)


EDITS = """
    drop_tip(tree, half)
    keep_tip(tree, half)
    extract_clade(tree, n + 2)
    root(tree, tip)
    unroot(tree)
    ladderize(tree)
    reorder(tree, 'postorder')
    postorder(tree)
    di2multi(tree, 0.1)
    multi2di(bushy)
    compute_brlen(tree)
    getMRCA(tree, pair)
    branching_times(clock)
    is_ultrametric(tree)
    is_binary(tree)
    is_rooted(tree)
"""
APE = """
    read_tree('tree.nwk')
    read_nexus('tree.nex')
    write_tree(tree, 'out')
    write_nexus(tree, 'out') | write.nexus(tree, file = 'out')
    Ntip(tree)
    Nnode(tree)
    rtree(n)
    rcoal(n)
    cophenetic(tree)
    dist_nodes(tree)
    dist_topo(loose, other)
    consensus(trees)
    prop_part(trees)
    nj(D)
    bionj(D)
    ace(x, tree, 'discrete')
    rTraitDisc(tree)
    logLik(aced)
    AIC(aced)
"""
PHYTOOLS = """
    pbtree(n=n)
    nodeHeights(tree)
    midpoint_root(tree) | midpoint_root(tree)
    fitMk(tree, x)
    fitpolyMk(tree, mixed) | fitpolyMk(tree, mixed, quiet = TRUE)
    ancr(mk).ace | ancr(mk)
    rerootingMethod(tree, x)
    make_simmap(tree, x, nsim=10)
    describe_simmap(maps)
    countSimmap(maps)
    getStates(maps)
    mergeMappedStates(maps, states, 'c')
    densityMap(maps, plot=False) | densityMap(maps, plot = FALSE)
    write_simmap(maps, 'out')
    read_simmap('map.tre') | read.simmap('map.tre', format = 'phylip')
    sim_history(tree, Q)
    sim_Mk(tree, Q)
    to_matrix(x, states)
    fastBM(tree)
    fastAnc(tree, size)
    ancThresh(tree, x, 2000) | ancThresh(tree, x, 2000, control = list(sample = 10, print = FALSE, plot = FALSE))
"""
CORHMM = """
    corHMM(tree, data, 1).states | corHMM(tree, data, 1)
    rayDISC(tree, data).states | rayDISC(tree, data, model = 'ER', node.states = 'joint')
    corDISC(tree, two).states | corDISC(tree, two, model = 'ER', node.states = 'joint')
    ancRECON(tree, data, rates, 'marginal').lik_anc_states | ancRECON(tree, data, rates, 'marginal', 1)
    ancRECON_slice(timed, 0.5) | ancRECON_slice(timed, 0.5)
    ComputeCI(fit)
    get_batch_profile_lik(fit, 100, 20) | get_batch_profile_lik(fit, 100, 20)
    fitCorrelationTest(tree, two) | fitCorrelationTest(tree, two, use_RTMB = FALSE)
    corHMMDredgeBase(tree, data, 1)
    corHMMDredge(tree, two, 1) | corHMMDredge(tree, two, 1, use_RTMB = FALSE)
    kFoldCrossValidation(penalised, 5)
    getModelTable([fit, equal]) | getModelTable(list(fit, equal))
    getStateMat4Dat(two)
    getRateCatMat(n_classes)
    getFullMat([index] * n_classes) | getFullMat(rep(list(index), n_classes))
    dropStateMatPars(index, 2)
    equateStateMatPars(index, [1, 2]) | equateStateMatPars(index, c(1, 2))
    simMarkov(tree, Q, flat)
    makeSimmap(tree, data, Q, 1)
    summarize_single_simmap(one_map) | summarize_single_simmap(one_map)
    summarize_transition_stats(summaries) | summarize_transition_stats(summaries)
    compute_joint_ci(joint) | compute_joint_ci(joint)
    node_importance_by_cluster(histories, groups) | corHMM:::node_importance_by_cluster(histories, groups)
"""
TSDATE = """
    date(genomes, mutation_rate=RATE)
    variational_gamma(genomes, mutation_rate=RATE)
    inside_outside(genomes, mutation_rate=RATE, population_size=SIZE)
    maximization(genomes, mutation_rate=RATE, population_size=SIZE)
    preprocess_ts(genomes)
    build_prior_grid(genomes, SIZE)
    sites_time_from_ts(dated)
"""
PANDAS = """
    read_distances('distances.csv') | read_csv('distances.csv', index_col=0)
"""
BASE = """
    rcompat.write_rds(trees, 'out') | saveRDS(trees, 'out')
    rcompat.read_rds('trees.rds') | readRDS('trees.rds')
    rcompat.load_rdata('trees.RData') | load('trees.RData', new.env())
"""
NEW = """
    demo_data()
    read_traits('traits.csv', tree)
    likelihood_ratio_test(equal, fit)
    getCVTable(folds)
    parameter_recovery(tree, Q, nsim=4)
    list_changes(maps)
    history_probabilities(fit, histories)
    phylo_aware_dist_local(first, second, apart)
    phylo_aware_dist_fast()(first, second, apart)
    history_distances(histories, tree)
    consensus_clustering(between)
    count_transitions(histories, fit)
    reconstruction_axes(fit)
    save_axes(axes, 'axes')
    uncertain_rates(fit)
    uncertain_trees([fit, fit])
    top_histories(fit, 100)
    joint_entropy(fit)
    scenario_probability(fit, {n + 1: 'a'})
    given_scenario(fit, {n + 1: 'a'}).joint
    node_dependence(fit)
    expected_transitions(fit)
    origins(fit, 'b')
    pivot_axes(fit, 4).table
    contested_regions(fit)
    nj_ties(D)
    nj_orders(D, max_orders=10)
    is_additive(D)
    node_ages(dated)
    mutation_ages(dated)
    tree_from_tskit(dated.first())
    rcompat.serialize(tree)
    rcompat.unserialize(serialized)
    rcompat.as_dist(D)
    rcompat.as_matrix(D)
    rcompat.to_r(tree)
    rcompat.from_r(in_r)
    rcompat.to_dendropy(tree)
    rcompat.from_dendropy(in_dendropy)
    rcompat.to_biopython(tree)
    rcompat.from_biopython(in_biopython)
    rcompat.to_skbio(tree)
    rcompat.from_skbio(in_skbio)
    rcompat.to_tskit(tree)
    rcompat.from_tskit(in_tskit)
"""
APE_FIGURES = """
    plot_phylo(tree) | plot(tree)
    nodelabels(pie=shares, ax=plot_phylo(tree)) | plot(tree); nodelabels(pie = shares)
    tiplabels(ax=plot_phylo(tree)) | plot(tree); tiplabels()
    edgelabels(ax=plot_phylo(tree)) | plot(tree); edgelabels()
"""
PHYTOOLS_FIGURES = """
    plotTree(tree)
    plotSimmap(one_map)
    add_simmap_legend(colors=key, ax=plotTree(tree)) | plotTree(tree); add.simmap.legend(NULL, key, FALSE, x = 0, y = 5)
    plot_map_summary(described) | plot(described)
    plot_density_map(density) | plot(density)
"""
CORHMM_FIGURES = """
    plotRECON(tree, shares)
    plotMKmodel(fit)
    plot_transition_summary(summaries) | plot_transition_summary(summaries)
"""
NEW_FIGURES = """
    plot_states(fit)
    plot_batch_profile_lik(profile)
    plot_axes(axes)
    plot_clustered_phylo(axes)
    plot_raw_recon(axes)
    plot_scores(axes)
    plot_stacked_densities(axes)
    plot_consensus(axes)
    plot_knn_distances(axes)
    plot_region(region)
    plot_recovery(recovery)
    plot_threshold(threshold)
    plot_trees(trees[:4])
    plot_node_ages(dated)
"""
CALLS = [
    *table("ape", EDITS),
    *table("ape", APE),
    *table("phytools", PHYTOOLS),
    *table("corHMM", CORHMM),
    *(call._replace(theirs=call.ours) for call in table("tsdate", TSDATE)),
    *table("pandas", PANDAS),
    *table("base", BASE),
    *table("", NEW),
    *table("ape", APE_FIGURES, drawn=True),
    *table("phytools", PHYTOOLS_FIGURES, drawn=True),
    *table("corHMM", CORHMM_FIGURES, drawn=True),
    *table("", NEW_FIGURES, drawn=True),
]
# These only register rpy2's rules.
UNTIMED = {"converter", "load_ipython_extension"}
