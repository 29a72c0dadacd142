"""How loops are compiled and shared among threads. Importing this module imports Numba, so small jobs never do."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pickle import UnpicklingError
from typing import TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Loop = TypeVar("Loop", bound=Callable[..., object])
Share = TypeVar("Share")
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS
_CACHE_FAULTS = (OSError, EOFError, UnpicklingError)


def kernel(loop: Loop) -> Loop:
    """Compile a loop on first use. Its sums may be reordered for SIMD; NaN and infinity keep their meaning."""
    return _compile(loop, {"reassoc", "contract", "nsz"})


def finite_kernel(loop: Loop) -> Loop:
    """Compile a loop whose result is only used when its input is finite."""
    return _compile(loop, {"fast"})


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, which only saves time: a full disk, a quota or a spoilt file means compiling again."""

    def load_overload(self, signature: object, context: object) -> object:
        with suppress(*_CACHE_FAULTS):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(*_CACHE_FAULTS):
            super().save_overload(signature, compiled)


def _compile(loop: Loop, fastmath: set[str]) -> Loop:
    compiled = numba.njit(nogil=True, fastmath=fastmath, error_model="numpy")(loop)
    with suppress(RuntimeError, OSError):  # Neither the install nor the user's cache folder is writable.
        compiled._cache = _OptionalCache(loop)  # as cache=True does with Numba's own
    return cast(Loop, compiled)


def in_threads(work: Callable[[Share], Result], shares: Sequence[Share]) -> list[Result]:
    """Do each share on a thread of its own, the first on this one.

    Numba's own thread pools are unsafe after a fork or under concurrent callers; Python's is neither.
    """
    pending = [_pool(os.getpid()).submit(work, share) for share in shares[1:]]
    return [work(shares[0]), *(future.result() for future in pending)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix=f"eigenspike-{process}")
