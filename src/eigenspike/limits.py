"""Stated limits on size, checked before anything is allocated."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

MAX_ROWS = 50_000_000

_PROCESS = Path("/proc/self")


def memory_allowed() -> float:
    """Bytes this process may use: the machine's memory, or a smaller cap from a control group or `ulimit`."""
    if sys.platform == "win32":
        return float("inf")
    import resource

    caps = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_group_limits()]
    caps += [resource.getrlimit(limit)[0] for limit in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(cap for cap in caps if cap > 0)


def _group_limits() -> Iterator[int]:
    """The limit of this process's control group and of each one above it: Slurm and systemd set it on a parent.

    Version 2 has one tree, listed with no controllers. Version 1 has one for memory. A container mounts only a branch.
    """
    groups = [line.split(":", 2) for line in _text(_PROCESS / "cgroup").splitlines()]
    for mount in map(str.split, _text(_PROCESS / "mountinfo").splitlines()):
        if "cgroup2" in mount[-3:-1]:
            controller, name = "", "memory.max"
        elif "cgroup" in mount[-3:-1] and "memory" in mount[-1].split(","):
            controller, name = "memory", "memory.limit_in_bytes"
        else:
            continue
        for group in (Path(path) for _, controllers, path in groups if controller in controllers.split(",")):
            below = group.relative_to(mount[3]) if group.is_relative_to(mount[3]) else Path()
            stated = (_text(mount[4] / level / name).strip() for level in (below, *below.parents))
            yield from (int(text) for text in stated if text.isdigit())


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse at once a job of `size` bytes that cannot fit."""
    if size > 2**26 and size > (allowed := memory_allowed()):
        raise ValueError(f"{what} needs {size / 1e9:,.1f} GB, and {allowed / 1e9:,.1f} GB is allowed here. {remedy}")


def require_rows(n: int, what: str, remedy: str) -> None:
    """Refuse a matrix with more rows than any supported."""
    if n > MAX_ROWS:
        raise ValueError(f"{what} has {n:,} rows, and the limit is {MAX_ROWS:,}. {remedy}")
