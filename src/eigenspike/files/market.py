"""Matrix Market files. SciPy trusts the header and reads what it can of each line, so the two are compared first."""

import re
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import mminfo, mmread

from eigenspike.files.options import Options
from eigenspike.files.sources import SMALLER, open_file, require_shape
from eigenspike.labelled import Table
from eigenspike.limits import require_memory

_HEADER = re.compile(rb"([^\n]*\n)(?:\s*%[^\n]*\n)*+\s*+([^\n]*\n)")  # the banner, comments, and the sizes
_WHOLE, _FRACTION = b"0123456789+- \t\r\n", b".eEnaNifI"
_PIECE = 2**20  # bytes looked at in one step


def read_mtx(path: Path, options: Options) -> Table:
    with open_file(path, "rb") as file:
        text = file.read().removeprefix(b"\xef\xbb\xbf")
    text = text if text.endswith(b"\n") else text + b"\n"  # or SciPy crashes
    if not (header := _HEADER.match(text)):
        raise ValueError("it is truncated: it ends before its line of sizes.")
    rows, columns, entries, storage, field, symmetry = mminfo(BytesIO(header[1] + header[2]))
    require_shape((rows, columns))
    size = 8 * rows * columns if storage == "array" else 16 * entries
    require_memory(size, f"the {rows:,} × {columns:,} matrix in its header", SMALLER)

    found, whole = _numbers(text, header.end())
    if storage == "array" and symmetry != "general":
        entries = rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    expected = entries * (2 * (storage == "coordinate") + {"pattern": 0, "complex": 2}.get(field, 1))
    if found != expected:
        fault = "it is truncated" if found < expected else "its header is wrong"
        raise ValueError(
            f"{fault}: it has {found:,} numbers, and a {field} {symmetry} matrix of its sizes has {expected:,}."
        )
    if storage == "array" and field != "complex" and text.count(b"\n", header.end()) != found:
        text = text[: header.end()] + b"\n".join([*text[header.end() :].split(), b""])  # a row on each line
    if field.endswith("integer") and not whole:
        text = re.sub(rb"(?i)\S*integer", b"real", text, count=1)
    values = mmread(BytesIO(text), spmatrix=False)
    return Table(_mirrored_once(values, text) if storage == "coordinate" and symmetry == "symmetric" else values)


def _numbers(text: bytes, start: int) -> tuple[int, bool]:
    """How many follow the header, and whether all are written as integers. SciPy reads 1,5, 1D5 and 1.0-100 as 1."""
    count, whole = 0, True
    for begin in range(start, len(text), _PIECE):
        piece = text[begin - 1 : begin + _PIECE]
        rest, codes = piece.translate(None, _WHOLE), np.frombuffer(piece, np.uint8)
        blank, signs = codes <= ord(" "), np.flatnonzero((codes[1:] == ord("-")) | (codes[1:] == ord("+")))
        inside = signs[~blank[signs] & (codes[signs] | 32 != ord("e"))] + 1
        if (stray := rest.translate(None, _FRACTION)[:1]) or len(inside):
            place = begin - 1 + (piece.index(stray) if stray else inside[0])
            line, sign = text.count(b"\n", 0, place) + 1, chr(text[place])
            raise ValueError(f"line {line} holds {sign!r} where it is no part of a number. Correct it.")
        count, whole = count + int(np.count_nonzero(blank[:-1] > blank[1:])), whole and not rest
    return count, whole


def _mirrored_once(mirrored: Any, text: bytes) -> Any:
    """A symmetric file should list one triangle. If it lists both, mirroring has doubled them."""
    listed, values = mirrored.nnz, mirrored.tocsr()
    if values.nnz == listed:
        return values
    plain: Any = mmread(BytesIO(re.sub(rb"(?i)symmetric", b"general", text, count=1)), spmatrix=False)
    plain = plain.tocsr()
    if not (plain != plain.T).nnz:
        return plain
    if plain.multiply(plain.T).count_nonzero() > np.count_nonzero(plain.diagonal()):
        raise ValueError("it is called symmetric, but lists both triangles, and they differ. Call it general instead.")
    return values
