"""The candidates for a correlation matrix. Each is a term, of which only the entries off the diagonal count."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from eigenspike.arrays import Array
from eigenspike.cleaning.factors import NULL, count_factors, factor_analysis, shrunk_eigenvalues
from eigenspike.cleaning.terms import Term, low_rank, weighted_sum


@dataclass(frozen=True, eq=False)
class Candidates:
    """What the candidates are made of. All but the input and the thresholded ones are positive definite."""

    sample: Term
    samples: float
    spectral: Array  # A, such that AAᵀ is the input with every eigenvalue shrunk
    factors: Array  # loadings
    one_factor: Array
    average: float  # the mean correlation

    @property
    def residuals(self) -> Array:
        return np.asarray(1 - np.sum(self.factors**2, axis=1))

    def terms(self) -> list[Term]:
        """Shrunk eigenvalues; the input; factors; a constant; zero; and the input thresholded about three models."""
        smooth = [self.sample if loadings is None else low_rank(loadings) for loadings in self._smooth()]
        return smooth + [weighted_sum([low_rank(each), self.beyond(each)], [1, 1]) for each in self.centres()]

    def centres(self) -> tuple[Array, ...]:
        return self.factors, self.one_factor, self.factors[:, :0]

    def smooth_factors(self, weights: Array) -> Array:
        """The loadings of all that is of low rank in a blend."""
        pairs = zip((*self._smooth(), *self.centres()), weights, strict=True)
        return np.hstack([np.sqrt(weight) * loadings for loadings, weight in pairs if loadings is not None])

    def beyond(self, loadings: Array) -> Term:
        """What these factors leave, thresholded. Noise passes in about √(n/log n) entries of a row, and only just."""
        model, roots = (
            low_rank(loadings),
            (1 - np.sum(loadings**2, axis=1)) * np.sqrt(np.log(len(loadings)) / self.samples),
        )
        return lambda at: garrote(self.sample(at) - model(at), at.outer(roots))

    def _smooth(self) -> tuple[Array | None, ...]:
        constant = np.full((len(self.factors), 1), np.sqrt(self.average))
        return self.spectral, None, self.factors, constant, constant[:, :0]


# Places among the terms, and how many there are.
INPUT, FIRST_THRESHOLDED, CANDIDATES = 1, 5, 8


def garrote(values: Array, squared_limits: Array | float) -> Array:
    """Zero up to the limit, and ever closer to the value beyond it (Breiman's non-negative garrote)."""
    squares = values**2
    return np.asarray(values * np.maximum(squares - squared_limits, 0) / np.maximum(squares, 1e-300))


def candidates_of(correlation: Array, sample: Term, samples: float) -> Candidates:
    """Fit the candidates to a positive semidefinite correlation, which is overwritten. `sample` has the same entries.

    Sampling noise is even once each variable is scaled by its residual deviation, so eigenvalues are shrunk there.
    """
    n, average = len(correlation), mean_correlation(correlation)
    logs = np.log(factor_analysis(correlation, samples, unexplained(correlation, samples))[1])
    roots = np.exp(logs * (1 - 2 / max(samples * logs.var(), 2)) / 2)  # Less their own noise, of variance 2/T.
    correlation /= roots
    correlation /= roots[:, None]
    # LAPACK's quicker driver takes two more copies, which matter only in a large matrix.
    values, vectors = scipy.linalg.eigh(correlation.T, overwrite_a=True, driver="evd" if n <= 1000 else "evr")
    shrunk = shrunk_eigenvalues(values, samples)
    vectors *= roots[:, None]

    def loadings(count: int) -> Array:
        top, level, shrunk_level = vectors[:, -count:], max(values[:-count].mean(), NULL), shrunk[:-count].mean()
        residuals = np.maximum(1 - top**2 @ (values[-count:] - level), NULL) * shrunk_level / level
        found = top * np.sqrt(np.maximum(shrunk[-count:] - shrunk_level, 0))
        return np.asarray(found / np.sqrt(np.sum(found**2, axis=1) + residuals)[:, None])

    factors, one_factor = loadings(count_factors(values[::-1], values.sum(), n, samples)), loadings(1)
    vectors *= np.sqrt(shrunk)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return Candidates(sample, samples, vectors, factors, one_factor, average)


def mean_correlation(correlation: Array) -> float:
    n = len(correlation)
    return max(float(correlation.sum() - n) / (n * (n - 1)), 0.0)


def unexplained(correlation: Array, samples: float) -> Array:
    """The variance of each variable that a ridge regression on the others leaves."""
    ridged = correlation.copy()
    ridged[np.diag_indices_from(ridged)] += len(ridged) / (4 * samples) + len(ridged) * NULL
    factor = scipy.linalg.cholesky(ridged.T, lower=True, overwrite_a=True)
    whitener = scipy.linalg.lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
    return np.asarray(1 / np.einsum("ij,ij->j", whitener, whitener))
