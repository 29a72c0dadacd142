import numpy as np
import pytest
from message_passing import equation_17, equation_18, lazy_draw, tanh
from scipy.integrate import quad
from scipy.stats import norm

import eigenspike as es
from eigenspike.laws import Empirical, MarchenkoPastur, Quartic, Semicircle, TwoPoint, Uniform
from eigenspike.methods.amp.starts import informed_start
from eigenspike.priors import Discrete, Rademacher, Sparse, Spherical

SKEWED = Discrete([-1, 3], [0.75, 0.25])
POSITIVE = Discrete([0, 1], [0.5, 0.5])


@pytest.mark.parametrize("tuning", ["data", "schedule"])
def test_gaussian_noise_follows_the_scalar_recursion(tuning):
    snr, expected = 3 * 0.3**2, []
    for _ in range(10):
        overlap = quad(lambda z, s=snr: np.tanh(s + np.sqrt(s) * z) * norm.pdf(z), -9, 9)[0]
        snr = 3 * overlap
        expected.append(overlap)
    truth = es.Model([2], 0.75, prior=Rademacher())
    history = es.predict(truth, truth, "amp", start=0.3, iterations=10, tuning=tuning).history
    np.testing.assert_allclose(history["overlaps"][:, 0], expected, atol=1e-4)
    np.testing.assert_allclose(history["mse"], 4 * (1 - np.square(expected)), atol=1e-3)


@pytest.mark.parametrize("law", [TwoPoint(), Uniform(), MarchenkoPastur(0.5)], ids=repr)
def test_the_matrices_are_the_papers_for_a_linear_denoiser(law):
    """With h(x) = cx, every iterate is a known combination of X, the start's noise and the z."""
    steps, c, cumulants = 6, 0.4, law.free_cumulants(12)
    iterates = np.zeros((steps + 1, steps + 2))
    iterates[0, :2], covariance = (0.6, 0.8), np.eye(steps + 2)
    for t in range(steps):
        known, phi = iterates[: t + 1], iterates[: t + 1, 2 : t + 3]
        delta, b = known @ covariance @ known.T, equation_17(cumulants, phi)
        covariance[2 : t + 3, 2 : t + 3] = equation_18(cumulants, phi, delta)
        x = np.eye(steps + 2)[t + 2] + 2 * known[t, 0] * np.eye(steps + 2)[0] + b[t] @ known
        iterates[t + 1] = c * (x - (c * known[t - 1] if t else 0))
    options = {"start": 0.6, "iterations": steps, "denoiser": lambda x: (c * x, c)}
    p = es.predict(es.Model([1], 4, law), es.Model([1]), "amp", **options)
    for found, printed in ((p.mu, 2 * iterates[:-1, 0]), (p.B, b), (p.Delta, delta), (p.Sigma, covariance[2:, 2:])):
        np.testing.assert_allclose(found, printed, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("truth", "assumed", "options"),
    [
        (es.Model([1], 3, TwoPoint(), Rademacher()), es.Model([1], 5, prior=Rademacher()), {"tuning": "schedule"}),
        (es.Model([1], 4, Uniform(), Sparse(0.3)), es.Model([1], 3, Uniform(), Sparse(0.3)), {"tuning": "schedule"}),
        (es.Model([1], 4, Quartic(0), Rademacher()), es.Model([1], 4, Uniform(), Sparse(0.5)), {}),
        (es.Model([-1], 4, Uniform()), es.Model([-1]), {"iterations": 3}),
        (es.Model([1], 3, TwoPoint(), Rademacher()), es.Model([1]), {"denoiser": tanh}),
        (es.Model([1], 3, Uniform(), SKEWED), es.Model([1], prior=SKEWED), {"start": "spectral", "iterations": None}),
        (es.Model([1], 3, TwoPoint(), Rademacher()), None, {"start": "spectral", "iterations": None}),
        (es.Model([1], 4, Quartic(0)), es.Model([1], 3, prior=SKEWED), {"start": "spectral", "tuning": "schedule"}),
        (es.Model([1], 1, TwoPoint(), POSITIVE), es.Model([1], prior=POSITIVE), {"start": "spectral"}),
    ],
)
def test_runs_land_on_the_prediction(truth, assumed, options):
    assumed, rng = assumed or truth, np.random.default_rng(0)
    options, errors = {"start": 0.5, "iterations": 6} | options, []
    predicted = es.predict(truth, assumed, "amp", **options)
    for _ in range(6):
        matrix, signal = lazy_draw(truth, 25_000, rng)
        start = "spectral" if options["start"] == "spectral" else informed_start(signal.vectors, 0.5, rng)
        result = es.estimate(matrix, assumed, "amp", rng=rng, **options | {"start": start})
        errors.append(result.factors.squared_distance(signal))
    assert abs(np.mean(errors) - predicted.mse) < 4 * np.std(errors, ddof=1) / np.sqrt(6) + 0.002


@pytest.mark.parametrize(("law", "threshold"), [(TwoPoint(), 9 / 4), (Uniform(), 1.7297)], ids=repr)
def test_linear_gaussian_amp_locks_on_once_the_outlier_passes_two(law, threshold):
    below, above = (es.Model([1], threshold + shift, law) for shift in (-0.01, 0.01))
    assert es.predict(below, es.Model([1]), "amp").overlaps == [0]
    spectral = es.predict(above, method="spectral")
    np.testing.assert_allclose(es.predict(above, es.Model([1]), "amp").overlaps, spectral.overlaps, atol=1e-4)


@pytest.mark.parametrize("law", [Semicircle(), Uniform(), Empirical(np.linspace(0, 1, 5000) ** 2)], ids=repr)
@pytest.mark.parametrize("start", [0.3, "spectral"])
def test_the_correct_linear_amp_settles_at_the_optimal_spectral_estimate(law, start):
    truth = es.Model([1], 6, law)
    predicted = es.predict(truth, truth, "amp", start=start)
    assert predicted.converged
    assert predicted.mse == pytest.approx(es.predict(truth, truth, "spectral").mse, abs=1e-3)


def test_a_prediction_repeats_and_a_longer_one_begins_the_same():
    truth, assumed = es.Model([1], 3, Uniform(), Sparse(0.2)), es.Model([1], 2, prior=Rademacher())
    short, long = (es.predict(truth, assumed, "amp", start=0.4, iterations=steps) for steps in (5, 18))
    np.testing.assert_allclose(short.history["mse"], long.history["mse"][:5], rtol=1e-12)
    assert short.price == pytest.approx(short.mse - short.baseline.mse)


@pytest.mark.parametrize(
    ("truth", "assumed", "options"),
    [
        (es.Model([1], 9), es.Model([1], 2), {"tuning": "schedule"}),
        (es.Model([1], 3, TwoPoint()), es.Model([1], 3, TwoPoint()), {"start": 0.4}),
    ],
)
def test_divergence_is_predicted(truth, assumed, options):
    predicted = es.predict(truth, assumed, "amp", **options)
    assert (predicted.diverged, predicted.converged) == (True, False)
    assert np.isfinite(predicted.mse)


@pytest.mark.parametrize(
    ("truth", "assumed", "options", "message"),
    [
        (es.Model([2]), es.Model([2]), {"start": np.ones(5)}, "cosine with the truth"),
        (es.Model([2]), es.Model([2]), {"iterations": 101}, "covers 100 iterations"),
        (es.Model([4, 4, 4], prior=POSITIVE), es.Model([4] * 3, prior=SKEWED), {}, "tied eigenvalues"),
        (es.Model([2], prior=SKEWED), es.Model([2], prior=Spherical()), {"denoiser": tanh}, "left to chance"),
    ],
)
def test_what_the_theory_does_not_cover_is_refused(truth, assumed, options, message):
    with pytest.raises(ValueError, match=message):
        es.predict(truth, assumed, "amp", **options)


@pytest.mark.parametrize(
    ("truth", "assumed", "options"),
    [
        (es.Model([2.5, 2, -2], 1, Quartic(0), [SKEWED, Sparse(0.2), Rademacher()]), None, {}),
        (es.Model([2, 2], 1, Uniform(), Rademacher()), None, {}),
        (es.Model([2.5, 2], prior=POSITIVE), es.Model([2.5, 2], prior=Rademacher()), {"iterations": 3}),
        (es.Model([3, 2.5], prior=SKEWED), es.Model([3, 2]), {"iterations": 3, "start": 0.7, "denoiser": tanh}),
        (es.Model([4], 1, MarchenkoPastur(1)), es.Model([4, 2], 1, Semicircle(1), Rademacher()), {"iterations": 3}),
    ],
    ids=["a prior each", "a tie", "components with a mean", "iterates with a mean", "an eigenvector of the noise"],
)
def test_runs_land_on_the_prediction_above_rank_one(truth, assumed, options):
    run = es.simulate(truth, assumed, "amp", n=8000, trials=6, **options)
    assert abs(run.mse - run.prediction.mse) < 4 * run.mse_stderr + 0.002 * np.sum(np.square(truth.powers))


def test_a_ties_first_step_is_averaged_over_how_its_eigenvectors_mix():
    """Unmixed eigenvectors would give half of this error."""
    truth = es.Model([3, 3], prior=Rademacher())
    run = es.simulate(truth, method="amp", n=1000, trials=100, iterations=1)
    assert abs(run.mse - run.prediction.mse) < 4 * run.mse_stderr
    assert run.prediction.mse > 2 * 2 * es.predict(es.Model([3], prior=Rademacher()), method="amp", iterations=1).mse


def test_a_component_that_amp_would_leave_for_another_is_not_predicted():
    truth, assumed = es.Model([2.2, 1.8], prior=[Sparse(0.2), Rademacher()]), es.Model([2.2], prior=Rademacher())
    with pytest.raises(es.NoTheoryError, match="drifts to another"):
        es.predict(truth, assumed, "amp")
    early = es.predict(truth, assumed, "amp", iterations=5)
    assert es.simulate(truth, assumed, "amp", n=1500, trials=2).overlaps[0] < 0.1 < early.overlaps[0]


@pytest.mark.parametrize(("law", "snr", "failure"), [(TwoPoint(), 3, "diverges"), (Uniform(), 1.2, "does not settle")])
def test_no_price_is_quoted_against_a_baseline_with_no_answer(law, snr, failure):
    truth, assumed = es.Model([1], snr, law), es.Model([1], snr)
    predicted = es.predict(truth, assumed, "amp", start=0.5)
    row = es.sweep(truth, assumed, {"start": [0.5]}, method="amp").iloc[0]
    assert (predicted.price, row["mse"], np.isnan(row["price"])) == (None, predicted.mse, True)
    assert row["note"] == f"There is no price, since the baseline {failure}."
