"""From the rows and columns that a user names to positions in the matrix."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from eigenspike.arrays import Indices
from eigenspike.labelled import Labels


def paired(rows: Any, columns: Any, labels: Labels | None, n: int) -> tuple[Indices, Indices]:
    """Broadcast together, the larger of each pair first, so that an entry and its mirror agree to the last digit."""
    first, second = (_by_position(keys, n) if labels is None else _by_label(keys, labels) for keys in (rows, columns))
    if any(a != b and 1 not in (a, b) for a, b in zip(first.shape[::-1], second.shape[::-1], strict=False)):
        raise ValueError(
            f"Rows of shape {first.shape} cannot be paired with columns of shape {second.shape}. Give as many of "
            "each, or *np.ix_(rows, columns) for a block."
        )
    return np.asarray(np.maximum(first, second)), np.asarray(np.minimum(first, second))


def _by_position(keys: Any, n: int) -> Indices:
    places = np.asarray(keys)
    if places.size and places.dtype.kind not in "iu":
        raise ValueError(f"The matrix had no labels, so its rows are whole numbers from 0, not {places.dtype} values.")
    if (outside := (places < -n) | (places >= n)).any():
        raise ValueError(f"There is no row {places[outside].flat[0]} in a matrix of {n:,}. Rows count from 0.")
    return places.astype(np.intp) % n


def _by_label(keys: Any, labels: Labels) -> Indices:
    places = {label: place for place, label in enumerate(labels)}
    if len(places) < len(labels):
        raise ValueError("Some labels are repeated, so they do not name one entry. Make them unique, or drop them.")

    def find(key: Any) -> Any:
        # A label can be a tuple, as PLINK's family and individual are.
        if isinstance(key, Hashable) and key in places:
            return places[key]
        if (
            isinstance(key, str)
            or not isinstance(key, Iterable)
            or (isinstance(key, tuple) and isinstance(labels[0], tuple))
        ):
            raise ValueError(f"No row has the label {key!r}. The first is {labels[0]!r}.")
        return [find(each) for each in key]

    return np.array(find(keys), dtype=np.intp)
