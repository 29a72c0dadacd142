"""Go past the spectral fit: hold out wild entries, use the law of the noise's entries, and learn each prior."""

from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import NO_WILD_ENTRIES, Bulk, Components, Refinement, Settings, WildEntries
from eigenspike.denoising.refinement.posterior import unrefined, with_priors
from eigenspike.denoising.refinement.residual import Residual
from eigenspike.denoising.refinement.score import apply_score
from eigenspike.denoising.refinement.wild import hold_out
from eigenspike.denoising.shrinkage import relative_error
from eigenspike.denoising.spectral import Spectral
from eigenspike.linalg.stored import Stored

# With fewer rows than this, neither the entries of a component nor those of the noise show their law.
_FEWEST_ROWS = 50


@dataclass(frozen=True, eq=False)
class Refined:
    """The signal Σ weightᵢ·vᵢvᵢᵀ. The bulk and verdict are those of the matrix as the entrywise steps left it."""

    components: Components
    refinement: Refinement
    bulk: Bulk
    verdict: str
    wild: WildEntries
    relative_error: float


def refine(matrix: Stored | None, spectral: Spectral, settings: Settings) -> Refined:
    """Improve on the spectral fit wherever the evidence allows. Without a matrix, the entrywise steps are skipped."""
    rng = np.random.default_rng(settings.rng)
    if spectral.operator.n < _FEWEST_ROWS or spectral.verdict == "exact":
        return _result(*unrefined(spectral.components), spectral, NO_WILD_ENTRIES)
    if matrix is None or not matrix.in_memory:
        return _result(*with_priors(spectral, None, rng), spectral, NO_WILD_ENTRIES)
    settings, seed = replace(settings, kind=spectral.kind), int(rng.integers(2**32))
    matrix, plain, wild = hold_out(matrix, spectral, settings, seed)
    spectral, information = plain, 1.0
    # A covariance's entries are averages: Gaussian but for their scale, and not independent.
    if plain.kind == "additive" and plain.verdict != "exact":
        matrix, spectral, information = apply_score(matrix, plain, wild, settings, seed)
    components, refinement = with_priors(spectral, Residual.of(matrix, spectral.components).row_noises(), rng)
    if spectral is not plain:
        overlaps = _earlier_overlaps(plain.components, components)
        error = relative_error(replace(components, weights=components.strengths * overlaps, overlaps=overlaps))
        refinement = replace(refinement, spectral_overlaps=overlaps, spectral_error=error, information=information)
    return _result(components, refinement, spectral, wild)


def _result(components: Components, refinement: Refinement, spectral: Spectral, wild: WildEntries) -> Refined:
    error = relative_error(components)
    if refinement.refined.any():
        error = max(error, min(_strengths_error(components, spectral), refinement.spectral_error))
    return Refined(components, refinement, spectral.bulk, spectral.verdict, wild, error)


def _strengths_error(components: Components, spectral: Spectral) -> float:
    """The relative error that is left when the vectors are exact: uᵀYu has a variance of 2/n times the bulk's."""
    bulk, strengths = spectral.bulk, components.strengths[components.weights != 0]
    gains = 1 + strengths / bulk.mean if spectral.kind == "covariance" else np.ones(len(strengths))
    return float(2 * bulk.variance / spectral.operator.n * (gains @ gains) / (strengths @ strengths))


def _earlier_overlaps(earlier: Components, later: Components) -> Array:
    """For each later component, the overlap of the earlier ones that it resembles; 0 if it was not found before."""
    resemblance = (later.vectors.T @ earlier.vectors) ** 2 * (earlier.weights != 0)
    total = resemblance.sum(axis=1)
    found = (total > 0.1) & (later.weights != 0)
    return np.asarray(found * (resemblance @ earlier.overlaps) / np.where(found, total, 1))
