"""Which eigenvalues are outliers: the ties that are no part of the noise's edge, and the test at each end."""

from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.denoising import rank
from eigenspike.denoising.noise.base import NoiseModel, fitted_edge_test
from eigenspike.denoising.records import Settings
from eigenspike.denoising.spectrum import Rounding, Spectrum
from eigenspike.denoising.verdict import Verdict

# Heights from a quadrature's outline err by about a tenth. One must pass by twice that.
_SLACK = 0.2
_DEEPEST = 4000


class Doubt(IntEnum):
    """Whether more Lanczos steps might find a marginal component."""

    NONE = 0
    SLIGHT = 1  # the outline hints at one
    STRONG = 2  # one has converged, and would pass if the bulk's eigenvalues were known to repel


@dataclass(frozen=True, eq=False)
class Outliers:
    """The answer, as places in the spectrum."""

    verdict: Verdict
    signal: Indices
    inside: Indices  # bulk eigenvalues that make up a rank that was asked for
    p_values: Array  # of every value
    doubt: Doubt

    def converged_part(self, spectrum: Spectrum) -> "Outliers":
        known = spectrum.converged[self.signal]
        inside = np.concatenate([self.signal[~known], self.inside]) if len(self.inside) else self.inside
        return replace(self, verdict=Verdict.UNRESOLVED, signal=self.signal[known], inside=inside)


@dataclass(frozen=True, eq=False)
class _End:
    """The outcome at one end of the tested part of a spectrum."""

    outliers: int = 0
    p_values: Array = field(default_factory=lambda: np.zeros(0))  # from the end inward, as far as they were worked out
    has_edge: bool = True
    doubt: Doubt = Doubt.NONE


@dataclass(frozen=True)
class HypothesisTest:
    """The test of a spectrum against noise alone."""

    noise: NoiseModel
    settings: Settings
    rounding: Rounding

    def outliers(self, spectrum: Spectrum) -> Outliers:
        centre, flat = self.noise.null_space(spectrum, self.rounding)
        tested, verdict = spectrum.part(~flat), None
        ends: dict[int, _End] = {}
        if 2 * tested.size <= spectrum.size:
            ends, verdict = self._beside_tie(tested, centre, spectrum.size)
        elif tested.size < rank.SMALLEST_BULK:
            verdict = Verdict.SMALL
        else:
            # With fewer samples than variables nothing leaves the bulk downward. A few nulls are constraints.
            for side in (1,) if 10 * (spectrum.size - tested.size) > spectrum.size else (1, -1):
                test = self.noise.edge_test(tested, side, self.rounding.relative)
                ends[side] = _test_end(tested, side, test, self.settings.false_alarm)
        sharp = all(end.has_edge for side, end in ends.items() if self.noise.needs_edge(side))
        verdict = verdict or (Verdict.CLEAR if sharp else Verdict.EDGELESS)
        signal, p_values = _gather(ends, ~flat)
        inside = self._most_prominent(spectrum, signal)
        if verdict is Verdict.SMALL:  # No test is possible, so a rank that was asked for is believed.
            signal, inside = _split_off_bulk(spectrum.values, inside, self.rounding.relative)
        doubt = max((end.doubt for end in ends.values()), default=Doubt.NONE)
        return Outliers(verdict, signal, inside, p_values, doubt)

    def _beside_tie(self, rest: Spectrum, centre: float, n: int) -> tuple[dict[int, _End], Verdict | None]:
        """On each side of a large tie lies either the noise of a few samples, or signal with no noise at all."""
        ends, verdicts, rounding = {}, [], self.rounding.relative
        for side in (1, -1):
            beyond = rest.part(side * (rest.values - centre) > 0)
            verdicts.append(self.noise.beside_tie(beyond.end(side, beyond.size) - side * centre, n, rounding))
            if verdicts[-1] is None:
                test = replace(
                    fitted_edge_test(beyond, rounding, True), known=self.noise.edge_test(beyond, side, rounding).known
                )
                ends[side] = _test_end(beyond, side, test, self.settings.false_alarm)
            else:
                ends[side] = _End(len(beyond.values), np.zeros(len(beyond.values)))
        return ends, None if None in verdicts else verdicts[0]

    def _most_prominent(self, spectrum: Spectrum, signal: Indices) -> Indices:
        """Enough of the bulk to make up a rank that was asked for, even if no outlier at a doubtful end counts."""
        sure = [
            side * (spectrum.values[signal] - spectrum.median) > 0 for side in (1, -1) if self.noise.needs_edge(side)
        ]
        rest = np.delete(np.arange(len(spectrum.values)), signal)
        distances = spectrum.values[rest] - spectrum.median
        prominence = np.abs(distances) if self.noise.needs_edge(-1) else distances
        return rest[np.argsort(-prominence, kind="stable")][
            : max((self.settings.rank or 0) - np.count_nonzero(sure), 0)
        ]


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


def _split_off_bulk(values: Array, chosen: Indices, rounding: float) -> tuple[Indices, Indices]:
    """The chosen values that lie outside all the others, and the rest of them."""
    bulk = np.delete(values, chosen)
    if not len(bulk):
        return chosen[:0], chosen
    outside = (values[chosen] > bulk[-1] + rounding) | (values[chosen] < bulk[0] - rounding)
    return chosen[outside], chosen[~outside]
