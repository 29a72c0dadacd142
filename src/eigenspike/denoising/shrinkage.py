"""Find the outliers, by LAPACK or by Lanczos, and shrink them."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.noise import NoiseModel
from eigenspike.denoising.outliers import HypothesisTest, Outliers
from eigenspike.denoising.records import Bulk, Components, Settings
from eigenspike.denoising.search import search
from eigenspike.denoising.spectrum import TRIDIAGONAL_ROWS, Rounding, Spectrum, dense_spectrum, match_moments
from eigenspike.denoising.units import fixed_signs
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.checks import EPSILON, Precision, probe
from eigenspike.linalg.lanczos import SINGLE_ROUNDING, blas_threads_for
from eigenspike.linalg.matrices import as_array
from eigenspike.linalg.operator import Operator, is_single
from eigenspike.linalg.stored import LAPACK_ROWS, QUICK_ROUNDING, Stored
from eigenspike.linalg.survey import Survey

log = logging.getLogger("eigenspike")

# LAPACK takes about a minute here, and eight times as long at each doubling.
_LAST_RESORT_ROWS = 8000
# Single precision will do while its rounding is below this share of the bulk's width, and so below its spacings.
_SINGLE_SHARE = 5e-4
# When most of an exact matrix's filled entries are right to its rounding, the worst err by this share of the signal.
_FILLING_ERROR = 1e-7


@dataclass(frozen=True, eq=False)
class Spectral:
    """Every component that was found, and after them any from the bulk that make up a rank that was asked for."""

    components: Components
    bulk: Bulk
    verdict: Verdict  # from the spectrum alone
    operator: Operator  # the quickest form whose rounding is far below the noise

    def error_within_span(self, strengths: Array, gains: Array) -> float:
        """The relative error that noise leaves among the components themselves, where it is `gains` times as loud.

        Each uᵢᵀYuⱼ has a variance of 1/n times the bulk's, or 2/n for i = j.
        """
        variance = self.bulk.variance / self.operator.n * (gains.sum() ** 2 + gains @ gains)
        return float(variance / (strengths @ strengths or np.inf))


def spectral_fit(
    matrix: Stored, survey: Survey | None, noise: NoiseModel, scaling: Array, precision: Precision, settings: Settings
) -> Spectral:
    """The fit of a matrix that has been evened out by that scaling, from entries of that precision."""
    survey = survey or matrix.survey(probe(matrix.n))

    def test(survey: Survey) -> HypothesisTest:
        return HypothesisTest(noise, settings, _rounding(matrix.n, survey, precision))

    if matrix.n > LAPACK_ROWS:
        fit = by_lanczos(matrix, survey, test(survey), scaling)
        loudest = np.abs([*fit.components.eigenvalues, fit.bulk.lower_edge, fit.bulk.upper_edge]).max()
        error = survey.quick_error + is_single(survey.quick) * SINGLE_ROUNDING * loudest
        if error > QUICK_ROUNDING * np.sqrt(fit.bulk.variance):
            survey = replace(survey, quick=matrix.precise(), quick_error=0.0)
            fit = by_lanczos(matrix, survey, test(survey), scaling)
        if fit.verdict is not Verdict.UNRESOLVED or not matrix.in_memory or matrix.n > _LAST_RESORT_ROWS:
            return fit
    return by_lapack(matrix, survey, test(replace(survey, quick_error=0.0)), scaling)


def by_lapack(matrix: Stored, survey: Survey, test: HypothesisTest, scaling: Array) -> Spectral:
    log.info("Finding every eigenvalue")
    values = as_array(matrix)
    spectrum = dense_spectrum(values, np.float32)
    if matrix.n >= TRIDIAGONAL_ROWS:
        error = SINGLE_ROUNDING * np.abs(spectrum.values).max()
        if error > _SINGLE_SHARE * np.ptp(np.quantile(spectrum.values, [0.25, 0.75])):
            spectrum = dense_spectrum(values)
        else:
            test = replace(test, rounding=Rounding(test.rounding.relative + error, test.rounding.total + error))
    return shrunk(spectrum, test.outliers(spectrum), test, survey.quick, scaling)


def by_lanczos(matrix: Stored, survey: Survey, test: HypothesisTest, scaling: Array) -> Spectral:
    with blas_threads_for(survey.quick):
        spectrum, outliers = search(survey.quick, matrix.width, test)
        if survey.exact:
            spectrum = match_moments(spectrum, matrix.diagonal().sum(), survey.row_squares.sum())
        return shrunk(spectrum, outliers, test, survey.quick, scaling)


def _rounding(n: int, survey: Survey, stated: Precision) -> Rounding:
    """Independent errors of relative size ε make a matrix whose norm is about ε times the largest row's."""
    solver = 16 * EPSILON * np.sqrt(survey.row_squares.sum())
    relative = max(float(2 * stated.relative * np.sqrt(survey.row_squares.max()) + solver + survey.quick_error), 1e-150)
    return Rounding(relative, relative + stated.step * n**0.5)


def shrunk(
    spectrum: Spectrum, outliers: Outliers, test: HypothesisTest, operator: Operator, scaling: Array
) -> Spectral:
    """Each outlier's strength, overlap and weight, from the bulk alone."""
    nodes, counts = np.delete(spectrum.values, outliers.signal), np.delete(spectrum.counts, outliers.signal)
    bulk = Bulk(nodes, counts / counts.sum(), float(nodes[0]), float(nodes[-1]))
    chosen, found = np.concatenate([outliers.signal, outliers.inside]), len(outliers.signal)
    eigenvalues, vectors = spectrum.values[chosen], spectrum.vectors(chosen)
    strengths, overlaps = np.zeros((2, len(chosen)))
    exact = outliers.verdict in (Verdict.EXACT, Verdict.UNDERSAMPLED) or not bulk.variance
    if exact:  # With no noise, the signal is all that lies off the tie.
        strengths[:found], overlaps[:found] = eigenvalues[:found] - bulk.mean, 1
    elif found:
        strengths[:found], overlaps[:found] = test.noise.shrink(bulk, eigenvalues[:found])
    vectors = np.multiply(vectors, fixed_signs(vectors), order="C")
    components = Components(vectors, eigenvalues, strengths, strengths * overlaps, overlaps, outliers.p_values[chosen])
    if exact:
        real = (strengths == 0) | (np.abs(strengths) > _FILLING_ERROR * np.abs(strengths).max(initial=0))
    else:
        real = test.noise.is_signal(components, bulk, scaling)
    components = components.select(real)
    return Spectral(components.select(components.by_strength()), bulk, outliers.verdict, operator)
