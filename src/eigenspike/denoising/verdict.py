"""What each verdict means, and what to do about it."""

ADVICE = {
    "clear": "The noise has a sharp edge, so the rank and the error estimates can be used as they are.",
    "edgeless": "The spectrum fades out with no noise edge, so treat the rank and the errors as rough, "
    "and prefer cleaned() to the low-rank signal.",
    "exact": "The matrix has exactly this rank, so use it as it is: it has no noise, or too few samples to show any.",
    "gappy": "The missing entries follow a pattern that hides part of the signal, so check the rank on rows "
    "that are complete.",
    "overdispersed": "The entries vary more than counting explains, so expect real structure beyond these "
    "components, and prefer cleaned() to the low-rank signal.",
    "small": "The matrix is too small to tell signal from noise, so use it as it is.",
    "unresolved": "More components stand out than can be resolved at this size, so treat the rank as a lower bound.",
}
