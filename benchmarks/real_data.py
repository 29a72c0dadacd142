"""Real matrices, with default settings, beside optht, ScreeNOT and Ledoit-Wolf.

The data lies in ../shared/data, beside the checkout. Brain connectivity comes with the `brainspace` package, if that
is installed.
"""

import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import DATA, best_time, run_parts, show
from peers import peer_weights
from sklearn.covariance import ledoit_wolf

import eigenspike as es
from eigenspike.files import read_table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import real_matrices as real
from spiked import block_rates, replicate_error


def peer_factors(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return {name: (vectors[:, kept != 0], kept[kept != 0]) for name, kept in peer_weights(values).items()}


def thin_kinships(markers, rng):
    """Two kinships from disjoint random markers, so that each is as noisy as the other."""
    genotypes = read_table(DATA / "hapmap3" / "genotypes.bed").values.toarray()
    for chosen in rng.choice(genotypes.shape[1], (2, markers), replace=False):
        calls = genotypes[:, chosen]
        scores = np.nan_to_num((calls - np.nanmean(calls, axis=0)) / np.nanstd(calls, axis=0))
        yield scores @ scores.T / markers


def replicates(rng):
    even = real.kinship(DATA, "even_chr")
    yield "HapMap", real.kinship(DATA, "odd_chr"), even
    yield "HapMap, 500 SNPs", real.kinship(DATA, "odd_500snps"), even
    yield "HapMap, 500 SNPs against 500 others", *thin_kinships(500, rng)
    days = real.returns(DATA)
    yield "S&P 500", np.corrcoef(days[::2].T), np.corrcoef(days[1::2].T)
    if brainspace := find_spec("brainspace"):
        folder = Path(brainspace.origin).parent / "datasets" / "matrices"
        files = (
            folder / f"{group}_group" / "schaefer_400_mean_connectivity_matrix.csv" for group in ("main", "holdout")
        )
        yield "brain connectivity", *(np.loadtxt(file, delimiter=",") for file in files)
    first, second, full = real.contacts(DATA)
    yield "yeast Hi-C", first, second
    for mean in (0.3, 0.05):
        yield f"Hi-C thinned to {mean} counts a pair", *real.halves(full, mean / full.mean(), rng)
    yield (
        "a generated weighted network, thinned",
        *real.halves(rng.poisson(block_rates(500, 5, 600, 6, rng)[0]), 0.05, rng),
    )


def cleaning(rng):
    rows = []
    for name, matrix, replicate in replicates(rng):
        fit = es.denoise(matrix)
        row = {"matrix": name, "rank": fit.rank, "verdict": fit.verdict, "cleaned()": fit.validate(replicate)}
        row["validate() alone"] = fit.validate()
        estimates = {"to_dense()": fit.to_dense()}
        estimates |= {
            peer: (vectors * weights) @ vectors.T for peer, (vectors, weights) in peer_factors(matrix).items()
        }
        rows.append(row | {key: replicate_error(value, matrix, replicate) for key, value in estimates.items()})
    show("Replicate error: 1 is the raw matrix's", rows)
    gaps = {row["matrix"]: abs(row["cleaned()"] - row["validate() alone"]) for row in rows}
    real_pairs = {name: gap for name, gap in gaps.items() if "generated" not in name}
    # The even chromosomes have a fourteenth of the noise of 500 markers, which no estimate from those can know.
    alike = [gap for name, gap in real_pairs.items() if name != "HapMap, 500 SNPs"]
    means = {"all real pairs": np.mean(list(real_pairs.values())), "equally noisy pairs": np.mean(alike)}
    show("Mean distance from validate() to validate(replicate)", [means])


def portfolio(rng):
    days = real.returns(DATA)
    fitted, held_out = days[::2], days[1::2]
    sample, deviations = np.corrcoef(fitted.T), np.outer(fitted.std(axis=0), fitted.std(axis=0))
    correlations = {
        "ours": es.denoise(sample).cleaned(),
        "Ledoit-Wolf": ledoit_wolf(fitted)[0] / deviations,
        "sample": sample,
    }
    volatilities = {
        name: f"{real.portfolio_volatility(each, fitted, held_out):.2%}" for name, each in correlations.items()
    }
    show("Held-out volatility of the minimum-variance portfolio", [volatilities])


def speed(rng):
    rows = []
    for name, matrix, _ in replicates(rng):
        if name in ("HapMap", "HapMap, 500 SNPs", "S&P 500", "brain connectivity", "yeast Hi-C"):
            calls = {
                "default, s": partial(es.denoise, matrix),
                "refine=False, s": partial(es.denoise, matrix, refine=False),
                "eigh, s": partial(np.linalg.eigh, matrix),
            }
            rows.append({"matrix": name, "rows": len(matrix)} | {key: best_time(call) for key, call in calls.items()})
    show("Time on real matrices", rows)


if __name__ == "__main__":
    run_parts(__doc__, cleaning, portfolio, speed)
