"""Which parts of a table are names: it may have a header, a column of labels, both or neither."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from eigenspike.arrays import Array
from eigenspike.files.cells import Row, is_whole, is_word, number, numbers
from eigenspike.files.grid import Grid, gather
from eigenspike.files.labels import PAIR, from_cells, is_integer, require_distinct
from eigenspike.files.options import Decimal, Options
from eigenspike.labelled import Labelled, Labels

_INDEX_NAMES = {"", "date", "day", "id", "index", "month", "sample", "time", "timestamp", "unnamed: 0", "week", "year"}
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


def read_table(
    head: list[Row], rest: Iterable[Row], decimal: Decimal, options: Options, sheet: bool = False
) -> Labelled:
    """The numbers, with the labels of the variables."""
    grid = gather(head, rest, decimal, sheet)
    header = _has_header(grid, options) if options.header is None else options.header
    grid = _without_blanks(grid, header, keep_square=not options.samples)
    labelled = _has_labels(grid, header, options)
    if not header:
        grid.values[0, 1:] = numbers(grid.top[1:], decimal, grid.lines[0], grid.columns[0] + 1)
    if not labelled:
        side = zip(grid.side[header:], grid.lines[header:], strict=True)
        grid.values[header:, 0] = [numbers([cell], decimal, line, grid.columns[0])[0] for cell, line in side]
    values = np.ascontiguousarray(grid.values[header:, labelled:])
    if np.isnan(values).all():
        raise ValueError("it holds no numbers.")
    square = len(values) == values.shape[1] and not options.samples
    if labelled and not square and grid.side[-1].strip().lower() in _SUMMARIES:
        raise ValueError(f"line {grid.lines[-1]} is a row of totals ({grid.side[-1]!r}), not data. Remove it.")
    rows = columns = None
    if labelled and (square or options.samples == "columns"):
        rows = require_distinct(_labels(grid.side[header:], grid.top[0]), "lines", grid.lines[header:])
    if header and (square or options.samples == "rows"):
        columns = require_distinct(_labels(grid.top[labelled:], grid.top[0]), "columns", grid.columns[labelled:])
    return _aligned(values, rows, columns) if rows and columns else Labelled(values, rows or columns)


def _has_header(grid: Grid, options: Options) -> bool:
    """Words are names. Numbers are names only where the rest of the table says so."""
    corner, names = grid.top[0].strip(), [cell.strip() for cell in grid.top[1:] if cell.strip()]
    side = [cell.strip() for cell in grid.side[1:] if cell.strip()]
    if 2 * sum(map(is_word, names)) > len(names):
        return True
    if not names or not side or len(set(names)) < len(names) or 2 * len(names) < len(grid.top):
        return False
    whole = all(is_whole(name.lstrip("-")) or is_word(name) for name in names)
    if corner and not is_word(corner):
        return whole and is_whole(corner) and corner not in names and _numbers_its_columns(grid, options)
    if sorted(names) == sorted(side):  # as in any symmetric matrix whose first entry is blank or spoilt
        if whole or any(map(is_word, names)) or _is_ordered(names):
            return True
        if not corner and not np.isnan(grid.values.diagonal()[1:]).any():
            raise ValueError(f"line {grid.lines[0]} could be names or a row of numbers. Pass --header or --no-header.")
        return False
    return whole and (not corner or _counts(names) or bool((grid.values[1:] % 1 > 0).any()))


def _numbers_its_columns(grid: Grid, options: Options) -> bool:
    """Whether distinct whole numbers are a header: one row too many for a matrix, or unlike the samples below."""
    if not options.samples:
        return sum(bool(cell.strip()) for cell in grid.side) == sum(bool(cell.strip()) for cell in grid.top) + 1
    measurements = len(grid.top) > 2 and np.mean(grid.values[1:, 1:] % 1 == 0) < 0.1
    return bool(measurements) or _counts(grid.top) or _is_serial(grid.top)


def _is_ordered(cells: list[str]) -> bool:
    """Whether these rise or fall throughout, as coordinates do. Of five measurements, one run in sixty does."""
    steps = np.diff(np.array([number(cell.replace(",", "."), ".") for cell in cells], dtype=float))
    return len(cells) >= 5 and bool((steps > 0).all() or (steps < 0).all())


def _is_serial(cells: list[str]) -> bool:
    """Whether these are many whole numbers in order, as years and a spreadsheet's dates are."""
    return len(cells) > 10 and all(map(is_integer, cells)) and _is_ordered(cells)


def _counts(cells: Sequence[Hashable]) -> bool:
    """Whether these are 0, 1, 2, … or 1, 2, 3, …: a numbering, not data or names."""
    return any(all(str(cell).strip() == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


def _without_blanks(grid: Grid, header: bool, keep_square: bool) -> Grid:
    """Drop rows and columns of bare separators, unless they are the missing rows of a matrix without labels."""
    filled = grid.filled()
    rows, columns = filled.any(axis=1), filled.any(axis=0)
    unlabelled = not any(map(is_word, grid.side[header:])) and (not header or bool(grid.top[0].strip()))
    size = int(np.flatnonzero(columns)[-1]) + 1 if header else min(filled.shape)
    blank_rows, blank_columns = ~rows[header : header + size], ~filled[header:, :size].any(axis=0)
    if keep_square and unlabelled and np.array_equal(blank_rows, blank_columns):
        rows[header : header + size] = columns[:size] = True
    rows[0] = columns[0] = True
    return grid if rows.all() and columns.all() else grid.take(np.flatnonzero(rows), np.flatnonzero(columns))


def _has_labels(grid: Grid, header: bool, options: Options) -> bool:
    cells = [cell.strip() for cell in grid.side[header:]]
    if not cells or len(grid.top) < 2:
        return False
    if 2 * sum(map(is_word, cells)) > len(cells) or (header and not grid.top[0].strip()):
        return True
    if not options.samples:
        return len(grid.top) == len(cells) + 1 and (header or all(is_integer(c) or is_word(c) for c in cells))
    return (header and grid.top[0].strip().lower() in _INDEX_NAMES) or _is_serial(cells)


def _labels(cells: list[str], corner: str) -> list[Hashable]:
    labels = from_cells(cells)
    return [tuple(str(label).split(" ", 1)) for label in labels] if corner == PAIR else labels


def _aligned(values: Array, rows: Labels, columns: Labels) -> Labelled:
    """Put the columns in the rows' order. Where names differ, as R's X1 or V1 do from 1, position decides."""
    place = {label: index for index, label in enumerate(columns)}
    if rows != columns and place.keys() == set(rows):
        return Labelled(values[:, [place[label] for label in rows]], rows)
    if _counts(rows):
        return Labelled(values, rows if _counts(columns) else columns)
    if moved := [label for index, label in enumerate(rows) if place.get(label, index) != index]:
        odd = next(label for label in rows if label not in place)
        raise ValueError(f"row {odd!r} has no column of that name, and {moved[0]!r} is out of order. Make them agree.")
    return Labelled(values, rows)
