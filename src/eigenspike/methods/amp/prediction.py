"""AMP on the limit of a matrix: its state evolution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.methods.amp.choices import Choices
from eigenspike.methods.amp.iteration import MOST_ITERATIONS, Start
from eigenspike.methods.amp.starts import (
    likelier_sign,
    require_cosine,
)
from eigenspike.methods.amp.tuning import evolve
from eigenspike.methods.results import Prediction
from eigenspike.model import Model
from eigenspike.theory.outliers import extreme_pairs, outlier
from eigenspike.theory.state_evolution import Ensemble


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class AmpPrediction(Prediction):
    """State evolution. `mu`, `Sigma`, `Delta` and `B` are the noise paper's (13)–(18), a row for each product."""

    history: dict[str, Array]
    """The "mse" and the "overlaps" after each iteration."""
    converged: bool
    diverged: bool
    mu: Array
    Sigma: Array
    Delta: Array
    B: Array


def predict(
    truth: Model,
    assumed: Model,
    *,
    start: Any = "spectral",
    iterations: int | None = None,
    tuning: str = "data",
    denoiser: Any = None,
) -> AmpPrediction:
    """State evolution, at rank one. `start` is "spectral", or its cosine with the truth."""
    choices = Choices(assumed, iterations, tuning, denoiser)
    if truth.rank > 1 or assumed.rank > 1:
        raise ValueError(
            f"State evolution covers rank one, and these models have ranks {truth.rank} and {assumed.rank}. "
            "Measure AMP with simulate instead."
        )
    if iterations and iterations > MOST_ITERATIONS:
        raise ValueError(f"State evolution covers {MOST_ITERATIONS} iterations. Ask for fewer, or use simulate.")
    ensemble = Ensemble(truth.noise, truth.prior, float(truth.strengths[0]), iterations or MOST_ITERATIONS)
    if isinstance(start, str) and start == "spectral":
        cosine, first = None, _limiting_spectral_start(ensemble, truth, choices)
    else:
        cosine = require_cosine(start)
        first = Start(ensemble.informed_start(cosine)[None])
    iteration = choices.iteration(first, [0], cosine, ensemble.masses)
    moments = evolve(iteration, ensemble, iterations)
    if not len(moments):
        raise ValueError("The first iterate is not finite, so there is nothing to predict. Check the denoiser.")
    if iterations and not iteration.diverged:
        moments = np.pad(moments, ((0, iterations - len(moments)), (0, 0)))  # an estimate that has vanished stays 0
    aligned, size = moments.T
    alpha, beta = truth.powers[0], assumed.powers[0]
    mse = np.maximum(alpha**2 + (beta * size) ** 2 - 2 * alpha * beta * aligned**2, 0)
    overlaps = (aligned**2 / np.where(size, size, 1))[:, None]
    done = slice(ensemble.steps)
    return AmpPrediction(
        method="amp",
        mse=float(mse[-1]),
        overlaps=overlaps[-1],
        history={"mse": mse, "overlaps": overlaps},
        converged=iteration.converged,
        diverged=iteration.diverged,
        mu=ensemble.mu[done],
        Sigma=ensemble.Sigma[done, done].copy(),
        Delta=ensemble.Delta[done, done].copy(),
        B=ensemble.B[done, done].copy(),
    )


def _limiting_spectral_start(ensemble: Ensemble, truth: Model, choices: Choices) -> Start:
    assumed, (_, pair) = choices.assumed, extreme_pairs(truth, choices.assumed)[0]
    (strength,) = choices.outlier_strengths(np.array([pair.eigenvalue])).tolist()
    if not strength:
        return Start(np.zeros((1, len(ensemble.masses))), np.zeros(1))
    remedy = "Give the start's cosine with the truth instead, or use simulate."
    if pair.overlap < 1e-6:
        raise ValueError(f"The spectral start would be an eigenvector of the noise, which no theory follows. {remedy}")
    if choices.denoiser is not None and assumed.prior.is_symmetric and not truth.prior.is_symmetric:
        raise ValueError(f"The result would depend on the eigenvector's sign, which is left to chance. {remedy}")
    believed = outlier(assumed.noise, strength).overlap
    sign = likelier_sign(ensemble.spectral_start(pair, 1.0), believed, assumed.prior, ensemble.masses)
    return Start(ensemble.spectral_start(pair, sign)[None], np.array([1 / strength]))
