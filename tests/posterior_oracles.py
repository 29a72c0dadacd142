"""The posterior mean by brute force."""

import numpy as np


def importance_sampled_mean(matrix, powers, snr, gaussian, rng, draws=200_000, mean=0.0, variance=1.0):
    """Draw signals from the prior, and weight each by the Gaussian likelihood of the matrix."""
    n, rank = len(matrix), len(powers)
    frames = rng.standard_normal((rank, draws, n))
    for index, column in enumerate(frames):
        for earlier in frames[:index]:
            column -= earlier * (earlier * column).sum(axis=1, keepdims=True)
        column /= np.linalg.norm(column, axis=1, keepdims=True)
    sizes = np.array(powers)[:, None] * (rng.chisquare(n - rank + 1, (rank, draws)) / n if gaussian else 1)
    signals = np.einsum("kdi,kdj->dij", frames * sizes[:, :, None], frames)
    misfits = ((matrix - mean * np.eye(n) - np.sqrt(snr) * signals) ** 2).sum(axis=(1, 2))
    likelihoods = np.exp(-n * (misfits - misfits.min()) / (4 * variance))
    return np.tensordot(likelihoods / likelihoods.sum(), signals, 1)
