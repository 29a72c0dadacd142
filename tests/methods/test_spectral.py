import numpy as np
import pytest
from scipy.sparse.linalg import aslinearoperator

import eigenspike as es
from eigenspike.laws import TwoPoint, Uniform
from eigenspike.linalg.operator import LowRank
from eigenspike.methods.overlaps import measured_overlaps


@pytest.mark.parametrize("wrap", [np.asarray, aslinearoperator])
def test_gauspec_weights_the_extreme_eigenvectors_by_the_gaussian_overlap(wrap):
    matrix = es.Model([3, 2, -2, -4], 1, Uniform()).sample(80, rng=0).matrix
    vectors = np.linalg.eigh(matrix)[1][:, [-1, 1, 0]]
    expected = vectors * [2 * (1 - 1 / 16), -1 * (1 - 1 / 4), -3 * (1 - 1 / 36)] @ vectors.T
    estimate = es.estimate(wrap(matrix), es.Model([-3, 0.4, 2, -0.2, -1], 4), "spectral")
    np.testing.assert_allclose(estimate.to_dense(), expected, atol=1e-9)


@pytest.mark.parametrize("assumed", [es.Model([1, 1, -1], 4, TwoPoint()), es.Model([2, 1, 1], 3), es.Model([1], 0.5)])
def test_the_estimate_approaches_its_prediction_with_tied_powers(assumed):
    truth, rng = es.Model([1, 1, -1], 4, TwoPoint()), np.random.default_rng(0)
    trials = []
    for _ in range(12):
        draw = truth.sample(250, rng)
        factors = es.estimate(draw.matrix, assumed, "spectral").factors
        trials.append(
            [factors.squared_distance(draw.factors), *measured_overlaps(factors, draw.vectors, truth, assumed)]
        )
    p = es.predict(truth, assumed, "spectral")
    # Tied outliers split by about n^(−1/2), and their overlaps with them.
    tolerance = 4 * np.std(trials, axis=0) / np.sqrt(11) + 0.02
    assert np.all(abs(np.mean(trials, axis=0) - [p.mse, *p.overlaps]) < tolerance)


def test_an_overlap_is_with_the_tied_span_and_zero_without_a_partner_or_a_weight():
    truth, assumed = es.Model([2, 2, 1]), es.Model([4, 3, 2, 1])
    slanted = np.array([[1.0, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]])
    estimate = LowRank(np.array([[0.0, 3, 0, 1], [5, 0, 0, 0], [0, 3, 1, 0], [0, 0, 0, 0]]), np.array([1.0, 1, 0, 1]))
    assert measured_overlaps(estimate, slanted, truth, assumed) == pytest.approx([1, 0.5, 0, 0])
