"""`eigenspike denoise`: from a file to its signal."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from eigenspike.cli.outputs import Outputs
from eigenspike.cli.terminal import print_json, print_table, progress
from eigenspike.files import read
from eigenspike.files.options import Options

if TYPE_CHECKING:
    from eigenspike.fit import Fit
    from eigenspike.labelled import Labelled

_FITTING, _READING, _WRITING = (Group.create_ordered(name) for name in ("Fitting", "Reading", "Writing"))


def denoise(
    file: Path | None = None,
    /,
    *,
    example: Annotated[bool, Parameter(negative=())] = False,
    json: Annotated[bool, Parameter(negative=())] = False,
    kind: Annotated[Literal["auto", "additive", "covariance", "counts"], Parameter(group=_FITTING)] = "auto",
    rank: Annotated[int | None, Parameter(group=_FITTING)] = None,
    refine: Annotated[bool, Parameter(group=_FITTING)] = True,
    false_alarm: Annotated[float, Parameter(group=_FITTING)] = 0.01,
    n_samples: Annotated[float | None, Parameter(group=_FITTING)] = None,
    noise_level: Annotated[float | None, Parameter(group=_FITTING)] = None,
    seed: Annotated[int, Parameter(group=_FITTING)] = 0,
    replicate: Annotated[Path | None, Parameter(group=_FITTING)] = None,
    replicate_key: Annotated[str | None, Parameter(group=_FITTING)] = None,
    options: Annotated[Options, Parameter(name="*", group=_READING)] = Options(),  # noqa: B008 (frozen)
    outputs: Annotated[Outputs, Parameter(name="*", group=_WRITING)] = Outputs(),  # noqa: B008
) -> None:
    """Find the signal in a noisy symmetric matrix, and how far to trust it.

    Parameters
    ----------
    file
        CSV, TSV or text, an edge list, .npy, .npz, .xlsx, .mtx, .mat, .parquet, .grm.bin, .grm.gz, .rel, .king, .dist
        or PHYLIP.
    example
        Denoise a generated matrix instead, and show the result beside the planted truth.
    json
        Print one JSON object instead of the summary.
    kind
        The model of the noise.
    rank
        How many components to return. By default, those that stand out from the noise.
    refine
        Learn each component's prior and use it, where that helps.
    false_alarm
        The chance of finding a component in pure noise.
    n_samples
        How many independent samples are behind a covariance. By default it is estimated.
    noise_level
        The standard deviation of an entry's additive noise. By default it is estimated.
    seed
        Seeds every random choice.
    replicate
        An independent copy of the matrix, read the same way, to measure the error against.
    replicate_key
        The replicate's array, variable or sheet. Alone, it names another in FILE.
    """
    from eigenspike import fit as fitting
    from eigenspike.cli import example as planted
    from eigenspike.labelled import Labelled
    from eigenspike.linalg.errors import NotSymmetricError

    if example == (file is not None):
        raise ValueError("Give one FILE to denoise, or --example to try a generated matrix.")
    if seed < 0:
        raise ValueError(f"--seed must be 0 or more, not {seed}.")
    outputs.check([path for path in (file, replicate) if path])
    extras: dict[str, Any] = {}
    with progress():
        generated = planted.generate(seed) if example else None
        matrix = read(file, **asdict(options)) if file else Labelled(generated and generated[0])
        copy = _replicate(replicate or (file if replicate_key else None), replicate_key, options)
        outputs.check_size(matrix)
        groups = outputs.groups(matrix, options.encoding)
        try:
            fit = fitting.denoise(
                matrix, kind, rank, refine, false_alarm, seed, n_samples=n_samples, noise_level=noise_level
            )
        except NotSymmetricError as error:
            raise ValueError(f"{file}: {error}\n{_ASYMMETRY_OPTIONS}") from error
        outputs.write(fit, file, groups)
        if copy:
            extras["replicate_error"] = fit.validate(copy)
        if generated:
            extras["truth"] = planted.compare(fit.record, *generated)
    if json:
        print_json(_attributes(fit) | extras)
    else:
        _show(fit, **extras)


_ASYMMETRY_OPTIONS = (
    "From the command, pass --symmetrize mean, sum or max to join the two directions, or --symmetrize lower or upper "
    "to keep one triangle. For a table of observations, pass --samples rows or columns."
)


def _replicate(path: Path | None, key: str | None, options: Options) -> "Labelled | None":
    return read(path, **asdict(options) | {"key": key or options.key}) if path else None


def _attributes(fit: "Fit") -> dict[str, Any]:
    """The fit under the names that it has in Python."""
    record, wild = fit.record, fit.record.wild
    names = record.labels or range(record.n)
    shared = (
        "kind",
        "rank",
        "verdict",
        "advice",
        "relative_error",
        "strengths",
        "weights",
        "overlaps",
        "p_values",
        "support",
        "refined",
    )
    return {
        "file": record.file,
        "n": record.n,
        **{name: getattr(fit, name) for name in shared},
        "held_out_error": fit.validate(),
        "notes": record.notes,
        "wild_entries": [
            {"row": names[row], "column": names[column], "value": value}
            for row, column, value in zip(wild.rows, wild.columns, wild.values, strict=True)
        ],
        "labels": record.labels,
        "components": record.components.vectors,
    }


def _show(fit: "Fit", replicate_error: float | None = None, truth: dict[str, Any] | None = None) -> None:
    print(fit.summary())
    if replicate_error is not None:
        print(f"\nAgainst the replicate, the cleaned matrix has {replicate_error:.3f} times the input's squared error.")
    if truth:
        print_table(truth["components"], "\nThis matrix was generated, so the truth is known:\n")
        print(
            "\nTrue relative error: {fit:.3f}. Keeping the top three eigenpairs gives {truncation:.3f}.".format(
                **truth["errors"]
            )
        )
