"""Spectral estimators: Y's extreme eigenvectors, with the weights that are best if the assumed model is true.

Assuming the semicircle gives the noise paper's GauSpec, and assuming the truth its OptSpec.
"""

from typing import Any

import numpy as np

from eigenspike.linalg.operator import LowRank
from eigenspike.methods.results import Estimate
from eigenspike.methods.shrinkage import ShrinkagePrediction, shrinkage_prediction
from eigenspike.model import Model
from eigenspike.theory.gram import principal_powers
from eigenspike.theory.outliers import extreme_pairs, outliers


def spectral_weights(assumed: Model) -> list[float]:
    """Each assumed power, times the overlap that the assumed model expects of its eigenvector."""
    return [power * pair.overlap for power, pair in zip(principal_powers(assumed), outliers(assumed), strict=True)]


def predict(truth: Model, assumed: Model) -> ShrinkagePrediction:
    return shrinkage_prediction("spectral", truth, assumed, extreme_pairs(truth, assumed), spectral_weights(assumed))


def estimate(matrix: Any, assumed: Model, *, rng: np.random.Generator) -> Estimate:
    """A component with no weight gets a column of zeros: its eigenvector is costly to find, and of no use."""
    from eigenspike.linalg.matrices import as_operator
    from eigenspike.methods.eigenpairs import find_eigenpairs

    operator = as_operator(matrix)
    assumed.require_size(operator.n)
    weights = np.array(spectral_weights(assumed))
    vectors = find_eigenpairs(operator, assumed, (weights != 0).tolist(), rng).vectors
    return Estimate(method="spectral", factors=LowRank(vectors, weights))
