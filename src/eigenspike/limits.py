"""Stated limits on size, checked before anything is allocated."""

import os
import sys
from pathlib import Path

MAX_ROWS = 50_000_000

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def memory_allowed() -> float:
    """Bytes this process may use: the machine's memory, or a smaller cap from its container or `ulimit`."""
    if sys.platform == "win32":
        return float("inf")
    import resource

    caps = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    caps += [resource.getrlimit(limit)[0] for limit in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    stated = (path.read_text().strip() for path in _CONTAINER_LIMITS if path.is_file())
    caps += [int(text) for text in stated if text.isdigit()]
    return min(cap for cap in caps if cap > 0)


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse at once a job of `size` bytes that cannot fit."""
    if size > 2**26 and size > (allowed := memory_allowed()):
        raise ValueError(f"{what} needs {size / 1e9:,.1f} GB, and {allowed / 1e9:,.1f} GB is allowed here. {remedy}")


def require_rows(n: int, what: str, remedy: str) -> None:
    """Refuse a matrix with more rows than any supported."""
    if n > MAX_ROWS:
        raise ValueError(f"{what} has {n:,} rows, and the limit is {MAX_ROWS:,}. {remedy}")
