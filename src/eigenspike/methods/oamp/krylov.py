"""What OAMP asks of Y beyond products: a function of it, and its eigenvectors in the gaps of the bulk."""

from collections.abc import Callable, Sequence

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.haar import Rotated
from eigenspike.linalg.lanczos import Lanczos
from eigenspike.linalg.operator import LowRank, Operator
from eigenspike.theory.optimal_amp import GapOutlier

# Lanczos steps for one matrix function: enough to reach the fixed points in benchmarks/amp.py.
_DEGREE = 24
_MOST_GAP_STEPS = 600


def function_times(
    operator: Operator, function: Callable[[Array], Array], vector: Array, rng: np.random.Generator
) -> Array:
    """function(Y)·vector, by Lanczos."""
    if not vector.any():
        return vector
    if isinstance(operator, Rotated):
        inner = function_times(operator.inner, function, operator.haar.apply_transpose(vector), rng)
        return operator.haar.apply(inner)
    run = Lanczos(operator, vector, rng)
    run.advance(_DEGREE)
    ritz = run.ritz()
    return LowRank(run.vectors(ritz, slice(None)), function(ritz.values)) @ vector


def gap_eigenvectors(operator: Operator, expected: Sequence[GapOutlier], rng: np.random.Generator) -> Array:
    """A column for each expected outlier: the nearest eigenvector in its gap, or zeros if Y has none to spare."""
    vectors = np.zeros((operator.n, len(expected)))
    if not expected:
        return vectors
    if isinstance(operator, Rotated):
        return operator.haar.apply(gap_eigenvectors(operator.inner, expected, rng))
    ties = max(expected.count(pair) for pair in expected)
    run = Lanczos(operator, rng.standard_normal((operator.n, ties)), rng)
    while True:
        run.advance(max(8, run.steps // 2))
        ritz = run.ritz()
        columns: dict[int, int] = {}
        for column, (eigenvalue, _, (lower, upper)) in enumerate(expected):
            # A pair counts once it has converged inside the gap, and not far nearer its ends than expected.
            clearance = np.minimum(ritz.values - lower, upper - ritz.values)
            sure = clearance > np.maximum(100 * ritz.residuals, min(eigenvalue - lower, upper - eigenvalue) / 10)
            sure[list(columns)] = False
            if sure.any():
                columns[int(np.argmin(np.where(sure, abs(ritz.values - eigenvalue), np.inf)))] = column
        if len(columns) == len(expected) or not run.width or run.steps >= _MOST_GAP_STEPS:
            vectors[:, list(columns.values())] = run.vectors(ritz, np.array(list(columns), dtype=np.intp))
            return vectors
