"""From a fit to the next pilot, mask and scaling."""

from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.denoising import evenness, wild
from eigenspike.denoising.completion import completed, shrunk_pilot
from eigenspike.denoising.evened import Evened, Scaling
from eigenspike.denoising.glance import Glance
from eigenspike.denoising.loop import NEGLIGIBLE
from eigenspike.denoising.mask import EntryMask, joined, unshared
from eigenspike.denoising.noise import NoiseModel
from eigenspike.denoising.records import Components
from eigenspike.denoising.residual import Panel, Residual
from eigenspike.denoising.shrinkage import Spectral
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.operator import LowRank, Operator

# So many of the rows that doubtful components rest on are searched for shared noise.
_SUSPECTS = 100


@dataclass(frozen=True, eq=False)
class Findings:
    """What the residual of a fit showed."""

    wild: Indices
    doubtful: bool = False  # whether a component may be the noise of a few rows
    correlated: bool = False  # whether many rows share their noise


def first_guess(source: Glance, noise: NoiseModel) -> Evened:
    """The model's own scaling, and the wild entries that need no fit to be seen."""
    matrix = source.matrix
    unknown = matrix.readable and bool(np.isnan(source.diagonal).any())
    mask = EntryMask.of(matrix.n, source.observed, unknown or noise.level is not None)
    pilot, sharing = noise.first_pilot(mask), np.ones(matrix.n)
    if source.is_dense:
        scaling = noise.units(mask, pilot) * mask.evening
        # A similarity's entries stand out from their usual value, which may be far from zero.
        usual = source.usual_entry(scaling)
        entries = Residual(matrix, mask, LowRank(1 / scaling[:, None], np.array([usual])))
        pairs = wild.standing_out(entries, scaling, source.survey.largest * scaling.max() ** 2 + abs(usual))
        # Where most variables come in small groups, as the items of a questionnaire do, those groups are the signal.
        if pairs.size and (2 * len(np.unique(pairs)) <= matrix.n or source.is_centred):
            mask = replace(mask, wild=pairs)
            pilot = noise.first_pilot(mask)
            pilot = pilot if len(pilot.weights) else entries.pilot
            sharing = evenness.RowCorrelations(entries.tamed(mask), scaling).group_sizes(pairs) ** -0.5
    return Evened(source, noise, Scaling(noise.units(mask, pilot), mask.evening, sharing), mask, pilot)


def revise(evened: Evened, fit: Spectral) -> tuple[Evened, Findings, float]:
    """What to fit next, what was found, and the norm of the change over the bulk's deviation."""
    deviation = float(np.sqrt(fit.bulk.variance))
    if fit.verdict in (Verdict.EXACT, Verdict.UNDERSAMPLED, Verdict.SMALL) or not deviation:
        return evened, Findings(evened.mask.wild), 0.0
    found = fit.components.select(fit.components.weights != 0)
    alone = evenness.absorbed_rows(found.vectors, evened.scaling.loudness) & (evened.noise.level is None)
    doubtful = evenness.resting_on(found.vectors, alone)
    doubtful |= evenness.mirror_images(found.vectors, found.strengths, evened.scaling.loudness)
    findings = Findings(evened.mask.wild, bool(doubtful.any()))
    if not evened.source.matrix.readable:
        return evened, findings, 0.0
    filled, leverages, imprint = _filled(evened, fit, found.select(~doubtful))
    if np.isinf(imprint) and not findings.doubtful:  # Components that are not yet in the pilot would pass for noise.
        scaling = replace(evened.scaling, units=evened.noise.units(filled.mask, filled.pilot))
        return replace(filled, scaling=scaling), findings, imprint
    mask, moved = _with_wild_entries(filled, findings.doubtful)
    change = max(imprint, moved) / deviation
    stubborn = evened.stubborn or (findings.doubtful and change <= NEGLIGIBLE)
    panel = filled.residual.tamed(mask) if evened.source.has_corner else None
    revised = _rescaled(replace(filled, mask=mask, stubborn=stubborn), fit, filled.residual, panel, leverages)
    if panel is not None and not evened.source.mostly_zero:
        heaviest = np.argsort(-np.sum(found.vectors[:, doubtful] ** 2, axis=1))[: _SUSPECTS * findings.doubtful]
        revised, correlated = _regrouped(revised, panel, np.sort(heaviest))
        findings = replace(findings, correlated=correlated)
    # Scaling a row by 1 + ε changes the matrix by about 2ε of the noise's deviation.
    stretch = 2 * float(np.abs(np.log(revised.scaling.total / evened.scaling.total)).max())
    return revised, replace(findings, wild=mask.wild), max(change, stretch)


def _filled(evened: Evened, fit: Spectral, found: Components) -> tuple[Evened, Array, float]:
    """The next pilot and whether to hide the diagonal, each row's leverage, and the norm of the change."""
    scaling, mask, tolerance = evened.scaling.total, evened.mask, NEGLIGIBLE * float(np.sqrt(fit.bulk.variance))
    earlier, misfit = evened.pilot.scaled(scaling), 0.0
    pilot, ridge = shrunk_pilot(found, fit.bulk)
    revised = replace(evened, pilot=pilot.scaled(1 / scaling))
    if not mask.hides_diagonal and evened.source.has_corner:
        misfit = wild.diagonal_misfit(revised.residual, scaling)
        mask = replace(mask, hides_diagonal=True) if misfit > tolerance else mask
    if mask.hides_diagonal or mask.wild.size:
        waiting = False
        if (imprint := max(mask.imprint_norm(pilot - earlier), misfit)) > tolerance and len(ridge):
            clear = _clear_of_imprint(np.abs(found.strengths), len(earlier.weights), imprint)
            pilot, ridge = shrunk_pilot(found.select(clear), fit.bulk)
            seen = evened.seen(fit.operator, mask.hides_diagonal, fit.bulk.mean)
            pilot, waiting = completed(seen, mask, pilot, ridge, tolerance / 10), not clear.all()
        misfit = np.inf if waiting else max(mask.imprint_norm(pilot - earlier), misfit)
        revised = replace(evened, mask=mask, pilot=pilot.scaled(1 / scaling))
    return revised, np.minimum(pilot.vectors**2 @ (1 / (1 + ridge)), evenness.ONE_ROW), misfit


def _clear_of_imprint(sizes: Array, known: int, imprint: float) -> Mask:
    """Which components to trust, after so many known ones. The imprint of a loud one can pass for further ones."""
    return np.asarray((np.arange(len(sizes)) < known) | (sizes >= min(2 * imprint, sizes[known:].max(initial=0) / 2)))


def _with_wild_entries(evened: Evened, suspected: bool) -> tuple[EntryMask, float]:
    """The mask with the entries that are wild beside this pilot, and the norm of what that changes."""
    source, scaling, mask = evened.source, evened.scaling.total, evened.mask
    if not source.is_dense:
        return mask, 0.0
    signal = np.max(evened.pilot.scaled(scaling).vectors ** 2 @ np.abs(evened.pilot.weights))
    largest = np.inf if suspected or mask.wild.size else source.survey.largest * scaling.max() ** 2 - signal
    pairs = wild.beyond_the_noise(evened.residual, scaling, largest, evened.noise.least_wild)
    rows, columns = unshared(pairs, mask.wild)
    squares = (evened.residual.entries(rows, columns) * scaling[rows] * scaling[columns]) ** 2
    return replace(mask, wild=pairs), float(
        np.sqrt(np.bincount(np.append(rows, columns), np.tile(squares, 2), 1).max())
    )


def _rescaled(evened: Evened, fit: Spectral, residual: Residual, panel: Panel | None, leverages: Array) -> Evened:
    """With the model's units, and beyond them whatever the residual calls for. Even noise pays nothing."""
    source, noise, mask = evened.source, evened.noise, evened.mask
    units = noise.units(mask, evened.pilot)
    squares = _uneven_squares(evened, fit, residual, panel, units * mask.evening, leverages)
    if squares is None:
        return replace(evened, scaling=replace(evened.scaling, units=units, loudness=mask.evening), rescaled=False)
    scaling = noise.normalised(evenness.even_scaling(squares, units, leverages, source.mostly_zero), units)
    loudness = evenness.held_back(scaling / units, evened.scaling.loudness, leverages)
    return replace(
        evened,
        scaling=replace(evened.scaling, units=units, loudness=loudness),
        mask=replace(mask, hides_diagonal=True),
        rescaled=True,
    )


def _uneven_squares(
    evened: Evened, fit: Spectral, residual: Residual, panel: Panel | None, expected: Array, leverages: Array
) -> Operator | None:
    """The squared residuals, if they are uneven under the expected scaling."""
    matrix, even = evened.source.matrix, evened.noise.holds_even(fit.bulk, evened.stubborn)
    if even and not evened.rescaled:  # A fit that was evened out says nothing for the model's units.
        return None
    if panel is None:  # A sparse matrix is nearly its own residual.
        squares = matrix.squared()
        if squares is None or even is not None:
            return squares
        return squares if evenness.has_loud_row(expected**2 * (squares @ expected**2), matrix.n) else None
    if even is None and not evenness.is_uneven(panel, expected, leverages, capped=not evened.stubborn):
        return None
    # A panel misjudges rows whose noise lies in a few large entries.
    if len(panel.rows) < matrix.n and matrix.in_memory and (evened.stubborn or even is not None):
        return residual.squares(evened.mask, expected)
    return Panel(panel.rows, panel.values**2)


def _regrouped(evened: Evened, panel: Panel, suspects: Indices) -> tuple[Evened, bool]:
    """With each group of rows that share their noise scaled to count as one; and whether many more share theirs."""
    correlations = evenness.RowCorrelations(panel, evened.scaling.units * evened.scaling.loudness)
    alike = joined(evened.alike, correlations.alike(suspects))
    pairs = joined(alike, evened.mask.wild)
    sharing = correlations.group_sizes(pairs) ** -0.5
    mask = replace(evened.mask, hides_diagonal=True) if (sharing < 1).any() else evened.mask
    revised = replace(evened, scaling=replace(evened.scaling, sharing=sharing), mask=mask, alike=alike)
    return revised, correlations.are_widespread(pairs)
