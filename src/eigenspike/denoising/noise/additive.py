"""Noise that is added to the signal, with any spectrum, scale and centre."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising import rank
from eigenspike.denoising.glance import Glance
from eigenspike.denoising.noise.base import OVERDISPERSED, NoiseModel, quartile_radius, stated_radius
from eigenspike.denoising.records import Bulk, Settings
from eigenspike.denoising.spectrum import Spectrum
from eigenspike.denoising.verdict import Verdict

# Between these sizes an edge from the bulk's moments is surer than one fitted to its last eigenvalues.
_FEWEST_FOR_MOMENTS, _MOST_FOR_MOMENTS = 16, 60
# Marchenko and Pastur's law with two samples a variable ends at 1.6 times the radius that its quartiles suggest.
_BULK_RADII = 1.6


@dataclass(frozen=True)
class Additive(NoiseModel):
    kind = "additive"
    description = "signal plus independent noise"
    independent_entries = True

    radius: float | None = None  # of the semicircle, if the noise's level is known

    @classmethod
    def describes(cls, glance: Glance) -> bool:
        return True

    @classmethod
    def of(cls, glance: Glance, settings: Settings) -> Self:
        if settings.noise_level is None:
            return cls()
        share = 1.0 if glance.observed is None else glance.observed.mean() or 1.0
        return cls(float(2 * settings.noise_level * np.sqrt(glance.matrix.n / share)))

    def edge_test(self, spectrum: Spectrum, side: int, rounding: float) -> rank.EdgeTest:
        """A few dozen eigenvalues are too few to fit an edge to, so there it comes from their moments."""
        test, centre = super().edge_test(spectrum, side, rounding), side * spectrum.median
        spacings = np.diff(spectrum.values)
        if self.radius is not None:
            edge = centre + stated_radius(self.radius, spectrum)
        elif _FEWEST_FOR_MOMENTS <= spectrum.size < _MOST_FOR_MOMENTS and rank.repel(
            spacings * (spacings > rounding), None
        ):
            inside = np.abs(spectrum.values - spectrum.median) <= _BULK_RADII * quartile_radius(spectrum)
            edge = cumulant_edge(side * spectrum.values, spectrum.counts * inside)
        else:
            return test
        scale = rank.tracy_widom_scale(spectrum.size, edge - centre)
        return replace(test, known=rank.KnownEdge(edge, scale)) if scale > rounding else test

    def verdict(self, bulk: Bulk, rescaled: bool) -> Verdict:
        wider = self.radius is not None and bulk.variance > OVERDISPERSED * self.radius**2 / 4
        return Verdict.OVERDISPERSED if wider else Verdict.CLEAR


def cumulant_edge(values: Array, counts: Array) -> float:
    """κ₁ + 2√κ₂ + κ₃/κ₂: the upper edge of a semicircle, or of a law skewed as Marchenko and Pastur's is."""
    mean = counts @ values / counts.sum()
    second, third = (counts @ (values - mean) ** power / counts.sum() for power in (2, 3))
    return float(mean + 2 * np.sqrt(second) + max(third, 0) / (second or np.inf))
