"""A sweep's file: its table as CSV, which gains a line as each cell finishes, and from which a sweep resumes."""

import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from eigenspike.atomic import atomic_path

FORMAT = "2"
# Format 1 has the same layout. Its prices are against weaker baselines, so its predictions have to be made again.
_OUTDATED = "1"
_STAMPS = ("cell", "sweep_format", "sweep_id")


class Journal:
    """A line holds a cell's settings, its results (numbers, then a note), its place, the format and the sweep's id."""

    def __init__(
        self, path: str | os.PathLike[str], identity: str, settings: Sequence[Mapping[str, Any]], results: Sequence[str]
    ) -> None:
        self._path, self._identity, self._settings = Path(path), identity, settings
        self._header = [*settings[0], *results, *_STAMPS]
        self.is_outdated = False

    def read(self) -> dict[int, list[Any]]:
        """The results of finished cells. A last line that a kill cut short is not one of them."""
        content = self._path.read_text(encoding="utf-8", errors="replace") if self._path.is_file() else ""
        if not content:
            return {}
        try:
            header, *lines = csv.reader(content[: content.rfind("\n")].split("\n"))
        except csv.Error:
            raise self._refusal("is not a sweep's file") from None
        if tuple(header[-len(_STAMPS) :]) != _STAMPS:
            raise self._refusal("is not a sweep's file")
        done = dict(self._parse(line, number) for number, line in enumerate(lines, start=2) if line)
        if header != self._header:
            raise self._refusal("holds a sweep over another grid")
        return done

    def rewrite(self, done: Mapping[int, Sequence[Any]]) -> None:
        """Replace the file, in one step, by these cells in the grid's order."""
        with atomic_path(self._path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(self._header)
            self._write(file, sorted(done.items()))

    def append(self, done: Mapping[int, Sequence[Any]]) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            self._write(file, done.items())

    def _write(self, file: TextIO, done: Iterable[tuple[int, Sequence[Any]]]) -> None:
        csv.writer(file, lineterminator="\n").writerows(
            [*self._settings[cell].values(), *(x if x == x else "" for x in results), cell, FORMAT, self._identity]
            for cell, results in done
        )

    def _parse(self, line: list[str], number: int) -> tuple[int, list[Any]]:
        damaged = self._refusal(f"is damaged at line {number}")
        if len(line) <= len(_STAMPS) or not line[-2].isdecimal():
            raise damaged
        *values, cell, version, identity = line
        self.is_outdated |= version == _OUTDATED
        if version not in (FORMAT, _OUTDATED):
            raise self._refusal(f"has format {version}, and this version of eigenspike reads up to format {FORMAT}")
        if identity != self._identity:
            raise self._refusal("holds a sweep over another grid, or with other models, options, n, trials or seed")
        if len(line) != len(self._header) or not (cell.isdecimal() and int(cell) < len(self._settings)):
            raise damaged
        try:
            *numbers, note = values[len(self._settings[0]) :]
            return int(cell), [*(float(number or "nan") for number in numbers), note]
        except ValueError:
            raise damaged from None

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self._path} {reason}. It is left as it was: move it away, or choose another file for out.")
