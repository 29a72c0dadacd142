"""What a fit found and how far to trust it, in a few lines of text or of HTML."""

from itertools import chain

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.noise import MODELS
from eigenspike.denoising.records import Denoised
from eigenspike.denoising.verdict import ADVICE, Verdict
from eigenspike.display.text import Rows, as_html, as_text, label_text, printable

MOST_COMPONENTS = 40
MOST_WILD_ENTRIES = 10
MOST_COMMUNITIES = 10
_USE_AS_IT_IS = Verdict.EXACT, Verdict.SMALL, Verdict.UNDERSAMPLED


def text(record: Denoised) -> str:
    """The summary for a terminal."""
    return as_text([f"{title(record)}.", *chain(*parts(record))])


def html(record: Denoised) -> str:
    """The same summary for a notebook or a page."""
    return as_html([f"{title(record)}.", *chain(*parts(record))])


def row_name(record: Denoised, row: int) -> str:
    return label_text(record.labels[row] if record.labels else row)


def title(record: Denoised) -> str:
    shape = f"a network of {record.n:,} nodes" if record.network else f"a {record.n:,} × {record.n:,} matrix"
    return headline(record.rank, record.file, shape)


def headline(rank: int, file: str | None, shape: str) -> str:
    return f"Rank {rank} in {printable(file)}, {shape}" if file else f"Rank {rank} in {shape}"


def standing_out(weights: Array, false_alarm: float) -> str:
    """How many components are signal. A rank that was asked for can exceed that."""
    count = int(np.count_nonzero(weights))
    if not count:
        return f"No component stands out from the noise at a false-alarm rate of {false_alarm:g}."
    of_those = f" of the {len(weights)} asked for" if count < len(weights) else ""
    return f"{count} component{'s' * (count > 1)}{of_those} stand{'s' * (count == 1)} out from the noise."


def parts(record: Denoised) -> tuple[list[str], list[str | Rows]]:
    """The answer, how far to trust it and what to do next; and then the paragraphs and tables of the details."""
    found = [standing_out(record.components.weights, record.false_alarm), _communities(record), _gain(record)]
    answer = [
        " ".join(filter(None, found)),
        f"Verdict: {record.verdict}. {ADVICE[record.verdict]}",
        _next_steps(record),
    ]
    details: list[str | Rows] = [" ".join([_input(record), *map(printable, record.notes)])]
    if record.rank:
        details += [_components(record), _legend(record), _error(record), _refinement(record)]
    details += [_held_out(record)]
    if count := len(record.wild.values):
        listed = f" The largest {MOST_WILD_ENTRIES}:" if count > MOST_WILD_ENTRIES else ""
        details += [
            f"Wild entries: {count:,}, far beyond the noise and held out of the fit. They may be real, like relatives "
            f"in a kinship matrix, so the cleaned matrix keeps them.{listed}",
            _wild_entries(record),
        ]
    return [part for part in answer if part], details


def _gain(record: Denoised) -> str:
    """The held-out error runs from 1 for the input to ½ for the truth, in step with the noise that is left."""
    if record.held_out_error is None or record.network or record.verdict in _USE_AS_IT_IS:
        return ""
    removed = 2 * (1 - record.held_out_error)
    share = "little or none" if removed < 0.05 else "nearly all" if removed > 0.95 else f"about {removed:.0%}"
    return f"Cleaning removes {share} of the noise's variance."


def _next_steps(record: Denoised) -> str:
    if record.verdict in _USE_AS_IT_IS:
        return ""
    if record.network and record.rank:
        return (
            "Next: communities() gives each node's group, embedding() its coordinates, and entries() scores the links "
            "that may be missing. The command writes the groups with --communities FILE."
        )
    if not record.components.weights.any():
        return "Next: do not read structure into the top eigenvectors. A weak signal needs more data to show."
    return (
        "Next: cleaned() gives the best estimate of the whole matrix, components the signal's directions, and "
        "communities() a group for each row. The command has --cleaned, --components and --communities."
    )


def _input(record: Denoised) -> str:
    missing = f" {record.missing:.1%} of its entries are missing." if record.missing else ""
    empty = np.count_nonzero(record.scaling == 0)
    noise = "a network" if record.network else MODELS[record.kind].description
    return (
        f"The matrix is of kind {record.kind}: {noise}." + missing + (f" Empty rows left out: {empty:,}." * bool(empty))
    )


def _components(record: Denoised) -> Rows:
    found, refinement, rows = record.components, record.refinement, []
    support = found.support
    for k in range(min(record.rank, MOST_COMPONENTS)):
        row = {"component": k + 1, "strength": found.strengths[k], "weight": found.weights[k]}
        row |= {"overlap": round(found.overlaps[k], 3), "p-value": float(f"{found.p_values[k]:.2g}")}
        row["support"] = round(support[k])
        if refinement and refinement.refined[k]:
            row["overlap unrefined"] = round(refinement.spectral_overlaps[k], 3)
        rows.append(row)
    return rows


def _legend(record: Denoised) -> str:
    more = f"These are the first {MOST_COMPONENTS}. " if record.rank > MOST_COMPONENTS else ""
    return (
        f"{more}Strength is a component's true size and weight its best coefficient. Overlap is its expected squared "
        "cosine with the truth, and the p-value is the chance that noise alone makes one as large. Its support is how "
        "many rows it rests on."
    )


def _error(record: Denoised) -> str:
    return (
        f"Expected relative error, over the components found only: {record.relative_error:.3g}. This is not the error "
        "of the whole matrix, which can be many times larger, since it leaves out all signal too weak to find."
    )


def _held_out(record: Denoised) -> str:
    if record.held_out_error is None:
        return "To estimate the error of the whole cleaned matrix, call validate()."
    return (
        f"Held-out error of the cleaned matrix: {record.held_out_error:.2f}. That is its squared distance to a "
        "replicate, over the input's, as estimated without one: 1 is no gain, and the truth itself scores 0.5."
    )


def _communities(record: Denoised) -> str:
    if record.network is None or record.network.communities is None:
        return ""
    sizes = np.bincount(record.network.communities)
    if len(sizes) == 1:
        return "Communities: 1. No division of the nodes stands out from chance."
    listed = ", ".join(f"{size:,}" for size in sizes[:MOST_COMMUNITIES])
    return f"Communities: {len(sizes):,}. Their sizes are {listed}{' and smaller' * (len(sizes) > MOST_COMMUNITIES)}."


def _refinement(record: Denoised) -> str:
    refinement = record.refinement
    if refinement is None:
        return "Refined: none. Every component is an eigenvector."
    refined = ", ".join(str(k + 1) for k in np.flatnonzero(refinement.refined))
    if record.network:
        return (
            "Refined with a block model, which predicts held-out edges better. That took the error from "
            f"{refinement.spectral_error:.3g} to {record.relative_error:.3g}."
        )
    sentences = [f"Refined with a learned prior: {refined}." if refined else "Refined with a learned prior: none."]
    if refinement.information != 1:
        sentences += [
            f"The noise is not Gaussian: its score function was applied, and has {refinement.information:.3g} times "
            "a Gaussian's information."
        ]
    if refined or refinement.information != 1:
        sentences += [f"That took the error from {refinement.spectral_error:.3g} to {record.relative_error:.3g}."]
    return " ".join(sentences)


def _wild_entries(record: Denoised) -> Rows:
    wild = record.wild
    return [
        {"row": row_name(record, wild.rows[i]), "column": row_name(record, wild.columns[i]), "value": wild.values[i]}
        for i in np.argsort(-np.abs(wild.values), kind="stable")[:MOST_WILD_ENTRIES]
    ]
