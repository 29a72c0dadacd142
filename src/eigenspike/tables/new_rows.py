"""New rows against a fit: which of their columns is which, and their scores."""

import logging
from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.labelled import Table
from eigenspike.tables.holding import hold
from eigenspike.tables.intake import named, require_finite
from eigenspike.tables.noise import NOISES
from eigenspike.tables.projection import Columns, fingerprints, fitted_places, project
from eigenspike.tables.records import TableRecord
from eigenspike.tables.sources import Coding, SparseSource
from eigenspike.tables.survey import survey

log = logging.getLogger("eigenspike")

# PLINK's words for an allele that a file never saw.
_UNSEEN = ("0", ".")


def scores_of(table: Table, record: TableRecord) -> Array:
    noise, projector, source = NOISES[record.kind], record.projector, table.values
    places, flipped = _matched(table, record)
    found = survey(source)
    require_finite(found, table.columns)
    used = (places >= 0) & (record.scales[places] > 0)
    noise.require_valid(replace(found, lowest=found.lowest[used], highest=found.highest[used]))
    centred = not (noise.sized or isinstance(source, SparseSource))
    coding = Coding(np.where(used & centred, record.means[places], 0.0), projector.units[places])
    store = hold(source, coding, float(np.prod(source.shape) - found.seen.sum()), None)
    columns = Columns.of(projector, record.means, coding, places, flipped)
    with store.own_threads():
        scores = project(store, columns, projector, noise)
        fitted = fitted_places(projector.fingerprints, fingerprints(store, columns, noise))
    scores[fitted >= 0] = record.scores[fitted[fitted >= 0]]
    return scores


def _matched(table: Table, record: TableRecord) -> tuple[Indices, Mask]:
    """Each column's place in the fit, or −1; and whether it counts its marker's other allele."""
    width, n = table.values.shape[1], record.shape[1]
    if table.columns is None or record.columns is None or table.columns == record.columns:
        if width != n:
            raise ValueError(
                f"The new rows have {width:,} columns, and the fit has {n:,}. Pass the same variables, in order."
            )
        places = np.arange(n)
    else:
        places = _by_name(table, record)
    flipped = np.zeros(width, bool)
    if table.alleles is not None and record.alleles is not None:
        same, flipped = _orientations(np.asarray(table.alleles, dtype=str), record.alleles[places])
        places = np.where(same | flipped, places, -1)
    absent = record.scales > 0
    absent[places[places >= 0]] = False
    if absent.any():
        _allow_absent(np.flatnonzero(absent), record)
    return places, flipped


def _by_name(table: Table, record: TableRecord) -> Indices:
    assert table.columns is not None
    assert record.columns is not None
    known = {name: place for place, name in enumerate(record.columns)}
    places = np.array([known.get(name, -1) for name in table.columns])
    if len(known) < len(record.columns) or len(np.unique(places[places >= 0])) < np.count_nonzero(places >= 0):
        raise ValueError("Some columns share a name, so they cannot be matched. Pass them in the fitted order.")
    return places


def _orientations(new: np.ndarray, fitted: np.ndarray) -> tuple[Mask, Mask]:
    """Whether each marker's alleles are as fitted, or swapped. The other strand is tried only if neither is so."""

    def agree(pairs: np.ndarray) -> Mask:
        unseen = np.isin(pairs, _UNSEEN)
        return np.asarray(((pairs == fitted) | unseen).all(axis=1) & ~unseen.all(axis=1))

    new, fitted = np.strings.upper(new), np.strings.upper(fitted)
    same, swapped = agree(new), agree(new[:, ::-1])
    other = np.select([new == base for base in "ACGT"], list("TGCA"), new)
    neither = ~(same | swapped)
    return same | (neither & agree(other)), ~same & (swapped | (neither & agree(other[:, ::-1])))


def _allow_absent(absent: Indices, record: TableRecord) -> None:
    """Arrays type different markers, so up to half may be absent, as missing calls. Any other variable is needed."""
    if record.alleles is None:
        raise ValueError(
            f"The new rows lack the fit's {named('column', absent, record.columns)}. Add what is lacking, filled with "
            "NaN if it was not measured."
        )
    fitted = np.count_nonzero(record.scales)
    lack = f"The new samples lack {len(absent):,} of the fit's {fitted:,} markers, by name or by alleles."
    if 2 * len(absent) > fitted:
        raise ValueError(f"{lack} Check that both files name them alike, or fit again on the markers that they share.")
    log.warning("%s They are taken as missing calls.", lack)
