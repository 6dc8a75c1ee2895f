"""The compiled reading of numbers, against Python's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forebear.tree._scan import scan_numbers


def scanned(line, separator=","):
    values = np.empty(len(line) + 1)
    count = scan_numbers(np.frombuffer(line.encode(), np.uint8), ord(separator), values)
    return None if count < 0 else values[:count].tolist()


@pytest.mark.parametrize("form", ["%.6f", "%r", "%.15g", "%.18e", "%.20f"])
def test_the_usual_formats_are_read_exactly_and_never_left_to_python(form):
    cells = [form % value for value in np.random.default_rng(1).uniform(0.001, 50, 5000).tolist()]
    assert scanned(",".join(cells)) == list(map(float, cells))


@given(st.from_regex(r"[0-9]{0,22}\.?[0-9]{0,25}([eE][-+]?[0-9]{0,5})?", fullmatch=True))
def test_any_decimal_is_read_exactly_or_left_to_python(cell):
    assert scanned(cell) is None or scanned(cell) == ([float(cell)] if cell else [])


def test_digits_past_the_eighteenth_decide_a_near_tie():
    tie = "1.00000000000000011102230246251565404236316680908203125"
    for cell in (tie, tie[:22], tie[:21] + "2", tie + "1"):
        assert scanned(cell) in (None, [float(cell)])
    assert scanned(tie[:20] + "2") == [np.nextafter(1, 2)] and scanned(tie[:21]) == [1]


def test_blanks_and_other_cells():
    np.testing.assert_equal(scanned(" 1 ,, 2e1,\t,3"), [1, np.nan, 20, np.nan, 3])
    assert scanned("  1\t 2 ", " ") == [1, 2]
    assert [scanned(line) for line in ("1 2", "1.2.3", "1e", "e1", ".", "1x", "-1")] == [None] * 7
