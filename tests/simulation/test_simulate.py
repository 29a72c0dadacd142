import numpy as np
import pytest
from agreement import EXPERIMENTS, discrepancies

import eigenspike as es
from eigenspike.laws import Semicircle, TwoPoint, Uniform
from eigenspike.priors import Rademacher, Sparse

SIGNS = es.Model([1], 4, Uniform(), Rademacher())


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_route_has_the_dense_experiments_mean_and_spread_at_n_20(name):
    route, mean, spread = discrepancies(name, n=20, trials=100, seed=0)
    assert route == EXPERIMENTS[name][0]
    assert max(mean, spread) < 4


@pytest.mark.parametrize(
    ("truth", "assumed", "method", "options"),
    [
        (es.Model([2, 1, -2], 3), es.Model([2, 1, 1, -2], 3), "spectral", {}),
        (es.Model([1, 1], 3), es.Model([1], 5), "bayes", {}),
        (SIGNS, es.Model([1], 2), "bayes", {}),
        (SIGNS, SIGNS, "amp", {"iterations": 5, "start": 0.4}),
        (es.Model([1], 2, TwoPoint()), None, "oamp", {}),
    ],
)
def test_a_matrix_too_large_to_form_lands_on_the_prediction(truth, assumed, method, options):
    run = es.simulate(truth, assumed, method, n=40_000, trials=5, **options)
    bias = 0.01  # ties and edge eigenvectors approach their limits at a power of n
    assert abs(run.mse - run.prediction.mse) < 4 * run.mse_stderr + bias
    assert np.all(np.abs(run.overlaps - run.prediction.overlaps) < 4 * run.overlaps_stderr + bias)


def test_the_summary_is_the_mean_and_standard_error_of_the_trials():
    run = es.simulate(es.Model([2, 1], 4), method="spectral", n=50, trials=7)
    assert list(run.trials) == ["mse", "overlap_1", "overlap_2", "converged", "diverged"]
    np.testing.assert_allclose([run.mse, *run.overlaps], run.trials.iloc[:, :3].mean())
    np.testing.assert_allclose([run.mse_stderr, *run.overlaps_stderr], run.trials.iloc[:, :3].sem())
    assert "route='reduced'" in repr(run)
    assert np.isnan(es.simulate(SIGNS, method="spectral", n=50, trials=1).mse_stderr)


def test_a_seed_fixes_the_trials_however_many_follow():
    seed = np.random.SeedSequence(3)
    few, many = (es.simulate(SIGNS, method="amp", n=100, trials=count, rng=seed).trials for count in (2, 4))
    assert few.equals(many[:2])
    assert many["mse"].is_unique


def test_an_experiment_that_no_theory_covers_runs_without_a_prediction():
    run = es.simulate(
        es.Model([2, 1], 4, prior=Rademacher()), es.Model([2, 1], 5, prior=Rademacher()), "oamp", n=2000, trials=2
    )
    assert run.prediction is None
    assert run.overlaps.min() > 0.8


@pytest.mark.parametrize("method", ["bayes", "spectral", "amp", "oamp"])
@pytest.mark.parametrize("noise", [Semicircle(), TwoPoint()])
def test_degenerate_experiments_give_finite_errors(method, noise):
    for powers, snr, n in (([1], 0, 30), ([1], 4, 1), ([1, 0, -1], 4, 3), ([1], 1e14, 30)):
        truth = es.Model(powers, snr, noise, Sparse(0.05))  # some of its draws are all zeros
        for assumed in (es.Model(powers, snr), es.Model([1], 4)):
            run = es.simulate(truth, assumed, method, n=n, trials=3)
            assert np.isfinite([run.mse, *run.overlaps]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 10**12}, "GB"),
        ({"n": 10**6, "dense": True}, "leave dense=True out"),
        ({"n": 10**6, "assumed": es.Model([1, 1], 4)}, "hours"),
        ({"n": 100.5}, "whole n"),
        ({"n": 1, "assumed": es.Model([1, 1], 4)}, "no smaller than the rank"),
        ({"trials": 0}, "whole number"),
        ({"rng": -1}, "seed"),
        ({"assumed": SIGNS}, "assumes Gaussian noise"),
        ({"iterations": 3}, "no option"),
        ({"method": "amp", "start": 2.0}, "cosine"),
        ({"method": "pca"}, "no method"),
    ],
)
def test_what_cannot_be_run_is_refused_with_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        es.simulate(SIGNS, **{"assumed": es.Model([1], 4), "n": 100} | arguments)
