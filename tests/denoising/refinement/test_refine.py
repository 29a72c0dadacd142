import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import NOISES, PRIORS, fit_error, plant
from scipy.sparse.linalg import aslinearoperator

import eigenspike as es


def mean_errors(prior, noise, strengths, n, draws):
    """The true errors of the spectral and the refined fit, and the refined fit's claim."""
    rows = []
    for seed in range(draws):
        matrix, signal = plant(prior, noise, strengths, n, seed)
        fit = es.denoise(matrix)
        rows.append([fit_error(es.denoise(matrix, refine=False), signal), fit_error(fit, signal), fit.relative_error])
    return np.mean(rows, axis=0)


@pytest.mark.parametrize(("noise", "limit"), [("gaussian", 0.160), ("uniform spectrum", 0.131)])
def test_signs_come_near_the_bayes_limit_and_say_so(noise, limit):
    _, refined, claimed = mean_errors("signs", noise, [2], n=600, draws=5)
    # One draw's error has a deviation of 0.04 at this size.
    assert refined == pytest.approx(limit, abs=0.055)
    assert claimed == pytest.approx(refined, abs=0.055)


@pytest.mark.parametrize(
    ("prior", "noise", "strengths"),
    [
        ("sparse", "gaussian", [-2.2]),
        ("signs", "gaussian", [3, -3]),
        ("signs", "two-point spectrum", [2.5]),
        ("sparse", "skewed spectrum", [3.5]),
        ("sparse", "covariance", [4, 3]),
        ("unequal blocks", "gaussian", [2.6, 2.5, 2.4]),
        ("unequal blocks", "covariance", [6, 4, 3]),
        ("sparse", "gaussian", [3] * 12),
    ],
)
def test_structure_cuts_the_error_by_two_thirds(prior, noise, strengths):
    spectral, refined, _ = mean_errors(prior, noise, strengths, n=300, draws=2)
    assert refined < spectral / 3


@pytest.mark.parametrize("prior", ["skewed", "uniform", "heavy-tailed", "blurred blocks"])
@pytest.mark.parametrize("noise", ["gaussian", "uneven rows", "covariance"])
def test_a_smooth_prior_comes_to_no_harm(prior, noise):
    spectral, refined, _ = mean_errors(prior, noise, [4, 3, 3], n=200, draws=3)
    assert refined < spectral + 0.01


@pytest.mark.parametrize("strengths", [[], [3], [3, 3, 3, -3]])
def test_gaussian_components_are_left_exactly_spectral(strengths):
    matrix, _ = plant("gaussian", "gaussian", strengths, 300, 0)
    fit, spectral = es.denoise(matrix), es.denoise(matrix, refine=False)
    assert not fit.refined.any()
    assert np.array_equal(fit.components, spectral.components)
    assert fit.relative_error == spectral.relative_error


def test_a_gaussian_component_stays_an_eigenvector_beside_a_refined_one():
    matrix, _ = plant("gaussian", "gaussian", [8], 300, 0)
    matrix += plant("signs", "gaussian", [3], 300, 1)[1].to_dense()
    fit = es.denoise(matrix)
    assert fit.refined.tolist() == [False, True]
    assert abs(fit.components[:, 0] @ np.linalg.eigh(matrix)[1][:, -1]) == pytest.approx(1)


def test_tied_components_come_back_unmixed():
    matrix, signal = plant("signs", "gaussian", [3.5] * 3, 400, 0)
    assert ((es.denoise(matrix).components.T @ signal.vectors) ** 2).max(axis=0).min() > 0.97


def test_the_learned_prior_is_the_planted_one():
    matrix, signal = plant("three-level", "gaussian", [6], 500, 0)
    parts = es.denoise(matrix).record.refinement.priors[0]
    masses, means, variances = parts[np.argsort(parts[:, 1])].T
    levels, counts = np.unique(np.sqrt(500) * signal.vectors, return_counts=True)
    assert masses == pytest.approx(counts / 500, abs=0.01)
    # The noise's deviation is 1/6, and the rarest level has 50 entries.
    assert means == pytest.approx(levels, abs=0.08)
    assert not variances.any()


def test_deviations_tell_the_doubtful_entries_from_the_sure():
    matrix, signal = plant("signs", "gaussian", [2.2], 800, 0)
    fit, truth = es.denoise(matrix), signal.vectors[:, 0]
    wrong = np.sign(fit.components[:, 0] @ truth) * fit.components[:, 0] * truth < 0
    # A sign that is wrong with chance p has a variance of 4p(1 − p).
    chances = (1 - np.sqrt(np.maximum(1 - 800 * fit.deviations[:, 0] ** 2, 0))) / 2
    assert wrong.sum() == pytest.approx(chances.sum(), abs=3 * np.sqrt(chances.sum()))
    assert wrong[chances > 0.1].mean() > 10 * wrong[chances < 0.02].mean()


@pytest.mark.parametrize(("unit", "shift"), [(1e-13, 0), (1e13, 0), (1, 50), (1, -50)])
def test_units_and_a_shifted_diagonal_change_nothing(unit, shift):
    matrix, _ = plant("signs", "laplace entries", [3, -2.5], 200, 0)
    moved = es.denoise(unit * (matrix + shift * np.eye(200)), kind="additive")
    assert moved.to_dense() / unit == pytest.approx(es.denoise(matrix).to_dense(), abs=1e-6)


def test_a_weak_component_is_refined_beside_one_a_million_times_the_noise():
    matrix, signal = plant("signs", "gaussian", [1e6, 3], 300, 0)
    fit = es.denoise(matrix)
    assert (fit.components[:, 1] @ signal.vectors[:, 1]) ** 2 > 0.97
    assert fit.wild_entries.empty


def test_a_forced_rank_adds_only_components_of_no_weight():
    matrix, _ = plant("signs", "gaussian", [3], 200, 0)
    fit = es.denoise(matrix, rank=4)
    assert fit.refined.tolist() == [True, False, False, False]
    assert fit.to_dense() == pytest.approx(es.denoise(matrix).to_dense())


def test_a_matrix_with_no_noise_is_returned_whole():
    matrix = plant("three-level", "gaussian", [3, 2], 200, 0)[1].to_dense()
    assert es.denoise(matrix).to_dense() == pytest.approx(matrix, abs=1e-12)


def test_a_large_operator_is_refined_through_its_products_alone():
    matrix, signal = plant("sparse", "gaussian", [2.5], 1600, 0)
    assert fit_error(es.denoise(aslinearoperator(matrix)), signal) < 0.01


@settings(max_examples=25)
@given(
    st.sampled_from(list(PRIORS)),
    st.sampled_from(list(NOISES)),
    st.lists(st.sampled_from([-40, -3, 1.5, 3, 3.1, 8, 1e4]), min_size=1, max_size=4),
    st.integers(40, 130),
)
def test_any_refined_fit_is_well_formed_and_repeatable(prior, noise, strengths, n):
    matrix, _ = plant(prior, noise, strengths, n, n)
    fit = es.denoise(matrix)
    assert np.array_equal(fit.components, es.denoise(matrix).components)
    assert np.linalg.norm(fit.components, axis=0) == pytest.approx(1)
    assert (np.diff(np.abs(fit.strengths)) <= 0).all()
    assert fit.verdict != "clear" or fit.weights == pytest.approx(fit.strengths * fit.overlaps)
    assert (np.abs(fit.weights) >= np.abs(fit.strengths) * fit.overlaps * (1 - 1e-9)).all()
    assert ((fit.overlaps >= 0) & (fit.overlaps <= 1)).all()
    assert np.isfinite(fit.deviations).all()
    assert fit.record.refinement.priors[:, :, 0].sum(axis=1) == pytest.approx(1)


def test_five_hundred_markers_give_the_populations_as_a_whole_genome_does(data):
    fit = es.denoise(es.read(data / "hapmap3" / "odd_500snps.grm.bin"))
    assert fit.validate(es.read(data / "hapmap3" / "even_chr.grm.bin")) < 0.12
