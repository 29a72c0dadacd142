"""Results in the formats that other tools read. Each file is written whole or not at all."""

import csv
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eigenspike.arrays import Array
from eigenspike.atomic import atomic_path
from eigenspike.denoising.records import Denoised
from eigenspike.files.kinship import companion
from eigenspike.files.labels import PAIR, as_text, require_distinct, to_cell
from eigenspike.files.sources import open_file, plain_name
from eigenspike.labelled import Labels

TABLE_ENDINGS = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
COMPONENT_ENDINGS = (*TABLE_ENDINGS, ".eigenvec")
MATRIX_ENDINGS = (*TABLE_ENDINGS, ".npy", ".grm.bin")


def require_ending(path: Path, endings: tuple[str, ...]) -> None:
    if not path.name.lower().endswith(endings):
        raise ValueError(f"Cannot write {path}: its name must end in one of {', '.join(endings)}.")


def written_with(path: Path) -> list[Path]:
    """Every file that writing a matrix to this path makes."""
    return (
        [path, companion(path, ".id"), companion(path, ".N.bin")] if plain_name(path).endswith(".grm.bin") else [path]
    )


def write_components(record: Denoised, path: str | os.PathLike[str]) -> None:
    """A row for each label and a column for each component: a table with a header, or PLINK's .eigenvec."""
    file, labels, vectors = Path(path), record.labels or range(record.n), record.components.vectors
    require_ending(file, COMPONENT_ENDINGS)
    numbers = range(1, record.rank + 1)
    names = [f"component_{k}" for k in numbers]
    if file.suffix.lower() == ".eigenvec":
        rows = zip(_people(labels), vectors, strict=True)
        with atomic_path(file) as scratch, scratch.open("w", encoding="utf-8", newline="") as text:
            text.write("\t".join(["#FID", "IID", *(f"PC{k}" for k in numbers)]) + "\n")
            text.writelines("\t".join([*person, *map(repr, row.tolist())]) + "\n" for person, row in rows)
    elif _are_pairs(labels):
        _write_table(file, ["FID", "IID", *names], labels, vectors)
    else:
        _write_table(file, ["label", *names], ((label,) for label in labels), vectors)


def write_matrix(
    matrix: ArrayLike, labels: Labels | None, path: str | os.PathLike[str], markers: Path | None = None
) -> None:
    """A symmetric matrix as a table, .npy or GCTA's three files. `markers` is an .N.bin to carry over to those."""
    file, matrix = Path(path), np.asarray(matrix)
    require_ending(file, MATRIX_ENDINGS)
    if file.suffix.lower() == ".npy":
        with atomic_path(file) as scratch, scratch.open("wb") as binary:
            np.save(binary, matrix)
    elif file.suffix.lower() == ".bin":
        _write_grm(matrix, labels or range(len(matrix)), file, markers)
    else:
        names = labels or range(len(matrix))
        _write_table(file, [PAIR if _are_pairs(names) else "", *names], ((name,) for name in names), matrix)


def _write_table(path: Path, header: Sequence[Any], labels: Iterable[Any], values: Array) -> None:
    delimiter = "\t" if plain_name(path).endswith(".tsv") else ","
    with atomic_path(path) as scratch, open_file(scratch, "wt", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(map(to_cell, header))
        writer.writerows([*map(to_cell, label), *row.tolist()] for label, row in zip(labels, values, strict=True))


def _write_grm(matrix: Array, labels: Sequence[Any], path: Path, markers: Path | None) -> None:
    """GCTA also wants the number of markers behind each entry: the input's if it had them, and otherwise 1."""
    people = _people(labels)
    with ExitStack() as stack:
        values, ids, counts = (stack.enter_context(atomic_path(part)) for part in written_with(path))
        ids.write_text("".join(f"{family}\t{person}\n" for family, person in people), encoding="utf-8", newline="")
        with values.open("wb") as file:
            file.writelines(row[: i + 1].astype("<f4").tobytes() for i, row in enumerate(matrix))
        if markers and markers.is_file() and markers.stat().st_size == values.stat().st_size:
            shutil.copyfile(markers, counts)
        else:
            with counts.open("wb") as file:
                file.writelines(np.ones(i + 1, dtype="<f4").tobytes() for i in range(len(matrix)))


def _are_pairs(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, tuple) and len(label) == 2 and " " not in str(label[0]) for label in labels)


def _people(labels: Sequence[Any]) -> Sequence[Any]:
    """Family and individual, which cannot hold spaces. A single label is both, as with PLINK's --double-id."""
    pairs = labels if _are_pairs(labels) else [(label, label) for label in labels]
    people = [tuple(re.sub(r"\s", "_", as_text(part)) or "_" for part in pair) for pair in pairs]
    return require_distinct(people, "rows")
