"""Draw docs/figures/gain.png: a noisy matrix, its truncation, the result of `denoise`, and the truth."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import eigenspike as es

ROWS, GROUPS, NOISE = 600, 4, 3.0


def planted(rng):
    """Equal groups, with 1 within a group and 0 between, less the mean, under Gaussian noise."""
    groups = np.arange(ROWS) * GROUPS // ROWS
    truth = (groups[:, None] == groups) - 1 / GROUPS
    noise = rng.standard_normal((ROWS, ROWS))
    return truth, truth + NOISE * (noise + noise.T) / np.sqrt(2)


def truncation(matrix, rank):
    values, vectors = np.linalg.eigh(matrix)
    return vectors[:, -rank:] * values[-rank:] @ vectors[:, -rank:].T


def estimates(matrix):
    return {
        "Noisy input": matrix,
        "Top eigenvectors, told the rank": truncation(matrix, GROUPS - 1),
        "eigenspike, told nothing": es.denoise(matrix).to_dense(),
    }


def relative_error(estimate, truth):
    return np.sum((estimate - truth) ** 2) / np.sum(truth**2)


def main():
    truth, matrix = planted(np.random.default_rng(0))
    figure = Figure(figsize=(11, 3.25), dpi=110, layout="constrained")
    for ax, (name, values) in zip(figure.subplots(1, 4), (estimates(matrix) | {"Truth": truth}).items(), strict=True):
        ax.imshow(values, "RdBu_r", vmin=-1.2, vmax=1.2)
        ax.set(title=name, xticks=[], yticks=[])
        if values is not truth:
            ax.set_xlabel(f"relative squared error {relative_error(values, truth):.2f}", fontsize="large")
    figure.savefig(Path(__file__).parents[1] / "docs" / "figures" / "gain.png")

    draws = [planted(np.random.default_rng(seed)) for seed in range(1, 11)]
    errors = [[relative_error(each, truth) for each in estimates(matrix).values()] for truth, matrix in draws]
    print("Mean errors of the first three panels on ten other draws:", np.mean(errors, axis=0).round(3))


if __name__ == "__main__":
    main()
