"""MATLAB's .mat files, up to version 7."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scipy.io.matlab import loadmat, matfile_version, whosmat

from eigenspike.denoising.records import Labelled
from eigenspike.files.options import Options
from eigenspike.files.sources import choose, require_shape


def read_mat(path: Path, options: Options) -> Labelled:
    with path.open("rb") as file:
        if matfile_version(file)[0] == 2:
            raise ValueError("it is a MATLAB 7.3 file, which is HDF5. In MATLAB, save it again with '-v7'.")
        for _, shape, _ in whosmat(file):
            require_shape(shape)
        matrices = dict(_matrices(loadmat(file, simplify_cells=True, spmatrix=False)))
    return Labelled(matrices[choose(matrices, options.key, "variable")])


def _matrices(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each numeric matrix by name, with those inside structs, such as SuiteSparse's Problem.A."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _matrices(value, f"{prefix}{name}.")
        elif getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biufc" and min(value.shape) > 1:
            yield prefix + name, value
