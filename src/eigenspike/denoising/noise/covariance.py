"""The sampling noise of a covariance, a correlation or a kinship, which multiplies the signal.

Each variable is scaled by its residual variance, as in factor analysis, so the fit is the same in any units.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising import rank
from eigenspike.denoising.glance import Glance, skewness
from eigenspike.denoising.mask import EntryMask
from eigenspike.denoising.noise import base
from eigenspike.denoising.records import Bulk, Components, Settings
from eigenspike.denoising.spectrum import Rounding, Spectrum
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.checks import EPSILON
from eigenspike.linalg.operator import LowRank
from eigenspike.theory.from_data import covariance_components

# With fewer variables than this, the sampling law's edge is surer than one fitted to the eigenvalues.
_FEW_VARIABLES = 100
# No variable keeps less than this share of the usual one's residual variance (a Heywood case).
_LEAST_RESIDUAL = 0.05
# A direction with less than this share of the noise's variance is a constraint on the variables.
_CONSTRAINT = 0.05
# The non-zero eigenvalues of real variables spread up to this many times as far as white noise's.
_WIDEST_SPREAD = 2.0
# A Gaussian that is cut at this many deviations keeps that share of its variance.
_NOISE_DEVIATIONS, _VARIANCE_WITHIN = 2.5, 0.911
# With no diagonal to go by, entries that are all smaller than this are not taken for correlations.
_FAINTEST = 0.01
# The skewness of m eigenvalues of a random matrix has a standard error of about this over m.
_SKEWNESS_ERROR = 5.0


@dataclass(frozen=True, eq=False)
class Covariance(base.NoiseModel):
    kind = "covariance"
    description = "a sample covariance, whose noise multiplies"

    variances: Array | None = None  # None if the entries cannot be read
    stated: float | None = None  # variables per sample, as the user gave it
    estimated: float | None = None  # the same from the matrix, if it has few variables
    correlation: bool = False
    level: float | None = None

    @classmethod
    def describes(cls, glance: Glance) -> bool:
        """A covariance is positive semidefinite, or was before gaps, rounding or a changed diagonal spoiled that."""
        diagonal = glance.diagonal
        if (diagonal < 0).any() or _is_projector(glance):
            return False
        if not glance.has_corner:
            return _seems_definite(glance)
        hollow = not (diagonal > 0).any()
        if (hollow and (glance.mostly_zero or glance.survey.largest < _FAINTEST)) or (
            not hollow and (diagonal == 0).any() and len(diagonal) >= rank.SMALLEST_BULK
        ):
            return False
        correlation = _correlation(glance)
        # Stocks that list late, into a louder market, give a few percent of impossible correlations.
        if np.mean(np.abs(correlation) > 1.001) > max(0.05, 1 / len(correlation)):
            return False
        correlation = _complete_part(correlation)
        if 2 * len(correlation) < len(glance.corner[0]):
            return not hollow and glance.observed is not None
        values = np.asarray(np.linalg.eigvalsh(correlation), float)
        step = glance.precision.step / _variances(glance).min()
        rounding = 64 * glance.precision.relative * values[-1] + step * len(values) ** 0.5
        if np.maximum(-values, 0).mean() > 1 / 4:
            return False
        # A kinship's constant is a null vector, which missing calls take a little below zero.
        whole, definite = len(values) == len(diagonal), values[int(glance.is_centred)] >= -rounding
        if not hollow and (_is_constant(diagonal) or (definite and whole)):
            return True
        definite &= not hollow
        # Pairwise-complete rows push a few eigenvalues below zero, where additive noise puts half of them there.
        nearly = definite or (not hollow and np.mean(values < -rounding) <= 1 / 4)
        return _wishart_shaped(values, rounding, benefit_of_doubt=nearly) or (definite and _seems_definite(glance))

    @classmethod
    def of(cls, glance: Glance, settings: Settings) -> Self:
        n, samples = glance.matrix.n, settings.n_samples
        ratio = n / samples if samples else None
        if not glance.matrix.readable or n < rank.SMALLEST_BULK:
            return cls(stated=ratio)
        seen = sampling_ratio(_complete_part(_correlation(glance)), n) if n < _FEW_VARIABLES else None
        return cls(_variances(glance), ratio, seen, _is_constant(glance.diagonal), level=1.0)

    def units(self, mask: EntryMask, pilot: LowRank) -> Array:
        if self.variances is None:
            return super().units(mask, pilot)
        factors = pilot.weights > 0
        shares = 1 - LowRank(pilot.vectors[:, factors], pilot.weights[factors]).diagonal() / self.variances
        floor = _LEAST_RESIDUAL * (np.median(shares[shares > 0]) if (shares > 0).any() else 1.0)
        return np.asarray((self.variances * np.maximum(shares, floor)) ** -0.5)

    def normalised(self, scaling: Array, units: Array) -> Array:
        """A row is noisy for want of samples. Its noise then leans toward the top of the bulk, as the few samples'
        own does, so it is scaled down by half as much again."""
        loudness = super().normalised(scaling, units) / units
        return np.asarray(units * np.minimum(loudness, loudness**1.5))

    def null_space(self, spectrum: Spectrum, rounding: Rounding) -> tuple[float, Mask]:
        """With fewer samples than variables the rest of the eigenvalues are zero, but for errors in the entries.

        Those errors show in the negative eigenvalues, and spread the zeros about as far upward.
        """
        values, counts = spectrum.values, spectrum.counts
        if len(values) > 1 and 4 * counts[values < -rounding.total].sum() > spectrum.size:
            gaps = np.diff(values) * (values[:-1] < -2 * values[0])
            last = int(gaps.argmax())
            if gaps[last] > values[last] - values[0] and counts[last + 1 :].sum() >= rank.SMALLEST_BULK:
                return 0.0, values <= values[last]
        centre, tied = super().null_space(spectrum, rounding)
        return (centre, tied) if tied.any() else (0.0, np.abs(values) <= rounding.total)

    def beside_tie(self, distances: Array, n: int, rounding: float) -> Verdict | None:
        """Sampling noise has no ties, and real variables widen the spread that white noise has."""
        samples = len(distances)
        if not samples or not base.untied(distances, rounding):
            return Verdict.EXACT
        white = base.white_spread(samples, n)
        excess = base.spread(distances) / white
        expected = bool(self.stated) or self.correlation
        widest = _WIDEST_SPREAD if expected or samples >= base.FEWEST_SAMPLES else 1
        if samples >= rank.SMALLEST_BULK and (samples >= rank.window(n) or excess < widest):
            return None
        sampled = self.stated or (samples > 1 and (expected or excess < white))
        return Verdict.UNDERSAMPLED if sampled else Verdict.EXACT

    def edge_test(self, spectrum: Spectrum, side: int, rounding: float) -> rank.EdgeTest:
        test = base.fitted_edge_test(spectrum, rounding, repelling=True)
        ratio = self._ratio(spectrum)
        if ratio is None or side < 0:
            return test
        root = ratio**0.5
        # Johnstone's centre and scale for the largest eigenvalue of white noise.
        scale = rank.tracy_widom_scale(max(spectrum.size, self._size), 2 * root) * (1 + root) ** (4 / 3)
        mean = self.level or spectrum.median
        # With few samples a gap lies between their noise and the zeros, and what is above it is no outlier.
        least = mean * (1 + root**2) if ratio > 1 else test.least
        return replace(test, known=rank.KnownEdge(mean * (1 + root) ** 2, mean * scale), least=least)

    def _ratio(self, spectrum: Spectrum) -> float | None:
        """Variables per sample as stated, unless the matrix shows far more noise, as dependent samples give."""
        if self.stated is None or self.stated >= 1:
            return self.stated or self.estimated
        seen = self.estimated or (base.quartile_radius(spectrum) / 2) ** 2
        return seen if seen > base.OVERDISPERSED * self.stated else self.stated

    @property
    def _size(self) -> int:
        return 0 if self.variances is None else len(self.variances)

    def needs_edge(self, side: int) -> bool:
        return side > 0

    def is_signal(self, components: Components, bulk: Bulk, scaling: Array) -> Mask:
        """Below the bulk, only a clear direction of low variance counts.

        A null vector is a constraint, and so is the constant of a kinship, which gaps or a subset move off zero.
        Errors in the entries push eigenvalues a little way out, and below zero.
        """
        vectors = components.vectors
        constant = np.maximum(
            (vectors.T @ (1 / scaling)) ** 2 / np.sum(scaling**-2.0), vectors.sum(axis=0) ** 2 / len(vectors)
        )
        values = components.eigenvalues
        gaps = np.where(values > 0, 1, 2) * np.sqrt(bulk.variance)
        clear = (np.abs(values) > _CONSTRAINT * bulk.mean) & (values < bulk.lower_edge - gaps)
        return np.asarray((components.strengths >= 0) | (clear & (constant < 1 / 2)))

    def shrink(self, bulk: Bulk, eigenvalues: Array) -> tuple[Array, Array]:
        if bulk.mean <= 0:  # Noise with no variance multiplies nothing.
            return super().shrink(bulk, eigenvalues)
        return covariance_components(bulk, eigenvalues)

    def gains(self, strengths: Array, bulk: Bulk) -> Array:
        return np.maximum(1 + strengths / bulk.mean, 0) if bulk.mean > 0 else super().gains(strengths, bulk)

    def verdict(self, bulk: Bulk, rescaled: bool) -> Verdict:
        if self._size * (bulk.masses @ (bulk.nodes > bulk.mean / 1000)) < min(base.FEWEST_SAMPLES, self._size / 2):
            return Verdict.UNDERSAMPLED
        wider = self.stated and bulk.variance > base.OVERDISPERSED * self.stated * bulk.mean**2
        return Verdict.OVERDISPERSED if wider else Verdict.CLEAR


def sampling_ratio(correlation: Array, n: int) -> float | None:
    """Variables per sample, for n variables, from the correlation of m of them. It errs high, which is safe.

    The partial correlations of T samples have noise of variance 1/(T − m), and few are truly far from zero. The
    variance of those near zero is known to 2/√pairs, and is raised by that much. With fewer samples than variables,
    the matrix's rank counts them.
    """
    values, vectors = np.linalg.eigh(correlation)
    regular, m = values > 1e-5, len(values)
    if m < rank.SMALLEST_BULK:
        return None
    if np.count_nonzero(~regular) > 1:
        return n / int(np.count_nonzero(regular))
    inverse = (vectors[:, regular] / values[regular]) @ vectors[:, regular].T
    partial = (inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal())))[np.tril_indices(m, -1)]
    variance = rank.typical_square(partial)
    for _ in range(3):
        noise = partial[partial**2 <= _NOISE_DEVIATIONS**2 * variance]
        variance = np.mean(noise**2) / _VARIANCE_WITHIN
    variance *= 1 + 2 / np.sqrt(len(noise))
    return float(n * variance / (1 + m * variance)) or None


def _variances(glance: Glance) -> Array:
    """The diagonal, with the usual variance where that is unknown. With none known, the matrix is a correlation."""
    known = glance.diagonal > 0
    return np.where(known, glance.diagonal, np.median(glance.diagonal[known]) if known.any() else 1.0)


def _correlation(glance: Glance) -> Array:
    values, chosen = glance.corner
    deviations = np.sqrt(_variances(glance)[chosen])
    correlation = values / np.outer(deviations, deviations)
    unknown = np.isnan(glance.diagonal[chosen]) & (glance.diagonal > 0).any()
    np.fill_diagonal(correlation, 1)
    return np.asarray(correlation[np.ix_(~unknown, ~unknown)])


def _complete_part(correlation: Array) -> Array:
    """The rows that are left when those with most gaps, or with impossible entries, are dropped until none has any."""
    faults = ~(np.abs(correlation) <= 1.001)
    counts, kept = faults.sum(axis=1), np.ones(len(faults), bool)
    while (counts * kept).any():
        worst = int(np.argmax(counts * kept))
        kept[worst] = False
        counts -= faults[worst]
    return np.asarray(correlation[np.ix_(kept, kept)])


def _seems_definite(glance: Glance) -> bool:
    """By a few Lanczos steps. A kinship's constant may lie a little below zero."""
    values, slack = glance.outline(), glance.survey.quick_error
    if glance.matrix.readable and glance.is_centred:
        slack += np.nanmedian(glance.diagonal) / 4
    return bool(values[0] >= -64 * glance.precision.relative * values[-1] - slack)


def _is_constant(diagonal: Array) -> bool:
    known = diagonal[~np.isnan(diagonal)]
    return not len(known) or bool(np.ptp(known) <= 1e-6 * known.max())


def _is_projector(glance: Glance) -> bool:
    """Whether tr(Y)²/tr(Y²) is a whole number, as it is when all the non-zero eigenvalues are tied."""
    squares, trace = glance.survey.row_squares.sum(), glance.diagonal.sum()
    if not (squares and glance.survey.exact and np.isfinite(trace) and glance.survey.largest):
        return False
    count = trace**2 / squares
    return bool(
        count > 1.5 and abs(count - round(count)) < 4 * max(glance.precision.relative, 1e3 * EPSILON) * count**0.5
    )


def _wishart_shaped(values: Array, rounding: float, benefit_of_doubt: bool) -> bool:
    """Whether the bulk of these eigenvalues leans to the right as sampling noise does, and not as additive noise.

    Marchenko and Pastur's skewness is the deviation over the mean. With few samples, most values are zero instead.
    """
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    # A semicircle ends 1.24 of these from its median, and sampling noise further, the wider it is.
    reach = upper - lower + rounding
    above = 1.4 + min(reach / max(median, rounding), 2.5) * 0.6
    bulk = values[(values >= median - 1.5 * reach) & (values <= median + above * reach)]
    if bulk.mean() < bulk.std() / 2 + rounding:
        zeros = np.mean(np.abs(values) <= rounding) > 0.1
        surplus = np.count_nonzero(values > bulk[-1]) - np.count_nonzero(values < bulk[0])
        return bool(zeros or surplus >= rank.window(len(values)))
    doubt = 3 * _SKEWNESS_ERROR / len(bulk)
    least = min(bulk.std() / bulk.mean(), 1) / 2
    return skewness(bulk) > (least - doubt if benefit_of_doubt else max(least / 2, doubt))
