"""What the fit of a table found and how far to trust it, in a few lines of text or of HTML."""

from dataclasses import replace
from itertools import chain

import numpy as np

from eigenspike.denoising import verdict
from eigenspike.denoising.verdict import Verdict
from eigenspike.display.summary import MOST_COMPONENTS, headline, standing_out
from eigenspike.display.text import Rows, as_html, as_text, label_text, printable
from eigenspike.tables.noise import NOISES
from eigenspike.tables.records import TableRecord

_MOST_RELATIVES = 10

ADVICE: dict[str, str] = verdict.ADVICE | {
    Verdict.CORRELATED: "Neighbouring samples share their noise, as in a time series, and slow waves that this "
    "explains were not counted as components. If the rows are levels, such as prices, fit their differences.",
    Verdict.EDGELESS: "The spectrum fades out with no noise edge, so treat the rank and the errors as rough: more "
    "components may be of use, and you can ask for a rank.",
    Verdict.EXACT: "The table has exactly this rank and no noise, so use it as it is.",
    Verdict.GAPPY: "The missing entries follow a pattern that hides part of the signal, so check the rank on a block "
    "of rows and columns that is nearly complete.",
    Verdict.SMALL: "The table has too few samples or variables to show its noise, so treat the rank and the errors "
    "as rough, or ask for a rank.",
    Verdict.UNEVEN: "The noise could not be made even, and a component may be the noise of a few samples or "
    "variables, so look at those with a small support before using them.",
}


def text(record: TableRecord) -> str:
    """The summary for a terminal."""
    return as_text([f"{title(record)}.", *chain(*parts(record))])


def html(record: TableRecord) -> str:
    """The same summary for a notebook or a page."""
    return as_html([f"{title(record)}.", *chain(*parts(record))])


def title(record: TableRecord) -> str:
    return headline(record.rank, record.file, "a table of {:,} samples by {:,} variables".format(*record.shape))


def parts(record: TableRecord) -> tuple[list[str], list[str | Rows]]:
    """The answer, how far to trust it and what to do next; and then the details."""
    missing = f" {record.missing:.1%} of its entries are missing." if record.missing else ""
    kind = f"The table is of kind {record.kind}: {NOISES[record.kind].description}.{missing}"
    answer = [
        standing_out(record.components.weights, record.false_alarm),
        f"Verdict: {record.verdict}. {ADVICE[record.verdict]}",
        _next_steps(record),
    ]
    details: list[str | Rows] = [" ".join([kind, *map(printable, record.notes)])]
    if record.rank:
        details += [_components(record), _legend(record), _error(record)]
    return answer, details + _relatives(record)


def _next_steps(record: TableRecord) -> str:
    if not record.components.weights.any():
        return "Next: do not read structure into the principal components. A weak signal needs more data to show."
    return (
        "Next: plot or cluster the scores, read the loadings for the variables behind each component, or take the "
        "denoised table from to_dense(). The command has --scores, --loadings and --denoised."
    )


def _components(record: TableRecord) -> Rows:
    found, support, rows = record.components, record.components.support, []
    for k in range(min(record.rank, MOST_COMPONENTS)):
        row = {"component": k + 1, "strength": found.strengths[k], "weight": found.weights[k]}
        row |= {"scores": round(record.overlaps[k, 0], 3), "loadings": round(record.overlaps[k, 1], 3)}
        row |= {"p-value": float(f"{found.p_values[k]:.2g}"), "support": round(support[k])}
        if record.refined[k].any():
            row["refined"] = np.array(["scores", "loadings"])[record.refined[k]]
        rows.append(row)
    return rows


def _legend(record: TableRecord) -> str:
    more = f"These are the first {MOST_COMPONENTS}. " if record.rank > MOST_COMPONENTS else ""
    return (
        f"{more}Strength is a component's true size and weight its best coefficient. Under scores and loadings are "
        "their expected squared cosines with the truth. The p-value is the chance that noise alone makes a component "
        "as large, and its support is how many variables it rests on."
    )


def _error(record: TableRecord) -> str:
    overlaps = np.sqrt(record.spectral_overlaps.prod(axis=1))
    plain = replace(record.components, overlaps=overlaps, weights=record.components.strengths * overlaps)
    before = f", down from {plain.relative_error:.3g} by the learned priors" if record.refined.any() else ""
    return (
        f"Expected relative error, over the components found only: {record.relative_error:.3g}{before}. It leaves out "
        "all signal too weak to find."
    )


def _relatives(record: TableRecord) -> list[str | Rows]:
    found, names = record.relatives, record.rows or range(record.shape[0])
    if not len(found.kinships):
        return []
    closest = np.argsort(-found.kinships, kind="stable")[:_MOST_RELATIVES]
    pairs = ([label_text(names[row]) for row in found.pairs[:, pair]] for pair in closest)
    return [
        f"Pairs of close relatives: {len(found.kinships):,}. So that no family makes a component, "
        f"{len(found.held_out):,} of them were projected and not fitted."
        + " The closest:"
        * (len(found.kinships) > len(closest)),
        [
            {"first": first, "second": second, "kinship": round(kinship, 3)}
            for (first, second), kinship in zip(pairs, found.kinships[closest], strict=True)
        ],
    ]
