"""From the array in a file to a symmetric matrix: the array itself, its two triangles joined, or its correlation."""

import logging
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.files.labels import counts, listed
from eigenspike.files.options import Samples, Symmetrize
from eigenspike.files.sources import require_shape
from eigenspike.files.triangles import side
from eigenspike.genotypes import Genotypes
from eigenspike.labelled import Labelled, Labels, Table
from eigenspike.limits import require_memory
from eigenspike.linalg.stored import Triangle


def square(found: Table, symmetrize: Symmetrize | None) -> Labelled:
    """A square matrix. A triangle left blank is filled from the other; any other asymmetry needs `symmetrize`."""
    if isinstance(found.values, Triangle):
        return Labelled(found.values, found.rows, found.notes)
    _refuse_condensed(found.values.shape)
    values = _checked(found.values)
    if values.shape[0] != values.shape[1]:
        raise ValueError(
            f"it has {values.shape[0]:,} rows and {values.shape[1]:,} columns of numbers, so it is not square. "
            "If it is a table of observations, give it to eigenspike pca, or pass --samples rows or --samples columns "
            "to denoise its correlation. If it lists edges, pass --layout edges."
        )
    values, labels = _aligned(values, found.rows, found.columns)
    how = symmetrize or _only_triangle(values)
    return Labelled(_joined(values, how) if how else values, labels, found.notes)


def oriented(found: Table, samples: Samples) -> Table:
    """A table with its samples in rows."""
    values = _checked(found.values)
    if samples == "rows":
        return replace(found, values=values)
    values = values.T if isinstance(values, np.ndarray) else values.T.tocsr()
    return replace(found, values=values, rows=found.columns, columns=found.rows)


def correlation(found: Table) -> Labelled:
    """The correlation of a table's variables, each pair over the samples that have both.

    A variable that never varies has no correlation, and is left out.
    """
    count, n = found.values.shape
    remedy = "Check that --samples says where the samples are."
    require_memory(8.0 * (4 * count * n + 2 * n * n), f"the correlation of {n:,} variables", remedy)
    table = np.array(found.values if isinstance(found.values, np.ndarray) else found.values.toarray(), dtype=float)
    if np.isinf(table).any():
        sample, variable = np.argwhere(np.isinf(table))[0] + 1
        raise ValueError(f"sample {sample} of variable {variable} is infinite. Write NA if it is missing.")
    low, high = np.fmin.reduce(table), np.fmax.reduce(table)
    varies = low < high
    if count < 3 or not varies.any():
        raise ValueError(f"a correlation needs three samples that differ. {remedy}")
    if not varies.all():
        names, table = found.columns or range(n), table[:, varies]
        note = f"Left out, as never varying: {listed([names[i] for i in np.flatnonzero(~varies)])}."
        logging.getLogger("eigenspike").warning("%s", note)
        alleles = None if found.alleles is None else found.alleles[varies]
        columns = tuple(names[i] for i in np.flatnonzero(varies))
        found = replace(found, values=table.copy(), columns=columns, alleles=alleles, notes=(*found.notes, note))
    elif isinstance(found.values, Genotypes):
        found = replace(found, values=table.copy())
    table /= np.maximum(-low, high)[varies]  # so that squares neither overflow nor vanish
    table -= np.nanmean(table, axis=0)
    matrix = _pairwise(table) if np.isnan(table).any() else _complete(table)
    np.fill_diagonal(matrix, 1.0)
    return Labelled(np.clip(matrix, -1.0, 1.0, out=matrix), found.columns, found.notes, found)


def _aligned(values: Any, rows: Labels | None, columns: Labels | None) -> tuple[Any, Labels | None]:
    """Put the columns in the rows' order. Where names differ, as R's X1 or V1 do from 1, position decides."""
    if not rows or not columns or rows == columns:
        return values, rows or columns
    place = {label: index for index, label in enumerate(columns)}
    if place.keys() == set(rows):
        return values[:, [place[label] for label in rows]], rows
    if counts(rows):
        return values, rows if counts(columns) else columns
    if moved := [label for index, label in enumerate(rows) if place.get(label, index) != index]:
        odd = next(label for label in rows if label not in place)
        raise ValueError(f"row {odd!r} has no column of that name, and {moved[0]!r} is out of order. Make them agree.")
    return values, rows


def _refuse_condensed(shape: tuple[int, ...]) -> None:
    count = prod(shape)
    if count > 1 and count in shape and (n := side(count)) * (n + 1) == 2 * count:
        raise ValueError(
            f"it holds a single run of {count:,} numbers, as the condensed distances among {n + 1:,} items would be. "
            "If so, make them a matrix first, with scipy.spatial.distance.squareform, R's as.matrix or MATLAB's "
            "squareform."
        )


def _complete(centred: Array) -> Array:
    centred /= np.linalg.norm(centred, axis=0)
    return centred.T @ centred


def _pairwise(centred: Array) -> Array:
    """As R's pairwise.complete.obs, by four products. A pair with under three samples, or no spread, is missing."""
    n = centred.shape[1]
    require_memory(48.0 * n * n, f"the pairwise correlation of {n:,} variables", "Fill in the missing values first.")
    seen = (~np.isnan(centred)).astype(float)
    values = np.nan_to_num(centred, copy=False)
    counts, sums, squares = seen.T @ seen, values.T @ seen, (values**2).T @ seen
    counts[counts < 3] = np.nan
    spreads = squares - sums**2 / counts
    spreads[~(spreads > 1e-12 * squares)] = np.nan  # all that is left of a constant is rounding
    return (values.T @ values - sums * sums.T / counts) / np.sqrt(spreads * spreads.T)  # type: ignore[no-any-return]


def _checked(values: Any) -> Any:
    """A real two-dimensional array, or a sparse one in CSR form whose indices can be trusted."""
    if values.ndim != 2 or 0 in values.shape:
        raise ValueError(f"it holds an array of shape {values.shape}, which is not a matrix.")
    if values.dtype.kind not in "biuf":
        raise ValueError(f"it holds {values.dtype} values, not real numbers.")
    require_shape(values.shape)
    if isinstance(values, np.ndarray | Genotypes):
        return values
    from scipy.sparse import csr_array

    if hasattr(values, "check_format"):
        values.check_format(full_check=True)
    return csr_array(values)


def _only_triangle(values: Any) -> Symmetrize | None:
    """The triangle that holds the numbers, if the other is all missing. A full matrix answers at its first row."""
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f" or len(values) < 2:
        return None
    if all(np.isnan(row[i + 1 :]).all() for i, row in enumerate(values)):
        return "lower"
    return "upper" if all(np.isnan(row[:i]).all() for i, row in enumerate(values)) else None


def _joined(values: Any, how: Symmetrize) -> Any:
    """One value for both directions. The diagonal is kept, and a missing direction leaves the other to count."""
    dtype = values.dtype if values.dtype.kind == "f" else float
    if not isinstance(values, np.ndarray):
        from scipy.sparse import diags_array, tril

        values = values.astype(dtype)
        below, above = tril(values, -1, format="csr"), tril(values.T, -1, format="csr")
        half = below.maximum(above) if how == "max" else _sum_or_side(below, above, how)
        return (half + half.T + diags_array(values.diagonal())).tocsr()
    require_memory(values.size * np.dtype(dtype).itemsize, "making it symmetric", "Store it symmetric instead.")
    joined = np.array(values, dtype=dtype)
    for i in range(1, len(joined)):
        below, above = joined[i, :i], joined[:i, i]
        if how == "max":
            half = np.fmax(below, above)
        else:
            half = _sum_or_side(below, above, how)
            half = np.where(np.isnan(half), np.fmax(below, above), half) if how in ("sum", "mean") else half
        joined[i, :i] = joined[:i, i] = half
    return joined


def _sum_or_side(below: Any, above: Any, how: Symmetrize) -> Any:
    if how in ("lower", "upper"):
        return below if how == "lower" else above
    return (below + above) / (2 if how == "mean" else 1)
