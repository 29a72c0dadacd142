"""The limits of "bayes" and "spectral", against the papers."""

import pickle
from dataclasses import replace
from math import log, sqrt

import numpy as np
import printed_formulas as printed
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import eigenspike as es
from eigenspike.laws import MarchenkoPastur, Quartic, Semicircle, TwoPoint, Uniform
from eigenspike.priors import Discrete, Gaussian, Rademacher, Sparse, Spherical

LAWS = {
    "semicircle": Semicircle(),
    "two-point": TwoPoint(),
    "uniform": Uniform(),
    "marchenko-pastur": MarchenkoPastur(0.25),
}
powers = st.lists(st.floats(0.05, 4) | st.floats(-4, -0.05), min_size=1, max_size=4)
snrs = st.floats(0.05, 20)
priors = st.sampled_from([Spherical(), Gaussian()])
symmetric_laws = st.sampled_from([Semicircle(), TwoPoint(), Uniform(), Quartic(0.3)])


def close(actual, expected):
    return np.abs(np.subtract(actual, expected)).max() < 1e-9


@pytest.mark.parametrize(("prior", "theorem"), [(Spherical(), printed.theorem_8), (Gaussian(), printed.theorem_13)])
def test_the_rank_papers_theorems_hold_term_by_term(prior, theorem):
    rng = np.random.default_rng(0)
    for _ in range(2000):
        alpha, beta, true_snr, snr = model = printed.random_rank_model(rng)
        p = es.predict(es.Model(alpha, true_snr, prior=prior), es.Model(beta, snr, prior=prior))
        terms = theorem(*model)
        assert close([p.inference_term, p.overfitting_term, p.constant_term, p.mse], [*terms, sum(terms)])
        assert (p.effective_rank, p.inference_rank, p.overfitting_rank) == printed.ranks(*model)
        assert prior == Gaussian() or close(p.free_energy, printed.theorem_12(*model))


@pytest.mark.parametrize("name", LAWS)
def test_the_noise_papers_formulas_hold(name):
    rng = np.random.default_rng(0)
    boundaries = [(a, b) for a in (0.25, 9 / 16, 1, 4) for b in (0.25, 1, 16 / 9, 4)]
    for true_snr, snr in [*boundaries, *10 ** rng.uniform(-1.5, 1.5, (500, 2))]:
        truth, assumed = es.Model([1], true_snr, LAWS[name]), es.Model([1], snr)
        bayes, spectral = es.predict(truth, assumed), es.predict(truth, assumed, "spectral")
        m, q = printed.equation_9(name, true_snr, snr)
        assert close([bayes.alignment, bayes.squared_norm, bayes.mse / 2], [m, q, (1 - 2 * m + q) / 2])
        assert close(bayes.overlaps, m / sqrt(q) if q else 0)
        assert close([spectral.baseline.mse / 2, spectral.mse / 2], printed.spectral_errors(name, true_snr, snr))


@given(symmetric_laws, snrs)
def test_at_the_right_snr_bayes_does_no_better_than_gauspec(law, snr):
    truth, assumed = es.Model([1], snr, law), es.Model([1], snr)
    assert close(es.predict(truth, assumed).mse, es.predict(truth, assumed, "spectral").mse)


@given(powers, powers, snrs, snrs, priors)
def test_the_generalised_i_mmse_formula_holds(alpha, beta, true_snr, snr, prior):
    def predict(true_step, step):
        return es.predict(es.Model(alpha, true_snr + true_step), es.Model(beta, snr + step, prior=prior))

    step, ratio = 1e-6, sqrt(true_snr / snr)
    by_assumed = (predict(0, step).free_energy - predict(0, -step).free_energy) / (2 * step)
    by_true = (predict(step, 0).free_energy - predict(-step, 0).free_energy) / (2 * step)
    mse = 4 * (by_assumed + (2 - ratio) * ratio * by_true) + sum(a**2 for a in alpha)
    assert mse == pytest.approx(predict(0, 0).mse, rel=1e-4, abs=1e-4)


@given(st.sampled_from([*LAWS.values(), Quartic(0)]), st.floats(-3, 3), st.floats(0.1, 3), st.sampled_from([1, -1]))
def test_the_gaussian_free_energy_is_the_spherical_one_at_the_best_radius(law, power, assumed_power, sign):
    truth, noise = es.Model([round(power, 3)], 1, law), Semicircle(0.2, 1.5)

    def at_radius(q):
        return es.predict(truth, es.Model([sign * assumed_power * q], 1, noise)).free_energy + (q - 1 - log(q)) / 2

    best = optimize.minimize_scalar(at_radius, bounds=(1e-3, 100), options={"xatol": 1e-8}).fun
    assert close(es.predict(truth, es.Model([sign * assumed_power], 1, noise, Gaussian())).free_energy, best)


@given(powers, powers, snrs, snrs, symmetric_laws, priors, st.sampled_from(["bayes", "spectral"]))
def test_ignorance_never_pays_and_negative_powers_mirror_positive(alpha, beta, true_snr, snr, law, prior, method):
    truth, assumed = es.Model(alpha, true_snr, law), es.Model(beta, snr, prior=prior)
    p = es.predict(truth, assumed, method)
    mirror = es.predict(*(replace(m, powers=[-power for power in m.powers]) for m in (truth, assumed)), method)
    assert p.price == p.mse - p.baseline.mse > -1e-12
    assert close([mirror.mse, *mirror.overlaps[::-1]], [p.mse, *p.overlaps])


@given(powers, powers, snrs, priors)
def test_shifting_and_scaling_both_noises_changes_nothing(alpha, beta, snr, prior):
    plain = es.predict(es.Model(alpha, 2, Uniform()), es.Model(beta, snr, prior=prior))
    moved = es.predict(es.Model(alpha, 18, Uniform(5, 9)), es.Model(beta, 9 * snr, Semicircle(5, 9), prior))
    assert close([moved.mse, moved.free_energy], [plain.mse, plain.free_energy])


@pytest.mark.parametrize(
    ("truth", "method", "mse"),
    [
        (es.Model([1], 4), "bayes", 0.4375),
        (es.Model([1], 4, prior=Rademacher()), "bayes", 0.160),
        (es.Model([1], 2.25, prior=Sparse(0.05)), "bayes", 0.007),
        (es.Model([1], 4, Uniform()), "spectral", 0.386),
        (es.Model([1], 4, Uniform(), Rademacher()), "oamp", 0.131),
        (es.Model([1], 4, TwoPoint()), "oamp", 0.25),
    ],
)
def test_the_baseline_of_bayes_is_the_best_that_knowing_the_truth_allows(truth, method, mse):
    p = es.predict(truth, es.Model([1], truth.snr))
    assert (p.baseline.method, p.baseline.mse) == (method, pytest.approx(mse, abs=6e-4))
    assert p.price == p.mse - p.baseline.mse


def test_without_a_theory_of_the_best_there_is_no_price():
    p = es.predict(es.Model([2, 1], prior=Discrete([0, 1], [0.5, 0.5])), es.Model([2, 1]))
    assert (p.baseline, p.price) == (None, None)
    assert "no theory covers the baseline" in p.note


@pytest.mark.parametrize("method", ["bayes", "spectral"])
@pytest.mark.parametrize("prior", [Spherical(), Gaussian()])
@pytest.mark.parametrize("law", [*LAWS.values(), Quartic(0), es.laws.FromDensity(np.exp, (0, 1))], ids=repr)
def test_extreme_snrs_and_zero_powers_give_finite_answers(law, prior, method):
    for true_snr in (0, 1e-30, 1e30):
        for snr in (0, 1e-30, 1, 1e30):
            p = es.predict(es.Model([1, 0, -1], true_snr, law), es.Model([1, 1, 0, -1], snr, prior=prior), method)
            assert np.isfinite([p.mse, p.price, *p.overlaps, p.free_energy or 0]).all()


def test_a_prediction_reads_well_and_pickles():
    p = pickle.loads(pickle.dumps(es.predict(es.Model([1], 4), es.Model([1, 1], 4))))
    assert "mse=0.6875, price=0.25, overlaps=[0.75, 0]" in repr(p)


@pytest.mark.parametrize(
    ("assumed", "arguments", "message"),
    [
        (es.Model([1], 1, Uniform()), {}, "Assume Semicircle"),
        (es.Model([1], prior=Rademacher()), {}, "Assume Spherical"),
        (es.Model([1]), {"method": "pca"}, "Choose from"),
        (es.Model([1]), {"method": "spectral", "iterations": 3}, "no option 'iterations'"),
        ([1], {}, "Pass a model"),
    ],
)
def test_a_method_and_model_that_do_not_go_together_are_refused(assumed, arguments, message):
    with pytest.raises(ValueError, match=message):
        es.predict(es.Model([1]), assumed, **arguments)
    with pytest.raises(ValueError, match=message):
        es.estimate(np.eye(3), assumed, **arguments)
