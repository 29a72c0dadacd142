"""Reading matrices and tables, one module a format, and writing results."""

import logging
import os
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eigenspike.files.options import Options

if TYPE_CHECKING:
    from eigenspike.labelled import Labelled, Table

_PLINK = "(rel|king|dist|mdist|mibs|ld)"

# How a name ends, and the module and function that read it. Anything else is text.
_READERS = {
    "npy": ("numpy_files", "read_npy"),
    "npz": ("numpy_files", "read_npz"),
    "mat": ("matlab", "read_mat"),
    "mtx|mm": ("market", "read_mtx"),
    "xlsx|xlsm": ("excel", "read_xlsx"),
    "parquet|pq": ("parquet", "read_parquet"),
    "phy|phylip": ("phylip", "read_phylip"),
    rf"(grm|{_PLINK})\.bin": ("kinship", "read_binary"),
    "grm": ("kinship", "read_pairs"),
    _PLINK: ("kinship", "read_rows"),
    "bed": ("bed", "read_bed"),
    "h5ad": ("single_cell", "read_h5ad"),
}

# Files that would be misread as text, and what to do instead.
_REFUSED = {
    rf"(grm|{_PLINK})\.id|grm\.n\.bin": "it only goes with the matrix. Give the matrix's own file.",
    "fam|bim": "it only goes with the genotypes. Give the file that ends in .bed.",
    rf"(grm|{_PLINK})(\.bin|\.n\.bin)?\.\d+": "it is a piece from PLINK's --parallel. Join them in order, with cat.",
    "zst": "it is compressed with Zstandard. Unpack it first, with zstd -d or plink2 --zst-decompress.",
    "kin0|genome": "it is PLINK's report on pairs, not a matrix. Write one with plink2 --make-king.",
    "pgen|pvar|psam|vcf|bcf|bgen|ped|tped|traw": "these genotypes are not read. Convert them with plink2 --make-bed.",
    "h5|hdf5|loom": "of HDF5 files, only .h5ad is read. Convert it, or for 10x give the folder that holds matrix.mtx.",
    "xls|xlsb|ods": "this kind of workbook is not read. Save it as .xlsx or CSV.",
}


def read(path: str | os.PathLike[str], **options: Any) -> "Labelled":
    """Read a symmetric matrix and its labels, ready for `denoise`. The end of the file's name gives its format.

    Parameters
    ----------
    path
        Text (a matrix, a triangle, an edge list or PHYLIP), .xlsx, .parquet, .npy, .npz, .mtx, .mat, or a matrix of
        GCTA's or PLINK's, such as .grm.bin, .rel, .king or .dist.
    **options
        `samples="rows"` or `"columns"` takes the correlation of a table of observations. `symmetrize` joins the two
        directions of a network. `key` names an array or a sheet, and `weight` an edge list's column. `layout`,
        `header`, `diagonal`, `decimal` and `encoding` say what the file does not: an error asks for them.

    Returns
    -------
    Labelled
        Its `values` and `labels`, `notes` on what was used and left out, and with `samples` the `table` itself.

    Examples
    --------
    >>> import pandas as pd, eigenspike as es
    >>> pd.DataFrame([[1, 0.5], [0.5, 1]], ["ann", "bob"], ["ann", "bob"]).to_csv("kinship.csv")
    >>> es.read("kinship.csv").labels
    ('ann', 'bob')
    """
    from eigenspike.files.shaping import correlation, oriented, square  # here, so that --help needs no NumPy
    from eigenspike.files.sources import reading

    file, chosen = Path(path), Options(**options)
    if chosen.samples and chosen.layout in ("edges", "named-edges"):
        raise ValueError("--samples reads a table of observations, not edges: leave out --layout.")
    with reading(file):
        found = _as_stored(file, chosen)
        matrix = correlation(oriented(found, chosen.samples)) if chosen.samples else square(found, chosen.symmetrize)
    return replace(matrix, file=file.name)


def read_table(path: str | os.PathLike[str], **options: Any) -> "Table":
    """Read a table of samples and variables, ready for `pca`.

    Parameters
    ----------
    path
        Whatever `read` takes, a .bed or .h5ad file, or a 10x folder. An edge list gives its adjacency, which may be
        directed.
    **options
        Those of `read`. The samples are the file's rows, or a 10x folder's columns, unless `samples` says otherwise.

    Returns
    -------
    Table
        Its `values`, with a row for each sample, the names of its `rows` and `columns`, and `notes` on the reading.

    Examples
    --------
    >>> import pandas as pd, eigenspike as es
    >>> pd.DataFrame({"height": [1.6, 1.8, 1.7], "age": [30, 41, 25]}, ["ann", "bob", "eve"]).to_csv("people.csv")
    >>> es.read_table("people.csv").columns
    ('height', 'age')
    """
    from eigenspike.files.shaping import oriented
    from eigenspike.files.sources import reading

    file, chosen = Path(path), Options(**options)
    samples = chosen.samples or ("columns" if file.is_dir() else "rows")
    chosen = replace(chosen, samples=samples)
    with reading(file):
        return replace(oriented(_as_stored(file, chosen), samples), file=file.name)


def _as_stored(path: Path, options: Options) -> "Table":
    """The numbers and labels, as the file has them."""
    from eigenspike.files.sources import NO_TABLE, plain_name

    def ends_in(ending: str) -> bool:
        return re.search(rf"\.({ending})$", plain_name(path)) is not None

    if path.is_dir():
        module, reader = "single_cell", "read_10x"
    elif refused := next(filter(ends_in, _REFUSED), None):
        raise ValueError(_REFUSED[refused])
    else:
        module, reader = _READERS.get(next(filter(ends_in, _READERS), ""), ("text", "read_text"))
    if options.samples and module in ("kinship", "phylip") and reader != "read_rows":  # which looks first
        raise ValueError(NO_TABLE)
    logging.getLogger("eigenspike").info("Reading %s", path)
    found: Table = getattr(import_module(f"{__name__}.{module}"), reader)(path, options)
    return found
