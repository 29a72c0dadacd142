import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spiked import error, frame, goe, noise_eigenvalues, oracle_error, sample_covariance, signal, spiked

import eigenspike as es
from eigenspike.denoising import shrinkage
from eigenspike.denoising.noise import Additive
from eigenspike.denoising.outliers import HypothesisTest
from eigenspike.denoising.records import Settings
from eigenspike.denoising.spectrum import Rounding, Spectrum
from eigenspike.linalg import stored

LAWS = ["gaussian", "uniform", "marchenko-pastur", "two-point"]


def fit(matrix, **options):
    return es.denoise(matrix, refine=False, **options)


@pytest.fixture(params=["lapack", "lanczos"])
def route(request, monkeypatch):
    """Run a test on each route, at a size where both are quick."""
    if request.param == "lanczos":
        for module in (shrinkage, stored):
            monkeypatch.setattr(module, "LAPACK_ROWS", 100)
        monkeypatch.delattr(shrinkage, "by_lapack")


def alarms(law, n, false_alarm, draws):
    rng = np.random.default_rng(n)
    test = HypothesisTest(Additive(), Settings(false_alarm=false_alarm), Rounding(1e-14, 1e-14))
    spectra = (np.sort(noise_eigenvalues(law, n, rng)) for _ in range(draws))
    return np.mean([len(test.outliers(Spectrum(x, np.ones(n), np.ones(n, bool), None)).signal) > 0 for x in spectra])


@pytest.mark.parametrize("law", LAWS)
def test_pure_noise_seldom_raises_an_alarm(law):
    assert alarms(law, 100, 0.01, 400) <= 0.03


def test_components_do_not_make_independent_eigenvalues_pass_for_repelling_ones():
    # Trusting the spacings of neighbours gets one rank in eight wrong here; at 2% the chance of five is 0.002.
    rng = np.random.default_rng(0)
    assert sum(fit(spiked("marchenko-pastur", 300, [6, 5, -4], rng)[0]).rank != 3 for _ in range(60)) < 5


@pytest.mark.parametrize("upper", [34, 35, 36, 64, 65])
def test_a_tie_is_never_split_into_signal_and_noise(upper):
    assert fit(np.diag(np.where(np.arange(100) < upper, 1.0, -1.0))).rank == 0


def test_alarms_follow_the_rate_that_was_asked_for():
    # The table is for a somewhat longer tail than the semicircle's; the standard error here is 0.02.
    assert 0.1 < alarms("gaussian", 400, 0.2, 300) < 0.26


@pytest.mark.parametrize("law", LAWS)
def test_twenty_components_of_both_signs_with_ties_are_counted(law, route):
    matrix, _ = spiked(law, 700, [5.0] * 8 + [4.0, 7.0] + [-3.0] * 10, np.random.default_rng(1))
    found = fit(matrix)
    assert (found.rank, found.verdict) == (20, "clear")
    assert found.p_values.max() <= 0.01
    assert (np.diff(np.abs(found.strengths)) <= 0).all()


@pytest.mark.parametrize("law", LAWS[:3])
def test_the_error_is_the_oracles_and_the_fit_knows_it(law, route):
    matrix, planted = spiked(law, 800, [5.0, 3.0, -2.5], np.random.default_rng(2))
    found = fit(matrix)
    assert error(found.to_dense(), planted) < oracle_error(matrix, planted) + 0.015
    assert found.relative_error == pytest.approx(error(found.to_dense(), planted), abs=0.03)


def test_both_routes_give_the_same_fit(monkeypatch):
    rng = np.random.default_rng(3)
    matrix = signal(1600, [3.0, 1.7, -2.0], rng) + goe(1600, rng)
    quick = fit(matrix)
    monkeypatch.setattr(shrinkage, "LAPACK_ROWS", 2000)
    exact = fit(matrix)
    assert len(quick.record.bulk.nodes) < 200 < len(exact.record.bulk.nodes)
    np.testing.assert_allclose(quick.components, exact.components, atol=1e-4)
    # Two probes leave a standard error of 0.6% on the weakest strength, and 0.01 on its overlap.
    np.testing.assert_allclose(quick.strengths, exact.strengths, rtol=0.02)
    np.testing.assert_allclose(quick.overlaps, exact.overlaps, atol=0.03)


@pytest.mark.parametrize(
    ("change", "unit"),
    [
        (lambda matrix: matrix * 1e-13, 1e-13),
        (lambda matrix: (matrix * 1e13).astype(np.float32), 1e13),
        (lambda matrix: -matrix, -1),
        (np.asfortranarray, 1),
        (lambda matrix: matrix - 1e4 * np.eye(len(matrix)), 1),
        (lambda matrix: matrix + 50 * np.eye(len(matrix)), 1),
    ],
)
def test_units_order_and_shifts_change_nothing(change, unit, route):
    rng = np.random.default_rng(4)
    matrix = signal(400, [4.0, -3.0], rng) + goe(400, rng)
    changed = change(matrix)
    before = changed.copy()
    np.testing.assert_allclose(fit(changed, kind="additive").weights / unit, fit(matrix).weights, rtol=1e-4)
    np.testing.assert_array_equal(changed, before)


@given(st.integers(1, 40), st.integers(0, 2**32))
def test_relabelling_the_rows_relabels_the_estimate(n, seed):
    rng = np.random.default_rng(seed)
    matrix, order = goe(n, rng) + signal(n, [9.0], rng), rng.permutation(n)
    moved = np.ix_(order, order)
    np.testing.assert_allclose(fit(matrix[moved]).to_dense(), fit(matrix).to_dense()[moved], atol=1e-8)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_weak_components_are_found_beside_one_a_million_times_the_noise(dtype, route):
    rng = np.random.default_rng(5)
    found = fit((signal(500, [1e6, 3.0, -2.5], rng) + goe(500, rng)).astype(dtype))
    np.testing.assert_allclose(found.strengths, [1e6, 3, -2.5], rtol=1e-6, atol=0.25)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("strengths", [[2.0] * 3, [5.0] * 7 + [-5.0] * 4, [1.0] * 20, list(range(1, 16))])
def test_an_exactly_low_rank_matrix_is_returned_whole(strengths, dtype, route):
    planted = signal(400, strengths, np.random.default_rng(6))
    found = fit(planted.astype(dtype))
    assert (found.rank, found.verdict) == (len(strengths), "exact")
    assert error(found.to_dense(), planted) < 1e-10


def test_single_precision_products_do_not_blur_the_null_space_of_a_large_tie():
    found = fit(signal(2000, [1.0] * 300, np.random.default_rng(0)).astype(np.float32))
    assert (found.rank, found.verdict) == (300, "exact")


@pytest.mark.parametrize("matrix", [np.zeros((300, 300)), np.eye(300)])
def test_zero_and_the_identity_have_no_signal(matrix, route):
    assert fit(matrix).rank == 0


@pytest.mark.parametrize("samples", [20, 100, 400, 1600])
def test_a_sample_covariance_gets_its_own_overlaps(samples, route):
    strengths = np.array([24.0, 8.0]) * max(400 / samples, 1)
    matrix, vectors = sample_covariance(400, samples, strengths, np.random.default_rng(7))
    found = fit(matrix)
    assert (found.kind, found.rank) == ("covariance", 2)
    np.testing.assert_allclose(found.overlaps, np.sum((vectors.T @ found.components) ** 2, axis=0), atol=0.04)


@pytest.mark.parametrize("stored_as", [lambda x: x, lambda x: x.astype(np.float32), lambda x: x.round(4)])
def test_a_covariance_of_few_samples_of_noise_has_rank_zero(stored_as, route):
    found = fit(stored_as(np.cov(np.random.default_rng(8).standard_normal((400, 40)))))
    assert (found.kind, found.rank) == ("covariance", 0)


def test_a_direction_of_low_variance_is_a_negative_component():
    rng = np.random.default_rng(9)
    table, direction = rng.standard_normal((3000, 150)), frame(150, 1, rng)
    found = fit(np.cov((table - 0.7 * table @ direction @ direction.T).T))
    np.testing.assert_allclose(found.strengths, [0.3**2 - 1], atol=0.03)


def test_variables_in_different_units_hide_no_component():
    rng = np.random.default_rng(10)
    matrix, vectors = sample_covariance(300, 900, [12.0, 6.0], rng)
    units = np.exp(2 * rng.standard_normal(300))
    found = fit(matrix * np.outer(units, units))
    assert found.rank == 2
    assert error(found.to_dense() / np.outer(units, units), (vectors * [12, 6]) @ vectors.T) < 0.15


def test_a_rank_that_is_asked_for_gives_the_bulk_no_weight(route):
    matrix, _ = spiked("gaussian", 500, [4.0, -3.0], np.random.default_rng(11))
    found = fit(matrix, rank=6)
    np.testing.assert_allclose(found.components.T @ found.components, np.eye(6), atol=1e-8)
    np.testing.assert_allclose(found.weights, [*fit(matrix).weights, 0, 0, 0, 0], rtol=0.01)
    assert found.p_values[2:].min() > 0.01
    np.testing.assert_allclose(fit(matrix, rank=1).weights, found.weights[:1], rtol=0.01)


def test_a_tiny_singular_covariance_takes_the_rank_that_it_is_given():
    np.testing.assert_allclose(fit(np.diag([2.0, 1.0, 0.0]), rank=2).weights, [2, 1])


def test_a_spectrum_with_no_edge_is_not_called_clear():
    rng = np.random.default_rng(12)
    assert fit(spiked("normal", 1000, [6.0], rng)[0]).verdict == "edgeless"
    vectors = frame(400, 400, rng)
    assert fit((vectors / np.arange(1, 401)) @ vectors.T).verdict == "edgeless"
