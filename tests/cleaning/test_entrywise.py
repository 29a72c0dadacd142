import numpy as np
import pytest
from scipy.spatial.distance import cdist
from spiked import block_rates, frame, goe, mirrored, replicate_error, signal

import eigenspike as es


def distances(n):
    return np.abs(np.subtract.outer(*[np.arange(n)] * 2))


def error(matrix, truth, **options):
    return replicate_error(es.denoise(matrix, **options).cleaned(), matrix, truth)


@pytest.mark.parametrize(("n", "level", "most"), [(10, 0.01, 1.02), (50, 0.01, 1), (200, 0.01, 0.7), (200, 0.1, 0.25)])
def test_a_band_with_a_zero_diagonal_comes_to_no_harm(n, level, most):
    rng, truth = np.random.default_rng(n), mirrored(0.85 ** distances(n))
    matrix = truth + mirrored(rng.normal(0, level, (n, n)))
    clean = es.denoise(matrix).cleaned()
    assert replicate_error(clean, matrix, truth) < most
    assert not clean.diagonal().any()


def test_a_few_rows_of_smooth_structure_are_changed_little():
    rng, errors = np.random.default_rng(0), []
    for _ in range(10):
        points = rng.standard_normal((12, 3))
        errors.append(error(cdist(points, points) + mirrored(rng.normal(0, 0.03, (12, 12))), cdist(points, points)))
    assert np.median(errors) < 1.02


def test_a_stated_level_keeps_a_bulk_that_is_real():
    rng = np.random.default_rng(1)
    truth = signal(200, [5.0], rng) + goe(200, rng)
    # Equal shares of signal and noise leave half of the noise at best.
    assert error(truth + goe(200, rng), truth, noise_level=200**-0.5) == pytest.approx(0.5, abs=0.04)


def test_a_bulk_of_two_levels_has_its_eigenvalues_shrunk():
    rng = np.random.default_rng(2)
    rotation = frame(200, 200, rng)
    truth = (rotation * np.resize([-2.0, 2.0], 200)) @ rotation.T
    assert error(truth + goe(200, rng), truth, noise_level=200**-0.5) < 0.62  # One share for all leaves 0.8.


def test_heavy_tailed_noise_is_removed_whole():
    rng = np.random.default_rng(3)
    truth = signal(300, [5.0], rng)
    assert error(truth + mirrored(rng.laplace(0, 600**-0.5, (300, 300))), truth) < 0.02


def test_a_few_heavy_pairs_are_not_shrunk_with_the_rest():
    rng = np.random.default_rng(4)
    rates = mirrored(np.where(rng.random((200, 200)) < 0.01, 12.0, 0.3))
    assert error(mirrored(rng.poisson(rates)), rates) < 0.45  # One share for all leaves 0.76.


def test_a_contact_map_borrows_from_neighbouring_entries():
    rng, waves = np.random.default_rng(5), np.arange(200) / 3
    pattern = np.exp(
        np.sin(np.add.outer(waves, waves) ** 1.5 / 15) * np.cos(np.subtract.outer(waves, waves) ** 2 / 150)
    )
    rates = mirrored(3 * pattern / (1 + distances(200)) ** 0.3)
    assert error(mirrored(rng.poisson(rates)), rates) < 0.16


def test_whole_numbers_that_are_not_draws_are_left_as_they_are():
    matrix = np.round(mirrored(50 + signal(100, [600.0], np.random.default_rng(6)))).clip(0)
    np.testing.assert_array_equal(es.denoise(matrix, kind="counts").cleaned(), matrix)


@pytest.mark.parametrize("kind", ["spikes", "band", "counts", "edges", "real counts"])
def test_validate_alone_foretells_the_error_against_a_replicate(kind):
    rng = np.random.default_rng(7)
    planted, rates = signal(200, [4.0, -3.0], rng), block_rates(200, 4, 20, 5, rng)[0]
    rough = 10 * rates * mirrored(rng.gamma(2, 1 / 2, rates.shape))
    draw = {
        "spikes": lambda: planted + goe(200, rng),
        "band": lambda: 0.85 ** distances(200) + 2 * goe(200, rng) - 2 * np.eye(200),
        "counts": lambda: mirrored(rng.poisson(10 * rates)),
        "edges": lambda: mirrored(rng.random(rates.shape) < rates) * 1.0,
        "real counts": lambda: mirrored(rng.poisson(rough)),
    }[kind]
    fit = es.denoise(draw())
    assert fit.validate() == pytest.approx(fit.validate(draw()), abs=0.06)
    assert fit.validate() < 0.9


def test_small_counts_are_shrunk_though_large_ones_are_not():
    rng = np.random.default_rng(8)
    activity = np.resize([0.7, 0.7, 0.7, 10.0], 200)
    rates = mirrored(np.outer(activity, activity) * rng.gamma(10, 1 / 10, (200, 200)))
    counts, quiet = mirrored(rng.poisson(rates)), np.ix_(activity < 1, activity < 1)
    assert replicate_error(es.denoise(counts).cleaned()[quiet], counts[quiet], rates[quiet]) < 0.15


def test_dense_blocks_of_edges_come_back_as_their_chances():
    rng, groups = np.random.default_rng(9), np.arange(120) % 3
    chances = np.where(groups[:, None] == groups, 0.9, 0.02)
    fit = es.denoise(mirrored(rng.random((120, 120)) < chances))
    assert fit.validate() == pytest.approx(fit.validate(mirrored(rng.random((120, 120)) < chances)), abs=0.05)
    assert fit.cleaned()[groups[:, None] == groups].std() < 0.2
