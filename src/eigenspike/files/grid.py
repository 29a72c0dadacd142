"""From a file's cells to an even grid: past any title and margin, and with ragged rows refused."""

from dataclasses import dataclass
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.files.cells import Cells, Row, is_missing, is_word, numbers
from eigenspike.files.labels import is_identifier, is_integer
from eigenspike.files.sources import SMALLER
from eigenspike.limits import require_memory

_WIDEST = 200  # cells of a row that are looked at


@dataclass(frozen=True)
class Grid:
    """A table, of which the first row and any column may yet turn out to hold names."""

    top: list[str]  # the first row
    named: bool  # whether it has words above the numbers
    values: Array  # NaN for a word
    words: Mask
    texts: dict[int, "pd.Series[Any]"]  # by line: a column's words, or all of a column that may hold labels
    lines: Indices
    lengths: Indices
    margin: int  # empty columns to the left

    def column(self, j: int) -> list[str]:
        cells = self.texts[j].reindex(self.lines[1:], fill_value="").tolist() if j in self.texts else []
        return [self.top[j], *(cells or [""] * (len(self.lines) - 1))]


def gather(cells: Cells) -> Grid:
    """The table that starts in the head."""
    head, named = (cells.head, True) if cells.named else _from_first_row(cells.head)
    margin = min((j for row in head for j, cell in enumerate(row.cells[:_WIDEST]) if cell.strip()), default=0)
    if not (cells.sheet or named or any(is_word(cell) for row in head for cell in row.cells[margin : margin + 1])):
        margin = 0  # those may be the missing columns of a bare matrix
    top = [cell.strip() for cell in head[0].cells[margin:]]
    top = ["", *top] if not cells.sheet and _lacks_corner(top, head[1:]) else top or [""]
    top[0] = top[0].removeprefix("# ")
    kept = {0} | {j for j, name in enumerate(top) if is_identifier(name)}
    parts, lines, lengths, size = [], [np.array([head[0].line])], [np.array([len(top)])], 0
    texts: dict[int, list[Any]] = {}
    words = []
    for frame, counts in cells.blocks(head[0].line + 1, {j + margin for j in kept}):
        frame, size = frame.iloc[:, margin:], size + 17 * frame.size + 100 * len(frame)  # two copies, and its labels
        require_memory(size, f"the table up to line {frame.index[-1]}", SMALLER)
        mixed = {j: frame.iloc[:, j] for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf" or j in kept}
        part, plain = np.empty(frame.shape), [j for j in range(frame.shape[1]) if j not in mixed]
        part[:, plain] = frame.iloc[:, plain].to_numpy(dtype=float)
        for j, column in mixed.items():
            part[:, j], found = numbers(column, cells.decimal)
            texts.setdefault(j, []).append((column if j in kept else found).astype(str))
            words.append((found.index, j))
        parts.append(part)
        lines.append(frame.index.to_numpy())
        lengths.append(counts - margin)
    first, found = numbers(pd.Series(top), cells.decimal)
    values, places = _stacked([first[None], *parts]), np.concatenate(lines)
    mask = np.zeros(values.shape, dtype=bool)
    mask[0, found.index] = True
    for where, j in words:
        mask[np.searchsorted(places, where), j] = True
    top += [""] * (values.shape[1] - len(top))
    joined = {j: pd.concat(pieces) for j, pieces in texts.items()}
    return Grid(top, named, values, mask, joined, places, np.concatenate(lengths), margin)


def require_even(grid: Grid, rows: Indices, filled: Mask) -> None:
    """These rows must be equally long, but for empty cells at their ends."""
    lengths = grid.lengths[rows]
    usual = int(np.sort(lengths)[len(rows) // 2] if len(rows) > 2 else lengths[0])
    needed = usual - int(not filled[rows, usual - 1].any())  # a separator may end most rows and not all
    ragged = ((lengths < needed) & filled[rows].any(axis=1)) | filled[rows, usual:].any(axis=1)
    if ragged.any():
        raise ValueError(
            f"line {grid.lines[rows][ragged][0]} is ragged: it has {lengths[ragged][0]} cells where the others have "
            f"{usual}. Complete the row, writing NA for what is missing, or remove it."
        )


def _from_first_row(head: list[Row]) -> tuple[list[Row], bool]:
    """The head from the last row of names above its numbers, or else from its numbers, and which of the two."""
    rows = [row for row in head if not row.comment]
    kinds = _kinds(rows)
    numeric = kinds[:, (kinds > 0).any(axis=0) & (kinds[(kinds > 0).any(axis=1)].sum(axis=0) >= 0)]
    if not numeric.size:
        raise ValueError("it holds no numbers.")
    filled, counts, words = np.count_nonzero(kinds, axis=1), (numeric > 0).sum(axis=1), (numeric < 0).sum(axis=1)
    width, cornered = median_high(filled[counts > 0]), (kinds[:, 0] == 0) & (kinds[:, 1] < 0)
    named = (words > counts) & (2 * (filled + cornered) > max(width, 2))
    data = ~named & (2 * counts >= median_high(counts[counts > 0]))
    titles = int(np.argmax(named))
    if not (data & (words == 0) & (filled == width))[:titles].any() and data[titles:].sum() > titles:
        data[:titles] = False  # a title may hold a year or a count
    body = int(np.argmax(data))
    if headers := np.flatnonzero(named[:body]).tolist():
        distinct = [i for i in headers if len(set(filter(str.strip, rows[i].cells[:_WIDEST]))) == filled[i]]
        return rows[(distinct or headers)[-1] :], True
    # Rows just above are data if they are short of numbers only because they are the tip of a triangle, or missing.
    tips = (counts > 0) & ((kinds < 0).sum(axis=1) <= (kinds[body] < 0).sum())
    while body and (tips[body - 1] or not filled[:body].any()):
        body -= 1
    above = next((row for row in head if row.comment and row.line == rows[body].line - 1), None)
    if above and above.cells[0] not in "#%" and 1 < len(above.cells) == len(rows[body].cells) and not words[body]:
        return [above, *rows[body:]], True  # as numpy.savetxt writes a header
    return rows[body:], False


def _kinds(rows: list[Row]) -> Indices:
    """For each cell, 1 if it is a number or NA, −1 if it is a word, and 0 if it is empty."""
    kinds = np.zeros((len(rows), _WIDEST), dtype=int)
    quantiles = bool(rows) and "%" not in "".join(rows[len(rows) // 2].cells)  # above plain numbers, 5% is a name
    for kind, row in zip(kinds, rows, strict=True):
        for j, cell in enumerate(row.cells[:_WIDEST]):
            kind[j] = -1 if is_word(cell) or (quantiles and "%" in cell) else bool(cell.strip())
    return kinds


def _lacks_corner(top: list[str], body: list[Row]) -> bool:
    """R's write.table, and pandas printing, give the column of labels no heading."""
    if not body or len(body[-1].cells) == len(body[0].cells) == len(top):
        return False
    if top[: len(body)] == [row.cells[0].strip() for row in body[: len(top)]] and (len(top) > 1 or is_word(top[0])):
        return True
    names = len(set(top)) == len(top) and all(is_word(cell) or is_integer(cell) or is_missing(cell) for cell in top)
    longer = [len(row.cells) == len(top) + 1 and row.cells[-1].strip() != "" for row in body]
    return names and sum(longer) > max(len(body) / 2, 1)


def _stacked(parts: list[Array]) -> Array:
    count, width = sum(map(len, parts)), max(part.shape[1] for part in parts)
    require_memory(17.0 * count * width, f"a table of {count:,} × {width:,}", SMALLER)
    values, start = np.full((count, width), np.nan), 0
    for part in parts:
        values[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return values
