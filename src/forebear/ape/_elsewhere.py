"""The functions of ape that live in other subpackages. Each is loaded only when it is used."""

from typing import TYPE_CHECKING

from forebear._borrowed import borrowed_from

if TYPE_CHECKING:
    from forebear.joining import bionj as bionj
    from forebear.joining import nj as nj
    from forebear.plot import edgelabels as edgelabels
    from forebear.plot import nodelabels as nodelabels
    from forebear.plot import plot_phylo as plot_phylo
    from forebear.plot import tiplabels as tiplabels
    from forebear.tree import branching_times as branching_times
    from forebear.tree import compute_brlen as compute_brlen
    from forebear.tree import consensus as consensus
    from forebear.tree import cophenetic as cophenetic
    from forebear.tree import di2multi as di2multi
    from forebear.tree import dist_nodes as dist_nodes
    from forebear.tree import dist_topo as dist_topo
    from forebear.tree import drop_tip as drop_tip
    from forebear.tree import extract_clade as extract_clade
    from forebear.tree import getMRCA as getMRCA
    from forebear.tree import is_binary as is_binary
    from forebear.tree import is_rooted as is_rooted
    from forebear.tree import is_ultrametric as is_ultrametric
    from forebear.tree import keep_tip as keep_tip
    from forebear.tree import ladderize as ladderize
    from forebear.tree import multi2di as multi2di
    from forebear.tree import postorder as postorder
    from forebear.tree import prop_part as prop_part
    from forebear.tree import rcoal as rcoal
    from forebear.tree import read_nexus as read_nexus
    from forebear.tree import read_tree as read_tree
    from forebear.tree import reorder as reorder
    from forebear.tree import root as root
    from forebear.tree import rtree as rtree
    from forebear.tree import unroot as unroot
    from forebear.tree import write_nexus as write_nexus
    from forebear.tree import write_tree as write_tree

__getattr__ = borrowed_from("joining", "tree", "plot")
