"""Noise that is added to the signal, with any spectrum, scale and centre."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenspike.denoising import rank
from eigenspike.denoising.glance import Glance
from eigenspike.denoising.noise.base import OVERDISPERSED, NoiseModel, stated_radius
from eigenspike.denoising.records import Bulk, Settings
from eigenspike.denoising.spectrum import Spectrum
from eigenspike.denoising.verdict import Verdict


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
        share = 1.0 if glance.observed is None else glance.observed.mean()
        return cls(float(2 * settings.noise_level * np.sqrt(glance.matrix.n / share)))

    def edge_test(self, spectrum: Spectrum, side: int, rounding: float) -> rank.EdgeTest:
        test = super().edge_test(spectrum, side, rounding)
        if self.radius is None:
            return test
        radius = stated_radius(self.radius, spectrum)
        known = rank.KnownEdge(side * spectrum.median + radius, rank.tracy_widom_scale(spectrum.size, radius))
        return replace(test, known=known)

    def verdict(self, bulk: Bulk, rescaled: bool) -> Verdict:
        wider = self.radius is not None and bulk.variance > OVERDISPERSED * self.radius**2 / 4
        return Verdict.OVERDISPERSED if wider else Verdict.CLEAR
