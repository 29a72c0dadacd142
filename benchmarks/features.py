"""Every feature, through the library and the command, at a usual size and ten times it, beside a peer or baseline.

Ten times the size is ten times the entries of a matrix, or the rows of one that is sparse or never formed.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import files
import numpy as np
from harness import DATA, best_time, peak_memory, run_parts, show
from scale import block_graph
from scipy.sparse.linalg import eigsh

import eigenspike as es
from eigenspike.files.writers import write_matrix

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from planted import plant
from spiked import block_rates, mirrored, sample_covariance

STRENGTHS = [5, 3, 2, 1.6]
# Linux carries a process's peak memory into its children, so each command starts from a small process of its own.
MEASURED_RUN = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""


def arpack(matrix, rank=4):
    return "eigsh told the rank", partial(eigsh, matrix, rank, which="LA")


def denoising(scale, rng):
    """Yields a feature, its call, and a named baseline."""
    n = round(2000 * scale**0.5)
    matrix = plant("signs", "gaussian", STRENGTHS, n, rng)[0]
    yield "additive, refine=False", partial(es.denoise, matrix, refine=False), arpack(matrix)
    yield "additive, learning priors", partial(es.denoise, matrix), arpack(matrix)
    fit, copy = es.denoise(matrix), ("a copy of the matrix", matrix.copy)
    yield "to_dense", fit.to_dense, copy
    yield "cleaned, additive", partial(fit.cleaned, matrix), copy  # Given the matrix, it caches nothing.
    yield "validate", partial(fit.validate, matrix / 2, matrix), copy
    yield "price", fit.price, None
    gappy = np.where(mirrored(rng.random((n, n)) < 0.3), np.nan, matrix)
    yield "30% missing", partial(es.denoise, gappy), arpack(np.nan_to_num(gappy))
    matrix = plant("gaussian", "laplace entries", STRENGTHS, n, rng)[0]
    yield "additive, learning the noise's score", partial(es.denoise, matrix), arpack(matrix)
    matrix = sample_covariance(n, 2 * n, STRENGTHS, rng)[0]
    yield "covariance", partial(es.denoise, matrix), arpack(matrix)
    yield (
        "cleaned, covariance",
        partial(es.denoise(matrix).cleaned, matrix),
        ("Cholesky", partial(np.linalg.cholesky, matrix)),
    )
    matrix = mirrored(rng.poisson(block_rates(n, 4, 40, 5, rng)[0]))
    yield "counts, dense", partial(es.denoise, matrix), arpack(matrix.astype(float))
    yield "cleaned, counts", partial(es.denoise(matrix).cleaned, matrix), ("a copy of the matrix", matrix.copy)
    graph = block_graph(20_000 * scale, 200_000 * scale, 4, 0.5, True, rng)
    yield "counts, sparse", partial(es.denoise, graph), arpack(graph)


def methods(scale, rng):
    spherical, signs = (
        es.Model([1], 4, es.laws.Uniform(), prior) for prior in (es.priors.Spherical(), es.priors.Rademacher())
    )
    models = {"spectral": spherical, "bayes": es.Model([1], 4), "amp": signs, "oamp": signs}
    matrix = signs.sample(round(1000 * scale**0.5), rng).matrix
    for method, assumed in models.items():
        baseline = ("eigh", partial(np.linalg.eigh, matrix)) if method == "bayes" else arpack(matrix, 1)
        yield f"estimate, {method}", partial(es.estimate, matrix, assumed, method), baseline
    for method, assumed in models.items():
        yield f"simulate, {method}", partial(es.simulate, signs, assumed, method, n=10_000 * scale, trials=2), None
    for method, assumed in models.items():
        over = {"truth.snr" if method == "bayes" else "snr": np.linspace(2, 6, 2 * scale)}
        yield f"predict, {method}", partial(es.sweep, signs, assumed, over, method=method, progress=False), None


def library(rng):
    rows = {}
    for scale in (1, 10):
        for features in (denoising, methods):
            for name, call, baseline in features(scale, rng):
                peak = peak_memory(call) / 1e6
                seconds = best_time(call, 2)
                row = rows.setdefault(name, {"feature": name, "baseline": baseline[0] if baseline else ""})
                row |= {f"{scale}×, s": seconds, f"{scale}×, MB": round(peak)}
                row[f"{scale}×, baseline s"] = best_time(baseline[1], 2) if baseline else ""
                time.sleep(0.2)  # BLAS threads spin for a while after the baseline.
    show("The library", list(rows.values()))


def run(*arguments, repeats=3, **environment):
    """The shortest time of a Python command, and its peak resident memory in MB."""
    command = [sys.executable, "-c", MEASURED_RUN, sys.executable, *map(str, arguments)]
    runs = (subprocess.check_output(command, env=os.environ | environment).split() for _ in range(repeats))
    return min((float(seconds), round(float(peak))) for seconds, peak in runs)


def command(rng):
    rows = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for scale in (1, 10):
            matrix = plant("signs", "gaussian", STRENGTHS, round(1000 * scale**0.5), rng)[0]
            for name in ("m.npy", "m.csv", "m.grm.bin"):
                write_matrix(matrix, None, name)
            edges = block_graph(20_000 * scale, 200_000 * scale, 4, 0.5, True, rng).nonzero()
            np.savetxt("edges.txt", np.transpose(edges), "%d")
            lines = [f"denoise {name}" for name in ("m.npy", "m.grm.bin", "m.csv", "edges.txt")]
            outputs = ("--components c.csv", "--cleaned c.npy", "--cleaned c.csv", "--report r.html")
            lines += [f"denoise m.npy {output}" for output in outputs]
            for method in ("spectral", "bayes", "amp", "oamp"):
                options = f"--method {method} --snr 4 --noise uniform --prior rademacher"
                lines += [f"simulate {options} --trials 2 -n {{n}}", *[f"predict {options}"] * (scale == 1)]
            for line in lines:
                seconds, peak = run("-m", "eigenspike", *line.format(n=10_000 * scale).split(), repeats=2)
                name = line.partition(" --snr")[0]
                rows.setdefault(name, {"command": name}).update({f"{scale}×, s": seconds, f"{scale}×, MB": peak})
    show("The command", list(rows.values()))


def start_up(rng):
    calls = {
        "import scipy.sparse.linalg": ("-c", "import scipy.sparse.linalg"),
        "import eigenspike": ("-c", "import eigenspike"),
        "from eigenspike import denoise": ("-c", "from eigenspike import denoise"),
        "eigenspike --help": ("-m", "eigenspike", "--help"),
    }
    if DATA.is_dir():
        calls["eigenspike denoise, HapMap"] = ("-m", "eigenspike", "denoise", DATA / "hapmap3" / "odd_chr.grm.bin")
    results = {name: run(*arguments, repeats=5) for name, arguments in calls.items()}
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "m.npy", plant("signs", "gaussian", STRENGTHS, 2000, rng)[0])
        for name in ("compiling its kernels", "with them cached"):
            results[f"eigenspike denoise, n = 2,000, {name}"] = run(
                "-m", "eigenspike", "denoise", path, repeats=1, NUMBA_CACHE_DIR=folder
            )
    show("Start-up", [{"what": name, "seconds": seconds, "MB": peak} for name, (seconds, peak) in results.items()])


if __name__ == "__main__":
    run_parts(__doc__, library, command, start_up, files.formats)
