"""Parquet files, whose columns have names and types: a table, a matrix or an edge list."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eigenspike.files import edges, tables
from eigenspike.files.cells import HEAD, Block, Cells, Row
from eigenspike.files.edge_layout import find_columns
from eigenspike.files.labels import as_text
from eigenspike.files.options import Options
from eigenspike.files.sources import SMALLER, optional
from eigenspike.labelled import Table
from eigenspike.limits import require_memory


def read_parquet(path: Path, options: Options) -> Table:
    with path.open("rb") as file:
        source = optional("pyarrow.parquet", "parquet").ParquetFile(file)
        count, width = source.metadata.num_rows, source.metadata.num_columns
        require_memory(32.0 * count * width, f"a table of {count:,} × {width:,}", SMALLER)
        frame = source.read(use_pandas_metadata=True).to_pandas()
    options, cells = replace(options, header=True), _Frame(frame)
    if columns := find_columns(cells.head, options):
        return edges.read_edges(cells, columns, options)
    if frame.index.nlevels > 1 and "IID" not in frame.index.names:  # the levels make one label
        cells = _Frame(frame.set_axis(list(map(as_text, frame.index))))
    return tables.read_cells(cells, options)


class _Frame(Cells):
    """The names are line 1 and the rows follow, after any index, as if the file were saved as CSV."""

    named = True

    def __init__(self, frame: pd.DataFrame) -> None:
        names, self.decimal = list(map(as_text, frame.columns)), "."
        if not frame.index.equals(pd.RangeIndex(len(frame))):
            names = [str(name or "") for name in frame.index.names] + names
            frame = frame.reset_index(allow_duplicates=True)
        frame = frame.set_axis(range(len(names)), axis=1).set_axis(range(2, len(frame) + 2))
        for j in frame.columns[[not isinstance(dtype, np.dtype) or dtype.kind not in "biuf" for dtype in frame.dtypes]]:
            column = frame[j]
            frame[j] = column.astype(float) if column.dtype.kind in "biuf" else _as_text(column)
        self._frame, rows = frame, frame.iloc[:HEAD].to_numpy(dtype=object).tolist()
        self.head = [Row(line, list(map(str, row))) for line, row in enumerate([names, *rows], start=1)]

    def blocks(self, start: int, texts: Collection[int]) -> Iterator[Block]:
        if len(rows := self._frame.loc[start:].copy(deep=False)):
            for j in texts:
                rows[j] = _as_text(rows[j])
            yield rows, np.full(len(rows), rows.shape[1])


def _as_text(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A float32 is widened first, since its shortest text is another number in float64."""
    exact = column.astype(float) if column.dtype.kind == "f" else column
    return exact.astype(str).where(column.notna(), "")
