"""From a spectral fit to the posterior means of its components, under priors learned from the matrix."""

import logging
from dataclasses import replace

import numpy as np

from eigenspike.arrays import Indices
from eigenspike.denoising.noise import NoiseModel
from eigenspike.denoising.records import Components, Refinement
from eigenspike.denoising.refinement.learning import Belief, first_beliefs
from eigenspike.denoising.refinement.passing import pass_messages
from eigenspike.denoising.refinement.sizes import RowSizes
from eigenspike.denoising.refinement.sources import Sources
from eigenspike.denoising.shrinkage import Spectral
from eigenspike.denoising.units import fixed_signs

log = logging.getLogger("eigenspike")

# A component with less noise than this is exact, as far as a mixture in float64 can tell.
_LEAST_NOISE = 1e-9


def with_priors(
    spectral: Spectral, noise: NoiseModel, rows: RowSizes | None, rng: np.random.Generator
) -> tuple[Components, Refinement]:
    first = spectral.components
    usable = np.flatnonzero((first.weights != 0) & (first.overlaps < 1 - _LEAST_NOISE))
    if not len(usable):
        return unrefined(first, rows)
    log.info("Learning the components' priors")
    sources = Sources.unmixed(first.vectors[:, usable], first.strengths[usable], first.overlaps[usable])
    beliefs = first_beliefs(sources, rows or RowSizes.even(len(first.vectors)), rng)
    if not beliefs:
        return unrefined(first, rows)
    beliefs = pass_messages(spectral, noise.gains(sources.eigenstrengths, spectral.bulk), sources, beliefs, rng)
    sources = sources.mixed_but_for(np.concatenate([belief.members for belief in beliefs]))
    components, record = _assemble(first, usable, sources, rows, beliefs)
    order = components.by_strength()
    return components.select(order), record.select(order)


def unrefined(components: Components, rows: RowSizes | None, parts: int = 1) -> tuple[Components, Refinement]:
    """The posterior mean under a Gaussian prior. If the rows are alike, that is the spectral fit itself."""
    (n, rank), overlaps = components.vectors.shape, components.overlaps.copy()
    priors = np.zeros((rank, parts, 3))
    priors[:, 0] = 1, 0, 1
    deviations = np.tile(np.sqrt((1 - overlaps) / n), (n, 1))
    if rows is not None:
        live, vectors = overlaps > 0, components.vectors.copy()
        mean, variance = rows.linear(vectors[:, live] * np.sqrt(n / overlaps[live]), 1 / overlaps[live] - 1)
        known = np.sum(mean**2, axis=0)
        vectors[:, live], deviations[:, live] = mean / np.sqrt(known), np.sqrt(variance / n)
        overlaps[live] = known / (known + variance.sum(axis=0))
        components = replace(components, vectors=vectors, weights=components.strengths * overlaps, overlaps=overlaps)
    return components, Refinement(
        np.zeros(rank, bool), overlaps.copy(), components.relative_error, deviations, priors, 1.0
    )


def _assemble(
    first: Components, usable: Indices, sources: Sources, rows: RowSizes | None, beliefs: list[Belief]
) -> tuple[Components, Refinement]:
    vectors, strengths, overlaps = first.vectors.copy(), first.strengths.copy(), first.overlaps.copy()
    vectors[:, usable] = sources.observed / np.linalg.norm(sources.observed, axis=0)
    strengths[usable], overlaps[usable] = sources.strengths, 1 / (1 + np.diag(sources.noise))
    unmixed = replace(first, vectors=vectors, strengths=strengths, weights=strengths * overlaps, overlaps=overlaps)
    unmixed, record = unrefined(unmixed, rows, max(len(belief.prior.masses) for belief in beliefs))
    vectors, overlaps = unmixed.vectors, unmixed.overlaps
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
