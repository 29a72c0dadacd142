import numpy as np
import pytest
import real_matrices
import uneven
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator
from spiked import error, frame, goe, mirrored, sample_covariance, signal

import eigenspike as es
from eigenspike.denoising.completion import completed
from eigenspike.denoising.mask import EntryMask
from eigenspike.laws import Law
from eigenspike.linalg.operator import LowRank
from eigenspike.linalg.stored import LAPACK_ROWS, Dense

ROWS = np.arange(300)


@pytest.mark.parametrize("kind", uneven.KINDS)
def test_each_kind_of_uneven_matrix_has_its_rank(kind):
    # One draw in fifty is wrong, so two wrong out of three would be a chance of one in 800.
    draws = [uneven.KINDS[kind](np.random.default_rng(seed), 250) for seed in range(3)]
    assert sum(es.denoise(draw.matrix, refine=False).rank == draw.rank for draw in draws) >= 2


@pytest.mark.parametrize(
    "make",
    [
        uneven.noisy_rows_with_gaps_and_wild_entries,
        uneven.some_large_diagonal_entries,
        uneven.some_variables_in_other_units,
        uneven.factors_drawn_from_the_fits_own_seed,
    ],
)
def test_the_lanczos_route_evens_out_the_noise_and_knows_its_error(make):
    draw = make(np.random.default_rng(1), LAPACK_ROWS + 20)
    fit = es.denoise(draw.matrix)
    assert (fit.rank, fit.verdict) == (draw.rank, "clear")
    assert fit.relative_error == pytest.approx(error(fit.to_dense(), draw.signal), abs=0.05)


@settings(max_examples=15)
@given(st.integers(12, 120), st.floats(0.3, 10), st.integers(0, 2**32))
def test_a_covariance_has_the_same_fit_in_any_units(n, samples_each, seed):
    rng = np.random.default_rng(seed)
    matrix, units = sample_covariance(n, 30 + int(n * samples_each), [n / 4, 4], rng)[0], 10 ** rng.uniform(-4, 4, n)
    plain, other = (es.denoise(each, refine=False) for each in (matrix, matrix * np.outer(units, units)))
    assert (other.rank, other.verdict) == (plain.rank, plain.verdict)
    np.testing.assert_allclose(other.to_dense() / np.outer(units, units), plain.to_dense(), atol=1e-6)


def test_even_noise_is_not_scaled():
    rng = np.random.default_rng(0)
    fits = [es.denoise(signal(200, [30, -3], rng) + goe(200, rng), refine=False) for _ in range(10)]
    assert all((fit.record.scaling == 1).all() for fit in fits)


def test_whole_numbers_are_counts_only_if_they_vary_as_counts_do():
    rng = np.random.default_rng(1)
    means = 50 * np.outer(*[rng.uniform(0.8, 1.2, 300)] * 2)
    assert es.denoise(mirrored(rng.poisson(means))).kind == "counts"
    for deviation in (2, 7, 12):  # Poisson's would be 7, with a skewness of 1/7.
        assert es.denoise(mirrored(np.round(rng.normal(means, deviation)).clip(0))).kind == "additive"


@pytest.mark.parametrize("samples", [3, 5, 8, 11, 20])
def test_sampling_noise_is_never_exact(samples):
    fit = es.denoise(np.corrcoef(np.random.default_rng(samples).standard_normal((200, samples))))
    assert fit.verdict == ("undersampled" if samples < 13 else "clear")


PATTERNS = {
    "two cohorts": np.outer(ROWS < 160, ROWS < 160) | np.outer(ROWS >= 145, ROWS >= 145),
    "a band": np.abs(ROWS[:, None] - ROWS) < 40,
    "between two halves": (ROWS[:, None] < 150) != (ROWS < 150),
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_gaps_that_hide_the_signal_are_named_and_the_fit_does_not_diverge(pattern):
    rng = np.random.default_rng(2)
    planted = signal(300, [30, 10], rng)
    fit = es.denoise(np.where(PATTERNS[pattern], planted + goe(300, rng), np.nan))
    assert fit.verdict == "gappy"
    assert np.linalg.norm(fit.to_dense()) < 2 * np.linalg.norm(planted)


def test_local_structure_is_not_called_clear():
    matrix = mirrored(0.85 ** np.abs(ROWS[:, None] - ROWS)) + 0.3 * goe(300, np.random.default_rng(3))
    assert es.denoise(matrix).verdict in ("correlated", "edgeless")
    rows = ROWS // 2
    twice = goe(150, np.random.default_rng(4))[np.ix_(rows, rows)] + 0.2 * goe(300, np.random.default_rng(5))
    assert es.denoise(twice).verdict == "correlated"


def test_a_noisy_row_that_cannot_be_read_is_named():
    rng, n = np.random.default_rng(6), LAPACK_ROWS + 20
    scales = np.where(np.arange(n) < 1, 4, 1)
    assert es.denoise(aslinearoperator(goe(n, rng) * np.outer(scales, scales))).verdict == "uneven"


def test_a_family_is_wild_and_a_small_population_is_a_component():
    rng = np.random.default_rng(7)
    calls = uneven.genotypes(rng, 300, 3000, 1, [10])
    calls[-15:] = rng.binomial(
        2, (calls.mean(axis=0) / 2 + 0.15 * rng.standard_normal(3000)).clip(0.02, 0.98), (15, 3000)
    )
    fit = es.denoise(uneven.kinship(calls))
    assert len(fit.wild_entries) == 45
    assert fit.wild_entries[["row", "column"]].to_numpy().max() == 9
    assert fit.support == pytest.approx([15], abs=3)
    assert "support" in fit.summary()


def test_a_stated_noise_level_finds_a_component_that_a_fitted_edge_misses():
    rng = np.random.default_rng(8)
    draws = [signal(12, [4], rng) + goe(12, rng) for _ in range(40)]
    told, untold = (sum(es.denoise(each, noise_level=level).rank == 1 for each in draws) for level in (12**-0.5, None))
    assert untold + 8 <= told
    assert told >= 36


def test_a_stated_number_of_samples_finds_a_weak_trait():
    rng, loadings = np.random.default_rng(9), np.repeat(np.diag([1.1, 0.8, 0.5, 0.35]), 4, axis=1)
    tables = [rng.standard_normal((1500, 4)) @ loadings + rng.standard_normal((1500, 16)) for _ in range(10)]
    assert sum(es.denoise(np.corrcoef(table.T), n_samples=1500).rank == 4 for table in tables) >= 9


def test_noise_far_above_what_was_stated_is_reported_and_makes_no_component():
    rng = np.random.default_rng(10)
    additive = es.denoise(goe(200, rng), noise_level=0.01)
    sampled = es.denoise(sample_covariance(150, 600, [], rng)[0], n_samples=6000)
    assert [(fit.rank, fit.verdict) for fit in (additive, sampled)] == [(0, "overdispersed")] * 2


@pytest.mark.parametrize(
    "options",
    [{"n_samples": 1}, {"noise_level": -1}, {"n_samples": 9, "noise_level": 1}, {"noise_level": 1, "kind": "counts"}],
)
def test_a_bad_statement_of_the_noise_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        es.denoise(np.eye(8), **options)


@pytest.mark.parametrize("strengths", [[], [4]])
def test_a_rank_that_is_asked_for_gives_usable_columns(strengths):
    rng = np.random.default_rng(11)
    lengths = np.linalg.norm(es.denoise(signal(100, strengths, rng) + goe(100, rng), rank=3).embedding(), axis=0)
    assert lengths[len(strengths) :] == pytest.approx(1, abs=0.1)


def test_repeated_rows_get_their_originals_fit_and_any_rank_can_be_asked_for():
    rng, rows = np.random.default_rng(14), np.arange(120) // 2
    matrix = signal(60, [6], rng) + goe(60, rng)
    twice = matrix[np.ix_(rows, rows)]
    np.testing.assert_allclose(es.denoise(twice).to_dense(), es.denoise(matrix).to_dense()[np.ix_(rows, rows)])
    assert np.linalg.matrix_rank(es.denoise(twice, rank=70).embedding()) == 70


def test_the_bulk_is_a_law_and_theory_agrees_with_the_fit():
    rng = np.random.default_rng(12)
    fit = es.denoise(signal(300, [3], rng) + goe(300, rng), refine=False)
    assert isinstance(fit.record.bulk, Law)
    assert fit.record.bulk.inverse_hilbert(1 / fit.strengths) == pytest.approx(fit.record.components.eigenvalues)


@given(st.integers(8, 30), st.integers(0, 2**32))
def test_the_imprint_is_that_of_the_dense_weights(n, seed):
    rng = np.random.default_rng(seed)
    observed = ~mirrored(rng.random((n, n)) < 0.2)
    observed[5, 2] = observed[2, 5] = True
    observed[1, 0] = observed[0, 1] = False
    mask = EntryMask.of(n, observed, True)
    mask = EntryMask(mask.reach, mask.observed, True, np.array([[5], [2]]))
    weights = mirrored(observed * np.outer(mask.reach, mask.reach))
    weights[5, 2] = weights[2, 5] = 0
    left, right, block = rng.standard_normal((3, n, 2))
    np.testing.assert_allclose(mask.imprint(left, right, block), ((1 - weights) * (left @ right.T)) @ block, atol=1e-10)


def test_completion_recovers_a_hidden_diagonal():
    rng = np.random.default_rng(13)
    vectors = frame(60, 2, rng)
    planted = (vectors * [9, -5]) @ vectors.T
    values, start = np.linalg.eigh(mirrored(planted))
    mask, first = EntryMask.of(60, None, True), LowRank(start[:, [-1, 0]], values[[-1, 0]])
    fit = completed(Dense(mirrored(planted)), mask, first, np.zeros(2), 1e-12)
    np.testing.assert_allclose(fit.to_dense(), planted, atol=1e-9)


@pytest.mark.parametrize("name", ["odd_chr", "odd_500snps", "sp500"])
def test_no_claimed_overlap_is_far_above_what_a_replicate_shows(data, name):
    if name == "sp500":
        pair = [np.corrcoef(real_matrices.returns(data)[start::2].T) for start in (0, 1)]
    else:
        pair = [real_matrices.kinship(data, each) for each in (name, "even_chr")]
    fit, other = map(es.denoise, pair)
    shown = np.sum((np.linalg.qr(other.components)[0].T @ fit.components) ** 2, axis=0)
    assert (fit.overlaps <= shown + 0.15).all()
