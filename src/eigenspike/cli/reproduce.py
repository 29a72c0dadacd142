"""`eigenspike reproduce`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from eigenspike.cli.terminal import print_json, print_table, progress


def reproduce(
    out: Path = Path("reproduction"),
    *,
    n: Annotated[int, Parameter(name=["--n", "-n"])] = 500,
    trials: int = 5,
    seed: Annotated[int, Parameter(alias="--rng")] = 0,
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Redraw both papers' figures with simulated points, and check the noise paper's findings.

    Parameters
    ----------
    out
        The folder for the figures and their CSV files.
    n
        The size of the rank paper's matrices. The noise paper's are 40 times larger.
    trials
        How many matrices to draw for each point.
    seed
        The same seed gives the same points.
    json
        Print one JSON object instead of tables.
    """
    from eigenspike import reproduction
    from eigenspike.reproduction.points import Effort
    from eigenspike.simulation import draw_seed

    with progress():
        result = reproduction.reproduce(out, Effort(n, trials, draw_seed(seed)))
    if json:
        print_json(result)
        return
    figures = [
        {"figure": row.figure, "points": row.points, "median gap": row.median_gap, "largest gap": row.largest_gap}
        for row in result.figures
    ]
    print_table(figures, "Each figure has a CSV beside it. A gap is a simulated mse's distance from its curve.")
    for finding in result.findings:
        rows = [
            {"noise": case.noise, "assumed": case.assumed, "holds": "yes" if case.holds else "no"}
            | (
                {}
                if all(each.applies for each in finding.cases)
                else {"conditions met": "yes" if case.applies else "no"}
            )
            | {f"λ* where {condition}": _spans(ranges) for condition, ranges in case.where.items()}
            for case in finding.cases
        ]
        conditions = f" Conditions: {finding.conditions}." if finding.conditions else ""
        print_table(rows, f"\n({finding.number}) {finding.claim}{conditions} This {finding.verdict}.")


def _spans(ranges: list[tuple[float, float]]) -> str:
    return ", ".join(f"{low:.3g}" + f" to {high:.3g}" * (high > low) for low, high in ranges) or "nowhere"
