"""Where each phase lies in a plane of two settings, finely enough to draw its boundary as a curve."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy import ndimage

from eigenspike.arrays import Array, Indices
from eigenspike.display.phase_plots import Axis, PhaseMap
from eigenspike.laws.base import require_numbers
from eigenspike.methods import method_module
from eigenspike.model import AnyModel
from eigenspike.sweeps.grid import list_axes, moved_model, moves_model
from eigenspike.sweeps.rows import RANKS
from eigenspike.theory.transitions import thresholds

# Cells on a side: of the first look at the plane, and of the picture.
_COARSE, _FINE = 64, 512
# Blurring by this many of the picture's cells takes the stairs out of a boundary, and moves it by about one.
_BLUR = 2.0


def phase_map(truth: AnyModel, assumed: AnyModel | None, over: Any, method: str) -> PhaseMap:
    """The phases of recovery if nothing is assumed wrongly, and otherwise those of the method's three ranks."""
    x, y = _axes(over)
    sided = any(axis.name.startswith(("truth.", "assumed.")) for axis in (x, y))
    models = {"truth": truth, "assumed": assumed or truth}

    def model(side: str, column: int, row: int) -> AnyModel:
        return moved_model(models[side], side, {x.name: float(x.values[column]), y.name: float(y.values[row])})

    recovery = _Recovery(lambda column, row: model("truth", column, row))
    if assumed is None and not sided:
        return PhaseMap(x, y, recovery.regions(), recovery.hard(), recovery.curves())
    if method not in ("bayes", "spectral"):
        raise ValueError(f'The method is {method!r}, which has no ranks to draw. Choose "bayes" or "spectral".')
    module = method_module(method, truth)
    if method == "bayes":
        module.require_posterior(models["assumed"])

    def ranks(column: int, row: int) -> tuple[int, ...]:
        prediction = module.predict(model("truth", column, row), model("assumed", column, row))
        return tuple(getattr(prediction, name) for name in RANKS)

    regions = {"({}, {}, {})".format(*phase): margin for phase, margin in sorted(_traced(ranks).items())}
    return PhaseMap(x, y, regions, recovery.hard(), {}, "ranks $(d, c, e)$: effective, inference, overfitting")


def _axes(over: Mapping[str, Iterable[Any]]) -> list[Axis]:
    """Each range, divided evenly, or in ratio if it is positive and spans over a factor of twenty."""
    axes = []
    for name, values in list_axes(over).items():
        numbers = require_numbers(values, f"The values of {name!r}")
        low, high = numbers.min(), numbers.max()
        if not moves_model(name) or low == high:
            raise ValueError(f"{name!r} is not a range of a model's parameter. Pass one such as 'snr': (0.1, 2).")
        evenly = len(numbers) > 2 and np.allclose(np.diff(numbers, 2), 0, atol=1e-9 * (high - low))
        logarithmic = bool(0 < 20 * low < high) and not evenly
        axes.append(Axis(name, (np.geomspace if logarithmic else np.linspace)(low, high, _FINE + 1), logarithmic))
    if len(axes) != 2:
        raise ValueError(f"A phase diagram has two axes, and over has {len(axes)}. Pass two names with their ranges.")
    return axes


def _traced(phase_at: Callable[[int, int], Any]) -> dict[Any, Array]:
    """For each phase, a smooth field that is positive inside it. The grid is refined only where phases meet."""
    codes: dict[Hashable, int] = {}

    def fill(grid: Indices, places: Iterable[Any], step: int) -> None:
        for row, column in places:
            grid[row, column] = codes.setdefault(phase_at(column * step, row * step), len(codes))

    step, grid = _FINE // _COARSE, np.zeros((_COARSE + 1, _COARSE + 1), np.intp)
    fill(grid, np.ndindex(grid.shape), step)
    while step > 1:
        step, grid = step // 2, grid.repeat(2, axis=0).repeat(2, axis=1)[:-1, :-1]
        known = np.zeros(grid.shape, bool)
        known[::2, ::2] = True
        # Each point that changes brings its neighbours into question, so a thin phase is followed to its tip.
        while (asked := (ndimage.maximum_filter(grid, 3) != ndimage.minimum_filter(grid, 3)) & ~known).any():
            fill(grid, np.argwhere(asked), step)
            known |= asked
    shares = np.array([ndimage.gaussian_filter(1.0 * (grid == code), _BLUR, mode="nearest") for code in codes.values()])
    ranked = np.sort(np.vstack([shares, np.zeros_like(shares[:1])]), axis=0)
    margins = shares - np.where(shares == ranked[-1], ranked[-2], ranked[-1])
    return dict(zip(codes, margins, strict=True))


class _Recovery:
    """The truth's thresholds over the plane. They change smoothly, so they are interpolated from a coarse grid."""

    def __init__(self, model_at: Callable[[int, int], AnyModel]) -> None:
        places = range(0, _FINE + 1, _FINE // _COARSE)
        models = [[model_at(column, row) for column in places] for row in places]
        self._log_snrs = _finer_logarithm(np.array([[model.snr for model in row] for row in models]))
        self._models = [[replace(model, snr=1.0) for model in row] for row in models]
        self._known = cache(thresholds)

    def regions(self) -> dict[str, Array]:
        first, possible = self._models[0][0], self._above("information")
        if possible is not None:
            centred = not any(prior.mean for priors in first.sides for prior in priors)
            return {"impossible" if centred else "poor": -possible, "easy": possible}
        if (found := self._above("algorithmic")) is not None:
            return {"not found by AMP": -found, "easy": found}
        outlier = self._above("spectral")
        assert outlier is not None
        return {"no outlier": -outlier, "outlier": outlier}

    def curves(self) -> dict[str, Array]:
        margins = {name: self._above(name) for name in ("spinodal", "spectral")}
        return {name: margin for name, margin in margins.items() if margin is not None}

    def hard(self) -> Array | None:
        """Positive where any component is in its hard phase."""
        first, margins = self._models[0][0], []
        for component in () if first.is_gaussian else range(first.rank):
            ranges = [[self._known(model, component).hard for model in row] for row in self._models]
            ends = np.array([[(hard[0][0], hard[-1][1]) if hard else (0, 0) for hard in row] for row in ranges], float)
            if (absent := ends[..., 1] == 0).all():
                continue
            # Where there is none, both ends go to the top of the nearest, so that the phase closes in a point.
            nearest = ndimage.distance_transform_edt(absent, return_distances=False, return_indices=True)
            ends[absent] = ends[nearest[0], nearest[1]][absent][:, 1:]
            low, high = (self._log_snrs - _finer_logarithm(ends[..., end]) for end in (0, 1))
            margins.append(np.minimum(low, -high))
        return np.max(margins, axis=0) if margins else None

    def _above(self, name: str) -> Array | None:
        """The logarithm of the SNR over one threshold, or None if that is not known throughout."""
        levels = np.array([[getattr(self._known(model, None), name) for model in row] for row in self._models], float)
        return None if np.isnan(levels).any() else self._log_snrs - _finer_logarithm(levels)


def _finer_logarithm(coarse: Array) -> Array:
    """The logarithm of values from 0 to infinity, interpolated on the fine grid."""
    finer = ndimage.zoom(coarse.clip(0, 1e300), (_FINE + 1) / (_COARSE + 1), order=1, mode="nearest")
    return np.asarray(np.log(finer.clip(1e-300)))
