"""What Axes.save writes agrees with the analysis."""

import json

import numpy as np
import pandas as pd
import pytest

import forebear
from forebear import ForebearError, reconstruction_axes
from forebear.report import percent, save_axes
from tests.report.pages import read_page


@pytest.fixture(scope="module")
def fit():
    return forebear.corHMM(*forebear.demo_data(), model="ER")


@pytest.fixture(scope="module")
def axes(fit):
    return reconstruction_axes(fit, k=2, max_samples=200, n_seeds=4, rng=1)


@pytest.fixture(scope="module")
def folder(axes, tmp_path_factory):
    return axes.save(tmp_path_factory.mktemp("axes")).parent


def test_the_page_leads_with_the_finding_and_ends_with_what_to_cite(axes, folder):
    page = read_page(folder)
    assert page.texts[2 + len(page.headings)] == axes.verdict
    assert page.headings[0] == "Competing histories" and page.headings[-2:] == ["Settings", "What to cite"]
    assert f"is {axes.stability:.2f} of 1" in page.text


def test_every_figure_is_both_in_the_page_and_a_file(folder):
    page, figures = read_page(folder), {file.name for file in folder.glob("*.svg")}
    named = ["axes", "clustered_phylo", "states", "scores", "raw_recon", "stacked_densities", "consensus"]
    assert {f"{name}.svg" for name in [*named, "knn_distances", "region_1", "pivot_axes"]} <= figures
    assert {link for link in page.links if link[0] != "#"} == figures
    assert len(page.sources) == len(figures) and all(source.startswith("data:") for source in page.sources)


def test_the_exact_answers_are_shown(fit, folder):
    text, origins = read_page(folder).text, forebear.origins(fit, "eggs")
    assert f"{forebear.joint_entropy(fit).bits:.1f} bits:" in text
    assert f"About {forebear.expected_transitions(fit).total:.1f} changes" in text
    assert f"{percent(origins.once)} {percent(origins.several)}" in text
    assert f"1 {forebear.top_histories(fit, 1).posterior.iloc[0]:.3g}" in text
    assert forebear.contested_regions(fit)[0].descriptions[1] in text


def test_the_tables(fit, axes, folder):
    table, nodes, histories = (
        pd.read_csv(folder / f"{n}.csv", index_col=0) for n in ("axes", "nodes", "histories")
    )
    pd.testing.assert_frame_equal(table, axes.table, check_index_type=False)
    assert nodes[["p_eggs", "p_live young"]].to_numpy() == pytest.approx(fit.states.to_numpy())
    assert nodes.index.tolist() == fit.states.index.tolist()
    assert histories["axis"].tolist() == axes.clusters.tolist()
    numbers = (histories[nodes.index.astype(str)] == "live young") + 1
    assert np.array_equal(numbers, axes.sample.state_df)
    exact = forebear.history_probabilities(fit, axes.sample.state_df)
    assert histories[["lnlik", "posterior"]].to_numpy() == pytest.approx(
        exact[["lnlik", "posterior"]].to_numpy()
    )


def test_the_fit_and_the_tree(fit, folder):
    record = json.loads((folder / "fit.json").read_text())
    assert (record["format_version"], record["loglik"], record["seed"]) == (1, fit.loglik, 1)
    assert record["rates"]["eggs -> live young"] == fit.solution.loc["eggs", "live young"]
    tree, (given, traits) = forebear.read_tree(folder / "annotated_tree.nex"), forebear.demo_data()
    assert forebear.write_tree(tree.replace(annotations=None)) == forebear.write_tree(given)
    assert [tree.annotations[tip]["state"] for tip in range(1, 65)] == traits["parity"].tolist()
    assert float(tree.annotations[65]["p_eggs"]) == pytest.approx(fit.states.loc[65, "eggs"], abs=1e-4)


def test_a_single_axis_is_followed_by_what_does_compete(fit, tmp_path):
    reconstruction_axes(fit, k=1, max_samples=50, n_seeds=2, rng=1).save(tmp_path, title="Lizards")
    page = read_page(tmp_path)
    assert page.texts[0] == "Lizards" and "most contested clades" in page.texts[3 + len(page.headings)]
    assert (tmp_path / "pivot_axes.svg").exists() and not (tmp_path / "axes.svg").exists()


def test_a_large_tree_leads_with_five_regions(tmp_path):
    tree = forebear.pbtree(n=1200, scale=1, rng=3)
    traits = pd.DataFrame({"species": tree.tip_label, "habit": np.arange(1200) // 30 % 2})
    fit = forebear.corHMM(tree, traits, model="ER")
    reconstruction_axes(fit, k=2, method="pivot", max_samples=20).save(tmp_path)
    page = read_page(tmp_path)
    assert page.headings[0] == "Contested regions" and len(list(tmp_path.glob("region_*.svg"))) == 5
    first = 3 + len(page.headings)
    assert page.texts[first : first + 10 : 2] == [
        region.name for region in forebear.contested_regions(fit)[:5]
    ]


def test_a_scenario_with_hidden_classes_shown(tmp_path):
    fit = forebear.corHMM(*forebear.demo_data(), 2, model="ER", p=[0.005, 0.05, 0.01, 0.01])
    scenario = forebear.given_scenario(fit, {65: "eggs"})
    reconstruction_axes(scenario, k=2, method="pivot", observed=False, max_samples=20).save(tmp_path)
    assert "The state at the root was eggs (100%)" in read_page(tmp_path).text
    assert pd.read_csv(tmp_path / "nodes.csv").columns.str.startswith("p_").sum() == 4


def test_what_is_all_but_impossible_is_not_called_so(tmp_path):
    fit = forebear.corHMM(*forebear.demo_data(), model="ER", p=1e-9, root_p=[1, 1e-40])
    assert forebear.origins(fit, "live young").once == 0  # it is under 1e-24
    reconstruction_axes(fit, k=1, method="pivot", max_samples=20, rng=1).save(tmp_path)
    text = read_page(tmp_path).text
    assert "The state at the root was eggs (over 99.9%)" in text
    assert "under 0.1% over 99.9%" in text and " 0%" not in text
    assert "The root was eggs (over 99.9%), live young (under 0.1%)." in repr(fit)


def test_bad_input(fit, axes, tmp_path):
    with pytest.raises(ForebearError, match="reconstruction_axes"):
        save_axes(fit, tmp_path)
    with pytest.raises(ForebearError, match="'jpeg'"):
        axes.save(tmp_path, figure_format="jpeg")
    assert not list(tmp_path.iterdir())
