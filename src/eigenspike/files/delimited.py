"""CSV, TSV and other text. Every line is tidied the same way, into a record of bare cells, and pandas parses those.

pandas cannot say which rows were short. With no quotes left, counting a record's separators does.
"""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, groupby, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eigenspike.files.cells import HEAD, MISSING, Block, Cells, Row, decimal_mark
from eigenspike.files.options import Options
from eigenspike.files.sources import open_file

_BLOCK = 2**20  # cells given to pandas at once, or four times as many of a wide table, whose columns each cost time
_LONGEST_LINE = 2**25
_QUOTED = re.compile(r'"(?<![^\s,;|]")([^"]*+(?:""[^"]*+)*+)"(?![^\s,;|])')
_GUARD, _HIDDEN = "\x1c", "\x1d\x1e\x1f"  # control characters that stand in for a quote, and for what quotes protect
_ATTRIBUTES = re.compile(r"""\{(?:'[^\n]*)?\}(?="?[ \t]*\n)""")  # as NetworkX ends an edge
_WEIGHT = re.compile(r"[{ ]'weight': (?:np\.\w+\()?'?([^,})']+)")
_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_DROPS_DIGITS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)  # past the 17th, counting leading zeros


class Text(Cells):
    """A file of delimited text, whose first lines give its separator and decimal mark."""

    def __init__(self, path: Path, options: Options) -> None:
        self._open = partial(open_file, path, "rt", encoding=options.encoding)
        with self._open() as file:
            start = file.read(2**18) + file.readline(_LONGEST_LINE) + "\n"
        self._separator = mark = _separator(start)
        self._comment, self._restored = _comment(mark), str.maketrans(_HIDDEN, "\t\n" + mark, _GUARD)
        cells, lines = start.count(mark) + start.count("\n"), start.count("\n")
        self._characters = _BLOCK * min(len(start) // cells + 1, 32) * (4 if cells > 1000 * lines else 1)
        self.attributes = list(dict.fromkeys(re.findall(r"[{ ]'([^']+)': ", "".join(_ATTRIBUTES.findall(start)))))
        runs = groupby(self._rows(), lambda row: row.comment)  # of a run of comments, only the last could be a header
        self.head = list(islice(chain.from_iterable(deque(run, 1) if comment else run for comment, run in runs), HEAD))
        self.decimal = options.decimal or decimal_mark(self.head, mark)

    def blocks(self, start: int, texts: Collection[int]) -> Iterator[Block]:
        with ThreadPoolExecutor(2) as pool:  # each block is parsed while the next is read
            parsing = (pool.submit(self._parse, *run, start, texts) for run in self._records(self._characters))
            for parsed, _ in pairwise(chain(parsing, [None])):
                yield from parsed.result() if parsed else ()

    def _rows(self) -> Iterator[Row]:
        for first, text in self._records(2**16):
            for line, record in enumerate(text.split("\n")[1:-1], first):
                if record.strip(" "):
                    cells = record.split(self._separator)
                    if any(sign in record for sign in _GUARD + _HIDDEN):
                        cells = [cell.translate(self._restored) for cell in cells]
                    yield Row(line, cells, comment=bool(self._comment.match(f"\n{record}\n")))

    def _records(self, characters: int) -> Iterator[tuple[int, str]]:
        """Runs of tidy records, each between two line ends, with the number of their first."""
        first = 1
        with self._open() as file:
            while text := file.read(characters):
                text += file.readline(_LONGEST_LINE)
                if len(text) - text.rfind("\n") > _LONGEST_LINE:
                    raise ValueError(f"a line is over the limit of {_LONGEST_LINE:,} characters.")
                odd = '"' in text and text.count('"') % 2  # a quoted cell runs on
                while odd and len(text) < 2 * characters + 2**16 and (more := file.readline(_LONGEST_LINE)):
                    text, odd = text + more, (odd + more.count('"')) % 2
                yield first, (text := _tidy(text, self._separator))
                first += text.count("\n") - 1

    def _parse(self, first: int, text: str, start: int, texts: Collection[int]) -> list[Block]:
        """The records from line `start` on that are neither blank nor comments, if there are any."""
        mark, skipped = self._separator.encode(), max(start - first, 0)
        if any(sign in text for sign in ("#", "%", "`", "=", "--")):
            text = self._comment.sub("\n", text)
        data = text.encode().split(b"\n", skipped + 1)[-1]
        skeleton = np.frombuffer(data.translate(None, bytes(set(range(256)) - {*mark, *b"\n"})), np.uint8)
        lengths = np.diff(np.flatnonzero(skeleton == ord("\n")), prepend=-1)
        lines, width = np.arange(len(lengths)) + first + skipped, int(lengths.max(initial=0))
        if width * len(lines) > 8 * lengths.sum() + _BLOCK:  # filling out the other rows would exhaust the memory
            raise ValueError(f"line {lines[lengths.argmax()]} is ragged: it has {width:,} cells. Correct it.")
        if lengths.min(initial=width) < max(width, 2):
            records = {i: record for i, record in enumerate(data.split(b"\n")) if record.strip(b" ")}
            data = b"".join(record + mark * (width - 1 - record.count(mark)) + b"\n" for record in records.values())
            lengths, lines = lengths[list(records)], lines[list(records)]
        if not len(lines):
            return []
        frame = self._frame(data, [j for j in texts if j < width], width)
        frame.index = lines
        return [(frame, lengths)]

    def _frame(self, data: bytes, texts: list[int], width: int) -> pd.DataFrame:
        def parsed(**options: Any) -> Any:
            return pd.read_csv(
                io.BytesIO(data), sep=self._separator, header=None, quoting=csv.QUOTE_NONE, low_memory=False,
                skipinitialspace=self._separator != " ", skip_blank_lines=False, keep_default_na=False, **options,
            )  # fmt: skip

        # Given types, pandas spends time on every column, and given converters, on every row.
        options: Any = (
            {"converters": dict.fromkeys(texts, str)} if width > 100 else {"dtype": dict.fromkeys(texts, object)}
        )
        if _DROPS_DIGITS and b"0" * 16 in data.translate(_DIGITS, self.decimal.encode()):
            options["float_precision"] = "round_trip"  # exact, at a third of the speed
        frame: pd.DataFrame = parsed(decimal=self.decimal, na_values=[*MISSING, _GUARD], **options)
        for j in [j for j in texts if frame[j].hasnans]:  # NA may be a name
            frame[j] = parsed(usecols=[j], dtype=object, na_filter=False)[j]
        if any(sign in data for sign in (_GUARD + _HIDDEN).encode()):
            for j in np.flatnonzero([dtype.kind == "O" for dtype in frame.dtypes]).tolist():
                frame[j] = frame[j].map(lambda cell: cell.translate(self._restored) if isinstance(cell, str) else cell)
        return frame


def _tidy(text: str, separator: str) -> str:
    """Records that split at each separator: quotes are gone, and an edge's attributes are just its weight."""
    if "\0" in text:
        raise ValueError("it holds a NUL, as text does not. If it is UTF-16, pass --encoding, such as utf-16-le.")
    text = f"\n{text}" if text.endswith("\n") else f"\n{text}\n"
    if "{" in text:
        text = _ATTRIBUTES.sub(lambda found: weight[1] if (weight := _WEIGHT.search(found[0])) else "1", text)
    if '"' in text:
        parts = _QUOTED.split(text)
        hidden = "\0".join(["", *parts[1::2], ""]).translate(str.maketrans("\t\n" + separator, _HIDDEN))
        parts[1::2] = re.sub("\0(?=[#%\0 ])", "\0" + _GUARD, hidden).replace('""', '"').split("\0")[1:-1]
        text = "".join(parts)
    if separator != " ":
        return text
    text = text.replace("\t", " ")
    blank = np.frombuffer(text.encode(), np.uint8) <= ord(" ")
    return (
        re.sub("  +", " ", text).replace("\n ", "\n").replace(" \n", "\n") if np.any(blank[1:] & blank[:-1]) else text
    )


def _comment(separator: str) -> re.Pattern[str]:
    """A line that starts with # or %, or is Markdown's fence or rule.

    Where spaces do not separate, #tag before another cell is a node, and "% change" before a number is a label.
    """
    mark = re.escape(separator)
    alone, label = rf"[^\n{mark}]*{mark}*\n", rf"[^\d\n{mark}][^\n{mark}]*{mark}[-+.\d]"
    remark = "[#%]" if separator == " " else f"[#%](?={alone}| (?!{label}))"
    return re.compile(rf"\n ?(?:{remark}|```|[|+: ]*[-=]{{2}}[-=|+: ]*(?=\n))[^\n]*")


def _separator(start: str) -> str:
    """Of tab, semicolon, comma and bar, the one that cuts most lines alike, if half have it. Otherwise a space."""
    lines = _QUOTED.sub("q", _ATTRIBUTES.sub("1", start)).split("\n")
    lines = [line.strip(" ") for line in lines if line.strip() and not line.startswith(("# ", "% "))]
    lines = [line for line in lines if not line.startswith(("#", "%"))][: 10 * HEAD] or lines
    body = lines[len(lines) // 3 :]  # past any title
    marks = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in body) >= max(len(body), 1)]
    alike = {mark: max(Counter(line.count(mark) for line in lines if mark in line).values()) for mark in marks}
    return max(marks, key=lambda mark: alike[mark] * (2 * alike[mark] > len(lines)), default=" ")
