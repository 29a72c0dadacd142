"""From rows of cells to an even grid: past any title, and with ragged rows refused."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from statistics import median_high
from typing import Any

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.files.cells import Row, is_missing, is_word, numbers
from eigenspike.files.labels import is_integer
from eigenspike.files.options import Decimal
from eigenspike.files.sources import SMALLER
from eigenspike.limits import require_memory

_ROW_BYTES = 300  # what Python spends on a row, beside its numbers


@dataclass(frozen=True)
class Grid:
    """A table whose first row and first column are still text, since either may hold names."""

    top: list[str]  # the first row, from the corner
    side: list[str]  # the first column, from the corner
    values: Array  # the whole table, with NaN in the first row and column
    lines: list[int]  # where each row is in the file
    columns: list[int]

    def filled(self) -> Any:
        """Which cells hold a number or a name."""
        filled = ~np.isnan(self.values)
        filled[0], filled[:, 0] = ([bool(cell.strip()) for cell in cells] for cells in (self.top, self.side))
        return filled

    def take(self, rows: Indices, columns: Indices) -> "Grid":
        top, side = [self.top[j] for j in columns], [self.side[i] for i in rows]
        places = [self.lines[i] for i in rows], [self.columns[j] for j in columns]
        return Grid(top, side, self.values[np.ix_(rows, columns)], *places)


def gather(head: list[Row], rest: Iterable[Row], decimal: Decimal, sheet: bool) -> Grid:
    """The table that starts in the head. On a `sheet` it may stand to the right, and short rows end in empty cells."""
    first, *others = head[_first_row(head) :]
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in [first, *others]) if sheet else 0
    top, side, lines, parts, size = first.cells[margin:], [], [first.line], [], 0
    for row in chain(others, rest):
        cells = row.cells[margin:] or [""]
        parts.append(numbers(cells[1:], decimal, row.line, margin + 2) if row.numbers is None else row.numbers)
        side.append(cells[0])
        lines.append(row.line)
        size += 2 * parts[-1].nbytes + _ROW_BYTES
        if len(parts) % 1000 == 0:
            require_memory(size, f"the table up to line {row.line}", SMALLER)
    top[0] = top[0].removeprefix("# ")  # as numpy.savetxt starts a header
    lengths = [len(top), *(len(part) + 1 for part in parts)]
    if not sheet and _lacks_corner(top, lengths, side):
        top, lengths[0] = ["", *top], lengths[0] + 1
    width = max(lengths)
    columns = list(range(margin + 1, margin + width + 1))
    grid = Grid(top + [""] * (width - len(top)), [top[0], *side], _stacked(parts, width), lines, columns)
    if not sheet:
        _require_even(grid, lengths)
    return grid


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


def _stacked(parts: list[Array], width: int) -> Array:
    require_memory(16.0 * len(parts) * width, f"a table of {len(parts):,} × {width:,}", SMALLER)
    values = np.full((len(parts) + 1, width), np.nan)
    for row, part in zip(values[1:], parts, strict=True):
        row[1 : len(part) + 1] = part
    return values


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
    used = grid.filled()
    needed = usual - int(not used[:, usual - 1].any())  # a separator may end most rows and not all
    for index, (line, length) in enumerate(zip(grid.lines, lengths, strict=True)):
        if (length < needed and used[index].any()) or used[index, usual:].any():
            raise ValueError(
                f"line {line} is ragged: it has {length} cells where the others have {usual}. "
                "Complete the row, writing NA for what is missing, or remove it."
            )
