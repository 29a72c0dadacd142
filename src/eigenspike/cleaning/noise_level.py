"""How much noise a matrix can hold. Each estimate is an upper bound that is exact when the rest is simple."""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.cleaning.correlations import unexplained
from eigenspike.cleaning.factors import factor_analysis
from eigenspike.denoising.rank import typical_square

# The partial correlations of n variables that all bear on each other are about 1/n each. Their variance was at most
# this over n² in brain connectivity, which has almost no noise. benchmarks/harm.py shows what it leaves.
_REAL_PARTIAL_VARIANCE = 3.0
# Where no noise can be told from that, this share of what there seems to be is removed.
_LEAST_SHARE = 0.01


def spectral_noise(values: Array, multiplicative: bool) -> float:
    """The largest semicircle's variance, or Marchenko-Pastur ratio, that these rising eigenvalues can hold.

    Noise smooths a spectrum. Subordination bounds the variance by (Im 1/H − Im z)/|Im H|, and the ratio by
    Im(H/T)/|Im H| with T = zH − 1, at every z above the real line.
    """
    reach = max(round(len(values) ** 0.5), 2)
    centres = np.arange(0, len(values), max(reach // 2, 1))
    # Each z stands as high as its neighbouring eigenvalues are wide, so that it does not see them one by one.
    widths = values[np.minimum(centres + reach, len(values) - 1)] - values[np.maximum(centres - reach, 0)]
    points = values[centres] + 1j * np.maximum(widths, 1e-9 * (np.abs(values).max() or 1.0))
    hilbert = np.mean(1 / (points[:, None] - values), axis=1)
    excess = hilbert / np.mean(values / (points[:, None] - values), axis=1) if multiplicative else 1 / hilbert - points
    return max(float(np.min(excess.imag / -hilbert.imag)), 0.0)


def samples_from_residuals(correlation: Array, guess: float) -> float:
    """What a few factors leave has correlations of variance 1/T, less the share that they have fitted.

    So has what a constant leaves, which is the less where the structure is local.
    """
    n = len(correlation)
    loadings, residuals = factor_analysis(correlation, guess, unexplained(correlation, guess))
    count, below = loadings.shape[1], np.tril_indices(n, -1)
    left = (correlation - loadings @ loadings.T)[below] / np.sqrt(residuals[below[0]] * residuals[below[1]])
    free = max((n - count) ** 2 - n - count, 0) / (n * (n - 1))
    level = np.median(correlation[below])
    plain = typical_square(correlation[below] - level) / max(1 - level, 1e-12) ** 2
    return float(max(count + free / max(typical_square(left), 1e-30), (n > 3) / max(plain, 1e-30)))


def samples_from_spectrum(values: Array, vectors: Array) -> float:
    """From the eigenpairs of a regular correlation, whose partial correlations have noise of variance 1/(T − n)."""
    n, inverse = len(values), (vectors / values) @ vectors.T
    rows, columns = np.tril_indices(n, -1)
    partial = inverse[rows, columns] / np.sqrt(inverse.diagonal()[rows] * inverse.diagonal()[columns])
    return max(n + 1 / max(typical_square(partial), 1e-30), n / max(spectral_noise(values, True), 1e-30))


def beyond_doubt(samples: float, n: int) -> float:
    """The number of samples whose noise is what these seem to have, less what real structure could pass for."""
    if samples <= n:
        return samples
    return n + (samples - n) / max(1 - _REAL_PARTIAL_VARIANCE * (samples - n) / n**2, _LEAST_SHARE)
