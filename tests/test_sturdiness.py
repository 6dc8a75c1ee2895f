"""Threads, forks, pickles, notebooks, Ctrl-C, and an install that cannot be written."""

import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from queue import Queue
from threading import Event, Timer, get_ident

import joblib
import numpy as np
import pytest

import forebear as fb
from forebear._kernel import kernel
from forebear._work import run_tasks
from tests.jobs import JOBS

pytestmark = pytest.mark.filterwarnings("ignore::forebear.ForebearWarning")


@pytest.fixture(scope="module")
def serial():
    return [job(1) for job in JOBS]


def test_several_threads_at_once_get_the_serial_numbers(serial):
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_equal(list(pool.map(lambda job: job(2), JOBS * 2)), serial * 2)


def test_a_forked_child_gets_the_serial_numbers(serial):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal([pool.apply_async(job, [2]).get(timeout=300) for job in JOBS], serial)


def test_joblib_s_configured_number_of_workers_is_kept_to():
    with joblib.parallel_config(n_jobs=1):
        assert set(run_tasks(lambda _: get_ident(), range(9))) == {get_ident()}


def results():
    tree, traits = fb.demo_data()
    fit, maps = fb.corHMM(tree, traits), fb.make_simmap(tree, traits, nsim=3, rng=1)
    yield from (tree, fit, maps, maps[0], fb.describe_simmap(maps), fb.fitMk(tree, traits))
    yield from (fb.compute_joint_ci(fit, rng=1), fb.reconstruction_axes(fit, method="pivot", rng=1))
    yield from (fb.top_histories(fit, 3), fb.contested_regions(fit), fb.expected_transitions(fit))
    yield from (
        fb.ComputeCI(fit),
        fb.corHMMDredge(tree, traits),
        fb.ancRECON(tree, traits, fit.solution, "joint"),
    )


def test_results_pickle_and_show_in_a_notebook():
    for result in results():
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
        assert isinstance(result, fb.Tree) or "<table" in result._repr_html_(), type(result)


def test_a_notebook_without_widgets_gets_no_warning():
    script = """if True:
        import sys, types
        shell = types.SimpleNamespace(get_ipython=object)
        sys.modules.update({"IPython": shell, "ipykernel.zmqshell": shell, "ipywidgets": None})
        from forebear._work import run_tasks
        print(run_tasks(abs, [-1, -2], n_jobs=1))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("[1, 2]", "")


def test_ctrl_c_stops_a_long_job():
    script = """if True:
        import threading, forebear as fb
        tree = fb.pbtree(n=2000, rng=1)
        tips = fb.simMarkov(tree, [[0.1] * 12] * 12, [1] * 12, rng=1).TipStates
        fb.corHMM(tree, tips, model="ER")
        threading.Timer(0.5, print, ["working"], {"flush": True}).start()
        fb.corHMM(tree, tips, nstarts=100_000, n_cores=2)
    """
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as job:
        try:
            assert job.stdout.readline() == b"working\n"
            job.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in job.communicate(timeout=120)[1]
        finally:
            job.kill()


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    # A file in the place of each cache folder blocks it, even for root.
    shutil.copytree(
        Path(fb.__file__).parent, tmp_path / "forebear", ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in tmp_path.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    blocked = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "forebear" / "py.typed")
    )
    script = (
        "import forebear as fb; print(fb.__file__, fb.read_tree(text='(A:1,B:2);').Ntip, fb.rtree(5).Nnode)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | blocked, capture_output=True
    )
    assert done.stdout.decode().split() == [str(tmp_path / "forebear" / "__init__.py"), "2", "4"], done.stderr


def test_the_run_that_compiles_rounds_as_later_runs_do(tmp_path):
    script = """if True:
        import numpy as np
        from forebear.markov import transition_matrices
        rng = np.random.default_rng(1)
        for k in [2, 3, 4, 8] * 10:
            print(transition_matrices(rng.random((k, k)), rng.exponential(9, 5)).tolist())
    """
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=fresh) for _ in range(2))
    assert first == second


def test_importing_loads_nothing_heavy():
    script = "import sys, forebear; print({'numba', 'pandas', 'matplotlib', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.strip() == b"set()"


@pytest.mark.parametrize("face", [fb.corhmm, fb.phytools, fb.ape])
def test_each_function_of_a_face_is_the_one_at_the_top(face):
    functions = [name for name in face.__all__ if not isinstance(getattr(face, name), type)]
    assert [name for name in functions if getattr(fb, name, None) is not getattr(face, name)] == []


@kernel
def _slow_arrays(n):
    value = 1.0
    for _ in range(n):
        value = value * 1.001 % 7 + 1
    return np.full(1, value), np.zeros(1), np.zeros(1)


def test_ctrl_c_inside_a_kernel_is_a_keyboard_interrupt():
    _slow_arrays(1)
    with pytest.raises(KeyboardInterrupt):
        Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        for _ in range(200):
            _slow_arrays(10**7)


def test_other_threads_stop_when_a_job_is_interrupted():
    began, ended = Event(), Queue()

    def task(endless):
        if not endless:
            began.wait(60)
            raise KeyboardInterrupt
        try:
            for _ in range(10**6):
                _slow_arrays(10**4)
                began.set()
        except Exception as error:
            ended.put(error)

    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, [False, True], n_jobs=2)
    assert isinstance(ended.get(timeout=60), CancelledError)
    assert run_tasks(_slow_arrays, [1, 1], n_jobs=2)[1][0] == pytest.approx(2.001)


@pytest.mark.parametrize("rng", ["a", -1, 1.5, float("nan")])
def test_a_bad_seed_is_refused(rng):
    with pytest.raises(fb.ForebearError, match="rng is"):
        fb.rtree(4, rng=rng)


def test_a_seed_from_r_is_a_float():
    assert fb.rtree(9, rng=1.0) == fb.rtree(9, rng=1)
