import numpy as np
import pytest
from planted import plant

from eigenspike.denoising.records import Bulk
from eigenspike.denoising.refinement.polynomials import Recurrence


def recurrence_of(nodes):
    return Recurrence.of(Bulk(nodes, np.full(len(nodes), 1 / len(nodes)), nodes.min(), nodes.max()))


def test_a_uniform_law_has_legendres_polynomials():
    nodes = np.linspace(-1, 1, 20_001)
    values = recurrence_of(5 + 3 * nodes).apply(lambda term: (5 + 3 * nodes) * term, np.ones(len(nodes)))
    assert values == pytest.approx(np.polynomial.legendre.legvander(nodes, 3)[:, 1:] * np.sqrt([3, 5, 7]), abs=2e-3)


def test_two_point_noise_has_one_polynomial_despite_an_outlier_in_its_gap():
    assert len(recurrence_of(np.append(np.tile([-1.0, 1.0], 100), -0.4)).couplings) == 1


@pytest.mark.parametrize(("noise", "strength"), [("gaussian", -2), ("skewed spectrum", 2.5), ("covariance", 2)])
def test_leakage_is_what_the_eigenvectors_show(noise, strength):
    gaps = []
    for seed in range(24):
        matrix, signal = plant("gaussian", noise, [strength], 400, seed)
        values, vectors = np.linalg.eigh(matrix)
        inside = slice(None, -1) if strength > 0 else slice(1, None)
        nodes, masses = values[inside], (signal.vectors[:, 0] @ vectors[:, inside]) ** 2
        recurrence = recurrence_of(nodes)
        measured = masses @ recurrence.apply(lambda term, nodes=nodes: nodes * term, np.ones(len(nodes)))
        gaps.append(measured - recurrence.leakage(strength, 1 + strength * (noise == "covariance")))
    # The first leakage is about 0.13, and one draw measures it within about 0.05.
    assert np.abs(np.mean(gaps, axis=0)).max() < 0.035
