"""CSV, TSV and other text: from lines to rows of cells, with pandas parsing the numbers in bulk."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eigenspike.denoising.records import Labelled
from eigenspike.files import edges, tables
from eigenspike.files.cells import HEAD, MISSING, Row, decimal_mark
from eigenspike.files.options import Decimal, Options
from eigenspike.files.sources import open_file, plain_name

_BATCH = 2**22  # characters given to pandas at once
_LONGEST_LINE = 2**27
_COMMENT = re.compile(r"\s*([#%]|```)")


def read_text(path: Path, options: Options) -> Labelled:
    text = Text(path, options)
    listed = options.layout == "auto" and plain_name(path).endswith((".edges", ".edgelist", ".ncol"))
    columns = edges.find_columns(text.head, options, certain=listed)
    if columns is None:
        return tables.read_table(text.head, text.parsed_rows(), text.decimal, options)
    return edges.read_edges(columns, text.rows(), text.decimal, options, text.frame)


class Text:
    """A file of delimited text, whose first rows give its separator and decimal mark."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.encoding = path, options.encoding
        with closing(self._lines()) as lines:
            self.separator = _separator([line for _, line in islice(lines, 10 * HEAD) if line.strip()][:HEAD])
        with closing(self.rows()) as rows:
            self.head = list(islice(rows, HEAD))
        self.decimal: Decimal = options.decimal or decimal_mark(self.head)

    def rows(self) -> Any:
        """Every row, as text."""
        lines = self._lines()
        for number, line in lines:
            yield from self._split(number, line, lines)

    def parsed_rows(self) -> Iterator[Row]:
        """Every row after the head. Plain ones, with no quote after their first cell, come as numbers."""
        first_cell = re.compile(f'("[^"]*"|[^"{self.separator}]*)[{self.separator}]')
        lines, batch, size = self._lines(), [], 0
        for number, line in lines:
            tidy = self._tidy(line)
            first = first_cell.match(tidy) if len(self.head) == HEAD and number > self.head[-1].line else None
            if first and tidy.find('"', first.end()) < 0 and "\0" not in tidy:
                batch.append((number, first[1], tidy[first.end() :]))
                size += len(line)
                if size < _BATCH:
                    continue
                first_row = []
            else:
                first_row = [row for row in self._split(number, line, lines) if row.line > self.head[-1].line]
            yield from self._parse(batch)
            yield from first_row
            batch, size = [], 0
        yield from self._parse(batch)

    def frame(self, first_line: int, dtypes: dict[int, Any]) -> pd.DataFrame:
        """A narrow file from this line on, all by pandas."""
        with open_file(self.path, "rt", encoding=self.encoding) as file:
            for _ in range(first_line - 1):
                file.readline()
            separator = r"\s+" if self.separator == " " else self.separator
            return pd.read_csv(
                file,
                sep=separator,
                header=None,
                dtype=dtypes,
                decimal=self.decimal,
                na_filter=False,
                skipinitialspace=True,
            )

    def _lines(self) -> Any:
        with open_file(self.path, "rt", encoding=self.encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), start=1):
                if len(line) == _LONGEST_LINE:
                    raise ValueError(f"line {number} is over the limit of {_LONGEST_LINE:,} characters.")
                yield number, line

    def _tidy(self, line: str) -> str:
        """A line without its end. Where spaces separate, comments go, and tabs and runs of spaces become one."""
        if self.separator != " ":
            return line.rstrip("\n")
        if _COMMENT.match(line):
            return ""
        quoted, quote, rest = line.rpartition('"')
        if "\t" in rest or "  " in rest:
            rest = " " + " ".join(rest.split())
        return (quoted.replace("\t", " ") + quote + rest).strip()

    def _split(self, number: int, line: str, later: Iterator[tuple[int, str]]) -> list[Row]:
        """The row that starts on this line, unless it is blank. A quoted cell may run on into later lines."""
        if not (tidy := self._tidy(line)).strip(" `"):
            return []
        source = chain([tidy + "\n"], (more for _, more in later))
        try:
            return [Row(number, next(csv.reader(source, delimiter=self.separator, skipinitialspace=True)))]
        except csv.Error as error:
            raise ValueError(f"line {number} has an unclosed quote, or a separator that is not known.") from error

    def _parse(self, batch: list[tuple[int, str, str]]) -> list[Row]:
        """Rows of any lengths, read as one long column: pandas is three times as fast that way as on a wide table."""
        if not batch:
            return []
        column = "\n".join(["0", *(rest for _, _, rest in batch), "0"]).replace(self.separator, "\n")
        try:
            values = pd.read_csv(
                io.BytesIO(column.encode()), sep="\0", header=None, dtype=float, decimal=self.decimal,
                na_values=list(MISSING), keep_default_na=False, skip_blank_lines=False, skipinitialspace=True,
            )[0].to_numpy()  # fmt: skip
        except ValueError:
            lines = ((number, first + self.separator + rest) for number, first, rest in batch)
            return [row for number, line in lines for row in self._split(number, line, iter(()))]
        ends = np.cumsum([rest.count(self.separator) + 1 for _, _, rest in batch])
        parts = np.split(values[1:-1], ends[:-1])
        return [Row(number, [first.strip('"')], part) for (number, first, _), part in zip(batch, parts, strict=True)]


def _separator(lines: list[str]) -> str:
    """The first of tab, semicolon, comma and bar that most lines have outside quotes, or else a space."""
    content = [line for line in lines if not _COMMENT.match(line)] or lines
    bare = [re.sub(r'"[^"]*"', "", line).strip(" \n") for line in content[len(content) // 2 :]]
    return next((mark for mark in "\t;,|" if 2 * sum(mark in line for line in bare) > len(bare)), " ")
