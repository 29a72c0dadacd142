"""Which eigenvalues are signal: the kind of noise, the ties that are no part of its edge, and the test at each end."""

from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising import rank
from eigenspike.denoising.records import Kind, Settings
from eigenspike.denoising.spectrum import Spectrum

# Fewer non-zero eigenvalues than this are taken for an exact low rank, not for the noise of a few samples.
_FEWEST_SAMPLES = 12
# Heights from a quadrature's outline err by about a tenth. One that passes by less than twice that gets a closer look.
_SLACK = 0.2
_DEEPEST = 4000


@dataclass(frozen=True)
class Rounding:
    """How far rounding can move an eigenvalue."""

    relative: float  # from each entry's own precision; it is uneven, so no outlier is accepted within it
    total: float  # with that of a fixed number of decimals, which is ordinary noise but can hide a zero


@dataclass(frozen=True, eq=False)
class End:
    """The outcome at one end of the spectrum."""

    outliers: int
    p_values: Array  # from the end inward; 1 beyond its length
    needed: int  # how many eigenvalues must have converged for the outcome to be final
    has_edge: bool = True


@dataclass(frozen=True, eq=False)
class Outliers:
    kind: Kind
    verdict: str
    tested: Spectrum  # the spectrum less any null space; the ends refer to it
    places: Mask  # where `tested` lies in the whole
    ends: dict[int, End]


def find_outliers(spectrum: Spectrum, settings: Settings, rounding: Rounding, correlation: bool) -> Outliers:
    kind = _choose_kind(spectrum, rounding, correlation) if settings.kind == "auto" else settings.kind
    if settings.known_edge is not None:
        return _with_known_edge(spectrum, settings, settings.known_edge, rounding)
    centre, flat = _flat_part(spectrum, kind, rounding)
    tested = spectrum.part(~flat)
    mostly_flat = 2 * tested.size <= spectrum.size
    if mostly_flat:
        return _beside_flat_part(spectrum, centre, flat, replace(settings, kind=kind), rounding)
    if tested.size < rank.SMALLEST_BULK:
        return Outliers(kind, "small", tested, ~flat, dict.fromkeys((1, -1), _none()))
    # With fewer samples than variables nothing can leave a covariance's bulk downward. A few nulls are constraints.
    sides = (1,) if 10 * (spectrum.size - tested.size) > spectrum.size else (1, -1)
    ends = {-1: _none()} | _test_ends(tested, sides, replace(settings, kind=kind), rounding.relative)
    return Outliers(kind, _verdict(ends), tested, ~flat, ends)


def _choose_kind(spectrum: Spectrum, rounding: Rounding, correlation: bool) -> Kind:
    """A covariance if positive semidefinite. Correlations over pairwise-complete rows are only nearly so."""
    negative = spectrum.counts @ np.maximum(-spectrum.values, 0)
    nearly = correlation and negative < spectrum.size / 4
    return "covariance" if nearly or spectrum.values[0] >= -rounding.total else "additive"


def _with_known_edge(spectrum: Spectrum, settings: Settings, edge: float, rounding: Rounding) -> Outliers:
    """Counts: start from the eigenvalues beyond the known edge, or beyond a wider one if the bulk is overdispersed.

    Sparse graphs have tied eigenvalues and gaps well inside the bulk. So the fitted scale is kept above half of what
    the known edge implies, and an outlier must pass √2 standard deviations, where a semicircle ends at 2.
    """
    # Half of a semicircle of radius 2 lies within ±0.808.
    edge = max(edge, np.median(np.abs(spectrum.end(1, spectrum.size) - spectrum.median)) * 2 / 0.808)
    size = max(spectrum.size, rank.SMALLEST_BULK)
    floor = max(rank.semicircle_scale(size, edge) / 2, rounding.relative)
    spread = np.sqrt(spectrum.counts @ np.minimum(spectrum.values**2, edge**2) / spectrum.size)
    test = rank.EdgeTest(size, True, floor, edge, least=np.sqrt(2) * spread)
    everything = np.ones(len(spectrum.values), bool)
    if spectrum.size < rank.SMALLEST_BULK:
        return Outliers("counts", "small", spectrum, everything, dict.fromkeys((1, -1), _none()))
    ends = {side: _test_end(spectrum, side, test, settings.false_alarm) for side in (1, -1)}
    return Outliers("counts", _verdict(ends), spectrum, everything, ends)


def _flat_part(spectrum: Spectrum, kind: Kind, rounding: Rounding) -> tuple[float, Mask]:
    """A covariance's null space, or a tie so large that the test would take all the rest for outliers."""
    for centre, share in ((spectrum.median, 2 / 3), (0.0, 1 / 2)):
        tied = np.abs(spectrum.values - centre) <= (rounding.total if centre == 0 else 2 * rounding.total)
        if spectrum.counts @ tied >= share * spectrum.size:
            return centre, tied
    if kind == "covariance":
        return 0.0, np.abs(spectrum.values) <= rounding.total
    return 0.0, np.zeros(len(spectrum.values), bool)


def _beside_flat_part(
    spectrum: Spectrum, centre: float, flat: Mask, settings: Settings, rounding: Rounding
) -> Outliers:
    """On each side of the tie lies either the noise of a few samples, or signal with no noise at all."""
    ends, verdict = {}, "exact"
    for side in (1, -1):
        beyond = spectrum.part(~flat & (side * (spectrum.values - centre) > 0))
        if _is_sampling_noise(
            beyond.end(side, beyond.size) - side * centre if beyond.size else np.zeros(0),
            spectrum.size,
            settings,
            rounding,
        ):
            ends |= _test_ends(beyond, (side,), replace(settings, kind="covariance"), rounding.relative)
            verdict = _verdict(ends)
        else:
            ends[side] = End(len(beyond.values), np.zeros(len(beyond.values)), len(beyond.values))
    assert settings.kind != "auto"
    return Outliers(settings.kind, verdict, spectrum.part(~flat), ~flat, ends)


def _is_sampling_noise(distances: Array, n: int, settings: Settings, rounding: Rounding) -> bool:
    """Whether these falling distances from the tie could be the non-zero eigenvalues of a sample covariance.

    Those have no ties. From T samples of white noise the median is about (1 − √(T/n))⁻² times the smallest;
    a covariance's real variables may spread them without limit, and other noise is allowed the square of that.
    """
    samples = len(distances)
    if samples < _FEWEST_SAMPLES or np.mean(-np.diff(distances) <= rounding.relative) > 1 / 4:
        return False
    return settings.kind == "covariance" or np.median(distances) / distances[-1] < (1 - np.sqrt(samples / n)) ** -4


def _test_ends(spectrum: Spectrum, sides: tuple[int, ...], settings: Settings, rounding: float) -> dict[int, End]:
    test = rank.EdgeTest(spectrum.size, _repels(spectrum, settings, rounding), rounding)
    return {side: _test_end(spectrum, side, test, settings.false_alarm) for side in sides}


def _repels(spectrum: Spectrum, settings: Settings, rounding: float) -> bool:
    spacings = np.diff(spectrum.values)
    known = spectrum.converged[:-1] & spectrum.converged[1:] & (spacings > rounding)
    return rank.repel(np.where(known, spacings, 0), expected=settings.kind != "additive")


def _test_end(spectrum: Spectrum, side: int, test: rank.EdgeTest, false_alarm: float) -> End:
    values = spectrum.end(side, max(_DEEPEST, len(spectrum.values)))
    candidates = values[: max(spectrum.singles(side), 1) + rank.window(test.size)]
    outliers = needed = test.count(candidates, false_alarm)
    if not spectrum.converged.all():
        # An outline scatters as independent eigenvalues do, so only a resolved value gets the lower bar.
        resolved = values[: max(spectrum.resolved(side), 1) + rank.window(test.size)]
        lower_bar = min(replace(test, repelling=True).count(resolved, false_alarm), spectrum.resolved(side))
        most = max(outliers, lower_bar, replace(test, repelling=False).count(candidates, min(10 * false_alarm, 0.5)))
        if most != test.count(candidates, false_alarm, _SLACK):
            needed = most + rank.window(test.size)
    p_values = test.significance(values, outliers, min(len(values), outliers + rank.window(test.size)))
    return End(outliers, p_values, needed, test.has_edge(values[outliers:], not spectrum.converged.all()))


def _verdict(ends: dict[int, End]) -> str:
    return "clear" if all(end.has_edge for end in ends.values()) else "edgeless"


def _none() -> End:
    return End(0, np.zeros(0), 0)
