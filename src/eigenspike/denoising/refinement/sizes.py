"""How large each row's entries of a component are expected to be, once the noise has been evened out.

Scaling down a noisy row scales down its signal too, unless the signal was as much larger. Its entries then say less,
and must be shrunk more, or scaling back would blow up their noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.records import Components

# The signal is taken to be as large in a noisy row as in any other, unless another account is e³ = 20 times as likely.
_LEAST_EVIDENCE = 3.0
# Rows whose noise is within this factor of each other's are denoised alike.
_LEVEL = 2**0.5


@dataclass(frozen=True, eq=False)
class RowSizes:
    sizes: Array  # t, of mean square 1: the entries over t all have one law
    noises: Array  # the variance of the noise in those, over that of a row with t = 1

    @classmethod
    def of(cls, components: Components, loudness: Array, sharing: Array, least: float = _LEAST_EVIDENCE) -> Self | None:
        """None if all rows are alike. Rows that share their noise lose as much of it by scaling as of their signal."""
        found = components.select((components.overlaps > 0) & (components.overlaps < 1))
        if not len(found.weights) or not (np.ptp(loudness) or np.ptp(sharing)):
            return None
        squares = len(loudness) * (found.vectors / sharing[:, None]) ** 2 * np.mean(sharing**2) / found.overlaps
        choices = [loudness**power / np.sqrt(np.mean(loudness ** (2 * power))) for power in (1, 0.5, 0)]
        variances = [choice[:, None] ** 2 + 1 / found.overlaps - 1 for choice in choices]
        evidence = np.array([-np.sum(np.log(each) + squares / each) / 2 for each in variances])
        evidence[0] += least
        chosen = choices[int(evidence.argmax())]
        sizes = chosen * sharing
        return cls(sizes / np.sqrt(np.mean(sizes**2)), chosen**-2.0)

    @classmethod
    def even(cls, n: int) -> Self:
        return cls(np.ones(n), np.ones(n))

    def levels(self) -> list[tuple[Indices, float]]:
        """The rows in groups of like noise, each with that noise."""
        steps = np.round(np.log(self.noises / np.median(self.noises)) / np.log(_LEVEL))
        groups = [np.flatnonzero(steps == step) for step in np.unique(steps)]
        return [(rows, float(self.noises[rows].mean())) for rows in groups]

    def usual(self) -> tuple[Indices, float]:
        """The rows whose noise is within a factor of two of the median, and their noise."""
        rows = np.flatnonzero(np.abs(np.log2(self.noises / np.sort(self.noises)[len(self.noises) // 2])) <= 1)
        return rows, float(self.noises[rows].mean())

    def linear(self, observed: Array, noises: Array) -> tuple[Array, Array]:
        """The posterior mean and variance under a Gaussian prior, for columns with noise of these variances."""
        shares = 1 / (1 + self.noises[:, None] * noises)
        return shares * observed, (1 - shares) * self.sizes[:, None] ** 2
