"""What every reader needs: opening a file, choosing among its parts, and naming it when reading fails."""

import gzip
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from eigenspike.limits import require_memory, require_rows

NO_TABLE = "it is a symmetric matrix, not a table of observations. Denoise it, with no --samples."
SMALLER = "If the size is right, store the matrix as .npy or .grm.bin, which are read from disk as needed."


def plain_name(path: Path) -> str:
    """The name that tells the format: in lower case, and without .gz."""
    return path.name.lower().removesuffix(".gz")


def open_file(path: Path, mode: str, **options: Any) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **options)  # type: ignore[no-any-return]


def optional(module: str, extra: str) -> Any:
    """A library that only some formats need."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ValueError(f"this format needs {module}. Run pip install 'eigenspike[{extra}]'.") from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name on any failure. Libraries raise errors of every type on a damaged file."""
    if not path.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.")
    if not path.is_file() and not path.is_dir():
        raise ValueError(f"Cannot read {path}: it is a pipe or a device. Give a file.")
    if path.is_file() and not path.stat().st_size:
        raise ValueError(f"Cannot read {path}: it is empty.")
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"Cannot read {path}: it is not text in the expected encoding. Save it as UTF-8, or pass --encoding, "
            "such as cp1252 or utf-16. A binary file is known by the end of its name, such as .npy, .xlsx or .parquet."
        ) from error
    except MemoryError as error:
        raise ValueError(f"Cannot read {path}: it claims more than fits in memory. {SMALLER}") from error
    except (PermissionError, FileNotFoundError):
        raise
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error
    except Exception as error:
        raise ValueError(f"Cannot read {path}: it is damaged, cut short or in another format ({error}).") from error


def choose(names: Collection[str], key: str | None, what: str) -> str:
    """The part of a file that was asked for, or its only one."""
    listed = ", ".join(map(repr, list(names)[:20]))
    if not names:
        raise ValueError(f"it has no {what} that holds a matrix.")
    if key is None and len(names) > 1:
        raise ValueError(f"it has more than one {what}: {listed}. Choose one with --key.")
    if key is not None and key not in names:
        raise ValueError(f"it has no {what} named {key!r} that holds a matrix. Give --key one of {listed}.")
    return next(iter(names)) if key is None else key


def require_shape(shape: tuple[int, ...]) -> None:
    """Refuse a size past the limit, or one whose vectors alone cannot fit: a fit holds some tens of them."""
    n, remedy = max(shape, default=0), "Check the file's header, or leave out the rows that are empty."
    require_rows(n, "the matrix that it describes", remedy)
    require_memory(8.0 * 20 * n, f"denoising its {n:,} rows", remedy)


def require_unzipped(path: Path, prefix: str = "") -> None:
    """Refuse a zip archive, or its members with this prefix, if they cannot fit once unpacked."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist() if member.filename.startswith(prefix))
    require_memory(size, "unpacking it", SMALLER)
