"""A matrix as it is taken in: checked, with its gaps marked and its distinct rows picked out."""

import logging
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.distinct import originals
from eigenspike.denoising.glance import Glance, mostly_zero, sample_entries
from eigenspike.denoising.missing import Gappy
from eigenspike.denoising.rank import SMALLEST_BULK
from eigenspike.labelled import Labels
from eigenspike.limits import require_memory
from eigenspike.linalg.checks import precision, probe, survey_checked
from eigenspike.linalg.scaled import Scaled
from eigenspike.linalg.stored import LAPACK_ROWS, Dense, Stored
from eigenspike.linalg.survey import Survey

log = logging.getLogger("eigenspike")

# The vectors that checking and scaling hold. Lanczos checks for its own basis.
_BYTES_PER_ROW = 160


@dataclass(frozen=True, eq=False)
class Given:
    """A checked matrix, and the part of it that is fitted."""

    matrix: Stored  # with 0 for each missing entry
    fingerprint: Array
    missing: float
    part: Glance
    places: Indices  # of each row in that part; −1 if it is empty


def checked(matrix: Stored, labels: Labels | None) -> tuple[Stored, Survey, Gappy | None]:
    """The matrix with 0 in its gaps, its survey, and the gaps if it has any."""
    require_memory(_BYTES_PER_ROW * matrix.n, f"Denoising {matrix.n:,} rows", "Leave out the rows that are empty.")
    log.info("Checking the matrix")
    if survey := survey_checked(matrix, labels):
        return matrix, survey, None
    gappy = Gappy.of(matrix, labels)
    return gappy.matrix, gappy.survey, gappy


def taken_in(matrix: Stored, survey: Survey, gappy: Gappy | None) -> Given:
    n, observed, stated = matrix.n, gappy.observed if gappy else None, precision(matrix)
    whole = matrix, survey.image, gappy.missing if gappy else 0.0
    diagonal, firsts = np.full(n, np.nan), np.arange(n)
    sample = sample_entries(matrix, observed)
    if matrix.readable:
        diagonal = matrix.diagonal()
        firsts = originals(survey, diagonal, gappy.rows_with_data() if gappy else None, mostly_zero(sample))
        if not gappy and np.count_nonzero(firsts == np.arange(n)) < min(SMALLEST_BULK, n):
            firsts = np.arange(n)
    if observed is not None:
        diagonal = np.where(observed.diagonal(), diagonal, np.nan)
    kept = firsts == np.arange(n)
    if not kept.all():
        dtype, matrix = matrix.dtype, Scaled(matrix, survey, kept * 1.0, np.zeros(n))
        if matrix.n <= LAPACK_ROWS:
            matrix = Dense(matrix.to_dense().astype(np.float32 if dtype == np.float32 else np.float64))
        survey = matrix.survey(probe(matrix.n))
        observed = None if observed is None else observed[np.ix_(kept, kept)]
        sample = sample_entries(matrix, observed)
    places = np.where(firsts >= 0, np.cumsum(kept)[firsts] - 1, -1)
    return Given(*whole, Glance(matrix, survey, observed, diagonal[kept], stated, sample), places)
