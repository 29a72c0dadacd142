"""Go past the spectral fit: hold out wild entries, use the law of the noise's entries, and learn each prior."""

import logging
from dataclasses import dataclass, fields, replace

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.records import Bulk, Components, Refinement, Settings, WildEntries
from eigenspike.denoising.refinement.learning import Belief
from eigenspike.denoising.refinement.passing import pass_messages
from eigenspike.denoising.refinement.score import apply_score
from eigenspike.denoising.refinement.wild import NO_WILD_ENTRIES, hold_out
from eigenspike.denoising.shrinkage import relative_error
from eigenspike.denoising.spectral import Spectral
from eigenspike.linalg.stored import Stored

log = logging.getLogger("eigenspike")

# With fewer rows than this, neither the entries of a component nor those of the noise show their law.
FEWEST_ROWS = 50
# A component with less noise than this is exact, as far as float64 can fit a mixture to it.
_LEAST_NOISE = 1e-9


@dataclass(frozen=True, eq=False)
class Refined:
    """The signal Σ weightᵢ·vᵢvᵢᵀ. The bulk and verdict are those of the matrix as the entrywise steps left it."""

    components: Components
    bulk: Bulk
    verdict: str
    relative_error: float
    refinement: Refinement
    wild: WildEntries


def refine(matrix: Stored | None, spectral: Spectral, settings: Settings) -> Refined:
    """Improve on the spectral fit wherever the evidence allows. Without a matrix, the entrywise steps are skipped."""
    rng = np.random.default_rng(settings.rng)
    settings = replace(settings, kind=spectral.kind)
    possible = spectral.operator.n >= FEWEST_ROWS and spectral.verdict != "exact"
    plain, wild, information = spectral, NO_WILD_ENTRIES, 1.0
    if possible and matrix is not None and matrix.in_memory:
        matrix, plain, wild = hold_out(matrix, spectral, settings, rng)
        # A covariance's entries are averages: Gaussian, but for their scale, and not independent.
        additive = spectral.kind == "additive" and plain.verdict != "exact"
        spectral, information = apply_score(matrix, plain, settings, rng) if additive else (plain, 1.0)
    components, refinement = _with_priors(spectral, possible, rng)
    if information > 1:
        before = _matching_overlaps(plain.components, components)
        refinement = replace(refinement, refined=components.weights != 0, spectral_overlaps=before)
    unrefined = replace(
        components, weights=components.strengths * refinement.spectral_overlaps, overlaps=refinement.spectral_overlaps
    )
    refinement = replace(refinement, spectral_error=relative_error(unrefined), information=information)
    return Refined(components, spectral.bulk, spectral.verdict, relative_error(components), refinement, wild)


def _with_priors(spectral: Spectral, possible: bool, rng: np.random.Generator) -> tuple[Components, Refinement]:
    first = spectral.components
    n, rank = first.vectors.shape
    vectors, strengths, overlaps = first.vectors.copy(), first.strengths.copy(), first.overlaps.copy()
    usable = np.flatnonzero(possible & (first.weights != 0) & (overlaps < 1 - _LEAST_NOISE))
    beliefs: list[Belief] = []
    if len(usable):
        log.info("Learning the components' priors")
        sources, beliefs = pass_messages(spectral, usable, rng)
    if beliefs:
        vectors[:, usable], strengths[usable] = sources.observed, sources.strengths
        overlaps[usable] = 1 / (1 + sources.noises)
    before, refined = overlaps.copy(), np.zeros(rank, bool)
    deviations = np.tile(np.sqrt((1 - overlaps) / n), (n, 1))
    priors = np.zeros((rank, max((len(belief.prior.masses) for belief in beliefs), default=1), 3))
    priors[:, 0] = 1, 0, 1
    for belief in beliefs:
        places = usable[belief.members]
        vectors[:, places], overlaps[places], refined[places] = belief.mean, belief.overlaps, True
        deviations[:, places] = np.sqrt(belief.variance / n)
        priors[places, : len(belief.prior.masses)] = belief.marginals
    if beliefs:
        signs = np.where(np.sum(vectors**3, axis=0) < 0, -1, 1)
        vectors *= signs / np.linalg.norm(vectors, axis=0)
        priors[:, :, 1] *= signs[:, None]
    order = np.argsort(-np.abs(strengths), kind="stable")
    strengths, overlaps = strengths[order], overlaps[order]
    components = replace(
        first, vectors=vectors[:, order], strengths=strengths, weights=strengths * overlaps, overlaps=overlaps
    )
    return components, Refinement(refined[order], before[order], 0.0, deviations[:, order], priors[order], 1.0)


def _matching_overlaps(earlier: Components, later: Components) -> Array:
    """For each later component, the overlap of the earlier ones that it resembles; 0 if it was not found before."""
    resemblance = (later.vectors.T @ earlier.vectors) ** 2 * (earlier.weights != 0)
    total = resemblance.sum(axis=1)
    return np.where(total > 0.1, resemblance @ earlier.overlaps / np.maximum(total, 0.1), 0.0)
