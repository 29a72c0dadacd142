"""CSV, TSV and other text: from lines to rows of cells, with pandas parsing the numbers in bulk."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from eigenspike.files import edges, tables
from eigenspike.files.cells import HEAD, MISSING, Row, decimal_mark
from eigenspike.files.edge_layout import find_columns
from eigenspike.files.options import Decimal, Options
from eigenspike.files.sources import open_file, plain_name
from eigenspike.labelled import Labelled

_BATCH = 2**22  # characters given to pandas at once
_LONGEST_LINE = 2**25
_COMMENT = re.compile(r"\s*([#%]|```)")
_QUOTED = re.compile(r'(?<![^\s,;|])"[^"]*(""[^"]*)*"?')

Lines: TypeAlias = Iterator[tuple[int, str]]
Batch: TypeAlias = list[tuple[int, str, str]]  # each line's number, its first cell and the rest of it


def read_text(path: Path, options: Options) -> Labelled:
    text = Text(path, options)
    listed = options.layout == "auto" and plain_name(path).endswith((".edges", ".edgelist", ".ncol"))
    if columns := find_columns(text.head, options, certain=listed):
        return edges.read_edges(columns, text.rows(), text.decimal, options, text.frame)
    return tables.read_table(text.head, text.later_rows(), text.decimal, options)


class Text:
    """A file of delimited text, whose first rows give its separator and decimal mark."""

    def __init__(self, path: Path, options: Options) -> None:
        self._open = partial(open_file, path, "rt", encoding=options.encoding)
        with self._open() as file:
            self.separator = _separator(file.read(2**20))
        self.head = list(islice(self.rows(), HEAD))
        self.decimal: Decimal = options.decimal or decimal_mark(self.head, self.separator)

    def rows(self) -> Iterator[Row]:
        """Every row, as text."""
        return self._split(self._lines())

    def later_rows(self) -> Iterator[Row]:
        """The rows after the head. A second thread parses each batch while the next is read."""
        with ThreadPoolExecutor(1) as parser:
            parsing, ending = parser.submit(self._parse, []), list[Row]()
            for batch, next_ending in self._batches():
                parsed, parsing = parsing, parser.submit(self._parse, batch)
                yield from parsed.result() + ending
                ending = next_ending
            yield from parsing.result()

    def frame(self, first_line: int, dtypes: dict[int, Any]) -> pd.DataFrame:
        """A narrow file from this line on, all by pandas."""
        separator = r"\s+" if self.separator == " " else self.separator
        with self._open() as file:
            deque(islice(file, first_line - 1), maxlen=0)
            return pd.read_csv(
                file, sep=separator, header=None, dtype=dtypes, decimal=self.decimal, na_filter=False,
                skipinitialspace=True,
            )  # fmt: skip

    def _batches(self) -> Iterator[tuple[Batch, list[Row]]]:
        """Runs of plain lines, which have no quote beyond their first cell, each with the row that ended it if any."""
        first_cell = re.compile(f'("[^"]*"|[^"{self.separator}]*)[{self.separator}]')
        lines, batch, size = self._lines(), [], 0
        deque(islice(self._split(lines), HEAD), maxlen=0)
        for number, line in lines:
            tidy = self._tidy(line)
            first = first_cell.match(tidy)
            plain = first and tidy.find('"', first.end()) < 0 and "\0" not in tidy
            if first and plain:
                batch.append((number, first[1], self._tidy(tidy[first.end() :], comments=False)))
                size += len(line)
            if not plain or size > _BATCH:
                yield batch, [] if plain else self._row(number, tidy, lines)
                batch, size = [], 0
        yield batch, []

    def _lines(self) -> Lines:
        with self._open() as file:
            for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), start=1):
                if len(line) == _LONGEST_LINE:
                    raise ValueError(f"line {number} is over the limit of {_LONGEST_LINE:,} characters.")
                yield number, line

    def _tidy(self, line: str, comments: bool = True) -> str:
        """A line without its end. Where spaces separate, a comment goes, and tabs and runs of spaces become one."""
        if self.separator != " ":
            return line.rstrip("\n")
        if comments and _COMMENT.match(line):
            return ""
        return " ".join(line.split()) if '"' not in line and ("\t" in line or "  " in line) else line.strip()

    def _split(self, lines: Lines) -> Iterator[Row]:
        for number, line in lines:
            yield from self._row(number, self._tidy(line), lines)

    def _row(self, number: int, line: str, later: Iterable[tuple[int, str]] = ()) -> list[Row]:
        """The row that starts on this line, unless it is blank. A quoted cell may run on into later lines."""
        if not line.strip(" `"):
            return []
        source = chain([line + "\n"], (more for _, more in later))
        try:
            return [Row(number, next(csv.reader(source, delimiter=self.separator, skipinitialspace=True)))]
        except csv.Error as error:
            raise ValueError(f"line {number} has an unclosed quote, or a separator that is not known.") from error

    def _parse(self, batch: Batch) -> list[Row]:
        """Rows of any lengths, read as one long column, which pandas parses much faster than a wide table."""
        if not batch:
            return []
        column = "\n".join(["0", *(rest for _, _, rest in batch), "0"]).replace(self.separator, "\n")
        try:
            values = pd.read_csv(
                io.BytesIO(column.encode()), sep="\0", header=None, dtype=float, decimal=self.decimal,
                na_values=list(MISSING), keep_default_na=False, skip_blank_lines=False, skipinitialspace=True,
            )[0].to_numpy()  # fmt: skip
        except ValueError:
            return [row for number, first, rest in batch for row in self._row(number, first + self.separator + rest)]
        ends = np.cumsum([rest.count(self.separator) + 1 for _, _, rest in batch])
        parts = np.split(values[1:-1], ends[:-1])
        return [Row(number, [first.strip('"')], part) for (number, first, _), part in zip(batch, parts, strict=True)]


def _separator(start: str) -> str:
    """The first of tab, semicolon, comma and bar that half the lines have outside quotes, or else a space."""
    lines = [line.strip(" ") for line in _QUOTED.sub("q", start).split("\n", 10 * HEAD)[: 10 * HEAD] if line.strip()]
    lines = [line for line in lines if not _COMMENT.match(line)] or lines
    body = lines[len(lines) // 3 :]  # past any title
    return next((mark for mark in "\t;,|" if 2 * sum(mark in line for line in body) >= max(len(body), 1)), " ")
