"""Whether a matrix is finite and symmetric, and how much rounding it carries."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.errors import NotSymmetricError
from eigenspike.linalg.stored import Dense, Stored
from eigenspike.linalg.survey import Survey

EPSILON = float(np.finfo(np.float64).eps)
SINGLE_EPSILON = float(np.finfo(np.float32).eps)
# Squares and their sums must stay within float64.
_LARGEST_SCALE = 1e100
_SUSPECTS = 8


@dataclass(frozen=True)
class Precision:
    """How coarsely the entries were rounded: relative to each, or to a fixed number of decimals."""

    relative: float
    step: float = 0.0


def probe(n: int) -> Array:
    """A fixed vector with entries of size 1 to 2. It is arithmetic, so saved fingerprints outlive NumPy's streams."""
    index = np.arange(1, n + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (index ^ (index >> np.uint64(31))) * np.uint64(0xD6E8FEB86659FD93)
    uniform = (mixed >> np.uint64(11)) / 2.0**52 - 1
    return np.asarray(uniform + np.copysign(1.0, uniform))


def survey_checked(matrix: Stored, labels: Sequence[Hashable] | None = None, pack: bool = True) -> Survey | None:
    """Survey a matrix and refuse it if it is infinite or asymmetric. None means that entries are missing.

    An infinite diagonal, as in Fisher's z, counts as missing.

    One asymmetric entry is enough to make Y·probe and Yᵀ·probe differ (Freivalds' check), and both products
    stream through the rows in order. The rows where they differ most are then compared with their columns.
    """
    with np.errstate(all="ignore"):
        survey = (
            matrix.survey(probe(matrix.n))
            if pack or not isinstance(matrix, Dense)
            else Stored.survey(matrix, probe(matrix.n))
        )
    if not np.isfinite(survey.image + survey.transposed_image).all():
        _refuse_infinite(matrix, ~np.isfinite(survey.image + survey.transposed_image), labels)
        return None
    size = float(np.abs(survey.image).max())
    if size and not 1 / _LARGEST_SCALE < size < _LARGEST_SCALE:
        raise ValueError(f"The entries are of size {size:.0e}, outside 1e-100 to 1e+100. Change their units.")
    differences = np.abs(survey.image - survey.transposed_image)
    if differences.max() > np.sqrt(EPSILON) * survey.largest / 2:
        rounding = 64 * precision(matrix).relative
        tolerance = max(rounding, np.sqrt(EPSILON)) * survey.largest + rounding * np.abs(matrix.diagonal()).max() / 16
        for row in np.argsort(-differences)[:_SUSPECTS].tolist():
            _refuse_asymmetric(matrix, row, tolerance, labels)
    return survey


def require_complete(survey: Survey | None) -> Survey:
    if survey is None:
        raise ValueError(
            "The matrix has missing entries (NaN), or an infinite diagonal. Fill them in, or use es.denoise, which "
            "allows them."
        )
    return survey


def precision(matrix: Stored) -> Precision:
    """The rounding of the entries' type, or the coarser one that a sample shows, as after a trip through text."""
    relative = float(np.finfo(matrix.dtype).eps) if matrix.dtype.kind == "f" else 0.0
    relative = max(relative, matrix.epsilon, EPSILON)
    if not matrix.readable:
        return Precision(relative)
    values = matrix.sample(256, np.random.default_rng(0))[2]
    values = np.unique(np.abs(values[np.isfinite(values) & (values != 0)]))
    if len(values) < 8 or _are_whole(values, relative):  # Too few to tell, or exact.
        return Precision(relative)
    if values.max() < 1e38 and (values.astype(np.float32) == values).all():
        relative = max(relative, SINGLE_EPSILON)
    for decimals in range(1, 13):
        if _are_whole(values * 10.0**decimals, relative):
            return Precision(relative, 10.0**-decimals if decimals > 1 else 0.0)
        if decimals > 3 and _are_whole(values * 10.0 ** (decimals - 1 - np.floor(np.log10(values))), relative):
            return Precision(max(relative, 10.0 ** (1 - decimals)))
    return Precision(relative)


def _are_whole(values: Array, relative: float) -> bool:
    slack = 4 * relative * values
    return bool((np.abs(values - np.rint(values)) <= slack).all() and np.median(slack) < 0.05)


def _refuse_infinite(matrix: Stored, suspects: np.ndarray, labels: Sequence[Hashable] | None) -> None:
    if not matrix.readable:
        raise ValueError("The operator's product is infinite or NaN. Pass one with finite entries.")
    rows = np.flatnonzero(suspects)
    for row in rows if isinstance(matrix, Dense) else rows[:1000]:
        infinite = np.isinf(matrix.rows(row, row + 1)[0])
        infinite[row] = False
        if infinite.any():
            raise ValueError(
                f"The matrix is not finite: {_place(row, int(infinite.argmax()), labels)} is infinite. "
                "Replace it with a number, or with NaN if it is unknown."
            )


def _refuse_asymmetric(matrix: Stored, index: int, tolerance: float, labels: Sequence[Hashable] | None) -> None:
    row, column = matrix.rows(index, index + 1)[0], matrix.column(index)
    other = int(np.abs(row - column).argmax())
    if abs(row[other] - column[other]) > tolerance:
        (i, j), (above, below) = sorted((index, other)), (row[other], column[other])[:: 1 if index < other else -1]
        raise NotSymmetricError(
            f"The matrix is not symmetric: {_place(i, j, labels)} is {above:.9g} but {_place(j, i, labels)} is "
            f"{below:.9g}. If it is a directed network or was filled in one triangle, pass (A + A.T) / 2 or "
            "A + A.T, or give the command --symmetrize."
        )


def _place(row: int, column: int, labels: Sequence[Hashable] | None) -> str:
    return f"[{row}, {column}]" if labels is None else f"[{labels[row]}, {labels[column]}]"
