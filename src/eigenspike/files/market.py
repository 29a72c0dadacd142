"""Matrix Market files."""

import re
from io import BytesIO
from pathlib import Path

from scipy.io import mminfo, mmread

from eigenspike.files.options import Options
from eigenspike.files.sources import SMALLER, open_file, require_shape
from eigenspike.labelled import Table
from eigenspike.limits import require_memory

_COMMENTS = re.compile(rb"(?:\s*%[^\n]*\n)*+")
_NUMERIC = b"0123456789+-.eE \t\r\n" + b"nanNaNinfInf"


def read_mtx(path: Path, options: Options) -> Table:
    rows, columns, entries, storage, _, _ = mminfo(path)
    require_shape((rows, columns))
    size = 8 * rows * columns if storage == "array" else 16 * entries
    require_memory(size, f"the {rows:,} × {columns:,} matrix in its header", SMALLER)
    with open_file(path, "rb") as file:
        text = file.read()
    _require_numbers(text)
    return Table(mmread(BytesIO(text if text.endswith(b"\n") else text + b"\n"), spmatrix=False))


def _require_numbers(text: bytes) -> None:
    """SciPy reads 1,5 and 1D5 as 1, and crashes on a NUL or on a last line that has no end."""
    comments = _COMMENTS.match(text)
    start = comments.end() if comments else 0
    if stray := text.translate(None, _NUMERIC)[len(text[:start].translate(None, _NUMERIC)) :][:1]:
        line = text.count(b"\n", 0, text.index(stray, start)) + 1
        raise ValueError(f"line {line} holds {stray.decode('latin-1')!r}, which is no part of a number. Correct it.")
