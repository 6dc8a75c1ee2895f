"""The benchmarks leave out no public function, and all their calls run."""

from contextlib import chdir

import pytest

import forebear as fb
import rcompat
from validation.benchmarks.bench_breadth import prepared
from validation.benchmarks.calls import CALLS, UNTIMED
from validation.benchmarks.inputs import made, runnable


def test_every_public_function_is_timed():
    public = {name: getattr(package, name) for package in (fb, rcompat) for name in package.__all__}
    functions = {name for name, value in public.items() if callable(value) and not isinstance(value, type)}
    assert sorted(call.name for call in CALLS) == sorted(functions - UNTIMED)


@pytest.mark.filterwarnings("ignore::forebear.ForebearWarning")
def test_every_call_runs(tmp_path):
    failed = {}
    with chdir(tmp_path):
        names = made(50)
        for call in filter(runnable, CALLS):
            try:
                prepared(call, names)()()
            except Exception as error:
                failed[call.name] = error
    assert not failed
