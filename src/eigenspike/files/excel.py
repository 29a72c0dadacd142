"""Excel workbooks."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eigenspike.files import edges, tables
from eigenspike.files.cells import HEAD, Block, Cells, Row, decimal_mark, is_missing, is_word
from eigenspike.files.edge_layout import find_columns
from eigenspike.files.options import Options
from eigenspike.files.sources import choose, optional, require_unzipped
from eigenspike.labelled import Table
from eigenspike.limits import require_memory


def read_xlsx(path: Path, options: Options) -> Table:
    load = partial(optional("openpyxl", "xlsx").load_workbook, read_only=True)
    require_unzipped(path)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles and charts that it skips
        with closing(load(file)) as book:
            heads = {sheet.title: list(islice(_rows(sheet), HEAD)) for sheet in book.worksheets}
            numeric = [title for title, head in heads.items() if _has_numbers(head)]
            filled = [title for title, head in heads.items() if head]
            title = choose(filled if options.key else numeric or filled, options.key, "sheet")
            rows = dict(_rows(book[title]))
        if any(cell.data_type == "f" for row in rows.values() for cell in row):
            with closing(load(file, data_only=True)) as book:
                rows = _calculated(rows, book[title])
    cells = _Sheet({line: values for line, row in rows.items() if (values := _values(row))}, options)
    columns = find_columns(cells.head, options)
    return edges.read_edges(cells, columns, options) if columns else tables.read_cells(cells, options)


class _Sheet(Cells):
    sheet = True

    def __init__(self, rows: dict[int, list[Any]], options: Options) -> None:
        self._rows, first = rows, list(islice(rows.items(), HEAD))
        self.head = [Row(line, list(map(str, row))) for line, row in first]
        typed = [Row(line, [cell if isinstance(cell, str) else "" for cell in row]) for line, row in first]
        self.decimal = options.decimal or decimal_mark(typed)  # of numbers that are stored as text

    def blocks(self, start: int, texts: Collection[int]) -> Iterator[Block]:
        if rows := {line: row for line, row in self._rows.items() if line >= start}:
            lengths = np.array(list(map(len, rows.values())))
            require_memory(32.0 * len(rows) * lengths.max(), "its sheet", "Remove any stray cell far from the table.")
            padded = [row + [""] * (lengths.max() - len(row)) for row in rows.values()]
            frame = pd.DataFrame(padded, list(rows), dtype=object)
            for j in set(texts) & set(frame.columns):  # a number as text has the file's decimal mark
                frame[j] = [
                    cell if isinstance(cell, str) else str(cell).replace(".", self.decimal) for cell in frame[j]
                ]
            yield frame.infer_objects(), lengths


def _rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    """The rows that hold something, with their numbers."""
    sheet.reset_dimensions()  # the size that a sheet claims is often wrong
    return ((line, row) for line, row in enumerate(sheet.rows, start=1) if any(cell.value is not None for cell in row))


def _calculated(rows: dict[int, Any], sheet: Any) -> dict[int, Any]:
    """The rows with their formulas' stored values. A library that writes a formula stores none, or else always 0."""
    sheet.reset_dimensions()
    stored = {line: row for line, row in enumerate(sheet.rows, start=1) if line in rows}
    results = [
        new for line, row in rows.items() for old, new in zip(row, stored[line], strict=True) if old.data_type == "f"
    ]
    blank = [cell for cell in results if cell.value is None and cell.data_type == "n"]  # empty text is a value
    if blank or (len(results) > 1 and all(cell.value == 0 for cell in results)):
        raise ValueError(
            f"the formula in cell {(blank or results)[0].coordinate} of {sheet.title!r} has not been calculated. "
            "Open the workbook in a spreadsheet, recalculate and save it, or replace its formulas by their values."
        )
    return stored


def _values(row: Any) -> list[Any]:
    """Numbers and text, up to the row's last value."""
    values = [cell.value for cell in row]
    values = [value.date() if isinstance(value, datetime) and value.time() == time() else value for value in values]
    values = ["" if value is None else value if isinstance(value, int | float) else str(value) for value in values]
    return values[: max((i + 1 for i, value in enumerate(values) if value != ""), default=0)]


def _has_numbers(head: list[tuple[int, Any]]) -> bool:
    """Whether a sheet is data and not notes: two of its rows have a number or a formula beyond their first cell."""

    def counts(cell: Any) -> bool:
        return cell.data_type == "f" or not (is_word(str(cell.value)) or is_missing(str(cell.value)))

    return sum(any(map(counts, row[1:])) for _, row in head) >= 2
