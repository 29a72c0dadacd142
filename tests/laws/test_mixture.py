import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import eigenspike as es
from eigenspike.laws import Empirical, FromDensity, MarchenkoPastur, Mixture, Semicircle, TwoPoint, Uniform

LAW = Mixture([-3, Uniform(0, 1 / 3), Semicircle(0.5, 0.25), Semicircle(4, 0.25)], [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("mixture", "law"),
    [
        (Mixture([-1, 1]), TwoPoint()),
        (Mixture([Uniform(-1, 1 / 3), Uniform(1, 1 / 3)]), Uniform(0, 4 / 3)),
        (Mixture([MarchenkoPastur(2), Mixture([MarchenkoPastur(2), 7], [1, 0])]), MarchenkoPastur(2)),
        (Mixture([TwoPoint(), Empirical([-1, 1])]), TwoPoint()),
    ],
)
def test_parts_that_add_up_to_a_closed_form_have_its_transforms(mixture, law):
    def summary(law):
        inverses = [value for h in (-0.7, 0.01, 0.25) for value in law.invert(h)]
        return [*law.edges, *law.edge_hilberts, *np.ravel(law.gaps), *inverses, *law.free_cumulants(6), law.variance]

    np.testing.assert_allclose(summary(mixture), summary(law), atol=1e-8)


def test_atoms_gaps_and_overlapping_parts_are_integrated_and_sampled():
    def hilbert(z):
        parts = [(0.2, -1, 1, stats.uniform(-1, 2)), (0.3, -0.5, 1.5, stats.semicircular(0.5))]
        parts.append((0.4, 3, 5, stats.semicircular(4)))
        return 0.1 / (z + 3) + sum(
            w * integrate.quad(lambda x, d=d: d.pdf(x) / (z - x), a, b)[0] for w, a, b, d in parts
        )

    np.testing.assert_allclose(LAW.gaps, [(-3, -1), (1.5, 3)], atol=1e-12)
    np.testing.assert_allclose(LAW.hilbert([-2, 2, 5.5]), [hilbert(z) for z in (-2, 2, 5.5)], atol=1e-8)
    assert LAW.edge_hilberts == pytest.approx((-np.inf, hilbert(5)), abs=1e-7)
    assert LAW.inverse_hilbert(hilbert(5.5)) == pytest.approx(5.5, abs=1e-7)
    counts = np.histogram(LAW.sample(10_000, 0), [-3, -2, 2, 5])[0]
    assert stats.chisquare(counts, [1000, 5000, 4000]).pvalue > 1e-3
    assert pickle.loads(pickle.dumps(LAW)) == LAW


def test_the_same_gap_is_found_in_a_density_a_subclass_and_a_sample():
    law = Mixture([Semicircle(-2, 0.25), Semicircle(2, 0.25)])

    class Own(es.laws.Law):
        mean, variance, edges, _density = 0.0, 4.25, (-3.0, 3.0), staticmethod(law.density)

    errors = []
    for each in (
        law,
        FromDensity(law.density, (-3, 3)),
        Own(),
        Empirical(np.outer([-1, 1], law.sample(4000, 0)).ravel()),
    ):
        assert len(each.gaps) == 1
        errors.append(es.predict(es.Model([1], 1, each, es.priors.Rademacher()), method="oamp").mse)
    assert errors[1:3] == pytest.approx([errors[0]] * 2, abs=1e-6)
    assert errors[3] == pytest.approx(errors[0], abs=0.02)  # a kernel estimate


@pytest.mark.parametrize(
    "arguments", [([],), (Uniform(),), ([1, 1],), ([0, "x"],), ([0, 1], [1]), ([0, 1], [1, -1]), ([0, 1], [0, 0])]
)
def test_a_bad_mixture_is_refused_with_a_remedy(arguments):
    with pytest.raises(ValueError, match="Pass"):
        Mixture(*arguments)
