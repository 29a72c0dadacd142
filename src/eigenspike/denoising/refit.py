"""The one loop: fit the spectrum, then revise the mask, the scaling and the score from what the fit leaves."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.denoising import evenness, wild
from eigenspike.denoising.completion import completed, ridges
from eigenspike.denoising.evened import Evened, Scaling
from eigenspike.denoising.glance import Glance
from eigenspike.denoising.mask import EntryMask
from eigenspike.denoising.noise import NoiseModel
from eigenspike.denoising.records import Components, Settings
from eigenspike.denoising.residual import Panel, Residual
from eigenspike.denoising.score import agree, score_for
from eigenspike.denoising.spectral import Spectral, spectral_fit
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.lanczos import blas_threads_for
from eigenspike.linalg.operator import LowRank

log = logging.getLogger("eigenspike")

# The loop ends when a revision would move the matrix by less than this share of the bulk's standard deviation, in
# norm. That moves the edge by less than its own fluctuations do.
NEGLIGIBLE = 0.3
_MOST_ROUNDS = 12
# The score is only linear near the pilot, so a second pass starts from the first one's fit.
_SCORE_PASSES = 2
# A component with this much of its weight on one row may be that row's diagonal entry.
_ONE_ROW = 0.8


@dataclass(frozen=True, eq=False)
class Revision:
    """What a fit says that the next should be made from."""

    evened: Evened
    change: float  # to the matrix, over the bulk's standard deviation
    doubtful: bool = False  # whether a component may be the noise of a few rows
    correlated: bool = False  # whether many rows share their noise


@dataclass(frozen=True, eq=False)
class Refit:
    spectral: Spectral
    evened: Evened  # what it was made from
    revision: Revision  # the last, which was not worth making unless the rounds ran out
    plain: Spectral  # the fit before any score


def refit(source: Glance, noise: NoiseModel, settings: Settings) -> Refit:
    evened = _first_guess(source, noise)
    fit = plain = _fit(evened, settings)
    passes = _SCORE_PASSES * (settings.refine and noise.independent_entries)
    for _ in range(_MOST_ROUNDS):
        with blas_threads_for(fit.operator):
            if evened.score is None:
                plain, revision = fit, _revision(evened, fit)
            proposal = revision.evened
            if revision.change <= NEGLIGIBLE:
                scored = _scored(replace(proposal, scaling=evened.scaling), fit, evened, settings) if passes else None
                if scored is None:
                    break
                proposal, passes = scored, passes - 1
        candidate = _fit(proposal, settings)
        if proposal.score is not None and not agree(fit.components, candidate.components):
            break
        evened, fit = proposal, candidate
    return Refit(fit, evened, revision, plain)


def _fit(evened: Evened, settings: Settings) -> Spectral:
    stated = evened.source.precision
    precision = replace(stated, step=stated.step * float(np.mean(evened.scaling.total**2)))
    return spectral_fit(*evened.matrix(), evened.noise, evened.scaling.total, precision, settings)


def _first_guess(source: Glance, noise: NoiseModel) -> Evened:
    """The model's own scaling, and the wild entries that need no fit to be seen."""
    matrix = source.matrix
    unknown = matrix.readable and bool(np.isnan(source.diagonal).any())
    mask = EntryMask.of(matrix.n, source.observed, unknown or noise.level is not None)
    nothing, ones = LowRank(np.zeros((matrix.n, 0)), np.zeros(0)), np.ones(matrix.n)
    scaling = Scaling(noise.units(mask, nothing), mask.evening, ones)
    if _has_wild_entries(source):
        entries, largest = Residual(matrix, mask, nothing), source.survey.largest * scaling.total.max() ** 2
        pairs = wild.standing_out(entries, scaling.total, largest, with_diagonal=not mask.hides_diagonal)
        if pairs.size:
            mask = replace(mask, wild=pairs)
            sizes = evenness.RowCorrelations(entries.tamed(mask), scaling.total).group_sizes(pairs)
            scaling = Scaling(noise.units(mask, nothing), mask.evening, sizes**-0.5)
    return Evened(source, noise, scaling, mask, noise.first_pilot(mask))


def _has_wild_entries(source: Glance) -> bool:
    """Holding them out takes a copy. Where most entries are zero, every other one would be wild."""
    return source.matrix.in_memory and not source.mostly_zero


def _revision(evened: Evened, fit: Spectral) -> Revision:
    """First the hidden entries are filled. Only then does the residual show the noise, and the rest is revised."""
    source, scaling, deviation = evened.source, evened.scaling.total, np.sqrt(fit.bulk.variance)
    if fit.verdict in (Verdict.EXACT, Verdict.UNDERSAMPLED, Verdict.SMALL) or not deviation:
        return Revision(evened, 0.0)
    found = fit.components.select(fit.components.weights != 0)
    loudness = evened.scaling.loudness
    mirrored = evenness.mirrored_rows(found.vectors, found.strengths, loudness / np.sqrt(np.mean(loudness**2)))
    alone = (np.sum(found.vectors**2, axis=1) > _ONE_ROW) & (not evened.mask.hides_diagonal)
    doubtful = evenness.resting_on(found.vectors, mirrored | alone)
    if not source.matrix.readable:
        return Revision(evened, 0.0, bool(doubtful.any()))
    revised, leverages, imprint = _filled(evened, fit, found.select(~doubtful))
    if imprint > deviation:
        units = evened.noise.units(revised.mask, revised.pilot)
        return Revision(replace(revised, scaling=replace(evened.scaling, units=units)), imprint / deviation, True)
    residual = revised.residual
    mask, moved = _with_wild_entries(revised, bool(doubtful.any()))
    stubborn = evened.stubborn or (bool(doubtful.any()) and max(moved, imprint) <= NEGLIGIBLE * deviation)
    units = evened.noise.units(mask, revised.pilot)
    even = evened.noise.holds_even(fit.bulk, stubborn)
    even = None if even is None else even and not evened.rescaled
    panel = (
        residual.tamed(mask)
        if source.has_corner and (even is not True or mask.wild.size or not source.mostly_zero)
        else None
    )
    loudness, rescaled = _loudness(revised, panel, units, leverages, even, stubborn)
    sharing, alike, correlated = evened.scaling.sharing, evened.alike, False
    if panel is not None and not source.mostly_zero:
        correlations = evenness.RowCorrelations(panel, units * loudness)
        alike = _union(alike, correlations.alike(np.flatnonzero(mirrored)))
        pairs = _union(alike, mask.wild)
        sharing, correlated = correlations.group_sizes(pairs) ** -0.5, correlations.are_widespread(pairs)
    following = Scaling(units, loudness, sharing)
    # Scaling a row by 1 + ε changes the matrix by about 2ε of its noise's deviation.
    ratios = np.log(following.total / scaling)
    stretch = 2 * float(np.abs(ratios - np.median(ratios) * (evened.noise.level is None)).max())
    mask = replace(mask, hides_diagonal=mask.hides_diagonal or rescaled or bool((sharing < 1).any()))
    revised = replace(revised, scaling=following, mask=mask, rescaled=rescaled, stubborn=stubborn, alike=alike)
    if mask.wild.size == residual.mask.wild.size == 0:
        vars(revised)["residual"] = residual
    return Revision(revised, max(imprint / deviation, moved / deviation, stretch), bool(doubtful.any()), correlated)


def _filled(evened: Evened, fit: Spectral, found: Components) -> tuple[Evened, Array, float]:
    """The next pilot and whether to hide the diagonal; each row's leverage; and the norm of the change to the matrix.

    The imprint of a loud component can pass for further ones. So beyond those that were in the last pilot, only
    the components that stand clear of this fit's imprint go into the next.
    """
    scaling, mask, deviation = evened.scaling.total, evened.mask, np.sqrt(fit.bulk.variance)
    heights = found.eigenvalues - fit.bulk.mean
    ridge, earlier = ridges(heights, fit.bulk.variance), evened.pilot.scaled(scaling)
    pilot = LowRank(found.vectors, heights / (1 + ridge))
    revised = replace(evened, pilot=pilot.scaled(1 / scaling))
    imprint = mask.imprint_norm(pilot - earlier)
    if not mask.hides_diagonal and evened.source.has_corner:
        misfit = wild.diagonal_misfit(revised.residual, scaling)
        if misfit > NEGLIGIBLE * deviation:
            mask, imprint = replace(mask, hides_diagonal=True), max(imprint, misfit)
    trusted: Mask = np.ones(len(heights), bool)
    if imprint > NEGLIGIBLE * deviation:
        sizes, known = np.abs(found.strengths), len(earlier.weights)
        trusted[known:] = sizes[known:] >= min(2 * imprint, sizes[known:].max(initial=0) / 2)
        pilot = LowRank(pilot.vectors[:, trusted], pilot.weights[trusted])
        if trusted.any():
            seen = evened.seen(fit.operator, mask.hides_diagonal, fit.bulk.mean)
            pilot = completed(seen, mask, pilot, ridge[trusted], NEGLIGIBLE * deviation / 10)
        if trusted.all() and mask is evened.mask:
            imprint = mask.imprint_norm(pilot - earlier)
        revised = replace(evened, mask=mask, pilot=pilot.scaled(1 / scaling))
    leverages = np.minimum(pilot.vectors**2 @ (1 / (1 + ridge[trusted])), _ONE_ROW)
    return revised, leverages, imprint if trusted.all() else max(imprint, 1.01 * deviation)


def _with_wild_entries(evened: Evened, suspected: bool) -> tuple[EntryMask, float]:
    """The mask with the entries that are wild beside this pilot, and the norm of what that changes."""
    source, scaling, mask = evened.source, evened.scaling.total, evened.mask
    if not _has_wild_entries(source):
        return mask, 0.0
    signal = np.max(evened.pilot.scaled(scaling).vectors ** 2 @ np.abs(evened.pilot.weights))
    largest = np.inf if suspected or mask.wild.size else source.survey.largest * scaling.max() ** 2 - signal
    pairs = wild.beyond_the_noise(evened.residual, scaling, largest, evened.noise.least_wild)
    rows, columns = np.divmod(np.setxor1d(_keys(pairs, mask.n), _keys(mask.wild, mask.n)), mask.n)
    squares = (evened.residual.entries(rows, columns) * scaling[rows] * scaling[columns]) ** 2
    moved = np.sqrt(np.bincount(np.append(rows, columns), np.tile(squares, 2), 1).max())
    return replace(mask, wild=pairs), float(moved)


def _loudness(
    evened: Evened, panel: Panel | None, units: Array, leverages: Array, even: bool | None, stubborn: bool
) -> tuple[Array, bool]:
    """The scaling beyond the model's units, and whether the residual called for it. Even noise pays nothing."""
    source, expected = evened.source, evened.mask.evening
    if even or (
        even is None and panel is not None and not evenness.is_uneven(panel, units * expected, leverages, not stubborn)
    ):
        return expected, False
    squares = source.matrix.squared() if panel is None else Panel(panel.rows, panel.values**2)
    if squares is None:
        return expected, False
    if panel is None and even is None and not evenness.has_loud_row(units**2 * (squares @ units**2), squares.n):
        return expected, False
    scaling = evenness.even_scaling(squares, units, leverages, regularised=source.mostly_zero)
    return evened.noise.normalised(scaling, units) / units, True


def _scored(settled: Evened, fit: Spectral, fitted: Evened, settings: Settings) -> Evened | None:
    """The matrix with its noise passed through the score, if there is one worth using."""
    source = settled.source
    if fit.verdict is Verdict.EXACT or not _has_wild_entries(source) or settled.mask.observed is not None:
        return None
    components = fit.components
    if fitted.score is not None:
        from eigenspike.denoising.refinement.posterior import with_priors

        components = with_priors(fit, settled.noise, None, np.random.default_rng(settings.rng))[0]
    found = score_for(source.matrix, settled.mask, settled.scaling.total, components)
    return None if found is None else replace(settled, score=found[0], pilot=found[1])


def _keys(pairs: Indices, n: int) -> Indices:
    return np.asarray(pairs[0] * n + pairs[1])


def _union(first: Indices, second: Indices) -> Indices:
    return np.unique(np.hstack([first, second]), axis=1)
