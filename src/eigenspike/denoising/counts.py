"""Networks and contact maps: an entry's variance is about its mean, so a known scaling makes the noise even."""

import logging
from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Settings
from eigenspike.denoising.spectral import Spectral, spectral_fit
from eigenspike.linalg.checks import probe
from eigenspike.linalg.operator import Operator
from eigenspike.linalg.scaled import balance, scale
from eigenspike.linalg.stored import Stored, Survey

log = logging.getLogger("eigenspike")

# Once the variances in each row sum to one, independent entries put the noise's edge here.
POISSON_EDGE = 2.0
# This share of the mean is added to every variance, so that a node of low degree cannot make an outlier by itself.
_REGULARISATION = 0.1
# An error this small on the scaled diagonal is lost in the noise: it is a tenth of the weakest detectable strength.
_NEGLIGIBLE = 0.1
_MOST_REFITS = 8


def variance_scaling(counts: Operator, degrees: Array) -> Array:
    """The s that makes Σⱼ sᵢ²Yᵢⱼsⱼ² about 1; it is 0 for an isolated node."""
    if (degrees < 0).any():
        raise ValueError('The matrix has negative entries, so it does not hold counts. Use kind="additive".')
    return np.sqrt(balance(counts, degrees, _REGULARISATION * degrees.sum() / np.count_nonzero(degrees) ** 2))


def counts_fit(matrix: Stored, survey: Survey, settings: Settings) -> tuple[Spectral, Array]:
    """The fit of the scaled matrix, and the scaling.

    An empty diagonal is taken as unobserved. Left at 0, it would give each heavy node a negative component.
    """
    log.info("Evening out the degrees")
    degrees = matrix @ np.ones(matrix.n)
    scaling = variance_scaling(matrix, degrees)
    kept, settings = scaling > 0, replace(settings, kind="counts", known_edge=POISSON_EDGE)
    fill, ceiling = np.zeros(matrix.n), (0.0 if matrix.diagonal().any() else survey.largest)

    def moves(expected: Array) -> bool:
        return bool((np.abs(expected - fill) * scaling**2).max() > _NEGLIGIBLE)

    if moves(expected := np.minimum(degrees**2 / degrees.sum(), ceiling)):
        fill = expected
    for _ in range(_MOST_REFITS):
        scaled = scale(matrix, survey, scaling, fill)
        fit = spectral_fit(scaled, settings, scaled.survey(probe(scaled.n)))
        expected = np.zeros(matrix.n)
        expected[kept] = np.clip(fit.components.vectors**2 @ fit.components.weights / scaling[kept] ** 2, 0, ceiling)
        # One graph's own noise moves a fitted diagonal, so only clean fits of weighted graphs are worth repeating.
        if ceiling <= 1 or fit.verdict != "clear" or not moves(expected):
            break
        fill = expected
    return fit, scaling
