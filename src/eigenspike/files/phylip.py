"""PHYLIP's distance matrix, as Mash, mothur and others also write it.

The first line is the number of taxa. Each then has its name and its distances, which may run over several lines:
to all taxa, or only to the earlier or the later ones, with or without the diagonal.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eigenspike.arrays import Array
from eigenspike.files.cells import Row, is_word, number
from eigenspike.files.labels import require_distinct
from eigenspike.files.options import Options
from eigenspike.files.sources import SMALLER, open_file
from eigenspike.labelled import Table
from eigenspike.limits import require_memory

_NAME = 10  # characters that the strict form gives to a name, which may hold spaces or touch the first distance


def begins(head: list[Row]) -> bool:
    """Whether these rows are a count alone, and then names and their distances."""
    rows = [" ".join(row.cells).split() for row in head[:3]]
    if len(rows) < 3 or not all(rows) or not re.fullmatch(r"\d{1,9}", " ".join(rows[0])):
        return False
    n, first, second = int(rows[0][0]), rows[1], rows[2]
    if not is_word(first[0]):  # A bare triangle may start with a whole number too, but its next row has two cells.
        return n > 1 and (len(first), len(second)) in ((1, 2), (n + 1, n + 1)) and not any(map(is_word, second))
    own = any(number(cell, ".") == 0 for cell in first[1:4])  # the distance to itself, after a name of a few words
    return not is_word(second[-1]) and (own or (len(first), len(second)) in ((1, 2), (n, n - 1)))


def read_phylip(path: Path, options: Options) -> Table:
    with open_file(path, "rt", encoding=options.encoding) as file:
        (_, count), *lines = [(place, line) for place, line in enumerate(file, start=1) if line.strip()] or [(0, "")]
    if not count.strip().isdecimal():
        raise ValueError("its first line is not just the number of taxa, so it is no PHYLIP matrix of distances.")
    n = int(count)
    if not 0 < n <= len(lines):
        raise ValueError(f"it is truncated: it declares {n:,} taxa, and has {len(lines):,} more lines.")
    require_memory(16.0 * n * n, f"a matrix of {n:,} taxa", SMALLER)
    faults = []
    for strict in (False, True):
        for shape in ("square", "lower", "lower with diagonal", "upper", "upper with diagonal"):
            names: list[str] = []
            try:
                values = _matrix(iter(lines), n, shape, strict, names)
            except ValueError as fault:
                faults.append((bool(names), not strict, len(names), str(fault)))
            else:
                return Table(values, require_distinct(names, "rows"))
    raise ValueError(max(faults, key=lambda fault: fault[:3])[3])  # that of the plainest form that got furthest


def _matrix(lines: Iterator[tuple[int, str]], n: int, shape: str, strict: bool, names: list[str]) -> Array:
    """The distances, if the lines have this shape. Each taxon that is read is added to `names`."""
    rows, diagonal = [], shape.endswith("diagonal")
    for i in range(n):
        start, stop = (i + 1 - diagonal if "upper" in shape else 0), (i + diagonal if "lower" in shape else n)
        place, line = next(lines, (0, ""))
        if not line:
            raise ValueError(f"it is truncated: it declares {n:,} taxa, and has {i:,}.")
        if strict:
            name, cells = line[:_NAME], line[_NAME:].split()
        else:
            name, *rest = line.strip().split("\t" if "\t" in line.strip() or stop == start else None, 1)
            cells = "".join(rest).split()
            if stop == start and not is_word(name.split()[-1]) and " " in name:
                raise ValueError(f"line {place} has distances where only a name belongs.")
        while len(cells) < stop - start and (more := next(lines, (0, ""))[1].split()) and not is_word(more[0]):
            cells += more
        if len(cells) != stop - start:
            raise ValueError(
                f"line {place} is ragged or truncated: it has {len(cells):,} distances, not {stop - start:,}."
            )
        try:
            rows.append((slice(start, stop), np.array(cells, dtype=float)))
        except ValueError as error:
            raise ValueError(f"line {place} holds a distance that is not a number ({error}).") from None
        names.append(name.strip())
    if extra := next(lines, None):
        raise ValueError(f"line {extra[0]} is past its {n:,} taxa. If it holds several matrices, give each a file.")
    values = np.full((n, n), np.nan)
    np.fill_diagonal(values, 0.0)
    for row, (part, distances) in zip(values, rows, strict=True):
        row[part] = distances
    return values
