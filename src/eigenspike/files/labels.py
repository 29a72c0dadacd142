"""Labels as they are written in a file, and read back."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from eigenspike.labelled import Labels

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.])?id|#?[fis]id|index|name|label|sample|subject|date|timestamp|unnamed: \d+)|.*[a-z]I[Dd]"
)


class Individual(str):
    """The name of someone whom PLINK knows without a family. It matches them only under the family 0."""

    __slots__ = ()


def is_identifier(heading: str) -> bool:
    return len(heading) < 100 and _IDENTIFIER.fullmatch(heading) is not None


def counts(cells: Sequence[Hashable]) -> bool:
    """Whether these are 0, 1, 2, … or 1, 2, 3, …: a numbering, not data or names."""
    return any(all(str(cell).strip() == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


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


def from_cells(cells: Sequence[str], heading: str = "") -> list[Hashable]:
    """Undo `to_cell`. Labels that are all whole numbers become integers, unless their heading is PLINK's."""
    texts = [unicodedata.normalize("NFC", cell).strip() for cell in cells]
    texts = [text[1:] if text.startswith("'") and _FORMULA.match(text) else text for text in texts]
    if heading == "IID":
        return list(map(Individual, texts))
    if heading in ("FID IID", "FID IID SID"):
        return [tuple(text.split(" ", heading.count(" "))) for text in texts]
    return list(map(int, texts)) if all(map(is_integer, texts)) else list(texts)


def person(columns: Mapping[str, Sequence[str]]) -> Labels:
    """Labels from PLINK's columns FID, IID and SID. The sample's ID counts only where someone has several."""
    people = list(zip(columns.get("FID", ["0"] * len(columns["IID"])), columns["IID"], strict=True))
    if "SID" in columns and len(set(people)) < len(people):
        return tuple((*pair, sample) for pair, sample in zip(people, columns["SID"], strict=True))
    return tuple(people if "FID" in columns else map(Individual, columns["IID"]))


def listed(names: Sequence[Hashable]) -> str:
    shown = ", ".join(as_text(name)[:60] for name in names[:10])
    return shown if len(names) <= 10 else f"{shown} and {len(names) - 10:,} more"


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


def made_distinct(names: Iterable[str]) -> Labels:
    """Distinct names, by anndata's convention: a repeat of A is A-1."""
    taken, repeats = dict[str, None](), Counter[str]()
    for name in names:
        label = name
        while label in taken:
            repeats[name] += 1
            label = f"{name}-{repeats[name]}"
        taken[label] = None
    return tuple(taken)
