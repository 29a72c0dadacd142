"""A figure's table: predictions along its curves, and simulations at a few of their points."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from eigenspike.sweeps.grid import Cell
from eigenspike.sweeps.table import tabulate


class Effort(NamedTuple):
    """The size of the matrices at high rank, the trials at each point, and their seed."""

    n: int
    trials: int
    seed: int


def curves_and_points(curves: list[Cell], points: list[Cell], n: int, effort: Effort) -> pd.DataFrame:
    """The rows of the points, which have an `n`, then those of the curves."""
    simulated = tabulate([replace(cell, n=n) for cell in points], effort.trials, effort.seed)
    return pd.concat([simulated, tabulate(curves)], ignore_index=True) if curves else simulated
