"""The cells of a text file, a sheet or a Parquet file: which are numbers, which are missing, and which are words."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from eigenspike.arrays import Array, Indices
from eigenspike.files.options import Decimal

HEAD = 40  # rows that decide a file's layout
MISSING = frozenset({"", ".", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"})

_LOGICAL = {"true": "1", "false": "0"}
_SIGNS = str.maketrans("−", "-", "$€£¥")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?"),
}
_EITHER = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")

Block: TypeAlias = tuple[pd.DataFrame, Indices]  # rows, indexed by their lines, and how many cells each had


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool = False


class Cells(ABC):
    """A file's first rows as text, to tell its layout by, and a way to read the rest."""

    head: list[Row]
    decimal: Decimal
    attributes: Sequence[str] = ()  # what NetworkX wrote after each edge, of which only the weight is left
    sheet = False  # a short row only ends in empty cells
    named = False  # the format says that the first row is the header

    @abstractmethod
    def blocks(self, start: int, texts: Collection[int]) -> Iterator[Block]:
        """The rows from this line on, with these columns as text."""


def number(cell: str, decimal: Decimal) -> float | None:
    """A cell's value: NaN if it is missing, and None if it is a word."""
    text = cell.strip()
    if not text.removeprefix("-").replace(decimal, "", 1).isdecimal():
        text = "nan" if text in MISSING else _LOGICAL.get(text.lower()) or _plain(text, decimal)
    try:
        return None if "_" in text or (decimal == "," and "." in text) else float(text.replace(decimal, "."))
    except ValueError:
        return None


def _plain(text: str, decimal: Decimal) -> str:
    """A number without what a spreadsheet's format adds: a currency, an accountant's brackets, groups, per cent."""
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).strip()
    text = "-" + text[1:-1] if text.startswith("(") and text.endswith(")") else text
    text, power = (text[:-1].rstrip(), "e-2") if text.endswith("%") else (text, "")
    return (re.sub(f"[^-0-9{decimal}]", "", text) if _GROUPED[decimal].fullmatch(text) else text) + power


def is_word(cell: str) -> bool:
    return number(cell, ".") is None and number(cell, ",") is None


def is_whole(cell: str) -> bool:
    value = number(cell, ".")
    return value is not None and value >= 0 and value.is_integer()


def is_missing(cell: str) -> bool:
    return cell.strip() in MISSING


def is_ordered(cells: Sequence[str]) -> bool:
    """Whether these rise or fall throughout, as coordinates do. Of five measurements, one run in sixty does."""
    values = np.array([number(cell.replace(",", "."), ".") for cell in cells], dtype=float)
    return len(cells) >= 5 and bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def fractions(values: Array) -> float:
    """The share of the numbers that are not whole."""
    return int(np.count_nonzero(np.floor(values) < values)) / (int(np.count_nonzero(~np.isnan(values))) or 1)


def numbers(column: "pd.Series[Any]", decimal: Decimal) -> tuple[Array, "pd.Series[Any]"]:
    """A column's values, with NaN for its words, and those words. This finishes what pandas could not parse."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float), column.iloc[:0]
    codes, distinct = pd.factorize(column.to_numpy(dtype=object), use_na_sentinel=False)
    values = [number(cell, decimal) if isinstance(cell, str) else number(str(cell), ".") for cell in distinct]
    return np.array(values, dtype=float)[codes], column[np.array([value is None for value in values], bool)[codes]]


def not_a_number(line: int, column: int, word: object) -> ValueError:
    return ValueError(
        f"line {line}, column {column + 1} holds {str(word)[:60]!r}, which is not a number. "
        "Correct it, or write NA if it is missing."
    )


def decimal_mark(head: Sequence[Row], separator: str = "") -> Decimal:
    """The mark that the first rows use. 1,234 alone is not guessed, nor 1.234 between semicolons."""
    cells = [(row.line, cell.strip()) for row in head if not row.comment for cell in row.cells[1:100] or row.cells]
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
