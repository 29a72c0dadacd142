"""From a spectral fit to the posterior means of its components, under priors learned from the matrix."""

import logging
from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.records import Components, Refinement
from eigenspike.denoising.refinement.learning import Belief, first_beliefs
from eigenspike.denoising.refinement.passing import pass_messages
from eigenspike.denoising.refinement.sources import Sources
from eigenspike.denoising.shrinkage import relative_error
from eigenspike.denoising.spectral import Spectral, fixed_signs

log = logging.getLogger("eigenspike")

# A component with less noise than this is exact, as far as a mixture in float64 can tell.
_LEAST_NOISE = 1e-9


def with_priors(
    spectral: Spectral, row_noises: Array | None, rng: np.random.Generator
) -> tuple[Components, Refinement]:
    first = spectral.components
    usable = np.flatnonzero((first.weights != 0) & (first.overlaps < 1 - _LEAST_NOISE))
    if not len(usable):
        return unrefined(first)
    log.info("Learning the components' priors")
    sources = Sources.unmixed(first.vectors[:, usable], first.strengths[usable], first.overlaps[usable])
    beliefs = first_beliefs(sources, row_noises, rng)
    if not beliefs:
        return unrefined(first)
    beliefs = pass_messages(spectral, sources, beliefs, rng)
    sources = sources.mixed_but_for(np.concatenate([belief.members for belief in beliefs]))
    components, record = _assemble(first, usable, sources, beliefs)
    order = components.by_strength()
    return components.select(order), record.select(order)


def unrefined(components: Components, parts: int = 1) -> tuple[Components, Refinement]:
    """The spectral fit, which is the posterior mean under a Gaussian prior. It shares no array with its record."""
    (n, rank), overlaps = components.vectors.shape, components.overlaps
    priors = np.zeros((rank, parts, 3))
    priors[:, 0] = 1, 0, 1
    deviations = np.tile(np.sqrt((1 - overlaps) / n), (n, 1))
    return components, Refinement(
        np.zeros(rank, bool), overlaps.copy(), relative_error(components), deviations, priors, 1.0
    )


def _assemble(
    first: Components, usable: Indices, sources: Sources, beliefs: list[Belief]
) -> tuple[Components, Refinement]:
    vectors, strengths, overlaps = first.vectors.copy(), first.strengths.copy(), first.overlaps.copy()
    vectors[:, usable], strengths[usable] = sources.observed, sources.strengths
    overlaps[usable] = 1 / (1 + np.diag(sources.noise))
    unmixed = replace(first, vectors=vectors, strengths=strengths, weights=strengths * overlaps, overlaps=overlaps)
    record = unrefined(unmixed, max(len(belief.prior.masses) for belief in beliefs))[1]
    for belief in beliefs:
        places = usable[belief.members]
        vectors[:, places], overlaps[places] = belief.mean, belief.overlaps
        record.refined[places] = True
        record.deviations[:, places] = np.sqrt(belief.variance / len(vectors))
        record.priors[places, : len(belief.prior.masses)] = belief.marginals
    signs = fixed_signs(vectors)
    record.priors[:, :, 1] *= signs[:, None]
    vectors *= signs / np.linalg.norm(vectors, axis=0)
    return replace(unmixed, weights=strengths * overlaps), record
