"""Values, labels and tables as text for a terminal or for HTML. Whatever a label holds, it stays text."""

from collections.abc import Hashable, Mapping, Sequence
from html import escape
from numbers import Real
from textwrap import fill
from typing import Any, TypeAlias

Rows: TypeAlias = Sequence[Mapping[str, Any]]


def printable(text: str) -> str:
    """Spell out control characters, which could move a terminal's cursor or reorder a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def label_text(label: Hashable, width: int = 60) -> str:
    """A row's name on one short line. A family and an individual are joined by a space, or shown once if the same."""
    text = printable(" ".join(dict.fromkeys(map(str, label))) if isinstance(label, tuple) else str(label))
    return text if len(text) <= width else text[: width - 1] + "…"


def table(rows: Rows) -> str:
    """Aligned columns under their keys: words to the left, numbers to the right."""
    columns = []
    for key, numeric in _columns(rows).items():
        cells = [printable(key), *(_cell(row.get(key)) for row in rows)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def html_table(rows: Rows) -> str:
    """The same table in HTML."""
    styles = {key: f"text-align:{'right' if numeric else 'left'}" for key, numeric in _columns(rows).items()}
    head = "".join(f'<th style="{style}">{escape(key)}</th>' for key, style in styles.items())
    lines = (
        "".join(f'<td style="{style}">{escape(_cell(row.get(key)))}</td>' for key, style in styles.items())
        for row in rows
    )
    return (
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(f'<tr>{line}</tr>' for line in lines)}</tbody></table>"
    )


def as_text(parts: Sequence[str | Rows]) -> str:
    """Paragraphs and tables, for a terminal."""
    return "\n\n".join(fill(part, 100) if isinstance(part, str) else table(part) for part in parts)


def as_html(parts: Sequence[str | Rows]) -> str:
    """The same for a notebook or a page."""
    blocks = (f"<p>{escape(part)}</p>" if isinstance(part, str) else html_table(part) for part in parts)
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _columns(rows: Rows) -> dict[str, bool]:
    """Each key, in order of appearance, and whether it holds a number."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: any(isinstance(row.get(key), Real) for row in rows) for key in keys}


def _cell(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.4g}"
    return "" if value is None else printable(str(value))
