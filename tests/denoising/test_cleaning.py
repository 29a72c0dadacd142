import numpy as np
import pytest
import real_matrices
from spiked import block_rates, error, frame, goe, mirrored, noise_eigenvalues, rand_index, replicate_error, signal

import eigenspike as es


@pytest.mark.parametrize("law", ["gaussian", "uniform"])
def test_where_the_model_holds_the_bulk_is_removed(law):
    rng = np.random.default_rng(1)
    planted, rotation = signal(500, [5.0, -3.0], rng), frame(500, 500, rng)
    fit = es.denoise(planted + (rotation * noise_eigenvalues(law, 500, rng)) @ rotation.T)
    shift = fit.record.bulk.mean * np.eye(500)  # The noise's mean cannot be told from a real diagonal.
    assert error(fit.cleaned() - shift, planted) < error(fit.to_dense(), planted) + 0.03


def test_structure_in_the_bulk_is_kept():
    rng = np.random.default_rng(2)
    chain = np.eye(400, k=1) + np.eye(400, k=-1)
    matrix, replicate = (chain + goe(400, rng) / 20 for _ in range(2))
    assert replicate_error(es.denoise(matrix).cleaned(), matrix, replicate) < 1.02


def test_a_correlation_from_few_samples_becomes_positive_definite_with_a_unit_diagonal():
    rng = np.random.default_rng(3)
    clean = es.denoise(np.corrcoef(rng.standard_normal((200, 50)) + rng.standard_normal(50))).cleaned()
    np.testing.assert_allclose(clean.diagonal(), 1, atol=1e-12)
    np.testing.assert_array_equal(clean, clean.T)
    assert np.linalg.eigvalsh(clean)[0] > 0.1


def test_a_thin_network_loses_nearly_all_of_its_noise():
    rng = np.random.default_rng(4)
    rates, _ = block_rates(300, 4, 30, 5, rng)
    matrix, replicate = (mirrored(rng.poisson(rates)) for _ in range(2))
    # The true rates score 0.5.
    assert replicate_error(es.denoise(matrix).cleaned(), matrix, replicate) < 0.56


def test_counts_that_fall_with_distance_are_cleaned_along_their_band():
    rng = np.random.default_rng(5)
    activity, distances = rng.gamma(6, 1 / 6, 300), np.abs(np.subtract.outer(*[np.arange(300)] * 2))
    rates = np.outer(activity, activity) * 3 / (1 + distances)
    matrix, replicate = (mirrored(rng.poisson(rates)) for _ in range(2))
    best = replicate_error(rates, matrix, replicate)
    assert es.denoise(matrix).validate(replicate) < best + 0.08


@pytest.mark.parametrize(("name", "most"), [("odd_chr", 0.66), ("odd_500snps", 0.12)])
def test_hapmap_comes_closer_to_its_replicate(data, name, most):
    matrix, replicate = real_matrices.kinship(data, name), real_matrices.kinship(data, "even_chr")
    fit = es.denoise(matrix)
    assert 5 <= fit.rank <= 40
    assert replicate_error(fit.cleaned(), matrix, replicate) == pytest.approx(fit.validate(replicate))
    assert fit.validate(replicate) <= most


def test_hapmaps_relatives_stay_related_and_its_shuffled_copy_has_no_signal(data):
    matrix = real_matrices.kinship(data, "odd_chr")
    close = mirrored(matrix > 0.35)
    assert close.any()
    np.testing.assert_allclose(es.denoise(matrix).cleaned()[close], matrix[close], rtol=0.05)
    assert es.denoise(real_matrices.kinship(data, "null_permuted")).rank == 0


def test_stock_correlations_make_a_steadier_portfolio(data):
    days = real_matrices.returns(data)
    fit = es.denoise(np.corrcoef(days[::2].T))
    assert fit.validate(np.corrcoef(days[1::2].T)) <= 0.85
    assert real_matrices.portfolio_volatility(fit.cleaned(), days[::2], days[1::2]) <= 0.073


def test_a_contact_map_comes_to_no_harm(data):
    matrix, replicate, _ = real_matrices.contacts(data)
    fit = es.denoise(matrix)
    assert fit.verdict != "clear"
    assert fit.validate(replicate) <= 1.02


@pytest.mark.parametrize(("name", "least"), [("football", 0.84), ("polblogs", 0.78)])
def test_real_networks_cluster_by_their_labels(data, name, least):
    adjacency, inside, labels = real_matrices.network(data, name)
    assert rand_index(es.denoise(adjacency).embedding()[inside], labels) >= least
