"""The Bayes limit and the thresholds, against their definitions integrated directly."""

from math import inf, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import eigenspike as es
from eigenspike.laws import MarchenkoPastur, Mixture, Quartic, Semicircle, Uniform
from eigenspike.priors import Discrete, Gaussian, Rademacher, Sparse

BERNOULLI = Discrete([0, 1], [0.99, 0.01])
priors = st.sampled_from([Rademacher(), Sparse(0.02), Sparse(0.3), Discrete([-1, 9], [0.9, 0.1]), BERNOULLI])


def psi(prior, snrs):
    """E ln E′ exp(√s·N·X′ + s·X·X′ − s·X′²/2), as Lelarge and Miolane define it."""
    values, masses, normal = prior.mixture.means[:, 0], prior.mixture.masses, np.linspace(-8, 8, 161)
    s, x, n = snrs[:, None, None, None], values[:, None, None], normal[:, None]
    inner = logsumexp(np.sqrt(s) * n * values + s * x * values - s * values**2 / 2, b=masses, axis=-1)
    return np.average(inner, axis=-1, weights=np.exp(-(normal**2) / 2)) @ masses


@pytest.mark.parametrize(
    ("density", "spinodal", "information"), [(0.01, 0.210, 0.229), (0.02, 0.366, 0.393), (0.05, 0.721, 0.747)]
)
def test_a_sparse_signal_has_the_known_thresholds(density, spinodal, information):
    found = es.thresholds(es.Model([1], prior=Sparse(density)))
    assert (found.spinodal, found.information) == pytest.approx((spinodal, information), rel=0.005)
    assert (found.algorithmic, found.spectral) == (1, 1)
    assert found.hard == (pytest.approx((information, 1), rel=0.006),)


@settings(max_examples=8)
@given(priors, st.floats(0.1, 3))
def test_the_limit_is_at_the_potentials_highest_point(prior, snr):
    snrs = snr * np.linspace(0, 1, 401)
    potential = psi(prior, snrs) - snrs**2 / (4 * snr)
    limit = es.predict(es.Model([1], snr, prior=prior))
    assert limit.overlaps[0] == pytest.approx(snrs[potential.argmax()] / snr, abs=1 / 400)
    assert -limit.free_energy == pytest.approx(potential.max(), abs=1e-5)


@given(priors, st.floats(0.1, 3), st.sampled_from([[1], [2, -1]]))
def test_the_limit_obeys_i_mmse(prior, snr, powers):
    powers = powers[:1] if prior.mean else powers
    below, at, above = (es.predict(es.Model(powers, snr + h, Semicircle(1, 2), prior)) for h in (-1e-6, 0, 1e-6))
    slope = (above.free_energy - below.free_energy) / 2e-6
    assert at.mse == pytest.approx(np.sum(np.square(powers)) + 4 * 2 * slope, abs=1e-6)


@pytest.mark.parametrize(("prior", "easy"), [(Sparse(0.05), [0.7, 1.1]), (BERNOULLI, [0.17, 0.45])])
def test_amp_reaches_the_limit_except_in_the_hard_phase(prior, easy):
    def shortfall(snr):
        model = es.Model([1], snr, prior=prior)
        return es.predict(model, method="oamp").mse - es.predict(model).mse

    ((low, high),) = es.thresholds(es.Model([1], prior=prior)).hard
    assert [shortfall(snr) for snr in (*easy, 0.995 * low, 1.005 * high)] == pytest.approx([0] * 4, abs=1e-7)
    assert min(shortfall(1.005 * low), shortfall(0.995 * high)) > 0.2


def test_an_informed_run_survives_down_to_the_spinodal_and_ends_at_the_limit():
    model = es.Model([1], prior=Sparse(0.05))
    spinodal = es.thresholds(model).spinodal
    below, above, hard = (es.Model([1], snr, prior=model.prior) for snr in (0.95 * spinodal, 1.03 * spinodal, 0.9))
    assert es.predict(below, method="amp", start=1, iterations=25).mse > 0.95
    assert es.predict(above, method="amp", start=1, iterations=25).mse < 0.75
    assert es.predict(hard, method="amp", start=1).mse == pytest.approx(es.predict(hard).mse, abs=2e-3)


def test_a_tables_limit_is_the_saddle_of_its_potential():
    """The least over one side's overlap, and then the greatest over the other's (Miolane)."""
    ratio, rows, columns, overlaps = 0.5, Rademacher(), Sparse(0.02), np.linspace(0, 1, 401)
    found = es.thresholds(es.TableModel([1], ratio, 1, None, rows, columns))
    assert found.spinodal < found.information < found.algorithmic == pytest.approx(sqrt(ratio))
    for snr in 0.98 * found.information, 1.02 * found.information, 2:
        potential = psi(rows, snr * overlaps) + ratio * psi(columns, snr * overlaps / ratio)[:, None]
        potential -= snr * np.outer(overlaps, overlaps) / 2
        limit = es.predict(es.TableModel([1], ratio, snr, None, rows, columns))
        assert limit.overlaps[0, 1] == pytest.approx(overlaps[potential.min(axis=0).argmax()], abs=0.01)
        assert (limit.mse < 0.99) == (snr > found.information)


@pytest.mark.parametrize("ratio", [0.01, 1, 30])
def test_with_gaussian_priors_a_tables_limit_is_the_best_spectral_estimate(ratio):
    model = es.TableModel([4, 0.2], ratio, 1, None, Gaussian(), Gaussian())
    np.testing.assert_allclose(es.predict(model).overlaps, es.predict(model, method="spectral").overlaps, atol=1e-9)


def test_thresholds_are_in_units_of_the_snr_for_each_component():
    model = es.Model([1, -2, 0], 7, Semicircle(5, 3), [Sparse(0.01), Rademacher(), Rademacher()])
    sparse, absent, signs = (es.thresholds(model, component) for component in range(3))
    assert (sparse.spectral, sparse.information) == pytest.approx((3, 3 * 0.229), rel=0.005)
    assert (signs.spectral, signs.information, absent.spectral) == pytest.approx((0.75, 0.75, inf))
    first = es.thresholds(model)
    assert (first.algorithmic, first.information, first.hard) == (signs.algorithmic, sparse.information, sparse.hard)


def test_other_noise_has_the_thresholds_of_optimal_amp_and_no_others():
    semicircle = es.thresholds(es.Model([1], 1, Quartic(1), Sparse(0.02)))
    assert (semicircle.spinodal, semicircle.algorithmic) == pytest.approx((0.366, 1), rel=0.005)
    assert (semicircle.information, semicircle.hard) == (None, None)
    assert es.thresholds(es.TableModel([1], 0.5, 1, MarchenkoPastur(0.1))).algorithmic is None


def test_an_outlier_in_a_gap_lowers_the_algorithmic_threshold():
    def law(lower):
        return Mixture([lower, Semicircle(3, 0.25)], [4, 1])

    found = es.thresholds(es.Model([1], 1, law(Semicircle(0, 0.25)), Rademacher()))
    assert 0 < found.algorithmic < found.spectral
    runs = [es.Model([1], factor * found.algorithmic, law(Semicircle(0, 0.25)), Rademacher()) for factor in (0.99, 1.1)]
    assert [es.predict(model, method="oamp").mse < 1 for model in runs] == [False, True]
    assert es.thresholds(es.Model([1], 1, law(Uniform(0, 0.25)))).algorithmic == 0


@pytest.mark.parametrize("prior", [Sparse(1e-4), BERNOULLI])
def test_extreme_snrs_give_the_trivial_limits(prior):
    errors = [es.predict(es.Model([1], snr, prior=prior)).mse for snr in (0, 1e-30, 1e30)]
    assert errors == pytest.approx([1 - prior.mean**4] * 2 + [0], abs=1e-12)


@pytest.mark.parametrize(("arguments", "message"), [(([1],), "Pass a model"), ((es.Model([1]), 1), "0 to 0")])
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        es.thresholds(*arguments)
