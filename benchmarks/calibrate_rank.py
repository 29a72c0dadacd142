"""Tabulate the rank test's statistic under pure noise, into src/eigenspike/denoising/rank_null.json.

The null law is Marchenko-Pastur, whose upper edge has a longer tail than the semicircle's and a shorter one than a
square Wishart matrix's. Its eigenvalues either repel (a Wishart matrix) or are drawn independently.
benchmarks/rank.py measures the false alarms that result under other laws.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from eigenspike.denoising import rank

SIZES = [6, 7, 8, 10, 12, 16, 20, 30, 45, 60, 100, 200, 400, 1000]
LEVELS = [0.99, 0.9, 0.7, 0.5, 0.25, 0.1, 0.03, 0.01, 0.003, 0.001]
WISHART_RATIO, RATIO = 0.25, 0.5


def wishart(size, rng, ratio=WISHART_RATIO):
    """The bidiagonal model of Dumitriu and Edelman."""
    diagonal = rng.chisquare(size / ratio - np.arange(size))
    below = rng.chisquare(np.arange(size - 1, 0, -1))
    main = diagonal + np.concatenate([[0], below])
    return eigvalsh_tridiagonal(main, np.sqrt(diagonal[:-1] * below), lapack_driver="sterf")[::-1]


def independent(size, rng):
    """Rejection from the semicircle on the same support: the densities' ratio is proportional to 1/x."""
    lower, upper = (1 - RATIO**0.5) ** 2, (1 + RATIO**0.5) ** 2
    draws = lower + (upper - lower) * rng.beta(1.5, 1.5, 30 * size + 300)
    return np.sort(draws[rng.random(len(draws)) < lower / draws][:size])[::-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=20_000)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    table = {"sizes": SIZES, "levels": LEVELS, "repelling": [], "independent": [], "tail_ratio": [], "irregularity": []}
    for size in SIZES:
        for name, draw in (("repelling", wishart), ("independent", independent)):
            spectra = [draw(size, rng) for _ in range(options.draws if size < 1000 else options.draws // 2)]
            best = [rank.scores(rank.heights(values, size, 0.0)).max() for values in spectra]
            table[name].append(np.quantile(best, 1 - np.array(LEVELS)).round(3).tolist())
        square = [wishart(size, rng, ratio=1) for _ in range(options.draws // 10)]
        ratios = ([rank.tail_ratio(values, size) for values in group] for group in (square, spectra))
        table["tail_ratio"].append([round(float(np.quantile(group, 0.995)), 3) for group in ratios])
        table["irregularity"].append([round(float(np.quantile(list(map(rank.irregularity, square)), 0.995)), 3)])
        print(size, table["repelling"][-1], table["independent"][-1], table["tail_ratio"][-1], flush=True)
    Path(rank.__file__).with_name("rank_null.json").write_text(json.dumps(table).replace("], ", "],\n ") + "\n")


if __name__ == "__main__":
    main()
