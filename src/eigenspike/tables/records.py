"""The plain records that a table's fit gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.denoising.records import Bulk, Components
from eigenspike.denoising.verdict import Verdict
from eigenspike.labelled import Labels
from eigenspike.tables.evening import RowVariances
from eigenspike.tables.noise import TableKind


@dataclass(frozen=True, eq=False)
class GroupPrior:
    """The mixture that was learned for some of the rows' sources, and how far each one's posterior mean is trusted."""

    members: Indices
    masses: Array
    means: Array
    variances: Array
    trust: Array


@dataclass(frozen=True, eq=False)
class RowPrior:
    """How a row's observed coefficients, scaled to the noise, become their posterior means."""

    noise: Array  # their covariance
    mixing: Array  # turns them into sources
    groups: tuple[GroupPrior, ...]
    # A row that evening out multiplies by g has signal of size (g/usual)^power.
    power: float
    usual: float


@dataclass(frozen=True, eq=False)
class Projector:
    """What new rows need. A row is its size times the means, plus `units` times basis·coefficients, plus noise."""

    units: Array
    variances: Array  # of each column's noise, in those units, for a row of variance 1; 0 for a column left out
    basis: Array  # columns × components: posterior means, so that regressing on them has no bias
    lengths: Array  # turn coefficients into scores
    row_law: RowVariances
    prior: RowPrior
    probes: Array  # columns × a few
    fingerprints: Array  # the fitted rows' products with them
    shown: Indices  # the components that the fit reports, in its order


@dataclass(frozen=True, eq=False)
class Relatives:
    """Pairs of close relatives, and the samples that were projected and not fitted because of them."""

    pairs: Indices  # 2 × pairs
    kinships: Array
    held_out: Indices


NO_RELATIVES = Relatives(np.zeros((2, 0), np.intp), np.zeros(0), np.zeros(0, np.intp))


@dataclass(frozen=True, eq=False)
class TableRecord:
    """Everything learnt from a table, without the table.

    The denoised table is sizes·(means + scales·scores·loadingsᵀ), over the components with a weight.
    """

    kind: TableKind
    verdict: Verdict
    false_alarm: float
    rows: Labels | None
    columns: Labels | None
    notes: tuple[str, ...]
    components: Components  # its vectors are the loadings, and its overlaps the geometric mean of the two sides'
    scores: Array
    overlaps: Array  # components × 2: of the scores, and of the loadings
    spectral_overlaps: Array  # the same, of the singular vectors
    refined: Mask  # components × 2
    bulk: Bulk  # of the squared singular values of the evened table, whose noise has a mean of 1
    ratio: float  # of the shorter side to the longer
    evened_strengths: Array  # on the bulk's scale
    noise_size: float  # in the scores' units, of a singular value of 1 on that scale that is spread over every line
    means: Array
    scales: Array  # each column's noise over the geometric mean of them all; 0 for a column left out
    sizes: Array  # each row's depth over the mean depth, for counts; else ones
    missing: float  # the share of entries that are NaN
    relatives: Relatives
    projector: Projector
    alleles: NDArray[np.str_] | None = None  # columns × 2: the one that is counted, and the other
    file: str | None = None  # the name of the file that it was read from

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.scores), len(self.means)

    @property
    def rank(self) -> int:
        return len(self.components.weights)

    @property
    def relative_error(self) -> float:
        return self.components.relative_error

    def denoised(self, rows: slice) -> Array:
        """Some rows of the denoised table."""
        return self.restored(self.scores[rows] * (self.components.weights > 0), self.sizes[rows])

    def restored(self, scores: Array, sizes: Array) -> Array:
        """The rows that have these scores and sizes. A column that was left out keeps its one value."""
        table = np.column_stack([scores, np.ones(len(scores))]) * sizes[:, None]
        table = table @ np.vstack([self.components.vectors.T * self.scales, self.means])
        table[:, self.scales == 0] = self.means[self.scales == 0]
        return np.asarray(table)
