"""What cleaning takes from a network: its links, and its weights as whole numbers."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from eigenspike.denoising.noise.pattern import edges_of
from eigenspike.denoising.records import Denoised, Settings
from eigenspike.linalg.lanczos import private_stream
from eigenspike.linalg.sparse import Sparse
from eigenspike.linalg.stored import Stored

if TYPE_CHECKING:
    from eigenspike.networks.links import Links, SignedLinks


def links_of(record: Denoised, matrix: Stored) -> "Links | SignedLinks | None":
    """The expected weight of each pair, if the fit is of a network."""
    if record.network is None:
        return None
    from eigenspike.denoising.network import low_rank_of
    from eigenspike.networks.links import link_model

    settings = Settings(false_alarm=record.false_alarm, rng=private_stream(1))
    return link_model(edges_of(matrix), record.signal, lambda part: low_rank_of(part, settings), private_stream(0))


def in_whole_numbers(record: Denoised, matrix: Stored) -> tuple[float, Denoised, Stored]:
    """If a network's weights are multiples of the lightest, that unit, and the fit and matrix in it. Otherwise 1."""
    if record.network is None or record.missing:
        return 1.0, record, matrix
    import scipy.sparse

    edges = edges_of(matrix).adjacency
    unit = float(np.abs(edges.data).min())
    if unit == 1 or not np.allclose(edges.data / unit, np.round(edges.data / unit), rtol=1e-6):
        return 1.0, record, matrix
    found = record.components
    found = replace(found, strengths=found.strengths / unit, weights=found.weights / unit)
    whole = Sparse((edges / unit).rint() + scipy.sparse.diags_array(matrix.diagonal() / unit))
    return unit, replace(record, components=found, scaling=record.scaling * np.sqrt(unit)), whole
