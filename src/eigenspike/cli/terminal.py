"""What the commands print: tables and JSON on standard output, errors and progress on standard error."""

import json
import logging
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any

from eigenspike.display.text import printable, table


def print_error(error: BaseException) -> None:
    """Print an error's message, which may quote a user's file, without its control characters."""
    message = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}."
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def print_json(result: object) -> None:
    """Print one strict JSON value. Arrays become lists, dataclasses objects, and NaN and infinity null."""
    print(json.dumps(_plain(result), allow_nan=False))


def print_table(rows: Sequence[Mapping[str, Any]], title: str | None = None) -> None:
    """Print dictionaries as rows under their keys. Floats show four digits, and None shows nothing."""
    print(*([title] if title else []), table(rows), sep="\n")


@contextmanager
def progress() -> Iterator[None]:
    """Show the latest log message beside a spinner on a terminal, and a line for each elsewhere. Warnings stay."""
    logger, handler = logging.getLogger("eigenspike"), logging.Handler()
    with _spinner() as spin:

        def show(record: logging.LogRecord) -> None:
            message = printable(record.getMessage())
            if spin and record.levelno < logging.WARNING:
                spin(message)
            else:
                print(message, file=sys.stderr)

        handler.emit = show  # type: ignore[method-assign]
        level = logger.level
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            logger.setLevel(level)
            logger.removeHandler(handler)


@contextmanager
def _spinner() -> Iterator[Callable[[str], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task("Starting")
        yield lambda message: display.update(task, description=message)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "columns"):
        return _plain(value.to_dict("records"))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, Iterable) else str(value)
