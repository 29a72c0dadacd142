import numpy as np
import pytest
from planted import fit_error, plant

import eigenspike as es


def places(fit):
    return set(zip(fit.wild_entries["row"], fit.wild_entries["column"], strict=True))


@pytest.mark.parametrize(("count", "size"), [(1, 2), (15, 3), (5, 1e8)])
@pytest.mark.parametrize("strengths", [[3, -2.5], [1e6, 3]])
def test_wild_entries_are_listed_and_kept_and_make_no_component(count, size, strengths):
    matrix, signal = plant("gaussian", "gaussian", strengths, 300, 0)
    before = fit_error(es.denoise(matrix), signal)
    rows, columns = 150 + np.arange(count), 3 * np.arange(count)
    matrix[rows, columns] = matrix[columns, rows] = matrix[rows, columns] + size
    fit = es.denoise(matrix)
    assert places(fit) == set(zip(rows, columns, strict=True))
    assert fit.rank == 2
    assert fit_error(fit, signal) == pytest.approx(before, abs=0.005)
    assert np.array_equal(fit.cleaned()[rows, columns], matrix[rows, columns])


@pytest.mark.parametrize("samples", [130, 1500])
def test_twins_in_a_covariance_are_entries_and_not_components(samples):
    rng = np.random.default_rng(0)
    table = rng.standard_normal((300, samples))
    table[10:20] = table[:10]
    table += np.outer(rng.choice([-0.2, 0.2], 300), rng.standard_normal(samples))
    fit = es.denoise(table @ table.T / samples)
    assert fit.rank == 1
    # With few samples a twin's entry is not far beyond the limit, and some fall short of it.
    assert len(places(fit)) >= 7
    assert places(fit) <= {(twin + 10, twin) for twin in range(10)}


@pytest.mark.parametrize("strength", [2.5, 100])
@pytest.mark.parametrize("noise", ["gaussian", "laplace entries"])
def test_the_big_entries_of_a_signal_on_six_rows_are_not_wild(strength, noise):
    matrix, _ = plant("gaussian", noise, [], 400, 0)
    matrix[:6, :6] += strength / 6
    fit = es.denoise(matrix)
    assert fit.wild_entries.empty
    assert fit.strengths == pytest.approx([strength], rel=0.15)


def test_a_variable_of_large_variance_is_neither_wild_nor_a_component():
    table = np.random.default_rng(0).standard_normal((200, 600))
    table[:2] *= [[30], [10]]
    fit = es.denoise(table @ table.T / 600)
    assert fit.rank == 0
    assert fit.wild_entries.empty


@pytest.mark.parametrize("noise", ["student entries", "cauchy entries"])
def test_heavy_tails_make_no_component(noise):
    draws = [plant("gaussian", noise, [4], 400, seed) for seed in range(4)]
    # Each draw has an entry large enough to make an outlier by itself.
    assert all(np.abs(matrix).max() > np.sqrt(400) * np.quantile(np.abs(matrix), 0.68) for matrix, _ in draws)
    for matrix, signal in draws:
        fit = es.denoise(matrix)
        assert fit.rank == 1
        assert fit_error(fit, signal) < 0.2


def test_hapmaps_wild_entries_are_relatives_on_other_chromosomes_too(data):
    wild = es.denoise(es.read(data / "hapmap3" / "odd_500snps.grm.bin")).record.wild
    kinships = np.fromfile(data / "hapmap3" / "even_chr.grm.bin", np.float32)
    assert len(wild.rows) > 30
    # Half-siblings are expected at 0.25, and parents and full siblings at 0.5.
    assert kinships[wild.rows * (wild.rows + 1) // 2 + wild.columns].min() > 0.2
