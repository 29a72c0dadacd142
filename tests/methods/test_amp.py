import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from message_passing import equation_17, equation_18, lazy_draw, tanh

import eigenspike as es
from eigenspike.laws import MarchenkoPastur, Quartic, Semicircle, TwoPoint, Uniform
from eigenspike.priors import Discrete, Rademacher, Sparse, Spherical

SKEWED = Discrete([-1, 3], [0.75, 0.25])
SIGNS = es.Model([1], 4, prior=Rademacher())


def informed(truth, n=200):
    draw = truth.sample(n, 0)
    return draw.matrix, 0.6 * np.sqrt(n) * draw.vectors[:, 0] + 0.8 * np.random.default_rng(1).normal(size=n)


@pytest.mark.parametrize("denoiser", [tanh, (np.tanh, lambda x: 1 - np.tanh(x) ** 2)])
def test_an_assumed_semicircle_gives_equation_8(denoiser):
    matrix, start = informed(es.Model([1], 4, Uniform(), Rademacher()))
    previous, current, beta = 0, start, 0
    for _ in range(7):
        previous, current = current, np.tanh(matrix @ current - beta * previous)
        beta = np.mean(1 - current**2)
    result = es.estimate(matrix, es.Model([3]), "amp", start=start, iterations=7, denoiser=denoiser)
    np.testing.assert_allclose(result.to_dense(), 3 * np.outer(current, current) / 200, atol=1e-12)
    assert result.history["change"].shape == (7,)


@pytest.mark.parametrize("law", [Uniform(), MarchenkoPastur(0.5)], ids=repr)
def test_another_law_is_corrected_and_tuned_by_equations_17_and_18(law):
    truth = es.Model([1], 4, law, Rademacher())
    (matrix, start), cumulants = informed(truth), law.free_cumulants(12)
    iterates, slopes = [start / np.sqrt(np.mean(start**2))], []
    for _ in range(6):
        history, phi = np.array(iterates), np.diag(slopes, -1)
        x = matrix @ history[-1] - equation_17(cumulants, phi)[-1] @ history
        variance = equation_18(cumulants, phi, history @ history.T / 200)[-1, -1]
        gain = np.sqrt(np.mean(x**2) - variance) / variance
        iterates.append(np.tanh(gain * x))
        slopes.append(gain * np.mean(1 - iterates[-1] ** 2))
    result = es.estimate(matrix, truth, "amp", start=start, iterations=6)
    np.testing.assert_allclose(result.to_dense(), np.outer(iterates[-1], iterates[-1]) / 200, atol=1e-10)


@pytest.mark.parametrize("law", [Semicircle(1, 2), Uniform(), TwoPoint(), Quartic(0)], ids=repr)
@pytest.mark.parametrize("power", [1.8, -2.5])
def test_linear_amp_stays_at_the_eigenvector_with_the_optimal_weight(law, power):
    truth = es.Model([power], 1, law)
    matrix = truth.sample(200, 0).matrix
    values, vectors = np.linalg.eigh(matrix)
    value, vector = (values[-1], vectors[:, -1]) if power > 0 else (values[0], vectors[:, 0])
    weight = -power * law.hilbert(value) ** 2 / law.hilbert_derivative(value)
    result = es.estimate(matrix, truth, "amp", iterations=8)
    np.testing.assert_allclose(result.to_dense(), weight * np.outer(vector, vector), atol=1e-6)


@pytest.mark.parametrize("method", ["amp", "oamp"])
@pytest.mark.parametrize(
    ("powers", "prior"), [([2, 2, 2], Rademacher()), ([2.1, 2], SKEWED), ([3, 2, -2.5], Sparse(0.2))], ids=repr
)
def test_components_cost_together_what_they_would_alone(method, powers, prior):
    truth, rng = es.Model(powers, 1, Uniform(), prior), np.random.default_rng(0)
    matrix, signal = lazy_draw(truth, 20_000, rng)
    result = es.estimate(matrix, truth, method, rng=rng)
    alone = sum(es.predict(es.Model([power], 1, Uniform(), prior), method=method).mse for power in powers)
    # A run's deviation is about 0.03. Losing one component would cost 4, and leaving ties unturned over 1.
    assert result.converged
    assert result.factors.squared_distance(signal) == pytest.approx(alone, abs=0.15)


def test_informed_columns_do_not_all_lock_onto_the_strongest_component():
    truth, rng = es.Model([4, 2]), np.random.default_rng(0)
    matrix = truth.sample(300, rng).matrix
    eigenvectors = np.linalg.eigh(matrix)[1][:, [-1, -2]]
    result = es.estimate(matrix, truth, "amp", start=eigenvectors @ [[1, 1], [0, 1]])
    np.testing.assert_allclose(np.abs(result.vectors.T @ eigenvectors), np.eye(2), atol=0.01)


def test_an_eigenvalue_inside_the_assumed_bulk_gives_zero():
    result = es.estimate(es.Model([1], 1, TwoPoint()).sample(100, 0).matrix, SIGNS, "amp")
    assert result.converged
    assert not result.to_dense().any()


@pytest.mark.parametrize("denoiser", [lambda x: (x**3, 3 * x**2), lambda x: (np.exp(1e3 * x), 1.0)])
@pytest.mark.parametrize("iterations", [None, 40])
def test_divergence_is_reported_and_finite(denoiser, iterations):
    matrix, start = informed(SIGNS)
    result = es.estimate(matrix, SIGNS, "amp", start=start, denoiser=denoiser, iterations=iterations)
    assert (result.diverged, result.converged) == (True, False)
    assert np.isfinite(result.to_dense()).all()


@given(
    st.sampled_from([Semicircle(), TwoPoint(), Uniform(2, 9), MarchenkoPastur(2)]),
    st.sampled_from([Spherical(), Rademacher(), Sparse(0.1), SKEWED]),
    st.lists(st.sampled_from([-30.0, -1.0, 0.0, 0.5, 3.0]), min_size=1, max_size=3),
    st.integers(3, 40),
    st.sampled_from(["amp", "oamp"]),
)
def test_any_model_on_any_matrix_gives_finite_factors_and_leaves_it_alone(law, prior, powers, n, method):
    matrix = es.Model([2, -1], 2, Uniform()).sample(n, n).matrix
    matrix.flags.writeable = False
    result = es.estimate(matrix, es.Model(powers, 1, law, prior), method)
    assert np.isfinite(result.to_dense()).all()
    assert (result.weights[: len(powers)] * sorted(powers, reverse=True) >= 0).all()


@given(st.floats(-3, 3), st.sampled_from([1e-8, 1.0, 1e8]), st.sampled_from(["amp", "oamp"]))
def test_the_units_of_the_matrix_do_not_matter(shift, scale, method):
    truth = es.Model([1], 4, Uniform(), Rademacher())
    matrix = truth.sample(60, 0).matrix
    moved = es.Model([1], 4 * scale**2, Uniform(shift * scale, scale**2), Rademacher())
    result = es.estimate(scale * (matrix + shift * np.eye(60)), moved, method, iterations=35)
    np.testing.assert_allclose(result.to_dense(), es.estimate(matrix, truth, method).to_dense(), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 0.3}, "for predict and simulate"),
        ({"start": "random"}, "'spectral' or a real vector"),
        ({"start": np.ones(3)}, "a column for each"),
        ({"start": np.zeros(20)}, "is zero"),
        ({"start": (np.ones(20), 2)}, "from 0 to 1"),
        ({"iterations": 0}, "whole number"),
        ({"iterations": 2.5}, "whole number"),
        ({"tuning": "oracle"}, "'data' or 'schedule'"),
        ({"denoiser": "tanh"}, "pair of functions"),
        ({"denoiser": np.tanh}, "a value and a derivative"),
    ],
)
def test_a_bad_option_is_refused_with_its_remedy(options, message):
    with pytest.raises(ValueError, match=message):
        es.estimate(SIGNS.sample(20, 0).matrix, SIGNS, "amp", **options)


def test_components_that_share_a_mean_are_refused():
    with pytest.raises(ValueError, match="Centre the prior"):
        es.estimate(np.eye(5), es.Model([2, 1], prior=Discrete([0, 1], [0.5, 0.5])), "amp")
