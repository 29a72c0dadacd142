"""Generated graphs, and the plain methods to compare with. Nothing here uses the package."""

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import eigsh, splu

ACTIVITIES = {
    "even": lambda n, rng: np.ones(n),
    "lognormal": lambda n, rng: rng.lognormal(0, 1, n),
    "power law 3": lambda n, rng: rng.pareto(2, n) + 1,
    "power law 2.2": lambda n, rng: rng.pareto(1.2, n) + 1,
    "two classes": lambda n, rng: np.where(rng.random(n) < 0.1, 10.0, 1.0),
    "a few giants": lambda n, rng: np.where(np.arange(n) < 3, n / 15, 1.0),
}
WEIGHTS = {
    "none": lambda m, rng: np.ones(m),
    "uniform": lambda m, rng: rng.random(m),
    "counts": lambda m, rng: rng.geometric(0.4, m).astype(float),
    "lognormal": lambda m, rng: rng.lognormal(0, 2, m),
    "Pareto": lambda m, rng: rng.pareto(1, m) + 1,
    "signs": lambda m, rng: rng.choice([-1.0, 1.0], m),
    "normal": lambda m, rng: rng.standard_normal(m),
    "Cauchy": lambda m, rng: rng.standard_cauchy(m),
}
SIGNED = ("signs", "normal", "Cauchy")


def from_pairs(n, first, second):
    """The simple graph with these edges, less loops and repeats."""
    apart = first != second
    graph = scipy.sparse.csr_array((np.ones(apart.sum()), (first[apart], second[apart])), shape=(n, n))
    return ((graph + graph.T) > 0).astype(float)


def reweighted(graph, weights):
    """The same edges without loops, with the weights that a function gives to their two ends, or with their own."""
    upper = scipy.sparse.triu(graph, 1, format="coo")
    values = weights(upper.row, upper.col) if weights else upper.data.astype(float)
    upper = scipy.sparse.csr_array((values, upper.coords), shape=graph.shape)
    return upper + upper.T


def planted(n, affinity, degree, rng, activity=None, shares=None):
    """A block model, and its groups. A pair's rate is the product of its activities and its groups' affinity."""
    affinity, activity = np.atleast_2d(affinity), np.ones(n) if activity is None else activity
    count = len(affinity)
    groups = rng.permutation(n) % count if shares is None else rng.choice(count, n, p=shares)
    masses = np.bincount(groups, activity, count)
    rates = affinity * np.outer(masses, masses)
    edges = rng.poisson(rates * n * degree / 2 / rates.sum())

    def ends(group, size):
        members = np.flatnonzero(groups == group)
        return rng.choice(members, size, p=activity[members] / masses[group])

    first, second = (np.concatenate([ends(at[side], edges[at]) for at in np.ndindex(edges.shape)]) for side in (0, 1))
    return from_pairs(n, first, second), groups


def above_threshold(count, degree, ratio):
    """The affinity of equal groups whose signal is `ratio` times the Kesten-Stigum threshold; negative to repel."""
    contrast = ratio / degree**0.5
    return 1 - contrast + count * contrast * np.eye(count)


def random_graph(n, degree, rng, activity="even", weights="none"):
    graph = planted(n, 1.0, degree, rng, ACTIVITIES[activity](n, rng))[0]
    return reweighted(graph, lambda first, _: WEIGHTS[weights](len(first), rng))


def lfr(n, mixing, degree, sizes, rng):
    """A graph after Lancichinetti, Fortunato and Radicchi, and its groups: degrees and sizes follow power laws.

    Each node has a share `mixing` of its edges outside its group, and joins a group large enough for the rest.
    """

    def power_law(low, high, exponent, size):
        values = np.arange(low, high + 1)
        return rng.choice(values, size, p=values**-exponent / np.sum(values**-exponent))

    degrees = np.sort(power_law(round(degree * 0.55), round(degree * 2.5), 2.0, n))[::-1]
    room = power_law(*sizes, 1.0, n)
    room = room[: np.searchsorted(np.cumsum(room), n) + 1]
    inner, groups, left = np.round(degrees * (1 - mixing)).astype(int), np.zeros(n, int), room.copy()
    for node in range(n):
        fitting = left * (room > inner[node]) if (left * (room > inner[node])).any() else left
        groups[node] = rng.choice(len(room), p=fitting / fitting.sum())
        left[groups[node]] -= 1
    pools = [np.repeat(np.flatnonzero(groups == group), inner[groups == group]) for group in range(len(room))]
    pools.append(np.repeat(np.arange(n), degrees - inner))
    edges = set()
    for stubs in pools:
        for _ in range(10):  # Stubs that would make a loop or a repeat are paired again.
            pairs, stubs = np.sort(rng.permutation(stubs)[: len(stubs) // 2 * 2].reshape(-1, 2)).tolist(), []
            for first, second in pairs:
                if first == second or (first, second) in edges:
                    stubs += [first, second]
                else:
                    edges.add((first, second))
    return from_pairs(n, *np.array(list(edges)).T), groups


def nested(n, count, degree, rng, local=0.7):
    """Uneven groups with hubs, in which a share `local` of the edges stay within cells of 4 to 128 nodes."""
    activity, shares = rng.pareto(2.2, n) + 1, rng.dirichlet(np.full(count, 5.0))
    graph, groups = planted(n, 2 * np.eye(count) / shares + 1, degree * (1 - local), rng, activity, shares)
    order, edges = np.argsort(groups, kind="stable"), round(n * degree * local / 2)
    first, cells = rng.choice(n, edges, p=activity / activity.sum()), 2 ** rng.integers(2, 8, edges)
    second = order[np.minimum(np.argsort(order)[first] // cells * cells + rng.integers(cells), n - 1)]
    return ((graph + from_pairs(n, first, second)) > 0).astype(float), groups


def bethe_hessian(graph, most=12):
    """The eigenvectors with negative eigenvalues, as Saade, Krzakala and Zdeborová print it."""
    degrees = graph.sum(axis=1)
    r = np.sqrt(degrees @ degrees / degrees.sum() - 1)
    values, vectors = eigsh(scipy.sparse.diags_array(r * r - 1 + degrees) - r * graph, most, which="SA", tol=1e-4)
    return vectors[:, values < 0]


def hide_edges(graph, rng, share=0.1):
    """The graph without some edges; and rows, columns and truth for those edges and as many absent pairs."""
    upper = scipy.sparse.triu(graph, 1, format="coo")
    hidden = rng.random(upper.nnz) < share
    pairs = rng.integers(graph.shape[0], size=(2, 4 * hidden.sum()))
    pairs = pairs[:, (pairs[0] != pairs[1]) & (graph[pairs[0], pairs[1]] == 0)][:, : hidden.sum()]
    rest = scipy.sparse.csr_array((upper.data[~hidden], (upper.row[~hidden], upper.col[~hidden])), shape=graph.shape)
    rows, columns = np.concatenate([np.array(upper.coords)[:, hidden], pairs], axis=1)
    return rest + rest.T, rows, columns, np.arange(len(rows)) < hidden.sum()


def page_rank_scores(graph, rows, columns, damping=0.85):
    """Personalised PageRank from each end of a pair to the other, summed."""
    degrees = np.maximum(graph.sum(axis=1), 1e-300)
    solver = splu((scipy.sparse.diags_array(degrees) - damping * graph).tocsc(), permc_spec="MMD_AT_PLUS_A")
    sources, places = np.unique(columns, return_inverse=True)
    starts = scipy.sparse.eye_array(len(degrees), format="csc")[:, sources].toarray()
    return solver.solve(starts)[rows, places] * (degrees[rows] + degrees[columns])
