"""Whether the first rows of a file begin an edge list, and if so which columns hold what."""

import re
from typing import NamedTuple

from eigenspike.files.cells import Row, is_missing, is_whole, is_word, number
from eigenspike.files.options import Options
from eigenspike.limits import MAX_ROWS

_WIDEST = 100  # cells of a row that are looked at
_NODE = r"(node|vertex|v|var|gene|protein|interactor|id|iid|name|user|item|bin|word|team)"
_SOURCE = re.compile(rf"(source|src|from)({_NODE}|nodeid)?|{_NODE}[1ax](id)?|level0|row|[iu]")
_TARGET = re.compile(rf"(target|tgt|dst|dest|destination|to)({_NODE}|nodeid)?|{_NODE}[2by](id)?|level1|col|column|[jv]")
_WEIGHT = re.compile(r"weights?|value|count|score|combinedscore|freq|w")
_ATTRIBUTE = re.compile(r"'weight': (?:np\.\w+\()?([^,})]+)")


class Columns(NamedTuple):
    """Where the edges are: their first line, how many cells a row has, and which of those matter."""

    line: int
    width: int
    source: int
    target: int
    weight: int | None
    numbered: bool  # the nodes are numbers, not names
    headed: bool


def find_columns(head: list[Row], options: Options, certain: bool = False) -> Columns | None:
    """The columns of an edge list, or None if these rows begin a matrix or a table of observations."""
    if options.samples or options.layout == "matrix":
        return None
    certain = certain or options.layout != "auto"
    rows = [Row(row.line, cells) for row in head if (cells := edge_cells(row.cells[:_WIDEST]))]
    if not certain and rows and not rows[0].cells[0] and len(rows) == len(rows[0].cells) <= 3:
        return None  # a small matrix with labels
    named = None if options.header is False else _by_heading(rows, certain)
    return named or _by_position([row for row in rows if not is_comment(row.cells)], options.header, certain)


def edge_cells(cells: list[str]) -> list[str]:
    """Cells without empty ones at the end, and with NetworkX's {'weight': 2} as a plain weight."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) > 2 and cells[2].startswith("{") and cells[-1].endswith("}"):
        weight = _ATTRIBUTE.search(" ".join(cells[2:]))
        return [*cells[:2], weight[1] if weight else "1"]
    return cells


def is_comment(cells: list[str]) -> bool:
    """A remark, which a hashtag at one end of an edge is not."""
    return cells[0].startswith(("# ", "% ")) or (cells[0].startswith(("#", "%", "```")) and len(cells) == 1)


def _by_heading(rows: list[Row], certain: bool) -> Columns | None:
    """Under a header that names a source and a target, in any order and among any other columns."""
    for index, header in enumerate(rows):
        names, body = [re.sub(r"[\W_]", "", cell.lower()) for cell in header.cells], rows[index + 1 :]
        sources, targets, weights = (
            [i for i, name in enumerate(names) if kind.fullmatch(name)] for kind in (_SOURCE, _TARGET, _WEIGHT)
        )
        if len(sources) != 1 or len(targets) != 1 or any(header.cells[sources[0]] in row.cells for row in body):
            continue
        if not body and not index:
            raise ValueError("it has a header and no edges.")
        others = [i for i, name in enumerate(names) if name and i not in sources + targets]
        plain = len(others) < 2 or weights or names[sources[0]].startswith(("source", "src", "from"))  # not V1 … V9
        if body and (certain or (plain and _are_nodes(body, sources[0], targets[0]))):
            if not weights and len(others) == 1 and not any(map(is_word, _column(body, others[0]))):
                weights = others
            weight = weights[0] if weights else None
            numbered = _are_numbered(body, sources[0], targets[0])
            return Columns(body[0].line, len(names), sources[0], targets[0], weight, numbered, headed=True)
    return None


def _by_position(rows: list[Row], header: bool | None, certain: bool) -> Columns | None:
    """Source, target and perhaps weight, in that order."""
    widths = [len(row.cells) for row in rows[len(rows) // 2 :]]
    width = max(widths, key=widths.count, default=0)
    if certain and width < 2:
        raise ValueError("an edge list needs two nodes on each line.")
    if not certain and (width not in (2, 3) or _is_small_matrix(rows, width)):
        return None
    rows = rows[next(i for i, row in enumerate(rows) if len(row.cells) == width or not is_word(row.cells[0])) :]
    headed = len(rows) > 1 and (_is_header(rows) if header is None else header)
    body = rows[headed:]
    if not certain and not _are_nodes(body, 0, 1):
        return None
    return Columns(body[0].line, width, 0, 1, 2 if width > 2 else None, _are_numbered(body, 0, 1), headed)


def _is_small_matrix(rows: list[Row], width: int) -> bool:
    """Whether so few rows are a matrix of up to 3 × 3, or a triangle. Ones that could as well be edges are refused."""
    if [len(row.cells) for row in rows] == list(range(1, len(rows) + 1)):
        return True
    numeric = [not any(map(is_word, row.cells)) for row in rows]
    if sum(numeric) != width or not all(numeric[-width:]):
        return False
    values = [tuple(number(cell, ".") or 0.0 for cell in row.cells) for row in rows[-width:]]
    if all(len(row.cells) == width and all(map(is_whole, row.cells[:2])) for row in rows[-width:]) and (
        values != list(zip(*values, strict=True)) or max(max(row[:2]) for row in values) > MAX_ROWS
    ):
        raise ValueError(
            f"it could be {width} edges, or a {width} × {width} matrix that is not symmetric or has huge entries. "
            "Pass --layout edges, or --layout matrix and if need be --symmetrize."
        )
    return True


def _is_header(rows: list[Row]) -> bool:
    """Words above a column of numbers, or no headings for the nodes, as pandas writes a stacked table."""
    first = rows[0].cells
    above_numbers = any(not any(map(is_word, _column(rows[1:], i))) for i in range(len(first)))
    return (above_numbers and all(map(is_word, first))) or not any(first[:2])


def _are_nodes(rows: list[Row], source: int, target: int) -> bool:
    """Nodes are whole numbers, or names in both columns. Dates beside counts, or measurements, are not."""
    ends = _column(rows, source), _column(rows, target)
    named = {2 * sum(map(is_word, cells)) > len(cells) for cells in ends}
    return len(named) == 1 and all(is_word(cell) or is_missing(cell) or is_whole(cell) for cell in ends[0] + ends[1])


def _are_numbered(rows: list[Row], source: int, target: int) -> bool:
    ends = _column(rows, source) + _column(rows, target)
    return 2 * sum(map(is_whole, ends)) > len(ends) and not any(re.match(r"0\d", end) for end in ends)


def _column(rows: list[Row], index: int) -> list[str]:
    return [row.cells[index] for row in rows if index < len(row.cells)]
