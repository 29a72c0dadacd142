"""What `pca` takes, and what it refuses."""

import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from planted_tables import calls, error, spiked, write_bed
from scipy import sparse

import eigenspike as es
from eigenspike.tables import holding

TABLE = spiked(np.random.default_rng(0), 120, 30, [6, 4])[0]


@pytest.fixture(scope="module")
def large():
    """Large enough to be packed, and to be fitted by Lanczos."""
    return spiked(np.random.default_rng(1), 1700, 650, [12, 5, 2])


@pytest.mark.parametrize(
    "wrap",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.csc_matrix,
        lambda table: da.from_array(table, (50, 7)),
    ],
)
def test_every_container_gives_the_same_fit(wrap):
    table = np.where(np.random.default_rng(0).random(TABLE.shape) < 0.05, np.nan, TABLE)
    np.testing.assert_allclose(es.pca(wrap(table)).to_dense(), es.pca(table).to_dense(), atol=1e-8)


@pytest.mark.parametrize("transposed", [False, True])
def test_lanczos_on_packed_entries_is_as_good_as_a_dense_solver(large, transposed):
    table, signal = (values.T if transposed else values for values in large)
    fit, (left, _, right) = es.pca(table), np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    oracle = left[:, :3] * np.diag(left[:, :3].T @ signal @ right[:3].T) @ right[:3]
    assert (fit.rank, fit.verdict) == (3, "clear")
    assert error(fit.to_dense(), signal) < 1.03 * error(oracle, signal)


def test_a_large_table_of_noise_has_no_component(large):
    fit = es.pca(large[0] - large[1])
    assert (fit.rank, fit.verdict, fit.transform(large[0][:2]).shape) == (0, "clear", (2, 0))


def test_sixty_components_close_together_are_not_taken_for_a_tail():
    assert es.pca(spiked(np.random.default_rng(0), 2000, 700, np.linspace(2, 9, 60))[0], refine=False).rank == 60


def test_a_mapped_file_too_large_to_pack_is_streamed(large, tmp_path, monkeypatch):
    np.save(tmp_path / "table.npy", large[0])
    expected = es.pca(large[0], refine=False)
    monkeypatch.setattr(holding, "memory_allowed", lambda: 1e6)
    fit = es.pca(np.load(tmp_path / "table.npy", mmap_mode="r"), refine=False)
    assert error(fit.to_dense(), expected.to_dense()) < 1e-3


def test_a_bed_file_too_large_to_pack_is_streamed(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = np.where(rng.random((110, 10_000)) < 0.01, np.nan, calls(rng, 110, 10_000, 3)[0])
    given = es.read_table(write_bed(tmp_path / "calls.bed", table))
    packed, plain = es.pca(given, refine=False), es.pca(table, refine=False)
    monkeypatch.setattr(holding, "memory_allowed", lambda: 1e6)
    assert packed.rank == 2
    for other in (plain, es.pca(given, refine=False)):
        assert error(other.to_dense(), packed.to_dense().to_numpy()) < 1e-4


def test_noise_finer_than_the_packing_is_still_seen():
    table, signal = spiked(np.random.default_rng(0), 5500, 200, [1e6, 3])
    fit = es.pca(table, refine=False)
    assert (fit.rank, fit.verdict) == (2, "clear")
    assert np.mean((fit.to_dense() - signal) ** 2) < 0.02  # 3·5,700 parameters for 1,100,000 entries


def test_a_row_so_loud_that_packing_loses_the_rest_is_no_component():
    table = spiked(np.random.default_rng(0), 5500, 200, [8, 3])[0]
    table[0] *= 1e6
    assert es.pca(table, refine=False).rank == 2


def test_a_sparse_table_is_never_made_dense():
    table = sparse.random_array((20_000, 3000), density=0.002, rng=0)
    es.pca(sparse.csr_array(TABLE))  # Imports are not the fit's memory.
    tracemalloc.start()
    es.pca(table, refine=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 3000


def test_a_frame_keeps_its_labels_and_names_what_was_left_out():
    frame = pd.DataFrame(TABLE, pd.date_range("2020-01-01", periods=120, name="day")).add_prefix("x")
    frame.insert(3, "sector", "mining")
    fit = es.pca(frame.assign(flat=7, nothing=np.nan))
    assert fit.scores.index.equals(frame.index)
    assert fit.scores.index.name == "day"
    assert list(fit.loadings.index) == [*frame.columns.drop("sector"), "flat", "nothing"]
    assert all(f"'{name}'" in fit.summary() for name in ("sector", "flat", "nothing"))
    assert (fit.to_dense()["flat"] == 7).all()
    np.testing.assert_allclose(fit.scores, es.pca(TABLE).scores, atol=1e-8)


def test_the_table_is_never_changed():
    table = np.where(TABLE > 2, np.nan, TABLE)
    for held in (table, sparse.csr_array(table)):
        es.pca(held).transform(held)
        np.testing.assert_array_equal(sparse.csr_array(held).toarray(), np.where(TABLE > 2, np.nan, TABLE))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE[:2], {}, "2 samples.*at least 3"),
        (TABLE[:1], {}, "1 sample"),
        (TABLE[0], {}, "shape is"),
        (np.zeros((0, 4)), {}, "shape is"),
        (np.ones((9, 4)), {}, "constant or empty"),
        (np.full((9, 4), np.nan), {}, "constant or empty"),
        (pd.DataFrame({"a": [1, 2, 3.0], "b": [1, -np.inf, 2]}), {}, "infinite entries, in column 'b'"),
        (pd.DataFrame({"a": list("xyz")}), {}, "No column"),
        (TABLE * 1j, {}, "real numbers"),
        ([[1, 2], [3]], {}, "equal length"),
        ("table.csv", {}, "read_table"),
        (TABLE, {"kind": "counts"}, "counts from 0"),
        (np.abs(TABLE), {"kind": "genotypes"}, "genotypes from 0 to 2"),
        (TABLE, {"kind": "additive"}, "unknown"),
        (TABLE, {"rank": 31}, "rank=31"),
        (TABLE.T, {"rank": 30}, "more than the 29"),
        (TABLE, {"false_alarm": 0}, "false_alarm"),
    ],
)
def test_bad_input_is_refused_with_its_cause(table, options, message):
    with pytest.raises(ValueError, match=message):
        es.pca(table, **options)


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, min_side=3, max_side=12),
        elements=st.sampled_from([0, 1, 2, -7.5, 1e6, np.nan]),
    )
)
def test_any_small_table_is_fitted_or_refused_in_words(table):
    try:
        fit = es.pca(table)
    except ValueError as refusal:
        assert "constant or empty" in str(refusal) or "at least 3" in str(refusal)  # noqa: PT017
        return
    assert np.isfinite(fit.to_dense()[:, ~np.isnan(table).all(axis=0)]).all()
    assert np.isfinite(fit.transform(np.abs(table[::-1]) + 1)).all()
    assert 0 <= fit.relative_error <= 1
    assert fit.summary()
