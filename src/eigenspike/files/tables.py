"""From rows of cells to a table of numbers: past any title, with or without a header and a column of labels."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import median_high

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Labelled, Labels
from eigenspike.files.cells import Row, is_missing, is_whole, is_word, number, numbers
from eigenspike.files.labels import PAIR, from_cells, is_integer, require_distinct
from eigenspike.files.options import Decimal, Options
from eigenspike.files.sources import SMALLER
from eigenspike.limits import require_memory

_INDEX_NAMES = {"", "date", "day", "id", "index", "month", "sample", "time", "timestamp", "unnamed: 0", "week", "year"}
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


@dataclass
class Grid:
    """A table whose first row and first column are still text, since either may hold names."""

    top: list[str]  # the first row, from the corner
    side: list[str]  # the first column, from the corner
    values: Array  # the whole table, with NaN in the first row and column
    lines: list[int]
    columns: list[int]


def read_table(
    head: list[Row], rest: Iterable[Row], decimal: Decimal, options: Options, padded: bool = False
) -> Labelled:
    """The numbers, with the labels of the variables. In a `padded` source, a short row ends in empty cells."""
    start = _first_row(head)
    grid = _gather(head[start], chain(head[start + 1 :], rest), _margin(head[start:]), decimal, padded)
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


def _first_row(head: list[Row]) -> int:
    """Where the table starts: at the last row of names above its numbers, or else at its numbers."""
    filled = [[cell for cell in row.cells[:200] if cell.strip()] for row in head]
    if not any(filled):
        raise ValueError("it holds no numbers.")
    width = median_high(map(len, filter(None, filled)))
    words = [sum(map(is_word, cells)) for cells in filled]
    named = [2 * count > max(width, 2) for count in words]
    body = next((i for i, cells in enumerate(filled) if not named[i] and 2 * (len(cells) - words[i]) >= width), 0)
    if headers := [i for i in range(body) if named[i]]:
        return next((i for i in reversed(headers) if len(set(filled[i])) == len(filled[i])), headers[-1])
    # Rows just above are data if they are short of numbers only because they are the tip of a triangle, or missing.
    while body and words[body - 1] <= min(words[body], 1) and len(filled[body - 1]) > words[body - 1]:
        body -= 1
    while body and not filled[body - 1] and not any(filled[:body]):
        body -= 1
    return body


def _margin(rows: list[Row]) -> int:
    """How many empty columns lie to the left of the table."""
    return min(next((i for i, cell in enumerate(row.cells) if cell.strip()), 2**31) for row in rows)


def _gather(first: Row, rest: Iterable[Row], margin: int, decimal: Decimal, padded: bool) -> Grid:
    margin = margin if padded else 0
    top, side, lines, parts, held = first.cells[margin:], [], [first.line], [], 0
    for row in rest:
        cells = row.cells[margin:] or [""]
        parts.append(numbers(cells[1:], decimal, row.line, margin + 2) if row.numbers is None else row.numbers)
        side.append(cells[0])
        lines.append(row.line)
        if (held := held + len(parts[-1]) + 20) > 2**24:
            require_memory(16.0 * len(parts) * (len(parts[-1]) + 20), f"the table up to line {row.line}", SMALLER)
            held = 0
    lengths = [len(top), *(len(part) + 1 for part in parts)]
    if not padded and _lacks_corner(top, lengths, side):
        top, lengths[0] = ["", *top], lengths[0] + 1
    width = max(lengths)
    require_memory(16.0 * len(lengths) * width, f"a table of {len(lengths):,} × {width:,}", SMALLER)
    values = np.full((len(lengths), width), np.nan)
    for row_values, part in zip(values[1:], parts, strict=True):
        row_values[1 : len(part) + 1] = part
    grid = Grid(
        top + [""] * (width - len(top)), [top[0], *side], values, lines, list(range(margin + 1, margin + width + 1))
    )
    if not padded:
        _require_even(grid, lengths)
    return grid


def _lacks_corner(top: list[str], lengths: list[int], side: list[str]) -> bool:
    """R's write.table, and pandas printing, give the column of labels no heading."""
    if len(lengths) < 2 or lengths[-1] != len(top) + 1:
        return False
    if top == side and (len(top) > 1 or is_word(top[0])):
        return True
    names = len(set(top)) == len(top) and all(is_word(cell) or is_integer(cell) or is_missing(cell) for cell in top)
    return names and len(lengths) > 2 and lengths[1] == lengths[-1]


def _require_even(grid: Grid, lengths: list[int]) -> None:
    """Rows must be equally long, but for empty cells at their ends, or make a lower triangle."""
    steps = np.diff(lengths)
    if len(steps) and (steps[1:] == 1).all() and (steps[0] == 1 or (lengths[0] == lengths[-1] and len(steps) > 1)):
        return
    usual = median_high(lengths) if len(lengths) > 2 else lengths[0]
    used = ~np.isnan(grid.values)
    used[0] = [bool(cell.strip()) for cell in grid.top]
    needed = usual - int(not used[:, usual - 1].any())  # a separator may end most rows and not all
    for index, (line, length) in enumerate(zip(grid.lines, lengths, strict=True)):
        blank = not grid.side[index].strip() and not used[index].any()
        if (length < needed and not blank) or used[index, usual:].any():
            raise ValueError(
                f"line {line} is ragged: it has {length} cells where the others have {usual}. "
                "Complete the row, writing NA for what is missing, or remove it."
            )


def _has_header(grid: Grid, options: Options) -> bool:
    """Words are names. Numbers are names only where the rest of the table says so."""
    corner, names = grid.top[0].strip(), [cell.strip() for cell in grid.top[1:] if cell.strip()]
    side = [cell.strip() for cell in grid.side[1:] if cell.strip()]
    if 2 * sum(map(is_word, names)) > len(names):
        return True
    if not names or not side or len(set(names)) < len(names) or 2 * len(names) < len(grid.top):
        return False
    whole = all(is_whole(name.lstrip("-")) or is_word(name) for name in names)
    if corner and not is_word(corner):  # so the table has no column of labels
        names = [corner, *names]
        return _counts(names) or _is_serial(names) if options.samples else whole and len(side) == len(names)
    if sorted(names) == sorted(side):  # as in any symmetric matrix whose first entry is blank or spoilt
        if whole or any(map(is_word, names)) or _is_ordered(names):
            return True
        if not corner and not np.isnan(grid.values.diagonal()[1:]).any():
            raise ValueError(f"line {grid.lines[0]} could be names or a row of numbers. Pass --header or --no-header.")
        return False
    return whole and (not corner or _counts(names) or bool((grid.values[1:] % 1 > 0).any()))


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
    filled = ~np.isnan(grid.values)
    filled[0], filled[:, 0] = ([bool(cell.strip()) for cell in cells] for cells in (grid.top, grid.side))
    rows, columns = filled.any(axis=1), filled.any(axis=0)
    unlabelled = not any(map(is_word, grid.side[header:])) and (not header or bool(grid.top[0].strip()))
    size = int(np.flatnonzero(columns)[-1]) + 1 if header else min(filled.shape)
    blank_rows, blank_columns = ~rows[header : header + size], ~filled[header:, :size].any(axis=0)
    if keep_square and unlabelled and np.array_equal(blank_rows, blank_columns):
        rows[header : header + size] = columns[:size] = True
    columns[0] = True
    if rows.all() and columns.all():
        return grid
    rows[0] = True
    keep, across = np.flatnonzero(rows), np.flatnonzero(columns)
    top, side = [grid.top[j] for j in across], [grid.side[i] for i in keep]
    return Grid(
        top, side, grid.values[np.ix_(keep, across)], [grid.lines[i] for i in keep], [grid.columns[j] for j in across]
    )


def _has_labels(grid: Grid, header: bool, options: Options) -> bool:
    cells = [cell.strip() for cell in grid.side[header:]]
    if not cells or len(grid.top) < 2:
        return False
    if 2 * sum(map(is_word, cells)) > len(cells) or (header and not grid.top[0].strip()):
        return True
    if not options.samples:
        return len(grid.top) == len(cells) + 1 and (header or all(is_integer(c) or is_word(c) for c in cells))
    if header and grid.top[0].strip().lower() in _INDEX_NAMES:
        return True
    return _is_serial(cells)


def _labels(cells: list[str], corner: str) -> list[Hashable]:
    labels = from_cells(cells)
    return [tuple(str(label).split(" ", 1)) for label in labels] if corner == PAIR else labels


def _aligned(values: Array, rows: Labels, columns: Labels) -> Labelled:
    """Put the columns in the rows' order. Where names differ, as R's X1 or V1 do from 1, position decides."""
    place = {label: index for index, label in enumerate(columns)}
    if rows != columns and place.keys() == set(rows):
        return Labelled(values[:, [place[label] for label in rows]], rows)
    return Labelled(values, columns if _counts(rows) and not _counts(columns) else rows)
