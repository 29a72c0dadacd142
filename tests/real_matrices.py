"""The real matrices kept beside the checkout, read without the package."""

import numpy as np
import pandas as pd
import scipy.io


def kinship(data, name):
    values = np.fromfile(data / "hapmap3" / f"{name}.grm.bin", np.float32)
    lower = np.zeros((957, 957))
    lower[np.tril_indices(957)] = values
    return lower + np.tril(lower, -1).T


def network(data, name):
    """The adjacency matrix, which nodes are in the largest connected component, and their labels."""
    table = pd.read_csv(data / name / "labels.csv")
    inside = table["in_lcc"].to_numpy() == 1
    return scipy.io.mmread(data / name / "adjacency.mtx", spmatrix=False), inside, table["label"].to_numpy()[inside]


def returns(data):
    """Daily log returns, without the jumps that stock splits leave."""
    with np.load(data / "sp500" / "returns.npz") as arrays:
        values = arrays["log_returns"].astype(float)
    return np.where(np.abs(values) > 0.35, 0, values)


def contacts(data):
    with np.load(data / "yeast-hic" / "matrix.npz") as arrays:
        return arrays["Y"], arrays["Y2"], arrays["full"]


def portfolio_volatility(correlation, fitted_days, held_out_days):
    deviations = fitted_days.std(axis=0)
    weights = np.linalg.solve(correlation * np.outer(deviations, deviations), np.ones(len(deviations)))
    return (held_out_days @ weights / weights.sum()).std() * 252**0.5


def halves(counts, share, rng):
    """Two disjoint thinnings of a matrix of counts, each with this share of them."""
    upper = np.triu(counts, 1).astype(int)
    first = rng.binomial(upper, share)
    second = rng.binomial(upper - first, share / (1 - share))
    return first + first.T, second + second.T
