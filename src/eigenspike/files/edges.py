"""Edge lists: two nodes a row, by number or by name, and perhaps a weight."""

import logging
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from eigenspike.arrays import Array
from eigenspike.denoising.records import Labelled, Labels
from eigenspike.files.cells import Row, is_missing, is_whole, is_word, number, numbers
from eigenspike.files.labels import as_text, from_cells
from eigenspike.files.options import Decimal, Options
from eigenspike.limits import require_rows

_NODE = r"(node|vertex|v|var|gene|protein|interactor|id|iid|name|user|item|bin|word|team)"
_SOURCE = re.compile(rf"(source|src|from)({_NODE}|nodeid)?|{_NODE}[1ax](id)?|row|[iu]")
_TARGET = re.compile(rf"(target|tgt|dst|dest|destination|to)({_NODE}|nodeid)?|{_NODE}[2by](id)?|col|column|[jv]")
_WEIGHT = re.compile(r"weights?|value|count|score|combinedscore|freq|w")
_ATTRIBUTE = re.compile(r"'weight': (?:np\.\w+\()?([^,})]+)")


class Columns(NamedTuple):
    """Where the edges are: their first line, how many cells a row has, and which cells matter."""

    line: int
    width: int
    source: int
    target: int
    weight: int | None
    numbered: bool


def find_columns(head: list[Row], options: Options, certain: bool = False) -> Columns | None:
    """The columns of an edge list, or None if these rows begin a matrix or a table of observations."""
    if options.samples or options.layout == "matrix":
        return None
    certain = certain or options.layout != "auto"
    rows = [Row(row.line, _trimmed(row.cells)) for row in head if _trimmed(row.cells)]
    if not certain and len(rows) == 3 and not rows[0].cells[0] and len(rows[0].cells) == 3:
        return None  # a 2 × 2 matrix with labels
    for row, below in pairwise(rows):
        if options.header is not False and (named := _named_columns(row.cells)) and not _repeats_below(row, rows):
            body = rows[rows.index(below) :]
            if certain or _are_nodes(body, *named[:2]):
                return _columns(body, len(row.cells), *named)
    if len(rows) == 1 and options.header is not False and _named_columns(rows[0].cells):
        raise ValueError("it has a header and no edges.")
    rows = [row for row in rows if not _is_comment(row.cells)]
    widths = [len(row.cells) for row in rows[len(rows) // 2 :]]
    width = max(widths, key=widths.count, default=0)
    if width < 2 or (not certain and (width > 3 or _is_small_matrix(rows, width))):
        if certain:
            raise ValueError("an edge list needs two nodes on each line.")
        return None
    start = next(i for i, row in enumerate(rows) if len(row.cells) == width or not is_word(row.cells[0]))
    rows = rows[start:]
    if len(rows) > 1 and (_is_header(rows) if options.header is None else options.header):
        rows = rows[1:]
    if not certain and not _are_nodes(rows, 0, 1):
        return None
    return _columns(rows, width, 0, 1, 2 if width > 2 else None)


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
    matrix = csr_array((weights, (nodes[:, 0].astype(np.int32), nodes[:, 1].astype(np.int32))), shape=(n, n))
    return Labelled(matrix if options.symmetrize else _undirected(matrix, labels), labels)


def _trimmed(cells: list[str]) -> list[str]:
    """Cells without empty ones at the end, and with NetworkX's {'weight': 2} in one piece."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) > 2 and cells[2].startswith("{") and cells[-1].endswith("}"):
        weight = _ATTRIBUTE.search(" ".join(cells[2:]))
        return [*cells[:2], weight[1] if weight else "1"]
    return cells


def _is_comment(cells: list[str]) -> bool:
    """A remark, which a hashtag at one end of an edge is not."""
    return cells[0].startswith(("# ", "% ")) or (cells[0].startswith(("#", "%", "```")) and len(cells) == 1)


def _named_columns(cells: list[str]) -> tuple[int, int, int | None] | None:
    """The source, target and weight under a header that names them."""
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells[:30]]
    source, target, weight = (
        [i for i, name in enumerate(names) if kind.fullmatch(name)] for kind in (_SOURCE, _TARGET, _WEIGHT)
    )
    if len(source) != 1 or len(target) != 1 or not all(is_word(cell) for cell in cells if cell):
        return None
    others = [i for i, name in enumerate(names) if name and i not in source + target]
    if len(others) > 1 and not weight and not names[source[0]].startswith(("source", "src", "from")):
        return None  # more likely the variables of a table, such as V1, V2, V3
    return source[0], target[0], weight[0] if weight else others[0] if len(others) == 1 else None


def _repeats_below(header: Row, rows: list[Row]) -> bool:
    """A name that comes again in a later row is a node's or a variable's, not a column's."""
    names = set(header.cells) - {""}
    return any(names & set(row.cells) for row in rows if row.line > header.line)


def _is_small_matrix(rows: list[Row], width: int) -> bool:
    """Whether so few rows are better read as a matrix of up to 3 × 3, or as its triangle."""
    numeric = [not any(map(is_word, row.cells)) for row in rows]
    triangle = [len(row.cells) for row in rows] == list(range(1, len(rows) + 1))
    return triangle or (sum(numeric) == width and all(numeric[-width:]))


def _is_header(rows: list[Row]) -> bool:
    """A first row with a word where every later one has a number."""
    later = zip(*(row.cells for row in rows[1:]), strict=False)
    numeric = [cell for cell, column in zip(rows[0].cells, later, strict=False) if not any(map(is_word, column))]
    return bool(numeric) and all(map(is_word, rows[0].cells))


def _are_nodes(rows: list[Row], source: int, target: int) -> bool:
    """Nodes are whole numbers, or names in both columns; dates beside counts, or measurements, are not."""
    ends = [[cell for row in rows for cell in row.cells[i : i + 1]] for i in (source, target)]
    named = [2 * sum(map(is_word, cells)) > len(cells) for cells in ends]
    return (
        all(is_word(cell) or is_missing(cell) or is_whole(cell) for cell in ends[0] + ends[1]) and named[0] == named[1]
    )


def _columns(rows: list[Row], width: int, source: int, target: int, weight: int | None) -> Columns | None:
    if weight is not None and all(is_word(cell) for row in rows for cell in row.cells[weight : weight + 1]):
        weight = None  # a kind of edge, such as Gephi's Type
    ends = [row.cells[i] for row in rows for i in (source, target) if i < len(row.cells)]
    return Columns(rows[0].line, width, source, target, weight, 2 * sum(map(is_whole, ends)) > len(ends))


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
        if line < columns.line or not (cells := _trimmed(raw)) or _is_comment(cells):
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
            f"{matrix[j, i]:g}. Pass --symmetrize max to link nodes that either direction links, or sum or mean."
        )
    return matrix if not gaps.nnz else (matrix + reverse) / 2
