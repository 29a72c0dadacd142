import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenspike.laws import Empirical, MarchenkoPastur, Mixture, Semicircle, Uniform
from eigenspike.theory.tables import measured_table_outlier, table_outlier, table_posterior_share, table_threshold

ratios, strengths = st.floats(0.01, 50), st.floats(0.05, 100)


@given(ratios, strengths)
def test_white_noise_has_the_closed_forms(c, theta):
    pair, excess = table_outlier(MarchenkoPastur(c), c, theta), max(1 - c / theta**4, 0)
    assert table_threshold(MarchenkoPastur(c), c) == pytest.approx(c**0.25)
    assert pair.eigenvalue == pytest.approx((1 + theta**2) * (c + theta**2) / theta**2 if excess else (1 + c**0.5) ** 2)
    assert pair[3:] == pytest.approx((excess / (1 + 1 / theta**2), excess / (1 + c / theta**2)), abs=1e-9)
    assert table_posterior_share(pair, c, theta) == pytest.approx(pair.overlap, abs=1e-7)


@given(st.sampled_from([Uniform(1, 0.3), Mixture([0.2, Semicircle(2, 0.1)])]), st.floats(0.05, 1), st.floats(0.8, 30))
def test_any_law_follows_the_d_transform_and_transposes(law, c, theta):
    def transforms(x):
        return np.array([c * law.hilbert(x) + (1 - c) / x, law.hilbert(x)])

    pair = table_outlier(law, c, theta)
    x, step = pair.eigenvalue, 1e-4 * (pair.eigenvalue - law.edges[1])
    below, at, above = (point * transforms(point).prod() for point in (x - step, x, x + step))
    assert theta**2 * at == pytest.approx(1, rel=1e-7)
    np.testing.assert_allclose(pair[3:], -transforms(x) * 2 * step / (theta**2 * (above - below)), rtol=1e-5)
    assert measured_table_outlier(law, c, x) == pytest.approx(pair, rel=1e-6)
    transposed = table_outlier(Mixture([0, law], [1 - c, c]), 1 / c, theta)
    assert (transposed.eigenvalue, *transposed[:2:-1]) == pytest.approx((x, *pair[3:]), rel=1e-6)


def test_a_tables_own_bulk_gives_its_strength_overlaps_and_where_new_rows_land():
    rng, (m, n), measured, actual = np.random.default_rng(0), (200, 400), [], []
    for _ in range(12):
        u, v = rng.choice([-1, 1], m) / np.sqrt(m), rng.choice([-1, 1], n) / np.sqrt(n)
        fitted, new = 2 * np.outer(u, v) + rng.normal(size=(2, m, n)) / np.sqrt(m)
        left, values, right = np.linalg.svd(fitted, full_matrices=False)
        pair = measured_table_outlier(Empirical(np.r_[values[1:] ** 2, np.zeros(n - m)]), n / m, values[0] ** 2)
        measured.append([pair.strength, pair.row_overlap, pair.column_overlap, pair.new_row_factor])
        actual.append([2, (u @ left[:, 0]) ** 2, (v @ right[0]) ** 2, (u @ new @ right[0]) / (u @ fitted @ right[0])])
    gaps = np.subtract(measured, actual)
    assert np.all(np.abs(gaps.mean(axis=0)) < 4 * gaps.std(axis=0) / np.sqrt(11) + 1 / m)


def test_a_singular_value_in_the_bulk_has_no_spike_behind_it():
    assert measured_table_outlier(MarchenkoPastur(1), 1, 3.9) == (0, 4, 0.5, 0, 0)
