"""The covariance estimators that ours is measured against. Each takes a table of samples, and shares no code with it.

None takes NaN, so each is given the table as practitioners complete it: a gap takes that day's average, and each
column is then rescaled to the variance that was observed.
"""

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.decomposition import FactorAnalysis


def completed(table):
    if not np.isnan(table).any():
        return table
    filled = np.where(np.isnan(table), np.nanmean(table, axis=1, keepdims=True), table)
    return filled * np.nanstd(table, axis=0) / filled.std(axis=0)


def linear_shrinkage(table):
    return ledoit_wolf(completed(table))[0]


def nonlinear_shrinkage(table):
    """Quadratic-inverse shrinkage (Ledoit and Wolf 2022)."""
    n, freedom = table.shape[1], len(table) - 1
    values, vectors = np.linalg.eigh(np.cov(completed(table).T))
    ratio, inverse = n / freedom, 1 / values[max(n - freedom, 0) :]
    width = min(ratio**2, ratio**-2) ** 0.35 / n**0.35
    transform = np.mean(inverse / (inverse - inverse[:, None] - 1j * width * inverse), axis=1)
    if n <= freedom:
        shrunk = 1 / (inverse * np.abs(1 - ratio + ratio * transform) ** 2)
    else:
        null = np.full(n - freedom, 1 / ((ratio - 1) * inverse.mean()))
        shrunk = np.concatenate([null, 1 / (inverse * np.abs(transform) ** 2)])
    return (vectors * shrunk * values.sum() / shrunk.sum()) @ vectors.T


def factor_model(table):
    """Maximum likelihood, with a factor for each eigenvalue of the correlation beyond the Marchenko-Pastur edge."""
    table = completed(table)
    deviations, edge = table.std(axis=0), (1 + np.sqrt(table.shape[1] / len(table))) ** 2
    factors = max(np.count_nonzero(np.linalg.eigvalsh(np.corrcoef(table.T)) > edge), 1)
    model = FactorAnalysis(factors, tol=0.1, random_state=0).fit(table / deviations)
    return model.get_covariance() * np.outer(deviations, deviations)


PEERS = {"Ledoit-Wolf": linear_shrinkage, "nonlinear": nonlinear_shrinkage, "factors": factor_model}
