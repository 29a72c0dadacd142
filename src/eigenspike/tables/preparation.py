"""From a source to the first guess: survey it, choose its noise model, hold it, and leave out what is empty."""

import logging

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.labelled import Table
from eigenspike.tables.evened import Evened
from eigenspike.tables.evening import spike_floors
from eigenspike.tables.holding import hold
from eigenspike.tables.intake import require_finite
from eigenspike.tables.noise import NOISES, choose
from eigenspike.tables.sources import BedSource, Coding, spread
from eigenspike.tables.stores import divided
from eigenspike.tables.survey import survey

log = logging.getLogger("eigenspike")

FEWEST_ROWS = 3
# A .bed file's missing calls are counted on so many markers, to tell whether a list of them would fit in memory.
_SAMPLED_MARKERS = 64


def prepared(table: Table, kind: str) -> tuple[Evened, Array]:
    """The first guess; and the value of each column that does not vary, or NaN if it has none."""
    log.info("Checking the table")
    source, (m, n) = table.values, table.values.shape
    if isinstance(source, BedSource) and kind in ("auto", "genotypes"):  # Its range is known without a survey.
        noise, coding, floors = NOISES["genotypes"], Coding(np.ones(n), np.ones(n)), np.zeros(n)
        share = np.isnan(source.crossing(np.arange(m), spread(n, _SAMPLED_MARKERS))).mean()
        store = hold(source, coding, max(share * m * n, 1), noise.packing)
        squares = store.squares((np.ones(m), np.ones(n)), (np.zeros((m, 1)), np.zeros((n, 1))))[1]
        sums, seen = store.column_sums(np.ones(m)), store.seen_product(1, np.ones(m))
        varying, constants = squares * seen - sums**2 > 1 / 2, np.where(seen > 0, 1 + divided(sums, seen), np.nan)
    else:
        found = survey(source)
        require_finite(found, table.columns)
        varying, constants = found.highest > found.lowest, found.lowest
        _require_enough(np.ones(m, bool), varying)
        noise = choose(kind, source, found)
        coding = noise.coding_for(source, found)
        floors = spike_floors(source, coding, found)
        store = hold(source, coding, float(m * n - found.seen.sum()), noise.packing if found.whole else np.int16)
    # A row is left out if it has no entry, or no count, in the columns that vary.
    rows = (store.product if noise.sized else store.seen_product)(0, varying.astype(np.float64)) > 0
    _require_enough(rows if varying.any() else np.ones(m, bool), varying)
    with store.own_threads():
        return Evened.first_guess(store, coding, noise, (rows, varying), floors), constants


def _require_enough(rows: Mask, columns: Mask) -> None:
    if (count := np.count_nonzero(rows)) < FEWEST_ROWS:
        raise ValueError(
            f"The table has {count} sample{'s' * int(count != 1)} with data, and at least {FEWEST_ROWS} are needed. "
            "Rows are samples: if they are in its columns, transpose it, or give the command --samples columns."
        )
    if not columns.any():
        raise ValueError("Every column of the table is constant or empty. Check how it was computed or read.")
