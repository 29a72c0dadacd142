"""Matrices that are not plain arrays in memory give the fit that the array gives."""

import logging
import os
from signal import SIGKILL

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator
from spiked import error, frame, goe, signal

import eigenspike as es
from eigenspike.linalg import sparse, stored
from eigenspike.linalg.checks import precision
from eigenspike.linalg.foreign import Distributed, Implicit, OnDevice
from eigenspike.linalg.matrices import as_stored
from eigenspike.linalg.operator import LowRank, Sum

N = stored.LAPACK_ROWS + 100


@pytest.fixture(scope="module")
def matrix():
    rng = np.random.default_rng(0)
    return signal(N, [4.0, 2.5, -3.0], rng) + goe(N, rng)


@pytest.fixture(scope="module")
def same_fit(matrix):
    expected = es.denoise(matrix, refine=False)

    def check(fit):
        assert (fit.rank, fit.kind, fit.verdict) == (3, "additive", "clear")
        # Quadrature from n·width ≥ 12,800 random numbers errs by about 0.5% at the weakest strength.
        np.testing.assert_allclose(fit.weights, expected.weights, rtol=0.02)
        assert error(fit.to_dense(), expected.to_dense()) < 4e-4

    return check


def test_a_linear_operator(matrix, same_fit):
    same_fit(es.denoise(aslinearoperator(matrix)))


def test_a_sparse_matrix_on_the_compiled_kernel(matrix, same_fit):
    values = scipy.sparse.csr_array(matrix)
    assert sparse.Sparse(values).threaded
    same_fit(es.denoise(values))


@pytest.mark.parametrize("loud", [0, 1e3, 1e7])
def test_a_sparse_matrix_in_single_precision_keeps_its_digits(matrix, monkeypatch, loud):
    values = scipy.sparse.csr_array(matrix + signal(N, [loud], np.random.default_rng(1)))
    exact = es.denoise(values, refine=False)
    monkeypatch.setattr(sparse, "_SINGLE_ROWS", 0)
    assert sparse.Sparse(values).survey(np.ones(N)).quick.single
    quick = es.denoise(values, refine=False)
    np.testing.assert_allclose(quick.weights, exact.weights, rtol=2e-3)
    np.testing.assert_allclose(quick.components.T @ exact.components, np.eye(3 + bool(loud)), atol=1e-3)


@pytest.mark.parametrize("width", [2, 8])
def test_gaps_between_ritz_values_are_not_taken_for_outliers_at_large_n(width):
    rng, n = np.random.default_rng(2), 40_000
    noise = scipy.sparse.diags_array(4 * rng.beta(1.5, 1.5, n) - 2)
    operator = Implicit(Sum(noise, LowRank(frame(n, 2, rng), np.array([3, 1.3]))), n)
    operator.width = width
    fit = es.denoise(operator, refine=False)
    assert (fit.rank, fit.verdict) == (2, "clear")
    assert len(fit.record.bulk.nodes) < 100 * width


@pytest.mark.parametrize("triangle", [False, True])
def test_a_mapped_file_too_large_to_pack(matrix, same_fit, tmp_path, monkeypatch, triangle):
    monkeypatch.setattr(stored, "MAPPED_PACKING_BYTES", 1000)
    np.save(tmp_path / "m.npy", (matrix[np.tril_indices(N)] if triangle else matrix).astype(np.float32))
    mapped = np.load(tmp_path / "m.npy", mmap_mode="r")
    wrapped = stored.Triangle(mapped) if triangle else stored.Dense(mapped)
    assert not wrapped.packable
    same_fit(es.denoise(wrapped))


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
def test_a_tensor(matrix, same_fit, dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(matrix, dtype=getattr(torch, dtype), requires_grad=True)
    same_fit(es.denoise(tensor))


def test_an_asymmetric_tensor_is_refused(matrix):
    tensor = pytest.importorskip("torch").tensor(matrix)
    tensor[3, 900] += 0.01
    with pytest.raises(ValueError, match=r"\[3, 900\]"):
        es.denoise(tensor)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_dask_array_on_a_cluster_that_loses_a_worker(matrix, same_fit, tmp_path, caplog):
    distributed, da = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    np.save(tmp_path / "m.npy", matrix)

    def load(path, block_info):
        (top, bottom), (left, right) = block_info[None]["array-location"]
        return np.array(np.load(path, mmap_mode="r")[top:bottom, left:right])

    array = da.map_blocks(load, str(tmp_path / "m.npy"), chunks=((N // 2,) * 2,) * 2, meta=np.empty((0, 0)))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, silence_logs=logging.CRITICAL) as cluster, cluster.get_client() as client:
        lost = []

        def kill_a_worker_as_lanczos_starts(record):
            if "Lanczos" in record.msg and not lost:
                lost.append(max(client.has_what().items(), key=lambda held: len(held[1])))
                os.kill(client.run(os.getpid)[lost[0][0]], SIGKILL)
            return True

        caplog.set_level(logging.INFO, "eigenspike")
        caplog.handler.addFilter(kill_a_worker_as_lanczos_starts)
        same_fit(es.denoise(array, refine=False))
        assert lost[0][1], "the worker held no block"
        assert lost[0][0] not in client.scheduler_info()["workers"]


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("dtype", ["f8", "i4"])
def test_a_dask_arrays_masked_entries_are_missing(dtype, declared):
    da = pytest.importorskip("dask.array")
    values = np.add.outer(range(6), range(6)).astype(dtype)
    array = da.from_array(values, chunks=3)
    array = da.ma.masked_equal(array, 7) if declared else array.map_blocks(np.ma.masked_equal, 7, meta=values[:0, :0])
    expected = np.where(values == 7, np.nan, values)
    np.testing.assert_array_equal(Distributed(array).rows(0, 6), expected)
    np.testing.assert_array_equal(as_stored(array).to_dense(), expected)


def test_a_small_matrix_in_half_precision_is_known_to_be_rounded():
    da, torch = pytest.importorskip("dask.array"), pytest.importorskip("torch")
    exact = signal(200, [40.0, 25.0], np.random.default_rng(0)).astype(np.float16)
    for given in (da.from_array(exact, chunks=100), torch.tensor(exact), np.ma.masked_invalid(exact)):
        assert precision(as_stored(given)).relative == 2.0**-10
        assert es.denoise(given).rank == 2


def test_autocast_does_not_round_a_tensors_products():
    torch = pytest.importorskip("torch")
    values, probe = goe(50, np.random.default_rng(0)).astype(np.float32), np.linspace(1, 2, 50)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        wrapped = OnDevice(torch.tensor(values))
        products = [(wrapped @ probe[:, None])[:, 0], wrapped.survey(probe).image]
    np.testing.assert_allclose(products, [values @ probe] * 2, atol=1e-5)


@pytest.mark.parametrize("scale", [1, 1e8])  # the second is beyond float16, and too large to hold a fraction
def test_bfloat16_has_its_own_precision_and_range(scale):
    torch = pytest.importorskip("torch")
    factors = np.random.default_rng(0).uniform(1, 2, (200, 2))
    tensor = torch.tensor(scale * factors @ factors.T, dtype=torch.bfloat16)
    assert precision(as_stored(tensor)).relative == precision(OnDevice(tensor)).relative == 2.0**-7
    fit = es.denoise(tensor)
    assert (fit.rank, fit.kind != "counts") == (2, True)


@pytest.mark.parametrize("chunks", [(7, 11), (30, 4), (1, 30)])
def test_a_dask_array_in_any_blocks_has_the_arrays_products_and_survey(chunks):
    da, rng = pytest.importorskip("dask.array"), np.random.default_rng(0)
    values, block = goe(30, rng) + 9 * np.eye(30), rng.standard_normal((30, 3))
    wrapped = Distributed(da.from_array(values, chunks=chunks))
    found, expected = wrapped.survey(block[:, 0]), stored.Dense(values).survey(block[:, 0])
    np.testing.assert_allclose(wrapped @ block, values @ block)
    np.testing.assert_array_equal(wrapped.runs([slice(2, 9), slice(20, 22)]), values[np.r_[2:9, 20:22]])
    for name in ("image", "transposed_image", "row_squares", "largest"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name))
