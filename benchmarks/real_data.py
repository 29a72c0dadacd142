"""Real matrices, with default settings, beside optht, ScreeNOT and Ledoit-Wolf.

The data lies in ../shared/data, beside the checkout. Brain connectivity comes with the `brainspace` package, if that
is installed.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from harness import DATA, run_parts, show
from peers import peer_weights
from sklearn.covariance import ledoit_wolf

import eigenspike as es

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import real_matrices as real
from spiked import block_rates, mirrored, rand_index, replicate_error


def peer_factors(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return {name: (vectors[:, kept != 0], kept[kept != 0]) for name, kept in peer_weights(values).items()}


def networks(rng):
    rows = []
    for name in ("football", "polblogs"):
        adjacency, inside, labels = real.network(DATA, name)
        fit = es.denoise(adjacency)
        row = {"network": name, "rank": fit.rank, "ours": rand_index(fit.embedding()[inside], labels)}
        for peer, (vectors, weights) in peer_factors(adjacency.toarray()).items():
            row[peer] = rand_index((vectors * np.sqrt(np.abs(weights)))[inside], labels)
        rows.append(row)
    show("Adjusted Rand index of the embedding", rows)
    degrees = np.asarray(adjacency.sum(axis=1)).ravel()
    chances = np.outer(degrees, degrees) / degrees.sum()
    ranks = [es.denoise(mirrored(rng.random(chances.shape) < chances)).rank for _ in range(20)]
    show("Random graphs with the blogs' degrees", [{"draws": len(ranks), "with rank 1": ranks.count(1)}])


def replicates(rng):
    even = real.kinship(DATA, "even_chr")
    yield "HapMap", real.kinship(DATA, "odd_chr"), even
    yield "HapMap, 500 SNPs", real.kinship(DATA, "odd_500snps"), even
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
        estimates = {"to_dense()": fit.to_dense()}
        estimates |= {
            peer: (vectors * weights) @ vectors.T for peer, (vectors, weights) in peer_factors(matrix).items()
        }
        rows.append(row | {key: replicate_error(value, matrix, replicate) for key, value in estimates.items()})
    show("Replicate error: 1 is the raw matrix's", rows)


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


def harm(rng, draws=20):
    """Random subsets of the rows, with the samples or counts halved at random."""
    days, full = real.returns(DATA), real.contacts(DATA)[2]
    pairs = {name: pair for name, *pair in replicates(rng)}

    def stocks(n, count):
        table = rng.permutation(days[:, rng.choice(days.shape[1], n, replace=False)])
        return np.corrcoef(table[:count].T), np.corrcoef(table[-count:].T)

    def part(pair, n):
        chosen = np.sort(rng.choice(len(pair[0]), n, replace=False))
        return [matrix[np.ix_(chosen, chosen)] for matrix in pair]

    makers = {f"S&P 500, {count} days": lambda n, count=count: stocks(n, count) for count in (60, 620)}
    makers |= {
        f"Hi-C, {share:.0%} of the counts": lambda n, share=share: part(real.halves(full, share, rng), n)
        for share in (0.5, 0.01)
    }
    makers |= {
        name: lambda n, pair=pairs[name]: part(pair, n) for name in ("HapMap", "brain connectivity") if name in pairs
    }
    rows = []
    for name, make in makers.items():
        row = {"matrix": name}
        for n in (10, 20, 50, 100, 300):
            fits = [(es.denoise(matrix), replicate) for matrix, replicate in (make(n) for _ in range(draws))]
            errors = np.array([fit.validate(replicate) for fit, replicate in fits])
            clear = errors[[fit.verdict == "clear" for fit, _ in fits]]
            row[f"n = {n}"] = f"{errors.mean():.2f}, {errors.max():.2f}, " + (
                f"{clear.max():.2f}" if len(clear) else "–"
            )
        rows.append(row)
    show(f'Replicate error of cleaned() over {draws} subsets: the mean, the worst, and the worst called "clear"', rows)


if __name__ == "__main__":
    run_parts(__doc__, networks, cleaning, portfolio, harm)
