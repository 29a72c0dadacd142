"""The groups among a fit's rows."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

from eigenspike.arrays import Indices
from eigenspike.denoising.noise.pattern import edges_of
from eigenspike.denoising.records import Denoised
from eigenspike.labelled import Labels
from eigenspike.linalg.lanczos import private_stream
from eigenspike.linalg.stored import Stored


def groups_of(record: Denoised, matrix: Stored | None, count: int | None) -> Indices:
    """A group for each row, numbered by falling size. A network's need its `matrix`."""
    from eigenspike.networks.clusters import clusters
    from eigenspike.networks.communities import communities

    if count is not None and (isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= count <= record.n):
        raise ValueError(f"count={count!r} is not a whole number from 1 to {record.n}. Give one, or None to find it.")
    if matrix is not None:
        groups = communities(edges_of(matrix), record.embedding, record.components.strengths, count, private_stream(0))
    else:
        groups = clusters(record.embedding, count, private_stream(0))
    if count and groups.max() + 1 < count:
        raise ValueError(
            f"The fit has rank {record.rank}, and does not tell {count} groups apart. To force so many, "
            f"denoise with rank={count}."
        )
    return groups


def in_row_order(groups: Any, labels: Labels | None, n: int) -> list[Hashable]:
    """The user's groups, with None for a row that has none."""
    import pandas as pd

    by_label = isinstance(groups, Mapping) or (isinstance(groups, pd.Series) and labels is not None)
    if by_label:
        given = dict(groups.items())
        groups = [given.get(name) for name in labels or range(n)]
    if len(groups) != n or pd.Series(groups).isna().all():
        raise ValueError(f"The groups do not match the {n:,} rows. Give one for each, in order or by label.")
    return [None if missing else group for group, missing in zip(groups, pd.Series(groups).isna(), strict=True)]
