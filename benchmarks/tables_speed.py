"""The time and memory of the default `pca`, not told the rank, beside scikit-learn and PLINK 2, which are told it."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
import tables_planted as planted
from harness import DATA, best_time, peak_memory, run_parts, show
from sklearn.decomposition import PCA

import eigenspike as es

RANK = 10


def measurements(rng, m, n):
    """Weak components, which are the hardest to resolve; and loud ones, which make the columns' variances uneven."""
    yield "1.8 to 8 times the threshold", planted.low_rank(rng, m, n, RANK) + rng.standard_normal((m, n))
    loud = rng.standard_normal((m, RANK)) @ rng.standard_normal((RANK, n)) / 2
    yield "70% of the variance", loud + rng.standard_normal((m, n))


def compared(table, peers):
    found, ours = es.pca(table).rank, best_time(partial(es.pca, table))
    times = {name: best_time(partial(peer.fit_transform, table), 2) for name, peer in peers.items()}
    row = {"rank found": found, "pca, s": ours} | {f"{name}, s": time for name, time in times.items()}
    return row | {"fastest peer / pca": min(times.values()) / ours}


def dense(rng):
    solvers = {name: PCA(RANK, svd_solver=name) for name in ("randomized", "arpack", "covariance_eigh")}
    rows = []
    for (m, n), peers in (((20_000, 2500), solvers), ((100_000, 300), {"default": PCA(RANK)})):
        for signal, table in measurements(rng, m, n):
            row = {"shape": f"{m:,} × {n:,}", "signal": signal} | compared(table, peers)
            rows.append(row | {"memory / input": peak_memory(partial(es.pca, table)) / table.nbytes})
    show(f"Float64, rank {RANK}", rows)


def cells(rng):
    """ARPACK gets log-normalised counts, and is told the rank that `pca` finds, or the usual 50."""
    if not DATA.is_dir():
        return
    counts = scipy.sparse.csr_array(scipy.sparse.load_npz(DATA / "pbmc" / "counts.npz"))
    logs = scipy.sparse.csr_array(counts * (1e4 / counts.sum(axis=1))[:, None]).log1p()
    found, ours, rows = es.pca(counts).rank, best_time(partial(es.pca, counts)), []
    for told in (found, 50):
        peer = best_time(partial(PCA(told, svd_solver="arpack").fit_transform, logs))
        rows.append({"pca, s": ours, "ARPACK's rank": told, "ARPACK, s": peer, "ARPACK / pca": peer / ours})
    show("pbmc", rows)


def genotypes(rng):
    """Both are whole commands, from the .bed file to the .eigenvec. PLINK is asked for its default of 10 components."""
    from bed_reader import to_bed

    calls, rows = planted.genotypes(rng, 10_000, 50_000, 6, fst=0.01)[0], []
    names = {"chromosome": ["1"] * 50_000, "bp_position": np.arange(1, 50_001)}
    with tempfile.TemporaryDirectory() as folder:
        stem = Path(folder) / "study"
        for missing in (0, 0.005):
            calls.flat[rng.integers(calls.size, size=int(missing * calls.size))] = -127
            to_bed(stem.with_suffix(".bed"), calls, properties=names)
            commands = {
                "pca": [sys.executable, "-m", "eigenspike", "pca", f"{stem}.bed", "--scores", f"{stem}.eigenvec"]
            }
            if shutil.which("plink2"):
                commands["plink2"] = ["plink2", "--bfile", stem, "--pca", "approx", "--out", f"{stem}-plink"]
            run = partial(subprocess.run, check=True, capture_output=True)
            times = {name: best_time(partial(run, command), 2) for name, command in commands.items()}
            row = {"missing calls": missing} | {f"{name}, s": time for name, time in times.items()}
            rows.append(row | {"plink2 / pca": times.get("plink2", np.nan) / times["pca"]})
    show("10,000 samples × 50,000 markers, from six populations", rows)


if __name__ == "__main__":
    run_parts(__doc__, dense, cells, genotypes)
