"""The spectral fit's rank, its false alarms, and its error beside an oracle's."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from harness import run_parts, show

import eigenspike as es

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from spiked import block_rates, error, mirrored, oracle_error, sample_covariance, spiked

LAWS = ["gaussian", "uniform", "marchenko-pastur", "two-point"]
fit = partial(es.denoise, refine=False)


def clear_strengths(rng):
    """One to twenty, of either sign, with about a third repeating another."""
    count = rng.integers(1, 21)
    strengths = rng.uniform(2.5, 8, count) * rng.choice([-1, 1], count)
    return np.where(rng.random(count) < 1 / 3, rng.choice(strengths, count), strengths)


def ranks(rng, draws=100):
    rows = []
    for law in LAWS:
        row = {"noise": law}
        for n, route, count in ((1000, "LAPACK", draws), (2000, "Lanczos", draws // 2)):
            planted = [clear_strengths(rng) for _ in range(count)]
            right = [fit(spiked(law, n, strengths, rng)[0]).rank == len(strengths) for strengths in planted]
            row[f"n = {n:,}, {route}"] = f"{sum(right)} of {count}"
        rows.append(row)
    show("Draws with the rank right", rows)


def false_alarms(rng, draws=100):
    noises = {law: lambda n, law=law: spiked(law, n, [], rng)[0] for law in LAWS} | {
        "covariance, 4n samples": lambda n: sample_covariance(n, 4 * n, [], rng)[0],
        "covariance, n/4 samples": lambda n: sample_covariance(n, n // 4, [], rng)[0],
        "network, beyond its degrees": lambda n: mirrored(rng.poisson(block_rates(n, 1, 15, 1, rng)[0])),
    }
    rows = []
    for name, draw in noises.items():
        row, real = {"noise": name}, int("network" in name)
        for n, count in ((100, 10 * draws), (300, 3 * draws), (1600, draws)):
            row[f"n = {n:,}, of {count:,}"] = f"{np.mean([fit(draw(n)).rank > real for _ in range(count)]):.1%}"
        rows.append(row)
    show("False alarms on pure noise, at false_alarm = 0.01", rows)


def errors(rng, draws=100):
    rows = []
    for law in LAWS[:3]:
        for n in (1000, 2000):
            trials = []
            for _ in range(draws // 10):
                matrix, signal = spiked(law, n, [5, 3, 3, -2.5, -2], rng)
                found = fit(matrix)
                trials.append([error(found.to_dense(), signal), oracle_error(matrix, signal), found.relative_error])
            ours, oracle, claimed = np.mean(trials, axis=0)
            rows.append(
                {"noise": law, "n": n, "ours": ours, "oracle": oracle, "gap": ours - oracle, "claimed": claimed}
            )
    show("Relative error at strengths 5, 3, 3, −2.5 and −2, beside the best weight on every eigenvector", rows)


if __name__ == "__main__":
    run_parts(__doc__, ranks, false_alarms, errors)
