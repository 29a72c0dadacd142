"""Groups in any embedding: populations in a kinship, or sectors in a correlation."""

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.networks.kmeans import by_size, directions, group_means, kmeans

_POINTS = 5000


def clusters(points: Array, count: int | None, rng: np.random.Generator) -> Indices:
    """A group for each row, numbered by falling size. A row of zeros goes to the largest.

    Groups may differ in place, as populations do, or only in direction, as sectors whose stocks load more or less.
    K-means proposes both, and the likelihood chooses between them and among counts. A single cloud is one group.
    """
    groups, inside = np.zeros(len(points), np.intp), np.asarray(points.any(axis=1))
    if inside.any():
        points = points[inside] / np.abs(points).max()
        sample = points[rng.permutation(len(points))[:_POINTS]]
        choices = [(each, view) for each in _counts(count, *sample.shape) for view in (directions, np.asarray)]
        scores = [_score(sample, kmeans(view(sample), each, rng), each) for each, view in choices]
        each, view = choices[int(np.argmax(scores))]
        groups[inside] = by_size(kmeans(view(points), each, rng))
    return groups


def _counts(count: int | None, rows: int, rank: int) -> list[int]:
    """Groups in general position take a dimension each, but for one. Some lie between others, as admixed ones do."""
    most = max(min(rank + 2, rows // 4), 1)
    return [count] if count else np.unique(np.geomspace(1, most, 40).round().astype(int)).tolist()


def _score(points: Array, groups: Indices, count: int) -> float:
    """The log-likelihood of the rows and their groups, as Gaussians of one shape, less Schwarz's penalty.

    Charging for the groups too keeps a smooth cloud whole: halving a Gaussian gains 0.51 a row, and costs ln 2.
    """
    (n, rank), groups = points.shape, by_size(groups)
    sizes = np.bincount(groups)
    if len(sizes) < count:
        return -np.inf
    residual = points - group_means(points, groups)[groups]
    scatter = residual.T @ residual + 1e-6 * np.diag(np.sum(points**2, axis=0) + 1e-300)
    likelihood = -n / 2 * np.linalg.slogdet(scatter)[1] + sizes @ np.log(sizes / n)
    return float(likelihood - count * (rank + 1) / 2 * np.log(n))
