"""How far beyond its edge noise takes an eigenvalue, in spreads, as benchmarks/calibrate_networks.py tabulates it."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from eigenspike.arrays import Array

TABLE = Path(__file__).with_name("null.json")


def p_values(heights: Array) -> Array:
    """The chance that a random graph has an eigenvalue as high, at either end."""
    quantiles, logs = _table()
    return np.exp(_extended(heights, quantiles, logs))


def critical_height(false_alarm: float) -> float:
    """The height with this p-value, but never one inside the noise, where a component has no overlap to claim."""
    quantiles, logs = _table()
    return max(float(_extended(-np.log([false_alarm]), -logs, quantiles)[0]), 0.1)


def _extended(points: Array, known: Array, values: Array) -> Array:
    """Interpolation, continued upward in a line. That makes the tail exponential, which overstates a small chance."""
    slope = (values[-1] - values[-3]) / (known[-1] - known[-3])
    return np.asarray(np.interp(points, known, values) + slope * np.maximum(points - known[-1], 0))


@cache
def _table() -> tuple[Array, Array]:
    table = json.loads(TABLE.read_text(encoding="utf-8"))
    return np.array(table["heights"]), np.log(table["levels"])
