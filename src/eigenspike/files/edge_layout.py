"""Whether the first rows of a file begin an edge list, and if so which columns hold what."""

import re
from typing import NamedTuple

from eigenspike.files.cells import Row, is_missing, is_whole, is_word, number
from eigenspike.files.labels import counts, listed
from eigenspike.files.options import Options
from eigenspike.files.table_layout import with_corner
from eigenspike.files.triangles import is_rising
from eigenspike.limits import MAX_ROWS

_WIDEST = 100  # cells of a row that are looked at
_NODE = r"(node|vertex|v|var|gene|protein|interactor|id|iid|name|user|item|bin|word|team)"
_SOURCE = re.compile(rf"(source|src|from)({_NODE}|nodeid)?|{_NODE}[1ax](id)?|level0|row|[iu]")
_TARGET = re.compile(rf"(target|tgt|dst|dest|destination|to)({_NODE}|nodeid)?|{_NODE}[2by](id)?|level1|col|column|[jv]")
# Headings of a weight, from the surest down to those that a program gives to a column with no name.
_WEIGHTS = (
    "(edge)?weights?|wt?",
    ".*weight.*|combinedscore",
    "(value|count|score|strength|contact)s?|freq(uency)?|similarity|cor(r|relation)?|cov(ariance)?|kinship|[nrx]",
    r"(v|x|var|col|column)?\d?",
)


class Columns(NamedTuple):
    """Where the edges are: their first line, and which of a row's cells matter."""

    line: int
    names: list[str]  # a heading for each cell, which is empty if it has none
    ends: tuple[int, int]  # the columns of the source and the target
    weight: int | None
    numbered: bool  # the nodes are numbers, not names


def find_columns(head: list[Row], options: Options, certain: bool = False) -> Columns | None:
    """The columns of an edge list, or None if these rows begin a matrix or a table of observations."""
    certain = certain or options.layout != "auto" or options.weight is not None
    rows = [row._replace(cells=cells) for row in head if (cells := _trimmed(row))]
    if options.layout == "matrix" or (options.samples and not certain and not _says_edges(rows)):
        return None
    plain = [row for row in rows if not row.comment]
    if not certain and plain and not plain[0].cells[0] and len(plain) == len(plain[0].cells) <= 3:
        return None  # a small matrix with labels
    found = (options.header is not False and _by_heading(rows, certain)) or _by_position(plain, options.header, certain)
    if not found:
        return None
    names, body, ends = found
    nodes = _column(body, ends[0]) + _column(body, ends[1])
    numbered = 2 * sum(map(is_whole, nodes)) > len(nodes) and not any(re.match(r"0\d", node) for node in nodes)
    weight = _weight(names, body, ends, options.weight)
    return Columns(body[0].line, names, ends, weight, numbered and options.layout != "named-edges")


_Found = tuple[list[str], list[Row], tuple[int, int]]  # the headings, the edges, and the columns of their ends


def _by_heading(rows: list[Row], certain: bool) -> _Found | None:
    """Under a header that names a source and a target, in any order and among any other columns."""
    for index, header in enumerate(rows):
        body = [row for row in rows[index + 1 :] if not row.comment]
        names = _headings(header.cells, body)
        keys = list(map(_key, names))
        sources, targets = ([i for i, key in enumerate(keys) if kind.fullmatch(key)] for kind in (_SOURCE, _TARGET))
        if len(sources) != 1 or len(targets) != 1 or any(names[sources[0]] in row.cells for row in body):
            continue
        if not body and not index:
            raise ValueError("it has a header and no edges.")
        if header.comment and not (
            body and len(body[0].cells) == len(names) and all(row.comment for row in rows[:index])
        ):
            continue
        weighted = any(re.fullmatch("|".join(_WEIGHTS[:3]), key) for key in keys)
        plain = sum(map(bool, keys)) < 4 or weighted or keys[sources[0]].startswith(("source", "src", "from"))
        if body and (certain or (plain and _are_nodes(body, sources[0], targets[0]))):  # not V1 … V9
            return names, body, (sources[0], targets[0])
    return None


def _says_edges(rows: list[Row]) -> bool:
    """Whether a file that was expected to hold samples is headed as nothing but edges and their weights."""
    keys = [set(map(_key, row.cells)) - {""} for row in rows if not row.comment][:1]
    return any(len(row) <= 3 and ({"source", "target"} <= row or {"from", "to"} <= row) for row in keys)


def _by_position(rows: list[Row], header: bool | None, certain: bool) -> _Found | None:
    """The ends are the first two columns that neither number the rows nor are headed as a weight."""
    widths = [len(row.cells) for row in rows[len(rows) // 2 :]]
    width = max(widths, key=widths.count, default=0)
    if certain and width < 2:
        raise ValueError("an edge list needs two nodes on each line.")
    if not certain and (width not in (2, 3, 4) or _is_small_matrix(rows, width)):
        return None
    for start, row in enumerate(rows):  # past any title
        if len(names := _headings(row.cells, rows[start + 1 :])) == width or not is_word(row.cells[0] or "x"):
            break
    rows = rows[start:]
    headed = len(rows) > 1 and (_is_header(names, rows[1:]) if header is None else header)
    names, body = (names, rows[1:]) if headed else ([""] * width, rows)
    unnamed = not names[0] or names[0].lower() in ("id", "index")
    indexed = len(names) > 2 and unnamed and all(names[1:]) and _is_numbering(_column(body, 0))
    weights = [i for i, name in enumerate(names) if re.fullmatch("|".join(_WEIGHTS[:2]), _key(name))]
    ends = sorted(range(indexed, len(names)), key=weights.__contains__)[:2]
    narrow = len(names) <= 3 or (indexed and all(map(is_word, _column(body, ends[0]))))
    if len(ends) < 2 or not (certain or (narrow and _are_nodes(body, *ends))):
        return None
    return names, body, (ends[0], ends[1])


def _weight(names: list[str], body: list[Row], ends: tuple[int, int], chosen: str | None) -> int | None:
    """The column whose heading says that it is a weight, or else the first of numbers after the ends with none."""
    others = [i for i in range(len(names)) if i not in ends]
    if chosen is not None:
        found = [i for i in others if names[i] == chosen] or [i for i in others if str(i + 1) == str(chosen)]
        if not found and chosen != "none":
            choices = listed([*(names[i] or i + 1 for i in others), "none"])
            raise ValueError(f"it has no column {chosen!r}. Give --weight one of: {choices}.")
        return found[0] if found else None
    for kind in _WEIGHTS:
        found = [i for i in others if re.fullmatch(kind, _key(names[i])) and (names[i] or i > min(ends))]
        if kind != _WEIGHTS[0]:
            found = [i for i in found if 2 * sum(is_word(cell) or not cell for cell in _column(body, i)) < len(body)]
        if len(found) > 1 and kind != _WEIGHTS[-1]:
            raise ValueError(
                f"any of {listed([names[i] for i in found])} could be the weight. Choose one with --weight."
            )
        if found:
            return found[0]
    return None


def _is_small_matrix(rows: list[Row], width: int) -> bool:
    """Whether so few rows are a small matrix, or a triangle. Ones that could as well be edges are refused."""
    lengths = [len(row.cells) for row in rows]
    if any(is_rising(lengths[above:]) for above in range(3)):  # past any title and header
        return True
    numeric = [not any(map(is_word, row.cells)) for row in rows]
    if sum(numeric) != width or not all(numeric[-width:]) or width > 3:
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


def _is_header(names: list[str], body: list[Row]) -> bool:
    """Words above a column of numbers, or as pandas writes them: no headings for the nodes, or 0 and 1 above names."""
    above_numbers = any(not any(map(is_word, _column(body, i))) for i in range(len(names)))
    if above_numbers and all(map(is_word, filter(None, names))):
        return True
    return not names[0] or (counts(names) and all(map(is_word, _column(body, 0))))


def _are_nodes(rows: list[Row], source: int, target: int) -> bool:
    """Nodes are whole numbers, or names in both columns. Dates beside counts, or measurements, are not."""
    ends = _column(rows, source), _column(rows, target)
    named = {2 * sum(map(is_word, cells)) > len(cells) for cells in ends}
    return len(named) == 1 and all(is_word(cell) or is_missing(cell) or is_whole(cell) for cell in ends[0] + ends[1])


def _headings(cells: list[str], body: list[Row]) -> list[str]:
    """R's write.table gives its row numbers no heading."""
    numbered = len(cells) > 1 and all(map(is_word, cells)) and _is_numbering(_column(body, 0))
    return with_corner(cells, [row.cells for row in body]) if numbered else cells


def _is_numbering(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _trimmed(row: Row) -> list[str]:
    """Cells without empty ones at the end, or a comment's mark."""
    cells = [cell.strip() for cell in row.cells[row.comment and row.cells[0] in "#%" : _WIDEST]]
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _column(rows: list[Row], index: int) -> list[str]:
    return [row.cells[index] for row in rows if index < len(row.cells)]
