import pickle

import numpy as np
import pytest
from scipy import stats

import eigenspike as es
from eigenspike.priors import Discrete, FromDistribution, Mixture, Prior


@pytest.mark.parametrize("distribution", [stats.laplace(0, 3), stats.t(5), stats.gamma(3), stats.beta(2, 2, -0.5)])
@pytest.mark.parametrize("snr", [0.3, 20])
def test_the_mmse_is_that_of_the_density_itself(distribution, snr):
    x = np.linspace(*distribution.ppf([1e-9, 1 - 1e-9]), 3001)
    masses, x = distribution.pdf(x) / distribution.pdf(x).sum(), x / np.sqrt(distribution.moment(2))
    y = np.arange(np.sqrt(snr) * x[0] - 7, np.sqrt(snr) * x[-1] + 7, 0.5)
    joint = masses * np.exp(-((y[:, None] - np.sqrt(snr) * x) ** 2) / 2)
    expected = masses @ x**2 - np.sum((joint @ x) ** 2 / joint.sum(axis=1)) / joint.sum()
    assert FromDistribution(distribution).mmse(snr) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("distribution", [stats.expon(), stats.Uniform(a=0, b=5)])
def test_draws_come_from_the_distribution_at_mean_square_one(distribution):
    entries = 100 * FromDistribution(distribution).sample(10_000, 1, 0)[:, 0]
    assert stats.kstest(entries * np.sqrt(distribution.moment(2)), distribution.cdf).pvalue > 1e-3


def test_discrete_and_normal_distributions_are_exact():
    listed = stats.rv_discrete(values=([0, 2.5], [0.7, 0.3]))
    for distribution in stats.bernoulli(0.3), listed:
        assert FromDistribution(distribution).mmse(2) == pytest.approx(Discrete([0, 1], [0.7, 0.3]).mmse(2), abs=1e-12)
    assert [FromDistribution(stats.norm(mean, 3)).is_gaussian for mean in (0, 1)] == [True, False]


def test_it_is_a_value():
    prior = FromDistribution(stats.laplace())
    assert pickle.loads(pickle.dumps(prior)) == prior != FromDistribution(stats.t(5))
    assert prior.is_symmetric


@pytest.mark.parametrize(
    "distribution", [stats.cauchy(), stats.t(2.01), stats.t, stats.norm([0, 1]), stats.poisson(1e4), "laplace"]
)
def test_a_distribution_that_cannot_be_a_prior_is_refused(distribution):
    with pytest.raises(ValueError, match="Pass"):
        FromDistribution(distribution)


@pytest.mark.parametrize(
    ("mixture", "message"),
    [
        (Mixture([0.9, 0.1], [0, 0], [0, 1]), "mean square 0.1"),
        (Mixture([1, 1], [0, 1], [0, 0]), "sum to 1"),
        (None, "no mixture"),
    ],
)
def test_a_users_prior_is_checked_by_the_model(mixture, message):
    with pytest.raises(ValueError, match=message):
        es.Model([1], prior=type("Own", (Prior,), {"mixture": mixture})())


def test_symmetry_takes_the_variances_into_account():
    assert not type("Own", (Prior,), {"mixture": Mixture([0.5, 0.5], [-0.5, 0.5], [0.5, 1])})().is_symmetric
