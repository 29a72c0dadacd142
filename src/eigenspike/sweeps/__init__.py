"""Predictions and simulations over a grid of settings."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd
from threadpoolctl import threadpool_limits

from eigenspike.arrays import Seed
from eigenspike.methods import require_models
from eigenspike.methods.bayes import require_posterior
from eigenspike.model import Model
from eigenspike.simulation import draw_seed
from eigenspike.simulation.routes import Route, plan
from eigenspike.simulation.trials import Experiment
from eigenspike.sweeps.grid import Cell, list_axes, list_cells
from eigenspike.sweeps.identity import digest
from eigenspike.sweeps.journal import Journal
from eigenspike.sweeps.rows import RANKS, Rows
from eigenspike.sweeps.workers import in_batches, on_cores, on_executor, require_executor

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PREDICTION_SECONDS = {"amp": 0.3, "oamp": 0.02}  # the others have closed forms


def sweep(
    truth: Model,
    assumed: Model | None = None,
    over: Mapping[str, Iterable[Any]] | None = None,
    *,
    method: str = "bayes",
    n: int | None = None,
    trials: int = 20,
    out: str | os.PathLike[str] | None = None,
    executor: Any = None,
    rng: Seed = 0,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """A row for each combination of the values in `over`: the prediction, and if there is an n, the simulation.

    A name in `over` is "method", "n", a method's option, or a model's parameter: "snr", "powers", "power", "rank",
    "noise", "prior", or one of theirs, such as "noise.variance". That moves both models, unless it starts with "truth."
    or "assumed.". The CSV file `out` gains each row as it finishes, and the same call resumes from it. `executor` is a
    `concurrent.futures` executor or a Dask client; by default a long sweep uses every core.
    """
    assumed = truth if assumed is None else assumed
    require_models(truth=truth, assumed=assumed)
    require_executor(executor)
    axes = list_axes(over)
    cells = list_cells(Cell({}, truth, assumed, method, n, options), axes)
    simulated = n is not None or "n" in axes
    routes = [_plan(cell, trials if simulated else None) for cell in cells]
    rows = Rows(max(cell.assumed.rank for cell in cells), *((trials, draw_seed(rng)) if simulated else (None, 0)))
    settings = [_settings(cell, route) for cell, route in zip(cells, routes, strict=True)]
    journal = None
    if out is not None:
        identity = digest([truth, assumed, axes, method, n, sorted(options.items()), rows.trials, str(rows.seed)])
        journal = Journal(out, identity, settings, rows.columns)
    done = _finish(cells, routes, rows, journal, executor, progress)
    results = pd.DataFrame([done[index] for index in range(len(cells))], columns=rows.columns)
    results = results.astype(dict.fromkeys(RANKS, "Int64"))
    if not simulated and results["mse"].isna().all():
        raise ValueError(results["note"].iloc[0])
    return pd.DataFrame(settings).join(results if (results["note"] != "").any() else results.drop(columns="note"))


def plot_sweep(
    table: pd.DataFrame, x: str | None = None, y: str | None = None, *, ax: "Axes | None" = None, color: str = "ranks"
) -> "Figure":
    """Draw a sweep's table, and return the figure.

    If `y` is a result, such as "mse" (the default) or "overlap_1", draw its curves against the setting `x`, with the
    simulations as points with error bars. If `y` is a setting too, draw a phase diagram, coloured by the three ranks
    or by the result that `color` names.
    """
    from eigenspike.display import sweep_plots

    return sweep_plots.draw(table, x, y or "mse", color, ax)


def _plan(cell: Cell, trials: int | None) -> Route | None:
    """Refuse, before any work is done, a cell that is invalid or too large."""
    if trials is not None:
        return plan(Experiment(cell.truth, cell.assumed, cell.method, cell.n, cell.options), trials)  # type: ignore[arg-type]
    if cell.method == "bayes":
        require_posterior(cell.assumed)
    return None


def _settings(cell: Cell, route: Route | None) -> dict[str, Any]:
    return cell.labels | {"method": cell.method} | ({"n": cell.n, "route": route.name} if route else {})


def _finish(
    cells: list[Cell], routes: list[Route | None], rows: Rows, journal: Journal | None, executor: Any, progress: bool
) -> dict[int, list[Any]]:
    """The results of every cell: those in the file, and the rest from the workers."""
    done = journal.read() if journal else {}
    if journal:
        journal.rewrite(done)
    jobs = [(index, cell) for index, cell in enumerate(cells) if index not in done]
    seconds = [_seconds(cell, routes[index], rows.trials) for index, cell in jobs]
    batches, memory = in_batches(jobs, seconds), max(route.memory if route else 0 for route in routes)
    if executor is None:
        results = on_cores(rows.compute, batches, sum(seconds), memory)
    else:
        results = on_executor(rows.compute, batches, executor)
    # Threads share one BLAS, and would otherwise lift each other's limits.
    with threadpool_limits(1):
        for finished in results:
            done |= finished
            if journal:
                journal.append(finished)
            if progress:
                _report(len(done) - len(finished), len(done), len(cells))
    if journal:
        journal.rewrite(done)
    return done


def _seconds(cell: Cell, route: Route | None, trials: int | None) -> float:
    return _PREDICTION_SECONDS.get(cell.method, 5e-5) + (route.seconds * trials if route and trials else 0)


def _report(before: int, done: int, total: int) -> None:
    """One line on standard error that a terminal rewrites, or elsewhere a line for each tenth."""
    if sys.stderr.isatty() or 10 * done // total > 10 * before // total:
        end = "\r" if sys.stderr.isatty() and done < total else "\n"
        print(f"Swept {done:,} of {total:,} cells", end=end, file=sys.stderr, flush=True)
