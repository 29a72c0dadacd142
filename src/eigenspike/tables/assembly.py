"""From the evened table's components to scores, loadings and a projector, in the input's units."""

from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.claims import cautious_overlaps
from eigenspike.denoising.records import Bulk, Components, Settings
from eigenspike.denoising.units import fixed_signs
from eigenspike.denoising.verdict import Verdict
from eigenspike.labelled import Table
from eigenspike.tables.evening import RowVariances
from eigenspike.tables.posterior import Side
from eigenspike.tables.projection import PROBES, Columns, fingerprints, project
from eigenspike.tables.records import GroupPrior, Projector, RowPrior, TableRecord
from eigenspike.tables.refit import Refit
from eigenspike.tables.scaled import padded
from eigenspike.tables.stores import divided


@dataclass(frozen=True, eq=False)
class _Unscaled:
    """One side's components, with what evening out did to their lines undone."""

    entries: Array  # kept lines × components: posterior means, and then the singular vectors that were asked for
    lengths: Array
    overlaps: Array  # 0 for a component from the bulk
    spectral_overlaps: Array
    refined: np.ndarray

    @classmethod
    def of(cls, side: Side, vectors: Array, loudness: Array) -> "_Unscaled":
        (mean, variance), found, undoing = side.moments(), len(side.noise), loudness**-2.0
        entries = np.hstack([mean, np.sqrt(len(mean)) * vectors[:, found:]]) if vectors.shape[1] > found else mean
        known = undoing @ entries**2
        overlaps = spectral = known[:found] / (known[:found] + undoing @ variance)
        if side.observed is not side.sources.observed or side.beliefs:
            first = side.sources
            plain, doubt = side.sizes.linear(first.eigenvectors / np.sqrt(first.overlaps), 1 / first.overlaps - 1)
            spectral = undoing @ plain**2 / (undoing @ (plain**2 + doubt))
        extended = (np.pad(values, (0, len(known) - found)) for values in (overlaps, spectral, side.refined))
        return cls(entries / loudness[:, None], np.sqrt(known), *extended)


def assemble(
    table: Table, fitted: Refit, sides: list[Side], verdict: Verdict, constants: Array, settings: Settings
) -> TableRecord:
    """`constants` are the values of the columns that were left out."""
    evened, triplets = fitted.evened, fitted.triplets
    (m, n), columns = evened.counts, evened.kept[1]
    left, right = (_Unscaled.of(sides[axis], triplets.vectors[axis], evened.loudness(axis)) for axis in (0, 1))
    deviations = np.sqrt(evened.variances[1] * columns) * evened.coding.units
    unit = float(np.exp(np.log(deviations[columns]).mean()))
    # A component from the bulk has the height of the noise along it, so that new rows spread as far as fitted ones.
    found, level = triplets.strengths > 0, _level(fitted)
    heights = np.where(found, triplets.strengths, np.sqrt(level * m)) / np.sqrt(m * n)
    sizes = unit * heights * left.lengths * right.lengths
    weights, signs = sizes * found, fixed_signs(right.entries)
    # Such a component is no longer than the weakest that was found.
    lengths = (
        unit * heights * right.lengths * signs / np.maximum(~found * sizes / weights[found].min(initial=np.inf), 1)
    )
    strengths = divided(weights, np.sqrt(left.overlaps * right.overlaps))
    overlaps, spectral = _claims(fitted, verdict, left, right)
    mean = level * (max(m, n) - triplets.rank or 1)
    loadings = padded(divided(right.entries * signs, right.lengths), columns)
    shared = np.sqrt(overlaps.prod(axis=1))
    components = Components(loadings, triplets.eigenvalues / mean, strengths, weights, shared, triplets.p_values)
    shown = components.by_strength()[: settings.rank]
    basis = padded(right.entries * heights, columns) * np.sqrt(evened.variances[1])[:, None]
    projector, scores = _projector(fitted, sides[0], basis, lengths, shown, settings), left.entries[:, shown]
    scores = padded(np.multiply(scores, lengths[shown], order="C"), evened.kept[0])
    if len(held := fitted.relatives.held_out):
        scores[held] = project(evened.store, _own_columns(fitted, projector), projector, evened.noise)[held]
    bulk, undoing = triplets.bulk, [np.mean(evened.loudness(axis) ** -2.0) for axis in (0, 1)]
    return TableRecord(
        kind=evened.noise.kind,
        verdict=verdict,
        false_alarm=float(settings.false_alarm),
        rows=table.rows,
        columns=table.columns,
        notes=table.notes,
        file=table.file,
        components=components.select(shown),
        scores=scores,
        overlaps=overlaps[shown],
        spectral_overlaps=spectral[shown],
        refined=np.column_stack([left.refined, right.refined])[shown],
        bulk=Bulk(bulk.nodes / mean, bulk.masses, bulk.lower_edge / mean, bulk.upper_edge / mean),
        ratio=min(m - 1, n) / max(m - 1, n),
        evened_strengths=triplets.strengths[shown] / np.sqrt(mean),
        noise_size=unit * float(np.sqrt(mean * np.prod(undoing))),
        means=np.where(columns, evened.levels * evened.coding.units + evened.coding.centres, constants),
        scales=deviations / unit,
        sizes=evened.factors[0][:, 0].copy(),
        missing=evened.coverage.missing,
        relatives=fitted.relatives,
        projector=projector,
        alleles=None if table.alleles is None else np.asarray(table.alleles, dtype=str),
    )


def _level(fitted: Refit) -> float:
    """The variance of an entry's noise. An exact table is given a trace of it."""
    trace = 1e-12 * fitted.triplets.eigenvalues.max(initial=0.0) / max(fitted.evened.counts)
    return max(fitted.triplets.level, float(trace)) or 1.0


def _claims(fitted: Refit, verdict: Verdict, left: _Unscaled, right: _Unscaled) -> tuple[Array, Array]:
    """The overlaps, and those of the singular vectors, each components × 2. They are lowered if a check has failed."""
    claims = [(side.overlaps, side.spectral_overlaps) for side in (left, right)]
    if verdict is not Verdict.CLEAR:
        triplets, n = fitted.triplets, min(fitted.evened.counts)
        claims = [cautious_overlaps(*claim, triplets.eigenvalues, triplets.bulk, n, verdict) for claim in claims]
    overlaps, spectral = np.array(claims).transpose(1, 2, 0)
    return overlaps, spectral


def _projector(
    fitted: Refit, rows: Side, basis: Array, lengths: Array, shown: np.ndarray, settings: Settings
) -> Projector:
    evened, (m, n) = fitted.evened, fitted.evened.counts
    variances = evened.variances[1] * evened.kept[1] * _level(fitted)
    probes = np.random.default_rng(settings.rng).standard_normal((len(variances), PROBES))
    projector = Projector(
        units=evened.coding.units,
        variances=variances,
        basis=basis,
        lengths=lengths,
        row_law=evened.row_law or RowVariances(1.0, 0.0, m),
        prior=_row_prior(rows, evened.loudness(0), len(lengths)),
        probes=divided(probes, np.sqrt(variances * n)[:, None]),
        fingerprints=np.zeros((0, PROBES)),
        shown=shown,
    )
    return replace(projector, fingerprints=fingerprints(evened.store, _own_columns(fitted, projector), evened.noise))


def _own_columns(fitted: Refit, projector: Projector) -> Columns:
    return Columns(fitted.evened.levels * fitted.evened.kept[1], projector.variances, projector.basis, projector.probes)


def _row_prior(side: Side, loudness: Array, count: int) -> RowPrior:
    """Components from the bulk get no noise, and so are not shrunk."""
    found, noise, mixing = len(side.noise), np.zeros((count, count)), np.eye(count)
    noise[:found, :found], mixing[:found, :found] = side.noise, side.sources.mixing
    power = float(np.ptp(np.log(side.sizes.sizes)) / (np.ptp(np.log(loudness)) or 1.0))
    usual = float(np.mean(loudness ** (2 * power)) ** (0.5 / power)) if power else 1.0
    groups = tuple(
        GroupPrior(belief.members, belief.prior.masses, belief.prior.means, belief.prior.variances, belief.trust)
        for belief in side.beliefs
    )
    return RowPrior(noise, mixing, groups, power, usual)
