"""The best estimate of the whole matrix: the signal, plus the share of the residual that noise does not explain."""

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising.count_cleaning import cleaned_counts
from eigenspike.denoising.missing import Gappy
from eigenspike.denoising.noise_level import removable, sampling_ratio, spectral_noise
from eigenspike.denoising.rank import typical_square
from eigenspike.denoising.records import Denoised
from eigenspike.linalg.checks import probe
from eigenspike.linalg.operator import LowRank
from eigenspike.linalg.stored import Stored

_ENTRIES_SAMPLED = 500_000


def fitted_matrix(record: Denoised, matrix: Stored) -> Gappy:
    """The entries of a matrix, which must be the one that was fitted."""
    if matrix.n == record.n:
        gappy = Gappy.of(matrix, copies=9 if record.kind == "counts" else 6)
        with np.errstate(all="ignore"):
            differences = np.abs(gappy.values @ probe(matrix.n) - record.fingerprint)
            # Single precision, or a trip through text with as many digits, leaves it the same matrix.
            if (differences <= 1e-6 * np.linalg.norm(gappy.values, axis=1)).all() and gappy.missing == record.missing:
                return gappy
    raise ValueError(
        "This is not the matrix that was fitted: its size, order or entries differ, or it has been changed since. "
        "Pass the original, or denoise this one."
    )


def cleaned(record: Denoised, gappy: Gappy) -> Array:
    """Rows with no data at all stay as they came: nothing is known of them."""
    kept = record.scaling > 0
    inside, matrix = np.ix_(kept, kept), gappy.part(kept)
    signal = LowRank(record.components.vectors[kept], record.components.weights).to_dense()
    clean = (cleaned_counts if record.kind == "counts" else _measurements)(record, matrix, signal)
    places = np.cumsum(kept) - 1
    rows, columns = places[record.wild.rows], places[record.wild.columns]
    clean[rows, columns] = clean[columns, rows] = matrix.values[rows, columns]
    if not kept.all():
        whole = np.where(gappy.observed, gappy.values, 0.0)
        unknown = ~kept & ~gappy.observed.diagonal()
        whole[unknown, unknown] = np.median(clean.diagonal())
        whole[inside] = clean
        clean = whole
    clean = (clean + clean.T) / 2  # The input may be asymmetric in its last digit.
    return _positive_definite(clean) if record.kind == "covariance" and gappy.values.diagonal().any() else clean


def _measurements(record: Denoised, matrix: Gappy, signal: Array) -> Array:
    scaling, seen = record.scaling[record.scaling > 0], matrix.observed.diagonal()
    residual = (matrix.values - signal) * matrix.observed
    diagonal = residual.diagonal() * scaling**2
    rows, columns = _some_pairs(matrix.observed)
    entries = residual[rows, columns] * scaling[rows] * scaling[columns]
    share = _real_share(record, matrix, entries)
    noise = (1 - share) * np.mean(entries**2) if len(entries) else 0.0
    residual *= share
    residual += signal
    if record.kind == "covariance":
        # A variance is measured well, and a correlation's is exact.
        known = matrix.values.diagonal()
    else:
        # James and Stein's rule, for a diagonal whose noise has twice the variance of the other entries.
        level, spread = (diagonal[seen].mean(), diagonal[seen].var()) if seen.any() else (0.0, 0.0)
        trust = max(1 - 2 * noise / spread, 0.0) if spread else 0.0
        constant = seen.all() and not np.ptp(matrix.values.diagonal())
        known = signal.diagonal() + (level + trust * (diagonal - level)) / scaling**2
        known = matrix.values.diagonal() if constant else known
    np.fill_diagonal(residual, np.where(seen, known, signal.diagonal() + (diagonal[seen].mean() if seen.any() else 0)))
    return np.asarray(residual)


def _real_share(record: Denoised, matrix: Gappy, entries: Array) -> float:
    """The share of the residual's variance that is not noise, which is also its best linear weight."""
    bulk, n, regular = record.bulk, len(matrix.values), False
    if record.verdict in ("exact", "small") or not bulk.variance or not entries.any():
        return 1.0
    additive = spectral_noise(bulk, multiplicative=False) / bulk.variance
    if record.kind == "covariance":
        wishart = spectral_noise(bulk, multiplicative=True) / bulk.variance
        # Gaps, or a correlation over pairwise-complete rows, mix in additive noise and spoil the inverse.
        mixed = bulk.lower_edge < -1e-3 * bulk.mean or not matrix.observed.all()
        ratio = np.inf if mixed else sampling_ratio(matrix.values)
        noise = max(wishart, additive) if mixed else min(wishart, ratio * bulk.mean**2 / bulk.variance)
        regular = bool(np.isfinite(ratio))
    else:
        gaussian = typical_square(entries) / np.mean(entries**2)
        # With a sharp edge and Gaussian entries, a bulk of any shape is noise. With no edge neither bound is tight,
        # and going half as far keeps three quarters of the gain for a quarter of the harm.
        noise = max(additive, gaussian) if record.verdict == "clear" else min(additive, gaussian) / 2
    # Gaps make real structure look like noise, in proportion to their share.
    share = min((1 - noise) / matrix.observed.mean(), 1.0)
    # The bounds rest on about √n eigenvalues each, so a very small share cannot be told from none.
    share = share if share > min(2 / np.sqrt(n), 0.1) else 0.0
    return 1 - (1 - share) * removable(n, regular)


def _some_pairs(observed: Mask) -> tuple[np.ndarray, np.ndarray]:
    n = len(observed)
    if n * n <= 2 * _ENTRIES_SAMPLED:
        rows, columns = np.tril_indices(n, -1)
    else:
        rows, columns = np.random.default_rng(0).integers(n, size=(2, _ENTRIES_SAMPLED))
    usable = observed[rows, columns] & (rows != columns)
    return rows[usable], columns[usable]


def _positive_definite(covariance: Array) -> Array:
    """Lift any eigenvalue of the correlation that is not safely positive, and keep the variances."""
    variances = covariance.diagonal()
    variances = np.where(variances > 0, variances, 1e-12 * variances.max())
    if not variances.any():
        return covariance
    scales = np.sqrt(np.outer(variances, variances))
    correlation, floor = covariance / scales, 1e-8
    np.fill_diagonal(correlation, 1 - floor)
    try:
        np.linalg.cholesky(correlation)
    except np.linalg.LinAlgError:
        np.fill_diagonal(correlation, 1)
        values, vectors = np.linalg.eigh(correlation)
        # A negative eigenvalue shows how large the errors are, and nothing smaller can be trusted.
        lifted = LowRank(vectors, np.maximum(values, max(-values[0], floor))).to_dense()
        covariance = lifted * scales / np.sqrt(np.outer(lifted.diagonal(), lifted.diagonal()))
    np.fill_diagonal(covariance, variances)
    return covariance
