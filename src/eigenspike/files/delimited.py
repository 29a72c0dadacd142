"""CSV, TSV and other text. Every line is tidied the same way, into a record of bare cells, and pandas parses those."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eigenspike.files.cells import HEAD, MISSING, Block, Cells, Row, decimal_mark
from eigenspike.files.options import Decimal, Options
from eigenspike.files.sources import open_file

_BLOCK = 2**21  # cells given to pandas at once
_LONGEST_LINE = 2**25
_QUOTED = re.compile(r'"(?<![^\s,;|]")([^"]*+(?:""[^"]*+)*+)"(?![^\s,;|])')
_ATTRIBUTES = re.compile(r"""\{(?:'[^\n]*)?\}"?[ \t]*(?=\n)""")  # as NetworkX ends an edge
_WEIGHT = re.compile(r"[{ ]'weight': (?:np\.\w+\()?'?([^,})']+)")
_GUARD, _HIDDEN = "\x1c", "\x1d\x1e\x1f"  # control characters that stand in for quotes, and for what quotes protect
_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_ROUNDS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)  # its quick parser keeps 17 digits, zeros included


def text_cells(path: Path, options: Options) -> Cells:
    with open_file(path, "rt", encoding=options.encoding) as file:
        start = file.read(2**20)
    text = _Text(path, options.encoding, _separator(start))
    head = list(islice(text.rows(), HEAD))
    decimal = options.decimal or decimal_mark(head, text.separator)
    characters = _BLOCK * min(len(start) // (start.count(text.separator) + start.count("\n") + 1) + 1, 32)
    return Cells(head, decimal, partial(text.blocks, decimal, characters))


def attributes(path: Path, options: Options) -> list[str]:
    """The names that NetworkX gave to the first edges' attributes."""
    with open_file(path, "rt", encoding=options.encoding) as file:
        found = "".join(_ATTRIBUTES.findall(file.read(2**16) + "\n"))
    return list(dict.fromkeys(re.findall(r"[{ ]'([^']+)': ", found)))


class _Text:
    def __init__(self, path: Path, encoding: str, separator: str) -> None:
        self._open, self.separator = partial(open_file, path, "rt", encoding=encoding), separator
        self._restored = str.maketrans(_HIDDEN, "\t\n" + separator, _GUARD)
        # Between other separators than spaces, #tag is a node, and "% change" before a number is a label.
        mark = re.escape(separator)
        remark = "" if separator == " " else rf"(?: (?![^\d\n{mark}][^\n{mark}]*{mark}[-+.\d])|[^\n{mark}]*{mark}*\n)"
        self._comments = re.compile(
            rf"\n ?(?:[#%]{f'(?={remark})' if remark else ''}|```|[|+: ]*[-=]{{3}}[-=|+: ]*(?=\n))[^\n]*"
        )

    def rows(self) -> Iterator[Row]:
        """Rows as text. Of the comments, only one that could be a header is given: the last before the first row."""
        for first, text in self._records(2**16):
            for line, record in enumerate(text.split("\n")[1:-1], first):
                if record.strip(" "):
                    cells = [cell.translate(self._restored) for cell in record.split(self.separator)]
                    yield Row(line, cells, bool(self._comments.match(f"\n{record}\n")))

    def blocks(self, decimal: Decimal, characters: int, start: int, texts: Collection[int]) -> Iterator[Block]:
        mark = self.separator.encode()
        others = bytes(set(range(256)) - {*mark, *b"\n"})
        for first, text in self._records(characters):
            marked = any(sign in text for sign in "#%`=") or "---" in text
            *skipped, data = (
                (self._comments.sub("\n", text) if marked else text).encode().split(b"\n", max(start - first, 0) + 1)
            )
            ends = np.flatnonzero(np.frombuffer(data.translate(None, others), np.uint8) == ord("\n"))
            lengths, lines = np.diff(ends, prepend=-1), np.arange(len(ends)) + first + len(skipped) - 1
            width = int(lengths.max(initial=0))
            if width * len(lines) > 8 * lengths.sum() + _BLOCK:
                raise ValueError(f"line {lines[lengths.argmax()]} is ragged: it has {width:,} cells. Correct it.")
            if lengths.min(initial=width) < max(width, 2):
                records = data.split(b"\n")[:-1]
                kept = np.array([bool(record.strip(b" ")) for record in records], dtype=bool)
                lengths, lines = lengths[kept], lines[kept]
                data = b"".join(
                    record + mark * (width - 1 - record.count(mark)) + b"\n" for record in records if record.strip(b" ")
                )
            if len(lines):
                yield self._parse(data, decimal, [j for j in texts if j < width]).set_axis(lines), lengths

    def _parse(self, data: bytes, decimal: Decimal, texts: list[int]) -> pd.DataFrame:
        exact: Any = (
            {"float_precision": "round_trip"}
            if _ROUNDS and b"0" * 16 in data.translate(_DIGITS, b".,"[decimal == "," :][:1])
            else {}
        )
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(data), sep=self.separator, header=None, quoting=csv.QUOTE_NONE, decimal=decimal,
            na_values=[*MISSING, _GUARD], keep_default_na=False, converters=dict.fromkeys(texts, sys.intern),
            skipinitialspace=self.separator != " ", skip_blank_lines=False, low_memory=False, **exact,
        )  # fmt: skip
        if any(sign.encode() in data for sign in _GUARD + _HIDDEN):
            for j in frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]]:
                frame[j] = frame[j].map(lambda cell: cell.translate(self._restored) if isinstance(cell, str) else cell)
        return frame

    def _records(self, characters: int) -> Iterator[tuple[int, str]]:
        """Runs of tidy records, each between line ends, with the number of their first."""
        first = 1
        with self._open() as file:
            while text := file.read(characters):
                text += file.readline(_LONGEST_LINE)
                if len(text) - text.rfind("\n") > _LONGEST_LINE:
                    raise ValueError(
                        f"line {first + text.count(chr(10))} is over the limit of {_LONGEST_LINE:,} characters."
                    )
                for _ in range(HEAD):  # a quoted cell may run on
                    if '"' not in text or text.count('"') % 2 == 0:
                        break
                    text += file.readline(_LONGEST_LINE)
                text = _tidy(text, self.separator)
                yield first, text
                first += text.count("\n") - 1


def _tidy(text: str, separator: str) -> str:
    """Records that split at each separator, since quotes are gone and what they protected is hidden."""
    if "\0" in text:
        raise UnicodeError
    text = f"\n{text}" if text.endswith("\n") else f"\n{text}\n"
    if "{" in text:
        text = _ATTRIBUTES.sub(lambda found: _weight(found[0]), text)
    if '"' in text:
        parts = _QUOTED.split(text)
        hidden = "\0".join(["", *parts[1::2], ""]).translate(str.maketrans("\t\n" + separator, _HIDDEN))
        parts[1::2] = re.sub("\0(?=[#%\0 ])", "\0" + _GUARD, hidden).replace('""', '"').split("\0")[1:-1]
        text = "".join(parts)
    if separator == " ":
        text = text.replace("\t", " ")
        while "  " in text:
            text = text.replace("  ", " ")
        text = text.replace("\n ", "\n").replace(" \n", "\n")
    return text


def _weight(attributes: str) -> str:
    found = _WEIGHT.search(attributes)
    return (found[1] if found else "1") + '"' * ('}"' in attributes)


def _separator(start: str) -> str:
    """Of tab, semicolon, comma and bar, the one that cuts most lines evenly, if half have it. Otherwise a space."""
    lines = [
        line.strip(" ")
        for line in _QUOTED.sub("q", _ATTRIBUTES.sub("1", start + "\n")).split("\n", 10 * HEAD)[: 10 * HEAD]
    ]
    lines = [line for line in lines if line.strip() and not line.startswith(("# ", "% "))]
    lines = [line for line in lines if not line.startswith(("#", "%"))] or lines
    body = lines[len(lines) // 3 :]  # past any title
    marks = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in body) >= max(len(body), 1)]
    even = {mark: max(Counter(line.count(mark) for line in lines if mark in line).values()) for mark in marks}
    return max(marks, key=lambda mark: even[mark] * (2 * even[mark] > len(lines)), default=" ")
