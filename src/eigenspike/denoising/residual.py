"""What a pilot fit leaves of the entries that are seen: the evidence on the noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.mask import EntryMask
from eigenspike.linalg.operator import LowRank, Operator
from eigenspike.linalg.rows import row_slices, spread_runs
from eigenspike.linalg.stored import LAPACK_ROWS, Dense, Stored

# So many rows give each column's variance within a tenth. A row must have twice the usual one to make an outlier.
_PANEL_ROWS = 192
# Enough entries to place their 99th percentile within 2%.
_SAMPLE = 12_000


@dataclass(frozen=True, eq=False)
class Panel:
    """Some whole rows of a matrix, with 0 for what is hidden. By symmetry they are a sample of every other row too."""

    rows: Indices
    values: Array

    @property
    def n(self) -> int:
        return int(self.values.shape[1])

    def __matmul__(self, vector: Array, /) -> Array:
        """An estimate of the whole matrix's product."""
        return np.asarray(vector[self.rows] @ self.values * (self.n / len(self.rows)))

    def scaled(self, scaling: Array) -> Array:
        values = self.values * scaling
        values *= scaling[self.rows, None]
        return values

    def sample(self, scaling: Array) -> tuple[Indices, Indices, Array]:
        """The rows, columns and scaled values of some entries that are seen."""
        rows, columns, values = self._sample
        return rows, columns, values * scaling[rows] * scaling[columns]

    @cached_property
    def _sample(self) -> tuple[Indices, Indices, Array]:
        if len(self.rows) == self.n and self.n**2 <= 2 * _SAMPLE:
            places, columns = np.tril_indices(self.n, -1)
        else:
            places, columns = np.divmod(np.random.default_rng(0).integers(self.values.size, size=_SAMPLE), self.n)
        values = self.values[places, columns]
        return self.rows[places[values != 0]], columns[values != 0], values[values != 0]


@dataclass(frozen=True, eq=False)
class _Unscaled:
    matrix: Operator
    factors: Array

    @property
    def n(self) -> int:
        return self.matrix.n

    def __matmul__(self, vector: Array, /) -> Array:
        scaled = self.factors * vector
        return np.asarray(self.factors * (self.matrix @ (scaled / scaled.max())) * scaled.max())


@dataclass(frozen=True, eq=False)
class Residual:
    """W∘(Y − P) off the diagonal, in the input's units. Wild entries stay in it until `tamed` clears them."""

    matrix: Stored
    mask: EntryMask
    pilot: LowRank

    def block(self, *parts: slice) -> Array:
        """Some runs of whole rows."""
        block, rows = self.matrix.runs(list(parts)), np.r_[parts]
        if len(self.pilot.weights):
            block -= self.pilot.vectors[rows] * self.pilot.weights @ self.pilot.vectors.T
        return self.mask.weigh(block, rows)

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        """The rows in order, a cache-sized copy at a time."""
        held = self.matrix.n <= LAPACK_ROWS
        for part in row_slices(self.matrix.n, entries=2**16):
            yield part, self.panel.values[part].copy() if held else self.block(part)

    def entries(self, rows: Indices, columns: Indices) -> Array:
        reach = self.mask.reach
        return (self.matrix.entries(rows, columns) - self.pilot.entries(rows, columns)) * reach[rows] * reach[columns]

    def diagonal(self) -> Array:
        return self.matrix.diagonal() - self.pilot.diagonal()

    @cached_property
    def panel(self) -> Panel:
        n = self.matrix.n
        runs = spread_runs(n, n if n <= LAPACK_ROWS else _PANEL_ROWS)
        return Panel(np.r_[tuple(runs)], self.block(*runs))

    def squares(self, mask: EntryMask, unit: Array) -> Operator:
        """All the squared entries but that mask's wild ones. They are held scaled by `unit`, in single precision."""
        values = np.empty((mask.n, mask.n), np.float32)
        for part, block in self.blocks():
            values[part] = np.square(block * unit * unit[part, None])
        values[tuple(mask.both_ways)] = 0
        return _Unscaled(Dense(values), unit**-2.0)

    def tamed(self, mask: EntryMask) -> Panel:
        """The panel without that mask's wild entries."""
        if not mask.wild.size:
            return self.panel
        panel, places = self.panel, np.full(mask.n, -1)
        places[panel.rows] = np.arange(len(panel.rows))
        rows, columns = mask.both_ways[:, places[mask.both_ways[0]] >= 0]
        values = panel.values.copy()
        values[places[rows], columns] = 0
        return Panel(panel.rows, values)
