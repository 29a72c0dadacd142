"""A matrix or a table with its names, as a file gives them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

Labels: TypeAlias = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False)
class Table:
    """Samples in rows and variables in columns. NaN means missing."""

    values: Any  # an array, a mapped array, a SciPy sparse array, or the `Genotypes` of a .bed file
    rows: Labels | None = None
    columns: Labels | None = None
    left_out: Labels = ()  # the variables that hold text, which are not among the values
    alleles: Any = None  # for markers, columns × 2 strings: the allele that is counted, and the other
    notes: tuple[str, ...] = ()  # what a summary should say about the reading, a sentence each
    file: str | None = None  # the name of the file that it was read from


@dataclass(frozen=True, eq=False)
class Labelled:
    """A matrix with a name for each row, or without.

    Attributes
    ----------
    values
        The matrix.
    labels
        A name for each row. A PLINK or GCTA name is a pair, family and individual, unless the file has no families.
    notes
        What a summary should say about the reading, such as the column that gave the weights. A sentence each.
    table
        If the matrix is a correlation, the table that it came from, with a column for each row of the matrix.
    file
        The name of the file that it was read from, without its folder.
    """

    values: Any
    labels: Labels | None = None
    notes: tuple[str, ...] = ()
    table: Table | None = None
    file: str | None = None


def component_names(rank: int) -> list[str]:
    return [f"component_{number + 1}" for number in range(rank)]
