"""K-means, which SciPy has only with a start that often merges two of many groups."""

import numpy as np
import scipy.sparse

from eigenspike.arrays import Array, Indices

_MOST_SWEEPS, _MOST_STARTS = 50, 10
# Centres are fitted to a sample of the points, and starts are repeated while they cost less than this many products.
_POINTS, _POINTS_PER_GROUP, _WORK = 10_000, 100, 2e7


def kmeans(points: Array, count: int, rng: np.random.Generator) -> Indices:
    """A group for each row. There are fewer than `count` only if there are fewer distinct rows."""
    most = max(_POINTS, _POINTS_PER_GROUP * count)
    sample = points if len(points) <= most else points[rng.choice(len(points), most, replace=False)]
    starts = int(np.clip(_WORK / max(sample.size * count, 1), 1, _MOST_STARTS))
    fits = (_lloyd(sample, _spread_centres(sample, count, rng)) for _ in range(starts))
    return _nearest(points, min(fits, key=lambda fit: fit[0])[1])


def directions(points: Array) -> Array:
    """The rows scaled to unit length. A row of zeros stays."""
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return np.asarray(points / np.where(lengths > 0, lengths, 1))


def by_size(groups: Indices) -> Indices:
    """The same groups, numbered from 0 by falling size, and then by their first member."""
    _, first, places, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[places]


def membership(groups: Indices) -> scipy.sparse.csr_array:
    """rows × groups, with a 1 where the row is in the group."""
    return scipy.sparse.csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))


def group_means(points: Array, groups: Indices) -> Array:
    """The mean row of each group that has members, in their order."""
    sizes = np.bincount(groups)
    return np.asarray((membership(groups).T @ points)[sizes > 0] / sizes[sizes > 0, None])


def _spread_centres(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++: of a few rows drawn by their squared distance from the centres so far, add the best."""
    squares, chosen = np.vecdot(points, points), [int(rng.integers(len(points)))]
    distances = np.sum((points - points[chosen[0]]) ** 2, axis=1)
    while len(chosen) < count and distances.max() > 1e-12 * squares.max():
        drawn = rng.choice(len(points), 2 + 2 * int(np.log(count)), p=distances / distances.sum())
        after = np.clip(squares - 2 * points[drawn] @ points.T + squares[drawn, None], 0, distances)
        best = after.sum(axis=1).argmin()
        chosen, distances = [*chosen, drawn[best]], after[best]
    return points[chosen]


def _lloyd(points: Array, centres: Array) -> tuple[float, Array]:
    groups = _nearest(points, centres)
    for _ in range(_MOST_SWEEPS):
        centres, earlier = group_means(points, groups), groups
        groups = _nearest(points, centres)
        if np.mean(groups != earlier) <= 1e-3:
            break
    return float(np.sum((points - centres[groups]) ** 2)), centres


def _nearest(points: Array, centres: Array) -> Indices:
    return np.asarray(np.argmax(points @ centres.T - np.vecdot(centres, centres) / 2, axis=1))
