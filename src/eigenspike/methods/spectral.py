"""Spectral estimators: Y's extreme eigenvectors, with the weights that are best if the assumed model is true.

Assuming the semicircle gives the noise paper's GauSpec, and assuming the truth its OptSpec.
"""

from typing import Any

import numpy as np

from eigenspike.linalg.operator import LowRank
from eigenspike.methods.results import Estimate
from eigenspike.methods.shrinkage import ShrinkagePrediction, shrinkage_prediction
from eigenspike.model import Model
from eigenspike.theory.outliers import extreme_pairs, outliers


def spectral_weights(assumed: Model) -> list[float]:
    """Each assumed power, times the overlap that the assumed model expects of its eigenvector."""
    return [power * pair.overlap for power, pair in zip(assumed.powers, outliers(assumed), strict=True)]


def predict(truth: Model, assumed: Model) -> ShrinkagePrediction:
    return shrinkage_prediction("spectral", truth, extreme_pairs(truth, assumed), spectral_weights(assumed))


def estimate(matrix: Any, assumed: Model, *, rng: np.random.Generator) -> Estimate:
    """A component with no weight gets a column of zeros: its eigenvector is costly to find, and of no use."""
    from eigenspike.linalg.lanczos import extreme_eigenpairs
    from eigenspike.linalg.matrices import as_operator

    operator = as_operator(matrix)
    assumed.require_size(operator.n)
    weights = np.array(spectral_weights(assumed))
    top, bottom = np.flatnonzero(weights > 0), np.flatnonzero(weights < 0)[::-1]
    vectors = np.zeros((operator.n, assumed.rank))
    if weights.any():
        vectors[:, np.r_[top, bottom]] = extreme_eigenpairs(operator, len(top), len(bottom), rng)[1]
    return Estimate(method="spectral", factors=LowRank(vectors, weights))
