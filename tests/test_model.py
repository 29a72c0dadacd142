import numpy as np
import pytest
from scipy import stats

import eigenspike as es
from eigenspike.laws import Semicircle, TwoPoint


def test_powers_in_any_order_make_the_same_model():
    assert es.Model([1, -2, 3], 4) == es.Model(np.array([3.0, 1, -2]), 4)
    assert es.Model(2, 4).strengths.tolist() == [4]


@pytest.mark.parametrize(
    "arguments",
    [
        {"snr": -1},
        {"snr": np.inf},
        {"snr": np.nan},
        {"snr": [1, 2]},
        {"powers": []},
        {"powers": [1, np.nan]},
        {"powers": [[1, 2]]},
        {"powers": "12"},
        {"noise": "uniform"},
        {"prior": es.priors.Spherical},
    ],
)
def test_a_bad_model_is_refused_with_a_remedy(arguments):
    with pytest.raises(ValueError, match="Pass"):
        es.Model(**{"powers": [1]} | arguments)


@pytest.mark.parametrize("n", [1, 2.5, 10**7])
def test_a_size_that_cannot_be_drawn_is_refused(n):
    with pytest.raises(ValueError, match="Use"):
        es.Model([1, 1]).sample(n)


def test_a_draw_is_the_scaled_signal_plus_noise_of_the_law():
    model = es.Model([2, -1], 9, TwoPoint(1, 4))
    draw = model.sample(40, rng=0)
    assert np.array_equal(draw.matrix, draw.matrix.T)
    assert np.array_equal(draw.matrix, model.sample(40, rng=0).matrix)
    np.testing.assert_allclose(np.linalg.eigvalsh(draw.signal)[[0, -1]], [-1, 2])
    np.testing.assert_allclose(abs(np.linalg.eigvalsh(draw.matrix - 3 * draw.signal) - 1), 2)


def test_the_semicircle_draws_the_goe():
    n = 400
    noise = es.Model([1], 0, Semicircle(5, 4)).sample(n, rng=0).matrix
    assert stats.kstest(noise[np.triu_indices(n, 1)], stats.norm(0, np.sqrt(4 / n)).cdf).pvalue > 1e-3
    assert stats.kstest(noise.diagonal(), stats.norm(5, np.sqrt(8 / n)).cdf).pvalue > 1e-3


def test_structured_noise_has_haar_eigenvectors():
    rng, model = np.random.default_rng(0), es.Model([1], 0, es.laws.Uniform())
    tops = np.array([np.linalg.eigh(model.sample(3, rng).matrix)[1][:, -1] for _ in range(1000)])
    # Archimedes: each coordinate of a uniform point on the sphere is uniform.
    assert all(stats.kstest(abs(coordinate), "uniform").pvalue > 1e-3 for coordinate in tops.T)
