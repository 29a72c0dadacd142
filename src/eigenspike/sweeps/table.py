"""From cells to their table: check them all, resume, share out the rest, and record each as it comes back."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from eigenspike.methods import method_module
from eigenspike.model import require_models
from eigenspike.simulation import overlap_columns
from eigenspike.simulation.routes import Route, plan
from eigenspike.simulation.trials import Experiment
from eigenspike.sweeps.grid import Cell
from eigenspike.sweeps.journal import Journal
from eigenspike.sweeps.rows import RANKS, Rows
from eigenspike.sweeps.workers import in_batches, on_cores, on_executor, require_executor

_PREDICTION_SECONDS = {"amp": 0.1, "oamp": 0.02}  # the others have closed forms


def tabulate(
    cells: list[Cell],
    trials: int | None = None,
    seed: int = 0,
    *,
    saved: tuple[str | os.PathLike[str], str] | None = None,
    executor: Any = None,
    progress: bool = False,
) -> pd.DataFrame:
    """A row for each cell, simulated if there are `trials`. `saved` is a file, and the identity of this sweep."""
    require_executor(executor)
    routes = [_plan(cell, trials) for cell in cells]
    rows = Rows(overlap_columns(max((cell.assumed for cell in cells), key=lambda model: model.rank)), trials, seed)
    settings = [_settings(cell, route) for cell, route in zip(cells, routes, strict=True)]
    journal = Journal(*saved, settings, rows.columns) if saved else None
    done = _finish(cells, routes, rows, journal, executor, progress)
    results = pd.DataFrame([done[index] for index in range(len(cells))], columns=rows.columns)
    results = results.astype(dict.fromkeys(RANKS, "Int64"))
    return pd.DataFrame(settings).join(results if (results["note"] != "").any() else results.drop(columns="note"))


def _plan(cell: Cell, trials: int | None) -> Route | None:
    """Refuse, before any work is done, a cell that is invalid or too large."""
    if trials is not None:
        return plan(Experiment(cell.truth, cell.assumed, cell.method, cell.n, cell.options), trials)  # type: ignore[arg-type]
    require_models(truth=cell.truth, assumed=cell.assumed)
    if cell.method == "bayes" and not (bayes := method_module("bayes", cell.assumed)).is_limit(
        cell.truth, cell.assumed
    ):
        bayes.require_posterior(cell.assumed)
    return None


def _settings(cell: Cell, route: Route | None) -> dict[str, Any]:
    return cell.labels | {"method": cell.method} | ({"n": cell.n, "route": route.name} if route else {})


def _finish(
    cells: list[Cell], routes: list[Route | None], rows: Rows, journal: Journal | None, executor: Any, progress: bool
) -> dict[int, list[Any]]:
    """The results of every cell: those in the file, and the rest from the workers."""
    done = journal.read() if journal else {}
    if journal:
        if journal.is_outdated:
            done = {index: rows.repredicted(cells[index], row) for index, row in done.items()}
        journal.rewrite(done)
    jobs = [(index, cell) for index, cell in enumerate(cells) if index not in done]
    seconds = [_seconds(cell, routes[index], rows.trials) for index, cell in jobs]
    batches, memory = in_batches(jobs, seconds), max(route.memory if route else 0 for route in routes)
    if executor is None:
        results = on_cores(rows.compute, batches, sum(seconds), memory)
    else:
        results = on_executor(rows.compute, batches, executor)
    # Threads share one BLAS, and would otherwise lift each other's limits.
    with threadpool_limits(1), _quiet_cells():
        for finished in results:
            done |= finished
            if journal:
                journal.append(finished)
            if progress:
                _report(len(done) - len(finished), len(done), len(cells))
    if journal:
        journal.rewrite(done)
    return done


@contextmanager
def _quiet_cells() -> Iterator[None]:
    """Progress is counted in cells, so hold back that of the trials inside them."""
    logger = logging.getLogger("eigenspike")
    level = logger.level
    logger.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(level)


def _seconds(cell: Cell, route: Route | None, trials: int | None) -> float:
    return _PREDICTION_SECONDS.get(cell.method, 5e-5) + (route.seconds * trials if route and trials else 0)


def _report(before: int, done: int, total: int) -> None:
    """One line on standard error that a terminal rewrites, or elsewhere a line for each tenth."""
    if sys.stderr.isatty() or 10 * done // total > 10 * before // total:
        end = "\r" if sys.stderr.isatty() and done < total else "\n"
        print(f"Swept {done:,} of {total:,} cells", end=end, file=sys.stderr, flush=True)
