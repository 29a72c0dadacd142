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
from eigenspike.linalg.stored import LAPACK_ROWS, QUICK_ROUNDING, Stored, Survey

log = logging.getLogger("eigenspike")

# Once the variances in each row sum to one, independent entries put the noise's edge here.
POISSON_EDGE = 2.0
# This share of the mean is added to every variance, so that a node of low degree cannot make an outlier by itself.
_REGULARISATION = 0.1
# An error this small on the scaled diagonal is lost in the noise: it is a tenth of the weakest detectable strength.
_NEGLIGIBLE = 0.1
_MOST_REFITS = 8
# Poisson noise gives the scaled bulk a variance of at most 1.
_OVERDISPERSED = 2.0
# Scaled by second moments, the bulk's variance is the noise's share of them. Below this they mostly measure the mean.
_MOSTLY_NOISE = 0.2


def variance_scaling(counts: Operator, degrees: Array) -> Array:
    """The s that makes Σⱼ sᵢ²Yᵢⱼsⱼ² about 1; it is 0 for an isolated node."""
    return np.sqrt(balance(counts, degrees, _REGULARISATION * degrees.sum() / np.count_nonzero(degrees) ** 2))


def counts_fit(matrix: Stored, survey: Survey, settings: Settings) -> tuple[Spectral, Array]:
    """The fit of the scaled matrix, and the scaling."""
    log.info("Evening out the degrees")
    degrees, settings = matrix @ np.ones(matrix.n), replace(settings, kind="counts", known_edge=POISSON_EDGE)
    scaling = variance_scaling(survey.quick, degrees)
    fit = _scaled_fit(matrix, survey, degrees, scaling, settings)
    if fit.bulk.variance <= _OVERDISPERSED or fit.verdict == "small":
        return fit, scaling
    if (squares := matrix.squared()) is not None:
        # Weights that vary far more than counts do have a variance that goes with their square.
        other = variance_scaling(squares, survey.row_squares)
        second = _scaled_fit(matrix, survey, degrees, other, settings)
        if second.bulk.variance > _MOSTLY_NOISE and second.components.weights.any():
            fit, scaling = second, other
    return replace(fit, verdict="overdispersed" if fit.verdict == "clear" else fit.verdict), scaling


def _scaled_fit(matrix: Stored, survey: Survey, degrees: Array, scaling: Array, settings: Settings) -> Spectral:
    """An empty diagonal is taken as unobserved: left at 0, it would give each heavy node a negative component.

    It is filled from the degrees, and then from those components that its own error could not have made.
    """
    kept, ceiling = scaling > 0, 0 if matrix.diagonal().any() else 1 if survey.largest <= 1 else np.inf
    expected = np.minimum(degrees**2 / degrees.sum(), ceiling)
    doubt = float(np.max(expected * scaling**2))
    fill = expected * (doubt > _NEGLIGIBLE)
    # Counts are never refined, so the packed matrix will do if its rounding is far below their noise, of size 1.
    lazy = bool(survey.quick_error * scaling.max() ** 2 <= QUICK_ROUNDING / 4)
    for _ in range(_MOST_REFITS):
        scaled = scale(matrix, survey, scaling, fill, lazy)
        fit = spectral_fit(scaled, settings, scaled.survey(probe(scaled.n)))
        sizes = np.abs(fit.components.strengths)
        trusted = (sizes > 2 * doubt) | (sizes == sizes.max(initial=0))
        expected = np.zeros(matrix.n)
        expected[kept] = fit.components.vectors**2 @ (fit.components.weights * trusted) / scaling[kept] ** 2
        change = float(np.max(np.abs(np.clip(expected, 0, ceiling) - fill) * scaling**2))
        if ceiling <= 1 or change < _NEGLIGIBLE or (fit.verdict != "clear" and scaled.n > LAPACK_ROWS):
            break
        fill, doubt = np.maximum(expected, 0), change
    return fit
