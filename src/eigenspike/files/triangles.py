"""A symmetric matrix given as its lower triangle, with or without the diagonal."""

from dataclasses import replace
from math import isqrt

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.files.labels import from_cells
from eigenspike.labelled import Table


def side(entries: int) -> int:
    """The smallest n whose triangle, with its diagonal, holds this many entries."""
    return (isqrt(8 * max(entries, 1) - 7) + 1) // 2


def is_rising(lengths: Indices | list[int]) -> bool:
    """Whether each row has one more cell than the last, from one number, a label, or both."""
    return len(lengths) > 1 and lengths[0] <= 3 and bool((np.diff(lengths) == 1).all())


def completed(table: Table, diagonal: bool | None, above: list[str]) -> Table:
    """A lower triangle with a row and a column for each label, and NaN for all that it leaves out.

    Labels tell whether the diagonal is there. `above` is any lone cell over the first row: a title, or the first label.
    """
    values, rows, columns = table.values, table.rows, table.columns
    if (
        np.isnan(values[0]).all() and rows and (len(rows) == values.shape[1] + 1 or columns)
    ):  # a label alone comes first
        return replace(
            table, values=np.pad(values, [(0, 0), (0, max(len(rows) - values.shape[1], 0))], constant_values=np.nan)
        )
    if columns:
        diagonal = len(columns) == len(values) and not (rows and rows[:-1] == columns[1:])
    elif diagonal is None:
        diagonal = bool(rows and not above) or _shows_diagonal(values) or None
    if diagonal is None:
        n = len(values)
        raise ValueError(
            f"it is a triangle of {n:,} rows, which could be a {n:,} × {n:,} matrix with its diagonal or a "
            f"{n + 1:,} × {n + 1:,} one without. Pass --diagonal or --no-diagonal."
        )
    if diagonal:
        return table
    if rows:
        if not columns and not above:
            raise ValueError("with no diagonal it lacks a label. Write the first one alone on a line above the others.")
        columns = (columns[0], *rows) if columns else tuple(from_cells([above[0], *map(str, rows)]))
    return replace(table, values=with_diagonal(values[:, : len(values)], np.nan), rows=columns, columns=None)


def with_diagonal(strict: Array, diagonal: float) -> Array:
    """From the rows of a triangle that lacks its diagonal, to those of one that has it."""
    values = np.pad(strict, [(1, 0), (0, 1)], constant_values=np.nan)
    np.fill_diagonal(values, diagonal)
    return values


def _shows_diagonal(values: Array) -> bool:
    """Whether every row ends as only a diagonal would: in the 0 of a distance, or the 1 of a correlation."""
    ends, rest = values.diagonal(), values[np.tril_indices(len(values), -1, values.shape[1])]
    rest = rest[~np.isnan(rest)]
    if (ends == 0).all():
        return bool(
            (rest >= 0).all()
            and 2 * np.count_nonzero(rest) > len(rest)
            and len(np.unique(rest[:1000])) > min(2, len(rest) - 2)
        )
    return bool(np.allclose(ends, 1) and (abs(rest) <= 1).all() and 2 * np.count_nonzero(rest % 1) > len(rest))
