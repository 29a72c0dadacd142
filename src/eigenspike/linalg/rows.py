"""Where rows lie in a triangle, and how a matrix is cut into runs of rows."""

from typing import Any


def row_start(row: Any) -> Any:
    """Where a row begins in a lower triangle stored by rows."""
    return row * (row + 1) // 2


def runs(count: int, length: int) -> list[slice]:
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def row_slices(n: int, entries: int = 2**19) -> list[slice]:
    """Runs of rows with about so many entries each. The kernels take rows in fours."""
    return runs(n, 4 * max(entries // max(4 * n, 1), 1))


def spread_runs(n: int, rows: int, length: int = 16) -> list[slice]:
    """About so many rows, in short runs spread evenly over the matrix; or all of them, if there are no more."""
    if n <= rows:
        return [slice(0, n)]
    count = rows // length
    return [slice(start, start + length) for start in ((n - length) * run // (count - 1) for run in range(count))]
