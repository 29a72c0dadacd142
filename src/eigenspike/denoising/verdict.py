"""What each verdict means, and what to do about it."""

from enum import StrEnum


class Verdict(StrEnum):
    """Either "clear", or a word for why the model does not describe the matrix."""

    CLEAR = "clear"
    CORRELATED = "correlated"
    EDGELESS = "edgeless"
    EXACT = "exact"
    GAPPY = "gappy"
    OVERDISPERSED = "overdispersed"
    SMALL = "small"
    UNDERSAMPLED = "undersampled"
    UNEVEN = "uneven"
    UNRESOLVED = "unresolved"


ADVICE: dict[str, str] = {
    Verdict.CLEAR: "The noise has a sharp edge, and what the fit leaves looks like noise, so the rank and the error "
    "estimates can be used as they are.",
    Verdict.CORRELATED: "Many rows share their noise with other rows, or hold local structure that no low rank shows, "
    "so treat the rank and the errors as rough, and prefer cleaned() to the low-rank signal.",
    Verdict.EDGELESS: "The spectrum fades out with no noise edge, so treat the rank and the errors as rough, "
    "and prefer cleaned() to the low-rank signal.",
    Verdict.EXACT: "The matrix has exactly this rank and no noise, so use it as it is.",
    Verdict.GAPPY: "The missing entries follow a pattern that hides part of the signal, so check the rank on rows "
    "that are complete.",
    Verdict.OVERDISPERSED: "The entries vary more than counting, or the noise that was stated, explains, so expect "
    "real structure beyond these components, and prefer cleaned() to the low-rank signal.",
    Verdict.SMALL: "The matrix is too small to tell signal from noise, so use it as it is.",
    Verdict.UNDERSAMPLED: "The matrix is of very low rank, as a covariance of a handful of samples is. So few cannot "
    "tell signal from noise: gather more, or if the matrix is exact, use it as it is.",
    Verdict.UNEVEN: "The noise could not be made even, and a component may be the noise of a few rows, so look at "
    "those with a small support before using them.",
    Verdict.UNRESOLVED: "More components stand out than can be resolved at this size, so treat the rank as a lower "
    "bound.",
}
