"""Alternate between a fit and all that depends on one: the scales, the fill of the gaps, and the relatives."""

import logging
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising.loop import NEGLIGIBLE, alternate
from eigenspike.denoising.records import Settings
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.lanczos import private_stream
from eigenspike.linalg.stored import QUICK_ROUNDING, Dense
from eigenspike.tables import relatives
from eigenspike.tables.completion import completed, imprint_norm
from eigenspike.tables.decomposition import FEW_LINES, Triplets, decompose, outline
from eigenspike.tables.evened import Evened
from eigenspike.tables.evening import noise_of_lines
from eigenspike.tables.outline import loud_part
from eigenspike.tables.records import NO_RELATIVES, Relatives
from eigenspike.tables.scaled import DENSE_GRAM, Gram, padded
from eigenspike.tables.sources import Source
from eigenspike.tables.stores import Pair, Streamed, divided

log = logging.getLogger("eigenspike")

# Sums in float32 keep three digits of a residual whose variance is this share of the whole.
_LEAST_SINGLE_RESIDUAL = 1e-3
# A change in a component's relative error that is not worth another fit.
_NEGLIGIBLE_ERROR = 0.005


@dataclass(frozen=True, eq=False)
class Refit:
    evened: Evened
    triplets: Triplets
    settled: bool
    relatives: Relatives


@dataclass(frozen=True, eq=False)
class _Round:
    evened: Evened
    relatives: Relatives
    compared: Mask  # the rows that have been searched for relatives
    noisy: Pair | None = None  # the share of each line's squares that the last fit took for noise

    @property
    def noises(self) -> Pair:
        """The most that noise can add to each line's squares before centring, on the shorter side and the longer."""
        evened = self.evened
        short, long = (
            evened.table.squares[axis] * (self.noisy[axis] if self.noisy else 1 / (1 - evened.centring(axis)))
            for axis in (evened.short, 1 - evened.short)
        )
        return short, long


def refit(source: Source, evened: Evened, settings: Settings) -> Refit:
    def fit(state: _Round) -> Triplets:
        log.info("Finding the singular values")
        evened = state.evened.filled()
        return decompose(evened.table, state.noises, evened.noise, settings)

    first = _Round(evened, NO_RELATIVES, np.zeros(source.shape[0], bool))
    if min(evened.counts) > DENSE_GRAM:
        first = _after_outlines(first, source, settings)
    elif min(evened.counts) >= FEW_LINES and not source.is_small and not evened.store.has_gaps:
        first = replace(first, evened=_short_side_evened(evened, settings))
    state, triplets, _, settled = alternate(first, fit, partial(_revision, source))
    return Refit(state.evened.filled(), triplets, settled, state.relatives)


def _after_outlines(first: _Round, source: Source, settings: Settings) -> _Round:
    """A head start for Lanczos, from fits that cost a third as much. New scales alone are left for it to check."""

    def revise(state: _Round, triplets: Triplets) -> tuple[_Round, float]:
        revised, change = _revision(source, state, triplets) if triplets.rank else (state, 0.0)
        if change <= NEGLIGIBLE:
            return replace(revised, evened=state.evened), 0.0
        return revised, change if np.isinf(change) or state.evened.store.has_gaps else 0.0

    return alternate(
        first, lambda state: outline(state.evened.filled().table, state.evened.noise, settings), revise
    ).revision


def _short_side_evened(evened: Evened, settings: Settings) -> Evened:
    """A head start for LAPACK. The shorter side's scales follow from the Gram matrix, with no pass over the table."""

    def fit(evened: Evened) -> tuple[Array, Array]:
        gram = Gram(evened.table)
        matrix = gram.to_dense()
        spectrum = loud_part(Dense(matrix), matrix.trace(), gram.ratio, 2, private_stream(settings.rng))
        loud, squares = np.flatnonzero(spectrum.converged), matrix.diagonal()
        return noise_of_lines(
            squares, spectrum.vectors(loud), spectrum.values[loud], max(evened.counts), evened.centring(gram.axis)
        ), squares

    if evened.short not in evened.noise.measured:
        return evened
    return alternate(evened, fit, lambda state, sums: state.measured(state.short, *sums)).state


def _revision(source: Source, state: _Round, triplets: Triplets) -> tuple[_Round, float]:
    """The next round, and how far it is from this one. A change of store or of rows always calls for another fit."""
    evened, found = state.evened, triplets.first(triplets.rank)
    if _too_rounded(evened, found):
        precise = Streamed(source, evened.coding, evened.store.has_gaps)
        again = Evened.first_guess(precise, evened.coding, evened.noise, evened.kept, evened.floors)
        return _Round(again, state.relatives, state.compared), np.inf
    if triplets.verdict is Verdict.EXACT:
        return state, 0.0
    if evened.noise.related and (state := _without_relatives(state, source, found)).evened is not evened:
        return state, np.inf
    revised, squares, changes = evened, evened.table.squares, [0.0]
    noises = [_noises(evened, found, axis) for axis in (0, 1)]
    for axis in evened.noise.measured:  # An axis that would hardly change stays as it is: even noise pays nothing.
        proposal, change = revised.measured(axis, noises[axis], squares[axis])
        if source.is_small:  # In a large table, a component whose error matters is too faint to move the scales.
            change = max(change, _bias(evened, proposal, found, axis))
        revised, changes = proposal if change > NEGLIGIBLE else revised, [*changes, change]
    rows, columns = (
        np.minimum(divided(noises[axis], squares[axis]), 1 / (1 - evened.centring(axis))) for axis in (0, 1)
    )
    before, state = state.noises[0].max(), replace(state, noisy=(rows, columns))
    if min(evened.counts) < FEW_LINES and before:  # The known edge comes down as more of the variance is explained.
        changes.append((1 - state.noises[0].max() / before) / np.sqrt(min(evened.counts) / max(evened.counts)))
    if evened.store.has_gaps:
        factors, change = _fill(evened, found)
        revised, changes = replace(revised, factors=factors), [*changes, change]
    return replace(state, evened=revised), max(changes)


def _bias(evened: Evened, revised: Evened, found: Triplets, axis: int) -> float:
    """The cost of keeping the old variances where a component is large, on the scale of the loop's changes.

    Shrinkage takes the noise along a component to be the average. A share δ more or less moves its error by about δ
    times itself.
    """
    kept = evened.kept[axis]
    logs = np.log(revised.variances[axis][kept] / evened.variances[axis][kept])
    if not np.ptp(logs):
        return 0.0
    moves = np.abs((logs - logs.mean()) @ found.vectors[axis] ** 2) * (1 - found.overlaps.prod(axis=0))
    return float(NEGLIGIBLE * moves.max(initial=0.0) / _NEGLIGIBLE_ERROR)


def _noises(evened: Evened, found: Triplets, axis: int) -> Array:
    return noise_of_lines(
        evened.table.squares[axis],
        found.vectors[axis],
        found.eigenvalues,
        evened.counts[1 - axis],
        evened.centring(axis),
    )


def _too_rounded(evened: Evened, found: Triplets) -> bool:
    """Whether packing's steps, or sums in float32, come near the noise of some column."""
    if not evened.store.rounded or evened.noise.packs_exactly(evened.coding, evened.store.step):
        return False
    noises = _noises(evened, found, 1)
    variances = noises / evened.counts[0] * evened.variances[1][evened.kept[1]] * np.median(evened.variances[0])
    coarse = evened.store.step**2 / 12 > QUICK_ROUNDING**2 * variances.min()
    return bool(coarse or np.min(divided(noises, evened.table.squares[1])) < _LEAST_SINGLE_RESIDUAL)


def _without_relatives(state: _Round, source: Source, found: Triplets) -> _Round:
    evened, known = state.evened, state.relatives
    rows = relatives.suspects(found.vectors[0], evened.kept[0])
    if state.compared[rows].all():
        return state
    compared = state.compared.copy()
    compared[rows] = True
    pairs, kinships = relatives.related_pairs(source, rows, evened.kept[1])
    held = relatives.to_hold_out(pairs)
    # Where most are related, as in a breeding line, that is the structure there is to find.
    if not 0 < len(held) <= (evened.counts[0] - len(known.held_out)) * 2 / 3 - 1:
        return replace(state, compared=compared)
    known = Relatives(
        np.hstack([known.pairs, pairs]), np.append(known.kinships, kinships), np.union1d(known.held_out, held)
    )
    return _Round(evened.without(held), known, compared)


def _fill(evened: Evened, found: Triplets) -> tuple[Pair, float]:
    """The next offset and fill, and the change that they make, in the bulk's deviations.

    Gaps imprint a loud component on the table, and the imprint can pass for further components. So beyond those that
    were in the last fill, only those go in that are too large to be the imprint of the first one left.
    """
    known, imprint = evened.factors[0].shape[1] - 1, np.sqrt(evened.coverage.missing)
    waiting = found.strengths[known:]
    count = min(known, found.rank) + np.count_nonzero(waiting >= min(2 * imprint, 1 / 2) * waiting.max(initial=0))
    start, precisions, ridges = _start(evened, found)
    unit = found.bulk.variance**0.25 or np.inf
    if not known:  # A few gaps at random, as most genotypes have, leave no imprint that is worth a fill.
        signal = start[0], np.column_stack([evened.drift, start[1][:, 1:]])
        if imprint_norm(evened.store, evened.coverage, evened.scales, signal) < NEGLIGIBLE * unit / 2:
            return evened.factors, 0.0
    start, ridges = ([each[..., : count + 1] for each in pair] for pair in (start, ridges))
    factors = completed(evened.store, start, precisions, ridges, evened.noise.sized)
    change = [np.hstack([factors[axis], (-1) ** axis * evened.factors[axis]]) for axis in (0, 1)]
    grams = [(block.T * evened.gains[axis] ** 2) @ block for axis, block in enumerate(change)]
    moved = np.sqrt(max(np.sum(grams[0] * grams[1]), 0) + np.sum(found.strengths[count:] ** 2))
    return factors, float(imprint * moved / unit)


def _start(evened: Evened, found: Triplets) -> tuple[list[Array], list[Array], list[Array]]:
    """For each axis: the offset and the shrunk components as a factor; the lines' precisions; and the ridges that
    Gaussian priors put on the factor's columns."""
    offset, start, precisions, ridges = (evened.factors[0][:, 0], evened.levels), [], [], []
    for axis, kept in enumerate(evened.kept):
        signal = padded(found.vectors[axis] * np.sqrt(found.strengths * found.overlaps[axis]), kept)
        start.append(np.column_stack([offset[axis], divided(signal, evened.gains[axis][:, None])]))
        precisions.append(divided(kept.astype(np.float64), evened.variances[axis]))
        priors = precisions[axis] @ start[axis][:, 1:] ** 2 / kept.sum() / found.overlaps[axis]
        ridges.append(np.append(1e-12, found.level / priors))
    return start, precisions, ridges
