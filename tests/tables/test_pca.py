"""What `pca` finds in tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted_tables import calls, children, counts, error, spiked
from scipy import sparse
from scipy.signal import lfilter
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import eigenspike as es
from eigenspike.tables.memory import autoregressive_edge


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def neighbour_accuracy(scores, labels):
    return cross_val_score(KNeighborsClassifier(15), np.asarray(scores), labels, cv=5).mean()


def series(rng, m, n, memory):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.standard_normal((m + 100, n)), axis=0)[100:]


@pytest.mark.parametrize("shape", [(1200, 300), (300, 1200)])
def test_strengths_and_overlaps_are_those_of_the_white_noise_formulas(rng, shape):
    (m, n), multiples = shape, np.array([4.0, 2.0])
    fit = es.pca(spiked(rng, m, n, multiples)[0], refine=False)
    ratio, squares = n / m, multiples**2 * np.sqrt(n / m)
    printed = (1 - ratio / squares**2) / (1 + np.array([1, ratio])[:, None] / squares)
    # A strength is known to about one standard deviation of the noise, and the weaker is 49 of them.
    np.testing.assert_allclose(fit.strengths, multiples * (m * n) ** 0.25, atol=4)
    np.testing.assert_allclose(fit.overlaps, printed.T, atol=0.04)
    assert (fit.verdict, fit.p_values.max() < 1e-6) == ("clear", True)
    np.testing.assert_allclose(fit.weights, np.linalg.norm(fit.scores, axis=0))
    np.testing.assert_allclose(fit.to_dense(), fit.means + fit.scores @ fit.loadings.T * fit.scales, atol=1e-12)


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), decades=st.floats(0, 30))
def test_the_fit_is_the_same_in_any_units_and_offsets(seed, decades):
    rng = np.random.default_rng(seed)
    table, units, offsets = (
        spiked(rng, 150, 40, [5, 3])[0],
        10 ** rng.uniform(-decades, decades, 40),
        rng.normal(0, 1e3, 40),
    )
    plain, converted = es.pca(table, refine=False), es.pca((table + offsets) * units, refine=False)
    np.testing.assert_allclose(converted.loadings, plain.loadings, atol=1e-7)
    np.testing.assert_allclose(converted.to_dense() / units - offsets, plain.to_dense(), atol=1e-6)


def loud(rng, table, signal):
    table[:3] += 30 * rng.standard_normal((3, table.shape[1]))


def heavy_tailed(rng, table, signal):
    table *= np.sqrt(3 / rng.chisquare(3, (len(table), 1)))


def holidays(rng, table, signal):
    table[::10] = 0


def noisy_columns(rng, table, signal):
    table += 30 * signal
    table[:, :3] = rng.standard_normal((len(table), 3))


def one_rare_entry(rng, table, signal):
    table[:, 0] = 0
    table[7, 0] = 1


def a_fifth_missing(rng, table, signal):
    table += 10 * signal
    table[rng.random(table.shape) < 0.2] = np.nan


def late_listings(rng, table, signal):
    table += 5 * signal + 10
    table[:250, :30] = np.nan


@pytest.mark.parametrize(
    "spoil", [loud, heavy_tailed, holidays, noisy_columns, one_rare_entry, a_fifth_missing, late_listings]
)
def test_the_rank_survives(rng, spoil):
    table, signal = spiked(rng, 400, 120, [6, 3])
    spoil(rng, table, signal)
    fit = es.pca(table, refine=False)
    assert (fit.rank, fit.verdict) == (2, "clear")


@pytest.mark.parametrize(("shape", "strengths"), [((3000, 8), [10, 6]), ((10, 4000), [6, 4])])
def test_a_short_side_has_its_power_and_no_false_alarms(rng, shape, strengths):
    assert es.pca(spiked(rng, *shape, strengths)[0], refine=False).rank == 2
    assert [es.pca(rng.standard_normal(shape)).rank for _ in range(8)] == [0] * 8


def test_rows_drawn_with_replacement_count_for_fewer(rng):
    """Taken as independent, nearly every such table alarms."""
    assert sum(es.pca(rng.standard_normal((400, 60))[rng.integers(400, size=400)]).rank > 0 for _ in range(10)) <= 1


def test_a_rare_group_is_a_component_and_not_loud_rows(rng):
    table = rng.standard_normal((5000, 50))
    table[:10] += 3 * rng.standard_normal(50)
    assert es.pca(table, refine=False).rank == 1


def test_a_loud_row_is_shrunk_toward_the_mean(rng):
    table, signal = spiked(rng, 600, 40, [5])
    loud(rng, table, signal)
    fit = es.pca(table, refine=False)
    assert error(fit.to_dense(), signal) == pytest.approx(fit.relative_error, rel=0.2)


def test_one_loud_row_among_very_many_is_no_component(rng):
    table = rng.standard_normal((20_000, 10))
    table[0] *= 100
    assert es.pca(table).rank == 0


def test_gaps_are_filled_as_well_as_is_claimed(rng):
    table, signal = spiked(rng, 600, 200, [8, 4])
    table[rng.random(table.shape) < 0.2], table[:300, :50] = np.nan, np.nan
    fit = es.pca(table)
    assert error(fit.to_dense(), signal) == pytest.approx(fit.relative_error, rel=0.2)


def test_two_cohorts_with_few_shared_variables_are_not_clear(rng):
    table = spiked(rng, 300, 100, [8])[0]
    table[:150, 52:], table[150:, :48] = np.nan, np.nan
    assert es.pca(table).verdict == "gappy"


def test_pure_noise_seldom_alarms(rng):
    """At a rate of 1%, five or more of 100 has a chance of 0.003."""
    assert (
        sum(es.pca(rng.standard_normal((rng.integers(20, 200), rng.integers(8, 60)))).rank > 0 for _ in range(100)) < 5
    )


@pytest.mark.parametrize("shape", [(60, 500), (120, 100)])
def test_slow_waves_of_noise_are_no_components(rng, shape):
    assert [es.pca(series(rng, *shape, 0.8)).rank for _ in range(5)] == [0] * 5


def test_rows_sorted_by_group_are_not_taken_for_slow_waves(rng):
    table = np.repeat(rng.standard_normal((6, 800)), 10, axis=0) + rng.standard_normal((60, 800))
    assert es.pca(table).rank == 5


def test_the_autoregressive_edge_is_where_simulated_series_end(rng):
    tops = [np.linalg.norm((noise := series(rng, 300, 100, 0.6)) - noise.mean(axis=0), 2) ** 2 for _ in range(20)]
    edge = autoregressive_edge(0.6, 1.0, 300, 100)
    # Tracy and Widom's law has a mean of −1.21 and a standard deviation of 1.27.
    assert (np.mean(tops) - edge.position) / edge.scale == pytest.approx(-1.21, abs=3 * 1.27 / 20**0.5)


def test_signs_and_a_sparse_side_halve_the_error_of_any_shrinkage(rng):
    m, n = 1000, 800
    right = np.where(np.arange(n) % 20, 0, rng.choice([-1.0, 1.0], n))[:, None]
    table, signal = spiked(rng, m, n, [1.6], rng.choice([-1.0, 1.0], (m, 1)), right)
    left, _, right = sparse.linalg.svds(table, 1, rng=0)
    oracle, fit = left @ left.T @ signal @ right.T @ right, es.pca(table)
    assert fit.refined.all()
    assert error(fit.to_dense(), signal) < error(oracle, signal) / 2
    assert fit.relative_error == pytest.approx(error(fit.to_dense(), signal), abs=0.06)


def test_gaussian_components_are_left_as_they_are(rng):
    table = spiked(rng, 500, 200, [3, 2])[0]
    np.testing.assert_array_equal(es.pca(table).scores, es.pca(table, refine=False).scores)


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_counts_have_no_component_for_depth(rng, wrap):
    table, means, _ = counts(rng, 300, 150, 3)
    fit = es.pca(wrap(table))
    assert (fit.kind, fit.rank, fit.verdict) == ("counts", 2, "clear")
    # Pearson's distance is 1 an entry for the counts, and the fit has 3·450 parameters for 45,000 entries.
    assert np.mean((fit.to_dense() - means) ** 2 / means) < 2 * 3 * 450 / 45_000


@pytest.mark.parametrize(
    ("draw", "kind"),
    [
        (lambda rng: rng.integers(1, 6, (300, 120)), "measurements"),
        (lambda rng: rng.integers(0, 101, (300, 120)), "measurements"),
        (lambda rng: rng.normal(170, 4, (300, 120)).round(), "measurements"),
        (lambda rng: rng.normal(500, 60, (300, 120)).round(), "measurements"),
        (lambda rng: np.minimum(rng.poisson(1.5, (300, 120)), 4), "measurements"),
        (lambda rng: counts(rng, 300, 120, 4, level=300)[0], "counts"),
        (lambda rng: counts(rng, 300, 120, 4, level=0.02)[0], "counts"),
        (lambda rng: calls(rng, 300, 120, 2)[0], "genotypes"),
    ],
)
def test_whole_numbers_are_told_apart_by_how_they_vary(rng, draw, kind):
    assert es.pca(draw(rng), refine=False).kind == kind


def test_a_family_is_no_ancestry_and_lands_in_its_own_population(rng):
    table, groups = calls(rng, 200, 3000, 2)
    table = np.vstack([table, children(rng, table[0], table[2], 4)])
    table[rng.random(table.shape) < 0.02] = np.nan
    fit = es.pca(table)
    assert (fit.kind, fit.rank) == ("genotypes", 1)
    assert len(fit.relatives) == 4 * 2 + 6
    np.testing.assert_allclose(fit.relatives.kinship, 0.25, atol=0.05)
    np.testing.assert_allclose(fit.scores[200:], fit.scores[:200][groups == 0].mean(), rtol=0.25)


def test_an_exact_table_is_returned_as_it_is(rng):
    table = rng.standard_normal((80, 3)) @ rng.standard_normal((3, 30)) + 5
    fit = es.pca(table)
    assert (fit.rank, fit.verdict) == (3, "exact")
    np.testing.assert_allclose(fit.to_dense(), table, atol=1e-8)


def test_a_rank_that_is_asked_for_gives_usable_columns(rng):
    table = spiked(rng, 200, 50, [4, 3])[0]
    more, fewer, found = es.pca(table, rank=5), es.pca(table, rank=1), es.pca(table)
    assert np.linalg.matrix_rank(more.scores) == 5
    np.testing.assert_array_equal(more.weights[2:], 0)
    np.testing.assert_allclose(more.to_dense(), found.to_dense(), atol=1e-9)
    np.testing.assert_allclose(fewer.scores, found.scores[:, :1])


def test_four_variables_still_give_their_plain_component():
    fit = es.pca(load_iris().data)
    assert (fit.rank, fit.verdict, fit.p_values[0] < 0.01) == (1, "small", True)


def test_digits_keep_their_neighbours():
    table, labels = load_digits(return_X_y=True)
    assert neighbour_accuracy(es.pca(table).scores, labels) >= 0.89


def test_blood_cells_keep_their_neighbours(data):
    fit = es.pca(sparse.load_npz(data / "pbmc" / "counts.npz"))
    assert neighbour_accuracy(fit.scores, pd.read_csv(data / "pbmc" / "labels.csv").label) >= 0.89


def test_populations_keep_their_neighbours(data):
    fit = es.pca(es.read_table(data / "hapmap3" / "genotypes.bed"))
    assert neighbour_accuracy(fit.scores, pd.read_csv(data / "hapmap3" / "labels.csv").label) >= 0.92
