"""The SNRs at which a model's signal can first be found: by an eigenvector, by any quick method, and at all."""

from dataclasses import dataclass
from functools import lru_cache
from math import inf
from numbers import Integral

import numpy as np

from eigenspike.laws import Law, Semicircle
from eigenspike.model import AnyModel, Model, TableModel, require_models
from eigenspike.priors import Prior
from eigenspike.theory.bayes_limit import fixed_points, overlap_curve
from eigenspike.theory.gram import principal_powers
from eigenspike.theory.optimal_amp import next_snr, ridge_at, weakest_start
from eigenspike.theory.tables import table_threshold


@dataclass(frozen=True)
class Thresholds:
    """The values of the SNR at which a model changes phase. One that no theory gives for this model is None.

    Attributes:
        spectral: Above it, an eigenvalue leaves the bulk.
        algorithmic: Above it, message passing finds the signal with no hint.
        information: Above it, the posterior mean finds the signal, however long that takes.
        spinodal: Above it, message passing that starts at the signal stays near it.
        hard: The ends of each range where message passing falls short of the Bayes limit: most often one, or none.

    Example:
        >>> import eigenspike as es
        >>> es.thresholds(es.Model([2])).spectral
        0.25
    """

    spectral: float
    algorithmic: float | None = None
    information: float | None = None
    spinodal: float | None = None
    hard: tuple[tuple[float, float], ...] | None = None


def thresholds(model: AnyModel, component: int | None = None) -> Thresholds:
    """The values of `snr` at which a `Model` or `TableModel` changes phase. Its own `snr` plays no part.

    Above rank one, each threshold is that of the first component to pass it, unless `component` gives the place of one
    in `model.powers`. Under Gaussian noise all are known, from the Bayes limit (Lelarge and Miolane 2019). Under other
    noise a `Model` has those of optimal AMP (Dudeja, Liu and Ma), and a table only the spectral one.

    A prior with a mean gives some of its signal away at any SNR. The last three thresholds are then those of the
    first jump in the error, and 0 if it has no jump.

    Returns:
        `Thresholds`, with the SNRs `spectral`, `algorithmic`, `information` and `spinodal`, and the `hard` ranges.

    Example:
        >>> import eigenspike as es
        >>> t = es.thresholds(es.Model([1], prior=es.priors.Sparse(0.05)))
        >>> print(f"{t.spinodal:.3f} {t.information:.3f} {t.algorithmic:.3f}")
        0.721 0.747 1.000
    """
    require_models(model=model)
    if component is not None and not (isinstance(component, Integral) and 0 <= component < model.rank):
        raise ValueError(f"The component is {component!r}. Pass its place among the powers, 0 to {model.rank - 1}.")
    found = [_of_component(model, place) for place in (range(model.rank) if component is None else [component])]

    def first(name: str) -> float | None:
        values = [getattr(each, name) for each in found]
        return None if None in values else float(min(values))

    ranges = [each.hard for each in found if each.hard is not None]
    hard = _merged([pair for pairs in ranges for pair in pairs]) if len(ranges) == len(found) else None
    spectral = min(each.spectral for each in found)
    return Thresholds(spectral, first("algorithmic"), first("information"), first("spinodal"), hard)


def _of_component(model: AnyModel, place: int) -> Thresholds:
    power, law = principal_powers(model)[place], model.noise
    if not (square := power * power):
        return Thresholds(inf, inf, inf, inf, ())
    weakest = table_threshold(law, model.ratio) if isinstance(model, TableModel) else 1 / law.edge_hilberts[power > 0]
    spectral, (rows, columns) = weakest**2 / square, (model.sides[0][place], model.sides[-1][place])
    if not model.is_orthogonal:
        return Thresholds(spectral)
    if isinstance(model, TableModel) and model.is_white:
        return _in_gaussian_noise(spectral, rows, columns, model.ratio, 1 / square)
    if isinstance(model, Model) and isinstance(law, Semicircle):
        return _in_gaussian_noise(spectral, rows, columns, 1.0, law.variance / square)
    if isinstance(model, TableModel) or rows.mean:
        return Thresholds(spectral)
    algorithmic, spinodal = _optimal_amp_strengths(law, rows, 1 if power > 0 else -1)
    return Thresholds(spectral, algorithmic**2 / square, None, spinodal**2 / square)


def _in_gaussian_noise(spectral: float, rows: Prior, columns: Prior, ratio: float, unit: float) -> Thresholds:
    """`unit` is the SNR at which λ is 1."""
    curve = fixed_points(rows, columns, ratio)
    jumps = curve.jumps()
    candidates = [*jumps, *[(curve.onset,) * 3] * (curve.onset > 0 or not jumps)]
    spinodal, information, algorithmic = (unit * np.min(candidates, axis=0)).tolist()
    hard = tuple((unit * jump.information, unit * jump.algorithmic) for jump in jumps)
    return Thresholds(spectral, spectral if curve.onset else algorithmic, information, spinodal, hard)


@lru_cache(maxsize=256)
def _optimal_amp_strengths(law: Law, prior: Prior, side: int) -> tuple[float, float]:
    """The weakest |θ| with an outlier to start from, in a gap or beyond the bulk, and with any state that lasts."""
    algorithmic = weakest_start(law, side)
    if not algorithmic or prior.is_gaussian:
        return algorithmic, algorithmic
    snrs, overlaps = (np.exp(row[::4]) for row in overlap_curve(prior))
    # A smaller overlap cannot be told from the error of the law's quadrature.
    snrs, overlaps = snrs[overlaps > 1e-3], overlaps[overlaps > 1e-3]
    ridges = ridge_at(snrs, 1 - overlaps)
    low, high = 0.0, algorithmic
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (low, middle) if (next_snr(law, side * middle, ridges) > snrs).any() else (middle, high)
    return algorithmic, high


def _merged(ranges: list[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
    merged: list[tuple[float, float]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1]:
            low, high = merged[-1][0], max(high, merged.pop()[1])
        merged.append((low, high))
    return tuple(merged)
