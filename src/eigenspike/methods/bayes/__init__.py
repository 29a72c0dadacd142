"""The posterior mean of one who assumes Gaussian noise, and a spherical or Gaussian prior.

Both priors are rotationally invariant, so the mean is diagonal in Y's eigenbasis: only its weights are sought.
"""

from math import sqrt
from typing import Any

import numpy as np

from eigenspike.laws import Semicircle
from eigenspike.limits import require_memory
from eigenspike.linalg.operator import LowRank
from eigenspike.methods import spectral
from eigenspike.methods.bayes.limit import limit_prediction
from eigenspike.methods.bayes.weights import TOLERANCE, components_first, posterior_weights
from eigenspike.methods.results import Estimate, Prediction
from eigenspike.methods.shrinkage import shrinkage_prediction
from eigenspike.model import Model
from eigenspike.priors import Gaussian, Spherical
from eigenspike.theory.coverage import NoTheoryError
from eigenspike.theory.outliers import extreme_pairs
from eigenspike.theory.posterior import posterior_limit


def require_posterior(assumed: Model) -> None:
    """Refuse an assumed model whose posterior is not diagonal in Y's eigenbasis, or not known."""
    if not isinstance(assumed.noise, Semicircle):
        raise NoTheoryError(
            f'"bayes" assumes Gaussian noise, but the assumed law is {assumed.noise}. '
            'Assume Semicircle(), or use "spectral", "amp" or "oamp".'
        )
    if not isinstance(assumed.prior, Spherical | Gaussian):
        raise NoTheoryError(
            f'"bayes" can assume the prior {assumed.prior} only to predict the Bayes limit, with the whole truth '
            'assumed. Assume Spherical() or Gaussian(), or use "amp".'
        )


def is_limit(truth: Model, assumed: Model) -> bool:
    """Whether this asks for the Bayes limit of a prior that has no posterior mean here."""
    return (
        not isinstance(assumed.prior, Spherical | Gaussian) and isinstance(truth.noise, Semicircle) and assumed == truth
    )


def predict(truth: Model, assumed: Model, *, tolerance: float = TOLERANCE, sweeps: int | None = None) -> Prediction:
    """The rank paper's Theorems 8, 12 and 13 and the noise paper's Theorem 1. The options do not move it."""
    if is_limit(truth, assumed):
        return limit_prediction(truth)
    require_posterior(assumed)
    pairs = extreme_pairs(truth, assumed)
    scale, gaussian = sqrt(assumed.snr), isinstance(assumed.prior, Gaussian)
    weights, free_energy = [], 0.0
    for power, (_, pair) in zip(assumed.powers, pairs, strict=True):
        share, energy = posterior_limit(truth.noise, pair, scale * power, assumed.noise, gaussian)
        weights.append(power * share)
        free_energy += energy
    return shrinkage_prediction("bayes", truth, assumed, pairs, weights, free_energy)


def baseline(truth: Model) -> Prediction:
    """The best that one who knows the truth can do: the Bayes limit, or in other noise optimal AMP's fixed point.

    With no structure in the prior and no gap in the law, that fixed point is the matched spectral method.
    """
    if isinstance(truth.noise, Semicircle):
        return predict(truth, truth)
    if truth.is_gaussian and not truth.noise.gaps:
        return spectral.predict(truth, truth)
    from eigenspike.methods import oamp

    return oamp.predict(truth, truth)


def estimate(
    matrix: Any, assumed: Model, *, rng: np.random.Generator, tolerance: float = TOLERANCE, sweeps: int | None = None
) -> Estimate:
    """The posterior mean at this n: exact at rank one, and sampled above it."""
    from eigenspike.linalg.matrices import as_stored, to_dense

    require_posterior(assumed)
    n = as_stored(matrix).n
    assumed.require_size(n)
    remedy = 'Use "spectral" or "amp", which need only products with the matrix.'
    require_memory(32.0 * n * n, f"Finding all {n:,} eigenvectors for the posterior mean", remedy)
    eigenvalues, vectors = np.linalg.eigh(to_dense(matrix))
    order = components_first(eigenvalues, assumed)
    posterior = posterior_weights(eigenvalues[order], assumed, rng, tolerance=tolerance, sweeps=sweeps)
    return Estimate(
        method="bayes",
        factors=LowRank(vectors.take(order, axis=1), posterior.weights),
        converged=posterior.converged,
        history=posterior.history,
        monte_carlo_error=posterior.error,
    )
