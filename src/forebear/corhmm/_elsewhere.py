"""The functions of corHMM that live in other subpackages. Each is loaded only when it is used."""

from typing import TYPE_CHECKING

from forebear._borrowed import borrowed_from

if TYPE_CHECKING:
    from forebear.histories import compute_joint_ci as compute_joint_ci
    from forebear.histories import node_importance_by_cluster as node_importance_by_cluster
    from forebear.histories import phylo_aware_dist_fast as phylo_aware_dist_fast
    from forebear.histories import phylo_aware_dist_local as phylo_aware_dist_local
    from forebear.plot import plot_batch_profile_lik as plot_batch_profile_lik
    from forebear.plot import plot_clustered_phylo as plot_clustered_phylo
    from forebear.plot import plot_raw_recon as plot_raw_recon
    from forebear.plot import plot_stacked_densities as plot_stacked_densities
    from forebear.plot import plot_transition_summary as plot_transition_summary
    from forebear.plot import plotMKmodel as plotMKmodel
    from forebear.plot import plotRECON as plotRECON

__getattr__ = borrowed_from("histories", "plot")
