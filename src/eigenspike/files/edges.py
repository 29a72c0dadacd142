"""Edge lists: two nodes a row, by number or by name, and perhaps a weight."""

import logging
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from eigenspike.arrays import Array, Indices
from eigenspike.files.cells import Cells, not_a_number, numbers
from eigenspike.files.edge_layout import Columns
from eigenspike.files.labels import as_text, from_cells, listed
from eigenspike.files.options import Decimal, Options
from eigenspike.labelled import Labels, Table
from eigenspike.limits import require_rows


def read_edges(cells: Cells, columns: Columns, options: Options) -> Table:
    """A sparse matrix. The notes say which column gave the weights."""
    blocks = cells.blocks(columns.line, () if columns.numbered else columns.ends)
    ends, weights = map(np.concatenate, zip(*(_edges(*block, columns, cells.decimal) for block in blocks), strict=True))
    if not len(ends):
        raise ValueError("it holds no edges.")
    nodes, labels = _by_number(ends) if columns.numbered else _by_name(ends)
    n = len(labels) if labels else int(nodes.max()) + 1
    logging.getLogger("eigenspike").info("Found %s edges among %s nodes", f"{len(nodes):,}", f"{n:,}")
    if not columns.numbered and not any(columns.names) and options.header is None and np.count_nonzero(nodes < 2) == 2:
        message = "Line %d was read as an edge, though its nodes appear nowhere else. If it is a header, pass --header."
        logging.getLogger("eigenspike").warning(message, columns.line)
    matrix = csr_array((weights, (nodes[:, 0].astype(np.int32), nodes[:, 1].astype(np.int32))), shape=(n, n))

    names = [name or (f"column {i + 1}" if i > columns.ends[0] else "") for i, name in enumerate(columns.names)]
    weight = "" if columns.weight is None else names[columns.weight] or "column 1"
    left_out = [name for i, name in enumerate(names) if name and i not in (*columns.ends, columns.weight)]
    if cells.attributes:
        weight = weight and ("weight" if "weight" in cells.attributes else "")
        left_out = [name for name in cells.attributes if name != weight]
    notes = [f"The edges' weights are from {weight}." if weight else "Each edge has weight 1."]
    notes += [f"Left out: {listed(left_out)}."] if left_out else []
    matrix = matrix if options.symmetrize else _undirected(matrix, labels, or_directed=bool(options.samples))
    return Table(matrix, labels, labels, tuple(left_out), notes=tuple(notes))


def _edges(frame: pd.DataFrame, lengths: Indices, columns: Columns, decimal: Decimal) -> tuple[Any, Array]:
    """The ends and weights in a block of rows. The first fault is named with its line."""
    width, pair = len(columns.names), list(columns.ends)
    frame = frame.reindex(columns=range(max(width, frame.shape[1])))
    filled = np.array([pd.notna(cells) & (cells != "") for cells in (frame[j].to_numpy() for j in frame)])
    if not (used := np.any(filled, axis=0)).all():  # rows of bare separators
        frame, lengths, filled = frame.take(np.flatnonzero(used)), lengths[used], filled[:, used]
    ragged = ~filled[pair].all(axis=0) | filled[width:].any(axis=0) | (lengths <= (columns.weight or 0))
    for i in np.flatnonzero(ragged)[:1]:
        raise ValueError(
            f"line {frame.index[i]} is ragged: it has {filled[:, i].sum()} cells where an edge has {width}."
        )
    ends = np.array([numbers(frame[j], decimal)[0] if columns.numbered else frame[j].to_numpy(object) for j in pair])
    odd = columns.numbered and ~((ends >= 0) & (np.floor(ends) == ends) & (ends < np.inf)).all(axis=0)
    for i in np.flatnonzero(odd)[:1]:
        first, second = (str(frame[j].iloc[i]).removesuffix(".0")[:60] for j in pair)
        raise ValueError(
            f"line {frame.index[i]} joins {first!r} and {second!r}, where the other nodes are whole numbers. "
            "Correct it, or pass --layout named-edges."
        )
    if columns.weight is None:
        return ends.T, np.ones(len(frame))
    weights, words = numbers(frame[columns.weight], decimal)
    if len(words):
        raise not_a_number(words.index[0], columns.weight, words.iloc[0])
    if not np.isfinite(weights).all():
        line = frame.index[~np.isfinite(weights)][0]
        raise ValueError(f"the weight in line {line} is missing or infinite. Correct it, or remove the edge.")
    return ends.T, weights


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


def _undirected(matrix: Any, labels: Labels | None, or_directed: bool) -> Any:
    """Each edge is listed once, in either direction, or every edge in both. Any other network is directed."""
    reverse = matrix.T.tocsr()
    loops = matrix.diagonal()
    if matrix.astype(bool).multiply(reverse.astype(bool)).count_nonzero() == np.count_nonzero(loops):
        both = matrix + reverse
        if loops.any():
            both[np.flatnonzero(loops), np.flatnonzero(loops)] = loops[loops != 0]
        return both
    gaps = abs(matrix - reverse).tocoo()
    if gaps.nnz and gaps.data.max() > 1e-6 * abs(matrix).max():  # beyond the rounding of float32 or of six digits
        if or_directed:
            return matrix
        i, j = gaps.row[gaps.data.argmax()], gaps.col[gaps.data.argmax()]
        first, second = (as_text(labels[k] if labels else k)[:60] for k in (i, j))
        raise ValueError(
            f"the network is directed: {first} → {second} has weight {matrix[i, j]:g} but {second} → {first} has "
            f"{matrix[j, i]:g}. Pass --symmetrize max to link nodes that either direction links, or sum or mean. "
            "If it is a table of observations, pass --samples."
        )
    return matrix if not gaps.nnz else (matrix + reverse) / 2
