"""Reading matrices, one module a format, and writing results."""

import logging
import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eigenspike.files.options import Options

if TYPE_CHECKING:
    from eigenspike.labelled import Labelled

# How a name ends, and the module and function that read it. Anything else is delimited text.
_READERS: dict[str | tuple[str, ...], tuple[str, str]] = {
    ".npy": ("numpy_files", "read_npy"),
    ".npz": ("numpy_files", "read_npz"),
    ".mat": ("matlab", "read_mat"),
    (".mtx", ".mm"): ("market", "read_mtx"),
    (".xlsx", ".xlsm"): ("excel", "read_xlsx"),
    (".grm.bin", ".rel.bin"): ("kinship", "read_binary"),
    ".grm": ("kinship", "read_pairs"),
    ".rel": ("kinship", "read_rel"),
    (".grm.id", ".rel.id", ".grm.n.bin"): ("kinship", "refuse_companion"),
    "": ("delimited", "read_text"),
}


def read(path: str | os.PathLike[str], **options: Any) -> "Labelled":
    """Read a symmetric matrix and its labels, ready for `denoise`. The end of the file's name gives its format.

    The options are `samples`, `symmetrize`, `key`, `layout`, `header`, `decimal` and `encoding`: see `Options`.
    """
    from eigenspike.files.shaping import correlation, square  # here, so that --help needs no NumPy
    from eigenspike.files.sources import plain_name, reading

    file, chosen = Path(path), Options(**options)
    module, reader = next(home for ending, home in _READERS.items() if plain_name(file).endswith(ending))
    with reading(file):
        logging.getLogger("eigenspike").info("Reading %s", file)
        found = getattr(import_module(f"{__name__}.{module}"), reader)(file, chosen)
        return correlation(found, chosen.samples) if chosen.samples else square(found, chosen.symmetrize)
