"""Approximate message passing, and its state evolution.

With an assumed semicircle this is the noise paper's Gaussian AMP (8). With another law it is the AMP that corrects for
that law. `estimate` and `predict` run the same iteration: one on a matrix, and the other on its limit.
"""

from eigenspike.methods.amp.choices import require_centred, require_iterations
from eigenspike.methods.amp.estimation import estimate, factors
from eigenspike.methods.amp.prediction import predict

__all__ = ["estimate", "factors", "predict", "require_centred", "require_iterations"]
