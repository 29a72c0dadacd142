"""Gaps: how to weigh the lines around them, and the low-rank table that fills them."""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.limits import require_memory
from eigenspike.tables.stores import Pair, Store, divided

_BALANCING_STEPS, _SWEEPS, _POWER_STEPS = 20, 3, 3
# With fewer gaps than this, no block of over a hundredth of the lines can be cut off from the rest.
_FEW_GAPS = 0.02


@dataclass(frozen=True, eq=False)
class Coverage:
    """What the pattern of gaps does to each row and column. With no gaps, all is ones, or 0 for a line left out."""

    balance: Pair  # weights under which every line sees the same total (Sinkhorn)
    shares: Pair  # entry (i, j) is seen about shares[0][i]·shares[1][j] of the time
    seen: Pair  # how many entries each line has

    @classmethod
    def of(cls, store: Store, kept: tuple[Mask, Mask]) -> "Coverage":
        ones = kept[0].astype(np.float64), kept[1].astype(np.float64)
        seen = store.seen_product(0, ones[1]), store.seen_product(1, ones[0])
        if not store.has_gaps:
            return cls(ones, ones, seen)
        balance = list(ones)
        for _ in range(_BALANCING_STEPS):
            before = balance[0]
            for axis in (0, 1):
                totals = store.seen_product(axis, balance[1 - axis]) / ones[1 - axis].sum()
                balance[axis] = divided(ones[axis], totals)
            if np.abs(balance[0] - before).max() < 0.01:
                break
        # Under those weights the pattern's leading singular pair is their square root, with shares their inverse.
        return cls((balance[0], balance[1]), (divided(ones[0], balance[0]), divided(ones[1], balance[1])), seen)

    @property
    def missing(self) -> float:
        kept = self.balance[0] > 0
        return float(1 - self.seen[0][kept].mean() / np.count_nonzero(self.balance[1]))

    def separation(self, store: Store, rng: np.random.Generator) -> float:
        """The balanced pattern's second singular value: near 0 for gaps at random, and 1 for two blocks."""
        if self.missing < _FEW_GAPS:
            return 0.0
        vector, value = rng.standard_normal(store.shape[1]), 0.0
        for axis in (0, 1) * 8:
            kept = self.balance[1 - axis] > 0
            vector = (vector - vector[kept].mean()) * kept
            if not (size := np.sqrt(np.mean(vector[kept] ** 2))):
                return 0.0
            averaged = store.seen_product(axis, self.balance[1 - axis] * vector / size) / np.count_nonzero(kept)
            vector = self.balance[axis] * averaged
            value = float(np.sqrt(np.mean(vector[self.balance[axis] > 0] ** 2)))
        return value


def imprint_norm(store: Store, coverage: Coverage, scales: Pair, factors: Pair) -> float:
    """The norm of what the gaps do to a low-rank table, beyond weakening it by their shares: by the power method."""
    vector, norm = np.random.default_rng(0).standard_normal(store.shape[1]), 0.0
    for axis in (0, 1) * _POWER_STEPS:
        block = factors[1 - axis] * divided(scales[1 - axis] * vector, np.array(np.linalg.norm(vector)))[:, None]
        even = np.outer(coverage.shares[axis], coverage.shares[1 - axis] @ block)
        vector = scales[axis] * np.vecdot(factors[axis], store.seen_product(axis, block) - even)
        norm = float(np.linalg.norm(vector))
    return norm


def completed(store: Store, start: list[Array], precisions: list[Array], ridges: list[Array], sized: bool) -> Pair:
    """The low-rank table that best fits the entries that are there, by alternating ridge regressions.

    The first column of each factor is the offset. The rows' sizes stay as they are unless `sized`. A line's ridge
    grows with its variance, and the store's gaps are left holding zeros.
    """
    factors = [start[0].copy(), start[1].copy()]
    store.fill((start[0][:, :0], start[1][:, :0]))
    for axis in (0, 1) * _SWEEPS:
        moments, products = normal_equations(store, axis, factors[1 - axis], precisions[1 - axis])
        moments += np.diag(ridges[axis])
        free, kept = int(axis == 0 and not sized), precisions[axis] > 0
        products -= moments[:, :, 0] * factors[axis][:, :1] * free
        factors[axis][kept, free:] = np.linalg.solve(moments[kept, free:, free:], products[kept, free:, None])[..., 0]
    return factors[0], factors[1]


def normal_equations(store: Store, axis: int, regressors: Array, weights: Array) -> Pair:
    """XᵀWX and XᵀWy for each line y, over the entries that it has. The gaps must hold zeros."""
    count = regressors.shape[1]
    size = 16.0 * count**2 * max(store.shape)
    require_memory(size, f"Fitting {count - 1} components around the gaps", "Fill them in, or ask for a lower rank.")
    weighted, moments = weights[:, None] * regressors, np.empty((store.shape[axis], count, count))
    first, second = np.triu_indices(count)
    moments[:, first, second] = store.seen_product(axis, weighted[:, first] * regressors[:, second])
    moments[:, second, first] = moments[:, first, second]
    return moments, store.product(axis, weighted)
