"""The matrix whose spectrum is read: sᵢsⱼ·(P + W∘(Y − P))ᵢⱼ, for a scaling s, a mask's weights W and a pilot P."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.glance import Glance
from eigenspike.denoising.mask import EntryMask, no_pairs
from eigenspike.denoising.noise import NoiseModel
from eigenspike.denoising.residual import Residual
from eigenspike.denoising.score import Score
from eigenspike.linalg.checks import probe
from eigenspike.linalg.operator import LowRank, Operator
from eigenspike.linalg.rows import row_slices, row_start
from eigenspike.linalg.scaled import Scaled
from eigenspike.linalg.stored import LAPACK_ROWS, QUICK_ROUNDING, Dense, Stored, Triangle
from eigenspike.linalg.survey import Survey


@dataclass(frozen=True, eq=False)
class Scaling:
    """The factors of s, one number a row in each."""

    units: Array  # from the noise model
    loudness: Array  # from each row's gaps and its residual
    sharing: Array  # from the rows that share its noise

    @cached_property
    def total(self) -> Array:
        return self.units * self.loudness * self.sharing


@dataclass(frozen=True, eq=False)
class Evened:
    source: Glance
    noise: NoiseModel
    scaling: Scaling
    mask: EntryMask
    pilot: LowRank  # in the input's units
    rescaled: bool = False  # whether the residual overruled the model's units
    stubborn: bool = False  # whether components still rested on a few rows once the wild entries were out
    alike: Indices = field(default_factory=no_pairs)  # pairs of rows that may share their noise
    score: Score | None = None  # what the residual is passed through

    @cached_property
    def residual(self) -> Residual:
        return Residual(self.source.matrix, self.mask, self.pilot)

    @cached_property
    def diagonal(self) -> Array:
        """As scaled. If it is hidden, the pilot's stands on the level of the noise."""
        squares = self.scaling.total**2
        if not self.mask.hides_diagonal and self.score is None:
            return self.source.diagonal * squares
        errors = self.residual.diagonal() * squares
        level = np.median(errors) if self.noise.level is None else self.noise.level
        kept = 0.0 if self.mask.hides_diagonal or self.score is None else self.score(errors - level)
        return np.asarray(self.pilot.diagonal() * squares + level + kept)

    def matrix(self) -> tuple[Stored, Survey | None]:
        """The input itself if nothing changes it, a view if only its scale and diagonal do, and otherwise a copy."""
        matrix, survey, scaling = self.source.matrix, self.source.survey, self.scaling.total
        if self.mask.observed is not None or self.mask.wild.size or self.score is not None:
            return self._formed(), None
        if not self.mask.hides_diagonal and (scaling == 1).all():
            return matrix, survey
        # Scaling up a quiet row scales up its share of the packed matrix's rounding.
        least_length = np.sqrt(np.median(survey.row_squares * scaling**2)) * scaling.min()
        coarse = survey.quick_error * scaling.max() ** 2 > QUICK_ROUNDING / 4 * least_length
        if matrix.n <= LAPACK_ROWS or (coarse and matrix.in_memory):
            return self._formed(), None
        view = Scaled(matrix, survey, scaling, self.diagonal / scaling**2 - matrix.diagonal())
        return view, view.survey(probe(view.n))

    def _formed(self) -> Stored:
        """As a square if LAPACK is to read it, and otherwise as a triangle, in half of the memory."""
        n, square = self.mask.n, self.mask.n <= LAPACK_ROWS
        values, change = np.empty((n, n) if square else row_start(n)), 0.0
        for part in row_slices(n, entries=2**16):
            width = n if square else part.stop
            block, added = self._block(part, width)
            change += added[:, : part.start].sum() + added[:, part].sum() / 2 if added is not None else 0.0
            if square:
                values[part] = block
            else:
                values[row_start(part.start) : row_start(part.stop)] = block[
                    np.tri(len(block), width, part.start, bool)
                ]
        if change:  # A constant is a component, and a score is only known up to one.
            values -= change / row_start(n)
        values[np.diag_indices(n) if square else row_start(np.arange(n)) + np.arange(n)] = self.diagonal
        return Dense(values) if square else Triangle(values)

    def _block(self, part: slice, width: int) -> tuple[Array, Array | None]:
        """The first columns of some rows, but for their diagonal; and what the score added to them."""
        scaling, (rows, columns) = self.scaling.total, self.mask.both_ways
        here = (part.start <= rows) & (rows < part.stop) & (columns < width)
        rows, columns, plain = rows[here], columns[here], self.mask.observed is None and self.score is None
        block = (self.source.matrix.rows(part.start, part.stop) if plain else self.residual.block(part))[:, :width]
        block[rows - part.start, columns] = self.pilot.entries(rows, columns) if plain else 0
        block *= scaling[:width]
        block *= scaling[part, None]
        if plain:
            return block, None
        added = None if self.score is None else self.score(block) - block
        vectors = self._scaled_pilot.vectors
        block += vectors[part] * self.pilot.weights @ vectors[:width].T
        return block if added is None else block + added, added

    @cached_property
    def _scaled_pilot(self) -> LowRank:
        return self.pilot.scaled(self.scaling.total)

    def seen(self, product: Operator, hides_diagonal: bool, level: float) -> "Seen":
        """sᵢsⱼ·(W∘Y)ᵢⱼ less the noise's level, given a product with this matrix."""
        dropped = self.diagonal if hides_diagonal else np.full(self.mask.n, level)
        return Seen(product, self.mask, self._scaled_pilot, dropped)


@dataclass(frozen=True, eq=False)
class Seen:
    whole: Operator
    mask: EntryMask
    filling: LowRank
    diagonal: Array

    @property
    def n(self) -> int:
        return self.mask.n

    def __matmul__(self, block: Array, /) -> Array:
        vectors, weights = self.filling.vectors, self.filling.weights
        filled = self.mask.imprint(vectors * weights, vectors, block, diagonal=False)
        return np.asarray(self.whole @ block - filled - self.diagonal[:, None] * block)
