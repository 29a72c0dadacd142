"""A group for each row of a matrix, read from the user's file."""

from collections.abc import Hashable
from pathlib import Path

from eigenspike.files.cells import MISSING
from eigenspike.files.delimited import Text
from eigenspike.files.labels import as_text, counts, from_cells
from eigenspike.files.options import Options
from eigenspike.files.sources import reading
from eigenspike.labelled import Labels


def read_groups(path: Path, labels: Labels | None, n: int, encoding: str = "utf-8-sig") -> list[str | None]:
    """Each row's group, or None where the file gives it none.

    A line holds a row's name and then its group; later columns are ignored, as are a header and names that the matrix
    lacks. A PLINK name may be its two columns, or the individual alone. Without names, a row is known by
    its position. Lines are taken in order if they hold only a group, or start with what cannot be the rows' names.
    """
    with reading(path):
        text = Text(path, Options(encoding=encoding))
        width = max((len(row.cells) for row in text.head if not row.comment), default=1)
        lines = [
            ["" if cell != cell else str(cell).strip() for cell in line]  # NaN is an empty cell
            for frame, _ in text.blocks(1, range(width))
            for line in frame.to_numpy().tolist()
        ]
        if width == 1:
            groups = _in_order(lines, 0, n)
        elif _are_in_order([line[0] for line in lines], labels, n):
            groups = _in_order(lines, 1, n)
        else:
            groups = _by_name(lines, labels or tuple(range(n)))
    return [None if group in MISSING else group for group in groups]


def _are_in_order(names: list[str], labels: Labels | None, n: int) -> bool:
    numbered = len(names) in (n, n + 1) and counts(names[-n:])
    if labels is None:
        return numbered or not all(name.isdecimal() for name in names[1:])
    return numbered and not any(
        as_text(part).isdecimal() for label in labels for part in (label if isinstance(label, tuple) else [label])
    )


def _in_order(lines: list[list[str]], column: int, n: int) -> list[str]:
    if len(lines) not in (n, n + 1):
        raise ValueError(f"it has {len(lines):,} lines for {n:,} rows. Give a line for each row, in order.")
    return [line[column] for line in lines[-n:]]


def _by_name(lines: list[list[str]], labels: tuple[Hashable, ...]) -> list[str]:
    """The name is whichever of the first columns matches the most rows."""
    whole = [as_text(label) for label in labels]
    individuals = [as_text(label[1]) for label in labels if isinstance(label, tuple) and len(label) > 1]
    ways = [(1, whole), (2, whole), *([(1, individuals)] if len(individuals) == len(labels) else [])]
    found: list[str] = []
    for size, names in ways:
        usable = [line for line in lines if len(line) > size]
        keys = map(as_text, from_cells([" ".join(line[:size]) for line in usable]))
        given: dict[str, str] = {}
        for key, line in zip(keys, usable, strict=True):
            if given.setdefault(key, line[size]) != line[size]:
                given[key] = ""  # A name with two groups has none.
        found = max(found, [given.get(name, "") for name in names], key=lambda groups: sum(map(bool, groups)))
    if not any(found):
        raise ValueError(
            f"no line starts with the name of a row, such as {whole[0][:60]!r}. Give each line a name and a group."
        )
    return found
