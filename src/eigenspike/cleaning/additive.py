"""Cleaning a signal with noise added."""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.cleaning import entrywise
from eigenspike.cleaning.correlations import garrote
from eigenspike.cleaning.noise_level import spectral_noise
from eigenspike.cleaning.result import Cleaning, replicate_error
from eigenspike.cleaning.terms import (
    Matrix,
    Places,
    Term,
    dense,
    known,
    low_rank,
    scaled,
    uncorrelated,
    weighted_sum,
    with_diagonal,
)
from eigenspike.cleaning.weighing import variables_to_weigh
from eigenspike.denoising.rank import typical_square
from eigenspike.denoising.records import Bulk, Denoised
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.stored import Stored

# With fewer rows, the tests for a featureless residual pass smooth structure too (benchmarks/harm.py).
_FEWEST_TESTED = 100
# A few rows look like noise whether they are or not. With this many, a bound on the noise is half trusted.
_HALF_TRUSTED = 25


@dataclass(frozen=True, eq=False)
class _Part:
    """Some rows, on the scale where the noise is even, and the entries below their diagonal that can be judged."""

    values: Array  # with the gaps filled, and the signal for wild entries
    at: Places
    given: Array
    residuals: Array
    slopes: Array  # of the signal

    @property
    def spread(self) -> float:
        """The variance of the noise, if the residual is nothing else."""
        return float(np.sum(self.residuals**2) / np.maximum(np.sum(1 - self.slopes), 1e-300))


def clean_additive(record: Denoised, matrix: Stored, rng: np.random.Generator) -> Cleaning:
    """Blend the input, the signal, the input thresholded about it and about a level, and the eigenvalues shrunk."""
    n, scales, signal = record.n, np.where(record.scaling > 0, record.scaling, 1.0), entrywise.signal_of(record)
    given, chosen = entrywise.filled(known(matrix), signal), variables_to_weigh(n, rng)
    part = _part(record, matrix, chosen, scales)
    if record.verdict is Verdict.EXACT or not part.residuals.any():
        return Cleaning(1.0, lambda: Matrix(n, given))
    noise, only_noise = _noise(record, part)
    # A level that was stated holds for every row, whatever the scaling.
    roots = np.sqrt(noise) / scales**2 if record.noise_level is None else np.full(n, record.noise_level)
    terms, slopes = [given, signal], [np.ones_like(part.slopes), part.slopes]
    if not only_noise:
        level = low_rank(np.ones((n, 1)), float(np.median(part.given / part.at.outer(scales))))
        for centre, slope in ((signal, part.slopes), (level, 0.0)):
            terms.append(_thresholded(given, centre, roots * np.sqrt(np.log(n))))
            squares = Matrix(n, weighted_sum([given, centre], [1, -1])).entries(part.at.rows, part.at.columns) ** 2
            limits = part.at.outer(roots) * np.log(n)
            slopes.append(
                slope + (1 - slope) * (squares > limits) * (1 + limits / np.maximum(squares, limits + 1e-300))
            )
        if len(chosen) == n:
            spectral, slope = _shrunk_spectrum(part.values, noise * len(part.given) / (n * (n - 1) / 2))
            terms.append(scaled(spectral, 1 / scales))
            slopes.append(np.full_like(part.slopes, slope))
    changes = np.array([Matrix(n, scaled(term, scales)).entries(part.at.rows, part.at.columns) for term in terms])
    variances = part.at.outer(roots * scales**2)
    risk = entrywise.Risk.of(changes - part.given, np.array(slopes), variances, np.ones_like(variances))
    blend = weighted_sum(terms, weights := risk.best())

    def build() -> Matrix:
        diagonal = _diagonal(Matrix(n, known(matrix)).diagonal(), Matrix(n, signal).diagonal(), roots, record)
        return Matrix(
            n,
            entrywise.keeping(
                record, with_diagonal(blend, diagonal), entrywise.filled(known(matrix), uncorrelated(diagonal).term)
            ),
        )

    return Cleaning(replicate_error(risk.gain(weights), risk.noise), build)


def _part(record: Denoised, matrix: Stored, chosen: Indices, scales: Array) -> _Part:
    values, fitted, kept = (
        Matrix(record.n, term).part(chosen)
        for term in (
            scaled(known(matrix), scales),
            scaled(entrywise.signal_of(record), scales),
            entrywise.untouched(record),
        )
    )
    usable = ~np.isnan(values) & (kept == 0)
    values = np.where(usable, values, fitted)
    below = np.nonzero(np.tril(usable, -1))
    at = Places(chosen[below[0]], chosen[below[1]])
    return _Part(
        values, at, values[below], (values - fitted)[below], entrywise.signal_slopes(record, at.rows, at.columns)
    )


def _noise(record: Denoised, part: _Part) -> tuple[float, bool]:
    """The variance of a scaled entry's noise, and whether the residual has nothing else to show."""
    featureless = record.verdict is Verdict.CLEAR and (
        _is_gaussian(part.residuals) or _is_semicircle(record.bulk, record.n)
    )
    if record.noise_level is not None:
        stated = record.noise_level**2 * float(np.mean(part.at.outer(record.scaling**2)))
        return stated, featureless and part.spread < stated * (1 + 3 * np.sqrt(2 / len(part.given)))
    if featureless and record.n >= _FEWEST_TESTED:
        return part.spread, True
    size = len(part.values)
    spectral = spectral_noise(np.asarray(np.linalg.eigvalsh(part.values), float), multiplicative=False)
    entries = min(
        typical_square(part.residuals) / max(1 - part.slopes.mean(), 1e-300),
        typical_square(part.given - np.median(part.given)),
    )
    lower, higher = sorted([spectral * (size - 1) / (2 * len(part.given)), entries])
    # Bounds that agree are tight. Otherwise, half as far keeps three quarters of the gain for a quarter of the harm.
    loose = _trust(record.n / 2) / 2
    return _trust(record.n) * lower * max((lower / (higher or 1.0)) ** 2, loose), False


def _trust(n: float) -> float:
    return 1 / (1 + (_HALF_TRUSTED / n) ** 3)


def _is_gaussian(residuals: Array) -> bool:
    """By the kurtosis, within four standard errors and what a scaling that is a little uneven adds."""
    squares = residuals**2 / np.mean(residuals**2)
    return bool(abs(np.mean(squares**2) - 3) < 4 * np.sqrt(24 / len(residuals)) + 0.1)


def _is_semicircle(bulk: Bulk, n: int) -> bool:
    """Whether the third and fourth free cumulants are those of independent entries, as far as n rows can show."""
    standard = (bulk.nodes - bulk.mean) / (np.sqrt(bulk.variance) or 1.0)
    return bool(max(abs(bulk.masses @ standard**3), abs(bulk.masses @ standard**4 - 2)) < 3 / np.sqrt(n))


def _thresholded(given: Term, centre: Term, roots: Array) -> Term:
    def term(at: Places) -> Array:
        middle = centre(at)
        return middle + garrote(given(at) - middle, at.outer(roots))

    return term


def _shrunk_spectrum(values: Array, noise: float) -> tuple[Term, float]:
    """Each eigenvalue λ becomes λ − 2nσ²·Re H(λ) (Bun, Allez, Bouchaud and Potters); and the mean slope of that."""
    n, (eigenvalues, vectors) = len(values), np.linalg.eigh(values)
    gaps = eigenvalues[:, None] - eigenvalues
    pull = 2 * noise * np.sum(gaps / (gaps**2 + 4 * noise * n ** (1 / 3) + 1e-300), axis=1)
    slope = 1 - np.divide(pull[:, None] - pull, gaps, out=np.zeros_like(gaps), where=gaps != 0).sum() / (n * (n - 1))
    whole = (vectors * (eigenvalues - pull)) @ vectors.T
    return dense(whole), float(slope)


def _diagonal(given: Array, signal: Array, roots: Array, record: Denoised) -> Array:
    """James and Stein's rule, for noise of twice the variance of the other entries'. A constant stays."""
    seen = ~np.isnan(given) & (record.scaling > 0)
    if not seen.any():
        return signal
    if not np.ptp(given[seen]):
        return np.full(len(given), given[seen][0])
    residuals, scales = given - signal, np.where(record.scaling > 0, record.scaling, 1.0) ** 2
    level = np.average(residuals[seen], weights=scales[seen] ** 2)
    spread = np.mean(((residuals - level) * scales)[seen] ** 2)
    trust = max(1 - 2 * np.mean((roots * scales)[seen] ** 2) / spread, 0.0) if spread else 0.0
    return np.asarray(signal + level + trust * np.where(seen, residuals - level, 0))
