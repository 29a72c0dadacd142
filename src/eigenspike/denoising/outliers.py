"""Which eigenvalues are signal: the kind of noise, the ties that are no part of its edge, and the test at each end."""

from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.denoising import rank
from eigenspike.denoising.records import Kind, Settings
from eigenspike.denoising.spectrum import Spectrum

# Fewer non-zero eigenvalues than this are taken for an exact low rank, not for the noise of a few samples.
_FEWEST_SAMPLES = 12
# Heights from a quadrature's outline err by about a tenth. One must pass by twice that.
_SLACK = 0.2
_DEEPEST = 4000
# Half of a semicircle lies within this share of its radius.
_SEMICIRCLE_QUARTILE = 0.404


class Doubt(IntEnum):
    """Whether more Lanczos steps might find a marginal component."""

    NONE = 0
    SLIGHT = 1  # the outline hints at one
    STRONG = 2  # one has converged, and would pass if the bulk's eigenvalues were known to repel


@dataclass(frozen=True)
class Rounding:
    """How far rounding can move an eigenvalue."""

    relative: float  # from each entry's own precision; it is uneven, so no outlier is accepted within it
    total: float  # with that of a fixed number of decimals, which is ordinary noise but can hide a zero


@dataclass(frozen=True, eq=False)
class Outliers:
    """The answer, as places in the spectrum."""

    kind: Kind
    verdict: str
    signal: Indices
    inside: Indices  # bulk eigenvalues that make up a rank that was asked for
    p_values: Array  # of every value
    doubt: Doubt

    def converged_part(self, spectrum: Spectrum) -> "Outliers":
        known = spectrum.converged[self.signal]
        inside = np.concatenate([self.signal[~known], self.inside]) if len(self.inside) else self.inside
        return replace(self, verdict="unresolved", signal=self.signal[known], inside=inside)


@dataclass(frozen=True, eq=False)
class _End:
    """The outcome at one end of the tested part of a spectrum."""

    outliers: int = 0
    p_values: Array = field(default_factory=lambda: np.zeros(0))  # from the end inward, as far as they were worked out
    has_edge: bool = True
    doubt: Doubt = Doubt.NONE


@dataclass(frozen=True)
class Question:
    """What is known of a matrix, apart from its spectrum."""

    settings: Settings
    rounding: Rounding
    correlation: bool = False  # it has a unit diagonal, and no larger entry

    def outliers(self, spectrum: Spectrum) -> Outliers:
        kind = self._kind(spectrum)
        centre, flat = self._flat_part(spectrum, kind)
        tested, verdict = spectrum.part(~flat), None
        ends: dict[int, _End] = {}
        if 2 * tested.size <= spectrum.size:
            ends, verdict = self._beside_tie(tested, centre, spectrum.size, kind)
        elif tested.size < rank.SMALLEST_BULK:
            verdict = "small"
        else:
            # With fewer samples than variables nothing leaves the bulk downward. A few nulls are constraints.
            sides = (1,) if 10 * (spectrum.size - tested.size) > spectrum.size else (1, -1)
            test = self._test(tested, kind)
            ends = {side: _test_end(tested, side, test, self.settings.false_alarm) for side in sides}
        verdict = verdict or ("clear" if all(end.has_edge for end in ends.values()) else "edgeless")
        signal, p_values = _gather(ends, ~flat)
        inside = _most_prominent(spectrum, signal, kind, max((self.settings.rank or 0) - len(signal), 0))
        if verdict == "small":  # No test is possible, so a rank that was asked for is believed.
            signal, inside = _split_off_bulk(spectrum.values, inside, self.rounding.relative)
        return Outliers(
            kind, verdict, signal, inside, p_values, max((end.doubt for end in ends.values()), default=Doubt.NONE)
        )

    def _kind(self, spectrum: Spectrum) -> Kind:
        """A covariance if positive semidefinite. Correlations over pairwise-complete rows are only nearly so."""
        if self.settings.kind != "auto":
            return self.settings.kind
        nearly = self.correlation and spectrum.counts @ np.maximum(-spectrum.values, 0) < spectrum.size / 4
        return "covariance" if nearly or spectrum.values[0] >= -self.rounding.total else "additive"

    def _flat_part(self, spectrum: Spectrum, kind: Kind) -> tuple[float, Mask]:
        """A covariance's null space, or a tie so large that the test would take all the rest for outliers."""
        if self.settings.known_edge is None:
            null = np.abs(spectrum.values) <= self.rounding.total
            tied = np.abs(spectrum.values - spectrum.median) <= 2 * self.rounding.total
            if 2 * (spectrum.counts @ null) >= spectrum.size:
                return 0.0, null
            if 3 * (spectrum.counts @ tied) >= 2 * spectrum.size:
                return spectrum.median, tied
            if kind == "covariance":
                return 0.0, null
        return 0.0, np.zeros(len(spectrum.values), bool)

    def _beside_tie(self, rest: Spectrum, centre: float, n: int, kind: Kind) -> tuple[dict[int, _End], str | None]:
        """On each side of a large tie lies either the noise of a few samples, or signal with no noise at all."""
        ends, exact = {}, True
        for side in (1, -1):
            beyond = rest.part(side * (rest.values - centre) > 0)
            if self._is_sampling_noise(beyond.end(side, beyond.size) - side * centre, n, kind):
                ends[side] = _test_end(beyond, side, self._test(beyond, "covariance"), self.settings.false_alarm)
                exact = False
            else:
                ends[side] = _End(len(beyond.values), np.zeros(len(beyond.values)))
        return ends, "exact" if exact else None

    def _is_sampling_noise(self, distances: Array, n: int, kind: Kind) -> bool:
        """Whether these falling distances from the tie could be the non-zero eigenvalues of a sample covariance.

        Those have no ties. From T samples of white noise the median is about (1 − √(T/n))⁻² times the smallest, and
        real variables widen that. A covariance with a full window of them gets the benefit of any doubt.
        """
        samples = len(distances)
        if samples < _FEWEST_SAMPLES or np.mean(-np.diff(distances) <= self.rounding.relative) > 1 / 4:
            return False
        spread, white = np.median(distances) / distances[-1], (1 - (samples / n) ** 0.5) ** -2
        if kind == "covariance":
            return samples >= rank.window(n) or bool(spread < 3 * white)
        return bool(spread < white**2)

    def _test(self, spectrum: Spectrum, kind: Kind) -> rank.EdgeTest:
        rounding = self.rounding.relative
        if self.settings.known_edge is not None:
            return _test_for_counts(spectrum, self.settings.known_edge, rounding)
        spacings = np.diff(spectrum.values)
        known = spectrum.converged[:-1] & spectrum.converged[1:] & (spacings > rounding)
        repelling = rank.repel(spacings * known, expected=kind != "additive")
        if repelling and spectrum.converged.all():
            repelling = rank.rigid(spectrum.values, rounding)
        return rank.EdgeTest(spectrum.size, repelling, rounding)


def _test_for_counts(spectrum: Spectrum, edge: float, rounding: float) -> rank.EdgeTest:
    """Start from the eigenvalues beyond the known edge, or beyond a wider one if the bulk is overdispersed.

    Sparse graphs have tied eigenvalues and gaps well inside the bulk. So the fitted scale is kept above half of what
    the known edge implies, and an outlier must pass √2 standard deviations, where a semicircle ends at 2.
    """
    lower, upper = np.interp(
        [0.25, 0.75], (np.cumsum(spectrum.counts) - spectrum.counts / 2) / spectrum.size, spectrum.values
    )
    edge = max(edge, (upper - lower) / 2 / _SEMICIRCLE_QUARTILE)
    floor = max(rank.semicircle_scale(spectrum.size, edge) / 2, rounding)
    variance = spectrum.counts @ np.minimum(spectrum.values**2, edge**2) / spectrum.size
    return rank.EdgeTest(spectrum.size, True, floor, edge, least=float(np.sqrt(2 * variance)))


def _test_end(spectrum: Spectrum, side: int, test: rank.EdgeTest, false_alarm: float) -> _End:
    values, window = spectrum.end(side, max(_DEEPEST, len(spectrum.values))), rank.window(test.size)
    candidates, resolved = values[: max(spectrum.singles(side), 1) + window], spectrum.resolved(side)
    outliers, outline = test.count(candidates, false_alarm), not spectrum.converged.all()
    doubt = Doubt.NONE
    if outline and resolved < outliers + window:
        # An outline scatters as independent eigenvalues do. It settles the clear cases, and flags the marginal ones.
        test = replace(test, repelling=False, rounding=max(test.rounding, spectrum.resolution))
        converged = replace(test, repelling=True).count(values[: max(resolved, 1) + window], false_alarm)
        outliers = test.count(candidates, false_alarm, _SLACK)
        if min(converged, resolved) > outliers:
            doubt = Doubt.STRONG
        elif test.count(candidates, min(10 * false_alarm, 0.5)) > outliers:
            doubt = Doubt.SLIGHT
    p_values = test.significance(values, outliers, min(len(values), outliers + window))
    return _End(outliers, p_values, test.has_edge(values[outliers:], outline), doubt)


def _gather(ends: dict[int, _End], tested: Mask) -> tuple[Indices, Array]:
    p_values, signal = np.ones(len(tested)), np.zeros(len(tested), bool)
    for side, end in ends.items():
        places = np.flatnonzero(tested)[::-side][: len(end.p_values)]
        p_values[places] = np.minimum(p_values[places], end.p_values[: len(places)])
        signal[places[: end.outliers]] = True
    return np.flatnonzero(signal), p_values


def _most_prominent(spectrum: Spectrum, signal: Indices, kind: Kind, count: int) -> Indices:
    rest = np.delete(np.arange(len(spectrum.values)), signal)
    prominence = spectrum.values[rest] if kind == "covariance" else np.abs(spectrum.values[rest] - spectrum.median)
    return rest[np.argsort(-prominence, kind="stable")][:count]


def _split_off_bulk(values: Array, chosen: Indices, rounding: float) -> tuple[Indices, Indices]:
    """The chosen values that lie outside all the others, and the rest of them."""
    bulk = np.delete(values, chosen)
    if not len(bulk):
        return chosen[:0], chosen
    outside = (values[chosen] > bulk[-1] + rounding) | (values[chosen] < bulk[0] - rounding)
    return chosen[outside], chosen[~outside]
