"""The files that `eigenspike denoise` writes, checked before the work starts."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from eigenspike.atomic import atomic_path, require_writable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from eigenspike.fit import Fit
    from eigenspike.labelled import Labelled


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Where to write each result, if anywhere.

    Parameters
    ----------
    save
        The fit, as .npz, for eigenspike.load.
    components
        The components with their labels, as .csv, .tsv or PLINK's .eigenvec.
    cleaned
        The best estimate of the whole matrix, as .csv, .tsv, .npy or GCTA's .grm.bin.
    communities
        Each row's community, population or sector, as .csv or .tsv.
    plot
        The spectrum, as .png, .svg or .pdf.
    report
        One self-contained .html page.
    colour_by
        A file of names and their groups, which colour the report's embedding in place of the communities.
    """

    save: Path | None = None
    components: Path | None = None
    cleaned: Path | None = None
    communities: Path | None = None
    plot: Path | None = None
    report: Path | None = None
    colour_by: Path | None = None

    def check(self, inputs: list[Path]) -> None:
        from eigenspike.files import writers

        endings = {"components": writers.COMPONENT_ENDINGS, "cleaned": writers.MATRIX_ENDINGS}
        if self.colour_by and not self.report:
            raise ValueError("--colour-by colours the report. Give --report FILE too.")
        sources = [*inputs, self.colour_by] if self.colour_by else inputs
        check_targets(self._chosen(), endings | {"communities": writers.TABLE_ENDINGS}, sources)

    def groups(self, matrix: "Labelled", encoding: str) -> list[str | None] | None:
        """The user's groups, which are read before the work starts."""
        if not self.colour_by:
            return None
        from eigenspike.files.groups import read_groups

        return read_groups(self.colour_by, matrix.labels, _rows(matrix), encoding)

    def check_size(self, matrix: "Labelled") -> None:
        """The cleaned matrix is streamed, so only the disk limits it. GCTA's triangle takes a quarter of the room."""
        if not self.cleaned:
            return
        n = _rows(matrix)
        size = n * n * (2 if self.cleaned.suffix.lower() == ".bin" else 8)
        if size > (free := shutil.disk_usage(self.cleaned.resolve().parent).free):
            raise ValueError(
                f"A dense {n:,} × {n:,} result needs {size / 1e9:,.1f} GB on disk, and {free / 1e9:,.1f} GB is free. "
                "Write --components instead, or ask for some entries in Python, with fit.entries()."
            )

    def write(self, fit: "Fit", source: Path | None, groups: list[str | None] | None) -> None:
        import numpy as np

        from eigenspike.files import writers
        from eigenspike.files.kinship import companion

        for option, path in self._chosen().items():
            logging.getLogger("eigenspike").info("Writing %s", path)
            match option:
                case "save":
                    fit.save(path)
                case "components":
                    writers.write_components(fit.record, path)
                case "cleaned":
                    markers = companion(source, ".N.bin") if source else None
                    writers.write_matrix(fit.cleaned_blocks(), fit.record.labels, path, markers)
                case "communities":
                    writers.write_columns(
                        np.asarray(fit.communities())[:, None], fit.record.labels, ["community"], path
                    )
                case "plot":
                    write_plot(fit.plot, path)
                case "report":
                    fit.report(path, groups)

    def _chosen(self) -> dict[str, Path]:
        return {option: path for option, path in asdict(self).items() if path and option != "colour_by"}


def _rows(matrix: "Labelled") -> int:
    return int(getattr(matrix.values, "n", None) or matrix.values.shape[0])


def check_targets(chosen: dict[str, Path], endings: dict[str, tuple[str, ...]], inputs: list[Path]) -> None:
    """Refuse a name in no known format, a place that cannot be written, and anything that would be written over."""
    from eigenspike.files import writers
    from eigenspike.files.kinship import companion

    endings = {"save": (".npz",), "plot": (".png", ".svg", ".pdf"), "report": (".html", ".htm")} | endings
    sources = [part for path in inputs for part in (path, companion(path, ".id")) if part.exists()]
    taken: set[Path] = set()
    for option, path in chosen.items():
        writers.require_ending(path, endings[option])
        for target in writers.written_with(path):
            if target.exists() and any(map(target.samefile, sources)):
                raise ValueError(f"--{option} would write over the input, {target}. Choose another name.")
            if target.resolve() in taken:
                raise ValueError(f"Two results would be written to {target}. Give each its own name.")
            require_writable(target)
            taken.add(target.resolve())


def write_plot(draw: "Callable[[Axes], Figure]", path: Path) -> None:
    from eigenspike.display import plots

    with atomic_path(path) as scratch:
        draw(plots.blank_figure().add_subplot()).savefig(scratch, format=path.suffix[1:])
