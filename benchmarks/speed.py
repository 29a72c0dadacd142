"""The time and memory of `denoise` on a dense matrix, beside ARPACK told the rank, LAPACK and ScreeNOT."""

import argparse
from functools import partial

import numpy as np
from harness import best_time, peak_memory, show
from peers import RANK_BOUND
from scipy.sparse.linalg import eigsh
from screenot.ScreeNOT import adaptiveHardThresholding

import eigenspike as es

STRENGTHS = [4, 3, 2.5, 2, 1.45]


def measure(n, draws, slow_up_to, rng):
    """The median over draws of the best of three runs. The cubic peers run once, on the last draw."""
    trials = []
    for _ in range(draws):
        matrix = es.Model(STRENGTHS).sample(n, rng).matrix
        spectral, default = partial(es.denoise, matrix, refine=False), partial(es.denoise, matrix)
        right = spectral().rank == len(STRENGTHS)
        arpack = partial(eigsh, matrix, len(STRENGTHS), which="LA")
        trials.append([right, *(best_time(call) for call in (spectral, default, arpack))])
    right, ours, refined, peer = np.transpose(trials)
    row = {"n": f"{n:,}", "rank right": f"{right.sum():.0f} of {draws}"}
    row |= {"refine=False, s": np.median(ours), "default, s": np.median(refined), "eigsh, s": np.median(peer)}
    row |= {"eigsh / refine=False": np.median(peer / ours), "at worst": np.min(peer / ours)}
    row |= {"memory / input": peak_memory(spectral) / matrix.nbytes}
    if n <= slow_up_to:
        repeats = 5 if n <= 1000 else 1
        row["eigh, s"] = best_time(partial(np.linalg.eigh, matrix), repeats)
        row["ScreeNOT, s"] = best_time(partial(adaptiveHardThresholding, matrix, RANK_BOUND), repeats)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 500, 1000, 2000, 5000, 10_000])
    parser.add_argument("--slow-up-to", type=int, default=5000, help="the largest n for eigh and ScreeNOT")
    options = parser.parse_args()
    generator = np.random.default_rng(options.seed)
    rows = [measure(n, options.draws, options.slow_up_to, generator) for n in options.sizes]
    show(f"Float64, Gaussian noise, strengths {STRENGTHS}", rows)
