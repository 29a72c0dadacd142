"""A cleaned correlation too large to decompose: low rank, plus sparse, plus a share of the input, plus a diagonal."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from eigenspike.arrays import Array, Indices
from eigenspike.cleaning import terms
from eigenspike.cleaning.correlations import FIRST_THRESHOLDED, INPUT, Candidates
from eigenspike.cleaning.repair import INDEFINITE, repair
from eigenspike.cleaning.terms import Matrix, Places
from eigenspike.cleaning.weighing import Weighing, corrections, safe_variances
from eigenspike.linalg.operator import require_dense
from eigenspike.linalg.sparse import Sparse
from eigenspike.linalg.stored import Dense, Stored

# The sparse part holds at most this share of a row. Where more passes the threshold, the input serves as well.
_DENSEST = 1 / 16
# Lanczos finds the least eigenvalue to within this share of the diagonal.
_TOLERANCE = 0.01


def without_spectrum(candidates: Candidates) -> Candidates:
    """Shrinking every eigenvalue needs them all, so the factors take that place too."""
    return replace(candidates, spectral=candidates.factors)


def cleaned(
    matrix: Stored,
    correlation: Matrix,
    variances: Array,
    loadings: Array,
    samples: float,
    weighing: Weighing,
    wild: Indices,
) -> tuple[terms.Term, Array]:
    """The entries off the diagonal, and the number of samples behind each variable."""
    n, counts, scales = matrix.n, np.full(matrix.n, float(samples)), variances**-0.5
    weights, own = weighing.weights.copy(), 1 - matrix.diagonal() / variances

    def product(vector: Array) -> Array:
        return np.asarray(scales * (matrix @ (scales * vector)) + own * vector)

    # A pass over every pair of a sparse matrix would never end, and its zeros need no threshold.
    scanned = not isinstance(matrix, Sparse)
    with np.errstate(invalid="ignore"):
        complete = np.isfinite(product(np.ones(n))).all()
    if repaired := not complete or (scanned and _least_eigenpair(product, n)[0] < -INDEFINITE):
        require_dense(n, copies=1)
        values = np.empty((n, n), np.float32)  # With the result, that is less than two dense copies.
        for run, block in correlation.blocks():
            values[run] = block
        counts = np.minimum(repair(values), samples)
        correlation, product = Matrix(n, terms.known(Dense(values))), Dense(values).__matmul__  # type: ignore[assignment]
    if not scanned:
        weights[INPUT] += weights[FIRST_THRESHOLDED:].sum()
        weights[FIRST_THRESHOLDED:] = 0
    average = max(float(product(np.ones(n)).sum() - n) / (n * (n - 1)), 0.0)
    candidates = Candidates(correlation.term, samples, loadings, loadings, loadings[:, -1:], average)
    factors, share = candidates.smooth_factors(weights), weights[INPUT]
    smooth = terms.weighted_sum([terms.low_rank(factors), correlation.term], [1, share])
    extra = _sparse_part(candidates, weights, smooth, wild) if scanned else scipy.sparse.csr_array((n, n))
    rest = 1 - share - np.sum(factors**2, axis=1)
    least, lowest = _least_eigenpair(lambda x: factors @ (factors.T @ x) + share * product(x) + extra @ x + rest * x, n)
    wanted = float(safe_variances(np.asarray(lowest @ product(lowest)), samples, n))
    if repaired and np.sum(lowest**4) < 1 / 3:
        # An input that was indefinite says nothing of its least directions, except those between two copies.
        wanted = max(wanted, float(np.median(1 - np.sum(loadings**2, axis=1))) / 4)
    # With no sparse part it is a sum of positive terms, unless the input is not one.
    doubt = _TOLERANCE * bool(extra.nnz or counts.min() < samples or least < 0)
    scale = 1 / (1 + max(wanted + doubt - least, 0))
    return terms.weighted_sum([smooth, terms.sparse(extra)], [scale, scale]), counts


def _sparse_part(candidates: Candidates, weights: Array, smooth: terms.Term, wild: Indices) -> scipy.sparse.csr_array:
    """What thresholding keeps of the residuals, and the corrections to single entries."""
    n, extra = len(candidates.factors), _thresholded(candidates, weights)
    source, blend = Matrix(n, candidates.sample), Matrix(n, terms.weighted_sum([smooth, terms.sparse(extra)], [1, 1]))
    return scipy.sparse.csr_array(extra + corrections(source, blend, candidates.samples, wild))


def _thresholded(candidates: Candidates, weights: Array) -> scipy.sparse.csr_array:
    kept = terms.weighted_sum(map(candidates.beyond, candidates.centres()), weights[FIRST_THRESHOLDED:])
    n, blocks, limit = len(candidates.factors), [], 0.0
    for run, at in Places.runs(n):
        np.fill_diagonal((block := kept(at))[:, run], 0)
        if not run.start:  # One limit for all keeps it symmetric.
            limit = np.quantile(np.abs(block), 1 - _DENSEST)
        blocks.append(scipy.sparse.csr_array(block * (np.abs(block) > limit)))
    lower = scipy.sparse.tril(scipy.sparse.vstack(blocks), format="csr")
    return scipy.sparse.csr_array(lower + lower.T)


def _least_eigenpair(product: Callable[[Array], Array], n: int) -> tuple[float, Array]:
    """The tolerance is relative to the eigenvalue, so the spectrum is first moved away from zero."""
    shifted = LinearOperator((n, n), lambda vector: product(vector) + vector, dtype=np.float64)
    values, vectors = eigsh(shifted, 1, which="SA", tol=_TOLERANCE, ncv=40, v0=np.sin(np.arange(1.0, n + 1) ** 2))
    return float(values[0]) - 1, vectors[:, 0]
