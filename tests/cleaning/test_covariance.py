import covariances as known
import numpy as np
import pandas as pd
import pytest
import real_matrices
from sklearn.covariance import ledoit_wolf
from spiked import mirrored, replicate_error

import eigenspike as es
from eigenspike.cleaning import weighing


@pytest.fixture(params=["whole", "sampled"])
def route(request, monkeypatch):
    """The route for large matrices is taken by small ones too, if its limit is lowered."""
    if request.param == "sampled":
        monkeypatch.setattr(weighing, "MOST_WEIGHED", 50)
        monkeypatch.setattr(weighing, "_ONE_IN", 2)


def stocks(n, rng):
    betas, sectors = rng.uniform(0.5, 1.5, n), np.arange(n) % 5
    return np.outer(betas, betas) + 0.4 * (sectors[:, None] == sectors) + np.diag(rng.uniform(1, 4, n))


def risk(estimate, truth):
    """The volatility of the minimum-variance portfolio, over the best."""
    ours, best = known.portfolio(np.asarray(estimate)), known.portfolio(truth)
    return np.sqrt((ours @ truth @ ours) / (best @ truth @ best))


@pytest.mark.parametrize("late", [1, 30])
def test_late_listings_leave_a_covariance_that_is_safe_to_invert(late, route):
    rng = np.random.default_rng(late)
    truth = stocks(100, rng)
    table = known.draw(truth, 300, rng)
    starts = np.append(np.linspace(285, 100, late), np.zeros(100 - late))
    matrix = pd.DataFrame(table).mask(np.arange(300)[:, None] < starts).cov()
    clean = es.denoise(matrix).cleaned()
    assert np.linalg.eigvalsh(matrix)[0] < 0 < np.linalg.eigvalsh(truth)[0] / 4 < np.linalg.eigvalsh(clean)[0]
    assert risk(clean, truth) < risk(np.cov(table.T), truth)
    assert replicate_error(clean, matrix.to_numpy(), truth) < 0.7


def test_gaps_and_twins_and_a_constant_variable_leave_it_positive_definite(route):
    rng = np.random.default_rng(2)
    table = known.draw(stocks(100, rng), 200, rng)
    table[:, 1], table[:, 2] = table[:, 0], 0
    gaps = mirrored(rng.random((100, 100)) < 0.1)
    gaps[:3] = gaps[:, :3] = False
    clean = es.denoise(np.where(gaps, np.nan, np.cov(table.T)), kind="covariance").cleaned()
    assert clean[0, 1] > 0.9 * clean[0, 0]
    assert not np.delete(clean[2], 2).any()
    assert 0 < np.linalg.eigvalsh(clean)[0] > 1e-6 * np.linalg.eigvalsh(clean)[-1]


def test_local_structure_is_kept_and_the_noise_around_it_removed(route):
    rng = np.random.default_rng(3)
    truth = 0.7 ** np.abs(np.subtract.outer(*[np.arange(150)] * 2))
    matrix = np.corrcoef(known.draw(truth, 100, rng).T)
    clean = es.denoise(matrix).cleaned()
    assert replicate_error(clean, matrix, truth) < 0.25
    assert np.linalg.eigvalsh(clean)[0] > 0.05


def test_twenty_stocks_and_thirty_days_are_cleaned():
    rng, risks = np.random.default_rng(4), []
    for _ in range(6):
        table = known.draw(truth := stocks(20, rng), 30, rng)
        risks.append([risk(each, truth) for each in (es.denoise(np.cov(table.T)).cleaned(), ledoit_wolf(table)[0])])
    assert np.divide(*np.mean(risks, axis=0)) < 1.03


def test_real_structure_in_a_few_variables_does_not_pass_for_noise():
    rng = np.random.default_rng(5)
    loadings = rng.normal(0.1, 0.1, (20, 30))
    truth = loadings @ loadings.T + np.eye(20)
    matrix = np.cov(known.draw(truth, 50_000, rng).T)
    assert replicate_error(es.denoise(matrix).cleaned(), matrix, truth) < 1.05


def test_the_number_of_samples_settles_what_the_spectrum_cannot():
    rng, errors = np.random.default_rng(6), []
    for _ in range(4):
        matrix = np.cov(known.draw(truth := known.power_law(40, rng), 1000, rng).T)
        errors.append(replicate_error(es.denoise(matrix, n_samples=999).cleaned(), matrix, truth))
    assert np.mean(errors) < 1


@pytest.mark.parametrize("diagonal", [0.0, np.nan, np.inf])
def test_a_diagonal_that_was_replaced_costs_nothing(diagonal):
    rng = np.random.default_rng(7)
    matrix = np.corrcoef(known.draw(stocks(80, rng), 50, rng).T)
    expected = es.denoise(matrix).cleaned()
    np.fill_diagonal(matrix, diagonal)
    np.fill_diagonal(expected, diagonal != 0)
    np.testing.assert_allclose(es.denoise(matrix).cleaned(), expected, atol=0.03)


def test_a_covariance_of_exactly_low_rank_is_left_as_it_is():
    loadings = np.random.default_rng(8).standard_normal((60, 3)) * [10, 3, 0.3]
    clean = es.denoise(loadings @ loadings.T).cleaned()
    np.testing.assert_allclose(clean, loadings @ loadings.T, atol=1e-3)
    assert np.linalg.eigvalsh(clean)[0] > 0


def test_a_correlation_that_was_read_with_its_samples_is_cleaned_from_them(tmp_path):
    rng = np.random.default_rng(9)
    truth = known.blocks(40, rng)
    heavy = known.draw(truth, 120, rng) / np.sqrt(rng.chisquare(2, (120, 1)))
    pd.DataFrame(heavy).add_prefix("x").to_csv(tmp_path / "table.csv", index=False)
    read = es.read(tmp_path / "table.csv", samples="rows")
    clean = es.denoise(read).cleaned()
    np.testing.assert_array_equal(np.diag(clean), 1)
    assert known.frobenius_loss(clean, truth) < known.frobenius_loss(es.denoise(read.values).cleaned(), truth) / 2


def test_housebuilders_make_no_false_arbitrage(data):
    days = real_matrices.returns(data)
    estimates = es.denoise(np.cov(days[:504].T)).cleaned(), ledoit_wolf(days[:504])[0]
    ours, theirs = (np.std(days[504:756] @ known.portfolio(each)) for each in estimates)
    assert ours < theirs


def test_a_few_stocks_with_late_listings_are_recognised_as_a_covariance():
    rng, indefinite = np.random.default_rng(10), 0
    for _ in range(8):
        table = known.draw(stocks(15, rng), 60, rng)
        table[-15:] *= 1.5
        matrix = pd.DataFrame(table).mask(np.arange(60)[:, None] < np.resize([45, 0, 0], 15) - np.arange(15)).cov()
        indefinite += np.linalg.eigvalsh(matrix)[0] < 0
        assert np.linalg.eigvalsh(es.denoise(matrix).cleaned())[0] > 0
    assert indefinite >= 4


def test_copies_among_a_few_well_measured_variables_can_be_inverted():
    rng = np.random.default_rng(11)
    table = known.draw(stocks(12, rng), 5000, rng)
    table[:, 1] = table[:, 0]
    assert np.linalg.cond(es.denoise(np.corrcoef(table.T)).cleaned()) < 1e5
