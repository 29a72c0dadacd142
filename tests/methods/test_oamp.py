import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from message_passing import lazy_draw

import eigenspike as es
from eigenspike.laws import Empirical, MarchenkoPastur, Quartic, Semicircle, TwoPoint, Uniform
from eigenspike.priors import Discrete, Gaussian, Rademacher, Sparse, Spherical


def test_the_fixed_point_is_the_published_replica_overlap(data):
    for row in pd.read_csv(data / "published" / "replica-overlaps.csv").itertuples():
        prior = {"gaussian": Gaussian(), "rademacher": Rademacher()}[row.prior]
        overlap = es.predict(es.Model([row.theta], 1, Quartic(row.mu), prior), method="oamp").overlaps[0]
        # Just below the threshold the published iteration stopped short of 0.
        assert overlap == pytest.approx(row.m, abs=1e-4 if row.m < 1e-4 else 1e-6)


@pytest.mark.parametrize("prior", [Rademacher(), Sparse(0.1)], ids=repr)
def test_under_gaussian_noise_the_general_recursion_ends_where_plain_amp_does(prior):
    plain, general = (es.predict(es.Model([1.5], 1, law, prior), method="oamp") for law in (Semicircle(), Quartic(1)))
    assert general.mse == pytest.approx(plain.mse, abs=1e-7)
    assert es.predict(es.Model([1.5], prior=prior), method="amp").mse == pytest.approx(plain.mse, abs=2e-3)


@given(
    st.sampled_from([Semicircle(), Uniform(), TwoPoint(), Quartic(0.3), MarchenkoPastur(0.5)]),
    st.sampled_from([Spherical(), Rademacher(), Sparse(0.05), Discrete([0, 1], [0.8, 0.2])]),
    st.floats(-50, 50),
)
def test_it_is_never_worse_than_the_best_spectral_estimate(law, prior, power):
    truth = es.Model([power], 1, law, prior)
    assert -1e-9 <= es.predict(truth, method="oamp").mse <= es.predict(truth, method="spectral").mse + 1e-9


def test_a_law_from_eigenvalues_gains_what_the_law_behind_them_does():
    laws = Uniform(), Empirical(np.sqrt(3) * np.linspace(-1, 1, 3000))
    exact, sampled = (es.predict(es.Model([1.2], 1, law, Rademacher()), method="oamp").mse for law in laws)
    assert sampled == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize(
    "truth",
    [
        es.Model([2], 1, Semicircle(), Rademacher()),
        es.Model([2], 1, Uniform(), Rademacher()),
        es.Model([-1.5], 1, Quartic(0), Discrete([-1, 3], [0.75, 0.25])),
        es.Model([1], 1, TwoPoint(), Sparse(0.2)),
        es.Model([1], 1, TwoPoint()),
        es.Model([0.45], 1, MarchenkoPastur(2), Rademacher()),
    ],
    ids=["signs", "uniform", "negative and skewed", "exact", "two outliers", "only an outlier in the gap"],
)
def test_runs_reach_the_fixed_point(truth):
    rng, errors = np.random.default_rng(0), []
    for _ in range(5):
        matrix, signal = lazy_draw(truth, 10_000, rng)
        errors.append(es.estimate(matrix, truth, "oamp", rng=rng).factors.squared_distance(signal))
    assert abs(np.mean(errors) - es.predict(truth, method="oamp").mse) < 4 * np.std(errors, ddof=1) / np.sqrt(5) + 0.002


def test_two_point_noise_hides_a_spherical_signal_behind_its_mirror_image():
    """Both explain Y exactly, so no estimate can do better than their mean. Signs tell them apart."""
    truth = es.Model([1], 1, TwoPoint())
    draw = truth.sample(200, 0)
    values, vectors = np.linalg.eigh(draw.matrix)
    inner = vectors[:, np.argmin(np.abs(values))]
    mirrored = draw.vectors[:, 0] - 2 * (inner @ draw.vectors[:, 0]) * inner
    np.testing.assert_allclose(np.abs(np.linalg.eigvalsh(draw.matrix - np.outer(mirrored, mirrored))), 1)
    mean = (draw.signal + np.outer(mirrored, mirrored)) / 2
    assert np.linalg.norm(es.estimate(draw.matrix, truth, "oamp").to_dense() - mean) < 3 / np.sqrt(200)
    assert es.predict(es.Model([1], 1, TwoPoint(), Rademacher()), method="oamp").mse == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("truth", "assumed", "options", "message"),
    [
        (es.Model([2]), es.Model([3]), {}, "only with the true model"),
        (es.Model([2, 1], prior=Discrete([0, 1], [0.5, 0.5])), None, {}, "not orthogonal"),
        (es.Model([2, 2], prior=Rademacher()), None, {"iterations": 2}, "start mixed"),
    ],
)
def test_what_has_no_prediction_is_refused(truth, assumed, options, message):
    with pytest.raises(es.NoTheoryError, match=message):
        es.predict(truth, assumed, "oamp", **options)
