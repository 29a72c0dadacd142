import covariances as known
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.stats import multivariate_normal
from sklearn.covariance import ledoit_wolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import check_estimator

from eigenspike.adapters import SpikeCovariance
from eigenspike.cleaning.samples import covariance_of_samples


def estimate(table):
    return covariance_of_samples(table).covariance


def correlation(covariance):
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


def market(n, rng):
    betas = rng.uniform(0.5, 1.5, n)
    return np.outer(betas, betas) + np.diag(rng.uniform(1, 4, n))


@pytest.mark.parametrize("samples", [30, 61, 240])
@pytest.mark.parametrize("family", ["autoregressive", "blocks", "factors"])
def test_it_beats_linear_shrinkage_in_both_losses(family, samples):
    rng = np.random.default_rng(0)
    truth = known.FAMILIES[family](60, rng)
    table = known.draw(truth, samples, rng)
    ours, theirs = estimate(table), ledoit_wolf(table)[0]
    assert known.frobenius_loss(ours, truth) < known.frobenius_loss(theirs, truth)
    assert known.stein_loss(ours, truth) < known.stein_loss(theirs, truth)


def test_heavy_tails_cost_the_correlation_almost_nothing():
    rng = np.random.default_rng(1)
    truth = known.blocks(60, rng)
    table = known.draw(truth, 150, rng)
    heavy = table / np.sqrt(rng.chisquare(3, (150, 1)))
    assert known.stein_loss(correlation(estimate(heavy)), truth) < 1.3 * known.stein_loss(estimate(table), truth)


@pytest.mark.parametrize("pattern", ["scattered", "late"])
def test_a_table_with_gaps_is_worth_over_twice_its_complete_rows(pattern):
    rng = np.random.default_rng(2)
    truth = market(40, rng)
    table = known.draw(truth, 300, rng)
    late = np.arange(300)[:, None] < np.resize([0, 0, 280, 0, 150], 40)
    gaps = late if pattern == "late" else rng.random(table.shape) < 0.3
    ours = estimate(np.where(gaps, np.nan, table))
    assert known.stein_loss(ours, truth) < known.stein_loss(estimate(table[-40:]), truth)
    assert np.mean(ours.diagonal() / truth.diagonal()) == pytest.approx(1, abs=0.12)


def test_a_variable_in_other_units_keeps_its_variance():
    rng = np.random.default_rng(3)
    table = rng.standard_normal((50, 200)) * np.append(1e-3, np.ones(199))
    assert 1 / 3 < estimate(table)[0, 0] / 1e-6 < 3


def test_like_variances_are_pooled():
    table = np.random.default_rng(4).standard_normal((20, 100))
    assert estimate(table).diagonal().std() < table.var(axis=0).std() / 2


def test_copies_stay_copies_and_the_result_can_be_inverted():
    rng = np.random.default_rng(5)
    table = known.draw(market(40, rng), 100, rng)
    table[:, 1] = table[:, 0]
    ours = correlation(estimate(table))
    assert ours[0, 1] > 0.97
    assert np.linalg.eigvalsh(ours)[0] > 0.005


def test_tiny_eigenvalues_that_are_real_are_not_lifted():
    rng = np.random.default_rng(6)
    places = np.linspace(0, 1, 12)
    truth = np.exp(-(np.subtract.outer(places, places) ** 2)) + 1e-5 * np.eye(12)  # like a yield curve
    table = known.draw(truth, 400, rng)
    assert known.stein_loss(estimate(table), truth) < 1.5 * known.stein_loss(np.cov(table.T), truth)


def test_the_error_that_it_reports_is_that_against_new_samples():
    rng = np.random.default_rng(7)
    truth = known.blocks(120, rng)
    table, new = known.draw(truth, 100, rng), np.corrcoef(known.draw(truth, 100, rng).T)
    ours = covariance_of_samples(table)
    measured = np.sum((correlation(ours.covariance) - new) ** 2) / np.sum((np.corrcoef(table.T) - new) ** 2)
    assert ours.error == pytest.approx(measured, abs=0.05)


@given(st.integers(2, 12), st.integers(1, 7), st.booleans(), st.data())
def test_any_small_table_gives_a_positive_definite_covariance(samples, n, centre, data):
    entries = st.sampled_from([0.0, 1.0, -2.0, np.nan]) | st.floats(-1e3, 1e3).filter(lambda x: abs(x) > 1e-3)
    table = data.draw(arrays.arrays(float, (samples, n), elements=entries))
    ours = covariance_of_samples(table, centre=centre)
    np.testing.assert_array_equal(ours.covariance, ours.covariance.T)
    assert np.linalg.eigvalsh(correlation(ours.covariance))[0] > 0
    assert np.isfinite(ours.precision()).all()


def test_infinite_values_are_refused():
    with pytest.raises(ValueError, match="infinite"):
        estimate(np.array([[1.0, 2.0], [np.inf, 3.0]]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_passes_scikit_learns_checks():
    check_estimator(SpikeCovariance())


def test_scores_and_distances_use_the_variables_that_a_row_has():
    rng = np.random.default_rng(8)
    table = known.draw(market(6, rng), 50, rng) + 3
    fitted = SpikeCovariance().fit(table)
    np.testing.assert_allclose(fitted.precision_ @ fitted.covariance_, np.eye(6), atol=1e-10)
    np.testing.assert_allclose(SpikeCovariance(store_precision=False).fit(table).get_precision(), fitted.precision_)
    centred = table - fitted.location_
    np.testing.assert_allclose(fitted.mahalanobis(table), np.sum(centred @ fitted.precision_ * centred, axis=1))
    table[:, 0] = np.nan
    marginal = multivariate_normal(fitted.location_[1:], fitted.covariance_[1:, 1:])
    assert fitted.score(table) == pytest.approx(marginal.logpdf(table[:, 1:]).mean())


def test_it_serves_discriminant_analysis_better_than_linear_shrinkage():
    rng = np.random.default_rng(9)
    truth, labels = 0.8 ** np.abs(np.subtract.outer(*[np.arange(80)] * 2)), np.arange(2080) % 2
    table = known.draw(truth, 2080, rng) + np.outer(labels, rng.normal(0, 0.2, 80))
    scores = [
        LinearDiscriminantAnalysis(solver="lsqr", **option).fit(table[:80], labels[:80]).score(table[80:], labels[80:])
        for option in ({"covariance_estimator": SpikeCovariance()}, {"shrinkage": "auto"})
    ]
    assert scores[0] > scores[1]
