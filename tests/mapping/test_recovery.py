"""parameter_recovery."""

from functools import partial

import numpy as np
import pytest

import forebear as fb
from tests.mapping.expectations import RATES, TREE

EQUAL = [[-0.3, 0.3], [0.3, -0.3]]


def test_it_finds_the_window_in_which_a_rate_can_be_estimated():
    tree = fb.pbtree(n=200, rng=1)
    study = fb.parameter_recovery(tree, EQUAL, scales=[1e-4, 1, 1e5], nsim=100, rng=1)
    slow, fair, fast = study.table.itertuples()
    assert slow.constant > 0.9 and slow.on_bound > 0.9 and max(slow.within_2x, fast.within_2x) < 0.1
    assert fair.median == pytest.approx(0.3, rel=0.1) and fair.within_2x > 0.95 and fair.covered > 0.87
    assert fair.changes == pytest.approx(0.3 * tree.edge_length.sum())
    assert study.estimates.groupby("scale")["estimate"].median().tolist() == study.table["median"].tolist()


def test_each_rate_is_set_against_its_own_truth():
    Q = RATES + np.array([[0.3, 0, -0.3], [0, 0, 0], [0, 0, 0]])
    table = fb.parameter_recovery(fb.pbtree(n=3000, rng=1), Q / 3, scales=1, nsim=5, rng=1).table
    assert len(table) == 5
    assert table["truth"].tolist() == pytest.approx([Q.loc[name[0], name[-1]] / 3 for name in table["rate"]])
    assert table["median"].tolist() == pytest.approx(table["truth"].tolist(), rel=0.5)


def test_workers_do_not_change_the_answer():
    one, two = (fb.parameter_recovery(TREE, EQUAL, scales=1, nsim=25, rng=1, n_jobs=n) for n in (1, 2))
    assert one.estimates.equals(two.estimates)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scales": [1, -1]}, "positive numbers"),
        ({"scales": "fast"}, "positive numbers"),
        ({"nsim": 1e6}, "past the limit"),
        ({"Q": np.zeros((2, 2))}, "no rate to recover"),
        ({"pi": "fitzjohn"}, "pi is"),
        ({"Q": RATES, "model": [[0, 1, 0], [1, 0, 0], [0, 0, 0]]}, "forbids the change from 'a' to 'c'"),
    ],
)
def test_bad_settings_are_refused(options, words):
    with pytest.raises(fb.ForebearError, match=words):
        fb.parameter_recovery(TREE, **{"Q": EQUAL} | options)


def test_a_long_study_in_processes_gives_the_same_numbers(monkeypatch):
    study = partial(fb.parameter_recovery, fb.pbtree(n=30, rng=1), [[0, 1], [1, 0]], nsim=3, rng=1)
    serial = study(n_jobs=1)
    monkeypatch.setattr("forebear.mapping._recovery.WORTH_PROCESSES", 1)
    monkeypatch.setattr("forebear.mapping._recovery.fit_model", None)  # only other processes can fit now
    assert study(n_jobs=2).estimates.equals(serial.estimates)
