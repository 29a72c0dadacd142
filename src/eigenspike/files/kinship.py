"""The matrices that GCTA and PLINK write, with their people in an .id file alongside."""

import re
from dataclasses import replace
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np

from eigenspike.files.labels import person, require_distinct
from eigenspike.files.options import Options
from eigenspike.files.sources import NO_TABLE, SMALLER, plain_name
from eigenspike.files.triangles import side, with_diagonal
from eigenspike.labelled import Labels, Table
from eigenspike.limits import require_memory
from eigenspike.linalg.rows import row_start
from eigenspike.linalg.stored import Triangle

# What the measure is between anyone and themselves. A triangle of these may leave it out, and PLINK 1.9 writes a wrong
# one in two binary forms: .dist as square bin4, and .mibs as square0.
_DIAGONALS = {".king": 0.5, ".dist": 0.0, ".mdist": 0.0, ".mibs": 1.0}


def companion(path: Path, ending: str) -> Path:
    """The file that goes with a matrix: x.grm.id for x.grm.bin or x.grm.gz."""
    return path.with_name(re.sub(r"(\.bin)?(\.gz)?$", "", path.name, count=1, flags=re.IGNORECASE) + ending)


def read_binary(path: Path, options: Options) -> Table:
    """A triangle or a square, of float32 or float64: the number of people and the size tell which."""
    if path.suffix.lower() == ".gz":
        raise ValueError("unzip it first, so that it can be read from disk as needed.")
    kind, people, size = _kind(path), _people(path, options), path.stat().st_size
    if kind == ".ld":
        return Table(_linkage(path, size))
    if not people and kind != ".grm":
        raise ValueError(f"{companion(path, '.id').name} must be beside it, to tell its size.")
    n = len(people) if people else side(size // 4)
    counts = [row_start(n - (kind in _DIAGONALS))] + [n * n] * (kind != ".grm") + [row_start(n)] * (kind == ".mibs")
    for count in counts:
        for width in (4,) if kind == ".grm" else (4, 8):
            # Asked for ibs too, PLINK 1.9 follows a triangle of 1-ibs with a hundredth as many stray numbers.
            if size == width * count or (kind == ".mdist" and size == width * (count + count // 100)):
                values = np.memmap(path, dtype=f"<f{width}", mode="r", shape=count)
                return Table(_unpacked(values, n, _DIAGONALS.get(kind)), people)
    whose = f"the {n:,} people in {companion(path, '.id').name}" if people else f"{n:,} people"
    raise ValueError(
        f"it is truncated, or not the right file: it has {size:,} bytes, and {whose} take {4 * counts[0]:,} or more."
    )


def read_pairs(path: Path, options: Options) -> Table:
    """GCTA's text: a line for each pair in the lower triangle, with its two indices, its markers and its value."""
    from eigenspike.files.cells import numbers
    from eigenspike.files.delimited import Text

    people, values, expected = _people(path, options), [], 0
    for frame, _ in Text(path, replace(options, decimal=".")).blocks(1, ()):
        if frame.shape[1] != 4:
            raise ValueError(f"its lines have {frame.shape[1]} cells, where GCTA writes 4.")
        i, j, markers, value = (numbers(frame[column], ".")[0] for column in frame)
        with np.errstate(invalid="ignore", over="ignore"):
            wrong = (i * (i - 1) / 2 + j - 1 != np.arange(expected, expected + len(i))) | (j > i) | np.isnan(markers)
            values.append(value.astype(np.float32))
        if (wrong := wrong | (np.isnan(value) & (markers > 0))).any():
            line = frame.index[wrong][0]
            raise ValueError(f"line {line} is not the next pair of the lower triangle, with its count and value.")
        expected += len(i)
    n = len(people) if people else side(expected)
    if expected != row_start(n):
        raise ValueError(f"it is truncated, or not the right file: {n:,} people do not make its {expected:,} pairs.")
    return Table(Triangle(np.concatenate(values)), people)


def read_rows(path: Path, options: Options) -> Table:
    """PLINK's text, in any of its shapes: triangle, square, or square with zeros above."""
    from eigenspike.files import tables, text
    from eigenspike.files.cells import is_word
    from eigenspike.files.delimited import Text

    kind, people, cells = _kind(path), _people(path, options), Text(path, options)
    words = [cell for row in cells.head[:2] for cell in row.cells if not row.comment and is_word(cell)]
    if "SNP_A" in words:
        raise ValueError("it lists only some pairs of markers. For a matrix, give PLINK's --r or --r2 the word square.")
    if not people and (words or kind == ".dist"):  # other programs use these endings too
        return text.read_text(path, options)
    if options.samples:
        raise ValueError(NO_TABLE)
    values = tables.read_cells(cells, replace(options, header=False, diagonal=True)).values
    triangle = np.isnan(values[0, 1:]).all() and len(values) == values.shape[1]
    if triangle and kind in _DIAGONALS and not (kind == ".mibs" and (values.diagonal() == 1).all()):
        values = with_diagonal(values, _DIAGONALS[kind])
    if people and values.shape != (len(people), len(people)):
        listing = f"{companion(path, '.id').name} lists {len(people):,} people"
        raise ValueError(f"it is truncated, or not the right file: it has {len(values):,} rows, but {listing}.")
    return Table(_filled(values) if len(values) == values.shape[1] else values, people)


def _kind(path: Path) -> str:
    return "." + plain_name(path).removesuffix(".bin").rpartition(".")[2]


def _people(path: Path, options: Options) -> Labels | None:
    """The people in the .id file. With no header, its columns are family and individual, or the individual alone."""
    ids = companion(path, ".id")
    if not ids.is_file():
        return None
    lines = enumerate(ids.read_text(encoding=options.encoding).split("\n"), start=1)
    rows = {number: line.split() for number, line in lines if line.strip()}
    first = next(iter(rows.values()), [""])
    for number, cells in rows.items():
        if len(cells) != len(first):
            raise ValueError(f"line {number} of {ids.name} is ragged: it has {len(cells)} cells, not {len(first)}.")
    if first[0] in ("#FID", "#IID") or first[:2] == ["FID", "IID"]:
        names = [name.removeprefix("#") for name in rows.pop(min(rows))]
    else:
        names = ["FID", "IID"] if len(first) > 1 else ["IID"]
    if not rows or "IID" not in names:
        raise ValueError(f"{ids.name} lists nobody.")
    people = person(dict(zip(names, zip(*rows.values(), strict=True), strict=False)))
    return require_distinct(people, f"{ids.name}, lines", list(rows))


def _unpacked(values: Any, n: int, diagonal: float | None) -> Any:
    """The matrix that these numbers make. It stays on disk unless it must be completed or corrected."""
    if len(values) == n * n:
        square = _filled(values.reshape(n, n))
        if diagonal is not None and (square.diagonal() != diagonal).any():
            require_memory(square.nbytes, "correcting its diagonal", "Have PLINK write it as a triangle.")
            square = np.array(square)
            np.fill_diagonal(square, diagonal)
        return square
    if len(values) == row_start(n):
        return Triangle(values)
    require_memory(values.nbytes, "adding its diagonal", "Have PLINK write it as a square, which stays on disk.")
    whole = np.full(row_start(n), diagonal, dtype=values.dtype)
    for i in range(1, n):
        whole[row_start(i) : row_start(i) + i] = values[row_start(i - 1) : row_start(i)]
    return Triangle(whole)


def _linkage(path: Path, size: int) -> Any:
    """No file counts the markers of an .ld.bin. Its form is the one that puts 1, or NaN, all along the diagonal."""
    for width in [width for width in (8, 4) if size % width == 0]:
        values = np.memmap(path, dtype=f"<f{width}", mode="r")
        n, m = isqrt(len(values)), side(len(values))
        for rows, count, places in (
            (n, n * n, (n + 1) * np.arange(n)),
            (m, row_start(m), row_start(np.arange(m) + 1) - 1),
        ):
            if count == len(values) and np.allclose(np.nan_to_num(values[places], nan=1.0), 1.0):
                return _unpacked(values, rows, None)
    raise ValueError("it is truncated, or not PLINK's: as a square or a triangle, it has no diagonal of ones.")


def _filled(square: Any) -> Any:
    """PLINK's square0 leaves zeros above the diagonal."""
    if any(row[i + 1 :].any() for i, row in enumerate(square)):
        return square
    require_memory(square.nbytes, "filling in its upper triangle", SMALLER)
    filled = np.array(square)
    for i in range(1, len(filled)):
        filled[:i, i] = filled[i, :i]
    return filled
