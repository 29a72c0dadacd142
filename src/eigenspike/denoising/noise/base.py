"""What a model of noise decides. The defaults are those of additive noise with any spectrum."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising import rank
from eigenspike.denoising.glance import Glance
from eigenspike.denoising.mask import EntryMask
from eigenspike.denoising.records import Bulk, Components, Kind, Settings
from eigenspike.denoising.spectrum import Rounding, Spectrum
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.operator import LowRank
from eigenspike.theory.from_data import additive_components

# Half of a semicircle lies within this share of its radius.
_SEMICIRCLE_QUARTILE = 0.404
# Noise of up to this many times the variance that was stated is taken to be as stated.
OVERDISPERSED = 2.0
# Fewer values than this beside a tie are not taken for the noise of a few samples, unless they form a covariance.
FEWEST_SAMPLES = 12


class NoiseModel(ABC):
    """One kind of noise, as it applies to one matrix."""

    kind: ClassVar[Kind]
    description: ClassVar[str]
    independent_entries: ClassVar[bool] = False  # whether passing them through their score can help
    learns_priors: ClassVar[bool] = True
    # What the scaled noise has on its diagonal, whatever the input has there. None if the input's may be believed.
    level: float | None = None
    # A scaled entry is wild only beyond this size.
    least_wild: ClassVar[float] = 0.0

    @classmethod
    @abstractmethod
    def describes(cls, glance: Glance) -> bool:
        """Whether the matrix looks as if it had this noise."""

    @classmethod
    @abstractmethod
    def of(cls, glance: Glance, settings: Settings) -> Self: ...

    def first_pilot(self, mask: EntryMask) -> LowRank:
        """What fills the hidden entries before there is a fit."""
        return LowRank(np.zeros((mask.n, 0)), np.zeros(0))

    def units(self, mask: EntryMask, pilot: LowRank) -> Array:
        """The s that makes the noise of sᵢYᵢⱼsⱼ even if the model holds and nothing is missing."""
        return np.ones(mask.n)

    def holds_even(self, bulk: Bulk, mirrored: bool) -> bool | None:
        """Whether the units are right by this fit, which may have `mirrored` components; None asks the residual."""
        return None

    def normalised(self, scaling: Array, units: Array) -> Array:
        """A scaling under which the residual's rows have unit length, on the scale that the model's edge assumes."""
        return np.asarray(scaling / np.median(scaling / units))

    def null_space(self, spectrum: Spectrum, rounding: Rounding) -> tuple[float, Mask]:
        """A tie so large that the test would take all the rest for outliers: where it lies, and its members."""
        null = np.abs(spectrum.values) <= rounding.total
        tied = np.abs(spectrum.values - spectrum.median) <= 2 * rounding.total
        if 2 * (spectrum.counts @ null) >= spectrum.size:
            return 0.0, null
        return spectrum.median, tied & (3 * (spectrum.counts @ tied) >= 2 * spectrum.size)

    def beside_tie(self, distances: Array, n: int, rounding: float) -> Verdict | None:
        """What values at these falling distances from a large tie are. None if they are the noise of a few samples."""
        sampled = len(distances) >= FEWEST_SAMPLES and untied(distances, rounding)
        return None if sampled and spread(distances) < white_spread(len(distances), n) ** 2 else Verdict.EXACT

    def edge_test(self, spectrum: Spectrum, side: int, rounding: float) -> rank.EdgeTest:
        """The test at the upper (+1) or lower (−1) end."""
        return fitted_edge_test(spectrum, rounding, repelling=False)

    def needs_edge(self, side: int) -> bool:
        """Whether the verdict turns on the sharpness of that end."""
        return True

    def is_signal(self, components: Components, bulk: Bulk, scaling: Array) -> Mask:
        """Which of the outliers are components."""
        return np.ones(len(components.weights), bool)

    def shrink(self, bulk: Bulk, eigenvalues: Array) -> tuple[Array, Array]:
        """The strength and overlap behind each outlier."""
        return additive_components(bulk, eigenvalues)

    def gains(self, strengths: Array, bulk: Bulk) -> Array:
        """The noise's variance along each component, over its variance elsewhere."""
        return np.ones(len(strengths))

    def verdict(self, bulk: Bulk, rescaled: bool) -> Verdict:
        """The model's own check, given whether the residual overruled its units."""
        return Verdict.CLEAR


def fitted_edge_test(spectrum: Spectrum, rounding: float, repelling: bool) -> rank.EdgeTest:
    """The test against an edge fitted to the next eigenvalues, which are expected to be `repelling` or not."""
    spacings = np.diff(spectrum.values)
    known = spectrum.converged[:-1] & spectrum.converged[1:] & (spacings > rounding)
    repelling = rank.repel(spacings * known, expected=repelling)
    if repelling and spectrum.converged.all():
        repelling = rank.rigid(spectrum.values, rounding)
    return rank.EdgeTest(spectrum.size, repelling, rounding)


def quartile_radius(spectrum: Spectrum) -> float:
    """The radius of a semicircle with the same quartiles, which outliers do not move."""
    shares = (np.cumsum(spectrum.counts) - spectrum.counts / 2) / spectrum.size
    return float(np.ptp(np.interp([0.25, 0.75], shares, spectrum.values)) / 2 / _SEMICIRCLE_QUARTILE)


def stated_radius(radius: float, spectrum: Spectrum) -> float:
    """The radius that the user's figure implies, unless the bulk is far wider."""
    seen = quartile_radius(spectrum)
    return seen if seen**2 > OVERDISPERSED * radius**2 else radius


def untied(distances: Array, rounding: float) -> bool:
    return len(distances) < 2 or bool(np.mean(-np.diff(distances) <= rounding) <= 1 / 4)


def spread(distances: Array) -> float:
    """The median of some falling values over the last but a few, which a changed diagonal can add."""
    return float(np.median(distances) / distances[-1 - len(distances) // 8])


def white_spread(samples: int, n: int) -> float:
    """That ratio for the non-zero eigenvalues of a covariance of white noise."""
    return float((1 - (samples / n) ** 0.5) ** -2)
