"""What the tests of AMP share: a matrix that is never formed, and the noise paper's sums as printed."""

import numpy as np
from numpy.linalg import matrix_power

from eigenspike.linalg.haar import Diagonal, LazyHaar, Rotated
from eigenspike.linalg.operator import LowRank, Sum


def lazy_draw(truth, n, rng):
    """Y as an operator, and X."""
    vectors, haar = truth.prior.sample(n, truth.rank, rng), LazyHaar(n, rng)
    inner = Sum(Diagonal(truth.noise.sample(n, rng)), LowRank(haar.apply_transpose(vectors), truth.strengths))
    return Rotated(inner, haar), LowRank(vectors, np.array(truth.powers))


def equation_17(cumulants, phi):
    return sum(cumulants[j] * matrix_power(phi, j) for j in range(len(phi)))


def equation_18(cumulants, phi, delta):
    return sum(
        cumulants[j + 1] * matrix_power(phi, i) @ delta @ matrix_power(phi.T, j - i)
        for j in range(2 * len(phi) - 1)
        for i in range(j + 1)
    )


def tanh(x):
    return np.tanh(x), 1 / np.cosh(x) ** 2
