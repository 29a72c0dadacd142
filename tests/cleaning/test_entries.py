import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from spiked import block_rates, goe, mirrored, sample_covariance, signal

import eigenspike as es
from eigenspike.labelled import Labelled


def matrix_of(kind, n):
    rng = np.random.default_rng(0)
    band = 3 / (1 + np.abs(np.subtract.outer(*[np.arange(n)] * 2)))
    gaps = mirrored(rng.random((n, n)) < 0.1)
    return {
        "additive": lambda: signal(n, [5.0], rng) + goe(n, rng),
        "gaps": lambda: np.where(gaps, np.nan, signal(n, [5.0], rng) + goe(n, rng)),
        "covariance": lambda: sample_covariance(n, n // 4, [30.0], rng)[0],
        "contacts": lambda: mirrored(rng.poisson(band)),
        "network": lambda: sparse.csr_array(mirrored(rng.poisson(block_rates(n, 3, 12, 6, rng)[0]))),
    }[kind]()


@pytest.mark.parametrize("kind", ["additive", "gaps", "covariance", "contacts", "network"])
def test_entries_and_blocks_are_those_of_the_dense_result(kind, tmp_path):
    fit = es.denoise(matrix := matrix_of(kind, 90))
    clean, (rows, columns) = fit.cleaned(), np.random.default_rng(1).integers(-90, 90, (2, 500))
    np.testing.assert_array_equal(clean, clean.T)
    np.testing.assert_allclose(fit.entries(rows, columns), clean[rows, columns], atol=1e-12)
    np.testing.assert_allclose(fit.entries(*np.ix_([3, 1], [0, 1, 2])), clean[[3, 1], :3], atol=1e-12)
    np.testing.assert_allclose(np.vstack(list(fit.cleaned_blocks())), clean, atol=1e-12)
    fit.save(tmp_path / "fit.npz")
    loaded = es.load(tmp_path / "fit.npz")
    assert loaded.entries(4, 7, matrix) == pytest.approx(clean[4, 7])
    assert loaded.validate() == fit.validate()
    assert f"cleaned matrix: {fit.validate():.2f}" in " ".join(loaded.summary().split())


@pytest.mark.parametrize(
    "labels", [[f"g{k}" for k in range(40)], range(139, 99, -1), [("f", f"p{k}") for k in range(40)]]
)
def test_entries_go_by_label(labels):
    values, labels = matrix_of("additive", 40), list(labels)
    fit, clean = es.denoise(pd.DataFrame(values, labels, labels)), es.denoise(values).cleaned()
    assert fit.entries(labels[2], labels[5]) == pytest.approx(clean[2, 5])
    np.testing.assert_allclose(fit.entries(labels[:3], labels[7]), clean[:3, 7])
    with pytest.raises(ValueError, match="No row has the label 3"):
        fit.entries([3], [labels[0]])


@pytest.mark.parametrize(
    ("rows", "columns", "cause"),
    [([0, 1], [1, 2, 3], "np.ix_"), (40, 0, "no row 40"), (["a"], [0], "no labels"), ([0.5], [0], "whole numbers")],
)
def test_a_bad_request_for_entries_is_named(rows, columns, cause):
    with pytest.raises(ValueError, match=cause):
        es.denoise(matrix_of("additive", 40)).entries(rows, columns)


def test_a_summary_survives_a_change_to_the_matrix_and_shows_the_notes():
    values = matrix_of("additive", 40)
    fit = es.denoise(Labelled(values, notes=("Column \x1b[2J was left out.",)))
    values[0, 0] += 1
    assert "call validate()" in fit.summary()
    assert "was left out" in fit.summary()
    assert "\x1b" not in fit.summary()


def test_a_graph_too_large_to_be_dense_gives_its_entries():
    rng, n = np.random.default_rng(2), 30_000
    ends = rng.integers(n // 2, size=(2, 4 * n)) + n // 2 * (np.arange(4 * n) % 2)
    graph = sparse.csr_array((np.ones(4 * n), tuple(ends)), shape=(n, n))
    fit, some = es.denoise(graph + graph.T, refine=False), rng.integers(n // 2, size=(2, 2000))
    assert fit.entries(*some).mean() > 5 * fit.entries(some[0], some[1] + n // 2).mean()


@pytest.mark.parametrize("kind", ["gaps", "covariance", "contacts"])
def test_cleaning_holds_at_most_two_dense_copies(kind):
    fit = es.denoise(matrix_of(kind, 1200), refine=False)
    tracemalloc.start()
    try:
        fit.cleaned()
        assert tracemalloc.get_traced_memory()[1] <= 2 * 8 * 1200**2
    finally:
        tracemalloc.stop()
