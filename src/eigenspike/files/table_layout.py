"""Where a table starts among a file's first rows: past any title and margin, and under which header."""

from itertools import zip_longest
from statistics import median_high
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Indices
from eigenspike.files.cells import HEAD, Cells, Row, fractions, is_missing, is_ordered, is_whole, is_word, number
from eigenspike.files.labels import counts, is_identifier, is_integer
from eigenspike.files.options import Options

_WIDEST = 200  # cells of a row that are looked at
_FURTHER = f" in its first {HEAD} rows. Remove a longer preamble, or if it lists edges, pass --layout edges."


class Start(NamedTuple):
    line: int  # of the first row under any header
    margin: int  # empty columns to the left
    top: list[str]  # the first row
    headed: bool


def find_start(cells: Cells, options: Options) -> Start:
    rows, named = (cells.head, True) if cells.named else _from_first_row(cells.head)
    margin = min((j for row in rows for j, cell in enumerate(row.cells[:_WIDEST]) if cell.strip()), default=0)
    if not (cells.sheet or named or any(is_word(cell) for row in rows for cell in row.cells[margin : margin + 1])):
        margin = 0  # those may be the missing columns of a bare matrix
    top, *body = ([cell.strip() for cell in row.cells[margin:]] or [""] for row in rows)
    top = top if cells.sheet else with_corner(top, body)
    if named or _is_header(top, body, rows[0].line, options) if options.header is None else options.header:
        return Start(rows[0].line + 1, margin, [top[0].removeprefix("# "), *top[1:]], True)
    return Start(rows[0].line, margin, top, False)


def with_corner(top: list[str], body: list[list[str]]) -> list[str]:
    """R's write.table, and pandas printing, give the column of labels no heading."""
    if not body or len(body[-1]) == len(body[0]) == len(top):
        return top
    mirrored = top[: len(body)] == [cells[0] for cells in body[: len(top)]] and (len(top) > 1 or is_word(top[0]))
    names = len(set(top)) == len(top) and all(is_word(cell) or is_integer(cell) or is_missing(cell) for cell in top)
    longer = sum(len(cells) == len(top) + 1 and cells[-1] != "" for cells in body)
    return ["", *top] if mirrored or (names and longer > max(len(body) / 2, 1)) else top


def _from_first_row(head: list[Row]) -> tuple[list[Row], bool]:
    """The head from the last row of names above its numbers, or else from its numbers, and which of the two."""
    rows = [row for row in head if not row.comment]
    kinds = _kinds(rows)
    numeric = kinds[:, (kinds > 0).any(axis=0) & (kinds[(kinds > 0).any(axis=1)].sum(axis=0) >= 0)]  # not text
    if not numeric.size:
        raise ValueError("it holds no numbers" + (_FURTHER if len(rows) > 1 else "."))
    filled, numbers, words = np.count_nonzero(kinds, axis=1), (numeric > 0).sum(axis=1), (numeric < 0).sum(axis=1)
    width, cornered = median_high(filled[numbers > 0]), (kinds[:, 0] == 0) & (kinds[:, 1] < 0)
    named = (words > numbers) & (2 * (filled + cornered) > max(width, 2))
    data, titles = ~named & (2 * numbers >= median_high(numbers[numbers > 0])), int(np.argmax(named))
    if not (data & (words == 0) & (filled == width))[:titles].any() and data[titles:].sum() > titles:
        data[:titles] = False  # a title may hold a year or a count
    body = int(np.argmax(data))
    if headers := np.flatnonzero(named[:body]).tolist():
        distinct = [i for i in headers if len(set(filter(str.strip, rows[i].cells[:_WIDEST]))) == filled[i]]
        plain = [i for i in distinct if not all(cell[:1] in "([" for cell in rows[i].cells[1:])]  # not (cm), (kg)
        return rows[(plain or distinct or headers)[-1] :], True
    # Rows just above are data if they are short of numbers only because they are the tip of a triangle, or missing.
    tips = (numbers > 0) & ((kinds < 0).sum(axis=1) <= (kinds[body] < 0).sum())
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


def _is_header(top: list[str], body: list[list[str]], line: int, options: Options) -> bool:
    """Numbers are names only where the rows below say so."""
    if not body:
        return False
    corner, side, below = top[0], [row[0] for row in body if row[0]], body[len(body) // 2]
    above_numbers = [cell for cell, under in zip_longest(top[1:], below[1:], fillvalue="") if not is_word(under)]
    names = list(filter(None, above_numbers))
    if 2 * sum(map(is_word, names)) > len(names):
        return True
    if not names or not side or len(set(names)) < len(names) or 2 * len(names) <= len(above_numbers):
        return False
    whole = all(is_whole(name.lstrip("-")) or is_word(name) for name in names)
    cells = [cell.replace(",", ".") for row in body for cell in row[1:_WIDEST]]
    measured = fractions(np.array([number(cell, ".") for cell in cells], dtype=float))
    scale = len(top) > 10 and is_ordered(names) and not is_ordered(below[1:])  # years, or wavelengths
    if corner and not is_word(corner):
        unlike = len(names) > 1 and measured > 0.9 and whole and is_whole(corner) and corner not in names
        return scale or unlike or counts(top) if options.samples else unlike and counts(top)
    if set(side) <= set(names) and len(side) >= min(len(names), len(body)):  # as in any symmetric matrix
        if whole or any(map(is_word, names)) or is_ordered(names):
            return True
        if not corner and not any(is_missing(cell) for i, row in enumerate(body, 1) for cell in row[i : i + 1]):
            raise ValueError(f"line {line} could be names or a row of numbers. Pass --header or --no-header.")
        return False
    if options.samples and (scale or is_identifier(corner) or (not corner and (is_word(side[0]) or counts(side)))):
        return True
    return whole and (not corner or counts(names) or measured > 0)
