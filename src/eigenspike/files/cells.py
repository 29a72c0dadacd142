"""The cells of a text file or a sheet: which are numbers, which are missing, and which are words."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.files.options import Decimal

HEAD = 40  # rows that decide a file's layout
MISSING = frozenset({"", ".", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"})

_SPELLINGS = dict.fromkeys(MISSING, "nan") | {"TRUE": "1", "True": "1", "FALSE": "0", "False": "0"}
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}
_EITHER = re.compile(r"[-+−(]?[1-9]\d{0,2}[.,]\d{3}\)?")


class Row(NamedTuple):
    """A row that is not blank, and its line in the file. Cells after the first may be numbers already."""

    line: int
    cells: list[str]
    numbers: Array | None = None


def number(cell: str, decimal: Decimal) -> float | None:
    """A cell's value: NaN if it is missing, and None if it is a word."""
    if cell.isdecimal():
        return float(cell)
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if text.startswith("(") and text.endswith(")"):  # as accountants write a negative
        text = "-" + text[1:-1]
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(f"[^-0-9{decimal}]", "", text)
    text = _SPELLINGS.get(text, text)
    if "_" in text or (decimal == "," and "." in text):
        return None
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return None


def is_word(cell: str) -> bool:
    return number(cell, ".") is None and number(cell, ",") is None


def is_whole(cell: str) -> bool:
    value = number(cell, ".")
    return value is not None and value >= 0 and value.is_integer()


def is_missing(cell: str) -> bool:
    return cell.strip() in MISSING


def numbers(cells: Sequence[str], decimal: Decimal, line: int, column: int = 1) -> Array:
    """The values of cells that start at this line and column. A word among them is named with its place."""
    if decimal == "." and "_" not in "".join(cells):
        with suppress(ValueError):
            return np.array([_SPELLINGS.get(cell, cell) for cell in cells], dtype=float)
    values = [number(cell, decimal) for cell in cells]
    if None in values:
        index = values.index(None)
        raise ValueError(
            f"line {line}, column {column + index} holds {cells[index][:60]!r}, which is not a number. "
            "Correct it, or write NA if it is missing."
        )
    return np.array(values, dtype=float)


def decimal_mark(head: Sequence[Row], separator: str = "") -> Decimal:
    """The mark that the first rows use. 1,234 alone is not guessed, nor 1.234 between semicolons."""
    cells = [(row.line, cell.strip()) for row in head for cell in row.cells[1:100] or row.cells]
    marked = [(line, cell) for line, cell in cells if cell != "." and {".", ","} & set(cell) and not is_word(cell)]
    votes = [number(cell, ".") is None for _, cell in marked if not _EITHER.fullmatch(cell)]
    if votes:
        return "," if 2 * sum(votes) > len(votes) else "."
    for line, cell in marked:
        if "," in cell or separator == ";":
            raise ValueError(
                f"the mark in {cell!r}, in line {line}, could be a decimal or a thousands mark. "
                "Pass --decimal with the file's decimal mark."
            )
    return "."
