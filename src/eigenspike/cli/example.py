"""The built-in example: a noisy matrix whose truth is known, to show beside the fit."""

from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Denoised
from eigenspike.linalg.operator import LowRank

N = 600
PLANTED = {"two groups": 3.0, "bell-shaped": -2.4, "sparse": 1.8}


def generate(seed: int) -> tuple[Array, LowRank]:
    """Gaussian noise whose spectrum ends at ±2, plus three planted components; and those components."""
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1.0, 1.0], size=(2, N))
    vectors = np.column_stack([signs[0], rng.standard_normal(N), signs[1] * (rng.permutation(N) < N // 10)])
    truth = LowRank(vectors / np.linalg.norm(vectors, axis=0), np.array(list(PLANTED.values())))
    noise = rng.standard_normal((N, N))
    return truth.to_dense() + (noise + noise.T) / np.sqrt(2 * N), truth


def compare(record: Denoised, matrix: Array, truth: LowRank) -> dict[str, Any]:
    """Each planted component beside its closest estimate, and the true errors of the fit and of plain truncation."""
    found = record.components
    rows: list[dict[str, Any]] = []
    for (name, strength), overlaps in zip(PLANTED.items(), (truth.vectors.T @ found.vectors) ** 2, strict=True):
        rows.append({"planted": name, "true strength": strength})
        if overlaps.max(initial=0) > 0.1:
            k = overlaps.argmax()
            rows[-1] |= {"estimated": found.strengths[k], "true overlap": overlaps[k], "expected": found.overlaps[k]}
    values, vectors = np.linalg.eigh(matrix)
    largest = np.argsort(-np.abs(values))[: len(PLANTED)]
    estimates = {
        "fit": LowRank(found.vectors, found.weights),
        "truncation": LowRank(vectors[:, largest], values[largest]),
    }
    errors = {name: truth.squared_distance(estimate) / truth.inner(truth) for name, estimate in estimates.items()}
    return {"components": rows, "errors": errors}
