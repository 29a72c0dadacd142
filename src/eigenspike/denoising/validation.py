"""The measured error of a cleaned matrix, against an independent copy."""

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.missing import Gappy
from eigenspike.labelled import Labels


def shared_rows(labels: Labels | None, n: int, other_labels: Labels | None, other_n: int) -> tuple[Indices, Indices]:
    """The rows of each matrix that have the same label, or all of them in order if either has no labels."""
    if labels is None or other_labels is None or labels == other_labels:
        if n != other_n:
            raise ValueError(
                f"The replicate has {other_n:,} rows and the fitted matrix {n:,}. "
                "Give both labels, so that their rows can be matched."
            )
        return np.arange(n), np.arange(n)
    places = {label: row for row, label in enumerate(other_labels)}
    if len(places) < other_n or len(set(labels)) < n:
        raise ValueError("Some labels are repeated, so the replicate's rows cannot be matched. Make them unique.")
    rows = [row for row, label in enumerate(labels) if label in places]
    if len(rows) < 2:
        raise ValueError(
            f"The replicate shares fewer than two labels with the fitted matrix: they start with {other_labels[0]!r} "
            f"and {labels[0]!r}. Label both alike, or pass the replicate as an array in the same order."
        )
    return np.array(rows), np.array([places[labels[row]] for row in rows])


def replicate_error(estimate: Array, matrix: Gappy, replicate: Gappy, rows: tuple[Indices, Indices]) -> float:
    """The estimate's squared distance to the replicate over the raw matrix's, on shared entries off the diagonal."""
    ours, theirs = (np.ix_(some, some) for some in rows)
    compared = np.tril(matrix.observed[ours] & replicate.observed[theirs], -1)
    target = replicate.values[theirs][compared]
    baseline = np.sum((matrix.values[ours][compared] - target) ** 2)
    if not baseline:
        raise ValueError("The replicate equals the fitted matrix wherever both are known. Pass an independent copy.")
    return float(np.sum((estimate[ours][compared] - target) ** 2) / baseline)
