"""Whether cleaned() is ever worse than its input, on small matrices of many families.

A real family is a random subset of the rows, with the samples or counts halved at random, and is judged against its
replicate. A generated one is judged against its truth. Either way the input scores 1.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, run_parts, show
from real_data import replicates

import eigenspike as es

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import covariances
import real_matrices as real
from spiked import block_rates, goe, mirrored, replicate_error, signal

# Rows, and the draws of that many.
SIZES = {10: 20, 20: 20, 50: 10, 100: 6, 300: 2}


def real_families(rng):
    """Each makes a matrix of n rows, its target, and what a user could state of its noise."""
    days, full = real.returns(DATA), real.contacts(DATA)[2]
    pairs = {name: pair for name, *pair in replicates(rng) if name in ("HapMap", "brain connectivity")}

    def stocks(n, count):
        table = rng.permutation(days[:, rng.choice(days.shape[1], n, replace=False)])
        return np.corrcoef(table[:count].T), np.corrcoef(table[-count:].T), {}

    def part(pair, n):
        chosen = np.sort(rng.choice(len(pair[0]), n, replace=False))
        return *(matrix[np.ix_(chosen, chosen)] for matrix in pair), {}

    for count in (60, 620):
        yield f"S&P 500, {count} days", lambda n, count=count: stocks(n, count)
    for share in (0.5, 0.01):
        yield f"Hi-C, {share:.0%} of the counts", lambda n, share=share: part(real.halves(full, share, rng), n)
    for name, pair in pairs.items():
        yield name, lambda n, pair=pair: part(pair, n)


def generated_families(rng):
    def sampled(n, family, samples, missing=0.0):
        table = covariances.draw(truth := family(n, rng), samples, rng)
        gappy = pd.DataFrame(table).mask(rng.random(table.shape) < missing)
        return gappy.cov().to_numpy(), truth, {"n_samples": samples * (1 - missing) ** 2 - 1}

    def added(truth, level):
        np.fill_diagonal(truth, 0)
        return truth + mirrored(rng.normal(0, level, truth.shape)), truth, {"noise_level": level}

    def distances(n):
        points = rng.standard_normal((n, 3))
        return np.linalg.norm(points[:, None] - points, axis=2)

    def spikes(n):
        return (truth := signal(n, [4.0, -2.5], rng)) + goe(n, rng), truth, {"noise_level": n**-0.5}

    def counts(n):
        return mirrored(rng.poisson(rates := block_rates(n, 3, n, 5, rng)[0])), rates, {}

    for name, family in covariances.FAMILIES.items():
        for samples in (60, 1000):
            yield f"{name}, {samples} samples", lambda n, f=family, t=samples: sampled(n, f, t)
    yield "factors, 30% of 400 samples missing", lambda n: sampled(n, covariances.uneven_factors, 400, 0.3)
    for level in (0.01, 0.1):
        yield (
            f"0.85^|i − j| + noise of {level}",
            lambda n, level=level: added(0.85 ** np.abs(np.subtract.outer(*[np.arange(n)] * 2)), level),
        )
    yield "distances + noise of 0.03", lambda n: added(distances(n), 0.03)
    yield "two spikes + noise", spikes
    yield "Poisson blocks", counts


def measure(families):
    rows = []
    for name, make in families:
        row = {"family": name}
        for n, draws in SIZES.items():
            cases = [make(n) for _ in range(draws)]
            error = mean_error([(matrix, target, {}) for matrix, target, _ in cases])
            row[f"n = {n}"] = f"{error:.2f}" + (f" ({mean_error(cases):.2f})" if error > 1.02 and cases[0][2] else "")
        rows.append(row)
    show("Mean error of cleaned(). In brackets, where that is over 1.02, the error once the noise is stated", rows)


def mean_error(cases):
    return np.mean([replicate_error(es.denoise(one, **stated).cleaned(), one, other) for one, other, stated in cases])


def real_subsets(rng):
    measure(real_families(rng))


def generated(rng):
    measure(generated_families(rng))


if __name__ == "__main__":
    run_parts(__doc__, real_subsets, generated)
