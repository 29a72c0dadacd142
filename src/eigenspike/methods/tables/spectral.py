"""A table's leading singular vectors, with the weights that are best if the assumed model is true."""

from typing import Any

import numpy as np

from eigenspike.methods.results import Estimate
from eigenspike.methods.shrinkage import ShrinkagePrediction, shrinkage_prediction
from eigenspike.model import TableFactors, TableModel
from eigenspike.theory.tables import leading_pairs


def spectral_weights(assumed: TableModel) -> list[float]:
    """Each assumed power, times the cosine that the assumed model expects of its pair of singular vectors."""
    return [power * pair.overlap for power, pair in leading_pairs(assumed, assumed.rank)]


def predict(truth: TableModel, assumed: TableModel) -> ShrinkagePrediction:
    pairs = leading_pairs(truth, assumed.rank)
    return shrinkage_prediction("spectral", truth, assumed, pairs, spectral_weights(assumed))


def estimate(matrix: Any, assumed: TableModel, *, rng: np.random.Generator) -> Estimate:
    """A component with no weight gets columns of zeros: its vectors are costly to find, and of no use."""
    from eigenspike.methods.tables.operator import as_table

    table, weights = as_table(matrix, assumed), np.array(spectral_weights(assumed))
    left, right = (np.zeros((size, assumed.rank)) for size in table.shape)
    if count := np.count_nonzero(weights):
        _, left[:, :count], right[:, :count] = table.leading(int(count), rng)
    return Estimate(method="spectral", factors=TableFactors(left, right, weights))
