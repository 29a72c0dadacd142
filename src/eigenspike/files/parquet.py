"""Parquet files, whose columns have names and types: a table, a matrix or an edge list."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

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
    """The names are line 1 and the rows follow, as if the file were saved as CSV."""
    with path.open("rb") as file:
        source = optional("pyarrow.parquet", "parquet").ParquetFile(file)
        count, width = source.metadata.num_rows, source.metadata.num_columns
        require_memory(32.0 * count * width, f"a table of {count:,} × {width:,}", SMALLER)
        frame = source.read(use_pandas_metadata=True).to_pandas()
    names = list(map(as_text, frame.columns))
    if not frame.index.equals(pd.RangeIndex(count)):
        levels = [str(name or "") for name in frame.index.names]
        if (
            levels == ["FID", "IID"]
            or len(levels) == 1
            or find_columns([Row(1, levels + names), Row(2, ["a"] * width)], options)
        ):
            names, frame = levels + names, frame.reset_index(allow_duplicates=True)
        else:
            names, frame = (
                ["", *names],
                frame.set_axis(list(map(as_text, frame.index))).reset_index(allow_duplicates=True),
            )
    frame = frame.set_axis(range(len(names)), axis=1).set_axis(range(2, count + 2))
    for j in frame.columns[[not isinstance(dtype, np.dtype) or dtype.kind not in "biuf" for dtype in frame.dtypes]]:
        column = frame[j]
        frame[j] = column.astype(float) if column.dtype.kind in "biuf" else column.astype(str).where(column.notna(), "")
    rows = frame.iloc[:HEAD].to_numpy(dtype=object).tolist()
    head = [Row(line, list(map(str, row))) for line, row in enumerate([names, *rows], start=1)]
    cells, options = (
        Cells(head, options.decimal or ".", partial(_blocks, frame), named=True),
        replace(options, header=True),
    )
    columns = find_columns(head, options)
    return edges.read_edges(cells, columns, options) if columns else tables.read_cells(cells, options)


def _blocks(frame: pd.DataFrame, start: int, texts: Collection[int]) -> Iterator[Block]:
    if len(rows := frame.loc[start:]):
        yield rows.astype({j: str for j in texts if j in rows}), np.full(len(rows), rows.shape[1])
