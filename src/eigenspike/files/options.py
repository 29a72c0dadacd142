"""What a user can tell the readers that a file does not."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

Layout: TypeAlias = Literal["auto", "matrix", "edges", "named-edges"]
Samples: TypeAlias = Literal["rows", "columns"]
Symmetrize: TypeAlias = Literal["mean", "sum", "max", "lower", "upper"]
Decimal: TypeAlias = Literal[".", ","]


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read a file. Each field is a keyword of `read` and an option of the command.

    Parameters
    ----------
    samples
        The file is a table of observations, one in each row or column: take its correlation.
    symmetrize
        How to join the two directions of a directed matrix, or which triangle to keep.
    key
        The array, variable or sheet to read, where a file has several.
    layout
        What a text file or sheet holds. With named-edges, node numbers are names and not positions.
    header
        Whether the first row holds names. By default its contents decide.
    weight
        The heading or number of the column that holds an edge list's weights, or none. By default the headings decide.
    diagonal
        Whether a bare triangle holds its diagonal.
    decimal
        The decimal mark. By default the first rows decide.
    encoding
        The encoding of a text file.
    """

    samples: Samples | None = None
    symmetrize: Symmetrize | None = None
    key: str | None = None
    layout: Layout = "auto"
    header: bool | None = None
    weight: str | None = None
    diagonal: bool | None = None
    decimal: Decimal | None = None
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        choices = {"samples": Samples, "symmetrize": Symmetrize, "layout": Layout, "decimal": Decimal}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *get_args(allowed)):
                raise ValueError(f"{name} must be one of {get_args(allowed)}, not {getattr(self, name)!r}.")
        if self.samples and self.symmetrize:
            raise ValueError("A table of observations is not made symmetric: leave out --symmetrize.")
