"""Whatever a user calls a table, as a source with names."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eigenspike.genotypes import Genotypes
from eigenspike.labelled import Labelled, Labels, Table
from eigenspike.limits import require_rows
from eigenspike.linalg.matrices import library_of
from eigenspike.networks.graphs import adjacency, is_graph
from eigenspike.tables.sources import ArraySource, BedSource, DaskSource, Source, SparseSource
from eigenspike.tables.survey import Survey

_MOST_NAMED = 5


def as_table(table: Any) -> Table:
    """The same table, with a `Source` for its values. Its shape and type are checked, but not its entries."""
    named_table = _with_names(table)
    return replace(named_table, values=_source(named_table.values))


def _with_names(table: Any) -> Table:
    if is_graph(table):
        table = adjacency(table, directed=True)
    if isinstance(table, Labelled):
        samples = table.table or Table(table.values, table.labels, table.labels, notes=table.notes)
        return replace(samples, file=table.file)
    if library_of(table) == "pandas":
        return _of_frame(table)
    if hasattr(table, "obs_names"):  # AnnData
        return Table(table.X, tuple(table.obs_names), tuple(table.var_names))
    return table if isinstance(table, Table) else Table(table)


def require_finite(found: Survey, columns: Labels | None) -> None:
    infinite = np.flatnonzero(np.isinf(found.lowest) | np.isinf(found.highest))
    if len(infinite):
        raise ValueError(
            f"The table has infinite entries, in {named('column', infinite, columns)}. If they stand for missing "
            "values, replace them with NaN; if they come from a logarithm of 0, pass the counts themselves."
        )


def named(noun: str, places: Sequence[int] | np.ndarray, labels: Sequence[Hashable] | None) -> str:
    """As in "column 3", or "7 columns: 'a', 'b', 'c', 'd', 'e' and 2 more"."""
    shown = [int(place) if labels is None else labels[place] for place in places[:_MOST_NAMED]]
    names = ", ".join(f"{str(name)!r:.60}" if isinstance(name, str) else f"{name!s:.60}" for name in shown)
    if len(places) == 1:
        return f"{noun} {names}"
    return f"{len(places):,} {noun}s: {names}" + f" and {len(places) - len(shown):,} more" * (len(places) > len(shown))


def _of_frame(frame: Any) -> Table:
    import pandas as pd

    if frame.ndim != 2:
        raise ValueError(
            "A Series is one sample or one variable, not a table. For one sample, pass series.to_frame().T."
        )
    frame, columns = frame.infer_objects(copy=False) if (frame.dtypes == "O").any() else frame, tuple(frame.columns)
    numeric = np.array([dtype.kind in "biufc" for dtype in frame.dtypes], bool)
    text = np.flatnonzero(~numeric)
    if len(text) and not numeric.any():
        raise ValueError("No column of the DataFrame holds numbers. Convert them, as with frame.apply(pd.to_numeric).")
    notes = (f"Left out for not holding numbers, {named('column', text, columns)}.",) if len(text) else ()
    frame = frame.iloc[:, numeric] if len(text) else frame
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        values = frame.sparse.to_coo()
    elif any(dtype.kind == "c" for dtype in dtypes) or (len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)):
        values = frame.to_numpy()
    else:
        values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    return Table(values, tuple(frame.index), tuple(frame.columns), tuple(columns[j] for j in text), notes=notes)


def _source(values: Any) -> Source:
    if isinstance(values, Source):
        return values
    if isinstance(values, Genotypes):
        return BedSource(values)
    if isinstance(values, str) or hasattr(values, "__fspath__"):
        raise ValueError(f"{values!r} is a path, not a table. Read it first: es.pca(es.read_table(path)).")
    if hasattr(values, "matvec"):
        raise ValueError("A LinearOperator does not show its entries. Pass the dense or sparse table itself.")
    library = library_of(values)
    if library not in ("scipy", "dask"):
        values = _array(values.detach().cpu() if library == "torch" else values)
    if len(values.shape) != 2 or not all(size > 0 for size in values.shape):
        raise ValueError(
            f"The table's shape is {values.shape}. Pass one with a row for each sample and a column for each variable."
        )
    if values.dtype.kind not in "biuf":
        raise ValueError(f"The table holds {values.dtype} values. Pass real numbers, with NaN for missing ones.")
    require_rows(max(values.shape), "The table, or its transpose,", "Fit a part of it, and transform the rest.")
    sources: dict[str, Any] = {"scipy": SparseSource, "dask": DaskSource}
    source: Source = sources.get(library, ArraySource)(values)
    return source


def _array(values: Any) -> Any:
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
    try:
        array = np.asarray(values)
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The table is not a grid of numbers ({error}). Pass rows of equal length, or a DataFrame."
        ) from None
