"""The path from a table to its record."""

import logging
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
from eigenspike.tables.evened import Evened
from eigenspike.tables.evening import spike_floors
from eigenspike.tables.holding import hold
from eigenspike.tables.intake import named, require_finite
from eigenspike.tables.noise import NOISES, TableNoise, choose
from eigenspike.tables.records import TableRecord
from eigenspike.tables.refit import Refit, refit
from eigenspike.tables.sources import BedSource, Coding, Source, spread
from eigenspike.tables.stores import Store, divided
from eigenspike.tables.survey import survey

log = logging.getLogger("eigenspike")

FEWEST_ROWS = 3
# The gaps all but cut the table in two if their pattern has a second singular value above this.
_SEPARATED = 0.75


def fit_table(table: Table, kind: str, settings: Settings) -> TableRecord:
    if kind != "auto" and kind not in NOISES:
        raise ValueError(f"kind={kind!r} is unknown. Choose 'auto', {', '.join(map(repr, NOISES))}.")
    require_valid(settings, min(table.values.shape))
    rng = private_stream(settings.rng)
    settings = replace(settings, rng=int(rng.integers(2**63)))
    noise, coding, store, varying, constants, floors = _held(table, kind)
    kept = _kept(store, noise, varying)
    _require_enough(table, kept, settings.rank)
    with store.own_threads():
        fitted = refit(table.values, Evened.first_guess(store, coding, noise, kept, floors), settings)
        verdict, found = _verdict(fitted, rng), fitted.triplets.first(fitted.triplets.rank)
        sides = [posterior.Side.of(found, axis, fitted.evened.loudness(axis)) for axis in (0, 1)]
        if settings.refine and noise.learns_priors and found.rank and verdict is not Verdict.EXACT:
            sides = posterior.refined(fitted.evened.table, found, sides, rng)
        table = replace(table, notes=table.notes + _notes(table, kept, constants))
        return assemble(table, fitted, sides, verdict, constants, settings)


def _held(table: Table, kind: str) -> tuple[TableNoise, Coding, Store, Mask, Array, Array]:
    """The noise model and the store; which columns vary; and the value of each that does not, or NaN if it has none."""
    log.info("Checking the table")
    source: Source = table.values
    m, n = source.shape
    if isinstance(source, BedSource) and kind in ("auto", "genotypes"):  # A .bed file needs no survey.
        noise, coding = NOISES["genotypes"], Coding(np.ones(n), np.ones(n))
        share = np.isnan(source.crossing(np.arange(m), spread(n, 64))).mean()
        store = hold(source, coding, max(share * m * n, 1), noise.packing)
        ones = np.ones(m)
        squares = store.squares((ones, np.ones(n)), (np.zeros((m, 1)), np.zeros((n, 1))))[1]
        sums, seen = store.column_sums(ones), store.seen_product(1, ones)
        return (
            noise,
            coding,
            store,
            squares * seen - sums**2 > 0.5,
            np.where(seen > 0, 1 + divided(sums, seen), np.nan),
            np.zeros(n),
        )
    found = survey(source)
    require_finite(found, table.columns)
    if not (varying := found.highest > found.lowest).any():
        _require_enough(table, (np.ones(m, bool), varying), None)
    noise = choose(kind, source, found)
    coding = noise.coding_for(source, found)
    store = hold(source, coding, float(m * n - found.seen.sum()), noise.packing if found.whole else np.int16)
    return noise, coding, store, varying, found.lowest, spike_floors(source, coding, found)


def _kept(store: Store, noise: TableNoise, varying: Mask) -> tuple[Mask, Mask]:
    """A row is left out if it has no entry, or no count, in the columns that vary."""
    return (store.product if noise.sized else store.seen_product)(0, varying.astype(np.float64)) > 0, varying


def _require_enough(table: Table, kept: tuple[Mask, Mask], rank: int | None) -> None:
    rows, columns = (int(np.count_nonzero(lines)) for lines in kept)
    if rows < FEWEST_ROWS:
        raise ValueError(
            f"The table has {rows} sample{'s' * (rows != 1)} with data, and at least {FEWEST_ROWS} are needed. "
            "Rows are samples: if they are in its columns, transpose it, or give the command --samples columns."
        )
    if not columns:
        raise ValueError("Every column of the table is constant or empty. Check how it was computed or read.")
    if rank is not None and rank > min(rows - 1, columns):
        raise ValueError(
            f"rank={rank} is more than the {min(rows - 1, columns)} that {rows:,} samples of {columns:,} varying "
            "columns allow. Give a lower one, or None to have it found."
        )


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
