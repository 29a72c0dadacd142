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
from eigenspike.linalg.matrices import as_stored
from eigenspike.linalg.operator import LowRank, Operator
from eigenspike.linalg.rows import row_slices, row_start
from eigenspike.linalg.scaled import Scaled
from eigenspike.linalg.stored import LAPACK_ROWS, QUICK_ROUNDING, Stored, Triangle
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
        n, scaling = self.mask.n, self.scaling.total
        pilot, (rows, columns) = self.pilot.scaled(scaling), self.mask.wild
        values, change = np.empty(row_start(n)), 0.0
        for part in row_slices(n, entries=2**16):
            block = self.residual.block(part)[:, : part.stop] * scaling[: part.stop]
            block *= scaling[part, None]
            here = (part.start <= rows) & (rows < part.stop)
            block[rows[here] - part.start, columns[here]] = 0
            lower = np.tri(len(block), part.stop, part.start, dtype=bool)
            entries = block[lower]
            if self.score is not None:
                scored = self.score(entries)
                entries, change = scored, change + np.sum(scored - entries)
            entries += (pilot.vectors[part] * pilot.weights @ pilot.vectors[: part.stop].T)[lower]
            values[row_start(part.start) : row_start(part.stop)] = entries
        # A constant is a component, and a score is only known up to one.
        values -= change / len(values)
        values[row_start(np.arange(n)) + np.arange(n)] = self.diagonal
        return as_stored(Triangle(values))

    def seen(self, product: Operator, hides_diagonal: bool, level: float) -> "Seen":
        """sᵢsⱼ·(W∘Y)ᵢⱼ less the noise's level, given a product with this matrix."""
        dropped = self.diagonal if hides_diagonal else np.full(self.mask.n, level)
        return Seen(product, self.mask, self.pilot.scaled(self.scaling.total), dropped)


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
