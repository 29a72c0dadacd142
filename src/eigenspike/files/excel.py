"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from eigenspike.files import edges, tables
from eigenspike.files.cells import HEAD, Row, decimal_mark, is_missing, is_word
from eigenspike.files.edge_layout import find_columns
from eigenspike.files.options import Options
from eigenspike.files.sources import choose, require_unzipped
from eigenspike.labelled import Labelled


def read_xlsx(path: Path, options: Options) -> Labelled:
    try:
        from openpyxl import load_workbook
    except ImportError as error:
        raise ValueError("workbooks need openpyxl. Run pip install 'eigenspike[xlsx]', or save it as CSV.") from error

    require_unzipped(path)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles and charts that it skips
        book = load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            heads = {sheet.title: list(islice(_rows(sheet), HEAD)) for sheet in book.worksheets}
            numeric = [title for title, head in heads.items() if _has_numbers(head)]
            filled = [title for title, head in heads.items() if head]
            title = choose(filled if options.key else numeric or filled, options.key, "sheet")
            head, rows = heads[title], _rows(book[title])
            decimal = options.decimal or decimal_mark(head)
            if columns := find_columns(head, options):
                return edges.read_edges(columns, rows, decimal, options)
            return tables.read_table(head, islice(rows, HEAD, None), decimal, options, sheet=True)


def _rows(sheet: Any) -> Iterator[Row]:
    """The rows that hold something, each up to its last value."""
    sheet.reset_dimensions()  # the size that a sheet claims is often wrong
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = list(map(_text, values))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)


def _text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else str(value)


def _has_numbers(head: list[Row]) -> bool:
    """Whether a sheet is data and not notes: two of its rows have a number beyond their first cell."""
    return sum(any(not is_word(cell) and not is_missing(cell) for cell in row.cells[1:]) for row in head) >= 2
