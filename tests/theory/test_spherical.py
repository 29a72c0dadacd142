import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special

import eigenspike as es
from eigenspike.laws import MarchenkoPastur, Quartic, Semicircle, TwoPoint, Uniform


def printed_j(law, eta, gamma):
    """Theorem 11, by adaptive quadrature of the density."""

    def mean(function):
        return integrate.quad(lambda x: function(x) * law.density(x), *law.edges, epsabs=1e-12)[0]

    def hilbert(z):
        return mean(lambda x: 1 / (z - x))

    v = gamma if hilbert(gamma) <= eta else optimize.brentq(lambda z: hilbert(z) - eta, gamma, 100, xtol=1e-13)
    return eta * gamma + (v - gamma) * hilbert(v) - mean(lambda x: np.log(eta * abs(v - x))) - 1


@pytest.mark.parametrize("law", [Semicircle(1, 2), Uniform(), Quartic(0), MarchenkoPastur(0.4)], ids=repr)
def test_theorem_11_holds_with_one_term_condensed_and_one_not(law):
    top = law.edges[1]
    expected = (printed_j(law, 3, top + 2) + printed_j(law, 0.2, top + 0.5)) / 2
    assert es.spherical_integral(law, [0.1, 1.5], [top + 0.5, top + 2]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("eta", [-2, 0.3, 5])
def test_the_limit_is_that_of_the_exact_integral_for_two_points(eta):
    # uᵀAu is 2B − 1 for a Beta(n/4, n/4) variable B, whose moment generating function is a Bessel function.
    n = 400
    order, x = n / 4 - 0.5, n * abs(eta)
    exact = (special.gammaln(order + 1) + np.log(special.ive(order, x)) + x - order * np.log(x / 2)) / n
    assert es.spherical_integral(TwoPoint(), eta) == pytest.approx(exact, abs=2 / n)


@given(st.lists(st.floats(-0.5, 0.5), max_size=4))
def test_small_eigenvalues_add_up_as_theorem_16_says(etas):
    assert es.spherical_integral(Semicircle(), etas) == pytest.approx(sum(eta**2 for eta in etas))


def test_negative_eigenvalues_mirror_positive_ones():
    mirrored = es.spherical_integral(Quartic(0.5), [-2, -1, 1], [-3, 4])
    assert es.spherical_integral(Quartic(0.5), [2, 1, -1], [3, -4]) == pytest.approx(mirrored)


def test_an_outlier_inside_the_bulk_is_refused():
    with pytest.raises(ValueError, match="within the bulk"):
        es.spherical_integral(Semicircle(), [1], [1.5])
