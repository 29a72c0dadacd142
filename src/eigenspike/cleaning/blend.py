"""The candidates' weights, from their error on what was held out."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.optimize import nnls

from eigenspike.arrays import Array

# A Gaussian prior about equal weights, of variance 1/10: any blend is plausible, but a few samples pick no extreme.
_PRIOR_PRECISION = 10.0
# The squared error of a correlation is the curvature of its likelihood at the identity. It counts half as much.
_SQUARED_ERROR = 0.5
_MOST_STEPS, _MOST_HALVINGS, _PROBES = 12, 8, 16


def least_squares(gram: Array, targets: Array, sum_to_one: bool = True) -> Array:
    """The non-negative w that minimises ½wᵀ·gram·w − wᵀ·targets."""
    sizes = np.sqrt(gram.diagonal())
    sizes = np.where(sizes > 0, sizes, sizes.max() or 1.0)
    values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    roots = np.sqrt(np.maximum(values, 1e-12))  # Candidates can coincide.
    design, observed = (vectors * roots).T * sizes, vectors.T @ (targets / sizes) / roots
    if not sum_to_one:
        return np.asarray(nnls(design, observed)[0])
    # On the simplex the residual is linear in w, so any penalty on the sum changes only the length of the solution.
    design = design - observed[:, None]
    design /= np.linalg.norm(design, axis=0).min() or 1.0
    weights = nnls(np.vstack([design, np.ones(len(sizes))]), np.append(np.zeros(len(sizes)), 1.0))[0]
    return np.asarray(weights / weights.sum())


@dataclass(frozen=True, eq=False)
class Trial:
    """Candidate correlations fitted to some samples, and the other samples in the same units."""

    candidates: Array  # k × n × n; the first is positive definite
    held_out: Array  # rows whose scatter is that of the samples held out
    count: float  # of those samples


def likeliest(trials: list[Trial], rng: np.random.Generator) -> Array:
    """Weights that sum to one and minimise the held-out deviance plus the squared error, by Fisher scoring.

    Squared error alone does not protect an inverse: it hardly sees the small eigenvalues.
    """
    size, n, _ = trials[0].candidates.shape
    probes = np.eye(n) if n <= _PROBES else rng.standard_normal((n, _PROBES)) / np.sqrt(_PROBES)
    gram, targets = 2 * _PRIOR_PRECISION * np.eye(size), np.full(size, 2 * _PRIOR_PRECISION / size)
    for trial in trials:
        flat = trial.candidates.reshape(size, -1)
        gram += _SQUARED_ERROR * trial.count * (flat @ flat.T)
        targets += _SQUARED_ERROR * (flat @ (trial.held_out.T @ trial.held_out).ravel())

    def expanded(weights: Array) -> tuple[float, Array, Array]:
        quadratic = weights @ gram @ weights / 2 - targets @ weights, gram @ weights - targets, gram
        loss, gradient, curvature = zip(
            quadratic, *(_deviance(trial, weights, probes) for trial in trials), strict=True
        )
        return float(np.sum(loss)), np.sum(gradient, axis=0), np.sum(curvature, axis=0)

    weights = np.eye(size)[0]
    loss, gradient, curvature = expanded(weights)
    for _ in range(_MOST_STEPS):
        step = least_squares(curvature, curvature @ weights - gradient) - weights
        if -gradient @ step < 1:  # A unit of deviance is no evidence.
            break
        for _ in range(_MOST_HALVINGS):
            if (tried := expanded(weights + step))[0] < loss:
                break
            step /= 2
        else:
            break
        weights, (loss, gradient, curvature) = weights + step, tried
    return np.asarray(weights)


def _deviance(trial: Trial, weights: Array, probes: Array) -> tuple[float, Array, Array]:
    """−2 log-likelihood, its gradient in the weights, and their Fisher information along random probes."""
    size = len(weights)
    factor, failed = scipy.linalg.lapack.dpotrf(np.tensordot(weights, trial.candidates, 1).T, lower=1)
    if failed:
        return np.inf, np.zeros(size), np.zeros((size, size))
    whitener = scipy.linalg.lapack.dtrtri(factor, lower=1)[0]
    precision = whitener.T @ whitener
    solved = trial.held_out @ precision
    loss = 2 * trial.count * np.log(factor.diagonal()).sum() + np.vdot(solved, trial.held_out)
    gradient = trial.candidates.reshape(size, -1) @ (trial.count * precision - solved.T @ solved).ravel()
    images = (whitener @ (trial.candidates @ (whitener.T @ probes))).reshape(size, -1)
    return float(loss), gradient, trial.count * images @ images.T
