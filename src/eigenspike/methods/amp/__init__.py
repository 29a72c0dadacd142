"""Approximate message passing, and its state evolution.

With an assumed semicircle this is the noise paper's Gaussian AMP (8). With another law it is the AMP that corrects for
that law. `estimate` and `predict` run the same iteration: one on a matrix, and the other on its limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from numbers import Integral
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.lanczos import blas_threads_for
from eigenspike.linalg.matrices import fast_operator
from eigenspike.linalg.operator import LowRank
from eigenspike.methods.amp.iteration import MOST_ITERATIONS, Iteration, Start
from eigenspike.methods.amp.starts import (
    checked_start,
    likelier_sign,
    measured_strength,
    require_cosine,
)
from eigenspike.methods.amp.tuning import from_data, from_schedule, multiplier, posterior_mean, users_rule
from eigenspike.methods.eigenpairs import Eigenpairs, find_eigenpairs
from eigenspike.methods.results import Estimate, Prediction
from eigenspike.model import Model
from eigenspike.theory.outliers import extreme_pairs, outlier, stands_out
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


@dataclass(frozen=True)
class _Setup:
    """The statistician's choices, which are the same for a run and for its prediction."""

    assumed: Model
    iterations: int | None
    tuning: str
    denoiser: Any

    def __post_init__(self) -> None:
        require_iterations(self.iterations)
        require_centred(self.assumed)
        if not isinstance(self.tuning, str) or self.tuning not in ("data", "schedule"):
            raise ValueError(f"The tuning is {self.tuning!r}. Choose 'data' or 'schedule'.")

    def wanted(self) -> list[bool]:
        """Which components a spectral start needs an eigenvector for."""
        law, strengths = self.assumed.noise, self.assumed.strengths.tolist()
        return [self.tuning == "data" or stands_out(law, strength) for strength in strengths]

    def outlier_strengths(self, eigenvalues: Array) -> Array:
        """The strength that each extreme eigenvalue is put down to, or 0 if it is taken for noise."""
        if self.tuning == "schedule":
            return np.where(self.wanted(), self.assumed.strengths, 0.0)
        pairs = zip(eigenvalues.tolist(), self.assumed.powers, strict=True)
        return np.array([measured_strength(self.assumed.noise, *pair) for pair in pairs])

    def iteration(self, start: Start, order: Sequence[int], cosine: float | None, masses: Array | float) -> Iteration:
        """The iteration from a start whose rows are the assumed components in this order."""
        law, prior = self.assumed.noise, self.assumed.prior
        tuning = from_data(np.array([1.0 if self.assumed.powers[place] >= 0 else -1.0 for place in order]))
        if self.denoiser is not None:
            return Iteration(law, start, tuning, users_rule(self.denoiser), masses)
        if self.tuning == "schedule":
            cosines = [cosine] * len(order) if start.past is None else None
            tuning = from_schedule(law, prior, self.assumed.strengths[list(order)], cosines, self.iterations)
        return Iteration(law, start, tuning, posterior_mean(prior), masses)


def require_iterations(iterations: Any) -> None:
    if iterations is not None and (not isinstance(iterations, Integral) or int(iterations) < 1):
        raise ValueError(f"iterations is {iterations!r}. Pass a whole number from 1, or None to run until it settles.")


def require_centred(assumed: Model) -> None:
    if assumed.rank > 1 and assumed.prior.mean:
        raise ValueError(
            f"The prior has mean {assumed.prior.mean:.3g}, so its components are not orthogonal, and message passing "
            "cannot tell them apart. Centre the prior's values, or assume rank one."
        )


def estimate(
    matrix: Any,
    assumed: Model,
    *,
    rng: np.random.Generator,
    start: Any = "spectral",
    iterations: int | None = None,
    tuning: str = "data",
    denoiser: Any = None,
) -> Estimate:
    """Run AMP. `start` is "spectral", a column for each component, or a pair of those columns and their cosine."""
    setup = _Setup(assumed, iterations, tuning, denoiser)
    operator = fast_operator(matrix, sqrt(assumed.noise.variance))
    n = operator.n
    assumed.require_size(n)
    if isinstance(start, str) and start == "spectral":
        start = find_eigenpairs(operator, assumed, setup.wanted(), rng)
    if isinstance(start, Eigenpairs):
        strengths, cosine = setup.outlier_strengths(start.values), None
        rows, past = _spectral_rows(sqrt(n) * start.vectors.T, strengths, assumed, 1 / n)
    else:
        vectors, cosine = checked_start(start, n, assumed.rank)
        strengths, rows, past = assumed.strengths, vectors.T, None
        if denoiser is None:
            rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300) / sqrt(n)
    # Each row is cleared of those before it, so the strongest go first.
    order = np.argsort(-np.abs(strengths), kind="stable")
    first = Start(rows[order], None if past is None else past[order])
    iteration = setup.iteration(first, order.tolist(), cosine, 1 / n)
    with blas_threads_for(operator):
        for _ in iteration.run(lambda block: (operator @ block.T).T, iterations):
            pass
    back = np.argsort(order)
    return Estimate(
        method="amp",
        factors=factors(iteration.estimate[back], assumed),
        converged=iteration.converged,
        diverged=iteration.diverged,
        history={name: rows[:, back] if rows.ndim == 2 else rows for name, rows in iteration.history.items()},
    )


def factors(rows: Array, assumed: Model) -> LowRank:
    """Σ βx̂x̂ᵀ/n, as unit columns and their weights."""
    norms = np.linalg.norm(rows, axis=1)
    return LowRank(rows.T / np.where(norms, norms, 1), np.array(assumed.powers) * norms**2 / rows.shape[1])


def _spectral_rows(rows: Array, strengths: Array, assumed: Model, masses: Array | float) -> Start:
    """Eigenvectors of mean square 1, each the likelier way up, and zero if it is taken for noise."""
    signs = [
        likelier_sign(row, outlier(assumed.noise, strength).overlap, assumed.prior, masses) if strength else 0.0
        for row, strength in zip(rows, strengths.tolist(), strict=True)
    ]
    return Start(np.array(signs)[:, None] * rows, np.array([1 / value if value else 0.0 for value in strengths]))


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
    setup = _Setup(assumed, iterations, tuning, denoiser)
    if truth.rank > 1 or assumed.rank > 1:
        raise ValueError(
            f"State evolution covers rank one, and these models have ranks {truth.rank} and {assumed.rank}. "
            "Measure AMP with simulate instead."
        )
    if iterations and iterations > MOST_ITERATIONS:
        raise ValueError(f"State evolution covers {MOST_ITERATIONS} iterations. Ask for fewer, or use simulate.")
    ensemble = Ensemble(truth.noise, truth.prior, float(truth.strengths[0]), iterations or MOST_ITERATIONS)
    if isinstance(start, str) and start == "spectral":
        cosine, first = None, _limiting_spectral_start(ensemble, truth, setup)
    else:
        cosine = require_cosine(start)
        first = Start(ensemble.informed_start(cosine)[None])
    iteration = setup.iteration(first, [0], cosine, ensemble.masses)
    moments = [
        (row * ensemble.masses) @ np.array([ensemble.signal, row]).T
        for (row,) in iteration.run(multiplier(ensemble, iteration), iterations)
    ]
    if not moments:
        raise ValueError("The first iterate is not finite, so there is nothing to predict. Check the denoiser.")
    if iterations and not iteration.diverged:
        moments += moments[-1:] * (iterations - len(moments))
    aligned, size = np.array(moments).T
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


def _limiting_spectral_start(ensemble: Ensemble, truth: Model, setup: _Setup) -> Start:
    assumed, (_, pair) = setup.assumed, extreme_pairs(truth, setup.assumed)[0]
    (strength,) = setup.outlier_strengths(np.array([pair.eigenvalue])).tolist()
    if not strength:
        return Start(np.zeros((1, len(ensemble.masses))), np.zeros(1))
    remedy = "Give the start's cosine with the truth instead, or use simulate."
    if pair.overlap < 1e-6:
        raise ValueError(f"The spectral start would be an eigenvector of the noise, which no theory follows. {remedy}")
    if setup.denoiser is not None and assumed.prior.is_symmetric and not truth.prior.is_symmetric:
        raise ValueError(f"The result would depend on the eigenvector's sign, which is left to chance. {remedy}")
    believed = outlier(assumed.noise, strength).overlap
    sign = likelier_sign(ensemble.spectral_start(pair, 1.0), believed, assumed.prior, ensemble.masses)
    return Start(ensemble.spectral_start(pair, sign)[None], np.array([1 / strength]))
