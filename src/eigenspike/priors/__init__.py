"""Priors: the law of the entries of √n·u for a component u, with mean square 1.

Give one to a `Model` as its `prior`. `Prior` describes what they all offer.

Example:
    >>> import eigenspike as es
    >>> model = es.Model([2, 1], prior=[es.priors.Rademacher(), es.priors.Sparse(0.1)])
"""

from eigenspike.priors.base import Prior
from eigenspike.priors.channel import Mixture
from eigenspike.priors.closed import Discrete, Gaussian, Rademacher, Sparse, Spherical
from eigenspike.priors.distribution import FromDistribution

__all__ = [
    "Discrete",
    "FromDistribution",
    "Gaussian",
    "Mixture",
    "Prior",
    "Rademacher",
    "Sparse",
    "Spherical",
]
