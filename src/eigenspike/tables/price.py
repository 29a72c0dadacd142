"""What the usual guesses would cost on a fitted table."""

from dataclasses import replace

import numpy as np

from eigenspike.denoising.price import priced
from eigenspike.laws import MarchenkoPastur
from eigenspike.tables.records import TableRecord
from eigenspike.tables.stores import divided
from eigenspike.theory.tables import measured_table_outlier


def errors_of_guesses(record: TableRecord) -> dict[str, float]:
    """The expected ‖X − X̂‖², over the components found, of this fit and of each alternative."""
    own, ratio = record.components, record.ratio
    plain = replace(own, overlaps=np.sqrt(record.spectral_overlaps.prod(axis=1)))
    # Eigenvalues are on the bulk's scale; this takes a singular value there to the scores' units.
    units = np.where(own.weights > 0, divided(own.strengths, record.evened_strengths), record.noise_size)
    white = (measured_table_outlier(MarchenkoPastur(ratio), ratio, float(value)) for value in own.eigenvalues)
    guesses = {
        "truncation": np.sqrt(own.eigenvalues) * units,
        "white noise assumed": np.array([each.strength * each.overlap for each in white]) * units * (own.weights > 0),
    }
    return priced(own, plain if record.refined.any() else None, guesses, record.bulk.upper_edge * record.noise_size**2)
