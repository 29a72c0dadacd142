"""What a table holds: measurements, counts or genotypes. The kind is chosen once, and an object carries it on."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.tables.sources import Coding, Source, SparseSource, spread
from eigenspike.tables.stores import Pair, Store, divided
from eigenspike.tables.survey import Survey

TableKind: TypeAlias = Literal["measurements", "counts", "genotypes"]

# The share of the average count that is added to each row's margin and to each column's, so that a nearly empty line
# is not blown up. benchmarks/tables.py shows what other shares do.
_ROW_SHARE, COLUMN_SHARE = 0.1, 0.5
# The kind is judged on about so many rows and columns.
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 200, 200
# Counts vary at least as Poisson's do, and genotypes at least as binomial draws: to within this factor, for sampling.
_LEAST_DISPERSION = 0.8
# Where counts are few, Poisson's variance is more than half of the whole.
_MOST_DISPERSION = 2.0
# With fewer columns than this, zeros, ones and twos are more likely to be answers than markers.
_FEWEST_MARKERS = 100
# Below this mean, counts too may never pass 2, and their variance is the same.
_RAREST_ALLELES = 0.05


class TableNoise(ABC):
    """Entry (i, j) is about sizeᵢ·levelⱼ plus the signal, with a variance of one factor for i times one for j."""

    kind: ClassVar[TableKind]
    description: ClassVar[str]
    measured: ClassVar[
        tuple[int, ...]
    ]  # the axes whose factors of the variance are measured, from the model's as a start
    sized: ClassVar[bool] = False  # whether rows differ in size
    related: ClassVar[bool] = False  # whether rows can be relatives
    independent: ClassVar[bool] = False  # whether the entries' noise is, which puts a known bound on its edge
    ordered: ClassVar[bool] = False  # whether rows can be a series in time
    learns_priors: ClassVar[bool] = True
    bounds: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    packing: ClassVar[type] = np.int16

    @abstractmethod
    def coding(self, found: Survey) -> Coding: ...

    def offset(self, store: Store, kept: tuple[Mask, Mask]) -> Pair:
        """Sizes and levels, in the store's coding."""
        rows = kept[0].astype(np.float64)
        return np.ones(len(rows)), divided(store.column_sums(rows), store.seen_product(1, rows))

    def variances(self, offset: Pair, coding: Coding) -> Pair:
        """The factors of the variance, where they are modelled."""
        return self.row_variances(offset[0]), np.ones(len(offset[1]))

    def row_variances(self, sizes: Array) -> Array:
        return sizes + _ROW_SHARE * self.sized

    def floors(self, modelled: Array, spikes: Array) -> Array:
        """The least variance that each column is given, from the model's and from what its rare entries call for."""
        return modelled

    def packs_exactly(self, coding: Coding, step: float) -> bool:
        """Whether steps of this size, in the coding, lose nothing that the model can tell from its noise."""
        return False

    def require_valid(self, found: Survey) -> None:
        lowest, highest = np.fmin.reduce(found.lowest), np.fmax.reduce(found.highest)
        if lowest < self.bounds[0] or highest > self.bounds[1]:
            raise ValueError(
                f"The entries run from {lowest:g} to {highest:g}, and {self.kind} from {self.bounds[0]:g} to "
                f'{self.bounds[1]:g}. Give missing entries as NaN, or fit with kind="measurements".'
            )

    def coding_for(self, source: Source, found: Survey) -> Coding:
        """A sparse table keeps its zeros."""
        coding = self.coding(found)
        return Coding(np.zeros(source.shape[1]), coding.units) if isinstance(source, SparseSource) else coding


class Measurements(TableNoise):
    kind, measured, ordered = "measurements", (0, 1), True
    description = "each variable has its own mean and noise"

    def coding(self, found: Survey) -> Coding:
        reach = np.fmax(found.highest - found.means, found.means - found.lowest)
        return Coding(found.means, np.where(reach > 0, reach, np.fmax(np.abs(found.means), 1)))

    def floors(self, modelled: Array, spikes: Array) -> Array:
        return spikes


class Counts(TableNoise):
    kind, measured, sized, learns_priors = "counts", (0, 1), True, False
    bounds, independent = (0, np.inf), True
    description = "each sample has its own depth, and an entry's variance follows its mean"

    def coding(self, found: Survey) -> Coding:
        """A power of two for a unit, under which whole numbers lose no digits."""
        unit = np.ldexp(1.0, np.frexp(np.fmax.reduce(found.highest))[1])
        return Coding(np.zeros(len(found.sums)), np.full(len(found.sums), unit))

    def packs_exactly(self, coding: Coding, step: float) -> bool:
        return bool(step * coding.units.max() <= 1)

    def offset(self, store: Store, kept: tuple[Mask, Mask]) -> Pair:
        """The two margins. Around gaps they are fitted in turn, which is Poisson's maximum likelihood."""
        totals = [store.product(axis, kept[1 - axis].astype(np.float64)) * kept[axis] for axis in (0, 1)]
        levels = totals[1]
        for _ in range(8 if store.has_gaps else 1):
            sizes = divided(totals[0], store.seen_product(0, levels))
            sizes /= sizes[kept[0]].mean()
            levels = divided(totals[1], store.seen_product(1, sizes))
        return sizes, levels

    def variances(self, offset: Pair, coding: Coding) -> Pair:
        sizes, levels = offset
        return self.row_variances(sizes), (levels + COLUMN_SHARE * levels[levels > 0].mean()) / coding.units


class Genotypes(TableNoise):
    kind, measured, related, packing = "genotypes", (0,), True, np.int8
    bounds = (0, 2)
    description = "each marker varies as its allele's frequency implies"

    def coding(self, found: Survey) -> Coding:
        return Coding(np.ones(len(found.sums)), np.ones(len(found.sums)))

    def packs_exactly(self, coding: Coding, step: float) -> bool:
        return True

    def variances(self, offset: Pair, coding: Coding) -> Pair:
        means = offset[1] + coding.centres
        return self.row_variances(offset[0]), means * (1 - means / 2)


NOISES: dict[str, TableNoise] = {noise.kind: noise for noise in (Measurements(), Counts(), Genotypes())}


def choose(kind: str, source: Source, found: Survey) -> TableNoise:
    """The model that was asked for, if the entries allow it; or else the one whose variance they follow."""
    if kind != "auto":
        NOISES[kind].require_valid(found)
        return NOISES[kind]
    highest = np.fmax.reduce(found.highest)
    varying = np.flatnonzero(found.highest > found.lowest)
    if not found.whole or len(varying) < 2:
        return NOISES["measurements"]
    columns = varying[spread(len(varying), _SAMPLED_COLUMNS)]
    sample = source.crossing(spread(source.shape[0], _SAMPLED_ROWS), columns)
    sample = np.where(np.isnan(sample), found.means[columns], sample)
    # A scale has a top that most variables reach. Counts have none.
    bounded = np.mean(found.highest[varying] == highest) > 0.5
    markers = highest == 2 and len(varying) >= _FEWEST_MARKERS and found.means[varying].mean() > _RAREST_ALLELES
    if markers and _vary_as_genotypes(sample, found, columns):
        return NOISES["genotypes"]
    return NOISES["counts" if not bounded and _vary_as_counts(sample, found, columns) else "measurements"]


def _vary_as_genotypes(sample: Array, found: Survey, columns: Indices) -> bool:
    means, seen = found.means[columns], found.seen[columns] / found.seen.max()
    return bool(((sample - means) ** 2).mean(axis=0).sum() >= _LEAST_DISPERSION * (seen * means) @ (1 - means / 2))


def _vary_as_counts(sample: Array, found: Survey, columns: Indices) -> bool:
    """Whether Pearson's residuals have a variance near 1, in the half of the columns where counts are fewest.

    Signal only adds to that variance, so the upper limit is put on the smaller half of their singular values.
    """
    fewest = np.argsort(found.means[columns], kind="stable")[: max(len(columns) // 2, min(len(columns), 10))]
    levels, seen = found.means[columns[fewest]], found.seen[columns[fewest]] / found.seen.max()
    sizes = sample.sum(axis=1) / found.means[columns].sum()
    expected = np.outer(sizes, levels)[sizes > 0]
    if not expected.size:
        return True
    residuals = sample[sizes > 0][:, fewest] - expected
    if (residuals**2).sum() < _LEAST_DISPERSION * (expected * seen).sum() * (1 - 1 / len(columns)):
        return False
    values = np.linalg.svd(residuals / np.sqrt(expected * seen), compute_uv=False)
    # Marchenko and Pastur's median is about the longer side less a third of the shorter.
    return bool(np.median(values**2) <= _MOST_DISPERSION * (max(expected.shape) - min(expected.shape) / 3))
