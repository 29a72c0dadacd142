"""A sweep's grid: from the names in `over` to a pair of models, a method and a size in each cell."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import product
from math import prod
from numbers import Integral, Real
from typing import Any

import numpy as np

from eigenspike.methods import option_names
from eigenspike.model import AnyModel, TableModel

MAX_CELLS = 1_000_000

_SIDES = ("truth", "assumed")
# In the order of application: a rank repeats the first power, and a law is chosen before its parameters are set.
_PARAMETERS = ("powers", "power", "rank", "snr", "ratio", "noise", "prior", "row_prior", "column_prior")


@dataclass(frozen=True, eq=False)
class Cell:
    """One row of a sweep, before it is computed."""

    labels: dict[str, Any]
    """Its place on each axis, as the table shows it."""
    truth: AnyModel
    assumed: AnyModel
    method: str
    n: int | None
    options: dict[str, Any]


def list_axes(over: Mapping[str, Iterable[Any]] | None) -> dict[str, list[Any]]:
    """The values along each axis, checked to be a grid of a size that can be held."""
    if not isinstance(over, Mapping) or not over:
        raise ValueError("There is nothing to sweep over. Pass names and values, such as over={'snr': [1, 2, 4]}.")
    axes = {}
    for name, values in over.items():
        axes[name] = [] if isinstance(values, str) or not np.iterable(values) else list(values)
        if not isinstance(name, str) or not axes[name]:
            raise ValueError(f"The axis {name!r} holds {values!r}. Give each name a list of one or more values.")
    if (size := prod(map(len, axes.values()))) > MAX_CELLS:
        raise ValueError(f"The grid has {size:,} cells, and the limit is {MAX_CELLS:,}. Use fewer values, or split it.")
    return axes


def list_cells(base: Cell, axes: dict[str, list[Any]]) -> list[Cell]:
    """Every combination of the axes' values applied to `base`, the last axis fastest."""
    names = list(axes)
    changes = {side: _changes_to(side, names) for side in _SIDES}
    option_axes = [name for name in names if not moves_model(name) and name not in ("method", "n")]
    taken = _options_taken(axes.get("method", [base.method]), base.assumed, [*base.options, *option_axes])
    labels = [_labels(values) for values in axes.values()]
    models: dict[tuple[object, ...], AnyModel] = {}

    def model(side: str, places: tuple[int, ...]) -> AnyModel:
        key = (side, *[places[axis] for axis, _ in changes[side]])
        if key not in models:
            values = {name: axes[name][place] for name, place in zip(names, places, strict=True)}
            models[key] = moved_model(getattr(base, side), side, values)
        return models[key]

    cells = []
    for places in product(*[range(len(values)) for values in axes.values()]):
        values = {name: axes[name][place] for name, place in zip(names, places, strict=True)}
        method = values.get("method", base.method)
        options = {name: value for name, value in (base.options | values).items() if name in taken[method]}
        shown = {name: column[place] for name, column, place in zip(names, labels, places, strict=True)}
        truth, assumed = model("truth", places), model("assumed", places)
        cells.append(Cell(shown, truth, assumed, method, values.get("n", base.n), options))
    return cells


def moves_model(name: str) -> bool:
    """Whether an axis is a parameter of a model, and not the method, its option or the size."""
    return name.partition(".")[0] in (*_SIDES, *_PARAMETERS)


def moved_model(model: AnyModel, side: str, values: dict[str, Any]) -> AnyModel:
    """The "truth" or the "assumed" model at one value of each axis."""
    settings = list(values.values())
    for axis, path in _changes_to(side, list(values)):
        model = _changed(model, path, settings[axis])
    return model


def _changes_to(side: str, names: list[str]) -> list[tuple[int, list[str]]]:
    """The axes that move one model, each with its path of attributes. A bare name moves both models."""
    found = []
    for axis, name in enumerate(names):
        path = name.split(".")
        if path[0] in _SIDES:
            if len(path) > 1 and path[1] not in _PARAMETERS:
                raise ValueError(f"A model has no parameter {path[1]!r}. Choose from {', '.join(_PARAMETERS)}.")
            if path[0] == side:
                found.append((axis, path[1:]))
        elif path[0] in _PARAMETERS:
            found.append((axis, path))

    def order(change: tuple[int, list[str]]) -> tuple[int, int, bool]:
        axis, path = change
        return _PARAMETERS.index(path[0]) if path else -1, len(path), names[axis].startswith(side)

    return sorted(found, key=order)


def _changed(record: Any, path: list[str], value: Any) -> Any:
    """A model, law or prior with one attribute replaced, at any depth."""
    if not path:
        if isinstance(record, AnyModel) and type(value) is not type(record):
            raise ValueError(
                f"{value!r} is not a {type(record).__name__}. Sweep over models, or a parameter such as 'truth.snr'."
            )
        return value
    if isinstance(record, AnyModel) and path == ["power"]:
        return replace(record, powers=[value] * record.rank)
    if isinstance(record, AnyModel) and path == ["rank"]:
        if not isinstance(value, Integral) or value < 1:
            raise ValueError(f"The rank is {value!r}. Use whole numbers from 1.")
        # The powers are a tuple, and so are priors that differ by component.
        listed = {field.name: getattr(record, field.name) for field in fields(record)}
        longer = {name: row + row[-1:] * int(value) for name, row in listed.items() if isinstance(row, tuple)}
        resized: dict[str, Any] = {name: row[: int(value)] for name, row in longer.items()}
        return replace(record, **resized)
    if isinstance(record, TableModel) and path == ["ratio"] and record.is_white:
        return replace(record, ratio=value, noise=None)  # type: ignore[arg-type]
    known = [field.name for field in fields(record)] if is_dataclass(record) else []
    if path[0] not in known:
        raise ValueError(f"{record!r} has no parameter {path[0]!r}. It has {', '.join(known) or 'none'}.")
    return replace(record, **{path[0]: _changed(getattr(record, path[0]), path[1:], value)})


def _options_taken(methods: list[str], model: AnyModel, options: list[str]) -> dict[str, set[str]]:
    """Which of the options each method takes. One that none takes is a mistake."""
    offered = [option_names(method, model) for method in methods]
    known = sorted({name for names in offered for name in names})
    if unknown := [name for name in options if name not in known]:
        raise ValueError(
            f"{unknown[0]!r} is no parameter of a model or option of these methods. Choose from "
            f"{', '.join([*_PARAMETERS, 'method', 'n', *known])}; put 'truth.' or 'assumed.' before a model's "
            "parameter to move that model alone."
        )
    return {method: set(names) & set(options) for method, names in zip(methods, offered, strict=True)}


def _labels(values: list[Any]) -> list[Any]:
    """Numbers and words as they are, and anything else as text. Different values that read alike are numbered."""
    labels = [_label(value) for value in values]
    if len(set(labels)) == len(labels):
        return labels
    plain = [
        isinstance(value, str | Real) or labels.count(label) == 1 for value, label in zip(values, labels, strict=True)
    ]
    return [label if plain[place] else f"{label} #{place + 1}" for place, label in enumerate(labels)]


def _label(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | Real) or value is None:
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(str(_label(item)) for item in value[:12])}{', …' * (len(value) > 12)}]"
    return getattr(value, "__name__", None) or repr(value)
