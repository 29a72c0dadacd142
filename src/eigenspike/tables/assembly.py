"""From the evened table's components to scores, loadings and a projector, in the input's units."""

from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Bulk, Components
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


def loudness(fitted: Refit, axis: int) -> Array:
    """What evening out does to each kept line's signal, beyond its units or its size."""
    evened = fitted.evened
    own = np.sqrt(evened.variances[1]) if axis else evened.factors[0][:, 0]
    gains = (evened.gains[axis] * own)[evened.kept[axis]]
    return np.full(len(gains), gains[0]) if np.ptp(gains) < 1e-9 * gains.max() else gains


def assemble(
    table: Table,
    fitted: Refit,
    sides: list[Side],
    verdict: Verdict,
    constants: Array,
    rank: int | None,
    false_alarm: float,
    rng: np.random.Generator,
) -> TableRecord:
    evened, triplets = fitted.evened, fitted.triplets
    (rows, columns), found, (m, n) = evened.kept, triplets.rank, evened.counts
    level = max(triplets.level, 1e-12 * triplets.eigenvalues.max(initial=0.0) / max(m, n), 1e-300)
    deviations = np.sqrt(evened.variances[1] * columns) * evened.coding.units
    unit = np.exp(np.log(deviations[columns]).mean())
    entries, squares, spectral = [], np.zeros((2, len(triplets.strengths))), np.zeros((2, len(triplets.strengths)))
    overlaps = np.zeros(squares.shape)
    for axis, side in enumerate(sides):
        mean, variance = side.moments()
        lines, undoing = len(mean), loudness(fitted, axis) ** -2.0
        entries.append(np.hstack([mean, np.sqrt(lines) * triplets.vectors[axis][:, found:]]))
        known = undoing @ entries[axis] ** 2 / lines
        squares[axis] = known + np.append(undoing @ variance / lines, np.zeros(len(known) - found))
        overlaps[axis, :found] = (known / squares[axis])[:found]
        plain, doubt = side.sizes.linear(
            side.sources.eigenvectors / np.sqrt(side.sources.overlaps), 1 / side.sources.overlaps - 1
        )
        spectral[axis, :found] = undoing @ plain**2 / (undoing @ (plain**2 + doubt))
    # Coefficients of mean square 1 times the basis give the signal; for a component from the bulk, the noise along it.
    heights = np.append(triplets.strengths[:found], np.full(len(triplets.strengths) - found, np.sqrt(level * m)))
    basis = divided(padded(entries[1], columns) * heights / np.sqrt(m * n), evened.gains[1][:, None])
    loadings = divided(basis, np.sqrt(evened.variances[1] * columns)[:, None])
    lengths = np.linalg.norm(loadings, axis=0)
    signs = fixed_signs(loadings)
    loadings, lengths = divided(loadings * signs, lengths), lengths * unit * signs
    coefficients = padded(entries[0] / (evened.gains[0] * evened.factors[0][:, 0])[rows, None], rows)
    sizes = np.linalg.norm(coefficients * lengths, axis=0)
    weights, shared = sizes * (triplets.strengths > 0), np.sqrt(overlaps.prod(axis=0))
    spare = min(weights[:found].min(initial=np.inf), np.inf)
    lengths[found:] *= np.minimum(divided(np.array(spare), sizes[found:]), 1)
    scale = (
        triplets.bulk.mean if triplets.verdict is not Verdict.EXACT and triplets.bulk.mean > 0 else level * max(m, n)
    )
    bulk = triplets.bulk
    components = Components(
        loadings, triplets.eigenvalues / scale, divided(weights, shared), weights, shared, triplets.p_values
    )
    order = components.by_strength()[:rank]
    variances = evened.variances[1] * columns * level
    probes = divided(rng.standard_normal((len(columns), PROBES)), np.sqrt(variances * n)[:, None])
    law = evened.row_law or RowVariances(1.0, 0.0, m)
    projector = Projector(
        evened.coding.units,
        variances,
        basis,
        lengths,
        law,
        _row_prior(sides[0], loudness(fitted, 0), len(lengths)),
        probes,
        np.zeros((0, PROBES)),
        np.arange(len(lengths)),
    )
    levels = evened.levels * columns
    own = Columns(levels, variances, basis, probes)
    scores, row_sizes = coefficients * lengths, evened.factors[0][:, 0].copy()
    if len(held := fitted.relatives.held_out):
        scores[np.ix_(held, order)] = project(evened.store, own, replace(projector, shown=order), evened.noise)[held]
    refined = np.zeros((len(lengths), 2), bool)
    refined[:found] = np.column_stack([side.refined for side in sides])
    return TableRecord(
        kind=evened.noise.kind,
        verdict=verdict,
        false_alarm=float(false_alarm),
        rows=table.rows,
        columns=table.columns,
        alleles=None if table.alleles is None else np.asarray(table.alleles, dtype=str),
        notes=table.notes,
        components=components.select(order),
        scores=scores[:, order],
        overlaps=overlaps.T[order],
        spectral_overlaps=spectral.T[order],
        refined=refined[order],
        bulk=Bulk(bulk.nodes / scale, bulk.masses, bulk.lower_edge / scale, bulk.upper_edge / scale),
        ratio=min(m - 1, n) / max(m - 1, n),
        evened_strengths=triplets.strengths[order] / np.sqrt(scale),
        noise_size=float(
            unit * np.sqrt(scale * np.mean(loudness(fitted, 0) ** -2.0) * np.mean(loudness(fitted, 1) ** -2.0))
        ),
        means=np.where(columns, levels * evened.coding.units + evened.coding.centres, constants),
        scales=deviations / unit,
        sizes=row_sizes,
        missing=evened.coverage.missing,
        relatives=fitted.relatives,
        projector=replace(projector, fingerprints=fingerprints(evened.store, own, evened.noise), shown=order),
    )


def _row_prior(side: Side, loudness: Array, count: int) -> RowPrior:
    """Components from the bulk get no noise, and so are not shrunk."""
    found, logs = len(side.noise), np.log(loudness)
    noise, mixing = np.zeros((count, count)), np.eye(count)
    noise[:found, :found], mixing[:found, :found] = side.noise, side.sources.mixing
    power = float(np.polyfit(logs, np.log(side.sizes.sizes), 1)[0]) if np.ptp(side.sizes.sizes) else 0.0
    usual = float(np.mean(loudness ** (2 * power)) ** (0.5 / power)) if power else 1.0
    groups = tuple(
        GroupPrior(belief.members, belief.prior.masses, belief.prior.means, belief.prior.variances, belief.trust)
        for belief in side.beliefs
    )
    return RowPrior(noise, mixing, groups, power, usual)
