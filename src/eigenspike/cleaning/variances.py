"""Variances, drawn toward each other as far as their noise warrants."""

import numpy as np
from scipy.special import digamma

from eigenspike.arrays import Array

# A variable in other units is no noisy copy of the rest, so none moves by more than this many standard errors.
_FARTHEST = 3.0


def moderated(variances: Array, noise: Array | float, residuals: Array | float = 1.0) -> Array:
    """Empirical Bayes under an inverse gamma prior (Smyth's moderation), given the noise variance of their logarithms.

    It lifts the smallest most. Those are the ones that an inverse, or a portfolio, leans on. A variable that the others
    explain, but for the share `residuals`, moves less: its scale beside theirs is known better than its variance is.
    """
    logs, noise = np.log(variances), np.broadcast_to(np.maximum(noise, 1e-300), variances.shape)
    # Three variables or fewer cannot show that they are alike, as in James and Stein's rule.
    spread = max(np.sum((logs - logs.mean()) ** 2) / max(len(logs) - 3, 1e-9) - noise.mean(), noise.mean() / 20)
    shape = (1 + np.sqrt(1 + 2 * spread)) / (2 * spread)  # The inverse of the trigamma function, nearly.
    prior = np.exp(logs.mean() + noise.mean() / 2 + digamma(shape) - np.log(shape))
    reach = np.exp(_FARTHEST * np.sqrt(noise))
    ratios = np.clip((1 + shape * noise * prior / variances) / (1 + shape * noise), 1 / reach, reach)
    ratios **= 2 * residuals / (1 + residuals)
    return np.asarray(variances * ratios * np.mean(1 / ratios)) if len(logs) > 3 else variances


def sample_variances(rows: Array, count: float, residuals: Array) -> Array:
    """The moderated variances of centred rows. Their noise is measured, less what all the variables share."""
    squares = rows**2
    variances = squares.sum(axis=0) / count
    # A rare variable can be constant in the rows that were kept for fitting.
    variances = np.where(variances > 0, variances, variances[variances > 0].min(initial=1.0))
    squares /= variances
    squares -= squares.mean(axis=1, keepdims=True)
    return moderated(variances, squares.var(axis=0).mean() / count, residuals)
