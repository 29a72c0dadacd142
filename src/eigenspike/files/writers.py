"""Results in the formats that other tools read. Each file is written whole or not at all."""

import csv
import gzip
import io
import logging
import os
import re
import shutil
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from eigenspike.atomic import atomic_path
from eigenspike.files.kinship import companion
from eigenspike.files.labels import Individual, as_text, require_distinct, to_cell
from eigenspike.files.sources import optional, plain_name
from eigenspike.labelled import component_names

if TYPE_CHECKING:
    from eigenspike.denoising.records import Denoised

TABLE_ENDINGS = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
COMPONENT_ENDINGS = (*TABLE_ENDINGS, ".eigenvec")
ARRAY_ENDINGS = (*TABLE_ENDINGS, ".npy", ".parquet")
MATRIX_ENDINGS = (*ARRAY_ENDINGS, ".grm.bin")

Names: TypeAlias = Sequence[Hashable] | None
Rows: TypeAlias = ArrayLike | Iterator[NDArray[Any]]  # a whole array, or blocks of its rows in order


def require_ending(path: Path, endings: tuple[str, ...]) -> None:
    if not path.name.lower().endswith(endings):
        raise ValueError(f"Cannot write {path}: its name must end in one of {', '.join(endings)}.")
    if path.suffix.lower() == ".parquet":
        try:
            optional("pyarrow", "parquet")
        except ValueError as error:
            raise ValueError(f"Cannot write {path}: {error}") from error


def written_with(path: Path) -> list[Path]:
    """Every file that writing a matrix to this path makes."""
    return (
        [path, companion(path, ".id"), companion(path, ".N.bin")] if plain_name(path).endswith(".grm.bin") else [path]
    )


def write_components(record: "Denoised", path: str | os.PathLike[str]) -> None:
    write_scores(record.components.vectors, record.labels, path)


def write_scores(scores: ArrayLike, labels: Names, path: str | os.PathLike[str]) -> None:
    """A row for each label and a column for each component: a table with a header, or PLINK's .eigenvec.

    With no components there is no .eigenvec, which PLINK would fail on, and an older one of that name is removed.
    """
    file, values = Path(path), np.asarray(scores)
    require_ending(file, COMPONENT_ENDINGS)
    names, rank = range(len(values)) if labels is None else labels, values.shape[1]
    if file.suffix.lower() != ".eigenvec":
        write_columns(values, labels, component_names(rank), file)
    elif not rank:
        message = "No component stands out from the noise, so there is nothing to adjust for: %s is not written%s."
        logging.getLogger("eigenspike").warning(message, file, ", and the older one is removed" * file.is_file())
        file.unlink(missing_ok=True)
    else:
        people = _people(names)
        header = ["#FID", "IID", "SID"][: len(people[0])] + [f"PC{k + 1}" for k in range(rank)]
        with _text_file(file) as text:
            text.write("\t".join(header) + "\n")
            rows = zip(people, values, strict=True)
            text.writelines("\t".join([*person, *map(repr, row.tolist())]) + "\n" for person, row in rows)


def write_columns(values: NDArray[Any], labels: Names, headings: Sequence[str], path: str | os.PathLike[str]) -> None:
    """A text table with a row for each label, which takes PLINK's columns if it is PLINK's."""
    require_ending(Path(path), TABLE_ENDINGS)
    names = range(len(values)) if labels is None else labels
    heading = _plink_heading(names)
    cells = names if len(heading) > 1 else [(name,) for name in names]
    _write_text(Path(path), [*(heading or ["label"]), *headings], cells, [values])


def write_loadings(loadings: ArrayLike, labels: Names, path: str | os.PathLike[str], alleles: Any = None) -> None:
    """A row for each variable and a column for each component. A marker also has its counted and its other allele."""
    file, values = Path(path), np.asarray(loadings)
    require_ending(file, TABLE_ENDINGS)
    names = range(len(values)) if labels is None else labels
    pairs = [()] * len(values) if alleles is None else alleles
    header = ["variable", *([] if alleles is None else ["allele", "other_allele"]), *component_names(values.shape[1])]
    _write_text(file, header, ((name, *pair) for name, pair in zip(names, pairs, strict=True)), [values])


def write_table(values: Rows, rows: Names, columns: Names, path: str | os.PathLike[str]) -> None:
    """A rectangular table, with its labels as text or Parquet, or without them as .npy."""
    file = Path(path)
    require_ending(file, ARRAY_ENDINGS)
    width, blocks = _blocks(values)
    _write_array(file, _counted(blocks, None if rows is None else len(rows), width), rows, columns or range(width))


def write_matrix(matrix: Rows, labels: Names, path: str | os.PathLike[str], markers: Path | None = None) -> None:
    """A symmetric matrix, as `write_table` would or as GCTA's three files. `markers` is an .N.bin to copy to those."""
    file = Path(path)
    require_ending(file, MATRIX_ENDINGS)
    n, blocks = _blocks(matrix)
    names, blocks = labels or range(n), _counted(blocks, n, n)
    if file.suffix.lower() == ".bin":
        _write_grm(file, blocks, names, markers)
    else:
        _write_array(file, blocks, names, names)


def _blocks(values: Rows) -> tuple[int, Iterator[NDArray[Any]]]:
    """The number of columns, and the blocks of rows."""
    blocks = map(np.asarray, values if isinstance(values, Iterator) else [values])
    first = next(blocks)
    return first.shape[1], chain([first], blocks)


def _counted(blocks: Iterator[NDArray[Any]], rows: int | None, width: int) -> Iterator[NDArray[Any]]:
    """The same blocks, and an error at their end if they do not make the whole, so that no part is kept."""
    seen = 0
    for block in blocks:
        if block.shape[1:] != (width,):
            raise ValueError(f"A block of shape {block.shape} does not continue a table of {width:,} columns.")
        seen += len(block)
        yield block
    if rows not in (None, seen):
        raise ValueError(f"The blocks hold {seen:,} rows, and there should be {rows:,}.")


def _write_array(path: Path, blocks: Iterator[NDArray[Any]], rows: Names, columns: Sequence[Hashable]) -> None:
    corner = " ".join(_plink_heading(rows)) if rows else ""
    labels = count() if rows is None else iter(rows)
    if path.suffix.lower() == ".npy":
        _write_npy(path, blocks)
    elif path.suffix.lower() == ".parquet":
        _write_parquet(path, blocks, labels, columns, corner)
    else:
        _write_text(path, [corner, *columns], ((label,) for label in labels), blocks)


def _write_npy(path: Path, blocks: Iterator[NDArray[Any]]) -> None:
    """NumPy pads a header so that the number of rows can be filled in afterwards."""
    first, rows = next(blocks), 0
    header = {"descr": npy.dtype_to_descr(first.dtype), "fortran_order": False, "shape": first.shape}
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        npy.write_array_header_1_0(file, header)
        for block in chain([first], blocks):
            file.write(np.ascontiguousarray(block, first.dtype).data)
            rows += len(block)
        file.seek(0)
        npy.write_array_header_1_0(file, header | {"shape": (rows, first.shape[1])})


def _write_parquet(
    path: Path, blocks: Iterator[NDArray[Any]], labels: Iterator[Hashable], columns: Sequence[Hashable], corner: str
) -> None:
    import pandas as pd

    arrow, parquet = (optional(module, "parquet") for module in ("pyarrow", "pyarrow.parquet"))
    with atomic_path(path) as scratch, scratch.open("wb") as file, ExitStack() as stack:
        writer = None
        for block in blocks:
            index = pd.Index([as_text(label) for _, label in zip(block, labels, strict=False)], name=corner or None)
            table = arrow.Table.from_pandas(pd.DataFrame(block, index, list(map(as_text, columns))))
            writer = writer or stack.enter_context(parquet.ParquetWriter(file, table.schema, use_dictionary=False))
            writer.write_table(table)


def _write_text(path: Path, header: Sequence[Any], labels: Iterable[Any], blocks: Iterable[NDArray[Any]]) -> None:
    delimiter = "\t" if plain_name(path).endswith(".tsv") else ","
    with _text_file(path) as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(map(to_cell, header))
        rows = zip(chain.from_iterable(blocks), labels, strict=False)  # the labels may be an endless count
        writer.writerows([*map(to_cell, label), *row.tolist()] for row, label in rows)


@contextmanager
def _text_file(path: Path) -> Iterator[IO[str]]:
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        zipped: Any = path.suffix.lower() == ".gz" and gzip.GzipFile(path.name, "wb", 6, file)  # its header names it
        with io.TextIOWrapper(zipped or file, encoding="utf-8", newline="") as text:
            yield text


def _write_grm(path: Path, blocks: Iterator[NDArray[Any]], labels: Sequence[Any], markers: Path | None) -> None:
    """GCTA also wants the number of markers behind each entry: the input's if it had them, and otherwise 1."""
    people = _people(labels)
    with ExitStack() as stack:
        counts, ids, values = (stack.enter_context(atomic_path(part)) for part in reversed(written_with(path)))
        lines = ["#FID\tIID\tSID\n"] * (len(people[0]) == 3) + ["\t".join(person) + "\n" for person in people]
        ids.write_text("".join(lines), encoding="utf-8", newline="")
        with values.open("wb") as file:
            file.writelines(row[: i + 1].astype("<f4").tobytes() for i, row in enumerate(chain.from_iterable(blocks)))
        if markers and markers.is_file() and markers.stat().st_size == values.stat().st_size:
            shutil.copyfile(markers, counts)
        else:
            with counts.open("wb") as file:
                file.writelines(np.ones(i + 1, dtype="<f4").tobytes() for i in range(len(people)))


def _plink_heading(labels: Sequence[Any]) -> list[str]:
    """The columns that these labels have in PLINK's files, if they are PLINK's."""
    if all(isinstance(label, Individual) for label in labels):
        return ["IID"]
    for size, kind in ((2, object), (3, str)):
        if all(isinstance(label, tuple) and len(label) == size for label in labels) and all(
            isinstance(part, kind) and " " not in str(part) for label in labels for part in label[:-1]
        ):
            return ["FID", "IID", "SID"][:size]
    return []


def _people(labels: Sequence[Any]) -> Sequence[Any]:
    """Family and individual, which cannot hold spaces. A label that is not PLINK's is both, as with --double-id."""
    size = len(_plink_heading(labels))
    parts = labels if size > 1 else [("0" if size else label, label) for label in labels]
    people = [tuple(re.sub(r"\s", "_", as_text(part)) or "_" for part in person) for person in parts]
    return require_distinct(people, "rows")
