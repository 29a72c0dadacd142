"""Edge lists: two nodes a row, by number or by name, and perhaps a weight."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from eigenspike.arrays import Array
from eigenspike.files.cells import Row, is_whole, number, numbers
from eigenspike.files.edge_layout import Columns, edge_cells, is_comment
from eigenspike.files.labels import as_text, from_cells
from eigenspike.files.options import Decimal, Options
from eigenspike.labelled import Labelled, Labels
from eigenspike.limits import require_rows


def read_edges(
    columns: Columns, rows: Iterable[Row], decimal: Decimal, options: Options, frame: Callable[..., Any] | None = None
) -> Labelled:
    """A sparse matrix. `frame` reads a regular file quickly; any other goes row by row, which names each fault."""
    numbered, found = columns.numbered and options.layout != "named-edges", None
    if frame:
        with suppress(ValueError, OverflowError, TypeError, KeyError, Warning):
            found = _in_bulk(frame, columns, numbered)
    ends, weights = found or _row_by_row(rows, columns, decimal, numbered)
    nodes, labels = _by_name(ends) if ends.dtype == object else _by_number(ends)
    n = len(labels) if labels else int(nodes.max()) + 1
    logging.getLogger("eigenspike").info("Found %s edges among %s nodes", f"{len(nodes):,}", f"{n:,}")
    if labels and not columns.headed and options.header is None and np.count_nonzero(nodes < 2) == 2 and not numbered:
        message = "Line %d was read as an edge, though its nodes appear nowhere else. If it is a header, pass --header."
        logging.getLogger("eigenspike").warning(message, columns.line)
    matrix = csr_array((weights, (nodes[:, 0].astype(np.int32), nodes[:, 1].astype(np.int32))), shape=(n, n))
    return Labelled(matrix if options.symmetrize else _undirected(matrix, labels), labels)


def _in_bulk(frame: Callable[..., Any], columns: Columns, numbered: bool) -> tuple[Any, Array] | None:
    ends = [columns.source, columns.target]
    dtypes = dict.fromkeys(range(columns.width), object) | dict.fromkeys(ends, np.int64 if numbered else object)
    table = frame(columns.line, dtypes | ({} if columns.weight is None else {columns.weight: float}))
    nodes = table[ends].to_numpy()
    weights = np.ones(len(table)) if columns.weight is None else table[columns.weight].to_numpy()
    whole = nodes.dtype == np.int64 and nodes.min() >= 0 if numbered else (nodes != "").all()
    return (nodes, weights) if table.shape[1] == columns.width and whole and np.isfinite(weights).all() else None


def _row_by_row(rows: Iterable[Row], columns: Columns, decimal: Decimal, numbered: bool) -> tuple[Any, Array]:
    needed = max(columns.source, columns.target, columns.weight or 0) + 1
    ends: list[Any] = []
    weights = []
    for line, raw, _ in rows:
        if line < columns.line or not (cells := edge_cells(raw)) or is_comment(cells):
            continue
        if not needed <= len(cells) <= columns.width or not (cells[columns.source] and cells[columns.target]):
            count = sum(map(bool, cells))
            raise ValueError(f"line {line} is ragged: it has {count} cells where an edge has {columns.width}.")
        pair = cells[columns.source], cells[columns.target]
        if numbered and not (is_whole(pair[0]) and is_whole(pair[1])):
            raise ValueError(
                f"line {line} joins {pair[0][:60]!r} and {pair[1][:60]!r}, where the other nodes are whole numbers. "
                "Correct it, or pass --layout named-edges."
            )
        ends += [number(end, ".") for end in pair] if numbered else pair
        weight = (
            1.0 if columns.weight is None else numbers([cells[columns.weight]], decimal, line, columns.weight + 1)[0]
        )
        if not np.isfinite(weight):
            raise ValueError(f"the weight in line {line} is missing or infinite. Correct it, or remove the edge.")
        weights.append(weight)
    return np.array(ends, dtype=float if numbered else object).reshape(-1, 2), np.array(weights)


def _by_name(ends: Any) -> tuple[Any, Labels]:
    """Nodes in order of first appearance."""
    codes, names = pd.factorize(ends.ravel())
    merged, labels = pd.factorize(np.array(from_cells(names.tolist()), dtype=object))
    return merged[codes].reshape(-1, 2), tuple(labels)


def _by_number(ends: Any) -> tuple[Any, Labels | None]:
    """Numbers are positions, from 0 or from 1, so isolated nodes keep their rows; if few are used, they are names."""
    last = int(ends.max())
    require_rows(last, f"a matrix with node number {last}", "If the numbers are only names, pass --layout named-edges.")
    ends = ends.astype(np.int32)
    used = np.zeros(last + 1, dtype=bool)
    used[ends] = True
    if 10 * used.sum() < last:
        names = np.flatnonzero(used)
        return np.searchsorted(names, ends), tuple(names.tolist())
    return (ends, None) if used[0] else (ends - 1, tuple(range(1, last + 1)))


def _undirected(matrix: Any, labels: Labels | None) -> Any:
    """Each edge must be listed once, in either direction, or every edge in both."""
    reverse = matrix.T.tocsr()
    loops = matrix.diagonal()
    if matrix.astype(bool).multiply(reverse.astype(bool)).count_nonzero() == np.count_nonzero(loops):
        both = matrix + reverse
        if loops.any():
            both[np.flatnonzero(loops), np.flatnonzero(loops)] = loops[loops != 0]
        return both
    gaps = abs(matrix - reverse).tocoo()
    if gaps.nnz and gaps.data.max() > 1e-6 * abs(matrix).max():  # beyond the rounding of float32 or of six digits
        i, j = gaps.row[gaps.data.argmax()], gaps.col[gaps.data.argmax()]
        first, second = (as_text(labels[k] if labels else k)[:60] for k in (i, j))
        raise ValueError(
            f"the network is directed: {first} → {second} has weight {matrix[i, j]:g} but {second} → {first} has "
            f"{matrix[j, i]:g}. Pass --symmetrize max to link nodes that either direction links, or sum or mean. "
            "If it is a table of observations, pass --samples."
        )
    return matrix if not gaps.nnz else (matrix + reverse) / 2
