"""A fit on disk: an .npz of its arrays, with everything else as JSON in one more. Nothing is pickled."""

import json
import os
from collections.abc import Hashable, Mapping
from dataclasses import fields, is_dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from eigenspike.atomic import atomic_path
from eigenspike.denoising.records import Denoised, Kind
from eigenspike.denoising.verdict import ADVICE, Verdict
from eigenspike.files.sources import reading, require_unzipped
from eigenspike.tables.noise import NOISES
from eigenspike.tables.records import TableRecord

# Version 1 lacks `n_samples` and `noise_level`, which then take their defaults, and never holds a table's fit.
VERSION = 2


def save(record: Denoised | TableRecord, path: str | os.PathLike[str]) -> None:
    """Write the record to exactly this path. An interrupted save leaves the old file whole."""
    arrays: dict[str, Any] = {}
    contents = json.dumps(
        {"version": VERSION, "pca" if isinstance(record, TableRecord) else "fit": _encode(record, "", arrays)}
    )
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, eigenspike=np.frombuffer(contents.encode(), dtype=np.uint8), **arrays)


def load(path: str | os.PathLike[str]) -> Denoised | TableRecord:
    with reading(Path(path)):
        require_unzipped(Path(path))
        with Path(path).open("rb") as file, np.load(file) as arrays:
            if "eigenspike" not in arrays:
                raise ValueError("it is not a saved fit. To read a matrix, use eigenspike.read.")
            contents = json.loads(arrays["eigenspike"].tobytes())
            if contents["version"] not in range(1, VERSION + 1):
                raise ValueError(
                    f"it is in version {contents['version']} of the format, and this eigenspike reads up to version "
                    f"{VERSION}. Upgrade eigenspike."
                )
            kind, key = (TableRecord, "pca") if "pca" in contents else (Denoised, "fit")
            record: Denoised | TableRecord = _decode(kind, contents[key], "", arrays)
        if not (_table_agrees(record) if isinstance(record, TableRecord) else _matrix_agrees(record)):
            raise ValueError("it is damaged: its parts do not agree. Fit the data and save the result again.")
        return replace(record, verdict=Verdict(record.verdict))


def _encode(value: Any, name: str, arrays: dict[str, Any]) -> Any:
    """A value as JSON. Arrays go to `arrays` instead, under dotted names such as components.vectors."""
    if is_dataclass(value):
        parts = {part.name: _encode(getattr(value, part.name), f"{name}.{part.name}", arrays) for part in fields(value)}
        return {key: part for key, part in parts.items() if part is not ...}
    if isinstance(value, tuple) and value and is_dataclass(value[0]):
        return [_encode(part, f"{name}.{place}", arrays) for place, part in enumerate(value)]
    if isinstance(value, np.ndarray):
        arrays[name[1:]] = value
        return ...
    return _encode_label(value)


def _decode(hint: Any, stored: Any, name: str, arrays: Mapping[str, Any]) -> Any:
    record = next(
        (option for option in (hint, *get_args(hint)) if isinstance(option, type) and is_dataclass(option)), None
    )
    if record is None or (stored is None and hint is not record):
        if hint in (str, int, float, bool) and not isinstance(stored, (int, float) if hint is float else hint):
            raise ValueError(f"it is damaged: its {name[1:]} is {stored!r:.60}.")
        return _decode_label(stored)
    if get_origin(hint) is tuple:
        return tuple(_decode(record, part, f"{name}.{place}", arrays) for place, part in enumerate(stored))
    hints, prefix = get_type_hints(record), f"{name}."[1:]
    parts = {key: _decode(hints[key], part, f"{name}.{key}", arrays) for key, part in stored.items()}
    return record(**parts, **{key: arrays[prefix + key] for key in hints if prefix + key in arrays})


def _encode_label(label: Any) -> Any:
    """Text, numbers, tuples and dates keep their type; any other label becomes its text."""
    if label is None or isinstance(label, str | int | float):
        return label
    if isinstance(label, tuple):
        return [_encode_label(part) for part in label]
    if isinstance(label, np.datetime64) or hasattr(label, "to_datetime64"):
        return {"timestamp": str(label)}
    if isinstance(label, date):
        return {"datetime" if isinstance(label, datetime) else "date": label.isoformat()}
    return _encode_label(label.item()) if isinstance(label, np.number | np.bool_) else str(label)


def _decode_label(stored: Any) -> Hashable:
    if isinstance(stored, list):
        return tuple(map(_decode_label, stored))
    if not isinstance(stored, dict):
        return stored  # type: ignore[no-any-return]
    ((kind, text),) = stored.items()
    if kind == "timestamp":
        import pandas as pd

        return pd.Timestamp(text)
    return {"date": date, "datetime": datetime}[kind].fromisoformat(text)


def _matrix_agrees(record: Denoised) -> bool:
    """The archive's checksums catch a changed byte; this catches parts that do not belong together."""
    n, rank, parts, wild = record.n, record.rank, record.components, record.wild
    shapes: list[tuple[Any, tuple[int, ...]]] = [(parts.vectors, (n, rank))]
    shapes += [(record.scaling, (n,)), (record.bulk.masses, (len(record.bulk.nodes),))]
    shapes += [
        (part, (rank,)) for part in (parts.eigenvalues, parts.strengths, parts.weights, parts.overlaps, parts.p_values)
    ]
    shapes += [(part, (len(wild.values),)) for part in (wild.rows, wild.columns)]
    if network := record.network:
        parts_of_network = (network.embedding, (n, rank)), (network.communities, (n,))
        shapes += [(part, shape) for part, shape in parts_of_network if part is not None]
    if refinement := record.refinement:
        shapes += [(refinement.refined, (rank,)), (refinement.spectral_overlaps, (rank,))]
        shapes += [(refinement.deviations, (n, rank)), (refinement.priors, (rank, refinement.priors.shape[1], 3))]
    return (
        _have_shapes(shapes)
        and all(((index >= 0) & (index < n)).all() for index in (wild.rows, wild.columns))
        and (record.labels is None or len(record.labels) == n)
        and record.kind in get_args(Kind)
        and record.verdict in ADVICE
    )


def _table_agrees(record: TableRecord) -> bool:
    (m, n), rank, parts, projector = record.shape, record.rank, record.components, record.projector
    prior, found, relatives = projector.prior, len(projector.lengths), record.relatives
    shapes: list[tuple[Any, tuple[int, ...]]] = [(record.scores, (m, rank)), (parts.vectors, (n, rank))]
    shapes += [(part, (rank,)) for part in (parts.eigenvalues, parts.strengths, parts.overlaps, parts.p_values)]
    shapes += [(part, (rank, 2)) for part in (record.overlaps, record.spectral_overlaps, record.refined)]
    shapes += [(part, (n,)) for part in (record.scales, projector.units, projector.variances)]
    shapes += [(part, (found, found)) for part in (prior.noise, prior.mixing)]
    shapes += [(record.sizes, (m,)), (record.evened_strengths, (rank,)), (projector.shown, (rank,))]
    shapes += [(projector.basis, (n, found)), (projector.fingerprints, (m, projector.probes.size // n))]
    shapes += [(relatives.pairs, (2, len(relatives.kinships))), (record.bulk.masses, (len(record.bulk.nodes),))]
    places = [(relatives.pairs, m), (projector.shown, found), *((group.members, found) for group in prior.groups)]
    return (
        _have_shapes(shapes)
        and all(index.dtype.kind == "i" and ((index >= 0) & (index < size)).all() for index, size in places)
        and all(names is None or len(names) == size for names, size in ((record.rows, m), (record.columns, n)))
        and (record.alleles is None or record.alleles.shape == (n, 2))
        and record.kind in NOISES
        and record.verdict in ADVICE
    )


def _have_shapes(shapes: list[tuple[Any, tuple[int, ...]]]) -> bool:
    return all(part.shape == shape and part.dtype.kind in "biuf" for part, shape in shapes)
