"""Relationship matrices as GCTA and PLINK write them, with their people in an .id file alongside."""

import re
from dataclasses import replace
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np

from eigenspike.files.labels import require_distinct
from eigenspike.files.options import Options
from eigenspike.files.sources import open_file
from eigenspike.labelled import Labelled, Labels
from eigenspike.linalg.stored import Triangle


def companion(path: Path, ending: str) -> Path:
    """The file that goes with a matrix: x.grm.id for x.grm.bin or x.grm.gz."""
    return path.with_name(re.sub(r"(\.bin)?(\.gz)?$", "", path.name, count=1, flags=re.IGNORECASE) + ending)


def read_binary(path: Path, options: Options) -> Labelled:
    """Map a float32 lower triangle. PLINK's .rel.bin may also be square, or float64: its size tells."""
    if path.suffix.lower() == ".gz":
        raise ValueError("unzip it first, so that it can be read from disk as needed.")
    people, size = _people(path, options), path.stat().st_size
    n = len(people) if people else _side(size // 4)
    triangle = n * (n + 1) // 2
    forms = [(4, triangle)]
    if path.name.lower().endswith(".rel.bin"):
        if not people:
            raise ValueError(f"{companion(path, '.id').name} must be beside it, to tell its size.")
        forms += [(8, triangle), (4, n * n), (8, n * n)]
    for width, count in forms:
        if size == width * count:
            values = np.memmap(path, dtype=f"<f{width}", mode="r")
            return Labelled(Triangle(values) if count == triangle else _filled(values.reshape(n, n)), people)
    whose = f"the {n:,} people in {companion(path, '.id').name}" if people else f"{n:,} people"
    raise ValueError(
        f"it is truncated, or not the right file: it has {size:,} bytes, and {whose} take {4 * triangle:,}."
    )


def read_pairs(path: Path, options: Options) -> Labelled:
    """GCTA's text: a line for each pair in the lower triangle, with its two indices, its markers and its value."""
    import pandas as pd

    people, values, expected = _people(path, options), [], 0
    with open_file(path, "rt", encoding=options.encoding) as file:
        for chunk in pd.read_csv(file, sep=r"\s+", header=None, chunksize=2**20, low_memory=False):
            if chunk.shape[1] != 4:
                raise ValueError(f"its lines have {chunk.shape[1]} cells, where GCTA writes 4.")
            i, j, markers, value = chunk.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float).T
            wrong = (i * (i - 1) / 2 + j - 1 != np.arange(expected, expected + len(i))) | (j > i) | np.isnan(markers)
            wrong |= np.isnan(value) & (markers > 0)
            if wrong.any():
                line = expected + wrong.argmax() + 1
                raise ValueError(f"line {line} is not the next pair of the lower triangle, with its count and value.")
            values.append(value.astype(np.float32))
            expected += len(i)
    n = len(people) if people else _side(expected)
    if expected != n * (n + 1) // 2:
        raise ValueError(f"it is truncated, or not the right file: {n:,} people do not make its {expected:,} pairs.")
    return Labelled(Triangle(np.concatenate(values)), people)


def read_rel(path: Path, options: Options) -> Labelled:
    """PLINK's text, in any of its shapes: triangle, square, or square with zeros above."""
    from eigenspike.files.delimited import read_text

    people, values = _people(path, options), read_text(path, replace(options, layout="matrix", header=False)).values
    if people and values.shape != (len(people), len(people)):
        raise ValueError(
            f"it has {len(values):,} rows, but {companion(path, '.id').name} lists {len(people):,} people."
        )
    return Labelled(_filled(values) if len(values) == values.shape[1] else values, people)


def refuse_companion(path: Path, options: Options) -> Labelled:
    raise ValueError("it only goes with the matrix. Give the file that ends in .grm.bin, .grm.gz or .rel.")


def _people(path: Path, options: Options) -> Labels | None:
    """Family and individual, or the individual alone where PLINK 2 left families out."""
    ids = companion(path, ".id")
    if not ids.is_file():
        return None
    lines = enumerate(ids.read_text(encoding=options.encoding).split("\n"), start=1)
    rows = {number: line.split() for number, line in lines if line.strip() and not line.startswith(("#FID", "#IID"))}
    width = len(next(iter(rows.values()), []))
    for number, cells in rows.items():
        if len(cells) != width:
            raise ValueError(f"line {number} of {ids.name} is ragged: it has {len(cells)} cells, not {width}.")
    if not rows:
        raise ValueError(f"{ids.name} lists nobody.")
    people = [tuple(cells[:2]) if width > 1 else cells[0] for cells in rows.values()]
    return require_distinct(people, f"{ids.name}, lines", list(rows))


def _side(entries: int) -> int:
    """The smallest n whose triangle holds this many entries."""
    return (isqrt(8 * max(entries, 1) - 7) + 1) // 2


def _filled(square: Any) -> Any:
    """PLINK's square0 leaves zeros above the diagonal."""
    if any(row[i + 1 :].any() for i, row in enumerate(square)):
        return square
    return square + np.tril(square, -1).T
