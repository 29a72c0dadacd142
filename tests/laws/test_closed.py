import pickle
from fractions import Fraction
from math import comb, factorial, inf, sqrt

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from eigenspike.laws import Empirical, FromDensity, MarchenkoPastur, Quartic, Semicircle, TwoPoint, Uniform

CONTINUOUS = [Semicircle(0.3, 2), Uniform(-1, 0.5), Quartic(0), Quartic(0.6), MarchenkoPastur(0.3), MarchenkoPastur(1)]
LAWS = [*CONTINUOUS, TwoPoint(1, 2), MarchenkoPastur(2.5)]
every_law = pytest.mark.parametrize("law", LAWS, ids=repr)
every_density = pytest.mark.parametrize("law", CONTINUOUS, ids=repr)


def close(actual, expected, tolerance=1e-8):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@every_density
def test_closed_forms_agree_with_the_numeric_route_up_to_the_edges(law):
    numeric = FromDensity(law.density, law.edges)
    lower, upper = law.edges
    gaps = np.logspace(-6, 3, 10)
    outside = np.r_[upper + gaps, lower - gaps]
    inside = np.r_[np.linspace(lower, upper, 33)[1:-1], lower + gaps[2:6], upper - gaps[:6]]
    for z in (outside, inside + 1e-4j):
        close(numeric.hilbert(z), law.hilbert(z))
        close(numeric.hilbert_derivative(z), law.hilbert_derivative(z))
    close(numeric.boundary_hilbert(inside), law.boundary_hilbert(inside))
    close(numeric.density(inside), law.density(inside))
    close(numeric.edge_hilberts, law.edge_hilberts)
    for h in np.outer(np.clip(law.edge_hilberts, -40, 40), [1e-9, 1e-3, 0.1, 0.5, 0.99, 1 - 1e-6]).flat:
        close(numeric.invert(h), law.invert(h))


@pytest.mark.parametrize("h", [-300, -1, 1e-9, 0.2, 5, 1e6])
def test_two_points_agree_with_the_numeric_route(h):
    close(Empirical([-1, 3]).invert(h), TwoPoint(1, 4).invert(h))


@every_density
def test_hilbert_is_the_integral_that_defines_it(law):
    z = law.edges[1] + 0.2
    close(law.hilbert(z), integrate.quad(lambda x: law.density(x) / (z - x), *law.edges)[0], 1e-7)
    x = law.mean + 0.1
    close(law.boundary_hilbert(x).imag, -np.pi * law.density(x))


@every_law
def test_quadrature_has_the_laws_mass_moments_and_transform(law):
    nodes, masses = law.quadrature()
    close([masses.sum(), masses @ nodes, masses @ (nodes - law.mean) ** 2], [1, law.mean, law.variance])
    for z in (law.edges[0] - 0.01, law.edges[1] + 0.01, 0.5 + 0.5j):
        close(law.hilbert(z), masses @ (1 / (z - nodes)))
        close(law.hilbert_derivative(z), -masses @ (z - nodes) ** -2)


@given(st.sampled_from(LAWS), st.floats(1e-3, 1e3), st.booleans())
def test_k_inverts_h_and_the_overlap_is_its_slope(law, gap, upper):
    z = law.edges[upper] + (gap if upper else -gap)
    h = law.hilbert(z)
    close(law.inverse_hilbert(h), z)
    close(law.invert(h).overlap, -(h**2) / law.hilbert_derivative(z))


@every_law
def test_r_sums_its_cumulants_and_integrates_to_its_integral(law):
    series = np.polynomial.Polynomial(law.free_cumulants(60))
    for x in (-0.1, 1e-12, 0.005, 0.1):
        close(law.r_transform(x), series(x), 1e-12)
        close(law.invert(x).r_integral, series.integ()(x), 1e-12)
    assert law.r_transform(0) == law.mean


def exact_cumulants(moments):
    """Solve M(z) = 1 + Σκₛ(zM(z))ˢ term by term, in the arithmetic of the moments."""
    power, rest, cumulants = np.array([1] + [0] * (len(moments) - 1), dtype=object), np.array(moments), []
    for order in range(1, len(moments)):
        power = np.r_[0, np.convolve(power, moments)[: len(moments) - 1]]
        cumulants.append(rest[order])
        rest = rest - rest[order] * power
    return [float(value) for value in cumulants]


def quartic_moment(mu, k):
    """From the density (μ + g(2a² + x²))·√(4a² − x²)/2π, with g and a as published."""
    g = (8 - 9 * mu + mpmath.sqrt(64 - 144 * mu + 108 * mu**2 - 27 * mu**3)) / 27
    a2 = 2 / (mu + mpmath.sqrt(mu**2 + 12 * g))
    first, second = (comb(2 * j, j) // (j + 1) * a2 ** (j + 1) for j in (k // 2, k // 2 + 1))
    return (mu + 2 * g * a2) * first + g * second


@pytest.mark.parametrize(
    ("law", "even_moment"),
    [
        (TwoPoint(), lambda k: Fraction(1)),
        (Uniform(), lambda k: Fraction(3 ** (k // 2), k + 1)),
        (Quartic(0.5), lambda k: quartic_moment(mpmath.mpf(0.5), k)),
        (Semicircle(), lambda k: Fraction(factorial(k), factorial(k // 2) * factorial(k // 2 + 1))),
    ],
)
def test_cumulants_keep_nine_digits_to_order_60(law, even_moment):
    with mpmath.workdps(80):
        expected = exact_cumulants(np.array([0 if k % 2 else even_moment(k) for k in range(61)], dtype=object))
    np.testing.assert_allclose(law.free_cumulants(60), expected, rtol=1e-9)


@pytest.mark.parametrize("law", [Semicircle(), Uniform(), Quartic(0.3), MarchenkoPastur(0.3)], ids=repr)
def test_numeric_cumulants_stay_accurate_to_order_60(law):
    close(FromDensity(law.density, law.edges).free_cumulants(60), law.free_cumulants(60), 1e-9)


@every_law
def test_samples_follow_the_law(law):
    nodes, masses = law.quadrature()
    sample = law.sample(200_000, rng=1)
    for k in range(1, 5):
        assert abs(stats.ttest_1samp(sample**k, masses @ nodes**k).statistic) < 4
    assert law.edges[0] <= sample.min() <= sample.max() <= law.edges[1]


def test_h_at_an_edge_is_finite_only_where_the_density_vanishes():
    assert Semicircle(5, 4).edge_hilberts == (-0.5, 0.5)
    assert Semicircle().hilbert(2) == 1
    assert Uniform().hilbert(sqrt(3)) == TwoPoint().hilbert(1) == inf
    assert MarchenkoPastur(2).edge_hilberts[0] == -inf


@every_law
def test_laws_are_values_whatever_they_have_cached(law):
    fresh = pickle.loads(pickle.dumps(law))
    law.quadrature()
    assert fresh == law
    assert hash(fresh) == hash(law)
    assert len(pickle.dumps(law)) < 200
    assert Semicircle() != Uniform()


@pytest.mark.parametrize(
    "call",
    [
        lambda: Semicircle(variance=0),
        lambda: Uniform(mean=np.nan),
        lambda: Quartic(1.5),
        lambda: MarchenkoPastur(-1),
        lambda: Semicircle().inverse_hilbert(1.1),
        lambda: Semicircle().free_cumulants(-1),
    ],
)
def test_bad_parameters_are_refused_with_a_remedy(call):
    with pytest.raises(ValueError, match="Pass"):
        call()
