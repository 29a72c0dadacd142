import numpy as np
import pytest
from planted import fit_error, plant, symmetric

import eigenspike as es
from eigenspike.denoising.score import learn_score
from eigenspike.linalg.operator import LowRank


@pytest.mark.parametrize(
    ("law", "information"),
    [
        (lambda rng, size: rng.laplace(size=size), 2),
        (lambda rng, size: rng.logistic(size=size), np.pi**2 / 9),
        (lambda rng, size: rng.standard_t(6, size), 7 / 9 * 6 / 4),
        (lambda rng, size: rng.gamma(8, size=size), 8 / 6),
    ],
    ids=["laplace", "logistic", "student", "gamma"],
)
def test_the_learned_score_has_its_laws_fisher_information(law, information):
    rng = np.random.default_rng(0)
    # Eleven straight pieces lose up to 4% of it.
    assert learn_score(law(rng, 50_000)).information(law(rng, 500_000)) == pytest.approx(information, rel=0.05)


@pytest.mark.parametrize("size", [4000, 50_000])
def test_gaussian_noise_has_no_score(size):
    rng = np.random.default_rng(0)
    assert all(learn_score(rng.standard_normal(size)) is None for _ in range(20))


def test_laplace_noise_gives_up_a_component_below_the_spectral_threshold():
    matrix, signal = plant("gaussian", "laplace entries", [1.05], 900, 0)
    fit = es.denoise(matrix)
    assert es.denoise(matrix, refine=False).rank == 0
    # At twice the SNR the overlap is 1 − 1/(2·1.05²) = 0.55, give or take 0.05.
    assert (fit.components.T @ signal.vectors).item() ** 2 == pytest.approx(0.55, abs=0.15)
    assert fit.record.refinement.spectral_overlaps.tolist() == [0]


@pytest.mark.parametrize("noise", ["laplace entries", "skewed entries"])
def test_the_score_does_not_erase_a_strong_sparse_signal(noise):
    matrix, signal = plant("sparse", noise, [20], 300, 0)
    fit = es.denoise(matrix)
    assert fit.record.refinement.information > 1.5
    assert fit_error(fit, signal) < fit_error(es.denoise(matrix, refine=False), signal)


def test_votes_are_not_taken_for_noise_on_two_values():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], 300)
    votes = np.where(symmetric(rng.random((300, 300))) < 0.5 + 0.1 * np.outer(signs, signs), 1.0, -1.0)
    fit = es.denoise(votes)
    assert fit.record.refinement.information == 1
    assert fit_error(fit, LowRank(signs[:, None], np.array([0.2]))) < 0.05


def test_rows_of_uneven_scale_are_not_taken_for_heavy_tails():
    assert es.denoise(plant("gaussian", "uneven rows", [4], 400, 0)[0]).record.refinement.information == 1


def test_a_lopsided_score_makes_no_component_of_the_rows_scales(monkeypatch):
    rng = np.random.default_rng(0)
    scales = np.exp(0.3 * rng.standard_normal(300))
    matrix = symmetric(rng.exponential(size=(300, 300)) - 1) * np.outer(scales, scales)
    assert es.denoise(matrix).rank == 0
    monkeypatch.setattr("eigenspike.denoising.score._LEANING", np.inf)
    assert es.denoise(matrix).rank > 0
