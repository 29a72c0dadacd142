"""MATLAB's .mat files, up to version 7.

One wrong byte can crash SciPy's reader, and the interpreter with it. So it runs in a process of its own, this module
as a script, which hands the matrix back as an .npz.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from eigenspike.files.numpy_files import read_npz
from eigenspike.files.options import Options
from eigenspike.files.sources import choose, require_shape
from eigenspike.labelled import Table

_REFUSED = 65  # the script's exit code when its output is a message for the user


def read_mat(path: Path, options: Options) -> Table:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "PYTHONIOENCODING": "utf-8"}
    with TemporaryDirectory() as folder:
        converted = Path(folder, "matrix.npz")
        command = [sys.executable, "-P", "-m", __name__, str(path), str(converted), options.key or ""]
        child = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=False)
        if child.returncode == _REFUSED:
            raise ValueError(child.stdout.strip())
        if child.returncode:
            raise RuntimeError(child.stderr.strip().rpartition("\n")[2] or "SciPy's reader crashed")
        return read_npz(converted, replace(options, key=None))


def _convert(path: str, converted: str, key: str) -> None:
    from scipy.io.matlab import loadmat, matfile_version, whosmat
    from scipy.sparse import save_npz

    if matfile_version(path)[0] == 2:
        raise ValueError("it is a MATLAB 7.3 file, which is HDF5. In MATLAB, save it again with '-v7'.")
    with suppress(TypeError):  # whosmat fails on an object, such as a string or a table, which loadmat passes over
        for _, shape, _ in whosmat(path):
            require_shape(shape)
    arrays = dict(_arrays(loadmat(path, simplify_cells=True, spmatrix=False)))
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and min(array.shape) > 1]
    if not arrays:
        raise ValueError("it has no variable that holds a matrix. If one is a table, save table2array of it instead.")
    matrix = arrays[choose(matrices or arrays, key or None, "variable")]
    if isinstance(matrix, np.ndarray):
        np.savez(converted, matrix)
    else:
        save_npz(converted, matrix, compressed=False)


def _arrays(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each numeric matrix or vector by name, with those inside structs, such as SuiteSparse's Problem.A."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif getattr(value, "ndim", 0) in (1, 2) and value.dtype.kind in "biufc" and not name.startswith("__"):
            yield prefix + name, value


if __name__ == "__main__":
    try:
        _convert(*sys.argv[1:])
    except ValueError as error:
        print(error)
        sys.exit(_REFUSED)
