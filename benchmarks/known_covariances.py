"""Gaussian samples from known covariances: Frobenius and Stein loss, beside three covariance estimators."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from covariance_peers import PEERS
from harness import run_parts, show

import eigenspike as es
from eigenspike.adapters import SpikeCovariance

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from covariances import FAMILIES, draw, frobenius_loss, stein_loss

OURS = {
    "table": lambda table: SpikeCovariance(store_precision=False).fit(table).covariance_,
    "matrix": lambda table: es.denoise(np.cov(table.T)).cleaned(),
    "matrix, n_samples": lambda table: es.denoise(np.cov(table.T), n_samples=len(table) - 1).cleaned(),
}
LOSSES = {"Frobenius": frobenius_loss, "Stein": stein_loss}


def compare(shapes, draws, rng):
    results = []
    for family, make in FAMILIES.items():
        for n, samples in shapes * draws:
            table = draw(truth := make(n, rng), samples, rng)
            estimates = {name: estimator(table) for name, estimator in (OURS | PEERS).items()}
            for loss, measure in LOSSES.items():
                cell = {"loss": loss, "family": family, "shape": (n, samples)}
                results.append(cell | {name: measure(estimate, truth) for name, estimate in estimates.items()})
    cells = pd.DataFrame(results).groupby(["loss", "family", "shape"]).mean()
    for loss in LOSSES:
        logs = np.log(cells.loc[loss])
        means = np.exp(logs.groupby("family").mean())
        means.loc["geometric mean"] = np.exp(logs.mean())
        worst = np.exp(logs["table"] - logs[list(PEERS)].min(axis=1)).groupby("family").max()
        means["table / best peer, worst shape"] = worst
        title = f"{loss} loss: geometric mean over (variables, samples) of {shapes}, {draws} draws each"
        show(title, means.fillna("").reset_index().to_dict("records"))


def quick(rng):
    compare([(30, 60), (100, 50), (100, 100), (100, 400)], 5, rng)


def large(rng):
    compare([(300, 100), (300, 1000)], 3, rng)


if __name__ == "__main__":
    run_parts(__doc__, quick, large)
