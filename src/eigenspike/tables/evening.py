"""How noisy each row and each column is, given the components found so far."""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.rows import runs
from eigenspike.tables.sources import Coding, Source, spread
from eigenspike.tables.survey import Survey

# A variable's noise is at least this share of what is usual, as parts of their variances. A copy of another has none.
LEAST_UNIQUENESS = 0.005
# The spread of the rows' variances must pass what sampling explains by this many standard errors.
_EVIDENCE = 3.0
# A line that keeps less than this share of its noise out of the components may be one of them by itself.
_LEAST_FREE = 0.25
# However few the columns, an entry may be four standard deviations out.
_LEAST_ROOM = 16


def noise_of_lines(squares: Array, vectors: Array, eigenvalues: Array, length: int, centring: Array) -> Array:
    """Each line's sum of squared noise, from its sum of squares and its entries in the components.

    A fit takes the share h of a line's noise with it, for h the line's leverage, to which `centring` adds. But a line
    with h near 1 has become a component by itself, so there the measure gives way to what the other lines cannot
    predict of it. Last comes the noise along the components, which makes the measure Tyler's: it favours no direction.
    """
    count, rank, entries = len(squares), len(eigenvalues), vectors**2
    own = entries.sum(axis=1)
    free = np.maximum(1 - own - centring, 1e-12)
    if not rank:
        return np.asarray(squares / free)
    residuals = np.maximum(squares - entries @ eigenvalues, 1e-14 * squares + 1e-300)
    noises, alone = residuals / free, np.flatnonzero(free < _LEAST_FREE * (1 - centring))
    unpredicted = 1 / (entries[alone] @ (1 / eigenvalues) + free[alone] / noises[alone])
    noises[alone] *= (unpredicted / noises[alone]) ** (1 - (free / (1 - centring))[alone] / _LEAST_FREE)
    # What passes the χ² of noise and Gaussian signal by four standard deviations is a rare group, not a loud line.
    along = np.minimum(count * own, rank + 4 * np.sqrt(2 * rank))
    return np.asarray(noises + along * residuals.sum() / max((count - rank) * (length - rank), 1))


@dataclass(frozen=True)
class RowVariances:
    """An inverse gamma law for the rows' variances, toward which each measured one is drawn (Smyth 2004)."""

    typical: float
    spread: float  # the variance of their logarithms; 0 if rows are equally noisy
    rows: int

    @classmethod
    def of(cls, measured: Array, freedom: Array) -> "RowVariances":
        """Rows that are plainly loud are no part of the law, and those that are all but silent count as only quiet."""
        rows, median = len(measured), np.median(measured[measured > 0])
        ordinary = measured <= median * _loudest(freedom, rows)
        measured, freedom = measured[ordinary], freedom[ordinary]
        sampling = 2 / freedom + 2 / freedom**2  # ψ′(d/2), the variance of log χ²
        logs = np.log(np.maximum(measured, median * np.exp(-2 - 3 * np.sqrt(sampling))))
        centre = np.average(logs + 1 / freedom, weights=freedom)
        excess = np.average((logs + 1 / freedom - centre) ** 2 - sampling, weights=freedom)
        uneven = excess > _EVIDENCE * np.average(sampling, weights=freedom) * np.sqrt(2 / len(measured))
        return cls(float(np.exp(centre)), float(excess * uneven), rows)

    def moderated(self, measured: Array, freedom: Array) -> Array:
        """However even the rest are, a row is believed if it is louder than any of so many could be by chance."""
        trust = freedom * self.spread / (freedom * self.spread + 2)
        loud = measured > self.typical * _loudest(freedom, self.rows)
        return np.where(loud, measured, self.typical + trust * (measured - self.typical))


def _loudest(freedom: Array, rows: int) -> Array:
    """What χ²/d passes in one of so many rows less than once in a hundred tables, by Wilson and Hilferty's cube."""
    return np.asarray((1 + np.sqrt(4 * np.log(100 * rows) / (9 * freedom))) ** 3)


def disturbance(changes: Array, length: int) -> float:
    """How far multiplying the lines' variances by these factors moves the Gram matrix, in the bulk's deviations.

    That deviation is √(lines/length) of the mean, and a line that is louder by as much makes an outlier. Half of one
    line's change counts, since it shows only past that threshold. A spread among all the lines widens the bulk, and
    however wide that is already, costs the components its square.
    """
    deviation, logs = np.sqrt(len(changes) / length), np.log(changes)
    return float(max(np.expm1(logs.max() - logs.mean()) / deviation / 2, 1.5 * logs.std() / min(deviation, 1 / 2)))


def spike_floors(source: Source, coding: Coding, found: Survey) -> Array:
    """The least variance, in the coding, of each column that nearly always has one value; and 0 for the others.

    Scaled to its own variance, such a column's rare entries would outweigh the rest of their rows. Those rows would be
    scaled down, and so the column further up, without end. Under the floor an entry adds a quarter to its row at most.
    """
    m, n = source.shape
    room, reach = max(n / 4, _LEAST_ROOM), found.highest - found.lowest
    nearer = np.fmin(found.means - found.lowest, found.highest - found.means)
    rare = np.flatnonzero((reach > 0) & (nearer * room < reach) & (room < m))
    floors = np.zeros(n)
    for part in runs(len(rare), 4096):
        columns = rare[part]
        sample = source.crossing(spread(m, 256), columns)
        usual = np.where(found.means - found.lowest == nearer, found.lowest, found.highest)[columns]
        tied = np.sum(sample == usual, axis=0) > np.sum(~np.isnan(sample), axis=0) / 2
        floors[columns] = tied * (reach / coding.units)[columns] ** 2 / room
    return floors
