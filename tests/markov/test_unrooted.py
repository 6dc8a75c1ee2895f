"""Fits warn of a tree that was never rooted, and of no other."""

import warnings

import pandas as pd
import pytest

import forebear as fb

X = pd.Series([0, 0, 1, 1, 0, 1], list("abcdef"), name="x")
TABLE = X.rename_axis("species").reset_index()
UNROOTED = "((a:1,b:2):1,(c:1,d:1):1,(e:1,f:1):3)"
FITS = {
    "corHMM": lambda tree: fb.corHMM(tree, TABLE, model="ER"),
    "rayDISC": lambda tree: fb.rayDISC(tree, TABLE, model="ER"),
    "ancRECON": lambda tree: fb.ancRECON(tree, TABLE, [0.1, 0.2], "marginal"),
    "makeSimmap": lambda tree: fb.makeSimmap(tree, TABLE, [[0, 1], [1, 0]], rng=1),
    "corHMMDredge": lambda tree: fb.corHMMDredge(tree, TABLE, max_iterations=2),
    "corHMMDredgeBase": lambda tree: fb.corHMMDredgeBase(tree, TABLE),
    "fitCorrelationTest": lambda tree: fb.fitCorrelationTest(tree, TABLE.assign(y=[0, 1, 1, 1, 0, 0])),
    "fitMk": lambda tree: fb.fitMk(tree, X, pi="estimated"),
    "rerootingMethod": lambda tree: fb.rerootingMethod(tree, X),
    "ace": lambda tree: fb.ace(X, tree, "discrete"),
    "make_simmap": lambda tree: fb.make_simmap([tree, tree], X, rng=1),
    "ancThresh": lambda tree: fb.ancThresh(tree, X, ngen=100, rng=1),
}


def n_warnings(fit, newick):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        FITS[fit](fb.read_tree(text=newick))
    return sum("may be unrooted" in str(one.message) for one in caught)


@pytest.mark.parametrize("fit", FITS)
def test_every_fit_warns_once(fit):
    assert n_warnings(fit, f"{UNROOTED};") == 1


@pytest.mark.parametrize(
    ("newick", "expected"),
    [
        (f"{UNROOTED}:0.0;", 1),
        (f"{UNROOTED}:0.5;", 0),
        ("((a:1,b:1):2,(c:2,d:2):1,(e:1,f:1.0001):2);", 0),
        ("((a:1,b:2,c:1):1,d:1,(e:1,f:1):3);", 0),
        ("((a:1,b:2):1,c:1,d:1,(e:1,f:1):3);", 0),
        ("((a:1,b:2):1,((c:1,d:1):1,(e:1,f:1):3):1);", 0),
    ],
)
def test_real_polytomies_pass_in_silence(newick, expected):
    assert n_warnings("fitMk", newick) == expected


def test_a_few_collapsed_branches_do_not_hide_a_missing_root():
    tree = fb.unroot(fb.rtree(200, rng=1))
    tree = fb.di2multi(tree, 0.03)
    assert not fb.is_binary(tree)
    with pytest.warns(fb.ForebearWarning, match="may be unrooted"):
        fb.fitMk(tree, fb.sim_Mk(tree, [[-0.2, 0.2], [0.2, -0.2]], rng=1))
