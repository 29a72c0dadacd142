"""Alternate between a fit and all that depends on one: the scales, the fill of the gaps, and the relatives."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising.loop import NEGLIGIBLE, alternate
from eigenspike.denoising.records import Settings
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.stored import QUICK_ROUNDING
from eigenspike.tables import relatives
from eigenspike.tables.completion import completed
from eigenspike.tables.decomposition import FEW_LINES, Triplets, decompose, has_outline, outline
from eigenspike.tables.evened import Evened
from eigenspike.tables.evening import noise_of_lines
from eigenspike.tables.records import NO_RELATIVES, Relatives
from eigenspike.tables.sources import Source
from eigenspike.tables.stores import Pair, Streamed, divided

log = logging.getLogger("eigenspike")

# Sums in float32 keep three digits of a residual whose variance is this share of the whole.
_LEAST_SINGLE_RESIDUAL = 1e-3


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
    noisy: Array | float = 1.0  # the share of each line on the shorter side that can be noise

    @property
    def loudest(self) -> float:
        return float(np.max(self.evened.squares(self.evened.short) * self.noisy))


def refit(source: Source, evened: Evened, settings: Settings) -> Refit:
    def fit(state: _Round) -> Triplets:
        log.info("Finding the singular values")
        evened = state.evened.filled()
        return decompose(evened.table, evened.squares(evened.short), state.loudest, evened.noise.ordered, settings)

    def revise(state: _Round, triplets: Triplets) -> tuple[_Round, float]:
        evened, found = state.evened, triplets.first(triplets.rank)
        if _too_rounded(evened, found):
            return replace(
                state, evened=replace(evened, store=Streamed(source, evened.coding, evened.store.has_gaps))
            ), np.inf
        if triplets.verdict is Verdict.EXACT:
            return state, 0.0
        if evened.noise.related and (state := _without_relatives(state, source, found)).evened is not evened:
            return state, np.inf
        return _revised(state, found)

    def rough_fit(state: _Round) -> Triplets:
        evened = state.evened.filled()
        return outline(evened.table, evened.squares(evened.short), settings)

    def rough_revise(state: _Round, triplets: Triplets) -> tuple[_Round, float]:
        """The first full fit checks the revision, so another outline is only worth it if rows or the store changed."""
        revised, change = revise(state, triplets) if triplets.rank else (state, 0.0)
        return revised if change > NEGLIGIBLE else replace(revised, evened=state.evened), change if np.isinf(
            change
        ) or state.evened.store.has_gaps else 0.0

    first = _Round(evened, NO_RELATIVES, np.zeros(source.shape[0], bool))
    if has_outline(evened.table):
        first = alternate(first, rough_fit, rough_revise).revision
    state, triplets, _, settled = alternate(first, fit, revise)
    return Refit(state.evened.filled(), triplets, settled, state.relatives)


def _revised(state: _Round, found: Triplets) -> tuple[_Round, float]:
    """An axis whose variances would hardly change keeps them, so that even noise pays nothing."""
    evened, changes = state.evened, [0.0]
    revised, short = evened, evened.short
    for axis in evened.noise.measured:
        proposal, change = revised.measured(axis, _noises(evened, found, axis), evened.squares(axis))
        revised, changes = proposal if change > NEGLIGIBLE else revised, [*changes, change]
    if (
        evened.counts[short] < FEW_LINES and state.loudest
    ):  # The known edge comes down as more of the variance is explained.
        lower = replace(state, noisy=np.minimum(divided(_noises(evened, found, short), evened.squares(short)), 1))
        changes.append((1 - lower.loudest / state.loudest) / np.sqrt(min(evened.counts) / max(evened.counts)))
        state = lower
    if evened.store.has_gaps:
        factors, change = _fill(evened, found)
        revised, changes = replace(revised, factors=factors), [*changes, change]
    return replace(state, evened=revised), max(changes)


def _noises(evened: Evened, found: Triplets, axis: int) -> Array:
    return noise_of_lines(evened.squares(axis), found.vectors[axis], found.eigenvalues, evened.counts[1 - axis])


def _too_rounded(evened: Evened, found: Triplets) -> bool:
    """Whether packing's steps, or sums in float32, come near the noise of some column."""
    if not evened.store.rounded or evened.noise.packs_exactly(evened.coding, evened.store.step):
        return False
    noises = _noises(evened, found, 1)
    variances = noises / evened.counts[0] * evened.variances[1][evened.kept[1]] * np.median(evened.variances[0])
    coarse = evened.store.step**2 / 12 > QUICK_ROUNDING**2 * variances.min()
    return bool(coarse or np.min(divided(noises, evened.squares(1))) < _LEAST_SINGLE_RESIDUAL)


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
    strengths, offset = found.strengths[:count], (evened.factors[0][:, 0], evened.levels)
    start, ridges, precisions = [], [], []
    for axis, kept in enumerate(evened.kept):
        signal = np.zeros((len(kept), count))
        signal[kept] = found.vectors[axis][:, :count] * np.sqrt(strengths * found.overlaps[axis, :count])
        start.append(np.column_stack([offset[axis], divided(signal, evened.gains[axis][:, None])]))
        precisions.append(divided(kept * 1.0, evened.variances[axis]))
        priors = precisions[axis] @ start[axis][:, 1:] ** 2 / kept.sum() / found.overlaps[axis, :count]
        ridges.append(np.append(1e-12, found.level / priors))
    factors = completed(evened.store, start, precisions, ridges, evened.noise.sized)
    change = [np.hstack([factors[axis], (-1) ** axis * evened.factors[axis]]) for axis in (0, 1)]
    grams = [(block.T * evened.gains[axis] ** 2) @ block for axis, block in enumerate(change)]
    moved = np.sqrt(max(np.sum(grams[0] * grams[1]), 0) + np.sum(found.strengths[count:] ** 2))
    return factors, float(imprint * moved / found.bulk.variance**0.25) if found.bulk.variance else 0.0
