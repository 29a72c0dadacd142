"""A cell's results: the columns of a sweep's table, and how a worker fills them."""

from dataclasses import dataclass
from math import nan
from typing import Any

from threadpoolctl import threadpool_limits

from eigenspike.methods import predict
from eigenspike.simulation import overlap_columns, simulate
from eigenspike.sweeps.grid import Cell
from eigenspike.sweeps.identity import digest

RANKS = ("effective_rank", "inference_rank", "overfitting_rank")
_PREDICTED = ("mse", "price", "free_energy", *RANKS)


@dataclass(frozen=True)
class Rows:
    """What every cell shares. `rank` is the largest assumed rank, and `trials` is None if nothing is simulated."""

    rank: int
    trials: int | None
    seed: int

    @property
    def columns(self) -> list[str]:
        overlaps = overlap_columns(self.rank)
        simulated = [f"simulated_{name}{suffix}" for name in ("mse", *overlaps) for suffix in ("", "_stderr")]
        return [*_PREDICTED, *overlaps, *([*simulated, "converged", "diverged"] if self.trials else []), "note"]

    def compute(self, batch: list[tuple[int, Cell]]) -> dict[int, list[Any]]:
        """One BLAS thread keeps workers off each other's cores, and the sums in the same order everywhere."""
        with threadpool_limits(1):
            return {index: self._row(cell) for index, cell in batch}

    def _row(self, cell: Cell) -> list[Any]:
        try:
            prediction = predict(cell.truth, cell.assumed, cell.method, **cell.options)
        except ValueError as error:
            return [nan] * (len(_PREDICTED) + self.rank) + self._simulated(cell) + [" ".join(str(error).split())]
        totals = [nan if (value := getattr(prediction, name)) is None else float(value) for name in _PREDICTED]
        absent = [nan] * (self.rank - cell.assumed.rank)
        return [*totals, *prediction.overlaps.tolist(), *absent, *self._simulated(cell), ""]

    def _simulated(self, cell: Cell) -> list[float]:
        """The cell's own values choose its stream, so its numbers do not depend on the rest of the grid."""
        if self.trials is None or cell.n is None:
            return []
        seed = int(digest([str(self.seed), sorted(cell.labels.items())]), 16)
        run = simulate(cell.truth, cell.assumed, cell.method, n=cell.n, trials=self.trials, rng=seed, **cell.options)
        overlaps = [float(value) for pair in zip(run.overlaps, run.overlaps_stderr, strict=True) for value in pair]
        absent = [nan] * 2 * (self.rank - cell.assumed.rank)
        return [run.mse, run.mse_stderr, *overlaps, *absent, *run.trials[["converged", "diverged"]].mean().tolist()]
