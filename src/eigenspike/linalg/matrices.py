"""Whatever a user calls a matrix, as an operator that has been checked."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.limits import require_rows
from eigenspike.linalg.checks import require_complete, survey_checked
from eigenspike.linalg.foreign import Distributed, Implicit, OnDevice, holding_nan
from eigenspike.linalg.operator import Operator
from eigenspike.linalg.stored import LAPACK_ROWS, QUICK_ROUNDING, Dense, Stored
from eigenspike.linalg.survey import Survey


def as_stored(matrix: Any) -> Stored:
    """Wrap a matrix, having checked its shape and type but not its entries. A small one comes to this process."""
    stored = _wrap(matrix)
    if stored.n > LAPACK_ROWS or isinstance(stored, Dense):
        return stored
    values = stored.to_dense()
    if not stored.readable:
        return Dense(values)
    return Dense(values.astype(stored.dtype) if stored.dtype.kind == "f" else values, stored.epsilon)


def as_operator(matrix: Any) -> Operator:
    """A checked matrix with exact products. The package's own operators are symmetric by construction."""
    return matrix if _is_own_operator(matrix) else _checked(matrix)[0]


def fast_operator(matrix: Any, noise: float = 1.0) -> Operator:
    """A checked matrix in the form that multiplies fastest, if that form's rounding is far below `noise`."""
    if _is_own_operator(matrix):
        return as_operator(matrix)
    stored, survey = _checked(matrix)
    return survey.quick if survey.quick_error <= QUICK_ROUNDING * noise else stored


def to_dense(matrix: Any) -> Array:
    """A checked matrix as a float64 array, which may be the caller's own: do not write to it."""
    stored = Implicit(matrix, matrix.n) if _is_own_operator(matrix) else _checked(matrix, pack=False)[0]
    return as_array(stored)


def as_array(stored: Stored) -> Array:
    """The entries in float64, with no copy if they are held so."""
    return stored.values if isinstance(stored, Dense) and stored.dtype == np.float64 else stored.to_dense()


def labels_of(matrix: Any) -> tuple[Hashable, ...] | None:
    return tuple(matrix.index) if library_of(matrix) == "pandas" else None


def _checked(matrix: Any, pack: bool = True) -> tuple[Stored, Survey]:
    stored = as_stored(matrix)
    survey = survey_checked(stored, labels_of(matrix), pack=pack)
    return stored, require_complete(survey)


def _is_own_operator(matrix: Any) -> bool:
    return hasattr(matrix, "n") and not hasattr(matrix, "shape") and not isinstance(matrix, Stored)


def library_of(matrix: Any) -> str:
    """The library that a matrix comes from, told without importing any."""
    homes = {kind.__module__.partition(".")[0] for kind in type(matrix).__mro__}
    return next((home for home in ("pandas", "scipy", "dask", "torch") if home in homes), "numpy")


def _wrap(matrix: Any) -> Stored:
    if isinstance(matrix, Stored):
        return matrix
    if _is_own_operator(matrix):
        return Implicit(matrix, matrix.n)
    library = library_of(matrix)
    if library in ("numpy", "pandas"):
        matrix = _frame_values(matrix) if library == "pandas" else _array_values(matrix)
    _require_square(tuple(matrix.shape))
    if library == "torch":
        if matrix.is_complex() or "strided" not in str(matrix.layout):
            raise ValueError("The tensor is complex or sparse. Pass a real, dense one, or a SciPy sparse matrix.")
        return OnDevice(matrix)
    if np.dtype(matrix.dtype).kind not in "biuf":
        raise ValueError(f"The matrix holds {matrix.dtype} values. Pass real numbers, with NaN for missing ones.")
    if library == "dask":
        return Distributed(matrix)
    if library != "scipy":
        return Dense(matrix)
    if hasattr(matrix, "matvec"):
        return Implicit(matrix, matrix.shape[0])
    from eigenspike.linalg.sparse import Sparse

    return Sparse(matrix)


def _array_values(matrix: Any) -> Any:
    if isinstance(matrix, str) or hasattr(matrix, "__fspath__"):
        raise ValueError(f"{matrix!r} is a path, not a matrix. Read it first: es.denoise(es.read(path)).")
    if isinstance(matrix, np.ma.MaskedArray):
        return np.ma.filled(matrix.astype(holding_nan(matrix.dtype)), np.nan)
    try:
        values = matrix if isinstance(matrix, np.memmap) else np.asarray(matrix)
        return values.astype(np.float64) if values.dtype == object else values
    except (TypeError, ValueError) as error:
        raise ValueError(f"The matrix is not a grid of numbers ({error}). Pass rows of equal length.") from None


def _frame_values(frame: Any) -> Any:
    _require_square(frame.shape)
    rows, columns = frame.index, frame.columns
    if not rows.equals(columns) and rows.is_unique and set(rows) == set(columns):
        frame = frame[rows]
    if frame.dtypes.nunique() == 1 and isinstance(frame.dtypes.iloc[0], np.dtype) and frame.dtypes.iloc[0] != "O":
        return frame.to_numpy()
    try:
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The DataFrame is not all numbers ({error}). Move any labels to its index.") from None


def _require_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"The matrix is not square: its shape is {shape}. If it is a table of observations, give it to "
            "es.pca, or denoise its correlation (np.corrcoef, DataFrame.corr, or the command's --samples)."
        )
    if shape[0] == 0:
        raise ValueError("The matrix is empty. Pass one with at least one row.")
    require_rows(shape[0], "The matrix", "Denoise a part of it.")
