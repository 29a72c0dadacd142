"""A table's numbers, apart from its labels, its columns of text and its lines of notes."""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.files import triangles
from eigenspike.files.cells import Cells, Row, fractions, is_ordered, is_whole, is_word, not_a_number, numbers
from eigenspike.files.labels import counts, from_cells, is_identifier, is_integer, listed, person, require_distinct
from eigenspike.files.options import Options
from eigenspike.files.sources import SMALLER
from eigenspike.files.table_layout import Start, find_start
from eigenspike.labelled import Labels, Table
from eigenspike.limits import require_memory

_INDEX_NAMES = {"", "day", "month", "time", "week", "year"}  # of a first column, beside those of any identifier
_PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]  # as PLINK's --recode A starts
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


class _Grid:
    """Every row under the header: its line, its length, its numbers, and the text of its words and possible labels."""

    def __init__(self, cells: Cells, start: Start) -> None:
        named = {0} | {j for j, name in enumerate(start.top) if start.headed and is_identifier(name)}
        parts, lines, lengths, texts, width = [], [], [], [], len(start.top)
        for frame, counted in cells.blocks(start.line, {j + start.margin for j in named}):
            frame = frame.iloc[:, start.margin :] if start.margin else frame
            lines.append(frame.index.to_numpy())
            lengths.append(counted - start.margin)
            width = max(width, frame.shape[1])
            require_memory((20.0 * width + 100) * sum(map(len, lines)), f"the table to line {lines[-1][-1]}", SMALLER)
            plain = np.array([dtype.kind in "biuf" for dtype in frame.dtypes], dtype=bool)
            parts.append(np.empty(frame.shape))
            parts[-1][:, plain] = frame.loc[:, plain].to_numpy(dtype=float)
            for j in np.flatnonzero(~plain).tolist():
                parts[-1][:, j], words = numbers(frame.iloc[:, j], cells.decimal)
                texts.append((j, words.index, frame.iloc[:, j] if j in named else words))
        if not parts:
            raise ValueError("it holds no numbers.")
        self.lines, self.lengths = np.concatenate(lines), np.concatenate(lengths)
        self.values: Array = np.full((len(self.lines), width), np.nan)
        for part, its_lines in zip(parts, lines, strict=True):
            self.values[np.searchsorted(self.lines, its_lines), : part.shape[1]] = part
        self.words: Mask = np.zeros(self.values.shape, dtype=bool)
        self.texts: dict[int, Any] = {
            j: np.full(len(self.lines), "", dtype=object) for j in {0, *(t[0] for t in texts)}
        }
        for j, places, text in texts:
            self.words[np.searchsorted(self.lines, places), j] = True
            self.texts[j][np.searchsorted(self.lines, text.index)] = [str(cell).strip() for cell in text.tolist()]
        self.numeric = ~np.isnan(self.values)
        self.filled = self.numeric | self.words
        self.filled[:, 0] = self.texts[0] != ""

    def text(self, rows: Indices | slice) -> Mask:
        """Which columns hold more words than numbers."""
        return np.asarray(self.words[rows].sum(axis=0) > self.numeric[rows].sum(axis=0))


def read_cells(cells: Cells, options: Options) -> Table:
    """The numbers as the file has them, with the labels of its rows and columns."""
    start = find_start(cells, options)
    grid = _Grid(cells, start)
    top = start.top + [""] * (grid.values.shape[1] - len(start.top))
    header = top if start.headed else None
    rows, columns, remarks = _extent(grid, top, start.headed, options)
    rising = not options.samples and triangles.is_rising(grid.lengths[rows])
    if not rising and not cells.sheet:
        _require_even(grid, rows, start)
    names = [top[j] for j in columns if is_whole(top[j].lstrip("-")) or is_word(top[j])]
    spare = len(rows) - 1 == len(columns) == len(set(names)) > 1  # a row of names too many for a matrix
    if spare and not (header or rising or options.samples) and options.header is None:
        return read_cells(cells, replace(options, header=True))

    others = _not_data(grid, rows, columns, header, rising, options)
    data = np.setdiff1d(columns, others)
    for i, j in np.argwhere(grid.words[rows] & np.isin(np.arange(grid.words.shape[1]), data))[:1]:
        raise not_a_number(grid.lines[rows[i]], j + start.margin, grid.texts[j][rows[i]])
    square = (rising or len(rows) == len(data)) and not options.samples
    variables = square or options.samples == "columns"
    labels, used = _labels({j: grid.texts[j][rows].tolist() for j in others if j in grid.texts}, header, variables)
    headings = tuple(from_cells([header[j] for j in data], header[0] if square else "")) if header else None
    if labels and not square and str(labels[-1]).lower() in _SUMMARIES:
        raise ValueError(f"line {grid.lines[rows[-1]]} is a row of totals ({labels[-1]!r}), not data. Remove it.")
    if labels and variables:
        require_distinct(labels, "lines", grid.lines[rows].tolist())
    if headings and (square or options.samples == "rows"):
        require_distinct(headings, "columns", (data + start.margin + 1).tolist())

    left_out = [(header and header[j]) or f"column {j + start.margin + 1}" for j in others if j not in used]
    lines = [f"line {grid.lines[i]} ({grid.texts[0][i] or 'empty'})" for i in remarks]
    reasons = {"text or identifiers": left_out, "holding no numbers": lines}
    notes = tuple(f"Left out, as {reason}: {listed(names)}." for reason, names in reasons.items() if names)
    left_out += [grid.texts[0][i] for i in remarks if options.samples == "columns" and grid.words[i, 1:].any()]
    table = Table(grid.values[np.ix_(rows, data)], labels, headings, tuple(left_out), notes=notes)
    above = [row.cells[0] for row in cells.head if row == Row(start.line - 1, row.cells[:1])]
    return triangles.completed(table, options.diagonal, above) if rising else table


def _extent(grid: _Grid, top: list[str], header: bool, options: Options) -> tuple[Indices, Indices, Indices]:
    """The rows and columns of the table, and its rows of text, such as units or a footnote.

    Bare separators are no row or column, unless they are the missing ones of a matrix without labels.
    """
    text, numbered = grid.text(slice(None)), np.asarray(grid.numeric.any(axis=1))
    if not numbered.any():
        raise ValueError("it holds no numbers.")
    numeric, headed = grid.numeric.any(axis=0) & ~text, np.array(top) != ""
    remarks = ~numbered & (2 * grid.words[:, numeric].sum(axis=1) > numeric.sum())
    end = int(np.flatnonzero(numbered)[-1]) + 1
    if not options.samples:  # a matrix may end in rows that are missing
        end = max(end, int(np.count_nonzero((grid.filled[:end].any(axis=0) | headed) & ~text)))
    elif header:  # as under the header that pandas writes for columns of several levels
        remarks[: int(np.argmax(numbered))] = True
    remarks[end:] = grid.filled[end:].any(axis=1)
    rows, used = np.asarray(grid.filled.any(axis=1) & ~remarks), np.asarray(grid.filled[~remarks].any(axis=0))
    columns = used | headed
    size = int(np.flatnonzero(columns)[-1]) + 1 if header else min(grid.values.shape)
    if not options.samples and not text[0] and (not header or top[0]) and np.array_equal(rows[:size], used[:size]):
        rows[:size] = columns[:size] = True
    remarks[:end] |= bool(options.samples)  # a row of bare separators may have been a sample
    return np.flatnonzero(rows), np.flatnonzero(columns), np.flatnonzero(remarks & ~rows)


def _require_even(grid: _Grid, rows: Indices, start: Start) -> None:
    """The header and the rows must be equally long, but for empty cells at their ends."""
    lines, lengths, filled = grid.lines[rows], grid.lengths[rows], grid.filled[rows]
    if start.headed:
        top = [j < len(start.top) and start.top[j] != "" for j in range(filled.shape[1])]
        lines, lengths, filled = np.r_[start.line - 1, lines], np.r_[len(start.top), lengths], np.r_[[top], filled]
    usual = int(np.sort(lengths)[len(lengths) // 2] if len(lengths) > 2 else lengths[0])
    needed = usual - int(not filled[:, usual - 1].any())  # a separator may end most rows and not all
    for i in np.flatnonzero(((lengths < needed) & filled.any(axis=1)) | filled[:, usual:].any(axis=1))[:1]:
        raise ValueError(
            f"line {lines[i]} is ragged: it has {lengths[i]} cells where the others have {usual}. "
            "Complete the row, writing NA for what is missing, or remove it."
        )


def _not_data(
    grid: _Grid, rows: Indices, columns: Indices, header: list[str] | None, rising: bool, options: Options
) -> list[int]:
    """The columns of text, those headed as identifiers, and a first column of numbers that are labels."""
    text = grid.text(rows)
    others = {j for j in columns.tolist() if text[j]}
    if header and (options.samples or len(columns) > len(rows)):
        named = (j for j in columns.tolist() if is_identifier(header[j]))
        others |= {j for j in named if not (j and fractions(grid.values[rows, j]))}
        others |= set(range(len(_PEDIGREE) * (header[: len(_PEDIGREE)] == _PEDIGREE)))
    width, side, corner = len(columns) - len(others), grid.texts[0][rows], header[0].lower() if header else None
    whole = all(is_integer(cell) or word for cell, word in zip(side, grid.words[rows, 0], strict=True))
    if options.samples:
        labels = corner in _INDEX_NAMES or (whole and len(side) > 10 and is_ordered(side))
    else:
        labels = corner == "" or (width == len(rows) + 1 and (whole or (bool(header) and not rising)))
    return sorted(others | {0} if labels and width > 1 and 0 in columns else others)


def _labels(columns: dict[int, list[str]], header: list[str] | None, needed: bool) -> tuple[Labels | None, list[int]]:
    """The rows' labels, and their columns: PLINK's identifiers, or else the column that best tells the rows apart."""
    headed = {header[j].lstrip("#"): j for j in columns} if header else {}
    if "IID" in headed:
        parts = {name: headed[name] for name in ("FID", "IID", "SID") if name in headed}
        return person({name: columns[j] for name, j in parts.items()}), list(parts.values())
    distinct = {j: len(set(cells) - {""}) / len(cells) for j, cells in columns.items()}
    best = max(columns, key=lambda j: (distinct[j] == 1, not counts(columns[j]), distinct[j]), default=None)
    if best is None or not (distinct[best] > 0.5 or (needed and best == 0)):
        return None, []
    numbering = [0] if 0 in columns and counts(columns[0]) else []
    return tuple(from_cells(columns[best], header[best] if header else "")), [best, *numbering]
