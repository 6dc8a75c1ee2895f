"""R's accessors, and the slips that are natural in a ported script."""

import pytest

import forebear as fb

TREE, TRAITS = fb.demo_data()
X = TRAITS.set_index("species")["parity"]


def test_aic_and_loglik_of_every_kind_of_fit():
    fits = [fb.corHMM(TREE, TRAITS, model="ARD"), fb.fitMk(TREE, X, model="ER"), fb.ace(X, TREE, "discrete")]
    assert list(map(fb.AIC, fits)) == pytest.approx(
        [2 * n - 2 * fb.logLik(fit) for n, fit in zip((2, 1, 1), fits)]
    )
    with pytest.warns(fb.ForebearWarning, match="number of states"):
        table = fb.AIC(*fits)
    assert table["df"].tolist() == [2, 1, 1]
    assert table["AIC"].tolist() == pytest.approx([fits[0].AIC, fits[1].AIC, fits[1].AIC])
    assert table["AIC"].tolist() == pytest.approx(fb.getModelTable(fits)["AIC"].tolist())
    with pytest.raises(fb.ForebearError, match="has no AIC"):
        fb.AIC(TREE)


def test_compute_brlen():
    tree = fb.read_tree(text="((a,b,c),(d,e));")
    assert fb.compute_brlen(tree, power=2).edge_length * 16 == pytest.approx([12, 4, 4, 4, 15, 1, 1])
    assert fb.compute_brlen(tree, 2).edge_length.tolist() == [2] * 7


@pytest.mark.filterwarnings("error")
def test_fits_from_ace_alone_keep_rs_numbers():
    fits = [fb.ace(X, TREE, "discrete", model=model) for model in ("ER", "ARD")]
    assert fb.AIC(*fits)["AIC"].tolist() == [fit.AIC for fit in fits]


def test_aic_of_fits_to_other_data_warns():
    fewer = fb.drop_tip(TREE, TREE.tip_label[:5])
    with pytest.warns(fb.ForebearWarning, match="cannot be compared"):
        fb.AIC(fb.fitMk(TREE, X), fb.fitMk(fewer, X[list(fewer.tip_label)]))


def test_natural_slips():
    fit = fb.corHMM(TREE, TRAITS, model="ARD")
    assert fb.corHMM(TREE, TRAITS, model="ARD", p=fit.rates).loglik == pytest.approx(fit.loglik)
    with pytest.raises(fb.ForebearError, match="square matrix of numbers"):
        fb.corHMM(TREE, TRAITS, p=fit.rates[["se", "note"]])
    with pytest.raises(fb.ForebearError, match="as one list"):
        fb.getModelTable(fit, fit)
    with pytest.raises(fb.ForebearError, match="root_p='maddfitz'"):
        fb.corHMM(TREE, TRAITS, rate_mat=[[0, 1], [0, 0]])
    column = X[list(TREE.tip_label)].astype("string").array
    assert fb.ace(column, TREE, "discrete").loglik == fb.ace(X, TREE, "discrete").loglik
    assert "counting the root" in repr(fb.origins(fit, "eggs"))
