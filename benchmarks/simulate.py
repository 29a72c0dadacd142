"""Simulation: agreement with the dense experiment, speed against it, a million dimensions, sweeps and reproduce."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import best_time, peak_memory, run_parts, show
from scipy.sparse.linalg import eigsh
from scipy.stats import ortho_group

import eigenspike as es

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from agreement import EXPERIMENTS, discrepancies


def cases(noise):
    spherical, signs = es.Model([1], 4, noise), es.Model([1], 4, noise, es.priors.Rademacher())
    return {
        "spectral": partial(es.simulate, spherical, method="spectral"),
        "Bayes": partial(es.simulate, spherical, es.Model([1], 4)),
        "AMP, 10 steps, spherical": partial(es.simulate, spherical, method="amp", iterations=10),
        "AMP, 10 steps, signs": partial(es.simulate, signs, method="amp", iterations=10),
        "AMP, 10 steps, signs, informed": partial(es.simulate, signs, method="amp", iterations=10, start=0.5),
    }


def agreement(rng):
    rows = []
    for name in EXPERIMENTS:
        row = {"experiment": name}
        for n, trials in ((20, 400), (97, 100)):
            route, mean, spread = discrepancies(name, n, trials, rng.integers(2**32))
            row |= {"route": route, f"mean, n = {n}": mean, f"spread, n = {n}": spread}
        rows.append(row)
    show("Largest gap from the dense experiment, over the mse and overlaps, in standard errors", rows)


def dense_trial(n, rng):
    rotation, vector = ortho_group.rvs(n, random_state=rng), rng.standard_normal(n)
    vector /= np.linalg.norm(vector)
    matrix = (rotation * rng.uniform(-(3**0.5), 3**0.5, n)) @ rotation.T + 2 * np.outer(vector, vector)
    return eigsh(matrix, 1, which="LA")


def ratio(rng, n=4000, trials=50):
    dense = best_time(partial(dense_trial, n, rng), repeats=1)
    rows = []
    for name, simulate in cases(es.laws.Uniform()).items():
        seconds = best_time(partial(simulate, n=n, trials=trials, rng=rng), repeats=4) / trials
        rows.append({"method": name, "ms a trial": 1e3 * seconds, "times faster": round(dense / seconds)})
    show(f"n = {n:,}, uniform noise. A dense trial (ortho_group, then eigsh) takes {dense:.2f} s", rows)


def million(rng):
    rows = []
    for noise in (es.laws.Uniform(), es.laws.Semicircle()):
        for name, simulate in cases(noise).items():
            simulate(n=100, trials=1)
            trial = partial(simulate, n=10**6, trials=1, rng=rng.integers(2**32))
            run = trial()
            rows.append(
                {"noise": type(noise).__name__, "method": name, "route": run.route}
                | {"seconds": best_time(trial, repeats=1), "GB": peak_memory(trial) / 1e9}
                | {"mse": run.mse, "gap from prediction": abs(run.mse - run.prediction.mse)}
            )
    show("One trial at n = 1,000,000", rows)


def sweep(rng):
    over = {"truth.snr": np.linspace(0.05, 4, 200), "assumed.snr": np.linspace(0.05, 4, 200)}
    call = partial(es.sweep, es.Model([2, 1]), es.Model([2, 1, 1]), over, rng=rng, progress=False)
    show("A phase diagram", [{"cells": "200 × 200", "seconds": best_time(call, repeats=1)}])


def reproduce(rng):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "eigenspike", "reproduce", folder, "--seed", str(rng.integers(2**32))]
        seconds = best_time(partial(subprocess.run, command, check=True, capture_output=True), repeats=1)
    show("eigenspike reproduce", [{"seconds": seconds}])


if __name__ == "__main__":
    run_parts(__doc__, agreement, ratio, million, sweep, reproduce)
