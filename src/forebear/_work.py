"""Long work: random streams, progress bars, and tasks spread by joblib."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from copy import copy
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from forebear.errors import ForebearError

Seed: TypeAlias = int | np.random.Generator | None
T = TypeVar("T")


class Job:
    """Ctrl-C reaches only the main thread. The others learn here, at their next kernel, that they may stop."""

    over = False


current_job: ContextVar[Job] = ContextVar("current_job", default=Job())  # noqa: B039 (never changed)


def as_generator(rng: Any) -> np.random.Generator:
    """The random stream that ``rng`` names. ``1.0`` is the seed 1, since R's numbers arrive as floats."""
    whole = isinstance(rng, float | np.floating) and float(rng).is_integer()
    try:
        return np.random.default_rng(int(rng) if whole else rng)
    except (TypeError, ValueError):
        raise ForebearError(
            f"rng is {rng!r}, but must be a whole number from 0 up, a NumPy Generator, or None."
        ) from None


@cache
def tqdm_class() -> Any:
    """tqdm, without its warning that a notebook has no widgets: its text bar serves there."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm.auto import tqdm
    return tqdm


def progress_bar(iterable: Iterable[Any] | None = None, *, label: str, total: int | None = None) -> Any:
    """A tqdm bar that shows only on a terminal or in a notebook, and only once work has taken a while."""
    hidden = False if "ipykernel" in sys.modules else None
    return tqdm_class()(iterable, desc=label, total=total, disable=hidden, delay=0.5, leave=False)


def workers(n_jobs: int | None, worth_threads: bool) -> int | None:
    """``n_jobs``, or 1 for work that threads would not speed up, unless the user chose workers or a backend."""
    if n_jobs is not None or worth_threads:
        return n_jobs
    if (parallel := sys.modules.get("joblib.parallel")) is None:
        return 1
    return (
        1 if isinstance(parallel.get_active_backend(prefer="threads")[0], parallel.ThreadingBackend) else None
    )


def run_tasks(
    function: Callable[..., T],
    tasks: Sequence[Any],
    *shared: Any,
    n_jobs: int | None = None,
    label: str = "Working",
    prefer: str = "threads",
) -> list[T]:
    """``[function(task, *shared) for task in tasks]``, on all cores or on joblib's configured backend.

    A random task carries its own ``rng.spawn`` child, so the answer does not depend on the workers.
    Every task gets the same ``shared`` objects, which lets a cluster send them once. Dispatch costs
    about 10 ms, so callers with less work than that go through `workers`. Long work that holds the GIL should
    ``prefer`` "processes", which take a second or two to start.
    """
    job = Job()
    try:
        if n_jobs == 1 or len(tasks) < 2:
            results: Iterable[T] = (function(task, *shared) for task in tasks)
        else:
            results = _spread(partial(_as_part_of, job, function), tasks, shared, n_jobs, prefer)
        return list(progress_bar(results, label=label, total=len(tasks)) if len(tasks) > 1 else results)
    finally:
        job.over = True


def _as_part_of(job: Job, function: Callable[..., T], *arguments: Any) -> T:
    token = current_job.set(job)
    try:
        return function(*arguments)
    finally:
        current_job.reset(token)


def _spread(
    function: Callable[..., T], tasks: Sequence[Any], shared: tuple[Any, ...], n_jobs: int | None, prefer: str
) -> Iterable[T]:
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    if client := getattr(backend, "client", None):
        return _on_dask(client, function, tasks, shared)
    parallel = joblib.Parallel(n_jobs=n_jobs or configured or -1, prefer=prefer, return_as="generator")
    return parallel(joblib.delayed(function)(task, *shared) for task in tasks)


def _on_dask(
    client: Any, function: Callable[..., T], tasks: Sequence[Any], shared: tuple[Any, ...]
) -> Iterable[T]:
    """joblib would scatter large arrays, which are then lost if their worker dies.

    As the result of a task, ``shared`` is sent once, and the scheduler can make it again.
    """
    common = client.submit(copy, _Parcel(shared), pure=False)
    futures = client.map(_run_parcel, list(map(_Parcel, tasks)), function=function, shared=common, pure=False)
    return (future.result() for future in futures)


class _Parcel:
    """Keeps Dask from reading its contents as a graph of tasks."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def _run_parcel(task: _Parcel, function: Callable[..., T], shared: _Parcel) -> T:
    return function(task.contents, *shared.contents)
