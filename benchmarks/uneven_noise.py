"""Whether the rank is right, and "clear" is earned, on matrices whose noise is uneven in some ordinary way."""

import argparse
import sys
from pathlib import Path

import numpy as np
from harness import show

import eigenspike as es

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import uneven
import unforeseen
from spiked import error


def outcomes(make, draws, n, rng):
    """For each draw: whether the rank is right, whether the fit is sure, and its claimed less its true error."""
    rows = []
    for _ in range(draws):
        draw = make(rng, n)
        fit = es.denoise(draw.matrix)
        measured = fit.verdict == "clear" and draw.rank and draw.signal is not None
        gap = fit.relative_error - error(fit.to_dense(), draw.signal) if measured else np.nan
        rows.append([fit.rank == draw.rank, fit.verdict in ("clear", "exact"), gap])
    return np.array(rows, float)


def summary(name, rows):
    right, sure, gaps = rows.T
    gaps = gaps[~np.isnan(gaps)]
    row = {"kind": name, "draws": len(rows), "rank right": f"{right.mean():.1%}", "sure": f"{sure.mean():.1%}"}
    row["sure and wrong"] = f"{np.mean(sure * (1 - right)):.1%}"
    return row | ({"claim less error": gaps.mean(), "mean size of that": np.abs(gaps).mean()} if len(gaps) else {})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=30)
    parser.add_argument("--rows", type=int, help="one size for all; by default each kind draws its own")
    options = parser.parse_args()
    generator = np.random.default_rng(options.seed)
    for title, kinds in (("Kinds that the denoiser was built on", uneven), ("Kinds written afterward", unforeseen)):
        results = {name: outcomes(make, options.draws, options.rows, generator) for name, make in kinds.KINDS.items()}
        results["all"] = np.vstack(list(results.values()))
        show(title, [summary(name.replace("_", " "), rows) for name, rows in results.items()])
