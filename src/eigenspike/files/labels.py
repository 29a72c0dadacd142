"""Labels as they are written in a file, and read back."""

import re
import unicodedata
from collections.abc import Hashable, Sequence

from eigenspike.labelled import Labels

PAIR = "FID IID"  # the heading of a column whose labels are each a family and an individual

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def is_integer(text: str) -> bool:
    """Whether the text is exactly how a whole number prints: 7, but not 007 or 7.0."""
    return _INTEGER.fullmatch(text) is not None


def as_text(label: Hashable) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def to_cell(label: Hashable) -> str | int:
    """A label for a CSV file, behind an apostrophe if a spreadsheet would run it as a formula."""
    if isinstance(label, int):
        return label
    text = as_text(label)
    return "'" + text if _FORMULA.match(text) else text


def from_cells(cells: Sequence[str]) -> list[Hashable]:
    """Undo `to_cell`. Labels that are all whole numbers become integers."""
    texts = [unicodedata.normalize("NFC", cell).strip() for cell in cells]
    if all(map(is_integer, texts)):
        return list(map(int, texts))
    return [text[1:] if text.startswith("'") and _FORMULA.match(text) else text for text in texts]


def require_distinct(labels: Sequence[Hashable], places: str, numbers: Sequence[int] | None = None) -> Labels:
    """The labels, unless one repeats. `numbers` says in which of the `places`, such as lines, each was found."""
    first: dict[Hashable, int] = {}
    for label, number in zip(labels, numbers or range(1, len(labels) + 1), strict=True):
        if label in first:
            raise ValueError(
                f"the label {as_text(label)[:60]!r} is a duplicate: it is in {places} {first[label]} and {number}. "
                "Rename or remove one."
            )
        first[label] = number
    return tuple(labels)
