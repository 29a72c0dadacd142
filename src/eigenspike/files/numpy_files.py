"""NumPy's .npy and .npz, and SciPy's sparse .npz. Nothing is ever unpickled."""

import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from eigenspike.files.labels import require_distinct
from eigenspike.files.options import Options
from eigenspike.files.sources import SMALLER, choose, open_file, require_shape, require_unzipped
from eigenspike.labelled import Table
from eigenspike.limits import require_memory


def read_npy(path: Path, options: Options) -> Table:
    """Map the array, so that one larger than memory is read as it is used."""
    with open_file(path, "rb") as file:
        shape, dtype = _header(file)
        require_shape(shape)
        if dtype.hasobject:
            raise ValueError("it holds pickled objects, which are unsafe to load. Save array.astype(float) instead.")
        size = np.prod(shape, dtype=float) * dtype.itemsize
        if path.suffix.lower() == ".gz":
            require_memory(size, f"an array of shape {shape}", "Unzip it, so that it can be read from disk as needed.")
            file.seek(0)
            return Table(npy.read_array(file))
        if (held := path.stat().st_size - file.tell()) < size:
            raise ValueError(f"it is cut short: shape {shape} takes {size:,.0f} bytes, and it has {held:,}.")
    return Table(np.load(path, mmap_mode="r"))


def read_npz(path: Path, options: Options) -> Table:
    """A sparse matrix, or one two-dimensional array, named by an array `labels` if there is one."""
    with zipfile.ZipFile(path) as archive:
        headers = {}
        for name in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(name) as member:
                headers[name.removesuffix(".npy")] = _header(member)
    if "eigenspike" in headers:
        raise ValueError("it is a saved fit, not a matrix. Open it with eigenspike.load.")
    if {"format", "shape", "data"} <= headers.keys():
        from scipy.sparse import load_npz

        require_unzipped(path)
        return Table(load_npz(path))
    matrices = [name for name, (shape, _) in headers.items() if len(shape) == 2]
    key = choose(matrices or [name for name in headers if name != "labels"], options.key, "array")
    shape, dtype = headers[key]
    require_memory(np.prod(shape, dtype=float) * dtype.itemsize, f"its array of shape {shape}", SMALLER)
    with np.load(path) as arrays:
        variables = shape[1:] if options.samples == "rows" else shape[:1]
        named = "labels" in headers and headers["labels"][0] == variables and headers["labels"][1].kind == "U"
        labels = require_distinct(arrays["labels"].tolist(), "positions") if named else None
        return Table(arrays[key], columns=labels) if options.samples == "rows" else Table(arrays[key], labels)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    version = npy.read_magic(file)
    shape, _, dtype = (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(file)
    return shape, dtype
