"""The record of a fit, in the input's own rows and units."""

from dataclasses import replace

import numpy as np

from eigenspike.arrays import Indices, Mask
from eigenspike.denoising import units
from eigenspike.denoising.claims import cautious
from eigenspike.denoising.intake import Given
from eigenspike.denoising.records import Components, Denoised, Refinement, Settings, WildEntries
from eigenspike.denoising.refinement.posterior import unrefined
from eigenspike.denoising.refit import Refit
from eigenspike.denoising.verdict import Verdict
from eigenspike.denoising.wild import LARGEST_FAMILY
from eigenspike.labelled import Labels
from eigenspike.linalg.lanczos import private_stream

# Noise on the other rows makes the support of a component this many times that of its truth.
_FAMILY_SUPPORT = 1.5


def record_of(
    given: Given,
    labels: Labels | None,
    settings: Settings,
    fitted: Refit,
    verdict: Verdict,
    components: Components,
    refinement: Refinement,
) -> Denoised:
    """From the components of the scaled, distinct rows."""
    noise, scaling, places = fitted.evened.noise, fitted.evened.scaling.total, given.places
    floor, sampling = _finite_size_errors(fitted, components, refinement)
    if len(scaling) < len(places) or (scaling != 1).any():
        components, refinement = units.unscaled(components, refinement, scaling, places)
        if fitted.spectral.verdict in (Verdict.EXACT, Verdict.UNDERSAMPLED):
            components = units.diagonalised(components)
    if verdict is not Verdict.CLEAR:
        components, refinement = cautious(components, refinement, fitted.spectral.bulk, verdict)
    rows, columns = units.wild_pairs(fitted.findings.wild, places, noise.level == 1)
    kept = np.flatnonzero(~_are_families(components, np.union1d(rows, columns)))[: settings.rank]
    components, refinement = _padded(components.select(kept), refinement.select(kept), settings.rank or 0)
    plain = replace(components, overlaps=refinement.spectral_overlaps)
    spectral_error = replace(plain, weights=plain.strengths * plain.overlaps).relative_error
    refinement = replace(refinement, spectral_error=spectral_error + sampling)
    return Denoised(
        kind=noise.kind,
        verdict=verdict,
        false_alarm=float(settings.false_alarm),
        labels=labels,
        components=components,
        relative_error=max(components.relative_error, min(floor, spectral_error)) + sampling,
        bulk=fitted.spectral.bulk,
        scaling=np.where(places >= 0, scaling[places], 0.0),
        missing=given.missing,
        wild=WildEntries(rows, columns, given.matrix.entries(rows, columns) if len(rows) else np.zeros(0)),
        refinement=refinement if settings.refine and noise.learns_priors else None,
        fingerprint=given.fingerprint,
        n_samples=settings.n_samples and float(settings.n_samples),
        noise_level=settings.noise_level and float(settings.noise_level),
    )


def _finite_size_errors(fitted: Refit, components: Components, refinement: Refinement) -> tuple[float, float]:
    """Relative errors that vanish at large n: what refinement cannot go below, and what few samples add.

    Under additive noise the error within the span shows only once a learned prior has removed the rest.
    """
    spectral, found = fitted.spectral, components.select(components.weights != 0)
    gains = fitted.evened.noise.gains(found.strengths, spectral.bulk)
    even, loud = (spectral.error_within_span(found.strengths, each * found.overlaps) for each in (1.0, gains))
    return even * bool(refinement.refined.any()), max(loud - even, 0.0)


def _are_families(components: Components, related: Indices) -> Mask:
    """The components that rest on about as few rows as a family has, and mostly on rows with wild entries.

    Relatives too distant to be wild themselves make these.
    """
    few = components.support <= _FAMILY_SUPPORT * LARGEST_FAMILY
    minority = 2 * len(related) < len(components.vectors) and len(components.vectors) >= 10 * LARGEST_FAMILY
    return np.asarray(few & minority & (np.sum(components.vectors[related] ** 2, axis=0) > 1 / 2))


def _padded(components: Components, refinement: Refinement, rank: int) -> tuple[Components, Refinement]:
    """With directions of no weight added, if more were asked for than the distinct rows or the outliers gave."""
    n, found = components.vectors.shape
    if found >= rank:
        return components, refinement
    spare = np.linalg.qr(np.hstack([components.vectors, private_stream(0).standard_normal((n, rank - found))]))[0]
    zeros = np.zeros(rank - found)
    extra = unrefined(
        Components(spare[:, found:], zeros, zeros, zeros, zeros, zeros + 1), None, refinement.priors.shape[1]
    )
    return components.joined(extra[0]), refinement.joined(extra[1])
