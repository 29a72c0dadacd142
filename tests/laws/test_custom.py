import math
import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import eigenspike as es
from eigenspike.laws import Empirical, FromDensity, Semicircle, TwoPoint, Uniform


@pytest.fixture(scope="module")
def goe_eigenvalues():
    return np.linalg.eigvalsh(es.Model([1], snr=0).sample(1000, rng=0).matrix)


@pytest.mark.parametrize(
    ("density", "breaks"),
    [
        (lambda x: 1 - abs(x - 0.1) / 1.2, [0.1]),
        (lambda x: 3.0 if x > 0.3 else 1.0, [0.3]),
        (lambda x: np.maximum(x**2 - 0.2, 0), [-math.sqrt(0.2), math.sqrt(0.2)]),
        (lambda x: math.exp(-(((x - 0.4) / 0.003) ** 2)) + 0.01, [0.38, 0.4, 0.42]),
        (lambda x: 7, []),
    ],
    ids=["kink", "step", "gap", "narrow peak", "constant"],
)
def test_a_rough_unnormalised_density_is_integrated_accurately(density, breaks):
    def integral(factor):
        return integrate.quad(lambda x: factor(x) * density(x), -1, 1, points=breaks or None, epsabs=1e-13)[0]

    law, total = FromDensity(density, (-1, 1)), integral(lambda x: 1)
    assert law.mean == pytest.approx(integral(lambda x: x) / total, abs=1e-9)
    assert law.hilbert(1.01) == pytest.approx(integral(lambda x: 1 / (1.01 - x)) / total, abs=1e-9)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (0.2, 1.1), (3, 1.5), (6, 4)])
def test_power_law_edges_give_the_beta_laws_threshold_and_samples(a, b):
    law = FromDensity(stats.beta(a, b).pdf, (0, 1))
    assert law.mean == pytest.approx(a / (a + b), abs=1e-8)
    assert law.edge_hilberts[1] == pytest.approx((a + b - 1) / (b - 1) if b > 1 else math.inf, rel=1e-6)
    if a >= 0.5:
        assert stats.kstest(law.sample(50_000, rng=0), stats.beta(a, b).cdf).pvalue > 1e-3


def test_a_histogram_is_integrated_exactly():
    rng = np.random.default_rng(0)
    heights, ends = rng.random(300), np.sort(rng.random(301))
    histogram = stats.rv_histogram((heights, ends), density=True)
    assert FromDensity(histogram.pdf, (0, 1)).mean == pytest.approx(histogram.mean(), abs=1e-10)


def test_a_support_that_is_too_wide_is_trimmed():
    law = FromDensity(Semicircle().density, (-3, 2.0001))
    assert law.edges == pytest.approx((-2, 2), abs=1e-14)
    assert law.edge_hilberts == pytest.approx((-1, 1), abs=1e-8)


@pytest.mark.parametrize(
    "density",
    [lambda x: 0 * x, lambda x: x, lambda x: 1 / (1 - x), lambda x: 1 / abs(x - 0.123), lambda x: x**-2.0, np.log],
)
def test_a_density_that_cannot_be_normalised_is_refused(density):
    with pytest.raises(ValueError, match="cannot be normalised"):
        FromDensity(density, (-1, 1))


@pytest.mark.parametrize(
    "call",
    [
        lambda: FromDensity(np.exp, (1, 0)),
        lambda: FromDensity(np.exp, (0, math.inf)),
        lambda: FromDensity([1, 2], (0, 1)),
        lambda: Empirical([]),
        lambda: Empirical([1, 1]),
        lambda: Empirical([1, np.nan]),
        lambda: Empirical(np.eye(3)),
        lambda: Empirical([1, 2], weights=[1, -1]),
    ],
)
def test_bad_input_is_refused_with_a_remedy(call):
    with pytest.raises(ValueError, match=r"Pass|Remove"):
        call()


def test_custom_laws_are_values_even_when_made_from_a_lambda():
    for law in (FromDensity(lambda x: x, (0, 1)), Empirical([3, 1, 1])):
        copy = pickle.loads(pickle.dumps(law))
        assert copy == law
        assert copy.invert(0.3) == law.invert(0.3)
    assert Empirical([3, 1, 1]) == Empirical([1, 3, 9], weights=[2, 1, 0]) != Empirical([1, 3])


def test_heavy_atoms_stay_atoms():
    law = Empirical(np.repeat([-1, 1], 500))
    assert law.edge_hilberts == TwoPoint().edge_hilberts
    np.testing.assert_allclose(law.free_cumulants(60), TwoPoint().free_cumulants(60), rtol=1e-10)


@pytest.mark.parametrize("snr", [0.25, 0.64, 2, 9])
def test_a_sample_of_a_soft_edge_predicts_like_its_law_on_both_sides_of_the_threshold(goe_eigenvalues, snr):
    assumed = es.Model([1, 1], 4)
    sampled, exact = (
        es.predict(es.Model([1], snr, law), assumed) for law in (Empirical(goe_eigenvalues), Semicircle())
    )
    assert (sampled.effective_rank, sampled.overfitting_rank) == (exact.effective_rank, exact.overfitting_rank)
    # H at the edge of a sample fluctuates by about n^(−1/3) = 0.1, and enters the error halved.
    assert sampled.mse == pytest.approx(exact.mse, abs=0.1)


def test_a_sample_has_a_smooth_density_and_boundary_transform(goe_eigenvalues):
    law, x = Empirical(goe_eigenvalues), np.linspace(-1.7, 1.7, 30)
    # A kernel estimate's error is about n^(−1/2) here, which is 0.03.
    np.testing.assert_allclose(law.boundary_hilbert(x), Semicircle().boundary_hilbert(x), atol=0.05)
    np.testing.assert_allclose(law.density(x), Semicircle().density(x), atol=0.05 / np.pi)
    assert law.boundary_hilbert(2.5) == law.hilbert(2.5)


def test_many_eigenvalues_are_inverted_as_exactly_as_few():
    law = Empirical(Uniform().sample(50_000, rng=0))
    for z in (law.edges[1] + 1e-3, law.edges[0] - 0.5, 40):
        h = law.hilbert(z)
        assert law.inverse_hilbert(h) == pytest.approx(z, abs=1e-10)
        assert law.invert(h).overlap == pytest.approx(-(h**2) / law.hilbert_derivative(z), abs=1e-10)


@pytest.mark.parametrize("root", [np.sqrt, math.sqrt, lambda square: square**0.5], ids=["numpy", "math", "power"])
@pytest.mark.parametrize("support", [(-1.414, 1.414), (-1.415, 1.4142)])
def test_a_support_rounded_either_way_keeps_the_edge_soft(root, support):
    law = FromDensity(lambda x: root(2 - x * x), support)
    assert law.edges == pytest.approx((-math.sqrt(2), math.sqrt(2)), abs=1e-7)
    assert es.thresholds(es.Model([1], noise=law)).spectral == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize("density", [stats.norm.pdf, lambda x: 4.1 - abs(x), lambda x: np.sqrt(16.5 - x * x)])
def test_an_edge_that_is_cut_off_by_more_than_rounding_stays_hard(density):
    law = FromDensity(density, (-4, 4))
    assert (law.edges, law.edge_hilberts) == ((-4, 4), (-math.inf, math.inf))
