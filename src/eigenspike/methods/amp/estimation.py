"""AMP on a matrix."""

from math import sqrt
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.lanczos import blas_threads_for
from eigenspike.linalg.matrices import fast_operator
from eigenspike.linalg.operator import LowRank
from eigenspike.methods.amp.choices import Choices, strongest_first
from eigenspike.methods.amp.iteration import Start
from eigenspike.methods.amp.starts import checked_start, likelier_sign, unit_rows
from eigenspike.methods.eigenpairs import find_eigenpairs
from eigenspike.methods.results import Estimate
from eigenspike.model import Model
from eigenspike.theory.outliers import outlier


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
    choices = Choices(assumed, iterations, tuning, denoiser)
    operator = fast_operator(matrix, sqrt(assumed.noise.variance))
    n = operator.n
    assumed.require_size(n)
    if isinstance(start, str) and start == "spectral":
        values, vectors = find_eigenpairs(operator, assumed, choices.wanted(), rng)
        strengths, cosine = choices.outlier_strengths(values), None
        rows, past = _spectral_rows(sqrt(n) * vectors.T, strengths, assumed)
    else:
        vectors, cosine = checked_start(start, n, assumed.rank)
        strengths, rows, past = assumed.strengths, unit_rows(vectors.T) if denoiser is None else vectors.T, None
    order = strongest_first(strengths)
    first = Start(rows[order], None if past is None else past[order])
    iteration = choices.iteration(first, order, cosine, 1 / n)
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


def _spectral_rows(rows: Array, strengths: Array, assumed: Model) -> Start:
    """Eigenvectors of mean square 1, each the likelier way up, and zero if it is taken for noise."""
    signs = [
        likelier_sign(row, outlier(assumed.noise, strength).overlap, prior, 1 / len(row)) if strength else 0.0
        for row, strength, prior in zip(rows, strengths.tolist(), assumed.priors, strict=True)
    ]
    return Start(np.array(signs)[:, None] * rows, np.array([1 / value if value else 0.0 for value in strengths]))
