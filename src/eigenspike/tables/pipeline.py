"""The path from a table to its record."""

from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising.pipeline import require_valid
from eigenspike.denoising.rank import most_outliers
from eigenspike.denoising.records import Settings
from eigenspike.denoising.verdict import Verdict
from eigenspike.labelled import Table
from eigenspike.linalg.lanczos import private_stream
from eigenspike.tables import posterior
from eigenspike.tables.assembly import assemble
from eigenspike.tables.intake import named
from eigenspike.tables.noise import NOISES
from eigenspike.tables.preparation import prepared
from eigenspike.tables.records import TableRecord
from eigenspike.tables.refit import Refit, refit

# The gaps all but cut the table in two if their pattern has a second singular value above this.
_SEPARATED = 0.75


def fit_table(table: Table, kind: str, settings: Settings) -> TableRecord:
    if kind != "auto" and kind not in NOISES:
        raise ValueError(f"kind={kind!r} is unknown. Choose 'auto', {', '.join(map(repr, NOISES))}.")
    require_valid(settings, min(table.values.shape))
    rng = private_stream(settings.rng)
    settings = replace(settings, rng=int(rng.integers(2**63)))
    first, constants = prepared(table, kind)
    if settings.rank is not None and settings.rank > (most := min(first.counts[0] - 1, first.counts[1])):
        raise ValueError(
            f"rank={settings.rank} is more than the {most} that {first.counts[0]:,} samples of {first.counts[1]:,} "
            "varying columns allow. Give a lower one, or None to have it found."
        )
    with first.store.own_threads():
        fitted = refit(table.values, first, settings)
        verdict, found = _verdict(fitted, rng), fitted.triplets.first(fitted.triplets.rank)
        sides = [posterior.Side.of(found, axis, fitted.evened.loudness(axis)) for axis in (0, 1)]
        if settings.refine and first.noise.learns_priors and found.rank and verdict is not Verdict.EXACT:
            sides = posterior.refined(fitted.evened.table, found, sides, rng)
        table = replace(table, notes=table.notes + _notes(table, first.kept, constants))
        return assemble(table, fitted, sides, verdict, constants, settings)


def _notes(table: Table, kept: tuple[Mask, Mask], constants: Array) -> tuple[str, ...]:
    empty = np.isnan(constants)
    groups = (
        ("being constant", "column", ~kept[1] & ~empty, table.columns),
        ("being empty", "column", empty, table.columns),
        ("being empty", "row", ~kept[0], table.rows),
    )
    return tuple(
        f"Left out for {why}, {named(noun, np.flatnonzero(chosen), labels)}."
        for why, noun, chosen, labels in groups
        if chosen.any()
    )


def _verdict(fitted: Refit, rng: np.random.Generator) -> Verdict:
    """The first cause for doubt, in the order in which one would bring on the others."""
    evened, triplets = fitted.evened, fitted.triplets
    if evened.store.has_gaps and (evened.coverage.separation(evened.store, rng) > _SEPARATED or not fitted.settled):
        return Verdict.GAPPY
    if triplets.verdict is not Verdict.CLEAR:
        return triplets.verdict
    if triplets.rank >= most_outliers(min(evened.counts[0] - 1, evened.counts[1])):
        return Verdict.UNRESOLVED
    return Verdict.CLEAR if fitted.settled else Verdict.UNEVEN
