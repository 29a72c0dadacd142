"""A cell's results: the columns of a sweep's table, and how a worker fills them."""

from dataclasses import dataclass
from math import nan
from typing import Any

from threadpoolctl import threadpool_limits

from eigenspike.methods import predict
from eigenspike.simulation import simulate
from eigenspike.sweeps.grid import Cell
from eigenspike.sweeps.identity import digest
from eigenspike.theory.coverage import NoTheoryError

RANKS = ("effective_rank", "inference_rank", "overfitting_rank")
_PREDICTED = ("mse", "price", "free_energy", *RANKS)


@dataclass(frozen=True)
class Rows:
    """What every cell shares: the names of the largest assumed model's overlaps, and `trials` if it is simulated."""

    overlaps: list[str]
    trials: int | None
    seed: int

    @property
    def columns(self) -> list[str]:
        simulated = [f"simulated_{name}{suffix}" for name in ("mse", *self.overlaps) for suffix in ("", "_stderr")]
        return [*_PREDICTED, *self.overlaps, *([*simulated, "converged", "diverged"] if self.trials else []), "note"]

    def compute(self, batch: list[tuple[int, Cell]]) -> dict[int, list[Any]]:
        """One BLAS thread keeps workers off each other's cores, and the sums in the same order everywhere."""
        with threadpool_limits(1):
            return {index: self._row(cell, self._simulated(cell)) for index, cell in batch}

    def repredicted(self, cell: Cell, row: list[Any]) -> list[Any]:
        """A saved row with its simulation kept, and its prediction made again."""
        with threadpool_limits(1):
            return self._row(cell, row[len(_PREDICTED) + len(self.overlaps) : -1])

    def _row(self, cell: Cell, simulated: list[float]) -> list[Any]:
        try:
            prediction = predict(cell.truth, cell.assumed, cell.method, **cell.options)
        except NoTheoryError as error:
            return [nan] * (len(_PREDICTED) + len(self.overlaps)) + simulated + [" ".join(str(error).split())]
        totals = [nan if (value := getattr(prediction, name)) is None else float(value) for name in _PREDICTED]
        absent = [nan] * (len(self.overlaps) - prediction.overlaps.size)
        return [*totals, *prediction.overlaps.ravel().tolist(), *absent, *simulated, prediction.note]

    def _simulated(self, cell: Cell) -> list[float]:
        """The cell's own values choose its stream, so its numbers do not depend on the rest of the grid."""
        if self.trials is None or cell.n is None:
            return []
        seed = int(digest([str(self.seed), sorted(cell.labels.items())]), 16)
        run = simulate(cell.truth, cell.assumed, cell.method, n=cell.n, trials=self.trials, rng=seed, **cell.options)
        pairs = zip(run.overlaps.flat, run.overlaps_stderr.flat, strict=True)
        overlaps, absent = [float(value) for pair in pairs for value in pair], len(self.overlaps) - run.overlaps.size
        flags = run.trials[["converged", "diverged"]].mean().tolist()
        return [run.mse, run.mse_stderr, *overlaps, *[nan] * 2 * absent, *flags]
