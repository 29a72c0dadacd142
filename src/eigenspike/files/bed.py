"""PLINK's .bed, with its samples in a .fam file and its markers in a .bim file."""

from pathlib import Path

import numpy as np
import pandas as pd

from eigenspike.files.labels import made_distinct, person, require_distinct
from eigenspike.files.options import Options
from eigenspike.files.sources import optional
from eigenspike.genotypes import Genotypes
from eigenspike.labelled import Labels, Table

_SEX_AND_MITOCHONDRIA = ["X", "Y", "XY", "PAR1", "PAR2", "M", "MT", "Z", "W"]
_HUMAN_CODES = ["23", "24", "25", "26"]  # how PLINK 1.9 writes X, Y, XY and MT


def read_bed(path: Path, options: Options) -> Table:
    """The autosomal markers, as PLINK's own PCA takes: the others would give a component for sex."""
    if options.samples != "rows":
        raise ValueError("it holds genotypes, whose rows are the samples. Run eigenspike pca on it, with no --samples.")
    with path.open("rb") as file:
        if file.read(3) != b"\x6c\x1b\x01":
            raise ValueError("it is not an unzipped PLINK .bed file in marker order. Write one with plink --make-bed.")
    samples, markers = (_companion(path.with_suffix(ending), options) for ending in (".fam", ".bim"))
    size, expected = path.stat().st_size, 3 + len(markers) * -(-len(samples) // 4)
    if size != expected:
        raise ValueError(
            f"it is truncated, or its .fam or .bim file is another's: it has {size:,} bytes, and {len(samples):,} "
            f"samples by {len(markers):,} markers take {expected:,}."
        )
    people = require_distinct(person({"FID": samples[0].tolist(), "IID": samples[1].tolist()}), "the .fam file, lines")
    chromosomes = markers[0].str.upper().str.removeprefix("CHR")
    human = not (pd.to_numeric(chromosomes.unique(), errors="coerce") > 26).any()
    others = chromosomes.isin(_SEX_AND_MITOCHONDRIA + _HUMAN_CODES * human).to_numpy()
    places = np.flatnonzero(others if others.all() else ~others)
    notes = [f"Left out {len(markers) - len(places):,} markers on sex chromosomes and mitochondria."]
    markers = markers.iloc[places]
    bed = optional("bed_reader", "plink").open_bed(path, iid_count=len(samples), sid_count=len(others))
    values = Genotypes(bed, places, markers[0].to_numpy(dtype=str), markers[3].to_numpy(dtype=np.int64))
    alleles = markers[[4, 5]].to_numpy(dtype=object)
    return Table(values, people, _names(markers), alleles=alleles, notes=tuple(notes[: len(places) < len(others)]))


def _companion(path: Path, options: Options) -> pd.DataFrame:
    """Read here, since bed-reader takes only tabs in a .bim file, and PLINK any white space."""
    if not path.is_file() or not path.stat().st_size:
        raise ValueError(f"{path.name} must be beside it.")
    table = pd.read_csv(path, sep=r"\s+", header=None, dtype=str, na_filter=False, quoting=3, encoding=options.encoding)
    if table.shape[1] != 6 or (table[5] == "").any():
        raise ValueError(f"{path.name} does not have PLINK's six cells on every line. Write it with plink --make-bed.")
    return table


def _names(markers: pd.DataFrame) -> Labels:
    """A marker whose ID is missing or shared is named by its place and its alleles, in an order that a flip keeps."""
    names = markers[1].tolist()
    unnamed = np.flatnonzero(markers[1].duplicated(keep=False) | (markers[1] == "."))
    for i, (chromosome, position, *alleles) in zip(unnamed, markers[[0, 3, 4, 5]].to_numpy()[unnamed], strict=True):
        names[i] = ":".join([chromosome, position, *sorted(alleles)])
    return made_distinct(names)
