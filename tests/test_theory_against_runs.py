"""`predict` against experiments: dense ones that share no code with it, and `simulate` for every method."""

import numpy as np
import pytest
from dense_experiments import KINDS, dense_error, random_case
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import eigenspike as es
from eigenspike.laws import FromDensity, Mixture, Quartic, Semicircle
from eigenspike.methods import METHODS, TABLE_METHODS
from eigenspike.priors import Discrete, FromDistribution, Rademacher, Sparse, Spherical

TWO_INTERVALS = FromDensity(lambda x: abs(x) * np.sqrt(np.maximum((x * x - 0.5) * (2 - x * x), 0)), (-1.4143, 1.4143))
LAWS = [Semicircle(0.3, 0.8), Quartic(0), TWO_INTERVALS, Mixture([-1, Semicircle(0.7, 0.1)])]
CENTRED = [Spherical(), Rademacher(), Sparse(0.2), Discrete([-1, 3], [0.75, 0.25]), FromDistribution(stats.laplace())]
POSITIVE = Discrete([0, 1], [0.5, 0.5])


@pytest.mark.parametrize("kind", KINDS)
def test_a_prediction_agrees_with_an_independent_dense_experiment(kind):
    rng, n, trials = np.random.default_rng(KINDS.index(kind)), 300, 8
    case = random_case(kind, rng)
    errors = [dense_error(case, n, rng) for _ in range(trials)]
    gap = np.mean(errors) - es.predict(*case.models(), case.method, **case.options).mse
    bias = 3 * np.sum(np.square(case.powers)) / n
    assert abs(gap) < 4 * stats.sem(errors) + bias


def powers(most):
    """Distinct, and well above every threshold here, since a limit is approached slowly near one."""
    return st.lists(st.sampled_from([1.7, 2.3, 3.0]), min_size=1, max_size=most, unique=True)


def each(count, priors):
    return st.lists(st.sampled_from(priors), min_size=count, max_size=count)


@st.composite
def matrix_experiments(draw, method):
    true, law = draw(powers(2)), draw(st.sampled_from(LAWS))
    truth = es.Model(true, 1, law, draw(each(len(true), CENTRED + [POSITIVE] * 3 * (method != "oamp"))))
    if method == "oamp":
        return truth, truth, {}
    guess = draw(powers({"bayes": 1, "spectral": 3, "amp": 2}[method]))
    if method == "bayes":
        return truth, es.Model(guess), {}
    assumed = es.Model(guess, 1, draw(st.sampled_from([law, Semicircle()])), draw(each(len(guess), CENTRED[:4])))
    options = st.sampled_from([{"iterations": 3}, {"iterations": 3, "start": 0.6}] if method == "amp" else [{}])
    return truth, assumed, draw(options)


@st.composite
def table_experiments(draw, method):
    true, guess, ratio = draw(powers(2)), draw(powers(1 if method == "bayes" else 3)), draw(st.sampled_from([0.3, 1.5]))
    gapped = Mixture([0, Semicircle(0.5, 0.02), Semicircle(1.6, 0.05)], [2 * max(ratio - 1, 0), 1, 1])
    noises = st.sampled_from([None] if method == "amp" else [None, gapped])
    truth = es.TableModel(true, ratio, 1, draw(noises), *(draw(each(len(true), [*CENTRED, POSITIVE])) for _ in "uv"))
    if method == "bayes":
        return truth, es.TableModel(guess, ratio), {}
    assumed = es.TableModel(guess, ratio, 1, draw(noises), *(draw(each(len(guess), CENTRED[:3])) for _ in "uv"))
    amp = [{"iterations": 3, "start": 0.6}, {"iterations": 2, "tuning": "schedule", "start": 0.8}]
    return truth, assumed, draw(st.sampled_from(amp if method == "amp" else [{}]))


@pytest.mark.parametrize(
    ("method", "experiments"),
    [(method, matrix_experiments) for method in METHODS] + [(method, table_experiments) for method in TABLE_METHODS],
)
@settings(max_examples=5)
@given(data=st.data())
def test_predict_and_simulate_agree_for_every_method(method, experiments, data):
    truth, assumed, options = data.draw(experiments(method))
    run = es.simulate(truth, assumed, method, n=6000, trials=6, **options)
    # Student's t on five degrees of freedom passes 5 once in 250 times. A weight on noise is biased by n^(−2/3).
    bias = 0.004 * (np.sum(np.square(truth.powers)) + np.sum(np.square(assumed.powers)))
    assert abs(run.mse - run.prediction.mse) < 5 * run.mse_stderr + bias
    assert np.all(np.abs(run.overlaps - run.prediction.overlaps) < 5 * run.overlaps_stderr + 0.01)


@pytest.mark.parametrize(("snr", "mse"), [(0.6, 0.0732), (2, 7.7e-5)])
def test_oamp_uses_the_outlier_in_the_gap_of_a_density(snr, mse):
    run = es.simulate(es.Model([1], snr, TWO_INTERVALS, Rademacher()), method="oamp", n=8000, trials=4)
    assert run.prediction.mse == pytest.approx(mse, rel=0.005)
    assert abs(run.mse - mse) < 4 * run.mse_stderr + 2e-4
