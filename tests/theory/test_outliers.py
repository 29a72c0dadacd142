import numpy as np
import pytest

import eigenspike as es
from eigenspike import laws
from eigenspike.theory.outliers import outlier, outliers, partners

LAWS = [
    laws.Semicircle(1, 0.5),
    laws.TwoPoint(),
    laws.Uniform(),
    laws.Quartic(0.2),
    laws.MarchenkoPastur(0.5),
    laws.MarchenkoPastur(1.5),
    laws.FromDensity(lambda x: x * (3 - x) ** 2, (0, 3)),
    laws.Empirical([-1, 0, 0, 2]),
]


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_outliers_and_overlaps_match_dense_matrices_at_both_ends(law):
    model, rng = es.Model([7, 3.5, -2.5], 1, law), np.random.default_rng(0)
    trials = []
    for _ in range(12):
        draw = model.sample(250, rng)
        values, vectors = np.linalg.eigh(draw.matrix)
        ends = [-1, -2, 0]
        trials.append([values[ends], np.einsum("ij,ij->j", vectors[:, ends], draw.vectors) ** 2])
    predicted = np.array([(pair.eigenvalue, pair.overlap) for pair in outliers(model)]).T
    # Four standard errors, and a bias of a few times 1/n.
    assert np.all(abs(np.mean(trials, axis=0) - predicted) < 4 * np.std(trials, axis=0) / np.sqrt(11) + 0.01)


def test_a_weak_spike_leaves_the_edge_with_no_overlap():
    assert outlier(laws.Semicircle(), 1.0) == (2, 1, 0)
    assert outlier(laws.Semicircle(), np.float64(-0.5)) == (-2, -1, 0)
    assert outlier(laws.Uniform(), 0.0) == (np.sqrt(3), np.inf, 0)


def test_components_pair_off_from_their_own_end_of_the_spectrum():
    assert partners([3, 2, -1], [1, -1, -2]) == [0, None, 2]
    assert partners([3, -1, -2], [1, 1, 1, -5]) == [0, None, None, 2]
