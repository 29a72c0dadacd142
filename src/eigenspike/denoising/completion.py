"""The low-rank fit of the entries that are seen, by alternating least squares. It fills those that are hidden."""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.mask import EntryMask
from eigenspike.denoising.records import Bulk, Components
from eigenspike.linalg.operator import LowRank, Operator

_MOST_STEPS = 20
_GRADIENT_STEPS = 3


def shrunk_pilot(components: Components, bulk: Bulk) -> tuple[LowRank, Array]:
    """The components at their heights above the bulk's centre, shrunk by a ridge; and that ridge.

    It is the one that a Gaussian prior puts on a component's entries, and no row's fit can diverge under it.
    """
    heights = components.eigenvalues - bulk.mean
    ridge = bulk.variance / heights**2
    return LowRank(components.vectors, heights / (1 + ridge)), ridge


def completed(seen: Operator, mask: EntryMask, start: LowRank, ridge: Array, tolerance: float) -> LowRank:
    """Refit, from orthonormal vectors, until a step changes the imprint by less than the tolerance.

    `seen` is W∘Y.
    """
    fit = start
    for _ in range(_MOST_STEPS):
        vectors = fit.vectors
        rows = _regress(mask, vectors, seen @ vectors, vectors * fit.weights, ridge)
        basis, triangle = np.linalg.qr(rows)
        core = triangle @ (vectors.T @ basis)
        weights, rotation = np.linalg.eigh(core + core.T)
        order = np.argsort(weights)[np.argsort(np.argsort(start.weights))]
        fit, previous = LowRank(basis @ rotation[:, order], weights[order] / 2), fit
        if mask.imprint_norm(fit - previous) <= tolerance:
            break
    return fit


def _regress(mask: EntryMask, vectors: Array, images: Array, rows: Array, ridge: Array) -> Array:
    """Regress each row's visible entries on the vectors: a few conjugate gradient steps, for all the rows at once."""

    def gram(coefficients: Array) -> Array:
        return np.asarray((1 + ridge) * coefficients - mask.imprint(coefficients, vectors, vectors))

    gradient = images - gram(rows)
    direction, size = gradient, np.vecdot(gradient, gradient)
    for _ in range(min(_GRADIENT_STEPS, len(ridge))):
        image = gram(direction)
        curvature = np.vecdot(direction, image)
        step = (size / np.where(curvature > 0, curvature, np.inf))[:, None]
        rows, gradient = rows + step * direction, gradient - step * image
        size, previous = np.vecdot(gradient, gradient), size
        direction = gradient + (size / np.where(previous > 0, previous, np.inf))[:, None] * direction
    return rows
