"""One Gibbs chain on orthonormal frames, compiled.

In Y's eigenbasis, with noise of mean 0 and variance 1, the frame u and squared radii q have log-likelihood
n·Σⱼ(xⱼ·Σᵢγᵢuᵢⱼ²/2 − xⱼ²/4), where xⱼ = τⱼqⱼ. It is quadratic in the cosine and sine of any plane rotation.
"""

from math import exp, log, log1p, sqrt

import numpy as np
from numpy.random import Generator

from eigenspike.arrays import Array, Indices
from eigenspike.linalg.compiled import kernel


@kernel
def run_sweeps(
    frame: Array,
    radii: Array,
    spectrum: Array,
    strengths: Array,
    powers: Array,
    gaussian: bool,
    turns: Indices,
    rng: Generator,
    weights: Array,
    trace: Array,
) -> None:
    """Advance the frame and radii in place, adding each sweep's weights to `weights` and filling `trace`.

    Each line of `turns` is a row of the frame, and the first and number of the hubs that it may be turned against.
    """
    n, rank = frame.shape
    couplings, energies = strengths * radii, np.empty(rank)
    for sweep in range(len(trace)):
        for turn in range(len(turns)):
            row, hub = turns[turn, 0], turns[turn, 1] + int(rng.random() * turns[turn, 2])
            if hub != row:
                _turn(frame, row, hub, couplings, n / 2 * (spectrum[row] - spectrum[hub]), rng)
        for column in range(rank):
            for other in range(column):
                _turn(frame.T, column, other, spectrum, n / 2 * (couplings[column] - couplings[other]), rng)
        if gaussian:
            _swap_components(frame, radii, strengths, rng)
        trace[sweep] = 0
        for column in range(rank):
            energies[column] = 0
            for row in range(n):
                energies[column] += spectrum[row] * frame[row, column] ** 2
            if gaussian:
                radii[column] = _draw_radius(radii[column], energies[column], strengths[column], n, rank, rng)
                couplings[column] = strengths[column] * radii[column]
            trace[sweep] += couplings[column] * (energies[column] / 2 - couplings[column] / 4)
            for row in range(n):
                weights[row] += powers[column] * radii[column] * frame[row, column] ** 2


@kernel
def _turn(matrix: Array, first: int, second: int, scales: Array, contrast: float, rng: Generator) -> None:
    """Rotate two rows, with density ∝ exp(contrast·Σ scales·(the new first row)²)."""
    difference = cross = 0.0
    for j in range(matrix.shape[1]):
        a, b = matrix[first, j], matrix[second, j]
        difference += scales[j] * (a * a - b * b)
        cross += scales[j] * 2 * a * b
    cosine, sine = half_angle(contrast * difference, contrast * cross, rng)
    rotate(matrix, first, second, cosine, sine)


@kernel
def half_angle(difference: float, cross: float, rng: Generator) -> tuple[float, float]:
    """The cosine and sine of an angle φ with density ∝ exp((difference·cos 2φ + cross·sin 2φ)/2)."""
    concentration = sqrt(difference * difference + cross * cross)
    # The likeliest turn is the top eigenvector of a 2 × 2 form, in whichever of its two expressions does not cancel.
    x, y = (concentration + difference, cross) if difference > 0 else (cross, concentration - difference)
    if concentration == 0:
        x = 1.0
    along, across = _circular_bingham(concentration, rng)
    cosine, sine = x * along - y * across, y * along + x * across
    scale = 1 / sqrt(cosine * cosine + sine * sine)
    return cosine * scale, sine * scale


@kernel
def rotate(matrix: Array, first: int, second: int, cosine: float, sine: float) -> None:
    for j in range(matrix.shape[1]):
        a, b = matrix[first, j], matrix[second, j]
        matrix[first, j], matrix[second, j] = cosine * a + sine * b, cosine * b - sine * a


@kernel
def _circular_bingham(concentration: float, rng: Generator) -> tuple[float, float]:
    """A vector whose angle φ has density ∝ exp(−concentration·sin²φ), so that 2φ is von Mises.

    By rejection from a squeezed Gaussian (Kent, Ganeiber and Mardia), which needs no trigonometry.
    """
    half = (1 + 1 / (concentration + sqrt(1 + concentration * concentration))) / 2
    squeeze = 1 / sqrt(1 + concentration / half)
    while True:
        along, across = rng.standard_normal(), squeeze * rng.standard_normal()
        u = half + concentration * across * across / (along * along + across * across)
        level = rng.random()
        if level < u * (2 - u) or level < u * exp(1 - u):
            return along, across


@kernel
def _draw_radius(radius: float, energy: float, strength: float, n: int, rank: int, rng: Generator) -> float:
    """A Metropolis step for q, whose prior is χ²(n − rank + 1)/n, proposing Student's t about the mode of ln q."""
    shape, linear, quadratic = (n - rank + 1) / 2, n * (1 - strength * energy) / 2, n * strength * strength / 4
    root = sqrt(linear * linear + 8 * quadratic * shape)
    mode = 2 * shape / (linear + root) if linear > 0 else (root - linear) / (4 * quadratic)
    width = 1 / sqrt(shape + 2 * quadratic * mode * mode)
    old, new = log(radius / mode) / width, rng.standard_t(4.0)
    proposed = mode * exp(width * new)
    gain = shape * width * (new - old) - (proposed - radius) * (linear + quadratic * (proposed + radius))
    gain += 2.5 * (log1p(new * new / 4) - log1p(old * old / 4))
    return proposed if -rng.standard_exponential() < gain else radius


@kernel
def _swap_components(frame: Array, radii: Array, strengths: Array, rng: Generator) -> None:
    """Let pairs of components trade directions and couplings, which only the prior can tell apart.

    Each assignment of eigenvectors to components is a mode with radii of its own, and no rotation leads between them.
    """
    n, rank = frame.shape
    for first in range(rank):
        for second in range(first):
            if strengths[first] * strengths[second] <= 0:
                continue
            ratio = strengths[second] / strengths[first]
            new_first, new_second = radii[second] * ratio, radii[first] / ratio
            if -rng.standard_exponential() < n / 2 * (radii[first] + radii[second] - new_first - new_second):
                radii[first], radii[second] = new_first, new_second
                for row in range(n):
                    frame[row, first], frame[row, second] = frame[row, second], frame[row, first]
