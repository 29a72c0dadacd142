"""The spectral fit: find the outliers, by LAPACK or by as few Lanczos steps as settle them, and shrink them."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.outliers import Outliers, Rounding, find_outliers
from eigenspike.denoising.records import Bulk, Components, Kind, Settings
from eigenspike.denoising.shrinkage import strengths_and_overlaps
from eigenspike.denoising.spectrum import TOLERANCE, Spectrum, dense_spectrum, lanczos_spectrum, match_moments
from eigenspike.linalg.checks import EPSILON, precision, require_complete, survey_checked
from eigenspike.linalg.foreign import Distributed, Implicit, OnDevice
from eigenspike.linalg.lanczos import Lanczos, blas_threads_for, may_hide_copies
from eigenspike.linalg.operator import Operator
from eigenspike.linalg.stored import LAPACK_ROWS, QUICK_ROUNDING, Contiguous, Stored, Survey

log = logging.getLogger("eigenspike")

# Lanczos looks for every component down to this strength over the threshold, below which it would remove under 7%
# of its own error. An outlier's share of the basis grows by θ² a step, from 1/n.
_WEAKEST = 1.15
# Bounds on the basis: n·size² while only a marginal component is in doubt, and n·size and size at all.
_MARGINAL_WORK, _BASIS_ENTRIES, _BASIS_SIZE = 1e10, 4e8, 2000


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
    if matrix.n > LAPACK_ROWS:
        fit = _Problem(matrix, survey, settings).by_lanczos()
        if survey.quick_error > QUICK_ROUNDING * np.sqrt(fit.bulk.variance):
            survey = replace(survey, quick=matrix, quick_error=0.0)
            fit = _Problem(matrix, survey, settings).by_lanczos()
        if fit.verdict != "unresolved" or not matrix.in_memory:
            return fit
    return _Problem(matrix, survey, settings).by_lapack()


class _Problem:
    def __init__(self, matrix: Stored, survey: Survey, settings: Settings) -> None:
        self.matrix, self.survey, self.settings = matrix, survey, settings
        self.rounding = _rounding(matrix, survey)
        self.diagonal = None if isinstance(matrix, Implicit) else matrix.diagonal()
        unit_diagonal = self.diagonal is not None and np.allclose(self.diagonal, 1, rtol=0, atol=1e-6)
        self.correlation = unit_diagonal and survey.largest <= 1 + 1e-6

    def by_lapack(self) -> Spectral:
        log.info("Finding every eigenvalue")
        spectrum = dense_spectrum(self.matrix.to_dense())
        return self._shrink(spectrum, self._outliers(spectrum))

    def by_lanczos(self) -> Spectral:
        n, rng = self.matrix.n, np.random.default_rng(self.settings.rng)
        with blas_threads_for(self.survey.quick):
            run = Lanczos(self.survey.quick, rng.standard_normal((n, _block_width(self.matrix))), rng)
            steps = round(np.log(n) / (2 * np.log(_WEAKEST)))
            while True:
                log.info("Lanczos steps %d to %d", run.steps + 1, run.steps + steps)
                run.advance(steps)
                spectrum = lanczos_spectrum(run, n, self.rounding.relative)
                outliers = self._outliers(spectrum)
                found, final = self._progress(spectrum, outliers)
                copies = self._may_hide_copies(outliers, run.width)
                settled = found and not copies and (final or n * run.size**2 > _MARGINAL_WORK or 3 * run.size > n)
                if settled or run.size > min(n / 3, _BASIS_ENTRIES / n, _BASIS_SIZE):
                    break
                steps = max(4, run.steps // (8 if final else 3))
                if copies:
                    run.widen(run.width)
                    steps = run.steps // 2 if outliers.verdict != "exact" else 2
            if self.diagonal is not None and self.survey.exact:
                spectrum = match_moments(spectrum, self.diagonal.sum(), self.survey.row_squares.sum())
            fit = self._shrink(spectrum, outliers)
        return fit if settled else replace(fit, verdict="unresolved")

    def _outliers(self, spectrum: Spectrum) -> Outliers:
        return find_outliers(spectrum, self.settings, self.rounding, self.correlation)

    def _progress(self, spectrum: Spectrum, outliers: Outliers) -> tuple[bool, bool]:
        """Whether every component to be returned has converged, and whether no marginal one is still in doubt."""
        wanted = np.concatenate(_choose(spectrum, outliers, self.settings.rank)[:2])
        found = len(wanted) >= (self.settings.rank or 0) and bool(spectrum.converged[wanted].all())
        doubts = (end.needed > max(end.outliers, outliers.tested.resolved(side)) for side, end in outliers.ends.items())
        return found, not any(doubts)

    def _may_hide_copies(self, outliers: Outliers, width: int) -> bool:
        for side, end in outliers.ends.items():
            values = outliers.tested.values[::-side][: min(end.outliers, outliers.tested.resolved(side))]
            if may_hide_copies(values, width, TOLERANCE**2 * np.abs(values).max(initial=0) + self.rounding.relative):
                return True
        return False

    def _shrink(self, spectrum: Spectrum, outliers: Outliers) -> Spectral:
        signal, inside, p_values = _choose(spectrum, outliers, self.settings.rank)
        nodes, counts = np.delete(spectrum.values, signal), np.delete(spectrum.counts, signal)
        bulk = Bulk(nodes, counts / counts.sum(), float(nodes[0]), float(nodes[-1]))
        # With no noise to multiply it, a covariance's signal is all that lies off the tie.
        kind = "additive" if outliers.verdict == "exact" else outliers.kind
        strengths, overlaps = strengths_and_overlaps(spectrum.values[signal], bulk, kind)
        chosen = np.concatenate([signal, inside])
        strengths, overlaps = (np.pad(values, (0, len(inside))) for values in (strengths, overlaps))
        order = np.argsort(-np.abs(strengths), kind="stable")[: self.settings.rank]
        chosen, strengths, overlaps = chosen[order], strengths[order], overlaps[order]
        vectors = with_fixed_signs(spectrum.vectors(chosen))
        components = Components(
            vectors, spectrum.values[chosen], strengths, strengths * overlaps, overlaps, p_values[chosen]
        )
        return Spectral(components, bulk, outliers.kind, outliers.verdict, self.survey.quick, self.survey.largest)


def with_fixed_signs(vectors: Array) -> Array:
    """An eigenvector's sign is arbitrary: take the one that makes the sum of its cubes positive."""
    return np.ascontiguousarray(vectors * np.where(np.einsum("ij,ij,ij->j", vectors, vectors, vectors) < 0, -1, 1))


def _choose(spectrum: Spectrum, outliers: Outliers, rank: int | None) -> tuple[Indices, Indices, Array]:
    """Where the outliers are, which bulk eigenvalues make up a rank that was asked for, and each one's p-value."""
    p_values, signal = np.ones(len(spectrum.values)), []
    for side, end in outliers.ends.items():
        places = np.flatnonzero(outliers.places)[::-side]
        tested = places[: len(end.p_values)]
        p_values[tested] = np.minimum(p_values[tested], end.p_values[: len(tested)])
        signal.append(places[: end.outliers])
    found = np.unique(np.concatenate(signal))
    rest = np.delete(np.arange(len(p_values)), found)
    values = spectrum.values[rest]
    prominence = values if outliers.kind == "covariance" else np.abs(values - spectrum.median)
    inside = rest[np.argsort(-prominence, kind="stable")][: max((rank or 0) - len(found), 0)]
    if outliers.verdict == "small":  # No test is possible, so a rank that was asked for is believed.
        left = np.delete(spectrum.values, inside)
        apart = (spectrum.values[inside] > left.max(initial=-np.inf)) | (
            spectrum.values[inside] < left.min(initial=np.inf)
        )
        return inside[apart & bool(len(left))], inside[~apart | (not len(left))], p_values
    return found, inside, p_values


def _rounding(matrix: Stored, survey: Survey) -> Rounding:
    """Independent errors of relative size ε make a matrix of norm about ε times the largest row's."""
    stated = precision(matrix)
    solver = 16 * EPSILON * np.sqrt(survey.row_squares.sum())
    relative = 2 * stated.relative * np.sqrt(survey.row_squares.max()) + solver + survey.quick_error
    relative = max(float(relative), 1e-150)
    return Rounding(relative, relative + stated.step * float(np.sqrt(matrix.n)))


def _block_width(matrix: Stored) -> int:
    """Two vectors cost little more than one and reveal ties. Where each pass is dear, more ride along."""
    if isinstance(matrix, Implicit):  # With no trace to correct the quadrature, n·width must be large by itself.
        return int(np.clip(2 * round(10_000 / matrix.n), 2, 8))
    streamed = isinstance(matrix, Contiguous) and not matrix.packable
    return 8 if streamed or isinstance(matrix, Distributed | OnDevice) else 2
