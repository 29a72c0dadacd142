"""The spectral fit: find the outliers, by LAPACK or by Lanczos, and shrink them."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.outliers import Outliers, Question, Rounding
from eigenspike.denoising.records import Bulk, Components, Kind, Settings
from eigenspike.denoising.search import search
from eigenspike.denoising.shrinkage import strengths_and_overlaps
from eigenspike.denoising.spectrum import Spectrum, dense_spectrum, match_moments
from eigenspike.linalg.checks import EPSILON, precision, require_complete, survey_checked
from eigenspike.linalg.foreign import Implicit
from eigenspike.linalg.lanczos import SINGLE_ROUNDING, blas_threads_for
from eigenspike.linalg.operator import Operator
from eigenspike.linalg.stored import LAPACK_ROWS, QUICK_ROUNDING, Stored, Survey

log = logging.getLogger("eigenspike")

# LAPACK takes about a minute here, and eight times as long at each doubling.
_LAST_RESORT_ROWS = 8000


@dataclass(frozen=True, eq=False)
class Spectral:
    components: Components
    bulk: Bulk
    kind: Kind
    verdict: str
    operator: Operator  # the quickest form whose rounding is far below the noise
    largest_entry: float  # in magnitude, off the diagonal


def spectral_fit(matrix: Stored, settings: Settings, survey: Survey | None = None) -> Spectral:
    survey = survey or require_complete(survey_checked(matrix))
    if matrix.n <= LAPACK_ROWS:
        return by_lapack(matrix, survey, settings)
    fit = by_lanczos(matrix, survey, settings)
    loudest = np.abs([*fit.components.eigenvalues, fit.bulk.lower_edge, fit.bulk.upper_edge]).max()
    error = survey.quick_error + getattr(survey.quick, "single", False) * SINGLE_ROUNDING * loudest
    if error > QUICK_ROUNDING * np.sqrt(fit.bulk.variance):
        survey = replace(survey, quick=matrix.precise(), quick_error=0.0)
        fit = by_lanczos(matrix, survey, settings)
    if fit.verdict == "unresolved" and matrix.in_memory and matrix.n <= _LAST_RESORT_ROWS:
        return by_lapack(matrix, survey, settings)
    return fit


def by_lapack(matrix: Stored, survey: Survey, settings: Settings) -> Spectral:
    log.info("Finding every eigenvalue")
    spectrum = dense_spectrum(matrix.to_dense())
    outliers = _question(matrix, replace(survey, quick_error=0.0), settings).outliers(spectrum)
    return _shrink(spectrum, outliers, survey, settings.rank)


def by_lanczos(matrix: Stored, survey: Survey, settings: Settings) -> Spectral:
    with blas_threads_for(survey.quick):
        spectrum, outliers = search(survey.quick, matrix.width, _question(matrix, survey, settings))
        if survey.exact:
            spectrum = match_moments(spectrum, matrix.diagonal().sum(), survey.row_squares.sum())
        return _shrink(spectrum, outliers, survey, settings.rank)


def _question(matrix: Stored, survey: Survey, settings: Settings) -> Question:
    """Independent errors of relative size ε make a matrix whose norm is about ε times the largest row's."""
    stated = precision(matrix)
    solver = 16 * EPSILON * np.sqrt(survey.row_squares.sum())
    relative = max(float(2 * stated.relative * np.sqrt(survey.row_squares.max()) + solver + survey.quick_error), 1e-150)
    rounding = Rounding(relative, relative + stated.step * matrix.n**0.5)
    bounded = survey.largest <= 1 + 1e-6 and not isinstance(matrix, Implicit)
    return Question(settings, rounding, correlation=bounded and bool(np.abs(matrix.diagonal() - 1).max() < 1e-6))


def _shrink(spectrum: Spectrum, outliers: Outliers, survey: Survey, rank: int | None) -> Spectral:
    nodes, counts = np.delete(spectrum.values, outliers.signal), np.delete(spectrum.counts, outliers.signal)
    bulk = Bulk(nodes, counts / counts.sum(), float(nodes[0]), float(nodes[-1]))
    # With no noise to multiply it, a covariance's signal is all that lies off the tie.
    kind = "additive" if outliers.verdict == "exact" else outliers.kind
    shrunk = strengths_and_overlaps(spectrum.values[outliers.signal], bulk, kind)
    strengths, overlaps = (np.concatenate([values, np.zeros(len(outliers.inside))]) for values in shrunk)
    order = np.argsort(-np.abs(strengths), kind="stable")[:rank]
    chosen = np.concatenate([outliers.signal, outliers.inside])[order]
    vectors = spectrum.vectors(chosen)
    components = Components(
        vectors=np.multiply(vectors, fixed_signs(vectors), order="C"),
        eigenvalues=spectrum.values[chosen],
        strengths=strengths[order],
        weights=(strengths * overlaps)[order],
        overlaps=overlaps[order],
        p_values=outliers.p_values[chosen],
    )
    return Spectral(components, bulk, outliers.kind, outliers.verdict, survey.quick, survey.largest)


def fixed_signs(vectors: Array) -> Array:
    """A component's sign is arbitrary: for each column, the one that makes the sum of its cubes positive."""
    return np.where(np.vecdot(vectors.T**2, vectors.T) < 0, -1.0, 1.0)
