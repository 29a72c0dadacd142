"""Minimum-variance portfolios of S&P 500 stocks, refitted every quarter, beside three covariance estimators.

Each cell draws random subsets of the stocks, fits a trailing window, and holds the portfolio for the next 63 days. With
late listings, three stocks in ten start at a random day of the window, at least 15 days before its end.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from covariance_peers import PEERS
from harness import DATA, run_parts, show

import eigenspike as es
from eigenspike.adapters import SpikeCovariance

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import real_matrices as real
from covariances import log_likelihood, portfolio

QUARTER = 63
OURS = {
    "table": lambda window: SpikeCovariance(store_precision=False).fit(window).covariance_,
    "matrix": lambda window: es.denoise(pd.DataFrame(window).cov().to_numpy()).cleaned(),
}


def cell(days, stocks, length, late, subsets, rng):
    """The annual volatility and the log-likelihood for each stock and day, of each estimator."""
    scores = {name: [] for name in OURS | PEERS}
    for _ in range(subsets):
        for today in range(max(length, 250) + rng.integers(QUARTER), len(days) - QUARTER, QUARTER):
            table = days[today - length : today + QUARTER, rng.choice(days.shape[1], stocks, replace=False)]
            starts = rng.integers(length - 15, size=stocks) * (np.arange(stocks) < 0.3 * stocks * late)
            window, ahead = np.where(np.arange(length)[:, None] < starts, np.nan, table[:length]), table[length:]
            for name, estimator in (OURS | PEERS).items():
                estimate = estimator(window)
                scores[name].append((np.mean((ahead @ portfolio(estimate)) ** 2), log_likelihood(estimate, ahead)))
    means = {name: np.mean(each, axis=0) for name, each in scores.items()}
    return {name: np.sqrt(252 * mean[0]) for name, mean in means.items()}, {name: m[1] for name, m in means.items()}


def backtest(subsets, lengths, late_lengths, rng):
    days, rows, volatilities = real.returns(DATA), [], []
    windows = [(length, False) for length in lengths] + [(length, True) for length in late_lengths]
    for stocks, (length, late) in product(subsets, windows):
        volatility, likelihood = cell(days, stocks, length, late, subsets[stocks], rng)
        row = {"stocks": stocks, "days": f"{length}, late" if late else length}
        row |= {name: f"{value:.2%}" for name, value in volatility.items()}
        row |= {f"{name} / best peer": f"{volatility[name] / min(map(volatility.get, PEERS)):.3f}" for name in OURS}
        rows.append(row | {"likelihood, table − best peer": likelihood["table"] - max(map(likelihood.get, PEERS))})
        volatilities.append(volatility)
    means = np.exp(np.log(pd.DataFrame(volatilities)).mean())
    show(
        "Annual volatility",
        [*rows, {"stocks": "geometric mean"} | {name: f"{mean:.2%}" for name, mean in means.items()}],
    )


def small(rng):
    backtest({15: 16, 50: 3}, (25, 60, 125, 250, 500), (60, 250), rng)


def large(rng):
    backtest({150: 1, 452: 1}, (25, 60, 125, 250, 500), (60, 250), rng)


if __name__ == "__main__":
    run_parts(__doc__, small, large)
