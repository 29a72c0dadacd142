"""The order of the steps: check, even out the noise, fill the gaps, fit the spectrum, refine."""

import logging
from dataclasses import replace
from numbers import Integral, Real
from typing import get_args

import numpy as np

from eigenspike.denoising.counts import POISSON_EDGE, counts_fit, variance_scaling
from eigenspike.denoising.missing import Gappy, gappy_fit
from eigenspike.denoising.records import NO_WILD_ENTRIES, Denoised, Kind, Labels, Settings
from eigenspike.denoising.scaling import uneven_variances, unscaled
from eigenspike.denoising.shrinkage import relative_error
from eigenspike.denoising.spectral import Spectral, spectral_fit
from eigenspike.limits import require_memory
from eigenspike.linalg.checks import require_complete, survey_checked
from eigenspike.linalg.foreign import Implicit
from eigenspike.linalg.lanczos import blas_threads_for
from eigenspike.linalg.scaled import scale
from eigenspike.linalg.stored import Dense, Stored, Survey, are_counts, are_non_negative

log = logging.getLogger("eigenspike")

# The vectors that checking and scaling hold. Lanczos checks for its own basis.
_BYTES_PER_ROW = 160


def denoise_matrix(matrix: Stored, labels: Labels | None, settings: Settings) -> Denoised:
    _require_valid(settings, matrix.n)
    require_memory(_BYTES_PER_ROW * matrix.n, f"Denoising {matrix.n:,} rows", "Leave out the rows that are empty.")
    log.info("Checking the matrix")
    survey = survey_checked(matrix, labels)
    if survey is not None:
        return replace(_complete(matrix, survey, settings), labels=labels, fingerprint=survey.image)
    remedy = "Fill them in, or drop the rows that have them: a complete matrix needs no copy."
    require_memory(9 * 8.0 * matrix.n**2, "The matrix has missing entries (NaN), and fitting around them", remedy)
    gappy = Gappy.of(matrix)
    survey = require_complete(survey_checked(Dense(gappy.values), labels, pack=False))
    rows = gappy.rows_with_data()
    if not rows.any():
        raise ValueError("Every entry off the diagonal is missing (NaN). Check how the matrix was computed or read.")
    record = unscaled(_with_gaps(gappy.part(rows), matrix.dtype, settings), rows.astype(np.float64))
    return replace(record, labels=labels, fingerprint=survey.image, missing=gappy.missing)


def _complete(matrix: Stored, survey: Survey, settings: Settings) -> Denoised:
    if isinstance(matrix, Implicit):
        if settings.kind == "counts":
            raise ValueError('kind="counts" needs the entries. Pass the sparse or dense matrix, not an operator.')
        return _finish(spectral_fit(matrix, settings, survey), matrix, settings)
    if _takes_counts(matrix, settings.kind) and survey.largest:  # A diagonal matrix is no network.
        fit, scaling = counts_fit(matrix, survey, settings)
        return _rescored(unscaled(_finish(fit, None, settings), scaling))
    fit, diagonal = spectral_fit(matrix, settings, survey), matrix.diagonal()
    if fit.kind != "covariance" or fit.verdict == "exact" or not uneven_variances(diagonal, fit.components):
        return _finish(fit, matrix, settings)
    scaling = (diagonal > 0) / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    scaled, settings = scale(matrix, survey, scaling), replace(settings, kind="covariance")
    return _rescored(unscaled(_finish(spectral_fit(scaled, settings), scaled, settings), scaling))


def _with_gaps(gappy: Gappy, dtype: np.dtype, settings: Settings) -> Denoised:
    matrix = Dense(gappy.values.astype(np.result_type(dtype, np.float32), copy=False))
    if gappy.observed.all():
        return _complete(matrix, require_complete(survey_checked(matrix)), settings)
    weights = gappy.weights()
    if _takes_counts(matrix, settings.kind) and (degrees := (weights * gappy.values).sum(axis=1)).any():
        scaling = variance_scaling(Dense(weights * gappy.values), degrees)
        observed = gappy.observed & ~(np.eye(len(degrees), dtype=bool) & ~gappy.values.diagonal().any())
        scaled = Gappy(gappy.values * np.outer(scaling, scaling), observed).part(scaling > 0)
        settings = replace(settings, kind="counts", known_edge=POISSON_EDGE / np.sqrt(1 - gappy.missing))
        return _rescored(unscaled(_finish(gappy_fit(scaled, scaled.weights(), settings), None, settings), scaling))
    fit = gappy_fit(gappy, weights, settings if settings.kind == "auto" else replace(settings, kind="additive"))
    record = _finish(fit, None, settings)
    # Gaps add noise of their own, which takes a covariance's eigenvalues below zero.
    covariance = settings.kind == "covariance" or (settings.kind == "auto" and gappy.could_be_covariance())
    return replace(record, kind="covariance") if covariance else record


def _takes_counts(matrix: Stored, kind: str) -> bool:
    """A sample settles most matrices without a pass over the entries."""
    if kind == "counts" and not matrix.everywhere(are_non_negative):
        raise ValueError('The matrix has negative entries, so it does not hold counts. Use kind="additive".')
    if kind != "auto":
        return kind == "counts"
    return are_counts(matrix.sample(64, np.random.default_rng(0))[2], matrix.dtype) and matrix.everywhere(are_counts)


def _finish(fit: Spectral, matrix: Stored | None, settings: Settings) -> Denoised:
    """The record of a fit, refined if that was asked for. Networks are never refined: there it does harm."""
    n = fit.operator.n
    record = Denoised(
        kind=fit.kind,
        verdict=fit.verdict,
        false_alarm=float(settings.false_alarm),
        labels=None,
        components=fit.components,
        relative_error=relative_error(fit.components),
        bulk=fit.bulk,
        scaling=np.ones(n),
        missing=0.0,
        wild=NO_WILD_ENTRIES,
        refinement=None,
        fingerprint=np.zeros(n),
    )
    if not settings.refine or fit.kind == "counts":
        return record
    from eigenspike.denoising.refinement import refine

    with blas_threads_for(fit.operator):
        return replace(record, **vars(refine(matrix, fit, settings)))


def _rescored(record: Denoised) -> Denoised:
    """Scaling changes the components' relative sizes, and so their share of the error."""
    return replace(record, relative_error=relative_error(record.components))


def _require_valid(settings: Settings, n: int) -> None:
    if settings.kind not in ("auto", *get_args(Kind)):
        raise ValueError(f"kind={settings.kind!r} is unknown. Choose 'auto', 'additive', 'covariance' or 'counts'.")
    rank = settings.rank
    if rank is not None and (isinstance(rank, bool) or not isinstance(rank, Integral) or not 0 <= int(rank) <= n):
        raise ValueError(f"rank={rank!r} is not a whole number from 0 to {n}. Give one, or None to have it found.")
    if not isinstance(settings.false_alarm, Real) or not 0 < float(settings.false_alarm) <= 0.5:
        raise ValueError(f"false_alarm={settings.false_alarm!r} is out of range. Give a chance above 0, up to 0.5.")
