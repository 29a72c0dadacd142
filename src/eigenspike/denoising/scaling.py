"""Uneven noise is evened out by scaling rows and columns; the components are then taken back to the input's units."""

from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Components, Denoised, WildEntries


def uneven_variances(diagonal: Array, components: Components) -> bool:
    """Whether a covariance's variables differ in scale, beyond what its components and sampling explain.

    The quartiles of a variance from T samples differ by a factor of about exp(1.9/√T), below 2 from T = 8 up.
    """
    residual = diagonal - components.vectors**2 @ components.weights
    quartiles = np.quantile([diagonal, residual], [0.25, 0.75], axis=1)
    return bool((quartiles[0] > 0).all() and (quartiles[1] > 2 * quartiles[0]).all())


def unscaled(record: Denoised, scaling: Array) -> Denoised:
    """From the fit of sᵢYᵢⱼsⱼ, without the rows where s is 0, to the fit of Y. Those rows get zeros."""
    kept = np.flatnonzero(scaling)

    def spread(values: Array) -> Array:
        whole = np.zeros((len(scaling), *values.shape[1:]))
        whole[kept] = values
        return whole

    parts = record.components
    vectors = parts.vectors / scaling[kept, None]
    lengths = np.linalg.norm(vectors, axis=0)
    strengths, weights = parts.strengths * lengths**2, parts.weights * lengths**2
    parts = replace(parts, vectors=spread(vectors / lengths), strengths=strengths, weights=weights)
    order = parts.by_strength()
    refinement, wild = record.refinement, record.wild
    if refinement is not None:
        deviations = spread(refinement.deviations / scaling[kept, None] / lengths)
        refinement = replace(refinement, deviations=deviations).select(order)
    rows, columns = kept[wild.rows], kept[wild.columns]
    return replace(
        record,
        components=parts.select(order),
        scaling=spread(record.scaling) * scaling,
        refinement=refinement,
        wild=WildEntries(rows, columns, wild.values / (scaling[rows] * scaling[columns])),
    )
