"""How AMP reads each corrected product as a channel μX + σN, and how it denoises that."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from eigenspike.arrays import Array
from eigenspike.laws import Law, Semicircle
from eigenspike.methods.amp.iteration import MOST_ITERATIONS, Iteration, Rule, Start, Tuning
from eigenspike.priors import Prior
from eigenspike.theory.outliers import outlier, stands_out
from eigenspike.theory.points import POINTS_LOG2, Moments, Points
from eigenspike.theory.state_evolution import Ensemble

# Noise can cancel exactly. A channel is taken to be no clearer than this, which is past what any prior can tell.
_CLEAREST = 1e12


def from_data(signs: Array) -> Tuning:
    """σ² as the assumed law predicts it from the iterates, and μ² as the rest of the mean square."""

    def tune(step: int, mean_squares: Array, variances: Array) -> tuple[Array, Array]:
        variances = np.maximum(variances, 0)
        return signs * np.sqrt(np.maximum(mean_squares - variances, 0)), variances

    return tune


def from_schedule(
    law: Law, priors: Sequence[Prior], strengths: Array, cosines: Sequence[float | None] | None, iterations: int | None
) -> Tuning:
    """μ and σ² as they would be if the assumed model were true.

    Without `cosines`, the start is spectral. One that is None is read from the first product, as μ₁ = τε.
    """
    tables: list[Array] = []

    def tune(step: int, mean_squares: Array, variances: Array) -> tuple[Array, Array]:
        if not tables:
            for row, strength in enumerate(strengths.tolist()):
                cosine = None if cosines is None else cosines[row]
                if cosines is not None and cosine is None:
                    cosine = implied_cosine(mean_squares[row] - variances[row], strength)
                steps = min(iterations or 0, MOST_ITERATIONS) or None
                tables.append(_schedule(law, priors[row], strength, cosine, steps))
        mu, variance = np.array([table[min(step, len(table) - 1)] for table in tables]).T
        return mu, variance

    return tune


def implied_cosine(excess: float, strength: float) -> float:
    """The start's cosine ε, from the mean square (τε)² by which the first product exceeds its noise."""
    return float(np.sqrt(max(excess, 0) / strength**2)) if max(excess, 0) < strength**2 else 1.0


@lru_cache(maxsize=256)
def _schedule(law: Law, prior: Prior, strength: float, cosine: float | None, iterations: int | None) -> Array:
    """A row (μ, σ²) for each step of the matched model's state evolution, until it settles."""
    spectral, steps = cosine is None and stands_out(law, strength), iterations or MOST_ITERATIONS
    pair = outlier(law, strength)
    if isinstance(law, Semicircle):
        mu, variance = strength * (pair.overlap**0.5 if spectral else cosine or 0.0), law.variance
        rows = [(mu, variance)]
        while len(rows) < steps:
            overlap = channel_overlap(prior, mu, variance)
            mu, variance = strength * overlap, law.variance * overlap
            rows.append((mu, variance))
        return np.array(rows)
    ensemble = Ensemble(law, Points([prior], None if prior.is_gaussian else POINTS_LOG2), np.array([strength]), 1)
    signal, masses = ensemble.points.signal, ensemble.points.masses
    if spectral:
        start = Start(ensemble.eigenvector(0, pair, signal[0])[None], np.array([pair.hilbert]))
    else:
        start = Start(np.zeros(signal.shape) if cosine is None else ensemble.points.informed(signal[0], cosine)[None])
    iteration = Iteration(law, start, from_data(np.sign([strength])), [posterior_mean(prior)], masses)
    evolve(iteration, ensemble, iterations)
    return np.hstack([iteration.history["mu"], iteration.history["variance"]])


def evolve(iteration: Iteration, ensemble: Ensemble, iterations: int | None) -> list[Moments]:
    """Run an iteration on the points of state evolution, and return the iterate's moments after each step."""

    def multiply(estimate: Array) -> Array:
        return ensemble.multiply(estimate, iteration.slopes, iteration.mixing, iteration.memory.corrections())

    # The products are too small to share out, and on a busy machine BLAS threads would wait on each other.
    with threadpool_limits(1, "blas"):
        return [ensemble.points.moments(rows) for rows in iteration.run(multiply, iterations)]


def channel_overlap(prior: Prior, mu: float, variance: float) -> float:
    """The overlap of the posterior mean given μX + σN."""
    return prior.overlap(mu * _gain(mu, variance))


def posterior_mean(prior: Prior) -> Rule:
    def rule(observed: Array, mu: float, variance: float) -> tuple[Array, Array]:
        gain = _gain(mu, variance)
        if not gain:
            return np.full_like(observed, prior.mean), np.zeros_like(observed)
        mean, spread = prior.denoise(gain * observed, gain * mu)
        return mean, gain * spread

    return rule


def _gain(mu: float, variance: float) -> float:
    """μ/σ², which turns an observation into a field."""
    return mu / max(variance, mu * mu / _CLEAREST) if mu * mu > 1e-250 else 0.0


def users_rule(denoiser: Any) -> Rule:
    """A function from x to its value and derivative, or a pair of functions, one for each."""
    paired = isinstance(denoiser, tuple | list) and len(denoiser) == 2 and all(map(callable, denoiser))
    remedy = "Pass a function of a vector x that returns two like it, h(x) and h′(x), or a pair of functions (h, h′)."
    if not (paired or callable(denoiser)):
        raise ValueError(f"The denoiser is {denoiser!r}. {remedy}")

    def rule(observed: Array, mu: float, variance: float) -> tuple[Array, Array]:
        result = [function(observed.copy()) for function in denoiser] if paired else denoiser(observed)
        if not (
            isinstance(result, tuple | list)
            and len(result) == 2
            and np.shape(result[0]) == observed.shape
            and np.shape(result[1]) in ((), observed.shape)
        ):
            raise ValueError(f"The denoiser does not give a value and a derivative for each entry. {remedy}")
        return result[0], result[1]

    return rule
