import numpy as np
import pandas as pd
import pytest
from spiked import block_rates, goe, mirrored, rand_index, sample_covariance, signal

import eigenspike as es

N = 300


def gaps(pattern, rng):
    if pattern == "diagonal":
        return np.eye(N, dtype=bool)
    if pattern == "block":
        return mirrored(np.outer(np.arange(N) < N // 4, np.arange(N) > 2 * N // 3))
    chances = rng.uniform(0.3, 1, N) if pattern == "uneven" else np.full(N, 0.5**0.5)
    return mirrored(rng.random((N, N)) > np.outer(chances, chances))


@pytest.mark.parametrize("loudest", [5.0, 1e4])
@pytest.mark.parametrize("pattern", ["half", "uneven", "block", "diagonal"])
def test_gaps_cost_only_the_information_that_they_hide(pattern, loudest):
    rng = np.random.default_rng(0)
    planted, hidden = signal(N, [loudest, -4.0], rng), gaps(pattern, rng)
    fit = es.denoise(np.where(hidden, np.nan, planted + goe(N, rng)))
    assert fit.rank == 2
    # With everything seen a clear component costs just under 2, and gaps divide that by the share that is left.
    assert np.sum((fit.to_dense() - planted) ** 2) < 1.4 * 4 / (1 - hidden.mean())
    assert np.isfinite(fit.cleaned()).all()


def test_rows_with_no_data_change_nothing_else():
    rng = np.random.default_rng(1)
    matrix = signal(N, [4.0], rng) + goe(N, rng)
    padded = np.pad(matrix, (5, 0), constant_values=np.nan)
    fit = es.denoise(padded)
    np.testing.assert_allclose(fit.to_dense(), np.pad(es.denoise(matrix).to_dense(), (5, 0)), atol=1e-12)
    assert np.isfinite(fit.cleaned()).all()


def test_an_entry_missing_on_one_side_takes_its_mirror():
    rng = np.random.default_rng(2)
    matrix = signal(N, [4.0], rng) + goe(N, rng)
    lower = np.where(np.tri(N, dtype=bool), matrix, np.nan)
    np.testing.assert_allclose(es.denoise(lower).cleaned(), es.denoise(matrix).cleaned(), atol=1e-12)


def test_a_network_with_gaps_keeps_its_communities():
    rng = np.random.default_rng(3)
    rates, labels = block_rates(N, 3, 60, 8, rng)
    fit = es.denoise(np.where(gaps("half", rng), np.nan, mirrored(rng.poisson(rates))))
    assert (fit.kind, fit.rank) == ("counts", 3)
    assert rand_index(fit.embedding(), labels) > 0.95


def test_a_covariance_with_gaps_is_cleaned_to_a_positive_definite_one():
    rng = np.random.default_rng(4)
    fit = es.denoise(np.where(gaps("half", rng), np.nan, sample_covariance(N, 600, [20.0], rng)[0]))
    assert (fit.kind, fit.rank) == ("covariance", 1)
    assert np.linalg.eigvalsh(fit.cleaned())[0] > 0


def test_a_pairwise_complete_correlation_is_a_covariance():
    rng = np.random.default_rng(5)
    table = pd.DataFrame(rng.standard_normal((120, 150)) + rng.standard_normal((120, 1)))
    correlation = table.mask(rng.random(table.shape) < 0.2).corr()
    fit = es.denoise(correlation)
    assert np.linalg.eigvalsh(correlation)[0] < 0 < np.linalg.eigvalsh(fit.cleaned())[0]
    assert (fit.kind, fit.rank) == ("covariance", 1)


@pytest.mark.parametrize(("share", "cause"), [(0.97, "limit is 90%"), (1.0, "Every entry")])
def test_too_many_gaps_are_refused(share, cause):
    rng = np.random.default_rng(6)
    with pytest.raises(ValueError, match=cause):
        es.denoise(np.where(mirrored(rng.random((N, N)) < share), np.nan, goe(N, rng)))


def test_gaps_hide_no_asymmetry():
    matrix = goe(20, np.random.default_rng(7))
    matrix[0, 1], matrix[2, 3] = np.nan, 5
    with pytest.raises(ValueError, match=r"\[2, 3\]"):
        es.denoise(matrix)
