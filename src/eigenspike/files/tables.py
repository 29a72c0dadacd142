"""Which parts of a table are data: it may have a header, labels, columns of text and lines of notes."""

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.files import triangles
from eigenspike.files.cells import Cells, is_whole, is_word, not_a_number, number
from eigenspike.files.grid import Grid, gather, require_even
from eigenspike.files.labels import counts, from_cells, is_identifier, is_integer, listed, person, require_distinct
from eigenspike.files.options import Options
from eigenspike.labelled import Labels, Table

_INDEX_NAMES = {"", "day", "month", "time", "week", "year"}  # of a first column, beside those of any identifier
_PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]  # as PLINK's --recode A starts
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


def read_cells(cells: Cells, options: Options) -> Table:
    """The numbers as the file has them, with the labels of its rows and columns."""
    grid = gather(cells)
    side, numeric = grid.column(0), ~np.isnan(grid.values)
    text = grid.words[1:].sum(axis=0) > numeric[1:].sum(axis=0)
    header = grid.named or _has_header(grid, side[1:], text, options) if options.header is None else options.header
    filled = numeric | grid.words
    filled[:, 0], filled[0] = ([bool(cell.strip()) for cell in line] for line in (side, grid.top))
    rows, columns, remarks = _extent(grid, filled, header, text, options)
    text = grid.words[rows].sum(axis=0) > numeric[rows].sum(axis=0)
    if not numeric[rows].any():
        raise ValueError("it holds no numbers.")
    rising = not options.samples and triangles.is_rising(grid.lengths[rows])
    if not rising and not cells.sheet:
        require_even(grid, np.r_[0, rows] if header else rows, filled)

    names = {j: grid.top[j] if header and grid.top[j] else f"column {j + grid.margin + 1}" for j in columns}
    others = [j for j in columns if text[j] or (header and _is_index(grid, j, rows, len(columns), options))]
    if (
        0 in columns
        and 0 not in others
        and _has_labels(grid, [side[i] for i in rows], header, len(columns) - len(others), rising, options)
    ):
        others.insert(0, 0)
    data = np.setdiff1d(columns, others)
    if (stray := np.argwhere(grid.words[rows] & np.isin(np.arange(len(text)), data))).size:
        i, j = rows[stray[0, 0]], stray[0, 1]
        raise not_a_number(grid.lines[i], j + grid.margin, grid.column(j)[i])
    values = grid.values[np.ix_(rows, data)]
    square = (rising or len(rows) == len(data)) and not options.samples
    variables = square or options.samples == "columns"
    labels, used = _row_labels(grid, rows, others, header, variables)
    if labels and not square and str(labels[-1]).lower() in _SUMMARIES:
        raise ValueError(f"line {grid.lines[rows[-1]]} is a row of totals ({labels[-1]!r}), not data. Remove it.")
    if labels and variables:
        require_distinct(labels, "lines", grid.lines[rows].tolist())
    headings = (
        tuple(from_cells([grid.top[j] for j in data], grid.top[0] if 0 in used and square else "")) if header else None
    )
    if headings and (square or options.samples == "rows"):
        require_distinct(headings, "columns", (data + grid.margin + 1).tolist())

    left_out = [names[j] for j in others if j not in used]
    notes = [f"Left out, as text or identifiers: {listed(left_out)}."] if left_out else []
    if len(remarks):
        notes.append(
            f"Left out, as holding no numbers: {listed([f'line {grid.lines[i]} ({side[i]})' for i in remarks])}."
        )
        left_out += [side[i] for i in remarks if options.samples == "columns" and grid.words[i, 1:].any()]
    table = Table(values, labels, headings, tuple(left_out), notes=tuple(notes))
    above = [
        row.cells[0] for row in cells.head if row.line == grid.lines[0] - 1 and len(row.cells) == 1 and not row.comment
    ]
    return triangles.completed(table, options.diagonal, above) if rising else table


def _has_header(grid: Grid, side: list[str], text: Mask, options: Options) -> bool:
    """Numbers are names only where the rest of the table says so."""
    corner, side = grid.top[0], [cell.strip() for cell in side if cell.strip()]
    names = [cell for cell, words in zip(grid.top[1:], text[1:], strict=True) if cell and not words]
    if not names or not side or len(set(names)) < len(names) or 2 * len(names) < np.count_nonzero(~text[1:]) + 1:
        return False
    whole = all(is_whole(name.lstrip("-")) or is_word(name) for name in names)
    if corner and not is_word(corner):
        if not whole or not is_whole(corner) or corner in names:
            return False
        if not options.samples:  # one row too many for a matrix
            return len(side) == len(names) + 1
        return (
            (len(names) > 1 and _fractions(grid.values[1:, 1:][:, ~text[1:]]) > 0.9)
            or counts(grid.top)
            or _is_serial(grid.top)
        )
    if set(names) == set(side):  # as in any symmetric matrix whose first entry is blank or spoilt
        if whole or any(map(is_word, names)) or _is_ordered(names):
            return True
        if not corner and not np.isnan(grid.values.diagonal()[1:]).any():
            raise ValueError(f"line {grid.lines[0]} could be names or a row of numbers. Pass --header or --no-header.")
        return False
    if (
        options.samples
        and text[0]
        and (not corner or is_identifier(corner) or (len(names) > 10 and _is_ordered(names)))
    ):
        return True
    return whole and (not corner or counts(names) or _fractions(grid.values[1:]) > 0)


def _extent(grid: Grid, filled: Mask, header: bool, text: Mask, options: Options) -> tuple[Indices, Indices, Indices]:
    """The rows and columns of the table, and its rows of text, such as units or a footnote.

    Bare separators are no row or column, unless they are the missing ones of a matrix without labels.
    """
    empty = np.asarray(np.isnan(grid.values).all(axis=1))
    numeric = ~np.isnan(grid.values[header:]).all(axis=0) & ~text
    remarks = empty & (2 * grid.words[:, numeric].sum(axis=1) > numeric.sum())
    last = len(empty) - int(np.argmin(empty[::-1]))
    needed = 0 if options.samples else np.count_nonzero(filled[:last].any(axis=0) & ~text) + header
    remarks[max(last, needed) :] = filled[max(last, needed) :].any(axis=1)
    remarks[: int(header)] = False
    rows, columns = filled.any(axis=1) & ~remarks, filled[~remarks].any(axis=0)
    if not options.samples and not text[0] and (not header or grid.top[0]) and columns.any():
        size = int(np.flatnonzero(columns)[-1]) + 1 if header else min(filled.shape)
        if np.array_equal(~rows[header : header + size], ~filled[header:, :size].any(axis=0)):
            rows[header : header + size] = columns[:size] = True
    rows[: int(header)] = False
    return np.flatnonzero(rows), np.flatnonzero(columns), np.flatnonzero(remarks & ~rows)


def _is_index(grid: Grid, j: int, rows: Indices, width: int, options: Options) -> bool:
    """Whether a column of numbers is headed as an identifier. A matrix needs every column that it has a row for."""
    if j < len(_PEDIGREE) and grid.top[: len(_PEDIGREE)] == _PEDIGREE:
        return True
    return (
        is_identifier(grid.top[j])
        and (bool(options.samples) or width > len(rows))
        and (not j or not _fractions(grid.values[rows, j]))
    )


def _has_labels(grid: Grid, side: list[str], header: bool, width: int, rising: bool, options: Options) -> bool:
    """Whether a first column of numbers is labels."""
    if width < 2 or (header and not grid.top[0]):
        return width >= 2
    if not options.samples:
        whole = all(is_integer(cell.strip()) or is_word(cell) for cell in side)
        return width == len(side) + 1 and (whole or (header and not rising))
    return (header and grid.top[0].lower() in _INDEX_NAMES) or _is_serial([cell.strip() for cell in side])


def _row_labels(
    grid: Grid, rows: Indices, others: list[int], header: bool, needed: bool
) -> tuple[Labels | None, list[int]]:
    """The labels, and their columns: PLINK's identifiers, or else the column that best tells the rows apart."""
    cells = {j: [column[i].strip() for i in rows] for j in others if j in grid.texts for column in [grid.column(j)]}
    headed = {grid.top[j].lstrip("#"): j for j in cells if header}
    if "IID" in headed:
        parts = {name: headed[name] for name in ("FID", "IID", "SID") if name in headed}
        return person({name: cells[j] for name, j in parts.items()}), list(parts.values())
    distinct = {j: len(set(column) - {""}) for j, column in cells.items()}
    best = max(cells, key=lambda j: (distinct[j] == len(rows), not counts(cells[j]), distinct[j]), default=None)
    if best is None or not (2 * distinct[best] > len(rows) or (needed and best == 0)):
        return None, []
    numbering = [0] if 0 in cells and counts(cells[0]) else []
    return tuple(from_cells(cells[best], grid.top[best] if header else "")), [best, *numbering]


def _fractions(values: Array) -> float:
    """The share of the numbers that are not whole."""
    return int(np.count_nonzero(np.floor(values) < values)) / (int(np.count_nonzero(~np.isnan(values))) or 1)


def _is_ordered(cells: list[str]) -> bool:
    """Whether these rise or fall throughout, as coordinates do. Of five measurements, one run in sixty does."""
    values = np.array([number(cell.replace(",", "."), ".") for cell in cells], dtype=float)
    return len(cells) >= 5 and bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def _is_serial(cells: list[str]) -> bool:
    """Whether these are many whole numbers in order, as years and a spreadsheet's dates are."""
    return len(cells) > 10 and all(map(is_integer, cells)) and _is_ordered(cells)
