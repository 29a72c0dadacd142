"""Both papers' figures with simulated points on their curves, and a numerical check of the noise paper's findings."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from eigenspike.atomic import atomic_path
from eigenspike.reproduction import noise_paper, rank_paper
from eigenspike.reproduction.findings import Finding, check_findings
from eigenspike.reproduction.points import Effort


@dataclass(frozen=True)
class Written:
    """A figure's files, and how far its simulated points lie from their curves in mse."""

    figure: str
    table: str
    points: int
    median_gap: float
    largest_gap: float


@dataclass(frozen=True)
class Reproduction:
    figures: list[Written]
    findings: list[Finding]


def reproduce(folder: str | os.PathLike[str], effort: Effort) -> Reproduction:
    """Write each figure as a PNG, and its numbers as a CSV, into a folder that is made if need be."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    written, tables = [], {}
    for name, (tabulate, draw) in (rank_paper.FIGURES | noise_paper.FIGURES).items():
        logging.getLogger("eigenspike").info("Reproducing %s", name)
        tables[name] = tabulate(effort)
        written.append(_write(Path(folder) / name, draw(tables[name]), tables[name]))
    return Reproduction(written, check_findings(pd.concat(tables[name] for name in noise_paper.FIGURES)))


def _write(stem: Path, figure: Figure, table: pd.DataFrame) -> Written:
    picture, numbers = stem.with_suffix(".png"), stem.with_suffix(".csv")
    with atomic_path(picture) as scratch:
        figure.savefig(scratch, dpi=100)
    with atomic_path(numbers) as scratch:
        table.to_csv(scratch, index=False)
    gaps = (table["simulated_mse"] - table["mse"]).abs().dropna()
    return Written(str(picture), str(numbers), len(gaps), float(gaps.median()), float(gaps.max()))
