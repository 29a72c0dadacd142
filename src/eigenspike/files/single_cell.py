"""Counts of cells by genes: AnnData's .h5ad, and the folder that 10x Genomics' Cell Ranger writes."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eigenspike.files.labels import listed, made_distinct
from eigenspike.files.market import read_mtx
from eigenspike.files.options import Options
from eigenspike.files.sources import SMALLER, choose, open_file, optional, plain_name
from eigenspike.labelled import Labels, Table
from eigenspike.limits import require_memory


def read_h5ad(path: Path, options: Options) -> Table:
    """X, or the one matrix that `key` names. Nothing else in the file is loaded."""
    read = optional("anndata.io", "h5ad").read_elem
    with optional("h5py", "h5ad").File(path, "r") as file:
        groups = [group for group in ("layers", "obsm", "obsp") if group in file]
        keys = [key for key in ("X", "raw/X") if key in file] + [f"{g}/{name}" for g in groups for name in file[g]]
        keys = [key for key in keys if len(_shape(file[key])) == 2]
        asked = f"layers/{options.key}" if f"layers/{options.key}" in keys else options.key
        key = choose(keys, asked or ("X" if "X" in keys else None), "matrix")
        stored = file[key]
        size = stored.nbytes if hasattr(stored, "nbytes") else sum(part.nbytes for part in stored.values())
        require_memory(size, f"its matrix {key}", SMALLER)
        axis = {"raw": "raw/var", "obsp": "obs", "obsm": None}.get(key.partition("/")[0], "var")
        rows, columns = (_index(file[name], read) if name else None for name in ("obs", axis))
        values = read(stored)
    if (len(rows or ()), len(columns or range(values.shape[1]))) != values.shape:
        raise ValueError(f"its names do not match the shape of {key}, {values.shape}. Write it again with anndata.")
    others = [name for name in keys if name != key and not name.startswith("obs")]
    notes = (f"The values are from {key}. With --key it could be {listed(others)}.",) if others else ()
    return Table(values, rows, columns, notes=notes)


def read_10x(folder: Path, options: Options) -> Table:
    """Genes × cells, named by ID and barcode. Other features, such as antibodies, are on another scale."""
    matrices = {path.name: path for path in sorted(folder.iterdir()) if plain_name(path).endswith("matrix.mtx")}
    if not matrices:
        raise ValueError("it is a folder with no matrix.mtx. Give a file, or Cell Ranger's filtered_feature_bc_matrix.")
    if options.samples != "columns":
        raise ValueError("it is a 10x folder, whose cells are columns. Run eigenspike pca on it, with no --samples.")
    matrix = matrices[choose(matrices, options.key, "matrix")]
    prefix = plain_name(matrix).removesuffix("matrix.mtx")  # GEO puts the sample's name first
    features = _lines(folder, [f"{prefix}features.tsv", f"{prefix}genes.tsv"], options)
    cells, found = _lines(folder, [f"{prefix}barcodes.tsv"], options), read_mtx(matrix, options)
    if found.values.shape != (len(features), len(cells)):
        raise ValueError(
            f"{matrix.name} has shape {found.values.shape}, for {len(features):,} features and {len(cells):,} barcodes."
        )
    kinds = [row[2] if len(row) > 2 else "Gene Expression" for row in features]
    genes = np.flatnonzero([kind == "Gene Expression" for kind in kinds])
    if 0 < len(genes) < len(kinds):
        others = [f"{kind} ({count:,})" for kind, count in Counter(kinds).items() if kind != "Gene Expression"]
        values = found.values if isinstance(found.values, np.ndarray) else found.values.tocsr()
        found = Table(values[genes], notes=(f"Left out, as not gene expression: {listed(others)}.",))
        features = [features[i] for i in genes]
    return replace(found, rows=made_distinct(row[0] for row in features), columns=tuple(row[0] for row in cells))


def _shape(stored: Any) -> tuple[int, ...]:
    return tuple(getattr(stored, "shape", None) or stored.attrs.get("shape", ()))


def _index(frame: Any, read: Any) -> Labels:
    if "_index" not in frame.attrs:
        raise ValueError("it was written by anndata before 0.7. Read it with anndata.read_h5ad, and write it again.")
    return made_distinct(map(str, read(frame[frame.attrs["_index"]])))


def _lines(folder: Path, names: list[str], options: Options) -> list[list[str]]:
    path = next((path for path in sorted(folder.iterdir()) if plain_name(path) in names), None)
    if path is None:
        raise ValueError(f"it has a matrix, but no {names[0]}.")
    with open_file(path, "rt", encoding=options.encoding) as file:
        return [line.rstrip().split("\t") for line in file if line.strip()]
