"""How loops are compiled and shared among threads. Importing this module imports Numba, so small jobs never do."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., object])
Share = TypeVar("Share")
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS


def kernel(loop: Loop) -> Loop:
    """Compile a loop on first use. Its sums may be reordered for SIMD; NaN and infinity keep their meaning."""
    return _compile(loop, {"reassoc", "contract", "nsz"})


def finite_kernel(loop: Loop) -> Loop:
    """Compile a loop whose result is only used when its input is finite."""
    return _compile(loop, {"fast"})


def _compile(loop: Loop, fastmath: set[str]) -> Loop:
    options = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
    try:
        return cast(Loop, numba.njit(cache=True, **options)(loop))
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return cast(Loop, numba.njit(**options)(loop))


def in_threads(work: Callable[[Share], Result], shares: Sequence[Share]) -> list[Result]:
    """Do each share on a thread of its own, the first on this one.

    Numba's own thread pools are unsafe after a fork or under concurrent callers; Python's is neither.
    """
    pending = [_pool(os.getpid()).submit(work, share) for share in shares[1:]]
    return [work(shares[0]), *(future.result() for future in pending)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix=f"eigenspike-{process}")
