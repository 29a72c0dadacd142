"""How loops are compiled. Importing this module imports Numba, so small jobs never do."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., object])

# Sums may be reordered, which lets them use SIMD. NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


def kernel(loop: Loop) -> Loop:
    """Compile a loop on first use, without the GIL, and cache it if there is anywhere to write."""
    try:
        return cast(Loop, numba.njit(cache=True, **_OPTIONS)(loop))
    except RuntimeError:
        return cast(Loop, numba.njit(**_OPTIONS)(loop))
