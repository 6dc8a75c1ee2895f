"""nj and bionj."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

import forebear as fb
from tests.joining import matrices
from tests.joining.full_scan import apes_scan, branches, every_tree, full_scan, splits
from tests.joining.matrices import ADDITIVE, NEARLY_ADDITIVE, labelled, noisy, shuffled, tied_matrices
from tests.trees import ladder, trees

silent = pytest.mark.filterwarnings("error")
quiet = pytest.mark.filterwarnings("ignore::forebear.ForebearWarning")
both = pytest.mark.parametrize("join", [fb.nj, fb.bionj])
quick = settings(max_examples=40, deadline=None, derandomize=True)
seeds = st.integers(0, 2**31)

SHAPES = {
    "noisy": noisy,
    "not a metric": lambda n, rng: rng.random(n * (n - 1) // 2),
    "points": lambda n, rng: pdist(rng.random((n, 5))),
}


def test_the_worked_example():
    tree = fb.nj(labelled(ADDITIVE))
    assert fb.write_tree(tree) == "(d:7,c:2,(a:1,b:3):2);"
    assert tree.edge.tolist() == [[5, 4], [5, 3], [5, 6], [6, 1], [6, 2]]


@both
def test_three_taxa(join):
    assert fb.write_tree(join([3, 4, 5], labels="abc")) == "(c:3,b:2,a:1);"


@both
@quick
@given(trees(3, 40, widths=(2,)), seeds)
def test_additive_distances_give_back_their_tree(join, tree, seed):
    assert branches(join(shuffled(fb.cophenetic(tree), seed))) == pytest.approx(branches(tree))


@silent
@both
def test_a_deep_ladder_comes_back_with_no_warning_of_its_harmless_ties(join):
    tree = ladder(300)
    assert branches(join(fb.cophenetic(tree))) == pytest.approx(branches(tree))


@both
@quick
@given(st.sampled_from(list(SHAPES)), st.integers(4, 80), seeds)
def test_the_fast_search_equals_a_full_scan(join, shape, n, seed):
    D = labelled(SHAPES[shape](n, np.random.default_rng(seed)))
    found, expected = branches(join(D)), full_scan(D, bionj=join is fb.bionj)
    assert found.keys() == expected.keys()
    # In BIONJ, which pair of the last four nodes is joined changes the last five lengths.
    differing = [split for split in found if abs(found[split] - expected[split]) > 1e-10]
    assert len(differing) <= (5 if join is fb.bionj else 0)


@silent
def test_a_large_matrix_equals_a_full_scan():
    D = labelled(noisy(600))
    assert branches(fb.nj(D)) == pytest.approx(full_scan(D))


@quiet
@both
@quick
@given(tied_matrices(max_taxa=14), st.sampled_from([1, 0.1, 1 / 29903]), seeds)
def test_the_default_tree_is_the_same_under_any_order(join, D, scale, seed):
    one, other = branches(join(D * scale)), branches(join(shuffled(D * scale, seed)))
    assert one.keys() == other.keys()
    assert join is fb.bionj or one == pytest.approx(other)


@quiet
@both
def test_order_has_no_say_among_many_duplicates(join):
    D = labelled(matrices.snp_like(300)) / 29903
    assert fb.write_tree(join(D)) != fb.write_tree(join(D, ties="first"))
    assert branches(join(D)) == branches(join(shuffled(D, 1)))


@quick
@given(tied_matrices(), st.sampled_from([1, 0.7]))
def test_ties_go_to_the_first_labels_with_one_warning_if_they_matter(D, scale):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tree = fb.nj(shuffled(D * scale, 0))
    assert {splits(tree)} == every_tree(D, choose=lambda pairs: pairs[:1])
    assert len(caught) == (len(every_tree(D)) > 1)


def test_the_warning_names_the_way_to_the_other_trees():
    with pytest.warns(fb.ForebearWarning, match=r"other trees are as good.*nj_ties\(D\)") as caught:
        fb.nj(NEARLY_ADDITIVE)
    assert caught[0].filename == __file__


@silent
@pytest.mark.parametrize(
    ("join", "distance", "newick"),
    [
        (fb.nj, 2, "(f,e,(((a,b),c),d));"),
        (fb.nj, 0.7, "(f,e,(((a,b),d),c));"),
        (fb.bionj, 2, "(f,e,(d,(c,(b,a))));"),
    ],
)
def test_first_follows_apes_scan_and_its_rounding(join, distance, newick):
    tree = join(np.full(15, distance), labels="abcdef", ties="first")
    assert fb.write_tree(tree.replace(edge_length=None)) == newick


@pytest.mark.parametrize("scale", [1, 0.7, 1 / 29903])
@pytest.mark.parametrize(
    "D",
    [
        labelled(np.full(60 * 59 // 2, 2)),
        labelled(matrices.snp_like(120)),
        matrices.with_copies(noisy(8), np.arange(70) % 8),
        matrices.with_copies(np.full(45, 3), np.arange(70) % 10),
        labelled(np.random.default_rng(1).integers(2, 4, 90 * 89 // 2)),
    ],
    ids=["star", "sites", "copies", "copies in a star", "two values"],
)
def test_first_equals_a_full_scan_where_many_pairs_tie(D, scale):
    D = shuffled(D * scale, 1)
    assert splits(fb.nj(D, ties="first")) == apes_scan(D)


@both
@pytest.mark.parametrize("scale", [1e-200, 1e-8, 1e4, 1e200])
def test_units_change_nothing(join, scale):
    """ape's bionj gives a wrong tree at 1e-8, and refuses distances above 100."""
    tree, scaled = join(noisy(12)), join(noisy(12) * scale)
    assert branches(scaled.replace(edge_length=scaled.edge_length / scale)) == pytest.approx(branches(tree))


def test_threads_share_a_matrix_and_leave_it_alone():
    D = squareform(noisy(200))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: fb.write_tree(fb.nj(D)), range(8)))) == 1
    assert (squareform(noisy(200)) == D).all()


def test_the_way_from_negative_branches_to_a_fit():
    tree = fb.nj(noisy(30, 3))
    traits = {tip: "xy"[int(tip) % 2] for tip in tree.tip_label}
    assert tree.edge_length.min() < 0
    for refuse in (fb.midpoint_root, lambda tree: fb.fitMk(tree, traits)):
        with pytest.raises(fb.ForebearError, match=r"negative.*edge_length\.clip\(0\).*forebear nj"):
            refuse(tree)
    rooted = fb.midpoint_root(tree.replace(edge_length=tree.edge_length.clip(0)))
    assert splits(rooted) == splits(tree)
    with warnings.catch_warnings(action="ignore"):
        assert np.isfinite(fb.fitMk(rooted, traits).logLik)
