"""One Gibbs chain on a pair of orthonormal frames, compiled.

In the bases of Y's singular vectors, the frames u and v have log-likelihood Σⱼ aⱼ·Σᵢ σᵢuᵢⱼvᵢⱼ. That is linear in the
cosine and sine of a plane rotation of either frame, and of twice the angle if both are turned together. The joint turn
is what moves a component between singular values, since neither frame can leave the other behind.
"""

from math import tanh

import numpy as np
from numpy.random import Generator

from eigenspike.arrays import Array, Indices
from eigenspike.linalg.compiled import kernel
from eigenspike.methods.bayes.gibbs import half_angle, rotate


@kernel
def run_sweeps(
    long: Array,
    short: Array,
    spectrum: Array,
    couplings: Array,
    powers: Array,
    turns: Indices,
    rng: Generator,
    weights: Array,
    trace: Array,
) -> None:
    """Advance the frames in place, adding each sweep's weights to `weights` and filling `trace`.

    `short` and `spectrum` are padded with zeros to the length of `long`. Each line of `turns` is a row, and the first
    and number of the hubs that it may be turned against.
    """
    count, rank = len(weights), len(powers)
    for sweep in range(len(trace)):
        for turn in range(len(turns)):
            row, hub = turns[turn, 0], turns[turn, 1] + int(rng.random() * turns[turn, 2])
            if hub != row:
                _turn_one(long, short, hub, row, spectrum, couplings, rng)
                if row < count:
                    _turn_one(short, long, hub, row, spectrum, couplings, rng)
                    _turn_both(long, short, hub, row, spectrum, couplings, rng)
        for column in range(rank):
            for other in range(column):
                _turn_one(long.T, short.T, other, column, couplings, spectrum, rng)
                _turn_both(long.T, short.T, other, column, couplings, spectrum, rng)
        # No rotation changes the determinant of a frame that is square.
        last = count - 1
        if 2 * rng.random() - 1 > tanh(spectrum[last] * np.sum(couplings * long[last] * short[last])):
            long[last] *= -1
        trace[sweep] = 0
        for row in range(count):
            for column in range(rank):
                product = long[row, column] * short[row, column]
                trace[sweep] += couplings[column] * spectrum[row] * product
                weights[row] += powers[column] * product


@kernel
def _turn_one(moved: Array, fixed: Array, first: int, second: int, sizes: Array, scales: Array, rng: Generator) -> None:
    """Rotate two rows of one frame. `sizes` has an entry for each row, and `scales` for each column."""
    along = across = 0.0
    for j in range(len(scales)):
        a, b = scales[j] * sizes[first] * fixed[first, j], scales[j] * sizes[second] * fixed[second, j]
        along += a * moved[first, j] + b * moved[second, j]
        across += a * moved[second, j] - b * moved[first, j]
    x, y = half_angle(2 * along, 2 * across, rng)
    rotate(moved, first, second, x * x - y * y, 2 * x * y)


@kernel
def _turn_both(long: Array, short: Array, first: int, second: int, sizes: Array, scales: Array, rng: Generator) -> None:
    along = across = 0.0
    for j in range(len(scales)):
        along += scales[j] * (long[first, j] * short[first, j] - long[second, j] * short[second, j])
        across += scales[j] * (long[first, j] * short[second, j] + long[second, j] * short[first, j])
    contrast = sizes[first] - sizes[second]
    x, y = half_angle(contrast * along, contrast * across, rng)
    rotate(long, first, second, x, y)
    rotate(short, first, second, x, y)
