"""Groups in any embedding: populations in a kinship, or sectors in a correlation."""

from collections.abc import Callable
from itertools import combinations, product

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from eigenspike.arrays import Array, Indices
from eigenspike.networks.communities import STRONG_EVIDENCE
from eigenspike.networks.kmeans import by_size, directions, group_means, kmeans

_POINTS = 5000
# The components hold a part common to all rows if they explain this share of a constant. Loadings spread evenly
# from 0 upward would.
_COMMON = 0.75


def clusters(points: Array, count: int | None, rng: np.random.Generator) -> Indices:
    """A group for each row, numbered by falling size. A row of zeros goes to the largest.

    Groups may differ in place, as populations do, or only in direction, as sectors whose stocks load more or less.
    K-means proposes both, and the likelihood chooses between them and among counts. A single cloud is one group.
    """
    groups, inside = np.zeros(len(points), np.intp), np.asarray(points.any(axis=1))
    if inside.any():
        points = points[inside] / np.abs(points).max()
        sample = points[rng.permutation(len(points))[:_POINTS]]
        choices = _choices(sample, count)
        scores = [_score(sample, kmeans(view(sample), each, rng), each) for each, view in choices]
        each, view = choices[int(np.argmax(scores))]
        found = by_size(kmeans(view(points), each, rng))
        groups[inside] = found if count else _unsplit(view(points), found)
    return groups


def _unsplit(points: Array, groups: Indices) -> Indices:
    """Join groups of which every two form one cloud on the line through their means.

    One shape for all groups favours cutting a wide group in two. This judges each pair by its own spread.
    """
    means, gains = group_means(points, groups), []
    for first, second in combinations(range(len(means)), 2):
        both = np.flatnonzero((groups == first) | (groups == second))
        line, sides = points[both] @ (means[first] - means[second])[:, None], groups[both]
        line -= line.mean()
        direction = points.shape[1] - 1  # Akaike's penalty for choosing the line
        gains.append(_score(line, sides, 2) - _score(line, 0 * sides, 1) - direction)
    if not gains:
        return groups
    least = min(*gains, 0)
    joined = fcluster(linkage(np.array(gains) - least, "complete"), STRONG_EVIDENCE - least, "distance")
    return by_size(joined.astype(np.intp)[groups])


def _choices(points: Array, count: int | None) -> list[tuple[int, Callable[[Array], Array]]]:
    """The counts and the views of the rows to try.

    Each group takes a dimension. Without a common part, as in a centred kinship, one more fits. With one, such as
    the market, a row's length only says how strongly it loads.
    """
    rows, rank = points.shape
    common = np.mean(points @ np.linalg.lstsq(points, np.ones(rows))[0]) > _COMMON
    most = max(min(rank + (not common), rows // 4), 1)
    counts = [count] if count else np.unique(np.geomspace(1, most, 40).round().astype(int)).tolist()
    views: list[Callable[[Array], Array]] = [directions] if common and rank > 1 else [directions, np.asarray]
    return list(product(counts, views))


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
