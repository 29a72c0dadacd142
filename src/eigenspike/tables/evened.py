"""A table with all that is believed of its offset, its noise and its gaps: the state of the refit loop."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.denoising.loop import NEGLIGIBLE
from eigenspike.tables.completion import Coverage
from eigenspike.tables.evening import LEAST_UNIQUENESS, RowVariances, disturbance
from eigenspike.tables.noise import TableNoise
from eigenspike.tables.scaled import Scaled
from eigenspike.tables.sources import Coding
from eigenspike.tables.stores import Pair, Store, divided

_FIRST_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Evened:
    """All in the store's coding. The first column of `factors` is the offset, and the rest is what fills the gaps."""

    store: Store
    coding: Coding
    noise: TableNoise
    coverage: Coverage
    factors: Pair
    variances: Pair  # entry (i, j) has a variance in proportion to variances[0][i]·variances[1][j]
    floors: Array  # the least variance of each column
    row_law: RowVariances | None = None

    @classmethod
    def first_guess(
        cls, store: Store, coding: Coding, noise: TableNoise, kept: tuple[Mask, Mask], floors: Array
    ) -> Self:
        """With no components yet, all that varies counts as noise. That errs toward a lower rank."""
        offset = noise.offset(store, kept)
        factors = offset[0][:, None], offset[1][:, None]
        variances = noise.variances(offset, coding)
        evened = cls(
            store, coding, noise, Coverage.of(store, kept), factors, variances, noise.floors(variances[1], floors)
        ).filled()
        for _ in range(_FIRST_ROUNDS):
            if 1 in noise.measured:
                evened = evened.measured(1, evened.table.squares[1])[0]
            if (quieter := evened._with_quieter_rows()) is evened:
                break
            evened = quieter
        return evened

    @property
    def kept(self) -> tuple[Mask, Mask]:
        return self.coverage.balance[0] > 0, self.coverage.balance[1] > 0

    @property
    def counts(self) -> tuple[int, int]:
        """Of the rows and the columns that are kept."""
        return int(np.count_nonzero(self.coverage.balance[0])), int(np.count_nonzero(self.coverage.balance[1]))

    @property
    def short(self) -> int:
        """The axis with fewer lines, which the Gram matrix is on."""
        return int(self.counts[1] < self.counts[0])

    @cached_property
    def scales(self) -> Pair:
        first, second = (np.sqrt(divided(*pair)) for pair in zip(self.coverage.balance, self.variances, strict=True))
        return first, second

    @cached_property
    def gains(self) -> Pair:
        """What the signal is multiplied by in the scaled table."""
        return self.scales[0] * self.coverage.shares[0], self.scales[1] * self.coverage.shares[1]

    @cached_property
    def table(self) -> Scaled:
        """What is decomposed: the residual where it is seen, plus the fill's signal everywhere, less the mean.

        The fill enters as weakened as the gaps leave it. So it cancels their imprint on the signal, and adds nothing to
        a component that was wrongly believed.
        """
        (rows, columns), shares = self.factors, self.coverage.shares
        left = np.hstack([rows[:, 1:], -shares[0][:, None] * rows[:, 1:], rows[:, :1]])
        right = np.hstack([columns[:, 1:], shares[1][:, None] * columns[:, 1:], columns[:, :1]])
        if not self.store.has_gaps:
            return Scaled(self.store, self.scales, (left, right + self.drift[:, None]))
        centred = np.column_stack([left, shares[0] * rows[:, 0]]), np.column_stack([right, self.drift * shares[1]])
        return Scaled(self.store, self.scales, centred)

    @cached_property
    def drift(self) -> Array:
        """What the levels lack for the scaled columns to be orthogonal to the rows' sizes."""
        (rows, columns), direction = self.factors, self.gains[0] * self.factors[0][:, 0]
        seen = self.store.column_sums(self.scales[0] * direction) - columns @ ((self.scales[0] * direction) @ rows)
        signal = columns[:, 1:] @ ((self.gains[0] * direction) @ rows[:, 1:])
        return np.asarray((divided(seen, self.coverage.shares[1]) + signal) / (direction @ direction))

    @property
    def levels(self) -> Array:
        return np.asarray(self.factors[1][:, 0] + self.drift)

    def centring(self, axis: int) -> Array:
        """The share of each kept line's noise that goes with the means."""
        if axis:
            return np.zeros(self.counts[1])
        squares = (self.gains[0] * self.factors[0][:, 0])[self.kept[0]] ** 2
        return np.asarray(np.minimum(squares / squares.sum(), 1 - 1e-12))

    def loudness(self, axis: int) -> Array:
        """What evening out multiplies each kept line's signal by, beyond a column's units or a row's size."""
        gains = (self.gains[axis] * (np.sqrt(self.variances[1]) if axis else self.factors[0][:, 0]))[self.kept[axis]]
        return np.full(len(gains), gains[0]) if np.ptp(gains) < 1e-9 * gains.max() else gains

    def filled(self) -> Self:
        self.store.fill(self.factors)
        return self

    def measured(self, axis: int, noises: Array, totals: Array | None = None) -> tuple[Self, float]:
        """With one axis's variances revised from each line's sum of squared noise; and how much that changes.

        `totals` are the sums with the signal in them.
        """
        kept, old, usual = self.kept[axis], self.variances[axis], float(noises.mean())
        if not usual:
            return self, 0.0
        variances = old.copy()
        if axis:
            least = 0.0 if totals is None else LEAST_UNIQUENESS * np.median(divided(noises, totals)) * totals
            variances[kept] *= np.maximum(np.maximum(noises, least) / self.counts[0], 1e-12)
            variances = np.maximum(variances, self.floors)
            revised = replace(self, variances=(self.variances[0], variances))
        else:
            modelled, freedom = self.noise.row_variances(self.factors[0][kept, 0]), self.coverage.seen[0][kept]
            measured = old[kept] * noises / usual / modelled
            law = RowVariances.of(measured, freedom)
            variances[kept] = modelled * law.moderated(measured, freedom)
            revised = replace(self, variances=(variances, self.variances[1]), row_law=law)
        changes = variances[kept] / old[kept]
        # A row with twice the noise that was believed is shrunk too little, even if it makes no outlier.
        return revised, max(disturbance(changes, self.counts[1 - axis]), 0 if axis else NEGLIGIBLE * changes.max() / 2)

    def without(self, rows: Indices) -> Self:
        kept = self.kept[0].copy()
        kept[rows] = False
        return replace(self, coverage=Coverage.of(self.store, (kept, self.kept[1])))

    def _with_quieter_rows(self) -> Self:
        """Signal alone makes rows differ, so before any fit they are left alone unless one could make an outlier.

        In a tall table they are then scaled down only as far as prevents that. A rare group of loud rows that are alike
        still makes a component.
        """
        squares, threshold = self.table.squares[0], np.sqrt(self.counts[0] / self.counts[1])
        if not squares.any() or squares.max() <= (usual := np.median(squares[squares > 0])) * (1 + threshold):
            return self
        if not self.short:
            evened, change = self.measured(0, squares / (1 - self.centring(0)))
            return evened if change > NEGLIGIBLE else self
        variances = self.variances[0].copy()
        variances[self.kept[0]] *= np.maximum(squares / (usual * (1 + threshold / 2)), 1)
        return replace(self, variances=(variances, self.variances[1]))
