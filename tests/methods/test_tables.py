"""The estimators for a table, and the routes that simulate them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.sparse.linalg import aslinearoperator

import eigenspike as es
from eigenspike.laws import Mixture, Semicircle, TwoPoint, Uniform
from eigenspike.methods.tables import contour
from eigenspike.priors import Discrete, Rademacher, Sparse
from eigenspike.simulation import routes

WIDE = es.TableModel([2, 1.5], 1.5, 2, Mixture([0, Uniform(1.5, 0.3)], [1, 2]), Rademacher(), Sparse(0.4))
TALL = es.TableModel([2, 1.5], 0.6, 1, None, Discrete([0, 1], [0.5, 0.5]), [Rademacher(), Sparse(0.4)])


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("ratio", [0.5, 2])
def test_the_spectral_estimate_shrinks_the_leading_singular_values(wrap, ratio):
    table = es.TableModel([3, 2], ratio).sample(80, 0).matrix
    left, _, right = np.linalg.svd(table)
    weights = [t * (1 - ratio / t**4) / np.sqrt((1 + 1 / t**2) * (1 + ratio / t**2)) for t in (3, 2)]
    estimate = es.estimate(wrap(table), es.TableModel([2, 0.1, 3], ratio), "spectral")
    np.testing.assert_allclose(estimate.to_dense(), left[:, :2] * weights @ right[:2], atol=1e-6)


@pytest.mark.parametrize(("shape", "powers"), [((4, 3), [1]), ((2, 5), [1.2]), ((4, 3), [1, 0.6]), ((2, 2), [1, 0.6])])
def test_the_posterior_mean_matches_importance_sampling(shape, powers):
    rng, assumed = np.random.default_rng(0), es.TableModel(powers, shape[1] / shape[0], 0.5)
    table = rng.normal(size=shape) / np.sqrt(shape[0])
    factors = [np.linalg.qr(rng.normal(size=(60_000, size, len(powers)))) for size in shape]
    left, right = (frame * np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None] for frame, triangle in factors)
    draws = left * powers @ right.mT
    weights = np.exp(shape[0] * np.sqrt(0.5) * np.einsum("kij,ij->k", draws, table))
    expected = np.average(draws, axis=0, weights=weights)
    error = np.sqrt(np.sum(weights**2) * np.sum(np.square(powers))) / weights.sum()
    estimate = es.estimate(table, assumed)
    assert np.linalg.norm(estimate.to_dense() - expected) < 2 * (error + estimate.monte_carlo_error)


@pytest.mark.parametrize(("short", "long", "coupling"), [(150, 150, 150), (1, 3, 199), (20, 5000, 1000), (200, 200, 1)])
def test_the_series_and_the_contour_agree_where_they_meet(short, long, coupling, monkeypatch):
    values = np.sort(np.random.default_rng(0).random(short))
    series = contour.rank_one_weights(values / values[-1], long, coupling)
    monkeypatch.setattr(contour, "LONGEST_SERIES", 0)
    np.testing.assert_allclose(contour.rank_one_weights(values / values[-1], long, coupling), series, rtol=1e-7)


@pytest.mark.parametrize(
    ("route", "truth", "assumed", "method", "options"),
    [
        ("reduced", TALL, es.TableModel([2, 2, 1], 0.6), "spectral", {}),
        ("reduced", WIDE, WIDE, "spectral", {}),
        ("resolvent", TALL, es.TableModel([12], 0.6), "bayes", {}),
        ("resolvent", WIDE, es.TableModel([5], 1.5), "bayes", {}),
        ("spectrum", replace(WIDE, noise=None), es.TableModel([2, 1], 1.5), "bayes", {"sweeps": 8}),
        ("lazy Haar", WIDE, replace(WIDE, noise=None), "amp", {"iterations": 2}),
        ("lazy Haar", TALL, es.TableModel([2], 0.6, column_prior=Rademacher()), "amp", {"iterations": 2, "start": 0.5}),
    ],
)
def test_each_route_has_the_dense_experiments_law_at_20_rows(route, truth, assumed, method, options, monkeypatch):
    monkeypatch.setattr(routes, "LONGEST_SERIES", 0)  # these couplings are strong enough for the contour at any size
    fast, dense = (es.simulate(truth, assumed, method, n=20, trials=70, rng=d, dense=d, **options) for d in (0, 1))
    assert fast.route == route
    for column in fast.trials.filter(regex="mse|overlap_1"):
        assert stats.ks_2samp(fast.trials[column], dense.trials[column]).pvalue > 1e-3


@pytest.mark.parametrize("method", ["bayes", "spectral", "amp"])
def test_degenerate_experiments_give_finite_errors(method):
    for powers, ratio, snr, n in ([1], 1, 4, 1), ([1, 0], 0.5, 0, 4), ([1], 2, 1e14, 250), ([1], 0.9, 0, 250):
        for noise in None, Mixture([0, 2]):
            truth = es.TableModel(powers, ratio, snr, noise, Sparse(0.05))
            run = es.simulate(truth, es.TableModel(powers, ratio, snr), method, n=n, trials=1)
            assert np.isfinite([run.mse, *run.overlaps.flat]).all()


def test_a_wide_draw_has_as_many_singular_values_as_rows():
    noise = replace(WIDE, snr=0).sample(40, 0).matrix
    squares, (lower, upper) = np.linalg.svd(noise, compute_uv=False) ** 2, Uniform(1.5, 0.3).edges
    assert noise.shape == (40, 60)
    assert lower <= squares.min() < squares.max() <= upper


def test_a_sweep_keeps_white_noise_white_and_has_both_overlaps():
    table = es.sweep(es.TableModel([2], 1), over={"ratio": [0.25, 4]}, n=400, trials=4, method="spectral")
    np.testing.assert_allclose(table["column_overlap_1"], [(1 - c / 16) / (1 + c / 4) for c in (0.25, 4)])
    assert ((table["simulated_row_overlap_1"] - table["row_overlap_1"]).abs() < 0.05).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: es.TableModel([1], 0), "columns over rows"),
        (lambda: es.TableModel([1, -1], 1), "none that is negative"),
        (lambda: es.TableModel([1], 1, noise=Semicircle()), "below zero"),
        (lambda: es.TableModel([1], 2, noise=TwoPoint(2)), "lacks them"),
        (lambda: es.TableModel([1, 1], 0.1).sample(10), "no fewer than the rank"),
        (lambda: es.predict(TALL, es.Model([1])), "differ in shape"),
        (lambda: es.simulate(TALL, es.TableModel([1], 1), n=10), "differ in shape"),
        (lambda: es.predict(TALL, method="oamp"), "no method 'oamp' for a table"),
        (lambda: es.predict(WIDE, method="amp"), "assumes white noise"),
        (lambda: es.predict(WIDE, es.TableModel([1], 1.5), "amp"), "white noise only"),
        (lambda: es.estimate(np.ones((60, 100)), TALL, "spectral"), "transpose"),
        (lambda: es.estimate(np.full((10, 6), np.nan), TALL, "spectral"), "NaN"),
        (lambda: es.estimate([["a"]], TALL, "spectral"), "grid of numbers"),
        (lambda: es.estimate(np.ones(5), TALL, "spectral"), "grid of real numbers"),
        (lambda: es.simulate(es.TableModel([1], 1e6), n=10**7, method="spectral"), "GB"),
    ],
)
def test_what_does_not_fit_a_table_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("truth", [es.TableModel([2, 1.5], 0.5), replace(WIDE, snr=1)], ids=["white", "wide"])
def test_the_sampled_posterior_mean_approaches_its_prediction(truth):
    run = es.simulate(truth, es.TableModel([2.5, 2], truth.ratio), n=300, trials=8, tolerance=0.02)
    assert abs(run.mse - run.prediction.mse) < 4 * run.mse_stderr + 10 / 300
