"""Predictions and simulations over a grid of settings."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from eigenspike.arrays import Seed
from eigenspike.model import AnyModel, require_models
from eigenspike.simulation import draw_seed
from eigenspike.simulation.routes import require_trials
from eigenspike.sweeps.grid import Cell, list_axes, list_cells
from eigenspike.sweeps.identity import digest
from eigenspike.sweeps.table import tabulate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def sweep(
    truth: AnyModel,
    assumed: AnyModel | None = None,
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
    "noise", "prior", a table's "ratio", "row_prior" and "column_prior", or one of theirs, such as "noise.variance".
    That moves both models, unless it starts with "truth." or "assumed.". The CSV file `out` gains each row as it
    finishes, and the same call resumes from it. `executor` is a `concurrent.futures` executor or a Dask client; by
    default a long sweep uses every core.

    >>> from eigenspike import Model
    >>> sweep(Model([1]), over={"snr": [1, 2, 4]}, progress=False)["mse"].round(4).tolist()
    [1.0, 0.75, 0.4375]
    """
    assumed = truth if assumed is None else assumed
    require_models(truth=truth, assumed=assumed)
    axes = list_axes(over)
    cells = list_cells(Cell({}, truth, assumed, method, n, options), axes)
    simulated = n is not None or "n" in axes
    if simulated:
        require_trials(trials)
    seed = draw_seed(rng) if simulated else 0
    count = trials if simulated else None
    saved = (
        None
        if out is None
        else (out, digest([truth, assumed, axes, method, n, sorted(options.items()), count, str(seed)]))
    )
    table = tabulate(cells, count, seed, saved=saved, executor=executor, progress=progress)
    if not simulated and table["mse"].isna().all():
        raise ValueError(table["note"].iloc[0])
    return table


def plot_sweep(
    table: pd.DataFrame, x: str | None = None, y: str | None = None, *, ax: "Axes | None" = None, color: str = "ranks"
) -> "Figure":
    """Draw a sweep's table, and return the figure.

    If `y` is a result, such as "mse" (the default) or "overlap_1", draw its curves against the setting `x`, with the
    simulations as points with error bars. If `y` is a setting too, draw a phase diagram, coloured by the three ranks
    or by the result that `color` names. `plot_phases` draws one with smooth boundaries, from the models themselves.
    """
    from eigenspike.display import sweep_plots

    return sweep_plots.draw(table, x, y or "mse", color, ax)


def plot_phases(
    truth: AnyModel,
    assumed: AnyModel | None = None,
    over: Mapping[str, Iterable[float]] | None = None,
    *,
    method: str = "bayes",
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw a phase diagram with smooth boundaries, and return the figure.

    `over` names two parameters as `sweep` does, x first, each with the two ends of its range. If nothing is assumed
    wrongly, the phases are those of `thresholds`: where recovery is impossible, hard and easy. With an `assumed` model,
    or a name that moves one model alone, they are the three ranks of `method`, "bayes" or "spectral", and the truth's
    hard phase is hatched over them.

    >>> from eigenspike import Model, priors
    >>> sparse = Model([1], prior=priors.Sparse(0.05))
    >>> figure = plot_phases(sparse, over={"prior.density": (0.002, 0.2), "snr": (0, 1.5)})
    """
    from eigenspike.display.phase_plots import draw_phases
    from eigenspike.sweeps.phases import phase_map

    require_models(truth=truth, assumed=truth if assumed is None else assumed)
    return draw_phases(phase_map(truth, assumed, over, method), ax)
