"""Each rule of thumb in the denoiser, with a matrix whose rank is right with it and wrong without it."""

from functools import partial

import numpy as np
import pytest
import real_matrices
import uneven
from spiked import goe, mirrored, signal

import eigenspike as es
from eigenspike.denoising import assembly, distinct, evenness, glance, revision, shrinkage, wild
from eigenspike.denoising.noise import additive, base, counts, covariance
from eigenspike.denoising.refinement import sizes


def no_rows(vectors, *_):
    return np.zeros(len(vectors), bool)


def rows_with_no_noise(rng, n=150):
    return uneven.additive(rng, n, (np.arange(n) >= 3) * np.exp(0.4 * rng.standard_normal(n)))


def tails_with_no_variance(rng, n=120):
    return uneven.Draw(signal(n, [6], rng) + mirrored(rng.standard_t(1.5, (n, n))) / np.sqrt(2 * n), 1)


def two_cohorts(rng, n=400):
    first, second = np.arange(n) < n / 2 + rng.integers(5, 40), np.arange(n) >= n / 2
    matrix = signal(n, [20, 8], rng) + goe(n, rng)
    return uneven.Draw(np.where(np.outer(first, first) | np.outer(second, second), matrix, np.nan), 2)


def a_weak_trait_in_sixteen_items(rng):
    loadings = np.repeat(np.diag([1.1, 0.8, 0.5, 0.35]), 4, axis=1)
    return uneven.Draw(np.corrcoef((rng.standard_normal((1500, 4)) @ loadings + rng.standard_normal((1500, 16))).T), 4)


def twenty_traits_of_five_items(rng):
    table = rng.standard_normal((3000, 20)).repeat(5, axis=1) + rng.standard_normal((3000, 100))
    return uneven.Draw(np.corrcoef(table.T), 20)


def few_samples_in_whole_percent(rng):
    return uneven.Draw(np.round(100 * np.corrcoef(rng.standard_normal((200, 25)))), 0)


def a_projector(rng):
    return uneven.Draw(signal(200, [1.0] * 20, rng), 20)


def forty_exact_blocks(rng):
    rows = np.arange(400) % 40
    return uneven.Draw(goe(40, rng)[np.ix_(rows, rows)], 40)


def an_exact_matrix_with_any_diagonal(rng):
    return uneven.Draw(signal(400, [5, 3], rng) + np.diag(rng.uniform(0.5, 2, 400)), 2)


def at(n, make):
    return lambda rng: make(rng, n)


# Where the rule lives, its name, what switches it off, and the matrix with its seed.
RULES = [
    (evenness, "mirror_images", lambda vectors, *_: no_rows(vectors.T), uneven.near_copies_of_one_row, 121),
    (evenness, "absorbed_rows", no_rows, uneven.some_large_diagonal_entries, 122),
    (evenness, "held_back", lambda proposed, *_: proposed, rows_with_no_noise, 2),
    (evenness, "is_uneven", lambda *_, **__: False, uneven.every_row_its_own_noise, 120),
    (revision, "_SUSPECTS", 0, uneven.near_copies_of_one_row, 121),
    (revision, "_clear_of_imprint", lambda sizes, *_: np.ones(len(sizes), bool), two_cohorts, 123),
    (wild, "LARGEST_FAMILY", 0, uneven.a_kinship_with_families, 121),
    (wild, "_HARMLESS", np.inf, tails_with_no_variance, 0),
    (wild, "_RELEASE", 1.0, at(60, uneven.heavy_tailed_entries), 120),
    (wild, "diagonal_misfit", lambda *_: 0.0, uneven.some_large_diagonal_entries, 122),
    (glance.Glance, "usual_entry", lambda *_: 0.0, uneven.identity_by_state_with_families, 121),
    (glance.Glance, "is_centred", True, twenty_traits_of_five_items, 0),
    (distinct, "_BLOCKS", np.inf, forty_exact_blocks, 0),
    (shrinkage, "_FILLING_ERROR", 0.0, an_exact_matrix_with_any_diagonal, 1),
    (additive, "_MOST_FOR_MOMENTS", 0, at(40, uneven.some_large_diagonal_entries), 134),
    (covariance, "_FEW_VARIABLES", 0, a_weak_trait_in_sixteen_items, 0),
    (covariance, "_is_projector", lambda _: False, a_projector, 0),
    (covariance, "_wishart_shaped", lambda *_, **__: False, uneven.fisher_z_with_its_infinite_diagonal, 136),
    (covariance, "_WIDEST_SPREAD", 0.0, uneven.a_correlation_of_very_few_samples, 120),
    (covariance.Covariance, "null_space", base.NoiseModel.null_space, few_samples_in_whole_percent, 0),
    (covariance.Covariance, "is_signal", base.NoiseModel.is_signal, uneven.a_kinship_with_missing_calls, 120),
    (
        covariance.Covariance,
        "normalised",
        base.NoiseModel.normalised,
        uneven.a_pairwise_complete_covariance_with_late_starters,
        135,
    ),
    (counts, "_skewed_edge", lambda values, counts, edge: edge, uneven.co_occurrences_of_independent_items, 121),
    (counts.Counts, "holds_even", lambda *_: True, uneven.overdispersed_counts_with_gaps, 120),
]


def is_right(draw):
    fit = es.denoise(draw.matrix, refine=False)
    return fit.rank == draw.rank and fit.verdict != "uneven"


@pytest.mark.parametrize(("home", "name", "off", "make", "seed"), RULES, ids=[rule[1] for rule in RULES])
def test_the_rank_is_right_with_a_rule_and_wrong_without(home, name, off, make, seed, monkeypatch):
    draw = make(np.random.default_rng(seed))
    assert is_right(draw)
    monkeypatch.setattr(home, name, off)
    assert not is_right(draw)


def test_a_noisy_row_is_shrunk_more_than_the_others(monkeypatch):
    rng = np.random.default_rng(0)
    planted, scales = signal(300, [4], rng), np.where(np.arange(300) < 5, 20, 1)
    matrix = planted + goe(300, rng) * np.outer(scales, scales)
    error = np.sum((es.denoise(matrix).to_dense() - planted) ** 2) / 16
    monkeypatch.setattr(sizes.RowSizes, "of", lambda *_: None)
    assert error < 0.2 < 0.5 < np.sum((es.denoise(matrix).to_dense() - planted) ** 2) / 16


def test_a_row_that_is_larger_all_round_is_not_shrunk_more(monkeypatch):
    rng = np.random.default_rng(1)
    planted, scales = signal(300, [4], rng), np.exp(rng.standard_normal(300))
    matrix, planted = (each * np.outer(scales, scales) for each in (planted + goe(300, rng), planted))
    error = np.sum((es.denoise(matrix).to_dense() - planted) ** 2)
    monkeypatch.setattr(sizes.RowSizes, "of", partial(sizes.RowSizes.of, least=np.inf))
    assert error < np.sum((es.denoise(matrix).to_dense() - planted) ** 2) / 2


def test_distant_relatives_in_hapmap_are_no_component(data, monkeypatch):
    matrix = real_matrices.kinship(data, "odd_chr")
    assert es.denoise(matrix).support.min() > 30
    monkeypatch.setattr(assembly, "_FAMILY_SUPPORT", 0)
    assert es.denoise(matrix).support.min() < 15
