"""The verdict. It is "clear" only if the model has been checked against the residual, and has passed."""

from eigenspike.denoising.refit import Refit
from eigenspike.denoising.verdict import Verdict


def verdict(refit: Refit) -> Verdict:
    """The first cause for doubt, in the order in which one would bring on the others."""
    spectral, evened, findings, settled = refit.spectral, refit.evened, refit.findings, refit.settled
    if evened.mask.hides_signal or (evened.mask.observed is not None and not settled and not evened.rescaled):
        return Verdict.GAPPY
    if spectral.verdict is not Verdict.CLEAR:
        return spectral.verdict
    if (own := evened.noise.verdict(spectral.bulk, evened.rescaled)) is not Verdict.CLEAR:
        return own
    if findings.doubtful or not settled:
        return Verdict.UNEVEN
    return Verdict.CORRELATED if findings.correlated else Verdict.CLEAR
