"""The one set of numba options.

Kernels are serial and release the GIL, so they are safe under threads and after a fork. numba's
disk cache misses edits to a callee in another file, so kernels that call each other share a module.
"""

from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import CPUDispatcher

from forebear._work import current_job

F = TypeVar("F", bound=Callable[..., Any])


class _Interruptible(CPUDispatcher):
    """Stops a task whose job is over, and unwraps the SystemError that numba makes of Ctrl-C in some kernels."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if current_job.get().over:
            raise CancelledError
        try:
            return super().__call__(*args, **kwargs)
        except SystemError as error:
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise


def _compiled(function: F, **options: Any) -> F:
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    if isinstance(compiled, CPUDispatcher):  # it is not under NUMBA_DISABLE_JIT
        compiled.__class__ = _Interruptible
        with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
            compiled.enable_caching()
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile on first use, with IEEE arithmetic."""
    return _compiled(function)


def vector_kernel(function: F) -> F:
    """Compile with freedom to reorder sums, so that loops vectorise. NaN and infinity still work.

    It is inlined into its callers. A call would reach one of several copies, each with its own order of sums,
    and the process that compiled would round differently from those that read the cache.
    """
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"}, forceinline=True)


def inline_kernel(function: F) -> F:
    """Compile a small step into the kernels that call it."""
    return _compiled(function, inline="always")
