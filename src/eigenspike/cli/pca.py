"""`eigenspike pca`: from a table's file to its components."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from eigenspike.cli.outputs import check_targets, write_plot
from eigenspike.cli.terminal import print_json, progress
from eigenspike.files import read_table
from eigenspike.files.options import Decimal, Samples

if TYPE_CHECKING:
    from eigenspike.labelled import Table
    from eigenspike.principal import PCA

_FITTING, _READING, _WRITING = (Group.create_ordered(name) for name in ("Fitting", "Reading", "Writing"))


@dataclass(frozen=True, kw_only=True)
class Fitting:
    """The options of `eigenspike.pca`.

    Parameters
    ----------
    kind
        What the entries are. By default their variance decides.
    rank
        How many components to return. By default, those that stand out from the noise.
    refine
        Learn the priors of the scores and the loadings and use them, where that helps.
    false_alarm
        The chance of finding a component in pure noise.
    seed
        Seeds every random choice.
    """

    kind: Literal["auto", "measurements", "counts", "genotypes"] = "auto"
    rank: int | None = None
    refine: bool = True
    false_alarm: float = 0.01
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `eigenspike.read` that apply to a table.

    Parameters
    ----------
    samples
        Where the samples are. By default they are the rows, or a 10x folder's columns.
    key
        The array, variable, sheet or layer to read, where a file has several.
    header
        Whether the first row holds names. By default its contents decide.
    decimal
        The decimal mark. By default the first rows decide.
    encoding
        The encoding of a text file.
    """

    samples: Samples | None = None
    key: str | None = None
    header: bool | None = None
    decimal: Decimal | None = None
    encoding: str = "utf-8-sig"


@dataclass(frozen=True, kw_only=True)
class TableOutputs:
    """Where to write each result, if anywhere.

    Parameters
    ----------
    scores
        A row for each sample, as .csv, .tsv or PLINK's .eigenvec, which plink2 --covar takes.
    loadings
        A row for each variable, as .csv or .tsv.
    denoised
        The denoised table, as .csv, .tsv, .npy or .parquet.
    save
        The fit, as .npz, for --fit and eigenspike.load.
    plot
        The spectrum, as .png, .svg or .pdf.
    report
        One self-contained .html page.
    colour_by
        A file of names and their groups, which colour the samples in the report.
    """

    scores: Path | None = None
    loadings: Path | None = None
    denoised: Path | None = None
    save: Path | None = None
    plot: Path | None = None
    report: Path | None = None
    colour_by: Path | None = None

    @property
    def chosen(self) -> dict[str, Path]:
        return {option: path for option, path in asdict(self).items() if path and option != "colour_by"}

    def check(self, inputs: list[Path]) -> None:
        from eigenspike.files import writers

        if self.colour_by and not self.report:
            raise ValueError("--colour-by colours the report. Give --report FILE too.")
        endings = {"scores": writers.COMPONENT_ENDINGS, "loadings": writers.TABLE_ENDINGS}
        inputs = [part for path in inputs for part in (path.iterdir() if path.is_dir() else [path])]
        check_targets(self.chosen, endings | {"denoised": writers.ARRAY_ENDINGS}, inputs)

    def write(self, fit: "PCA", groups: Any) -> None:
        from eigenspike.files import writers

        record = fit.record
        for option, path in self.chosen.items():
            logging.getLogger("eigenspike").info("Writing %s", path)
            match option:
                case "scores":
                    writers.write_scores(record.scores, record.rows, path)
                case "loadings":
                    writers.write_loadings(record.components.vectors, record.columns, path, record.alleles)
                case "denoised":
                    writers.write_table(fit.blocks(), record.rows, record.columns, path)
                case "save":
                    fit.save(path)
                case "plot":
                    write_plot(fit.plot, path)
                case "report":
                    fit.report(path, groups)


def pca(
    file: Path,
    /,
    *,
    fit: Path | None = None,
    json: Annotated[bool, Parameter(negative=())] = False,
    fitting: Annotated[Fitting, Parameter(name="*", group=_FITTING)] = Fitting(),
    reading: Annotated[Reading, Parameter(name="*", group=_READING)] = Reading(),
    outputs: Annotated[TableOutputs, Parameter(name="*", group=_WRITING)] = TableOutputs(),
) -> None:
    """Find the principal components of a table that stand out from its noise.

    Parameters
    ----------
    file
        Samples by variables: CSV, TSV or text, .xlsx, .parquet, .npy, .npz, .mtx, .mat, .bed, .h5ad or a 10x folder.
    fit
        A fit that --save wrote. The samples in FILE are projected on it, and nothing is fitted.
    json
        Print one JSON object instead of the summary.
    """
    from eigenspike import principal
    from eigenspike.files.groups import read_groups

    if fitting.seed < 0:
        raise ValueError(f"--seed must be 0 or more, not {fitting.seed}.")
    if fit and (fitting != Fitting() or set(outputs.chosen) - {"scores"} or not (outputs.scores or json)):
        raise ValueError(
            "--fit only projects samples: give it --scores or --json, and no other output or fitting option."
        )
    outputs.check([path for path in (file, fit, outputs.colour_by) if path])
    if fit:
        return _project(file, fit, reading, outputs.scores, json)
    with progress():
        table = read_table(file, **asdict(reading))
        groups = outputs.colour_by and read_groups(
            outputs.colour_by, table.rows, table.values.shape[0], reading.encoding
        )
        found = principal.pca(table, fitting.kind, fitting.rank, fitting.refine, fitting.false_alarm, fitting.seed)
        outputs.write(found, groups)
    return print_json(_attributes(found)) if json else print(found.summary())


def _project(file: Path, saved_fit: Path, reading: Reading, path: Path | None, json: bool) -> None:
    import numpy as np

    from eigenspike.display.text import printable
    from eigenspike.files import writers
    from eigenspike.principal import PCA
    from eigenspike.restore import load

    with progress():
        if not isinstance(fit := load(saved_fit), PCA):
            raise ValueError(
                f"{saved_fit} is the fit of a symmetric matrix. Give one that eigenspike pca --save wrote."
            )
        table: Table = read_table(file, **asdict(reading))
        scores = np.asarray(fit.transform(table))
        if path:
            writers.write_scores(scores, table.rows, path)
    if json:
        print_json({"rank": fit.rank, "notes": table.notes, "rows": table.rows, "scores": scores})
    else:
        print(f"Projected {len(scores):,} samples on a fit of rank {fit.rank}.", *map(printable, table.notes))


def _attributes(fit: "PCA") -> dict[str, Any]:
    """The fit under the names that it has in Python."""
    record = fit.record
    names = ("kind", "rank", "verdict", "advice", "relative_error", "strengths", "weights", "overlaps", "p_values")
    return {
        "shape": record.shape,
        **{name: getattr(fit, name) for name in (*names, "support", "refined", "relatives", "means", "scales")},
        "notes": record.notes,
        "rows": record.rows,
        "columns": record.columns,
        "scores": record.scores,
        "loadings": record.components.vectors,
    }
