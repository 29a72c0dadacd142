"""Past a dense matrix in memory: a graph of a million nodes, a mapped file, a Dask cluster and a PyTorch tensor."""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import scipy.sparse
from harness import best_time, peak_memory, run_parts, show
from scipy.sparse.linalg import eigsh

import eigenspike as es
from eigenspike.linalg.operator import LowRank

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from spiked import frame

STRENGTHS = [4, 3, 2.5, 2, 1.45]
PRIVATE_BYTES = 2 * 10**9
spectral = partial(es.denoise, refine=False)


def block_graph(n, edges, groups, inside, hubs, rng):
    """A share `inside` of the edges is drawn within a group. With `hubs`, degrees have a power-law tail."""
    activity = np.repeat(rng.pareto(2.5, n // groups) + 1 if hubs else np.ones(n // groups), groups)
    first, second = rng.choice(n, (2, edges), p=activity / activity.sum())
    second = np.where(rng.random(edges) < inside, second - second % groups + first % groups, second)
    first, second = rng.permutation(n).astype(np.int32)[np.stack([first, second])[:, first != second]]
    graph = scipy.sparse.csr_array((np.ones(len(first)), (first, second)), shape=(n, n))
    return ((graph + graph.T) > 0).astype(np.float64)


def graphs(rng, n=10**6, edges=10**7):
    rows = []
    for groups, inside, hubs in ((2, 0.6, False), (5, 0.6, False), (4, 0.4, False), (10, 0.7, False), (5, 0.6, True)):
        graph = block_graph(n, edges, groups, inside, hubs, rng)
        row = {"groups": groups, "share inside": inside, "hubs": hubs, "rank": spectral(graph).rank}
        ours, peer = (
            best_time(call, 2) for call in (partial(spectral, graph), partial(eigsh, graph, groups, which="LA"))
        )
        rows.append(row | {"ours, s": ours, "eigsh, s": peer, "eigsh / ours": peer / ours})
    show(f"A graph of {n:,} nodes and {edges:,} edges, refine=False, beside eigsh told the rank", rows)


def write_planted(path, n, rng, step=2000):
    vectors = frame(n, len(STRENGTHS), rng).astype(np.float32)
    matrix = np.lib.format.open_memmap(path, "w+", np.float32, (n, n))
    for top in range(0, n, step):
        for left in range(0, top + 1, step):
            rows, columns = slice(top, top + step), slice(left, left + step)
            tile = vectors[rows] * np.float32(STRENGTHS) @ vectors[columns].T
            tile += rng.standard_normal(tile.shape, np.float32) / n**0.5
            tile = np.tril(tile) + np.tril(tile, -1).T if top == left else tile
            matrix[rows, columns], matrix[columns, rows] = tile, tile.T
    matrix.flush()


def fit_file(path, capped):
    """The data limit covers all private memory, and not a read-only map of a file."""
    if capped:
        resource.setrlimit(resource.RLIMIT_DATA, (PRIVATE_BYTES, PRIVATE_BYTES))
    matrix, start = np.load(path, mmap_mode="r" if capped else None), time.perf_counter()
    fit = es.denoise(matrix)
    seconds = time.perf_counter() - start
    return LowRank(fit.components, fit.weights), seconds, peak_memory(partial(es.denoise, matrix))


def mapped(rng, n=40_000):
    rows, fits = [], []
    with tempfile.TemporaryDirectory() as folder:
        write_planted(path := Path(folder) / "matrix.npy", n, rng)
        for name, capped in (("in memory", False), ("mapped, with 2 GB allowed", True)):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                fit, seconds, peak = pool.submit(fit_file, path, capped).result()
            fits.append(fit)
            row = {"input": name, "rank": len(fit.weights), "seconds": seconds, "GB allocated": peak / 1e9}
            rows.append(row | {"squared gap from the first": distance(fit, fits[0])})
    show(f"A float32 file at n = {n:,}, default settings", rows)


def distance(fit, reference):
    return fit.squared_distance(reference) / reference.inner(reference)


def beside_numpy(name, matrix, other, peers):
    fits = [LowRank(fit.components, fit.weights) for fit in (spectral(other), spectral(matrix))]
    row = {"input": name, "rank": len(fits[0].weights), "squared gap from NumPy's fit": distance(*fits)}
    calls = {"ours": partial(spectral, other), "ours on NumPy": partial(spectral, matrix)} | peers
    return row | {f"{key}, s": best_time(call, 1) for key, call in calls.items()}


def cluster(rng, n=12_000):
    import dask.array as da
    from distributed import LocalCluster
    from scipy.sparse.linalg import LinearOperator

    with tempfile.TemporaryDirectory() as folder:
        write_planted(path := Path(folder) / "matrix.npy", n, rng)
        with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as local, local.get_client():
            array = da.map_blocks(read_block, str(path), chunks=((n // 4,) * 4, (n,)), meta=np.empty((0, 0), "f4"))
            array = array.persist()
            products = LinearOperator((n, n), lambda x: (array @ x).compute(), dtype=np.float32)
            row = beside_numpy(
                "Dask", np.load(path), array, {"eigsh on its products": partial(eigsh, products, 5, which="LA")}
            )
    show(f"A float32 Dask array at n = {n:,}, on two worker processes", [row])


def read_block(path, block_info):
    return np.array(np.load(path, mmap_mode="r")[slice(*block_info[None]["array-location"][0])])


def tensor(rng, n=6000):
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    matrix = es.Model(STRENGTHS).sample(n, rng).matrix.astype(np.float32)
    held = torch.tensor(matrix, device=device)
    peers = {
        "torch.lobpcg": lambda: torch.lobpcg(held, 5)[0].cpu(),
        "torch.linalg.eigh": lambda: torch.linalg.eigh(held)[0].cpu(),
    }
    show(f"A float32 tensor at n = {n:,}", [beside_numpy(device, matrix, held, peers)])


if __name__ == "__main__":
    run_parts(__doc__, graphs, mapped, cluster, tensor)
