"""The matrix that was fitted, and the measured error of its cleaning against an independent copy."""

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.cleaning.terms import Matrix, known, readable
from eigenspike.denoising.records import Denoised
from eigenspike.labelled import Labels
from eigenspike.linalg.checks import probe, survey_checked
from eigenspike.linalg.stored import Stored


def was_fitted(record: Denoised, matrix: Stored) -> bool:
    """Single precision, or a trip through text with as many digits, leaves it the same matrix."""
    if matrix.n != record.n:
        return False
    with np.errstate(all="ignore"):
        if record.missing or not np.isfinite((survey := matrix.survey(probe(matrix.n))).image).all():
            image, squares, missing = _survey_with_gaps(matrix)
        else:
            image, squares, missing = survey.image, survey.row_squares, 0.0
        alike = np.abs(image - record.fingerprint) <= 1e-6 * np.sqrt(squares)
    return bool(alike.all()) and abs(missing - record.missing) * matrix.n**2 < 0.5


def _survey_with_gaps(matrix: Stored) -> tuple[Array, Array, float]:
    n, missing = matrix.n, 0
    image, squares, vector = np.empty(n), np.empty(n), probe(n)
    for run, block in Matrix(n, known(matrix)).blocks():
        missing += int(np.isnan(block).sum())
        np.nan_to_num(block, copy=False)
        image[run], squares[run] = block @ vector, np.vecdot(block, block)
    return image, squares, missing / n**2


def replicate_error(
    cleaned: Matrix, matrix: Stored, replicate: Stored, labels: tuple[Labels | None, Labels | None]
) -> float:
    """The cleaned matrix's squared distance to the replicate over the raw one's, on shared entries off the diagonal."""
    matrix, replicate = readable(matrix), readable(replicate)
    ours, theirs = shared_rows(labels[0], matrix.n, labels[1], replicate.n)
    survey_checked(replicate, labels[1], pack=False)
    places, copy = np.full(matrix.n, -1), Matrix(replicate.n, known(replicate))
    places[ours] = theirs
    distance = baseline = 0.0
    for (run, estimate), (_, raw) in zip(cleaned.blocks(), Matrix(matrix.n, known(matrix)).blocks(), strict=True):
        rows, columns = np.nonzero(np.tril(~np.isnan(raw) & (places[run, None] >= 0) & (places >= 0), run.start - 1))
        target = copy.entries(places[rows + run.start], places[columns])
        distance += np.nansum((estimate[rows, columns] - target) ** 2)
        baseline += np.nansum((raw[rows, columns] - target) ** 2)
    if not baseline:
        raise ValueError("The replicate equals the fitted matrix wherever both are known. Pass an independent copy.")
    return float(distance / baseline)


def shared_rows(labels: Labels | None, n: int, other_labels: Labels | None, other_n: int) -> tuple[Indices, Indices]:
    """The rows of each matrix that have the same label, or all of them in order if either has no labels."""
    if labels is None or other_labels is None or labels == other_labels:
        if n != other_n:
            raise ValueError(
                f"The replicate has {other_n:,} rows and the fitted matrix {n:,}. "
                "Give both labels, so that their rows can be matched."
            )
        return np.arange(n), np.arange(n)
    places = {label: row for row, label in enumerate(other_labels)}
    if len(places) < other_n or len(set(labels)) < n:
        raise ValueError("Some labels are repeated, so the replicate's rows cannot be matched. Make them unique.")
    rows = [row for row, label in enumerate(labels) if label in places]
    if len(rows) < 2:
        raise ValueError(
            f"The replicate shares fewer than two labels with the fitted matrix: they start with {other_labels[0]!r} "
            f"and {labels[0]!r}. Label both alike, or pass the replicate as an array in the same order."
        )
    return np.array(rows), np.array([places[labels[row]] for row in rows])
