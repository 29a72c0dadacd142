"""Counts, as in a contact map or co-occurrences: an entry's variance is about its mean, so the margins scale it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising import rank
from eigenspike.denoising.glance import Glance, skewness
from eigenspike.denoising.mask import EntryMask, Visible
from eigenspike.denoising.noise.additive import cumulant_edge
from eigenspike.denoising.noise.base import OVERDISPERSED, NoiseModel, quartile_radius
from eigenspike.denoising.records import Bulk, Settings
from eigenspike.denoising.spectrum import Rounding, Spectrum
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.operator import LowRank, Operator
from eigenspike.linalg.scaled import REGULARISATION, balance
from eigenspike.linalg.stored import Stored, are_counts, are_non_negative

# Once the variances in each row sum to one, independent entries put the noise's edge here.
POISSON_EDGE = 2.0
# An error this small on the scaled diagonal is lost in the noise: it is a tenth of the weakest detectable strength.
_NEGLIGIBLE = 0.1


@dataclass(frozen=True, eq=False)
class Counts(NoiseModel):
    kind = "counts"
    description = "a network or a table of counts"
    learns_priors = False
    level = 0.0
    least_wild = 1.0  # A smaller entry makes no outlier, and a node of low degree has many of nearly that size.

    matrix: Stored
    quick: Operator
    binary: bool
    _margins: dict[bytes, tuple[Array, Array]] = field(default_factory=dict)  # for each set of wild entries

    @classmethod
    def describes(cls, glance: Glance) -> bool:
        """Whole numbers are counts if they vary as counts do. A sample settles most matrices without a pass."""
        matrix, diagonal = glance.matrix, glance.diagonal
        if not (matrix.readable and glance.survey.largest and are_counts(glance.sample, matrix.dtype)):
            return False
        if glance.survey.largest * matrix.epsilon > 1 or not matrix.everywhere(are_counts):
            return False
        if glance.survey.largest <= 1:
            return True
        similarity = diagonal.min() == diagonal.max() >= glance.survey.largest
        return not similarity and (glance.mostly_zero or _vary_as_counts(glance.corner[0]))

    @classmethod
    def of(cls, glance: Glance, settings: Settings) -> Self:
        if not glance.matrix.readable:
            raise ValueError('kind="counts" needs the entries. Pass the sparse or dense matrix, not an operator.')
        if settings.kind == cls.kind and not glance.matrix.everywhere(are_non_negative):
            raise ValueError('The matrix has negative entries, so it does not hold counts. Use kind="additive".')
        return cls(glance.matrix, glance.survey.quick, glance.survey.largest <= 1)

    def first_pilot(self, mask: EntryMask) -> LowRank:
        """The degrees' own component. Left at 0, a heavy node's diagonal would make a negative one."""
        degrees, units = self._degrees_and_units(mask)
        pilot = LowRank(degrees[:, None], 1 / np.maximum([degrees.sum()], 1e-300))
        needed = mask.observed is not None or np.max(pilot.diagonal() * units**2) > _NEGLIGIBLE
        return pilot if needed else super().first_pilot(mask)

    def units(self, mask: EntryMask, pilot: LowRank) -> Array:
        return self._degrees_and_units(mask)[1]

    def _degrees_and_units(self, mask: EntryMask) -> tuple[Array, Array]:
        """The s that makes Σⱼ sᵢ²Yᵢⱼsⱼ² about 1."""
        if (key := mask.wild.tobytes()) not in self._margins:
            visible = Visible.of(self.matrix, self.matrix if mask.wild.size else self.quick, mask)
            degrees = np.maximum(visible @ np.ones(mask.n), 0)
            floor = REGULARISATION * degrees.sum() / max(int(np.count_nonzero(degrees)), 1) ** 2
            squares = balance(visible, degrees, floor)
            self._margins[key] = degrees, np.sqrt(np.where(squares > 0, squares, squares.max() or 1.0) / mask.reach)
        return self._margins[key]

    def holds_even(self, bulk: Bulk, mirrored: bool) -> bool:
        """Weights that vary far more than counts do have a variance that goes with their square."""
        return self.binary or not (mirrored or bulk.variance > OVERDISPERSED)

    def normalised(self, scaling: Array, units: Array) -> Array:
        """Counts have no less noise than Poisson's."""
        return np.minimum(scaling, units)

    def null_space(self, spectrum: Spectrum, rounding: Rounding) -> tuple[float, Mask]:
        """The ties of a sparse graph are part of its noise."""
        return 0.0, np.zeros(len(spectrum.values), bool)

    def edge_test(self, spectrum: Spectrum, side: int, rounding: float) -> rank.EdgeTest:
        """Start from the eigenvalues beyond the known edge, or beyond a wider one if the bulk is wider.

        Groups of rows with more noise among themselves have edges of their own, so the largest eigenvalue wanders
        about twice as far as Tracy and Widom's, and a gap proves nothing within a semicircle of the bulk's variance.
        """
        edge = max(POISSON_EDGE, quartile_radius(spectrum))
        edge = edge if self.binary else _skewed_edge(side * spectrum.values, spectrum.counts, edge)
        known = rank.KnownEdge(edge, 2 * rank.tracy_widom_scale(spectrum.size, edge))
        inside = spectrum.counts * (np.abs(spectrum.values) <= edge)
        least = 2 * np.sqrt(inside @ spectrum.values**2 / (inside.sum() or 1.0)) + 3 * known.scale
        return rank.EdgeTest(spectrum.size, True, max(known.scale, rounding), known, float(min(least, edge)))

    def verdict(self, bulk: Bulk, rescaled: bool) -> Verdict:
        return Verdict.OVERDISPERSED if rescaled else Verdict.CLEAR


def _skewed_edge(values: Array, counts: Array, edge: float) -> float:
    """Co-occurrences are sums over baskets, so their bulk leans to the right as a covariance's does."""
    for _ in range(3):
        if (inside := counts * (np.abs(values) <= edge)).any():
            edge = max(edge, cumulant_edge(values, inside))
    return float(edge)


def _vary_as_counts(counts: Array) -> bool:
    """Whether, about a fit of low rank, these have the variance and the skewness of Poisson's law, or more of both."""
    known = ~np.isnan(counts) & ~np.eye(len(counts), dtype=bool)
    means = np.where(known, counts, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    expected = np.outer(means, means) / (means.mean() or 1.0)
    known &= expected > 0
    roots = np.sqrt(np.where(known, expected, 1))
    residual = np.where(known, counts - expected, 0) / roots
    values, vectors = np.linalg.eigh(residual)
    noise = np.abs(values) < 3.5 * np.median(np.abs(values))  # A semicircle ends at 2.5 medians.
    pearson = LowRank(vectors[:, noise], values[noise]).to_dense()[known]
    if len(pearson) < rank.SMALLEST_BULK**2:
        return True
    dispersion, error = float(np.mean(pearson**2)), 3 * np.sqrt(12 / len(pearson))
    least = np.mean(np.sqrt(dispersion) / roots[known]) / 2
    if dispersion > OVERDISPERSED:
        return bool(skewness(pearson) > least + error)
    return bool(dispersion > 1 / OVERDISPERSED and skewness(pearson) > least - error)
